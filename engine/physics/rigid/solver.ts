/**
 * The two solves of an interval, both by gauss-seidel.ts: for the velocities, warm-started from the last kick, and
 * for the pseudo-velocities that remove penetration.
 */

import {
  Bool,
  bool,
  Float,
  float,
  type Int,
  lockstep,
  repeat,
  Vec3,
  variable,
  when,
} from '../../kernel/index.ts';
import {
  correctCoordinates,
  finishPositionSolve,
  finishVelocitySolve,
  resetLinkTwists,
  startPositionSolve,
  startVelocitySolve,
} from '../articulation/solve.ts';
import { hasArticulations, isLink } from '../articulation/state.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { AT_REST, type ContactParameters, NO_IMPULSE, scaledTwist } from '../contact-law.ts';
import { biasJoints, clearJointImpulses, solveJoints } from '../joints/solve.ts';
import { hasJoints } from '../joints/state.ts';
import { adhesionOf, hasAdhesion } from './adhesion.ts';
import { reduceBoundsByMove } from './broad-phase.ts';
import {
  type ContactConstraint,
  contactConstraints,
  forEachContact,
  manifoldConstraints,
  type Substep,
  substep,
} from './contact-constraints.ts';
import { isStruck, speedScaleOf } from './contact-setup.ts';
import { predictDrift } from './curvature.ts';
import { type ContactUpdate, gaussSeidel, sweepPair } from './gauss-seidel.ts';
import { passiveFractionOfImpulses } from './impacts.ts';
import { forEachSolvedPair, nodeOfPair } from './islands.ts';
import { manifoldOf, persistentContacts } from './manifolds.ts';
import { MAX_SWEEPS } from './momentum.ts';
import { PairMotion } from './pair-motion.ts';
import type { Pair } from './pairs.ts';
import { wrenchOf } from './patches.ts';
import { saveRollingTorque, warmStartRolling } from './rolling.ts';
import {
  forAllBodies,
  forEachBody,
  kickDuration,
  poses,
  progress,
  properties,
  pseudoVelocities,
  rotatedBy,
  separation,
  translate,
  twists,
  twistsBeforeSolve,
  updateWorldInertia,
  workingArray,
} from './state.ts';

/** Joints in maximal coordinates hold only to the rounding error of their loads, so their tolerance is this much looser. */
const JOINT_TOLERANCE = 20;

/**
 * A solve whose residual exceeds this fraction of the speed scale counts as unconverged. A machine's load takes many
 * sweeps to pass from contact to contact, which leaves a large residual but only a tiny lag.
 */
const MAX_RESIDUAL = { contactsOnly: 0.1, withJoints: 0.5 };

/** A solve takes extra sweeps until its residual is this fraction of the speed scale. */
const EXTRA_SWEEPS_GOAL = { contactsOnly: 0.002, withJoints: 0.05 };

/** An impact that adds energy is solved again with less restitution, the last time with none. */
const MAX_ATTEMPTS = 6;
/** Allows for rounding in the test that an impact adds no energy. */
const PASSIVE = 1 - 1e-5;

const SHAKE_ITERATIONS = 2;

const WARM_START: ContactUpdate = {
  acts: ({ impulse }) => impulse.normalImpulse.gt(0),
  change: (contact) => contactConstraints.get(contact).impulse,
};

function warmStart(step: Substep): void {
  if (hasArticulations.get()) startVelocitySolve(step);
  forEachSolvedPair((pair) => {
    const motion = new PairMotion(twists, pair);
    sweepPair(pair, motion, true, WARM_START);
    warmStartRolling(pair, motion, step);
    if (hasAdhesion.get())
      when(step.followsKick, () => {
        const { impulse, lever } = adhesionOf(pair);
        motion.apply(lever, lever.add(separation(pair.first, pair.second)), impulse, Vec3.ZERO);
      });
    motion.finish();
  });
  if (hasJoints.get()) {
    clearJointImpulses();
    solveJoints(twists);
  }
}

/**
 * The joints' biases came from the predicted motion. In a whipping chain the solved motion differs enough to add
 * energy, so they are computed again from it, as SHAKE iterates.
 */
function iterateShake(step: Substep): void {
  repeat(SHAKE_ITERATIONS, () => {
    predictDrift({ ...step, followsKick: Bool.of(false) });
    biasJoints(step.remaining);
    solveJoints(twists);
  });
}

/** The residual of the last solve for velocities, over its speed scale. It is zero if that converged. */
const lastSolve = workingArray('lastSolve', 'world', { residual: float });

/** Whether more ballast or more sweeps are called for. Machines in maximal coordinates catch up in the next solves. */
export const hasStalled = (): Bool =>
  Bool.of(!hasJoints.get()).and(lastSolve.get().residual.gt(MAX_RESIDUAL.contactsOnly));

export function countIfUnconverged(): void {
  const allowed = hasJoints.get()
    ? MAX_RESIDUAL.withJoints / JOINT_TOLERANCE
    : MAX_RESIDUAL[hasArticulations.get() ? 'withJoints' : 'contactsOnly'];
  when(lastSolve.get().residual.gt(allowed), () =>
    progress.set(0, { unconverged: progress.get().unconverged.add(1) }),
  );
}

/** `restitution` is the greatest among the pairs that rebound. A solve that `persists` takes extra sweeps where it stalls. */
export const solveVelocities = lockstep(
  'solveVelocities',
  { step: substep, sweeps: float, persists: bool, restitution: float },
  ({ step, sweeps, persists, restitution }) => {
    const scaleOf = (node: Int): Float => speedScaleOf(node).mul(hasJoints.get() ? JOINT_TOLERANCE : 1);
    const goal = EXTRA_SWEEPS_GOAL[hasArticulations.get() ? 'withJoints' : 'contactsOnly'];
    const goesOn = (residual: Float): Bool =>
      Bool.of(!hasJoints.get())
        .and(residual.gt(goal))
        .and(persists.or(residual.le(MAX_RESIDUAL.contactsOnly)));
    forAllBodies((body) => twistsBeforeSolve.set(body, twists.get(body)));
    warmStart(step);

    const [reboundScale, isPassive] = [variable(float, 1), variable(bool, false)];
    const parametersOf = (pair: Pair, { target, reboundSpeed }: ContactConstraint): ContactParameters => ({
      target: reboundSpeed.gt(0).select(reboundSpeed.mul(reboundScale.get()), target),
      friction: manifoldConstraints.get(manifoldOf(pair)).friction,
    });
    function solve(attempt: Int): void {
      if (hasArticulations.get()) when(attempt.gt(0), resetLinkTwists);
      lastSolve.set(0, { residual: gaussSeidel(twists, parametersOf, { scaleOf, sweeps, goesOn }) });
      if (hasArticulations.get()) finishVelocitySolve(step.followsKick);
      isPassive.set(true);
      when(restitution.gt(0), () => {
        const fraction = passiveFractionOfImpulses(twistsBeforeSolve, step);
        isPassive.set(fraction.gt(PASSIVE));
        // An impulse is in proportion to 1 + e. Each attempt reduces it by more than the last.
        const reduction = Float.of(1).sub(fraction).mul(attempt.toFloat().squared().mul(0.5).add(1));
        const lowered = reboundScale
          .get()
          .sub(reduction.mul(reboundScale.get().add(restitution.reciprocal())));
        reboundScale.set(attempt.lt(MAX_ATTEMPTS - 2).select(lowered.max(0), 0));
      });
    }
    repeat(MAX_ATTEMPTS, solve, () => isPassive.get().not());

    if (hasJoints.get()) when(step.followsKick, () => iterateShake(step));
  },
);

/** Saves a kick's contact forces as the warm start of the next, in the islands that had no impact. */
export function saveWarmStart(): void {
  const perSecond = kickDuration().reciprocal();
  function save(pair: Pair): void {
    const rotation = poses.get(pair.second).orientation.toMatrix();
    forEachContact(pair, (contact) => {
      const { impulse, effectiveMass } = contactConstraints.get(contact);
      persistentContacts.set(contact, {
        warmStart: rotation.applyTransposed(wrenchOf(contact, impulse).linear).scale(perSecond),
        torsion: impulse.frictionImpulse.dot(effectiveMass.normal).mul(perSecond),
      });
    });
    saveRollingTorque(pair);
  }
  forEachSolvedPair((pair) => when(isStruck(nodeOfPair(pair)).not(), () => save(pair)));
}

/** No body is moved by more than this many times the deepest penetration at once. */
const MAX_CORRECTION = 4;

/** Moves penetrating bodies apart without changing their velocities, so that it adds no kinetic energy (split impulses). */
export const correctPenetration = lockstep('correctPenetration', {}, () => {
  // A long move would open the joints, and closing them again would throw the machine about.
  const limit = hasJoints.get() ? TOLERANCE.skin : TOLERANCE.correction;
  const targetOf = ({ size }: Pair, constraint: ContactConstraint): Float =>
    constraint.gap.neg().min(size.mul(limit));
  if (hasArticulations.get()) startPositionSolve();
  if (hasJoints.get()) clearJointImpulses();
  const deepest = variable(float, 0);
  forEachSolvedPair((pair) =>
    forEachContact(pair, (contact) => {
      contactConstraints.set(contact, { impulse: NO_IMPULSE });
      deepest.update((largest) => largest.max(targetOf(pair, contactConstraints.get(contact))));
    }),
  );
  const parametersOf = (pair: Pair, constraint: ContactConstraint): ContactParameters => ({
    target: targetOf(pair, constraint),
    friction: 0,
  });
  gaussSeidel(pseudoVelocities, parametersOf, {
    scaleOf: deepest.get,
    sweeps: MAX_SWEEPS,
  });
  if (hasArticulations.get()) finishPositionSolve();

  // In a wedge, a little penetration needs a long move, far beyond where the contacts' linearisation holds.
  const allowed = deepest.get().mul(MAX_CORRECTION);
  const farthest = variable(float, allowed);
  forEachBody('free', (body) => {
    const { velocity, spin } = pseudoVelocities.get(body);
    farthest.update((most) =>
      most.max(velocity.length().add(spin.length().mul(properties.get(body).boundingRadius))),
    );
  });
  const fraction = allowed.div(farthest.get());
  reduceBoundsByMove(pseudoVelocities, fraction);
  if (hasArticulations.get()) correctCoordinates(fraction);
  forEachBody('free', (body) => {
    when(isLink(body).not(), () => {
      const { velocity, spin } = scaledTwist(pseudoVelocities.get(body), fraction);
      const orientation = rotatedBy(poses.get(body).orientation, spin);
      translate(body, velocity);
      poses.set(body, { orientation });
      updateWorldInertia(body, orientation);
    });
    pseudoVelocities.set(body, AT_REST);
  });
});

/**
 * Projected Gauss–Seidel with momentum (momentum.ts), for velocities or pseudo-velocities. A sweep updates the servos and
 * stops of articulations, then each contact by `improveImpulse` in contact-law.ts, and last all other joints as one block.
 */

import {
  Bool,
  bool,
  Float,
  type FloatLike,
  float,
  HUGE,
  type Int,
  repeat,
  TINY,
  type Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { drivenSpeeds } from '../articulation/response.ts';
import { improveServos } from '../articulation/servos.ts';
import { extrapolateRates } from '../articulation/solve.ts';
import { hasArticulations, isLink } from '../articulation/state.ts';
import {
  addScaledImpulse,
  addScaledTwist,
  type ContactImpulse,
  type ContactParameters,
  improveImpulse,
  NO_IMPULSE,
  type PatchSlip,
  type Twist,
  twistDifference,
} from '../contact-law.ts';
import { extrapolateJoints, solveJoints, updateActiveSet } from '../joints/solve.ts';
import { hasJoints } from '../joints/state.ts';
import {
  type ContactConstraint,
  contactConstraints,
  forEachContact,
  forEachTouchingPair,
  manifoldConstraints,
  relativeVelocity,
} from './contact-constraints.ts';
import { hasBallast, isStruck, speedOf, speedScaleOf } from './contact-setup.ts';
import {
  byIsland,
  forEachNode,
  hasIslands,
  isSolvedNode,
  nodeOf,
  nodeOfJoints,
  nodeOfPair,
} from './islands.ts';
import { hasContacts, manifoldOf } from './manifolds.ts';
import { MAX_EXTRA_SWEEPS, momenta, resetMomentum, updateMomentum } from './momentum.ts';
import { PairMotion } from './pair-motion.ts';
import type { Pair } from './pairs.ts';
import { patchSlipOf, wrenchOf } from './patches.ts';
import { improveRolling } from './rolling.ts';
import { forEachBody, properties, type Twists, twists, workingArray } from './state.ts';

/** Each body's twist before the last sweep. */
const previousTwists = workingArray('previousTwists', 'body', { velocity: vec3, spin: vec3 });

export interface ContactUpdate {
  /** Whether a contact's impulse may change, given its relative velocity. */
  acts(constraint: ContactConstraint, velocity: Vec3): Bool;
  /** The impulse to add. */
  change(contact: Int, velocity: Vec3, patch?: PatchSlip): ContactImpulse;
}

/** Updates a pair's contacts in order, and applies each change to the bodies. Pseudo-velocities have no friction or bias. */
export function sweepPair(
  pair: Pair,
  motion: PairMotion,
  areVelocities: boolean,
  { acts, change }: ContactUpdate,
): void {
  const { angularBias } = manifoldConstraints.get(manifoldOf(pair));
  forEachContact(pair, (contact) => {
    const constraint = contactConstraints.get(contact);
    const { first, second } = motion;
    const present = relativeVelocity(constraint, first, second);
    const velocity = areVelocities ? present.add(constraint.bias) : present;
    when(acts(constraint, velocity), () => {
      const patch = areVelocities
        ? patchSlipOf(contact, first.spin.sub(second.spin).add(angularBias))
        : undefined;
      const { linear, angular } = wrenchOf(contact, change(contact, velocity, patch));
      motion.apply(constraint.firstLever, constraint.secondLever, linear, angular);
    });
  });
}

/** The contact law, from an impulse that momentum has extrapolated. */
const contactLawUpdate = (
  parametersOf: (constraint: ContactConstraint) => ContactParameters,
  { fraction, relaxation }: { fraction: Float; relaxation: Float },
  addSlopes: (gradient: Float, descent: Float) => void,
): ContactUpdate => ({
  acts(constraint, velocity) {
    const isLoaded = constraint.impulse.normalImpulse.max(constraint.lastChange.normalImpulse.abs()).gt(0);
    return isLoaded.or(velocity.dot(constraint.effectiveMass.normal).lt(parametersOf(constraint).target));
  },
  change(contact, velocity, patch) {
    const constraint = contactConstraints.get(contact);
    const start = addScaledImpulse(constraint.impulse, constraint.lastChange, fraction);
    const improved = improveImpulse(start, velocity, constraint.effectiveMass, {
      ...parametersOf(constraint),
      ...(patch && { patch }),
    });
    const change = addScaledImpulse(NO_IMPULSE, addScaledImpulse(improved, start, -1), relaxation);
    // Unlike start + change, this is exactly zero for a contact that opens.
    const impulse = addScaledImpulse(
      improved,
      addScaledImpulse(start, improved, -1),
      relaxation.neg().add(1),
    );
    const totalChange = addScaledImpulse(impulse, constraint.impulse, -1);
    contactConstraints.set(contact, { impulse, lastChange: totalChange });
    const inverseMass = constraint.effectiveMass.normalMass.reciprocal();
    const along = (other: ContactImpulse): Float =>
      change.normalImpulse
        .mul(other.normalImpulse)
        .add(change.frictionImpulse.dot(other.frictionImpulse))
        .mul(inverseMass);
    addSlopes(along(change), along(totalChange));
    return change;
  },
});

/** By island, over one sweep: the `Slopes`, the squared residual, and 1 if something has not converged. */
const sweepTotals = byIsland(
  'sweepTotals',
  { gradient: float, descent: float, squaredResidual: float, unsettled: float },
  (a, b) => ({
    gradient: a.gradient.add(b.gradient),
    descent: a.descent.add(b.descent),
    squaredResidual: a.squaredResidual.max(b.squaredResidual),
    unsettled: a.unsettled.max(b.unsettled),
  }),
);
const [ZERO, ONE] = [Float.of(0), Float.of(1)];
const NO_CHANGE = { gradient: ZERO, descent: ZERO, squaredResidual: ZERO, unsettled: ZERO };

/** By node: 1 while its island is being swept, and the squared residual of the first sweep. */
const sweepStates = workingArray('sweepStates', 'body', { isActive: float, firstResidual: float });

/** Without islands, a world that has converged has left the loop. */
const isActive = (node: Int): Bool =>
  hasIslands.get() ? sweepStates.get(node).isActive.gt(0) : Bool.of(true);

/** Adds a fraction of the last sweep's change to every body's twist. */
function extrapolate(motion: Twists): void {
  forEachBody('free', (body) =>
    when(isLink(body).not(), () =>
      when(isActive(nodeOf(body)), () => {
        const [now, { fraction }] = [motion.get(body), momenta.get(nodeOf(body))];
        motion.set(body, addScaledTwist(now, twistDifference(now, previousTwists.get(body)), fraction));
        previousTwists.set(body, now);
      }),
    ),
  );
  whileSolvingJoints(({ fraction }) => {
    if (hasJoints.get()) extrapolateJoints(fraction);
    if (hasArticulations.get()) extrapolateRates(fraction);
  });
}

function whileSolvingJoints(body: (momentum: { fraction: Float }) => void): void {
  if (hasJoints.get() || hasArticulations.get())
    when(isActive(nodeOfJoints()), () => body(momenta.get(nodeOfJoints())));
}

/**
 * A pair has converged when a sweep changes its relative velocity by less than `relative` times that velocity, clamped
 * between `min` and `max` times the speed scale. A pair at rest thus gets the tightest tolerance, or a warm-started stack
 * would sway for ever just inside it. At ten times these values, a rolling can gains measurable energy.
 */
const CONVERGED = { relative: 2e-4, min: 1e-5, max: 1e-3 };

/**
 * Nearly redundant contacts trade load for hundreds of sweeps, by changes that are small beside their island's motion. The next
 * solves start from this one's impulses and carry that on. So the tolerance grows with the sweeps, up to a fraction of
 * the island's speed and of its speed scale. An island that is coming to rest thus still gets the tightest, as does one with
 * ballast, where a small error squeezes a body out.
 * No later solve takes up an impact's impulses, so it gets a part of that growth.
 */
const LAGGING = { fullAtSweep: 32, ofSpeed: 0.02, ofScale: 0.05, atImpact: 0.03 };

const growthBy = (sweep: Int): Float => sweep.toFloat().div(LAGGING.fullAtSweep).min(1).squared();

function laggingToleranceOf(node: Int, sweep: Int): Float {
  const growth = hasBallast(node).select(0, growthBy(sweep).mul(isStruck(node).select(LAGGING.atImpact, 1)));
  return speedOf(node).mul(LAGGING.ofSpeed).min(speedScaleOf(node).mul(LAGGING.ofScale)).mul(growth);
}

/** A body that a link presses on cannot roll or sway, so its tolerances are fractions of this many times its speed scale. */
const DRIVEN_TOLERANCE = 5;

/**
 * While an actuator changes its load, the pairs that it drives converge only to this fraction of the first sweep's change, which
 * grows with the sweeps as above. The next solves start from theirs and finish the work, and the rest moves them by a micrometre.
 */
const DRIVEN_REDUCTION = { first: 3e-3, more: 0.1 };

/** In m/s: the least speed scale of a servo, which may have no contact to give it one. */
const SERVO_SPEED = 0.01;

/** A residual is measured against the island's speed scale, or this fraction of its speed if that is more. */
const RESIDUAL_OF_SPEED = 0.5;

/** A solve that has not met its goal by this sweep hardly ever does. */
const MAX_STALLED_SWEEPS = 1000;

interface Solve {
  /** The speed of which an island's tolerances are fractions. */
  scaleOf(node: Int): Float;
  /** The iteration limit. */
  readonly sweeps: FloatLike;
  /** Whether an island takes extra sweeps beyond that, at a residual of so many times its scale. */
  goesOn?(residual: Float): Bool;
}

/**
 * Sweeps each island until its pairs have converged, or its sweeps run out. Returns the largest residual of an island that
 * ran out, over its scale. The residual is the largest change in a pair's relative velocity in the last sweep. Impulses
 * are no measure, since redundant contacts trade load long after the velocities have settled.
 */
export function gaussSeidel(
  motion: Twists,
  parametersOf: (pair: Pair, constraint: ContactConstraint) => ContactParameters,
  { scaleOf, sweeps, goesOn = () => Bool.of(false) }: Solve,
): Float {
  const areVelocities = motion === twists;

  /** The least and the greatest squared tolerance of a pair. */
  function tolerancesOf(pair: Pair, sweep: Int): Float[] {
    const node = nodeOfPair(pair);
    const around = (speed: Float): Float[] =>
      [CONVERGED.min, CONVERGED.max].map((part) => speed.mul(part).squared());
    if (!hasArticulations.get() || !areVelocities) return around(scaleOf(node));
    const driven = drivenSpeeds.get(pair.first).speed.max(drivenSpeeds.get(pair.second).speed);
    const [min, max] = around(scaleOf(node).max(driven.mul(DRIVEN_TOLERANCE)));
    const ofChange = driven
      .gt(0)
      .select(
        sweepStates
          .get(node)
          .firstResidual.mul(
            growthBy(sweep).mul(DRIVEN_REDUCTION.more).add(DRIVEN_REDUCTION.first).squared(),
          ),
        0,
      );
    return [min.max(ofChange.min(max)), max];
  }

  function improvePair(pair: Pair, sweep: Int): void {
    const momentum = momenta.get(nodeOfPair(pair));
    const [gradient, descent] = [variable(float, 0), variable(float, 0)];
    function addSlopes(ofGradient: Float, ofDescent: Float): void {
      gradient.update((sum) => sum.add(ofGradient));
      descent.update((sum) => sum.add(ofDescent));
    }
    const ofPair = new PairMotion(motion, pair);
    const before = ofPair.difference;
    sweepPair(
      pair,
      ofPair,
      areVelocities,
      contactLawUpdate((constraint) => parametersOf(pair, constraint), momentum, addSlopes),
    );
    if (areVelocities) improveRolling(pair, ofPair, momentum.fraction, addSlopes);
    ofPair.finish();
    const after = ofPair.difference;
    const [min, max] = tolerancesOf(pair, sweep);
    const squaredSpeed = ({ velocity, spin }: Twist): Float =>
      velocity
        .lengthSquared()
        .add(spin.lengthSquared().mul(properties.get(pair.first).boundingRadius.squared()));
    const change = squaredSpeed(twistDifference(after, before)).div(momentum.relaxation.squared());
    const tolerance = squaredSpeed(after)
      .mul(CONVERGED.relative ** 2)
      .clamp(min, max)
      .max(areVelocities ? laggingToleranceOf(nodeOfPair(pair), sweep).squared() : 0);
    sweepTotals.add(nodeOfPair(pair), {
      gradient: gradient.get(),
      descent: descent.get(),
      squaredResidual: change,
      unsettled: change.gt(tolerance).select(1, 0),
    });
  }

  const improveActuation = ({ fraction }: { fraction: Float }): void =>
    improveServos(areVelocities, fraction, (change, totalChange, inverseMass, reach) => {
      const [rate, scale] = [change.mul(inverseMass), scaleOf(nodeOfJoints())];
      const least = areVelocities ? scale.max(SERVO_SPEED) : scale;
      sweepTotals.add(nodeOfJoints(), {
        ...NO_CHANGE,
        gradient: change.mul(rate),
        descent: totalChange.mul(rate),
        unsettled: rate.abs().mul(reach).gt(least.mul(CONVERGED.max)).select(1, 0),
      });
    });

  function improveJoints(sweep: Int): void {
    solveJoints(motion);
    if (areVelocities)
      when(updateActiveSet(sweep), () =>
        sweepTotals.add(nodeOfJoints(), { ...NO_CHANGE, squaredResidual: Float.of(HUGE), unsettled: ONE }),
      );
  }

  const [anyActive, worst] = [variable(bool, true), variable(float, 0)];
  function endSweep(node: Int, sweep: Int): void {
    const totals = sweepTotals.rows.get(node);
    const absolute = totals.squaredResidual.sqrt();
    const residual = absolute.div(
      scaleOf(node)
        .max(speedOf(node).mul(areVelocities ? RESIDUAL_OF_SPEED : 0))
        .max(TINY),
    );
    const hasExtraSweeps = goesOn(residual).and(sweep.lt(MAX_STALLED_SWEEPS));
    const hasSweepsLeft = sweep.add(1).toFloat().lt(sweeps).or(hasExtraSweeps);
    const continues = totals.unsettled.gt(0).and(hasSweepsLeft);
    when(sweep.eq(0), () => sweepStates.set(node, { firstResidual: totals.squaredResidual }));
    sweepStates.set(node, { isActive: continues.select(1, 0) });
    updateMomentum(node, sweep, totals);
    sweepTotals.rows.set(node, NO_CHANGE);
    anyActive.update((any) => any.or(continues));
    worst.update((most) => most.max(hasSweepsLeft.select(0, residual.mul(totals.unsettled))));
  }

  function sweepAll(sweep: Int): void {
    extrapolate(motion);
    if (hasArticulations.get()) whileSolvingJoints(improveActuation);
    forEachTouchingPair((pair) =>
      when(hasContacts(pair).and(isActive(nodeOfPair(pair))), () => improvePair(pair, sweep)),
    );
    if (hasJoints.get()) whileSolvingJoints(() => improveJoints(sweep));
    sweepTotals.pool();
    anyActive.set(false);
    forEachNode((node) => when(isActive(node), () => endSweep(node, sweep)));
  }

  forEachNode((node) => {
    resetMomentum(node);
    sweepStates.set(node, { isActive: isSolvedNode(node).select(1, 0), firstResidual: 0 });
  });
  repeat(MAX_EXTRA_SWEEPS, sweepAll, anyActive.get);
  return worst.get();
}

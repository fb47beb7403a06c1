/**
 * Turns the manifolds into contact constraints at the start of an interval: lever arms, effective masses, target
 * velocities and warm starts.
 */

import {
  type Bool,
  bool,
  choose,
  type Float,
  float,
  HUGE,
  type Int,
  type Mutable,
  type SymbolicOf,
  struct,
  Vec3,
  variable,
  when,
} from '../../kernel/index.ts';
import { drivenSpeeds, involvesLink, setUpResponse } from '../articulation/response.ts';
import { hasArticulations } from '../articulation/state.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { rimOffset } from '../collision/cylinder.ts';
import { roundRadiusOf } from '../collision/tables.ts';
import { contactImpulse, effectiveMassOf, NO_IMPULSE } from '../contact-law.ts';
import {
  contactConstraints,
  forEachContact,
  manifoldConstraints,
  relativeVelocity,
  type Substep,
  UNSOLVED,
} from './contact-constraints.ts';
import { deferOpenContacts, deferRestingPairs, reboundOf } from './impacts.ts';
import { byIsland, forEachNode, forEachSolvedPair, nodeOfPair } from './islands.ts';
import { manifoldOf, persistentContacts } from './manifolds.ts';
import { delassusOf } from './pair-motion.ts';
import {
  frictionOf,
  kickAlong,
  type Pair,
  RESTING_KICKS,
  relativeTwist,
  restitutionOf,
  rollingResistanceOf,
} from './pairs.ts';
import { setUpPatches, totalWeight } from './patches.ts';
import {
  ballasts,
  bodies,
  forAllBodies,
  kickDuration,
  placementOf,
  poses,
  separation,
  twists,
  twistsBeforeKick,
} from './state.ts';

/** Relative velocities are known only to about this fraction of their magnitude. */
const VELOCITY_NOISE = 1e-3;

/**
 * An actuator loads contacts where gravity may not, so a pair with a link has a speed scale of its own: at least its size
 * in a second, and a fraction of the speed that its load alone would give it, since single precision knows a light body's
 * speed under a hard squeeze only so well.
 */
const DRIVEN = { perSize: 1, perLoad: 0.004 };

/** By island: the speed that the solver's residual is measured against, that of its fastest pair, 1 if some contact has an impact, and the most ballast. */
const islandSummaries = byIsland(
  'islandSummaries',
  { speedScale: float, speed: float, hasImpact: float, shed: float },
  (a, b) => ({
    speedScale: a.speedScale.max(b.speedScale),
    speed: a.speed.max(b.speed),
    hasImpact: a.hasImpact.max(b.hasImpact),
    shed: a.shed.max(b.shed),
  }),
);

export const speedScaleOf = (node: Int): Float => islandSummaries.rows.get(node).speedScale;

export const speedOf = (node: Int): Float => islandSummaries.rows.get(node).speed;

export const hasBallast = (node: Int): Bool => islandSummaries.rows.get(node).shed.gt(0);

/** Before the kick. */
function relativeSpeedOf(pair: Pair): Float {
  const { velocity, spin } = relativeTwist(
    pair,
    twistsBeforeKick.get(pair.first),
    twistsBeforeKick.get(pair.second),
  );
  return velocity.length().add(spin.length().mul(pair.size).mul(0.5));
}

/** If so, this solve's impulses are no warm start for the next kick. */
export const isStruck = (node: Int): Bool => islandSummaries.rows.get(node).hasImpact.gt(0);

export const contactSummary = struct({
  /** The deepest penetration, as a fraction of its pair's size. */
  overlap: float,
  /** The greatest restitution among the pairs that rebound. */
  restitution: float,
  /** Whether some pair has been left out until the impact propagates to it. */
  propagates: bool,
});
export type ContactSummary = SymbolicOf<typeof contactSummary>;

/**
 * A body that rocks from edge to edge within a few steps would never stop, since each kick is that of the edge which it
 * began on. So an edge that is farther from the pivot than this fraction of the pair's size, and lands slower than so many
 * kicks, is solved at once.
 */
const ROCKING = { width: 0.05, kicks: 0.5 };

/**
 * When a faceted body rolls, the next vertex must not be solved while its contact is still open. It would support the
 * weight ahead of the true contact, and brake the body with a torque in proportion to the step. So it is left out,
 * and `timeOfImpact` ends the interval when it closes.
 */
function deferNextVertices(pair: Pair): void {
  const manifold = manifoldOf(pair);
  const noise = pair.size.mul(TOLERANCE.noise);
  const spin = twistsBeforeKick.get(pair.first).spin.sub(twistsBeforeKick.get(pair.second).spin).length();
  const minOpenGap = manifoldConstraints.get(manifold).leastGap.add(noise);
  forEachContact(pair, (contact) => {
    const constraint = contactConstraints.get(contact);
    const velocity = relativeVelocity(
      constraint,
      twistsBeforeKick.get(pair.first),
      twistsBeforeKick.get(pair.second),
    );
    const approach = velocity.dot(constraint.effectiveMass.normal).neg();
    const closing = approach.mul(kickDuration());
    const isRockingOut = approach
      .gt(spin.mul(pair.size).mul(ROCKING.width))
      .and(approach.lt(kickAlong(pair, constraint.effectiveMass.normal).mul(ROCKING.kicks)));
    const isNext = constraint.gap
      .gt(minOpenGap)
      .and(closing.gt(noise.mul(4)))
      .and(constraint.impulse.normalImpulse.eq(0))
      .and(isRockingOut.not());
    when(isNext, () => {
      contactConstraints.set(contact, { target: UNSOLVED });
      manifoldConstraints.set(manifold, { isRolling: 1 });
    });
  });
}

/** Writes the constraints of a pair's contacts, and adds them to the summary. */
function setUpPair(pair: Pair, step: Substep, summary: Mutable<ContactSummary, ContactSummary>): void {
  const [rotationA, rotationB] = [pair.first, pair.second].map((body) =>
    poses.get(body).orientation.toMatrix(),
  );
  const [a, b] = [twists.get(pair.first), twists.get(pair.second)];
  const apart = separation(pair.first, pair.second);
  const radius = roundRadiusOf(placementOf(pair.first));
  const drivenSpeed = variable(float, involvesLink(pair).select(pair.size.mul(DRIVEN.perSize), 0));
  when(involvesLink(pair), () => setUpResponse(pair));
  const restitution = restitutionOf(pair);
  // A body that a rotating one carries moves along a chord, and so closes on it at every kick without an impact.
  const centripetalSpeed = b.spin
    .length()
    .mul(a.velocity.sub(b.velocity).length())
    .mul(step.followsKick.select(step.timestep, 0));
  const [leastGap, load, hasImpact] = [variable(float, HUGE), variable(float, 0), variable(bool, false)];
  const speedScale = variable(float, 0);

  forEachContact(pair, (contact) => {
    const stored = persistentContacts.get(contact);
    const normal = rotationB.apply(stored.normal);
    // Both lever arms end at one point, so that impulses conserve angular momentum.
    const firstLever = rotationA
      .apply(stored.onFirst)
      .sub(normal.scale(radius))
      .add(rimOffset(rotationA, normal, stored.rim));
    const secondLever = firstLever.add(apart);
    const gap = secondLever.sub(rotationB.apply(stored.onSecond)).dot(normal);
    const velocity = relativeVelocity({ firstLever, secondLever }, a, b);
    const approach = velocity.dot(normal).neg();
    const solved = gap.le(pair.size.mul(TOLERANCE.touch)).or(step.mayCut.not());
    const mass = effectiveMassOf(delassusOf(pair, { first: firstLever, second: secondLever }), normal);
    const saved = rotationB.apply(stored.warmStart).scale(kickDuration());
    const warmStart = {
      normalImpulse: saved.dot(normal),
      frictionImpulse: saved.perpendicularTo(normal).add(normal.scale(stored.torsion.mul(kickDuration()))),
    };
    const isWarm = step.followsKick.and(solved).and(warmStart.normalImpulse.gt(0));
    const impulse = choose(contactImpulse, isWarm, warmStart, NO_IMPULSE);
    contactConstraints.set(contact, {
      firstLever,
      secondLever,
      effectiveMass: mass,
      gap,
      // vₙ ≥ −gap / h lets the gap just close by the end of the drift.
      target: solved.select(gap.max(0).div(step.remaining).neg(), UNSOLVED),
      reboundSpeed: 0,
      bias: Vec3.ZERO,
      impulse,
      lastChange: NO_IMPULSE,
    });

    when(involvesLink(pair), () =>
      drivenSpeed.update((most) => most.max(impulse.normalImpulse.div(mass.normalMass).mul(DRIVEN.perLoad))),
    );
    const resting = kickAlong(pair, normal).max(drivenSpeed.get());
    const noise = velocity.length().mul(VELOCITY_NOISE);
    const isImpact = solved
      .and(approach.gt(resting.mul(RESTING_KICKS).add(centripetalSpeed.mul(1.5)).max(noise)))
      .and(approach.mul(step.remaining).gt(gap));
    when(isImpact.and(restitution.gt(0)), () => {
      contactConstraints.set(contact, { reboundSpeed: reboundOf(pair, contact, step) });
      summary.update((current) => ({ ...current, restitution: current.restitution.max(restitution) }));
    });
    hasImpact.update((any) => any.or(isImpact));
    leastGap.update((least) => least.min(gap));
    load.update((sum) => sum.add(impulse.normalImpulse));
    speedScale.update((most) => most.max(solved.select(approach.max(resting).max(noise), 0)));
  });

  islandSummaries.add(nodeOfPair(pair), {
    speedScale: speedScale.get(),
    speed: relativeSpeedOf(pair),
    shed: ballasts.get(pair.first).shed.max(ballasts.get(pair.second).shed),
    hasImpact: hasImpact.get().select(1, 0),
  });
  summary.update((current) => ({
    ...current,
    overlap: current.overlap.max(leastGap.get().neg().div(pair.size)),
  }));
  when(involvesLink(pair), () => {
    for (const body of [pair.first, pair.second])
      drivenSpeeds.set(body, { speed: drivenSpeeds.get(body).speed.max(drivenSpeed.get()) });
  });
  manifoldConstraints.set(manifoldOf(pair), {
    friction: frictionOf(pair),
    rollingResistance: rollingResistanceOf(pair),
    leastGap: leastGap.get(),
    hasImpact: hasImpact.get().select(1, 0),
    isRolling: 0,
    angularBias: Vec3.ZERO,
  });
  // Joints and actuators pass an impulse on only to the solver's tolerance, so a machine's points strike together.
  const isOfMachine = bodies.get(pair.first).isJointed.add(bodies.get(pair.second).isJointed).gt(0);
  when(hasImpact.get().and(step.mayCut).and(isOfMachine.not()), () => deferOpenContacts(pair));
  const angle = a.spin.sub(b.spin).length().mul(step.timestep);
  const mayRoll = angle.gt(TOLERANCE.noise * 4);
  when(mayRoll.and(load.get().gt(0)), () => deferNextVertices(pair));
}

/** Writes the constraints of the pairs that the interval solves. */
export function setUpContacts(step: Substep): ContactSummary {
  const summary = variable(contactSummary);
  const allWeight = totalWeight();
  if (hasArticulations.get()) forAllBodies((body) => drivenSpeeds.set(body, { speed: 0 }));
  forEachNode((node) => islandSummaries.rows.set(node, { speedScale: 0, speed: 0, hasImpact: 0, shed: 0 }));
  forEachSolvedPair((pair) => {
    setUpPair(pair, step, summary);
    setUpPatches(pair, allWeight);
  });
  islandSummaries.pool();
  when(summary.get().restitution.gt(0).and(step.mayCut), () => {
    const propagates = deferRestingPairs();
    summary.update((current) => ({ ...current, propagates }));
  });
  return summary.get();
}

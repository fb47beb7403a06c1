/** Projected Gauss–Seidel over the rows: once for velocities, and if bodies overlap, once more for poses. */
import {
  type Float,
  float,
  bool,
  type Int,
  lockstep,
  repeat,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { TOLERANCE } from '../collision/tolerances.ts';
import { afterImpulse, type Demand, improveImpulse, impulseAlong, type Twist, totalOf, twist, twistDifference } from '../contact-law.ts';
import {
  forEachContact,
  forEachTouchingPair,
  frictions,
  type Row,
  relativeVelocity,
  rows,
} from './constraints.ts';
import { turned, turnInertia } from './integrate.ts';
import { anchors, manifoldOf } from './manifolds.ts';
import { closingSpeed, forEachPair, type Pair, relativeTwist, spend } from './pairs.ts';
import { forEachBody, mobilityOf, moves, poses, progress, properties, twists } from './state.ts';

/**
 * A pair has converged when a sweep changes its relative motion by less than a share of that motion, kept between
 * two shares of the speeds at hand. A pair at rest thus gets the tightest, or a warm-started stack would sway
 * for ever just inside the tolerance.
 */
const [OF_MOTION, TIGHTEST, LOOSEST] = [1e-4, 1e-5, 1e-3];
const MOST_SWEEPS = 100;
/** A residual above this share after the last sweep is reported. */
const UNCONVERGED = 0.1;

/** Displacements that remove overlap. They go through the solver as if they were velocities over unit time. */
export const nudges = worldArray('nudges', { velocity: vec3, spin: vec3 });

type Twists = typeof twists;

/** Goes through a pair's contacts in order, and applies the impulse that `change` gives for each. */
function sweepPair(motion: Twists, pair: Pair, change: (contact: Int, row: Row, velocity: Vec3) => Vec3): void {
  const [a, b] = [variable(twist, motion.get(pair.first)), variable(twist, motion.get(pair.second))];
  const secondIsFree = moves(pair.second, 'free');
  forEachContact(pair, (contact) => {
    const row = rows.get(contact);
    const impulse = change(contact, row, relativeVelocity(row, a.get(), b.get()));
    a.update((now) => afterImpulse(now, mobilityOf(pair.first), row.firstLever, impulse));
    when(secondIsFree, () =>
      b.update((now) => afterImpulse(now, mobilityOf(pair.second), row.secondLever, impulse.neg())),
    );
  });
  motion.set(pair.first, a.get());
  when(secondIsFree, () => motion.set(pair.second, b.get()));
}

/** By body: its twist before the last sweep. */
export const earlierTwists = worldArray('earlierTwists', { velocity: vec3, spin: vec3 });

/** Carries every body on by a share of its last change. */
function extrapolateBodies(motion: Twists, share: Float): void {
  forEachBody('free', (body) => {
    const [now, earlier] = [motion.get(body), earlierTwists.get(body)];
    const { velocity, spin } = twistDifference(now, earlier);
    earlierTwists.set(body, now);
    motion.set(body, { velocity: now.velocity.add(velocity.scale(share)), spin: now.spin.add(spin.scale(share)) });
  });
}

/**
 * Sweeps until every pair has converged, and gives the largest change in the last sweep. Change is measured over
 * a whole pair, since redundant contacts go on trading load long after the bodies' velocities have settled.
 *
 * Each sweep starts a little further along the way that the last one went, by Fletcher and Reeves's ratio
 * (Silcowitz-Hansen, Niebe and Erleben 2010). Plain sweeps crawl where contacts are close or masses unequal.
 */
function iterate(motion: Twists, scale: Float, demandOf: (pair: Pair, row: Row) => Demand): Float {
  const residual = variable(float);
  const unsettled = variable(bool, true);
  const momentum = variable(float, 0);
  const gradient = variable(float, 0);

  function improveContact(pair: Pair, contact: Int, row: Row, velocity: Vec3): Vec3 {
    const { normal, normalMass } = row.response;
    const start = impulseAlong(row.impulse, row.lastChange, momentum.get());
    const impulse = improveImpulse(start, velocity, row.response, demandOf(pair, row));
    rows.set(contact, { impulse, lastChange: impulseAlong(impulse, row.impulse, -1) });
    const change = totalOf(impulseAlong(impulse, start, -1), normal);
    gradient.update((sum) => sum.add(change.lengthSquared().div(normalMass)));
    return change;
  }

  function improvePair(pair: Pair): void {
    const relative = (): Twist => relativeTwist(pair, motion.get(pair.first), motion.get(pair.second));
    const squaredSpeed = ({ velocity, spin }: Twist): Float =>
      velocity.lengthSquared().add(spin.lengthSquared().mul(properties.get(pair.first).reach.squared()));
    const before = relative();
    sweepPair(motion, pair, (contact, row, velocity) => improveContact(pair, contact, row, velocity));
    const after = relative();
    const change = squaredSpeed(twistDifference(after, before));
    const tolerance = squaredSpeed(after).mul(OF_MOTION ** 2).clamp(scale.mul(TIGHTEST).squared(), scale.mul(LOOSEST).squared());
    residual.update((largest) => largest.max(change));
    unsettled.update((any) => any.or(change.gt(tolerance)));
  }

  function improveAll(): void {
    const lastGradient = gradient.get();
    extrapolateBodies(motion, momentum.get());
    residual.set(0);
    gradient.set(0);
    unsettled.set(false);
    forEachTouchingPair(improvePair);
    const falling = gradient.get().lt(lastGradient);
    momentum.set(falling.select(gradient.get().div(falling.select(lastGradient, 1)), 0));
  }
  repeat(MOST_SWEEPS, improveAll, unsettled.get);
  return residual.get().sqrt();
}

export const solveVelocities = lockstep('solveVelocities', { speedScale: float }, ({ speedScale }) => {
  forEachTouchingPair((pair) => sweepPair(twists, pair, (_, { impulse, response }) => totalOf(impulse, response.normal)));
  const residual = iterate(twists, speedScale, (pair, { target }) => ({
    target,
    friction: frictions.get(manifoldOf(pair)).friction,
  }));
  when(residual.gt(speedScale.mul(UNCONVERGED)), () => progress.set(0, { unconverged: 1 }));
});

/** Keeps the impulses as the next step's first guess. */
export function rememberSupport(): void {
  forEachTouchingPair((pair) =>
    forEachContact(pair, (contact) => {
      const { impulse, response } = rows.get(contact);
      anchors.set(contact, { support: totalOf(impulse, response.normal) });
    }),
  );
}

/** Moves overlapping bodies apart without touching their velocities, so that overlap adds no speed. */
export const removeOverlap = lockstep('removeOverlap', {}, () => {
  const wanted = ({ size }: Pair, { gap }: Row): Float => gap.neg().min(size.mul(TOLERANCE.push));
  const scale = variable(float, 0);
  forEachTouchingPair((pair) =>
    forEachContact(pair, (contact) => {
      rows.set(contact, { impulse: { pressing: 0, rubbing: Vec3.ZERO } });
      scale.update((largest) => largest.max(wanted(pair, rows.get(contact))));
    }),
  );
  iterate(nudges, scale.get(), (pair, row) => ({ target: wanted(pair, row), friction: 0 }));

  forEachPair((pair) => spend(pair, closingSpeed(pair, nudges.get(pair.first), nudges.get(pair.second))));
  forEachBody('free', (body) => {
    const { position, orientation } = poses.get(body);
    const nudge = nudges.get(body);
    const moved = { position: position.add(nudge.velocity), orientation: turned(orientation, nudge.spin) };
    poses.set(body, moved);
    turnInertia(body, moved.orientation);
    nudges.set(body, { velocity: Vec3.ZERO, spin: Vec3.ZERO });
  });
});

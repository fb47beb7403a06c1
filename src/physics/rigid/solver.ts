/** Projected Gauss–Seidel over the rows: once for velocities, and if bodies overlap, once more for poses. */
import {
  type Bool,
  bool,
  type Float,
  float,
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
import {
  afterImpulse,
  type Demand,
  improveImpulse,
  impulseAlong,
  NO_IMPULSE,
  type Twist,
  totalOf,
  twist,
  twistDifference,
} from '../contact-law.ts';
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
import { closingSpeed, forEachPair, type Pair, spend } from './pairs.ts';
import { forEachBody, mobilityOf, moves, poses, progress, properties, twists } from './state.ts';

/**
 * A pair has converged when a sweep changes its relative motion by less than a share of that motion, kept between
 * two shares of the speeds at hand. A pair at rest thus gets the tightest, or a warm-started stack would sway
 * for ever just inside the tolerance. Ten times looser, a rolling can is measurably slower to stop.
 */
const [OF_MOTION, TIGHTEST, LOOSEST] = [2e-4, 1e-5, 1e-3];
const MOST_SWEEPS = 100;
/** A change above this share in the last sweep is reported. */
const UNCONVERGED = 0.1;

/** How many times the deepest overlap a body may be moved at once. */
const LONGEST_NUDGE = 4;

/** By body: displacements that remove overlap. They go through the solver as velocities over unit time. */
export const nudges = worldArray('nudges', { velocity: vec3, spin: vec3 });

/** By body: its twist before the last sweep. */
export const earlierTwists = worldArray('earlierTwists', { velocity: vec3, spin: vec3 });

type Twists = typeof twists;

interface Sweep {
  /** Whether a contact has anything to do, given its relative velocity. */
  acts(row: Row, velocity: Vec3): Bool;
  /** The impulse to add to its first body. */
  change(contact: Int, velocity: Vec3): Vec3;
}

/** Goes through a pair's contacts in order, and gives the difference of its twists before and after. */
function sweepPair(motion: Twists, pair: Pair, { acts, change }: Sweep): { before: Twist; after: Twist } {
  const [a, b] = [variable(twist, motion.get(pair.first)), variable(twist, motion.get(pair.second))];
  const secondIsFree = moves(pair.second, 'free');
  forEachContact(pair, (contact) => {
    const row = rows.get(contact);
    const velocity = relativeVelocity(row, a.get(), b.get());
    when(acts(row, velocity), () => {
      const impulse = change(contact, velocity);
      a.update((now) => afterImpulse(now, mobilityOf(pair.first), row.firstLever, impulse));
      when(secondIsFree, () =>
        b.update((now) => afterImpulse(now, mobilityOf(pair.second), row.secondLever, impulse.neg())),
      );
    });
  });
  const before = twistDifference(motion.get(pair.first), motion.get(pair.second));
  motion.set(pair.first, a.get());
  when(secondIsFree, () => motion.set(pair.second, b.get()));
  return { before, after: twistDifference(a.get(), b.get()) };
}

/** Carries every body on by a share of its last change. */
function extrapolateBodies(motion: Twists, share: Float): void {
  forEachBody('free', (body) => {
    const now = motion.get(body);
    const { velocity, spin } = twistDifference(now, earlierTwists.get(body));
    earlierTwists.set(body, now);
    motion.set(body, {
      velocity: now.velocity.add(velocity.scale(share)),
      spin: now.spin.add(spin.scale(share)),
    });
  });
}

/**
 * Sweeps until every pair has converged, and gives the largest change in the last sweep. Change is measured over
 * a whole pair, since redundant contacts go on trading load long after the bodies' velocities have settled.
 *
 * Each sweep starts a little further along the way that the last one went, by Fletcher and Reeves's ratio: the
 * nonsmooth nonlinear conjugate gradient method. Plain sweeps crawl where contacts are close or masses unequal.
 */
function iterate(motion: Twists, scale: Float, demandOf: (pair: Pair, row: Row) => Demand): Float {
  const residual = variable(float);
  const unsettled = variable(bool, true);
  const momentum = variable(float, 0);
  const gradient = variable(float, 0);

  const improvement = (pair: Pair): Sweep => ({
    acts(row, velocity) {
      const loaded = row.impulse.pressing.max(row.lastChange.pressing.abs()).gt(0);
      return loaded.or(velocity.dot(row.response.normal).lt(demandOf(pair, row).target));
    },
    change(contact, velocity) {
      const row = rows.get(contact);
      const start = impulseAlong(row.impulse, row.lastChange, momentum.get());
      const impulse = improveImpulse(start, velocity, row.response, demandOf(pair, row));
      rows.set(contact, { impulse, lastChange: impulseAlong(impulse, row.impulse, -1) });
      const change = totalOf(impulseAlong(impulse, start, -1), row.response.normal);
      gradient.update((sum) => sum.add(change.lengthSquared().div(row.response.normalMass)));
      return change;
    },
  });

  function improvePair(pair: Pair): void {
    const { before, after } = sweepPair(motion, pair, improvement(pair));
    const squaredSpeed = ({ velocity, spin }: Twist): Float =>
      velocity.lengthSquared().add(spin.lengthSquared().mul(properties.get(pair.first).reach.squared()));
    const change = squaredSpeed(twistDifference(after, before));
    const [least, most] = [scale.mul(TIGHTEST).squared(), scale.mul(LOOSEST).squared()];
    residual.update((largest) => largest.max(change));
    unsettled.update((any) =>
      any.or(
        change.gt(
          squaredSpeed(after)
            .mul(OF_MOTION ** 2)
            .clamp(least, most),
        ),
      ),
    );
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

const WARM_START: Sweep = {
  acts: ({ impulse }) => impulse.pressing.gt(0),
  change: (contact) => totalOf(rows.get(contact).impulse, rows.get(contact).response.normal),
};

export const solveVelocities = lockstep('solveVelocities', { speedScale: float }, ({ speedScale }) => {
  forEachTouchingPair((pair) => sweepPair(twists, pair, WARM_START));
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
      rows.set(contact, { impulse: NO_IMPULSE });
      scale.update((largest) => largest.max(wanted(pair, rows.get(contact))));
    }),
  );
  iterate(nudges, scale.get(), (pair, row) => ({ target: wanted(pair, row), friction: 0 }));

  // In a wedge a little overlap asks for a long way out, much farther than the contacts hold for.
  const farthest = variable(float, scale.get().mul(LONGEST_NUDGE));
  forEachBody('free', (body) => {
    const { velocity, spin } = nudges.get(body);
    farthest.update((most) => most.max(velocity.length().add(spin.length().mul(properties.get(body).reach))));
  });
  const share = scale.get().mul(LONGEST_NUDGE).div(farthest.get());
  forEachPair((pair) =>
    spend(pair, closingSpeed(pair, nudges.get(pair.first), nudges.get(pair.second)).mul(share)),
  );
  forEachBody('free', (body) => {
    const { position, orientation } = poses.get(body);
    const nudge = {
      velocity: nudges.get(body).velocity.scale(share),
      spin: nudges.get(body).spin.scale(share),
    };
    const moved = { position: position.add(nudge.velocity), orientation: turned(orientation, nudge.spin) };
    poses.set(body, moved);
    turnInertia(body, moved.orientation);
    nudges.set(body, { velocity: Vec3.ZERO, spin: Vec3.ZERO });
  });
});

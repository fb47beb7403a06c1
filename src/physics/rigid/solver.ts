/** Projected Gauss–Seidel over the rows: once for velocities, and if bodies overlap, once more for poses. */
import {
  type Float,
  float,
  HUGE,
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
import { afterImpulse, type Demand, improveImpulse, totalOf, twist } from '../contact-law.ts';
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
import { forEachBody, mobilityOf, moves, poses, progress, twists } from './state.ts';

/**
 * The residual is the most that a sweep changes any contact's velocity. Sweeps end when it has fallen to a tenth,
 * but never above the first or below the second of these shares of the speeds at hand. Without the fall, a
 * warm-started stack would sway for ever just inside the tolerance.
 */
const [REQUIRED_FALL, LOOSEST, TIGHTEST] = [0.1, 1e-3, 1e-5];
const MOST_SWEEPS = 100;
/** A residual above this share after the last sweep is reported. */
const UNCONVERGED = 0.1;

/** Displacements that remove overlap. They go through the solver as if they were velocities over unit time. */
export const nudges = worldArray('nudges', { velocity: vec3, spin: vec3 });

type Twists = typeof twists;

/** Goes through all contacts in order, and applies the impulse that `change` gives for each. */
function sweep(motion: Twists, change: (pair: Pair, contact: Int, row: Row, velocity: Vec3) => Vec3): void {
  forEachTouchingPair((pair) => {
    const [a, b] = [variable(twist, motion.get(pair.first)), variable(twist, motion.get(pair.second))];
    forEachContact(pair, (contact) => {
      const row = rows.get(contact);
      const impulse = change(pair, contact, row, relativeVelocity(row, a.get(), b.get()));
      a.update((now) => afterImpulse(now, mobilityOf(pair.first), row.firstLever, impulse));
      when(moves(pair.second, 'free'), () =>
        b.update((now) => afterImpulse(now, mobilityOf(pair.second), row.secondLever, impulse.neg())),
      );
    });
    motion.set(pair.first, a.get());
    motion.set(pair.second, b.get());
  });
}

/** Sweeps until converged, and gives the last residual. */
function iterate(motion: Twists, scale: Float, demandOf: (pair: Pair, row: Row) => Demand): Float {
  const residual = variable(float, HUGE);
  const tolerance = variable(float, 0);
  const improve = (round: Int): void => {
    residual.set(0);
    sweep(motion, (pair, contact, row, velocity) => {
      const { normal, normalMass } = row.response;
      const impulse = improveImpulse(row.impulse, velocity, row.response, demandOf(pair, row));
      rows.set(contact, { impulse });
      const { pressing, rubbing } = row.impulse;
      const change = totalOf(
        { pressing: impulse.pressing.sub(pressing), rubbing: impulse.rubbing.sub(rubbing) },
        normal,
      );
      residual.update((largest) => largest.max(change.length().div(normalMass)));
      return change;
    });
    when(round.eq(0), () =>
      tolerance.set(residual.get().mul(REQUIRED_FALL).clamp(scale.mul(TIGHTEST), scale.mul(LOOSEST))),
    );
  };
  repeat(MOST_SWEEPS, improve, () => residual.get().gt(tolerance.get()));
  return residual.get();
}

export const solveVelocities = lockstep('solveVelocities', { speedScale: float }, ({ speedScale }) => {
  sweep(twists, (_pair, _contact, { impulse, response }) => totalOf(impulse, response.normal));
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

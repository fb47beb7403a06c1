/**
 * The fraction β of the last sweep's change that Gauss–Seidel adds before the next. Without it, sweeps converge slowly where
 * contacts are close together or masses are unequal.
 *
 * The Fletcher–Reeves ratio β = ‖rₖ‖² / ‖rₖ₋₁‖², for the sweeps' corrections r, gives the nonsmooth nonlinear
 * conjugate gradient method (Silcowitz-Hansen, Niebe and Erleben 2010). It restarts whenever the corrections grow, and so
 * crawls while redundant contacts hand their load over. A solve therefore begins with the bolder β = min(1, ‖rₖ‖ / ‖rₖ₋₁‖), which
 * restarts only when a correction opposes the momentum, and keeps that until it shows signs of instability.
 *
 * Both fail in two ways, so a solve that takes extra sweeps goes on to two other schemes:
 *
 * - Where friction jams a contact, the sweeps cycle. Under-relaxation without momentum converges there.
 * - Under a body a thousand times heavier, it restarts too often. Nesterov's β = k / (k + 3) does not, with the
 *   adaptive restart of O'Donoghue and Candès (2015). It is not the default because it is unstable with friction in a
 *   pile.
 */

import { type Float, float, HUGE, type Int, when } from '../../kernel/index.ts';
import { hasJoints } from '../joints/state.ts';
import { workingArray } from './state.ts';

export const MAX_SWEEPS = 100;
/** For a solve that is far from converged by then, and for a world that is run again. */
export const MAX_EXTRA_SWEEPS = 5000;

/** The sweeps that use Nesterov's momentum, and the under-relaxation factors of the extra sweeps before and after them. */
const NESTEROV = { from: 300, to: 4500 };
const RELAXATION = { before: 0.5, after: 0.2 };

/** A squared residual that has grown by this factor from its minimum shows that the momentum is unstable. */
const UNSTABLE_GROWTH = 100;

/** By node of an island. */
export const momenta = workingArray('momenta', 'body', {
  fraction: float,
  /** The fraction of each correction that is applied. */
  relaxation: float,
  lastGradient: float,
  /** The gradient below which the bold fraction is used. */
  boldBelow: float,
  /** For Nesterov's momentum: k, its largest stable value, and the least gradient since the last restart. */
  index: float,
  maxIndex: float,
  leastGradient: float,
});

export const resetMomentum = (node: Int): void =>
  momenta.set(node, {
    fraction: 0,
    relaxation: 1,
    lastGradient: 0,
    boldBelow: HUGE,
    index: 0,
    maxIndex: HUGE,
    leastGradient: HUGE,
  });

/** Sums over a sweep, weighted by inverse mass: the squared corrections, and their products with the total changes. */
export interface Slopes {
  readonly gradient: Float;
  readonly descent: Float;
}

function followNesterov(node: Int, { gradient, descent }: Slopes): void {
  const { index, maxIndex: lastMax, leastGradient } = momenta.get(node);
  const isUnstable = gradient.gt(leastGradient.mul(UNSTABLE_GROWTH));
  const continues = descent.gt(0).and(isUnstable.not());
  const maxIndex = isUnstable.select(index.mul(0.5).max(2), lastMax.add(0.2));
  const next = continues.select(index.add(1), index.mul(0.5)).min(maxIndex);
  momenta.set(node, {
    maxIndex,
    leastGradient: continues.select(leastGradient.min(gradient), gradient),
    index: next,
    fraction: continues.select(next.div(next.add(3)), 0),
  });
}

/**
 * The bold fraction lasts for so many sweeps, or until the squared corrections have grown by this factor from their least.
 * Joints in maximal coordinates do without it: their solves stop at a loose tolerance, where its overshoot would show.
 */
const BOLD = { sweeps: 48, growth: 8 };

export function updateMomentum(node: Int, sweep: Int, slopes: Slopes): void {
  const [{ gradient, descent }, { lastGradient, boldBelow }] = [slopes, momenta.get(node)];
  const isFalling = gradient.lt(lastGradient);
  const ratio = isFalling.select(gradient.div(isFalling.select(lastGradient, 1)), 1);
  const isBold = gradient.lt(boldBelow).and(sweep.lt(hasJoints.get() ? 0 : BOLD.sweeps));
  const bold = descent.gt(0).and(sweep.gt(0)).select(ratio.sqrt(), 0);
  momenta.set(node, {
    fraction: isBold.select(bold, isFalling.select(ratio, 0)),
    lastGradient: gradient,
    boldBelow: isBold.select(boldBelow.min(gradient.mul(BOLD.growth)), 0),
  });
  when(sweep.ge(MAX_SWEEPS), () => {
    const [isBefore, isAfter] = [sweep.lt(NESTEROV.from), sweep.ge(NESTEROV.to)];
    momenta.set(node, {
      relaxation: isBefore.select(RELAXATION.before, isAfter.select(RELAXATION.after, 1)),
    });
    when(
      isBefore.or(isAfter),
      () => momenta.set(node, { fraction: 0 }),
      () => followNesterov(node, slopes),
    );
  });
}

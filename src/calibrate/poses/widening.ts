/**
 * An estimator errs differently on each object, so a model of the errors on a few objects is too sure about the next. This
 * widens it by as much as predicts best when objects are left out of the fit in turn.
 */

import { sum } from 'simple-statistics';
import { groupsOf } from '../../../engine/groups.ts';
import { scale } from '../../../engine/math/vector.ts';
import { fitErrorModel, KINDS } from './fit.ts';
import { Likelihood, type StudentModel } from './likelihood.ts';
import type { Pair } from './pairs.ts';

export interface Widening {
  /** On every standard deviation. */
  readonly factor: number;
  /**
   * How much of the shares that the fit starts from is mixed in, from 0 to 1. Flips have their own, since they come of an
   * object's shape, and are no sign of other errors.
   */
  readonly flipBlend: number;
  readonly blend: number;
}

const BLENDS = [0, 0.02, 0.05, 0.1, 0.2, 0.4, 1];

/** Each is chosen in turn. */
const CANDIDATES = [
  ['flipBlend', BLENDS],
  ['blend', BLENDS],
  ['factor', [1, 1.1, 1.2, 1.35, 1.5, 1.75, 2]],
] as const;

const MAX_FOLDS = 4;

export function widened(model: StudentModel, { factor, flipBlend, blend }: Widening): StudentModel {
  const added = KINDS.map(({ share, flip }) => share * (flip ? flipBlend : blend));
  const blended = (shares: readonly number[]) =>
    shares.map((share, k) => share * (1 - sum(added)) + added[k]);
  return {
    ...model,
    components: model.components.map(({ position, orientation, flip }) => ({
      position: scale(position, factor),
      orientation: orientation && scale(orientation, factor),
      flip,
    })),
    shares: blended(model.shares),
    byScore: model.byScore.map(({ from, shares }) => ({ from, shares: blended(shares) })),
  };
}

export interface Fold {
  readonly fitted: readonly Pair[];
  readonly heldOut: readonly Pair[];
  /** Of the fitted pairs. */
  readonly model: StudentModel;
}

/** A fit needs so many pairs. */
export const MIN_PAIRS = 20;

/** Whole objects are held out if that leaves enough to fit to. Otherwise runs of estimates are, since neighbouring images look alike. */
function splitsOf(pairs: readonly Pair[]): { by: 'object' | 'image'; parts: Pair[][] } {
  const objects = groupsOf(pairs, ({ estimate }) => estimate.object).sort((a, b) => b.length - a.length);
  const parts = groupsOf(objects.keys(), (i) => i % MAX_FOLDS).map((group) =>
    group.flatMap((i) => objects[i]),
  );
  if (parts.every((part) => pairs.length - part.length >= MIN_PAIRS)) return { by: 'object', parts };
  const runs = groupsOf(pairs.keys(), (i) => Math.floor((MAX_FOLDS * i) / pairs.length));
  return { by: 'image', parts: runs.map((run) => run.map((i) => pairs[i])) };
}

export interface ValidatedFit {
  /** Fitted to all pairs, and widened. */
  readonly model: StudentModel;
  readonly widening: Widening;
  readonly by: 'object' | 'image';
  readonly folds: readonly Fold[];
}

export function fitAndWiden(pairs: readonly Pair[]): ValidatedFit {
  const { by, parts } = splitsOf(pairs);
  const folds = parts.map((heldOut): Fold => {
    const fitted = parts.filter((part) => part !== heldOut).flat();
    return { fitted, heldOut, model: fitErrorModel(fitted) };
  });
  function logScoreOf(widening: Widening): number {
    const byFold = folds.map(({ model, heldOut }) => {
      const likelihood = new Likelihood(widened(model, widening));
      return sum(heldOut.map((pair) => likelihood.logDensityOf(pair)));
    });
    return sum(byFold);
  }
  let widening: Widening = { factor: 1, flipBlend: 0, blend: 0 };
  for (const [key, values] of CANDIDATES) {
    const tried = values.map((value) => ({ ...widening, [key]: value }));
    const scores = tried.map(logScoreOf);
    widening = tried[scores.indexOf(Math.max(...scores))];
  }
  return { model: widened(fitErrorModel(pairs), widening), widening, by, folds };
}

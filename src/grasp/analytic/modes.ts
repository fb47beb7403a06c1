/** Divides draws into groups that are each nearly Gaussian, by splitting wherever that raises their likelihood. */

import { sum } from 'simple-statistics';
import { Dense } from '../../../engine/math/dense.ts';
import { inner } from '../../../engine/math/gaussians.ts';
import { centered, secondMoments, whitener } from '../../../engine/math/regression.ts';
import { eigensystem } from '../../../engine/math/symmetric.ts';

export interface Chart<Draw> {
  /** A row for each of some draws, about their own middle. Differences under 1 do not matter. */
  coordinatesOf(draws: readonly Draw[]): number[][];
  /** Whether they spread too far for one linearisation, even if they are Gaussian. */
  isTooWide(draws: readonly Draw[]): boolean;
}

const [MAX_MODES, MIN_DRAWS] = [8, 6];
/** In nats. Splitting a few hundred draws of a Gaussian gains less by chance. */
const MIN_GAIN = 40;
/** The shares of the draws that may be the core of a distribution with heavy tails. */
const CORES = [0.7, 0.9];

export function momentsOf(rows: readonly (readonly number[])[]) {
  const weights = rows.map(() => 1 / rows.length);
  const { mean, offsets } = centered(Dense.of(rows), weights);
  return { mean, offsets, covariance: secondMoments(offsets, weights) };
}

/** Of rows under their own Gaussian and weight, up to a constant for each row. */
function logLikelihoodOf(rows: readonly number[][]): number {
  const { values } = eigensystem(momentsOf(rows).covariance.toRows());
  return rows.length * (Math.log(rows.length) - sum(values.map((variance) => Math.log1p(variance))) / 2);
}

const orderBy = (keys: readonly number[]): number[] => [...keys.keys()].sort((a, b) => keys[a] - keys[b]);

/** How many of some ascending numbers, whose mean is zero, to part from the rest for the least variance (Otsu 1979). */
function thresholdOf(ascending: readonly number[]): number {
  let [best, greatest, total] = [MIN_DRAWS, 0, 0];
  for (let count = 1; count <= ascending.length - MIN_DRAWS; count++) {
    total += ascending[count - 1];
    const between = total ** 2 / (count * (ascending.length - count));
    if (count >= MIN_DRAWS && between > greatest) [best, greatest] = [count, between];
  }
  return best;
}

/** Pairs of lists of indices: a cut across each coordinate, and cuts between the core and the tails. */
function cutsOf(rows: readonly number[][]): number[][][] {
  const { offsets, covariance } = momentsOf(rows);
  const cut = (order: readonly number[], count: number) => [order.slice(0, count), order.slice(count)];
  const across = offsets
    .transposed()
    .toRows()
    .filter((_, k) => covariance.at(k, k) > 1)
    .map((column) => cut(orderBy(column), thresholdOf(column.toSorted((a, b) => a - b))));
  if (across.length === 0) return [];
  const standard = whitener(covariance, 1)(offsets).toRows();
  const outwards = orderBy(standard.map((row) => inner(row, row)));
  return [...across, ...CORES.map((share) => cut(outwards, Math.round(share * rows.length)))].filter(
    (parts) => parts.every(({ length }) => length >= MIN_DRAWS),
  );
}

interface Group<Draw> {
  readonly draws: readonly Draw[];
  /** Its best split, and by how much that is worth making. */
  readonly parts: readonly (readonly Draw[])[];
  readonly gain: number;
}

function groupOf<Draw>(draws: readonly Draw[], chart: Chart<Draw>): Group<Draw> {
  const rows = chart.coordinatesOf(draws);
  const whole = logLikelihoodOf(rows);
  const bonus = chart.isTooWide(draws) ? draws.length : -MIN_GAIN;
  const splits = cutsOf(rows).map((parts) => ({
    draws,
    parts: parts.map((part) => part.map((i) => draws[i])),
    gain: sum(parts.map((part) => logLikelihoodOf(part.map((i) => rows[i])))) - whole + bonus,
  }));
  return splits.reduce((best, split) => (split.gain > best.gain ? split : best), {
    draws,
    parts: [],
    gain: 0,
  });
}

export function modesOf<Draw>(draws: readonly Draw[], chart: Chart<Draw>): (readonly Draw[])[] {
  const groups = [groupOf(draws, chart)];
  while (groups.length < MAX_MODES) {
    const best = groups.reduce((a, b) => (b.gain > a.gain ? b : a));
    if (best.gain === 0) break;
    groups.splice(groups.indexOf(best), 1, ...best.parts.map((part) => groupOf(part, chart)));
  }
  return groups.map((group) => group.draws);
}

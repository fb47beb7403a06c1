/**
 * Moves a stream's statistics to the chart about its mean rotations, where the first samples have put the origin
 * elsewhere, as rows sorted by yaw do.
 *
 * The stream gives exact moments of the coordinates x in the old chart, and a subsample gives both x and the coordinates
 * y in the new one. With y ≈ x T by least squares, x T is a control variate:
 * Cov(y) = Tᵀ Cov(x) T + [Cov(y) − Cov(x T) over the subsample], and likewise for the mean.
 */

import {
  CHART_SIZE,
  originAmidRows,
  sumOfSquaredAngles,
  toChart,
  type WeightedStates,
} from '../engine/chart.ts';
import { Dense } from '../engine/math/dense.ts';
import { diagonalRows, inner } from '../engine/math/gaussians.ts';
import { centered, linearTrend, secondMoments } from '../engine/math/regression.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { norm, vectorAt } from '../engine/math/vector.ts';
import type { BodyState } from '../engine/outcome.ts';
import { QuantileDigest } from './quantiles.ts';

/** Lists go by coordinate of the chart about `origin`. */
export interface ChartStatistics {
  readonly origin: readonly BodyState[];
  readonly means: readonly number[];
  readonly errors: readonly number[];
  readonly covariance: Rows;
  readonly quantiles: Rows;
}

/** Radians. An origin so near the mean distorts a covariance by 0.05%. */
const NEAR = 1e-3;
/** In standard errors. */
const SIGNIFICANT = 3;
/** As a fraction of the total variance. It bounds the slopes along an axis about which the subsample hardly turns. */
const RIDGE = 1e-3;

const AXES = [0, 1, 2];
const rotationAt = (body: number): number => body * CHART_SIZE + 3;
const traceAt = (covariance: Rows, at: number): number =>
  AXES.reduce((sum, axis) => sum + covariance[at + axis][at + axis], 0);

function coordinatesOf({ states }: WeightedStates, origin: readonly BodyState[]): Dense {
  const coordinates = new Dense(states.rows, origin.length * CHART_SIZE);
  for (let i = 0; i < states.rows; i++) toChart(origin, states.data, coordinates.row(i), i * states.columns);
  return coordinates;
}

/** `count` is the stream's effective number of samples, and `levels` are those of the quantiles. */
export function recentered(
  statistics: ChartStatistics,
  subsample: WeightedStates,
  count: number,
  levels: readonly number[],
): ChartStatistics {
  const total = subsample.weights.reduce((sum, weight) => sum + weight, 0);
  const weights = subsample.weights.map((weight) => weight / total);
  const size = 1 / inner(weights, weights);
  const meanOrigin = originAmidRows(subsample, NEAR / 10);

  // Rotation vectors also average to zero about the rotation opposite the mean, so their size is compared too.
  const isMisplaced = statistics.origin.map((_, body) => {
    const at = rotationAt(body);
    const noise = SIGNIFICANT * Math.sqrt(traceAt(statistics.covariance, at) / count);
    const meanSquare = (origin: readonly BodyState[]): number =>
      sumOfSquaredAngles(subsample, body, origin[body].orientation) / total;
    const least = meanSquare(meanOrigin) * (1 + SIGNIFICANT / Math.sqrt(size)) + NEAR ** 2;
    return norm(vectorAt(statistics.means, at)) > NEAR + noise || meanSquare(statistics.origin) > least;
  });
  if (!isMisplaced.includes(true)) return statistics;
  const origin = statistics.origin.map((own, body) =>
    isMisplaced[body] ? { ...own, orientation: meanOrigin[body].orientation } : own,
  );
  const moved = [...origin.keys()].filter((body) => isMisplaced[body]).map(rotationAt);
  const [x, y] = [statistics.origin, origin].map((own) => centered(coordinatesOf(subsample, own), weights));

  const change = y.offsets.plus(x.offsets, -1);
  const map = Dense.of(diagonalRows(statistics.means.map(() => 1)));
  for (const at of moved) {
    const ridge = RIDGE * traceAt(statistics.covariance, at);
    const trend = linearTrend(x.offsets.sliceColumns(at, 3), change.sliceColumns(at, 3), weights, ridge);
    const slopes = trend(Dense.of(diagonalRows([1, 1, 1])));
    for (const i of AXES)
      for (const j of AXES) map.set(at + i, at + j, map.at(at + i, at + j) + slopes.at(i, j));
  }
  const fitted = x.offsets.times(map);
  const residuals = y.offsets.plus(fitted, -1);
  const transposed = map.transposed();
  const covariance = transposed
    .times(transposed.times(Dense.of(statistics.covariance)).transposed())
    .plus(secondMoments(y.offsets, weights).plus(secondMoments(fitted, weights), -1));
  const entry = (i: number, j: number): number =>
    i === j ? Math.max(0, covariance.at(i, i)) : covariance.at(Math.max(i, j), Math.min(i, j));

  const [means, errors, quantiles] = [
    [...statistics.means],
    [...statistics.errors],
    [...statistics.quantiles],
  ];
  const varianceOf = (offsets: Dense, column: number): number =>
    secondMoments(offsets.sliceColumns(column, 1), weights).at(0, 0);
  for (const at of moved)
    for (const j of AXES.map((axis) => at + axis)) {
      const mapped = (values: (i: number) => number): number[] =>
        AXES.map((axis) => values(at + axis) * map.at(at + axis, j));
      means[j] = mapped((i) => statistics.means[i] - x.mean[i]).reduce((sum, term) => sum + term, y.mean[j]);
      errors[j] = Math.hypot(
        ...mapped((i) => statistics.errors[i]),
        Math.sqrt(varianceOf(residuals, j) / size),
      );
      // The stream's own quantiles are the better ones where the change of chart is little more than a shift.
      if (varianceOf(change, j) <= entry(j, j) / size)
        quantiles[j] = quantiles[j].map((quantile) => quantile + means[j] - statistics.means[j]);
      else {
        const digest = new QuantileDigest(weights.length);
        for (const [i, weight] of weights.entries()) digest.add(y.offsets.at(i, j) + means[j], weight);
        quantiles[j] = digest.quantiles(levels);
      }
    }
  return {
    origin,
    means,
    errors,
    covariance: means.map((_, i) => means.map((_, j) => entry(i, j))),
    quantiles,
  };
}

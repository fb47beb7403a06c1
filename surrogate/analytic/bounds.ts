/**
 * Keeps each filter narrow beside the scatter of the filters' means.
 *
 * Under a linear map a filter has λ / (1 − λ) of the means' variance, in every direction. Where the motion is chaotic its
 * linearisation grows without bound, while the means already cover all outcomes. And where no outcome varies, as in the height of a
 * body at rest, it keeps a residue of its solves. So its variance is clipped along each axis of the means' covariance.
 *
 * Where the outcome `isRough` and no contact pins a coordinate, a few means are thin along some axis only by chance, and the
 * filters' own variance there is the better guess. So each axis is then allowed the mean variance of its quantity besides.
 */
import { CHART_SIZE, deviationsFromChart, deviationsInChart } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import { whitener } from '../../engine/math/regression.ts';
import { freeBodiesOf, type NodeSet } from '../mixture/nodes.ts';
import type { Query } from '../surrogate.ts';
import type { Split } from './split.ts';

/** How many times λ / (1 − λ) a filter may have. Some are rightly wider than others. */
const MAX_WIDENING = 2;

/** As a share of a body's size, and in radians: a scatter that the means may have lost to rounding. */
const ROUNDING = 1e-4;

/** A body's pose is clipped as one, and so is its twist. */
const BLOCK = 6;

/** Clips six coordinates of the spreads in place, filter by filter, along the columns of the Cholesky factor of `covariance`. */
function clip(spreads: Dense, filters: number, first: number, covariance: Dense, limit: number): void {
  const whiten = whitener(covariance);
  const [lower, whitened] = [whiten(covariance), whiten(spreads.sliceColumns(first, BLOCK))];
  const run = spreads.rows / filters;
  for (let start = 0; start < spreads.rows; start += run)
    for (let axis = 0; axis < BLOCK; axis++) {
      let variance = 0;
      for (let row = start; row < start + run; row++)
        variance += whitened.at(row, axis) * whitened.at(row, axis);
      if (variance <= limit) continue;
      const removed = 1 - Math.sqrt(limit / variance);
      for (let row = start; row < start + run; row++)
        for (let i = axis; i < BLOCK; i++)
          spreads.set(
            row,
            first + i,
            spreads.at(row, first + i) - removed * whitened.at(row, axis) * lower.at(i, axis),
          );
    }
}

/** In its units. A deviation beyond this has blown up, and to clip it would leave only its rounding error. */
const BLOWN_UP = 1e6;

function dropBlownUp({ rows, columns, data }: Dense): void {
  for (let i = 0; i < rows * columns; i++)
    if (!(Math.abs(data[i]) < BLOWN_UP)) data.fill(0, i - (i % columns), i - (i % columns) + columns);
}

/** Of three coordinates, from `first` on. */
const meanVariance = (covariance: Dense, first: number): number =>
  (covariance.at(first, first) + covariance.at(first + 1, first + 1) + covariance.at(first + 2, first + 2)) /
  3;

export function bounded(
  nodeSet: NodeSet,
  { model, schedule }: Query,
  { kept }: Split,
  isRough = false,
): NodeSet {
  if (nodeSet.size === 0 || !nodeSet.spreads) return nodeSet;
  const { coordinates, covariance } = nodeSet.scatter;
  const spreads = deviationsInChart(nodeSet.spreads, coordinates);
  dropBlownUp(spreads);

  const limit = (MAX_WIDENING * kept) / (1 - kept);
  for (const { index, size } of freeBodiesOf(model))
    for (let block = 0; block < 2; block++) {
      const first = index * CHART_SIZE + BLOCK * block;
      const own = new Dense(BLOCK, BLOCK);
      for (let i = 0; i < BLOCK; i++) {
        for (let j = 0; j < BLOCK; j++) own.set(i, j, covariance.at(first + i, first + j));
        const rounding = (ROUNDING * (i < 3 ? size : 1)) / schedule.duration ** block;
        const floor = isRough ? meanVariance(covariance, first + i - (i % 3)) : 0;
        own.set(i, i, own.at(i, i) + rounding * rounding + floor);
      }
      clip(spreads, nodeSet.size, first, own, limit);
    }
  return nodeSet.withSpreads(deviationsFromChart(spreads, coordinates));
}

/**
 * Keeps each filter narrow beside the scatter of the filters' means.
 *
 * Under a linear map a filter has λ / (1 − λ) of the means' variance, in every direction. Where the motion is chaotic its
 * linearisation grows without bound, while the means already cover all outcomes. And where no outcome varies, as in the height of a
 * body at rest, it keeps a residue of its solves. So its variance is clipped along each axis of the means' covariance.
 */
import { CHART_SIZE, deviationsFromChart, deviationsInChart } from '../../engine/chart.ts';
import type { Dense } from '../../engine/math/dense.ts';
import { centered, secondMoments, whitener } from '../../engine/math/regression.ts';
import { chartOf } from '../mixture/modes.ts';
import { freeBodiesOf, type NodeSet } from '../mixture/nodes.ts';
import type { Query } from '../surrogate.ts';
import type { Split } from './split.ts';

/** How many times λ / (1 − λ) a filter may have. Some are rightly wider than others, and impacts add noise. */
const MAX_WIDENING = { linear: 2, withNoise: 6 };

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

export function bounded(nodeSet: NodeSet, { model, schedule }: Query, { kept, hasNoise }: Split): NodeSet {
  const { size, shares } = nodeSet;
  if (size === 0 || !nodeSet.spreads) return nodeSet;
  const { coordinates } = chartOf(nodeSet);
  const { offsets } = centered(coordinates, shares);
  const spreads = deviationsInChart(nodeSet.spreads, coordinates);
  dropBlownUp(spreads);

  const limit = (MAX_WIDENING[hasNoise ? 'withNoise' : 'linear'] * kept) / (1 - kept);
  for (const { index, size: length } of freeBodiesOf(model))
    for (const [block, unit] of [1, 1 / schedule.duration].entries()) {
      const first = index * CHART_SIZE + BLOCK * block;
      const covariance = secondMoments(offsets.sliceColumns(first, BLOCK), shares);
      for (let i = 0; i < BLOCK; i++)
        covariance.set(i, i, covariance.at(i, i) + (ROUNDING * unit * (i < 3 ? length : 1)) ** 2);
      clip(spreads, size, first, covariance, limit);
    }
  return nodeSet.movedTo(nodeSet.scores, nodeSet.states, deviationsFromChart(spreads, coordinates));
}

/** How the states of some nodes scatter, in flat coordinates. */

import { CHART_SIZE, originAmidRows, toChart } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import type { Coordinates } from '../../engine/math/gaussians.ts';
import { type Centered, centered, secondMoments } from '../../engine/math/regression.ts';
import type { BodyState } from '../../engine/outcome.ts';

/** Radians. The mean of the coordinates makes up for the rest. */
const ORIGIN_TOLERANCE = 1e-2;

export interface Scatter extends Centered {
  /** Of the chart. It lies amid the nodes, since one chart for all would distort rotations that are far apart. */
  readonly origin: readonly BodyState[];
  readonly coordinates: Dense;
  readonly covariance: Dense;
}

export function scatterOf(states: Dense, shares: Coordinates): Scatter {
  const origin = originAmidRows({ states, weights: shares }, ORIGIN_TOLERANCE);
  const coordinates = new Dense(states.rows, origin.length * CHART_SIZE);
  for (let node = 0; node < states.rows; node++)
    toChart(origin, states.data, coordinates.row(node), node * states.columns);
  const { mean, offsets } = centered(coordinates, shares);
  return { origin, coordinates, mean, offsets, covariance: secondMoments(offsets, shares) };
}

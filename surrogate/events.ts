/** Probabilities of events under a mixture of Gaussians. An event may be any predicate, so they are integrated. */

import { CHART_SIZE, fromChart } from '../src/chart.ts';
import { nodesAlong } from '../src/math/gaussians.ts';
import { pivotedCholesky } from '../src/math/symmetric.ts';
import type { ModelEvent } from '../src/model.ts';
import { writeState } from '../src/state.ts';
import { STATE_SIZE } from '../src/world.ts';
import type { WeightedGaussian } from './surrogate.ts';

/** For each component: good to a few thousandths, which is well within any surrogate's own error. */
const NODES = 1024;

export function eventProbabilities(
  events: readonly ModelEvent[],
  mixture: readonly WeightedGaussian[],
): number[] {
  const probabilities = events.map(() => 0);
  if (events.length === 0) return probabilities;
  for (const { weight, mean, covariance } of mixture) {
    const columns = pivotedCholesky(covariance);
    const normals = columns.map((_, dimension) => nodesAlong(dimension, NODES));
    const offset = new Float64Array(covariance.length);
    const state = new Float64Array(mean.length * STATE_SIZE);
    const counts = events.map(() => 0);
    for (let node = 0; node < NODES; node++) {
      offset.fill(0);
      columns.forEach((column, k) => {
        for (let i = 0; i < offset.length; i++) offset[i] += column[i] * normals[k][node];
      });
      for (const [i, body] of mean.entries())
        writeState(fromChart(body, offset, i * CHART_SIZE), state, i * STATE_SIZE);
      for (const [i, event] of events.entries()) counts[i] += Number(event.holds(state));
    }
    for (const [i, count] of counts.entries()) probabilities[i] += (weight * count) / NODES;
  }
  return probabilities.map((probability) => Math.min(1, probability));
}

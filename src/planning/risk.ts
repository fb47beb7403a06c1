/** What the costs of a candidate's rollouts come to. A cost may be infinite, which rules out interpolating between them. */

import type { Shaped } from '../../scene/typed-arrays.ts';
import { zeros } from './arrays.ts';

export const RISKS = ['mean', 'quantile', 'cvar'] as const;
export type Risk = (typeof RISKS)[number];

const sumOf = (costs: Float64Array): number => costs.reduce((sum, cost) => sum + cost, 0);

/**
 * The quantile is the least cost that a fraction `level` of the rollouts stay within. The conditional value at risk is the
 * mean of the remaining fraction, in which the quantile takes what is left of a whole rollout (Rockafellar and Uryasev 2002).
 */
function risksOf(costs: Float64Array, level: number): Record<Risk, number> {
  const [sorted, count] = [costs.toSorted(), costs.length];
  // Without the rounding, 0.9 of 10 rollouts could come to a little over 9.
  const within = Number((level * count).toPrecision(14));
  const rank = Math.max(1, Math.ceil(within));
  const quantile = sorted[rank - 1];
  const tail = sumOf(sorted.subarray(rank)) + (rank > within ? (rank - within) * quantile : 0);
  return { mean: sumOf(costs) / count, quantile, cvar: within < count ? tail / (count - within) : quantile };
}

/** By candidate, from costs by candidate and sample. */
export function summarizeCosts(costs: Shaped, level: number): Record<Risk, Shaped> {
  const [candidates, samples] = costs.shape;
  const summary = { mean: zeros(candidates), quantile: zeros(candidates), cvar: zeros(candidates) };
  for (let i = 0; i < candidates; i++) {
    const risks = risksOf(costs.subarray(i * samples, (i + 1) * samples), level);
    for (const risk of RISKS) summary[risk][i] = risks[risk];
  }
  return summary;
}

/** The index of the lowest score. Among equals, it is that with the fewest failures, and then the first. */
export const bestOf = (scores: Float64Array, failed: ArrayLike<number>): number =>
  scores.reduce(
    (best, score, i) =>
      score < scores[best] || (score === scores[best] && failed[i] < failed[best]) ? i : best,
    0,
  );

/**
 * Importance sampling with the prior as the proposal: a sample's posterior weight is its prior one times the likelihood of the
 * observations.
 */

import { sum } from 'simple-statistics';
import { normalQuantile } from '../../engine/math/normal.ts';
import type { NearestSample } from '../../engine/posterior.ts';
import type { Ending, Likelihood, Misfit } from '../../scene/observation.ts';

/** One sample. It has no ending if its rollout failed. */
export interface Particle {
  readonly index: number;
  readonly weight: number;
  readonly ending: Ending | undefined;
}

export interface WeightedEnding extends Particle {
  readonly ending: Ending;
  /** Before the observations. Like `weight`, it is relative to the largest. */
  readonly prior: number;
}

export interface Weighing {
  readonly nearest: NearestSample | null;
  /** Absent if no sample explains the observations. */
  readonly weighted?: {
    readonly valid: readonly WeightedEnding[];
    /** Each has the weight that the mean likelihood gives it, since its own is unknown. */
    readonly failed: readonly Particle[];
    readonly effectiveSamples: number;
    readonly logEvidence: number;
  };
}

/** The true world passes as an explanation of its own noisy readings with this probability. */
const CONFIDENCE = 0.999;

/** The quantile of χ² with k degrees of freedom at that level, after Wilson and Hilferty (1931). */
function chiSquaredLimit(k: number): number {
  if (k === 0) return 0;
  const variance = 2 / (9 * k);
  return k * (1 - variance + normalQuantile(CONFIDENCE) * Math.sqrt(variance)) ** 3;
}

const chiSquaredOf = ({ residuals }: Misfit): number => sum(residuals.map((residual) => residual ** 2));

const largestOf = (numbers: readonly number[]): number => numbers.reduce((a, b) => Math.max(a, b), -Infinity);

export function weigh(particles: readonly Particle[], likelihood: Likelihood): Weighing {
  const heaviest = largestOf(particles.map(({ weight }) => weight));
  const judged = particles.flatMap(({ index, weight, ending }) => {
    const misfit = ending && weight > 0 && likelihood.misfitOf(ending);
    return misfit
      ? { index, prior: weight / heaviest, ending, misfit, chiSquared: chiSquaredOf(misfit) }
      : [];
  });
  // A rollout may lack the value that was read, as the height of a heap that has none.
  const comparable = judged.filter(({ chiSquared }) => Number.isFinite(chiSquared));
  if (comparable.length === 0) return { nearest: null };
  const limit = chiSquaredLimit(likelihood.readings.length);
  const explaining = comparable.filter(
    ({ misfit, chiSquared }) => misfit.doubt > 1 - CONFIDENCE && chiSquared <= limit,
  );
  const { index, misfit } = (explaining.length > 0 ? explaining : comparable).reduce((best, own) =>
    (own.misfit.unmet.length - best.misfit.unmet.length || own.chiSquared - best.chiSquared) < 0 ? own : best,
  );
  const sigmas = Object.fromEntries(likelihood.readings.map((name, i) => [name, misfit.residuals[i]]));
  const nearest = { sample: index, sigmas, unmet: misfit.unmet };
  if (explaining.length === 0) return { nearest };

  const logWeights = judged.map(({ prior, misfit }) => Math.log(prior) + misfit.logLikelihood);
  const peak = largestOf(logWeights.filter(Number.isFinite));
  const weights = logWeights.map((own) => Math.exp(own - peak) || 0);
  const meanLikelihood = sum(weights) / sum(judged.map(({ prior }) => prior));
  return {
    nearest,
    weighted: {
      valid: judged.map(({ index, prior, ending }, i) => ({ index, prior, ending, weight: weights[i] })),
      failed: particles
        .filter(({ ending }) => !ending)
        .map((particle) => ({ ...particle, weight: (meanLikelihood * particle.weight) / heaviest })),
      effectiveSamples: sum(weights) ** 2 / sum(weights.map((weight) => weight ** 2)),
      logEvidence: peak + Math.log(meanLikelihood),
    },
  };
}

/** At most `count` of the samples, with weights that sum to 1: all that matter, or else a systematic resample. */
export function thinned(all: readonly WeightedEnding[], count: number): WeightedEnding[] {
  const total = sum(all.map(({ weight }) => weight));
  // Together, those left out here weigh less than a millionth.
  const kept = all.filter(({ weight }) => weight > (1e-6 * total) / all.length);
  if (kept.length <= count) return kept.map((own) => ({ ...own, weight: own.weight / total }));
  let below = 0;
  return kept.flatMap((own) => {
    const before = Math.round(below);
    below += (count * own.weight) / total;
    const copies = Math.round(below) - before;
    return copies > 0 ? { ...own, weight: copies / count } : [];
  });
}

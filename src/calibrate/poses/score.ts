/** How well an error model predicts true poses. */

import { mean } from 'simple-statistics';
import { composePoses } from '../../../engine/math/pose.ts';
import { keyOf, randomUniform } from '../../../engine/math/random.ts';
import { ERROR_UNIFORMS, errorSampler } from '../../../scene/poses/error-model.ts';
import { freedomOf, symmetrySampler } from '../../../scene/poses/symmetries.ts';
import { Likelihood, type StudentModel } from './likelihood.ts';
import type { Pair } from './pairs.ts';

/** Of one true pose. */
export interface Verdict {
  readonly logDensity: number;
  /** The least probability of a region of highest density that holds it. */
  readonly level: number;
}

export interface PoseScores {
  /** The mean log density of the true poses, in nats. Higher is better. */
  readonly logScore: number;
  /** The shares of them in the regions of highest density that have those probabilities. */
  readonly coverage50: number;
  readonly coverage90: number;
}

/** With the truth they make 50, among which its rank is uniform if the model is right. */
export const DRAWS = 49;

/** From the log densities of the truth and of the draws. */
export const levelOf = (own: number, drawn: readonly number[]): number =>
  (drawn.filter((logDensity) => logDensity > own).length + 0.5) / (drawn.length + 1);

/** The draws are those that a scene makes, so this tests its sampler as well. */
export function judge(model: StudentModel, pairs: readonly Pair[], seed: number): Verdict[] {
  const [likelihood, sample] = [new Likelihood(model), errorSampler(model)];
  return pairs.map((pair, index) => {
    const { estimate, symmetries } = pair;
    const [key, symmetryAt] = [keyOf(seed, 'regions', index), symmetrySampler(symmetries)];
    const size = ERROR_UNIFORMS + freedomOf(symmetries);
    const logDensity = likelihood.logDensityOf(pair);
    const drawn = Array.from({ length: DRAWS }, (_, draw) => {
      const uniforms = Array.from({ length: size }, (_, k) => randomUniform(key, draw * size + k));
      const truth = composePoses(
        sample(estimate, estimate.score, uniforms),
        symmetryAt(uniforms.slice(ERROR_UNIFORMS)),
      );
      return likelihood.logDensityOf({ ...pair, truth });
    });
    return { logDensity, level: levelOf(logDensity, drawn) };
  });
}

export const coverageOf = (verdicts: readonly Verdict[], probability: number): number =>
  mean(verdicts.map(({ level }) => Number(level < probability)));

export const scoresOf = (verdicts: readonly Verdict[]): PoseScores => ({
  logScore: mean(verdicts.map(({ logDensity }) => logDensity)),
  coverage50: coverageOf(verdicts, 0.5),
  coverage90: coverageOf(verdicts, 0.9),
});

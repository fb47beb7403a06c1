/** What an error model has to beat: one Gaussian with a mean and a full covariance, in the same coordinates about the ray. */

import { Dense } from '../../../engine/math/dense.ts';
import { applyRows, inner } from '../../../engine/math/gaussians.ts';
import { normalQuantile } from '../../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../../engine/math/random.ts';
import { centered, secondMoments } from '../../../engine/math/regression.ts';
import { fromRotationVector, toRotationVector } from '../../../engine/math/rotation.ts';
import { eigensystem } from '../../../engine/math/symmetric.ts';
import { norm, scale, vectorAt, ZERO } from '../../../engine/math/vector.ts';
import { logSum, residualsOf, uniformDensity } from './likelihood.ts';
import type { Pair } from './pairs.ts';
import { DRAWS, levelOf, type Verdict } from './score.ts';

/** Position and then rotation, to the nearest of the poses that look the same. */
function errorOf(pair: Pair): number[] {
  const errors = residualsOf(pair).map(({ position, rotation = ZERO }) => [...position, ...rotation]);
  return errors.reduce((a, b) => (norm(vectorAt(b, 3)) < norm(vectorAt(a, 3)) ? b : a));
}

const LEAST_VARIANCE = 1e-12;

/**
 * Its densities are in the units of likelihood.ts. They are undefined for an object with a continuous symmetry, whose errors
 * fill fewer than six dimensions.
 */
export function judgeGaussian(fitted: readonly Pair[], pairs: readonly Pair[], seed: number): Verdict[] {
  const weights = fitted.map(() => 1 / fitted.length);
  const { mean, offsets } = centered(Dense.of(fitted.map(errorOf)), weights);
  const { values, vectors } = eigensystem(secondMoments(offsets, weights).toRows());
  const deviations = values.map((variance) => Math.sqrt(Math.max(variance, LEAST_VARIANCE)));
  const axes = vectors.map((_, i) => vectors.map((vector) => vector[i]));
  const logVolume = deviations.reduce((total, sd) => total + Math.log(sd * Math.sqrt(2 * Math.PI)), 0);

  /** A rotation is also reached the long way round, which matters to so wide a Gaussian. */
  function logDensityAt(error: readonly number[]): number {
    const rotation = toRotationVector(fromRotationVector(vectorAt(error, 3)));
    const angle = norm(rotation);
    const ways = angle > 0 ? [angle, angle - 2 * Math.PI] : [0];
    return logSum(
      ways.map((way) => {
        const offset = [...vectorAt(error, 0), ...scale(rotation, way / (angle || 1))].map(
          (x, k) => x - mean[k],
        );
        const scores = applyRows(vectors, offset).map((x, k) => x / deviations[k]);
        return -inner(scores, scores) / 2 - logVolume - Math.log(uniformDensity(Math.abs(way)));
      }),
    );
  }

  return pairs.map((pair, index) => {
    const key = keyOf(seed, 'gaussian', index);
    const drawn = Array.from({ length: DRAWS }, (_, draw) => {
      const scores = deviations.map((sd, k) => sd * normalQuantile(randomUniform(key, 6 * draw + k)));
      return logDensityAt(applyRows(axes, scores).map((offset, i) => mean[i] + offset));
    });
    const own = logDensityAt(errorOf(pair));
    return { logDensity: own - Math.log(pair.symmetries.discrete.length), level: levelOf(own, drawn) };
  });
}

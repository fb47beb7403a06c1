/** The uniform random numbers behind each sample: scrambled Sobol points, or independent ones from a keyed hash. */

import { keyOf, randomUniform } from '../engine/math/random.ts';
import { directionNumbers, scrambledSobol } from '../engine/math/sobol.ts';

/** More replicates give steadier standard errors; fewer give longer, and so more even, Sobol sequences. */
export const REPLICATES = 16;

/** The uniforms of the sample with an index, one for each variate. They depend on nothing else. */
export type Draws = (index: number) => number[];

export function randomDraws(variates: readonly string[], seed: number): Draws {
  const keys = variates.map((name) => keyOf(seed, name));
  return (index) => keys.map((key) => randomUniform(key, index));
}

/**
 * Sample i is point ⌊i / replicates⌋ of the sequence, under scramble i mod replicates. The scrambles are
 * independent, so the scatter of their means measures the error, as that of single points would not.
 */
export function sobolDraws(variates: readonly string[], seed: number, replicates = REPLICATES): Draws {
  const directions = variates.map((_, dimension) => directionNumbers(dimension));
  const scrambles = Array.from({ length: replicates }, (_, replicate) =>
    variates.map((name) => keyOf(seed, name, replicate)),
  );
  const blank = Array.from(variates, () => 0.5);
  return (index) => {
    const point = Math.floor(index / replicates);
    const keys = scrambles[index % replicates];
    const uniforms = blank.slice();
    for (let i = 0; i < keys.length; i++) uniforms[i] = scrambledSobol(directions[i], point, keys[i]);
    return uniforms;
  };
}

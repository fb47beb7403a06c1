/** The probabilities of Gaussian margins. */

/** Beyond so many standard deviations, nothing is looked for. */
export const HORIZON = 3;

/** Φ(x) to 0.0002, by Page's (1977) logistic form. The exact one would cost as much as the rest of a score. */
export const chanceOf = (margin: number): number =>
  1 / (1 + Math.exp(-margin * (1.5976 + 0.070566 * margin * margin)));

/** That a standard normal variable lies above −`below` and under `above`. */
export const chanceBetween = (below: number, above: number): number =>
  Math.max(0, chanceOf(Math.min(below, above)) - chanceOf(-Math.max(below, above)));

/** That a Gaussian variable is at most `limit` in size. */
export const chanceWithin = (limit: number, mean: number, deviation: number): number =>
  chanceBetween((limit + mean) / deviation, (limit - mean) / deviation);

/** `Math.hypot` guards against overflow, and is many times slower for it. */
export const quadrature = (a: number, b: number): number => Math.sqrt(a * a + b * b);

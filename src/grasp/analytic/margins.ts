/** The probabilities of Gaussian margins. */

/** Beyond so many standard deviations, nothing is looked for. */
export const HORIZON = 3;

/** In standard deviations: the mean reserve of a margin that is zero on average, given that it holds. */
export const HALF_NORMAL_MEAN = Math.sqrt(2 / Math.PI);

/** In standard deviations. Φ is within 10⁻¹⁰ of 0 or 1 beyond this. */
export const CERTAIN = 6;

/** Φ(x) to 0.0002, by Page's (1977) logistic form. The exact one would cost as much as the rest of a score. */
export function chanceOf(margin: number): number {
  if (Math.abs(margin) > CERTAIN) return margin > 0 ? 1 : 0;
  return 1 / (1 + Math.exp(-margin * (1.5976 + 0.070566 * margin * margin)));
}

/** Twice the positive part. It takes no branch, which the tests of many points would often mispredict. */
export const excess = (x: number): number => x + Math.abs(x);

/** That a standard normal variable lies above −`below` and under `above`. */
export const chanceBetween = (below: number, above: number): number =>
  Math.max(0, chanceOf(Math.min(below, above)) - chanceOf(-Math.max(below, above)));

/** `Math.hypot` guards against overflow, and is many times slower for it. */
export const quadrature = (a: number, b: number): number => Math.sqrt(a * a + b * b);

/**
 * In standard deviations: how far a Gaussian variable stays under a log-normal limit with that median. The limit is linearised
 * along its chord to the variable, which is exact if either of the two is certain.
 */
export function marginTo(limit: number, logSd: number, mean: number, deviation: number): number {
  const meeting = Math.max(mean, Math.min(deviation, limit));
  const slope =
    Math.abs(meeting - limit) > 1e-6 * limit ? (limit - meeting) / Math.log(limit / meeting) : limit;
  return (limit - mean) / quadrature(deviation, logSd * slope);
}

/** That it does so in size. */
export const chanceWithin = (limit: number, logSd: number, mean: number, deviation: number): number =>
  chanceBetween(marginTo(limit, logSd, -mean, deviation), marginTo(limit, logSd, mean, deviation));

/** Distributions on the real line, each with a quantile function, so that one uniform draws from any of them. */

import { normalCdf, normalQuantile } from '../engine/math/normal.ts';
import { student } from '../engine/math/student.ts';
import type { Quantity } from '../engine/model.ts';

export interface Univariate {
  readonly centre: number;
  /** Zero if it is always at its centre, and then its functions are not defined. */
  readonly spread: number;
  cdf(x: number): number;
  quantile(p: number): number;
  /** With its spread multiplied, if that is the standard deviation of a Gaussian. */
  scaled?(factor: number): Univariate;
}

export const normal = (mean: number, sd: number): Univariate => ({
  centre: mean,
  spread: sd,
  cdf: (x) => normalCdf((x - mean) / sd),
  quantile: (p) => mean + sd * normalQuantile(p),
  scaled: (factor) => normal(mean, factor * sd),
});

export const logNormal = (median: number, logSd: number): Univariate => ({
  centre: median,
  spread: logSd,
  cdf: (x) => (x > 0 ? normalCdf(Math.log(x / median) / logSd) : 0),
  quantile: (p) => median * Math.exp(logSd * normalQuantile(p)),
  scaled: (factor) => logNormal(median, factor * logSd),
});

/** The scale of a Student's t whose standard deviation is 1. */
export const unitScale = (dof: number): number => Math.sqrt((dof - 2) / dof);

export function heavyTailed(mean: number, sd: number, dof: number): Univariate {
  const [{ cdf, quantile }, scale] = [student(dof), sd * unitScale(dof)];
  return {
    centre: mean,
    spread: sd,
    cdf: (x) => cdf((x - mean) / scale),
    quantile: (p) => mean + scale * quantile(p),
  };
}

export const probabilityOutside = (base: Univariate, { min, max }: Quantity): number =>
  base.spread === 0 ? 0 : base.cdf(min) + 1 - base.cdf(max);

/** Truncates by inverse transform sampling, from the part of the unit interval that maps into the range. */
export function within(base: Univariate, { min, max }: Quantity): Univariate {
  const { centre, spread } = base;
  if (spread === 0) return { centre, spread, cdf: (x) => Number(x >= centre), quantile: () => centre };
  const [low, high] = [base.cdf(min), base.cdf(max)];
  return {
    centre,
    spread,
    cdf: (x) => Math.min(1, Math.max(0, (base.cdf(x) - low) / (high - low))),
    quantile: (p) => Math.min(max, Math.max(min, base.quantile(low + p * (high - low)))),
  };
}

/** Where an increasing function crosses zero, by false position with the Illinois rule. */
function rootOf(excess: (x: number) => number, from: number, to: number): number {
  let [a, atA, b, atB] = [from, excess(from), to, excess(to)];
  if (atA >= 0 || atB <= 0) return atA >= 0 ? a : b;
  for (let tries = 0; tries < 200 && atB !== 0 && Math.abs(b - a) > 1e-13 * (to - from); tries++) {
    const x = b - (atB * (b - a)) / (atB - atA);
    const atX = excess(x);
    if (atX > 0 === atB > 0) atA /= 2;
    else [a, atA] = [b, atB];
    [b, atB] = [x, atX];
  }
  return b;
}

/** The quantile function of a mixture of parts that `within` has made. It lies between the least and the greatest of theirs. */
export function mixtureQuantile(
  parts: readonly Univariate[],
  shares: readonly number[],
): (p: number) => number {
  const cdf = (x: number) => parts.reduce((sum, part, i) => sum + shares[i] * part.cdf(x), 0);
  const jumps = parts
    .filter(({ spread }) => spread === 0)
    .map(({ centre }) => {
      const height = parts.reduce(
        (sum, other, i) => sum + (other.spread === 0 && other.centre === centre ? shares[i] : 0),
        0,
      );
      return { centre, from: cdf(centre) - height, to: cdf(centre) };
    });
  return (p) => {
    const jump = jumps.find(({ from, to }) => p > from - 1e-15 && p < to + 1e-15);
    if (jump) return jump.centre;
    const ends = parts.map((part) => part.quantile(p));
    return rootOf((x) => cdf(x) - p, Math.min(...ends), Math.max(...ends));
  };
}

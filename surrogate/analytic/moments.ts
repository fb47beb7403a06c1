/** Kernel code for the moments of the contact laws under a Gaussian, which all follow from those of a truncated one. */
import { Float, TINY } from '../../engine/kernel/index.ts';

/** In standard deviations. Beyond this, Φ is 0 or 1 to single precision. */
const TAIL = 6;

/** Kernels have no exponential, so e⁻ˣ is the 2ⁿ-th power of a Taylor series in x / 2ⁿ. */
const SQUARINGS = 4;
const EXPONENTIAL = [1, 1, 1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720];

/** Abramowitz and Stegun 26.2.17: 1 − Φ(x) is φ(x) times this polynomial in 1 / (1 + p x), to 10⁻⁷. */
const MILLS = { p: 0.2316419, terms: [0, 0.31938153, -0.356563782, 1.781477937, -1.821255978, 1.330274429] };

/** For x of a given mean and standard deviation: P(x > 0), and the standard normal density at that boundary. */
function aboveZero(mean: Float, sd: Float): { probability: Float; density: Float } {
  const score = mean.div(sd.max(TINY)).clamp(-TAIL, TAIL);
  let growth = score
    .squared()
    .mul(0.5 / 2 ** SQUARINGS)
    .polynomial(EXPONENTIAL);
  for (let i = 0; i < SQUARINGS; i++) growth = growth.squared();
  const density = score
    .abs()
    .lt(TAIL)
    .select(Float.of(1 / Math.sqrt(2 * Math.PI)).div(growth), 0);
  const tail = density.mul(score.abs().mul(MILLS.p).add(1).reciprocal().polynomial(MILLS.terms));
  return { probability: score.gt(0).select(tail.neg().add(1), tail), density };
}

/** A variance below this share of the squared mean is rounding error. */
const ROUNDING = 1e-5;

/**
 * For a Gaussian x, x⁺ = max(x, 0) ≈ mean + slope · δx + noise, where the slope is the expected one, P(x > 0). By Stein's lemma
 * this has the covariance of x⁺ with all that is jointly Gaussian with x, and the noise has the rest of its variance.
 */
export function rectified(center: Float, variance: Float): Record<'mean' | 'slope' | 'noiseVariance', Float> {
  const sd = variance.sqrt();
  const { probability, density } = aboveZero(center, sd);
  const mean = center.mul(probability).add(sd.mul(density)).max(0);
  const square = mean.mul(center).add(variance.mul(probability));
  const explained = mean
    .squared()
    .mul(1 + ROUNDING)
    .add(probability.squared().mul(variance));
  return { mean, slope: probability, noiseVariance: square.sub(explained).max(0) };
}

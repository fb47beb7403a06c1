/** Student's t distribution, to nearly double precision for any degrees of freedom. */

import { gammaln } from 'simple-statistics';
import { studentQuantile } from './normal.ts';

const logBetaWithHalf = (a: number): number => gammaln(a) + Math.log(Math.PI) / 2 - gammaln(a + 0.5);

/** The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method. */
function betaFraction(x: number, a: number, b: number): number {
  let [value, c, d] = [1, 1, 0];
  for (let k = 1; k < 1000; k++) {
    const m = k >> 1;
    const term = ((k & 1 ? -(a + m) * (a + b + m) : m * (b - m)) * x) / ((a + k - 1) * (a + k));
    c = 1 + term / c;
    d = 1 / (1 + term * d);
    value *= c * d;
    if (Math.abs(c * d - 1) < 1e-15) break;
  }
  return 1 / value;
}

export interface Student {
  cdf(t: number): number;
  quantile(p: number): number;
}

export function student(dof: number): Student {
  const a = dof / 2;
  const logBeta = logBetaWithHalf(a);

  /** For t > 0: P(T > t) = ½ Iₓ(ν/2, ½) with x = ν / (ν + t²), and t times the density. */
  function tailOf(t: number): { tail: number; slope: number } {
    const [x, y] = [1 / (1 + (t * t) / dof), 1 / (1 + dof / (t * t))];
    const slope = Math.exp(a * Math.log(x) + Math.log(y) / 2 - logBeta);
    // The fraction converges quickly only on one side of the beta distribution's mode.
    const isFar = x < (a + 1) / (a + 2.5);
    const tail = isFar ? (slope * betaFraction(x, a, 0.5)) / dof : 0.5 - slope * betaFraction(y, 0.5, a);
    return { tail, slope };
  }

  return {
    cdf: (t) => (t < 0 ? tailOf(-t).tail : 1 - tailOf(t).tail),

    /** Newton's method on log P against log t, which is concave, and straight in the far tail. */
    quantile(p) {
      const wanted = Math.min(p, 1 - p);
      if (wanted === 0.5 || wanted === 0) return wanted === 0 ? (p - 0.5) * Infinity : 0;
      let t = Math.abs(studentQuantile(wanted, Math.max(dof, 2)));
      for (let [step, tries] = [1, 0]; Math.abs(step) > 1e-8 && tries < 50; tries++) {
        const { tail, slope } = tailOf(t);
        step = (Math.log(tail / wanted) * tail) / slope;
        t *= Math.exp(step);
      }
      return p < 0.5 ? -t : t;
    },
  };
}

/**
 * Maps `size` uniforms to a multivariate t with unit scale. Given the k coordinates before it, each is a t with ν + k degrees
 * of freedom and the scale √((ν + Σx²) / (ν + k)), so no further uniform is needed for the radius.
 */
export function multivariateStudent(dof: number, size: number): (uniforms: readonly number[]) => number[] {
  const conditionals = Array.from({ length: size }, (_, k) => student(dof + k));
  return (uniforms) => {
    let squares = 0;
    return conditionals.map(({ quantile }, k) => {
      const x = quantile(uniforms[k]) * Math.sqrt((dof + squares) / (dof + k));
      squares += x * x;
      return x;
    });
  };
}

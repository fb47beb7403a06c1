/** Distributions of scalars and vectors, as functions of named, independent uniforms. */

import { normalCdf, normalQuantile } from '../engine/math/normal.ts';
import { randomUniform } from '../engine/math/random.ts';
import { covarianceFactor, eigensystem, type Rows } from '../engine/math/symmetric.ts';
import { type Matrix3, vectorAt } from '../engine/math/vector.ts';
import type { Quantity } from '../engine/model.ts';
import { AXES } from '../engine/state.ts';
import type { Field } from './field.ts';
import { describeRange, inRange, nonNegative, positive, readNumber, readNumbers, signed } from './units.ts';
import type { MatrixSpec, Measure, ScalarSpec, VectorSpec } from './value-schema.ts';

export interface Distribution {
  /** The centre, by component. */
  readonly nominal: readonly number[];
  /** Whether each component differs between worlds. */
  readonly varies: readonly boolean[];
  /** The names of its uniforms. Distributions that use the same name get the same uniform, which correlates them. */
  readonly variates: readonly string[];
  /** By component: its standard deviation if it has one as a parameter, and otherwise 0. */
  readonly sd?: readonly number[];
  /** `factors` multiply those. */
  draw(uniforms: readonly number[], factors?: readonly number[]): readonly number[];
}

/** What a distribution is read for. */
export interface Subject {
  /** Of the parameter, such as `mug.position`. */
  readonly name: string;
  readonly quantity: Quantity;
  readonly field: Field;
}

/** What has parameters, such as a joint. */
export type Owner = Omit<Subject, 'quantity'>;

/** The parameter name and the field of one of an owner's keys. */
export const subjectOf = ({ name, field }: Owner, key: string): Owner => ({
  name: `${name}.${key}`,
  field: field.at(key),
});

export const exact = (nominal: readonly number[]): Distribution => ({
  nominal,
  varies: nominal.map(() => false),
  variates: [],
  draw: () => nominal,
});

export const axisNames = (name: string): string[] => AXES.map((axis) => `${name}.${axis}`);

/** mean + F z, where z has a standard normal for each name. Columns of zeros use up no variate. */
export function gaussian(mean: readonly number[], factor: Rows, names: readonly string[]): Distribution {
  const isUsed = (_: unknown, column: number) => factor.some((row) => row[column] !== 0);
  const rows = factor.map((row) => row.filter(isUsed));
  return {
    nominal: mean,
    varies: rows.map((row) => row.some((entry) => entry !== 0)),
    variates: names.filter(isUsed),
    sd: rows.map((row) => Math.hypot(...row)),
    draw(uniforms, factors) {
      const values = mean.slice();
      for (let k = 0; k < uniforms.length; k++) {
        const z = normalQuantile(uniforms[k]);
        for (let i = 0; i < values.length; i++) values[i] += rows[i][k] * z * (factors?.[i] ?? 1);
      }
      return values;
    },
  };
}

/** A distribution on the real line, before truncation to a quantity's range. */
interface Univariate {
  readonly centre: number;
  readonly spread: number;
  cdf(x: number): number;
  quantile(p: number): number;
  /** With its spread multiplied, if that is a standard deviation. */
  scaled?(factor: number): Univariate;
}

const normal = (mean: number, sd: number): Univariate => ({
  centre: mean,
  spread: sd,
  cdf: (x) => normalCdf((x - mean) / sd),
  quantile: (p) => mean + sd * normalQuantile(p),
  scaled: (factor) => normal(mean, factor * sd),
});

const logNormal = (median: number, logSd: number): Univariate => ({
  centre: median,
  spread: logSd,
  cdf: (x) => (x > 0 ? normalCdf(Math.log(x / median) / logSd) : 0),
  quantile: (p) => median * Math.exp(logSd * normalQuantile(p)),
  scaled: (factor) => logNormal(median, factor * logSd),
});

function uniform(min: number, max: number, { quantity, field }: Subject): Univariate {
  if (min > max) throw field.error(`min, ${min}, is above max, ${max}`, 'Swap them');
  const [low, high] = [Math.max(min, quantity.min), Math.min(max, quantity.max)];
  if (low > high || (low === high && min < max))
    throw field.error(`${min} to ${max} is out of range`, `Give values that are ${describeRange(quantity)}`);
  return {
    centre: (low + high) / 2,
    spread: max - min,
    cdf: (x) => Math.min(1, Math.max(0, (x - min) / (max - min))),
    quantile: (p) => min + p * (max - min),
  };
}

const probabilityOutside = (base: Univariate, { min, max }: Quantity): number =>
  base.spread === 0 ? 0 : base.cdf(min) + 1 - base.cdf(max);

function warnOfTruncation(probability: number, { quantity, field }: Subject): void {
  if (probability <= 0.01) return;
  field.warn(
    `${(100 * probability).toFixed(1)}% of this distribution is not ${describeRange(quantity)} and is cut off, which shifts its mean`,
    'Narrow it, or use {min, max} or {median, logSd} within the range',
  );
}

/** Truncates by inverse transform sampling, from the part of the unit interval that maps into the range. */
function quantileWithin(base: Univariate, { min, max }: Quantity): (p: number) => number {
  if (base.spread === 0) return () => base.centre;
  const [low, high] = [base.cdf(min), base.cdf(max)];
  return (p) => Math.min(max, Math.max(min, base.quantile(low + p * (high - low))));
}

function truncated(base: Univariate, subject: Subject): Distribution {
  if (base.spread === 0) return exact([base.centre]);
  const stated = quantileWithin(base, subject.quantity);
  const quantileAt = (factor = 1) =>
    factor === 1 || !base.scaled ? stated : quantileWithin(base.scaled(factor), subject.quantity);
  warnOfTruncation(probabilityOutside(base, subject.quantity), subject);
  return {
    nominal: [base.centre],
    varies: [true],
    variates: [subject.name],
    sd: [base.scaled ? base.spread : 0],
    draw: (uniforms, factors) => [quantileAt(factors?.[0])(uniforms[0])],
  };
}

/**
 * Truncates by rejection, since a correlated Gaussian has no quantile function. Each retry hashes the original
 * uniforms.
 */
function truncatedByRejection(whole: Distribution, quantity: Quantity): Distribution {
  return {
    ...whole,
    draw(uniforms, factors) {
      let values = whole.draw(uniforms, factors);
      for (let attempt = 0; !values.every((value) => inRange(value, quantity)); attempt++) {
        // Only a Gaussian squeezed into a sliver of the range gets this far.
        if (attempt === 10_000) return whole.nominal;
        values = whole.draw(
          uniforms.map((u, k) => randomUniform([u * 2 ** 32, k], attempt)),
          factors,
        );
      }
      return values;
    },
  };
}

export function readScalar(spec: ScalarSpec, subject: Subject): Distribution {
  const { quantity, field } = subject;
  const { unit } = quantity;
  if (typeof spec !== 'object') return exact([readNumber(spec, quantity, field)]);
  const read = (key: string, measure: Measure, kind: Quantity) => readNumber(measure, kind, field.at(key));
  if ('min' in spec) {
    const [min, max] = [read('min', spec.min, signed(unit)), read('max', spec.max, signed(unit))];
    return truncated(uniform(min, max, subject), subject);
  }
  if ('median' in spec) {
    const median = read('median', spec.median, { ...positive(unit), max: quantity.max });
    return truncated(logNormal(median, read('logSd', spec.logSd, nonNegative(''))), subject);
  }
  const mean = read('mean', spec.mean, quantity);
  const sd =
    'sd' in spec
      ? read('sd', spec.sd, nonNegative(unit))
      : Math.sqrt(read('covariance', spec.covariance, nonNegative(productUnit(unit, unit))));
  return truncated(normal(mean, sd), subject);
}

/** The joint distribution of independent scalars. */
function product(parts: readonly Distribution[]): Distribution {
  return {
    nominal: parts.flatMap((part) => part.nominal),
    varies: parts.flatMap((part) => part.varies),
    variates: parts.flatMap((part) => part.variates),
    sd: parts.map((part) => part.sd?.[0] ?? 0),
    draw(uniforms, factors) {
      let next = 0;
      return parts.map(
        (part, i) =>
          (part.varies[0] ? part.draw([uniforms[next++]], factors && [factors[i]]) : part.nominal)[0],
      );
    },
  };
}

export const onAxis = (value: Measure | readonly Measure[], axis: number): Measure =>
  typeof value === 'object' ? value[axis] : value;

/** `fallback` is the mean of a Gaussian that states none. */
export function readVector(spec: VectorSpec, subject: Subject, fallback?: readonly number[]): Distribution {
  const { quantity, field } = subject;
  const names = axisNames(subject.name);
  const byAxis = (specOn: (axis: number) => ScalarSpec) =>
    product(names.map((name, axis) => readScalar(specOn(axis), { name, quantity, field: field.at(axis) })));
  if ('length' in spec) return byAxis((axis) => spec[axis]);
  if ('min' in spec) return byAxis((axis) => ({ min: spec.min[axis], max: spec.max[axis] }));
  if ('median' in spec)
    return byAxis((axis) => ({ median: spec.median[axis], logSd: onAxis(spec.logSd, axis) }));

  const mean = spec.mean ? readNumbers(spec.mean, quantity, field.at('mean')) : fallback;
  if (!mean) throw field.at('mean').error('this is missing', 'Give three numbers, [x, y, z]');
  if ('sd' in spec) {
    const sd = AXES.map((_, axis) =>
      readNumber(onAxis(spec.sd, axis), nonNegative(quantity.unit), field.at('sd')),
    );
    return byAxis((axis) => ({ mean: mean[axis], sd: sd[axis] }));
  }
  const factor = readCovarianceFactor(spec.covariance, Array(3).fill(quantity.unit), field.at('covariance'));
  const truncations = factor.map((row, axis) =>
    probabilityOutside(normal(mean[axis], Math.hypot(...row)), quantity),
  );
  warnOfTruncation(1 - truncations.reduce((kept, cut) => kept * (1 - cut), 1), subject);
  return truncatedByRejection(gaussian(mean, factor, names), quantity);
}

// Covariances and inertia tensors as a scene states them.

/** The asymmetry, relative to the diagonal, that printing or single precision can explain. */
const ROUNDING = 1e-4;

function readSymmetric(spec: MatrixSpec, unitAt: (i: number, j: number) => string, field: Field): Rows {
  const entries = spec.flat();
  const indices = Array.from({ length: Math.sqrt(entries.length) }, (_, i) => i);
  const rows = indices.map((i) =>
    indices.map((j) => readNumber(entries[i * indices.length + j], signed(unitAt(i, j)), field.at(i).at(j))),
  );
  return rows.map((row, i) =>
    row.map((entry, j) => {
      const mirror = rows[j][i];
      if (Math.abs(entry - mirror) <= ROUNDING * Math.sqrt(Math.abs(rows[i][i] * rows[j][j])))
        return (entry + mirror) / 2;
      throw field.error(`[${i}][${j}] is ${entry} but [${j}][${i}] is ${mirror}`, 'Give a symmetric matrix');
    }),
  );
}

/** The unit of the covariance between two quantities. */
const productUnit = (a: string, b: string): string => a && `(${a}) (${b})`;

/** A matrix F with F Fᵀ = the stated covariance of quantities in these units. */
export function readCovarianceFactor(spec: MatrixSpec, units: readonly string[], field: Field): Rows {
  const factor = covarianceFactor(readSymmetric(spec, (i, j) => productUnit(units[i], units[j]), field));
  if (factor) return factor;
  throw field.error(
    'this is not positive semidefinite, so it is not a covariance',
    'Check that no variance is negative and that no correlation exceeds 1, or give sd instead',
  );
}

export function readInertia(spec: MatrixSpec, field: Field): Matrix3 {
  const rows = readSymmetric(spec, () => 'kg m^2', field);
  const [least, middle, greatest] = eigensystem(rows).values.toSorted((a, b) => a - b);
  const remedy = 'Give the inertia about the centre of mass, or leave it out to take it from the shape';
  if (!(least > 1e-12 * greatest)) throw field.error('this is not positive definite', remedy);
  if (greatest > (least + middle) * (1 + ROUNDING))
    field.warn('one principal moment exceeds the sum of the others, as in no real body', remedy);
  return [vectorAt(rows[0], 0), vectorAt(rows[1], 0), vectorAt(rows[2], 0)];
}

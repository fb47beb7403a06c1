/** Distributions of scalars and vectors, as functions of named, independent uniforms. */

import { inner } from '../engine/math/gaussians.ts';
import { normalQuantile } from '../engine/math/normal.ts';
import { randomUniform } from '../engine/math/random.ts';
import { multivariateStudent } from '../engine/math/student.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { diagonal, distance, type Vector, vectorAt } from '../engine/math/vector.ts';
import type { Irregularity, Quantity } from '../engine/model.ts';
import { AXES } from '../engine/state.ts';
import type { Field } from './field.ts';
import { productUnit, readCovarianceFactor } from './matrices.ts';
import { describeRange, inRange, nonNegative, positive, readNumber, readNumbers, signed } from './units.ts';
import {
  heavyTailed,
  logNormal,
  mixtureQuantile,
  normal,
  probabilityOutside,
  type Univariate,
  unitScale,
  within,
} from './univariate.ts';
import type { Measure, ScalarSpec, VectorSpec } from './value-schema.ts';
import { choiceAmong, medoidOf, readShares, sharesOf, weightedQuantile } from './weighted.ts';

export interface Distribution {
  /** The centre, by component. */
  readonly nominal: readonly number[];
  /** Whether each component differs between worlds. */
  readonly varies: readonly boolean[];
  /** The names of its uniforms. Distributions that use the same name get the same uniform, which correlates them. */
  readonly variates: readonly string[];
  /** By component: its standard deviation if it has one as a parameter, and otherwise 0. */
  readonly sd?: readonly number[];
  readonly irregular?: Irregularity | undefined;
  /** `factors` multiply the standard deviations. */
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

const HEAVY_TAILS: Irregularity = { form: "Student's t distribution" };

/** The same with `dof`, for a multivariate Student's t of that covariance. Its coordinates are large together. */
export function elliptical(
  mean: readonly number[],
  factor: Rows,
  names: readonly string[],
  dof?: number,
): Distribution {
  const base = gaussian(mean, factor, names);
  const { nominal, varies, variates } = base;
  if (dof === undefined || variates.length === 0) return base;
  const rows = factor.map((row) => variates.map((name) => unitScale(dof) * row[names.indexOf(name)]));
  const standard = multivariateStudent(dof, variates.length);
  return {
    ...{ nominal, varies, variates },
    irregular: HEAVY_TAILS,
    draw(uniforms) {
      const t = standard(uniforms);
      return mean.map((centre, i) => centre + inner(rows[i], t));
    },
  };
}

/** One of some rows, which the variate picks. `nominal` is their centre. */
export function weightedRows(
  rows: readonly (readonly number[])[],
  shares: readonly number[],
  nominal: readonly number[],
  variate: string,
): Distribution {
  const { likeliest, leastWeight, pick } = choiceAmong(shares, rows.indexOf(nominal));
  if (leastWeight === 1) return exact(rows[likeliest]);
  return {
    nominal,
    varies: nominal.map(() => true),
    variates: [variate],
    irregular: { form: 'an empirical distribution', leastWeight },
    draw: ([uniform]) => rows[pick(uniform)],
  };
}

/** The variate `selector` picks a part, and the parts share their other variates by name. Its centre is the heaviest's. */
export function mixture(
  parts: readonly Distribution[],
  shares: readonly number[],
  selector: string,
): Distribution {
  const { likeliest, leastWeight, pick } = choiceAmong(shares);
  if (leastWeight === 1) return parts[likeliest];
  const { nominal } = parts[likeliest];
  const variates = [...new Set([selector, ...parts.flatMap((part) => part.variates)])];
  const indices = parts.map((part) => part.variates.map((name) => variates.indexOf(name)));
  return {
    nominal,
    varies: nominal.map((centre, i) => parts.some((part) => part.varies[i] || part.nominal[i] !== centre)),
    variates,
    irregular: { form: 'a mixture', leastWeight },
    draw(uniforms) {
      const chosen = pick(uniforms[0]);
      return parts[chosen].draw(indices[chosen].map((index) => uniforms[index]));
    },
  };
}

/** Compiling begins by putting the contents of such files in their place (inline-files.ts). */
export function inlined<Spec extends object>(spec: Spec): Exclude<Spec, { readonly file: string }> {
  if ('file' in spec) throw new Error(`${spec.file} has not been read`);
  return spec as Exclude<Spec, { readonly file: string }>;
}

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

function warnOfTruncation(probability: number, { quantity, field }: Subject): void {
  if (probability <= 0.01) return;
  field.warn(
    `${(100 * probability).toFixed(1)}% of this distribution is not ${describeRange(quantity)} and is cut off, which shifts its mean`,
    'Narrow it, or use {min, max} or {median, logSd} within the range',
  );
}

function truncated(base: Univariate, subject: Subject): Distribution {
  if (base.spread === 0) return exact([base.centre]);
  const stated = within(base, subject.quantity);
  const scaledBy = (factor = 1) =>
    factor === 1 || !base.scaled ? stated : within(base.scaled(factor), subject.quantity);
  warnOfTruncation(probabilityOutside(base, subject.quantity), subject);
  return {
    nominal: [base.centre],
    varies: [true],
    variates: [subject.name],
    sd: [base.scaled ? base.spread : 0],
    draw: (uniforms, factors) => [scaledBy(factors?.[0]).quantile(uniforms[0])],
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

type ScalarComponent = Extract<ScalarSpec, { mixture: unknown }>['mixture'][number];

function readUnivariate(spec: ScalarComponent, subject: Subject): Univariate {
  const { quantity, field } = subject;
  const { unit } = quantity;
  const read = (key: string, measure: Measure, kind: Quantity) => readNumber(measure, kind, field.at(key));
  if ('value' in spec) return normal(read('value', spec.value, quantity), 0);
  if ('min' in spec)
    return uniform(read('min', spec.min, signed(unit)), read('max', spec.max, signed(unit)), subject);
  if ('median' in spec) {
    const median = read('median', spec.median, { ...positive(unit), max: quantity.max });
    return logNormal(median, read('logSd', spec.logSd, nonNegative('')));
  }
  const mean = read('mean', spec.mean, quantity);
  const sd =
    'sd' in spec
      ? read('sd', spec.sd, nonNegative(unit))
      : Math.sqrt(read('covariance', spec.covariance, nonNegative(productUnit(unit, unit))));
  return spec.dof === undefined ? normal(mean, sd) : heavyTailed(mean, sd, spec.dof);
}

/** Its centre is its median. */
function ofQuantile(quantile: (p: number) => number, form: string, { name }: Subject): Distribution {
  const nominal = [quantile(0.5)];
  if (quantile(Number.EPSILON) === quantile(1 - Number.EPSILON)) return exact(nominal);
  return { nominal, varies: [true], variates: [name], irregular: { form }, draw: ([p]) => [quantile(p)] };
}

/** Every scalar has one variate at most, and never falls as that rises. */
export function readScalar(given: ScalarSpec, subject: Subject): Distribution {
  const { quantity, field } = subject;
  if (typeof given !== 'object') return exact([readNumber(given, quantity, field)]);
  const spec = inlined(given);
  if ('samples' in spec) {
    const values = readNumbers(spec.samples, quantity, field.at('samples'));
    const shares = readShares(spec.weights, values.length, field.at('weights'));
    return ofQuantile(weightedQuantile(values, shares), 'an empirical distribution', subject);
  }
  if ('mixture' in spec) {
    const parts = spec.mixture.map((component, i) => {
      const own = { ...subject, field: field.at('mixture').at(i) };
      const part = readUnivariate(component, own);
      warnOfTruncation(probabilityOutside(part, quantity), own);
      return within(part, quantity);
    });
    const shares = sharesOf(spec.mixture, field.at('mixture'));
    return ofQuantile(mixtureQuantile(parts, shares), 'a mixture', subject);
  }
  const distribution = truncated(readUnivariate(spec, subject), subject);
  return 'dof' in spec && spec.dof ? { ...distribution, irregular: HEAVY_TAILS } : distribution;
}

/** The joint distribution of independent scalars. */
function product(parts: readonly Distribution[]): Distribution {
  return {
    nominal: parts.flatMap((part) => part.nominal),
    varies: parts.flatMap((part) => part.varies),
    variates: parts.flatMap((part) => part.variates),
    sd: parts.map((part) => part.sd?.[0] ?? 0),
    irregular: parts.find((part) => part.varies[0] && part.irregular)?.irregular,
    draw(uniforms, factors) {
      let next = 0;
      return parts.map(
        (part, i) =>
          (part.varies[0] ? part.draw([uniforms[next++]], factors && [factors[i]]) : part.nominal)[0],
      );
    },
  };
}

const onAxis = (value: Measure | readonly Measure[], axis: number): Measure =>
  typeof value === 'object' ? value[axis] : value;

/** One standard deviation for all axes, or one for each. */
export const readDeviations = (sd: Measure | readonly Measure[], unit: string, field: Field): Vector =>
  vectorAt(
    AXES.map((_, axis) => readNumber(onAxis(sd, axis), nonNegative(unit), field)),
    0,
  );

/** `fallback` is the mean of a Gaussian that states none. */
export function readVector(given: VectorSpec, subject: Subject, fallback?: readonly number[]): Distribution {
  const { name, quantity, field } = subject;
  const names = axisNames(name);
  const byAxis = (specOn: (axis: number) => ScalarSpec) =>
    product(names.map((name, axis) => readScalar(specOn(axis), { name, quantity, field: field.at(axis) })));
  const spec = inlined(given);
  if ('length' in spec) return byAxis((axis) => spec[axis]);
  if ('min' in spec) return byAxis((axis) => ({ min: spec.min[axis], max: spec.max[axis] }));
  if ('median' in spec)
    return byAxis((axis) => ({ median: spec.median[axis], logSd: onAxis(spec.logSd, axis) }));
  if ('samples' in spec) {
    const rows = spec.samples.map((row, i) =>
      vectorAt(readNumbers(row, quantity, field.at('samples').at(i)), 0),
    );
    const shares = readShares(spec.weights, rows.length, field.at('weights'));
    return weightedRows(rows, shares, rows[medoidOf(shares, (a, b) => distance(rows[a], rows[b]))], name);
  }
  if ('mixture' in spec) {
    const parts = spec.mixture.map((own, i) =>
      readVector(
        'value' in own ? own.value : own,
        { ...subject, field: field.at('mixture').at(i) },
        fallback,
      ),
    );
    return mixture(parts, sharesOf(spec.mixture, field.at('mixture')), `${name}.component`);
  }

  const mean = spec.mean ? readNumbers(spec.mean, quantity, field.at('mean')) : fallback;
  if (!mean) throw field.at('mean').error('this is missing', 'Give three numbers, [x, y, z]');
  const { dof } = spec;
  const factor =
    'sd' in spec
      ? diagonal(readDeviations(spec.sd, quantity.unit, field.at('sd')))
      : readCovarianceFactor(spec.covariance, Array(3).fill(quantity.unit), field.at('covariance'));
  if ('sd' in spec && dof === undefined)
    return byAxis((axis) => ({ mean: mean[axis], sd: factor[axis][axis] }));
  const truncations = factor.map((row, axis) => {
    const sd = Math.hypot(...row);
    return probabilityOutside(dof ? heavyTailed(mean[axis], sd, dof) : normal(mean[axis], sd), quantity);
  });
  warnOfTruncation(1 - truncations.reduce((kept, cut) => kept * (1 - cut), 1), subject);
  return truncatedByRejection(elliptical(mean, factor, names, dof), quantity);
}

/** Distributions of orientations, whose components are w x y z. */

import {
  compose,
  fromRotationVector,
  IDENTITY,
  normalizeQuaternion,
  type Quaternion,
} from '../engine/math/rotation.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { diagonal, vectorAt, ZERO } from '../engine/math/vector.ts';
import {
  axisNames,
  type Distribution,
  elliptical,
  exact,
  inlined,
  mixture,
  readDeviations,
  weightedRows,
} from './distributions.ts';
import type { Field } from './field.ts';
import { readCovarianceFactor } from './matrices.ts';
import type { OrientationSpec } from './value-schema.ts';
import { angleBetween, medoidOf, readShares, sharesOf } from './weighted.ts';

export const partsOf = ({ w, x, y, z }: Quaternion): number[] => [w, x, y, z];

/** How far from 1 the length of a quaternion with rounded parts can be. */
export const QUATERNION_ROUNDING = 0.02;

export function readQuaternion(quaternion: Quaternion | undefined, field: Field): Quaternion {
  if (!quaternion) return IDENTITY;
  const length = Math.hypot(...partsOf(quaternion));
  const problem = `this quaternion has length ${Number(length.toPrecision(3))}`;
  const remedy = 'Give one of length 1; {w: 1, x: 0, y: 0, z: 0} is no rotation';
  if (length < 1e-6 || length > 1e6) throw field.error(problem, remedy);
  if (Math.abs(length - 1) > QUATERNION_ROUNDING) field.warn(`${problem} and was normalised`, remedy);
  return normalizeQuaternion(quaternion);
}

/** `mean`, followed by a random rotation about the world's axes. */
function perturbed(
  mean: Quaternion,
  variates: readonly string[],
  rotation: (uniforms: readonly number[], factors?: readonly number[]) => Quaternion,
) {
  const nominal = partsOf(mean);
  return {
    nominal,
    varies: nominal.map(() => variates.length > 0),
    variates,
    draw: (uniforms, factors) => partsOf(compose(rotation(uniforms, factors), mean)),
  } satisfies Distribution;
}

/** The rotation vector is normal, or with `dof` Student's t. */
export function noisyRotation(
  mean: Quaternion,
  factor: Rows,
  names: readonly string[],
  dof?: number,
): Distribution {
  const { variates, sd, irregular, draw } = elliptical(ZERO, factor, names, dof);
  const rotation = perturbed(mean, variates, (uniforms, factors) =>
    fromRotationVector(vectorAt(draw(uniforms, factors?.slice(1)), 0)),
  );
  return { ...rotation, sd: sd && [0, ...sd], irregular };
}

const uniformYaw = ([u]: readonly number[]): Quaternion => fromRotationVector([0, 0, (2 * u - 1) * Math.PI]);

/** Shoemake's map of the unit cube onto the rotations, which preserves measure. */
export function uniformRotation([u, v, w]: readonly number[]): Quaternion {
  const [a, b] = [Math.sqrt(1 - u), Math.sqrt(u)];
  const [alpha, beta] = [2 * Math.PI * v, 2 * Math.PI * w];
  return { w: a * Math.cos(alpha), x: b * Math.cos(beta), y: b * Math.sin(beta), z: a * Math.sin(alpha) };
}

/** `fallback` is the mean of a distribution that states none. */
export function readOrientation(
  given: OrientationSpec,
  name: string,
  field: Field,
  fallback = IDENTITY,
): Distribution {
  const spec = inlined(given);
  if ('w' in spec) return exact(partsOf(readQuaternion(spec, field)));
  if ('samples' in spec) {
    const samples = spec.samples.map((sample, i) => readQuaternion(sample, field.at('samples').at(i)));
    const [rows, shares] = [
      samples.map(partsOf),
      readShares(spec.weights, samples.length, field.at('weights')),
    ];
    return weightedRows(
      rows,
      shares,
      rows[medoidOf(shares, (a, b) => angleBetween(samples[a], samples[b]))],
      name,
    );
  }
  if ('mixture' in spec) {
    const parts = spec.mixture.map((own, i) =>
      readOrientation('value' in own ? own.value : own, name, field.at('mixture').at(i), fallback),
    );
    const whole = mixture(parts, sharesOf(spec.mixture, field.at('mixture')), `${name}.component`);
    // A table of samples has all of a quaternion's parts, or none.
    return { ...whole, varies: whole.varies.map(() => whole.variates.length > 0) };
  }
  const mean = readQuaternion(spec.mean ?? fallback, field.at('mean'));
  const names = axisNames(name);
  if ('uniform' in spec)
    return spec.uniform === 'yaw'
      ? perturbed(mean, [names[2]], uniformYaw)
      : perturbed(mean, names, uniformRotation);
  if ('covariance' in spec) {
    const factor = readCovarianceFactor(spec.covariance, Array(3).fill('rad'), field.at('covariance'));
    return noisyRotation(mean, factor, names, spec.dof);
  }
  const sd = readDeviations(spec.sd, 'rad', field.at('sd'));
  if (Math.max(...sd) > Math.PI / 2)
    field
      .at('sd')
      .warn(
        `${Math.max(...sd)} rad is over a quarter turn`,
        'Add the unit if you meant degrees, as in "2 deg"',
      );
  return noisyRotation(mean, diagonal(sd), names, spec.dof);
}

/** Covariances and inertia tensors as a scene states them. */

import { covarianceFactor, eigensystem, type Rows } from '../engine/math/symmetric.ts';
import { type Matrix3, vectorAt } from '../engine/math/vector.ts';
import type { Field } from './field.ts';
import { readNumber, signed } from './units.ts';
import type { MatrixSpec } from './value-schema.ts';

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
export const productUnit = (a: string, b: string): string => a && `(${a}) (${b})`;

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

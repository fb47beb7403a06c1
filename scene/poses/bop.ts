/** Poses and symmetries as the files of the BOP benchmark state them: matrices by rows, and lengths in millimetres. */

import { z } from 'zod';
import { nearestRotation, type Pose } from '../../engine/math/pose.ts';
import { cross, dot, type Matrix3, scale, type Vector, vectorAt } from '../../engine/math/vector.ts';
import { type Field, listNames } from '../field.ts';
import { validate } from '../validate.ts';
import type { SymmetriesSpec } from './schema.ts';

/** How far from orthonormal a rotation may be. BOP's own true poses reach 0.01. */
const ROUNDING = 0.03;

const inMetres = (millimetres: Vector): Vector => scale(millimetres, 1 / 1000);

/** `rotation` is nine numbers, and `translation` three. */
export function bopPose(rotation: readonly number[], translation: readonly number[], field: Field): Pose {
  const rows: Matrix3 = [vectorAt(rotation, 0), vectorAt(rotation, 3), vectorAt(rotation, 6)];
  const isOrthonormal = rows.every((a, i) =>
    rows.every((b, j) => Math.abs(dot(a, b) - Number(i === j)) <= ROUNDING),
  );
  if (!isOrthonormal || dot(cross(rows[0], rows[1]), rows[2]) < 0)
    throw field.error(
      `its matrix is ${isOrthonormal ? 'a mirror image' : 'not orthonormal'}, so it is no rotation`,
      'Give the nine numbers of a rotation, row by row',
    );
  return { position: inMetres(vectorAt(translation, 0)), orientation: nearestRotation(rows) };
}

/** A flat list, or the rows of a matrix. */
export function numberList(length: number) {
  const remedy = `Give ${length} numbers`;
  return z.preprocess(
    (given) => (Array.isArray(given) ? given.flat() : given),
    z.array(z.number(remedy).min(-1e12, remedy).max(1e12, remedy), remedy).length(length, remedy),
  );
}

const modelsInfo = z.record(
  z.string(),
  z.looseObject(
    {
      symmetries_discrete: z.array(numberList(16), 'Give a list of 4×4 matrices').optional(),
      symmetries_continuous: z
        .array(z.looseObject({ axis: numberList(3), offset: numberList(3) }), 'Give a list of {axis, offset}')
        .optional(),
    },
    "Give BOP's models_info.json, with a mapping for each object",
  ),
  "Give BOP's models_info.json, with a mapping for each object",
);

export type ListedSymmetries = Exclude<SymmetriesSpec, { file: string }>;

/** From the contents of models_info.json: the symmetries of an object, by its number. */
export function readModelsInfo(data: unknown, root: Field): (object: number) => ListedSymmetries {
  const byKey = validate(modelsInfo, data, root);
  return (object) => {
    const key = Object.keys(byKey).find((own) => Number(own) === object);
    if (key === undefined)
      throw root.error(
        `there is no object ${object}`,
        `Give the file of the right data set; this has ${listNames(Object.keys(byKey))}`,
      );
    const { symmetries_discrete: matrices = [], symmetries_continuous: axes = [] } = byKey[key];
    const discrete = matrices.map((matrix, i) =>
      bopPose(
        [0, 4, 8].flatMap((row) => matrix.slice(row, row + 3)),
        [matrix[3], matrix[7], matrix[11]],
        root.at(key).at('symmetries_discrete').at(i),
      ),
    );
    const continuous = axes.map(({ axis, offset }) => ({ axis, offset: inMetres(vectorAt(offset, 0)) }));
    return { ...(discrete.length > 0 && { discrete }), ...(continuous.length > 0 && { continuous }) };
  };
}

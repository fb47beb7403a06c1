/** The schemas of numbers, vectors, rotations, their distributions, and shapes. */

import { z } from 'zod';
import { LIMITS } from '../engine/limits.ts';
import type { NumberRows } from '../spherepack/formats/builder.ts';
import { MESH_UNITS } from '../spherepack/load.ts';
import { SPHERE_SETS } from '../spherepack/pack.ts';
import { modelSourceKeys } from './models/schema.ts';
import { choice, integer, mapping } from './validate.ts';

const listOf = <Entry extends z.ZodType>(entry: Entry, length: number, remedy: string) =>
  z.array(entry, remedy).length(length, remedy).readonly();

export const measure = z.union(
  [z.number(), z.string()],
  'Give a finite number, alone or with a unit as in "5 mm"',
);
export const triple = listOf(measure, 3, 'Give three numbers, [x, y, z]');
const perAxis = z.union([measure, triple], 'Give one number, or one for each axis');

export function matrix(size: number) {
  const remedy = `Give ${size} rows of ${size} numbers`;
  return z.union(
    [listOf(listOf(measure, size, remedy), size, remedy), listOf(measure, size * size, remedy)],
    remedy,
  );
}

export function boundedList<Entry extends z.ZodType>(entry: Entry, max: number, what: string) {
  const remedy = `Give a list of 1 to ${max} ${what}`;
  return z.array(entry, remedy).min(1, remedy).max(max, remedy).readonly();
}

export const path = z.string('Give the path of a file').min(1, 'Give the path of a file');
export const weight = z.number('Give a number, zero or positive').min(0, 'Give a number, zero or positive');

const DOF = 'Give degrees of freedom above 2 and up to 1000, such as 4';
/** It makes a normal distribution Student's t, with the same mean and covariance. */
export const dof = z.number(DOF).gt(2, DOF).max(1000, DOF).optional();

const column = z.string('Give the heading of a column');
const weighted = { weight: weight.optional() };

const components = <Entry extends z.ZodType>(entry: Entry) =>
  boundedList(entry, LIMITS.components, 'distributions, each with a weight');

const samplesOf = <Entry extends z.ZodType>(entry: Entry) => ({
  samples: boundedList(entry, LIMITS.empiricalRows, 'samples'),
  weights: boundedList(weight, LIMITS.empiricalRows, 'weights').optional(),
});

/** `more` are further keys of each form. */
const scalarForms = <More extends z.core.$ZodLooseShape>(more: More) =>
  [
    mapping({ mean: measure, sd: measure, dof, ...more }),
    mapping({ mean: measure, covariance: measure, dof, ...more }),
    mapping({ min: measure, max: measure, ...more }),
    mapping({ median: measure, logSd: measure, ...more }),
  ] as const;

const scalarComponent = z.union(
  [...scalarForms(weighted), mapping({ value: measure, ...weighted })],
  'Give a weight with {mean, sd}, {min, max}, {median, logSd} or {value}',
);

export const scalar = z.union(
  [
    measure,
    ...scalarForms({}),
    mapping({ mixture: components(scalarComponent) }),
    mapping(samplesOf(measure)),
    mapping({ file: path, column }),
  ],
  'Give a finite number, or {mean, sd}, {min, max}, {median, logSd}, {mixture} or {samples}',
);

const scalars = listOf(scalar, 3, 'Give three entries, [x, y, z]');

const vectorForms = <More extends z.core.$ZodLooseShape>(more: More) =>
  [
    mapping({ mean: triple.optional(), sd: perAxis, dof, ...more }),
    mapping({ mean: triple.optional(), covariance: matrix(3), dof, ...more }),
    mapping({ min: triple, max: triple, ...more }),
    mapping({ median: triple, logSd: perAxis, ...more }),
  ] as const;

const vectorComponent = z.union(
  [...vectorForms(weighted), mapping({ value: scalars, ...weighted })],
  'Give a weight with {mean, sd}, {mean, covariance}, {min, max} or {value}',
);

export const vector = z.union(
  [
    scalars,
    ...vectorForms({}),
    mapping({ mixture: components(vectorComponent) }),
    mapping(samplesOf(triple)),
    mapping({ file: path, columns: listOf(column, 3, 'Give the headings of three columns, [x, y, z]') }),
  ],
  'Give [x, y, z], or {mean, sd}, {mean, covariance}, {min, max}, {mixture} or {samples}',
);

const part = z.number('Give all four parts, w, x, y and z, as finite numbers');
const NAMED_PARTS = 'Give a quaternion with named parts, {w, x, y, z}, since tools disagree on their order';
export const quaternion = mapping({ w: part, x: part, y: part, z: part }, NAMED_PARTS);
const pivot = { pivot: choice('centerOfMass', 'origin').optional() };

const orientationForms = <More extends z.core.$ZodLooseShape>(more: More) =>
  [
    mapping({ mean: quaternion.optional(), sd: perAxis, dof, ...more }),
    mapping({ mean: quaternion.optional(), covariance: matrix(3), dof, ...more }),
    mapping({ mean: quaternion.optional(), uniform: choice('yaw', 'all'), ...more }),
  ] as const;

const orientationComponent = z.union(
  [...orientationForms(weighted), mapping({ value: quaternion, ...weighted })],
  'Give a weight with {mean, sd}, {mean, covariance}, {uniform} or {value}',
);

export const orientation = z.union(
  [
    quaternion,
    ...orientationForms(pivot),
    mapping({ mixture: components(orientationComponent), ...pivot }),
    mapping({ ...samplesOf(quaternion), ...pivot }),
    mapping({ file: path, columns: mapping({ w: column, x: column, y: column, z: column }), ...pivot }),
  ],
  NAMED_PARTS,
);

const inputNames = z
  .array(column, 'Give a list of parameters, such as mug.mass')
  .min(1, 'Name a parameter')
  .readonly();

/** Of several parameters at once. */
export const empirical = z.union(
  [
    mapping({
      columns: inputNames,
      ...samplesOf(z.array(measure, 'Give a value for each column').readonly()),
    }),
    mapping({ file: path, columns: inputNames.optional() }),
  ],
  'Give {columns, samples, weights}, or {file}',
);

export type Measure = z.infer<typeof measure>;
export type ScalarSpec = z.infer<typeof scalar>;
export type VectorSpec = z.infer<typeof vector>;
export type MatrixSpec = z.infer<ReturnType<typeof matrix>>;
export type OrientationSpec = z.infer<typeof orientation>;
export type EmpiricalSpec = z.infer<typeof empirical>;

/** Flat or in threes. The mesh loader checks these itself, and much faster. */
const meshArray = z.unknown() as z.ZodType<NumberRows>;

/** Where a mesh comes from, and how its coordinates become metres. */
export const meshKeys = {
  file: z.string('Give the path of a mesh file').optional(),
  vertices: meshArray.optional(),
  faces: meshArray.optional(),
  units: choice(...MESH_UNITS).optional(),
  scale: scalar.optional(),
  up: choice('y', 'z').optional(),
};

/** A path, a file's bytes, or the numbers themselves. The cloud's reader checks these itself, and much faster. */
const arraySource = z.unknown() as z.ZodType<string | NumberRows | ArrayLike<NumberRows>>;

/** In pixels. */
export type Pinhole = Readonly<
  Record<'fx' | 'fy' | 'cx' | 'cy', number> & Partial<Record<'width' | 'height', number>>
>;

const cloud = mapping({
  type: z.literal('cloud'),
  file: z.string('Give the path of a file of points or depths').optional(),
  contents: (z.unknown() as z.ZodType<Uint8Array>).optional(),
  points: arraySource.optional(),
  depth: arraySource.optional(),
  intrinsics: (z.unknown() as z.ZodType<z.infer<typeof arraySource> | Pinhole>).optional(),
  mask: arraySource.optional(),
  segment: integer(0, 2 ** 31).optional(),
  viewpoint: triple.optional(),
  units: choice(...MESH_UNITS).optional(),
  depthScale: measure.optional(),
  noise: measure.optional(),
  table: z
    .union([z.literal(false), mapping({ point: triple, normal: triple })], 'Give {point, normal}, or false')
    .optional(),
  surroundings: z.boolean('Give true or false').optional(),
  shapes: integer(1, LIMITS.cloudShapes).optional(),
});

export type CloudSpec = z.infer<typeof cloud>;

export const shape = z.discriminatedUnion(
  'type',
  [
    mapping({ type: z.literal('plane') }),
    mapping({ type: z.literal('sphere'), radius: scalar }),
    mapping({ type: z.literal('box'), size: vector }),
    mapping({ type: z.literal('capsule'), radius: scalar, length: scalar }),
    mapping({ type: z.literal('cylinder'), radius: scalar, length: scalar }),
    mapping({
      type: z.literal('mesh'),
      ...meshKeys,
      spheres: integer(1, LIMITS.spheres).optional(),
      sphereSet: choice(...SPHERE_SETS).optional(),
      centerRatio: z.number('Give a number from 0 to below 1, such as 0.7').optional(),
      tolerance: measure.optional(),
      sheet: z.boolean('Give true or false').optional(),
    }),
    cloud,
    mapping({ type: z.literal('model'), ...modelSourceKeys, scale: scalar.optional() }),
  ],
  'Give a shape whose type is plane, sphere, box, capsule, cylinder, mesh, cloud or model, as in {type: sphere, radius: 0.05}',
);

export type ShapeSpec = z.infer<typeof shape>;

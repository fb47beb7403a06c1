/** The form of a scene. Units, ranges and rules that span fields are checked as it is compiled. */
import { z } from 'zod';
import type { NumberRows } from '../spherepack/formats/arrays.ts';
import { MESH_UNITS } from '../spherepack/load.ts';
import { LIMITS } from '../src/limits.ts';
import { choice, integer, mapping } from './validate.ts';

export const SCENE_VERSION = 1;

const listOf = <Entry extends z.ZodType>(entry: Entry, length: number, remedy: string) =>
  z.array(entry, remedy).length(length, remedy).readonly();

export const measure = z.union(
  [z.number(), z.string()],
  'Give a finite number, alone or with a unit as in "5 mm"',
);
export const triple = listOf(measure, 3, 'Give three numbers, [x, y, z]');
const perAxis = z.union([measure, triple], 'Give one number, or one for each axis');

function matrix(size: number) {
  const remedy = `Give ${size} rows of ${size} numbers`;
  return z.union(
    [listOf(listOf(measure, size, remedy), size, remedy), listOf(measure, size * size, remedy)],
    remedy,
  );
}

export const scalar = z.union(
  [
    measure,
    mapping({ mean: measure, sd: measure }),
    mapping({ mean: measure, covariance: measure }),
    mapping({ min: measure, max: measure }),
    mapping({ median: measure, logSd: measure }),
  ],
  'Give a finite number, or {mean, sd}, {min, max} or {median, logSd}',
);

export const vector = z.union(
  [
    listOf(scalar, 3, 'Give three entries, [x, y, z]'),
    mapping({ mean: triple.optional(), sd: perAxis }),
    mapping({ mean: triple.optional(), covariance: matrix(3) }),
    mapping({ min: triple, max: triple }),
    mapping({ median: triple, logSd: perAxis }),
  ],
  'Give [x, y, z], or {mean, sd}, {mean, covariance} or {min, max}',
);

const part = z.number('Give all four parts, w, x, y and z, as finite numbers');
const NAMED_PARTS = 'Give a quaternion with named parts, {w, x, y, z}, since tools disagree on their order';
export const quaternion = mapping({ w: part, x: part, y: part, z: part }, NAMED_PARTS);
const noise = { mean: quaternion.optional(), pivot: choice('centerOfMass', 'origin').optional() };

export const orientation = z.union(
  [
    quaternion,
    mapping({ ...noise, sd: perAxis }),
    mapping({ ...noise, covariance: matrix(3) }),
    mapping({ ...noise, uniform: choice('yaw', 'all') }),
  ],
  NAMED_PARTS,
);

const pose = mapping({
  position: triple.optional(),
  orientation: quaternion.optional(),
  covariance: matrix(6),
  convention: choice('ros', 'gtsam'),
});

/** Flat or in threes. The mesh loader checks these itself, and much faster. */
const meshArray = z.unknown() as z.ZodType<NumberRows>;

export const shape = z.discriminatedUnion(
  'type',
  [
    mapping({ type: z.literal('plane') }),
    mapping({ type: z.literal('sphere'), radius: scalar }),
    mapping({ type: z.literal('box'), size: vector }),
    mapping({ type: z.literal('capsule'), radius: scalar, length: scalar }),
    mapping({
      type: z.literal('mesh'),
      file: z.string('Give the path of a mesh file').optional(),
      vertices: meshArray.optional(),
      faces: meshArray.optional(),
      units: choice(...MESH_UNITS).optional(),
      scale: scalar.optional(),
      up: choice('y', 'z').optional(),
      spheres: integer(1, LIMITS.spheres).optional(),
      tolerance: measure.optional(),
    }),
  ],
  'Give a shape whose type is plane, sphere, box, capsule or mesh, as in {type: sphere, radius: 0.05}',
);

export function boundedList<Entry extends z.ZodType>(entry: Entry, max: number, what: string) {
  const remedy = `Give a list of 1 to ${max} ${what}`;
  return z.array(entry, remedy).min(1, remedy).max(max, remedy).readonly();
}

const keyframe = mapping({ time: measure, position: vector.optional(), orientation: orientation.optional() });

const motion = z.union(
  [choice('free', 'fixed'), mapping({ keyframes: boundedList(keyframe, LIMITS.keyframes, 'keyframes') })],
  'Use free, fixed or {keyframes: [{time, position, orientation}]}',
);

export const body = mapping({
  name: z.string('Give the body a name, in quotes if it is a number').min(1, 'Give the body a name'),
  shape,
  motion: motion.optional(),
  mass: scalar.optional(),
  density: scalar.optional(),
  centerOfMass: vector.optional(),
  inertia: matrix(3).optional(),
  position: vector.optional(),
  orientation: orientation.optional(),
  pose: pose.optional(),
  velocity: vector.optional(),
  angularVelocity: vector.optional(),
  friction: scalar.optional(),
  restitution: scalar.optional(),
  linearDamping: scalar.optional(),
  angularDamping: scalar.optional(),
  force: vector.optional(),
  torque: vector.optional(),
});

export const conditions = z.record(
  z.string(),
  mapping({ above: measure.optional(), below: measure.optional() }),
  'Give conditions, as in {"mug.position.z": {below: 0}}',
);

export const sceneSchema = mapping({
  version: z.literal(SCENE_VERSION, `Write "version: ${SCENE_VERSION}"`).optional(),
  duration: measure,
  timestep: measure.optional(),
  gravity: vector.optional(),
  contact: choice('implicit', 'impulse', 'penalty').optional(),
  stiffness: scalar.optional(),
  sleep: z.boolean('Use true or false').optional(),
  bodies: boundedList(body, LIMITS.bodies, 'bodies'),
  events: z.record(z.string(), conditions, 'Give a mapping from names to conditions').optional(),
});

/** The contents of a scene file. */
export type Scene = z.infer<typeof sceneSchema>;
export type SceneBody = z.infer<typeof body>;
/** Bounds on quantities such as `mug.position.z`, all of which must hold at the end time. */
export type Conditions = z.infer<typeof conditions>;

export type Measure = z.infer<typeof measure>;
export type ScalarSpec = z.infer<typeof scalar>;
export type VectorSpec = z.infer<typeof vector>;
export type MatrixSpec = z.infer<ReturnType<typeof matrix>>;
export type OrientationSpec = z.infer<typeof orientation>;
export type PoseSpec = z.infer<typeof pose>;
export type ShapeSpec = z.infer<typeof shape>;

/** Finds the poses in what a planner wrote, whichever of the usual layouts it has. */

import { toNumber } from '../../../engine/io/csv.ts';
import { LIMITS } from '../../../engine/limits.ts';
import { nearestRotation, type Pose } from '../../../engine/math/pose.ts';
import { normalizeQuaternion } from '../../../engine/math/rotation.ts';
import { cross, dot, type Matrix3, type Vector, vectorAt } from '../../../engine/math/vector.ts';
import { AXES } from '../../../engine/state.ts';
import { type Field, show } from '../../../scene/field.ts';
import type { Convention } from '../schema.ts';
import type { PlannedGripper, Posture } from './hands.ts';

/** What a planner's file holds. */
export interface Plan {
  readonly rows: readonly unknown[];
  /** Names a row as its user would count it. */
  describe(row: number): string;
  /** What it says of the object, as ACRONYM and GraspGen do. */
  readonly object?: Readonly<Partial<Record<'scale' | 'mass' | 'friction', number | undefined>>> & {
    readonly centerOfMass?: Vector | undefined;
    readonly inertia?: readonly number[] | undefined;
  };
  readonly convention?: Convention | undefined;
  readonly gripper?: PlannedGripper;
  /** In metres, by row, if the rows do not hold them. */
  readonly openings?: readonly (number | undefined)[];
  /** The frame that it names for all its rows. */
  readonly frame?: string;
  /** Whether it is in the frame of a camera that it says no more of. */
  readonly isInCamera?: boolean;
  /** The parts of an image that its rows are for, in order. */
  readonly segments?: readonly { readonly name: string; readonly count: number }[];
}

/** One pose, in the planner's own convention. */
export interface Entry extends Pose {
  /** Of a GraspNet row: how far beyond the origin the fingertips are. */
  readonly depth?: number;
  /** Whether it came from a MoveIt message, and the direction of approach that this states. */
  readonly isMessage?: boolean;
  readonly approach?: Vector | undefined;
  /** The frame that its header names; empty if none. */
  readonly frame?: string;
  /** How far the hand opens on its way in: in metres, or as joint positions, with those of the grasp itself. */
  readonly opening?: number;
  readonly postures?: { readonly open: Posture; readonly closed: Posture };
  /** Joint targets in Galton's own terms, as a listed grasp has them. */
  readonly targets?: Readonly<Record<'open' | 'close', Posture | number[] | undefined>>;
  /** Its own changes to the protocol's waypoints, as a listed grasp has them, or in CSV as JSON. They are yet to be checked. */
  readonly waypoints?: unknown;
  /** The name of the body that it is for. */
  readonly object?: string;
  /** Its weight, if it is a particle of a filter. */
  readonly weight?: number;
  /** How far its rotation was from orthonormal. */
  readonly rotationError: number;
}

/** Rotations printed to two decimals are within this of being orthonormal. */
const MAX_ROTATION_ERROR = 0.03;

export const keysOf = (value: unknown): Readonly<Record<string, unknown>> => Object(value);

function readFinite(value: unknown, field: Field): number {
  // Some exporters put their numbers in quotes.
  const number = typeof value === 'string' ? toNumber(value, ',') : value;
  if (typeof number === 'number' && Math.abs(number) < 1e30) return number;
  throw field.error(
    value === undefined ? 'a number is missing' : `${show(value)} is not a finite number`,
    'Correct or remove this row',
  );
}

export function readVector(value: unknown, field: Field): Vector {
  const parts = Array.isArray(value) && value.length === 3 ? value : AXES.map((axis) => keysOf(value)[axis]);
  return vectorAt(
    parts.map((part) => readFinite(part, field)),
    0,
  );
}

export function readOpening(value: unknown, field: Field): number {
  const opening = readFinite(value, field);
  if (opening < 0)
    throw field.error(`its opening is ${opening}`, 'Give the distance between the pads, in metres');
  return opening;
}

/** The frame that a ROS header names. ROS 1 may put a slash before it. */
export function frameIn(stamped: unknown): string {
  const { frame_id: name } = keysOf(keysOf(stamped).header);
  return typeof name === 'string' || typeof name === 'number' ? `${name}`.trim().replace(/^\//, '') : '';
}

const readPosture = (positions: unknown, field: Field): Posture =>
  Object.fromEntries(
    Object.entries(keysOf(positions)).map(([name, value]) => [name, readFinite(value, field)]),
  );

function readTargets(given: unknown, field: Field): Posture | number[] | undefined {
  if (Array.isArray(given)) return given.map((value) => readFinite(value, field));
  return typeof given === 'object' && given !== null ? readPosture(given, field) : undefined;
}

/** Where a ROS `JointTrajectory` ends. */
function endOfTrajectory(trajectory: unknown, field: Field): Posture {
  const { joint_names: names, points } = keysOf(trajectory);
  const { positions } = keysOf(Array.isArray(points) ? points.at(-1) : undefined);
  if (!Array.isArray(names) || !Array.isArray(positions) || positions.length === 0) return {};
  return readPosture(Object.fromEntries(names.map((name, i) => [name, positions[i]])), field);
}

function fromMatrix(rows: Matrix3, position: Vector, field: Field): Entry {
  const rotationError = Math.max(
    ...rows.flatMap((a, i) => rows.map((b, j) => Math.abs(dot(a, b) - Number(i === j)))),
  );
  const determinant = dot(rows[0], cross(rows[1], rows[2]));
  if (determinant < 0)
    throw field.error(
      'this rotation is mirrored: its determinant is negative',
      'Make its axes right-handed, as by negating the one across the fingers',
    );
  if (rotationError > MAX_ROTATION_ERROR)
    throw field.error(
      `this rotation is scaled or sheared: its determinant is ${Number(determinant.toPrecision(3))}, and it is ${Number(rotationError.toPrecision(2))} from orthonormal`,
      'Give rigid transforms, and scale the mesh instead',
    );
  return { position, orientation: nearestRotation(rows), rotationError };
}

function fromNumbers(numbers: readonly number[], field: Field): Entry {
  const rowsAt = (start: number, stride: number): Matrix3 => [
    vectorAt(numbers, start),
    vectorAt(numbers, start + stride),
    vectorAt(numbers, start + 2 * stride),
  ];
  if (numbers.length === 17)
    return {
      ...fromMatrix(rowsAt(4, 3), vectorAt(numbers, 13), field),
      opening: readOpening(numbers[1], field),
      depth: numbers[3],
    };
  if (numbers.length !== 16 && numbers.length !== 12)
    throw field.error(
      `this has ${numbers.length} numbers`,
      numbers.length === 7
        ? 'Name them x, y, z, qw, qx, qy, qz, since tools disagree on the order of a quaternion'
        : "Give a 4×4 matrix by rows, or GraspNet's 17 numbers",
    );
  if (numbers.slice(12).some((entry, i) => Math.abs(entry - Number(i === 3)) > 1e-3))
    throw field.error(
      'the last row of this matrix is not 0 0 0 1',
      'Give it by rows, with the translation in the last column',
    );
  return fromMatrix(rowsAt(0, 4), [numbers[3], numbers[7], numbers[11]], field);
}

function fromPose({ position, orientation }: Readonly<Record<string, unknown>>, field: Field): Entry {
  if (position === undefined || orientation === undefined || Array.isArray(orientation))
    throw field.error(
      'this is not a pose',
      'Give {position, orientation} with named parts w, x, y and z, or a 4×4 matrix',
    );
  // Isaac writes {w, xyz}.
  const w = readFinite(keysOf(orientation).w, field);
  const [x, y, z] = readVector(keysOf(orientation).xyz ?? orientation, field);
  const rotationError = Math.abs(w * w + x * x + y * y + z * z - 1);
  if (rotationError > MAX_ROTATION_ERROR)
    throw field.error(
      `this quaternion has length ${Number(Math.hypot(w, x, y, z).toPrecision(3))}`,
      'Give one of length 1',
    );
  return {
    position: readVector(position, field),
    orientation: normalizeQuaternion({ w, x, y, z }),
    rotationError,
  };
}

export function readEntry(row: unknown, field: Field): Entry {
  if (Array.isArray(row))
    return fromNumbers(
      row.flat().map((value) => readFinite(value, field)),
      field,
    );
  const keys = keysOf(row);
  const { grasp_pose: stamped, pre_grasp_approach: translation, pose = row, weight, opening, object } = keys;
  const [open, close] = (['open', 'close'] as const).map((key) => readTargets(keys[key], field.at(key)));
  if (stamped === undefined)
    return {
      ...fromPose(keysOf(pose), field),
      frame: frameIn(row),
      postures: {
        open: readPosture(keys.pregrasp_cspace_position, field),
        closed: readPosture(keys.cspace_position, field),
      },
      ...((open ?? close) && { targets: { open, close } }),
      ...((typeof object === 'string' || typeof object === 'number') && { object: `${object}` }),
      ...(keys.waypoints !== undefined && { waypoints: keys.waypoints }),
      ...(weight !== undefined && { weight: readFinite(weight, field) }),
      ...(opening !== undefined && opening !== null && { opening: readOpening(opening, field) }),
    };
  const { vector } = keysOf(keysOf(translation).direction);
  return {
    ...fromPose(keysOf(keysOf(stamped).pose ?? stamped), field),
    isMessage: true,
    approach: vector === undefined ? undefined : readVector(vector, field),
    frame: frameIn(stamped),
    postures: {
      open: endOfTrajectory(keys.pre_grasp_posture, field),
      closed: endOfTrajectory(keys.grasp_posture, field),
    },
  };
}

/** The keys under which planners keep their list. */
const LISTS = ['grasps', 'transforms', 'possible_grasps', 'particles', 'poses'];

const isNested = (list: readonly unknown[]): boolean => typeof list[0] === 'object';

const isNumbers = (value: unknown, length: number): boolean =>
  Array.isArray(value) && value.length === length && !isNested(value);

/** The rows in a document. One that is a single pose is one row. */
export function rowsIn(data: unknown, field: Field, depth = 0): readonly unknown[] {
  // Through an alias, a mapping can hold itself.
  if (depth > LIMITS.nesting) throw field.error('the poses are nested too deeply', 'Give a list of them');
  if (!Array.isArray(data)) {
    const { format, grasps } = keysOf(data);
    if (format === 'isaac_grasp') return rowsIn(Object.values(keysOf(grasps)), field, depth + 1);
    const key = LISTS.find((name) => keysOf(data)[name] !== undefined);
    if (key) return rowsIn(keysOf(data)[key], field, depth + 1);
    if (data === undefined || data === null) throw field.error('there are no poses', 'Give at least one');
    return [data];
  }
  if (data.length === 0) throw field.error('there are no poses', 'Give at least one');
  if (data.length > LIMITS.particles)
    throw field.error(`there are ${data.length} poses`, `Give at most ${LIMITS.particles}`);
  return !isNested(data) || (data.length <= 4 && isNumbers(data[0], 4)) ? [data] : data;
}

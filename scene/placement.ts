/** Where a body is: distributions of orientations and poses, and the parameters of its initial pose or keyframes. */

import {
  compose,
  fromRotationVector,
  IDENTITY,
  normalizeQuaternion,
  type Quaternion,
  quaternionAt,
  rotate,
} from '../engine/math/rotation.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { add, diagonal, norm, subtract, type Vector, vectorAt, ZERO } from '../engine/math/vector.ts';
import type { Values } from '../engine/model.ts';
import { AXES, QUATERNION_PARTS } from '../engine/state.ts';
import type { Pose } from '../engine/world.ts';
import {
  axisNames,
  type Distribution,
  exact,
  gaussian,
  onAxis,
  readCovarianceFactor,
} from './distributions.ts';
import type { Field } from './field.ts';
import type { ParameterTable, Slot } from './parameters.ts';
import type { SceneBody } from './schema.ts';
import { nonNegative, readNumber, readNumbers, signed } from './units.ts';
import type { OrientationSpec, PoseSpec, VectorSpec } from './value-schema.ts';

// Distributions of orientations, whose components are w x y z, and of whole poses.

const partsOf = ({ w, x, y, z }: Quaternion): number[] => [w, x, y, z];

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

function gaussianRotation(mean: Quaternion, factor: Rows, names: readonly string[]): Distribution {
  const { variates, sd = [], draw } = gaussian(ZERO, factor, names);
  const rotation = perturbed(mean, variates, (uniforms, factors) =>
    fromRotationVector(vectorAt(draw(uniforms, factors?.slice(1)), 0)),
  );
  return { ...rotation, sd: [0, ...sd] };
}

const uniformYaw = ([u]: readonly number[]): Quaternion => fromRotationVector([0, 0, (2 * u - 1) * Math.PI]);

/** Shoemake's map of the unit cube onto the rotations, which preserves measure. */
function uniformRotation([u, v, w]: readonly number[]): Quaternion {
  const [a, b] = [Math.sqrt(1 - u), Math.sqrt(u)];
  const [alpha, beta] = [2 * Math.PI * v, 2 * Math.PI * w];
  return { w: a * Math.cos(alpha), x: b * Math.cos(beta), y: b * Math.sin(beta), z: a * Math.sin(alpha) };
}

export function readOrientation(spec: OrientationSpec, name: string, field: Field): Distribution {
  if ('w' in spec) return exact(partsOf(readQuaternion(spec, field)));
  const mean = readQuaternion(spec.mean, field.at('mean'));
  const names = axisNames(name);
  if ('uniform' in spec)
    return spec.uniform === 'yaw'
      ? perturbed(mean, [names[2]], uniformYaw)
      : perturbed(mean, names, uniformRotation);
  if ('covariance' in spec) {
    const factor = readCovarianceFactor(spec.covariance, Array(3).fill('rad'), field.at('covariance'));
    return gaussianRotation(mean, factor, names);
  }
  const sd = AXES.map((_, axis) => readNumber(onAxis(spec.sd, axis), nonNegative('rad'), field.at('sd')));
  if (Math.max(...sd) > Math.PI / 2)
    field
      .at('sd')
      .warn(
        `${Math.max(...sd)} rad is over a quarter turn`,
        'Add the unit if you meant degrees, as in "2 deg"',
      );
  return gaussianRotation(mean, diagonal(vectorAt(sd, 0)), names);
}

/** Three rows of a factor, re-expressed in the world's axes. */
function inWorldAxes(rows: Rows, orientation: Quaternion): Rows {
  const columns = rows[0].map((_, k): Vector => rotate(orientation, [rows[0][k], rows[1][k], rows[2][k]]));
  return AXES.map((_, axis) => columns.map((column) => column[axis]));
}

/**
 * The two halves of a pose, correlated through the variates they share. ROS orders a covariance as
 * position then rotation, in the world's axes; GTSAM as rotation then position, in the body's.
 */
function readPose(spec: PoseSpec, body: string, field: Field) {
  const position = readNumbers(spec.position ?? ZERO, signed('m'), field.at('position'));
  const orientation = readQuaternion(spec.orientation, field.at('orientation'));
  const isRos = spec.convention === 'ros';
  const halves = isRos ? ['position', 'orientation'] : ['orientation', 'position'];
  const names = halves.flatMap((half) => axisNames(`${body}.${half}`));
  const units = halves.flatMap((half) => Array(3).fill(half === 'position' ? 'm' : 'rad'));
  const factor = readCovarianceFactor(spec.covariance, units, field.at('covariance'));
  const [first, second] = [factor.slice(0, 3), factor.slice(3)];
  return {
    position: gaussian(position, isRos ? first : inWorldAxes(second, orientation), names),
    orientation: gaussianRotation(orientation, isRos ? second : inWorldAxes(first, orientation), names),
  };
}

interface PoseSlots {
  readonly position: Slot;
  readonly orientation: Slot;
}

export const poseAt = (values: Values, slots: PoseSlots): Pose => ({
  position: vectorAt(values, slots.position),
  orientation: normalizeQuaternion(quaternionAt(values, slots.orientation)),
});

/** The keys that say where a body, a robot or a tool is. */
export type Placed = Pick<SceneBody, 'name' | 'position' | 'orientation' | 'pose' | 'motion'>;

interface OrientationSlot {
  readonly slot: Slot;
  /** Whether the orientation's noise rotates the body about a point other than its origin. */
  readonly movesOrigin: boolean;
}

/** `centerOfMass` is the nominal one, in the shape's frame. */
export function declarePlacement(
  table: ParameterTable,
  body: Placed,
  centerOfMass: Vector,
  field: Field,
): { start: PoseSlots; keyframes: PoseSlots[] } {
  const addPosition = (owner: string, distribution: Distribution) =>
    table.add(axisNames(`${owner}.position`), signed('m'), distribution);

  const addOrientation = (owner: string, distribution: Distribution) =>
    table.add(
      QUATERNION_PARTS.map((part) => `${owner}.orientation.${part}`),
      signed(''),
      distribution,
    );

  const declarePosition = (owner: string, spec: VectorSpec | undefined, at: Field, fallback: Vector) =>
    table.vector(
      spec,
      { name: `${owner}.position`, quantity: signed('m'), field: at.at('position') },
      fallback,
    );

  function declareOrientation(owner: string, spec: OrientationSpec, at: Field): OrientationSlot {
    const distribution = readOrientation(spec, `${owner}.orientation`, at.at('orientation'));
    const aboutOrigin = ('pivot' in spec && spec.pivot === 'origin') || norm(centerOfMass) === 0;
    return { slot: addOrientation(owner, distribution), movesOrigin: distribution.varies[0] && !aboutOrigin };
  }

  function declareOwnPose(): [Slot, OrientationSlot] {
    const { name, pose } = body;
    if (!pose)
      return [
        declarePosition(name, body.position, field, ZERO),
        declareOrientation(name, body.orientation ?? IDENTITY, field),
      ];
    const { position, orientation } = readPose(pose, name, field.at('pose'));
    return [addPosition(name, position), { slot: addOrientation(name, orientation), movesOrigin: false }];
  }

  /** Shifts the origin from `stated` so that the centre of mass is where the mean orientation has it. */
  function poseSlots(stated: Slot, rotation: OrientationSlot, declareShifted = () => stated): PoseSlots {
    if (!rotation.movesOrigin) return { position: stated, orientation: rotation.slot };
    const arm = (values: Values) =>
      rotate(normalizeQuaternion(quaternionAt(values, rotation.slot)), centerOfMass);
    const meanArm = arm(table.nominal);
    const position = declareShifted();
    table.derive(position, (values) => add(vectorAt(values, stated), subtract(meanArm, arm(values))));
    return { position, orientation: rotation.slot };
  }

  const [ownPosition, ownRotation] = declareOwnPose();
  if (typeof body.motion !== 'object') return { start: poseSlots(ownPosition, ownRotation), keyframes: [] };

  const nominalPosition = vectorAt(table.nominal, ownPosition);
  const keyframes = body.motion.keyframes.map(({ position, orientation }, i) => {
    const [owner, at] = [`${body.name}.keyframes[${i}]`, field.at('motion').at('keyframes').at(i)];
    const rotation = orientation ? declareOrientation(owner, orientation, at) : ownRotation;
    if (position) return poseSlots(declarePosition(owner, position, at, nominalPosition), rotation);
    return poseSlots(ownPosition, rotation, () => addPosition(owner, exact(nominalPosition)));
  });
  return { start: keyframes[0], keyframes };
}

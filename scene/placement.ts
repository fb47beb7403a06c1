/** Where a body is: the parameters of its initial pose or keyframes. */

import { ORIGIN } from '../engine/math/pose.ts';
import { normalizeQuaternion, type Quaternion, quaternionAt, rotate } from '../engine/math/rotation.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { add, norm, subtract, type Vector, vectorAt } from '../engine/math/vector.ts';
import type { Values } from '../engine/model.ts';
import { AXES, QUATERNION_PARTS } from '../engine/state.ts';
import type { Pose } from '../engine/world.ts';
import { axisNames, type Distribution, exact, gaussian } from './distributions.ts';
import type { Field } from './field.ts';
import { readCovarianceFactor } from './matrices.ts';
import { noisyRotation, readOrientation, readQuaternion } from './orientations.ts';
import type { ParameterTable, Slot } from './parameters.ts';
import type { SceneBody } from './schema.ts';
import { readNumbers, signed } from './units.ts';
import type { OrientationSpec, PoseSpec, VectorSpec } from './value-schema.ts';

/** Three rows of a factor, re-expressed in the world's axes. */
function inWorldAxes(rows: Rows, orientation: Quaternion): Rows {
  const columns = rows[0].map((_, k): Vector => rotate(orientation, [rows[0][k], rows[1][k], rows[2][k]]));
  return AXES.map((_, axis) => columns.map((column) => column[axis]));
}

/**
 * The two halves of a pose, correlated through the variates they share. ROS orders a covariance as
 * position then rotation, in the world's axes; GTSAM as rotation then position, in the body's.
 */
function readPose(spec: PoseSpec, body: string, home: Pose, field: Field) {
  const position = readNumbers(spec.position ?? home.position, signed('m'), field.at('position'));
  const orientation = readQuaternion(spec.orientation ?? home.orientation, field.at('orientation'));
  const isRos = spec.convention === 'ros';
  const halves = isRos ? ['position', 'orientation'] : ['orientation', 'position'];
  const names = halves.flatMap((half) => axisNames(`${body}.${half}`));
  const units = halves.flatMap((half) => Array(3).fill(half === 'position' ? 'm' : 'rad'));
  const factor = readCovarianceFactor(spec.covariance, units, field.at('covariance'));
  const [first, second] = [factor.slice(0, 3), factor.slice(3)];
  return {
    position: gaussian(position, isRos ? first : inWorldAxes(second, orientation), names),
    orientation: noisyRotation(orientation, isRos ? second : inWorldAxes(first, orientation), names),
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

/** `centerOfMass` is the nominal one, in the shape's frame. `home` is what the body leaves out, also as the mean of a distribution. */
export function declarePlacement(
  table: ParameterTable,
  body: Placed,
  centerOfMass: Vector,
  field: Field,
  home = ORIGIN,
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
    const distribution = readOrientation(
      spec,
      `${owner}.orientation`,
      at.at('orientation'),
      home.orientation,
    );
    const aboutOrigin = ('pivot' in spec && spec.pivot === 'origin') || norm(centerOfMass) === 0;
    return { slot: addOrientation(owner, distribution), movesOrigin: distribution.varies[0] && !aboutOrigin };
  }

  function declareOwnPose(): [Slot, OrientationSlot] {
    const { name, pose } = body;
    if (!pose)
      return [
        declarePosition(name, body.position, field, home.position),
        declareOrientation(name, body.orientation ?? home.orientation, field),
      ];
    const { position, orientation } = readPose(pose, name, home, field.at('pose'));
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

import { attempt } from '../../engine/io/attempt.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { vectorAt, ZERO } from '../../engine/math/vector.ts';
import type { Field } from '../../scene/field.ts';
import { readQuaternion } from '../../scene/orientations.ts';
import { nonNegative, readNumber, readNumbers, signed } from '../../scene/units.ts';
import { validate } from '../../scene/validate.ts';
import { type ListedGrasp, listedGrasp, type PlainPose } from './schema.ts';

export interface WaypointChanges extends Partial<Pose> {
  readonly time?: number;
  readonly duration?: number;
}

/** A pose of the hand's base, with +z approaching. The built-in hands close along x. */
export interface Grasp extends Pose {
  /** The name of the body that it is for. Absent if that can only be the task's `object`. */
  readonly object?: string;
  /** Metres between the pads on the way in. Without it, the gripper's stroke. */
  readonly opening?: number;
  /** For a hand from a file: the controls of its actuators on the way in, and from when it closes. */
  readonly open?: readonly number[];
  readonly close?: readonly number[];
  /** By index, in place of the same keys of the protocol's waypoints. */
  readonly waypoints?: readonly WaypointChanges[];
}

export const readPlainPose = ({ position = ZERO, orientation }: PlainPose, field: Field): Pose => ({
  position: vectorAt(readNumbers(position, signed('m'), field.at('position')), 0),
  orientation: readQuaternion(orientation, field.at('orientation')),
});

/** Reads the joint targets that a grasp may have, which only a hand from a file can. */
export type TargetReader = (
  given: Pick<ListedGrasp, 'opening' | 'open' | 'close'>,
  field: Field,
) => Pick<Grasp, 'open' | 'close'>;

export const refuseTargets: TargetReader = (given, field) => {
  const key = (['open', 'close'] as const).find((name) => given[name] !== undefined);
  if (key)
    throw field
      .at(key)
      .error('only a hand from a file takes joint targets', 'Give the gripper a file, or use opening');
  return {};
};

function readWaypointChanges(
  given: NonNullable<ListedGrasp['waypoints']>[number],
  field: Field,
): WaypointChanges {
  const { time, duration } = given;
  const { position, orientation } = readPlainPose(given, field);
  return {
    ...(time !== undefined && { time: readNumber(time, nonNegative('s'), field.at('time')) }),
    ...(duration !== undefined && { duration: readNumber(duration, nonNegative('s'), field.at('duration')) }),
    ...(given.position && { position }),
    ...(given.orientation && { orientation }),
  };
}

/** From a file of grasps, in which a cell of CSV holds them as JSON. */
export function readStoredWaypoints(stored: unknown, field: Field): Pick<Grasp, 'waypoints'> {
  const at = field.at('waypoints');
  const data = typeof stored === 'string' ? (attempt(() => JSON.parse(stored)) ?? stored) : stored;
  const waypoints = validate(listedGrasp.shape.waypoints.unwrap(), data, at);
  return { waypoints: waypoints.map((own, i) => readWaypointChanges(own, at.at(i))) };
}

export const readGrasp = (grasp: ListedGrasp, field: Field, readTargets = refuseTargets): Grasp => ({
  ...(grasp.object !== undefined && { object: grasp.object }),
  ...readPlainPose(grasp, field),
  ...(grasp.opening !== undefined && {
    opening: readNumber(grasp.opening, nonNegative('m'), field.at('opening')),
  }),
  ...readTargets(grasp, field),
  ...(grasp.waypoints && {
    waypoints: grasp.waypoints.map((own, i) => readWaypointChanges(own, field.at('waypoints').at(i))),
  }),
});

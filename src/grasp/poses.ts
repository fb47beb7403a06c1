import type { Pose } from '../../engine/math/pose.ts';
import { vectorAt, ZERO } from '../../engine/math/vector.ts';
import type { Field } from '../../scene/field.ts';
import { readQuaternion } from '../../scene/placement.ts';
import { nonNegative, readNumber, readNumbers, signed } from '../../scene/units.ts';
import type { ListedGrasp, PlainPose } from './schema.ts';

/** A pose of the hand's base, with +z approaching. The built-in hands close along x. */
export interface Grasp extends Pose {
  /** The name of the body that it is for. Absent if that can only be the task's `object`. */
  readonly object?: string;
  /** Metres between the pads on the way in. Without it, the gripper's stroke. */
  readonly opening?: number;
  /** For a hand from a file: the controls of its actuators on the way in, and from when it closes. */
  readonly open?: readonly number[];
  readonly close?: readonly number[];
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

export const readGrasp = (grasp: ListedGrasp, field: Field, readTargets = refuseTargets): Grasp => ({
  ...(grasp.object !== undefined && { object: grasp.object }),
  ...readPlainPose(grasp, field),
  ...(grasp.opening !== undefined && {
    opening: readNumber(grasp.opening, nonNegative('m'), field.at('opening')),
  }),
  ...readTargets(grasp, field),
});

/** The task that a bare mesh stands for, and what is then assumed to be uncertain. */

import type { Pose } from '../../engine/math/pose.ts';
import { PRIORS } from '../../scene/priors.ts';
import type { Measure } from '../../scene/value-schema.ts';
import type { GraspTask, ObjectSpec } from './schema.ts';

export interface MeshUncertainty {
  /** Of the object's place on the table, along each axis. */
  readonly positionSd: Measure;
  readonly yawSd: Measure;
  /** Of the hand's place, along each axis. */
  readonly handSd: Measure;
  readonly friction: number;
  readonly frictionSd: number;
}

export const MESH_DEFAULTS: MeshUncertainty = {
  positionSd: '5 mm',
  yawSd: '3 deg',
  handSd: '1 mm',
  friction: 0.5,
  frictionSd: 0.1,
};

/** A cloud lies where it was seen. What is left is the error of the camera's calibration to the hand. */
export const CLOUD_DEFAULTS: MeshUncertainty = { ...MESH_DEFAULTS, positionSd: 0, yawSd: 0, handSd: '3 mm' };

export const isCloudFile = (path: string): boolean => /\.(pcd|png|npy|npz|xyz)$/i.test(path);

export const isMeshFile = (path: string): boolean => /\.(obj|stl|ply|off|gltf|glb|dae)$/i.test(path);

/** What is known of an object. Its pose is the estimate, and the origin by default. */
export type KnownObject = Pick<ObjectSpec, 'shape' | 'mass' | 'centerOfMass' | 'centerOfMassSpread'> &
  Partial<Pose>;

/** Lifting an object off a table. The task has no grasps yet. */
export function meshTask(
  { position, orientation, ...object }: KnownObject,
  { positionSd, yawSd, handSd, friction, frictionSd } = MESH_DEFAULTS,
): GraspTask {
  return {
    object: {
      ...(!object.centerOfMass &&
        object.shape.type !== 'model' && { centerOfMassSpread: PRIORS.household.centerOfMassSpread }),
      ...object,
      friction: { mean: friction, sd: frictionSd },
      position: { ...(position && { mean: position }), sd: [positionSd, positionSd, 0] },
      orientation: { ...(orientation && { mean: orientation }), sd: [0, 0, yawSd] },
    },
    handError: { position: { sd: handSd } },
  };
}

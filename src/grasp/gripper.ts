/** What a grasp needs to know of its hand, whichever kind it is. In the hand's frame, +z approaches. */

import type { ActuatorTarget } from '../../engine/joints.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { fromRotationVector, rotate } from '../../engine/math/rotation.ts';
import { type Vector, ZERO } from '../../engine/math/vector.ts';
import { LIP_POINTS } from '../../engine/physics/grasp/suction.ts';
import type { Assembly } from '../../scene/models/assembly.ts';
import type { Grasp, TargetReader } from './poses.ts';
import type { GraspTask, GripperSpec, PRESETS } from './schema.ts';

/** How a hand comes to a grasp, and how it closes. */
export interface Posture {
  /** By joint of its assembly, on the way in. */
  readonly coordinates: readonly number[];
  /** By actuator: its target on the way in, and from when it closes. The driven one has neither. */
  readonly open: readonly ActuatorTarget[];
  readonly closed: readonly ActuatorTarget[];
}

/** An actuator that closes the fingers at a set speed, until each presses with the gripper's `force`. */
export interface FingerDrive {
  readonly actuator: number;
  /** Of each finger, in m/s. */
  readonly speed: number;
  /** How far each finger closes for a unit of the actuator's length ℓ: the coefficients of 1, ℓ and ℓ². */
  readonly ratio: Vector;
  /**
   * Sliding joints that share an armature of the object's mass. Such fingers reach their speed within a step or two whatever
   * their mass, and the solver converges fastest with that one.
   */
  readonly matchedJoints?: readonly number[];
}

export interface Cup {
  /** An index into the assembly's bodies. */
  readonly body: number;
  readonly radius: number;
  /** How far its lip can move either way from the `padDistance`. */
  readonly travel: number;
}

/** From a cup's centre to the points of its lip. */
export const LIP_DIRECTIONS = Array.from({ length: LIP_POINTS }, (_, i): Vector => {
  const angle = (2 * Math.PI * i) / LIP_POINTS;
  return [Math.cos(angle), Math.sin(angle), 0];
});

/** In metres and seconds. */
export interface Gripper {
  readonly preset: (typeof PRESETS)[number] | undefined;
  readonly assembly: Assembly;
  /** By body: the number of its finger, from 1; or 0. */
  readonly fingers: readonly number[];
  /** The full opening, and the direction across it. */
  readonly stroke: number;
  readonly closingAxis: Vector;
  /** Along z: from the base to the pads' centre, and the length of a pad. */
  readonly padDistance: number;
  readonly pad: { readonly length: number };
  /** The point between the open pads, if it is not on the z axis. */
  readonly center?: Vector | undefined;
  /** Set for a hand whose fingers are no two jaws. Its stroke, closing axis and pads are then rough. */
  readonly isDexterous?: boolean | undefined;
  readonly readTargets?: TargetReader | undefined;
  /** The longest that empty fingers take to close. */
  readonly closingTime: number;
  /** If the task gives no force: that of each driven finger, or of the vacuum. Absent if the actuators decide it. */
  readonly force: number | undefined;
  /** Where they do, and it has two jaws: that of each finger on an object of a width. */
  readonly forceAt?: ((width: number) => number) | undefined;
  readonly drive?: FingerDrive | undefined;
  readonly cup?: Cup | undefined;
  /** What was assumed of it where the task gave no value, in words. */
  readonly defaults: readonly string[];
  postureOf(grasp: Omit<Grasp, 'position' | 'orientation'>): Posture;
  /** The distance between the pads. It is zero for a hand that has no such thing. */
  openingOf(coordinates: readonly number[]): number;
}

/** The hand's frame in the one that planners use: +z approaches between the pads, and x closes. */
export function inPlannersFrame({ closingAxis: [x, y], center = ZERO }: Gripper): Pose {
  const orientation = fromRotationVector([0, 0, -Math.atan2(y, x)]);
  return { position: rotate(orientation, [-center[0], -center[1], 0]), orientation };
}

export const gripperSpecOf = (spec: GraspTask['gripper'] = 'panda'): GripperSpec =>
  typeof spec === 'string' ? { preset: spec } : spec;

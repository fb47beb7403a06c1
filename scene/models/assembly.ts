/** A mechanism in the engine's terms, as a model file or a built-in hand describes it: bodies, joints and actuators. */

import type { InputError } from '../../engine/errors.ts';
import type {
  ActuatorControl,
  ActuatorTarget,
  JointTopology,
  Transmission,
  WorldActuator,
  WorldCoupling,
  WorldJoint,
} from '../../engine/joints.ts';
import { controlled, NO_TARGET } from '../../engine/joints.ts';
import { composePoses, invertPose, ORIGIN, type Pose, turnAbout } from '../../engine/math/pose.ts';
import {
  fromRotationVector,
  IDENTITY,
  type Quaternion,
  rotate,
  toRotationVector,
} from '../../engine/math/rotation.ts';
import { norm, scale, type Vector } from '../../engine/math/vector.ts';
import type { WorldBody } from '../../engine/world.ts';
import type { LoadedShape } from '../mass.ts';

/**
 * A body has one shape, so a link with several is several bodies that share its mass and are held by fixed joints.
 * Every mass is positive. The pose is that of the shape, in the model's frame.
 */
export interface AssemblyBody
  extends Pose,
    Pick<WorldBody, 'mass' | 'centerOfMass' | 'inertia'>,
    Pick<WorldBody, 'friction' | 'frictionPriority' | 'patchRadius' | 'rollingResistance'> {
  readonly name: string;
  /** The name of the link that it is part of. */
  readonly link: string;
  readonly shape: LoadedShape;
  /** False for the stand-in of a link without collision geometry. */
  readonly collides: boolean;
  /** Part of the surroundings, such as a floor. It has no joint, and stays where it is. */
  readonly isFixed?: boolean;
  /** The share of its weight that a constant force at its centre of mass cancels. */
  readonly gravityCompensation?: number;
}

/** A link as its file names it. Those without a body of their own are here too, unless they are part of the world. */
export interface AssemblyLink {
  readonly name: string;
  /** A body that moves with it, and the link's frame in that body's. */
  readonly body: number;
  readonly frame: Pose;
  /** The name of an earlier link. */
  readonly parent?: string | undefined;
  /** As the file states it, in the link's frame. Bodies share it out differently. */
  readonly inertial: Pick<WorldBody, 'mass' | 'centerOfMass' | 'inertia'>;
  readonly gravityCompensation?: number | undefined;
}

/**
 * Its frame is in the model's frame, and without a parent it is joined to that frame. The first joint (or series) of each
 * body carries it, and comes after the joints that carry its parent. A later one closes a loop. A body without one is
 * free, unless it `isFixed`.
 */
export type AssemblyJoint = JointTopology & WorldJoint;

export interface AssemblyActuator extends Transmission, Omit<WorldActuator, 'targets'> {
  /** Without one it is passive. */
  readonly control?: ActuatorControl;
  /** The other parts of its target. */
  readonly target?: Partial<ActuatorTarget>;
  /** The speed that the file allows it, where it states one. Whoever sets its targets keeps to that. */
  readonly maxSpeed?: number;
  /** Set where the file has no actuators, as in URDF, so that its gains are Galton's choice. */
  readonly isAssumed?: boolean;
}

/** A named configuration. */
export interface AssemblyKeyframe {
  readonly name: string;
  /** By joint, and by actuator. */
  readonly coordinates: readonly number[];
  readonly controls: readonly number[];
  /** By joint: how far each spherical one is turned about its anchor, in the model's axes. */
  readonly rotations?: ReadonlyMap<number, Quaternion>;
  /** By body: where each free one is. */
  readonly poses?: ReadonlyMap<number, Pose>;
  /** By body, in the model's axes: how each that is or hangs from a free one moves. No joint turns at the start. */
  readonly twists?: ReadonlyMap<number, Pick<WorldBody, 'velocity' | 'angularVelocity'>>;
  /** Why it cannot be used, if it states what Galton lacks. */
  readonly refusal?: InputError;
}

export interface Assembly {
  readonly bodies: readonly AssemblyBody[];
  readonly joints: readonly AssemblyJoint[];
  readonly couplings: readonly (Transmission & WorldCoupling)[];
  readonly actuators: readonly AssemblyActuator[];
  /** Pairs of bodies that pass through each other, besides those of one link and those that a joint holds together. */
  readonly exclusions: readonly (readonly [number, number])[];
  readonly keyframes: readonly AssemblyKeyframe[];
  readonly links?: readonly AssemblyLink[];
  /** What the file says about the world around it, if anything. */
  readonly gravity?: Vector;
  readonly timestep?: number;
}

export function targetOf({ control, target }: AssemblyActuator, value: number): ActuatorTarget {
  const passive = { ...NO_TARGET, ...target };
  return control ? { ...passive, [control.sets]: controlled(control, value) } : passive;
}

export const axisOf = ({ frame }: AssemblyJoint): Vector => rotate(frame.orientation, [0, 0, 1]);

export const isAtOrigin = ({ position, orientation }: Pose): boolean =>
  norm(position) + norm(toRotationVector(orientation)) < 1e-12;

/** Whether it has one coordinate. */
export const isScalar = ({ type }: AssemblyJoint): boolean => type === 'revolute' || type === 'prismatic';

/** The rigid motion of a joint's body when its coordinate grows by `change`. */
function motionOf(joint: AssemblyJoint, change: number): Pose {
  if (!isScalar(joint)) return ORIGIN;
  const along = scale(axisOf(joint), change);
  return joint.type === 'prismatic'
    ? { position: along, orientation: IDENTITY }
    : turnAbout(joint.frame.position, fromRotationVector(along));
}

type Configuration = Pick<AssemblyKeyframe, 'coordinates' | 'rotations' | 'poses'>;

function inConfiguration(assembly: Assembly, { coordinates, rotations, poses }: Configuration, base: Pose) {
  const motions = new Map<number | undefined, Pose>();
  for (const [body, pose] of poses ?? [])
    motions.set(body, [base, pose, invertPose(assembly.bodies[body])].reduce(composePoses));
  const joints = assembly.joints.map((joint, i) => {
    const { body, parent, isInSeries, initial = 0 } = joint;
    const before = motions.get(isInSeries ? body : parent) ?? base;
    const rotation = rotations?.get(i);
    const own = rotation
      ? turnAbout(joint.frame.position, rotation)
      : motionOf(joint, coordinates[i] - initial);
    if (isInSeries || !motions.has(body)) motions.set(body, composePoses(before, own));
    return { ...joint, frame: composePoses(before, joint.frame), initial: coordinates[i] };
  });
  const bodies = assembly.bodies.map((body, i) => ({
    ...body,
    ...composePoses(motions.get(i) ?? base, body),
  }));
  return { ...assembly, bodies, joints };
}

/**
 * Forward kinematics: the assembly with its revolute and prismatic joints at other coordinates, which must keep its loops
 * closed, and with the model's frame at `base`.
 */
export const posed = (assembly: Assembly, coordinates: readonly number[], base = ORIGIN): Assembly =>
  inConfiguration(assembly, { coordinates }, base);

/** Like `posed`, and moves spherical joints and free bodies too. The assembly must be as its file gave it. */
export function atKeyframe(assembly: Assembly, keyframe: AssemblyKeyframe, base = ORIGIN): Assembly {
  if (keyframe.refusal) throw keyframe.refusal;
  return inConfiguration(assembly, keyframe, base);
}

export const coordinatesOf = ({ joints }: Assembly): number[] => joints.map(({ initial = 0 }) => initial);

/** What scenes and simulations tell each other about joints. SI units; a coordinate is in metres or radians. */

import type { Pose } from './math/pose.ts';
import { type Vector, ZERO } from './math/vector.ts';
import type { Measure } from './measures.ts';

export const JOINT_TYPES = ['revolute', 'prismatic', 'spherical', 'fixed'] as const;
export type JointType = (typeof JOINT_TYPES)[number];

/** What all the worlds of a scene have in common. */
export interface JointTopology {
  readonly name: string;
  readonly type: JointType;
  /** Indices of bodies. Without a parent the body is joined to the world. */
  readonly body: number;
  readonly parent: number | undefined;
  /** Whether the two bodies also collide. */
  readonly collides: boolean;
  /**
   * Whether its mechanism is solved in joint coordinates, as an articulation; see physics/articulation/tree.ts. One such
   * joint decides it for all that are connected to it. Actuators, couplings, armature and dry friction need that.
   */
  readonly isArticulated?: boolean | undefined;
  /** In an articulation: whether it continues the joint before it, between the same two bodies, as in a gimbal. */
  readonly isInSeries?: boolean | undefined;
  /** In an articulation: whether a feedforward cancels the weight and the inertial forces of the links that it carries. */
  readonly isCompensated?: boolean | undefined;
  /** Whether it has no measures, as the welds between the shapes of one link have none. */
  readonly isUnmeasured?: boolean | undefined;
  /** Whether the scene has its two bodies the other way round, so that its measures are of the load on `parent`. */
  readonly isReversed?: boolean | undefined;
}

/** Revolute and prismatic joints of an articulation, whose coordinates q combine into one length, Σ gear·q. */
export interface Transmission {
  readonly name: string;
  /** Indices of joints. */
  readonly joints: readonly number[];
}

/** Holds a transmission's length constant, as gears or a mimic joint do. */
export interface WorldCoupling {
  readonly gears: readonly number[];
  readonly length: number;
}

/** A control u, clamped to `range`, sets one part of an actuator's target to scale·u + offset. */
export interface ActuatorControl {
  readonly sets: keyof ActuatorTarget;
  readonly scale: number;
  readonly offset: number;
  readonly range: readonly [low: number, high: number];
}

export const controlled = ({ scale, offset, range: [low, high] }: ActuatorControl, value: number): number =>
  scale * Math.min(Math.max(value, low), high) + offset;

export interface ActuatorTopology extends Transmission {
  /** Of an actuator from a model file. */
  readonly control?: ActuatorControl | undefined;
  /** Of its targets: strictly increasing, in seconds, and at least one. */
  readonly times: readonly number[];
}

export interface ActuatorTarget {
  readonly position: number;
  readonly velocity: number;
  readonly force: number;
}

/**
 * A servo on a transmission's length ℓ. Between its targets it interpolates linearly, and within its limits it exerts
 *
 *   force + stiffness · (position − ℓ) + damping · (velocity − dℓ/dt).
 *
 * With infinite damping it holds the velocity exactly, while the limits allow.
 */
export interface WorldActuator {
  readonly gears: readonly number[];
  readonly stiffness: number;
  readonly damping: number;
  readonly minForce: number;
  readonly maxForce: number;
  /** One for each of its times. */
  readonly targets: readonly ActuatorTarget[];
  /** As many as the topology's, and in their place. */
  readonly times?: readonly number[] | undefined;
  /** End stops on ℓ, as a tendon may have. */
  readonly lower?: number | undefined;
  readonly upper?: number | undefined;
}

export const NO_TARGET: ActuatorTarget = { position: 0, velocity: 0, force: 0 };

export interface Motor {
  /** What it aims for. An infinite speed makes it push with all its effort. */
  readonly speed: number;
  /** The most force or torque that it exerts; infinite if there is no bound. */
  readonly effort: number;
  /** In seconds: when it starts, and how long it then takes to rise to its speed, or else to its effort. */
  readonly delay: number;
  readonly ramp: number;
}

/** A joint of one exactly known world. It is made where its bodies start. */
export interface WorldJoint {
  /** In the world at time 0: the anchor, and a z axis along the joint's. */
  readonly frame: Pose;
  readonly lower: number;
  readonly upper: number;
  readonly stiffness: number;
  readonly damping: number;
  readonly rest: number;
  readonly motor: Motor | undefined;
  /**
   * In an articulation, and zero by default: the coordinate at time 0; the inertia that a geared rotor adds to it; and the
   * force or torque of dry friction.
   */
  readonly initial?: number | undefined;
  readonly armature?: number | undefined;
  readonly friction?: number | undefined;
}

/** No limits, spring or motor. */
export const PLAIN_JOINT: Omit<WorldJoint, 'frame'> = {
  lower: -Infinity,
  upper: Infinity,
  stiffness: 0,
  damping: 0,
  rest: 0,
  motor: undefined,
};

/** What the joint does to its body, about the anchor and in the world's axes, and where its coordinate is. */
export interface JointReading {
  readonly force: Vector;
  readonly torque: Vector;
  readonly peakLoad: number;
  readonly travel: number;
  readonly rate: number;
}

export const NO_READING: JointReading = { force: ZERO, torque: ZERO, peakLoad: 0, travel: 0, rate: 0 };

/** The unit of a joint's coordinate. */
export const unitOf = (type: JointType): string => (type === 'prismatic' ? 'm' : 'rad');

/** The unit of a transmission's length: its joints' if they agree, and otherwise the metre. */
export const lengthUnitOf = (joints: readonly Pick<JointTopology, 'type'>[]): string =>
  joints.some(({ type }) => type === 'prismatic') ? 'm' : 'rad';

/** The unit of the generalised force on a coordinate in `unit`. */
export const forceUnitOf = (unit: string): string => (unit === 'm' ? 'N' : 'N m');

/** In the order in which a rollout holds them. */
export function measuresOfJoint({ name, type, isUnmeasured }: JointTopology): Measure[] {
  if (isUnmeasured) return [];
  const inUnit = (unit: string, ...keys: string[]) => keys.map((key) => ({ name: `${name}.${key}`, unit }));
  return [
    ...inUnit('N', 'force.x', 'force.y', 'force.z', 'load', 'peakLoad'),
    ...inUnit('N m', 'torque.x', 'torque.y', 'torque.z'),
    ...inUnit(unitOf(type), 'travel'),
    ...inUnit(`${unitOf(type)}/s`, 'rate'),
  ];
}

/** The generalised force along its transmission. */
export const measureOfActuator = (
  { name, joints: own }: Transmission,
  joints: readonly JointTopology[],
): Measure => ({
  name: `${name}.force`,
  unit: forceUnitOf(lengthUnitOf(own.map((joint) => joints[joint]))),
});

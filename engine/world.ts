import type { Continuum, Surface, WorldContinuum } from './continuum.ts';
import type { Bed, GrainTopology, Material, ParticleSet, Region, SolverSettings } from './grains.ts';
import type {
  ActuatorTopology,
  JointReading,
  JointTopology,
  Transmission,
  WorldActuator,
  WorldCoupling,
  WorldJoint,
} from './joints.ts';
import type { Pose } from './math/pose.ts';
import { rotate } from './math/rotation.ts';
import { add, type Matrix3, type Vector, ZERO } from './math/vector.ts';
import type { Monitor } from './observables.ts';
import type { Collider } from './physics/collision/collider.ts';

export type ContactModel = 'implicit' | 'impulse' | 'penalty';

/** What all the worlds of a scene have in common. Kernels and their tables are built from it. */
export interface Topology {
  readonly contact: ContactModel;
  readonly bodies: readonly BodyTopology[];
  readonly joints?: readonly JointTopology[] | undefined;
  readonly couplings?: readonly Transmission[] | undefined;
  readonly actuators?: readonly ActuatorTopology[] | undefined;
  /** Whether rollouts measure articulated joints, which takes time. */
  readonly measuresReactions?: boolean | undefined;
  /** Pairs of bodies that pass through each other. */
  readonly exclusions?: readonly (readonly [number, number])[] | undefined;
  readonly grains?: GrainTopology | undefined;
  readonly continuum?: Continuum | undefined;
  readonly monitors?: readonly Monitor[] | undefined;
}

export interface BodyTopology {
  readonly name: string;
  /** A controller moves a `guided` body. */
  readonly motion: 'free' | 'fixed' | 'keyframed' | 'guided';
  /** Strictly increasing, in seconds; empty unless the body is keyframed. */
  readonly keyframeTimes: readonly number[];
  readonly collider: Collider;
  /** False for a body that passes through all others, such as a link without collision geometry. */
  readonly collides?: boolean | undefined;
  /** A hand is not fitted into anything, so its small parts ask for no finer meshes. */
  readonly isOfHand?: boolean | undefined;
  /** Whether rollouts keep its `Odometry`. Only a scene with joints can. */
  readonly hasOdometer?: boolean | undefined;
  /** Of a machine's part: the machine, its role there, and the roles of the other parts that it collides with. */
  readonly part?:
    | { readonly of: string; readonly role: string; readonly meets: readonly string[] }
    | undefined;
}

/** Of a shape's own origin, in the world. */
export type { Pose };

/** Sums since time 0, in a body's own axes. */
export interface Odometry {
  /** In metres: the path of its origin within its xy plane, counted as negative while it goes towards −x. */
  readonly distance: number;
  /** In radians, about its z axis. */
  readonly yaw: number;
}

/** One exactly known world, in SI units: a draw from a scene. */
export interface World {
  readonly gravity: Vector;
  /** For `penalty` contact, in N per m³ of overlap. Absent: chosen per pair from masses and timestep. */
  readonly stiffness: number | undefined;
  /** In the order of the topology's bodies. */
  readonly bodies: readonly WorldBody[];
  readonly joints?: readonly WorldJoint[] | undefined;
  readonly couplings?: readonly WorldCoupling[] | undefined;
  readonly actuators?: readonly WorldActuator[] | undefined;
  /** By joint: in place of its own. */
  readonly armatures?: readonly (number | undefined)[] | undefined;
  /**
   * Set if the last bodies were put together elsewhere, and then moved as one: those bodies as they were there, which is also where
   * the joints' frames are given. Every joint must be between two of them.
   */
  readonly assembled?: readonly WorldBody[] | undefined;
  /** Works out the last of the model's measures, from the bodies' states, the joints and the odometers at one time. */
  readonly gauge?:
    | ((
        state: ArrayLike<number>,
        joints: readonly JointReading[],
        odometers: readonly Odometry[],
      ) => number[])
    | undefined;
  readonly grains?: WorldGrains;
  readonly continuum?: WorldContinuum;
}

export interface WorldBody extends Pose {
  /** Of the centre of mass. */
  readonly velocity: Vector;
  /** In the world's frame. */
  readonly angularVelocity: Vector;
  /** Not read unless the body is free, like `inertia`, the dampings, `force` and `torque`. */
  readonly mass: number;
  /** In the shape's frame. */
  readonly centerOfMass: Vector;
  /** About the centre of mass, in the shape's axes. */
  readonly inertia: Matrix3;
  /**
   * This world's dimensions over the collider's. A box has a ratio per axis, a capsule or cylinder
   * [radius, radius, length], and a sphere or mesh the same ratio three times.
   */
  readonly stretch: Vector;
  /** Which of its collider's `alternatives` it has in this world, if there are any. */
  readonly alternative?: number | undefined;
  /** Absent where the scene states none, since the rule for a pair depends on that. */
  readonly friction: number | undefined;
  readonly restitution: number | undefined;
  readonly rollingResistance?: number | undefined;
  /**
   * Of a body from MJCF, and at least 0. A pair has the friction of the body with the higher priority, and at equal
   * priorities the greater friction. Against a body without one, 0 counts as none.
   */
  readonly frictionPriority?: number | undefined;
  /** Of a soft body, such as a pad: the radius of the disc into which a point contact with it spreads. */
  readonly patchRadius?: number | undefined;
  /** Per second. */
  readonly linearDamping: number;
  readonly angularDamping: number;
  /** Constant, in the world's frame; the force acts at the centre of mass. */
  readonly force: Vector;
  readonly torque: Vector;
  /** One for each of the body's keyframe times. They replace `position` and `orientation`. */
  readonly keyframes: readonly Pose[];
  /** As many as the topology's, and in their place. */
  readonly keyframeTimes?: readonly number[] | undefined;
}

/** How a world comes by its bed. */
export interface BedRecipe {
  /** For how many seconds poured grains settle, with all bodies held. */
  readonly settling: number;
  pour(): Bed;
  /** The world whose bed all samples share where they can, and a key that changes whenever that bed would. */
  readonly shared: { readonly key: string; world(): World } | undefined;
  /** Whether this world's bodies stand as the shared world's do, wherever they touch its bed. */
  suits(sharedBed: Bed): boolean;
}

/** The grains of one exactly known world. */
export interface WorldGrains {
  /** By species. */
  readonly materials: readonly Material[];
  readonly settings: SolverSettings;
  readonly regions: readonly Region[];
  readonly recipe: BedRecipe;
}

export const particleSetOf = ({ grains, continuum }: Topology): ParticleSet | undefined =>
  grains ?? continuum;

export const hasVehicles = ({ bodies }: Topology): boolean => bodies.some(({ hasOdometer }) => hasOdometer);

export const startingPose = (body: WorldBody): Pose => (body.keyframes.length > 0 ? body.keyframes[0] : body);

export function centerOfMassOf(body: WorldBody): Vector {
  const { position, orientation } = startingPose(body);
  return add(position, rotate(orientation, body.centerOfMass));
}

/** With its bodies where its joints' frames are given. */
export function asAssembled(world: World): World {
  const { bodies, assembled } = world;
  return assembled ? { ...world, bodies: [...bodies.slice(0, -assembled.length), ...assembled] } : world;
}

/** For a body that follows its path whatever the load, so that nothing reads these. */
export const UNDRIVEN = {
  velocity: ZERO,
  angularVelocity: ZERO,
  force: ZERO,
  torque: ZERO,
  linearDamping: 0,
  angularDamping: 0,
  mass: 1,
};

/** How long worlds run, and when their states are recorded. */
export interface Schedule {
  /** In seconds. The last step is shorter if the timestep does not divide it. */
  readonly duration: number;
  readonly timestep: number;
  /** How often the stated timestep was halved to give this one. */
  readonly halvings?: number;
  /** Record at time 0 and every so many steps. The end is always recorded. */
  readonly every?: number | undefined;
  /** Whether a world stops being stepped once everything in it has come to rest. */
  readonly sleep: boolean;
  /** Whether a rollout brings back its particles. */
  readonly keepsParticles?: boolean;
}

/** `ok`, or why a world has no valid outcome. One is `inconsistent` if its bodies were drawn where they cannot all lie. */
export type Status = 'ok' | 'diverged' | 'too-fast' | 'unconverged' | 'inconsistent';

/** Position (3), orientation w x y z (4), velocity (3) and angular velocity (3), as in `WorldBody`. */
export const STATE_SIZE = 13;

/** What became of one world. */
export interface Rollout {
  readonly status: Status;
  /** Whether bodies overlapped at time 0. */
  readonly startedOverlapping: boolean;
  /** By recorded time, then body, then the `STATE_SIZE` numbers. The last time is the end. */
  readonly states: Float64Array;
  /** Whether grains were still moving when their time to settle was up. */
  readonly startedUnsettled?: boolean | undefined;
  /** By recorded time, then the model's measures. */
  readonly measures?: Float64Array;
  /** At the end, if the schedule keeps them: `PARTICLE_SIZE` numbers for each. */
  readonly particles?: Float64Array | undefined;
  /** With them, by deformable: the mesh that shows it. */
  readonly surfaces?: readonly Surface[] | undefined;
}

/** The number of steps in a schedule. A remainder that is only rounding error makes no step. */
export const stepCount = ({ duration, timestep }: Pick<Schedule, 'duration' | 'timestep'>): number =>
  Math.max(0, Math.ceil((duration / timestep) * (1 - 1e-9)));

/** The same recorded times, with the step halved so often. */
export function halved(schedule: Schedule, halvings: number): Schedule {
  const { timestep, every } = schedule;
  const parts = 2 ** halvings;
  return { ...schedule, timestep: timestep / parts, every: every && every * parts, halvings };
}

/** The numbers of the steps after which states are recorded. */
export function recordedSteps(schedule: Schedule): number[] {
  const last = stepCount(schedule);
  const steps: number[] = [];
  if (schedule.every !== undefined) for (let step = 0; step < last; step += schedule.every) steps.push(step);
  return [...steps, last];
}

/** The times of the recorded states, in seconds. */
export function recordedTimes(schedule: Schedule): number[] {
  const steps = recordedSteps(schedule);
  return steps.map((step, i) =>
    i === steps.length - 1 ? schedule.duration : Number((step * schedule.timestep).toPrecision(14)),
  );
}

/**
 * Translates between worlds as users know them (shapes' origins, anywhere in space, double precision) and as kernels
 * hold them (centres of mass, about a nearby origin, single precision): first the inputs and settings, then the
 * outputs.
 */

import { NO_READING } from '../../joints.ts';
import {
  type Contents,
  encodeRows,
  fill,
  type TableContents,
  type WorldLayout,
} from '../../kernel/binding.ts';
import {
  type Fields,
  float,
  type HostOf,
  type HostRecord,
  int,
  type KernelArray,
  struct,
  table,
} from '../../kernel/index.ts';
import type { ArrayInfo } from '../../kernel/ir.ts';
import type { Pose } from '../../math/pose.ts';
import { normalizeQuaternion, quaternionAt, rotate } from '../../math/rotation.ts';
import {
  add,
  diagonal,
  invertSymmetric,
  norm,
  scale,
  subtract,
  type Vector,
  vectorAt,
  ZERO,
} from '../../math/vector.ts';
import { writeState } from '../../state.ts';
import {
  type BodyTopology,
  centerOfMassOf,
  type Schedule,
  STATE_SIZE,
  startingPose,
  stepCount,
  type Topology,
  type World,
  type WorldBody,
} from '../../world.ts';
import { encodeArticulations } from '../articulation/codec.ts';
import { encodeGauges, readGauges } from '../articulation/readings.ts';
import { servoStates } from '../articulation/servos.ts';
import { treeOf } from '../articulation/tree.ts';
import { UNSPECIFIED } from '../contact-law.ts';
import { encodeJoints } from '../joints/codec.ts';
import { bodiesWithOdometers, measureJoint, odometers } from '../joints/measurements.ts';
import { jointStates } from '../joints/state.ts';
import { monitorValues } from '../monitors/monitors.ts';
import { worldFrame } from '../monitors/motion.ts';
import { keyframes, keyframeTimes } from './keyframes.ts';
import { springs } from './sphere-contact.ts';
import {
  alternatives,
  HALTS,
  type Halt,
  poses,
  progress,
  properties,
  twists,
  UNCONVERGED_FRACTION,
} from './state.ts';

const IMMOVABLE = diagonal(ZERO);
const NOT_STARTED = encodeRows(progress, [{ halt: 0, startedOverlapping: 0, unconverged: 0, reached: -1 }]);

/** What single precision leaves of a vector. */
export const roundingError = (v: Vector): Vector => [
  v[0] - Math.fround(v[0]),
  v[1] - Math.fround(v[1]),
  v[2] - Math.fround(v[2]),
];

/** The origin of the kernel's coordinates: the mean initial position of the bodies that move. */
export function originOf({ bodies }: Topology, world: World): Vector {
  let [sum, moving] = [ZERO, 0];
  for (let i = 0; i < bodies.length; i++) {
    if (bodies[i].motion === 'fixed') continue;
    sum = add(sum, centerOfMassOf(world.bodies[i]));
    moving++;
  }
  return scale(sum, 1 / (moving || 1));
}

function propertiesOf(
  { motion, collider }: BodyTopology,
  body: WorldBody,
  gravity: Vector,
): HostOf<typeof properties.layout> {
  const free = motion === 'free';
  const { stretch } = body;
  const toCenter = subtract(scale(collider.center, stretch[0]), body.centerOfMass);
  const radius = norm(toCenter) + collider.radius * Math.max(stretch[0], stretch[1], stretch[2]);
  return {
    inverseMass: free ? 1 / body.mass : 0,
    inertia: free ? body.inertia : IMMOVABLE,
    inverseInertia: free ? invertSymmetric(body.inertia) : IMMOVABLE,
    toCenter,
    toOrigin: scale(body.centerOfMass, -1),
    stretch,
    boundingRadius: radius,
    rotationRadius: collider.type === 'sphere' ? norm(toCenter) : radius,
    acceleration: free ? add(gravity, scale(body.force, 1 / body.mass)) : ZERO,
    torque: body.torque,
    linearDamping: body.linearDamping,
    angularDamping: body.angularDamping,
    friction: body.friction ?? UNSPECIFIED,
    frictionPriority: body.frictionPriority ?? UNSPECIFIED,
    restitution: body.restitution ?? UNSPECIFIED,
    patchRadius: body.patchRadius ?? 0,
    rollingResistance: body.rollingResistance ?? UNSPECIFIED,
  };
}

/** A world may have thousands of keyframes, so they are written without a record for each. */
function encodeKeyframes(topology: Topology, { bodies }: World, origin: Vector): Contents[] {
  const [times, numbers]: number[][] = [[], []];
  bodies.forEach((body, i) => {
    for (const time of body.keyframeTimes ?? topology.bodies[i].keyframeTimes) times.push(time);
    for (const { position, orientation } of body.keyframes) {
      keyframes.fields.position.encode(subtract(position, origin), numbers);
      keyframes.fields.orientation.encode(orientation, numbers);
    }
  });
  return [
    [keyframeTimes, times],
    [keyframes, numbers],
  ];
}

/**
 * Encodes a world's bodies and joints. Inputs for finite differences must be `isSmooth`, which leaves out the
 * rounding remainders.
 */
export function encodeWorld(
  topology: Topology,
  world: World,
  { timestep }: Schedule,
  origin: Vector,
  isSmooth = false,
): Contents[] {
  const { bodies, gravity, stiffness = 0 } = world;
  function poseOf(body: WorldBody): HostOf<typeof poses.layout> {
    const position = subtract(centerOfMassOf(body), origin);
    const remainder = isSmooth ? ZERO : roundingError(position);
    return { position, orientation: startingPose(body).orientation, remainder };
  }
  const contents = [
    NOT_STARTED,
    encodeRows(poses, bodies.map(poseOf)),
    encodeRows(
      twists,
      bodies.map(({ velocity, angularVelocity }) => ({ velocity, spin: angularVelocity })),
    ),
    encodeRows(springs, [{ stiffness, timestep }]),
    encodeRows(
      properties,
      bodies.map((body, i) => propertiesOf(topology.bodies[i], body, gravity)),
    ),
    ...encodeKeyframes(topology, world, origin),
  ];
  if (topology.joints?.length)
    for (const encode of [encodeJoints, encodeArticulations, encodeGauges])
      contents.push(...encode(topology, world, origin));
  if (bodies.some(({ alternative }) => alternative !== undefined))
    contents.push([alternatives, bodies.map(({ alternative = -1 }) => alternative + 1)]);
  if (topology.monitors) contents.push(encodeRows(worldFrame, [{ origin }]));
  return contents;
}

/** What a schedule tells the step. Flags are 0 or 1. */
export const Settings = {
  steps: int,
  /** In seconds. The last step is shorter if the timestep does not divide the duration. */
  timestep: float,
  lastTimestep: float,
  /** Whether a world may stop once it is at rest, or its controller knows the outcome. */
  maySleep: int,
  /** Whether the world is being run again because a solver did not converge. */
  isRerun: int,
  /** The scene's timestep over this one. It exceeds 1 when the step is halved to estimate its error. */
  refinement: float,
};

export type StepSettings = HostRecord<typeof Settings>;

export function settingsOf(schedule: Schedule, isRerun = false): StepSettings {
  const { duration, timestep, sleep, halvings = 0 } = schedule;
  const steps = stepCount(schedule);
  return {
    steps,
    timestep,
    lastTimestep: duration - (steps - 1) * timestep,
    maySleep: Number(sleep),
    isRerun: Number(isRerun),
    refinement: 2 ** halvings,
  };
}

const ARGUMENTS = struct(Settings);

/** The arguments of a program's entry point, after `from` and `to`. */
export function argumentsOf(settings: StepSettings): number[] {
  const numbers: number[] = [];
  ARGUMENTS.encode(settings, numbers);
  return numbers;
}

/** The settings as a table of one row, for a routine, whose passes take no arguments. */
export const stepSettings = table('stepSettings', Settings);

export const settingsTable = (settings: StepSettings): TableContents => fill(stepSettings, [settings]);

/** Every rollout reads these arrays, and does so field by field to spare the records. */
const [PROGRESS, POSE, TWIST] = [progress.offsets, poses.offsets, twists.offsets];

/** The outputs of one world at each step where they were recorded. */
export class WorldOutputs {
  /** The numbers of those steps. */
  readonly stops: number[] = [];
  private readonly frames: Float32Array[] = [];

  constructor(
    private readonly layout: WorldLayout,
    private readonly topology: Topology,
    private readonly world: World,
    /** The origin of the kernel's coordinates, in the world frame. */
    readonly origin: Vector,
  ) {}

  add(step: number, frame: Float32Array): void {
    this.stops.push(step);
    this.frames.push(frame);
  }

  get lastStop(): number {
    return this.stops.length - 1;
  }

  get halt(): Halt {
    return HALTS[this.progress('halt')];
  }

  get startedOverlapping(): boolean {
    return this.progress('startedOverlapping') !== 0;
  }

  /** A row of an array, as the kernel holds it. */
  record<F extends Fields>(array: KernelArray<F>, row = 0, stop = this.lastStop): HostRecord<F> {
    return array.layout.decode(this.frames[stop], this.layout.wordOf(array, row));
  }

  /** The numbers of an array, and whatever follows it, for a caller that reads many rows. */
  words(array: { readonly info: ArrayInfo }, stop: number): Float32Array {
    return this.frames[stop].subarray(this.layout.wordOf(array));
  }

  /** The tangent of a row, from a differentiated program. */
  tangent<F extends Fields>(array: KernelArray<F>, row: number, stop: number): HostRecord<F> {
    return array.layout.decode(this.frames[stop], this.layout.outputSize + this.layout.wordOf(array, row));
  }

  /** All the rows of an array that has one for each body. */
  byBody<F extends Fields>(array: KernelArray<F>, stop = this.lastStop): HostRecord<F>[] {
    return this.world.bodies.map((_, body) => this.record(array, body, stop));
  }

  /** The pose of a body's shape at the last stop, about `origin`. */
  shapePose(body: number): Pose {
    const pose = this.record(poses, body);
    const orientation = normalizeQuaternion(pose.orientation);
    const arm = rotate(orientation, this.world.bodies[body].centerOfMass);
    return { position: subtract(pose.position, arm), orientation };
  }

  /** Whether too many solves of the bodies' contacts and joints failed to converge. */
  get isUnconverged(): boolean {
    const tolerated = this.topology.joints?.length ? UNCONVERGED_FRACTION * this.stops[this.lastStop] : 0;
    return this.halt === 'unconverged' || this.progress('unconverged') > tolerated;
  }

  /** As `Rollout.states`. */
  states(
    states: Float64Array = new Float64Array(this.stops.length * this.world.bodies.length * STATE_SIZE),
  ): Float64Array {
    const { stops, world, origin } = this;
    const count = world.bodies.length;
    if (count === 0) return states;
    const [firstPose, firstTwist] = [this.layout.wordOf(poses), this.layout.wordOf(twists)];
    for (let stop = 0; stop < stops.length; stop++) {
      const frame = this.frames[stop];
      for (let i = 0; i < count; i++) {
        const [body, at] = [world.bodies[i], (stop * count + i) * STATE_SIZE];
        // What has not moved is reported as it was given, without the rounding to single precision.
        if (stops[stop] === 0 || this.topology.bodies[i].motion === 'fixed') {
          const { position, orientation } = startingPose(body);
          const { velocity, angularVelocity } = body;
          writeState({ position, orientation, velocity, angularVelocity }, states, at);
          continue;
        }
        const [pose, twist] = [firstPose + i * poses.info.stride, firstTwist + i * twists.info.stride];
        const orientation = normalizeQuaternion(quaternionAt(frame, pose + POSE.orientation));
        const center = add(
          add(vectorAt(frame, pose + POSE.position), vectorAt(frame, pose + POSE.remainder)),
          origin,
        );
        const position = subtract(center, rotate(orientation, body.centerOfMass));
        const [velocity, angularVelocity] = [
          vectorAt(frame, twist + TWIST.velocity),
          vectorAt(frame, twist + TWIST.spin),
        ];
        writeState({ position, orientation, velocity, angularVelocity }, states, at);
      }
    }
    return states;
  }

  /** The measures of the topology's monitors. */
  monitored(stop = this.lastStop): number[] {
    return (this.topology.monitors ?? []).map(({ over }, monitor) => {
      const { value } = this.record(monitorValues, monitor, stop);
      return over === 'min' ? 0 - value : value;
    });
  }

  /**
   * The measures of the joints and the actuators, and then the world's gauge. `state` starts with the bodies' states at
   * this stop.
   */
  jointMeasures(stop: number, state: Float64Array): number[] {
    const { topology, world } = this;
    const { joints = [], actuators = [] } = topology;
    const { maximal } = treeOf(topology);
    const articulated = readGauges(topology, world, state, (array, row) => this.record(array, row, stop));
    const readings = joints.map((_, joint) =>
      maximal.includes(joint)
        ? this.record(jointStates, maximal.indexOf(joint), stop)
        : (articulated.get(joint) ?? NO_READING),
    );
    const odometry = bodiesWithOdometers(topology).map((_, row) => this.record(odometers, row, stop));
    return [
      ...joints.flatMap((joint, i) => measureJoint(joint, readings[i])),
      ...actuators.map((_, servo) => this.record(servoStates, servo, stop).force),
      ...(world.gauge?.(state, readings, odometry) ?? []),
    ];
  }

  private progress(field: keyof typeof PROGRESS): number {
    return this.frames[this.lastStop][this.layout.wordOf(progress) + PROGRESS[field]];
  }
}

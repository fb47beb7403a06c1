/**
 * Translates between worlds as users know them (shapes' origins, anywhere in space, double precision) and as kernels
 * hold them (centres of mass, about a nearby origin, single precision): the settings, and the outputs. encoder.ts has the inputs.
 */

import { NO_READING } from '../../joints.ts';
import { fill, type TableContents, type WorldLayout } from '../../kernel/binding.ts';
import {
  type Fields,
  float,
  type HostRecord,
  int,
  type KernelArray,
  struct,
  table,
} from '../../kernel/index.ts';
import type { ArrayInfo } from '../../kernel/ir.ts';
import type { Pose } from '../../math/pose.ts';
import { normalizeQuaternion, quaternionAt, rotate, writeQuaternion } from '../../math/rotation.ts';
import { subtract, type Vector } from '../../math/vector.ts';
import type { BodyState } from '../../outcome.ts';
import { bodyStateAt, STATE_OFFSETS, writeState } from '../../state.ts';
import {
  asAssembled,
  centerOfMassOf,
  type Schedule,
  STATE_SIZE,
  startingPose,
  stepCount,
  type Topology,
  type World,
} from '../../world.ts';
import { readGauges } from '../articulation/readings.ts';
import { servoStates } from '../articulation/servos.ts';
import { treeOf } from '../articulation/tree.ts';
import { bodiesWithOdometers, measureJoint, odometers } from '../joints/measurements.ts';
import { jointStates } from '../joints/state.ts';
import { monitorValues } from '../monitors/monitors.ts';
import { HALTS, type Halt, poses, progress, twists, UNCONVERGED_FRACTION } from './state.ts';

/** What single precision leaves of a vector. */
export const roundingError = (v: Vector): Vector => [
  v[0] - Math.fround(v[0]),
  v[1] - Math.fround(v[1]),
  v[2] - Math.fround(v[2]),
];

/** The origin of the kernel's coordinates: the mean initial position of the bodies that move. */
export function originOf({ bodies }: Topology, world: World): Vector {
  let [x, y, z, moving] = [0, 0, 0, 0];
  for (let i = 0; i < bodies.length; i++) {
    if (bodies[i].motion === 'fixed') continue;
    const center = centerOfMassOf(world.bodies[i]);
    x += center[0];
    y += center[1];
    z += center[2];
    moving++;
  }
  const share = 1 / (moving || 1);
  return [x * share, y * share, z * share];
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

const ONE_STATE = new Float64Array(STATE_SIZE);

/** The outputs of a batch of worlds at each step where they were recorded. */
export class Recording {
  /** The numbers of those steps. */
  readonly stops: number[] = [];
  /** By stop, and then world. */
  readonly frames: Float32Array[] = [];
  /** The words of each world in a frame, and where these arrays start among them. */
  size = 0;
  readonly first: Readonly<Record<'progress' | 'poses' | 'twists', number>>;

  constructor(
    readonly layout: WorldLayout,
    readonly topology: Topology,
    private readonly worlds: number,
  ) {
    this.first = {
      progress: layout.startOf(progress),
      poses: layout.startOf(poses),
      twists: layout.startOf(twists),
    };
  }

  add(step: number, frame: Float32Array): void {
    this.stops.push(step);
    this.frames.push(frame);
    this.size = frame.length / this.worlds;
  }
}

/** One world of a recording. */
export class WorldOutputs {
  constructor(
    private readonly recording: Recording,
    private readonly index: number,
    private readonly world: World,
    /** The origin of the kernel's coordinates, in the world frame. */
    readonly origin: Vector,
  ) {}

  get stops(): readonly number[] {
    return this.recording.stops;
  }

  get lastStop(): number {
    return this.stops.length - 1;
  }

  get halt(): Halt {
    return HALTS[this.progress(PROGRESS.halt) | 0];
  }

  get startedOverlapping(): boolean {
    return this.progress(PROGRESS.startedOverlapping) !== 0;
  }

  /** The step that the kernel says it has reached. */
  get reached(): number {
    return this.progress(PROGRESS.reached);
  }

  /** The numbers of the whole batch, for a caller that reads single fields by `wordOf`. */
  frame(stop = this.lastStop): Float32Array {
    return this.recording.frames[stop];
  }

  /** Where an array of this world's starts in a frame. */
  startOf(array: { readonly info: ArrayInfo }): number {
    return this.start + this.recording.layout.startOf(array);
  }

  /** The same for one of its rows. */
  wordOf(array: { readonly info: ArrayInfo }, row = 0): number {
    return this.start + this.recording.layout.wordOf(array, row);
  }

  /** A row of an array, as the kernel holds it. */
  record<F extends Fields>(array: KernelArray<F>, row = 0, stop = this.lastStop): HostRecord<F> {
    return array.layout.decode(this.frame(stop), this.wordOf(array, row));
  }

  /** The numbers of an array, and whatever follows it, for a caller that reads many rows. */
  words(array: { readonly info: ArrayInfo }, stop: number): Float32Array {
    return this.frame(stop).subarray(this.wordOf(array));
  }

  /** The tangent of a row, from a differentiated program. */
  tangent<F extends Fields>(array: KernelArray<F>, row: number, stop: number): HostRecord<F> {
    return array.layout.decode(this.frame(stop), this.recording.layout.outputSize + this.wordOf(array, row));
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
    const { joints } = this.recording.topology;
    const tolerated = joints?.length ? UNCONVERGED_FRACTION * this.stops[this.lastStop] : 0;
    return this.halt === 'unconverged' || this.progress(PROGRESS.unconverged) > tolerated;
  }

  /** Whether the poses, and the twists that follow them, are finite at the last stop. */
  get isFinite(): boolean {
    const { first } = this.recording;
    const frame = this.frame();
    const end = this.start + first.twists + this.world.bodies.length * twists.info.stride;
    let sum = 0;
    for (let word = this.start + first.poses; word < end; word++) sum += frame[word];
    return Number.isFinite(sum);
  }

  /** Of a body's shape, in the world, at the last stop. */
  stateOf(body: number): BodyState {
    this.readState(body, this.lastStop, ONE_STATE, 0);
    return bodyStateAt(ONE_STATE, 0);
  }

  /** As `Rollout.states`. */
  states(
    states: Float64Array = new Float64Array(this.stops.length * this.world.bodies.length * STATE_SIZE),
  ): Float64Array {
    const count = this.world.bodies.length;
    for (let stop = 0; stop < this.stops.length; stop++)
      for (let i = 0; i < count; i++) this.readState(i, stop, states, (stop * count + i) * STATE_SIZE);
    return states;
  }

  /** Whether `jointMeasures` or `monitored` has anything to give. */
  get hasMeasures(): boolean {
    const { joints, monitors } = this.recording.topology;
    return Boolean(joints?.length || monitors);
  }

  /** The measures of the topology's monitors. */
  monitored(stop = this.lastStop): number[] {
    return (this.recording.topology.monitors ?? []).map(({ over }, monitor) => {
      const { value } = this.record(monitorValues, monitor, stop);
      return over === 'min' ? 0 - value : value;
    });
  }

  /**
   * The measures of the joints and the actuators, and then the world's gauge. `state` starts with the bodies' states at
   * this stop.
   */
  jointMeasures(stop: number, state: Float64Array): number[] {
    const [{ topology }, world] = [this.recording, asAssembled(this.world)];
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

  /** Puts the `STATE_SIZE` numbers of a body at an offset. */
  private readState(index: number, stop: number, states: Float64Array, at: number): void {
    const { first, topology } = this.recording;
    const body = this.world.bodies[index];
    // What has not moved is reported as it was given, without the rounding to single precision.
    if (this.stops[stop] === 0 || topology.bodies[index].motion === 'fixed') {
      const { position, orientation } = startingPose(body);
      const { velocity, angularVelocity } = body;
      writeState({ position, orientation, velocity, angularVelocity }, states, at);
      return;
    }
    const frame = this.frame(stop);
    const pose = this.start + first.poses + index * poses.info.stride;
    const twist = this.start + first.twists + index * twists.info.stride;
    const orientation = normalizeQuaternion(quaternionAt(frame, pose + POSE.orientation));
    const arm = rotate(orientation, body.centerOfMass);
    writeQuaternion(states, at + STATE_OFFSETS.orientation, orientation);
    for (let axis = 0; axis < 3; axis++) {
      const center =
        frame[pose + POSE.position + axis] + frame[pose + POSE.remainder + axis] + this.origin[axis];
      states[at + STATE_OFFSETS.position + axis] = center - arm[axis];
      states[at + STATE_OFFSETS.velocity + axis] = frame[twist + TWIST.velocity + axis];
      states[at + STATE_OFFSETS.angularVelocity + axis] = frame[twist + TWIST.spin + axis];
    }
  }

  private get start(): number {
    return this.index * this.recording.size;
  }

  private progress(field: number): number {
    return this.frame()[this.start + this.recording.first.progress + field];
  }
}

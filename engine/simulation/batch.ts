/** A batch of worlds on a backend, which is advanced from stop to stop and read. */
import type { Surface } from '../continuum.ts';
import { BackendError } from '../errors.ts';
import type { Bed } from '../grains.ts';
import type { ArrayRange, Device, DeviceBatch } from '../kernel/backend.ts';
import type { WorldLayout } from '../kernel/binding.ts';
import type { RoutineProgram } from '../kernel/routine.ts';
import type { ParticleCapacity } from '../physics/capacity.ts';
import { Recording, WorldOutputs } from '../physics/rigid/codec.ts';
import type { PlacedWorld } from '../physics/rigid/encoder.ts';
import type { Extension } from '../physics/rigid/plan.ts';
import type { Schedule, Status, Topology, World } from '../world.ts';

export interface InitialWorld extends PlacedWorld {
  /** For a differentiated program: its inputs with their tangents, in place of those that the above encode to. */
  readonly inputs?: readonly number[];
  /** Of a world with grains: where they lie, why they did not settle, and whether they were still moving. */
  readonly bed?: Bed;
  readonly failure?: Status | undefined;
  readonly startedUnsettled?: boolean;
}

export const unfinished = (backend: Device['backend']): BackendError =>
  new BackendError(`The ${backend} backend returned worlds that it had not finished. Try the other backend.`);

export class Batch<Initial extends InitialWorld = InitialWorld> {
  /** By world. They gain a stop with each `stepTo`. */
  readonly outputs: readonly WorldOutputs[];
  private readonly recording: Recording;

  constructor(
    readonly worlds: readonly Initial[],
    private readonly device: DeviceBatch,
    private readonly context: Device & { readonly topology: Topology; readonly layout: WorldLayout },
    private readonly signal: AbortSignal | undefined,
  ) {
    this.recording = new Recording(context.layout, context.topology, worlds.length);
    this.outputs = worlds.map(({ world, origin }, i) => new WorldOutputs(this.recording, i, world, origin));
  }

  /** Advances every world until so many steps are over since time 0, and reads its outputs. */
  async stepTo(step: number): Promise<void> {
    await this.device.advance(step, this.signal);
    this.recording.add(step, await this.device.outputs());
    if (this.outputs.some(({ reached }) => reached !== step)) throw unfinished(this.context.backend);
  }

  /** Parts of the particle arrays, by world and then range. They hold until the next call. */
  read(ranges: readonly ArrayRange[]): Promise<Float32Array[][]> {
    return this.device.read(ranges);
  }
}

/** What to do with worlds once they are loaded. */
export interface Job<Initial extends InitialWorld, Observed> {
  readonly schedule: Schedule;
  /** Steps and reads a batch, and gives something for each of its worlds. */
  readonly interact: (batch: Batch<Initial>) => Promise<readonly Observed[]>;
  /** As in `BatchInputs`. */
  readonly stops: readonly number[];
  readonly signal: AbortSignal | undefined;
}

/** A world that has been simulated. */
export interface Simulated<Initial extends InitialWorld = InitialWorld, Observed = unknown> {
  readonly initial: Initial;
  readonly outputs: WorldOutputs;
  /** Whether a solver did not converge, even with more work. */
  readonly isUnconverged: boolean;
  /** What the caller's callback gave for it. */
  readonly observed: Observed;
}

/** Called at each recorded step. It gives something for each world. */
export type OnStop<Initial extends InitialWorld, Observed> = (
  batch: Batch<Initial>,
  isLast: boolean,
) => Promise<readonly Observed[]>;

/** As `Simulator.simulate`. */
export type Simulate = <Initial extends InitialWorld, Observed>(
  worlds: readonly Initial[],
  schedule: Schedule,
  signal?: AbortSignal,
  onStop?: OnStop<Initial, Observed>,
) => Promise<Simulated<Initial, Observed[]>[]>;

/** A world's particles at one step. It holds until the batch is next read or stepped. */
export interface ParticleFrame {
  /** In the order of the model's. */
  measures(): number[];
  /** As `Rollout.particles` and `Rollout.surfaces`. */
  particles(): Float64Array;
  surfaces?(): readonly Surface[] | undefined;
}

/** What grains or points add to a simulator of rigid bodies. */
export interface ParticleSystem<Initial extends InitialWorld = InitialWorld> {
  readonly routine: RoutineProgram;
  /** About how many particles a world steps. */
  readonly count: number;
  readonly capacity: ParticleCapacity;
  /** What these worlds are expected to need, where that varies too much to be kept from batch to batch. */
  capacityFor?(worlds: readonly Initial[]): ParticleCapacity | undefined;
  extension(capacity: ParticleCapacity, device: Device): Extension;
  /** Puts the particles of each world in place. Grains are simulated until they settle. */
  initialize(
    worlds: readonly World[],
    schedule: Schedule,
    simulate: Simulate,
    signal?: AbortSignal,
  ): Promise<Initial[]>;
  /** Does now what many worlds like this one will share. */
  prepare?(world: World, schedule: Schedule, simulate: Simulate, signal?: AbortSignal): Promise<unknown>;
  frames(batch: Batch<Initial>): Promise<ParticleFrame[]>;
  /** Whether the particles' own solver, if they have one, has not converged. */
  isUnconverged?(outputs: WorldOutputs): boolean;
}

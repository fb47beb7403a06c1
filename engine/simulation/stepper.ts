/**
 * Worlds that a caller steps, reads, controls and copies. The host holds their memory, and lends it to a backend for each call.
 * A call replaces that memory only once it has succeeded, so one that is cancelled, crashes or overflows a buffer has changed
 * nothing.
 */

import { type Backend, type BatchRunner, type Device, unlessTooLarge } from '../kernel/backend.ts';
import { encodeRows, type WorldLayout } from '../kernel/binding.ts';
import { struct } from '../kernel/index.ts';
import { LANES } from '../kernel/ir.ts';
import { planArticulations } from '../physics/articulation/codec.ts';
import { treeOf } from '../physics/articulation/tree.ts';
import { type ContactCapacity, grownAfter, hasOverflowed, NO_PARTICLES } from '../physics/capacity.ts';
import { monitorFeaturesOf } from '../physics/monitors/codec.ts';
import { monitored } from '../physics/monitors/monitors.ts';
import { originOf, Recording, settingsOf, WorldOutputs } from '../physics/rigid/codec.ts';
import { WorldEncoder } from '../physics/rigid/encoder.ts';
import { type Extension, featuresOf, RigidPlan } from '../physics/rigid/plan.ts';
import { HALTS, type Halt, progress } from '../physics/rigid/state.ts';
import {
  CALLER,
  CallSettings,
  contactImpulses,
  driveControls,
  STARTS,
  servoControls,
  steppingProgram,
  worldClock,
} from '../physics/rigid/stepping.ts';
import type { Schedule, Topology, World } from '../world.ts';
import { type InitialWorld, unfinished } from './batch.ts';
import { copyVelocities, type WritableWorld } from './controls.ts';
import { type MemoryPlan, type PackedWorld, packInputs, WorldMemory, WorldWords } from './world-memory.ts';

/** A world on its own, at some step. */
export interface SavedWorld extends Pick<InitialWorld, 'world' | 'origin'> {
  readonly packed: PackedWorld;
  /** With the velocities at the time of the poses. Absent until a world that was given its state has been read. */
  readonly outputs: Float32Array | undefined;
}

const programOf = (topology: Topology) =>
  steppingProgram(
    featuresOf(topology),
    topology.monitors ? monitored(CALLER, monitorFeaturesOf(topology)) : CALLER,
  );

const AT_TIME_ZERO = [
  encodeRows(worldClock, [{ steps: 0, stepsLeft: 0, start: STARTS.drawn, effortFrom: -1, restarts: 0 }]),
];

/** A topology's stepping program, ready on a backend. Any number of batches may share it. */
export class Stepper implements Device {
  readonly backend: Device['backend'];
  readonly adapter: string | undefined;
  readonly memoryPlan: MemoryPlan;
  private readonly encoder: WorldEncoder;

  private constructor(
    readonly topology: Topology,
    readonly plan: RigidPlan,
    { backend, adapter }: Device,
    readonly runner: BatchRunner,
  ) {
    [this.backend, this.adapter] = [backend, adapter];
    const [bodies, { servo: servos }] = [topology.bodies.length, planArticulations(topology).sizes];
    const extension: Extension = {
      records: [
        [worldClock, 1],
        [contactImpulses, bodies],
      ],
      inputs: [
        [driveControls, bodies],
        [servoControls, servos],
      ],
    };
    const program = programOf(topology);
    this.memoryPlan = {
      program,
      layout: plan.layout([extension]),
      pairs: plan.pairCount,
      dofs: treeOf(topology).dofs.length,
      groupSize: backend === 'cpu' ? LANES : 1,
      bind: (capacity) => plan.bind(program, capacity, [extension]),
    };
    this.encoder = new WorldEncoder(topology, this.layout);
  }

  static async open(topology: Topology, backend: Backend): Promise<Stepper> {
    const { runner, ...device } = await backend.openProgram(programOf(topology));
    try {
      const [plan] = await Promise.all([RigidPlan.of(topology), runner.ready]);
      return new Stepper(topology, plan, device, runner);
    } catch (error) {
      await runner.dispose();
      throw error;
    }
  }

  get layout(): WorldLayout {
    return this.memoryPlan.layout;
  }

  /** A world at time 0. */
  start(world: World, schedule: Schedule): SavedWorld {
    const origin = originOf(this.topology, world);
    const inputs = new Float32Array(this.encoder.encode({ world, origin, contents: AT_TIME_ZERO }, schedule));
    return { world, origin, packed: packInputs(inputs), outputs: undefined };
  }

  dispose(): Promise<void> {
    return this.runner.dispose();
  }
}

/** The worlds from `from` up to `to`, which go to the backend together. */
interface Chunk {
  readonly from: number;
  readonly to: number;
}

/** A chunk's memory after a call's steps, and its outputs after the look ahead that follows them. */
interface Advanced extends Chunk {
  readonly after: Float32Array;
  readonly ahead: Float32Array;
}

/** One world's words, of those that a chunk has for each. */
function partOf(words: Float32Array, { from, to }: Chunk, world: number): Float32Array {
  const size = words.length / (to - from);
  return words.subarray((world - from) * size, (world - from + 1) * size);
}

/** The most words in a chunk on the CPU, so that its copies stay in the cache. */
const CHUNK_WORDS = 2 ** 17;

const CALL_ARGUMENTS = struct(CallSettings);

/** Only one call may be under way at a time. */
export class SteppedWorlds {
  private memory: WorldMemory;
  private readonly worlds: Omit<SavedWorld, 'packed'>[] = [];

  constructor(
    private readonly stepper: Stepper,
    private readonly schedule: Schedule,
    worlds: readonly SavedWorld[],
    capacity: ContactCapacity = stepper.plan.contactCapacity,
  ) {
    this.memory = new WorldMemory(stepper.memoryPlan, capacity, worlds.length);
    this.restore(new Map(worlds.entries()));
  }

  save(world: number): SavedWorld {
    return { ...this.worlds[world], packed: this.memory.pack(world) };
  }

  restore(saved: ReadonlyMap<number, SavedWorld>): void {
    this.memory = this.memory.with(new Map(Array.from(saved, ([world, { packed }]) => [world, packed])));
    for (const [i, { world, origin, outputs }] of saved) this.worlds[i] = { world, origin, outputs };
  }

  /** A view, through which controls are written. It holds until the next step or restoration. */
  at(world: number): WritableWorld {
    const { world: drawn, origin } = this.worlds[world];
    return { world: drawn, origin, memory: this.memory.world(world) };
  }

  async step(count: number, signal?: AbortSignal): Promise<void> {
    this.prepareRestarts();
    for (const chunk of await this.advance(count, signal)) {
      this.memory.wordsOf(chunk.from, chunk.to).set(chunk.after);
      for (let world = chunk.from; world < chunk.to; world++) this.keepOutputs(chunk, world);
    }
  }

  /** Makes sure that every world has its outputs. */
  async observe(signal?: AbortSignal): Promise<void> {
    if (this.worlds.every(({ outputs }) => outputs)) return;
    for (const chunk of await this.advance(0, signal))
      for (let world = chunk.from; world < chunk.to; world++)
        if (!this.worlds[world].outputs) this.keepOutputs(chunk, world);
  }

  /** After `observe`. */
  outputsOf(index: number): WorldOutputs {
    const { layout, topology } = this.stepper;
    const { world, origin, outputs: frame = new Float32Array() } = this.worlds[index];
    const recording = new Recording(layout, topology, 1);
    // At stop 0 the state is reported as it was drawn.
    recording.add(new WorldWords(frame, layout).get(worldClock).start === STARTS.drawn ? 0 : 1, frame);
    return new WorldOutputs(recording, 0, world, origin);
  }

  /**
   * A kick spans the halves of two steps, and cannot give each its own control: a contact may resist the mean of two forces
   * where it would yield to the second. So where a control has changed, leapfrog starts again from the velocities that were read.
   */
  private prepareRestarts(): void {
    const { topology, layout, plan } = this.stepper;
    if (!plan.features.isSecondOrder) return;
    for (const [world, { outputs }] of this.worlds.entries()) {
      const memory = this.memory.world(world);
      const { restarts, start } = memory.get(worldClock);
      if (outputs && restarts && start === STARTS.stepped)
        copyVelocities(topology, new WorldWords(outputs, layout), memory);
    }
  }

  /** The look ahead gives the velocities. Whether a world failed, and what touched it, belong to the steps alone. */
  private keepOutputs(chunk: Advanced, world: number): void {
    const { layout, topology } = this.stepper;
    const [after, outputs] = [partOf(chunk.after, chunk, world), partOf(chunk.ahead, chunk, world)];
    for (const [array, rows] of [
      [progress, 1],
      [contactImpulses, topology.bodies.length],
    ] as const) {
      const start = layout.wordOf(array);
      for (let word = start; word < start + rows * array.info.stride; word++) outputs[word] = after[word];
    }
    const { world: drawn, origin } = this.worlds[world];
    // A view would keep its whole chunk alive for as long as the world is saved.
    this.worlds[world] = { world: drawn, origin, outputs: outputs.slice() };
  }

  /**
   * Steps a copy of the memory. If a world overflows a buffer, all go again with more capacity. If its solver does not converge,
   * its chunk goes again with more work from that step on, so that no result depends on how the steps are divided into calls.
   */
  private async advance(count: number, signal: AbortSignal | undefined): Promise<Advanced[]> {
    for (;;) {
      const runs = this.chunks().map((chunk) => this.converge(chunk, count, signal));
      await Promise.allSettled(runs);
      const done = await unlessTooLarge(Promise.all(runs));
      signal?.throwIfAborted();
      if (!done) continue;
      const halts = new Set(done.flatMap((chunk) => this.haltsIn(chunk.ahead, chunk)));
      if (![...halts].some(hasOverflowed)) return done;
      const { capacity } = this.memory;
      const grown = grownAfter(halts, { ...NO_PARTICLES, ...capacity }, this.stepper.plan.pairCount);
      this.memory = this.memory.resized({ ...capacity, ...grown });
    }
  }

  /** By world, from a chunk's memory or its outputs. */
  private progressIn(words: Float32Array, { from, to }: Chunk, field: 'halt' | 'reached'): number[] {
    const [size, start] = [
      words.length / (to - from),
      this.stepper.layout.wordOf(progress) + progress.offsets[field],
    ];
    return Array.from({ length: to - from }, (_, i) => words[i * size + start]);
  }

  private haltsIn(words: Float32Array, chunk: Chunk): Halt[] {
    return this.progressIn(words, chunk, 'halt').map((halt) => HALTS[halt]);
  }

  private async converge(chunk: Chunk, count: number, signal: AbortSignal | undefined): Promise<Advanced> {
    const wordsOf = (words: Float32Array, world: number) =>
      new WorldWords(partOf(words, chunk, world), this.stepper.layout);
    for (let inputs = this.memory.wordsOf(chunk.from, chunk.to); ; ) {
      const done = await this.run(chunk, inputs, count, signal);
      const failures = this.haltsIn(done.after, chunk)
        .flatMap((halt, i) => (halt === 'unconverged' ? [chunk.from + i] : []))
        .map((world) => ({ world, ...wordsOf(done.after, world).get(worldClock) }))
        .filter(({ effortFrom }) => effortFrom < 0);
      if (failures.length === 0) return done;
      inputs = inputs.slice();
      for (const { world, steps } of failures)
        wordsOf(inputs, world).set(worldClock, 0, { effortFrom: steps });
    }
  }

  private run(
    chunk: Chunk,
    inputs: Float32Array<ArrayBuffer>,
    count: number,
    signal: AbortSignal | undefined,
  ) {
    const { runner, backend } = this.stepper;
    const { binding } = this.memory;
    const settings: number[] = [];
    CALL_ARGUMENTS.encode({ ...settingsOf(this.schedule), count }, settings);
    return runner.run(
      { binding, inputs, width: 0, settings, stops: [count, count + 1], memoryAt: count },
      async (device): Promise<Advanced> => {
        await device.advance(count, signal);
        const after = await device.outputs();
        await device.advance(count + 1, signal);
        const ahead = await device.outputs();
        if (this.progressIn(ahead, chunk, 'reached').some((step) => step !== count + 1))
          throw unfinished(backend);
        return { ...chunk, after, ahead };
      },
      signal,
    );
  }

  /** Whole groups, and enough chunks to keep every thread busy. */
  private chunks(): Chunk[] {
    const { runner, backend, memoryPlan } = this.stepper;
    const { binding, count } = this.memory;
    const wanted =
      backend === 'cpu'
        ? Math.min(CHUNK_WORDS / binding.worldSize, count / (runner.concurrency ?? 1))
        : runner.capacity(binding);
    const size = Math.ceil(wanted / memoryPlan.groupSize) * memoryPlan.groupSize;
    return Array.from({ length: Math.ceil(count / size) }, (_, i) => ({
      from: i * size,
      to: Math.min(count, (i + 1) * size),
    }));
  }
}

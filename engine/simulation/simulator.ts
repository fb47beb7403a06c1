/**
 * Simulates worlds of one topology on a backend: rigid bodies, with joints, particles and a controller if it has them.
 * Sampling, surrogates, grasps, calibration and queue workers all go through it, by one of two ways in:
 *
 *   rollOut    takes worlds and gives their rollouts
 *   simulate   takes initialised worlds, and gives their raw outputs at each stop (a step at which states are recorded)
 *
 * Worlds that a caller steps and controls have no end to be run again to, and are left to stepper.ts.
 *
 * A world's memory is a set of named arrays. The `RigidPlan` sizes those of the bodies, and an `Extension` adds those of
 * particles or a controller. The `WorldLayout` places the arrays that the host can reach, whose first values are
 * `Contents`. A `Binding` places all of them, for one capacity.
 */

import { type Backend, type Device, type OpenedRunner, unlessTooLarge } from '../kernel/backend.ts';
import type { Binding, Contents, WorldLayout } from '../kernel/binding.ts';
import type { Program } from '../kernel/ir.ts';
import type { Model } from '../model.ts';
import { type Capacity, grownAfter, hasOverflowed, NO_PARTICLES } from '../physics/capacity.ts';
import { monitorFeaturesOf } from '../physics/monitors/codec.ts';
import { monitored } from '../physics/monitors/monitors.ts';
import {
  argumentsOf,
  encodeWorld,
  originOf,
  type StepSettings,
  settingsOf,
  settingsTable,
  type WorldOutputs,
} from '../physics/rigid/codec.ts';
import { type Controller, KEYFRAMES } from '../physics/rigid/controller.ts';
import { type Extension, featuresOf, RigidPlan } from '../physics/rigid/plan.ts';
import { rigidProgram } from '../physics/rigid/step.ts';
import {
  type Rollout,
  recordedSteps,
  type Schedule,
  STATE_SIZE,
  type Topology,
  type World,
} from '../world.ts';
import {
  Batch,
  type InitialWorld,
  type Job,
  type ParticleFrame,
  type ParticleSystem,
  type Simulate,
  type Simulated,
} from './batch.ts';
import { Devices } from './devices.ts';
import { areFinite, type Condition, statusOf } from './faults.ts';
import { BatchSizer } from './pipeline.ts';
import { prospectOf, workloadOf } from './workload.ts';

export interface SimulatorOptions {
  /** By default bodies follow their keyframes. */
  readonly controller?: Controller;
  /** The memory that the controller needs. */
  readonly extension?: Extension;
  /** In place of those that the topology and the controller call for. */
  readonly program?: Program;
  readonly particles?: ParticleSystem;
  /** To start with. */
  readonly capacity?: Partial<Capacity> | undefined;
}

async function particlesOf(topology: Topology, controller: Controller): Promise<ParticleSystem | undefined> {
  const { grains, continuum } = topology;
  if (continuum) return (await import('./points.ts')).pointSystem(topology, continuum, controller);
  if (grains) return (await import('./grains.ts')).grainSystem(topology, grains, controller);
}

export class Simulator implements Device {
  readonly layout: WorldLayout;
  private readonly devices: Devices;
  private readonly sizer: BatchSizer;
  /** What worlds have needed so far. */
  private capacity: Capacity;
  /** Backends upload tables again whenever they are given another binding, so the last one of each is kept. */
  private readonly bound = new Map<Device['backend'], { readonly key: string; readonly binding: Binding }>();
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly topology: Topology,
    private readonly plan: RigidPlan,
    private readonly program: Program,
    opened: OpenedRunner,
    private readonly options: SimulatorOptions,
  ) {
    this.devices = new Devices(opened, prospectOf(plan.features, options.particles));
    const ofParticles = options.particles?.capacity ?? NO_PARTICLES;
    this.capacity = { ...plan.contactCapacity, ...ofParticles, ...options.capacity };
    this.layout = plan.layout(this.extensions(this.capacity, opened));
    this.sizer = new BatchSizer(this.layout.outputSize);
  }

  /** The topology's trees and fields are built while any workers get the program ready. */
  static async open(
    topology: Topology,
    backend: Backend,
    options: SimulatorOptions = {},
  ): Promise<Simulator> {
    const { controller: own = KEYFRAMES } = options;
    const controller = topology.monitors ? monitored(own, monitorFeaturesOf(topology)) : own;
    const particles = options.particles ?? (await particlesOf(topology, controller));
    const program = particles?.routine ?? options.program ?? rigidProgram(featuresOf(topology), controller);
    const opened = particles
      ? await backend.openRoutine(particles.routine, particles.count)
      : await backend.openProgram(program);
    try {
      const [plan] = await Promise.all([RigidPlan.of(topology), opened.runner.ready]);
      return new Simulator(topology, plan, program, opened, { ...options, particles });
    } catch (error) {
      await opened.runner.dispose();
      throw error;
    }
  }

  /** Where the worlds so far were simulated. */
  get backend(): Device['backend'] {
    return this.devices.backend;
  }

  get adapter(): string | undefined {
    return this.devices.adapter;
  }

  /** What has gone wrong with a GPU. */
  get warnings(): readonly string[] {
    return this.devices.warnings;
  }

  /** The backend that the next batch is for. */
  get nextBackend(): Device['backend'] {
    return this.devices.main.backend;
  }

  /** Keep this many batches in flight. */
  get concurrency(): number {
    return this.devices.main.runner.concurrency ?? 1;
  }

  /** As in `BatchRunner`. */
  get kernelSeconds(): number | undefined {
    return this.devices.main.runner.kernelSeconds?.();
  }

  /** How many worlds to put in the next batch. */
  batchSize(schedule: Schedule): number {
    const { main, bestBatch } = this.devices;
    if (!this.options.particles) return this.sizer.next(schedule, main.backend);
    return bestBatch ?? main.runner.capacity(this.bind(main, this.capacity, settingsOf(schedule)));
  }

  /** The memory that a world takes on the backend. */
  bytesPerWorld(schedule: Schedule): number {
    const { worldSize, particleSize, counterSize } = this.bind(
      this.devices.main,
      this.capacity,
      settingsOf(schedule),
    );
    return Float32Array.BYTES_PER_ELEMENT * (worldSize + particleSize + counterSize);
  }

  /** Does now what all of a model's worlds will share, which any one draw tells. */
  async prepare({ world, draw, variates, schedule }: Model, signal?: AbortSignal): Promise<void> {
    const { particles } = this.options;
    await particles?.prepare?.(world(draw(variates.map(() => 1 / 3))), schedule, this.simulate, signal);
  }

  /** Makes worlds ready to be loaded. */
  async initialize(
    worlds: readonly World[],
    schedule: Schedule,
    signal?: AbortSignal,
  ): Promise<InitialWorld[]> {
    return (
      this.options.particles?.initialize(worlds, schedule, this.simulate, signal) ??
      worlds.map((world) => ({ world, origin: originOf(this.topology, world), contents: [] }))
    );
  }

  /** `observe` is shown the particles at each recorded step. */
  async rollOut<Observed = undefined>(
    worlds: readonly World[],
    schedule: Schedule,
    signal?: AbortSignal,
    observe?: (frame: ParticleFrame) => Observed,
  ): Promise<(Rollout & { readonly observed?: readonly Observed[] })[]> {
    const { particles } = this.options;
    const initial = await this.initialize(worlds, schedule, signal);
    if (!particles) {
      const simulated = await this.simulate(initial, schedule, signal);
      // Typed arrays are slow to allocate, so the batch shares one.
      const size = recordedSteps(schedule).length * this.topology.bodies.length * STATE_SIZE;
      const states = new Float64Array(worlds.length * size);
      return simulated.map((done, i) =>
        this.rolloutOf(done, undefined, states.subarray(i * size, (i + 1) * size)),
      );
    }

    const simulated = await this.simulate(initial, schedule, signal, async (batch, isLast) =>
      (await particles.frames(batch)).map((frame) => ({
        measures: frame.measures(),
        observed: observe ? [observe(frame)] : [],
        kept: isLast &&
          schedule.keepsParticles && { particles: frame.particles(), surfaces: frame.surfaces?.() },
      })),
    );
    return simulated.map((done) => ({
      ...this.rolloutOf(
        done,
        done.observed.map(({ measures }) => measures),
      ),
      ...done.observed.at(-1)?.kept,
      ...(observe && { observed: done.observed.flatMap(({ observed }) => observed) }),
    }));
  }

  /** Runs worlds to the end of a schedule, and calls `onStop` at each of its recorded steps. */
  readonly simulate: Simulate = (worlds, schedule, signal, onStop) => {
    const stops = recordedSteps(schedule);
    async function interact(batch: Parameters<NonNullable<typeof onStop>>[0]) {
      const byStop = [];
      for (const [i, step] of stops.entries()) {
        await batch.stepTo(step);
        if (onStop) byStop.push(await onStop(batch, i === stops.length - 1));
      }
      return byWorld(byStop, batch.worlds.length);
    }
    const job = { schedule, interact, stops, signal };
    const share = () =>
      this.devices.share(worlds, {
        run: (device, part) =>
          device.backend === 'cpu'
            ? this.sizer.timed(() => this.run(device, part, job))
            : this.run(device, part, job),
        workload: (some, samples) => ({
          ...workloadOf(some, samples, job, this.options.particles, (...args) => this.run(...args)),
          kind: this.kindOf(schedule),
        }),
      });
    if (!this.options.particles) return share();
    // A batch of particles has all the threads, or the whole device, to itself.
    const results = this.queue.then(share);
    this.queue = results.catch(() => {});
    return results;
  };

  /** A world's inputs. Those that are to be differenced must be `isSmooth`. */
  encode(initial: InitialWorld, schedule: Schedule, isSmooth = false): number[] {
    return this.layout.encode(this.contentsOf(initial, schedule, isSmooth));
  }

  /** How a world went. `read` are the numbers that its result was read as. */
  conditionOf(
    { initial, outputs, isUnconverged }: Simulated,
    ...read: (Float64Array | undefined)[]
  ): Condition {
    // A GPU may assume that NaN never occurs and drop the kernel's own check, so the host checks too.
    const allFinite = read.every((numbers) => !numbers || areFinite(numbers));
    return {
      status: initial.failure ?? statusOf(allFinite ? outputs.halt : 'diverged', isUnconverged),
      startedOverlapping: outputs.startedOverlapping,
      ...(initial.bed && { startedUnsettled: initial.startedUnsettled }),
    };
  }

  /** `ofParticles` has, by stop, the measures that come before those of the joints. The states go `into` any array given. */
  rolloutOf(simulated: Simulated, ofParticles?: readonly number[][], into?: Float64Array): Rollout {
    const { initial, outputs } = simulated;
    const states = outputs.states(into);
    const size = initial.world.bodies.length * STATE_SIZE;
    const measuresAt = (stop: number): number[] => [
      ...(ofParticles?.[stop] ?? []),
      ...outputs.jointMeasures(stop, states.subarray(stop * size)),
      ...outputs.monitored(stop),
    ];
    const measures =
      ofParticles || this.topology.joints?.length || this.topology.monitors
        ? Float64Array.from(outputs.stops.flatMap((_, stop) => measuresAt(stop)))
        : undefined;
    return Object.assign(
      this.conditionOf(simulated, states, measures),
      measures ? { states, measures } : { states },
    );
  }

  async dispose(): Promise<void> {
    if (this.options.particles) await this.queue;
    await this.devices.dispose();
  }

  /** Jobs of one kind have the same code, and about as much memory and as many steps. */
  private kindOf(schedule: Schedule): unknown {
    const settings = settingsOf(schedule);
    const { inputSize, particleSize, tables } = this.bind(this.devices.first, this.capacity, settings);
    const sizes = [inputSize, particleSize, tables.length, settings.steps];
    return [
      this.program.arrays.map(({ name }) => name),
      sizes.map((size) => Math.round(Math.log2(1 + size))),
    ];
  }

  /** Worlds in which a solver does not converge are run a second time, with more substeps and iterations. */
  private async run<Initial extends InitialWorld, Observed>(
    device: OpenedRunner,
    worlds: readonly Initial[],
    job: Job<Initial, Observed>,
  ): Promise<Simulated<Initial, Observed>[]> {
    const results = await this.runWithCapacity(device, worlds, job, settingsOf(job.schedule));
    const indices = [...results.keys()].filter((i) => results[i].isUnconverged);
    const unconverged = indices.map((i) => worlds[i]);
    const again = await this.runWithCapacity(device, unconverged, job, settingsOf(job.schedule, true));
    for (const [k, i] of indices.entries()) results[i] = again[k];
    return results;
  }

  /** Worlds that overflow a buffer are run again with a larger one, which later batches keep. */
  private async runWithCapacity<Initial extends InitialWorld, Observed>(
    device: OpenedRunner,
    worlds: readonly Initial[],
    job: Job<Initial, Observed>,
    settings: StepSettings,
  ): Promise<Simulated<Initial, Observed>[]> {
    const results: Simulated<Initial, Observed>[] = [];
    let capacity = { ...this.capacity, ...this.options.particles?.capacityFor?.(worlds) };
    for (let waiting = [...worlds.keys()]; waiting.length > 0; ) {
      const binding = this.bind(device, capacity, settings);
      const indices = waiting.slice(0, device.runner.capacity(binding));
      const batch = indices.map((i) => worlds[i]);
      const done = await unlessTooLarge(this.runBatch(device, batch, job, binding, settings));
      if (!done) continue;
      waiting = waiting.slice(indices.length);
      for (const [k, i] of indices.entries()) results[i] = done[k];

      const halts = done.map(({ outputs }) => outputs.halt);
      const grown = grownAfter(new Set(halts), capacity, this.plan.pairCount);
      capacity = { ...capacity, ...grown };
      for (const key of Object.keys(grown) as (keyof Capacity)[])
        this.capacity = { ...this.capacity, [key]: Math.max(this.capacity[key], capacity[key]) };
      waiting = waiting.concat(indices.filter((_, k) => hasOverflowed(halts[k])));
    }
    return results;
  }

  private runBatch<Initial extends InitialWorld, Observed>(
    { backend, runner }: OpenedRunner,
    worlds: readonly Initial[],
    { schedule, interact, stops, signal }: Job<Initial, Observed>,
    binding: Binding,
    settings: StepSettings,
  ): Promise<Simulated<Initial, Observed>[]> {
    const [{ topology, layout }, { particles }] = [this, this.options];
    const inputs = new Float32Array(worlds.length * binding.inputSize);
    worlds.forEach((world, i) => {
      if (world.inputs) inputs.set(world.inputs, i * binding.inputSize);
      else layout.write(this.contentsOf(world, schedule), inputs, i * binding.inputSize);
    });
    const isUnconverged = (outputs: WorldOutputs): boolean =>
      outputs.isUnconverged || (particles?.isUnconverged?.(outputs) ?? false);

    return runner.run(
      { binding, inputs, width: particles?.count ?? 0, settings: argumentsOf(settings), stops },
      async (device) => {
        for (const [i, { contents }] of worlds.entries())
          for (const [array, numbers] of contents)
            if (array.info.space !== 'world' && this.program.arrays.includes(array.info))
              device.write(i, array, numbers instanceof Float32Array ? numbers : Float32Array.from(numbers));
        const batch = new Batch(worlds, device, { backend, topology, layout }, signal);
        const observed = await interact(batch);
        return batch.outputs.map((outputs, i) => ({
          initial: worlds[i],
          outputs,
          isUnconverged: isUnconverged(outputs),
          observed: observed[i],
        }));
      },
      signal,
    );
  }

  private contentsOf(
    { world, origin, contents }: InitialWorld,
    schedule: Schedule,
    isSmooth = false,
  ): Contents[] {
    return encodeWorld(this.topology, world, schedule, origin, isSmooth).concat(contents);
  }

  private extensions(capacity: Capacity, device: Device): Extension[] {
    const { controller, extension, particles } = this.options;
    const record = controller?.observer.record;
    const observed: Extension = { records: record ? [[record, this.topology.bodies.length]] : [] };
    return [observed, extension ?? {}, particles?.extension(capacity, device) ?? {}];
  }

  /** A program takes its settings as arguments, and a routine from a table. */
  private bind(device: Device, capacity: Capacity, settings: StepSettings): Binding {
    const key = JSON.stringify([capacity, this.options.particles && settings]);
    const last = this.bound.get(device.backend);
    if (last?.key === key) return last.binding;
    const extensions = [...this.extensions(capacity, device), { tables: [settingsTable(settings)] }];
    const binding = this.plan.bind(this.program, capacity, extensions);
    this.bound.set(device.backend, { key, binding });
    return binding;
  }
}

const byWorld = <Item>(byStop: readonly (readonly Item[])[], count: number): Item[][] =>
  Array.from({ length: count }, (_, world) => byStop.map((items) => items[world]));

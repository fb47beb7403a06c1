/**
 * Simulates worlds of one topology on a backend: rigid bodies, with joints, particles and a controller if it has them.
 * Sampling, surrogates, grasps, calibration and queue workers all go through it, by one of two ways in:
 *
 *   rollOut    takes worlds and gives their rollouts
 *   simulate   takes initialised worlds, and gives their raw outputs at each stop (a step at which states are recorded)
 *
 * Worlds that a caller steps and controls have no end to be run again to, and are left to stepper.ts.
 *
 * devices.ts chooses where a batch runs, executor.ts runs it there, and rollouts.ts reads its worlds.
 */

import type { Backend, Device, OpenedRunner } from '../kernel/backend.ts';
import type { WorldLayout } from '../kernel/binding.ts';
import { type Program, WORD } from '../kernel/ir.ts';
import type { Model } from '../model.ts';
import { monitorFeaturesOf } from '../physics/monitors/codec.ts';
import { monitored } from '../physics/monitors/monitors.ts';
import { originOf } from '../physics/rigid/codec.ts';
import { type Controller, KEYFRAMES } from '../physics/rigid/controller.ts';
import { WorldEncoder } from '../physics/rigid/encoder.ts';
import { featuresOf, RigidPlan } from '../physics/rigid/plan.ts';
import { rigidProgram } from '../physics/rigid/step.ts';
import {
  type Rollout,
  recordedSteps,
  type Schedule,
  STATE_SIZE,
  type Topology,
  type World,
} from '../world.ts';
import type { InitialWorld, ParticleFrame, ParticleSystem, Simulate } from './batch.ts';
import { Devices, type DeviceUse } from './devices.ts';
import { Executor, type ExecutorOptions } from './executor.ts';
import { BatchSizer } from './pipeline.ts';
import { rolloutOf } from './rollouts.ts';
import { prospectOf, workloadOf } from './workload.ts';

export interface SimulatorOptions extends ExecutorOptions {
  /** In place of the one that the topology and the controller call for. */
  readonly program?: Program;
}

const NO_CONTENTS: InitialWorld['contents'] = [];

async function particlesOf(topology: Topology, controller: Controller): Promise<ParticleSystem | undefined> {
  const { grains, continuum } = topology;
  if (continuum) return (await import('./points.ts')).pointSystem(topology, continuum, controller);
  if (grains) return (await import('./grains.ts')).grainSystem(topology, grains, controller);
}

export class Simulator implements DeviceUse {
  readonly layout: WorldLayout;
  private readonly devices: Devices;
  private readonly executor: Executor;
  private readonly particles: ParticleSystem | undefined;
  private readonly sizer: BatchSizer;
  private readonly use: DeviceUse;
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly topology: Topology,
    plan: RigidPlan,
    program: Program,
    opened: OpenedRunner,
    options: SimulatorOptions,
  ) {
    this.particles = options.particles;
    this.devices = new Devices(opened, prospectOf(plan.features, options.particles));
    this.use = this.devices.watch();
    this.executor = new Executor(topology, plan, program, opened, options);
    this.layout = this.executor.layout;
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

  /** These three are of all its worlds so far. */
  get backend(): Device['backend'] {
    return this.use.backend;
  }

  get adapter(): string | undefined {
    return this.use.adapter;
  }

  get warnings(): readonly string[] {
    return this.use.warnings;
  }

  /** The same of its worlds from now on, for one of the many queries that it may serve. */
  watch(): DeviceUse {
    return this.devices.watch();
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
    if (!this.particles) return this.sizer.next(schedule, main.backend);
    return bestBatch ?? main.runner.capacity(this.executor.bindingOn(main, schedule));
  }

  /** The memory that a world takes on the backend. */
  bytesPerWorld(schedule: Schedule): number {
    const { worldSize, particleSize, counterSize } = this.executor.bindingOn(this.devices.main, schedule);
    return WORD * (worldSize + particleSize + counterSize);
  }

  /** Does now what all of a model's worlds will share, which any one draw tells. */
  async prepare({ world, draw, variates, schedule }: Model, signal?: AbortSignal): Promise<void> {
    await this.particles?.prepare?.(world(draw(variates.map(() => 1 / 3))), schedule, this.simulate, signal);
  }

  /** Makes worlds ready to be loaded. */
  async initialize(
    worlds: readonly World[],
    schedule: Schedule,
    signal?: AbortSignal,
  ): Promise<InitialWorld[]> {
    return (
      this.particles?.initialize(worlds, schedule, this.simulate, signal) ??
      worlds.map((world) => ({ world, origin: originOf(this.topology, world), contents: NO_CONTENTS }))
    );
  }

  /** `observe` is shown the particles at each recorded step. */
  async rollOut<Observed = undefined>(
    worlds: readonly World[],
    schedule: Schedule,
    signal?: AbortSignal,
    observe?: (frame: ParticleFrame) => Observed,
  ): Promise<(Rollout & { readonly observed?: readonly Observed[] })[]> {
    const { particles } = this;
    const initial = await this.initialize(worlds, schedule, signal);
    if (!particles) {
      const simulated = await this.simulate(initial, schedule, signal);
      // Typed arrays are slow to allocate, so the batch shares one.
      const size = recordedSteps(schedule).length * this.topology.bodies.length * STATE_SIZE;
      const states = new Float64Array(worlds.length * size);
      return simulated.map((done, i) =>
        rolloutOf(done, undefined, states.subarray(i * size, (i + 1) * size)),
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
      ...rolloutOf(
        done,
        done.observed.map(({ measures }) => measures),
      ),
      ...done.observed.at(-1)?.kept,
      ...(observe && { observed: done.observed.flatMap(({ observed }) => observed) }),
    }));
  }

  /** Runs worlds to the end of a schedule, and calls `onStop` at each of its recorded steps. */
  readonly simulate: Simulate = (worlds, schedule, signal, onStop) => {
    const { devices, executor, particles } = this;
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
      devices.share(worlds, {
        run: (device, part) =>
          device.backend === 'cpu'
            ? this.sizer.timed(() => executor.run(device, part, job))
            : executor.run(device, part, job),
        workload: (some, samples) => ({
          ...workloadOf(some, samples, job, particles, (...args) => executor.run(...args)),
          kind: executor.kindOn(devices.first, schedule),
        }),
      });
    if (!particles) return share();
    // A batch of particles has all the threads, or the whole device, to itself.
    const results = this.queue.then(share);
    this.queue = results.catch(() => {});
    return results;
  };

  /** A world's inputs. Those that are to be differenced must be `isSmooth`. */
  encode(initial: InitialWorld, schedule: Schedule, isSmooth = false): number[] {
    return Array.from(new WorldEncoder(this.topology, this.layout, isSmooth).encode(initial, schedule));
  }

  async dispose(): Promise<void> {
    await this.queue;
    await this.devices.dispose();
  }
}

const byWorld = <Item>(byStop: readonly (readonly Item[])[], count: number): Item[][] =>
  byStop[0]?.map((_, world) => byStop.map((items) => items[world])) ?? Array(count).fill([]);

/**
 * Runs worlds on one device: in as many batches as its memory calls for, and again where a buffer overflowed or a solver did
 * not converge.
 *
 * A world's memory is a set of named arrays. The `RigidPlan` sizes those of the bodies, and an `Extension` adds those of
 * particles or a controller. The `WorldLayout` places the arrays that the host can reach, whose first values are
 * `Contents`. A `Binding` places all of them, for one capacity.
 */

import { type Device, type DeviceBatch, type OpenedRunner, unlessTooLarge } from '../kernel/backend.ts';
import type { Binding, WorldLayout } from '../kernel/binding.ts';
import { type Program, WORD } from '../kernel/ir.ts';
import { type Capacity, grownAfter, hasOverflowed, NO_PARTICLES } from '../physics/capacity.ts';
import { argumentsOf, type StepSettings, settingsOf, settingsTable } from '../physics/rigid/codec.ts';
import type { Controller } from '../physics/rigid/controller.ts';
import { WorldEncoder } from '../physics/rigid/encoder.ts';
import type { Extension, RigidPlan } from '../physics/rigid/plan.ts';
import type { Schedule, Topology } from '../world.ts';
import { Batch, type InitialWorld, type Job, type ParticleSystem, type Simulated } from './batch.ts';

export interface ExecutorOptions {
  /** By default bodies follow their keyframes. */
  readonly controller?: Controller;
  /** The memory that the controller needs. */
  readonly extension?: Extension;
  /** In place of those that the topology calls for. */
  readonly particles?: ParticleSystem;
  /** To start with. */
  readonly capacity?: Partial<Capacity> | undefined;
}

/** Replaces some results by those of another run of their worlds. */
async function runAgain<Result extends Simulated>(
  results: Result[],
  isDue: (result: Result) => boolean,
  run: (worlds: Result['initial'][]) => Promise<Result[]>,
): Promise<Result[]> {
  const indices: number[] = [];
  for (let i = 0; i < results.length; i++) if (isDue(results[i])) indices.push(i);
  if (indices.length === 0) return results;
  const again = await run(indices.map((i) => results[i].initial));
  for (const [k, i] of indices.entries()) results[i] = again[k];
  return results;
}

export class Executor {
  readonly layout: WorldLayout;
  private readonly encoder: WorldEncoder;
  /** What worlds have needed so far. */
  private capacity: Capacity;
  /** Backends upload tables again whenever they are given another binding, so the last one of each is kept. */
  private readonly bound = new Map<Device['backend'], { readonly key: string; readonly binding: Binding }>();
  /** The inputs of batches that are over. Memory that is new takes several times as long to fill. */
  private readonly spare: WeakRef<ArrayBuffer>[] = [];

  constructor(
    private readonly topology: Topology,
    private readonly plan: RigidPlan,
    private readonly program: Program,
    device: Device,
    private readonly options: ExecutorOptions,
  ) {
    const ofParticles = options.particles?.capacity ?? NO_PARTICLES;
    this.capacity = { ...plan.contactCapacity, ...ofParticles, ...options.capacity };
    this.layout = plan.layout(this.extensions(this.capacity, device));
    this.encoder = new WorldEncoder(topology, this.layout);
  }

  /** For the capacity so far. */
  bindingOn(device: Device, schedule: Schedule): Binding {
    return this.bind(device, this.capacity, settingsOf(schedule));
  }

  /** Jobs of one kind have the same code, and about as much memory and as many steps. */
  kindOn(device: Device, schedule: Schedule): unknown {
    const { inputSize, particleSize, tables } = this.bindingOn(device, schedule);
    const sizes = [inputSize, particleSize, tables.length, settingsOf(schedule).steps];
    return [
      this.program.arrays.map(({ name }) => name),
      sizes.map((size) => Math.round(Math.log2(1 + size))),
    ];
  }

  /** Worlds in which a solver does not converge are run a second time, with more substeps and iterations. */
  async run<Initial extends InitialWorld, Observed>(
    device: OpenedRunner,
    worlds: readonly Initial[],
    job: Job<Initial, Observed>,
  ): Promise<Simulated<Initial, Observed>[]> {
    return runAgain(
      await this.runWithCapacity(device, worlds, job, settingsOf(job.schedule)),
      ({ isUnconverged }) => isUnconverged,
      (unconverged) => this.runWithCapacity(device, unconverged, job, settingsOf(job.schedule, true)),
    );
  }

  /** Worlds that overflow a buffer are run again with a larger one, which later batches keep. */
  private async runWithCapacity<Initial extends InitialWorld, Observed>(
    device: OpenedRunner,
    worlds: readonly Initial[],
    job: Job<Initial, Observed>,
    settings: StepSettings,
    first: Capacity = { ...this.capacity, ...this.options.particles?.capacityFor?.(worlds) },
  ): Promise<Simulated<Initial, Observed>[]> {
    const isOverflowed = ({ outputs }: Simulated): boolean => hasOverflowed(outputs.halt);
    let [results, capacity]: [Simulated<Initial, Observed>[], Capacity] = [[], first];
    while (results.length < worlds.length) {
      const binding = this.bind(device, capacity, settings);
      const batch = worlds.slice(results.length, results.length + device.runner.capacity(binding));
      const done = (await unlessTooLarge(this.runBatch(device, batch, job, binding, settings))) ?? [];
      results = results.concat(done);

      const halts = new Set(done.filter(isOverflowed).map(({ outputs }) => outputs.halt));
      const grown = grownAfter(halts, capacity, this.plan.pairCount);
      capacity = { ...capacity, ...grown };
      for (const key of Object.keys(grown) as (keyof Capacity)[])
        this.capacity = { ...this.capacity, [key]: Math.max(this.capacity[key], capacity[key]) };
    }
    return runAgain(results, isOverflowed, (some) =>
      this.runWithCapacity(device, some, job, settings, capacity),
    );
  }

  private async runBatch<Initial extends InitialWorld, Observed>(
    { backend, runner }: OpenedRunner,
    worlds: readonly Initial[],
    { schedule, interact, stops, signal }: Job<Initial, Observed>,
    binding: Binding,
    settings: StepSettings,
  ): Promise<Simulated<Initial, Observed>[]> {
    const [{ topology, layout }, { particles }] = [this, this.options];
    const inputs = this.inputsOf(worlds, schedule, binding);
    const results = await runner.run(
      { binding, inputs, width: particles?.count ?? 0, settings: argumentsOf(settings), stops },
      async (device) => {
        if (particles) this.loadParticles(worlds, device);
        const batch = new Batch(worlds, device, { backend, topology, layout }, signal);
        const observed = await interact(batch);
        return batch.outputs.map((outputs, i) => ({
          initial: worlds[i],
          outputs,
          isUnconverged: outputs.isUnconverged || (particles?.isUnconverged?.(outputs) ?? false),
          observed: observed[i],
        }));
      },
      signal,
    );
    this.spare.push(new WeakRef(inputs.buffer));
    return results;
  }

  private inputsOf(worlds: readonly InitialWorld[], schedule: Schedule, { inputSize }: Binding) {
    const [spare, length] = [this.spare.pop()?.deref(), worlds.length * inputSize];
    const fits = spare && spare.byteLength >= length * WORD;
    const inputs = fits ? new Float32Array(spare, 0, length) : new Float32Array(length);
    for (let i = 0; i < worlds.length; i++)
      inputs.set(worlds[i].inputs ?? this.encoder.encode(worlds[i], schedule), i * inputSize);
    return inputs;
  }

  private loadParticles(worlds: readonly InitialWorld[], device: DeviceBatch): void {
    for (const [i, { contents }] of worlds.entries())
      for (const [array, numbers] of contents)
        if (array.info.space !== 'world' && this.program.arrays.includes(array.info))
          device.write(i, array, numbers instanceof Float32Array ? numbers : Float32Array.from(numbers));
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

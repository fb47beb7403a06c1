/** Rolls worlds out on a backend. */
import { BackendError } from '../src/errors.ts';
import type { Binding, Runner } from '../src/kernel/binding.ts';
import { LANES, type Program } from '../src/kernel/ir.ts';
import { encodeWorld, settingsOf, WorldOutputs } from '../src/physics/rigid/codec.ts';
import { type Capacity, RigidPlan } from '../src/physics/rigid/plan.ts';
import { rigidProgram } from '../src/physics/rigid/step.ts';
import { type Mechanism, type Rollout, recordedSteps, type Schedule, type World } from '../src/world.ts';
import { type Backend, type BackendOptions, openBackend } from './backend.ts';

/** A batch on the CPU should come back in about this long: soon enough to share work evenly between threads. */
const CPU_BATCH_MILLISECONDS = 40;
const GPU_BATCH = 32_768;
/** The most numbers that a batch may bring back, which bounds memory when trajectories are recorded. */
const MOST_OUTPUTS = 2 ** 20;

export class Simulator {
  readonly backend: 'cpu' | 'gpu';
  readonly adapter: string | undefined;
  /** Keep this many batches in flight. */
  readonly concurrency: number;
  private readonly runner: Runner;
  private room: { readonly capacity: Capacity; readonly binding: Binding };
  private worldsPerBatch: number;

  constructor(
    private readonly mechanism: Mechanism,
    private readonly plan: RigidPlan,
    private readonly program: Program,
    { name, adapter, runner }: Backend,
    capacity: Capacity,
  ) {
    this.backend = name;
    this.adapter = adapter;
    this.runner = runner;
    this.concurrency = runner.concurrency;
    this.room = { capacity, binding: plan.bind(program, capacity) };
    this.worldsPerBatch = name === 'gpu' ? GPU_BATCH : LANES;
  }

  /** How many worlds to put in the next batch. It follows how long the last ones took. */
  batchSize(schedule: Schedule): number {
    const affordable = MOST_OUTPUTS / (this.room.binding.outputSize * recordedSteps(schedule).length);
    const worlds = Math.min(this.worldsPerBatch, affordable);
    return worlds < LANES ? Math.ceil(worlds) : Math.floor(worlds / LANES) * LANES;
  }

  async rollOut(worlds: readonly World[], schedule: Schedule, signal?: AbortSignal): Promise<Rollout[]> {
    const started = performance.now();
    const outputs = await this.runWithRoom(worlds, schedule, signal);
    if (this.backend === 'cpu') {
      const fitting = (worlds.length * CPU_BATCH_MILLISECONDS) / (performance.now() - started);
      this.worldsPerBatch = Math.max(LANES, Math.min(fitting, 2 * this.worldsPerBatch));
    }
    return outputs.map((output, i) => output.toRollout(this.mechanism, worlds[i]));
  }

  dispose(): Promise<void> {
    return this.runner.dispose();
  }

  /** Worlds that run out of room for contacts are run again with more, which later batches keep. */
  private async runWithRoom(
    worlds: readonly World[],
    schedule: Schedule,
    signal?: AbortSignal,
  ): Promise<WorldOutputs[]> {
    const { room } = this;
    const outputs = await this.run(room.binding, worlds, schedule, signal);
    const cramped = outputs.flatMap((output, i) => (output.halt.startsWith('out-of') ? [i] : []));
    if (cramped.length === 0) return outputs;

    if (room === this.room) {
      const capacity = this.plan.grow(room.capacity, new Set(outputs.map(({ halt }) => halt)));
      this.room = { capacity, binding: this.plan.bind(this.program, capacity) };
    }
    const again = await this.runWithRoom(
      cramped.map((i) => worlds[i]),
      schedule,
      signal,
    );
    for (const [k, i] of cramped.entries()) outputs[i] = again[k];
    return outputs;
  }

  private async run(
    binding: Binding,
    worlds: readonly World[],
    schedule: Schedule,
    signal?: AbortSignal,
  ): Promise<WorldOutputs[]> {
    const inputs = new Float32Array(worlds.length * binding.inputSize);
    for (const [i, world] of worlds.entries())
      inputs.set(encodeWorld(this.mechanism, world, schedule), i * binding.inputSize);
    const stops = recordedSteps(schedule);
    const numbers = await this.runner.run(binding, { inputs, stops, settings: settingsOf(schedule) }, signal);

    const size = stops.length * binding.outputSize;
    const outputs = worlds.map((_, i) => new WorldOutputs(numbers.subarray(i * size, (i + 1) * size), stops));
    if (outputs.every(({ complete }) => complete)) return outputs;
    throw new BackendError(
      `The ${this.backend} backend returned worlds that it had not finished. Try the other backend.`,
    );
  }
}

/** `capacity` is the room for contacts to start with. */
export async function openSimulator(
  mechanism: Mechanism,
  options: BackendOptions,
  capacity?: Capacity,
): Promise<Simulator> {
  const plan = await RigidPlan.of(mechanism);
  const program = rigidProgram(plan.features);
  return new Simulator(
    mechanism,
    plan,
    program,
    await openBackend(program, options),
    capacity ?? plan.firstCapacity,
  );
}

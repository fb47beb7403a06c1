/** Rolls worlds out on a backend. */
import { LANES } from '../src/kernel/ir.ts';
import { encodeWorld } from '../src/physics/rigid/codec.ts';
import { type Capacity, RigidPlan } from '../src/physics/rigid/plan.ts';
import { rigidProgram } from '../src/physics/rigid/step.ts';
import { type Mechanism, type Rollout, recordedSteps, type Schedule, type World } from '../src/world.ts';
import type { BackendOptions } from './backend.ts';
import { openStage, type Stage } from './stage.ts';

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
  private worldsPerBatch: number;

  constructor(
    private readonly mechanism: Mechanism,
    private readonly stage: Stage,
  ) {
    const { name, adapter, runner } = stage.backend;
    this.backend = name;
    this.adapter = adapter;
    this.concurrency = runner.concurrency;
    this.worldsPerBatch = name === 'gpu' ? GPU_BATCH : LANES;
  }

  /** How many worlds to put in the next batch. It follows how long the last ones took. */
  batchSize(schedule: Schedule): number {
    const affordable = MOST_OUTPUTS / (this.stage.binding.outputSize * recordedSteps(schedule).length);
    const worlds = Math.min(this.worldsPerBatch, affordable);
    return worlds < LANES ? Math.ceil(worlds) : Math.floor(worlds / LANES) * LANES;
  }

  async rollOut(worlds: readonly World[], schedule: Schedule, signal?: AbortSignal): Promise<Rollout[]> {
    const started = performance.now();
    const encode = (world: World): number[] => encodeWorld(this.mechanism, world, schedule);
    const outputs = await this.stage.run(worlds, encode, schedule, signal);
    if (this.backend === 'cpu') {
      const fitting = (worlds.length * CPU_BATCH_MILLISECONDS) / (performance.now() - started);
      this.worldsPerBatch = Math.max(LANES, Math.min(fitting, 2 * this.worldsPerBatch));
    }
    return outputs.map((output, i) => output.toRollout(this.mechanism, worlds[i]));
  }

  dispose(): Promise<void> {
    return this.stage.dispose();
  }
}

/** `capacity` is the room for contacts to start with. */
export async function openSimulator(
  mechanism: Mechanism,
  options: BackendOptions,
  capacity?: Capacity,
): Promise<Simulator> {
  const plan = await RigidPlan.of(mechanism);
  return new Simulator(mechanism, await openStage(plan, rigidProgram(plan.features), options, { capacity }));
}

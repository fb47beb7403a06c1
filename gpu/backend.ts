/** The WebGPU backend. A batch stays on the device from its first step to its last. */
import { BackendError } from '../engine/errors.ts';
import {
  type Backend,
  type BatchInputs,
  type BatchRunner,
  BatchTooLarge,
  type DeviceBatch,
} from '../engine/kernel/backend.ts';
import type { Binding } from '../engine/kernel/binding.ts';
import { entryOf, type Program } from '../engine/kernel/ir.ts';
import { isRoutine } from '../engine/kernel/routine.ts';
import { GpuBatch } from './batch.ts';
import { deviceFailure, LostSubmission, loadWebGpu, OutOfMemory, openDevice } from './device.ts';
import { keepIdle, takeIdle } from './idle.ts';
import { Pipelines } from './pipelines.ts';
import { KernelSequence, Scheduler } from './scheduler.ts';
import { StageSequence } from './stage-sequence.ts';

/** How often one batch may be lost before the loss is reported. */
const RETRIES = 2;
/** A loss may be announced just after the failure that it caused. */
const LOSS_NOTICE_MILLISECONDS = 10;

async function withBatch<Result>(
  pipelines: Pipelines,
  scheduler: Scheduler,
  inputs: BatchInputs,
  use: (batch: DeviceBatch) => Promise<Result>,
): Promise<Result> {
  const batch = await (async () => new GpuBatch(pipelines, scheduler, inputs))().catch(deviceFailure);
  return use(batch).finally(() => batch.destroy());
}

const schedulerOf = ({ program, compiled }: Pipelines): Scheduler =>
  new Scheduler(
    isRoutine(program) ? new KernelSequence(compiled.length) : new StageSequence(compiled.length - 1),
  );

/** A batch of no worlds, for a program. */
const emptyBatch = (program: Program): BatchInputs => ({
  binding: {
    tables: new Uint32Array(4),
    worldSize: 1,
    outputSize: 1,
    inputSize: 1,
    particleSize: 0,
    counterSize: 0,
  },
  inputs: new Float32Array(),
  width: 0,
  settings: entryOf(program)
    .parameters.slice(2)
    .map(() => 0),
});

async function compile(program: Program, device: GPUDevice): Promise<Pipelines> {
  try {
    const pipelines = await Pipelines.compile(program, device);
    // Some drivers finish compiling only at the first dispatch, which would pass for a slow step. A fault here
    // loses nothing, and if it lasts, the first batch meets it.
    if (!isRoutine(program))
      await withBatch(pipelines, schedulerOf(pipelines), emptyBatch(program), (batch) =>
        batch.advance(0),
      ).catch((error) => {
        pipelines.dropTables();
        if (!(error instanceof BackendError)) throw error;
      });
    return pipelines;
  } catch (error) {
    device.destroy();
    throw error;
  }
}

const wordsOf = ({ worldSize, particleSize, counterSize }: Binding): number =>
  worldSize + particleSize + counterSize;

/** Runs one batch at a time. It replays one that was lost, and takes smaller ones after any trouble. */
class GpuRunner implements BatchRunner {
  readonly concurrency: number;
  private readonly scheduler: Scheduler;
  private readonly recoveries: string[] = [];
  /** The most words that a batch is trusted with. */
  private maxWords = Infinity;
  private queue: Promise<unknown> = Promise.resolve();
  private disposal: Promise<void> | undefined;

  constructor(
    private pipelines: Pipelines,
    private readonly reopen: () => Promise<Pipelines>,
    private readonly release: (pipelines: Pipelines) => void,
  ) {
    // The host draws a program's next worlds while the device works on these.
    this.concurrency = isRoutine(pipelines.program) ? 1 : 2;
    this.scheduler = schedulerOf(pipelines);
  }

  warnings(): string[] {
    return [...this.recoveries];
  }

  capacity(binding: Binding): number {
    const trusted = Math.max(1, Math.floor(this.maxWords / wordsOf(binding)));
    return Math.min(trusted, this.pipelines.capacity(binding));
  }

  run<Result>(
    inputs: BatchInputs,
    use: (batch: DeviceBatch) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const result = this.queue.then(async () => {
      for (let losses = 1; ; losses++) {
        signal?.throwIfAborted();
        if (this.disposal) throw new BackendError('The GPU device has been disposed');
        try {
          return await withBatch(this.pipelines, this.scheduler, inputs, use);
        } catch (cause) {
          // Their upload may be what failed.
          this.pipelines.dropTables();
          signal?.throwIfAborted();
          await this.recover(cause, inputs, losses);
        }
      }
    });
    this.queue = result.catch(() => {});
    return result;
  }

  dispose(): Promise<void> {
    this.disposal ??= this.queue.then(() => this.release(this.pipelines));
    return this.disposal;
  }

  /** Returns if the batch is to be run again as it is. */
  private async recover(cause: unknown, { binding, inputs }: BatchInputs, losses: number): Promise<void> {
    const count = inputs.length / binding.inputSize;
    const halveBatches = (): void => {
      this.maxWords = Math.min(this.maxWords, (count * wordsOf(binding)) / 2);
    };
    await new Promise((resolve) => setTimeout(resolve, LOSS_NOTICE_MILLISECONDS));
    const { lost } = this.pipelines.monitor;
    if (lost === undefined && cause instanceof OutOfMemory && count > 1) {
      halveBatches();
      this.recoveries.push('The GPU ran out of memory, and went on with smaller batches.');
      throw new BatchTooLarge(cause.message, { cause });
    }
    const reason = lost ?? (cause instanceof LostSubmission ? cause.message : undefined);
    if (reason === undefined) throw cause;
    if (losses > RETRIES)
      throw new BackendError(`The GPU's work was lost ${losses} times (${reason}). Use the cpu backend.`, {
        cause,
      });
    this.recoveries.push(`The GPU lost a batch (${reason}), which was run again in shorter submissions.`);
    this.scheduler.shrink();
    if (losses > 1) halveBatches();
    if (lost !== undefined) this.pipelines = await this.reopen();
  }
}

/** For a program or a routine. Devices that come from `newDevice` are not kept for other runners. */
export async function openGpuRunner(program: Program, newDevice?: typeof openDevice): Promise<BatchRunner> {
  const open = async (): Promise<Pipelines> => compile(program, await (newDevice ?? openDevice)());
  if (newDevice) return new GpuRunner(await open(), open, ({ device }) => device.destroy());
  const gpu = await loadWebGpu();
  return new GpuRunner(takeIdle(program, gpu) ?? (await open()), open, (pipelines) =>
    keepIdle(pipelines, gpu),
  );
}

/** On the adapter that `findAdapter` named. */
export function gpuBackend(adapter: string): Backend {
  const open: Backend['openProgram'] = async (program) => ({
    backend: 'gpu',
    adapter,
    runner: await openGpuRunner(program),
  });
  return { openProgram: open, openRoutine: open, singleThreaded: () => gpuBackend(adapter) };
}

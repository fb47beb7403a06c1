/**
 * Runs programs in WebAssembly. A thread keeps nothing between jobs, so that any thread can take any job and no memory
 * need be shared. A batch therefore lives on the calling thread, and is run as a job.
 */
import type { BatchInputs, BatchRunner, DeviceBatch } from '../kernel/backend.ts';
import { type Binding, type Job, recordedSize } from '../kernel/binding.ts';
import type { Program } from '../kernel/ir.ts';
import { ProgramInstance } from './instance.ts';
import { compileProgram } from './module.ts';
import { ThreadPool } from './pool.ts';
import { inSlices } from './slices.ts';

/** Jobs handed to a worker at once, so that it has the next while the calling thread reads the last. */
const JOBS_PER_WORKER = 2;

/** Gives outputs by stop, then world. */
type RunJob = (binding: Binding, job: Job, signal?: AbortSignal) => Promise<Float32Array>;

/** The whole rollout of a batch is one job, which the first advance runs. */
function batchOf(
  runJob: RunJob,
  { binding, inputs, settings = [], stops = [], memoryAt }: BatchInputs,
): DeviceBatch {
  const count = inputs.length / binding.inputSize;
  let recorded: Float32Array | undefined;
  let [start, end] = [0, 0];
  return {
    write() {},
    read: async () => [],
    async advance(goal, signal) {
      recorded ??= await runJob(binding, { inputs, stops, memoryAt, settings }, signal);
      [start, end] = [end, end + count * recordedSize(binding, goal, memoryAt)];
    },
    outputs: async () => recorded?.subarray(start, end) ?? new Float32Array(),
  };
}

/** Runs jobs one after another. */
function onCallingThread(instance: ProgramInstance): RunJob {
  let queue: Promise<unknown> = Promise.resolve();
  return (binding, job, signal) => {
    const outputs = queue.then(() => inSlices(instance.run(binding, job), signal));
    queue = outputs.catch(() => {});
    return outputs;
  };
}

export async function openCpuProgramRunner(program: Program, threads: number): Promise<BatchRunner> {
  const executor =
    threads > 1
      ? await ThreadPool.start(threads, (assembler) => compileProgram(program, assembler))
      : new ProgramInstance(await compileProgram(program));
  const isPool = executor instanceof ThreadPool;
  const runJob = isPool ? executor.runJob.bind(executor) : onCallingThread(executor);
  return {
    concurrency: isPool ? threads * JOBS_PER_WORKER : 1,
    ready: isPool ? executor.ready : undefined,
    kernelSeconds: () => (isPool ? undefined : executor.seconds),
    capacity: () => Infinity,
    run: (inputs, use) => use(batchOf(runJob, inputs)),
    dispose: async () => (isPool ? executor.dispose() : undefined),
  };
}

/**
 * Runs programs in WebAssembly. A thread keeps nothing between jobs, so that any thread can take any job and no memory
 * need be shared. A batch therefore lives on the calling thread, and is advanced by jobs.
 */
import type { BatchInputs, BatchRunner, DeviceBatch } from '../kernel/backend.ts';
import type { Binding, Job } from '../kernel/binding.ts';
import type { Program } from '../kernel/ir.ts';
import { ProgramInstance } from './instance.ts';
import { compileProgram } from './module.ts';
import { ThreadPool } from './pool.ts';
import { inSlices } from './slices.ts';

/** Jobs handed to a worker at once, so that it has the next while the calling thread reads the last. */
const JOBS_PER_WORKER = 2;

/** Gives outputs by world, then stop. */
type RunJob = (binding: Binding, job: Job, signal?: AbortSignal) => Promise<Float32Array>;

/** The first `length` words of `count` rows, which start at `first` and lie `stride` apart. */
function gather(words: Float32Array, count: number, first: number, stride: number, length: number) {
  if (length === stride) return words;
  const rows = new Float32Array(count * length);
  for (let row = 0; row < count; row++)
    rows.set(words.subarray(first + row * stride, first + row * stride + length), row * length);
  return rows;
}

const NO_PARTICLES = { write() {}, read: async () => [] };

/** With its stops known, the whole rollout of a batch is one job. */
function plannedBatch(runJob: RunJob, given: BatchInputs, stops: readonly number[]): DeviceBatch {
  const { binding, inputs, settings = [] } = given;
  const { inputSize, outputSize } = binding;
  let [recorded, stop]: [Float32Array, number] = [new Float32Array(), -1];
  return {
    ...NO_PARTICLES,
    writeInputs: (world, word, numbers) => inputs.set(numbers, world * inputSize + word),
    async advance(_, signal) {
      if (++stop === 0) recorded = await runJob(binding, { inputs, stops, settings }, signal);
    },
    outputs: async () =>
      gather(recorded, inputs.length / inputSize, stop * outputSize, stops.length * outputSize, outputSize),
  };
}

/** Otherwise each advance is a job, which takes and gives back the worlds' whole memory. */
function steppedBatch(runJob: RunJob, { binding, inputs, settings = [] }: BatchInputs): DeviceBatch {
  const { inputSize, outputSize, worldSize } = binding;
  const whole: Binding = { ...binding, inputSize: worldSize, outputSize: worldSize };
  const count = inputs.length / inputSize;
  const memory = new Float32Array(count * worldSize);
  for (let world = 0; world < count; world++)
    memory.set(inputs.subarray(world * inputSize, (world + 1) * inputSize), world * worldSize);
  let from = 0;
  return {
    ...NO_PARTICLES,
    writeInputs: (world, word, numbers) => memory.set(numbers, world * worldSize + word),
    async advance(goal, signal) {
      memory.set(await runJob(whole, { inputs: memory.slice(), from, stops: [goal], settings }, signal));
      from = goal;
    },
    outputs: async () => gather(memory.slice(), count, 0, worldSize, outputSize),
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
    run: (inputs, use) =>
      use(inputs.stops ? plannedBatch(runJob, inputs, inputs.stops) : steppedBatch(runJob, inputs)),
    dispose: async () => (isPool ? executor.dispose() : undefined),
  };
}

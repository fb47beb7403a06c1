/** The buffers of a batch of worlds, and the commands that work on them. emit.ts gives their layout. */
import type { ArrayRange, BatchInputs, DeviceBatch } from '../engine/kernel/backend.ts';
import { type Binding, recordedSize, startOf } from '../engine/kernel/binding.ts';
import { type ArrayInfo, entryOf, type Program, WORD } from '../engine/kernel/ir.ts';
import { isRoutine } from '../engine/kernel/routine.ts';
import { COPY_SRC, checked, createBuffer, deviceFailure, MAP_READ, STORAGE, UNIFORM } from './device.ts';
import { WORKGROUP_SIZE } from './emit.ts';
import type { Pipelines } from './pipelines.ts';
import type { Dispatcher, Scheduler } from './scheduler.ts';

/** Commands that the host submits and then waits for. */
export interface Submission {
  readonly program: Program;
  readonly dispatches: number;
  /** The most threads in one dispatch, and the bytes of device memory that they work on. */
  readonly threads: number;
  readonly bytes: number;
}

/** The GPU experiment listens here. */
export const profiler: { onSubmission?: ((submission: Submission) => void) | undefined } = {};

type Copy = readonly [buffer: GPUBuffer, firstWord: number, words: number];

/** Turns rows of `width` numbers into columns, bit for bit. */
function transpose(rows: Float32Array, width: number): Float32Array<ArrayBuffer> {
  const height = rows.length / width;
  const words = new Int32Array(rows.buffer, rows.byteOffset, rows.length);
  const columns = new Int32Array(rows.length);
  for (let row = 0; row < height; row++) {
    for (let column = 0; column < width; column++)
      columns[column * height + row] = words[row * width + column];
  }
  return new Float32Array(columns.buffer);
}

export class GpuBatch implements DeviceBatch, Dispatcher {
  readonly advance: DeviceBatch['advance'];
  private readonly device: GPUDevice;
  private readonly binding: Binding;
  private readonly count: number;
  private readonly width: number;
  private readonly buffers: Parameters<Pipelines['bindGroup']>[1];
  private readonly group: GPUBindGroup;
  /** Dispatches that have not been submitted. */
  private pending: (readonly [pass: number, predicateOffset: number])[] = [];
  /** The words of each world that the present advance is to read back. */
  private recordedSize = 0;
  /** After the last advance, by word and then world. */
  private lastOutputs: Float32Array = new Float32Array();

  constructor(
    private readonly pipelines: Pipelines,
    scheduler: Scheduler,
    { binding, inputs, width, settings = [], memoryAt }: BatchInputs,
  ) {
    const { device } = pipelines;
    const count = inputs.length / binding.inputSize;
    [this.device, this.binding, this.count, this.width] = [device, binding, count, width];
    const storage = (wordsEach: number) => createBuffer(device, count * wordsEach, STORAGE | COPY_SRC);
    this.buffers = {
      // Three sizes, the first and last step, and the settings.
      batch: createBuffer(device, 5 + settings.length, UNIFORM),
      worlds: storage(binding.worldSize),
      particles: storage(binding.particleSize),
      counters: storage(binding.counterSize),
    };
    device.queue.writeBuffer(this.buffers.worlds, 0, transpose(inputs, binding.inputSize));
    this.group = pipelines.bindGroup(binding, this.buffers);
    const advance = scheduler(this, settings);
    this.advance = (goal, signal) => {
      this.recordedSize = recordedSize(binding, goal, memoryAt);
      return advance(goal, signal);
    };
  }

  write(world: number, { info }: { readonly info: ArrayInfo }, words: Float32Array<ArrayBuffer>): void {
    this.device.queue.writeBuffer(this.buffers.particles, this.particleWord(world, info) * WORD, words);
  }

  async outputs(): Promise<Float32Array> {
    return transpose(this.lastOutputs, this.count);
  }

  async read(ranges: readonly ArrayRange[]): Promise<Float32Array[][]> {
    const worlds = Array.from({ length: this.count }, (_, world) => world);
    const copies = worlds.flatMap((world) =>
      ranges.map(
        ([{ info }, records]): Copy => [
          this.buffers.particles,
          this.particleWord(world, info),
          records * info.stride,
        ],
      ),
    );
    const parts = await this.readBack(copies);
    return worlds.map((world) => parts.slice(world * ranges.length, (world + 1) * ranges.length));
  }

  destroy(): void {
    for (const buffer of Object.values(this.buffers)) buffer.destroy();
  }

  setArguments(args: readonly number[]): void {
    const { program } = this.pipelines;
    const sizes = [this.count, this.binding.particleSize, this.binding.counterSize];
    const integers = Int32Array.of(...sizes, ...args);
    const floats = new Float32Array(integers.buffer, sizes.length * WORD);
    if (!isRoutine(program))
      for (const [i, { type }] of entryOf(program).parameters.entries())
        if (type === 'float') floats[i] = args[i];
    this.device.queue.writeBuffer(this.buffers.batch, 0, integers);
  }

  dispatch(pass: number, conditions = 0, round = 0): void {
    this.pending.push([pass, this.pipelines.predicateOffset(conditions, round)]);
  }

  async flush(): Promise<void> {
    await this.submit(() => {});
    await this.device.queue.onSubmittedWorkDone().catch(deviceFailure);
  }

  async finish(): Promise<void> {
    [this.lastOutputs] = await this.readBack([[this.buffers.worlds, 0, this.count * this.recordedSize]]);
  }

  async readFlags(flags: ArrayInfo): Promise<Int32Array[]> {
    const { count } = this;
    const first = startOf(this.pipelines.program, this.binding, flags) * count;
    const [{ buffer }] = await this.readBack([[this.buffers.worlds, first, flags.stride * count]]);
    const words = new Int32Array(buffer);
    return Array.from({ length: count }, (_, world) =>
      Int32Array.from({ length: flags.stride }, (_, flag) => words[flag * count + world]),
    );
  }

  private particleWord(world: number, array: ArrayInfo): number {
    return world * this.binding.particleSize + startOf(this.pipelines.program, this.binding, array);
  }

  /** Submits the pending dispatches, followed by whatever `then` encodes. */
  private submit(then: (encoder: GPUCommandEncoder) => void): Promise<void> {
    const { device, count, width, buffers, pending } = this;
    const { program, passes } = this.pipelines;
    this.pending = [];
    profiler.onSubmission?.({
      program,
      dispatches: pending.length,
      threads: count * Math.max(width, 1),
      bytes: (isRoutine(program) ? buffers.particles : buffers.worlds).size,
    });
    const maxGroups = device.limits.maxComputeWorkgroupsPerDimension;
    const groupsFor = (threads: number): number =>
      Math.min(Math.ceil(Math.max(threads, 1) / WORKGROUP_SIZE), maxGroups);
    return checked(device, () => {
      const encoder = device.createCommandEncoder();
      const compute = encoder.beginComputePass();
      for (const [pass, predicateOffset] of pending) {
        const { pipeline, span } = passes[pass];
        compute.setPipeline(pipeline);
        compute.setBindGroup(0, this.group, [predicateOffset]);
        if (span) compute.dispatchWorkgroups(groupsFor(width), count);
        else compute.dispatchWorkgroups(groupsFor(count));
      }
      compute.end();
      then(encoder);
      device.queue.submit([encoder.finish()]);
    });
  }

  /** Submits the pending dispatches, and reads parts of the buffers as they leave them. */
  private async readBack(copies: readonly Copy[]): Promise<Float32Array[]> {
    let total = 0;
    const starts = copies.map(([, , words]) => {
      total += words;
      return total - words;
    });
    const staging = createBuffer(this.device, total, MAP_READ);
    try {
      await this.submit((encoder) => {
        for (const [i, [buffer, first, words]] of copies.entries())
          encoder.copyBufferToBuffer(buffer, first * WORD, staging, starts[i] * WORD, words * WORD);
      });
      // On a lost device everything above seems to succeed; mapping is what fails.
      await staging.mapAsync(MAP_READ).catch(deviceFailure);
      const all = new Float32Array(staging.getMappedRange().slice(0));
      return copies.map(([, , words], i) => all.subarray(starts[i], starts[i] + words));
    } finally {
      staging.destroy();
    }
  }
}

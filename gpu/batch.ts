/** The buffers of a batch of worlds, and the commands that work on them. emit.ts and shader.ts give their layout. */
import type { ArrayRange, BatchInputs, DeviceBatch } from '../engine/kernel/backend.ts';
import { recordedSize, startOf } from '../engine/kernel/binding.ts';
import { type ArrayInfo, entryOf, type Program, WORD } from '../engine/kernel/ir.ts';
import { isRoutine } from '../engine/kernel/routine.ts';
import { COPY_SRC, createBuffer, LostSubmission, MAP_READ, STORAGE, UNIFORM } from './device.ts';
import type { Pipelines } from './pipelines.ts';
import { CLOCK_WORDS, threadsPerWorld } from './program-shader.ts';
import { workgroupsFor } from './routine-shader.ts';
import type { Dispatcher, Order, Scheduler } from './scheduler.ts';
import { BATCH_FIELDS, REPORT_FIELDS, type Report } from './shader.ts';

/** Commands that the host submits together. */
export interface Submission {
  readonly program: Program;
  readonly dispatches: number;
  /** Whether the host had waited for all earlier ones, and so left the device with nothing to do. */
  readonly followsWait: boolean;
  /** The worlds of the batch, the most threads that they can use, and the bytes of device memory that they work on. */
  readonly worlds: number;
  readonly threads: number;
  readonly bytes: number;
}

/** The GPU experiment listens here. */
export const profiler: { onSubmission?: ((submission: Submission) => void) | undefined } = {};

type Copy = readonly [buffer: GPUBuffer, firstWord: number, words: number];

/** WebGPU's alignment for dynamic offsets. */
const TURN_BYTES = 256;

/** Outputs of up to so many words come back with every report, which spares a round trip after the last. */
const EAGER_OUTPUTS = 2 ** 16;

/** Rows that are transposed together: a cache line's worth. */
const BAND = 16;

/** Turns rows of `width` numbers into columns, bit for bit. */
function transpose(rows: Float32Array, width: number): Float32Array<ArrayBuffer> {
  const height = rows.length / width;
  const words = new Int32Array(rows.buffer, rows.byteOffset, rows.length);
  const columns = new Int32Array(rows.length);
  for (let first = 0; first < height; first += BAND) {
    const last = Math.min(first + BAND, height);
    for (let column = 0; column < width; column++)
      for (let row = first; row < last; row++) columns[column * height + row] = words[row * width + column];
  }
  return new Float32Array(columns.buffer);
}

export class GpuBatch implements DeviceBatch, Dispatcher {
  readonly count: number;
  readonly workgroups: number;
  private readonly device: GPUDevice;
  private readonly buffers;
  private readonly group: GPUBindGroup;
  private submissions = 0;
  private turn = 0;
  private list = 0;
  private goal = 0;
  /** By word and then world, if they came with the last report. */
  private lastOutputs: { readonly submission: number; readonly words?: Float32Array } = { submission: 0 };

  /** Any failure shows in the first submission. */
  constructor(
    private readonly pipelines: Pipelines,
    private readonly scheduler: Scheduler,
    private readonly given: BatchInputs,
  ) {
    const { device, shaders, layout } = pipelines;
    const { binding, inputs, width, settings = [] } = given;
    const count = inputs.length / binding.inputSize;
    const workgroups = Math.min(workgroupsFor(width), device.limits.maxComputeWorkgroupsPerDimension);
    [this.device, this.count, this.workgroups] = [device, count, workgroups];
    const storage = (words: number) => createBuffer(device, words, STORAGE | COPY_SRC);
    this.buffers = {
      batch: createBuffer(device, BATCH_FIELDS.length + settings.length, UNIFORM | COPY_SRC),
      worlds: storage(count * (binding.worldSize + shaders.spillSize)),
      particles: storage(count * binding.particleSize),
      counters: storage(count * binding.counterSize),
      report: storage(REPORT_FIELDS.length + shaders.kernels.length ** 2),
      cursors: storage((count + 2) * shaders.cursorSize),
      schedule: createBuffer(device, shaders.schedule.length, UNIFORM),
      turns: createBuffer(device, TURN_BYTES / WORD + 1, UNIFORM),
    };
    const { batch, worlds, particles, counters, report, cursors, schedule, turns } = this.buffers;
    device.queue.writeBuffer(worlds, 0, transpose(inputs, binding.inputSize));
    device.queue.writeBuffer(schedule, 0, shaders.schedule);
    device.queue.writeBuffer(turns, TURN_BYTES, Uint32Array.of(1));
    const tables = pipelines.tablesOf(binding);
    const resources = [
      ...[batch, worlds, tables, tables, particles, counters, report, cursors, schedule].map((buffer) => ({
        buffer,
      })),
      { buffer: turns, size: WORD },
    ];
    const entries = resources.map((resource, slot) => ({ binding: slot, resource }));
    this.group = device.createBindGroup({ layout, entries });
  }

  write(world: number, { info }: { readonly info: ArrayInfo }, words: Float32Array<ArrayBuffer>): void {
    this.device.queue.writeBuffer(this.buffers.particles, this.particleWord(world, info) * WORD, words);
  }

  advance(goal: number, signal?: AbortSignal): Promise<void> {
    this.goal = goal;
    return this.scheduler.advance(this, signal);
  }

  async outputs(): Promise<Float32Array> {
    return transpose(this.lastOutputs.words ?? (await this.submit([this.outputsCopy()]))[0], this.count);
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
    const parts = await this.submit(copies);
    return worlds.map((world) => parts.slice(world * ranges.length, (world + 1) * ranges.length));
  }

  destroy(): void {
    for (const buffer of Object.values(this.buffers)) buffer.destroy();
  }

  async dispatch(order: Order): Promise<Report> {
    const { report } = this.buffers;
    const eager = [this.outputsCopy()].filter(([, , words]) => words <= EAGER_OUTPUTS);
    const [answer, submission] = [
      this.submit([[report, 0, report.size / WORD], ...eager], order),
      this.submissions,
    ];
    const [{ buffer, byteOffset, length }, words] = await answer;
    // Answers need not come in order.
    if (submission > this.lastOutputs.submission) this.lastOutputs = { submission, words };
    const [spent, busy, finished, interrupted, dispatches, criticalPath, ...visits] = new Uint32Array(
      buffer,
      byteOffset,
      length,
    );
    return { spent, busy, finished, interrupted, dispatches, criticalPath, visits };
  }

  private outputsCopy(): Copy {
    const { binding, memoryAt } = this.given;
    return [this.buffers.worlds, 0, this.count * recordedSize(binding, this.goal, memoryAt)];
  }

  private particleWord(world: number, array: ArrayInfo): number {
    const { binding } = this.given;
    return world * binding.particleSize + startOf(this.pipelines.program, binding, array);
  }

  private writeBatch({ isFirst, budget, allowance }: Partial<Order>): void {
    const { binding, settings = [] } = this.given;
    const fields = {
      ...{ ...binding, submission: ++this.submissions, worlds: this.count },
      ...{ isFirst: Number(isFirst), goal: this.goal, list: this.list, budget, allowance },
    };
    const integers = Int32Array.of(...BATCH_FIELDS.map((name) => fields[name] ?? 0), ...settings);
    const floats = new Float32Array(integers.buffer, BATCH_FIELDS.length * WORD);
    const parameters = settings.length > 0 ? entryOf(this.pipelines.program).parameters.slice(2) : [];
    for (const [i, { type }] of parameters.entries()) if (type === 'float') floats[i] = settings[i];
    this.device.queue.writeBuffer(this.buffers.batch, 0, integers);
  }

  private encode(encoder: GPUCommandEncoder, { kernels, isFirst, worlds }: Order): void {
    const { program, shaders, compiled } = this.pipelines;
    const { report, cursors } = this.buffers;
    const maxGroups = this.device.limits.maxComputeWorkgroupsPerDimension;
    encoder.clearBuffer(report);
    if (isRoutine(program) && isFirst) encoder.clearBuffer(cursors);
    if (!isRoutine(program)) encoder.clearBuffer(cursors, WORD, CLOCK_WORDS * WORD);
    // A program's last kernel lists the worlds that are left.
    const sequence = isRoutine(program) ? kernels : [...kernels, compiled.length - 1];
    const compute = encoder.beginComputePass();
    for (const [i, kernel] of sequence.entries()) {
      if (kernel !== sequence[i - 1]) compute.setPipeline(compiled[kernel]);
      compute.setBindGroup(0, this.group, [this.turn * TURN_BYTES]);
      this.turn = 1 - this.turn;
      const { threads, hasItems } = shaders.kernels[kernel];
      const groups = Math.ceil((Math.max(worlds, 1) * threadsPerWorld(hasItems)) / threads);
      if (!isRoutine(program))
        compute.dispatchWorkgroups(Math.min(groups, maxGroups), Math.ceil(groups / maxGroups));
      else compute.dispatchWorkgroups(hasItems ? this.workgroups : 1, this.count);
    }
    compute.end();
    if (isRoutine(program)) return;
    encoder.copyBufferToBuffer(report, REPORT_FIELDS.indexOf('interrupted') * WORD, cursors, 0, WORD);
    this.list = 1 - this.list;
  }

  /** Submits any dispatches, and reads parts of the buffers as they leave them. */
  private async submit(wanted: readonly Copy[], order?: Order): Promise<Float32Array[]> {
    const { device, pipelines, count, buffers } = this;
    profiler.onSubmission?.({
      ...{
        program: pipelines.program,
        dispatches: order?.kernels.length ?? 0,
        followsWait: !order?.overlaps,
      },
      ...{
        worlds: count,
        threads:
          count *
          (this.given.width || threadsPerWorld(pipelines.shaders.kernels.some(({ hasItems }) => hasItems))),
      },
      bytes: buffers.worlds.size + buffers.particles.size,
    });
    this.writeBatch(order ?? {});
    const submission = this.submissions;
    const copies: Copy[] = [...wanted, [buffers.batch, BATCH_FIELDS.indexOf('submission'), 1]];
    let total = 0;
    const starts = copies.map(([, , words]) => {
      total += words;
      return total - words;
    });
    const staging = createBuffer(device, total, MAP_READ);
    try {
      const encoder = device.createCommandEncoder();
      if (order) this.encode(encoder, order);
      for (const [i, [buffer, first, words]] of copies.entries())
        encoder.copyBufferToBuffer(buffer, first * WORD, staging, starts[i] * WORD, words * WORD);
      device.queue.submit([encoder.finish()]);
      // On a lost device everything above seems to succeed; mapping is what fails.
      await pipelines.monitor.checked(staging.mapAsync(MAP_READ));
      const all = staging.getMappedRange().slice(0);
      if (new Int32Array(all).at(-1) !== submission) throw new LostSubmission();
      return wanted.map(([, , words], i) => new Float32Array(all, starts[i] * WORD, words));
    } finally {
      staging.destroy();
    }
  }
}

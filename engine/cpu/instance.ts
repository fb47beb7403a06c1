/** Instances of the modules that module.ts emits. Each thread has its own. */
import { type Binding, type Job, recordedSize } from '../kernel/binding.ts';
import { LANES, type PassSchedule, runSchedule, WORD } from '../kernel/ir.ts';

/** In bytes. */
export const [PAGE, CACHE_LINE] = [65_536, 64];

export const alignToCacheLine = (bytes: number): number => Math.ceil(bytes / CACHE_LINE) * CACHE_LINE;

/** The most steps in one call into WebAssembly, which bounds how long a cancellation waits. */
const STEPS_PER_CALL = 1024;

interface ProgramExports {
  readonly memory: WebAssembly.Memory;
  readonly tables: WebAssembly.Global;
  readonly worlds: WebAssembly.Global;
  advance(...args: number[]): void;
}

/** Puts rows of `size` words in the lanes of a group. Spare lanes repeat the last row. */
function interleave(rows: Int32Array, size: number, group: Int32Array): void {
  for (let lane = 0; lane < LANES; lane++) {
    const start = Math.min(lane * size, rows.length - size);
    for (let word = 0; word < size; word++) group[word * LANES + lane] = rows[start + word];
  }
}

function deinterleave(group: Int32Array, size: number, rows: Int32Array): void {
  for (let lane = 0, start = 0; start < rows.length; lane++, start += size)
    for (let word = 0; word < size; word++) rows[start + word] = group[word * LANES + lane];
}

/** Runs a program's jobs, one group of four worlds after another. */
export class ProgramInstance {
  /** Spent in WebAssembly so far. */
  seconds = 0;
  private readonly exports: ProgramExports;
  private bound: Binding | undefined;

  constructor(module: WebAssembly.Module) {
    this.exports = new WebAssembly.Instance(module).exports as unknown as ProgramExports;
  }

  /**
   * Returns outputs by stop, then world. It yields between calls into WebAssembly so that the caller can
   * run the event loop or cancel; the instance must not be given another job meanwhile.
   */
  *run(
    binding: Binding,
    { inputs, stops, memoryAt, settings }: Job,
  ): Generator<void, Float32Array<ArrayBuffer>> {
    const { inputSize } = binding;
    const sizes = stops.map((stop) => recordedSize(binding, stop, memoryAt));
    const count = inputs.length / inputSize;
    // Words are copied as integers, since as floats some of those would be NaNs, whose bits a copy may change.
    const words = new Int32Array(inputs.buffer, inputs.byteOffset, inputs.length);
    const outputs = new Int32Array(count * sizes.reduce((sum, size) => sum + size, 0));
    const group = this.load(binding);

    for (let first = 0; first < count; first += LANES) {
      const lanes = Math.min(LANES, count - first);
      group.fill(0, inputSize * LANES);
      interleave(words.subarray(first * inputSize, (first + lanes) * inputSize), inputSize, group);
      let [step, earlier] = [0, 0];
      for (let stop = 0; stop < stops.length; stop++) {
        do {
          const next = Math.min(step + STEPS_PER_CALL, stops[stop]);
          const started = performance.now();
          this.exports.advance(step, next, ...settings);
          this.seconds += (performance.now() - started) / 1000;
          step = next;
          yield;
        } while (step < stops[stop]);
        const size = sizes[stop];
        deinterleave(group, size, outputs.subarray(earlier + first * size, earlier + (first + lanes) * size));
        earlier += count * size;
      }
    }
    return new Float32Array(outputs.buffer);
  }

  /** Grows the memory for a new binding and copies its tables in. Returns the memory of the group of worlds. */
  private load(binding: Binding): Int32Array {
    const { memory, tables, worlds } = this.exports;
    const groupWords = binding.worldSize * LANES;
    if (binding !== this.bound) {
      worlds.value = alignToCacheLine(tables.value + binding.tables.byteLength);
      const missing = worlds.value + groupWords * WORD - memory.buffer.byteLength;
      if (missing > 0) memory.grow(Math.ceil(missing / PAGE));
      new Uint32Array(memory.buffer, tables.value).set(binding.tables);
      this.bound = binding;
    }
    return new Int32Array(memory.buffer, worlds.value, groupWords);
  }
}

/** All that a thread needs to run a routine. */
export interface CompiledRoutine {
  readonly module: WebAssembly.Module;
  /** Holds the worlds. All threads work in it. */
  readonly memory: WebAssembly.Memory;
  readonly schedule: PassSchedule;
  /** By pass. */
  readonly runsOnce: readonly boolean[];
}

/** The byte addresses of one world's world arrays, particle arrays, atomic counters and flags. */
export interface WorldAddresses {
  readonly worlds: number;
  readonly particles: number;
  readonly counters: number;
  readonly flags: number;
}

/** The threads that divide a world's items among them, as one of them sees it. */
export interface Team {
  /** This thread's index, from 0 up to `size`. */
  readonly rank: number;
  readonly size: number;
  /** Returns when the whole team has called it. */
  barrier(): void;
}

const ONE_THREAD: Team = { rank: 0, size: 1, barrier() {} };

type PassFunction = (argument: number, rank: number, teamSize: number) => void;

/** Runs a routine's passes on one world at a time. */
export class RoutineInstance {
  private readonly globals: Record<'threadLocal' | 'worlds' | 'particles' | 'counters', WebAssembly.Global>;
  private readonly passes: readonly PassFunction[];

  constructor(private readonly routine: CompiledRoutine) {
    const { exports } = new WebAssembly.Instance(routine.module, { host: { memory: routine.memory } });
    this.globals = exports as RoutineInstance['globals'];
    this.passes = routine.runsOnce.map((_, index) => exports[index] as PassFunction);
  }

  /** `threadLocal` is the address of this thread's own memory. It yields after each iteration of an outermost loop. */
  *run(
    world: WorldAddresses,
    threadLocal: number,
    goal: number,
    { rank, size, barrier } = ONE_THREAD,
  ): Generator<void, void> {
    const { globals, passes } = this;
    const { schedule, runsOnce, memory } = this.routine;
    globals.threadLocal.value = threadLocal;
    for (const name of ['worlds', 'particles', 'counters'] as const) globals[name].value = world[name];
    const words = new Int32Array(memory.buffer);
    const readFlag = (flag: number): number => words[world.flags / WORD + flag * LANES];

    function runPass(pass: number, round: number): void {
      if (!runsOnce[pass]) {
        passes[pass](round, rank, size);
      } else {
        // The other threads must have read the flags before this pass changes them.
        barrier();
        if (rank === 0) passes[pass](goal, 0, 1);
      }
      barrier();
    }

    yield* runSchedule(schedule, readFlag, runPass);
  }
}

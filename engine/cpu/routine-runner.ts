/** Runs routines in WebAssembly: on the calling thread, or on workers that share its memory. */
import { BackendError } from '../errors.ts';
import type { ArrayRange, BatchInputs, BatchRunner, DeviceBatch } from '../kernel/backend.ts';
import { type Binding, startOf } from '../kernel/binding.ts';
import { LANES, WORD } from '../kernel/ir.ts';
import type { RoutineProgram } from '../kernel/routine.ts';
import { AddressSpace } from './addresses.ts';
import type { assemble } from './assemble.ts';
import {
  alignToCacheLine,
  CACHE_LINE,
  type CompiledRoutine,
  PAGE,
  RoutineInstance,
  type WorldAddresses,
} from './instance.ts';
import { compileRoutine, MAX_PAGES } from './module.ts';
import { ThreadPool } from './pool.ts';
import { inSlices } from './slices.ts';

/** Threads get several worlds each, so that they finish at about the same time, as long as the batch stays small. */
const [WORLDS_PER_THREAD, SMALL_BATCH_BYTES] = [4, 2 ** 26];
/** Beyond this, threads share worlds rather than hold one each. */
const MAX_BATCH_BYTES = 2 ** 30;
/** With fewer items than this for each thread, a team would mostly wait at the barrier. */
const ITEMS_PER_THREAD = 1024;

/** A world's arrays are interleaved as in a group of four, of which it takes lane 0. */
const groupBytes = ({ worldSize }: Binding): number => alignToCacheLine(worldSize * LANES * WORD);
const bytesPerWorld = (binding: Binding): number =>
  groupBytes(binding) + (binding.counterSize + binding.particleSize) * WORD;

/** Where a batch lies in memory. */
interface Allocation {
  readonly worlds: readonly WorldAddresses[];
  /** By thread. */
  readonly threadLocals: readonly number[];
}

class CpuRoutineRunner implements BatchRunner {
  readonly ready: Promise<unknown> | undefined;
  private readonly threads: number;
  private readonly tables: number;

  constructor(
    private readonly program: RoutineProgram,
    private readonly memory: WebAssembly.Memory,
    private readonly executor: ThreadPool | RoutineInstance,
  ) {
    [this.threads, this.ready] =
      executor instanceof ThreadPool ? [executor.size, executor.ready] : [1, undefined];
    this.tables = new AddressSpace(program, 'shared').tables;
  }

  capacity(binding: Binding): number {
    const { threads } = this;
    const fitting = (bytes: number): number => Math.floor(bytes / bytesPerWorld(binding));
    if (threads === 1) return 1;
    const each = Math.min(WORLDS_PER_THREAD, Math.floor(fitting(SMALL_BATCH_BYTES) / threads));
    return Math.max(1, each * threads, Math.min(threads, fitting(MAX_BATCH_BYTES)));
  }

  async run<Result>(
    { binding, inputs, width }: BatchInputs,
    use: (batch: DeviceBatch) => Promise<Result>,
  ): Promise<Result> {
    const { inputSize, outputSize } = binding;
    const allocation = this.allocate(binding, inputs.length / inputSize);
    const { worlds } = allocation;
    const { buffer } = this.memory;
    const words = (address: number, length: number) => new Float32Array(buffer, address, length);
    new Uint32Array(buffer, this.tables).set(binding.tables);
    worlds.forEach((world, i) => {
      // This clears the counters too. The particle arrays keep whatever the last batch left in them.
      const own = words(world.worlds, (world.particles - world.worlds) / WORD).fill(0);
      for (let word = 0; word < inputSize; word++) own[word * LANES] = inputs[i * inputSize + word];
    });
    const particleWords = (world: WorldAddresses, [{ info }, records]: ArrayRange) =>
      words(world.particles + startOf(this.program, binding, info) * WORD, records * info.stride);

    return use({
      write: (world, array, given) =>
        particleWords(worlds[world], [array, given.length / array.info.stride]).set(given),
      advance: (goal, signal) => this.advance(allocation, width, goal, signal),
      outputs: async () =>
        Float32Array.from(
          worlds.flatMap((world) => [
            ...words(world.worlds, outputSize * LANES).filter((_, i) => i % LANES === 0),
          ]),
        ),
      read: async (ranges) => worlds.map((world) => ranges.map((range) => particleWords(world, range))),
    });
  }

  async dispose(): Promise<void> {
    if (this.executor instanceof ThreadPool) await this.executor.dispose();
  }

  /** Threads take whole worlds while there are enough to go round, and a team of them shares those left over. */
  private async advance(
    { worlds, threadLocals }: Allocation,
    width: number,
    goal: number,
    signal?: AbortSignal,
  ) {
    const { executor } = this;
    if (executor instanceof RoutineInstance) {
      for (const world of worlds) await inSlices(executor.run(world, threadLocals[0], goal), signal);
      return;
    }
    const size = Math.min(executor.parallelism, Math.floor(width / ITEMS_PER_THREAD));
    const leftOver = worlds.length % executor.size;
    const shared = leftOver < size ? leftOver : 0;
    const taskOf = (rank: number) => ({
      goal,
      threadLocal: threadLocals[rank],
      wholeWorlds: worlds.slice(shared),
      sharedWorlds: rank < size ? worlds.slice(0, shared) : [],
      team: { rank, size },
    });
    await executor.runOnAll(taskOf, signal);
  }

  /** After the tables come the thread-local areas, and then each world's world arrays, counters and particle arrays. */
  private allocate(binding: Binding, count: number): Allocation {
    const { program, memory, tables, threads } = this;
    const afterTables = alignToCacheLine(tables + binding.tables.byteLength);
    const threadLocalAt = (thread: number): number => afterTables + thread * alignToCacheLine(tables);
    const worldAt = (world: number): number => threadLocalAt(threads) + world * bytesPerWorld(binding);
    // A gather may read a few words beyond the last record.
    const pages = Math.ceil((worldAt(count) + CACHE_LINE) / PAGE);
    if (pages > MAX_PAGES)
      throw new BackendError(
        'The scene needs more than the 4 GiB that WebAssembly has. Use fewer particles.',
      );
    memory.grow(Math.max(0, pages - memory.buffer.byteLength / PAGE));

    function addressesOf(world: number): WorldAddresses {
      const [worlds, counters] = [worldAt(world), worldAt(world) + groupBytes(binding)];
      const flags = worlds + startOf(program, binding, program.flags) * LANES * WORD;
      return { worlds, counters, particles: counters + binding.counterSize * WORD, flags };
    }
    return {
      worlds: Array.from({ length: count }, (_, world) => addressesOf(world)),
      threadLocals: Array.from({ length: threads }, (_, thread) => threadLocalAt(thread)),
    };
  }
}

export async function openCpuRoutineRunner(program: RoutineProgram, threads: number): Promise<BatchRunner> {
  // A browser shares memory only within a page that is cross-origin isolated.
  const shared = threads > 1 && typeof SharedArrayBuffer === 'function';
  const memory = new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared });
  const compile = async (assembler?: typeof assemble): Promise<CompiledRoutine> => ({
    module: await compileRoutine(program, shared, assembler),
    memory,
    schedule: program.schedule,
    runsOnce: program.passes.map(({ span }) => !span),
  });
  const executor = shared ? await ThreadPool.start(threads, compile) : new RoutineInstance(await compile());
  return new CpuRoutineRunner(program, memory, executor);
}

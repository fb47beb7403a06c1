import type { Binding, Job, Runner } from '../kernel/binding.ts';
import type { Program } from '../kernel/ir.ts';
import { emitWasm } from './emit.ts';
import { Machine } from './machine.ts';

/** How long the calling thread works before it lets timers, signals and other jobs in. */
const SLICE_MILLISECONDS = 25;

const modules = new WeakMap<Program, Promise<WebAssembly.Module>>();

export function compileWasm(program: Program): Promise<WebAssembly.Module> {
  const module =
    modules.get(program) ??
    import('watr/compile').then(({ default: assemble }) => WebAssembly.compile(assemble(emitWasm(program))));
  modules.set(program, module);
  return module;
}

const nextTurn = (): Promise<void> =>
  new Promise((resolve) =>
    typeof setImmediate === 'function' ? setImmediate(resolve) : setTimeout(resolve),
  );

/** Runs jobs one after another on the calling thread. */
class LocalRunner implements Runner {
  readonly concurrency = 1;
  private queue: Promise<unknown> = Promise.resolve();
  private sliceEnd = 0;

  constructor(private readonly machine: Machine) {}

  run(binding: Binding, job: Job, signal?: AbortSignal): Promise<Float32Array> {
    const result = this.queue.then(async () => {
      for (const work = this.machine.run(binding, job); ; ) {
        signal?.throwIfAborted();
        const { done, value } = work.next();
        if (done) return value;
        if (performance.now() > this.sliceEnd) {
          await nextTurn();
          this.sliceEnd = performance.now() + SLICE_MILLISECONDS;
        }
      }
    });
    this.queue = result.catch(() => {});
    return result;
  }

  async dispose(): Promise<void> {}
}

/** With one thread the work is done on the caller's; with more, on that many workers. */
export async function openCpuRunner(program: Program, threads: number): Promise<Runner> {
  if (threads === 1) return new LocalRunner(new Machine(await compileWasm(program)));
  const { WorkerPool } = await import('./pool.node.ts');
  return WorkerPool.start(compileWasm(program), threads);
}

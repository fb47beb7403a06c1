/** The thread pool of the CPU backend. worker.ts is the other end. */
import { BackendError } from '../errors.ts';
import { onAbort } from '../io/abort.ts';
import type { Binding, Job } from '../kernel/binding.ts';
import { assemble } from './assemble.ts';
import { Barrier } from './barrier.ts';
import type { Executable, ProgramTask, Reply, RoutineTask, WorkerEvents, WorkerHandle } from './worker.ts';

interface Platform {
  /** A page's workers cannot load the assembler's package, since they get no import map. */
  readonly workersAssemble: boolean;
  cores(): number;
  spawn(events: WorkerEvents): WorkerHandle;
}

export const loadPlatform = (): Promise<Platform> =>
  globalThis.process?.versions?.node ? import('./thread.node.ts') : import('./thread.web.ts');

const sharedCopies = new WeakMap<Binding['tables'], Binding['tables']>();

/** A message would copy the tables for each worker, on top of the copy in its WebAssembly memory. Most web pages cannot share. */
function shared(tables: Binding['tables']): Binding['tables'] {
  if (typeof SharedArrayBuffer !== 'function') return tables;
  const known = sharedCopies.get(tables);
  if (known) return known;
  const copy = new Uint32Array(new SharedArrayBuffer(tables.byteLength));
  copy.set(tables);
  sharedCopies.set(tables, copy);
  return copy;
}

/** One worker and the replies that it owes. It keeps the process alive only while it owes any. */
class Thread {
  readonly pending: { resolve(reply: unknown): void; reject(error: Error): void }[] = [];
  readonly ready: Promise<unknown>;
  stopped = false;
  private readonly worker: WorkerHandle;
  private requests = 0;
  /** The last that the worker was sent. */
  private binding: Binding | undefined;

  constructor(platform: Platform) {
    this.worker = platform.spawn({
      reply: (reply) => {
        this.pending.shift()?.resolve(reply);
        if (this.pending.length === 0) this.worker.keepAlive(false);
      },
      crash: (cause) => this.fail(`A worker thread crashed: ${cause.message}`, cause),
      exit: () => this.fail('A worker thread was stopped before it finished'),
    });
    this.ready = this.nextReply();
    this.ready.catch(() => {});
  }

  /** Other pools may be waiting for the module, so it must come even if this worker is stopped. */
  readonly assemble: typeof assemble = (text) => {
    this.worker.send({ assemble: text });
    return this.nextReply<Uint8Array<ArrayBuffer>>().catch(() => assemble(text));
  };

  request(executable: Executable, task: ProgramTask | RoutineTask, signal?: AbortSignal): Promise<Reply> {
    const id = this.requests++;
    this.worker.send({ id, executable: id === 0 ? executable : undefined, task });
    return this.nextReply<Reply>().finally(onAbort(signal, () => this.worker.send({ cancel: id })));
  }

  /** Gives the binding if the worker does not have it yet. */
  rebind(binding: Binding): Binding | undefined {
    if (binding === this.binding) return undefined;
    this.binding = binding;
    return { ...binding, tables: shared(binding.tables) };
  }

  stop(): Promise<void> {
    return this.worker.stop();
  }

  private nextReply<Answer>(): Promise<Answer> {
    this.worker.keepAlive(true);
    return new Promise((resolve, reject) => this.pending.push({ resolve, reject }));
  }

  private fail(message: string, cause?: Error): void {
    this.stopped = true;
    for (const { reject } of this.pending.splice(0)) reject(new BackendError(message, { cause }));
  }
}

type Compile = (assembler: typeof assemble) => Promise<Executable>;

/** Workers that run one program or routine. A worker that crashes fails the tasks that it held, and is replaced. */
export class ThreadPool {
  /** Rejects, having stopped the workers, if one does not start or the code does not compile. */
  readonly ready: Promise<Executable>;
  private threads: readonly Thread[];
  private disposed = false;

  private constructor(
    private readonly platform: Platform,
    readonly size: number,
    compile: Compile,
  ) {
    this.threads = Array.from({ length: size }, () => new Thread(platform));
    this.ready = this.startUp(compile);
    // A failure is raised in whoever comes to wait for it.
    this.ready.catch(() => {});
  }

  /** Returns at once, so that the caller can build its tables while the workers start and one of them assembles. */
  static async start(size: number, compile: Compile): Promise<ThreadPool> {
    return new ThreadPool(await loadPlatform(), size, compile);
  }

  /** How many of its threads can run at the same time. */
  get parallelism(): number {
    return Math.min(this.size, this.platform.cores());
  }

  /** Runs a program's job on the least busy thread. */
  async runJob(binding: Binding, job: Job, signal?: AbortSignal): Promise<Float32Array> {
    const executable = await this.ready;
    const thread = this.liveThreads(signal).reduce((a, b) => (b.pending.length < a.pending.length ? b : a));
    // A message copies the whole buffer of a view.
    const inputs = job.inputs.byteLength < job.inputs.buffer.byteLength ? job.inputs.slice() : job.inputs;
    const outputs = await thread.request(
      executable,
      { job: { ...job, inputs }, binding: thread.rebind(binding) },
      signal,
    );
    if (!outputs) throw signal?.reason;
    return outputs;
  }

  /** Gives every thread its part of a routine, with a barrier between them. If one crashes, the rest are cancelled. */
  async runOnAll(
    taskOf: (rank: number) => Omit<RoutineTask, 'barrier'>,
    signal?: AbortSignal,
  ): Promise<void> {
    const executable = await this.ready;
    const barrier = new Barrier();
    const cancel = (): void => barrier.cancel();
    const replies = this.liveThreads(signal).map((thread, rank) =>
      thread.request(executable, { ...taskOf(rank), barrier: barrier.words }),
    );
    for (const reply of replies) reply.catch(cancel);
    // The shared memory is not free for another use until every thread has left it.
    await Promise.allSettled(replies).finally(onAbort(signal, cancel));
    signal?.throwIfAborted();
    await Promise.all(replies);
  }

  async dispose(): Promise<void> {
    this.disposed = true;
    await this.stopThreads();
  }

  private async startUp(compile: Compile): Promise<Executable> {
    try {
      const compiling = compile(this.platform.workersAssemble ? this.threads[0].assemble : assemble);
      const [executable] = await Promise.all([compiling, ...this.threads.map(({ ready }) => ready)]);
      return executable;
    } catch (error) {
      await this.stopThreads();
      throw error;
    }
  }

  /** The threads for a new task, with any that have crashed replaced. */
  private liveThreads(signal: AbortSignal | undefined): readonly Thread[] {
    signal?.throwIfAborted();
    if (this.disposed) throw new BackendError('The worker pool has been disposed');
    this.threads = this.threads.map((thread) => (thread.stopped ? new Thread(this.platform) : thread));
    return this.threads;
  }

  private stopThreads(): Promise<unknown> {
    return Promise.all(this.threads.map((thread) => thread.stop()));
  }
}

import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { onAbort } from '../abort.ts';
import { BackendError } from '../errors.ts';
import type { Binding, Job, Runner } from '../kernel/binding.ts';
import type { Reply, Request } from './worker.node.ts';

/** Jobs handed to a worker at once, so that it has the next while the main thread reads the last. */
const JOBS_PER_WORKER = 2;

export const cores = availableParallelism;

function spawn(): Worker {
  // The caller's own flags, such as --input-type or --eval, would be wrong for a worker.
  const execArgv: string[] = [];
  if (!import.meta.url.endsWith('.ts'))
    return new Worker(new URL('./worker.node.js', import.meta.url), { execArgv });
  // Run from its sources, the worker needs the TypeScript loader, which threads do not inherit.
  const here = JSON.stringify(import.meta.url);
  const bootstrap = `const load = require('node:module').createRequire(${here});
    load('tsx/cjs');
    load('./worker.node.ts');`;
  return new Worker(bootstrap, { eval: true, execArgv });
}

/** One worker and the replies it owes, which come in order. It keeps the process alive only while it owes any. */
class Thread {
  readonly waiting: { resolve(reply: Reply): void; reject(error: Error): void }[] = [];
  readonly ready: Promise<Reply>;
  stopped = false;
  private readonly worker = spawn();
  private binding: Binding | undefined;

  constructor() {
    this.ready = this.reply();
    this.ready.catch(() => {});
    this.worker.on('message', (reply: Reply) => {
      this.waiting.shift()?.resolve(reply);
      if (this.waiting.length === 0) this.worker.unref();
    });
    this.worker.on('error', (cause) => this.fail(`A worker thread crashed: ${cause.message}`, cause));
    this.worker.on('exit', () => this.fail('A worker thread was stopped before it finished'));
  }

  request(module: WebAssembly.Module, binding: Binding, job: Job, cancelled: Int32Array): Promise<Reply> {
    const request: Request = {
      module: this.binding ? undefined : module,
      binding: binding === this.binding ? undefined : binding,
      job,
      cancelled,
    };
    this.binding = binding;
    this.worker.postMessage(request);
    return this.reply();
  }

  async stop(): Promise<void> {
    await this.worker.terminate();
  }

  private reply(): Promise<Reply> {
    this.worker.ref();
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  private fail(message: string, cause?: Error): void {
    this.stopped = true;
    for (const { reject } of this.waiting.splice(0)) reject(new BackendError(message, { cause }));
  }
}

/** Runs jobs on worker threads. A crashed worker fails the jobs it held and is replaced. */
export class WorkerPool implements Runner {
  readonly concurrency: number;
  private disposed = false;

  private constructor(
    private readonly module: WebAssembly.Module,
    private threads: readonly Thread[],
  ) {
    this.concurrency = threads.length * JOBS_PER_WORKER;
  }

  /** The workers start while the module compiles. */
  static async start(module: Promise<WebAssembly.Module>, count: number): Promise<WorkerPool> {
    const threads = Array.from({ length: count }, () => new Thread());
    try {
      const [compiled] = await Promise.all([module, ...threads.map(({ ready }) => ready)]);
      return new WorkerPool(compiled, threads);
    } catch (error) {
      await Promise.all(threads.map((thread) => thread.stop()));
      throw error;
    }
  }

  async run(binding: Binding, job: Job, signal?: AbortSignal): Promise<Float32Array> {
    signal?.throwIfAborted();
    if (this.disposed) throw new BackendError('The worker pool has been disposed');
    this.threads = this.threads.map((thread) => (thread.stopped ? new Thread() : thread));
    const idlest = this.threads.reduce((a, b) => (b.waiting.length < a.waiting.length ? b : a));

    const cancelled = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    const cancel = (): number => Atomics.store(cancelled, 0, 1);
    const forget = onAbort(signal, cancel);
    try {
      const outputs = await idlest.request(this.module, binding, job, cancelled);
      if (!outputs) throw signal?.reason;
      return outputs;
    } finally {
      forget();
    }
  }

  async dispose(): Promise<void> {
    this.disposed = true;
    await Promise.all(this.threads.map((thread) => thread.stop()));
  }
}

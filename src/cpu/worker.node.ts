/** The thread behind `WorkerPool`. It holds the compiled program and the last binding it was sent. */
import { parentPort } from 'node:worker_threads';
import type { Binding, Job } from '../kernel/binding.ts';
import { Machine } from './machine.ts';

export interface Request {
  /** Sent once. */
  readonly module?: WebAssembly.Module | undefined;
  /** Sent when it changes. */
  readonly binding?: Binding | undefined;
  readonly job: Job;
  /** Shared with the pool, which sets it to cancel the job. */
  readonly cancelled: Int32Array;
}

/** The outputs; nothing for a cancelled job, and once at the start to say that the worker is ready. */
export type Reply = Float32Array | undefined;

let machine: Machine;
let binding: Binding;

parentPort?.on('message', (request: Request) => {
  if (request.module) machine = new Machine(request.module);
  binding = request.binding ?? binding;
  const work = machine.run(binding, request.job);
  while (Atomics.load(request.cancelled, 0) === 0) {
    const { done, value } = work.next();
    if (done) return parentPort?.postMessage(value, [value.buffer]);
  }
  parentPort?.postMessage(undefined);
});
parentPort?.postMessage(undefined);

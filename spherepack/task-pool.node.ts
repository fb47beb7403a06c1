/** Spreads the jobs on several meshes over the cores. A lone mesh is left to the calling thread, as are small ones. */
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import type { Worker } from 'node:worker_threads';
import { groupsOf } from '../engine/groups.ts';
import { onAbort } from '../engine/io/abort.ts';
import { startModule } from '../engine/io/module-worker.node.ts';
import { unboxed } from '../engine/io/unbox.ts';
import type { Job } from './task.ts';

/** The triangles, summed over jobs, that repay starting a worker and warming up its compiler. */
const SIZE_PER_WORKER = 16_000;
/** Each takes about 70 MB for a scan, with its nursery held to `YOUNG_MEGABYTES`. */
const [MAX_WORKERS, YOUNG_MEGABYTES] = [8, 12];
/** How long a worker waits for more, such as the parts of the meshes that it has repaired. */
const IDLE_MILLISECONDS = 2000;

interface Request {
  readonly job: Job;
  /** With nothing, if the calling thread is to do the job. */
  settle(done: { readonly output: unknown } | undefined): void;
}

type Group = readonly Request[];

const sizeOf = (requests: Group): number => requests.reduce((sum, { job }) => sum + job.size, 0);

/** Since the last turn of the event loop. */
let arrived: Request[] = [];
const waiting: Group[] = [];
const idle = new Map<Worker, NodeJS.Timeout>();
let busy = 0;

function takeWorker(): Worker {
  for (const [worker, timer] of idle) {
    idle.delete(worker);
    clearTimeout(timer);
    worker.ref();
    return worker;
  }
  // The caller's own flags, such as --input-type or --eval, would be wrong for a worker.
  const options = { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MEGABYTES } };
  return startModule('./task-worker.node', import.meta.url, options).on('error', () => {});
}

function releaseWorker(worker: Worker): void {
  const stop = () => idle.delete(worker) && worker.terminate();
  idle.set(worker, setTimeout(stop, IDLE_MILLISECONDS).unref());
  worker.unref();
}

/** A job that fails on a worker, for whatever reason, goes back to its caller, where a true error is raised as itself. */
async function workThroughGroups(): Promise<void> {
  let worker: Worker | undefined;
  for (let group = waiting.shift(); group; group = waiting.shift()) {
    for (const { job, settle } of group) {
      try {
        job.signal?.throwIfAborted();
        worker ??= takeWorker();
        worker.postMessage({ name: job.task.name, input: job.input });
        const [reply] = await once(worker, 'message', { signal: job.signal });
        settle(unboxed(reply));
      } catch {
        worker?.terminate();
        worker = undefined;
        settle(undefined);
      }
    }
  }
  if (worker) releaseWorker(worker);
  busy--;
}

function dispatch(): void {
  const requests = arrived;
  arrived = [];
  const groups = groupsOf(requests, ({ job }) => job.group);
  const worthwhile = Math.floor(sizeOf(requests) / SIZE_PER_WORKER);
  const wanted = Math.min(busy + Math.min(groups.length, worthwhile), availableParallelism(), MAX_WORKERS);
  if (wanted < 2 || worthwhile === 0) {
    for (const { settle } of groups.flat()) settle(undefined);
    return;
  }
  // The largest go first, so that the workers finish together.
  waiting.push(...groups.sort((a, b) => sizeOf(b) - sizeOf(a)));
  while (busy < wanted && waiting.length > 0) {
    busy++;
    workThroughGroups();
  }
}

/** The job's output, or nothing if the calling thread should do it. Jobs that are offered together are judged together. */
export function offer<Output>(job: Job<unknown, Output>): Promise<{ readonly output: Output } | undefined> {
  let stopListening = (): void => {};
  return new Promise<{ readonly output: Output } | undefined>((settle) => {
    // A cancelled job does not wait for its turn.
    stopListening = onAbort(job.signal, () => settle(undefined));
    if (arrived.push({ job, settle: settle as Request['settle'] }) === 1) setTimeout(dispatch);
  }).finally(() => stopListening());
}

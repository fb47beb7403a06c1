/** Streams samples through a simulator or a queue, in batches that are large enough to keep it busy. */

import { groupsOf } from '../groups.ts';
import { onAbort } from '../io/abort.ts';
import type { Device } from '../kernel/backend.ts';
import { LANES } from '../kernel/ir.ts';
import { recordedSteps, type Schedule } from '../world.ts';

/** A batch on the CPU should come back in about this long: soon enough to share work evenly between threads. */
const CPU_BATCH_MILLISECONDS = 40;
/** Some 500 threads for each of a large GPU's multiprocessors. */
export const GPU_BATCH = 65_536;
/** The most numbers that a batch may bring back, which bounds memory when trajectories are recorded. */
const MAX_OUTPUTS = { cpu: 2 ** 20, gpu: 2 ** 23 };

export class BatchSizer {
  private worldsOnCpu = LANES;

  constructor(private readonly outputSize: number) {}

  /** How many worlds to put in the next batch. On the CPU, it follows how long the last ones took. */
  next(schedule: Schedule, backend: Device['backend']): number {
    const affordable = MAX_OUTPUTS[backend] / (this.outputSize * recordedSteps(schedule).length);
    const worlds = Math.min(backend === 'gpu' ? GPU_BATCH : this.worldsOnCpu, affordable);
    return worlds < LANES ? Math.ceil(worlds) : Math.floor(worlds / LANES) * LANES;
  }

  /** For a batch on the CPU. */
  async timed<Result>(batch: () => Promise<Result[]>): Promise<Result[]> {
    const started = performance.now();
    const results = await batch();
    const fitting = (results.length * CPU_BATCH_MILLISECONDS) / (performance.now() - started);
    this.worldsOnCpu = Math.max(LANES, Math.min(fitting, 2 * this.worldsOnCpu));
    return results;
  }
}

/**
 * Simulates the samples of one model, on this machine or on the workers of a queue. A scene's runner turns parameter
 * values into rollouts, and a task's turns a grasp and parameter values into a trial.
 */
export interface Runner<Input, Result> {
  /** Where the samples so far were simulated. */
  readonly device: Device & { readonly warnings?: readonly string[] };
  /** Keep this many batches in flight. It changes as workers join a queue, or a GPU joins the CPU. */
  readonly concurrency: number;
  /** How many samples to put in the next batch, of `total` in all. */
  batchSize(total: number): number;
  /** `halvings` is how often to halve the timestep. */
  simulate(inputs: readonly Input[], signal?: AbortSignal, halvings?: number): Promise<Result[]>;
  /** Disconnects from the queue, if there is one. */
  close?(): Promise<void>;
}

/** One sample to simulate. A caller may add whatever it wants back with the result. */
interface SampleRequest<Input> {
  readonly input: Input;
  readonly halvings?: number | undefined;
}

/** The worlds of one call share a timestep, so a batch takes a call for each that it has. */
async function simulateBatch<Request extends SampleRequest<unknown>, Result>(
  runner: Runner<Request['input'], Result>,
  requests: readonly Request[],
  signal: AbortSignal,
): Promise<[Request, Result][]> {
  const results = Array<[Request, Result]>(requests.length);
  const positions = requests.map((_, i) => i);
  for (const indices of groupsOf(positions, (i) => requests[i].halvings)) {
    const inputs = indices.map((i) => requests[i].input);
    const simulated = await runner.simulate(inputs, signal, requests[indices[0]].halvings);
    indices.forEach((i, k) => {
      results[i] = [requests[i], simulated[k]];
    });
  }
  return results;
}

/**
 * Simulates the samples from `from` up to `to`, and yields batches of them in order, each request with its result. The
 * next batches are under way while one is read. `requestAt` is called once for each index, in order.
 */
export async function* streamResults<Request extends SampleRequest<unknown>, Result>(
  runner: Runner<Request['input'], Result>,
  [from, to]: readonly [number, number],
  requestAt: (index: number) => Request,
  signal?: AbortSignal,
): AsyncGenerator<[Request, Result][]> {
  const controller = new AbortController();
  const inFlight: Promise<[Request, Result][]>[] = [];
  let next = from;

  function topUp(): void {
    signal?.throwIfAborted();
    while (next < to && inFlight.length < runner.concurrency) {
      const length = Math.min(to - next, runner.batchSize(to - from));
      const requests: Request[] = [];
      while (requests.length < length) requests.push(requestAt(next++));
      const batch = simulateBatch(runner, requests, controller.signal);
      // A failure is raised when its batch's turn comes, and must not count as unhandled until then.
      batch.catch(() => {});
      inFlight.push(batch);
    }
  }

  const forget = onAbort(signal, () => controller.abort(signal?.reason));
  try {
    topUp();
    for (let oldest = inFlight.shift(); oldest; oldest = inFlight.shift()) {
      const batch = await oldest;
      topUp();
      yield batch;
    }
  } finally {
    forget();
    controller.abort();
    await Promise.allSettled(inFlight);
  }
}

import type { Simulator } from '../simulation/simulator.ts';
import { LANES } from '../src/kernel/ir.ts';
import type { InputRow } from './inputs.ts';
import type { Job } from './job.ts';
import type { Trial } from './statistics.ts';

/**
 * The most parameter values in a batch. On the CPU, worlds in small batches die in the young generation,
 * which saves about 60 MB and a fifth of the host's time. A GPU needs large batches to be kept busy.
 */
const MAX_VALUES = { cpu: 2 ** 13, gpu: 2 ** 20 };

async function runBatch(
  job: Job,
  simulator: Simulator,
  from: number,
  to: number,
  signal: AbortSignal,
): Promise<Trial[]> {
  const { model, inputs, draws, schedule } = job;
  const drawn = Array.from({ length: to - from }, (_, i) => {
    const { index, weight, given }: InputRow = inputs?.row(from + i) ?? { index: from + i, weight: 1 };
    return { index, weight, values: model.draw(draws(index), given) };
  });
  const rollouts = await simulator.rollOut(
    drawn.map(({ values }) => model.world(values)),
    schedule,
    signal,
  );
  return drawn.map(({ index, weight, values }, i) => ({ index, weight, values, rollout: rollouts[i] }));
}

/** Batches of the samples from `from` up to `to`, in order, with the simulator kept busy while each is read. */
export async function* streamTrials(
  job: Job,
  simulator: Simulator,
  [from, to]: readonly [number, number],
  signal?: AbortSignal,
): AsyncGenerator<Trial[]> {
  const controller = new AbortController();
  const forward = () => controller.abort(signal?.reason);
  const largest = LANES * Math.ceil(MAX_VALUES[simulator.backend] / job.model.parameters.length / LANES);
  const inFlight: Promise<Trial[]>[] = [];
  let next = from;

  function topUp(): void {
    signal?.throwIfAborted();
    while (next < to && inFlight.length < simulator.concurrency) {
      const end = Math.min(to, next + Math.min(largest, simulator.batchSize(job.schedule)));
      const batch = runBatch(job, simulator, next, end, controller.signal);
      // A failure is raised when its batch's turn comes, and must not count as unhandled until then.
      batch.catch(() => {});
      inFlight.push(batch);
      next = end;
    }
  }

  signal?.addEventListener('abort', forward);
  try {
    topUp();
    for (let oldest = inFlight.shift(); oldest; oldest = inFlight.shift()) {
      const trials = await oldest;
      topUp();
      yield trials;
    }
  } finally {
    signal?.removeEventListener('abort', forward);
    controller.abort();
    await Promise.allSettled(inFlight);
  }
}

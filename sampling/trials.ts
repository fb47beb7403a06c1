/** From the index of a scene's sample to its rollout: draw the parameters, build the world, simulate. */

import { LANES } from '../engine/kernel/ir.ts';
import type { Model, Values } from '../engine/model.ts';
import { type Runner, streamResults } from '../engine/simulation/pipeline.ts';
import type { Simulator } from '../engine/simulation/simulator.ts';
import { halved, particleSetOf, type Rollout, type Schedule } from '../engine/world.ts';
import type { InputRow } from './inputs.ts';
import type { Job } from './job.ts';
import type { Trial } from './statistics.ts';

/**
 * The most parameter values in a batch. On the CPU, worlds in small batches die in the young generation,
 * which saves about 60 MB and a fifth of the host's time. A GPU needs large batches to be kept busy.
 */
const MAX_VALUES = { cpu: 2 ** 13, gpu: 2 ** 23 };

/** A robot's keyframes are worked out for each world, and are not among the parameters. */
const POSE_VALUES = 7;

export type SceneRunner = Runner<Values, Rollout>;

/** Simulates a model's worlds on this machine. */
export function sceneRunner(simulator: Simulator, model: Model, schedule: Schedule): SceneRunner {
  const { parameters, bodies } = model;
  const values = bodies.reduce(
    (sum, { keyframeTimes }) => sum + POSE_VALUES * keyframeTimes.length,
    parameters.length,
  );
  const largest = (): number =>
    particleSetOf(model) ? Infinity : LANES * Math.ceil(MAX_VALUES[simulator.nextBackend] / values / LANES);
  return {
    device: simulator.watch(),
    get concurrency() {
      return simulator.concurrency;
    },
    batchSize: () => Math.min(largest(), simulator.batchSize(schedule)),
    simulate: (draws, signal, halvings = 0) =>
      simulator.rollOut(
        draws.map((draw) => model.world(draw)),
        halved(schedule, halvings),
        signal,
      ),
  };
}

/** Batches of the samples in a range, in order. */
export async function* streamTrials(
  { model, schedule, inputs, draws, halvingsAt }: Job,
  simulator: Simulator | SceneRunner,
  range: readonly [number, number],
  signal?: AbortSignal,
): AsyncGenerator<Trial[]> {
  const runner = 'rollOut' in simulator ? sceneRunner(simulator, model, schedule) : simulator;
  function requestAt(position: number) {
    const { index, weight, given }: InputRow = inputs?.row(position) ?? { index: position, weight: 1 };
    return { index, weight, input: model.draw(draws(index), given), halvings: halvingsAt?.(index) };
  }
  for await (const batch of streamResults(runner, range, requestAt, signal))
    yield batch.map(([{ index, weight, input }, rollout]) => ({ index, weight, values: input, rollout }));
}

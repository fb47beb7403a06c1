/**
 * The time that the calling thread spends on each world, which bounds the rate of any GPU. It draws, builds, encodes, decodes
 * and counts worlds with the same code on both backends, so it is taken on one CPU thread, less the time in the kernels.
 */

import type { Simulator } from '../engine/simulation/simulator.ts';
import { planJob } from '../sampling/job.ts';
import { sample } from '../sampling/sample.ts';
import { compileScene } from '../scene/compile.ts';
import { compileTask } from '../src/grasp/compile.ts';
import { Evaluation } from '../src/grasp/evaluation.ts';
import { graspRunner, openGraspSimulator } from '../src/grasp/trials.ts';
import { openSimulator } from '../src/run/backend.ts';
import { exampleFile } from './data.ts';
import { atMost, type Conditions, type Findings } from './experiment.ts';
import { FULL_BATCH, THROW } from './gpu-jobs.ts';
import { secondsOf } from './timing.ts';

const ONE_THREAD = { backend: 'cpu', threads: 1, samples: 1 } as const;
const GRASPS = 2048;
/** In microseconds. */
const BOUNDS = { world: 2, grasp: 4 };

/** From the second of two runs, when the code has been optimised. */
async function microsecondsEach(
  simulator: Simulator,
  count: number,
  run: () => Promise<unknown>,
): Promise<number> {
  try {
    await run();
    const [before, usage] = [simulator.kernelSeconds ?? 0, process.cpuUsage()];
    const seconds = await secondsOf(run);
    const { user, system } = process.cpuUsage(usage);
    const hostShare = 1 - ((simulator.kernelSeconds ?? 0) - before) / seconds;
    // On a busy machine the thread runs for only a part of the time.
    return (hostShare * Math.min(1e6 * seconds, user + system)) / count;
  } finally {
    await simulator.dispose();
  }
}

async function ofWorld({ seed, signal }: Conditions): Promise<number> {
  const { model } = await compileScene(THROW);
  const job = await planJob(model, { samples: FULL_BATCH, seed });
  const simulator = await openSimulator(model, ONE_THREAD);
  return microsecondsEach(simulator, FULL_BATCH, () => sample(job, simulator, { signal }));
}

async function ofGrasp({ seed, signal }: Conditions): Promise<number> {
  const { setup, model } = await compileTask(exampleFile('block-grasps.yaml'));
  const simulator = await openGraspSimulator(setup, ONE_THREAD);
  const fromAbove = { position: [0, 0, 0.1284], orientation: { w: 0, x: 1, y: 0, z: 0 } } as const;
  const evaluation = new Evaluation(graspRunner(simulator, setup, model, true), model, [fromAbove], {
    seed,
    signal,
  });
  const range = { grasp: 0, from: 0, to: GRASPS, halvings: 0 };
  return microsecondsEach(simulator, GRASPS, () =>
    evaluation.simulate([range], (trial) => evaluation.count(trial)),
  );
}

export async function hostCost(conditions: Conditions): Promise<Partial<Findings>> {
  conditions.announce("the host's part");
  const [world, grasp] = [await ofWorld(conditions), await ofGrasp(conditions)];
  return {
    tables: { host: [{ microsecondsPerWorld: world, microsecondsPerGrasp: grasp }] },
    checks: [
      atMost("the host's µs for a world of two bodies", world, BOUNDS.world),
      atMost("the host's µs for a grasp", grasp, BOUNDS.grasp),
    ],
  };
}

/** Finding the best of many candidates by a screened race, beside a race of them all. */

import type { Grasp } from '../../src/grasp/poses.ts';
import type { GraspQuery } from '../../src/index.ts';
import { atLeast, atMost, type Findings } from '../experiment.ts';
import type { ExperimentRunner } from '../runner.ts';
import { withCpuSeconds } from '../timing.ts';
import { roughCopiesOf, type Scan, withScan } from './candidates.ts';

/** Grasps of the can fail for lack of clearance, and those of the hammer since its weight twists it out. */
const SCANS = ['tomato_soup_can', 'hammer'];

/** How many scans, generated grasps and rough copies of them; and samples of each finalist, for the truth. */
const SIZES = {
  usual: { scans: SCANS.length, generated: 200, candidates: 10_000, truth: 512 },
  quick: { scans: 1, generated: 20, candidates: 1000, truth: 64 },
};

/** A pick is right if its probability is this near the best. */
const NEAR = 0.02;
const SPEED_TARGET = 10;

/** If no pick is nearly certain, so many of each race's first are sampled in search of the best. */
const FINALISTS = 4;
/** The truth is drawn with a seed that no race uses. */
const TRUTH_SEED = 2 ** 40;

async function compareRaces(scan: string, { prepared, generated }: Scan, { conditions }: ExperimentRunner) {
  const { quick, seed, signal, announce } = conditions;
  const sizes = SIZES[quick ? 'quick' : 'usual'];
  const grasps = roughCopiesOf(generated, sizes.candidates, seed);

  const truths = new Map<Grasp, number>();
  async function truthOf(grasp: Grasp): Promise<number> {
    const query = { grasps: [grasp], samples: sizes.truth, seed: TRUTH_SEED, stepCheck: false, signal };
    const truth = truths.get(grasp) ?? (await prepared.run(query)).grasps[0].probability;
    truths.set(grasp, truth);
    return truth;
  }
  const bestKnown = (): number => Math.max(...truths.values());

  async function race(method: string, field: readonly Grasp[], options: GraspQuery) {
    announce(`${scan}: ${method}`);
    const { result, seconds } = await withCpuSeconds(() =>
      prepared.run({ grasps: field, best: 1, seed, signal, ...options }),
    );
    const first = field.filter((_, i) => result.grasps[i].rank <= FINALISTS);
    const probability = await truthOf(field[result.best[0]]);
    if (bestKnown() < 1 - NEAR / 2) for (const grasp of first) await truthOf(grasp);
    return {
      scan,
      method,
      raced: result.screening?.raced ?? field.length,
      rollouts: result.rollouts,
      seconds,
      probability,
    };
  }

  // This also warms the code for the others.
  const few = await race('a race of 48 at random', grasps.slice(0, 48), {});
  const screened = await race('screened, by default', grasps, {});
  // Racing alone gets the least budget with which it does as well, or else one that shows it to need too much.
  const alone = [];
  for (let samples = 1; ; samples *= 2) {
    const found = await race(`all raced, at ${samples} per candidate`, grasps, { screen: false, samples });
    alone.push(found);
    if (found.probability >= bestKnown() - NEAR || found.seconds >= SPEED_TARGET * screened.seconds || quick)
      break;
  }
  const needed =
    alone.find(({ probability }) => probability >= bestKnown() - NEAR) ?? alone[alone.length - 1];
  return {
    rows: [screened, ...alone, few],
    checks: [
      atMost(`${scan}: the screened pick, below the best known`, bestKnown() - screened.probability, NEAR),
      atLeast(
        `${scan}: the time that racing alone needs, over screening's`,
        needed.seconds / screened.seconds,
        SPEED_TARGET,
      ),
    ],
  };
}

export async function screening(runner: ExperimentRunner): Promise<Partial<Findings>> {
  const { scans, generated: count } = SIZES[runner.conditions.quick ? 'quick' : 'usual'];
  const found: Awaited<ReturnType<typeof compareRaces>>[] = [];
  for (const scan of SCANS.slice(0, scans))
    found.push(
      await withScan(runner, { scan, gripper: 'panda', count }, (own) => compareRaces(scan, own, runner)),
    );
  return {
    checks: found.flatMap(({ checks }) => checks),
    tables: { races: found.flatMap(({ rows }) => rows) },
  };
}

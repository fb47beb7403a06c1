/** Finding the best of many candidates by a screened race, beside a race of them all, and races of some that are drawn at random. */

import type { Grasp } from '../../src/grasp/poses.ts';
import type { GraspQuery } from '../../src/index.ts';
import { above, atLeast, atMost, type Findings } from '../experiment.ts';
import type { ExperimentRunner } from '../runner.ts';
import { withCpuSeconds } from '../timing.ts';
import { roughCopiesOf, type Scan, withScan } from './candidates.ts';

/** `spread` is in millimetres and degrees. Where it is small, so many grasps are good that luck finds one as soon as the score does. */
const CASES = [
  // Few of these even straddle the bottle, and its weight twists it out of most that do.
  { scan: 'mustard_bottle', spread: 60, isRare: true },
  // These fail for lack of clearance.
  { scan: 'tomato_soup_can', spread: 10, isRare: false },
  // These fail by twisting, which the score foresees least well.
  { scan: 'hammer', spread: 10, isRare: false },
];

/** How many cases, generated grasps and rough copies of them; and samples of each finalist, for the truth. */
const SIZES = {
  usual: { cases: CASES.length, generated: 200, candidates: 10_000, truth: 512 },
  quick: { cases: 1, generated: 20, candidates: 1000, truth: 64 },
};

/** A pick is right if its probability is this near the best. */
const NEAR = 0.02;
const SPEED_TARGET = 10;

/** If no pick is nearly certain, so many of each race's first are sampled in search of the best. */
const FINALISTS = 4;
/** The truth is drawn with a seed that no race uses. */
const TRUTH_SEED = 2 ** 40;

/** As many as a screened race starts with. */
const FEW = 48;

async function compareRaces(
  { scan, spread, isRare }: (typeof CASES)[number],
  { prepared, generated }: Scan,
  { conditions }: ExperimentRunner,
) {
  const { quick, seed, signal, announce } = conditions;
  const sizes = SIZES[quick ? 'quick' : 'usual'];
  const grasps = roughCopiesOf(generated, sizes.candidates, seed, spread);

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
    const raced = result.screening?.raced ?? field.length;
    return { scan, spread, method, raced, rollouts: result.rollouts, seconds, probability };
  }

  // The first run of each kind of code is slow, and is not timed.
  await prepared.run({ grasps: generated, samples: 1, stepCheck: false, signal });
  await prepared.run({ grasps, method: 'analytic', signal });
  const screened = await race('screened, by default', grasps, {});
  type Row = typeof screened;
  const isRight = ({ probability }: Row): boolean => probability >= bestKnown() - NEAR;

  /** A rival gets ever more until its pick is right, or it has been shown to need too much. Only its last race is held against it. */
  async function rival(raceAt: (doublings: number) => Promise<Row>): Promise<Row[]> {
    const rows: Row[] = [];
    for (;;) {
      const row = await raceAt(rows.length);
      rows.push(row);
      if (isRight(row) || row.seconds >= SPEED_TARGET * screened.seconds || quick) return rows;
    }
  }
  const atRandom = await rival((n) =>
    race(`${FEW * 2 ** n} at random`, grasps.slice(0, FEW * 2 ** n), { screen: false }),
  );
  const alone = await rival((n) =>
    race(`all raced, at ${2 ** n} per candidate`, grasps, { screen: false, samples: 2 ** n }),
  );
  const ratioOf = (rows: readonly Row[]): number =>
    (rows.find(isRight) ?? rows[rows.length - 1]).seconds / screened.seconds;
  return {
    rows: [screened, ...alone, ...atRandom],
    checks: [
      atMost(`${scan}: the screened pick, below the best known`, bestKnown() - screened.probability, NEAR),
      atLeast(`${scan}: the time that racing alone needs, over screening's`, ratioOf(alone), SPEED_TARGET),
      ...(isRare
        ? [
            above(
              `${scan}: the pick from ${FEW} at random, below the best known`,
              bestKnown() - atRandom[0].probability,
              NEAR,
            ),
          ]
        : []),
    ],
  };
}

export async function screening(runner: ExperimentRunner): Promise<Partial<Findings>> {
  const { cases, generated: count } = SIZES[runner.conditions.quick ? 'quick' : 'usual'];
  const found: Awaited<ReturnType<typeof compareRaces>>[] = [];
  for (const own of CASES.slice(0, cases))
    found.push(
      await withScan(runner, { scan: own.scan, gripper: 'panda', count }, (scan) =>
        compareRaces(own, scan, runner),
      ),
    );
  return {
    checks: found.flatMap(({ checks }) => checks),
    tables: { races: found.flatMap(({ rows }) => rows) },
  };
}

/** The analytic score of grasps: against sampling on scans, against a real robot, and as a screen before a race. */

import { chunk, median, rootMeanSquare, sampleRankCorrelation, sum } from 'simple-statistics';
import { InputError } from '../../engine/errors.ts';
import { groupsOf } from '../../engine/groups.ts';
import { areaUnderCurve } from '../../src/calibrate/robot/scores.ts';
import { scoreAll, scorerFor } from '../../src/grasp/analytic/scores.ts';
import { compileTask } from '../../src/grasp/compile.ts';
import type { Grasp } from '../../src/grasp/poses.ts';
import { type GraspTask, grasp } from '../../src/index.ts';
import { scatterChart } from '../../src/report/charts.ts';
import { BLUE } from '../../src/report/palette.ts';
import { above, atLeast, type Conditions, type Findings, meanOf } from '../experiment.ts';
import { poseOf, readTrials } from '../graspa.ts';
import { type ExperimentRunner, runParts } from '../runner.ts';
import { withCpuSeconds } from '../timing.ts';
import { roughCopiesOf, withScan } from './candidates.ts';
import { screening } from './screening.ts';

const SCANS = {
  panda: ['foam_brick', 'tomato_soup_can', 'banana', 'e_cups', 'hammer', 'mug', 'mustard_bottle', 'scissors'],
  // The others have no face that the default cup seals on.
  suction: ['foam_brick', 'tomato_soup_can', 'mug', 'mustard_bottle'],
};

/**
 * How many scans; of each, how many generated grasps and rough copies of them, and the samples of each; and scores that are timed.
 * Most generated grasps fail under 3% of the time, so it takes more samples to tell them apart.
 */
const SIZES = {
  usual: { scans: Infinity, generated: 16, rough: 64, samples: { generated: 128, rough: 32 }, timed: 35_000 },
  quick: { scans: 1, generated: 4, rough: 16, samples: { generated: 16, rough: 16 }, timed: 35_000 },
};

const TARGETS = { correlation: 0.8, speed: 200, auc: 0.5 };

/** Grasps are timed in so many parts, since the first ones also compile the code and survey a cup's seats. */
const TIMED_PARTS = 7;

/** The processor time of one score, in the median part. Like a rollout's, it leaves out reading the task and its grasps. */
async function secondsPerScore(
  task: GraspTask,
  grasps: readonly Grasp[],
  { signal }: Conditions,
): Promise<number> {
  const compiled = await compileTask(task, { signal });
  const scorer = scorerFor(compiled.setup, compiled, grasps, compiled.root);
  if (scorer instanceof InputError) throw scorer;
  const times = [];
  for (const part of chunk([...grasps], Math.ceil(grasps.length / TIMED_PARTS)))
    times.push((await withCpuSeconds(() => scoreAll(scorer, part, signal))).seconds / part.length);
  return median(times);
}

function measure(scan: string, gripper: keyof typeof SCANS, runner: ExperimentRunner) {
  const { conditions } = runner;
  const sizes = SIZES[conditions.quick ? 'quick' : 'usual'];
  const { seed, signal } = conditions;
  conditions.announce(`${gripper} on the ${scan}`);
  return withScan(
    runner,
    { scan, gripper, count: sizes.generated },
    async ({ task, prepared, generated }) => {
      const rough = roughCopiesOf(generated, sizes.rough, seed);
      // The check of the step would make a rollout seem dearer. The first run warms the code for the second.
      const sample = (grasps: readonly Grasp[], samples: number) =>
        prepared.run({ grasps, samples: conditions.samples ?? samples, seed, signal, stepCheck: false });
      const first = await sample(generated, sizes.samples.generated);
      const { result: second, seconds } = await withCpuSeconds(() => sample(rough, sizes.samples.rough));
      const scored = await prepared.run({ method: 'analytic', grasps: [...generated, ...rough], signal });
      const rows = [...first.grasps, ...second.grasps].map(({ probability }, i) => ({
        ...{ gripper, scan, candidates: i < generated.length ? 'generated' : 'rough', probability },
        score: scored.grasps[i].score,
        ...scored.grasps[i].terms,
      }));
      const perScore = await secondsPerScore(task, roughCopiesOf(generated, sizes.timed, seed), conditions);
      return { rows, perScore, perRollout: seconds / second.rollouts };
    },
  );
}

type Row = Awaited<ReturnType<typeof measure>>['rows'][number];

function agreementOf(rows: readonly Row[]) {
  const probabilities = rows.map(({ probability }) => probability);
  const scores = rows.map(({ score }) => score);
  return {
    grasps: rows.length,
    rankCorrelation: sampleRankCorrelation(scores, probabilities),
    // Grasps with equal shares of samples tie, so even scores in the same order correlate by less than 1.
    atMost: sampleRankCorrelation(
      [...scores.keys()],
      probabilities.toSorted((a, b) => a - b),
    ),
    rmsError: rootMeanSquare(rows.map(({ score, probability }) => score - probability)),
  };
}

async function onScans(gripper: keyof typeof SCANS, runner: ExperimentRunner): Promise<Partial<Findings>> {
  const scans = SCANS[gripper].slice(0, SIZES[runner.conditions.quick ? 'quick' : 'usual'].scans);
  const measured: Awaited<ReturnType<typeof measure>>[] = [];
  for (const scan of scans) measured.push(await measure(scan, gripper, runner));
  const summaryOf = (scan: string, some: typeof measured, candidates: string) => ({
    ...{ gripper, scan, candidates },
    ...agreementOf(some.flatMap(({ rows }) => rows).filter((row) => row.candidates === candidates)),
    microsecondsPerScore: 1e6 * meanOf(some.map(({ perScore }) => perScore)),
    scoresPerRollout:
      sum(some.map(({ perRollout }) => perRollout)) / sum(some.map(({ perScore }) => perScore)),
  });
  const each = measured.map((own, i) => summaryOf(scans[i], [own], 'rough'));
  const all = summaryOf('all', measured, 'rough');
  const generated = summaryOf('all', measured, 'generated');
  const rows = measured.flatMap((own) => own.rows);
  const points = rows.map(({ score, probability }) => [score, probability] as const);
  const axes = { x: 'score', y: 'share of samples that held' };
  return {
    checks: [
      atLeast(
        `${gripper}: rank correlation with sampling, of the rough grasps of all scans`,
        all.rankCorrelation,
        TARGETS.correlation,
      ),
      atLeast(
        `${gripper}: its mean within a scan`,
        meanOf(each.map(({ rankCorrelation }) => rankCorrelation)),
        TARGETS.correlation,
      ),
      ...(runner.conditions.quick
        ? []
        : [
            atLeast(
              `${gripper}: that of the generated grasps`,
              generated.rankCorrelation,
              TARGETS.correlation,
            ),
          ]),
      atLeast(`${gripper}: scores in the time of a rollout`, all.scoresPerRollout, TARGETS.speed),
    ],
    tables: { summary: [...each, all, generated], grasps: rows },
    figures: { [gripper]: scatterChart(gripper, axes, [{ name: gripper, colour: BLUE, points }]).figure },
  };
}

/** The trials of the experiment `graspa`. */
async function onRealRobot({ conditions }: ExperimentRunner): Promise<Partial<Findings>> {
  conditions.announce('the trials of a real Panda');
  const rows: { trial: number; object: string; held: boolean; score: number }[] = [];
  for (const trials of groupsOf(await readTrials(conditions), ({ placement }) => placement)) {
    const grasps = trials.map(({ row }) => poseOf(row));
    const scored = await grasp(trials[0].task, { method: 'analytic', grasps, signal: conditions.signal });
    rows.push(
      ...trials.map(({ trial, object, held }, i) => ({ trial, object, held, score: scored.grasps[i].score })),
    );
  }
  return {
    checks: [
      above(
        `AUC on ${rows.length} trials of a real Panda`,
        areaUnderCurve(rows, ({ score }) => score),
        TARGETS.auc,
      ),
    ],
    tables: { trials: rows.map((row) => ({ ...row, held: Number(row.held) })) },
  };
}

export const graspScores = (conditions: Conditions): Promise<Findings> =>
  runParts(conditions, {
    jaws: (runner) => onScans('panda', runner),
    suction: (runner) => onScans('suction', runner),
    graspa: onRealRobot,
    screening,
  });

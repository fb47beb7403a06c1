/**
 * Grasps of YCB objects by a real Franka Panda, from the GRASPA benchmark (Bottarel, Vezzani, Pattacini and Natale
 * 2020). Each task is the one that `galton grasp` assumes for a bare mesh, with the object's mass and placement.
 */

import { groupsOf } from '../engine/groups.ts';
import type { Pose } from '../engine/math/pose.ts';
import { optionField } from '../sampling/options.ts';
import { fitLog } from '../src/calibrate/robot/calibrate.node.ts';
import { type Prediction, reliabilityOf, scoresOf, shareHeld } from '../src/calibrate/robot/scores.ts';
import { meshTask } from '../src/grasp/mesh-task.ts';
import { type GraspTask, type GraspVerdict, prepareGrasp, type RobotCalibration } from '../src/index.ts';
import { reliabilityFigure } from '../src/report/reliability.ts';
import { taskChanges } from '../src/run/reuse.node.ts';
import { dataFile, readRows } from './data.ts';
import { atLeast, atMost, below, type Conditions, type Findings, meanOf, type Table } from './experiment.ts';
import { type ExperimentRunner, runParts } from './runner.ts';

const SAMPLES = { usual: 64, quick: 16 };
const WORST_LISTED = 40;
const TARGETS = { auc: 0.75, brierRatio: 0.85, miss: 0.1 };

type PoseRow = Readonly<Record<'x' | 'y' | 'z' | 'qw' | 'qx' | 'qy' | 'qz', number>>;
type PlacementRow = PoseRow & { readonly placement: string; readonly object: string; readonly mass: number };
type TrialRow = PoseRow & { readonly placement: string; readonly planner: string; readonly held: number };

interface Trial {
  /** Its place among the rows of trials.csv, from 0. */
  readonly trial: number;
  readonly object: string;
  readonly placement: string;
  readonly planner: string;
  readonly held: boolean;
  /** Shared by the trials of a placement. */
  readonly task: GraspTask;
  readonly row: TrialRow;
}

export const poseOf = ({ x, y, z, qw, qx, qy, qz }: PoseRow): Pose => ({
  position: [x, y, z],
  orientation: { w: qw, x: qx, y: qy, z: qz },
});

export const readPlacements = (conditions: Conditions): Promise<PlacementRow[]> =>
  readRows(dataFile(conditions, 'graspa/placements.csv'));

export async function readTrials(conditions: Conditions): Promise<Trial[]> {
  const placements = await readPlacements(conditions);
  const tasks = placements.map((row): GraspTask => {
    const shape = { type: 'mesh', file: dataFile(conditions, `graspa/${row.object}.stl`) } as const;
    return { ...meshTask({ shape, mass: row.mass, ...poseOf(row) }), frame: 'world' };
  });
  const rows = await readRows<TrialRow>(dataFile(conditions, 'graspa/trials.csv'));
  return rows.map((row, trial) => {
    const { placement, planner } = row;
    const index = placements.findIndex((known) => known.placement === placement);
    if (index < 0)
      throw optionField('data').error(
        `graspa/trials.csv names the placement "${placement}"`,
        'List it in graspa/placements.csv',
      );
    const { object } = placements[index];
    return {
      trial,
      object,
      placement,
      planner,
      held: row.held === 1,
      task: tasks[index],
      row,
    };
  });
}

/** The Brier score of always saying the share that held. */
const constantBrier = (trials: readonly Pick<Prediction, 'held'>[]): number =>
  shareHeld(trials) * (1 - shareHeld(trials));

/** A row for all trials, and one for each object. */
function scoresByObject(model: string, rows: readonly (Trial & Prediction)[]): Table {
  const summaryOf = (object: string, members: typeof rows) => ({
    model,
    object,
    trials: members.length,
    held: shareHeld(members),
    predicted: meanOf(members.map(({ probability }) => probability)),
    ...scoresOf(members),
    constantBrier: constantBrier(members),
  });
  return [
    summaryOf('all', rows),
    ...groupsOf(rows, ({ object }) => object).map((members) => summaryOf(members[0].object, members)),
  ];
}

const samplesOf = ({ quick, samples }: Conditions): number => samples ?? SAMPLES[quick ? 'quick' : 'usual'];

/** What `grasp` says of each trial, with the calibration that its object is given, if any. */
export async function predict(
  trials: readonly Trial[],
  runner: ExperimentRunner,
  {
    samples = samplesOf(runner.conditions),
    calibrationFor,
  }: { samples?: number; calibrationFor?: (trial: Trial) => RobotCalibration } = {},
): Promise<(Trial & GraspVerdict)[]> {
  const { seed, announce, signal } = runner.conditions;
  const rows: (Trial & GraspVerdict)[] = [];
  for (const ofObject of groupsOf(trials, ({ object }) => object)) {
    const [first] = ofObject;
    announce(`${first.object}: ${ofObject.length} grasps, ${samples} samples of each`);
    const started = performance.now();
    const prepared = await prepareGrasp(first.task, runner.options);
    runner.prepareSeconds += (performance.now() - started) / 1000;
    try {
      for (const members of groupsOf(ofObject, ({ placement }) => placement)) {
        const [{ placement, task }] = members;
        const { grasps, warnings } = await prepared.run({
          ...{ samples, seed, signal },
          changes: taskChanges(first.task, task),
          calibration: calibrationFor?.(first),
          grasps: members.map(({ row }) => poseOf(row)),
          // The check would cost several times as much as the samples.
          stepCheck: false,
        });
        for (const [i, member] of members.entries()) rows[member.trial] = { ...member, ...grasps[i] };
        runner.warnings.push(...warnings.map((warning) => `${placement}: ${warning}`));
      }
    } finally {
      await prepared.dispose();
    }
  }
  return rows;
}

/** The tables and the reliability plot of one model's predictions. */
function findingsOf(model: string, rows: readonly (Trial & GraspVerdict)[]) {
  const table = rows.map(
    ({ trial, placement, planner, held, probability, interval: [low, high], outcomes, failed }) => {
      const { held: heldInSimulation, ...failures } = outcomes;
      return {
        model,
        trial,
        placement,
        planner,
        held: Number(held),
        probability,
        low,
        high,
        heldInSimulation,
        ...failures,
        failed,
      };
    },
  );
  const errorOf = ({ probability, held }: (typeof table)[number]): number => Math.abs(probability - held);
  const bins = reliabilityOf(rows);
  return {
    tables: {
      summary: scoresByObject(model, rows),
      reliability: bins.map(({ interval: [low, high], ...bin }) => ({ model, ...bin, low, high })),
      trials: table,
      disagreements: table.toSorted((a, b) => errorOf(b) - errorOf(a)).slice(0, WORST_LISTED),
    },
    figures: { [`reliability-${model}`]: reliabilityFigure(bins) },
  };
}

async function uncalibrated(trials: readonly Trial[], runner: ExperimentRunner): Promise<Partial<Findings>> {
  const rows = await predict(trials, runner);
  const { auc, brier } = scoresOf(rows);
  return {
    ...findingsOf('uncalibrated', rows),
    checks: [
      atLeast('uncalibrated: AUC', auc, TARGETS.auc),
      below("uncalibrated: Brier score, over the constant's", brier / constantBrier(rows), 1),
    ],
  };
}

/** Five groups of equal size, from the lowest predictions to the highest. */
function quintilesOf(rows: readonly Prediction[]): Prediction[][] {
  const sorted = rows.toSorted((a, b) => a.probability - b.probability);
  return groupsOf(sorted.keys(), (rank) => Math.floor((5 * rank) / sorted.length)).map((ranks) =>
    ranks.map((rank) => sorted[rank]),
  );
}

/** Each object is predicted by `grasp` itself, with a calibration to the trials of the others. */
async function calibrated(trials: readonly Trial[], runner: ExperimentRunner): Promise<Partial<Findings>> {
  const { conditions } = runner;
  conditions.announce(`calibrating to ${trials.length} trials`);
  const { result, withoutFold } = await fitLog({
    ...runner.options,
    seed: conditions.seed,
    samples: samplesOf(conditions),
    trials: trials.map(({ task, row }) => ({ ...row, task })),
  });
  const { predictions, parameters, folds, warnings, seconds } = result;
  if (folds.by !== 'object')
    throw optionField('data').error('it has too few objects to leave one out', 'Give --only uncalibrated');
  const rows = await predict(trials, runner, {
    calibrationFor: ({ trial }) => withoutFold[predictions[trial].fold],
  });

  const { tables, figures } = findingsOf('calibrated', rows);
  const emulated = rows.map((row, i) => ({ ...row, probability: predictions[i].calibrated }));
  const ofRange = reliabilityOf(rows).map(({ predicted, observed }) => predicted - observed);
  const ofTrials = quintilesOf(rows).map((members) =>
    meanOf(members.map(({ probability, held }) => probability - Number(held))),
  );
  const largest = (gaps: readonly number[]): number => Math.max(...gaps.map(Math.abs));
  return {
    checks: [
      atMost(
        "calibrated: Brier score, over the constant's",
        scoresOf(rows).brier / constantBrier(rows),
        TARGETS.brierRatio,
      ),
      atMost(
        'calibrated: largest miss in a fifth of the range of probabilities',
        largest(ofRange),
        TARGETS.miss,
      ),
      atMost(
        'calibrated: largest miss in a fifth of the trials, by probability',
        largest(ofTrials),
        TARGETS.miss,
      ),
    ],
    tables: {
      ...tables,
      // What `galton calibrate` itself reports, from its emulators.
      summary: [...tables.summary, scoresByObject('as emulated', emulated)[0]],
      robot: Object.entries(parameters).map(
        ([
          quantity,
          {
            unit,
            median,
            interval: [low, high],
          },
        ]) => ({ quantity, unit, median, low, high }),
      ),
    },
    figures,
    warnings,
    prepareSeconds: seconds.prepare,
  };
}

export async function graspa(conditions: Conditions): Promise<Findings> {
  const trials = await readTrials(conditions);
  return runParts(conditions, {
    uncalibrated: (runner) => uncalibrated(trials, runner),
    calibrated: (runner) => calibrated(trials, runner),
  });
}

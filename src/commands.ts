/**
 * The library's `run`, `compare`, `grasp` and `calibrate`. Each passes straight on to its folder, unless the option
 * `report` is given. Only then is the code for reports loaded.
 */

import type { Method } from '../engine/outcome.ts';
import { optionField } from '../sampling/options.ts';
import type { Scene } from '../scene/schema.ts';
import type { BopOptions, BopResult } from './bop/options.ts';
import type { SeenPose } from './bop/seen-pose.ts';
import { type CalibrateOptions, type Calibration, calibrateScene } from './calibrate/calibrate.ts';
import type { PoseCalibrateOptions, PoseCalibration } from './calibrate/poses/options.ts';
import type { RobotCalibrateOptions, RobotCalibrationResult } from './calibrate/robot/options.ts';
import { type CompareOptions, type Comparison, compare as compareSurrogates } from './compare/compare.ts';
import { type AnyResult, evaluateTask } from './grasp/grasp.ts';
import type {
  AnyQuery,
  GraspPrepareOptions,
  GraspQuery,
  ObserveQuery,
  ReplayQuery,
  ScoreQuery,
} from './grasp/options.ts';
import type { GraspPosterior, GraspReplay, GraspResult, GraspScores } from './grasp/result.ts';
import type { GraspTask } from './grasp/schema.ts';
import { type ReportOption, splitReport } from './report/option.ts';
import type { RunOptions } from './run/options.ts';
import { type OutcomeOf, run as runScene } from './run/run.ts';

/**
 * The distribution of a scene's outcomes. `scene` is the contents of a scene file, or the path of one.
 *
 * @example
 * const { bodies } = await run('drop.yaml', { samples: 4096 });
 * console.log(bodies.mug.position.mean);
 */
export async function run<M extends Method = 'sample'>(
  scene: Scene | string,
  options: RunOptions<M> & ReportOption = {},
): Promise<OutcomeOf<M>> {
  const [report, rest] = splitReport<RunOptions<M>>(options);
  if (report === undefined) return runScene(scene, rest);
  return (await (await import('./report/run.node.ts')).reportRun(report, scene, rest)) as OutcomeOf<M>;
}

/**
 * Measures each surrogate against many samples of a scene: how close it comes, how long it takes, and how many
 * samples would do as well. `scene` is the contents of a scene file or a grasp task, or the path of one.
 */
export async function compare(
  scene: Scene | GraspTask | string,
  options: CompareOptions & ReportOption = {},
): Promise<Comparison> {
  const [report, rest] = splitReport<CompareOptions>(options);
  if (report === undefined) return compareSurrogates(scene, rest);
  return (await import('./report/compare.node.ts')).reportComparison(report, scene, rest);
}

type Settings = GraspPrepareOptions & ReportOption;

/**
 * How likely each of a task's grasps is to hold. `task` is the contents of a task file, or the path of one.
 *
 * @example
 * const { grasps, best } = await grasp('mug.yaml', { best: 5 });
 * console.log(grasps[best[0]].probability);
 */
export function grasp(task: GraspTask | string, options: Settings & ReplayQuery): Promise<GraspReplay>;
export function grasp(
  task: GraspTask | string,
  options: GraspPrepareOptions & ObserveQuery,
): Promise<GraspPosterior>;
export function grasp(
  task: GraspTask | string,
  options: GraspPrepareOptions & ScoreQuery,
): Promise<GraspScores>;
export function grasp(task: GraspTask | string, options?: Settings & GraspQuery): Promise<GraspResult>;
export function grasp(
  task: GraspTask | string,
  options: Settings & (AnyQuery | ScoreQuery) = {},
): Promise<AnyResult> {
  return graspWithAssumptions([], task, options);
}

/** For the command line, which fills in part of the task from its flags, and says what in `assumed`. */
export async function graspWithAssumptions(
  assumed: readonly string[],
  task: GraspTask | string,
  options: Settings & (AnyQuery | ScoreQuery),
): Promise<AnyResult> {
  const [report, rest] = splitReport<GraspPrepareOptions & (AnyQuery | ScoreQuery)>(options);
  if (report === undefined) return evaluateTask(assumed, task, rest);
  return (await import('./report/grasp/report.node.ts')).reportGrasp(report, assumed, task, rest);
}

/**
 * Fits grasping to a real robot, from a log of its attempts.
 *
 * @example
 * const { calibration, scores } = await calibrate({ trials: 'trials.csv' });
 * const { grasps } = await grasp('mug.yaml', { calibration });
 */
export function calibrate(options: RobotCalibrateOptions): Promise<RobotCalibrationResult>;
/**
 * Fits a model of a pose estimator's errors, from its estimates and the true poses.
 *
 * @example
 * const { errorModel } = await calibrate({ estimates: 'results.csv', truth: 'scene_gt.json' });
 */
export function calibrate(options: PoseCalibrateOptions): Promise<PoseCalibration>;
/**
 * Finds the distributions of a scene's uncertain numbers with which it best predicts measured trajectories.
 *
 * @example
 * const { parameters } = await calibrate('toss.yaml', { trajectories: 'tosses.csv', holdout: 0.5 });
 */
export function calibrate(scene: Scene | string, options: CalibrateOptions): Promise<Calibration>;
export function calibrate(first: unknown, options?: unknown): Promise<AnyCalibration> {
  const isOptions =
    options === undefined && ['trials', 'estimates', 'truth'].some((key) => Object(first)[key] !== undefined);
  return isOptions ? calibrateAny(undefined, Object(first)) : calibrateAny(first, Object(options));
}

export type AnyCalibration = Calibration | RobotCalibrationResult | PoseCalibration;
export type AnyCalibrateOptions = CalibrateOptions & RobotCalibrateOptions & PoseCalibrateOptions;

/** For the command line and `serve`, where the scene and the options may be of any kind. */
export async function calibrateAny(scene: unknown, options: AnyCalibrateOptions): Promise<AnyCalibration> {
  if ((options.estimates ?? options.truth) !== undefined) {
    if (scene !== undefined)
      throw optionField('estimates').error(
        'a scene is given too',
        'Remove it, since an error model needs none',
      );
    // Nothing is simulated, so where that would happen does not matter.
    const { backend, threads, onProgress, trials, ...own } = options;
    if (trials !== undefined)
      throw optionField('trials').error('estimates are given too', 'Calibrate one at a time');
    return (await import('./calibrate/poses/calibrate.node.ts')).calibratePoses(own);
  }
  const isRobot = options.trials !== undefined;
  if (isRobot && scene !== undefined)
    throw optionField('trials').error(
      'a scene is given too',
      'Remove it, since each trial names its own task',
    );
  if (!isRobot && scene === undefined)
    throw optionField('trials').error(
      'this is missing',
      "Give a robot's trials, a pose estimator's estimates and truth, or else a scene and its trajectories",
    );
  if (!isRobot && options.trajectories === undefined)
    throw optionField('trajectories').error('this is missing', "Give the scene's measured trajectories");
  const others = isRobot ? (['trajectories', 'holdout', 'rounds'] as const) : (['report'] as const);
  const misplaced = others.find((key) => options[key] !== undefined);
  if (misplaced)
    throw optionField(misplaced).error(
      `this goes with ${isRobot ? 'a scene' : "a robot's trials"}`,
      'Remove it',
    );
  if (!isRobot) return calibrateScene(scene as Scene | string, options);
  return (await import('./calibrate/robot/calibrate.node.ts')).calibrateRobot(options);
}

/**
 * Makes a grasp task, or with `duration` a scene, of one image's poses. `poses` is the path of BOP's results or of its
 * scene_gt.json, or a list.
 *
 * @example
 * const { task } = await bop('results.csv', { models: 'models', image: 3, errorModel: 'errors.yaml' });
 */
export async function bop(poses: string | readonly SeenPose[], options: BopOptions): Promise<BopResult> {
  return (await import('./bop/bop.node.ts')).convertBop(poses, options);
}

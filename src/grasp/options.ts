/** The options of `grasp` and `prepareGrasp`, and their checks. */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import type { RareWorld } from '../../engine/outcome.ts';
import { type ObserveOptions, optionField, type StepOptions } from '../../sampling/options.ts';
import { MAX_SIGMAS } from '../../sampling/rare/limit-state.ts';
import { Field } from '../../scene/field.ts';
import { loadUnitsFor } from '../../scene/units.ts';
import { choice, integer, mapping, validate } from '../../scene/validate.ts';
import type { RobotCalibration } from '../calibrate/robot/file.ts';
import { type ClusterOptions, checkClusterOptions, clusterKeys, refuseAdaptive } from '../remote/options.ts';
import { isJsonFile } from '../run/handle.ts';
import {
  checkMaxSd,
  checkObserve,
  type PrepareOptions,
  prepareKeys,
  type QueryOptions,
  queryKeys,
  refuseAny,
} from '../run/options.ts';
import type { TaskChanges } from './compile.ts';
import { ANALYTIC, GRASP_METHODS, type GraspSample } from './result.ts';
import {
  type FrameSpec,
  frameSchema,
  type GraspsSpec,
  graspsSchema,
  type TargetsSpec,
  targetsSchema,
} from './schema.ts';

/** What is fixed when a task is prepared. */
export type GraspPrepareOptions = Pick<PrepareOptions, 'backend' | 'threads' | 'baseDirectory' | 'signal'>;

/** What may differ between the runs of a prepared task. */
export interface GraspQuery
  extends Pick<
      QueryOptions,
      'seed' | 'resolution' | 'halvings' | 'stepCheck' | 'maxSd' | 'probability' | 'onProgress' | 'signal'
    >,
    ClusterOptions {
  /** In place of the task's. */
  readonly grasps?: GraspsSpec;
  readonly frame?: FrameSpec;
  readonly targets?: TargetsSpec;
  readonly changes?: TaskChanges;
  /** From `calibrate` on a robot's trials: the path of its file, or the contents. */
  readonly calibration?: RobotCalibration | string;
  /** `subset` is for grasps that seldom fail, and `mixture` takes a few dozen rollouts of each. */
  readonly method?: (typeof GRASP_METHODS)[number];
  /**
   * For each grasp; 256 by default, and 1 if nothing is uncertain. With `best`, on average and at most, and 32 by
   * default. With `tolerance` alone, the most. For `subset` and `maxSd`, those of each level; 4000 by default.
   */
  readonly samples?: number;
  /** Sample each grasp or, with `best`, each of those until the 95% half-width of its probability is within this. */
  readonly tolerance?: number;
  /** Also find a more robust grasp near each or, with `best`, near those; and score it on fresh samples. */
  readonly refine?: boolean;
  /** With `refine`: move the waypoint with this index, and not the grasp. */
  readonly waypoint?: number;
  /** Called once for each sample, those of a grasp in order. Sampling waits for a promise that it returns. */
  readonly onSample?: (sample: GraspSample) => unknown;
  /** A CSV file with a row for each sample. */
  readonly samplesOut?: string;
  /** Return them all, as `samples`. */
  readonly keepSamples?: boolean;
  /** Race the grasps to find this many. */
  readonly best?: number;
  /** With `best`: whether to race only those that the method `analytic` favours. By default, from 1,000 grasps on. */
  readonly screen?: boolean;
  /** Seconds of simulation after which sampling stops. */
  readonly timeLimit?: number;
  /** Also find which input matters most: to each grasp or, with `best`, to those. */
  readonly sensitivity?: boolean;
  /** If false, every sample goes through the whole protocol even when its outcome is certain. */
  readonly earlyStop?: boolean;
  /** A file for the result: JSON if its name ends in .json, and otherwise CSV. */
  readonly out?: string;
}

export interface ReplayQuery
  extends StepOptions,
    Pick<
      GraspQuery,
      'grasps' | 'frame' | 'targets' | 'changes' | 'calibration' | 'seed' | 'earlyStop' | 'out' | 'signal'
    > {
  /** A grasp and one of its samples, both from 0; or in place of the sample, the `sigmas` of a world that `subset` found. */
  readonly replay: {
    readonly grasp: number;
    readonly sample?: number;
    readonly sigmas?: RareWorld['sigmas'];
  };
  /** Steps between frames; 5 by default. */
  readonly every?: number;
}

/** The keys of a query that a posterior honours. */
const OBSERVE_KEYS = [
  ...['grasps', 'frame', 'targets', 'changes', 'samples', 'seed', 'halvings', 'stepCheck'],
  ...['out', 'onProgress', 'signal'],
] as const satisfies readonly (keyof GraspQuery)[];

export interface ObserveQuery extends ObserveOptions, Pick<GraspQuery, (typeof OBSERVE_KEYS)[number]> {
  readonly observe: NonNullable<ObserveOptions['observe']>;
  /** The index of the grasp that was tried, if there are several. */
  readonly tried?: number;
}

/** The keys of a query that the method `analytic` honours. Its scores are the same for every seed. */
const SCORE_KEYS = [
  ...['grasps', 'frame', 'targets', 'changes', 'best', 'seed'],
  ...['out', 'onProgress', 'signal'],
] as const satisfies readonly (keyof GraspQuery)[];

export interface ScoreQuery extends Pick<GraspQuery, (typeof SCORE_KEYS)[number]> {
  readonly method: typeof ANALYTIC;
}

/** A query whose calibration has been read. */
export type LoadedQuery = GraspQuery & { readonly calibration?: RobotCalibration };

export type AnyQuery = GraspQuery & Partial<ReplayQuery> & Partial<ObserveQuery>;

const SECONDS = 'Give a positive number of seconds';
const TOLERANCE = 'Give a half-width above 0 and up to 1, such as 0.01';
const SIGMAS = `Give a number of standard deviations from -${MAX_SIGMAS} to ${MAX_SIGMAS}`;
const CALIBRATION = 'Give the path of the file that calibrate wrote, or its contents';
const flag = z.boolean('Use true or false');
const unchecked = z.unknown().optional();

const { backend, threads, baseDirectory, signal } = prepareKeys;
const { seed, resolution, onProgress, samples, every, halvings, stepCheck, maxSd, probability, onSample } =
  queryKeys;

const { observe, posteriorOut, nextOut } = queryKeys;

const PREPARE_KEYS = { backend, threads, baseDirectory, signal } satisfies Record<
  keyof GraspPrepareOptions,
  z.ZodType
>;

const QUERY_KEYS = {
  ...{
    seed,
    resolution,
    onProgress,
    samples,
    every,
    halvings,
    stepCheck,
    signal,
    maxSd,
    probability,
    onSample,
  },
  ...clusterKeys,
  ...{ observe, posteriorOut, nextOut },
  tried: integer(0, LIMITS.grasps),
  grasps: graspsSchema,
  frame: frameSchema,
  targets: targetsSchema,
  changes: mapping({
    particles: unchecked,
    object: unchecked,
    objects: unchecked,
    tote: unchecked,
    surroundings: unchecked,
    handError: unchecked,
    cameras: unchecked,
    empirical: unchecked,
    wrist: unchecked,
    gripper: mapping({ force: unchecked, friction: unchecked }).optional(),
  }),
  calibration: z.union([z.string().min(1, CALIBRATION), z.looseObject({})], CALIBRATION),
  method: choice(...GRASP_METHODS, ANALYTIC),
  tolerance: z.number(TOLERANCE).positive(TOLERANCE).max(1, TOLERANCE),
  refine: flag,
  waypoint: integer(0, LIMITS.keyframes),
  samplesOut: z.string('Give the path of a CSV file').min(1, 'Give the path of a CSV file'),
  keepSamples: flag,
  best: integer(1, LIMITS.grasps),
  screen: flag,
  timeLimit: z.number(SECONDS).positive(SECONDS),
  sensitivity: flag,
  earlyStop: flag,
  out: z.string('Give the path of a file').min(1, 'Give the path of a file'),
  replay: mapping({
    grasp: integer(0, LIMITS.grasps),
    sample: integer(0, LIMITS.samples).optional(),
    sigmas: z
      .record(
        z.string(),
        z.number(SIGMAS).min(-MAX_SIGMAS, SIGMAS).max(MAX_SIGMAS, SIGMAS),
        'Give a mapping from inputs to numbers',
      )
      .optional(),
  }),
} satisfies Record<keyof AnyQuery, z.ZodType>;

const SCHEMAS = {
  prepare: mapping(PREPARE_KEYS).partial(),
  query: mapping(QUERY_KEYS).partial(),
  both: mapping({ ...PREPARE_KEYS, ...QUERY_KEYS }).partial(),
};

const OF_SAMPLES = ['onSample', 'samplesOut', 'keepSamples'] as const;
const QUESTIONS = ['tolerance', 'maxSd', 'refine'] as const;

function checkQuestions(options: AnyQuery): void {
  const { method, replay, shard, calibration, samplesOut } = options;
  checkMaxSd(options);
  if (!options.refine) refuseAny(options, ['waypoint'], 'this goes with refine');
  if (method === 'mixture')
    refuseAny(options, [...OF_SAMPLES, ...QUESTIONS], 'the method mixture draws no samples');
  if (method === 'subset')
    refuseAny(
      options,
      ['tolerance', 'timeLimit', 'refine', 'sensitivity'],
      'the method subset cannot honour this',
    );
  if (calibration !== undefined)
    refuseAny(options, QUESTIONS, "this cannot carry a calibration's uncertainty");
  if (shard !== undefined) refuseAny(options, OF_SAMPLES, 'a shard is itself a table of its samples');
  if (samplesOut !== undefined && isJsonFile(samplesOut))
    throw optionField('samplesOut').error(
      'this is written as CSV',
      'Name a .csv file, or use keepSamples with a JSON result',
    );
  if (!replay) return;
  refuseAny(options, [...OF_SAMPLES, ...QUESTIONS], 'a replay is of one world');
  if ((replay.sample === undefined) === (replay.sigmas === undefined))
    throw optionField('replay').error('this does not name one world', 'Give either sample or sigmas');
}

function checkObserveQuery(options: AnyQuery): void {
  const honoured = new Set<string>([
    ...OBSERVE_KEYS,
    'observe',
    'posteriorOut',
    'nextOut',
    'tried',
    'earlyStop',
  ]);
  const others = (Object.keys(QUERY_KEYS) as (keyof AnyQuery)[]).filter((key) => !honoured.has(key));
  const { method, ...rest } = options;
  refuseAny<AnyQuery>(method === 'sample' ? rest : options, others, 'this cannot be combined with observe');
  if (options.out !== undefined && !isJsonFile(options.out))
    throw optionField('out').error(
      'a posterior is written as JSON',
      'Name a .json file, or use posteriorOut',
    );
}

function checkScoreQuery(options: Omit<AnyQuery, 'method'> & GraspPrepareOptions): void {
  const honoured = new Set<string>([...SCORE_KEYS, 'method', 'earlyStop']);
  const others = Object.keys(QUERY_KEYS).filter((key) => !honoured.has(key)) as (keyof typeof options)[];
  refuseAny(options, others, 'the method analytic simulates nothing, and cannot honour this');
  if (options.backend === 'gpu')
    throw optionField('backend').error('the method analytic runs on the CPU', 'Remove it');
}

function checkSimulatedQuery(options: AnyQuery): void {
  checkObserve(options);
  if (options.observe === undefined) refuseAny(options, ['tried'], 'this goes with observe');
  else checkObserveQuery(options);
  const { method = 'sample', replay, every, timeLimit, resolution } = options;
  if (options.best === undefined || method === 'mixture' || replay)
    refuseAny(options, ['screen'], 'this goes with a race, which best asks for');
  if (method === 'mixture' && (replay || timeLimit !== undefined))
    throw optionField(replay ? 'replay' : 'timeLimit').error(
      'the method mixture draws no samples',
      'Remove it, or use the method sample',
    );
  if (method !== 'sample' && options.calibration !== undefined)
    throw optionField('calibration').error(
      `the method ${method} cannot carry a calibration's uncertainty`,
      'Remove it, or use the method sample',
    );
  if (method !== 'mixture' && resolution !== undefined)
    throw optionField('resolution').error('this is for the method mixture', 'Remove it, or use that method');
  if (every !== undefined && !replay)
    throw optionField('every').error(
      'only a replay has a trajectory',
      'Remove it, or name a sample to replay',
    );
  checkQuestions(options);
  checkClusterOptions(options);
  if (replay && (options.shard ?? options.queue) !== undefined)
    throw optionField('replay').error('one sample takes one machine', 'Remove the shard or the queue');
  refuseAdaptive(options, {
    best: options.best !== undefined,
    timeLimit: timeLimit !== undefined,
    sensitivity: options.sensitivity === true,
    method: method !== 'sample',
    tolerance: options.tolerance !== undefined,
    maxSd: options.maxSd !== undefined,
    refine: options.refine === true,
  });
}

export async function checkGraspOptions(
  options: AnyQuery | ScoreQuery,
  kind: keyof typeof SCHEMAS,
): Promise<void> {
  validate<unknown>(SCHEMAS[kind], options, Field.root().at('options'));
  if (options.method === ANALYTIC) checkScoreQuery(options);
  else checkSimulatedQuery(options);
  await loadUnitsFor([options.grasps, options.frame]);
  options.signal?.throwIfAborted();
}

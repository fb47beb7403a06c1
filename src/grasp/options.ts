/** The options of `grasp` and `prepareGrasp`, and their checks. */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { optionField, type StepOptions } from '../../sampling/options.ts';
import { Field } from '../../scene/field.ts';
import { loadUnitsFor } from '../../scene/units.ts';
import { choice, integer, mapping, validate } from '../../scene/validate.ts';
import type { RobotCalibration } from '../calibrate/robot/file.ts';
import { type ClusterOptions, checkClusterOptions, clusterKeys, refuseAdaptive } from '../remote/options.ts';
import { type PrepareOptions, prepareKeys, type QueryOptions, queryKeys } from '../run/options.ts';
import type { TaskChanges } from './compile.ts';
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
  extends Pick<QueryOptions, 'seed' | 'resolution' | 'halvings' | 'stepCheck' | 'onProgress' | 'signal'>,
    ClusterOptions {
  /** In place of the task's. */
  readonly grasps?: GraspsSpec;
  readonly frame?: FrameSpec;
  readonly targets?: TargetsSpec;
  readonly changes?: TaskChanges;
  /** From `calibrate` on a robot's trials: the path of its file, or the contents. */
  readonly calibration?: RobotCalibration | string;
  /** `mixture` is a quick screen. */
  readonly method?: 'sample' | 'mixture';
  /**
   * For each grasp; 256 by default, and 1 if nothing is uncertain. With `best`, on average and at most, and 32 by
   * default.
   */
  readonly samples?: number;
  /** Race the grasps to find this many. */
  readonly best?: number;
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
  /** Both count from 0. */
  readonly replay: { readonly grasp: number; readonly sample: number };
  /** Steps between frames; 5 by default. */
  readonly every?: number;
}

/** A query whose calibration has been read. */
export type LoadedQuery = GraspQuery & { readonly calibration?: RobotCalibration };

export type AnyQuery = GraspQuery & Partial<ReplayQuery>;

const SECONDS = 'Give a positive number of seconds';
const CALIBRATION = 'Give the path of the file that calibrate wrote, or its contents';
const flag = z.boolean('Use true or false');
const unchecked = z.unknown().optional();

const { backend, threads, baseDirectory, signal } = prepareKeys;
const { seed, resolution, onProgress, samples, every, halvings, stepCheck } = queryKeys;

const PREPARE_KEYS = { backend, threads, baseDirectory, signal } satisfies Record<
  keyof GraspPrepareOptions,
  z.ZodType
>;

const QUERY_KEYS = {
  ...{ seed, resolution, onProgress, samples, every, halvings, stepCheck, signal },
  ...clusterKeys,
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
    wrist: unchecked,
    gripper: mapping({ force: unchecked, friction: unchecked }).optional(),
  }),
  calibration: z.union([z.string().min(1, CALIBRATION), z.looseObject({})], CALIBRATION),
  method: choice('sample', 'mixture'),
  best: integer(1, LIMITS.grasps),
  timeLimit: z.number(SECONDS).positive(SECONDS),
  sensitivity: flag,
  earlyStop: flag,
  out: z.string('Give the path of a file').min(1, 'Give the path of a file'),
  replay: mapping({ grasp: integer(0, LIMITS.grasps), sample: integer(0, LIMITS.samples) }),
} satisfies Record<keyof AnyQuery, z.ZodType>;

const SCHEMAS = {
  prepare: mapping(PREPARE_KEYS).partial(),
  query: mapping(QUERY_KEYS).partial(),
  both: mapping({ ...PREPARE_KEYS, ...QUERY_KEYS }).partial(),
};

export async function checkGraspOptions(options: AnyQuery, kind: keyof typeof SCHEMAS): Promise<void> {
  validate<unknown>(SCHEMAS[kind], options, Field.root().at('options'));
  const { method = 'sample', replay, every, timeLimit, resolution, grasps, frame } = options;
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
  if (method === 'sample' && resolution !== undefined)
    throw optionField('resolution').error('this is for the method mixture', 'Remove it, or use that method');
  if (every !== undefined && !replay)
    throw optionField('every').error(
      'only a replay has a trajectory',
      'Remove it, or name a sample to replay',
    );
  checkClusterOptions(options);
  if (replay && (options.shard ?? options.queue) !== undefined)
    throw optionField('replay').error('one sample takes one machine', 'Remove the shard or the queue');
  refuseAdaptive(options, {
    best: options.best !== undefined,
    timeLimit: timeLimit !== undefined,
    sensitivity: options.sensitivity === true,
    method: method === 'mixture',
  });
  await loadUnitsFor([grasps, frame]);
  options.signal?.throwIfAborted();
}

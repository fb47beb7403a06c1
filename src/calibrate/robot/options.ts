/** The options of a robot's calibration, and its result. */

import { z } from 'zod';
import type { SamplingOptions } from '../../../sampling/options.ts';
import { Field } from '../../../scene/field.ts';
import { integer, mapping, validate } from '../../../scene/validate.ts';
import type { GraspTask, ListedGrasp } from '../../grasp/schema.ts';
import type { ReportOption } from '../../report/option.ts';
import { type PrepareOptions, prepareKeys, queryKeys } from '../../run/options.ts';
import type { RobotCalibration } from './file.ts';
import type { QuantityName } from './robot.ts';
import type { ReliabilityBin, Scores } from './scores.ts';

/** One attempt by the real robot. The grasp is in the task's frame. */
export interface TrialRow extends Readonly<Record<'x' | 'y' | 'z' | 'qw' | 'qx' | 'qy' | 'qz', number>> {
  /** Its contents, or the path of a task file or a mesh. */
  readonly task: GraspTask | string;
  readonly opening?: number;
  /** In a task with several objects: the name of the one that the grasp was for. By default, the nearest. */
  readonly object?: string;
  /** For a hand from a file, as with a listed grasp. */
  readonly open?: ListedGrasp['open'];
  readonly close?: ListedGrasp['close'];
  readonly held: boolean | number;
}

export interface RobotCalibrateOptions
  extends Pick<PrepareOptions, 'backend' | 'threads' | 'baseDirectory' | 'signal'>,
    Pick<SamplingOptions, 'seed' | 'onProgress'>,
    ReportOption {
  /** The path of a CSV file, or its rows. */
  readonly trials: string | readonly TrialRow[];
  /** Of each trial; 64 by default. Half as many again score the uncalibrated model. */
  readonly samples?: number;
  /** A YAML or JSON file to write the calibration to. */
  readonly out?: string;
}

export interface FittedQuantity {
  readonly unit: string;
  readonly median: number;
  /** 95%. */
  readonly interval: readonly [low: number, high: number];
  /** The same interval before any trial. Where the two are alike, the trials say nothing of this quantity. */
  readonly prior: readonly [low: number, high: number];
}

export interface RobotCalibrationResult {
  readonly version: 1;
  /** What `out` receives, and the option `calibration` of `grasp` takes. */
  readonly calibration: RobotCalibration;
  readonly trials: number;
  readonly held: number;
  /** How many independent trials they are worth, given that those of one object err alike. */
  readonly effectiveTrials: number;
  /** `floor` and `ceiling` are the probabilities of a grasp that never holds in simulation, and of one that always does. */
  readonly parameters: Readonly<Record<Exclude<QuantityName, 'floorRatio'> | 'floor', FittedQuantity>>;
  /** Trials of the same object, or else of the same grasp, are held out together. */
  readonly folds: { readonly count: number; readonly by: 'object' | 'grasp' | 'trial' };
  /** `calibrated` is cross-validated. `constant` always says the share that held. */
  readonly scores: Readonly<Record<'calibrated' | 'uncalibrated' | 'constant', Scores>>;
  /** Of the cross-validated probabilities. */
  readonly reliability: readonly ReliabilityBin[];
  /** For each trial, in the log's order. `calibrated` is from the fit that left its fold out. */
  readonly predictions: readonly {
    readonly held: boolean;
    readonly fold: number;
    readonly calibrated: number;
    readonly uncalibrated: number;
  }[];
  readonly rollouts: number;
  readonly failed: number;
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

const { backend, threads, baseDirectory, signal } = prepareKeys;
const { seed, onProgress } = queryKeys;
const path = (remedy: string) => z.string(remedy).min(1, remedy);
const TRIALS = 'Give the path of a CSV file, or a list of its rows';

const schema = mapping({
  ...{ backend, threads, baseDirectory, signal, seed, onProgress },
  trials: z.union([path(TRIALS), z.array(z.unknown())], TRIALS),
  samples: integer(4, 4096),
  out: path('Give the path of a YAML or JSON file'),
  report: path('Give the path of an HTML file'),
} satisfies Record<keyof RobotCalibrateOptions, z.ZodType>)
  .partial()
  .required({ trials: true });

export function checkRobotOptions(options: RobotCalibrateOptions): void {
  validate<unknown>(schema, options, Field.root().at('options'));
}

/** The options of a pose estimator's calibration, and its result. */

import { z } from 'zod';
import { Field } from '../../../scene/field.ts';
import type { PoseErrorModel } from '../../../scene/poses/schema.ts';
import { mapping, validate } from '../../../scene/validate.ts';
import { path } from '../../../scene/value-schema.ts';
import type { SeenPose } from '../../bop/seen-pose.ts';
import { prepareKeys, queryKeys } from '../../run/options.ts';
import type { PoseScores } from './score.ts';
import type { Widening } from './widening.ts';

export interface PoseCalibrateOptions {
  /** The path of BOP's results, or a list of poses in metres. */
  readonly estimates: string | readonly SeenPose[];
  /** The same, or BOP's scene_gt.json, or a folder of its scenes. */
  readonly truth: string | readonly SeenPose[];
  /** BOP's models_info.json or its folder, for the objects' symmetries. */
  readonly models?: string;
  /** A YAML or JSON file to write the error model to. */
  readonly out?: string;
  /** Of the draws that find the regions of `heldOut`. The model does not depend on it. */
  readonly seed?: number;
  readonly signal?: AbortSignal | undefined;
}

export interface PoseCalibration {
  readonly version: 1;
  /** What `out` receives, and a pose's `errorModel` takes. */
  readonly errorModel: PoseErrorModel;
  /** How many estimates were paired with a true pose, and how many of those were fitted to. */
  readonly pairs: number;
  readonly fitted: number;
  /** Estimates beyond an image's instances, and true poses that had no estimate. */
  readonly unmatched: Readonly<Record<'estimates' | 'truth', number>>;
  readonly widening: Widening;
  /** Cross-validated, except for the three numbers of `widening`. There is no `gaussian` with a continuous symmetry. */
  readonly heldOut: {
    readonly by: 'object' | 'image';
    readonly folds: number;
    readonly model: PoseScores;
    readonly gaussian?: PoseScores;
  };
  readonly warnings: readonly string[];
}

const schema = mapping({
  estimates: z.unknown().optional(),
  truth: z.unknown().optional(),
  models: path.optional(),
  out: path.optional(),
  seed: queryKeys.seed.optional(),
  signal: prepareKeys.signal.optional(),
} satisfies Record<keyof PoseCalibrateOptions, z.ZodType>);

export function checkPoseOptions(options: PoseCalibrateOptions): void {
  validate<unknown>(schema, options, Field.root().at('options'));
}

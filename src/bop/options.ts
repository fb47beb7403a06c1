/** The options of `bop`, and its result. */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { Field } from '../../scene/field.ts';
import type { Scene } from '../../scene/schema.ts';
import { integer, mapping, validate } from '../../scene/validate.ts';
import { type Measure, measure, path } from '../../scene/value-schema.ts';
import type { GraspTask } from '../grasp/schema.ts';
import { prepareKeys } from '../run/options.ts';
import { id } from './seen-pose.ts';

export interface BopOptions {
  /** BOP's folder of meshes, with its models_info.json. */
  readonly models: string;
  /** The numbers of the scene and the image. Either may be left out if the poses have only one. */
  readonly scene?: number;
  readonly image?: number;
  /** The numbers of the objects to keep; by default, all. */
  readonly objects?: readonly number[];
  /** Estimates that score less are left out. */
  readonly minScore?: number;
  /** The most instances of each object. Its other estimates become further hypotheses of those. */
  readonly instances?: number;
  /** BOP's scene_camera.json, for the camera's pose. */
  readonly camera?: string;
  /** A file that `calibrate` wrote. Without it, each estimate is taken to be exact. */
  readonly errorModel?: string;
  /** Makes a scene that lasts so long, in place of a task. */
  readonly duration?: Measure;
  /** A YAML or JSON file to write it to. */
  readonly out?: string;
  readonly signal?: AbortSignal | undefined;
}

/** Paths in the task or the scene are absolute, and in the file `out` relative to that. */
export interface BopResult {
  readonly version: 1;
  /** Unless `duration` is given. */
  readonly task?: GraspTask;
  readonly scene?: Scene;
  readonly bodies: readonly { readonly name: string; readonly object: number; readonly hypotheses: number }[];
  /** What was assumed, in words. */
  readonly defaults: readonly string[];
  readonly warnings: readonly string[];
}

const schema = mapping({
  models: z.string("Give the folder of BOP's models").min(1, "Give the folder of BOP's models"),
  scene: id,
  image: id,
  objects: z.array(id, 'Give a list of the numbers of objects').min(1, 'Give at least one'),
  minScore: z.number('Give a finite number'),
  instances: integer(1, LIMITS.bodies),
  camera: path,
  errorModel: path,
  duration: measure,
  out: path,
  signal: prepareKeys.signal,
} satisfies Record<keyof BopOptions, z.ZodType>)
  .partial()
  .required({ models: true });

export function checkBopOptions(options: BopOptions): void {
  validate<unknown>(schema, options, Field.root().at('options'));
}

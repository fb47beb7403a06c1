/** The options of `run` and `prepare`, and their checks. */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { METHODS, type Method } from '../../engine/outcome.ts';
import {
  type ObserveOptions,
  optionField,
  type QuestionOptions,
  type SamplingOptions,
} from '../../sampling/options.ts';
import type { SceneChanges } from '../../scene/changes.ts';
import { conditions } from '../../scene/condition-schema.ts';
import { Field } from '../../scene/field.ts';
import { loadUnitsFor } from '../../scene/units.ts';
import { choice, integer, mapping, validate } from '../../scene/validate.ts';
import { type Measure, measure } from '../../scene/value-schema.ts';
import { type ClusterOptions, checkClusterOptions, clusterKeys, refuseAdaptive } from '../remote/options.ts';
import { isJsonFile } from './handle.ts';

/** What is fixed when a scene is prepared. */
export interface PrepareOptions<M extends Method = Method> {
  /** The method to compile for, and that of a run that does not say; `sample` by default. */
  readonly method?: M;
  /** `auto`, the default, takes a hardware GPU where there is one and the job gains from it. */
  readonly backend?: 'auto' | 'cpu' | 'gpu';
  /** For the CPU; by default, one for each core that the job can keep busy. */
  readonly threads?: number;
  /** Where the relative mesh paths of a scene given as an object start; by default, the working directory. */
  readonly baseDirectory?: string;
  /** In seconds, in place of the scene's. A model file that is run as a scene needs it. */
  readonly duration?: Measure;
  /** The number in a run that does not say, which also guides `auto`; 1024 by default. */
  readonly samples?: number;
  readonly signal?: AbortSignal;
}

/** What may differ between the runs of a prepared scene. */
export interface QueryOptions<M extends Method = Method>
  extends SamplingOptions,
    QuestionOptions,
    ObserveOptions,
    ClusterOptions {
  readonly method?: M;
  /** For `subset`: a CSV file for the likeliest worlds of each event, which replays as `inputs`. */
  readonly likeliest?: string;
  /** For `mixture` and `analytic`: how many Gaussians to split the inputs into. More take longer and come closer. */
  readonly resolution?: number;
  /** Whether to list the poses that a body comes to rest in; or its name, if several are free. */
  readonly stablePoses?: boolean | string;
  /** Other numbers and distributions than the scene's. */
  readonly changes?: SceneChanges;
}

export type RunOptions<M extends Method = Method> = PrepareOptions<M> & QueryOptions<M>;

type Schemas<Options> = Record<keyof Options, z.ZodType>;

const path = (remedy: string) => z.string(remedy).min(1, remedy);
const callback = z.custom((value) => typeof value === 'function', 'Give a function');
const method = choice(...METHODS);
const samples = integer(1, LIMITS.samples);
const signal = z.instanceof(AbortSignal, { error: 'Give an AbortSignal' });

const INPUTS = 'Give the name of an input, such as mug.position, or a list of them';
const inputName = z.string(INPUTS).min(1, INPUTS);
const inputNames = z.union([inputName, z.array(inputName).min(1, INPUTS)], INPUTS);
const PROBABILITY = 'Give a probability from 1e-9 to 0.999999999, such as 0.9999';
const OBSERVATIONS = 'Give a mapping from quantities to what was seen of them, or the path of a file';
const eventName = z.string('Give the name of an event');

export const prepareKeys = {
  method,
  backend: choice('auto', 'cpu', 'gpu'),
  threads: integer(1, LIMITS.threads),
  baseDirectory: path('Give the path of a folder'),
  duration: measure,
  samples,
  signal,
} satisfies Schemas<PrepareOptions>;

export const queryKeys = {
  method,
  resolution: integer(1, LIMITS.resolution),
  samples,
  first: integer(0, LIMITS.samples),
  seed: integer(0, Number.MAX_SAFE_INTEGER),
  draws: choice('sobol', 'random'),
  tolerance: measure,
  halvings: integer(0, LIMITS.halvings),
  stepCheck: z.boolean('Use true or false'),
  events: z.record(z.string(), z.unknown(), 'Give a mapping from names to conditions or predicates'),
  inputs: z.custom(
    (value) => Array.isArray(value) || (typeof value === 'string' && value !== ''),
    'Give the path of a CSV file, or a list of rows',
  ),
  changes: z.unknown(),
  out: path('Give the path of a CSV or JSON file'),
  particles: path('Give the path of a CSV or VTK file'),
  every: integer(1, LIMITS.steps),
  stablePoses: z.union([z.boolean(), z.string()], "Use true, or give a body's name"),
  likeliest: path('Give the path of a CSV file'),
  maxSd: inputNames,
  probability: z
    .number(PROBABILITY)
    .min(1e-9, PROBABILITY)
    .max(1 - 1e-9, PROBABILITY),
  refine: inputNames,
  seek: eventName,
  avoid: eventName,
  observe: z.union([path(OBSERVATIONS), z.record(z.string(), z.unknown())], OBSERVATIONS),
  posteriorOut: path('Give the path of a CSV file'),
  nextOut: path('Give the path of a CSV file'),
  onSample: callback,
  onProgress: callback,
  signal,
  ...clusterKeys,
} satisfies Schemas<QueryOptions>;

const SCHEMAS = {
  prepare: mapping(prepareKeys).partial(),
  query: mapping(queryKeys).partial(),
  run: mapping({ ...prepareKeys, ...queryKeys }).partial(),
};

/** Refuses the first of some options that is given. */
export function refuseAny<Options>(
  options: Options,
  keys: readonly (keyof Options & string)[],
  problem: string,
): void {
  const key = keys.find((name) => options[name] !== undefined && options[name] !== false);
  if (key !== undefined) throw optionField(key).error(problem, 'Remove it');
}

export function checkMaxSd(options: Pick<QuestionOptions, 'maxSd' | 'probability'>): void {
  if (options.maxSd === undefined) refuseAny(options, ['probability'], 'this goes with maxSd');
  else if (options.probability === undefined)
    throw optionField('probability').error('this is missing', 'Give the one that is wanted, such as 0.9999');
}

export function checkObserve(options: ObserveOptions & Pick<RunOptions, 'maxSd' | 'shard'>): void {
  const files = ['posteriorOut', 'nextOut'] as const;
  if (options.observe === undefined) refuseAny(options, files, 'this goes with observe');
  else refuseAny(options, ['maxSd', 'shard'], 'this cannot be combined with observe');
  const json = files.find((key) => isJsonFile(options[key] ?? ''));
  if (json)
    throw optionField(json).error('this is written as CSV', 'Name a .csv file, or give out a .json one');
}

function checkQuestions(options: RunOptions): void {
  checkMaxSd(options);
  checkObserve(options);
  if (options.observe !== undefined)
    refuseAny(options, ['tolerance', 'refine'], 'this cannot be combined with observe');
  if (options.seek !== undefined) refuseAny(options, ['avoid'], 'seek is given too');
  if ((options.maxSd ?? options.refine) === undefined)
    refuseAny(options, ['seek', 'avoid'], 'this goes with maxSd or refine');
  else refuseAny(options, ['inputs', 'first', 'shard'], 'maxSd and refine draw their own samples');
}

export async function checkOptions(options: RunOptions, kind: keyof typeof SCHEMAS): Promise<void> {
  validate<unknown>(SCHEMAS[kind], options, Field.root().at('options'));
  const { signal, events = {}, tolerance, inputs } = options;
  for (const [name, event] of Object.entries(events))
    if (typeof event !== 'function') validate(conditions, event, optionField('events').at(name));
  if (tolerance !== undefined && inputs !== undefined)
    throw optionField('tolerance').error(
      'the rows of inputs fix the number of samples',
      'Give one or the other',
    );
  checkQuestions(options);
  if (options.shard !== undefined)
    refuseAny(options, ['stablePoses'], 'the poses of shards cannot be merged');
  checkClusterOptions(options);
  refuseAdaptive(options, { tolerance: tolerance !== undefined });
  await loadUnitsFor([tolerance, Object.values(events)]);
  signal?.throwIfAborted();
}

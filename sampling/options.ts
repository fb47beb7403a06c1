import { z } from 'zod';
import type { SceneChanges } from '../scene/changes.ts';
import { Field } from '../scene/field.ts';
import { type Conditions, conditions, measure } from '../scene/schema.ts';
import { loadUnitsFor } from '../scene/units.ts';
import { choice, integer, mapping, validate } from '../scene/validate.ts';
import { LIMITS } from '../src/limits.ts';
import type { Sample } from '../src/outcome.ts';

export const DEFAULT_SAMPLES = 1024;

export interface Progress {
  readonly completed: number;
  /** With a tolerance, the most that may be needed. */
  readonly total: number;
}

/** What is settled when a scene is prepared. */
export interface PrepareOptions {
  /** `auto`, the default, takes a hardware GPU where there is one and the job gains from it. */
  readonly backend?: 'auto' | 'cpu' | 'gpu';
  /** For the CPU; by default, one for each core. */
  readonly threads?: number;
  /** Where the relative mesh paths of a scene given as an object start; by default, the working directory. */
  readonly baseDirectory?: string;
  /** The number in a run that does not say, which also guides `auto`; 1024 by default. */
  readonly samples?: number;
  readonly signal?: AbortSignal;
}

/** What may differ between the runs of a prepared scene. */
export interface QueryOptions {
  readonly method?: 'sample';
  /** With `tolerance` or `inputs`, the most to use. */
  readonly samples?: number;
  /** The index of the first sample, or row of `inputs`: `{first: 7, samples: 1}` replays sample 7. */
  readonly first?: number;
  /** 0 by default. */
  readonly seed?: number;
  /** Scrambled Sobol points, the default, or independent pseudo-random ones. */
  readonly draws?: 'sobol' | 'random';
  /** Sample until the 95% half-width of every event, or without events of every mean position, is within this. */
  readonly tolerance?: number | string;
  /** Added to the scene's. A predicate sees each valid sample at the end time. */
  readonly events?: Readonly<Record<string, Conditions | ((sample: Sample) => boolean)>>;
  /** A sample for each row, in place of random draws: a CSV file, or objects keyed by parameter and `weight`. */
  readonly inputs?: string | readonly Readonly<Record<string, number>>[];
  /** Other numbers and distributions than the scene's. */
  readonly changes?: SceneChanges;
  /** A CSV file to write the samples to. It appears only once it is complete. */
  readonly out?: string;
  /** Also hand `out` and `onSample` the states at time 0 and after every so many steps. */
  readonly every?: number;
  /** Called for each row of the output, in order. Sampling waits for a promise that it returns. */
  readonly onSample?: (sample: Sample) => unknown;
  readonly onProgress?: (progress: Progress) => void;
  /** Aborting rejects the run with the signal's reason. */
  readonly signal?: AbortSignal;
}

export type RunOptions = PrepareOptions & QueryOptions;

type Schemas<Options> = Record<keyof Options, z.ZodType>;

const path = (remedy: string) => z.string(remedy).min(1, remedy);
const callback = z.custom((value) => typeof value === 'function', 'Give a function');
const samples = integer(1, LIMITS.samples);
const signal = z.instanceof(AbortSignal, { error: 'Give an AbortSignal' });

const prepareKeys = {
  backend: choice('auto', 'cpu', 'gpu'),
  threads: integer(1, LIMITS.threads),
  baseDirectory: path('Give the path of a folder'),
  samples,
  signal,
} satisfies Schemas<PrepareOptions>;

const queryKeys = {
  method: choice('sample'),
  samples,
  first: integer(0, LIMITS.samples),
  seed: integer(0, Number.MAX_SAFE_INTEGER),
  draws: choice('sobol', 'random'),
  tolerance: measure,
  events: z.record(z.string(), z.unknown(), 'Give a mapping from names to conditions or predicates'),
  inputs: z.custom(
    (value) => Array.isArray(value) || (typeof value === 'string' && value !== ''),
    'Give the path of a CSV file, or a list of rows',
  ),
  changes: z.unknown(),
  out: path('Give the path of a CSV file'),
  every: integer(1, LIMITS.steps),
  onSample: callback,
  onProgress: callback,
  signal,
} satisfies Schemas<QueryOptions>;

const SCHEMAS = {
  prepare: mapping(prepareKeys).partial(),
  query: mapping(queryKeys).partial(),
  run: mapping({ ...prepareKeys, ...queryKeys }).partial(),
};

export const optionField = (key: keyof RunOptions): Field => Field.root().at('options').at(key);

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
  await loadUnitsFor([tolerance, Object.values(events)]);
  signal?.throwIfAborted();
}

/** The public form of a batch that can be stepped: its methods, their options, and the checks of those. */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import type { SamplingOptions } from '../../sampling/options.ts';
import type { SceneChanges } from '../../scene/changes.ts';
import { Field } from '../../scene/field.ts';
import type { Shaped } from '../../scene/typed-arrays.ts';
import { integer, mapping, validate } from '../../scene/validate.ts';
import { queryKeys } from '../run/options.ts';
import { type Numbers, namedNumbers } from './arrays.ts';
import type { NamedNumbers } from './channels.ts';
import type { BodyArrays, StateArrays } from './states.ts';

interface Cancellable {
  readonly signal?: AbortSignal;
}

export interface OfWorlds extends Cancellable {
  /** Their indices; by default, all. Arrays have a row for each of these, or one for all of them. */
  readonly worlds?: Numbers;
}

export interface BatchOptions
  extends Pick<SamplingOptions, 'first' | 'seed' | 'draws' | 'halvings' | 'signal'> {
  /** How many. World i is the scene's sample `first` + i. */
  readonly worlds: number;
  readonly changes?: SceneChanges;
  /** Values of parameters in place of the scene's, by name. */
  readonly inputs?: NamedNumbers;
}

export interface StepOptions extends Cancellable {
  /** Of the scene's timestep; 1 by default. */
  readonly steps?: number;
  /** Written to all worlds first. */
  readonly controls?: NamedNumbers;
}

export interface WriteOptions extends OfWorlds {
  /** They hold until they are written again, or the world is reset or replaced. */
  readonly controls?: NamedNumbers;
  readonly states?: NamedNumbers;
}

export interface ResetOptions extends OfWorlds {
  /** The index of the sample that each becomes; by default, the one that it began as. */
  readonly samples?: Numbers;
  /** In place of those that the batch was opened with. */
  readonly inputs?: NamedNumbers;
}

export interface CloneOptions extends OfWorlds {
  /** The world that each of `worlds` becomes a copy of, or one for all. */
  readonly from: Numbers;
}

/** Worlds as they were. It can be restored any number of times, to any batch of the same prepared scene. */
export interface SavedWorlds {
  readonly worlds: number;
}

export interface RestoreOptions extends OfWorlds {
  readonly saved: SavedWorlds;
  /** The saved world that each of `worlds` becomes. By default they are taken in order, or a single one serves all. */
  readonly from?: Numbers;
}

export interface ObservedBody extends BodyArrays {
  /** In N: the sum over its contacts, as a mean over the last call's steps. Only `implicit` contact gives it. */
  readonly contactForce?: Shaped;
}

/** Arrays are by world. */
export interface Observation extends StateArrays<ObservedBody> {
  /** In seconds. */
  readonly time: Shaped;
  /** An index into `STATUSES`, which is 0 for `ok`. A world that has failed stands still until it is reset or replaced. */
  readonly status: Shaped<Uint8Array>;
  readonly failed: number;
}

/** Calls take effect in the order in which they are made. One that fails or is cancelled moves no world. */
export interface SteppedBatch extends AsyncDisposable {
  readonly backend: 'cpu' | 'gpu';
  readonly adapter?: string;
  readonly worlds: number;
  /** In seconds. */
  readonly timestep: number;
  /** What can be written, by name: how many numbers a world takes. A vector's axes can also be written alone. */
  readonly controls: Readonly<Record<string, number>>;
  readonly states: Readonly<Record<string, number>>;
  readonly warnings: readonly string[];
  step(options?: StepOptions): Promise<Observation>;
  read(options?: Cancellable): Promise<Observation>;
  write(options: WriteOptions): Promise<void>;
  /** Back to time 0 and the scene's own controls. */
  reset(options?: ResetOptions): Promise<void>;
  /** A copy has the parameters, the time, the state and the controls of its original, and goes on bit for bit alike. */
  clone(options: CloneOptions): Promise<void>;
  save(options?: OfWorlds): Promise<SavedWorlds>;
  restore(options: RestoreOptions): Promise<void>;
  dispose(): Promise<void>;
}

const { first, seed, draws, halvings, changes, signal } = queryKeys;
const inputs = namedNumbers('{"box.friction": [0.3, 0.4]}');
const controls = namedNumbers('{"box.force": [1, 0, 0]}');
const states = namedNumbers('{"box.position": [0, 0, 0.1]}');
const indices = z.custom((value) => value !== undefined, 'Give an index, or a list of them');
const ofWorlds = { worlds: indices, signal };

const SCHEMAS = {
  batch: mapping({
    worlds: integer(1, LIMITS.worlds),
    ...mapping({ first, seed, draws, halvings, changes, inputs, signal }).partial().shape,
  }),
  step: mapping({ steps: integer(1, LIMITS.steps), controls, signal }).partial(),
  read: mapping({ signal }).partial(),
  write: mapping({ ...ofWorlds, controls, states }).partial(),
  reset: mapping({ ...ofWorlds, samples: indices, inputs }).partial(),
  clone: mapping({ from: indices, ...mapping(ofWorlds).partial().shape }),
  save: mapping(ofWorlds).partial(),
  restore: mapping({ ...ofWorlds, saved: z.unknown(), from: indices }).partial(),
};

export function checkBatchOptions(method: keyof typeof SCHEMAS, options: unknown): void {
  validate<unknown>(SCHEMAS[method], options, Field.root().at('options'));
}

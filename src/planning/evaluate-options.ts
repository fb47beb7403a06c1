/** The options and the result of `evaluate`. */

import { z } from 'zod';
import type { Sample, StepReport } from '../../engine/outcome.ts';
import type { Status } from '../../engine/world.ts';
import { optionField, type SamplingOptions } from '../../sampling/options.ts';
import type { SceneChanges } from '../../scene/changes.ts';
import { Field } from '../../scene/field.ts';
import type { Shaped } from '../../scene/typed-arrays.ts';
import { loadUnitsFor } from '../../scene/units.ts';
import { choice, mapping, validate } from '../../scene/validate.ts';
import { queryKeys } from '../run/options.ts';
import { namedNumbers } from './arrays.ts';
import type { Candidates } from './candidates.ts';
import { type CostTerms, costTerms } from './costs.ts';
import { RISKS, type Risk } from './risk.ts';
import type { StateArrays } from './states.ts';

/** It sees the rollouts that did not fail, and may return infinity. */
export type CostFunction = (sample: Sample, candidate: number) => number;

export interface EvaluateOptions
  extends Pick<
    SamplingOptions,
    'first' | 'seed' | 'draws' | 'halvings' | 'stepCheck' | 'onProgress' | 'signal'
  > {
  readonly candidates: Candidates;
  /** The number of worlds that every candidate is tried in: 32 by default, and 1 if nothing is uncertain. */
  readonly samples?: number;
  /** For all candidates, such as the latest estimate of the state. */
  readonly changes?: SceneChanges;
  /** Of the final state. */
  readonly cost?: CostTerms | CostFunction;
  /** Per second. It is integrated by the trapezoidal rule, over the states at `every` so many steps (10). */
  readonly runningCost?: CostTerms | CostFunction;
  readonly every?: number;
  /** Of a rollout that fails; infinity by default. It is raised to the highest cost of any that does not. */
  readonly failureCost?: number;
  /** Of `quantile` and `cvar`; 0.9 by default. */
  readonly level?: number;
  /** What picks `best`; `mean` by default. */
  readonly risk?: Risk;
  /** The bodies and measures whose final values to return; by default, all. */
  readonly keep?: readonly string[];
}

/** Arrays are by candidate, and those of rollouts then by sample. */
export interface Evaluation extends StateArrays, Readonly<Record<Risk, Shaped>> {
  readonly backend: 'cpu' | 'gpu';
  readonly adapter?: string;
  readonly candidates: number;
  readonly samples: number;
  readonly seed: number;
  readonly costs: Shaped;
  /** By rollout: an index into `STATUSES`, which is 0 for `ok`. */
  readonly status: Shaped<Uint8Array>;
  /** By candidate: how many of its rollouts failed. */
  readonly failed: Shaped<Int32Array>;
  readonly failures: Partial<Record<Status, number>>;
  /** The candidate with the lowest `risk`. */
  readonly best: number;
  /** A run with the same `halvings` gives the same rollouts. */
  readonly step: Omit<StepReport, 'halvedFrom'> & { readonly halvings: number };
  readonly warnings: readonly string[];
  /** With one thread, `kernels` is the part of `simulate` that was spent in stepping worlds. */
  readonly seconds: { readonly prepare: number; readonly simulate: number; readonly kernels?: number };
}

const { samples, first, seed, draws, halvings, stepCheck, changes, every, onProgress, signal } = queryKeys;
const LEVEL = 'Give a number from 0 to 1, such as 0.9';

const SCHEMA = mapping({
  candidates: z.union(
    [z.array(z.unknown()), namedNumbers('{"box.mass": [0.1, 0.2]}')],
    'Give arrays by name, as in {"box.mass": [0.1, 0.2]}, or a list of changes',
  ),
  ...mapping({
    samples,
    first,
    seed,
    draws,
    halvings,
    stepCheck,
    changes,
    cost: z.unknown(),
    runningCost: z.unknown(),
    every,
    failureCost: z.union([z.number(), z.literal(Infinity)], 'Give a number'),
    level: z.number(LEVEL).min(0, LEVEL).max(1, LEVEL),
    risk: choice(...RISKS),
    keep: z.array(z.string('Give a name'), 'Give a list of the names of bodies and measures'),
    onProgress,
    signal,
  }).partial().shape,
} satisfies Record<keyof EvaluateOptions, z.ZodType>);

export async function checkEvaluateOptions(options: EvaluateOptions): Promise<void> {
  validate<unknown>(SCHEMA, options, Field.root().at('options'));
  for (const key of ['cost', 'runningCost'] as const)
    if (typeof options[key] !== 'function') validate(costTerms.optional(), options[key], optionField(key));
  if (options.every !== undefined && options.runningCost === undefined)
    throw optionField('every').error(
      'only a running cost reads states on the way',
      'Remove it, or give runningCost',
    );
  await loadUnitsFor([options.cost, options.runningCost]);
}

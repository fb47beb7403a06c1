/** One rare event from start to end: subset simulation, again if it went poorly or its step was too long, and its modes. */

import { inner } from '../../engine/math/gaussians.ts';
import type { Parameter, Values } from '../../engine/model.ts';
import type { EventOutcome, RareOutcome, RareWorld } from '../../engine/outcome.ts';
import type { StepOptions } from '../options.ts';
import type { Point } from './levels.ts';
import { asSeries, type Judged, type LimitState, uniformsOf, withMargins } from './limit-state.ts';
import { clusterOf, clustersOf, lengthOf, type Mode, modesAmong } from './modes.ts';
import {
  checkAlternatives,
  estimateOf,
  hitsOf,
  isCommon,
  lastOf,
  probabilityOf,
  type SubsetRun,
  type SubsetSettings,
  simulateSubsets,
} from './subset.ts';

export interface RareSettings extends Pick<SubsetSettings, 'floor'> {
  readonly seed: number;
  /** Whether to measure the step's error, and also to halve the step if that is large. */
  readonly step: 'trust' | 'check' | 'refine';
}

export const stepPolicyOf = (isChecked: boolean, { halvings }: StepOptions): RareSettings['step'] =>
  isChecked ? (halvings === undefined ? 'refine' : 'check') : 'trust';

/** An estimate whose logarithm scatters by more than this rests on fewer than four lineages. */
const POOR = 0.5;

/**
 * Where the margins have missed a cliff, few chains stumble on it. Those show in which directions it lies, so a second run
 * has the progress along each as a further margin.
 */
async function search(given: LimitState, first: Judged, { seed, floor }: RareSettings): Promise<SubsetRun> {
  const series = asSeries(given, first);
  const run = await simulateSubsets(...series, { stream: [seed, 'subset'], floor });
  if (run.populations.length === 1 || estimateOf(run).deviation <= POOR) return run;
  const centres = clustersOf(hitsOf(lastOf(run))).map(({ centre }) => centre);
  const guided = withMargins(...series, (margins, world) => [
    ...margins,
    ...centres.map((centre) => inner(centre, centre) - inner(centre, world)),
  ]);
  const again = await simulateSubsets(...guided, { stream: [seed, 'again'], floor });
  return hitsOf(lastOf(again)).length > 0 ? again : run;
}

/** Of the last level, so many worlds with the event and without it are run at half the step. */
const PAIRS = { hits: 96, misses: 288 };

/** The step is halved, at most so often, while its relative error is above the first and so many times its own noise. */
const STEP = { error: 0.2, significance: 2.5, halvings: 2 };

const spreadOver = (points: readonly Point[], count: number): Point[] =>
  points.filter((_, i) => (i * count) % points.length < count);

/** Twice the relative change in the probability at half the step, as in Richardson extrapolation, and the noise in that. */
async function stepErrorOf(state: LimitState, run: SubsetRun): Promise<{ error: number; noise: number }> {
  const { points } = lastOf(run);
  const [hits, misses] = [true, false].map((occurs) => points.filter((point) => point.occurs === occurs));
  if (hits.length === 0) return { error: 0, noise: 0 };
  async function changeAmong(
    group: readonly Point[],
    count: number,
  ): Promise<[change: number, variance: number]> {
    const some = spreadOver(group, count);
    const worlds = some.map(({ world }) => world);
    const verdicts = await state.judge(worlds, 1);
    const flipped = some.filter(({ occurs }, i) => verdicts[i]?.occurs === !occurs).length;
    const weight = group.length / Math.max(1, some.length) / hits.length;
    return [weight * flipped, weight ** 2 * flipped];
  }
  const [lost, gained] = [await changeAmong(hits, PAIRS.hits), await changeAmong(misses, PAIRS.misses)];
  return { error: 2 * Math.abs(gained[0] - lost[0]), noise: 2 * Math.sqrt(gained[1] + lost[1]) };
}

export interface CheckedRun {
  readonly run: SubsetRun;
  /** The problem at the step that the run took, which is the given one halved so often. */
  readonly state: LimitState;
  readonly halvings: number;
  /** Relative. */
  readonly stepError: number;
}

export async function checkedRun(
  given: LimitState,
  first: Judged,
  settings: RareSettings,
): Promise<CheckedRun> {
  const [{ worlds }, { step }] = [first, settings];
  for (let halvings = 0; ; halvings++) {
    const state: LimitState = { ...given, judge: (some, more = 0) => given.judge(some, halvings + more) };
    const run = await search(
      state,
      halvings === 0 ? first : { worlds, verdicts: await state.judge(worlds) },
      settings,
    );
    const { error, noise } = step === 'trust' ? { error: 0, noise: 0 } : await stepErrorOf(state, run);
    const isTooLong = error > Math.max(STEP.error, STEP.significance * noise);
    if (!isTooLong || step !== 'refine' || halvings === STEP.halvings)
      return { run, state, halvings, stepError: error };
  }
}

export const inputsOf = (parameters: readonly Parameter[], values: Values): Record<string, number> =>
  Object.fromEntries(
    parameters.flatMap(({ name, source }, slot) => (source === 'exact' ? [] : [[name, values[slot]]])),
  );

export interface RareEvent {
  readonly state: LimitState;
  /** The samples of an ordinary run, and its estimate, which stands if the event is not rare. */
  readonly first: Judged;
  readonly plain: EventOutcome;
  /** For a warning, such as 'the event "tipped"'. */
  readonly subject: string;
  /** How often the step of `state` is halved. */
  readonly halvings: number;
  readonly parameters: readonly Parameter[];
  draw(uniforms: readonly number[]): Values;
}

function namedWorld({ world, cause }: Mode, { state, parameters, draw }: RareEvent): RareWorld {
  const sigmas = state.variates.map((name, k) => [name, world[k]] as const).filter(([, z]) => z !== 0);
  return {
    inputs: inputsOf(parameters, draw(uniformsOf(world))),
    sigmas: Object.fromEntries(sigmas.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))),
    distance: lengthOf(world),
    ...(cause !== undefined && { cause }),
  };
}

export async function rareEventOf(
  event: RareEvent,
  settings: RareSettings,
): Promise<{ outcome: RareOutcome; warnings: string[] }> {
  const { state, first, plain } = event;
  const seen = first.verdicts.filter((verdict) => verdict?.occurs).length;
  const isPlain = state.variates.length === 0 || isCommon(seen, first.worlds.length);
  if (!isPlain) checkAlternatives(event.parameters, first.worlds.length, seen);
  const checked = await checkedRun(state, first, isPlain ? { ...settings, step: 'trust' } : settings);
  const { run, stepError } = checked;
  const hits = hitsOf(lastOf(run));
  // Near the origin, a direction is mostly noise.
  const clusters = hits.length === 0 ? [] : isPlain ? [clusterOf(hits)] : clustersOf(hits);
  const modes = await modesAmong(checked.state, clusters);
  const { probability, interval, standardError } = isPlain ? plain : probabilityOf(run, stepError);
  return {
    outcome: {
      ...{ probability, interval, standardError },
      levels: run.populations.length,
      halvings: event.halvings + checked.halvings,
      likeliest: modes.length > 0 ? namedWorld(modes[0], event) : null,
      modes: modes.map((mode) => ({ share: mode.share, ...namedWorld(mode, event) })),
    },
    warnings: isPlain ? [] : warningsOf(checked, event.subject),
  };
}

const roughly = (value: number): string => value.toPrecision(2);

/** What a reader of the estimate must know. */
function warningsOf({ run, stepError }: CheckedRun, subject: string): string[] {
  const { probability, interval } = probabilityOf(run, stepError);
  const isFlat = run.guidedLevels === 0 && run.populations.length > 1;
  const unseen = `No sample showed ${subject}, so its probability has only an upper bound, ${roughly(interval[1])}.`;
  return [
    probability === 0 &&
      (isFlat
        ? `${unseen} Its margin is flat, which leaves the first level alone to give that bound. State it by a quantity that changes gradually, or allow more samples.`
        : unseen),
    probability > 0 &&
      isFlat &&
      `The margin of ${subject} is flat, so it was found by trying unusual worlds. That can miss one that takes many inputs at once.`,
    probability > 0 &&
      estimateOf(run).deviation > POOR &&
      `Few chains found ${subject}, so its probability is rough. Allow more samples.`,
    stepError > STEP.error &&
      `The probability of ${subject} changes by ${roughly(50 * stepError)}% at half the time step. Its interval allows for that; give more --halvings to narrow it.`,
    run.failedMass > probability / 10 &&
      `Rollouts fail with a probability of about ${roughly(run.failedMass)}. Any of those could show ${subject}, and its interval allows for that.`,
  ].filter((warning) => warning !== false);
}

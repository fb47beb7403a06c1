/**
 * How large some standard deviations may be before an event gets too likely. Small runs of subset simulation bracket their
 * common factor, and a full one is made there. Its samples also give the probability at nearby factors, by reweighting: at r
 * times the spread, the k scaled normals have the likelihood ratio
 *
 *   w = r⁻ᵏ exp(½ ‖z‖² (1 − r⁻²))
 *
 * The factors at which that curve and the ends of its interval meet the limit are the answer and its interval.
 */

import { normalQuantile } from '../../engine/math/normal.ts';
import type { Parameter } from '../../engine/model.ts';
import type { EventOutcome, MaxSd } from '../../engine/outcome.ts';
import { type Field, show, suggest } from '../../scene/field.ts';
import { checkedRun, type RareSettings } from './estimate.ts';
import { asSeries, type Judged, type LimitState, plainWorlds } from './limit-state.ts';
import {
  checkAlternatives,
  estimateOf,
  FEW_LEVEL_SAMPLES,
  probabilityOf,
  simulateSubsets,
} from './subset.ts';

/** Whether a name is that of an input, or of a part of it: `mug.position.x` is of `mug.position`. */
export const isOfInput = (name: string, input: string): boolean =>
  name === input || name.startsWith(`${input}.`);

/** The parameters that some inputs stand for, of those that are eligible. `lack` says what the others are without. */
export function slotsOfInputs(
  parameters: readonly Parameter[],
  inputs: readonly string[],
  {
    isEligible,
    lack,
    field,
  }: { isEligible(parameter: Parameter): boolean; readonly lack: string; readonly field: Field },
): number[] {
  const eligible = [...parameters.keys()].filter((slot) => isEligible(parameters[slot]));
  const isNamed = (slot: number, input: string) => isOfInput(parameters[slot].name, input);
  const unknown = inputs.find((input) => !eligible.some((slot) => isNamed(slot, input)));
  if (unknown === undefined) return eligible.filter((slot) => inputs.some((input) => isNamed(slot, input)));
  const names = new Set(eligible.map((slot) => parameters[slot].name.replace(/\.[xyz]$/, '')));
  const exists = parameters.some((_, slot) => isNamed(slot, unknown));
  throw field.error(
    exists ? `${show(unknown)} ${lack}` : `there is no input ${show(unknown)}`,
    exists || names.size === 0
      ? 'Give it a distribution of the form {mean, sd}'
      : suggest(unknown, [...names]),
  );
}

export interface SdQuestion extends RareSettings {
  readonly parameters: readonly Parameter[];
  /** Those whose standard deviations are scaled. */
  readonly slots: readonly number[];
  /** The most that the event's probability may be. */
  readonly limit: number;
  /** In each level. */
  readonly samples: number;
  /** `factors` has one for each parameter. */
  stateAt(factors: readonly number[]): LimitState;
}

export const slotsWithSd = (
  parameters: readonly Parameter[],
  inputs: readonly string[],
  field: Field,
): number[] =>
  slotsOfInputs(parameters, inputs, {
    isEligible: ({ sd }) => sd !== undefined,
    lack: 'has no standard deviation',
    field,
  });

/** The search goes out from 1 in steps of the first, no farther than the second either way. It probes for an interval's end by the third. */
const FACTOR = { step: 4, range: 4 ** 6, probe: 1.5 };
/** A bracketing run has this fraction of the samples. Only so many are made, and so many full runs. */
const [PILOT_SHARE, MAX_PILOTS, MAX_RUNS] = [1 / 8, 16, 4];
/** Reweighting goes in steps of the first ratio. Its answer is trusted within the second, and its interval within the third. */
const RATIO = { step: 1.002, answer: 1.2, interval: 2 };

interface Probe {
  readonly factor: number;
  readonly probability: number;
}

/** If the scaled inputs alone decide, the reliability index Φ⁻¹(p) is linear in 1 / factor. */
function between(low: Probe, high: Probe, limit: number): number {
  const [from, to, wanted] = [low.probability, high.probability, limit].map(normalQuantile);
  const fraction = (wanted - from) / (to - from);
  if (!Number.isFinite(fraction)) return Math.sqrt(low.factor * high.factor);
  const kept = Math.max(0.1, Math.min(0.9, fraction));
  return 1 / ((1 - kept) / low.factor + kept / high.factor);
}

/** The first ratio, going from `from` by `step`, that passes a test. */
function firstRatio(from: number, step: number, passes: (ratio: number) => boolean): number | undefined {
  for (let ratio = from; Math.max(ratio, 1 / ratio) <= RATIO.interval; ratio *= step)
    if (passes(ratio)) return ratio;
  return undefined;
}

type Factors = Pick<MaxSd, 'factor' | 'interval'>;

const isInRange = (factor: number): boolean => Math.max(factor, 1 / factor) < FACTOR.range;

class SdSearch {
  /** The greatest factor that a run has shown to be small enough, and the least that one has shown to be too large. */
  private safe = 0;
  private unsafe = Infinity;

  constructor(private readonly question: SdQuestion) {}

  /** With `floor`, the probability without those deviations, if that is too high already. */
  async find(): Promise<Factors & { readonly floor?: number }> {
    const { limit } = this.question;
    if ((await this.pilot(0)).probability > limit / 2) {
      const { probability } = (await this.full(0))(1);
      if (probability > limit)
        return { factor: 0, interval: await this.intervalAbout(0), floor: probability };
    }
    let factor = await this.bracket();
    for (let runs = 1; ; runs++) {
      const at = await this.full(factor);
      const isAbove = at(1).probability > limit;
      const ratio = firstRatio(
        1,
        RATIO.step ** (isAbove ? -1 : 1),
        (r) => at(r).probability > limit !== isAbove,
      );
      if (ratio === undefined && !isInRange(factor) && isAbove === factor < 1)
        return { factor: isAbove ? 0 : null, interval: await this.intervalAbout(factor) };
      const next = factor * (ratio ?? RATIO.answer ** (isAbove ? -1 : 1));
      if (runs === MAX_RUNS || (ratio !== undefined && Math.max(ratio, 1 / ratio) <= RATIO.answer)) {
        const low = firstRatio(next / factor, 1 / RATIO.step, (r) => at(r).interval[1] <= limit);
        const high = firstRatio(next / factor, RATIO.step, (r) => at(r).interval[0] > limit);
        return {
          factor: next,
          interval: await this.intervalAbout(next, low && factor * low, high && factor * high),
        };
      }
      factor = next;
    }
  }

  /** Where reweighting cannot reach an end of the interval, the nearest run that was clearly on that side gives it. */
  private async intervalAbout(factor: number, low?: number, high?: number): Promise<Factors['interval']> {
    if (high === undefined)
      for (
        let further = FACTOR.probe * (factor || 1);
        further < this.unsafe && isInRange(further);
        further *= FACTOR.probe
      )
        await this.pilot(further);
    const end = high ?? Math.max(this.unsafe, factor);
    return [low ?? Math.min(this.safe, factor), end === Infinity ? null : end];
  }

  /** A factor at which the probability is about the limit, or the end of the range. */
  private async bracket(): Promise<number> {
    const { limit } = this.question;
    let [low, high]: (Probe | undefined)[] = [];
    let factor = 1;
    for (let pilots = 0; pilots < MAX_PILOTS && isInRange(factor); pilots++) {
      const { probability, standardError } = await this.pilot(factor);
      if (low && high && Math.abs(probability - limit) < standardError) break;
      if (probability > limit) high = { factor, probability };
      else low = { factor, probability };
      if (low && high) factor = between(low, high, limit);
      else factor *= low ? FACTOR.step : 1 / FACTOR.step;
      if (low && high && high.factor < RATIO.answer * low.factor) break;
    }
    // A small run may take a probability that levels off just below the limit for one above it.
    return low || !high ? factor : Math.min(1, this.unsafe / 2);
  }

  private async start(factor: number, samples: number): Promise<[LimitState, Judged]> {
    const { parameters, slots, seed, stateAt } = this.question;
    const state = stateAt(parameters.map((_, slot) => (slots.includes(slot) ? factor : 1)));
    const worlds = plainWorlds(state.variates, seed, samples);
    return [state, { worlds, verdicts: await state.judge(worlds) }];
  }

  private note(factor: number, outcome: EventOutcome): EventOutcome {
    const [low, high] = outcome.interval;
    if (high <= this.question.limit) this.safe = Math.max(this.safe, factor);
    if (low > this.question.limit) this.unsafe = Math.min(this.unsafe, factor);
    return outcome;
  }

  private async pilot(factor: number): Promise<EventOutcome> {
    const { samples, seed, limit } = this.question;
    const start = await this.start(factor, Math.max(FEW_LEVEL_SAMPLES, Math.ceil(PILOT_SHARE * samples)));
    const run = await simulateSubsets(...asSeries(...start), { stream: [seed, 'pilot'], floor: 2 * limit });
    return this.note(factor, probabilityOf(run));
  }

  /** Gives the event's probability at any multiple of the factor that is near 1. */
  private async full(factor: number): Promise<(ratio: number) => EventOutcome> {
    const { parameters, slots, samples, limit } = this.question;
    const settings = { ...this.question, floor: limit / 10 };
    const { run, state, stepError } = await checkedRun(...(await this.start(factor, samples)), settings);
    this.note(factor, probabilityOf(run, stepError));
    const scaled = slots.map((slot) => state.variates.indexOf(parameters[slot].name)).filter((k) => k >= 0);
    return (ratio) => {
      const estimate = estimateOf(run, ({ world }) => {
        const squares = scaled.reduce((sum, k) => sum + world[k] ** 2, 0);
        return Math.exp((squares * (1 - ratio ** -2)) / 2) / ratio ** scaled.length;
      });
      return probabilityOf(run, stepError, estimate);
    };
  }
}

/** `subject` names the event in a warning. */
export async function maxSdOf(
  question: SdQuestion,
  subject: string,
): Promise<{ maxSd: MaxSd; warnings: string[] }> {
  checkAlternatives(question.parameters, question.samples, question.limit * question.samples);
  const { factor, interval, floor } = await new SdSearch(question).find();
  const scaled = question.slots.map((slot) => question.parameters[slot]);
  const sds = scaled.map(({ name, sd = 0 }) => [name, factor === null ? null : factor * sd]);
  const warnings = [
    factor === 0 &&
      `No standard deviation is small enough${floor === undefined ? '' : `: with none at all, ${subject} still has a probability of ${floor.toPrecision(2)}`}. Narrow the other inputs too.`,
    factor === null && `No standard deviation that was tried makes ${subject} too likely.`,
  ];
  return {
    maxSd: { factor, interval, sd: Object.fromEntries(sds) },
    warnings: warnings.filter((warning) => warning !== false),
  };
}

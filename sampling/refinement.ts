/**
 * Time-step refinement, for scenes and grasps alike. It runs the same worlds at two steps, tests whether their means
 * differ, and halves the step while they do. Under chaos the two runs of a world diverge without moving any mean, so
 * chaos alone leaves the step as it is.
 */

import { LIMITS } from '../engine/limits.ts';
import { normalQuantile, studentQuantile } from '../engine/math/normal.ts';
import type { EventOutcome } from '../engine/outcome.ts';
import { optionField, type StepOptions } from './options.ts';

/** What pairs of runs say about the mean of one quantity. */
export interface Difference {
  /** The mean's error at the longer step, and the standard error of that estimate. */
  readonly bias: number;
  readonly noise: number;
  /** The quantity's standard deviation over the worlds. */
  readonly spread: number;
  /** An error below this is never worth a shorter step. */
  readonly negligible: number;
  /** Whether the pairs are still too few to rule out a bias, even if they all agree. */
  readonly needsMorePairs?: boolean;
}

/** The results of the first worlds of a sequence, by halvings and then by world. */
export type PilotRuns<Result> = Result[][];

/** The worlds from `from` up to `to`, at a step that is halved so often. */
export interface StepRange {
  readonly halvings: number;
  readonly from: number;
  readonly to: number;
}

export type Pair<Result> = readonly [coarse: Result, fine: Result];

/**
 * The first `count` worlds at two steps. `fill` simulates those that `runs` lacks, and puts them there. At the longer
 * step it goes on to `coarseCount`.
 */
export async function runPairs<Result>(
  runs: PilotRuns<Result>,
  steps: Pair<number>,
  count: number,
  fill: (missing: readonly StepRange[]) => Promise<void>,
  coarseCount = count,
): Promise<Pair<Result>[]> {
  for (const halvings of steps) runs[halvings] ??= [];
  const missing = steps
    .map((halvings, i) => ({ halvings, from: runs[halvings].length, to: i === 0 ? coarseCount : count }))
    .filter(({ from, to }) => from < to);
  if (missing.length > 0) await fill(missing);
  return Array.from({ length: count }, (_, i) => [runs[steps[0]][i], runs[steps[1]][i]]);
}

/** Runs the first `pairs` worlds after so many halvings and at a shorter step. Quantities keep their order. */
export type Compare<Diff> = (halvings: number, pairs: number) => Promise<readonly Diff[]>;

export interface RefinementRules {
  /** The size of the first block of samples. */
  readonly samples: number;
  /** How many pairs to start with, and how many to go up to while nothing is found or ruled out. */
  readonly pairs: readonly [first: number, most: number];
  readonly maxHalvings: number;
  /** The significance level: the chance that noise alone is taken for a bias, in one test of all quantities. */
  readonly significance: number;
  /**
   * In standard errors. The pairs are not doubled a last time for a difference below this, which would then hardly ever
   * become significant (stochastic curtailment; Lan, Simon and Halperin 1982).
   */
  readonly futility?: number;
  /** The number of halvings, if the caller fixes it. */
  readonly halvings?: number | undefined;
}

/** The step of a block of samples, and what is known of its error. */
export interface StepTest<Diff = Difference> {
  readonly halvings: number;
  readonly pairs: number;
  readonly differences: readonly (Diff & {
    /** Whether the bias is statistically significant. */
    readonly isSignificant: boolean;
    /** Whether it is, and exceeds the allowed error. */
    readonly isTooLarge: boolean;
  })[];
}

/** Each block of samples ends this many times as far on as the last, where the sampling error is half as large. */
const BLOCK_GROWTH = 4;
/** A later block is checked on this fraction of the samples before it, up to a limit. */
const LATER_PAIRS = { fraction: 1 / 32, most: 1024 };
/** In standard errors. A difference this large is tested on up to four times the usual pairs. */
const SUSPICIOUS = 2.5;

/**
 * Richardson's estimate of the error at the longer step is the difference from a step 2ⁿ times shorter, over
 * 1 − 2⁻ⁿᵖ for a method of order p. Impacts leave first-order terms, so p is taken as 1, which errs on the safe side.
 */
export const richardsonFactor = (halvingsApart: number): number => 1 / (1 - 2 ** -halvingsApart);

/** The mean, standard deviation and standard error. Plain sums: the bits are in stored shards, and no values give zeros. */
export function momentsOf(values: readonly number[]): { mean: number; sd: number; error: number } {
  const count = values.length;
  const mean = values.reduce((sum, value) => sum + value, 0) / Math.max(1, count);
  const sd = Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / Math.max(1, count - 1));
  return { mean, sd, error: sd / Math.sqrt(Math.max(1, count)) };
}

/** The difference of a probability, by McNemar's test: only the pairs that disagree count. */
export function differenceOfProportions(pairs: readonly Pair<boolean>[], halvingsApart: number): Difference {
  const perPair = richardsonFactor(halvingsApart) / Math.max(1, pairs.length);
  const changes = pairs.map(([coarse, fine]) => Number(coarse) - Number(fine)).filter(Boolean);
  const fraction = momentsOf(pairs.flat().map(Number)).mean;
  return {
    bias: perPair * changes.reduce((sum, change) => sum + change, 0),
    noise: pairs.length > 1 ? perPair * Math.sqrt(changes.length) : 0,
    spread: pairs.length > 1 ? Math.sqrt(fraction * (1 - fraction)) : 0,
    negligible: 0,
  };
}

/** The difference of the proportion that fails. Failures that only the shorter step has are no reason to take it. */
export function differenceOfFailures(failed: readonly Pair<boolean>[], halvingsApart: number): Difference {
  const difference = differenceOfProportions(failed, halvingsApart);
  return { ...difference, bias: Math.max(0, difference.bias) };
}

export function checkHalvings(steps: number, { halvings = 0 }: StepOptions): void {
  if (steps * 2 ** halvings > LIMITS.steps)
    throw optionField('halvings').error(`this makes over ${LIMITS.steps} steps`, 'Give fewer');
}

/** Half the standard error of so many independent samples. */
export const allowedError = ({ spread, negligible }: Difference, samples: number): number =>
  Math.max(negligible, spread / Math.sqrt(samples) / 2);

/** How many halvings a sample has had, given the sample from which each applies. */
export const halvingsAt = (halvedFrom: readonly number[], index: number): number =>
  halvedFrom.filter((from) => from <= index).length;

/**
 * A sample's step depends on its index alone, and not on how many are run, so that any one can be replayed. Later blocks
 * of samples are held to a smaller error, as the sampling error falls.
 */
export class Refinement<Diff extends Difference> {
  /** For each halving, the first sample that has it. */
  readonly halvedFrom: number[];
  private readonly tests: StepTest<Diff>[] = [];

  constructor(
    private readonly rules: RefinementRules,
    private readonly compare: Compare<Diff>,
  ) {
    this.halvedFrom = Array<number>(rules.halvings ?? 0).fill(0);
  }

  /** The index of the first sample that has no step yet. */
  get firstUndecided(): number {
    return this.startOf(this.tests.length);
  }

  /** Chooses the step of all samples before `end`. */
  async extend(end: number): Promise<void> {
    while (this.firstUndecided < end) {
      const test = await this.testBlock(this.tests.length);
      while (this.halvedFrom.length < test.halvings) this.halvedFrom.push(this.firstUndecided);
      this.tests.push(test);
    }
  }

  /** The tests of the blocks in a range of samples, each with the fraction of the range that it covers. */
  testsOn([from, to]: readonly [number, number]): { test: StepTest<Diff>; fraction: number }[] {
    return this.tests.flatMap((test, block) => {
      const count = Math.min(to, this.startOf(block + 1)) - Math.max(from, this.startOf(block));
      return count > 0 ? [{ test, fraction: count / (to - from) }] : [];
    });
  }

  private startOf(block: number): number {
    return block === 0 ? 0 : this.rules.samples * BLOCK_GROWTH ** (block - 1);
  }

  private async testBlock(block: number): Promise<StepTest<Diff>> {
    const { rules } = this;
    const [first, most] = rules.pairs;
    const least = most === 1 ? 1 : Math.max(first, pairsFor(this.startOf(block)));
    const pairs = [least, Math.max(least, most)] as const;
    const maxHalvings = rules.halvings ?? rules.maxHalvings;
    let earlier = new Map<number, number>();
    const history: (typeof earlier)[] = [];
    for (let halvings = this.halvedFrom.length; ; halvings++) {
      const [samples, isLast] = [this.startOf(block + 1), halvings >= maxHalvings];
      const test = await testStep(this.compare, halvings, { ...rules, samples, pairs }, earlier, isLast);
      earlier = new Map(
        test.differences.flatMap(({ bias, isTooLarge }, i) => (isTooLarge ? [[i, bias]] : [])),
      );
      history.push(earlier);
      if (earlier.size === 0 || isLast || (most === 1 && isChaotic(history))) return test;
    }
  }
}

/**
 * Whether a single world is chaotic, from the biases that were too large at each step so far. Two halvings cut even a
 * first-order error to a quarter. If most have not even halved, the runs have diverged, and no shorter step will help.
 */
function isChaotic(history: readonly ReadonlyMap<number, number>[]): boolean {
  const [before, now] = [history.at(-3), history.at(-1)];
  if (!before || !now) return false;
  const lasting = [...before].filter(([i, bias]) => Math.abs(now.get(i) ?? 0) > Math.abs(bias) / 2);
  return lasting.length > before.size / 2;
}

/** How many pairs a run of so many samples can afford. */
export const pairsFor = (samples: number): number =>
  Math.min(LATER_PAIRS.most, Math.ceil(samples * LATER_PAIRS.fraction));

/**
 * A sequential test of one step: the pairs double until a bias is significant or ruled out, or they reach their limit.
 *
 * `earlier` has the biases for which the previous, longer step was rejected. Even a second-order method keeps a quarter
 * of each, so that much is assumed unless the pairs rule it out, and a bias of the same sign is significant at one
 * standard error. With `isLast` no shorter step can follow, so the test goes on to measure a significant bias well.
 */
export async function testStep<Diff extends Difference>(
  compare: Compare<Diff>,
  halvings: number,
  {
    samples,
    pairs: [first, most],
    significance,
    futility = 0,
  }: Pick<RefinementRules, 'samples' | 'pairs' | 'significance' | 'futility'>,
  earlier: ReadonlyMap<number, number> = new Map(),
  isLast = false,
): Promise<StepTest<Diff>> {
  for (let pairs = first; ; pairs *= 2) {
    const measured = await compare(halvings, pairs);
    const undecided = measured.filter(
      (difference) =>
        Math.abs(difference.bias) + 2 * difference.noise > allowedError(difference, samples) ||
        difference.needsMorePairs,
    );
    // Bonferroni's correction, for the quantities that could still call for a shorter step.
    const critical = studentQuantile(
      1 - significance / 2 / Math.max(1, undecided.length),
      Math.max(1, pairs - 1),
    );
    const tested = measured.map((difference, i) => {
      const { bias, noise } = difference;
      const allowed = allowedError(difference, samples);
      const kept = (earlier.get(i) ?? 0) / 4;
      const isSignificant = Math.abs(bias) > (pairs >= most && bias * kept > 0 ? 1 : critical) * noise;
      if (isSignificant || kept === 0 || Math.abs(bias - kept) >= 2 * noise)
        return { ...difference, isSignificant, isTooLarge: isSignificant && Math.abs(bias) > allowed };
      // A bias that is only assumed has to exceed the whole sampling error.
      return { ...difference, bias: kept, isSignificant: true, isTooLarge: Math.abs(kept) > 2 * allowed };
    });
    // Differences that have all changed sign without halving are scatter among steps. They have no trend to extrapolate,
    // and a shorter step would not reduce them.
    const ratios = [...earlier].flatMap(([i, bias]) => (tested[i].isTooLarge ? [tested[i].bias / bias] : []));
    const isScatter = ratios.length > 0 && ratios.every((ratio) => ratio < -0.5);
    const differences = isScatter
      ? tested.map((difference) => ({ ...difference, bias: difference.bias / 2, isTooLarge: false }))
      : tested;
    const isSuspicious =
      most > first &&
      differences.some(
        ({ bias, noise, isSignificant }, i) =>
          !isSignificant && undecided.includes(measured[i]) && Math.abs(bias) > SUSPICIOUS * noise,
      );
    const isRejected = !isLast && differences.some(({ isTooLarge }) => isTooLarge);
    const isFutile =
      earlier.size === 0 &&
      2 * pairs >= most &&
      undecided.every(
        ({ bias, noise, needsMorePairs }) => Math.abs(bias) < futility * noise && !needsMorePairs,
      );
    if (isRejected || isFutile || undecided.length === 0 || pairs >= (isSuspicious ? 4 * most : most))
      return { halvings, pairs, differences };
  }
}

/**
 * The step's error in a mean over so many samples. Without a significant bias, the pairs' noise counts, up to half the
 * standard error of independent samples. That covers what Sobol points would resolve, and adds little under chaos.
 */
export function errorOfMean({ differences }: StepTest, quantity: number, samples: number): number {
  const { bias, noise, spread, isSignificant } = differences[quantity];
  if (isSignificant) return Math.abs(bias);
  return Math.min(Math.hypot(bias, noise), spread / Math.sqrt(samples) / 2);
}

/** The same for a probability. A few discordant pairs are only noise, so only a significant bias counts. */
export function errorOfProportion({ differences }: StepTest, quantity: number): number {
  const { bias, isSignificant } = differences[quantity];
  return isSignificant ? Math.abs(bias) : 0;
}

/** The 95% interval of a probability, with the independent error of the step added to each side in quadrature. */
export function intervalWithStepError(
  { probability, interval: [low, high] }: Pick<EventOutcome, 'probability' | 'interval'>,
  error: number,
  isCertain: boolean,
): [low: number, high: number] {
  // The one sample of a model with nothing uncertain has no sampling error.
  if (isCertain) return error > 0 ? [0, 1] : [probability, probability];
  if (error === 0) return [low, high];
  const margin = normalQuantile(0.975) * error;
  return [
    Math.max(0, Math.min(low, probability - Math.hypot(probability - low, margin))),
    Math.min(1, Math.max(high, probability + Math.hypot(high - probability, margin))),
  ];
}

export const unresolvedWarning = (timestep: number, halvings: number, what: string): string =>
  `A step shorter than ${Number(timestep.toPrecision(4))} s still changes ${what}. The error bars include an estimate of that. To reduce it, give --halvings ${halvings + 1} or more.`;

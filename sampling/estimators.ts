/** Streaming estimators of one weighted scalar: its mean, a probability, and the whole distribution of a measure. */

import { studentQuantile, wilson, Z_95 } from '../engine/math/normal.ts';
import type { Measure } from '../engine/measures.ts';
import { type EventOutcome, type MeasureOutcome, QUANTILE_LEVELS } from '../engine/outcome.ts';
import { QuantileDigest } from './quantiles.ts';

export interface MeanEstimate {
  readonly mean: number;
  /** Zero while there are fewer than two independent groups. */
  readonly standardError: number;
  /** The number of independent groups that the error was estimated from. */
  readonly groups: number;
  /** Kish's effective number of samples, (Σw)² / Σw². */
  readonly effectiveSamples: number;
}

/** Sums over independent groups, each with total weight W and weighted sum S. */
const [COUNT, W, S, WW, SW, SS, SUMS] = [0, 1, 2, 3, 4, 5, 6];

const zeros = (length: number): number[] => Array(length).fill(0);

function addGroup(totals: number[], weight: number, sum: number): void {
  totals[COUNT] += 1;
  totals[W] += weight;
  totals[S] += sum;
  totals[WW] += weight * weight;
  totals[SW] += sum * weight;
  totals[SS] += sum * sum;
}

/**
 * A weighted mean and its standard error. Samples within a replicate may depend on one another in any
 * way. With no replicates, each sample is a group of its own.
 */
export class RunningMean {
  private samples = zeros(SUMS);
  private weights: number[];
  private sums: number[];

  constructor(replicates: number | undefined) {
    this.weights = zeros(replicates ?? 0);
    this.sums = zeros(replicates ?? 0);
  }

  clone(): RunningMean {
    const copy = new RunningMean(undefined);
    for (const key of ['samples', 'weights', 'sums'] as const) copy[key] = this[key].slice();
    return copy;
  }

  add(value: number, weight: number, index: number): void {
    addGroup(this.samples, weight, weight * value);
    if (this.weights.length === 0) return;
    const replicate = index % this.weights.length;
    this.weights[replicate] += weight;
    this.sums[replicate] += weight * value;
  }

  /** The error is that of a ratio estimator, G/(G − 1) Σ (S − mean W)² / (Σ W)², so groups may differ in size. */
  estimate(): MeanEstimate {
    const { samples } = this;
    if (samples[W] === 0) return { mean: 0, standardError: 0, groups: 0, effectiveSamples: 0 };
    const totals = this.weights.length === 0 ? samples : zeros(SUMS);
    this.weights.forEach((weight, replicate) => {
      if (weight > 0) addGroup(totals, weight, this.sums[replicate]);
    });
    const groups = totals[COUNT];
    const mean = samples[S] / samples[W];
    const scatter = Math.max(0, totals[SS] - 2 * mean * totals[SW] + mean * mean * totals[WW]);
    return {
      mean,
      standardError: groups < 2 ? 0 : Math.sqrt((scatter * groups) / (groups - 1)) / totals[W],
      groups,
      effectiveSamples: samples[W] ** 2 / samples[WW],
    };
  }
}

/** Fewer replicates than this give too poor an estimate of their own variance. */
const MIN_GROUPS = 8;

/**
 * A replicate's count is a whole number, so all replicates can agree and still be wrong. By the rule of three, sixteen
 * that agree are uncertain by about 3.5 samples.
 */
const UNSEEN_SAMPLES = 3.5;

/**
 * The number of independent trials that would give as narrow an interval as the replicates do, and at least the number
 * made. Taking the narrower of two intervals loses coverage, which using a two-sided 98% quantile restores.
 */
function equivalentTrials({ mean, standardError, groups, effectiveSamples }: MeanEstimate): number {
  if (groups < MIN_GROUPS) return effectiveSamples;
  const half = Math.hypot(
    studentQuantile(0.99, groups - 1) * standardError,
    UNSEEN_SAMPLES / effectiveSamples,
  );
  return Math.max(effectiveSamples, (Z_95 ** 2 * mean * (1 - mean)) / half ** 2);
}

function intervalOf(fraction: RunningMean): [number, number] {
  const estimate = fraction.estimate();
  return wilson(estimate.mean, equivalentTrials(estimate));
}

/** A probability with Wilson's 95% interval, which holds for Sobol draws as for independent ones. */
export class RunningProbability {
  private readonly amongValid: RunningMean;
  /** The probability among all samples, if the event held in none of those that failed, and if it held in all of them. */
  private readonly atLeast: RunningMean;
  private readonly atMost: RunningMean;

  constructor(replicates: number | undefined) {
    this.amongValid = new RunningMean(replicates);
    this.atLeast = new RunningMean(replicates);
    this.atMost = new RunningMean(replicates);
  }

  /** `held` is undefined for a sample that failed. */
  add(held: boolean | undefined, weight: number, index: number): void {
    if (held !== undefined) this.amongValid.add(Number(held), weight, index);
    this.atLeast.add(Number(held ?? false), weight, index);
    this.atMost.add(Number(held ?? true), weight, index);
  }

  estimate(): EventOutcome {
    const { mean, standardError } = this.amongValid.estimate();
    return {
      probability: mean,
      interval: [intervalOf(this.atLeast)[0], intervalOf(this.atMost)[1]],
      standardError,
    };
  }
}

/** Quantiles are exact up to this many samples. */
const EXACT_SAMPLES = 256;

/** The distributions of a model's measures at one time. */
export class RunningMeasures {
  /** The first sample's values. Sums are taken about it, so that a small spread is not lost to rounding. */
  private origin: ArrayLike<number> | undefined;
  private readonly sums;

  constructor(
    private readonly measures: readonly Measure[],
    replicates: number | undefined,
    capacity = EXACT_SAMPLES,
  ) {
    const listed = [...measures.keys()].filter((i) => !measures[i].isUnlisted);
    this.sums = listed.map((i) => ({
      i,
      mean: new RunningMean(replicates),
      square: new RunningMean(undefined),
      digest: new QuantileDigest(capacity),
    }));
  }

  add(values: ArrayLike<number>, weight: number, index: number): void {
    this.origin ??= Array.from(values);
    for (const { i, mean, square, digest } of this.sums) {
      mean.add(values[i] - this.origin[i], weight, index);
      square.add((values[i] - this.origin[i]) ** 2, weight, index);
      digest.add(values[i], weight);
    }
  }

  /** Empty if there was no sample. */
  summarize(): Record<string, MeasureOutcome> {
    const { origin } = this;
    if (!origin) return {};
    const entries = this.sums.map(({ i, mean: sum, square, digest }) => {
      const { mean, standardError, effectiveSamples: n } = sum.estimate();
      const variance = n > 1 ? (Math.max(0, square.estimate().mean - mean ** 2) * n) / (n - 1) : 0;
      const quantiles = digest
        .quantiles(QUANTILE_LEVELS.map(Number))
        .map((value, k) => [QUANTILE_LEVELS[k], value]);
      const { name, unit } = this.measures[i];
      return [
        name,
        {
          unit,
          mean: origin[i] + mean,
          sd: Math.sqrt(variance),
          standardError,
          quantiles: Object.fromEntries(quantiles),
        },
      ];
    });
    return Object.fromEntries(entries);
  }
}

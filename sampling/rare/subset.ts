/**
 * Subset simulation (Au and Beck 2001). A small probability is a product of larger ones, P(F) = P(F₁) P(F₂ | F₁) …, over
 * nested regions that close in on the event. The samples of each region start Markov chains that fill the next.
 */

import { sum } from 'simple-statistics';
import { studentQuantile, wilson } from '../../engine/math/normal.ts';
import type { Parameter } from '../../engine/model.ts';
import type { EventOutcome } from '../../engine/outcome.ts';
import { describeIrregular } from '../../scene/parameters.ts';
import { optionField } from '../options.ts';
import { Chains } from './chains.ts';
import { type Level, LevelChooser, type Point, pointOf, SHARES } from './levels.ts';
import type { Judged, LimitState } from './limit-state.ts';

/** In each level. Seven levels, which reach below 10⁻⁷, then take 25,600 rollouts. */
export const DEFAULT_LEVEL_SAMPLES = 4000;
/** For a rough answer, or where each rollout takes seconds. */
export const FEW_LEVEL_SAMPLES = 100;
/** To expect after the first, for a progress bar. */
export const USUAL_LEVELS = 5;

/** A level needs several chains, and is held whole. */
const [MIN_LEVEL_SAMPLES, MAX_LEVEL_SAMPLES] = [50, 1_000_000];

export function checkLevelSamples(samples: number): void {
  if (samples < MIN_LEVEL_SAMPLES || samples > MAX_LEVEL_SAMPLES)
    throw optionField('samples').error(
      `subset simulation cannot take ${samples} in each level`,
      `Give ${MIN_LEVEL_SAMPLES} to ${MAX_LEVEL_SAMPLES}`,
    );
}

/** A first level that sees an event so often has met whatever gives most of it. */
const ENOUGH_HITS = 10;

/** No margin leads from one alternative to another. So for an event with fewer `hits`, the first level has to meet each. */
export function checkAlternatives(parameters: readonly Parameter[], samples: number, hits: number): void {
  if (hits >= ENOUGH_HITS) return;
  const rare = parameters.find(({ irregular }) => (irregular?.leastWeight ?? 1) * samples < 1 - 1e-9);
  if (rare)
    throw optionField('samples').error(
      `${describeIrregular(rare)} in which one weight is ${rare.irregular?.leastWeight?.toPrecision(2)}, and subset simulation could miss that with ${samples} in each level`,
      'Give more, leave out the lightest alternatives, or use plain sampling',
    );
}

/** The states of a chain. Each region has the inverse of this as its conditional probability. */
const CHAIN_LENGTH = 10;

/** The search ends in a region this improbable: if the event has not been seen, and if it has. */
const FLOOR = { unseen: 2e-7, seen: 2e-12 };

/** The samples of one region. */
export interface Population {
  readonly points: readonly Point[];
  /** Of the region. */
  readonly probability: number;
}

export interface SubsetRun {
  /** The first is of the whole space. */
  readonly populations: readonly Population[];
  /** How many of the regions after that one were found by a margin, before the first that was not. */
  readonly guidedLevels: number;
  /** An estimate of the probability that a rollout fails. */
  readonly failedMass: number;
}

type Interval = readonly [low: number, high: number];

export const lastOf = ({ populations }: SubsetRun): Population => populations[populations.length - 1];

export const hitsOf = ({ points }: Population): Point[] => points.filter(({ occurs }) => occurs);

/** Whether so many hits among a level's samples are enough to end on. */
export const isCommon = (hits: number, samples: number): boolean =>
  hits >= (SHARES.nearest * samples) / CHAIN_LENGTH;

export interface SubsetSettings {
  /** Selects the random numbers. */
  readonly stream: readonly (string | number)[];
  /** An event that is much rarer than this is of no interest. */
  readonly floor?: number;
}

/** For a series system, whose `first` level has been simulated. */
export async function simulateSubsets(
  state: LimitState,
  first: Judged,
  { stream, floor = 0 }: SubsetSettings,
): Promise<SubsetRun> {
  const valid = first.verdicts.flatMap((verdict, root) =>
    verdict ? pointOf(verdict, first.worlds[root], root) : [],
  );
  const seedCount = Math.ceil(first.worlds.length / CHAIN_LENGTH);
  const [chooser, chains] = [new LevelChooser(), new Chains(state, stream)];
  const levels: Level[] = [];
  const populations: Population[] = [{ points: valid, probability: 1 }];
  let failedMass = 1 - valid.length / first.worlds.length;

  function isDeepEnough(population: Population): boolean {
    const hits = hitsOf(population).length;
    return (
      isCommon(hits, first.worlds.length) ||
      population.points.length <= seedCount ||
      population.probability < Math.max(floor, hits > 0 ? FLOOR.seen : FLOOR.unseen)
    );
  }

  for (let [last] = populations; state.variates.length > 0 && !isDeepEnough(last); ) {
    const level = chooser.next(last.points, seedCount);
    const seeds = last.points.filter(level.contains);
    // Only chains that have stopped moving leave so many points tied.
    if (seeds.length > last.points.length / 2) break;
    levels.push(level);
    const { points, failedShare } = await chains.grow(seeds, CHAIN_LENGTH, {
      contains: (point) => levels.every(({ contains }) => contains(point)),
      isExplorer: level.isExplorer,
    });
    last = { points, probability: (last.probability * seeds.length) / last.points.length };
    populations.push(last);
    failedMass += last.probability * failedShare;
  }
  const unguided = levels.findIndex(({ isGuided }) => !isGuided);
  return { populations, guidedLevels: unguided < 0 ? levels.length : unguided, failedMass };
}

export interface TailEstimate {
  readonly probability: number;
  /** Of its logarithm. */
  readonly deviation: number;
  /** How many independent samples that rests on, less one. */
  readonly degreesOfFreedom: number;
}

/** Fewer independent lineages than this say too little of their own scatter, and count as so many. */
const MIN_DEGREES = 2;

/**
 * The mean of a non-negative `weightOf` over all space, given that it is zero outside a population's region. Chains correlate
 * points within a level and between levels, but only those with the same root. So the estimate is a sum of one independent
 * term for each of the N roots, and its relative variance is Σ s² − 1/N, where s is a root's share (Chan and Lai 2013).
 */
function estimateOver(
  { points, probability }: Population,
  roots: number,
  weightOf: (point: Point) => number,
): TailEstimate {
  const byRoot = new Map<number, number>();
  for (const point of points) byRoot.set(point.root, (byRoot.get(point.root) ?? 0) + weightOf(point));
  const total = sum([...byRoot.values()]);
  if (total === 0) return { probability: 0, deviation: 0, degreesOfFreedom: MIN_DEGREES };
  const squares = sum([...byRoot.values()].map((weight) => (weight / total) ** 2));
  return {
    probability: (probability * total) / points.length,
    deviation: Math.sqrt(Math.max(0, squares - 1 / roots)),
    degreesOfFreedom: Math.max(MIN_DEGREES, 1 / squares - 1),
  };
}

/** 95%. A product of many factors is log-normal, and more often below its mean than above. */
function logNormalInterval({ probability, deviation, degreesOfFreedom }: TailEstimate): Interval {
  const half = studentQuantile(0.975, degreesOfFreedom) * deviation;
  return [probability * Math.exp(-half), Math.min(1, probability * Math.exp(deviation ** 2 / 2 + half))];
}

/**
 * For an event that was never seen. It lies within every region, but only while a margin led the way is there reason to think
 * that the chains would have met it. Each chain counts as one trial.
 */
function upperBound({ populations, guidedLevels }: SubsetRun): number {
  const [roots, region] = [populations[0].points.length, populations[guidedLevels]];
  if (guidedLevels === 0) return wilson(0, roots)[1];
  const [, high] = logNormalInterval(estimateOver(region, roots, () => 1));
  return high * wilson(0, region.points.length / CHAIN_LENGTH)[1];
}

export const complementOf = ({
  probability,
  interval: [low, high],
  standardError,
}: EventOutcome): EventOutcome => ({
  probability: 1 - probability,
  interval: [1 - high, 1 - low],
  standardError,
});

export const estimateOf = (run: SubsetRun, weightOf = (_: Point) => 1): TailEstimate =>
  estimateOver(lastOf(run), run.populations[0].points.length, (point) =>
    point.occurs ? weightOf(point) : 0,
  );

/**
 * The event's probability, and a 95% interval that allows for the failed rollouts going either way. `stepError` is the
 * relative error that the time step leaves.
 */
export function probabilityOf(run: SubsetRun, stepError = 0, estimate = estimateOf(run)): EventOutcome {
  const { probability } = estimate;
  const deviation = Math.hypot(estimate.deviation, stepError);
  const [low, high] =
    probability === 0 ? [0, upperBound(run)] : logNormalInterval({ ...estimate, deviation });
  return {
    probability,
    interval: [low * Math.max(0, 1 - run.failedMass), Math.min(1, high + run.failedMass)],
    standardError: probability * deviation,
  };
}

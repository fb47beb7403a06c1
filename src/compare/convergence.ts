/** How close plain sampling comes to the reference with 1, 2, 4, … samples: the baseline for every surrogate. */

import { mean as meanOf } from 'simple-statistics';
import { keyOf } from '../../engine/math/random.ts';
import { bodyStateAt } from '../../engine/state.ts';
import { STATE_SIZE } from '../../engine/world.ts';
import { randomDraws, sobolDraws } from '../../sampling/draws.ts';
import type { Job } from '../../sampling/job.ts';
import { type ByFit, byFit, type Fit, meanByFit } from './fits.ts';
import { fitGaussian, type Gaussian, type ManifoldPoint } from './manifold.ts';
import { eventErrorOf, type Reference, type ScoredBody, type Simulate, scoresOf } from './reference.ts';

export type Baseline = 'random' | 'sobol';
export type ByBaseline<Value = number> = Readonly<Record<Baseline, Value>>;

export const byBaseline = <Value>(valueFor: (baseline: Baseline) => Value): ByBaseline<Value> => ({
  random: valueFor('random'),
  sobol: valueFor('sobol'),
});

/**
 * Estimates for each point, over all sequences. One estimate's distance scatters by about a third, so their mean does
 * by 5%.
 */
const MAX_REPEATS = 48;

export interface ConvergencePlan {
  /** How many independent sequences to simulate for each baseline. */
  readonly sequences: number;
  /** How many samples are in each. For Sobol points, a power of two. */
  readonly lengths: ByBaseline;
}

export interface CurvePoint {
  readonly samples: number;
  /** The mean over repeats and bodies. */
  readonly hellinger: ByFit;
  /** If there are events: the mean over repeats and events of the error in a probability. */
  readonly eventError?: number;
}

export interface ConvergenceCurve {
  /** By rising number of samples, from 1. */
  readonly points: readonly CurvePoint[];
  /** How many rollouts failed. Each counts as spent, and adds nothing to its estimate. */
  readonly failed: number;
}

/** Powers of two, at which Sobol points are most even. Random ones also get the paper's powers of ten. */
function sampleSizes(baseline: Baseline, length: number): number[] {
  const sizes = [1];
  for (const base of baseline === 'sobol' ? [2] : [2, 10])
    for (let size = base; size <= length; size *= base) sizes.push(size);
  return sizes.toSorted((a, b) => a - b);
}

/**
 * Covariances are divided by N − 1. Too narrow a Gaussian costs more distance than too wide a one, so this favours both
 * baselines, although Sobol points nearly fix the mean.
 */
function estimateOf(points: readonly ManifoldPoint[]): Gaussian {
  const { mean, covariance } = fitGaussian(
    points.map((point) => ({ weight: 1 / points.length, mean: point })),
  );
  const factor = points.length / Math.max(1, points.length - 1);
  return { mean, covariance: covariance.map((row) => row.map((entry) => entry * factor)) };
}

/** One sample: the pose of each scored body, where it has one, and whether each of the reference's events held. */
export interface Observation {
  readonly poses: readonly (ManifoldPoint | undefined)[];
  readonly events: readonly boolean[];
}

/**
 * Each estimate takes consecutive points of one sequence, in which a sample that failed is missing. Under Owen's scramble, every
 * aligned run of 2ᵏ Sobol points is distributed as the first 2ᵏ are, so one sequence gives many repeats of a small estimate.
 */
export function curveOf(
  baseline: Baseline,
  sequences: readonly (readonly (Observation | undefined)[])[],
  reference: Reference,
  scoredBodies: readonly ScoredBody[],
): CurvePoint[] {
  const distanceOf = (run: readonly Observation[]): ByFit =>
    meanByFit(
      scoredBodies.flatMap((body, i) => {
        const points = run.flatMap(({ poses }) => poses[i] ?? []);
        return points.length > 0
          ? scoresOf([estimateOf(points)], [reference.poses[i]], [body])
          : byFit(() => 1);
      }),
    );
  const events = Object.keys(reference.events);
  const errorOf = (run: readonly Observation[]): number =>
    eventErrorOf(
      events.map((_, event) => run.filter((sample) => sample.events[event]).length / (run.length || 1)),
      reference,
    );

  const { length } = sequences[0];
  return sampleSizes(baseline, length).map((samples) => {
    const repeats = Math.min(Math.floor(length / samples), Math.ceil(MAX_REPEATS / sequences.length));
    const runs = sequences.flatMap((sequence) =>
      Array.from({ length: repeats }, (_, k) =>
        sequence.slice(k * samples, (k + 1) * samples).filter((seen) => seen !== undefined),
      ),
    );
    const hellinger = meanByFit(runs.map(distanceOf));
    return { samples, hellinger, ...(events.length > 0 && { eventError: meanOf(runs.map(errorOf)) }) };
  });
}

export async function measureConvergence(
  baseline: Baseline,
  plan: ConvergencePlan,
  job: Job,
  reference: Reference,
  scoredBodies: readonly ScoredBody[],
  simulate: Simulate,
): Promise<ConvergenceCurve> {
  const events = Object.keys(reference.events).flatMap((key) =>
    job.events.filter(({ name }) => name === key),
  );
  const sequences: (Observation | undefined)[][] = [];
  for (let sequence = 0; sequence < plan.sequences; sequence++) {
    // The strings of the key fix the random stream.
    const [high, low] = keyOf(job.seed, 'ladder', baseline, sequence);
    // No caller's seed is negative, so these draws are never the reference's.
    const seed = -1 - (high >>> 12) * 2 ** 32 - (low >>> 0);
    const { variates } = job.model;
    const draws = baseline === 'sobol' ? sobolDraws(variates, seed, 1) : randomDraws(variates, seed);
    const seen: (Observation | undefined)[] = [];
    await simulate({ ...job, draws }, plan.lengths[baseline], (trial) => {
      const { status, states, measures } = trial.rollout;
      const bodies = scoredBodies.map(({ index }) => bodyStateAt(states, index * STATE_SIZE));
      const poses = bodies.map(({ position, orientation }) => ({ vector: position, rotation: orientation }));
      seen.push(
        status === 'ok'
          ? { poses, events: events.map(({ holds }) => holds(states, measures, trial)) }
          : undefined,
      );
    });
    sequences.push(seen);
  }
  const failed = sequences.flat().filter((seen) => seen === undefined).length;
  return { points: curveOf(baseline, sequences, reference, scoredBodies), failed };
}

/** A fit's distance, or the error of events. A curve from an earlier version lacks the latter. */
type Figure = Fit | 'events';

/** The running minimum of the distance, since a baseline may always leave samples unused. */
function bestSoFar({ points }: ConvergenceCurve, figure: Figure): { samples: number; distance: number }[] {
  let distance = Infinity;
  return points.map(({ samples, hellinger, eventError = Number.NaN }) => {
    distance = Math.min(distance, figure === 'events' ? eventError : hellinger[figure]);
    return { samples, distance };
  });
}

/** A share of the way from `from` to `to`, on a logarithmic scale. */
const between = (from: number, to: number, share: number): number => from ** (1 - share) * to ** share;

/**
 * The distance that a number of samples reaches, by a power law between points. Beyond the last it is taken to fall as
 * 1/N, which is the best case for sampling, down to the reference's own `noise`.
 */
export function distanceWith(
  samples: number,
  curve: ConvergenceCurve,
  figure: Figure,
  noise: number,
): number {
  const steps = bestSoFar(curve, figure);
  const next = steps.findIndex((step) => step.samples >= samples);
  if (next === 0) return steps[0].distance;
  const below = steps[(next < 0 ? steps.length : next) - 1];
  if (next < 0) return Math.min(below.distance, Math.max(noise, (below.distance * below.samples) / samples));
  const share = Math.log(samples / below.samples) / Math.log(steps[next].samples / below.samples);
  return between(below.distance, steps[next].distance, share);
}

export interface Worth {
  readonly samples: number;
  /** Whether the end of the curve or the reference's noise limits the count. */
  readonly atLeast: boolean;
}

/** How many samples reach a distance. One below twice the reference's `noise` cannot be told from that. */
export function worthOf(distance: number, curve: ConvergenceCurve, fit: Fit, noise: number): Worth {
  const target = Math.max(distance, 2 * noise);
  const steps = bestSoFar(curve, fit);
  const next = steps.findIndex((step) => step.distance <= target);
  if (next < 0) return { samples: steps[steps.length - 1].samples, atLeast: true };
  const atLeast = target > distance;
  if (next === 0) return { samples: 1, atLeast };
  const [below, above] = [steps[next - 1], steps[next]];
  const share =
    above.distance > 0 ? Math.log(target / below.distance) / Math.log(above.distance / below.distance) : 1;
  return { samples: Math.round(between(below.samples, above.samples, share)), atLeast };
}

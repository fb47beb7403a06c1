/**
 * Finds a more robust action near a given one. A sample whose error was e is also a sample of the action shifted by δ, with
 * the error e − δ. So the samples of one action give the probability of success of its neighbours too, by likelihood ratios:
 * for Gaussian errors w ∝ exp(δᵀ Σ⁻¹ e), an exponential tilt. That reaches about one standard deviation, so the search takes
 * several such steps, with new samples at each.
 */

import { mean, sum } from 'simple-statistics';
import { Dense } from '../engine/math/dense.ts';
import { inner } from '../engine/math/gaussians.ts';
import { normalQuantile, Z_95 } from '../engine/math/normal.ts';
import { whitened } from '../engine/math/regression.ts';
import type { Gain } from '../engine/outcome.ts';
import { REPLICATES, randomDraws } from './draws.ts';
import { RunningProbability } from './estimators.ts';
import { intervalWithStepError } from './refinement.ts';

/** From the given action. */
export type Offset = readonly number[];

export interface Observation {
  /** Undefined if the rollout failed. */
  readonly succeeded: boolean | undefined;
  /** Of the action as it was carried out: as commanded, plus the sample's error. */
  readonly offset: Offset;
}

export interface Neighbourhood {
  /** By coordinate: a deviation that is added while searching, since the errors alone may not vary it. */
  readonly exploration: readonly number[];
  /** Runs each offset in the sample with that index. */
  observe(requests: readonly { readonly offset: Offset; readonly sample: number }[]): Promise<Observation[]>;
}

/** The exploration, in metres and radians, of an action that has little error of its own. */
export const EXPLORATION = { length: 0.003, angle: Math.PI / 60 };

/** The multiple of the exploration in each round, which gets half as many samples as a score. */
const ROUNDS = [2, 2, 1.5, 1.5, 1, 1];

/** The first indices of the samples that search and that score: beyond those of any run, so that none is used twice. */
const FIRST_SAMPLE = { search: 2 ** 30, score: 2 ** 31 };

/** The steps that are tried, in standard deviations. */
const STEPS = [0.25, 0.5, 0.75, 1, 1.25, 1.5, 2];

const rateOf = (observations: readonly Observation[]): number =>
  observations.filter(({ succeeded }) => succeeded).length / observations.length;

/** The shift of the action that these samples speak for most, by a lower confidence bound on its reweighted probability. */
export function reweightedShift(all: readonly Observation[]): Offset {
  const observations = all.filter(({ succeeded }) => succeeded !== undefined);
  const [count, rate, none] = [observations.length, rateOf(observations), all[0].offset.map(() => 0)];
  if (!(rate > 0 && rate < 1)) return none;
  const offsets = Dense.of(observations.map(({ offset }) => offset));
  const white = whitened(offsets, Array(count).fill(1 / count));
  const errors = observations.map((_, i) => none.map((_, k) => white.at(i, k)));
  const wins = observations.map(({ succeeded }) => Number(succeeded));

  // The score function's gradient. Each part is shrunk by its noise, or inputs that do not matter would wander.
  const noise = (rate * (1 - rate)) / count;
  const gradient = none.map((_, k) => {
    const slope = mean(errors.map((error, i) => (wins[i] - rate) * error[k]));
    return slope * Math.max(0, 1 - noise / slope ** 2);
  });
  const length = Math.hypot(...gradient);
  if (length === 0) return none;

  const tilts = STEPS.map((step) => {
    const ratios = errors.map((error) => Math.exp((step * inner(gradient, error)) / length));
    const total = sum(ratios);
    const weights = ratios.map((ratio) => ratio / total);
    return { weights, bound: inner(weights, wins) - Math.sqrt(rate * (1 - rate) * inner(weights, weights)) };
  });
  const { weights } = tilts.reduce((best, tilt) => (tilt.bound > best.bound ? tilt : best));
  return none.map((_, k) => sum(observations.map(({ offset }, i) => (weights[i] - 1 / count) * offset[k])));
}

const shifted = (offset: Offset, shift: Offset): Offset => offset.map((x, k) => x + shift[k]);

const samplesAt = (offset: Offset, first: number, count: number) =>
  Array.from({ length: count }, (_, i) => ({ offset, sample: first + i }));

/** How many rollouts `findNearby` takes at most, given enough samples to start from. */
export const searchBudget = (samples: number): number => (ROUNDS.length + 2) * Math.ceil(samples / 2);

/**
 * The offset of the best action found, which is zero unless it beat the given one. `run` are the first samples of that, in
 * order. It gets more if they are fewer than `samples`.
 */
export async function findNearby(
  { exploration, observe }: Neighbourhood,
  run: readonly Observation[],
  { samples, seed }: { readonly samples: number; readonly seed: number },
): Promise<Offset> {
  const none = exploration.map(() => 0);
  const missing = samplesAt(none, run.length, Math.max(0, samples - run.length));
  const known = [...run, ...(await observe(missing))];
  if (known.every(({ succeeded }) => succeeded)) return none;
  const count = Math.ceil(samples / 2);
  const draws = randomDraws(
    exploration.map((_, k) => `exploration ${k}`),
    seed,
  );
  const visited: { centre: Offset; rate: number }[] = [];
  let centre = reweightedShift(known);
  for (const [round, multiple] of ROUNDS.entries()) {
    const requests = samplesAt(centre, FIRST_SAMPLE.search + round * count, count).map(
      ({ offset, sample }) => ({
        sample,
        offset: draws(sample).map((u, k) => offset[k] + multiple * exploration[k] * normalQuantile(u)),
      }),
    );
    const observations = await observe(requests);
    visited.push({ centre, rate: rateOf(observations) });
    centre = shifted(centre, reweightedShift(observations));
  }

  // The last action and the one that did best meet the given one in its own samples, without exploration.
  const common = known.slice(0, count);
  let best: { offset: Offset; rate: number } = { offset: none, rate: rateOf(common) };
  for (const offset of [centre, visited.reduce((a, b) => (b.rate >= a.rate ? b : a)).centre]) {
    const rate = rateOf(await observe(samplesAt(offset, 0, common.length)));
    if (rate > best.rate) best = { offset, rate };
  }
  return best.offset;
}

/**
 * Scores an offset and the given action in the same fresh samples. The gain's interval is Agresti and Min's (2005) for
 * matched pairs, in which a failed rollout may have gone either way. `stepError` is that of the given action.
 */
export async function gainOf(
  { observe }: Pick<Neighbourhood, 'observe'>,
  offset: Offset,
  { samples, stepError }: { readonly samples: number; readonly stepError: number },
): Promise<Gain> {
  const outcomesAt = async (at: Offset) =>
    (await observe(samplesAt(at, FIRST_SAMPLE.score, samples))).map(({ succeeded }) => succeeded);
  const before = await outcomesAt(offset.map(() => 0));
  const isMoved = offset.some((x) => x !== 0);
  const after = isMoved ? await outcomesAt(offset) : before;

  function scoreOf(outcomes: readonly (boolean | undefined)[]) {
    const running = new RunningProbability(REPLICATES);
    for (const [index, succeeded] of outcomes.entries()) running.add(succeeded, 1, index);
    const estimate = running.estimate();
    return { probability: estimate.probability, interval: intervalWithStepError(estimate, stepError, false) };
  }
  function endOfGain(side: 1 | -1): number {
    const changes = after.map((now, i) => Number(now ?? side > 0) - Number(before[i] ?? side < 0));
    const [n, net] = [samples + 2, sum(changes)];
    const deviation = Math.sqrt(sum(changes.map(Math.abs)) + 1 - net ** 2 / n) / n;
    return Math.max(-1, Math.min(1, net / n + side * Z_95 * Math.hypot(deviation, stepError)));
  }
  const [given, found] = [scoreOf(before), scoreOf(after)];
  return {
    ...found,
    before: given,
    gain: found.probability - given.probability,
    gainInterval: isMoved ? [endOfGain(-1), endOfGain(1)] : [0, 0],
    samples,
  };
}

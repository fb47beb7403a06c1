/** Means, covariances, errors and quantiles of a stream of states, in bounded memory. */

import { CHART_SIZE, chartColumns, fromChart, originAmidRows, toChart } from '../engine/chart.ts';
import { canonical, type Quaternion } from '../engine/math/rotation.ts';
import { add, subtract, type Vector, vectorAt, ZERO } from '../engine/math/vector.ts';
import { memoized } from '../engine/memo.ts';
import {
  type BodyOutcome,
  type BodyState,
  type Estimate,
  QUANTILE_LEVELS,
  type SampledOutcome,
} from '../engine/outcome.ts';
import { STATE_SIZE } from '../engine/world.ts';
import { RunningMean } from './estimators.ts';
import { OuterProducts } from './outer-products.ts';
import { QuantileDigest } from './quantiles.ts';
import { type ChartStatistics, recentered } from './recenter.ts';
import { type IndexedState, type IndexedStates, StratifiedSubsample } from './subsample.ts';

type Summary = Pick<SampledOutcome, 'bodies' | 'joint'>;

const LEVELS = QUANTILE_LEVELS.map(Number);

/** The most samples, and the most states of single bodies, that are held at once. */
const MAX_HELD = { samples: 2 ** 15, bodyStates: 2 ** 17 };

/** How many samples of so many bodies are held, out of a budget of states of single bodies. */
export const capacityFor = (bodies: number, budget = MAX_HELD.bodyStates): number =>
  Math.min(MAX_HELD.samples, Math.floor(budget / bodies));

/** What is kept of one coordinate. */
class Marginal {
  constructor(
    readonly mean: RunningMean,
    readonly digest: QuantileDigest | undefined,
  ) {}

  clone(): Marginal {
    return new Marginal(this.mean.clone(), this.digest?.clone());
  }

  add(value: number, weight: number, index: number): void {
    this.mean.add(value, weight, index);
    this.digest?.add(value, weight);
  }
}

/** Sums of coordinates about one fixed origin. */
class ChartSums {
  private readonly origin: readonly BodyState[];
  private readonly marginals: Marginal[];
  /** All the coordinates that have been zero so far, as those of fixed bodies are, share this one. */
  private readonly still: Marginal;
  private readonly products: OuterProducts;
  private readonly coordinates: Float64Array;
  private weight = 0;

  constructor(pilot: IndexedStates, replicates: number | undefined, hasQuantiles: boolean) {
    const { states, weights, indices } = pilot;
    this.origin = originAmidRows(pilot);
    const length = this.origin.length * CHART_SIZE;
    const digest = hasQuantiles ? new QuantileDigest(states.rows) : undefined;
    this.still = new Marginal(new RunningMean(replicates), digest);
    this.marginals = Array.from({ length }, () => this.still);
    this.products = new OuterProducts(length);
    this.coordinates = new Float64Array(length);
    for (let i = 0; i < states.rows; i++) this.add(states.data, i * states.columns, weights[i], indices[i]);
  }

  /** Of the state that starts at `offset`. */
  add(states: ArrayLike<number>, offset: number, weight: number, index: number): void {
    const { coordinates, marginals, still } = this;
    toChart(this.origin, states, coordinates, offset);
    this.weight += weight;
    this.products.add(coordinates, weight);
    for (let i = 0; i < coordinates.length; i++) {
      if (marginals[i] === still && coordinates[i] !== 0) marginals[i] = still.clone();
      if (marginals[i] !== still) marginals[i].add(coordinates[i], weight, index);
    }
    still.add(0, weight, index);
  }

  /** Kish's, (Σw)² / Σw². */
  get effectiveSamples(): number {
    return this.still.mean.estimate().effectiveSamples;
  }

  statistics(): ChartStatistics {
    const estimates = this.marginals.map(({ mean }) => mean.estimate());
    const quantilesOf = memoized(({ digest }: Marginal) => digest?.quantiles(LEVELS) ?? []);
    const means = estimates.map(({ mean }) => mean);
    const products = this.products.sums();
    return {
      origin: this.origin,
      means,
      errors: estimates.map(({ standardError }) => standardError),
      quantiles: this.marginals.map(quantilesOf),
      covariance: means.map((_, i) =>
        means.map((_, j) => {
          const entry = products[Math.max(i, j)][Math.min(i, j)] / this.weight - means[i] * means[j];
          return i === j ? Math.max(0, entry) : entry;
        }),
      ),
    };
  }
}

/**
 * The error of a Karcher mean is that of the mean rotation vector over the Hessian of half the squared angle, which is
 * I − (tr Σ · I − Σ)/12 to second order. A spread about one axis thus raises the error about the others.
 */
function withCurvature(estimate: Estimate<Quaternion>): Estimate<Quaternion> {
  const { covariance, standardError } = estimate;
  const trace = covariance[0][0] + covariance[1][1] + covariance[2][2];
  const errors = standardError.map((error, i) => error / (1 - (trace - covariance[i][i]) / 12));
  return { ...estimate, standardError: vectorAt(errors, 0) };
}

function summaryOf(
  { origin, means, errors, covariance, quantiles }: ChartStatistics,
  names: readonly string[],
): Summary {
  /** Quantiles of the three coordinates from `at` on are reported with `shift` added. */
  function estimate<Mean>(mean: Mean, at: number, shift: Vector): Estimate<Mean> {
    const row = (axis: number) => vectorAt(covariance[at + axis], at);
    const byLevel = quantiles[at].map((x, level) => [
      QUANTILE_LEVELS[level],
      add(shift, [x, quantiles[at + 1][level], quantiles[at + 2][level]]),
    ]);
    return {
      mean,
      covariance: [row(0), row(1), row(2)],
      standardError: vectorAt(errors, at),
      quantiles: Object.fromEntries(byLevel),
    };
  }

  const bodies = origin.map((own, body): [string, BodyOutcome] => {
    const at = body * CHART_SIZE;
    const mean = fromChart(own, means, at);
    const outcome = {
      position: estimate(mean.position, at, own.position),
      orientation: withCurvature(
        estimate(canonical(mean.orientation), at + 3, subtract(ZERO, vectorAt(means, at + 3))),
      ),
      velocity: estimate(mean.velocity, at + 6, own.velocity),
      angularVelocity: estimate(mean.angularVelocity, at + 9, own.angularVelocity),
    };
    return [names[body], outcome];
  });
  return { bodies: Object.fromEntries(bodies), joint: { columns: chartColumns(names), covariance } };
}

/**
 * The first `capacity` samples are held, and while they are all there is, everything is exact. After that, sums are
 * taken about their mean, and a subsample of the whole stream shows whether that origin has to be moved.
 *
 * With a `capacity` of its own, which is for callers that keep many of these, it leaves the quantiles empty.
 */
export class RunningMoments {
  private readonly held: StratifiedSubsample;
  private readonly hasQuantiles: boolean;
  private sums: ChartSums | undefined;

  constructor(
    private readonly names: readonly string[],
    private readonly replicates: number | undefined,
    capacity?: number,
  ) {
    this.held = new StratifiedSubsample(capacity ?? capacityFor(names.length), names.length * STATE_SIZE);
    this.hasQuantiles = capacity === undefined;
  }

  /** Bodies beyond the names are ignored. */
  add(sample: IndexedState): void {
    if (this.held.isFull) this.sums ??= this.sumsOfHeld();
    this.sums?.add(sample.state, 0, sample.weight, sample.index);
    this.held.add(sample);
  }

  /** May be called at any point, and has no effect on later results. */
  summarize(): Summary {
    const { sums, held, names } = this;
    if (held.isEmpty || names.length === 0) return { bodies: {}, joint: { columns: [], covariance: [] } };
    if (!sums) return summaryOf(this.sumsOfHeld().statistics(), names);
    const levels = this.hasQuantiles ? LEVELS : [];
    return summaryOf(recentered(sums.statistics(), held.states, sums.effectiveSamples, levels), names);
  }

  private sumsOfHeld(): ChartSums {
    return new ChartSums(this.held.states, this.replicates, this.hasQuantiles);
  }
}

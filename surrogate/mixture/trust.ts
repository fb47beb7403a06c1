/**
 * The mixture's estimate of its own Hellinger distance from the truth: on the full Gaussian fit of each quantity, for
 * the body with the largest error.
 *
 * Between two close Gaussians, both whitened, −8 ln BC ≈ ‖Δμ‖² + ½‖ΔΣ‖², where BC is the Bhattacharyya coefficient.
 * Those are the squared errors in the means of x and x xᵀ/√2, the moment features of a whitened x.
 *
 * The linear part of the outcome is integrated exactly. For the rest, a node's error is taken as its difference from
 * its nearest neighbour, and errors add as if independent. That gives the error's usual size, but not how lucky these nodes were.
 * The worlds that count events do, since they are a larger sample of their own. Without them there are only the probes, among
 * which an outlier shows variance that the nodes have missed.
 */

import { CHART_SIZE, QUANTITIES, toChart, type WeightedState } from '../../engine/chart.ts';
import { Dense, zeros } from '../../engine/math/dense.ts';
import { gaussianHellinger } from '../../engine/math/distances.ts';
import { inner } from '../../engine/math/gaussians.ts';
import { centered, linearPart, secondMoments, whitener } from '../../engine/math/regression.ts';
import type { Rows } from '../../engine/math/symmetric.ts';
import { vectorAt, ZERO } from '../../engine/math/vector.ts';
import type { TrustByQuantity } from '../../engine/outcome.ts';
import { STATE_SIZE, type Topology } from '../../engine/world.ts';
import type { EventEstimate, Query, StateGaussian } from '../surrogate.ts';
import { LEADING_AXES, nearestNeighbours } from './lattice.ts';
import { freeBodiesOf, NEGLIGIBLE_SPREAD, type NodeSet } from './nodes.ts';

/** In standard deviations. A Gaussian in three dimensions has 1.5 × 10⁻⁵ of its weight farther out. */
export const OUTLIER_SIGMAS = 5;

/** By valid node: the positions of the free bodies, each whitened by its own mean and covariance. */
export function whitenedPositions({ states, shares }: NodeSet, topology: Topology): Dense {
  const bodies = freeBodiesOf(topology);
  const positions = new Dense(states.rows, 3 * bodies.length);
  bodies.forEach(({ index, size }, k) => {
    const { offsets } = centered(states.sliceColumns(index * STATE_SIZE, 3), shares);
    const covariance = secondMoments(offsets, shares);
    const own = whitener(covariance, (size * NEGLIGIBLE_SPREAD) ** 2)(offsets);
    for (let node = 0; node < own.rows; node++)
      for (let axis = 0; axis < 3; axis++) positions.set(node, 3 * k + axis, own.at(node, axis));
  });
  return positions;
}

/** The number of moment features of three coordinates: three of first order and six of second. */
const MOMENT_FEATURE_SIZE = 9;

/** With the default `factor`, a squared distance between two rows is a mean over the bodies. */
export function momentFeaturesOf(positions: Dense, factor = Math.sqrt(3 / positions.columns)): Dense {
  const features = new Dense(positions.rows, 3 * positions.columns);
  let next = 0;
  for (let node = 0; node < positions.rows; node++)
    for (let i = 0; i < positions.columns; i++) {
      const x = positions.at(node, i);
      features.data[next++] = factor * x;
      features.data[next++] = (factor * x * x) / Math.SQRT2;
      for (let j = i - (i % 3); j < i; j++) features.data[next++] = factor * x * positions.at(node, j);
    }
  return features;
}

/** A quantity of a free body: where its three coordinates start in the chart, and a variance in them that is negligible. */
interface Quantity {
  readonly from: number;
  readonly ridge: number;
}

/** Body by body, in the order of `QUANTITIES`. */
function quantitiesOf({ model, schedule: { duration } }: Query): Quantity[] {
  const quantities: Quantity[] = [];
  for (const { index, size } of freeBodiesOf(model))
    [size, 1, size / duration, 1 / duration].forEach((scale, i) => {
      quantities.push({ from: index * CHART_SIZE + 3 * i, ridge: (NEGLIGIBLE_SPREAD * scale) ** 2 });
    });
  return quantities;
}

/** By row of offsets in the chart: each quantity's three coordinates, as whitened by the Gaussian. */
function whitenedBy({ covariance }: StateGaussian, offsets: Dense, quantities: readonly Quantity[]): Dense {
  const whitened = new Dense(offsets.rows, 3 * quantities.length);
  for (let to = 0; to < whitened.columns; to += 3) {
    const { from, ridge } = quantities[to / 3];
    // Cholesky's factor, entry by entry.
    const xx = Math.sqrt(covariance[from][from] + ridge);
    const yx = covariance[from + 1][from] / xx;
    const zx = covariance[from + 2][from] / xx;
    const yy = Math.sqrt(Math.max(0, covariance[from + 1][from + 1] - yx * yx) + ridge);
    const zy = (covariance[from + 2][from + 1] - zx * yx) / yy;
    const zz = Math.sqrt(Math.max(0, covariance[from + 2][from + 2] - zx * zx - zy * zy) + ridge);
    for (let row = 0; row < offsets.rows; row++) {
      const x = offsets.at(row, from) / xx;
      const y = (offsets.at(row, from + 1) - yx * x) / yy;
      whitened.set(row, to, x);
      whitened.set(row, to + 1, y);
      whitened.set(row, to + 2, (offsets.at(row, from + 2) - zx * x - zy * y) / zz);
    }
  }
  return whitened;
}

/** By quantity: the variance of the cubature's estimate of its moment features. */
function errorVariances({ points, scores, shares }: NodeSet, quantities: Dense): Float64Array {
  const linear = linearPart(scores, quantities, shares);
  const residuals = momentFeaturesOf(quantities, 1).plus(momentFeaturesOf(linear, 1), -1);
  const neighbours = nearestNeighbours(points.sliceColumns(0, Math.min(points.columns, LEADING_AXES)));
  const variances = zeros(quantities.columns / 3);
  for (let node = 0; node < residuals.rows; node++)
    for (let quantity = 0, i = 0; quantity < variances.length; quantity++) {
      let apart = 0;
      for (const end = i + MOMENT_FEATURE_SIZE; i < end; i++)
        apart += (residuals.at(node, i) - residuals.at(neighbours[node], i)) ** 2;
      variances[quantity] += (shares[node] ** 2 * apart) / 2;
    }
  return variances;
}

function offsetsFrom({ mean }: StateGaussian, states: readonly WeightedState[]): Dense {
  const offsets = new Dense(states.length, mean.length * CHART_SIZE);
  for (const [row, { state }] of states.entries()) toChart(mean, state, offsets.row(row));
  return offsets;
}

/** By quantity: −8 ln BC with the variance m that outliers among the probes add to a unit one. */
function errorsFromProbes(
  probes: readonly WeightedState[],
  whole: StateGaussian,
  quantities: readonly Quantity[],
): number[] {
  const whitened = whitenedBy(whole, offsetsFrom(whole, probes), quantities);
  return quantities.map((_, quantity) => {
    let missed = 0;
    for (let row = 0; row < probes.length; row++) {
      let squared = 0;
      for (let axis = 0; axis < 3; axis++) squared += whitened.at(row, 3 * quantity + axis) ** 2;
      missed += probes[row].weight * Math.max(0, squared - OUTLIER_SIGMAS ** 2);
    }
    return -4 * Math.log((2 * Math.sqrt(1 + missed)) / (2 + missed));
  });
}

/**
 * By quantity: −8 ln BC with a sample, less what so many independent worlds would be off themselves. An error below that cannot
 * be measured, and stays as `expected`.
 */
function errorsFromSample(
  sample: readonly WeightedState[],
  whole: StateGaussian,
  quantities: readonly Quantity[],
  expected: ArrayLike<number>,
): number[] {
  const total = sample.reduce((sum, { weight }) => sum + weight, 0);
  const shares = sample.map(({ weight }) => weight / total);
  const { mean, offsets } = centered(offsetsFrom(whole, sample), shares);
  const noise = MOMENT_FEATURE_SIZE * inner(shares, shares);
  return quantities.map(({ from, ridge }, i) => {
    const padded = (rows: Rows): Rows => rows.map((row, j) => row.with(j, row[j] + ridge));
    const fitted = whole.covariance.slice(from, from + 3).map((row) => row.slice(from, from + 3));
    const sampled = secondMoments(offsets.sliceColumns(from, 3), shares).toRows();
    const distance = gaussianHellinger(
      { mean: ZERO, covariance: padded(fitted) },
      { mean: vectorAt(mean, from), covariance: padded(sampled) },
    );
    return Math.max(-8 * Math.log1p(-(distance ** 2)) - noise, Math.min(expected[i], noise));
  });
}

/** Valid worlds that are not nodes. `sample` has those of the events, if there are any. */
export type Checks = Readonly<Record<'sample' | 'probes', readonly WeightedState[]>>;

/** From 0 to 1, for the valid nodes and their overall Gaussian. The weight of failed nodes counts as error. */
export function trustIn(
  nodeSet: NodeSet,
  whole: StateGaussian,
  { sample, probes }: Checks,
  query: Query,
): TrustByQuantity {
  const quantities = quantitiesOf(query);
  const expected = errorVariances(nodeSet, whitenedBy(whole, nodeSet.scatter.offsets, quantities));
  const errors =
    sample.length > 0
      ? errorsFromSample(sample, whole, quantities, expected)
      : errorsFromProbes(probes, whole, quantities).map((error, i) => error + expected[i]);
  return byQuantity((quantity) => {
    let worst = 0;
    for (let i = quantity; i < errors.length; i += QUANTITIES.length) worst = Math.max(worst, errors[i]);
    const overlap = Math.sqrt(nodeSet.weight) * Math.exp(-worst / 8);
    return overlap > 1 - 1e-12 ? 1 : 1 - Math.sqrt(1 - overlap);
  });
}

/** `trustOf` is given an index of `QUANTITIES`. */
export const byQuantity = (trustOf: (quantity: number) => number): TrustByQuantity => ({
  position: trustOf(0),
  orientation: trustOf(1),
  velocity: trustOf(2),
  angularVelocity: trustOf(3),
});

/** 1 minus the largest error that the interval allows. */
export const trustInEvent = ({ probability, interval: [low, high] }: EventEstimate): number =>
  1 - Math.max(probability - low, high - probability);

/** Weighted least squares. A matrix has a row for each point, and the points' weights sum to 1. */
import { Dense, zeros } from './dense.ts';
import type { Coordinates } from './gaussians.ts';

export interface Centered {
  readonly mean: Float64Array;
  /** Each point's offset from the mean. A coordinate that is the same in all points is exactly zero. */
  readonly offsets: Dense;
}

export function centered(points: Dense, weights: Coordinates): Centered {
  const mean = zeros(points.columns);
  const offsets = new Dense(points.rows, points.columns);
  for (let j = 0; j < points.columns; j++) {
    const first = points.at(0, j);
    let shift = 0;
    for (let i = 0; i < points.rows; i++) shift += weights[i] * (points.at(i, j) - first);
    for (let i = 0; i < points.rows; i++) offsets.set(i, j, points.at(i, j) - first - shift);
    mean[j] = first + shift;
  }
  return { mean, offsets };
}

/** Σ w a bᵀ over the points; without weights, Σ a bᵀ. */
export function crossMoments(a: Dense, b: Dense, weights?: Coordinates): Dense {
  const moments = new Dense(a.columns, b.columns);
  for (let i = 0; i < a.rows; i++) {
    const weight = weights ? weights[i] : 1;
    for (let j = 0; j < a.columns; j++) moments.addToRow(j, weight * a.at(i, j), b, i);
  }
  return moments;
}

/** Σ w a aᵀ, for half the work of `crossMoments`. It is exactly symmetric. */
export function secondMoments({ rows, columns, data }: Dense, weights?: Coordinates): Dense {
  const moments = new Dense(columns, columns);
  const sums = moments.data;
  for (let point = 0, at = 0; point < rows; point++, at += columns)
    for (let i = 0; i < columns; i++) {
      const factor = (weights ? weights[point] : 1) * data[at + i];
      if (factor !== 0) for (let j = 0; j <= i; j++) sums[i * columns + j] += factor * data[at + j];
    }
  for (let i = 0; i < columns; i++) for (let j = 0; j < i; j++) sums[j * columns + i] = sums[i * columns + j];
  return moments;
}

/**
 * The mean of some Gaussians' own covariances. Each has an equal run of the rows c, and the covariance Σ c cᵀ over those. There are
 * many rows, so it works on their transpose, where each entry is one dot product.
 */
export function meanCovariance({ rows, columns, data }: Dense, weights: Coordinates): Dense {
  const [run, scaled] = [rows / weights.length, zeros(rows * columns)];
  for (let row = 0; row < rows; row++) {
    const root = Math.sqrt(weights[Math.floor(row / run)]);
    for (let i = 0; i < columns; i++) scaled[i * rows + row] = root * data[row * columns + i];
  }
  const covariance = new Dense(columns, columns);
  for (let i = 0; i < columns; i++)
    for (let j = 0; j <= i; j++) {
      let sum = 0;
      for (let a = i * rows, b = j * rows, end = a + rows; a < end; a++, b++) sum += scaled[a] * scaled[b];
      covariance.set(i, j, sum);
      covariance.set(j, i, sum);
    }
  return covariance;
}

/**
 * The map x ↦ L⁻¹ x, where L Lᵀ = covariance + ridge × I is Cholesky's factorisation. Each coordinate of the result
 * depends only on that one and those before it. One that the others determine comes out as zero.
 */
export function whitener(covariance: Dense, ridge = 0): (offsets: Dense) => Dense {
  const size = covariance.rows;
  // Its diagonal holds the reciprocals of L's.
  const lower = new Dense(size, size);
  for (let i = 0; i < size; i++) {
    substitute(lower, covariance, lower, i, i);
    let left = covariance.at(i, i) + ridge;
    for (let k = 0; k < i; k++) left -= lower.at(i, k) ** 2;
    lower.set(i, i, left > 1e-12 * covariance.at(i, i) ? 1 / Math.sqrt(left) : 0);
  }
  return (offsets) => {
    const solutions = new Dense(offsets.rows, size);
    for (let row = 0; row < offsets.rows; row++) substitute(lower, offsets, solutions, row, size);
    return solutions;
  };
}

/** Solves L x = b for the first `count` coordinates of one row. */
function substitute(lower: Dense, given: Dense, solutions: Dense, row: number, count: number): void {
  for (let i = 0; i < count; i++) {
    let rest = given.at(row, i);
    for (let k = 0; k < i; k++) rest -= lower.at(i, k) * solutions.at(row, k);
    solutions.set(row, i, rest * lower.at(i, i));
  }
}

/** The points moved linearly to a mean of zero and a covariance of the identity. */
export function whitened(points: Dense, weights: Coordinates): Dense {
  const { offsets } = centered(points, weights);
  return whitener(secondMoments(offsets, weights))(offsets);
}

/** Ridge regression. It gives the changes in the outputs that some changes in the inputs are expected to bring. */
export function linearTrend(
  inputs: Dense,
  outputs: Dense,
  weights: Coordinates,
  ridge = 0,
): (changes: Dense) => Dense {
  const { offsets } = centered(inputs, weights);
  const whiten = whitener(secondMoments(offsets, weights), ridge);
  const slopes = crossMoments(whiten(offsets), centered(outputs, weights).offsets, weights);
  return (changes) => whiten(changes).times(slopes);
}

/** The part of the outputs' offsets from their mean that is linear in the inputs. */
export const linearPart = (inputs: Dense, outputs: Dense, weights: Coordinates): Dense =>
  linearTrend(inputs, outputs, weights)(centered(inputs, weights).offsets);

/** Weighted quantiles of a stream. */

import { sorted } from '../engine/math/sort.ts';

/** Points on the line with their weights, in ascending order. */
interface Masses {
  readonly values: Float64Array;
  readonly weights: Float64Array;
}

/** Goes through the points of two lists, in ascending order. */
class Merger {
  value = Number.NaN;
  weight = Number.NaN;
  private inFirst = 0;
  private inSecond = 0;

  constructor(
    private readonly first: Masses,
    private readonly second: Masses,
  ) {}

  /** Moves on to the next point, if there is one. */
  advance(): boolean {
    const { first, second, inFirst, inSecond } = this;
    const hasSecond = inSecond < second.values.length;
    if (inFirst < first.values.length && (!hasSecond || first.values[inFirst] <= second.values[inSecond])) {
      this.value = first.values[inFirst];
      this.weight = first.weights[this.inFirst++];
      return true;
    }
    if (!hasSecond) return false;
    this.value = second.values[inSecond];
    this.weight = second.weights[this.inSecond++];
    return true;
  }
}

/** A centroid at rank q may hold √(q (1 − q)) / RESOLUTION of the weight, so the tails stay fine. */
const RESOLUTION = 400;

const NO_MASSES: Masses = { values: new Float64Array(), weights: new Float64Array() };

function isConstant(numbers: Float64Array): boolean {
  for (let i = 1; i < numbers.length; i++) if (numbers[i] !== numbers[0]) return false;
  return true;
}

/**
 * Dunning's merging t-digest, in bounded memory. It is exact up to `capacity` samples, and then good to about 0.1% in rank, in
 * whatever order they come.
 */
export class QuantileDigest {
  private centroids = NO_MASSES;
  private readonly values: Float64Array;
  private readonly weights: Float64Array;
  private buffered = 0;
  private total = 0;

  constructor(capacity: number) {
    this.values = new Float64Array(capacity);
    this.weights = new Float64Array(capacity);
  }

  clone(): QuantileDigest {
    const { centroids, values, weights, buffered, total } = this;
    const copy = new QuantileDigest(values.length);
    copy.values.set(values.subarray(0, buffered));
    copy.weights.set(weights.subarray(0, buffered));
    return Object.assign(copy, { centroids, buffered, total });
  }

  add(value: number, weight: number): void {
    if (this.buffered === this.values.length) this.compress();
    this.values[this.buffered] = value;
    this.weights[this.buffered++] = weight;
    this.total += weight;
  }

  /** For ascending `levels`. Each point stands at the middle of its weight, with straight lines between. */
  quantiles(levels: readonly number[]): number[] {
    const found: number[] = [];
    let below = 0;
    let lastValue = 0;
    let lastRank = -Infinity;
    for (const point = this.points(); found.length < levels.length && point.advance(); ) {
      const { value, weight } = point;
      const rank = (below + weight / 2) / this.total;
      while (found.length < levels.length && levels[found.length] <= rank)
        found.push(value + ((rank - levels[found.length]) / (rank - lastRank)) * (lastValue - value));
      below += weight;
      lastValue = value;
      lastRank = rank;
    }
    return levels.map((_, i) => found[i] ?? lastValue);
  }

  private points(): Merger {
    return new Merger(this.centroids, this.sortedBuffer());
  }

  private sortedBuffer(): Masses {
    const values = this.values.subarray(0, this.buffered);
    const weights = this.weights.subarray(0, this.buffered);
    if (isConstant(values)) return { values, weights };
    if (isConstant(weights)) return { values: sorted(values), weights };
    const order = Array.from(values.keys()).sort((a, b) => values[a] - values[b]);
    return {
      values: values.map((_, i) => values[order[i]]),
      weights: weights.map((_, i) => weights[order[i]]),
    };
  }

  private compress(): void {
    const values: number[] = [];
    const weights: number[] = [];
    let below = 0;
    for (const point = this.points(); point.advance(); ) {
      const { value, weight } = point;
      const last = values.length - 1;
      const limit = Math.sqrt(below * (this.total - below)) / RESOLUTION;
      below += weight;
      if (last >= 0 && weights[last] + weight <= limit) {
        weights[last] += weight;
        values[last] += ((value - values[last]) * weight) / weights[last];
      } else {
        values.push(value);
        weights.push(weight);
      }
    }
    this.centroids = { values: Float64Array.from(values), weights: Float64Array.from(weights) };
    this.buffered = 0;
  }
}

/** Points on the line with their weights, in ascending order. */
interface Masses {
  readonly values: ArrayLike<number>;
  readonly weights: ArrayLike<number>;
}

/** A centroid at rank q may hold √(q (1 − q)) / RESOLUTION of the weight, so the tails stay fine. */
const RESOLUTION = 400;

function isConstant(numbers: Float64Array): boolean {
  for (let i = 1; i < numbers.length; i++) if (numbers[i] !== numbers[0]) return false;
  return true;
}

/** Calls `visit` on the points of both lists, in ascending order. */
function merge(a: Masses, b: Masses, visit: (value: number, weight: number) => void): void {
  for (let i = 0, j = 0; i < a.values.length || j < b.values.length; ) {
    if (j === b.values.length || (i < a.values.length && a.values[i] <= b.values[j]))
      visit(a.values[i], a.weights[i++]);
    else visit(b.values[j], b.weights[j++]);
  }
}

/**
 * Weighted quantiles of a stream in bounded memory: Dunning's merging t-digest.
 * It is exact up to `capacity` samples, and then good to about 0.1% in rank, in whatever order they come.
 */
export class QuantileDigest {
  private centroids: Masses = { values: [], weights: [] };
  private readonly values: Float64Array;
  private readonly weights: Float64Array;
  private buffered = 0;
  private total = 0;

  constructor(capacity: number) {
    this.values = new Float64Array(capacity);
    this.weights = new Float64Array(capacity);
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
    let last: { value: number; rank: number } | undefined;
    merge(this.centroids, this.sortedBuffer(), (value, weight) => {
      const rank = (below + weight / 2) / this.total;
      while (levels[found.length] <= rank) {
        const share = last ? (rank - levels[found.length]) / (rank - last.rank) : 0;
        found.push(value + share * ((last?.value ?? value) - value));
      }
      below += weight;
      last = { value, rank };
    });
    return levels.map((_, i) => found[i] ?? last?.value ?? 0);
  }

  private sortedBuffer(): Masses {
    const values = this.values.subarray(0, this.buffered);
    const weights = this.weights.subarray(0, this.buffered);
    if (isConstant(values)) return { values, weights };
    // Without a comparator, sorting is several times as fast.
    if (isConstant(weights)) return { values: values.toSorted(), weights };
    const order = Array.from(values.keys()).sort((a, b) => values[a] - values[b]);
    return { values: order.map((i) => values[i]), weights: order.map((i) => weights[i]) };
  }

  private compress(): void {
    const values: number[] = [];
    const weights: number[] = [];
    let below = 0;
    merge(this.centroids, this.sortedBuffer(), (value, weight) => {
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
    });
    this.centroids = { values, weights };
    this.buffered = 0;
  }
}

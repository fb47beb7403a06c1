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
const [COUNT, W, S, WW, SW, SS] = [0, 1, 2, 3, 4, 5];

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
  private readonly samples = [0, 0, 0, 0, 0, 0];
  private readonly weights: number[];
  private readonly sums: number[];

  constructor(replicates: number | undefined) {
    this.weights = Array(replicates ?? 0).fill(0);
    this.sums = Array(replicates ?? 0).fill(0);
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
    const totals = this.weights.length === 0 ? samples : [0, 0, 0, 0, 0, 0];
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

/** Holds a stream of states in bounded memory. */

import type { WeightedState, WeightedStates } from '../engine/chart.ts';
import { Dense } from '../engine/math/dense.ts';
import { keyOf, mix, randomUniform } from '../engine/math/random.ts';
import { STATE_OFFSETS } from '../engine/state.ts';
import { STATE_SIZE } from '../engine/world.ts';

export interface IndexedState extends WeightedState {
  readonly index: number;
}

export interface IndexedStates extends WeightedStates {
  readonly indices: readonly number[];
}

const KEY = keyOf('subsample');
const NO_NUMBERS = new Float64Array();

/** Along each of a quaternion's parts, from 0 to 1. A cell is some 30° wide. */
const CELLS = 4;
const STRATA_PER_BUCKET = 8;

/** The memory for states grows by this factor, since most streams are short and there may be thousands. */
const GROWTH = 8;

/** A hash that is equal for states in which each body has a similar orientation. */
function cellOf(states: Float64Array, from: number, to: number): number {
  let hash = 0;
  for (let at = from + STATE_OFFSETS.orientation; at < to; at += STATE_SIZE) {
    const scale = states[at] < 0 ? -CELLS : CELLS;
    for (let part = 1; part < 4; part++)
      hash = mix(hash + (Math.round(scale * states[at + part]) | 0) + CELLS);
  }
  return hash;
}

/**
 * All the states while they fit, and then a stratified sample. Each stratum is a run of states with similar rotations,
 * represented by one that is drawn in proportion to its weight. So sums over the sample are unbiased for a stream in any order,
 * and nearly exact for a sorted one.
 */
export class StratifiedSubsample {
  /** Of the strata. */
  private count = 0;
  private numbers = NO_NUMBERS;
  private readonly weights: number[] = [];
  private readonly indices: number[] = [];
  /** By bucket of cells: the stratum that is still growing, or −1. Absent until the states no longer fit. */
  private open: Int32Array | undefined;
  private total = 0;
  private maxStratumWeight = 0;
  private draws = 0;

  /** Of each state, the first `width` numbers are kept. */
  constructor(
    private readonly capacity: number,
    private readonly width: number,
  ) {}

  get isEmpty(): boolean {
    return this.count === 0;
  }

  get isFull(): boolean {
    return this.count >= this.capacity;
  }

  /** Each has the weight of its whole stratum. They hold until the next is added. */
  get states(): IndexedStates {
    const { count, width, numbers, weights, indices } = this;
    return {
      states: new Dense(count, width, numbers.subarray(0, count * width)),
      weights: weights.slice(0, count),
      indices: indices.slice(0, count),
    };
  }

  add({ state, weight, index }: IndexedState): void {
    while (this.isFull) this.thin();
    const { count, width } = this;
    if (count * width === this.numbers.length) this.grow();
    const { numbers } = this;
    for (let i = 0, at = count * width; i < width; i++) numbers[at + i] = state[i];
    this.total += weight;
    this.append(count, weight, index);
  }

  private grow(): void {
    const grown = new Float64Array(Math.min(this.capacity, GROWTH * Math.max(1, this.count)) * this.width);
    grown.set(this.numbers);
    this.numbers = grown;
  }

  /** Makes the state in a `row` after the strata into a new one, or a part of one. */
  private append(row: number, weight: number, index: number): void {
    const { open, numbers, weights, width } = this;
    const bucket = open ? (cellOf(numbers, row * width, (row + 1) * width) >>> 0) % open.length : 0;
    const last = open ? open[bucket] : -1;
    if (last >= 0 && weights[last] + weight <= this.maxStratumWeight) {
      const stays = randomUniform(KEY, this.draws++) * (weights[last] + weight) < weights[last];
      weights[last] += weight;
      if (!stays) this.move(row, last);
      return;
    }
    const stratum = this.count++;
    if (open) open[bucket] = stratum;
    weights[stratum] = weight;
    this.indices[stratum] = index;
    if (row !== stratum) this.move(row, stratum);
  }

  private move(from: number, to: number): void {
    const { numbers, width } = this;
    for (let i = 0; i < width; i++) numbers[to * width + i] = numbers[from * width + i];
  }

  /** Doubles the weight that a stratum may have, so that strata of equal weight merge in pairs. */
  private thin(): void {
    const { count, weights, indices } = this;
    this.maxStratumWeight = 2 * Math.max(this.maxStratumWeight, this.total / this.capacity);
    this.open ??= new Int32Array(Math.ceil(this.capacity / STRATA_PER_BUCKET));
    this.open.fill(-1);
    this.count = 0;
    for (let row = 0; row < count; row++) this.append(row, weights[row], indices[row]);
  }
}

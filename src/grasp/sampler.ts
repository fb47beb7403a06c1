/** Estimates grasps by sampling: all of them evenly, each to a tolerance, or in a race for the best. */

import { Z_95 } from '../../engine/math/normal.ts';
import type { Evaluation, SampleRange, TrialIndex } from './evaluation.ts';
import { byGentleness } from './handling.ts';
import type { Setup } from './model.ts';
import { type Report, race } from './race.ts';
import type { GraspEstimate } from './result.ts';
import { succeeded } from './rules.ts';
import type { SampleStream } from './samples.ts';
import { GraspStatistics, type Ranking, rankingOf, withStep } from './statistics.ts';
import { DEFAULT_GRASP_SAMPLES, GraspSteps } from './step-control.ts';
import type { GraspTrial } from './trials.ts';

/** So many grasps are checked and sampled at once, which bounds the trials that are held. */
const AT_ONCE = 2048;
/** In a race, or under a time limit, a grasp with more samples than this has its step checked. */
const UNCHECKED_SAMPLES = 64;

/** A tolerance is tested at the first and at each doubling. From the second on, a step error above it ends a grasp's run. */
const TOLERANCE_SAMPLES = { first: 64, toGiveUp: 4096 };
/** So many trials are held for a stream of samples, and then passed on. */
const STREAMED_AT_ONCE = 4096;

/** The same samples in the same order, in lists of at most so many. */
function* piecesOf(ranges: readonly SampleRange[], size: number): Generator<SampleRange[]> {
  let [piece, room]: [SampleRange[], number] = [[], size];
  for (const { grasp, from: first, to: end } of ranges)
    for (let from = first; from < end; ) {
      const to = Math.min(end, from + room);
      piece.push({ grasp, from, to });
      [from, room] = [to, room - (to - from)];
      if (room > 0) continue;
      yield piece;
      [piece, room] = [[], size];
    }
  yield piece;
}

type Listener = (trial: GraspTrial, index: TrialIndex) => void;

export class GraspSampler {
  readonly steps: GraspSteps;
  /** By grasp. */
  readonly statistics: GraspStatistics[];
  /** By grasp and then sample: whether it succeeded, in the races so far. */
  private readonly raced: boolean[][] = [];

  constructor(
    private readonly evaluation: Evaluation,
    setup: Setup,
    private readonly stream?: SampleStream,
  ) {
    this.steps = new GraspSteps(evaluation, setup);
    this.statistics = evaluation.grasps.map(() => new GraspStatistics());
  }

  /** Gives every grasp so many samples. Under a time limit it goes in rounds, so that all get about as far. */
  async sampleEvenly(samples: number): Promise<Ranking> {
    const { evaluation } = this;
    const all = [...evaluation.grasps.keys()];
    const unchecked = evaluation.options.timeLimit === undefined ? 0 : UNCHECKED_SAMPLES;
    evaluation.expected += samples * all.length;
    let done = 0;
    while (done < samples && evaluation.affordable > 0) {
      const more = Math.min(samples - done, Math.ceil(evaluation.affordable / all.length / 2));
      await this.runRound(all, done + more, unchecked);
      done += more;
    }
    if (done <= unchecked) await this.checkSteps(all, 1);
    return this.ranking();
  }

  /** Each grasp stops when the half-width of its own interval is within the tolerance, or at `most` samples. */
  async sampleToTolerance(grasps: readonly number[], tolerance: number, most: number): Promise<Ranking> {
    const { evaluation, statistics } = this;
    const isRough = (grasp: number): boolean => {
      const [low, high] = this.estimateOf(grasp).interval;
      return (high - low) / 2 > tolerance;
    };
    const isStepTooLong = (grasp: number): boolean =>
      statistics[grasp].samples >= TOLERANCE_SAMPLES.toGiveUp &&
      Z_95 * (this.estimateOf(grasp).step?.error ?? 0) > tolerance;
    let [open, done] = [grasps, 0];
    while (open.length > 0 && done < most && evaluation.affordable > 0) {
      const more = Math.max(done, TOLERANCE_SAMPLES.first);
      done = Math.min(most, done + Math.min(more, Math.ceil(evaluation.affordable / open.length / 2)));
      evaluation.expected = open.reduce(
        (sum, grasp) => sum + done - statistics[grasp].samples,
        evaluation.faults.total,
      );
      await this.runRound(open, done, evaluation.options.timeLimit === undefined ? 0 : UNCHECKED_SAMPLES);
      open = open.filter((grasp) => isRough(grasp) && !isStepTooLong(grasp));
    }
    const [ranking, rough] = [this.ranking(grasps), grasps.filter(isRough)];
    if (rough.length === 0) return ranking;
    const remedy = rough.some(isStepTooLong)
      ? 'The time step accounts for that: give more --halvings'
      : 'Allow more samples or time';
    const warning = `${rough.length} of the grasps, first grasp ${rough[0]}, still have a 95% half-width above the tolerance of ${tolerance}. ${remedy}.`;
    return { ...ranking, warnings: [...ranking.warnings, warning] };
  }

  /** Gives a grasp so many samples, all at the step of its first. */
  async sampleAtOneStep(grasp: number, samples: number, listener: Listener): Promise<void> {
    await this.checkSteps([grasp], Math.min(samples, DEFAULT_GRASP_SAMPLES));
    await this.extend([grasp], samples, true, listener);
  }

  estimateOf(grasp: number): GraspEstimate {
    const statistics = this.statistics[grasp];
    return withStep(statistics.estimate(), this.steps.summaryOf(grasp, statistics.samples));
  }

  /**
   * `budget` is for all grasps together, in this race and any before. Checking a step costs more than most are given, so only
   * the leaders have it. The order is of the `field` alone. `guesses` go by place in it.
   */
  async sampleInRace(
    best: number,
    budget: number,
    field: readonly number[] = [...this.evaluation.grasps.keys()],
    guesses?: readonly number[],
  ): Promise<Ranking> {
    const { evaluation, raced } = this;
    const candidateOf = new Map(field.map((grasp, candidate) => [grasp, candidate]));
    const graspsOf = (candidates: readonly number[]): number[] =>
      candidates.map((candidate) => field[candidate]);
    const tell =
      (report: Report): Listener =>
      (trial, { grasp, sample }) => {
        raced[grasp] ??= [];
        raced[grasp][sample] = succeeded(trial);
        report(candidateOf.get(grasp) ?? 0, succeeded(trial), sample);
      };
    const gentlenessOf = (candidate: number) => this.statistics[field[candidate]].handling.gentleness();
    evaluation.expected = Math.max(evaluation.expected, budget);
    const { order, isSettled } = await race(
      {
        candidates: field.length,
        best: Math.min(best, field.length),
        guesses,
        earlier: field.map((grasp) => raced[grasp] ?? []),
        remaining: () => Math.min(budget - evaluation.faults.total, evaluation.affordable),
        breakTie: (a, b) => byGentleness(gentlenessOf(a), gentlenessOf(b)),
        review: (leaders, report) => this.checkSteps(graspsOf(leaders), 1, tell(report)),
      },
      (candidates, samples, report) =>
        this.runRound(graspsOf(candidates), samples, UNCHECKED_SAMPLES, tell(report)),
    );
    return { ...this.ranking(field), order: graspsOf(order), isSettled };
  }

  /** Simulates the samples in some ranges, each at its step, and adds them to their grasps' statistics. */
  async sample(ranges: readonly SampleRange[], listener?: Listener): Promise<void> {
    const add: Listener = (trial, index) => {
      this.evaluation.count(trial);
      this.statistics[index.grasp].add(trial, index.sample);
      this.stream?.add(trial, index);
      listener?.(trial, index);
    };
    const toSimulate = ranges.flatMap((range) => {
      const { reused, rest } = this.steps.split(range);
      for (const [i, trial] of reused.entries()) add(trial, { grasp: range.grasp, sample: range.from + i });
      return rest;
    });
    await this.evaluation.simulate(toSimulate, add);
    this.evaluation.reportProgress();
  }

  /** Brings grasps up to `to` samples. Those that get more than `unchecked` samples have their step checked first. */
  private async runRound(
    grasps: readonly number[],
    to: number,
    unchecked: number,
    listener?: Listener,
  ): Promise<void> {
    for (let first = 0; first < grasps.length; first += AT_ONCE) {
      const some = grasps.slice(first, first + AT_ONCE);
      if (to > unchecked) await this.checkSteps(some, to, listener);
      await this.extend(some, to, to > unchecked, listener);
    }
  }

  /** Brings grasps up to `to` samples, which are streamed at once if their step `isChecked`. */
  private async extend(
    grasps: readonly number[],
    to: number,
    isChecked: boolean,
    listener?: Listener,
  ): Promise<void> {
    const ranges = grasps.map((grasp) => ({ grasp, from: this.statistics[grasp].samples, to }));
    for (const piece of piecesOf(ranges, this.stream ? STREAMED_AT_ONCE : Infinity)) {
      await this.sample(piece, listener);
      if (isChecked) await this.stream?.flush(piece.map(({ grasp }) => grasp));
    }
  }

  /** Chooses the steps of the samples before `end`. A grasp whose step was too long has its samples run again. */
  private async checkSteps(grasps: readonly number[], end: number, listener?: Listener): Promise<void> {
    const { steps, statistics } = this;
    const before = grasps.map((grasp) => steps.halvingsOf(grasp, 0));
    await steps.check(grasps, end);
    const stale = grasps.filter((grasp, i) => steps.halvingsOf(grasp, 0) !== before[i]);
    const ranges = stale.map((grasp) => ({ grasp, from: 0, to: statistics[grasp].samples }));
    for (const grasp of stale) {
      statistics[grasp] = new GraspStatistics();
      this.stream?.discard(grasp);
    }
    await this.sample(ranges, listener);
  }

  /** `wanted` are those that were to be sampled. */
  private ranking(wanted: readonly number[] = [...this.statistics.keys()]): Ranking {
    const { steps, statistics } = this;
    const ranking = rankingOf(
      statistics,
      statistics.map(({ samples }, grasp) => (samples > 0 ? steps.summaryOf(grasp, samples) : undefined)),
    );
    const untried = wanted.filter((grasp) => statistics[grasp].samples === 0).length;
    const warning = `Time ran out before ${untried} of the ${wanted.length} grasps were tried. Allow more.`;
    return untried > 0 ? { ...ranking, warnings: [warning, ...ranking.warnings] } : ranking;
  }
}

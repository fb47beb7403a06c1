/** Estimates grasps by sampling: all of them evenly, or in a race for the best. */

import type { Evaluation, SampleRange, TrialIndex } from './evaluation.ts';
import { byGentleness } from './handling.ts';
import type { Setup } from './model.ts';
import { type Report, race } from './race.ts';
import { succeeded } from './rules.ts';
import { GraspStatistics, type Ranking, rankingOf } from './statistics.ts';
import { GraspSteps } from './step-control.ts';
import type { GraspTrial } from './trials.ts';

/** So many grasps are checked and sampled at once, which bounds the trials that are held. */
const AT_ONCE = 2048;
/** In a race, or under a time limit, a grasp with more samples than this has its step checked. */
const UNCHECKED_SAMPLES = 64;

type Listener = (trial: GraspTrial, index: TrialIndex) => void;

export class GraspSampler {
  readonly steps: GraspSteps;
  /** By grasp. */
  readonly statistics: GraspStatistics[];

  constructor(
    private readonly evaluation: Evaluation,
    setup: Setup,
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

  /** `budget` is for all grasps together. Checking a step costs more than most are given, so only the leaders have it. */
  async sampleInRace(best: number, budget: number): Promise<Ranking> {
    const { evaluation } = this;
    const candidates = evaluation.grasps.length;
    const tell =
      (report: Report): Listener =>
      (trial, { grasp, sample }) =>
        report(grasp, succeeded(trial), sample);
    const gentlenessOf = (grasp: number) => this.statistics[grasp].handling.gentleness();
    evaluation.expected += budget;
    const { order, isSettled } = await race(
      {
        candidates,
        best: Math.min(best, candidates),
        remaining: () => Math.min(budget - evaluation.faults.total, evaluation.affordable),
        breakTie: (a, b) => byGentleness(gentlenessOf(a), gentlenessOf(b)),
        review: (leaders, report) => this.checkSteps(leaders, 1, tell(report)),
      },
      (grasps, samples, report) => this.runRound(grasps, samples, UNCHECKED_SAMPLES, tell(report)),
    );
    return { ...this.ranking(), order, isSettled };
  }

  /** Simulates the samples in some ranges, each at its step, and adds them to their grasps' statistics. */
  async sample(ranges: readonly SampleRange[], listener?: Listener): Promise<void> {
    const add: Listener = (trial, index) => {
      this.evaluation.count(trial);
      this.statistics[index.grasp].add(trial, index.sample);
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
      const ranges = some.map((grasp) => ({ grasp, from: this.statistics[grasp].samples, to }));
      await this.sample(
        ranges.filter(({ from }) => from < to),
        listener,
      );
    }
  }

  /** Chooses the steps of the samples before `end`. A grasp whose step was too long has its samples run again. */
  private async checkSteps(grasps: readonly number[], end: number, listener?: Listener): Promise<void> {
    const { steps, statistics } = this;
    const before = grasps.map((grasp) => steps.halvingsOf(grasp, 0));
    await steps.check(grasps, end);
    const stale = grasps.filter((grasp, i) => steps.halvingsOf(grasp, 0) !== before[i]);
    const ranges = stale.map((grasp) => ({ grasp, from: 0, to: statistics[grasp].samples }));
    for (const grasp of stale) statistics[grasp] = new GraspStatistics();
    await this.sample(ranges, listener);
  }

  private ranking(): Ranking {
    const { steps, statistics } = this;
    const ranking = rankingOf(
      statistics,
      statistics.map(({ samples }, grasp) => steps.summaryOf(grasp, samples)),
    );
    const untried = statistics.filter(({ samples }) => samples === 0).length;
    const warning = `Time ran out before ${untried} of the ${statistics.length} grasps were tried. Allow more.`;
    return untried > 0 ? { ...ranking, warnings: [warning, ...ranking.warnings] } : ranking;
  }
}

/** One evaluation of a task's grasps: it draws and simulates their trials, and keeps track of faults, progress and time. */

import type { Values } from '../../engine/model.ts';
import { Faults, type Warning } from '../../engine/simulation/faults.ts';
import { streamResults } from '../../engine/simulation/pipeline.ts';
import { type Draws, sobolDraws } from '../../sampling/draws.ts';
import type { StepRange } from '../../sampling/refinement.ts';
import type { GraspModel } from './model.ts';
import type { GraspQuery } from './options.ts';
import type { Grasp } from './poses.ts';
import type { GraspInput, GraspRunner, GraspTrial } from './trials.ts';

/** The samples of one grasp from `from` up to `to`. */
export interface SampleRange {
  /** An index into the grasps. */
  readonly grasp: number;
  readonly from: number;
  readonly to: number;
}

export interface TrialIndex {
  readonly grasp: number;
  readonly sample: number;
}

export const GRASP_WARNINGS: readonly Warning<GraspTrial>[] = [
  {
    appliesTo: ({ obstructed }) => obstructed,
    text: (share) =>
      `In ${share} the hand ran into its surroundings after its approach. Check that its path is free.`,
  },
  {
    appliesTo: ({ others }) => others > 0,
    text: (share) =>
      `In ${share} a second object came along with the one that was held. Sampling gives each grasp's share of those as withOthers.`,
  },
  {
    appliesTo: ({ pile }) => pile?.state === 'restless',
    text: (share) =>
      `In ${share} the pile was still moving when the hand started, so neighbours may have moved by themselves. Check that the poses are near a balance.`,
  },
];

/** Trials between reports of progress. */
const REPORT_EVERY = 16;

export class Evaluation {
  /** Of the trials that are part of the result. */
  readonly faults = new Faults('rollouts', GRASP_WARNINGS);
  /** How many trials are expected in all. */
  expected = 0;
  private reported = 0;
  private timeLimit: number | undefined;
  private started = performance.now();
  /** Sample i is the same world for every grasp: common random numbers. */
  private readonly draws: Draws;

  constructor(
    readonly runner: GraspRunner,
    readonly model: GraspModel,
    /** In the world. */
    readonly grasps: readonly Grasp[],
    readonly options: Pick<
      GraspQuery,
      'seed' | 'halvings' | 'stepCheck' | 'timeLimit' | 'onProgress' | 'signal'
    >,
  ) {
    this.timeLimit = options.timeLimit;
    this.draws = sobolDraws(model.variates, options.seed ?? 0);
  }

  /** Expects so many trials more, to which the time limit does not apply. */
  extend(trials: number): void {
    this.expected = this.faults.total + trials;
    this.timeLimit = undefined;
  }

  /** Has other work done before the first trial, and tells it the time limit. Its time counts against that, but not in the trials' rate. */
  async before<Result>(work: (seconds: number) => Promise<Result>): Promise<Result> {
    const result = await work(this.timeLimit ?? Infinity);
    const now = performance.now();
    if (this.timeLimit !== undefined) this.timeLimit -= (now - this.started) / 1000;
    this.started = now;
    return result;
  }

  /** How many more trials the time limit allows, at the rate so far. Before the first, one for each grasp. */
  get affordable(): number {
    const { timeLimit } = this;
    if (timeLimit === undefined) return Infinity;
    const seconds = (performance.now() - this.started) / 1000;
    return this.faults.total === 0 ? this.grasps.length : (timeLimit / seconds - 1) * this.faults.total;
  }

  /**
   * Draws and simulates ranges of samples, those with the longest step first, until time is up. The caller counts the
   * trials that it keeps.
   */
  async simulate(
    ranges: readonly (SampleRange & StepRange)[],
    take: (trial: GraspTrial, index: TrialIndex & { readonly halvings: number }) => void,
  ): Promise<void> {
    if (this.affordable <= 0) return;
    const sorted = ranges.filter(({ from, to }) => from < to).sort((a, b) => a.halvings - b.halvings);
    const count = sorted.reduce((sum, { from, to }) => sum + to - from, 0);
    let [range, before] = [0, 0];
    const requestAt = (index: number) => {
      if (index === before + sorted[range].to - sorted[range].from) [range, before] = [range + 1, index];
      const { grasp, from, halvings } = sorted[range];
      const sample = from + index - before;
      return { grasp, sample, halvings, input: this.inputOf(grasp, this.draws(sample)) };
    };
    for await (const batch of streamResults(this.runner, [0, count], requestAt, this.options.signal))
      for (const [request, trial] of batch) {
        take(trial, request);
        if (this.affordable <= 0) return;
      }
  }

  /** Simulates and counts trials whose uniforms, one for each of the model's variates, the caller chooses. */
  async run(
    count: number,
    drawAt: (index: number) => { readonly grasp: number; readonly uniforms: readonly number[] },
    take: (trial: GraspTrial, index: number) => void,
    halvings = this.options.halvings,
  ): Promise<void> {
    const requestAt = (index: number) => {
      const { grasp, uniforms } = drawAt(index);
      return { index, halvings, input: this.inputOf(grasp, uniforms) };
    };
    for await (const batch of streamResults(this.runner, [0, count], requestAt, this.options.signal))
      for (const [{ index }, trial] of batch) {
        this.count(trial);
        take(trial, index);
      }
    this.reportProgress();
  }

  /** Simulates and counts trials whose grasps and parameters the caller chooses. */
  async trialsOf(inputs: readonly GraspInput[], halvings: number): Promise<GraspTrial[]> {
    const trials: GraspTrial[] = [];
    const requestAt = (index: number) => ({ halvings, input: inputs[index] });
    for await (const batch of streamResults(this.runner, [0, inputs.length], requestAt, this.options.signal))
      for (const [, trial] of batch) {
        this.count(trial);
        trials.push(trial);
      }
    this.reportProgress();
    return trials;
  }

  /** The parameters of the sample with an index. */
  valuesOf(sample: number): Values {
    return this.model.draw(this.draws(sample));
  }

  count(trial: GraspTrial): void {
    this.faults.add(trial);
    if (this.faults.total % REPORT_EVERY === 0) this.reportProgress();
  }

  reportProgress(): void {
    const completed = this.faults.total;
    if (completed > this.reported)
      this.options.onProgress?.({ completed, total: Math.max(this.expected, completed) });
    this.reported = completed;
  }

  private inputOf(grasp: number, uniforms: readonly number[]) {
    return { grasp: this.grasps[grasp], values: this.model.draw(uniforms) };
  }
}

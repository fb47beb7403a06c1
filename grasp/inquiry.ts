/** One query's trials: it counts them, their faults and the time. */
import type { Progress } from '../sampling/options.ts';
import { Faults } from '../simulation/faults.ts';
import type { Pose } from '../src/math/pose.ts';
import type { GraspModel } from './model.ts';
import type { GraspTrial, Rig } from './rig.ts';

export interface Try {
  /** An index into the grasps. */
  readonly grasp: number;
  /** One for each of the model's variates. */
  readonly uniforms: readonly number[];
}

export interface InquiryOptions {
  /** In seconds. */
  readonly timeLimit?: number | undefined;
  readonly earlyStop?: boolean | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Trials between reports of progress. */
const REPORT_EVERY = 16;

export class Inquiry {
  readonly faults = new Faults('rollouts');
  /** How many trials are expected in all. */
  expected = 0;
  private timeLimit: number | undefined;
  private obstructed = 0;
  private readonly started = performance.now();

  constructor(
    private readonly rig: Rig,
    readonly model: GraspModel,
    /** In the world. */
    readonly grasps: readonly Pose[],
    private readonly options: InquiryOptions,
  ) {
    this.timeLimit = options.timeLimit;
  }

  /** For so many trials more, to which the time limit does not apply. */
  extend(trials: number): void {
    this.expected = this.faults.total + trials;
    this.timeLimit = undefined;
  }

  /** How many more trials the time limit allows, at the pace so far. Before there is a pace, one for each grasp. */
  get affordable(): number {
    const { timeLimit } = this;
    if (timeLimit === undefined) return Infinity;
    const seconds = (performance.now() - this.started) / 1000;
    return this.faults.total === 0 ? this.grasps.length : (timeLimit / seconds - 1) * this.faults.total;
  }

  /** Hands over the trials in order, until time is up. */
  run(
    count: number,
    tryAt: (index: number) => Try,
    take: (trial: GraspTrial, index: number) => void,
  ): Promise<void> {
    const { model, grasps, faults } = this;
    const { earlyStop = true, onProgress, signal } = this.options;
    const attemptAt = (index: number) => {
      const { grasp, uniforms } = tryAt(index);
      return model.attempt(model.draw(uniforms), grasps[grasp]);
    };
    return this.rig.forEachTrial(
      count,
      attemptAt,
      { mayHurry: earlyStop && model.isClear, signal },
      (trial, index) => {
        faults.add(trial);
        this.obstructed += Number(trial.obstructed);
        take(trial, index);
        if (faults.total % REPORT_EVERY === 0 || index === count - 1)
          onProgress?.({ completed: faults.total, total: Math.max(this.expected, faults.total) });
        return this.affordable > 0;
      },
    );
  }

  warnings(): string[] {
    const warnings = this.faults.warnings();
    if (this.obstructed > 0)
      warnings.push(
        `In ${this.obstructed} of ${this.faults.total} rollouts the hand passed into its surroundings after closing. That does not count as a collision; check that its path is free.`,
      );
    return warnings;
  }
}

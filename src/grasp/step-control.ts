/** Chooses each grasp's time step, by simulating its first samples at two steps. */

import {
  checkHalvings,
  type Difference,
  differenceOfFailures,
  differenceOfProportions,
  errorOfProportion,
  halvingsAt,
  type Pair,
  type PilotRuns,
  Refinement,
  type RefinementRules,
  runPairs,
  type StepRange,
} from '../../sampling/refinement.ts';
import type { Evaluation, SampleRange } from './evaluation.ts';
import type { Setup } from './model.ts';
import { stepsOf } from './protocol.ts';
import type { GraspStep } from './result.ts';
import { succeeded } from './rules.ts';
import type { GraspTrial } from './trials.ts';

export const DEFAULT_GRASP_SAMPLES = 256;

/** A needless halving costs only time, so the significance level is generous. */
const RULES: RefinementRules = {
  samples: DEFAULT_GRASP_SAMPLES,
  pairs: [16, 128],
  maxHalvings: 4,
  significance: 0.05,
  futility: 0.75,
};
/**
 * A step changes outcomes only near their boundary. So a grasp is tested on at least this many pairs if so many of its
 * samples, which it needs anyway, have both outcomes.
 */
const PAIRS_NEAR_BOUNDARY = 64;

export interface GraspStepSummary {
  readonly step: GraspStep;
  /** Whether its one sample is the only world, whose outcome is known up to the step's error. */
  readonly isCertain: boolean;
  /** Whether that error is still above what is allowed. */
  readonly isUnresolved: boolean;
}

interface PilotRequest {
  readonly ranges: readonly (SampleRange & StepRange)[];
  resolve(): void;
  reject(reason: unknown): void;
}

/** Ends a check that the time limit has cut short. */
const OUT_OF_TIME = Symbol('out of time');

/** `samples` are at the longer step, and begin with those of the pairs. */
function differencesOf(
  all: readonly Pair<GraspTrial>[],
  samples: readonly GraspTrial[],
  halvingsApart: number,
): Difference[] {
  const pairs = all.filter((pair) => pair.every(({ outcome }) => outcome));
  const held = differenceOfProportions(
    pairs.map(([coarse, fine]) => [succeeded(coarse), succeeded(fine)]),
    halvingsApart,
  );
  const failed = differenceOfFailures(
    all.map(([coarse, fine]) => [!coarse.outcome, !fine.outcome]),
    halvingsApart,
  );
  const isMixed =
    held.spread > 0 || new Set(samples.filter(({ outcome }) => outcome).map(succeeded)).size > 1;
  return [{ ...held, needsMorePairs: all.length < PAIRS_NEAR_BOUNDARY && isMixed }, failed];
}

/** A grasp's step depends on the task, the seed and that grasp alone, so any sample can be replayed by itself. */
export class GraspSteps {
  private readonly isCertain: boolean;
  /** Whether steps are checked at all. Grains take substeps of their own. */
  readonly isChecking: boolean;
  private readonly refinements = new Map<number, Refinement<Difference>>();
  /** By grasp, while its check or its sampling may still use them. */
  private readonly pilots = new Map<number, PilotRuns<GraspTrial>>();
  private requests: PilotRequest[] = [];

  constructor(
    private readonly evaluation: Evaluation,
    private readonly setup: Setup,
  ) {
    const { model, options } = evaluation;
    checkHalvings(stepsOf(setup.protocol), options);
    this.isCertain = model.variates.length === 0;
    this.isChecking = options.stepCheck ?? !setup.grains;
  }

  /** How often a sample's step is halved. A grasp that has not been checked keeps the timestep. */
  halvingsOf(grasp: number, sample: number): number {
    return halvingsAt(this.refinementOf(grasp).halvedFrom, sample);
  }

  /** Chooses the steps of some grasps' samples before `end`, as far as the time limit allows. */
  async check(grasps: readonly number[], end: number): Promise<void> {
    if (!this.isChecking) return;
    const all = Promise.allSettled(grasps.map((grasp) => this.refinementOf(grasp).extend(end)));
    // Each grasp's test runs until it needs trials. Those of all grasps are then simulated together, in full batches.
    while (!(await Promise.race([all, new Promise((resolve) => setTimeout(resolve))])))
      await this.simulateRequests();
    for (const result of await all)
      if (result.status === 'rejected' && result.reason !== OUT_OF_TIME) throw result.reason;
    for (const grasp of grasps) {
      const used = this.halvingsOf(grasp, 0);
      const known = this.pilots.get(grasp) ?? [];
      for (const halvings of known.keys()) if (halvings !== used) known[halvings] = [];
    }
  }

  /** Splits a range into its first trials, which the check has simulated already, and the rest by step. */
  split({ grasp, from, to }: SampleRange): { reused: GraspTrial[]; rest: (SampleRange & StepRange)[] } {
    const { halvedFrom } = this.refinementOf(grasp);
    const first = halvingsAt(halvedFrom, 0);
    const known = this.pilots.get(grasp)?.[first] ?? [];
    const reused = known.slice(from, Math.min(to, halvedFrom[first] ?? to));
    if (to >= known.length) this.pilots.delete(grasp);
    const rest = [];
    for (let halvings = first; halvings <= halvedFrom.length; halvings++)
      rest.push({
        grasp,
        halvings,
        from: Math.max(from + reused.length, halvedFrom[halvings - 1] ?? 0),
        to: Math.min(to, halvedFrom[halvings] ?? to),
      });
    return { reused, rest };
  }

  /** The step of a grasp that has had so many samples, and its error. */
  summaryOf(grasp: number, samples: number): GraspStepSummary {
    const refinement = this.refinementOf(grasp);
    const halvedFrom = refinement.halvedFrom.filter((from) => from < Math.max(1, samples));
    const step = { timestep: this.setup.protocol.timestep / 2 ** halvedFrom.length, halvedFrom };
    const tests = refinement.testsOn([0, samples]);
    const last = tests.at(-1)?.test;
    const isCertain =
      this.isCertain && samples === 1 && (last !== undefined || this.evaluation.options.stepCheck === false);
    if (!last) return { step, isCertain, isUnresolved: false };
    // Samples beyond the last test keep its step, and so its error.
    const tested = tests.reduce((sum, { fraction }) => sum + fraction, 0);
    const error = tests.reduce(
      (sum, { test, fraction }) => sum + (fraction / tested) * errorOfProportion(test, 0),
      0,
    );
    return {
      step: { ...step, pairs: last.pairs, error: Math.min(0.5, error) },
      isCertain,
      isUnresolved: last.differences.some(({ isTooLarge }) => isTooLarge),
    };
  }

  private refinementOf(grasp: number): Refinement<Difference> {
    const known = this.refinements.get(grasp);
    if (known) return known;
    // One world cannot show a change in a probability, so it is compared with a step that is much shorter.
    const [pairs, halvingsApart] = this.isCertain ? [[1, 1] as const, 2] : [RULES.pairs, 1];
    const rules = { ...RULES, pairs, halvings: this.evaluation.options.halvings };
    const refinement = new Refinement(rules, (halvings, count) =>
      this.compare(grasp, [halvings, halvings + halvingsApart], count),
    );
    this.refinements.set(grasp, refinement);
    return refinement;
  }

  private async compare(grasp: number, steps: Pair<number>, count: number): Promise<Difference[]> {
    const runs = this.pilots.get(grasp) ?? [];
    this.pilots.set(grasp, runs);
    const [coarse, fine] = steps;
    const samples = this.isCertain ? count : Math.max(count, PAIRS_NEAR_BOUNDARY);
    const fill = async (missing: readonly StepRange[]): Promise<void> => {
      const ranges = missing.map((range) => ({ ...range, grasp }));
      await new Promise<void>((resolve, reject) => this.requests.push({ ranges, resolve, reject }));
      if (missing.some(({ halvings, to }) => runs[halvings].length < to)) throw OUT_OF_TIME;
    };
    const pairs = await runPairs(runs, steps, count, fill, samples);
    return differencesOf(pairs, runs[coarse].slice(0, samples), fine - coarse);
  }

  private async simulateRequests(): Promise<void> {
    const requests = this.requests.splice(0);
    try {
      await this.evaluation.simulate(
        requests.flatMap(({ ranges }) => ranges),
        (trial, { grasp, halvings }) => this.pilots.get(grasp)?.[halvings].push(trial),
      );
      for (const { resolve } of requests) resolve();
    } catch (error) {
      for (const { reject } of requests) reject(error);
    }
  }
}

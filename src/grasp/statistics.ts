/** From trials to each grasp's probability and interval, and from those to a ranking. */

import type { BodyMoments } from '../../engine/outcome.ts';
import { type GraspOutcome, OUTCOMES } from '../../engine/physics/grasp/classifier.ts';
import type { Faults } from '../../engine/simulation/faults.ts';
import { stateAtRest } from '../../engine/state.ts';
import { REPLICATES } from '../../sampling/draws.ts';
import { RunningProbability } from '../../sampling/estimators.ts';
import { RunningMoments } from '../../sampling/moments.ts';
import { intervalWithStepError, unresolvedWarning } from '../../sampling/refinement.ts';
import { caveatOf } from './caveat.ts';
import { byGentleness, HandlingStatistics } from './handling.ts';
import type { Grasp } from './poses.ts';
import type { GraspAnswers, GraspEstimate, GraspScore, GraspTarget, Screening } from './result.ts';
import { succeeded } from './rules.ts';
import type { GraspStepSummary } from './step-control.ts';
import type { GraspTrial } from './trials.ts';

/** Samples kept for each grasp: enough to find the mean rotation, and few enough to keep for thousands of grasps. */
const PILOT = 64;

/** So many of a grasp's outcomes are kept one by one, to find how they depend on a calibration. */
const KEPT_OUTCOMES = 4096;

/** Whether each sample succeeded. One that failed, or was not simulated, has no entry. */
export type Outcomes = readonly (boolean | undefined)[];

export const inHandOf = (body: BodyMoments | undefined): GraspEstimate['inHand'] =>
  body
    ? {
        position: { mean: body.position.mean, covariance: body.position.covariance },
        orientation: { mean: body.orientation.mean, covariance: body.orientation.covariance },
      }
    : null;

/** A plain grasp cannot be `released`, and has no such entry. */
export function byOutcome(
  valueFor: (outcome: GraspOutcome) => number,
  isPlain: boolean,
): GraspEstimate['outcomes'] {
  const outcomes = OUTCOMES.filter((outcome) => outcome !== 'released' || !isPlain);
  return Object.fromEntries(
    outcomes.map((outcome) => [outcome, valueFor(outcome)]),
  ) as GraspEstimate['outcomes'];
}

/** The running statistics of one grasp's trials, which must come in order. */
export class GraspStatistics {
  samples = 0;
  readonly firstOutcomes: (boolean | undefined)[] = [];
  readonly handling = new HandlingStatistics();
  private withOthers = 0;
  private readonly counts = { ...byOutcome(() => 0, true), released: 0, failed: 0 };
  private readonly examples: Partial<Record<keyof GraspEstimate['examples'], number>> = {};
  private readonly probability = new RunningProbability(REPLICATES);
  private readonly inHand = new RunningMoments(['object'], undefined, PILOT);

  add(trial: GraspTrial, index: number): void {
    const { outcome, inHand, others } = trial;
    this.samples++;
    if (index < KEPT_OUTCOMES) this.firstOutcomes[index] = outcome && succeeded(trial);
    this.handling.add(trial);
    this.withOthers += Number(outcome === 'held' && others > 0);
    this.counts[outcome ?? 'failed']++;
    this.examples[outcome ?? 'failed'] ??= index;
    if (trial.success) this.examples[trial.success.isMet ? 'success' : 'failure'] ??= index;
    this.probability.add(outcome && succeeded(trial), 1, index);
    if (outcome === 'held') this.inHand.add({ state: stateAtRest(inHand), weight: 1, index });
  }

  /** Of the probability, from sampling alone. */
  standardError(): number {
    return this.probability.estimate().standardError;
  }

  estimate(): GraspEstimate {
    const { samples, counts, examples } = this;
    const { probability, interval } = this.probability.estimate();
    const handling = this.handling.summarize();
    return {
      probability,
      interval,
      samples,
      failed: counts.failed,
      outcomes: byOutcome(
        (outcome) => counts[outcome] / Math.max(1, samples - counts.failed),
        !handling.unmet,
      ),
      ...(this.withOthers > 0 && { withOthers: this.withOthers / (samples - counts.failed) }),
      inHand: inHandOf(this.inHand.summarize().bodies.object),
      ...handling,
      examples,
    };
  }
}

export interface Ranking {
  readonly estimates: readonly GraspEstimate[];
  /** Best first. */
  readonly order: readonly number[];
  readonly isSettled?: boolean;
  /** After a screened race, with the scores by grasp. */
  readonly screening?: Screening;
  readonly scores?: readonly (GraspScore | undefined)[];
  /** By grasp, from sampling. */
  readonly outcomes?: readonly Outcomes[];
  /** How many trials its calibration was fitted to, if it has one. */
  readonly calibratedTrials?: number;
  readonly warnings: readonly string[];
}

/** Weights that add up to one probability in two ways may differ in their last bits. */
const roundedProbability = ({ probability }: GraspEstimate): number => Math.round(probability * 1e12);

/** Best first. Of two that are as likely, one with more failed samples is less sure, and otherwise the gentler wins. */
export const orderOf = (estimates: readonly GraspEstimate[]): number[] =>
  estimates
    .map((_, i) => i)
    .sort(
      (a, b) =>
        roundedProbability(estimates[b]) - roundedProbability(estimates[a]) ||
        estimates[a].failed - estimates[b].failed ||
        byGentleness(estimates[a], estimates[b]) ||
        estimates[b].interval[0] - estimates[a].interval[0] ||
        a - b,
    );

/** The same ranking, with its first so many put in order again by their estimates. */
export function withLeadersSorted(ranking: Ranking, count: number): Ranking {
  const { estimates, order } = ranking;
  const leaders = order.slice(0, count);
  const sorted = orderOf(leaders.map((grasp) => estimates[grasp])).map((i) => leaders[i]);
  return { ...ranking, order: [...sorted, ...order.slice(count)] };
}

/** Grasps as the task gives them, and the names of the bodies that they were sought for if there may be several. */
export interface StatedGrasps {
  readonly stated: readonly Grasp[];
  readonly targets?: readonly string[] | undefined;
}

function targetOf(name: string, poses: readonly Grasp[], order: readonly number[]): GraspTarget {
  const own = order.filter((grasp) => poses[grasp].object === name);
  return { name, candidates: own.length, best: own[0] ?? null };
}

/** What a result says of an order of the grasps, with their `ranks` by grasp. */
export function placesOf(
  { stated, targets }: StatedGrasps,
  order: readonly number[],
  best: number | undefined,
) {
  const ranks = order.map(() => 0);
  for (let place = 0; place < order.length; place++) ranks[order[place]] = place + 1;
  return {
    ranks,
    best: order.slice(0, best),
    ...(targets && { objects: targets.map((name) => targetOf(name, stated, order)) }),
  };
}

/** A ranking as the fields of a result. `answers` go by grasp. */
export function resultFieldsOf(
  candidates: StatedGrasps,
  { estimates, order, isSettled, screening, scores, calibratedTrials, warnings }: Ranking,
  faults: Faults<GraspTrial>,
  {
    best,
    answers = [],
  }: { readonly best?: number | undefined; readonly answers?: readonly GraspAnswers[] } = {},
) {
  const { ranks, ...places } = placesOf(candidates, order, best);
  return {
    grasps: estimates.map((estimate, i) => ({
      ...candidates.stated[i],
      ...estimate,
      rank: ranks[i],
      ...(scores?.[i] && { score: scores[i].score }),
      ...answers[i],
    })),
    ...places,
    ...(isSettled === undefined ? {} : { settled: isSettled }),
    ...(screening && { screening }),
    rollouts: faults.total,
    failed: faults.failed,
    caveat: caveatOf(calibratedTrials),
    warnings: [...warnings, ...faults.warnings()],
  };
}

/** A grasp's estimate, with the error of its step in its interval. */
export function withStep(estimate: GraspEstimate, { step, isCertain }: GraspStepSummary): GraspEstimate {
  if (estimate.samples === 0) return estimate;
  const interval = intervalWithStepError(estimate, step.error ?? 0, isCertain && estimate.failed === 0);
  return { ...estimate, interval, step };
}

/** Both lists go by grasp. Nothing need be known of a grasp's step. */
export function rankingOf(
  statistics: readonly GraspStatistics[],
  stepSummary: readonly (GraspStepSummary | undefined)[],
): Ranking {
  const untried = new GraspStatistics().estimate();
  const estimates = statistics.map((own, i) => {
    if (own.samples === 0) return untried;
    const found = stepSummary[i];
    return found ? withStep(own.estimate(), found) : own.estimate();
  });
  const unresolved = stepSummary.flatMap((found, grasp) =>
    found?.isUnresolved ? [{ grasp, ...found.step }] : [],
  );
  const warnings = unresolved.slice(0, 1).map(({ grasp, timestep, halvedFrom }) => {
    const others = unresolved.length > 1 ? ` and ${unresolved.length - 1} more` : '';
    return unresolvedWarning(timestep, halvedFrom.length, `the outcome of grasp ${grasp}${others}`);
  });
  return {
    estimates,
    order: orderOf(estimates),
    outcomes: statistics.map(({ firstOutcomes }) => firstOutcomes),
    warnings,
  };
}

/** Estimates every grasp by the method that a query asks for, and answers its further questions about the best. */

import { InputError } from '../../engine/errors.ts';
import { optionField } from '../../sampling/options.ts';
import { checkLevelSamples, DEFAULT_LEVEL_SAMPLES } from '../../sampling/rare/subset.ts';
import type { Write } from '../../scene/output.node.ts';
import { calibrateRanking } from '../calibrate/robot/estimate.ts';
import { refuseAny } from '../run/options.ts';
import type { Scorer } from './analytic/scorer.ts';
import { scoreAll } from './analytic/scores.ts';
import type { Candidates } from './candidates/candidates.ts';
import type { Evaluation } from './evaluation.ts';
import { rankByMixture } from './mixture.ts';
import type { GraspModel, Setup } from './model.ts';
import { checkWaypoint, refineGrasp } from './nearby.ts';
import type { AnyQuery, LoadedQuery } from './options.ts';
import { GraspReliability, slotsToScale } from './rare.ts';
import type { GraspAnswers, GraspEstimate, GraspSample } from './result.ts';
import { GraspSampler } from './sampler.ts';
import { SampleStream } from './samples.ts';
import { firstKeptFor, raceScreened, SCREENED_FROM } from './screening.ts';
import { sensitivityOf, trialsPerSample } from './sensitivity.ts';
import { orderOf, type Ranking, resultFieldsOf, withLeadersSorted } from './statistics.ts';
import { DEFAULT_GRASP_SAMPLES } from './step-control.ts';

/** For each grasp. Those to a tolerance are the most, and are enough for 0.002. */
const SAMPLES = { even: DEFAULT_GRASP_SAMPLES, inRace: 32, toTolerance: 2 ** 18 };
/** A race among few candidates gets at least this many for each that is wanted. */
const MIN_PER_WINNER = 512;
/** Of a time limit: the most that scoring the candidates of a race may take. */
const SCORING_SHARE = 0.5;
/** Fewer samples than these show no direction to refine in. */
const MIN_TO_REFINE = 64;
/** The most that a result may hold. */
const MAX_KEPT_SAMPLES = 2 ** 18;

/** Enough for every core, and too few for a GPU, which would idle in the small batches of a screen or a planner. */
export const MODEST_BUDGET = 2048;

export const samplesOf = ({ samples }: AnyQuery, { variates }: GraspModel): number =>
  samples ?? (variates.length > 0 ? SAMPLES.even : 1);

function raceBudgetOf({ samples, best = 1 }: AnyQuery, grasps: number): number {
  if (samples !== undefined) return samples * grasps;
  return Math.max(SAMPLES.inRace * grasps, MIN_PER_WINNER * Math.min(best, grasps));
}

/** Whether a query's race is to be screened, if its task can be scored. Where nothing is uncertain there is no race. */
export const wantsScreening = (
  { best, method, screen, replay }: AnyQuery,
  model: GraspModel,
  grasps: number,
): boolean =>
  best !== undefined &&
  method !== 'mixture' &&
  !replay &&
  model.variates.length > 0 &&
  (screen ?? grasps >= SCREENED_FROM) &&
  firstKeptFor(best) < grasps;

/** How many trials to expect in all, as far as that bears on the backend and the threads. */
export function budgetOf(options: AnyQuery, model: GraspModel, grasps: number): number {
  const { best, replay, method, tolerance, maxSd, refine } = options;
  if (replay) return 1;
  if (method === 'mixture' || method === 'subset' || (tolerance ?? maxSd) !== undefined || refine)
    return MODEST_BUDGET;
  return best === undefined || model.variates.length === 0
    ? samplesOf(options, model) * grasps
    : raceBudgetOf(options, grasps);
}

class Ranker {
  private readonly sampler: GraspSampler;
  private readonly reliability: GraspReliability;
  private readonly isCertain: boolean;
  /** Those that `maxSd` scales. */
  private readonly slots: readonly number[] | undefined;

  /** Checks what the options ask of the task, before anything is simulated. */
  constructor(
    private readonly evaluation: Evaluation,
    private readonly setup: Setup,
    private readonly options: LoadedQuery,
    private readonly stream: SampleStream | undefined,
    /** If the race is screened. */
    private readonly scorer: Scorer | undefined,
  ) {
    const { method, best, samples, maxSd, waypoint } = options;
    const levelSamples =
      (method === 'subset' || best === undefined ? samples : undefined) ?? DEFAULT_LEVEL_SAMPLES;
    this.isCertain = evaluation.model.variates.length === 0;
    if (this.isCertain) refuseAny(options, ['screen'], 'nothing is uncertain, so there is no race to screen');
    this.slots = maxSd === undefined ? undefined : slotsToScale(evaluation.model, maxSd);
    if (this.slots || (method === 'subset' && !this.isCertain)) checkLevelSamples(levelSamples);
    if (waypoint !== undefined) checkWaypoint(setup, waypoint);
    this.sampler = new GraspSampler(evaluation, setup, stream);
    this.reliability = new GraspReliability(evaluation, setup, this.sampler, levelSamples);
  }

  async rank(): Promise<Ranking> {
    const { evaluation, setup, options } = this;
    const { method, resolution, calibration, seed = 0 } = options;
    if (method === 'mixture') return rankByMixture(evaluation, setup, resolution);
    const ranking = method === 'subset' && !this.isCertain ? await this.bySubsets() : await this.bySampling();
    await this.stream?.flush(evaluation.grasps.keys());
    return calibration
      ? calibrateRanking(ranking, { calibration, variates: evaluation.model.variates, seed })
      : ranking;
  }

  private async bySampling(): Promise<Ranking> {
    const { evaluation, sampler, options, isCertain } = this;
    const { best, samples, tolerance } = options;
    const all = [...evaluation.grasps.keys()];
    if (isCertain || (best ?? tolerance) === undefined)
      return sampler.sampleEvenly(samplesOf(options, evaluation.model));
    if (best === undefined)
      return sampler.sampleToTolerance(all, tolerance ?? 1, samples ?? SAMPLES.toTolerance);
    const raced = await this.race(sampler, { ...options, best });
    if (tolerance === undefined) return raced;
    const narrowed = await sampler.sampleToTolerance(
      raced.order.slice(0, best),
      tolerance,
      SAMPLES.toTolerance,
    );
    return withLeadersSorted(
      {
        ...raced,
        ...narrowed,
        order: raced.order,
        warnings: [...new Set([...raced.warnings, ...narrowed.warnings])],
      },
      best,
    );
  }

  private async race(sampler: GraspSampler, query: AnyQuery & { readonly best: number }): Promise<Ranking> {
    const { evaluation, scorer } = this;
    const [{ grasps }, { best }] = [evaluation, query];
    if (!scorer) return sampler.sampleInRace(best, raceBudgetOf(query, grasps.length));
    const scores = await evaluation.before((seconds) =>
      scoreAll(scorer, grasps, this.options.signal, SCORING_SHARE * seconds),
    );
    return raceScreened({
      ...{ grasps, scores, best },
      race: (field, guesses) => sampler.sampleInRace(best, raceBudgetOf(query, field.length), field, guesses),
      hasTime: () => evaluation.affordable > 0,
    });
  }

  /** With `best`, a race of its own first picks the grasps that are worth the cost. */
  private async bySubsets(): Promise<Ranking> {
    const { evaluation, setup } = this;
    const { best } = this.options;
    const all = [...evaluation.grasps.keys()];
    const raced =
      best === undefined || best >= all.length
        ? undefined
        : await this.race(new GraspSampler(evaluation, setup), { best });
    const estimates: GraspEstimate[] = [...(raced?.estimates ?? [])];
    const warnings = [...(raced?.warnings ?? [])];
    for (const grasp of raced?.order.slice(0, best) ?? all) {
      const found = await this.reliability.estimate(grasp);
      estimates[grasp] = found.estimate;
      warnings.push(...found.warnings);
    }
    if (!raced) return { estimates, order: orderOf(estimates), warnings };
    return withLeadersSorted({ ...raced, estimates, warnings }, best ?? 0);
  }

  /** By grasp, for some that have been ranked. */
  async answer(grasps: readonly number[], { stated }: Candidates) {
    const { evaluation, setup, sampler, slots, options } = this;
    const { best, tolerance, sensitivity, probability = 0, refine, waypoint } = options;
    const samples = (best ?? tolerance) === undefined ? samplesOf(options, evaluation.model) : SAMPLES.even;
    const [answers, warnings]: [GraspAnswers[], string[]] = [[], []];
    if (sensitivity) evaluation.extend(samples * trialsPerSample(evaluation) * grasps.length);
    for (const grasp of grasps) {
      const halvings = sampler.steps.halvingsOf(grasp, 0);
      const influences = sensitivity && (await sensitivityOf(evaluation, grasp, samples, halvings));
      const limit = slots && (await this.reliability.maxSd(grasp, slots, probability));
      const settings = { stated: stated[grasp], waypoint, samples: Math.max(samples, MIN_TO_REFINE) };
      answers[grasp] = {
        ...(influences && { sensitivity: influences }),
        ...(limit && { maxSd: limit.maxSd }),
        ...(refine && { refined: await refineGrasp(evaluation, setup, sampler, grasp, settings) }),
      };
      warnings.push(...(limit?.warnings ?? []));
    }
    return { answers, warnings };
  }
}

/** `write` is to the file `samplesOut`. `scorer` is for a race that is to be screened, or says why it cannot be. */
export async function rankGrasps(
  evaluation: Evaluation,
  setup: Setup,
  candidates: Candidates,
  options: LoadedQuery,
  write: Write | undefined,
  scorer: Scorer | InputError | undefined,
) {
  const refusal = scorer instanceof InputError ? scorer : undefined;
  if (refusal && options.screen) throw refusal;
  const { method = 'sample', best, sensitivity, keepSamples } = options;
  const kept: GraspSample[] = [];
  function onSample(sample: GraspSample): unknown {
    if (keepSamples && kept.push(sample) > MAX_KEPT_SAMPLES)
      throw optionField('keepSamples').error(
        `there are over ${MAX_KEPT_SAMPLES} samples`,
        'Write them to a file with samplesOut',
      );
    return options.onSample?.(sample);
  }
  const isStreamed = write !== undefined || options.onSample !== undefined || keepSamples;
  const stream = isStreamed ? new SampleStream(evaluation, setup, { onSample, write }) : undefined;
  const ranker = new Ranker(
    evaluation,
    setup,
    options,
    stream,
    scorer instanceof InputError ? undefined : scorer,
  );
  const ranking = await ranker.rank();
  const { answers, warnings } = await ranker.answer(ranking.order.slice(0, best), candidates);
  const fields = resultFieldsOf(candidates, ranking, evaluation.faults, { best, answers });
  if (refusal) warnings.push(`All the grasps were raced, without screening: ${refusal.problem}.`);
  if (method === 'mixture' && options.samples !== undefined && !sensitivity)
    warnings.push('"samples" has no effect on the method mixture.');
  return {
    method,
    ...fields,
    warnings: [...fields.warnings, ...warnings],
    ...(keepSamples && { samples: kept }),
  };
}

/** A grasp's rare failures, and how large an uncertainty it can bear. */

import type { MaxSd } from '../../engine/outcome.ts';
import { optionField } from '../../sampling/options.ts';
import { type RareSettings, rareEventOf, stepPolicyOf } from '../../sampling/rare/estimate.ts';
import { type LimitState, plainWorlds, uniformsOf, type Verdict } from '../../sampling/rare/limit-state.ts';
import { maxSdOf, slotsWithSd } from '../../sampling/rare/max-sd.ts';
import { complementOf, USUAL_LEVELS } from '../../sampling/rare/subset.ts';
import type { Evaluation } from './evaluation.ts';
import { verdictOf } from './margins.ts';
import type { GraspModel, Setup } from './model.ts';
import type { GraspEstimate } from './result.ts';
import type { GraspSampler } from './sampler.ts';

/** The parameters that `maxSd` names. Those of the task's `handError` go by that name too. */
export const slotsToScale = ({ parameters }: GraspModel, inputs: string | readonly string[]): number[] =>
  slotsWithSd(
    parameters,
    [inputs].flat().map((name) => name.replace(/^handError\b/, 'hand')),
    optionField('maxSd'),
  );

const subjectOf = (grasp: number): string => `a failure of grasp ${grasp}`;

export class GraspReliability {
  constructor(
    private readonly evaluation: Evaluation,
    private readonly setup: Setup,
    private readonly sampler: GraspSampler,
    /** In each level. */
    private readonly samples: number,
  ) {}

  /** The first level is the grasp's ordinary samples, of which it must have had none yet. */
  async estimate(grasp: number): Promise<{ estimate: GraspEstimate; warnings: string[] }> {
    const { evaluation, sampler, samples, setup } = this;
    const { model } = evaluation;
    const verdicts: (Verdict | undefined)[] = [];
    evaluation.extend((1 + USUAL_LEVELS) * samples);
    await sampler.sampleAtOneStep(grasp, samples, (trial, { sample }) => {
      verdicts[sample] = verdictOf(
        setup,
        model.attempt(evaluation.valuesOf(sample), evaluation.grasps[grasp]),
        trial,
      );
    });
    const plain = sampler.estimateOf(grasp);
    const { outcome: failure, warnings } = await rareEventOf(
      {
        state: this.limitState(grasp),
        first: { worlds: plainWorlds(model.variates, this.settings.seed, samples), verdicts },
        plain: complementOf({ ...plain, standardError: sampler.statistics[grasp].standardError() }),
        subject: subjectOf(grasp),
        halvings: sampler.steps.halvingsOf(grasp, 0),
        parameters: model.parameters,
        draw: model.draw,
      },
      this.settings,
    );
    const { probability, interval } = complementOf(failure);
    return { estimate: { ...plain, probability, interval, failure }, warnings };
  }

  /** `probability` is the least that is wanted. */
  async maxSd(
    grasp: number,
    slots: readonly number[],
    probability: number,
  ): Promise<{ maxSd: MaxSd; warnings: string[] }> {
    const { evaluation, samples, settings } = this;
    evaluation.extend(2 * USUAL_LEVELS * samples);
    const { parameters } = evaluation.model;
    const stateAt = (factors: readonly number[]) => this.limitState(grasp, factors);
    return maxSdOf(
      { ...settings, parameters, slots, limit: 1 - probability, samples, stateAt },
      subjectOf(grasp),
    );
  }

  private get settings(): RareSettings {
    const { options } = this.evaluation;
    return { seed: options.seed ?? 0, step: stepPolicyOf(this.sampler.steps.isChecking, options) };
  }

  /** `factors` multiply the parameters' standard deviations. */
  private limitState(index: number, factors?: readonly number[]): LimitState {
    const { evaluation, setup, sampler } = this;
    const { model } = evaluation;
    const grasp = evaluation.grasps[index];
    return {
      variates: model.variates,
      async judge(worlds, halvings = 0) {
        const inputs = worlds.map((world) => ({ grasp, values: model.draw(uniformsOf(world), factors) }));
        const trials = await evaluation.trialsOf(inputs, sampler.steps.halvingsOf(index, 0) + halvings);
        return trials.map((trial, i) => verdictOf(setup, model.attempt(inputs[i].values, grasp), trial));
      },
    };
  }
}

/** What the samples of a scene or a grasp say once they are weighted by the likelihood of some observations. */

import type { BodyOutcome, EventOutcome, MeasureOutcome, SceneMoments } from './outcome.ts';

/** Weighted rows of parameters, in the form of the key `empirical` of a scene or a task. */
export interface WeightedInputs {
  readonly columns: readonly string[];
  readonly samples: readonly (readonly number[])[];
  readonly weights: readonly number[];
}

/** A number given the observations, and its `prior` without them. */
export interface UpdatedMeasure extends MeasureOutcome {
  readonly prior: Pick<MeasureOutcome, 'mean' | 'sd'>;
}

/** The sample that comes closest to the observations. */
export interface NearestSample {
  readonly sample: number;
  /** By reading: its value less the one seen, in standard deviations of the noise. */
  readonly sigmas: Readonly<Record<string, number>>;
  /** The other observations that it contradicts. */
  readonly unmet: readonly string[];
}

export interface UnexplainedObservations {
  readonly explained: false;
  readonly effectiveSamples: 0;
  /** Null if every sample failed. */
  readonly nearest: NearestSample | null;
}

export interface ExplainedPosterior extends SceneMoments<BodyOutcome> {
  readonly explained: true;
  /** Kish's (Σw)² / Σw²: how many unweighted samples would be as precise. */
  readonly effectiveSamples: number;
  readonly nearest: NearestSample;
  /** Of the probability density of the observations under the prior, in SI units. The likelier of two models has the larger. */
  readonly logEvidence: number;
  /** The uncertain parameters. An orientation is `NAME.rotation.x`, …: its rotation vector from the prior's median. */
  readonly inputs: Readonly<Record<string, UpdatedMeasure>>;
  readonly measures: Readonly<Record<string, UpdatedMeasure>>;
  readonly events: Readonly<Record<string, EventOutcome & { readonly prior: number }>>;
  /** For another run from the same start. */
  readonly empirical: WeightedInputs;
  /** For a run that starts where the free bodies ended. Absent if joints or particles have a state too. */
  readonly next?: WeightedInputs;
}

export type Posterior = ExplainedPosterior | UnexplainedObservations;

export interface Conditioned {
  /** With the option `observe`. The rest of the result is the prior. */
  readonly posterior?: Posterior;
}

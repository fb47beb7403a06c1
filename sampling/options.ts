import type { Sample } from '../engine/outcome.ts';
import type { Conditions } from '../scene/condition-schema.ts';
import { Field } from '../scene/field.ts';
import type { Observations } from '../scene/observation.ts';

export const DEFAULT_SAMPLES = 1024;
export const DEFAULT_PARTICLE_SAMPLES = 32;

export interface Progress {
  readonly completed: number;
  /** With a tolerance, the most that may be needed. */
  readonly total: number;
}

export interface StepOptions {
  /** How often to halve the timestep. By default, until its error is below the sampling error. */
  readonly halvings?: number | undefined;
  /**
   * Whether to run some worlds at a shorter step too. By default, under `implicit` contact, without grains, fluids or
   * deformables.
   */
  readonly stepCheck?: boolean | undefined;
}

/** The inverse questions. An input is a parameter, such as `mug.position.x`, or a group of them, such as `mug.position`. */
export interface QuestionOptions {
  /** Find by what common factor the standard deviations of these inputs may grow, or must shrink, for `probability`. */
  readonly maxSd?: string | readonly string[] | undefined;
  /** The least that is wanted of the event to `seek`, or the most that is allowed of the one to `avoid`. */
  readonly probability?: number | undefined;
  /** Find nearby means of these inputs that do better, and score them on fresh samples. */
  readonly refine?: string | readonly string[] | undefined;
  /** The event that both are about. With `probability`, a scene's only event is sought from 0.5 up, and avoided below. */
  readonly seek?: string | undefined;
  readonly avoid?: string | undefined;
}

export interface ObserveOptions {
  /** What was seen of one real attempt, or the path of a file of that. The result then has the `posterior`. */
  readonly observe?: Observations | string | undefined;
  /** CSV files for its tables `empirical` and `next`. */
  readonly posteriorOut?: string | undefined;
  readonly nextOut?: string | undefined;
}

export interface SamplingOptions extends StepOptions {
  /** With `tolerance` or `inputs`, the most to use. For `subset` and `maxSd`, those of each level. */
  readonly samples?: number;
  /** The index of the first sample, or row of `inputs`: `{first: 7, samples: 1}` replays sample 7. */
  readonly first?: number;
  /** 0 by default. */
  readonly seed?: number;
  /** Scrambled Sobol points, the default, or independent pseudo-random ones. */
  readonly draws?: 'sobol' | 'random';
  /** Sample until the 95% half-width of every event, or without events of every mean position, is within this. */
  readonly tolerance?: number | string;
  /** Added to the scene's. A predicate sees each valid sample at the end time. */
  readonly events?: Readonly<Record<string, Conditions | ((sample: Sample) => boolean)>>;
  /** A sample for each row, in place of random draws: a CSV file, or objects keyed by parameter and `weight`. */
  readonly inputs?: string | readonly Readonly<Record<string, number>>[];

  /** A CSV file to write the samples to. It appears only once it is complete. */
  readonly out?: string;
  /** A file for every sample's final particles: CSV, or VTK if its name ends in `.vtk`. Deformables may go to `.obj`. */
  readonly particles?: string;
  /** Also report time 0 and every so many steps: to `out` and `onSample`, or without them in `trajectory`. */
  readonly every?: number;
  /** Called for each row of the output, in order. Sampling waits for a promise that it returns. */
  readonly onSample?: (sample: Sample) => unknown;
  readonly onProgress?: (progress: Progress) => void;
  /** Aborting rejects the run with the signal's reason. */
  readonly signal?: AbortSignal;
}

export const optionField = (key: string): Field => Field.root().at('options').at(key);

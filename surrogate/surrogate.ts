/** What the surrogates have in common. */
import type { Backend } from '../simulation/backend.ts';
import type { Rows } from '../src/math/symmetric.ts';
import type { Model } from '../src/model.ts';
import type { BodyState } from '../src/outcome.ts';
import type { Rollout, Schedule } from '../src/world.ts';

/** A distribution of a scene's state. */
export interface StateGaussian {
  /** By body. */
  readonly mean: readonly BodyState[];
  /** Of the coordinates about the mean that src/chart.ts defines. */
  readonly covariance: Rows;
}

export interface WeightedGaussian extends StateGaussian {
  readonly weight: number;
}

export interface Belief extends StateGaussian {
  /** From a method with several modes: the Gaussians that make up the whole, heaviest first. */
  readonly components?: readonly WeightedGaussian[];
}

export interface Forecast {
  /** For each recorded time. There are none if no rollout was valid. */
  readonly beliefs: readonly (Belief | undefined)[];
  /** Every world that was simulated, so that none fails unreported. */
  readonly rollouts: readonly Omit<Rollout, 'states'>[];
  /** Each names something in the scene that the method leaves out or may get wrong. */
  readonly warnings: readonly string[];
  readonly trust?: number;
}

export interface Question {
  /** Of the mechanism that the surrogate was opened for. */
  readonly model: Model;
  readonly schedule: Schedule;
  readonly resolution?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A method with its kernels compiled. It may be asked several questions at once. */
export interface Surrogate {
  readonly backend: Backend['name'];
  readonly adapter: string | undefined;
  forecast(question: Question): Promise<Forecast>;
  dispose(): Promise<void>;
}

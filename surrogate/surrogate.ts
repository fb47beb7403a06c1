/** The interface of a surrogate, and the Gaussians over a scene's state that it returns. */

import { CHART_SIZE, chartColumns } from '../engine/chart.ts';
import { canonical } from '../engine/math/rotation.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { vectorAt } from '../engine/math/vector.ts';
import type { Model, ModelEvent, Values } from '../engine/model.ts';
import type {
  BodyMoments,
  BodyState,
  EventOutcome,
  Moments,
  SceneMoments,
  Trust,
} from '../engine/outcome.ts';
import type { DeviceUse } from '../engine/simulation/devices.ts';
import { bodyStateAt } from '../engine/state.ts';
import { type Rollout, type Schedule, STATE_SIZE } from '../engine/world.ts';

/** A distribution of a scene's state. */
export interface StateGaussian {
  /** By body. */
  readonly mean: readonly BodyState[];
  /** Of the coordinates about the mean that engine/chart.ts defines. */
  readonly covariance: Rows;
}

export interface WeightedGaussian extends StateGaussian {
  readonly weight: number;
}

export interface StateDistribution extends StateGaussian {
  /** From a method with several modes: the Gaussians that make up the whole, heaviest first. */
  readonly components?: readonly WeightedGaussian[];
}

export interface SurrogateEvent extends ModelEvent {
  /** `values` are the parameters of the world that ended so, if the state is of a rollout. */
  holds(state: ArrayLike<number>, measures?: ArrayLike<number>, values?: Values): boolean;
}

export type EventEstimate = Pick<EventOutcome, 'probability' | 'interval'>;

export interface Prediction {
  /** For each recorded time. There are none if no rollout was valid. */
  readonly distributions: readonly (StateDistribution | undefined)[];
  /** Every world that was simulated, so that none fails unreported. */
  readonly rollouts: readonly Omit<Rollout, 'states'>[];
  /** Likewise every filter, from a method that runs those. */
  readonly filters?: readonly Omit<Rollout, 'states'>[];
  /** Each names something in the scene that the method leaves out or may get wrong. */
  readonly warnings: readonly string[];
  /** For each recorded time, from a method that estimates its own error. */
  readonly trusts?: readonly Trust[];
  /** For each event of the query, from a method that counts events and does not integrate them under its Gaussians. */
  readonly events?: readonly EventEstimate[];
}

export interface Query {
  /** It has the topology that the surrogate was opened for. */
  readonly model: Model;
  readonly schedule: Schedule;
  readonly events?: readonly SurrogateEvent[];
  readonly resolution?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A method with its kernels compiled. Queries may run concurrently. */
export interface Surrogate {
  /** Where it simulates from now on. */
  watch(): DeviceUse;
  predict(query: Query): Promise<Prediction>;
  dispose(): Promise<void>;
}

/** A rollout's bodies at one of its recorded times, as the mean of a Gaussian. */
export const statesAt = ({ states }: Rollout, stop: number, bodyCount: number): BodyState[] =>
  Array.from({ length: bodyCount }, (_, body) => bodyStateAt(states, (stop * bodyCount + body) * STATE_SIZE));

/** A Gaussian in the form that results give it. A caller with many Gaussians passes `columns` to build them once. */
export function sceneMoments(
  names: readonly string[],
  gaussian: StateGaussian | undefined,
  columns = chartColumns(names),
): SceneMoments {
  if (!gaussian) return { bodies: {}, joint: { columns: [], covariance: [] } };
  const { covariance } = gaussian;
  function moments<Mean>(mean: Mean, at: number): Moments<Mean> {
    const row = (axis: number) => vectorAt(covariance[at + axis], at);
    return { mean, covariance: [row(0), row(1), row(2)] };
  }
  const bodies = gaussian.mean.map((mean, body): [string, BodyMoments] => {
    const at = body * CHART_SIZE;
    const quantities = {
      position: moments(mean.position, at),
      orientation: moments(canonical(mean.orientation), at + 3),
      velocity: moments(mean.velocity, at + 6),
      angularVelocity: moments(mean.angularVelocity, at + 9),
    };
    return [names[body], quantities];
  });
  return { bodies: Object.fromEntries(bodies), joint: { columns: [...columns], covariance } };
}

import type { Matrix3 } from './math/matrix.ts';
import type { Quaternion } from './math/rotation.ts';
import type { Vector } from './math/vector.ts';
import type { Status } from './world.ts';

export const QUANTILE_LEVELS = ['0.025', '0.05', '0.25', '0.5', '0.75', '0.95', '0.975'] as const;

/**
 * The distribution of a vector or a rotation. For a rotation, all but `mean` describe the rotation vector,
 * about the world's axes, that turns the mean into a sample.
 */
export interface Estimate<Mean = Vector> {
  readonly mean: Mean;
  readonly covariance: Matrix3;
  /** Of the mean, by axis. */
  readonly standardError: Vector;
  readonly quantiles: Readonly<Record<(typeof QUANTILE_LEVELS)[number], Vector>>;
}

export interface BodyOutcome {
  /** Of the shape's own origin. */
  readonly position: Estimate;
  readonly orientation: Estimate<Quaternion>;
  /** Of the centre of mass. */
  readonly velocity: Estimate;
  /** In the world's frame. */
  readonly angularVelocity: Estimate;
}

export interface EventOutcome {
  /** Among the samples that did not fail. */
  readonly probability: number;
  /** 95%, and wide enough to cover the failed samples going either way. */
  readonly interval: readonly [low: number, high: number];
  readonly standardError: number;
}

/** The distribution of a scene's state at its end time. */
export interface Outcome {
  /** Of this format. */
  readonly version: 1;
  readonly method: 'sample';
  readonly backend: 'cpu' | 'gpu';
  /** The GPU that did the work, if one did. */
  readonly adapter?: string;
  readonly seed: number;
  /** Including those that failed. */
  readonly samples: number;
  /** How many samples have no valid outcome. `bodies` and `joint` leave them out. */
  readonly failed: number;
  /** Their number by cause. */
  readonly failures: Readonly<Partial<Record<Exclude<Status, 'ok'>, number>>>;
  /** How many samples had bodies inside one another at time 0. */
  readonly startedOverlapping: number;
  /** By name. Empty if every sample failed. */
  readonly bodies: Readonly<Record<string, BodyOutcome>>;
  /** The covariance between all quantities of all bodies, with twelve columns for each body. */
  readonly joint: {
    readonly columns: readonly string[];
    readonly covariance: readonly (readonly number[])[];
  };
  readonly events: Readonly<Record<string, EventOutcome>>;
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

/** One body at one time, with the frames of `BodyOutcome`. */
export interface BodyState {
  readonly position: Vector;
  readonly orientation: Quaternion;
  readonly velocity: Vector;
  readonly angularVelocity: Vector;
}

/** One world at one time: a row of the output table. */
export interface Sample {
  readonly index: number;
  readonly time: number;
  readonly status: Status;
  readonly weight: number;
  /** The drawn and the given parameters, by name. */
  readonly inputs: Readonly<Record<string, number>>;
  readonly bodies: Readonly<Record<string, BodyState>>;
}

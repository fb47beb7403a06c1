import type { Measure } from './measures.ts';
import type { Schedule, Topology, World } from './world.ts';

/** The unit and the range of a physical number. */
export interface Quantity {
  /** SI, as mathjs spells it; empty for a pure number. */
  readonly unit: string;
  readonly min: number;
  readonly max: number;
}

/** Marks a distribution that a mean and a covariance do not describe, and that differences about its median do not reveal. */
export interface Irregularity {
  /** For a message, such as `a mixture`. */
  readonly form: string;
  /** If it picks among alternatives that have no order: the probability of the rarest. */
  readonly leastWeight?: number | undefined;
}

/** One scalar that a world is built from. */
export interface Parameter {
  /** As in a column of `--inputs`, such as `mug.position.x`. */
  readonly name: string;
  readonly quantity: Quantity;
  /** The same in every world, drawn from a distribution, or computed from parameters that are drawn. */
  readonly source: 'exact' | 'drawn' | 'derived';
  /** If it is drawn from a Gaussian, or its logarithm is. The x, y and z of an orientation have those of its rotation vector. */
  readonly sd?: number | undefined;
  readonly irregular?: Irregularity | undefined;
  /** The index of a parameter that is left unstated when this one is given, as density is by mass. */
  readonly displaces?: number | undefined;
  /** The keys that lead to it in the scene, if it is written there as a scalar or as an axis of a vector. */
  readonly place?: readonly (string | number)[] | undefined;
}

/** A value for each of a model's parameters, NaN where the scene leaves one unstated. */
export type Values = readonly number[];

/** Values that a caller gives for some parameters, in place of the scene's. */
export interface Assignment {
  /** Indices into the model's parameters. */
  readonly parameters: readonly number[];
  readonly values: ArrayLike<number>;
}

/** A value of a rollout, which must lie strictly between two bounds. Either may be infinite. */
export interface Condition extends Measure {
  /** From the last state and measures. */
  read(state: ArrayLike<number>, measures?: ArrayLike<number>): number;
  readonly low: number;
  readonly high: number;
}

/** Something that either holds or does not of a rollout. */
export interface ModelEvent {
  readonly name: string;
  /** `state` has `STATE_SIZE` numbers for each body, and `measures` one for each of the model's. */
  holds(state: ArrayLike<number>, measures?: ArrayLike<number>): boolean;
  /** Absent for a caller's predicate. */
  readonly conditions?: readonly Condition[];
}

/** A compiled scene: uniforms → `draw` → values → `world` → something to simulate. */
export interface Model extends Topology {
  /** How many of the last bodies are running gear or links' further shapes, which only samples' rows and reports show. */
  readonly unlisted: number;
  readonly schedule: Schedule;
  readonly parameters: readonly Parameter[];
  /** The names of the independent uniforms that `draw` takes, sorted, so the order of bodies is immaterial. */
  readonly variates: readonly string[];
  /** The centre of every distribution: its mean, midpoint or median. */
  readonly nominal: Values;
  /** Those of particles, then of joints and actuators, then of the worlds' gauge, and last the monitors'. */
  readonly measures: readonly Measure[];
  readonly events: readonly ModelEvent[];
  readonly warnings: readonly string[];
  /** `uniforms` has a number in (0, 1) for each variate. Map standard normals through Φ first. `factors` has one for each parameter, which multiplies its `sd`. */
  draw(uniforms: ArrayLike<number>, given?: Assignment, factors?: readonly number[]): Values;
  world(values: Values): World;
}

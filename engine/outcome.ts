import type { Surface } from './continuum.ts';
import type { Quaternion } from './math/rotation.ts';
import type { Matrix3, Vector } from './math/vector.ts';
import type { Status } from './world.ts';

export const QUANTILE_LEVELS = ['0.025', '0.05', '0.25', '0.5', '0.75', '0.95', '0.975'] as const;

/**
 * The distribution of a vector or a rotation. For a rotation, all but `mean` describe the rotation vector,
 * about the world's axes, that turns the mean into a sample.
 */
export interface Moments<Mean = Vector> {
  readonly mean: Mean;
  readonly covariance: Matrix3;
}

/** What sampling knows besides. */
export interface Estimate<Mean = Vector> extends Moments<Mean> {
  /** Of the mean, by axis. */
  readonly standardError: Vector;
  readonly quantiles: Readonly<Record<(typeof QUANTILE_LEVELS)[number], Vector>>;
}

export interface BodyMoments {
  /** Of the shape's own origin. */
  readonly position: Moments;
  readonly orientation: Moments<Quaternion>;
  /** Of the centre of mass. */
  readonly velocity: Moments;
  /** In the world's frame. */
  readonly angularVelocity: Moments;
}

export type BodyOutcome = { readonly [Q in keyof BodyMoments]: Estimate<BodyMoments[Q]['mean']> };

/** The first two moments of a scene's state. */
export interface SceneMoments<Body = BodyMoments> {
  /** By name. Empty if every rollout failed. */
  readonly bodies: Readonly<Record<string, Body>>;
  /** The covariance between all quantities of all bodies, with twelve columns for each body. */
  readonly joint: {
    readonly columns: readonly string[];
    readonly covariance: readonly (readonly number[])[];
  };
}

/** One Gaussian of a mixture. */
export interface Component extends SceneMoments {
  readonly weight: number;
}

/** The distribution of a number that is taken of a scene with particles, such as `scoop.carried`. */
export interface MeasureOutcome {
  readonly unit: string;
  readonly mean: number;
  readonly sd: number;
  readonly standardError: number;
  readonly quantiles: Readonly<Record<(typeof QUANTILE_LEVELS)[number], number>>;
}

/** 1 less an estimate of the Hellinger distance from the truth, for the free body in which that is largest. */
export type TrustByQuantity = Readonly<Record<keyof BodyMoments, number>>;

/** From `mixture` and `analytic`. */
export interface Trust {
  /** The least among the quantities and, at the end time, the events. */
  readonly trust: number;
  readonly trustByQuantity: TrustByQuantity;
}

/** A scene at one time on its way. */
export interface Snapshot extends SceneMoments, Partial<Trust> {
  readonly time: number;
  /** Of a scene with particles. */
  readonly measures?: Readonly<Record<string, MeasureOutcome>>;
  /** From `mixture` and `analytic`. */
  readonly components?: readonly Component[];
}

export interface EventOutcome {
  /** Among the samples that did not fail. */
  readonly probability: number;
  /** 95%, and wide enough to cover the failed samples going either way. */
  readonly interval: readonly [low: number, high: number];
  readonly standardError: number;
}

/** One world, to replay. */
export interface RareWorld {
  /** The drawn parameters, by name. */
  readonly inputs: Readonly<Record<string, number>>;
  /** By variate, the largest first: how many standard deviations it is from its median. Zeros are left out. */
  readonly sigmas: Readonly<Record<string, number>>;
  /** The length of those as a vector: the reliability index. */
  readonly distance: number;
  /** The outcome of a grasp, or the first condition that was not met. */
  readonly cause?: string;
}

/** From subset simulation. The probability of an event that was never seen is 0, and its interval an upper bound. */
export interface RareOutcome extends EventOutcome {
  /** How many nested regions were sampled, the whole space included. */
  readonly levels: number;
  /** Of the timestep. A replay needs the same. */
  readonly halvings: number;
  /** The likeliest world found in which it occurs. */
  readonly likeliest: RareWorld | null;
  /** The same for each direction in which it does, with that one's share of the probability. */
  readonly modes: readonly (RareWorld & { readonly share: number })[];
}

export interface RareEventOutcome extends RareOutcome {
  /** Of its absence, if that is the rarer. The levels and worlds are then those of its absence too. */
  readonly complement?: EventOutcome;
}

/** How large some standard deviations may be. */
export interface MaxSd {
  /** Times the stated ones. It is 0 if none is small enough, and null if none was too large. */
  readonly factor: number | null;
  /** 95%, of the factor. It may lack an upper end. */
  readonly interval: readonly [low: number, high: number | null];
  /** By parameter, at that factor. */
  readonly sd: Readonly<Record<string, number | null>>;
}

type Score = Pick<EventOutcome, 'probability' | 'interval'>;

/** A refined action's score, and that of the action `before`, in the same samples. The search saw none of them. */
export interface Gain extends Score {
  readonly before: Score;
  /** By how much the probability has got better, and the 95% interval of that. */
  readonly gain: number;
  readonly gainInterval: readonly [low: number, high: number];
  readonly samples: number;
}

export interface RefinedInputs extends Gain {
  readonly event: string;
  /** By parameter: its new mean. */
  readonly inputs: Readonly<Record<string, number>>;
  /** Of the search and the scores. */
  readonly rollouts: number;
}

/** One way for a body to lie on level ground, whatever its yaw. */
export interface StablePose extends EventOutcome {
  /** The direction in the body's frame that points down, and an orientation in which it does. */
  readonly down: Vector;
  readonly orientation: Quaternion;
  /** Of the centre of mass over the ground, in metres. */
  readonly height: number;
  /** In radians: how far from `down` its other directions lie. It is about π for a round side, on which the body rolls. */
  readonly spread: number;
  /** The index of a sample that ended so. */
  readonly example: number;
}

export interface StablePoses {
  readonly body: string;
  /** The likeliest first. */
  readonly poses: readonly StablePose[];
  /** The share of the valid samples that had not yet settled. */
  readonly moving: number;
}

/** What the time step and rounding are estimated to leave in each mean and probability. */
export interface StepErrors {
  readonly bodies: Readonly<Record<string, Readonly<Record<keyof BodyMoments, Vector>>>>;
  readonly measures: Readonly<Record<string, number>>;
  readonly events: Readonly<Record<string, number>>;
}

/** The time step that samples were run at. */
export interface StepReport {
  /** The shortest that any had, in seconds. */
  readonly timestep: number;
  /** For each halving of the stated timestep, the first sample that has it. */
  readonly halvedFrom: readonly number[];
  /** How many worlds were compared with a shorter step. Absent if the step was not checked. */
  readonly pairs?: number;
}

export const SURROGATES = ['isotropic', 'linearized', 'mixture', 'analytic'] as const;
/** Those that take a `resolution`, and give components, trust and intervals. */
export const GAUSSIAN_SUMS: readonly Method[] = ['mixture', 'analytic'];
export const METHODS = ['sample', 'subset', ...SURROGATES] as const;
export type SurrogateMethod = (typeof SURROGATES)[number];
export type Method = (typeof METHODS)[number];

/** The distribution of a scene's state at its end time, as every method gives it. */
interface CommonOutcome<Body> extends SceneMoments<Body>, VolumeEstimates {
  /** Of this format. */
  readonly version: 1;
  readonly backend: 'cpu' | 'gpu';
  /** The GPU that did the work, if one did. */
  readonly adapter?: string;
  /** Including those that failed. A surrogate draws none. */
  readonly samples: number;
  /** How many rollouts have no valid outcome. `bodies` and `joint` leave them out. */
  readonly failed: number;
  /** Their number by cause. */
  readonly failures: Readonly<Partial<Record<Exclude<Status, 'ok'>, number>>>;
  /** With `every`, unless samples are written out: time 0, every so many steps, and the end. */
  readonly trajectory?: readonly Snapshot[];
  readonly warnings: readonly string[];
  readonly seconds: { readonly prepare: number; readonly simulate: number };
}

export interface VolumeEstimates {
  /** Of the bodies that are clouds, by name and in m³. The interval holds 90% of the shapes that each may have. */
  readonly volumes?: Readonly<
    Record<string, { readonly median: number; readonly interval: readonly [number, number] }>
  >;
}

export interface SampledOutcome extends CommonOutcome<BodyOutcome> {
  readonly method: 'sample';
  readonly seed: number;
  /** How many samples had bodies inside one another at time 0. */
  readonly startedOverlapping: number;
  /** Of a scene with particles, at the end time. */
  readonly measures?: Readonly<Record<string, MeasureOutcome>>;
  readonly events: Readonly<Record<string, EventOutcome>>;
  /** If they were asked for. */
  readonly stablePoses?: StablePoses;
  /** Standard errors and intervals include its `errors`. Absent from a merge of shards that do not state it. */
  readonly step?: StepReport & { readonly errors?: StepErrors };
  /** With the options `maxSd` and `refine`. */
  readonly maxSd?: MaxSd & { readonly event: string };
  readonly refined?: RefinedInputs;
  /** With either: how many worlds were simulated in all, the checks of the step included. */
  readonly rollouts?: number;
}

/** All but `events`, `rollouts` and the failures describe its first level, which is an ordinary run. */
export interface SubsetOutcome extends Omit<SampledOutcome, 'method' | 'events'> {
  readonly method: 'subset';
  readonly events: Readonly<Record<string, RareEventOutcome>>;
  readonly rollouts: number;
}

export interface SurrogateOutcome extends CommonOutcome<BodyMoments>, Partial<Trust> {
  readonly method: SurrogateMethod;
  /** How many worlds were simulated. */
  readonly rollouts: number;
  /** From `analytic`, which has no rollouts: how many Gaussians it carried. `failed` counts among them. */
  readonly filters?: number;
  /** `mixture` and `analytic` give intervals. The others' probabilities are those under their Gaussian, whose error they do not know. */
  readonly events: Readonly<
    Record<string, Pick<EventOutcome, 'probability'> & Partial<Pick<EventOutcome, 'interval'>>>
  >;
  /** From `mixture` and `analytic`, heaviest first. */
  readonly components?: readonly Component[];
}

export type Outcome = SampledOutcome | SubsetOutcome | SurrogateOutcome;

export const hasSamples = (outcome: Outcome): outcome is SampledOutcome | SubsetOutcome =>
  outcome.method === 'sample' || outcome.method === 'subset';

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
  /** Of a scene with particles. */
  readonly measures?: Readonly<Record<string, number>>;
  /** At the end time, by name: x, y, z, radius, vx, vy and vz of one particle after another. */
  readonly particles?: Readonly<Record<string, Float64Array>>;
  /** At the end time, by name: the mesh that shows cloth or a soft body. */
  readonly surfaces?: Readonly<Record<string, Surface>>;
}

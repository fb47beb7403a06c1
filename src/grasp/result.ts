/** What `grasp` returns. Poses are in metres, and in the frame that the task gives its grasps in. */

import type { Pose } from '../../engine/math/pose.ts';
import type { Quaternion } from '../../engine/math/rotation.ts';
import type {
  BodyState,
  Gain,
  MaxSd,
  Moments,
  RareOutcome,
  RareWorld,
  SampledOutcome,
  StepReport,
} from '../../engine/outcome.ts';
import type { GraspOutcome } from '../../engine/physics/grasp/classifier.ts';
import type { PHASES } from '../../engine/physics/grasp/stages.ts';
import type { ExplainedPosterior, UnexplainedObservations } from '../../engine/posterior.ts';
import type { Status } from '../../engine/world.ts';
import type { Sharded } from '../remote/options.ts';
import type { ContactForce, Handling, Touch } from './contacts.ts';
import type { Grip } from './grip.ts';
import type { Disturbance } from './neighbours.ts';
import type { Grasp } from './poses.ts';

export const GRASP_METHODS = ['sample', 'subset', 'mixture'] as const;

/** The one method that gives scores, and no probabilities. */
export const ANALYTIC = 'analytic';

export interface GraspStep extends StepReport {
  /** The step's estimated error in the probability. Absent if it was not checked. */
  readonly error?: number;
}

export interface Magnitude {
  readonly mean: number;
  readonly max: number;
}

/** One link's contact with one body, over a grasp's samples. */
export interface GraspContact extends Omit<Touch, 'force'> {
  /** The fraction of samples, out of the same as `probability`, in which it was made. */
  readonly share: number;
  /** Of the peak force in those samples, in newtons. */
  readonly force: Magnitude;
}

/** What a grasp did to one loose body. Its shares are out of the same samples as `probability`. */
export interface GraspNeighbour {
  readonly body: string;
  /** The share in which it did not stay where it was. That includes the next two. */
  readonly moved: number;
  readonly toppled: number;
  readonly carried: number;
  /** In metres: how far its centre of mass went, in the samples in which it moved. */
  readonly distance: Magnitude;
}

export interface GraspHandling {
  /** Unintended ones first, and then the commonest. */
  readonly contacts: readonly GraspContact[];
  /** Of each sample's hardest contact besides the grip, in newtons. A sample without one counts as 0. */
  readonly unintendedForce: Magnitude;
  /** In metres and radians: how far the object moved in the closed hand, given `held`; null if it never was. */
  readonly slip: Magnitude | null;
  readonly turn: Magnitude | null;
  /** If there are other loose bodies: the share of samples in which any moved, and those that ever did, the worst first. */
  readonly disturbed?: number;
  readonly neighbours?: readonly GraspNeighbour[];
  /** If the bodies settled: how far that moved the object's centre of mass from where it was drawn, in metres. */
  readonly settling?: Magnitude;
  /** If the task has `success` or a whole plan: the share of samples that missed each condition which any did, the worst first. */
  readonly unmet?: Readonly<Record<string, number>>;
}

/** Its handling is absent if it has no valid sample, or was merged from shards of version 0.1.0. */
export interface GraspEstimate extends Partial<GraspHandling> {
  /** The fraction of the valid samples that succeeded, which for a plain grasp is to be `held`. A calibration maps that to between its floor and ceiling. */
  readonly probability: number;
  /** 95%, and wide enough to cover the failed samples going either way. */
  readonly interval: readonly [low: number, high: number];
  /** Including those that failed. */
  readonly samples: number;
  readonly failed: number;
  readonly outcomes: Readonly<Record<Exclude<GraspOutcome, 'released'>, number> & { released?: number }>;
  /**
   * The fraction of samples, out of the same as `probability`, in which it was held and another body came too. Absent
   * if none.
   */
  readonly withOthers?: number;
  /** The object's pose in the hand's frame, given `held`; null if it never was. */
  readonly inHand: { readonly position: Moments; readonly orientation: Moments<Quaternion> } | null;
  /** The first sample with each outcome that there was, to replay; and with `unmet`, the first `success` and `failure`. */
  readonly examples: Readonly<Partial<Record<GraspOutcome | 'failed' | 'success' | 'failure', number>>>;
  /** From sampling. The interval includes its error. */
  readonly step?: GraspStep;
  /** From `subset`: the complement of the probability. The other fields then describe its first level. */
  readonly failure?: RareOutcome;
}

/** Sobol's indices: the fractions of the variance of `held` that are due to an input alone, and with its interactions. */
export interface Influence {
  readonly input: string;
  readonly first: number;
  readonly total: number;
}

export interface RefinedGrasp extends Gain {
  /** In the task's frame, to pass as one of `grasps`. It is the given one if none nearby did better. */
  readonly grasp: Grasp;
  /** In metres and radians: how far the pads, or the waypoint, are from where they were. */
  readonly shift: number;
  readonly turn: number;
  /** Of the search and the scores. */
  readonly rollouts: number;
}

/** To the further questions that the options ask. */
export interface GraspAnswers {
  /** The largest first. */
  readonly sensitivity?: readonly Influence[];
  readonly maxSd?: MaxSd;
  readonly refined?: RefinedGrasp;
}

export interface GraspVerdict extends Grasp, GraspEstimate, GraspAnswers {
  /** From 1. */
  readonly rank: number;
  /** After a screened race. A grasp that was left out of it has no samples, and no score if time ran out first. */
  readonly score?: number;
}

/** A score's factors: for the hand's getting there, its getting a grip, and that grip's bearing the load. */
export const TERMS = ['clearance', 'capture', 'friction'] as const;

/** From a closed form. */
export interface GraspScore {
  /** From 0 to 1, and higher for a grasp that is likelier to hold. It is not a probability. */
  readonly score: number;
  readonly terms: Readonly<Record<(typeof TERMS)[number], number>>;
}

export interface ScoredGrasp extends Grasp, GraspScore {
  /** From 1. */
  readonly rank: number;
}

/** How many candidates were scored before a race, how many of them were raced, and how many of those for their scores. */
export type Screening = Readonly<Record<'candidates' | 'raced' | 'kept', number>>;

interface Common
  extends Pick<
    SampledOutcome,
    'version' | 'backend' | 'adapter' | 'seed' | 'warnings' | 'seconds' | 'volumes'
  > {
  /** What was assumed where the task gave no value, in words. */
  readonly defaults: readonly string[];
}

/** One of the bodies that grasps were sought for. */
export interface GraspTarget {
  readonly name: string;
  /** How many of the grasps are for it. */
  readonly candidates: number;
  /** The index of the best of those; null if there is none. */
  readonly best: number | null;
}

/** What a valid sample has. */
interface Findings extends Grip {
  readonly outcome: GraspOutcome;
  /** Whether it counts towards the probability. */
  readonly succeeded: boolean;
  /** In metres and radians: how far the object moved in the closed hand. */
  readonly slip: number;
  readonly turn: number;
  /** In newtons: the sum of the links' peak forces in the grip, and the hardest contact besides. */
  readonly gripForce: number;
  readonly unintendedForce: number;
  readonly contacts: readonly Touch[];
  /** The object's pose in the hand's frame, at the end. */
  readonly inHand: Pose;
  /** If the task has `success`: the value behind each of its conditions. */
  readonly conditions?: Readonly<Record<string, number>>;
}

/** One attempt at one grasp. It has the other fields only if its status is `ok`. */
export interface GraspSample extends Partial<Findings> {
  /** Both count from 0, as in a replay. */
  readonly grasp: number;
  readonly index: number;
  readonly status: Status;
  /** The drawn parameters, by name. */
  readonly inputs: Readonly<Record<string, number>>;
}

export interface GraspResult extends Common, Sharded {
  readonly method: (typeof GRASP_METHODS)[number];
  /** In the order given. */
  readonly grasps: readonly GraspVerdict[];
  /** Indices into `grasps`, the likeliest to hold first and, among equals, the gentlest. With `best`, only so many. */
  readonly best: readonly number[];
  /** If the task has `objects` or `targets`, or its grasps name their objects. */
  readonly objects?: readonly GraspTarget[];
  /** After a race: false if its budget ran out while the order of the best was still in doubt. */
  readonly settled?: boolean;
  /** If only some of the grasps were raced. */
  readonly screening?: Screening;
  /** In all, without those that only checked a step. */
  readonly rollouts: number;
  readonly failed: number;
  /** With `keepSamples`. */
  readonly samples?: readonly GraspSample[];
  /** What the intervals are about, the model or a real robot, in words. */
  readonly caveat: string;
}

/** From the method `analytic`. */
export interface GraspScores extends Common, Pick<GraspResult, 'objects' | 'caveat'> {
  readonly method: typeof ANALYTIC;
  /** In the order given. */
  readonly grasps: readonly ScoredGrasp[];
  /** Indices into `grasps`, the highest score first. With `best`, only so many. */
  readonly best: readonly number[];
  readonly rollouts: 0;
}

/** With `observe`. */
export interface GraspPosterior extends Common {
  /** The index of the grasp that was tried. */
  readonly tried: number;
  /** Including those that failed. */
  readonly samples: number;
  readonly failed: number;
  /** Of the timestep. A replay needs the same. */
  readonly halvings: number;
  readonly posterior: UnexplainedObservations | (ExplainedPosterior & Pick<GraspEstimate, 'inHand'>);
}

/** In the world's frame. */
export interface GraspFrame {
  readonly time: number;
  readonly phase: (typeof PHASES)[number];
  /** The pose of its base, and the distance between its pads. */
  readonly hand: Pose & {
    readonly opening: number;
    /** By name: the coordinates of its joints, and the poses of its parts. */
    readonly joints: Readonly<Record<string, number>>;
    readonly bodies: Readonly<Record<string, Pose>>;
  };
  /** With their present forces. */
  readonly contacts: readonly Touch[];
  /** Where those act and in which direction, and likewise the forces of the surroundings on the object. */
  readonly forces: readonly ContactForce[];
  /** The object and its surroundings, by name. */
  readonly bodies: Readonly<Record<string, BodyState>>;
}

export interface GraspReplay extends Common, Partial<Omit<Handling, 'touches'>> {
  readonly grasp: number;
  /** Whichever of the two named its world. */
  readonly sample?: number;
  readonly sigmas?: RareWorld['sigmas'];
  /** As in its grasp. */
  readonly object?: string;
  /** The loose bodies that it moved, if there are any besides the object. */
  readonly neighbours?: readonly Disturbance[];
  /** Or why it failed. */
  readonly outcome: GraspOutcome | Exclude<Status, 'ok'>;
  /** If the task has `success` or a whole plan: whether it counts towards the probability, and the value behind each condition. */
  readonly succeeded?: boolean;
  readonly conditions?: readonly {
    readonly name: string;
    readonly unit: string;
    readonly value: number;
    readonly isMet: boolean;
  }[];
  /** That it was run at, in seconds. */
  readonly timestep: number;
  /** The drawn parameters, by name. */
  readonly inputs: Readonly<Record<string, number>>;
  readonly inHand: Pose;
  /** Absent, like `slip` and `turn`, if the sample failed. */
  readonly contacts?: readonly Touch[];
  readonly trajectory: readonly GraspFrame[];
}

/** What the page's script needs to explore a task's grasps. Lengths are in metres, and all is in the world's frame. */

import type { Pose } from '../../../engine/math/pose.ts';
import type { Vector } from '../../../engine/math/vector.ts';
import { percent, type Table } from '../format.ts';
import type { Clip, Packed } from '../view-data.ts';

/** A way for an attempt to end: an outcome, and whether that is a success. */
export interface Ending {
  readonly name: string;
  readonly meaning: string;
  readonly colour: string;
  readonly isSuccess: boolean;
}

/** How often a candidate ends in one way. */
export interface EndingShare {
  /** An index into the endings. */
  readonly ending: number;
  readonly share: number;
  /** The first sample that did, if any is known. */
  readonly first?: number | undefined;
}

/** In a candidate's `sampled`, each sample is the digit of its ending, or this if its simulation failed. */
export const NO_ENDING = '-';

export interface Candidate {
  /** Its index in the result. */
  readonly grasp: number;
  readonly rank: number;
  /** The index of the body that it is for. */
  readonly object: number;
  /** Of the hand's base. */
  readonly pose: Pose;
  /** An index into the hand's postures. */
  readonly posture: number;
  /** Where its pads would meet the object at its mean pose. */
  readonly touches: readonly Vector[];
  /** Its probability, which one that was never tried lacks; or under the method `analytic` its score. */
  readonly value: number | undefined;
  /** That a race was screened by. */
  readonly score?: number | undefined;
  readonly interval?: readonly number[] | undefined;
  readonly samples?: number | undefined;
  /** The means that `GraspHandling` has. */
  readonly unintendedForce?: number | undefined;
  readonly slip?: number | undefined;
  readonly turn?: number | undefined;
  /** The commonest first. */
  readonly endings: readonly EndingShare[];
  /** How its first samples ended, a character for each. */
  readonly sampled: string;
  readonly tables: readonly Table[];
}

export interface HandData {
  /** In its own frame: the point between its pads, and the direction across them. */
  readonly center: Vector;
  readonly closingAxis: Vector;
  /** If it has two jaws: the names of the links at the negative and the positive end of that axis. */
  readonly sides?: readonly [string, string] | undefined;
  /** Each has the poses of the hand's bodies in its frame, on the way in. */
  readonly postures: readonly Packed[];
}

/** The first samples of a task. Each is the same world for every grasp. */
export interface Worlds {
  /** Those that vary, with a value for each sample. */
  readonly inputs: readonly {
    readonly name: string;
    readonly unit: string;
    readonly values: readonly number[];
  }[];
  /** By body that has a candidate, and by sample: the rigid motion from where the hand expects it to where it is. */
  readonly displacements: Readonly<Record<number, readonly Pose[]>>;
}

/** One force of a replay: the point, the force, the frame, and an index into `FORCE_KINDS`. */
export const FORCE_SIZE = 8;
export const FORCE_KINDS = ['grip', 'unintended', 'surroundings'] as const;

export interface ReplayData {
  readonly grasp: number;
  readonly ending: number;
  /** What follows `--replay`. */
  readonly argument: string;
  /** What happened, and the frame that shows it. */
  readonly sentence: string;
  readonly keyFrame: number;
  readonly clip: Clip;
  readonly forces: Packed;
  /** By frame: the sums of the normal forces of the first two kinds, in newtons. */
  readonly grip: readonly number[];
  readonly unintended: readonly number[];
  /** The sample's inputs, and its conditions. */
  readonly tables: readonly Table[];
}

export interface GraspData {
  /** What the candidates' values are. */
  readonly measure: 'holds' | 'succeeds' | 'score';
  readonly endings: readonly Ending[];
  /** The best first. */
  readonly candidates: readonly Candidate[];
  readonly hand: HandData;
  readonly worlds: Worlds;
  readonly replays: readonly ReplayData[];
}

export const shareOf = ({ endings }: Candidate, ending: number): number =>
  endings.find((own) => own.ending === ending)?.share ?? 0;

/** For each way to fail that there is, the candidate that most often does. */
export const worstByEnding = ({ candidates, endings }: Pick<GraspData, 'candidates' | 'endings'>) =>
  endings.flatMap(({ isSuccess }, ending) => {
    const candidate = candidates.reduce((worst, next) =>
      shareOf(next, ending) > shareOf(worst, ending) ? next : worst,
    );
    const share = shareOf(candidate, ending);
    return isSuccess || share === 0 ? [] : { candidate, ending, share };
  });

export function valueText({ measure }: Pick<GraspData, 'measure'>, { value }: Candidate): string {
  if (value === undefined) return 'untried';
  return measure === 'score' ? value.toFixed(3) : percent(value);
}

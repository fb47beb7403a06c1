/** The ways in which an attempt can end, and a tally of them over the samples of each grasp. */

import { type GraspOutcome, OUTCOMES } from '../../../engine/physics/grasp/classifier.ts';
import type { Setup } from '../../grasp/model.ts';
import type { GraspEstimate, GraspSample } from '../../grasp/result.ts';
import { describeEnd } from '../../grasp/rules.ts';
import { BLUE, GREY, ORANGE, RED } from '../palette.ts';
import { type Ending, type EndingShare, NO_ENDING } from './data.ts';

const MEANINGS: Record<GraspOutcome, string> = {
  held: 'The hand had the object at the end.',
  dropped: 'The hand had the object, and lost it or let it slip too far.',
  missed: 'The hand did not have the object when it had closed.',
  collided: 'Something stopped the hand, or it made a forbidden contact.',
  released: 'The hand ended empty, on purpose.',
};

const COLOURS: Record<GraspOutcome, readonly [failure: string, success: string]> = {
  held: ['#8e5ea2', BLUE],
  dropped: [ORANGE, '#4fa3a5'],
  missed: [GREY, '#a9cbe8'],
  collided: [RED, RED],
  released: ['#c79bd6', '#6aa5d8'],
};

/** Each outcome as a failure, and then as a success. */
export const endingIndex = (outcome: GraspOutcome, succeeded = outcome === 'held'): number =>
  2 * OUTCOMES.indexOf(outcome) + Number(succeeded);

export function endingsOf({ rules, protocol }: Setup): Ending[] {
  const hasConditions = rules.success !== undefined || !protocol.isPlain;
  return OUTCOMES.flatMap((outcome) =>
    [false, true].map((succeeded) => {
      const isJudged = hasConditions && outcome !== 'collided';
      const verdict = succeeded ? ' The plan met its goal.' : ' The plan missed its goal.';
      return {
        name: describeEnd(isJudged ? { outcome, succeeded } : { outcome }),
        meaning: MEANINGS[outcome] + (isJudged ? verdict : ''),
        colour: COLOURS[outcome][Number(succeeded)],
        isSuccess: succeeded,
      };
    }),
  );
}

/** Without its samples, a plan's successes are known only in all. They are put down to the outcomes that complete it. */
function sharesIn({ outcomes, examples, unmet, probability }: GraspEstimate): EndingShare[] {
  let successes = unmet ? probability : outcomes.held;
  return (['released', 'held', 'dropped', 'missed', 'collided'] as const).flatMap((outcome) => {
    const share = outcomes[outcome] ?? 0;
    const good = Math.min(share, successes);
    successes -= good;
    const first = unmet ? undefined : examples[outcome];
    return [
      { ending: endingIndex(outcome, true), share: good, first },
      { ending: endingIndex(outcome, false), share: share - good, first },
    ];
  });
}

interface Tally {
  readonly counts: number[];
  readonly firsts: number[];
  readonly sampled: string[];
}

/** Below this a share is the rounding of a sum of weights. */
const NO_SHARE = 1e-12;

export class EndingTally {
  private readonly tallies = new Map<number, Tally>();

  /** So many of each grasp's first samples are kept one by one. */
  constructor(private readonly kept: number) {}

  add({ grasp, index, outcome, succeeded }: GraspSample): void {
    const tally = this.tallies.get(grasp) ?? { counts: [], firsts: [], sampled: [] };
    this.tallies.set(grasp, tally);
    const ending = outcome && endingIndex(outcome, succeeded);
    if (index < this.kept) tally.sampled[index] = `${ending ?? NO_ENDING}`;
    if (ending === undefined) return;
    tally.counts[ending] = (tally.counts[ending] ?? 0) + 1;
    tally.firsts[ending] ??= index;
  }

  sampledOf(grasp: number): string {
    return Array.from(this.tallies.get(grasp)?.sampled ?? [], (digit) => digit ?? NO_ENDING).join('');
  }

  /** The commonest first. They come from the `estimate` if no sample of the grasp was seen. */
  sharesOf(grasp: number, estimate: GraspEstimate): EndingShare[] {
    const { counts = [], firsts = [] } = this.tallies.get(grasp) ?? {};
    const total = counts.reduce((sum, count) => sum + count, 0);
    const shares =
      total > 0
        ? counts.flatMap((count, ending) => ({ ending, share: count / total, first: firsts[ending] }))
        : sharesIn(estimate);
    return shares.filter(({ share }) => share > NO_SHARE).sort((a, b) => b.share - a.share);
  }
}

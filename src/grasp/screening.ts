/**
 * Races the candidates that score highest, in place of all. The score can be wrong, so probes from all down its order race
 * with them, and the field is widened for as long as the race shows that a better grasp may have been left out.
 */

import { groupsOf } from '../../engine/groups.ts';
import { orderByScore, type Scores } from './analytic/scores.ts';
import type { Grasp } from './poses.ts';
import type { GraspEstimate, Screening } from './result.ts';
import type { Ranking } from './statistics.ts';

/** From so many candidates on, a race is screened unless its options say otherwise. */
export const SCREENED_FROM = 1000;

/** How many of the highest scores race at first: in all, for each winner that is wanted, and on each object. */
const KEPT = { least: 32, perWinner: 8, perObject: 4 };
const PROBES = 16;
/** Each widening multiplies them by this. All the earlier races then cost a third of the last. */
const WIDENING = 4;

/** A difference in probability that is not worth a wider race. */
const NEGLIGIBLE = 0.02;
/** A winner that is less likely than this is no reason to stop looking. */
const POOR = 0.5;

export const firstKeptFor = (best: number): number => Math.max(KEPT.least, KEPT.perWinner * best);

/** Places in the order of scores from `kept` on, as dense as the chance that the best is there: in proportion to 1 / place. */
const probesAfter = (kept: number, count: number): number[] =>
  kept < count
    ? Array.from({ length: PROBES }, (_, i) => Math.floor(kept * (count / kept) ** ((i + 0.5) / PROBES)))
    : [];

interface Evidence {
  /** The last of the winners, and the one that would be so without the probes. */
  readonly winner: GraspEstimate;
  readonly withoutProbes: GraspEstimate;
  /** The highest score among those left out. */
  readonly promised: number;
}

const isUnbeatable = ({ probability, samples }: GraspEstimate): boolean =>
  probability >= 1 - NEGLIGIBLE && samples >= 1 / NEGLIGIBLE;

function isWideEnough({ winner, withoutProbes, promised }: Evidence): boolean {
  const { probability, interval } = winner;
  if (isUnbeatable(winner)) return true;
  return (
    probability >= POOR &&
    probability <= withoutProbes.probability + NEGLIGIBLE &&
    interval[1] >= promised - NEGLIGIBLE
  );
}

export interface ScreenedRace {
  readonly grasps: readonly Grasp[];
  readonly scores: Scores;
  readonly best: number;
  /** Races some of the grasps, with the samples that they already have. Its order has only those. `guesses` are their scores, the highest first. */
  race(field: readonly number[], guesses: readonly number[]): Promise<Ranking>;
  hasTime(): boolean;
}

export async function raceScreened({ grasps, scores, best, race, hasTime }: ScreenedRace): Promise<Ranking> {
  const byScore = orderByScore(scores);
  const scoreOf = (grasp: number): number => scores[grasp]?.score ?? 0;
  const unscored = [...scores.keys()].filter((grasp) => !scores[grasp]);
  const ofObjects = groupsOf(byScore, (grasp) => grasps[grasp].object).flatMap((own) =>
    own.slice(0, KEPT.perObject),
  );
  const field = new Set<number>();
  for (let kept = firstKeptFor(best); ; kept *= WIDENING) {
    const leading = new Set(byScore.slice(0, kept));
    const probes = probesAfter(kept, byScore.length).map((place) => byScore[place]);
    for (const grasp of [...leading, ...ofObjects, ...probes]) field.add(grasp);
    const entered = byScore.filter((grasp) => field.has(grasp));
    const ranking = await race(entered, entered.map(scoreOf));
    const { estimates, order } = ranking;
    const left = byScore.filter((grasp) => !field.has(grasp));
    const last = Math.min(best, order.length) - 1;
    const winner = estimates[order[last]];
    const withoutProbes = estimates[order.filter((grasp) => leading.has(grasp))[last]];
    if (left.length > 0 && hasTime() && !isWideEnough({ winner, withoutProbes, promised: scoreOf(left[0]) }))
      continue;

    const screening: Screening = { candidates: byScore.length, raced: field.size, kept: leading.size };
    const doubt = `Screening left ${left.length} of the ${grasps.length} grasps untried, and one of them may be likelier than grasp ${order[last]}, which held in ${Math.round(100 * winner.probability)}% of ${winner.samples} samples. --no-screen races them all.`;
    const cutShort = `Time ran out before ${unscored.length} of the ${grasps.length} grasps were scored. Allow more.`;
    return {
      ...ranking,
      order: [...order, ...left, ...unscored],
      screening,
      scores,
      warnings: [
        ...(unscored.length > 0 ? [cutShort] : []),
        ...ranking.warnings,
        ...(left.length > 0 && !isUnbeatable(winner) ? [doubt] : []),
      ],
    };
  }
}

/**
 * Chooses the nested regions of subset simulation. One threshold on one margin, as Au and Beck (2001) have it, stalls where
 * that margin is flat, and abandons a way of failing that looks remote at first. So a region here is a union, and the seeds
 * of the next level are shared among its parts:
 *
 * - the worlds nearest to the event, by whichever margin is least in units of its own scatter;
 * - for each margin, the worlds in which it is least;
 * - the most unusual worlds, whatever their margins, which find the cliffs that no margin foretells.
 */

import { quantileSorted } from 'simple-statistics';
import { normalQuantile } from '../../engine/math/normal.ts';
import type { Normals, Verdict } from './limit-state.ts';

export interface Point extends Verdict {
  readonly world: Normals;
  readonly unusualness: number;
  /** The index of the sample of the first level that it descends from. */
  readonly root: number;
}

export interface Level {
  contains(point: Point): boolean;
  /** Whether a point is in it only for being unusual. */
  isExplorer(point: Point): boolean;
  /** Whether any margin led to it. */
  readonly isGuided: boolean;
}

/** Of the seeds. The margins divide theirs evenly, and the unusual worlds get the rest. */
export const SHARES = { nearest: 0.5, eachMargin: 0.25 };

/** A margin is flat if it falls by less than the last fraction of itself, between these two quantiles. */
const TAIL = { start: 0.1, end: 0.01, flat: 0.005 };

/** The fourth power of the 4-norm. Most cliffs are due to one or two inputs, which the 2-norm loses among many others. */
const unusualnessOf = (world: Normals): number => world.reduce((sum, z) => sum + z * z * z * z, 0);

export const pointOf = ({ occurs, margins, cause }: Verdict, world: Normals, root: number): Point => ({
  occurs,
  margins,
  cause,
  world,
  root,
  unusualness: unusualnessOf(world),
});

/** Lower is nearer to the event. */
type Score = (point: Point) => number;

/** The point that is so many from the front: by score, and among equals the more unusual first. */
const pointAt = (points: readonly Point[], rank: number, score: Score) =>
  points
    .map((point) => ({ value: score(point), unusualness: point.unusualness }))
    .sort((a, b) => a.value - b.value || b.unusualness - a.unusualness)[rank];

/** A margin that is no number says nothing. */
const marginOf = (k: number): Score => {
  return ({ margins }) => (Number.isFinite(margins[k]) ? margins[k] : Number.MAX_VALUE);
};

export class LevelChooser {
  /** By margin: its standard deviation, in the first level in which it was not flat. Later ones have a narrowed view of it. */
  private readonly scales: number[] = [];

  /** A region that holds the event, and about `seeds` of the points. */
  next(points: readonly Point[], seeds: number): Level {
    let rest = points.filter(({ occurs }) => !occurs);
    const falling = this.fallingMargins(rest);
    // One that has passed zero in worlds without the event has lost its claim to tell the distance.
    const trusted = falling.filter(({ isSpent }) => !isSpent);
    const nearest: Score = (point) =>
      trusted.reduce((least, { score, scale }) => Math.min(least, score(point) / scale), Number.MAX_VALUE);
    const parts = [
      { score: nearest, share: SHARES.nearest },
      ...falling.map(({ score }) => ({ score, share: SHARES.eachMargin / falling.length })),
    ];

    let quota = 0;
    const lastWithin = (count: number, score: Score) =>
      pointAt(rest, Math.round(count) - (points.length - rest.length) - 1, score);
    const tests = parts.flatMap(({ score, share }) => {
      quota += share * seeds;
      const last = lastWithin(quota, score);
      if (!last) return [];
      const isWithin = (point: Point): boolean =>
        (score(point) - last.value || last.unusualness - point.unusualness) <= 0;
      rest = rest.filter((point) => !isWithin(point));
      return [isWithin];
    });
    const unusualFrom = lastWithin(seeds, () => 0)?.unusualness ?? Infinity;
    const isNear = (point: Point): boolean => tests.some((isWithin) => isWithin(point));
    const isGuided = trusted.length > 0;
    return {
      contains: (point) => point.occurs || point.unusualness >= unusualFrom || isNear(point),
      isExplorer: (point) => point.unusualness >= unusualFrom && !(isGuided && isNear(point)),
      isGuided,
    };
  }

  private fallingMargins(points: readonly Point[]) {
    return points[0].margins.flatMap((_, k) => {
      const score = marginOf(k);
      const sorted = Array.from(Float64Array.from(points, score).sort());
      const [middle, start, end] = [0.5, TAIL.start, TAIL.end].map((level) => quantileSorted(sorted, level));
      if (middle === Number.MAX_VALUE || !(start - end > TAIL.flat * Math.abs(start))) return [];
      this.scales[k] ??= (end - middle) / normalQuantile(TAIL.end);
      return [{ score, scale: this.scales[k], isSpent: end <= 0 }];
    });
  }
}

/**
 * A rare event as reliability analysis sees it: a region of standard normal space, with one coordinate for each of a
 * model's variates, and margins that fall towards it.
 */

import { median, standardDeviation } from 'simple-statistics';
import { normalCdf, normalQuantile } from '../../engine/math/normal.ts';
import { sobolDraws } from '../draws.ts';

/** A world, as the standard normal of each variate. */
export type Normals = readonly number[];

/** What a valid rollout says of the event. */
export interface Verdict {
  /** This alone is counted. The margins only guide the search, so a poor one costs precision and adds no bias. */
  readonly occurs: boolean;
  /** One for each way in which it can occur, in any unit. Each is zero about where it does. */
  readonly margins: readonly number[];
  /** The way in which it did, if those have names. */
  readonly cause?: string | undefined;
}

export interface LimitState {
  readonly variates: readonly string[];
  /** Whether the event takes all its margins to be negative, and not any one: a parallel system, and not a series. */
  readonly isParallel?: boolean;
  /** Simulates worlds, at a step that is halved so many more times. One that fails has no verdict. */
  judge(worlds: readonly Normals[], halvings?: number): Promise<(Verdict | undefined)[]>;
}

/** Worlds that have been simulated. */
export interface Judged {
  readonly worlds: readonly Normals[];
  readonly verdicts: readonly (Verdict | undefined)[];
}

/** Beyond about this, Φ rounds to 1. */
export const MAX_SIGMAS = 8;

export const uniformsOf = (world: Normals): number[] =>
  world.map((z) => normalCdf(Math.max(-MAX_SIGMAS, Math.min(MAX_SIGMAS, z))));

/** The first samples of an ordinary run with this seed. */
export function plainWorlds(variates: readonly string[], seed: number, count: number): Normals[] {
  const draws = sobolDraws(variates, seed);
  return Array.from({ length: count }, (_, index) => draws(index).map(normalQuantile));
}

/** The same problem and first level, with other margins. */
export function withMargins(
  state: LimitState,
  first: Judged,
  marginsOf: (margins: readonly number[], world: Normals) => number[],
): [LimitState, Judged] {
  const revise = ({ worlds, verdicts }: Judged) =>
    verdicts.map((verdict, i) => verdict && { ...verdict, margins: marginsOf(verdict.margins, worlds[i]) });
  const judge: LimitState['judge'] = async (worlds, halvings) =>
    revise({ worlds, verdicts: await state.judge(worlds, halvings) });
  return [
    { variates: state.variates, judge },
    { worlds: first.worlds, verdicts: revise(first) },
  ];
}

/** A margin that does not vary counts as so many standard deviations, so that its noise drowns no other. */
const FLAT_DISTANCE = 4;

/** A parallel system gets one margin: the distance from where all its own are negative, each in units of its scatter. */
export function asSeries(state: LimitState, first: Judged): [LimitState, Judged] {
  const typical = first.verdicts.flatMap((verdict) => (verdict ? [verdict.margins] : []));
  if (!state.isParallel || (typical[0]?.length ?? 0) < 2) return [state, first];
  const scales = typical[0].map((_, k) => {
    const values = typical.map((margins) => margins[k]).filter(Number.isFinite);
    if (values.length === 0) return 1;
    return Math.max(standardDeviation(values), Math.abs(median(values)) / FLAT_DISTANCE) || 1;
  });
  return withMargins(state, first, (margins) => [
    Math.hypot(...margins.map((margin, k) => Math.max(0, margin / scales[k]))),
  ]);
}

/** How far a value is inside each finite bound of its condition. */
export const marginsWithin = (value: number, { low, high }: { low: number; high: number }): number[] => [
  ...(low > -Infinity ? [value - low] : []),
  ...(high < Infinity ? [high - value] : []),
];

/** Weighted alternatives: reading their weights, picking one with a uniform, and finding their centre. */

import type { Quaternion } from '../engine/math/rotation.ts';
import { upperBound } from '../spherepack/geometry/samples.ts';
import type { Field } from './field.ts';

/** Each of `count` alternatives' share of the whole. They are equal unless `weights` are given. */
export function readShares(weights: readonly number[] | undefined, count: number, field: Field): number[] {
  if (weights && weights.length !== count)
    throw field.error(`there are ${weights.length} weights for ${count} samples`, 'Give one for each');
  const given = weights ?? Array<number>(count).fill(1);
  const total = given.reduce((sum, weight) => sum + weight, 0);
  if (total > 0 && total < Infinity) return given.map((weight) => weight / total);
  throw field.error(`the weights add up to ${total}`, 'Give at least one of them a positive weight');
}

/** The same, for entries that each may have a `weight`. */
export const sharesOf = (entries: readonly { readonly weight?: number | undefined }[], field: Field) =>
  readShares(
    entries.map(({ weight = 1 }) => weight),
    entries.length,
    field,
  );

const possibleAmong = (shares: readonly number[]): number[] =>
  [...shares.keys()].filter((i) => shares[i] > 0);

/** Inverse-transform sampling: the indices in `order` take parts of the unit interval in proportion to their shares. */
function inTurn(order: readonly number[], shares: readonly number[]): (uniform: number) => number {
  let total = 0;
  const upTo = order.map((i) => {
    total += shares[i];
    return total;
  });
  return (uniform) => order[upperBound(upTo, uniform * total)];
}

export interface Choice {
  /** The index of the likeliest alternative, which the median uniform picks. */
  readonly likeliest: number;
  /** The least share that is not zero. It is 1 if there is nothing to choose. */
  readonly leastWeight: number;
  pick(uniform: number): number;
}

/**
 * The heaviest alternative lies in the middle of the unit interval and the lightest at its ends. So the median world is a
 * typical one, and a search of the tails finds the unusual. Of equally heavy ones, `preferred` is in the middle.
 */
export function choiceAmong(shares: readonly number[], preferred = 0): Choice {
  const [likeliest, ...others] = possibleAmong(shares).sort(
    (a, b) => shares[b] - shares[a] || Number(b === preferred) - Number(a === preferred),
  );
  const [below, above]: number[][] = [[], []];
  let balance = 0;
  for (const index of others) {
    (balance > 0 ? above : below).push(index);
    balance += balance > 0 ? -shares[index] : shares[index];
  }
  return {
    likeliest,
    leastWeight: shares[others.at(-1) ?? likeliest],
    pick: inTurn([...below.reverse(), likeliest, ...above], shares),
  };
}

/** The quantile function of weighted numbers. */
export function weightedQuantile(
  values: readonly number[],
  shares: readonly number[],
): (p: number) => number {
  const indexAt = inTurn(
    possibleAmong(shares).sort((a, b) => values[a] - values[b]),
    shares,
  );
  return (p) => values[indexAt(p)];
}

/** A medoid is sought among so many draws. */
const MEDOID_DRAWS = 256;

/**
 * The index of the alternative that is nearest to the others on average. Unlike a mean it lies in one of several modes, and
 * takes little notice of outliers.
 */
export function medoidOf(shares: readonly number[], distance: (a: number, b: number) => number): number {
  const indexAt = inTurn(possibleAmong(shares), shares);
  const drawn = Array.from({ length: MEDOID_DRAWS }, (_, i) => indexAt((i + 0.5) / MEDOID_DRAWS));
  const candidates = [...new Set(drawn)];
  const totals = candidates.map((a) => drawn.reduce((sum, b) => sum + distance(a, b), 0));
  return candidates[totals.indexOf(Math.min(...totals))];
}

/** In radians, between unit quaternions. */
export const angleBetween = (a: Quaternion, b: Quaternion): number =>
  2 * Math.acos(Math.min(1, Math.abs(a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z)));

/** Simple statistics of sets of points. */

import { median } from 'simple-statistics';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { eigensystem } from '../../engine/math/symmetric.ts';
import {
  cross,
  distance,
  dot,
  type Matrix3,
  subtract,
  type Vector,
  vectorAt,
} from '../../engine/math/vector.ts';
import { centroidOf } from '../mesh.ts';

/** The points x with normal·x = offset. The normal has unit length, and points away from what the plane bears. */
export interface Plane {
  readonly normal: Vector;
  readonly offset: number;
}

export const heightAbove = ({ normal, offset }: Plane, point: Vector): number => dot(normal, point) - offset;

const THINNING = keyOf('thinning');

/** Whether an item is among about `most` of so many. They are picked by a hash, since a stride would leave stripes in an image. */
export const isAmong = (index: number, count: number, most: number): boolean =>
  count <= most || randomUniform(THINNING, index) * count < most;

export const thinned = <Item>(items: readonly Item[], most: number): readonly Item[] =>
  items.length <= most ? items : items.filter((_, i) => isAmong(i, items.length, most));

export function flatten(points: readonly Vector[]): Float64Array {
  const flat = new Float64Array(3 * points.length);
  for (let i = 0; i < points.length; i++) flat.set(points[i], 3 * i);
  return flat;
}

/** The least and the greatest value of direction·x. */
export function rangeAlong(direction: Vector, points: readonly Vector[]): [low: number, high: number] {
  let [low, high] = [Infinity, -Infinity];
  for (const point of points) {
    low = Math.min(low, dot(direction, point));
    high = Math.max(high, dot(direction, point));
  }
  return [low, high];
}

export function widthAlong(direction: Vector, points: readonly Vector[]): number {
  const [low, high] = rangeAlong(direction, points);
  return high - low;
}

/** A right-handed frame, as rows, from the direction in which the points spread most about `center` to the least. */
export function principalAxes(points: readonly Vector[], center = centroidOf(points)): Matrix3 {
  const moments = [0, 1, 2].map(() => [0, 0, 0]);
  for (const point of points) {
    const arm = subtract(point, center);
    for (let i = 0; i < 3; i++) for (let j = 0; j < 3; j++) moments[i][j] += arm[i] * arm[j];
  }
  const { values, vectors } = eigensystem(moments);
  const [first, second] = [0, 1, 2].sort((a, b) => values[b] - values[a]).map((k) => vectorAt(vectors[k], 0));
  return [first, second, cross(first, second)];
}

/** A centre and a diameter that stray points do not change. For a ball or a rod, the diameter is about the true one. */
export function bulkOf(all: readonly Vector[]): { center: Vector; size: number } {
  const points = thinned(all, 1000);
  const center = vectorAt(
    [0, 1, 2].map((axis) => median(points.map((point) => point[axis]))),
    0,
  );
  return { center, size: 3 * median(points.map((point) => distance(point, center))) };
}

/** The standard deviation of a Gaussian whose sizes have the same median. */
export const robustSd = (residuals: readonly number[]): number => 1.4826 * median(residuals.map(Math.abs));

/** The sets of items that the given links join, the largest first. */
export function componentsOf(
  count: number,
  forEachLink: (join: (a: number, b: number) => void) => void,
): number[][] {
  const parents = Int32Array.from({ length: count }, (_, i) => i);
  function rootOf(item: number): number {
    let root = item;
    while (parents[root] !== root) root = parents[root] = parents[parents[root]];
    return root;
  }
  forEachLink((a, b) => {
    parents[rootOf(a)] = rootOf(b);
  });
  const members = new Map<number, number[]>();
  for (let i = 0; i < count; i++) if (!members.get(rootOf(i))?.push(i)) members.set(rootOf(i), [i]);
  return [...members.values()].sort((a, b) => b.length - a.length);
}

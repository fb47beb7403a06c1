/** Finds the table in a cloud, and what stands on it. */

import { keyOf, randomUniform } from '../../engine/math/random.ts';
import {
  cross,
  distance,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
} from '../../engine/math/vector.ts';
import { centroidOf } from '../mesh.ts';
import {
  bulkOf,
  componentsOf,
  heightAbove,
  type Plane,
  principalAxes,
  robustSd,
  thinned,
  widthAlong,
} from './points.ts';

export interface Table extends Plane {
  /** The standard deviation of its points' heights, in metres. */
  readonly noise: number;
}

/** Of a table, or of a thing on it. */
const LEAST_POINTS = 50;

const TRIALS = 150;
const TESTED_POINTS = 1000;
/** A point's distance from a trial plane, over its distance from the sensor, within which it supports that plane. */
const TOLERANCE = 0.005;

/**
 * The plane that holds most of the points, and at least the share `least`, by RANSAC (Fischler and Bolles 1981) and then least
 * squares. It faces the viewpoint.
 */
function dominantPlane(
  points: readonly Vector[],
  viewpoint: Vector,
  least: number,
  isAllowed: (plane: Plane, tolerance: number) => boolean,
): (Table & { readonly inliers: readonly Vector[] }) | undefined {
  if (points.length < LEAST_POINTS) return undefined;
  const [tested, key] = [thinned(points, TESTED_POINTS), keyOf('table')];
  const tolerance = TOLERANCE * distance(bulkOf(tested).center, viewpoint);
  function through(point: Vector, direction: Vector): Plane {
    const normal = normalize(scale(direction, dot(direction, subtract(viewpoint, point)) < 0 ? -1 : 1));
    return { normal, offset: dot(normal, point) };
  }
  const near = (plane: Plane, all: readonly Vector[], band: number) =>
    all.filter((point) => Math.abs(heightAbove(plane, point)) <= band);

  let best: { plane: Plane; count: number } | undefined;
  for (let trial = 0; trial < TRIALS; trial++) {
    const [a, b, c] = [0, 1, 2].map(
      (i) => tested[Math.floor(randomUniform(key, 3 * trial + i) * tested.length)],
    );
    const plane = through(a, cross(subtract(b, a), subtract(c, a)));
    const count = norm(plane.normal) > 0 ? near(plane, tested, tolerance).length : 0;
    if (count > (best?.count ?? 2) && isAllowed(plane, tolerance)) best = { plane, count };
  }
  if (!best || best.count < least * tested.length) return undefined;

  const many = thinned(points, 5 * TESTED_POINTS);
  let [{ plane }, noise, inliers] = [best, tolerance / 3, near(best.plane, tested, tolerance)];
  for (let round = 0; round < 3; round++) {
    plane = through(centroidOf(inliers), principalAxes(inliers)[2]);
    noise = Math.max(robustSd(inliers.map((point) => heightAbove(plane, point))), tolerance / 100);
    inliers = near(plane, many, 3 * noise);
  }
  return inliers.length < LEAST_POINTS ? undefined : { ...plane, noise, inliers };
}

/** Of the points around an object, within so many of its diameters, the table has at least this share. */
const AROUND = { diameters: 2, share: 0.15 };

/** The plane, among the other points, that an object stands on. */
export function tableAround(
  object: readonly Vector[],
  others: readonly Vector[],
  viewpoint: Vector,
): Table | undefined {
  const [{ center, size }, some] = [bulkOf(object), thinned(object, 200)];
  const nearby = others.filter((point) => distance(point, center) < AROUND.diameters * size);
  const isBeneath = (plane: Plane, tolerance: number): boolean =>
    some.filter((point) => heightAbove(plane, point) < -2 * tolerance).length < 0.1 * some.length;
  const found = dominantPlane(nearby, viewpoint, AROUND.share, isBeneath);
  return found && { normal: found.normal, offset: found.offset, noise: found.noise };
}

/** In a cloud without a mask, a table has at least this share of the points, and is so many times as wide as what stands on it. */
const UNMASKED = { share: 0.3, width: 1.5 };
/** In standard deviations: the height from which a point is not of the table, if a mask has it and if none does. */
export const [ON_TABLE, CLEAR_OF_TABLE] = [2, 4];
/** A cluster with less than this share of the largest one's points is noise. */
const LEAST_CLUSTER = 0.05;

/** Sets of points whose cubes of side `cell` touch, the largest first. */
function clustersOf(points: readonly Vector[], cell: number): Vector[][] {
  const keyAt = ([x, y, z]: Vector, step = 13): string =>
    `${Math.floor(x / cell) + (step % 3)} ${Math.floor(y / cell) + (Math.floor(step / 3) % 3)} ${Math.floor(z / cell) + Math.floor(step / 9)}`;
  const firstIn = new Map<string, number>();
  return componentsOf(points.length, (join) => {
    points.forEach((point, i) => {
      const first = firstIn.get(keyAt(point));
      if (first === undefined) firstIn.set(keyAt(point), i);
      else join(i, first);
    });
    for (const i of firstIn.values())
      for (let step = 0; step < 13; step++) join(i, firstIn.get(keyAt(points[i], step)) ?? i);
  }).map((members) => members.map((i) => points[i]));
}

/** The things that stand on a table, the largest first. Nothing, if the points show no table with anything on it. */
export function thingsOnTable(points: readonly Vector[], viewpoint: Vector): Vector[][] | undefined {
  const table = dominantPlane(points, viewpoint, UNMASKED.share, () => true);
  if (!table) return undefined;
  const above = points.filter((point) => heightAbove(table, point) > CLEAR_OF_TABLE * table.noise);
  if (above.length < LEAST_POINTS) return undefined;
  const axes = principalAxes(table.inliers).slice(0, 2);
  const [length, width] = axes.map((axis) => widthAlong(axis, table.inliers));
  const spacing = Math.sqrt((length * width) / points.length);
  const clusters = clustersOf(above, Math.max(3 * spacing, CLEAR_OF_TABLE * table.noise));
  const things = clusters.filter(
    ({ length }) => length >= Math.max(LEAST_POINTS, LEAST_CLUSTER * clusters[0].length),
  );
  const fits = (thing: readonly Vector[]): boolean =>
    axes.every((axis, i) => UNMASKED.width * widthAlong(axis, thing) < [length, width][i]);
  return things.some(fits) ? things : undefined;
}

/** Where a pad meets an object, from the gathered points of its surface that face the pad. */

import type { Vector } from '../../../engine/math/vector.ts';
import { excess } from './margins.ts';
import type { Points } from './surface-tree.ts';

/** A pad as seen along the closing axis: from `low` to `high` in y, and from `heel` to `tip` in z. */
export type Window = Readonly<Record<'low' | 'high' | 'heel' | 'tip', number>>;

export interface Contact {
  readonly point: Vector;
  readonly normal: Vector;
}

/** In metres. Of points that stand out as far, to within this, a pad settles on the one that faces it best. */
const SETTLING = 0.002;
/** In metres: how much farther a point behind the pad must stand out, for the finger to meet it first. */
const RELIEF = 0.003;
/** A point beside the pad counts as set back by so many times its distance from it. */
const BESIDE = 3;

/** The point that the pad on one `side` meets first. If it would meet none, one that it misses narrowly. */
export function contactOf(points: Points, side: number, { low, high, heel, tip }: Window): Contact {
  const middle = (low + high) / 2;
  const half = (high - low) / 2;
  let first = 0;
  let farthest = -Infinity;
  for (let i = 0; i < points.count; i++) {
    const beside = Math.abs(points.y[i] - middle) - half;
    const beyond = points.z[i] - tip;
    const outside = (excess(beside) + excess(beyond)) / 2;
    const extent =
      side * (points.x[i] + SETTLING * points.nx[i]) - BESIDE * outside - (points.z[i] < heel ? RELIEF : 0);
    if (extent <= farthest) continue;
    first = i;
    farthest = extent;
  }
  return {
    point: [points.x[first], points.y[first], points.z[first]],
    normal: [points.nx[first], points.ny[first], points.nz[first]],
  };
}

/**
 * The slope with which a pad pushes the object along y and z. Only its edge can rest on a slope, so that counts the less, the
 * farther uphill the edge is: by a factor e for each `reach`.
 */
export function slopeOf({ point, normal }: Contact, { low, high, heel, tip }: Window, reach: number): Vector {
  const toSide = normal[1] < 0 ? high - point[1] : point[1] - low;
  const toEnd = normal[2] < 0 ? tip - point[2] : point[2] - heel;
  return [
    0,
    -normal[1] * Math.exp(-Math.max(0, toSide) / reach),
    -normal[2] * Math.exp(-Math.max(0, toEnd) / reach),
  ];
}

/** The part of the surface on which a pad can press without sliding off. */
export interface Face {
  /** Its extent along y. */
  readonly low: number;
  readonly high: number;
  /** Where it begins along z, and its greatest height. */
  readonly start: number;
  readonly top: number;
}

/** Of the points whose normals lie in a cone about `axis`. `reach` is the window, with room for errors, and `up` is in the hand's frame. */
export function faceOf(points: Points, axis: Vector, minCosine: number, reach: Window, up: Vector): Face {
  let low = Infinity;
  let high = -Infinity;
  let start = Infinity;
  let top = -Infinity;
  for (let i = 0; i < points.count; i++) {
    if (axis[0] * points.nx[i] + axis[1] * points.ny[i] + axis[2] * points.nz[i] < minCosine) continue;
    const y = points.y[i];
    const z = points.z[i];
    const height = up[0] * points.x[i] + up[1] * y + up[2] * z;
    if (height > top) top = height;
    if (z < start && y > reach.low && y < reach.high) start = z;
    if (z > reach.tip) continue;
    if (y < low) low = y;
    if (y > high) high = y;
  }
  return { low, high, start, top };
}

export interface Patch {
  readonly center: Vector;
  /** The mean distance of its points from there. */
  readonly radius: number;
}

/** The mean distance from the middle over its root mean square: 0.87 along a line, and 0.94 over a square. */
const MEAN_OVER_RMS = 0.9;

/** Of the points under a pad that lie within `flatness` of the tangent plane at its contact. */
export function patchOf(points: Points, { point, normal }: Contact, window: Window, flatness: number): Patch {
  const { low, high, tip } = window;
  const heel = Math.min(window.heel, point[2]);
  let count = 0;
  let sumY = 0;
  let sumZ = 0;
  let squares = 0;
  for (let i = 0; i < points.count; i++) {
    const y = points.y[i];
    const z = points.z[i];
    if (z < heel || z > tip || y < low || y > high) continue;
    const dy = y - point[1];
    const dz = z - point[2];
    if (Math.abs((points.x[i] - point[0]) * normal[0] + dy * normal[1] + dz * normal[2]) > flatness) continue;
    count++;
    sumY += dy;
    sumZ += dz;
    squares += dy * dy + dz * dz;
  }
  if (count === 0) return { center: point, radius: 0 };
  return {
    center: [point[0], point[1] + sumY / count, point[2] + sumZ / count],
    radius: MEAN_OVER_RMS * Math.sqrt(Math.max(0, squares - (sumY * sumY + sumZ * sumZ) / count) / count),
  };
}

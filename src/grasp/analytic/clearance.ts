/**
 * Whether the hand gets to its grasp. Its wrist yields, so a touch only keeps it back. An obstacle is fatal if it does so by
 * more than the grip can spare, or if the hand starts inside it.
 */

import type { Vector } from '../../../engine/math/vector.ts';
import { MAX_INITIAL_DEPTH } from '../../../engine/physics/grasp/classifier.ts';
import type { Bounds } from '../../../spherepack/mesh.ts';
import { excess, HORIZON } from './margins.ts';
import { Points, type SurfaceTree } from './surface-tree.ts';
import type { View } from './view.ts';

/**
 * What a part passes through on an approach of that length, if it ends `retreat` short. It may graze things by
 * `sideways`. Without an approach it may start a little inside them.
 */
export function sweep({ min, max }: Bounds, approach: number, retreat: number, sideways: number): Bounds {
  const graze = approach > 0 ? sideways : MAX_INITIAL_DEPTH;
  const [back, front] = approach > 0 ? [-approach, Math.min(retreat, approach)] : [graze, graze];
  return {
    min: [min[0] + graze, min[1] + graze, min[2] + back],
    max: [max[0] - graze, max[1] - graze, max[2] - front],
  };
}

/**
 * In standard deviations, how far the nearest of some points is from a box or, if some are inside it, minus the shortest move
 * that takes them all out. Those behind it do not count, nor those whose normals have more than `steepest` along x.
 */
export function marginOf(
  points: Points,
  { min, max }: Bounds,
  deviations: Vector,
  steepest = Infinity,
): number {
  const perX = 1 / deviations[0];
  const perY = 1 / deviations[1];
  const perZ = 1 / deviations[2];
  let nearest = Infinity;
  // How deep they lie below each face, but the back.
  let left = 0;
  let right = 0;
  let low = 0;
  let high = 0;
  let front = 0;
  for (let i = 0; i < points.count; i++) {
    const fromLeft = (points.x[i] - min[0]) * perX;
    const fromRight = (max[0] - points.x[i]) * perX;
    if (fromLeft < -HORIZON || fromRight < -HORIZON) continue;
    if (Math.abs(points.nx[i]) > steepest || points.z[i] < min[2]) continue;
    const beyond = (points.z[i] - max[2]) * perZ;
    const fromLow = (points.y[i] - min[1]) * perY;
    const fromHigh = (max[1] - points.y[i]) * perY;
    const x = excess(-fromLeft) + excess(-fromRight);
    const y = excess(-fromLow) + excess(-fromHigh);
    const z = excess(beyond);
    const squared = (x * x + y * y + z * z) / 4;
    if (squared < nearest) nearest = squared;
    if (squared > 0) continue;
    if (fromLeft > left) left = fromLeft;
    if (fromRight > right) right = fromRight;
    if (fromLow > low) low = fromLow;
    if (fromHigh > high) high = fromHigh;
    if (-beyond > front) front = -beyond;
  }
  return nearest > 0 ? Math.sqrt(nearest) : -Math.min(left, right, low, high, front);
}

const near = new Points();

/** In spacings of a surface's points: a box that is narrower than this could slip between them. */
export const LEAST_WIDTH = 1.5;

/** A box that is too wide to slip between points so far apart. */
export function widened({ min, max }: Bounds, spacing: number): Bounds {
  const x = Math.max(0, LEAST_WIDTH * spacing - (max[0] - min[0])) / 2;
  const y = Math.max(0, LEAST_WIDTH * spacing - (max[1] - min[1])) / 2;
  return { min: [min[0] - x, min[1] - y, min[2]], max: [max[0] + x, max[1] + y, max[2]] };
}

/** The least margin between a surface and some boxes. It is infinite beyond the `HORIZON`. */
export function leastMarginFrom(surface: SurfaceTree, view: View, boxes: readonly Bounds[]): number {
  const { 0: x, 1: y, 2: z } = view.deviations;
  let least = Infinity;
  for (const own of boxes) {
    const box = widened(own, surface.spacing);
    const { min, max } = box;
    const region: Bounds = {
      min: [min[0] - HORIZON * x, min[1] - HORIZON * y, min[2]],
      max: [max[0] + HORIZON * x, max[1] + HORIZON * y, max[2] + HORIZON * z],
    };
    surface.gather(view, region, near);
    least = Math.min(least, marginOf(near, box, view.deviations));
  }
  return least;
}

/**
 * Whether the hand gets to its grasp. Its wrist yields, so a touch only keeps it back. An obstacle is fatal if it does so by
 * more than the grip can spare, or if the hand starts inside it.
 */

import { add, dot, scale, subtract, transform, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { MAX_INITIAL_DEPTH } from '../../../engine/physics/grasp/classifier.ts';
import type { Bounds } from '../../../spherepack/mesh.ts';
import { chanceOf, HORIZON, quadrature } from './margins.ts';
import { ANY_WAY, Points, type SurfaceTree } from './surface-tree.ts';
import { deviationAlong, type Hand, type Placement, type View } from './view.ts';

/** What a part passes through on an approach of that length, if it ends `retreat` short. Without one, a graze is allowed. */
export function sweep({ min, max }: Bounds, approach: number, retreat: number): Bounds {
  const graze = approach > 0 ? 0 : MAX_INITIAL_DEPTH;
  return {
    min: [min[0] + graze, min[1] + graze, min[2] + graze - approach],
    max: [max[0] - graze, max[1] - graze, max[2] - graze - Math.min(retreat, approach)],
  };
}

/**
 * In standard deviations, how far the nearest of some points is from a box or, if some are inside it,
 * minus the shortest move that takes them all out.
 */
function marginOf(points: Points, { min, max }: Bounds, deviations: Vector): number {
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
    const beyond = (points.z[i] - max[2]) * perZ;
    const fromLeft = (points.x[i] - min[0]) * perX;
    const fromRight = (max[0] - points.x[i]) * perX;
    const fromLow = (points.y[i] - min[1]) * perY;
    const fromHigh = (max[1] - points.y[i]) * perY;
    const x = Math.min(fromLeft, fromRight, 0);
    const y = Math.min(fromLow, fromHigh, 0);
    const squared = x * x + y * y + (beyond > 0 ? beyond * beyond : 0);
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

/** Between a box and the parts of a surface that face a given way. It is infinite beyond the `HORIZON`. */
export function marginFrom(surface: SurfaceTree, view: View, box: Bounds, facing = ANY_WAY): number {
  const { min, max } = box;
  const room = scale(view.deviations, HORIZON);
  surface.gather(
    view,
    { min: [min[0] - room[0], min[1] - room[1], min[2]], max: add(max, room) },
    facing,
    near,
  );
  return marginOf(near, box, view.deviations);
}

/** The least of those for some boxes. */
export function leastMarginFrom(surface: SurfaceTree, view: View, boxes: readonly Bounds[]): number {
  let least = Infinity;
  for (const box of boxes) least = Math.min(least, marginFrom(surface, view, box));
  return least;
}

/** A plane, in the hand's frame. */
export class PlaneView {
  private readonly normal: Vector;
  /** Of the hand's base above it. */
  private readonly height: number;
  private readonly deviation: number;

  constructor(hand: Hand, plane: Placement) {
    const normal = plane.axes[2];
    this.normal = transform(hand.axes, normal);
    this.height = dot(normal, subtract(hand.position, plane.position));
    this.deviation = deviationAlong(normal, hand, plane);
  }

  /** Of the lowest corner. */
  private depthOf(corners: readonly Vector[]): number {
    let lowest = Infinity;
    for (const corner of corners) lowest = Math.min(lowest, dot(corner, this.normal));
    return -lowest - this.height;
  }

  /** That the hand starts outside it, and ends up to `tolerance` inside it. */
  chanceOfClearing(corners: readonly Vector[], approach: number, tolerance: number): number {
    const allowed = Math.min(tolerance, MAX_INITIAL_DEPTH - approach * this.normal[2]);
    return chanceOf((allowed - this.depthOf(corners)) / this.deviation);
  }

  /**
   * How far it keeps the hand from its grasp. The wrist's springs are alike in all directions, so that displacement is along
   * the contact's force: back along the approach if friction can hold it there, and otherwise on the edge of the friction cone.
   */
  deflectionOf(corners: readonly Vector[], friction: number): Vector {
    const depth = this.depthOf(corners);
    if (depth <= 0) return ZERO;
    const [x, y, z] = this.normal;
    const lag = Math.min(friction / (quadrature(x, y) || 1), z < 0 ? -1 / z : 0);
    // The part of the approach that lies in the plane is (0, 0, 1) − z·normal.
    return [depth * x * (1 + lag * z), depth * y * (1 + lag * z), depth * (z * (1 + lag * z) - lag)];
  }
}

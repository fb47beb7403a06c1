/** Distance, box and ray queries on a triangle mesh. */

import type { Vector } from '../../engine/math/vector.ts';
import { type Bounds, boundsOf, type Mesh, triangleCount } from '../mesh.ts';
import { indices } from '../util.ts';

const LEAF_SIZE = 4;
/** Below this depth nodes are halved by count, which bounds the stacks whatever the triangles' spacing. */
const SPATIAL_DEPTH = 64;
export const MAX_DEPTH = SPATIAL_DEPTH + 32;

function cornerCoordinates({ vertices, triangles }: Mesh): Float64Array {
  const corners = new Float64Array(3 * triangles.length);
  for (let corner = 0; corner < triangles.length; corner++)
    for (let axis = 0; axis < 3; axis++) corners[3 * corner + axis] = vertices[3 * triangles[corner] + axis];
  return corners;
}

function centroidsOf(corners: Float64Array): Float64Array {
  const centroids = new Float64Array(corners.length / 3);
  for (let at = 0; at < centroids.length; at += 3)
    for (let axis = 0, first = 3 * at; axis < 3; axis++, first++)
      centroids[at + axis] = corners[first] / 3 + corners[first + 3] / 3 + corners[first + 6] / 3;
  return centroids;
}

/**
 * A hierarchy of axis-aligned boxes over a mesh's triangles. Queries allocate nothing and leave their details
 * in `nearest` and `offset`. (`three-mesh-bvh` would bring in all of `three`, and works in single precision.)
 */
export class TriangleTree {
  readonly mesh: Mesh;
  /** Nine coordinates for each triangle. */
  readonly corners: Float64Array;
  /** The triangles in an order in which node n holds those from `start[n]` up to `end[n]`. */
  readonly order: Uint32Array;
  readonly start: Uint32Array;
  readonly end: Uint32Array;
  /** A node's first child follows it, and this is its second; 0 in a leaf. */
  readonly secondChild: Uint32Array;
  /** The min and max corners of each node. */
  readonly boxes: Float64Array;
  nodeCount = 0;

  /** The triangle that `distance` last found, or -1 if none was within the limit. */
  nearest = -1;
  /** The vector from the closest point that `distanceTo` last found to the query point. */
  readonly offset = new Float64Array(3);

  private readonly pendingNodes = new Uint32Array(MAX_DEPTH);
  private readonly pendingSquares = new Float64Array(MAX_DEPTH);

  constructor(mesh: Mesh) {
    const count = triangleCount(mesh);
    this.mesh = mesh;
    this.corners = cornerCoordinates(mesh);
    this.order = indices(count);
    const capacity = 2 * count + 1;
    this.start = new Uint32Array(capacity);
    this.end = new Uint32Array(capacity);
    this.secondChild = new Uint32Array(capacity);
    this.build(centroidsOf(this.corners), 0, count, 0);
    this.boxes = new Float64Array(6 * this.nodeCount);
    for (let node = this.nodeCount - 1; node >= 0; node--) this.fitBox(node);
  }

  /** The distance from a point to one triangle. Sets `offset`. */
  distanceTo(triangle: number, point: Vector): number {
    return Math.sqrt(squaredDistanceToTriangle(this.corners, 9 * triangle, point, this.offset));
  }

  /** Whether the mesh comes nearer to a point than `limit`. Sets `nearest` to some such triangle, and tries that first next time. */
  isWithin(point: Vector, limit: number): boolean {
    return (
      (this.nearest >= 0 && this.distanceTo(this.nearest, point) < limit) ||
      this.distance(point, limit) < limit
    );
  }

  /** The distance from a point to the mesh, or `limit` if that is less. Sets `nearest`. */
  distance(point: Vector, limit = Infinity): number {
    const { boxes, corners, order, secondChild, offset, pendingNodes, pendingSquares } = this;
    let best = limit * limit;
    this.nearest = -1;
    pendingNodes[0] = 0;
    pendingSquares[0] = 0;
    for (let pending = 1; pending > 0; ) {
      let node = pendingNodes[--pending];
      let square = pendingSquares[pending];
      while (square < best && secondChild[node] !== 0) {
        const second = secondChild[node];
        const toFirst = squaredDistanceToBox(boxes, 6 * (node + 1), point);
        const toSecond = squaredDistanceToBox(boxes, 6 * second, point);
        const firstIsNearer = toFirst <= toSecond;
        pendingNodes[pending] = firstIsNearer ? second : node + 1;
        pendingSquares[pending++] = firstIsNearer ? toSecond : toFirst;
        node = firstIsNearer ? node + 1 : second;
        square = firstIsNearer ? toFirst : toSecond;
      }
      if (square >= best) continue;
      for (let slot = this.start[node]; slot < this.end[node]; slot++) {
        const candidate = squaredDistanceToTriangle(corners, 9 * order[slot], point, offset);
        if (candidate < best) {
          best = candidate;
          this.nearest = order[slot];
        }
      }
    }
    return this.nearest < 0 ? limit : Math.sqrt(best);
  }

  boundsOf(triangle: number): Bounds {
    return boundsOf(this.corners.subarray(9 * triangle, 9 * triangle + 9));
  }

  /** The triangles of every leaf that comes within `margin` of the box. */
  trianglesNear({ min, max }: Bounds, margin: number): number[] {
    const { boxes } = this;
    return this.trianglesWhere((box) => {
      for (let axis = 0; axis < 3; axis++)
        if (boxes[box + axis] > max[axis] + margin || boxes[box + 3 + axis] < min[axis] - margin)
          return false;
      return true;
    });
  }

  /** The triangles of every leaf that a ray meets, or passes within `margin` of. That must be above zero. */
  trianglesAlong(origin: Vector, direction: Vector, margin: number): number[] {
    const { boxes } = this;
    return this.trianglesWhere((box) => {
      let entry = 0;
      let exit = Infinity;
      for (let axis = 0; axis < 3; axis++) {
        const low = (boxes[box + axis] - margin - origin[axis]) / direction[axis];
        const high = (boxes[box + 3 + axis] + margin - origin[axis]) / direction[axis];
        entry = Math.max(entry, Math.min(low, high));
        exit = Math.min(exit, Math.max(low, high));
      }
      return entry <= exit && entry < Infinity;
    });
  }

  /** The test is given where a node's box starts in `boxes`. */
  private trianglesWhere(isMet: (box: number) => boolean): number[] {
    const found: number[] = [];
    const pending = [0];
    for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
      if (!isMet(6 * node)) continue;
      if (this.secondChild[node] !== 0) pending.push(node + 1, this.secondChild[node]);
      else for (let slot = this.start[node]; slot < this.end[node]; slot++) found.push(this.order[slot]);
    }
    return found;
  }

  private build(centroids: Float64Array, start: number, end: number, depth: number): number {
    const node = this.nodeCount++;
    this.start[node] = start;
    this.end[node] = end;
    if (end - start <= LEAF_SIZE) return node;
    let middle = depth < SPATIAL_DEPTH ? this.partition(centroids, start, end) : start;
    if (middle === start || middle === end) middle = (start + end) >> 1;
    this.build(centroids, start, middle, depth + 1);
    this.secondChild[node] = this.build(centroids, middle, end, depth + 1);
    return node;
  }

  /** Splits a range at the mean of its centroids, on the axis of their greatest variance. Centroids move with `order`. */
  private partition(centroids: Float64Array, start: number, end: number): number {
    let axis = 0;
    let pivot = 0;
    let greatest = -Infinity;
    for (let candidate = 0; candidate < 3; candidate++) {
      const origin = centroids[3 * start + candidate];
      let sum = 0;
      let squares = 0;
      for (let slot = start; slot < end; slot++) {
        const value = centroids[3 * slot + candidate] - origin;
        sum += value;
        squares += value * value;
      }
      const mean = sum / (end - start);
      if (squares - sum * mean <= greatest) continue;
      greatest = squares - sum * mean;
      axis = candidate;
      pivot = origin + mean;
    }
    return this.splitAt(centroids, start, end, axis, pivot);
  }

  /** Moves the triangles whose centroids lie below `pivot` to the front, and returns where they end. */
  private splitAt(centroids: Float64Array, start: number, end: number, axis: number, pivot: number): number {
    const { order } = this;
    let middle = start;
    for (let slot = start; slot < end; slot++) {
      if (centroids[3 * slot + axis] >= pivot) continue;
      for (let k = 0; k < 3; k++) {
        const moved = centroids[3 * slot + k];
        centroids[3 * slot + k] = centroids[3 * middle + k];
        centroids[3 * middle + k] = moved;
      }
      const triangle = order[slot];
      order[slot] = order[middle];
      order[middle++] = triangle;
    }
    return middle;
  }

  /** Bounds a node whose children are bounded already. */
  private fitBox(node: number): void {
    const { boxes, corners, order } = this;
    const second = this.secondChild[node];
    for (let axis = 0; axis < 3; axis++) {
      let low = Infinity;
      let high = -Infinity;
      if (second !== 0) {
        low = Math.min(boxes[6 * (node + 1) + axis], boxes[6 * second + axis]);
        high = Math.max(boxes[6 * (node + 1) + 3 + axis], boxes[6 * second + 3 + axis]);
      } else {
        for (let slot = this.start[node]; slot < this.end[node]; slot++) {
          const at = 9 * order[slot] + axis;
          low = Math.min(low, corners[at], corners[at + 3], corners[at + 6]);
          high = Math.max(high, corners[at], corners[at + 3], corners[at + 6]);
        }
      }
      boxes[6 * node + axis] = low;
      boxes[6 * node + 3 + axis] = high;
    }
  }
}

/**
 * The squared distance from a point to the triangle whose nine coordinates start at `corners[at]`.
 * Writes the vector from the closest point to `point` into `offset`.
 *
 * The closest point is a + s·ab + t·ac: the projection on to the plane if that is inside, else on an edge.
 * This is the innermost loop of packing, hence the scalars.
 */
function squaredDistanceToTriangle(
  corners: Float64Array,
  at: number,
  point: Vector,
  offset: Float64Array,
): number {
  const abx = corners[at + 3] - corners[at];
  const aby = corners[at + 4] - corners[at + 1];
  const abz = corners[at + 5] - corners[at + 2];
  const acx = corners[at + 6] - corners[at];
  const acy = corners[at + 7] - corners[at + 1];
  const acz = corners[at + 8] - corners[at + 2];
  const apx = point[0] - corners[at];
  const apy = point[1] - corners[at + 1];
  const apz = point[2] - corners[at + 2];

  const abab = abx * abx + aby * aby + abz * abz;
  const abac = abx * acx + aby * acy + abz * acz;
  const acac = acx * acx + acy * acy + acz * acz;
  const abap = abx * apx + aby * apy + abz * apz;
  const acap = acx * apx + acy * apy + acz * apz;

  // The barycentric coordinates of the point's projection, times the determinant.
  const determinant = abab * acac - abac * abac;
  let s = acac * abap - abac * acap;
  let t = abab * acap - abac * abap;
  if (s > 0 && t > 0 && s + t < determinant && determinant > 1e-14 * abab * acac) {
    s /= determinant;
    t /= determinant;
  } else {
    // On the nearest of the three edges, which also serves a triangle without area. Each gain is by how
    // much the squared distance is less than that to a.
    const bcbc = abab - 2 * abac + acac;
    const bcbp = acap - abap - abac + abab;
    const onAb = fraction(abap, abab);
    const onAc = fraction(acap, acac);
    const onBc = fraction(bcbp, bcbc);
    const gainAb = onAb * (2 * abap - onAb * abab);
    const gainAc = onAc * (2 * acap - onAc * acac);
    const gainBc = 2 * abap - abab + onBc * (2 * bcbp - onBc * bcbc);
    if (gainBc > gainAb && gainBc > gainAc) {
      s = 1 - onBc;
      t = onBc;
    } else {
      s = gainAb >= gainAc ? onAb : 0;
      t = gainAb >= gainAc ? 0 : onAc;
    }
  }
  offset[0] = apx - s * abx - t * acx;
  offset[1] = apy - s * aby - t * acy;
  offset[2] = apz - s * abz - t * acz;
  return offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2];
}

/** part / whole, clamped to [0, 1]. */
const fraction = (part: number, whole: number): number => (part <= 0 ? 0 : part >= whole ? 1 : part / whole);

/** The squared distance from a point to the box whose min and max corners start at `boxes[at]`. */
export function squaredDistanceToBox(boxes: Float64Array, at: number, point: Vector): number {
  const x = twiceOutside(point[0], boxes[at], boxes[at + 3]);
  const y = twiceOutside(point[1], boxes[at + 1], boxes[at + 4]);
  const z = twiceOutside(point[2], boxes[at + 2], boxes[at + 5]);
  return 0.25 * (x * x + y * y + z * z);
}

/** Twice the distance from a value to an interval, without the branches that a tree walk would mispredict. */
function twiceOutside(value: number, low: number, high: number): number {
  const below = low - value;
  const above = value - high;
  return below + Math.abs(below) + (above + Math.abs(above));
}

/** Generalised winding numbers, which tell the inside of a mesh even if it has holes. */

import type { Vector } from '../../engine/math/vector.ts';
import { areaNormalsOf, lengthAt, type Mesh, surfaceArea } from '../mesh.ts';
import { MAX_DEPTH, TriangleTree } from './triangle-tree.ts';

/**
 * Estimates of rising accuracy and cost: the distance, in a node's reaches, beyond which it counts as a dipole, and
 * about twice the error that this leaves.
 */
const ROUGH = { ratio: 1.6, margin: 0.2 };
const MEDIUM = { ratio: 3, margin: 0.05 };
const FINE_RATIO = 8;

/**
 * A sum of triangles' signed solid angles, positive from behind. Half of each is the argument of a complex number (Van
 * Oosterom and Strackee 1983). Multiplying those, and counting the product's turns, leaves one arctangent for all.
 */
class SolidAngleSum {
  /** The product's real and imaginary parts, and its whole turns. */
  private readonly state = new Float64Array(3);

  reset(): void {
    this.state.fill(0)[0] = 1;
  }

  /** The triangle's nine coordinates start at `corners[at]`. */
  add(corners: Float64Array, at: number, point: Vector): void {
    const ax = corners[at] - point[0];
    const ay = corners[at + 1] - point[1];
    const az = corners[at + 2] - point[2];
    const bx = corners[at + 3] - point[0];
    const by = corners[at + 4] - point[1];
    const bz = corners[at + 5] - point[2];
    const cx = corners[at + 6] - point[0];
    const cy = corners[at + 7] - point[1];
    const cz = corners[at + 8] - point[2];
    const a = Math.sqrt(ax * ax + ay * ay + az * az);
    const b = Math.sqrt(bx * bx + by * by + bz * bz);
    const c = Math.sqrt(cx * cx + cy * cy + cz * cz);
    const ab = ax * bx + ay * by + az * bz;
    const bc = bx * cx + by * cy + bz * cz;
    const ca = cx * ax + cy * ay + cz * az;
    const y = ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx);
    const x = a * b * c + ab * c + bc * a + ca * b;
    if (x === 0 && y === 0) return;

    const { state } = this;
    const real = state[0] * x - state[1] * y;
    const imaginary = state[0] * y + state[1] * x;
    // Turning anticlockwise, it can leave the upper half plane only across the negative real axis; and clockwise, the lower.
    if (imaginary < 0 !== state[1] < 0 && y < 0 === state[1] < 0) state[2] += y < 0 ? -1 : 1;
    const size = Math.abs(real) + Math.abs(imaginary);
    const rescale = size > 1e-100 && size < 1e100 ? 1 : 1 / size;
    state[0] = real * rescale;
    state[1] = imaginary * rescale;
  }

  total(): number {
    const { state } = this;
    return 2 * (Math.atan2(state[1] + 0, state[0]) + 2 * Math.PI * state[2]);
  }
}

/**
 * The generalised winding number (Jacobson et al. 2013): the signed solid angle of a mesh over 4π. It is 1
 * inside a closed surface and 0 outside, and passes smoothly through ½ across a hole. Distant groups of
 * triangles are summed as dipoles (Barill et al. 2018).
 */
export class WindingField {
  private readonly tree: TriangleTree;
  /** For each node: the centre of its area, its vector area, and its radius about that centre. */
  private readonly centers: Float64Array;
  private readonly moments: Float64Array;
  private readonly radii: Float64Array;
  /**
   * A dipole at a distance d is wrong by about area × radius² / d⁴, so a node's reach is the fourth root of that
   * numerator. For the slivers of a CAD file it is far less than the radius.
   */
  private readonly squaredReaches: Float64Array;
  private readonly pending = new Uint32Array(MAX_DEPTH + 1);
  private readonly exact = new SolidAngleSum();

  constructor(tree: TriangleTree) {
    this.tree = tree;
    this.centers = new Float64Array(3 * tree.nodeCount);
    this.moments = new Float64Array(3 * tree.nodeCount);
    this.radii = new Float64Array(tree.nodeCount);
    this.squaredReaches = new Float64Array(tree.nodeCount);
    const areas = new Float64Array(tree.nodeCount);
    const normals = areaNormalsOf(tree.mesh);
    for (let node = tree.nodeCount - 1; node >= 0; node--) this.fitDipole(node, areas, normals);
  }

  /** The winding number at a point, most accurate near ½, where it decides between inside and outside. */
  at(point: Vector): number {
    const medium = this.sum(point, MEDIUM.ratio);
    return Math.abs(medium - Math.round(medium)) < ROUGH.margin ? medium : this.finelyAt(point);
  }

  /** By how much the winding number exceeds a level, no more accurately than is needed to tell the sign. */
  excessAt(point: Vector, level: number): number {
    const rough = this.sum(point, ROUGH.ratio) - level;
    if (Math.abs(rough) > ROUGH.margin) return rough;
    const medium = this.sum(point, MEDIUM.ratio) - level;
    return Math.abs(medium) > MEDIUM.margin ? medium : this.finelyAt(point) - level;
  }

  /** The winding number to about a thousandth. */
  finelyAt(point: Vector): number {
    return this.sum(point, FINE_RATIO);
  }

  private sum(point: Vector, openingRatio: number): number {
    const { tree, centers, moments, radii, squaredReaches, pending, exact } = this;
    const [px, py, pz] = [point[0], point[1], point[2]];
    let angle = 0;
    exact.reset();
    pending[0] = 0;
    for (let count = 1; count > 0; ) {
      const node = pending[--count];
      const x = centers[3 * node] - px;
      const y = centers[3 * node + 1] - py;
      const z = centers[3 * node + 2] - pz;
      const square = x * x + y * y + z * z;
      if (square > openingRatio * openingRatio * squaredReaches[node] && square > radii[node] ** 2) {
        const flux = x * moments[3 * node] + y * moments[3 * node + 1] + z * moments[3 * node + 2];
        angle += flux / (square * Math.sqrt(square));
      } else if (tree.secondChild[node] !== 0) {
        pending[count++] = node + 1;
        pending[count++] = tree.secondChild[node];
      } else {
        for (let slot = tree.start[node]; slot < tree.end[node]; slot++)
          exact.add(tree.corners, 9 * tree.order[slot], point);
      }
    }
    return (angle + exact.total()) / (4 * Math.PI);
  }

  /** Sums a node from its triangles or from its children, which are fitted already. */
  private fitDipole(node: number, areas: Float64Array, normals: Float64Array): void {
    const { tree, centers, moments } = this;
    const second = tree.secondChild[node];
    if (second !== 0) {
      for (let side = 0; side < 2; side++) {
        const child = side === 0 ? node + 1 : second;
        areas[node] += areas[child];
        for (let axis = 0; axis < 3; axis++) {
          centers[3 * node + axis] += areas[child] * centers[3 * child + axis];
          moments[3 * node + axis] += moments[3 * child + axis];
        }
      }
    } else {
      for (let slot = tree.start[node]; slot < tree.end[node]; slot++) {
        const { corners } = tree;
        const at = 3 * tree.order[slot];
        const area = lengthAt(normals, at) / 2;
        areas[node] += area;
        for (let axis = 0; axis < 3; axis++) {
          const first = 3 * at + axis;
          centers[3 * node + axis] += (area * (corners[first] + corners[first + 3] + corners[first + 6])) / 3;
          moments[3 * node + axis] += normals[at + axis] / 2;
        }
      }
    }
    let toCorner = 0;
    for (let axis = 0; axis < 3; axis++) {
      const low = tree.boxes[6 * node + axis];
      const high = tree.boxes[6 * node + 3 + axis];
      const center = areas[node] > 0 ? centers[3 * node + axis] / areas[node] : low;
      centers[3 * node + axis] = center;
      toCorner += Math.max(center - low, high - center) ** 2;
    }
    this.radii[node] = Math.sqrt(toCorner);
    this.squaredReaches[node] = Math.sqrt(areas[node] * toCorner);
  }
}

/**
 * The contribution of holes to the winding number. That of an open mesh is the capped mesh's integer minus that of the
 * caps alone, which are few triangles. The two solids differ only where this term exceeds ½.
 */
export class HoleWinding {
  private readonly tree: TriangleTree;
  private readonly winding: WindingField;
  private readonly range: number;

  constructor(caps: Mesh) {
    this.tree = new TriangleTree(caps);
    this.winding = new WindingField(this.tree);
    // An area A at a distance d subtends at most A/d², which is a winding number of ½ at this distance.
    this.range = Math.sqrt(surfaceArea(caps) / (2 * Math.PI));
  }

  at(point: Vector): number {
    return this.winding.at(point);
  }

  excessAt(point: Vector, level: number): number {
    return this.winding.excessAt(point, level);
  }

  /** The radius about a point within which the leak is certainly below ½; not positive near a hole. */
  safeRadius(point: Vector): number {
    return this.tree.isWithin(point, this.range) ? 0 : this.tree.distance(point) - this.range;
  }

  /** Whether the leak may reach ½ anywhere in a ball. */
  mayReachHalf(center: Vector, radius: number): boolean {
    const clear = this.tree.distance(center);
    if (clear - radius > this.range) return false;
    // By Harnack's inequality, a positive harmonic function at most triples within a third of its clear radius.
    return clear < 3 * radius || 3 * Math.abs(this.at(center)) > 0.5;
  }
}

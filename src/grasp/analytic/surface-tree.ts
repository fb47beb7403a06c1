/** Points of a body's surface in a sphere tree, which finds those that are near a part of the hand. */

import { HUGE, LANES } from '../../../engine/kernel/index.ts';
import { distance, type Matrix3, type Vector, vectorAt, ZERO } from '../../../engine/math/vector.ts';
import { MAX_TREE_DEPTH } from '../../../engine/physics/collision/collider.ts';
import { buildTree, SPHERE_COST } from '../../../spherepack/collision/bvh.ts';
import type { SurfacePoint } from '../../../spherepack/geometry/samples.ts';
import { type Bounds, centroidOf } from '../../../spherepack/mesh.ts';

/** Takes a point from a body's frame to the hand's. */
export interface Transform {
  readonly rotation: Matrix3;
  readonly offset: Vector;
}

/** Points that were gathered, with their normals, in the hand's frame. */
export class Points {
  count = 0;
  x = new Float64Array(0);
  y = this.x;
  z = this.x;
  nx = this.x;
  ny = this.x;
  nz = this.x;
  /** Of each among the points of its surface. */
  index = new Int32Array(0);

  /** Leaves none, and room for so many. */
  clear(capacity: number): void {
    this.count = 0;
    if (this.x.length >= capacity) return;
    for (const key of ['x', 'y', 'z', 'nx', 'ny', 'nz'] as const) this[key] = new Float64Array(capacity);
    this.index = new Int32Array(capacity);
  }

  /** Adds one of some others, for which there must be room. */
  take({ x, y, z, nx, ny, nz }: Points, i: number): void {
    const at = this.count++;
    this.x[at] = x[i];
    this.y[at] = y[i];
    this.z[at] = z[i];
    this.nx[at] = nx[i];
    this.ny[at] = ny[i];
    this.nz[at] = nz[i];
  }
}

const LEAF_SIZE = 16;

function sphereAround(vectors: readonly Vector[]): number[] {
  const center = centroidOf(vectors);
  return [...center, vectors.reduce((radius, vector) => Math.max(radius, distance(vector, center)), 0)];
}

const pending = new Int32Array(LANES * MAX_TREE_DEPTH);

export class SurfaceTree {
  /** Six numbers for each point and its normal. They go by leaf, each of which runs from its start to the next one's. */
  private readonly points: Float64Array;
  private readonly starts: Int32Array;
  /** Four for each entry: a sphere around its points. Blocks and children are a `SphereEntry`'s. */
  private readonly spheres: Float64Array;
  private readonly children: Int32Array;

  constructor(
    sample: readonly SurfacePoint[],
    /** In metres, between the points. */
    readonly spacing: number,
  ) {
    const [numbers, starts]: number[][] = [[], [0]];
    const entries = buildTree(
      sample.map(({ point }) => ({ min: point, max: point })),
      {
        leafSize: LEAF_SIZE,
        surfaceCost: SPHERE_COST,
        unused: { sphere: [...ZERO, -HUGE] },
        fit: (members) => ({ sphere: sphereAround(Array.from(members, (member) => sample[member].point)) }),
        leaf(members) {
          for (const member of members) numbers.push(...sample[member].point, ...sample[member].normal);
          return starts.push(numbers.length) - 2;
        },
      },
    );
    this.points = Float64Array.from(numbers);
    this.starts = Int32Array.from(starts);
    this.spheres = Float64Array.from(entries.flatMap(({ sphere }) => sphere));
    this.children = Int32Array.from(entries, ({ child }) => child);
  }

  get size(): number {
    return this.points.length / 6;
  }

  /** In the body's frame. */
  pointAt(index: number): SurfacePoint {
    return { point: vectorAt(this.points, 6 * index), normal: vectorAt(this.points, 6 * index + 3) };
  }

  /** Finds the points within a box of the hand's frame. Most of a score's time is spent here, so it works on scalars. */
  gather({ rotation, offset }: Transform, { min, max }: Bounds, into: Points): void {
    const { points, starts, spheres, children } = this;
    into.clear(this.size);
    const { x: xs, y: ys, z: zs, nx: nxs, ny: nys, nz: nzs, index } = into;
    const xx = rotation[0][0];
    const xy = rotation[0][1];
    const xz = rotation[0][2];
    const yx = rotation[1][0];
    const yy = rotation[1][1];
    const yz = rotation[1][2];
    const zx = rotation[2][0];
    const zy = rotation[2][1];
    const zz = rotation[2][2];
    // The box's centre and half sizes, and the body's origin from that centre.
    const cx = (min[0] + max[0]) / 2;
    const cy = (min[1] + max[1]) / 2;
    const cz = (min[2] + max[2]) / 2;
    const hx = max[0] - cx;
    const hy = max[1] - cy;
    const hz = max[2] - cz;
    const ox = offset[0] - cx;
    const oy = offset[1] - cy;
    const oz = offset[2] - cz;

    let found = 0;
    // The root is alone in block 0, and its children are block 1.
    pending[0] = 1;
    for (let count = 1; count > 0; ) {
      const block = 4 * pending[--count];
      for (let entry = block; entry < block + 4; entry++) {
        const sx = spheres[4 * entry];
        const sy = spheres[4 * entry + 1];
        const sz = spheres[4 * entry + 2];
        const radius = spheres[4 * entry + 3];
        if (Math.abs(xx * sx + xy * sy + xz * sz + ox) > hx + radius) continue;
        if (Math.abs(yx * sx + yy * sy + yz * sz + oy) > hy + radius) continue;
        if (Math.abs(zx * sx + zy * sy + zz * sz + oz) > hz + radius) continue;
        const child = children[entry];
        if (child >= 0) {
          pending[count++] = child;
          continue;
        }
        for (let at = starts[~child], last = starts[~child + 1]; at < last; at += 6) {
          const px = points[at];
          const py = points[at + 1];
          const pz = points[at + 2];
          const y = yx * px + yy * py + yz * pz + oy;
          if (Math.abs(y) > hy) continue;
          const z = zx * px + zy * py + zz * pz + oz;
          if (Math.abs(z) > hz) continue;
          const x = xx * px + xy * py + xz * pz + ox;
          if (Math.abs(x) > hx) continue;
          xs[found] = x + cx;
          ys[found] = y + cy;
          zs[found] = z + cz;
          nxs[found] = xx * points[at + 3] + xy * points[at + 4] + xz * points[at + 5];
          nys[found] = yx * points[at + 3] + yy * points[at + 4] + yz * points[at + 5];
          nzs[found] = zx * points[at + 3] + zy * points[at + 4] + zz * points[at + 5];
          index[found++] = at / 6;
        }
      }
    }
    into.count = found;
  }
}

/** Scalar fields on a regular grid. Nodes have whole coordinates, so lengths are in cells. */

import { add, dot, type Matrix3, scale, subtract, type Vector } from '../../engine/math/vector.ts';

/** A value at each node, x fastest. One that stands for a solid is positive inside, and about the depth there. */
export type Samples = Float32Array;

/** Where a grid lies: its first node, its axes as rows, and its cell in metres. */
export interface Lattice {
  readonly origin: Vector;
  readonly axes: Matrix3;
  readonly spacing: number;
}

export class Grid {
  readonly size: number;
  /** Between the indices of neighbours along each axis. */
  readonly strides: Vector;

  constructor(
    readonly counts: Vector,
    readonly lattice: Lattice,
  ) {
    this.strides = [1, counts[0], counts[0] * counts[1]];
    this.size = this.strides[2] * counts[2];
  }

  /** From metres to cells. */
  locate(point: Vector): Vector {
    const { origin, spacing } = this.lattice;
    return scale(this.turn(subtract(point, origin)), 1 / spacing);
  }

  /** A direction, in the grid's axes. */
  turn(direction: Vector): Vector {
    const { axes } = this.lattice;
    return [dot(axes[0], direction), dot(axes[1], direction), dot(axes[2], direction)];
  }

  /** From cells to metres. */
  place(x: number, y: number, z: number): Vector {
    const { origin, axes, spacing } = this.lattice;
    const along = (i: number): number => spacing * (x * axes[0][i] + y * axes[1][i] + z * axes[2][i]);
    return add(origin, [along(0), along(1), along(2)]);
  }

  visit(visit: (x: number, y: number, z: number, node: number) => void): void {
    const [nx, ny, nz] = this.counts;
    for (let z = 0, node = 0; z < nz; z++)
      for (let y = 0; y < ny; y++) for (let x = 0; x < nx; x++) visit(x, y, z, node++);
  }

  map(valueAt: (x: number, y: number, z: number, node: number) => number): Samples {
    const samples = new Float32Array(this.size);
    this.visit((x, y, z, node) => {
      samples[node] = valueAt(x, y, z, node);
    });
    return samples;
  }

  contains(x: number, y: number, z: number): boolean {
    const { counts } = this;
    return x >= 0 && y >= 0 && z >= 0 && x < counts[0] - 1 && y < counts[1] - 1 && z < counts[2] - 1;
  }

  /** The one nearest to a point that the grid contains. */
  nodeAt(x: number, y: number, z: number): number {
    return Math.round(x) + this.strides[1] * Math.round(y) + this.strides[2] * Math.round(z);
  }

  /** Trilinear interpolation, or `beyond` outside the grid. */
  sample(samples: Samples, x: number, y: number, z: number, beyond: number): number {
    if (!this.contains(x, y, z)) return beyond;
    const row = this.strides[1];
    const layer = this.strides[2];
    const low = (x | 0) + row * (y | 0) + layer * (z | 0);
    const high = low + layer;
    const u = x - (x | 0);
    const v = y - (y | 0);
    const a = samples[low] + u * (samples[low + 1] - samples[low]);
    const b = samples[low + row] + u * (samples[low + row + 1] - samples[low + row]);
    const c = samples[high] + u * (samples[high + 1] - samples[high]);
    const d = samples[high + row] + u * (samples[high + row + 1] - samples[high + row]);
    const below = a + v * (b - a);
    return below + (z - (z | 0)) * (c + v * (d - c) - below);
  }

  /**
   * For each node, the nearest of some points within the grid and its distance. Neighbours pass on theirs along each axis in
   * turn, as in Danielsson's distance transform (1980), which errs by a small part of a cell.
   */
  nearestOf(sites: readonly Vector[]): { nearest: Int32Array; distances: Samples } {
    const { counts, strides, size } = this;
    const flat = Float32Array.from(sites.flat());
    const [nearest, squares] = [new Int32Array(size).fill(-1), new Float32Array(size).fill(Infinity)];
    function offer(site: number, x: number, y: number, z: number, node: number): void {
      if (site < 0 || site === nearest[node]) return;
      const square =
        (flat[3 * site] - x) ** 2 + (flat[3 * site + 1] - y) ** 2 + (flat[3 * site + 2] - z) ** 2;
      if (square >= squares[node]) return;
      nearest[node] = site;
      squares[node] = square;
    }
    sites.forEach((point, site) => {
      if (!this.contains(...point)) return;
      for (let corner = 0; corner < 8; corner++) {
        const x = (point[0] | 0) + (corner & 1);
        const y = (point[1] | 0) + ((corner >> 1) & 1);
        const z = (point[2] | 0) + (corner >> 2);
        offer(site, x, y, z, this.nodeAt(x, y, z));
      }
    });
    const [nx, ny, nz] = counts;
    function pass(x: number, y: number, z: number, node: number, way: number): void {
      if (x + way >= 0 && x + way < nx) offer(nearest[node + way], x, y, z, node);
      if (y + way >= 0 && y + way < ny) offer(nearest[node + way * nx], x, y, z, node);
      if (z + way >= 0 && z + way < nz) offer(nearest[node + way * strides[2]], x, y, z, node);
    }
    for (let round = 0; round < 2; round++) {
      this.visit((x, y, z, node) => pass(x, y, z, node, -1));
      this.visit((x, y, z, node) => pass(nx - 1 - x, ny - 1 - y, nz - 1 - z, size - 1 - node, 1));
    }
    return { nearest, distances: squares.map(Math.sqrt) };
  }

  /** A solid together with all that lies beneath its layers up to `top`. */
  sweptDown(samples: Samples, top = this.counts[2] - 1): Samples {
    const [swept, layer] = [samples.slice(), this.strides[2]];
    for (let node = top * layer - 1; node >= 0; node--)
      swept[node] = Math.max(swept[node], swept[node + layer]);
    return swept;
  }
}

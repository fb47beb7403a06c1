/** The closed surface of a solid that is sampled on a grid. */

import { distance, type Vector } from '../../engine/math/vector.ts';
import type { Mesh } from '../mesh.ts';
import type { Grid, Samples } from './grid.ts';

/** Bit k of a corner's number is its offset along axis k. */
const CORNERS = [0, 1, 2, 3, 4, 5, 6, 7];
const AXES = [0, 1, 2];

/** By the set of a cell's corners that are inside: whether inside or outside would meet there only in an edge or a point. */
const IS_PINCHED = Uint8Array.from({ length: 256 }, (_, inside) => {
  const has = (corner: number): number => (inside >> corner) & 1;
  const isChequered = (a: number, u: number, v: number): boolean =>
    has(a) === has(a ^ u ^ v) && has(a ^ u) === has(a ^ v) && has(a) !== has(a ^ u);
  const isOppositePair = (a: number): boolean => [inside, 255 - inside].includes((1 << a) | (1 << (7 - a)));
  return Number(
    CORNERS.some(
      (a) => isOppositePair(a) || isChequered(a, 1, 2) || isChequered(a, 1, 4) || isChequered(a, 2, 4),
    ),
  );
});

/** In cells: the depth of a node that is taken into the solid, and the height of those on the grid's border. */
const [BARELY, BORDER] = [0.05, -100];

/** Calls `visit` for each cell that the surface crosses, with the set of its corners that are inside. */
function forEachCrossedCell(
  { counts: [nx, ny, nz], strides: [, row, layer] }: Grid,
  samples: Samples,
  visit: (inside: number, node: number, x: number, y: number, z: number) => void,
): void {
  const faceAt = (node: number): number =>
    (samples[node] > 0 ? 1 : 0) |
    (samples[node + row] > 0 ? 4 : 0) |
    (samples[node + layer] > 0 ? 16 : 0) |
    (samples[node + row + layer] > 0 ? 64 : 0);
  for (let z = 0; z < nz - 1; z++)
    for (let y = 0; y < ny - 1; y++)
      for (let x = 0, node = y * row + z * layer, before = faceAt(node); x < nx - 1; x++, node++) {
        const after = faceAt(node + 1);
        const inside = before | (after << 1);
        if (inside !== 0 && inside !== 255) visit(inside, node, x, y, z);
        before = after;
      }
}

/** Adds nodes to the solid until it is well composed (Latecki 1997), which makes its surface a manifold. */
function wellComposed(grid: Grid, given: Samples, offsets: readonly number[]): Samples {
  const [nx, ny, nz] = grid.counts;
  const samples = given.slice();
  for (let z = 0; z < nz; z++)
    for (let y = 0; y < ny; y++) {
      const step = z % (nz - 1) === 0 || y % (ny - 1) === 0 ? 1 : nx - 1;
      for (let x = 0, first = grid.nodeAt(0, y, z); x < nx; x += step)
        samples[first + x] = Math.min(samples[first + x], -BARELY);
    }
  const isOnBorder = (x: number, y: number, z: number, corner: number): boolean =>
    (x + (corner & 1)) % (nx - 1) === 0 ||
    (y + ((corner >> 1) & 1)) % (ny - 1) === 0 ||
    (z + (corner >> 2)) % (nz - 1) === 0;
  for (let hasGrown = true; hasGrown; ) {
    hasGrown = false;
    forEachCrossedCell(grid, samples, (inside, node, x, y, z) => {
      if (!IS_PINCHED[inside]) return;
      const nearness = CORNERS.map((corner) =>
        (inside >> corner) & 1 || isOnBorder(x, y, z, corner)
          ? -Infinity
          : Math.max(BORDER, samples[node + offsets[corner]]),
      );
      samples[node + offsets[nearness.indexOf(Math.max(...nearness))]] = BARELY;
      hasGrown = true;
    });
  }
  return samples;
}

/**
 * Where the samples cross zero, in cells, by surface nets (Gibson 1998): a vertex in each crossed cell, and a quadrilateral
 * around each crossed edge. Marching cubes would make slivers, and marching tetrahedra four times the triangles.
 */
export function isosurfaceOf(grid: Grid, given: Samples): Mesh {
  const { strides } = grid;
  const offsets = CORNERS.map((corner) => grid.nodeAt(corner & 1, (corner >> 1) & 1, corner >> 2));
  const samples = wellComposed(grid, given, offsets);
  const vertexIn = new Int32Array(grid.size);
  const points: Vector[] = [];
  const triangles: number[] = [];

  forEachCrossedCell(grid, samples, (inside, node, x, y, z) => {
    const sum = [0, 0, 0];
    let crossings = 0;
    for (let corner = 0; corner < 7; corner++)
      for (let axis = 0; axis < 3; axis++) {
        const other = corner | (1 << axis);
        if (((inside >> corner) & 1) === ((inside >> other) & 1)) continue;
        const from = samples[node + offsets[corner]];
        sum[0] += corner & 1;
        sum[1] += (corner >> 1) & 1;
        sum[2] += corner >> 2;
        sum[axis] += from / (from - samples[node + offsets[other]]);
        crossings++;
      }
    vertexIn[node] =
      points.push([x + sum[0] / crossings, y + sum[1] / crossings, z + sum[2] / crossings]) - 1;

    // The other three cells around an edge from this cell's first corner have been visited.
    for (const axis of AXES) {
      if ((inside & 1) === ((inside >> (1 << axis)) & 1)) continue;
      const u = strides[(axis + (inside & 1 ? 1 : 2)) % 3];
      const v = strides[(axis + (inside & 1 ? 2 : 1)) % 3];
      const a = vertexIn[node];
      const b = vertexIn[node - u];
      const c = vertexIn[node - u - v];
      const d = vertexIn[node - v];
      if (distance(points[a], points[c]) < distance(points[b], points[d])) triangles.push(a, b, c, a, c, d);
      else triangles.push(a, b, d, b, c, d);
    }
  });
  const vertices = new Float64Array(3 * points.length);
  for (let i = 0; i < points.length; i++) vertices.set(points[i], 3 * i);
  return { vertices, triangles: Uint32Array.from(triangles) };
}

/** From cells to metres. */
export function placeMesh(grid: Grid, { vertices, triangles }: Mesh): Mesh {
  const placed = new Float64Array(vertices.length);
  for (let at = 0; at < placed.length; at += 3)
    placed.set(grid.place(vertices[at], vertices[at + 1], vertices[at + 2]), at);
  return { vertices: placed, triangles };
}

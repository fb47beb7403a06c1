/** Points all over a surface, which test a distance field and from which a surface's point shell is chosen. */

import { add, angleBetween, normalize, scale, type Vector, vectorAt } from '../../engine/math/vector.ts';
import { areaNormalsOf, cornersOf, distanceBetween, type Mesh, triangleCount } from '../mesh.ts';

export interface SurfacePoint {
  readonly point: Vector;
  readonly normal: Vector;
  /** In radians: the half-angle of the cone about that normal which holds those of its triangles. */
  readonly spread: number;
}

const between = (from: Vector, to: Vector, fraction: number): Vector =>
  add(scale(from, 1 - fraction), scale(to, fraction));

/** The vertices in their order, with area-weighted normals, and then points within each triangle longer than `spacing`. */
export function surfacePoints(mesh: Mesh, spacing: number): SurfacePoint[] {
  const [{ vertices, triangles }, areaNormals] = [mesh, areaNormalsOf(mesh)];
  const sums = new Float64Array(mesh.vertices.length);
  const within: SurfacePoint[] = [];
  for (let triangle = 0; triangle < triangleCount(mesh); triangle++) {
    const [a, b, c] = [triangles[3 * triangle], triangles[3 * triangle + 1], triangles[3 * triangle + 2]];
    for (const vertex of [a, b, c])
      for (let axis = 0; axis < 3; axis++) sums[3 * vertex + axis] += areaNormals[3 * triangle + axis];

    // In rows parallel to the longest side, so that a sliver gets one row.
    const sides = [
      distanceBetween(vertices, a, b),
      distanceBetween(vertices, b, c),
      distanceBetween(vertices, c, a),
    ];
    const longest = Math.max(...sides);
    if (longest <= spacing) continue;
    const [corners, weighted] = [cornersOf(mesh, triangle), vectorAt(areaNormals, 3 * triangle)];
    const [start, end, apex] = [0, 1, 2].map((turn) => corners[(sides.indexOf(longest) + turn) % 3]);
    const normal = normalize(weighted);
    const rows = Math.ceil(Math.hypot(...weighted) / longest / spacing);
    for (let row = 0; row < rows; row++) {
      const height = (row + 1 / 3) / rows;
      const [from, to] = [between(start, apex, height), between(end, apex, height)];
      const count = Math.ceil(((1 - height) * longest) / spacing);
      for (let i = 0; i < count; i++)
        within.push({ point: between(from, to, (i + 0.5) / count), normal, spread: 0 });
    }
  }
  const atVertices = Array.from({ length: sums.length / 3 }, (_, i) => ({
    point: vectorAt(mesh.vertices, 3 * i),
    normal: normalize(vectorAt(sums, 3 * i)),
    spread: 0,
  }));
  for (const [corner, vertex] of triangles.entries()) {
    const ofTriangle = vectorAt(areaNormals, corner - (corner % 3));
    const own = atVertices[vertex];
    own.spread = Math.max(own.spread, angleBetween(own.normal, ofTriangle));
  }
  return atVertices.concat(within);
}

/** Evenly spaced points of a surface, among which its corners and edges are sure to be. */

import {
  add,
  distance,
  dot,
  normalize,
  scale,
  subtract,
  type Vector,
  vectorAt,
} from '../../../engine/math/vector.ts';
import { surfacePoints } from '../../../spherepack/collision/surface-points.ts';
import { bisectEdges } from '../../../spherepack/geometry/primitives.ts';
import type { SurfacePoint } from '../../../spherepack/geometry/samples.ts';
import type { Sphere } from '../../../spherepack/geometry/sphere-index.ts';
import { edgesOf, nextCorner, triangleOf } from '../../../spherepack/geometry/topology.ts';
import {
  areaNormalsOf,
  boundsOf,
  centroidOf,
  compact,
  cornersOf,
  diagonalOf,
  keepTriangles,
  type Mesh,
  normalizeAll,
} from '../../../spherepack/mesh.ts';

/** A point stands only for those whose normals are within 40° of its own. Faces that differ by more meet in an edge. */
const MIN_COSINE = Math.cos((40 * Math.PI) / 180);

/** Points are chosen among others that are so many times as close. */
const OVERSAMPLING = 1.5;

/** The part of a mesh within a sphere, and a little more. */
export function partWithin(mesh: Mesh, { center, radius }: Sphere): Mesh {
  let part = mesh;
  for (let longest = diagonalOf(boundsOf(mesh.vertices)); longest > radius / 4; longest /= 2) {
    const cut = bisectEdges(part, longest / 2, Infinity) ?? part;
    const isNear = (triangle: number) =>
      distance(centroidOf(cornersOf(cut, triangle)), center) < radius + longest / 2;
    part = compact(keepTriangles(cut, isNear));
  }
  return part;
}

/** The ends of the convex edges, and then points along them. Each comes with both faces' normals, and the one between. */
function edgePoints(mesh: Mesh, spacing: number): SurfacePoint[] {
  const { vertices, triangles } = mesh;
  const [{ twin }, normals] = [edgesOf(triangles), normalizeAll(areaNormalsOf(mesh))];
  const [ends, along]: SurfacePoint[][] = [[], []];
  const cornerAt = (half: number): Vector => vectorAt(vertices, 3 * triangles[half]);
  for (let half = 0; half < triangles.length; half++) {
    if (twin[half] <= half) continue;
    const [own, other] = [
      vectorAt(normals, 3 * triangleOf(half)),
      vectorAt(normals, 3 * triangleOf(twin[half])),
    ];
    if (dot(own, other) > MIN_COSINE) continue;
    const [from, apex] = [cornerAt(half), cornerAt(nextCorner(nextCorner(twin[half])))];
    if (dot(own, subtract(apex, from)) > 0) continue;
    const span = subtract(cornerAt(nextCorner(half)), from);
    const pieces = Math.max(1, Math.floor(Math.sqrt(dot(span, span)) / spacing));
    for (let i = 0; i <= pieces; i++) {
      const point = add(from, scale(span, i / pieces));
      for (const normal of [own, other, normalize(add(own, other))])
        (i % pieces === 0 ? ends : along).push({ point, normal });
    }
  }
  return ends.concat(along);
}

/** A Poisson-disc sample: each point in turn is kept, unless one that stands for it lies within `spacing`. */
function thinned(points: readonly SurfacePoint[], spacing: number): SurfacePoint[] {
  const cells = new Map<number, SurfacePoint[]>();
  // A disc meets at most two cells along each axis. Cells that share a key only lengthen the search.
  const cellOf = (coordinate: number): number => Math.floor(coordinate / (2 * spacing));
  const keyOf = (x: number, y: number, z: number): number =>
    (x & 1023) | ((y & 1023) << 10) | ((z & 1023) << 20);
  function isCovered({ point: [px, py, pz], normal }: SurfacePoint): boolean {
    for (let corner = 0; corner < 8; corner++) {
      const key = keyOf(
        cellOf(px - spacing) + (corner & 1),
        cellOf(py - spacing) + ((corner >> 1) & 1),
        cellOf(pz - spacing) + (corner >> 2),
      );
      for (const { point, normal: own } of cells.get(key) ?? []) {
        const squared = (point[0] - px) ** 2 + (point[1] - py) ** 2 + (point[2] - pz) ** 2;
        if (squared < spacing * spacing && dot(own, normal) > MIN_COSINE) return true;
      }
    }
    return false;
  }
  return points.filter((candidate) => {
    if (isCovered(candidate)) return false;
    const key = keyOf(cellOf(candidate.point[0]), cellOf(candidate.point[1]), cellOf(candidate.point[2]));
    cells.set(key, [...(cells.get(key) ?? []), candidate]);
    return true;
  });
}

/** No two points with like normals are nearer than `spacing`. Where the surface bends most, they are placed first. */
export function sampleSurface(mesh: Mesh, spacing: number): SurfacePoint[] {
  const smooth = surfacePoints(mesh, spacing / OVERSAMPLING).sort((a, b) => b.spread - a.spread);
  return thinned([...edgePoints(mesh, spacing), ...smooth], spacing);
}

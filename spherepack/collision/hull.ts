import { cross, dot, norm, subtract, type Vector } from '../../engine/math/vector.ts';
import { compact, type Mesh } from '../mesh.ts';

/** A triangle of the hull so far, with the points that lie beyond it. */
class Facet {
  readonly x: number;
  readonly y: number;
  readonly z: number;
  readonly offset: number;
  /** Across the edge from each corner to the next. */
  readonly neighbours: Facet[] = [this, this, this];
  readonly beyond: number[] = [];
  farthest = -1;
  height = -Infinity;
  replaced = false;

  /** `coordinates` are those of all points, in threes. */
  constructor(
    private readonly coordinates: Float64Array,
    readonly corners: readonly [number, number, number],
  ) {
    const along = (corner: number, axis: number): number =>
      coordinates[3 * corners[corner] + axis] - coordinates[3 * corners[0] + axis];
    const x = along(1, 1) * along(2, 2) - along(1, 2) * along(2, 1);
    const y = along(1, 2) * along(2, 0) - along(1, 0) * along(2, 2);
    const z = along(1, 0) * along(2, 1) - along(1, 1) * along(2, 0);
    const factor = 1 / (Math.sqrt(x * x + y * y + z * z) || 1);
    this.x = x * factor;
    this.y = y * factor;
    this.z = z * factor;
    this.offset = this.levelOf(corners[0]);
  }

  private levelOf(point: number): number {
    const { coordinates, x, y, z } = this;
    return x * coordinates[3 * point] + y * coordinates[3 * point + 1] + z * coordinates[3 * point + 2];
  }

  heightOf(point: number): number {
    return this.levelOf(point) - this.offset;
  }
}

function highest(points: readonly Vector[], score: (point: Vector) => number): number {
  let [best, most] = [0, -Infinity];
  for (let i = 0; i < points.length; i++) {
    const value = score(points[i]);
    if (!(value > most)) continue;
    best = i;
    most = value;
  }
  return best;
}

/** Four points that span much of the volume, ordered so that the first three face away from the last. */
function firstTetrahedron(points: readonly Vector[]): number[] {
  const a = highest(points, norm);
  const from = (point: Vector): Vector => subtract(point, points[a]);
  const b = highest(points, (point) => norm(from(point)));
  const edge = from(points[b]);
  const c = highest(points, (point) => norm(cross(from(point), edge)));
  const normal = cross(edge, from(points[c]));
  const d = highest(points, (point) => Math.abs(dot(from(point), normal)));
  return dot(from(points[d]), normal) > 0 ? [a, c, b, d] : [a, b, c, d];
}

/** Gives a point to the facet that it is highest above, and forgets it if it is inside. */
function assign(point: number, facets: readonly Facet[], rounding: number): void {
  let best = facets[0];
  let height = 0;
  for (let i = 0; i < facets.length; i++) {
    const above = facets[i].heightOf(point);
    if (!(above > height)) continue;
    best = facets[i];
    height = above;
  }
  if (height <= rounding) return;
  best.beyond.push(point);
  if (!(height > best.height)) return;
  best.farthest = point;
  best.height = height;
}

function coordinatesOf(points: readonly Vector[]): Float64Array {
  const coordinates = new Float64Array(3 * points.length);
  for (let i = 0; i < coordinates.length; i++) coordinates[i] = points[(i / 3) | 0][i % 3];
  return coordinates;
}

/** The corners of a tetrahedron's faces, and the face across each edge. */
const TETRAHEDRON = [
  { corners: [0, 1, 2], neighbours: [1, 2, 3] },
  { corners: [1, 0, 3], neighbours: [0, 3, 2] },
  { corners: [2, 1, 3], neighbours: [0, 1, 3] },
  { corners: [0, 2, 3], neighbours: [0, 2, 1] },
];

/**
 * The convex hull, with enough vertices that no point lies more than `tolerance` beyond any of its faces: Quickhull
 * (Barber, Dobkin and Huhdanpaa 1996), stopped early. Hull libraries cannot stop, and a scan's full hull has
 * several times as many vertices.
 */
function quickhull(points: readonly Vector[], tolerance: number): { chosen: Set<number>; facets: Facet[] } {
  const coordinates = coordinatesOf(points);
  const first = firstTetrahedron(points);
  const size = norm(subtract(points[first[0]], points[first[1]]));
  const rounding = 1e-10 * size;
  const least = Math.max(tolerance, 10 * rounding);
  const chosen = new Set(first);

  let facets = TETRAHEDRON.map(
    ({ corners: [a, b, c] }) => new Facet(coordinates, [first[a], first[b], first[c]]),
  );
  TETRAHEDRON.forEach(({ neighbours }, i) => {
    facets[i].neighbours.splice(0, 3, ...neighbours.map((face) => facets[face]));
  });
  for (let point = 0; point < points.length; point++) assign(point, facets, rounding);

  /** By vertex of the horizon: the new facet whose base starts there. */
  const startingAt = new Map<number, Facet>();

  function addFarthestPointOf(facet: Facet): void {
    const apex = facet.farthest;
    const visible = [facet];
    const cone: Facet[] = [];
    facet.replaced = true;
    for (const seen of visible) {
      for (let edge = 0; edge < 3; edge++) {
        const neighbour = seen.neighbours[edge];
        if (neighbour.replaced) continue;
        if (neighbour.heightOf(apex) > rounding) {
          neighbour.replaced = true;
          visible.push(neighbour);
          continue;
        }
        const to = seen.corners[(edge + 1) % 3];
        const added = new Facet(coordinates, [seen.corners[edge], to, apex]);
        added.neighbours[0] = neighbour;
        neighbour.neighbours[neighbour.corners.indexOf(to)] = added;
        startingAt.set(seen.corners[edge], added);
        cone.push(added);
      }
    }
    for (const added of cone) {
      const next = startingAt.get(added.corners[1]) ?? added;
      added.neighbours[1] = next;
      next.neighbours[2] = added;
      facets.push(added);
    }
    chosen.add(apex);
    for (const seen of visible)
      for (const point of seen.beyond.splice(0))
        if (point !== apex && cone.length > 0) assign(point, cone, rounding);
  }

  // Far points first: a point taken too early is often not needed in the end.
  for (let bar = size; bar > least; ) {
    bar = Math.max(least, bar * 0.8);
    for (const facet of facets) if (!facet.replaced && facet.height > bar) addFarthestPointOf(facet);
    facets = facets.filter(({ replaced }) => !replaced);
  }
  return { chosen, facets };
}

export const hullVertices = (points: readonly Vector[], tolerance: number): Vector[] =>
  [...quickhull(points, tolerance).chosen].map((index) => points[index]);

/** It encloses no volume if the points lie in a plane. */
export const hullMesh = (points: readonly Vector[], tolerance: number): Mesh =>
  compact({
    vertices: coordinatesOf(points),
    triangles: Uint32Array.from(quickhull(points, tolerance).facets.flatMap(({ corners }) => corners)),
  });

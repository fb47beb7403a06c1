/** Mesh simplification by meshoptimizer, with a check of its error. */

import { MeshoptSimplifier } from 'meshoptimizer/simplifier';
import { add, distance, dot, scale, type Vector, vectorAt } from '../engine/math/vector.ts';
import { edgesOf, nextCorner, triangleOf } from './geometry/topology.ts';
import { TriangleTree } from './geometry/triangle-tree.ts';
import { firstOccurrences } from './hash.ts';
import {
  aboutOrigin,
  areaNormal,
  boundsOf,
  centerOf,
  centroidOf,
  cornersOf,
  diagonalOf,
  type Mesh,
  resolutionOf,
  type Triangle,
  triangleCount,
  widthOf,
  withTriangles,
} from './mesh.ts';

/** The error allowed to the simplifier, against the tolerance. Its estimate is a mean, which peaks exceed. */
const ERROR_SHARE = 0.75;
/** Locking a vertex shifts the collapses around it, which can make new faults. If they persist, the error shrinks. */
const ATTEMPTS_BEFORE_TIGHTENING = 6;
const TIGHTENING = 0.85;
/** After this many attempts the original is kept. */
const ATTEMPTS = 24;
/**
 * A result that keeps more than `WORTHWHILE` of the triangles is not worth many attempts. Beyond the usual number, each
 * locks `GROWTH` times as many vertices around a fault as the last.
 */
const [WORTHWHILE, USUAL_ATTEMPTS, GROWTH] = [0.7, 3, 8];
const NO_ATTRIBUTES = new Float32Array();

/** The simplifier works in single precision, and the origin may be far away. */
function centeredVertices(mesh: Mesh): Float32Array {
  return new Float32Array(aboutOrigin(mesh, centerOf(boundsOf(mesh.vertices))).vertices);
}

/**
 * Fewer triangles by the simplifier's own estimate, uninspected: as few as an `error` in metres allows, and if that
 * leaves more than `most`, as near to that number as it can get.
 */
export async function simplifyRoughly(mesh: Mesh, error: number, most: number): Promise<Mesh> {
  await MeshoptSimplifier.ready;
  const centered = centeredVertices(mesh);
  const attempt = (count: number, limit: number): Uint32Array =>
    MeshoptSimplifier.simplify(mesh.triangles, centered, 3, 3 * count, limit, ['ErrorAbsolute'])[0];
  const within = attempt(0, error);
  const triangles = within.length > 3 * most ? attempt(most, diagonalOf(boundsOf(mesh.vertices))) : within;
  return { vertices: mesh.vertices, triangles };
}

/**
 * Fewer triangles over the same vertices, within `tolerance` of the mesh both ways. The simplifier only estimates its
 * error, so each result is inspected, and the next attempt must keep the vertices around every fault. `kept` has a 1
 * for each vertex that must stay in any case.
 */
export async function simplify(mesh: Mesh, tolerance: number, kept?: Uint8Array): Promise<Mesh> {
  await MeshoptSimplifier.ready;
  const centered = centeredVertices(mesh);
  const tree = new TriangleTree(mesh);
  const checker = new ErrorChecker(tree, tolerance);
  const { twin } = edgesOf(mesh.triangles);
  const isLocked = kept?.slice() ?? new Uint8Array(centered.length / 3);

  for (let attempt = 0, count = 0; attempt < ATTEMPTS; attempt++) {
    const error = ERROR_SHARE * tolerance * TIGHTENING ** Math.max(0, attempt - ATTEMPTS_BEFORE_TIGHTENING);
    const [triangles] = MeshoptSimplifier.simplifyWithAttributes(
      mesh.triangles,
      centered,
      3,
      NO_ATTRIBUTES,
      0,
      [],
      isLocked,
      0,
      error,
      ['ErrorAbsolute', 'LockBorder'],
    );
    const coarse = { vertices: mesh.vertices, triangles };
    const faults = checker.faultsOf(coarse);
    if (faults.length === 0) return coarse;
    const isWorthCare = triangles.length < WORTHWHILE * mesh.triangles.length;
    count = isWorthCare || attempt < USUAL_ATTEMPTS ? count + 1 : count * GROWTH;
    const toLock = faults.flatMap((fault) => freeVerticesNear(fault, count, tree, twin, isLocked));
    for (const vertex of toLock) isLocked[vertex] = 1;
  }
  return mesh;
}

/** About the nearest `count` vertices that are not locked, found by spreading over the surface from a point. */
function freeVerticesNear(
  point: Vector,
  count: number,
  tree: TriangleTree,
  twin: Uint32Array,
  isLocked: Uint8Array,
): number[] {
  const { vertices, triangles } = tree.mesh;
  tree.distance(point);
  const reached = new Set([tree.nearest]);
  const free = new Set<number>();
  for (const triangle of reached) {
    if (free.size >= count) break;
    for (let half = 3 * triangle; half < 3 * triangle + 3; half++) {
      if (!isLocked[triangles[half]]) free.add(triangles[half]);
      reached.add(triangleOf(twin[half]));
    }
  }
  const away = (vertex: number) => distance(point, vectorAt(vertices, 3 * vertex));
  return [...free].sort((a, b) => away(a) - away(b)).slice(0, count);
}

/** A point of the coarse mesh, with the fine triangle nearest to it. */
interface NearestSample {
  readonly point: Vector;
  readonly nearest: number;
}

/** Edges are bisected no finer than this fraction of the tolerance. */
const FINEST_STEP = 0.1;

/**
 * Finds where a simplified mesh departs from its original, over the same vertices. The gap between two sheets of
 * triangles peaks at a vertex of one or where their edges cross, so it checks every original vertex against the
 * coarse mesh, and the whole length of every coarse edge against the original.
 */
class ErrorChecker {
  private readonly fine: TriangleTree;
  private readonly tolerance: number;
  private readonly resolution: number;
  /** For each vertex: a fine triangle that has it as a corner, and whether it lies on an open edge or a junction. */
  private readonly triangleAt: Uint32Array;
  private readonly isIrregular: Uint8Array;
  /**
   * The triangles known to be within tolerance, beginning with the original's. Successive attempts have most in common.
   */
  private verified: Mesh;
  /** The last attempt's triangles, and by vertex the one of them that was near it, or −1. */
  private covered: { readonly triangles: Uint32Array; readonly by: Int32Array };

  constructor(tree: TriangleTree, tolerance: number) {
    const fine = tree.mesh;
    this.fine = tree;
    this.verified = fine;
    this.tolerance = tolerance;
    this.resolution = resolutionOf(fine);
    this.triangleAt = new Uint32Array(fine.vertices.length / 3);
    this.isIrregular = new Uint8Array(this.triangleAt.length);
    this.covered = { triangles: new Uint32Array(), by: new Int32Array(this.triangleAt.length).fill(-1) };
    const { edgeOf, valence } = edgesOf(fine.triangles);
    fine.triangles.forEach((vertex, half) => {
      this.triangleAt[vertex] = Math.floor(half / 3);
      if (valence[edgeOf[half]] === 2) return;
      this.isIrregular[vertex] = 1;
      this.isIrregular[fine.triangles[nextCorner(half)]] = 1;
    });
  }

  /** The points at which the coarse mesh exceeds the tolerance, about one for each such triangle. */
  faultsOf(coarse: Mesh): Vector[] {
    const faults = this.distantVertices(coarse);
    const { triangles } = coarse;
    const { edgeOf, valence } = edgesOf(triangles);
    const edgeFaults = new Map<number, Vector | undefined>();
    const faultOnEdge = (edge: number) => {
      const [from, to] = [triangles[edge], triangles[nextCorner(edge)]];
      if (!edgeFaults.has(edge))
        edgeFaults.set(edge, this.faultBetween(this.sampleAt(from), this.sampleAt(to)));
      return edgeFaults.get(edge);
    };

    const known = triangleCount(this.verified);
    const first = firstOccurrences(withTriangles(this.verified, triangles).triangles, 3);
    const passed: number[] = [];
    for (let triangle = 0, at = 0; at < triangles.length; triangle++, at += 3) {
      if (first[known + triangle] < known) continue;
      const fault =
        faultOnEdge(edgeOf[at]) ??
        faultOnEdge(edgeOf[at + 1]) ??
        faultOnEdge(edgeOf[at + 2]) ??
        this.faultWithin(cornersOf(coarse, triangle));
      if (fault === undefined) passed.push(triangles[at], triangles[at + 1], triangles[at + 2]);
      else faults.push(fault);
    }
    this.verified = withTriangles(this.verified, passed);

    // A collapse must not pinch two sheets together.
    valence.forEach((count, edge) => {
      if (count === 0 || count === 2) return;
      const ends = [triangles[edge], triangles[nextCorner(edge)]];
      if (ends.every((vertex) => this.isIrregular[vertex])) return;
      faults.push(centroidOf(ends.map((vertex) => this.pointOf(vertex))));
    });
    return faults;
  }

  private pointOf(vertex: number): Vector {
    return vectorAt(this.fine.mesh.vertices, 3 * vertex);
  }

  /** For each coarse triangle, the farthest of the original vertices that it leaves too far behind. */
  private distantVertices(coarse: Mesh): Vector[] {
    const tree = new TriangleTree(coarse);
    const isKept = new Uint8Array(this.triangleAt.length);
    for (const vertex of coarse.triangles) isKept[vertex] = 1;
    const farthest = new Map<number, { point: Vector; gap: number }>();
    const by = this.coverCarriedTo(coarse);
    for (let vertex = 0, last = 0; vertex < isKept.length; vertex++) {
      if (isKept[vertex] || by[vertex] >= 0) continue;
      const point = this.pointOf(vertex);
      let gap = tree.distanceTo(last, point);
      if (!(gap <= this.tolerance)) {
        gap = tree.distance(point);
        last = tree.nearest;
      }
      if (gap <= this.tolerance) by[vertex] = last;
      else if (gap > (farthest.get(last)?.gap ?? 0)) farthest.set(last, { point, gap });
    }
    this.covered = { triangles: coarse.triangles, by };
    return [...farthest.values()].map(({ point }) => point);
  }

  /** For each vertex: the triangle that was near it in the last attempt, as this one numbers it, or −1 if it is gone. */
  private coverCarriedTo(coarse: Mesh): Int32Array {
    const count = triangleCount(coarse);
    const first = firstOccurrences(withTriangles(coarse, this.covered.triangles).triangles, 3);
    return this.covered.by.map((old) => (old >= 0 && first[count + old] < count ? first[count + old] : -1));
  }

  private sampleAt(vertex: number): NearestSample {
    return { point: this.pointOf(vertex), nearest: this.triangleAt[vertex] };
  }

  /** The distance to one triangle is convex, so a segment is within tolerance if both its ends are near the same one. */
  private faultBetween(start: NearestSample, end: NearestSample): Vector | undefined {
    const { fine, tolerance } = this;
    if (fine.distanceTo(start.nearest, end.point) <= tolerance) return undefined;
    if (fine.distanceTo(end.nearest, start.point) <= tolerance) return undefined;
    const point = scale(add(start.point, end.point), 0.5);
    if (distance(start.point, end.point) < FINEST_STEP * tolerance) return point;
    if (fine.distance(point, tolerance) === tolerance) return point;
    const middle = { point, nearest: fine.nearest };
    return this.faultBetween(start, middle) ?? this.faultBetween(middle, end);
  }

  /**
   * Finds a needle, or a triangle that bridges a hollow. One that faces against the nearest part of the original
   * has flipped, or is more than half-way through a thin wall.
   */
  private faultWithin(corners: Triangle): Vector | undefined {
    const center = centroidOf(corners);
    if (widthOf(corners) <= this.resolution / 2) return center;
    const normal = areaNormal(corners);
    const isOutOfTolerance = (point: Vector) =>
      this.fine.distance(point, this.tolerance) === this.tolerance ||
      dot(normal, areaNormal(cornersOf(this.fine.mesh, this.fine.nearest))) <= 0;
    return [center, ...corners.map((corner) => centroidOf([center, corner]))].find(isOutOfTolerance);
  }
}

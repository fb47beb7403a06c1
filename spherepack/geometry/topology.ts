/** Half-edges, connected patches, boundary loops, and the triangulation of polygons. */

import earcut from 'earcut';
import { add, dot, normalize, subtract, type Vector, vectorAt, ZERO } from '../../engine/math/vector.ts';
import { areaNormal, type Mesh } from '../mesh.ts';
import { frameAbout } from './samples.ts';

/**
 * Which triangles meet where. Half-edge h runs from corner h of the index list to the next corner of the same
 * triangle. An edge is named by the first half-edge that lies on it.
 */
export interface Edges {
  /** For each half-edge. */
  readonly edgeOf: Uint32Array;
  /** For each half-edge: another on the same edge, in a ring through all of them. */
  readonly twin: Uint32Array;
  /** For each edge: how many triangles meet there. */
  readonly valence: Uint32Array;
  /** For each edge: half-edges that run the way of the first, less those against it. 0 where the surface is closed. */
  readonly balance: Int32Array;
}

type DirectedEdge = readonly [from: number, to: number];

export const nextCorner = (corner: number): number => (corner % 3 === 2 ? corner - 2 : corner + 1);
export const triangleOf = (corner: number): number => (corner / 3) | 0;

/** For each half-edge, the first between the same two vertices. */
function firstHalfEdges(triangles: Uint32Array): Uint32Array {
  const first = new Uint32Array(triangles.length);
  const bits = Math.ceil(Math.log2(1.5 * triangles.length + 2));
  // An open-addressed table of half-edges, counted from 1.
  const table = new Uint32Array(2 ** bits);
  for (let half = 0; half < triangles.length; half++) {
    const low = Math.min(triangles[half], triangles[nextCorner(half)]);
    const high = Math.max(triangles[half], triangles[nextCorner(half)]);
    let slot = Math.imul(Math.imul(low, 0x85ebca6b) ^ high, 0x9e3779b1) >>> (32 - bits);
    for (; table[slot] > 0; slot = (slot + 1) & (table.length - 1)) {
      const from = triangles[table[slot] - 1];
      const to = triangles[nextCorner(table[slot] - 1)];
      if (from + to === low + high && (from === low || to === low)) break;
    }
    if (table[slot] === 0) table[slot] = half + 1;
    first[half] = table[slot] - 1;
  }
  return first;
}

/** Most stages of repair change nothing, so the same triangles are asked about again and again. */
let last: { readonly triangles: Uint32Array; readonly edges: Edges } | undefined;

function areEqual(a: Uint32Array, b: Uint32Array): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return at === a.length && at === b.length;
}

export function edgesOf(triangles: Uint32Array): Edges {
  if (!last || !areEqual(last.triangles, triangles))
    last = { triangles: triangles.slice(), edges: findEdges(triangles) };
  return last.edges;
}

function findEdges(triangles: Uint32Array): Edges {
  const edgeOf = firstHalfEdges(triangles);
  const twin = edgeOf.slice();
  const valence = new Uint32Array(triangles.length);
  const balance = new Int32Array(triangles.length);
  for (let half = 0; half < triangles.length; half++) {
    const edge = edgeOf[half];
    twin[half] = twin[edge];
    twin[edge] = half;
    valence[edge]++;
    balance[edge] += triangles[half] === triangles[edge] ? 1 : -1;
  }
  return { edgeOf, twin, valence, balance };
}

/** The half-edges that are lacking for the surface to be closed. */
export function missingEdges(triangles: Uint32Array): DirectedEdge[] {
  const missing: DirectedEdge[] = [];
  const { balance } = edgesOf(triangles);
  for (let edge = 0; edge < balance.length; edge++) {
    const excess = balance[edge];
    if (excess === 0) continue;
    const [from, to] = [triangles[edge], triangles[nextCorner(edge)]];
    if (from === to) continue;
    for (let copy = 0; copy < Math.abs(excess); copy++) missing.push(excess > 0 ? [to, from] : [from, to]);
  }
  return missing;
}

/** Chains edges into loops that visit no vertex twice. As many edges must leave each vertex as reach it. */
export function loopsOf(edges: readonly DirectedEdge[]): number[][] {
  const exits = new Map<number, number[]>();
  for (const [from, to] of edges) {
    if (!exits.get(from)?.push(to)) exits.set(from, [to]);
  }
  const loops: number[][] = [];
  for (const start of exits.keys()) {
    const path = [start];
    const indexOf = new Map([[start, 0]]);
    for (let next = exits.get(start)?.pop(); next !== undefined; next = exits.get(next)?.pop()) {
      const index = indexOf.get(next);
      if (index !== undefined) {
        const loop = path.splice(index);
        for (const vertex of loop) indexOf.delete(vertex);
        loops.push(loop);
      }
      indexOf.set(next, path.push(next) - 1);
    }
  }
  return loops;
}

/** Groups of triangles, each reached from its first across edges that a test lets through. */
interface Patches {
  readonly members: readonly (readonly number[])[];
  readonly patchOf: Int32Array;
  /** For each triangle: 1 if it must be flipped to agree with the first of its patch. */
  readonly disagrees: Uint8Array;
}

/** Finds connected components by flood fill. By default it crosses the edges at which exactly two triangles meet. */
export function patchesOf(
  { triangles }: Mesh,
  { edgeOf, twin, valence }: Edges,
  canCross = (edge: number): boolean => valence[edge] === 2,
): Patches {
  const patchOf = new Int32Array(triangles.length / 3).fill(-1);
  const disagrees = new Uint8Array(patchOf.length);
  const members: number[][] = [];
  for (let seed = 0; seed < patchOf.length; seed++) {
    if (patchOf[seed] >= 0) continue;
    const reached = [seed];
    patchOf[seed] = members.length;
    for (const triangle of reached) {
      for (let half = 3 * triangle; half < 3 * triangle + 3; half++) {
        const neighbour = triangleOf(twin[half]);
        if (patchOf[neighbour] >= 0 || !canCross(edgeOf[half])) continue;
        patchOf[neighbour] = members.length;
        // Neighbours agree when they run along their common edge in opposite directions.
        disagrees[neighbour] = disagrees[triangle] ^ Number(triangles[half] === triangles[twin[half]]);
        reached.push(neighbour);
      }
    }
    members.push(reached);
  }
  return { members, patchOf, disagrees };
}

/** The given triangles, over the same vertices. */
export function patchMesh({ vertices, triangles }: Mesh, members: readonly number[]): Mesh {
  const picked = new Uint32Array(3 * members.length);
  for (let i = 0; i < members.length; i++)
    for (let corner = 0; corner < 3; corner++) picked[3 * i + corner] = triangles[3 * members[i] + corner];
  return { vertices, triangles: picked };
}

/** The half-edges along which a patch ends: those on edges that it uses an odd number of times. */
export function borderOf(members: readonly number[], { edgeOf, valence }: Edges): number[] {
  const odd = new Map<number, number>();
  for (const triangle of members) {
    for (let half = 3 * triangle; half < 3 * triangle + 3; half++) {
      if (valence[edgeOf[half]] !== 2 && !odd.delete(edgeOf[half])) odd.set(edgeOf[half], half);
    }
  }
  return [...odd.values()];
}

/** Indices of vertices, in order around a polygon. */
export type Loop = readonly number[];

/** The normal of a polygon, with twice its projected area as its length. It need not be flat. */
export function loopNormal(vertices: ArrayLike<number>, loop: Loop): Vector {
  const corner = (index: number) => vectorAt(vertices, 3 * loop[index]);
  let normal = ZERO;
  for (let index = 2; index < loop.length; index++) {
    normal = add(normal, areaNormal([corner(0), corner(index - 1), corner(index)]));
  }
  return normal;
}

function fan(loop: Loop): number[] {
  return loop.slice(2).flatMap((vertex, index) => [loop[0], loop[index + 1], vertex]);
}

/**
 * Triangles whose boundary is exactly the outline and its holes, which run the other way round. The polygon may be
 * concave or non-planar.
 */
export function triangulate(
  vertices: ArrayLike<number>,
  outline: Loop,
  holeLoops: readonly Loop[] = [],
): number[] {
  const normal = normalize(loopNormal(vertices, outline));
  if (holeLoops.length === 0 && isConvex(vertices, outline, normal)) return fan(outline);

  const loops = [outline, ...holeLoops];
  const corners = loops.flat();
  const [across, up] = frameAbout(normal);
  const origin = vectorAt(vertices, 3 * outline[0]);
  const flat = corners.flatMap((vertex) => {
    const offset = subtract(vectorAt(vertices, 3 * vertex), origin);
    return [dot(offset, across), dot(offset, up)];
  });

  const holeStarts = holeLoops.map((_, hole) => loops.slice(0, hole + 1).flat().length);
  // Earcut's triangles run anticlockwise in the plane, as the outline does about its own normal.
  const triangles = earcut(flat, holeStarts).map((corner) => corners[corner]);

  // Earcut skips corners on straight runs and gives up on tangles; the neighbouring faces still use those edges.
  const reversed = loops.flatMap((loop) => fan(loop.toReversed()));
  const gaps = loopsOf(missingEdges(Uint32Array.from([...triangles, ...reversed])));
  return triangles.concat(gaps.flatMap(fan));
}

function isConvex(vertices: ArrayLike<number>, loop: Loop, normal: Vector): boolean {
  const corner = (index: number) => vectorAt(vertices, 3 * loop[index % loop.length]);
  return loop.every((_, at) => dot(areaNormal([corner(at), corner(at + 1), corner(at + 2)]), normal) > 0);
}

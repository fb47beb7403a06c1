/** Mesh repair: welding vertices, removing duplicate faces, orienting shells and capping holes. */

import { add, dot, norm, normalize, scale, subtract, type Vector, vectorAt } from '../engine/math/vector.ts';
import { SKEW, surfaceSampler } from './geometry/samples.ts';
import {
  borderOf,
  type Edges,
  edgesOf,
  type Loop,
  loopNormal,
  loopsOf,
  missingEdges,
  patchesOf,
  patchMesh,
  triangleOf,
  triangulate,
} from './geometry/topology.ts';
import { TriangleTree } from './geometry/triangle-tree.ts';
import { WindingField } from './geometry/winding.ts';
import { firstOccurrences, wordsOf } from './hash.ts';
import { momentsOf } from './mass.ts';
import {
  areaNormal,
  areaOf,
  centroidOf,
  compact,
  cornersOf,
  distanceBetween,
  keepTriangles,
  type Mesh,
  resolutionOf,
  surfaceArea,
  triangleCount,
} from './mesh.ts';
import { indices } from './util.ts';

/** Merges vertices that lie within the mesh's resolution, and drops the triangles that collapse. */
export function weld(mesh: Mesh): Mesh {
  const distinct = mergeVertices(mesh, firstOccurrences(wordsOf(mesh.vertices), 6));
  return mergeVertices(distinct, closeNeighbours(distinct.vertices, resolutionOf(distinct)));
}

/** Replaces each vertex by the one that stands for it, and drops the triangles that collapse. */
export function mergeVertices(mesh: Mesh, replacement: Uint32Array): Mesh {
  const triangles = new Uint32Array(mesh.triangles.length);
  for (let corner = 0; corner < triangles.length; corner++)
    triangles[corner] = replacement[mesh.triangles[corner]];
  const hasThreeCorners = (triangle: number) => {
    const at = 3 * triangle;
    return (
      triangles[at] !== triangles[at + 1] &&
      triangles[at] !== triangles[at + 2] &&
      triangles[at + 1] !== triangles[at + 2]
    );
  };
  return compact(keepTriangles({ vertices: mesh.vertices, triangles }, hasThreeCorners));
}

/** For each vertex, the one that stands for it. A sweep along one direction has no cell walls to fall between. */
function closeNeighbours(vertices: Float64Array, tolerance: number): Uint32Array {
  const replacement = indices(vertices.length / 3);
  const depth = new Float64Array(replacement.length);
  for (let vertex = 0; vertex < depth.length; vertex++)
    for (let axis = 0; axis < 3; axis++) depth[vertex] += vertices[3 * vertex + axis] * SKEW[axis];
  const order = replacement.toSorted((a, b) => depth[a] - depth[b]);
  for (let index = 0; index < order.length; index++) {
    const vertex = order[index];
    for (let back = index - 1; back >= 0 && depth[vertex] - depth[order[back]] <= tolerance; back--) {
      if (distanceBetween(vertices, vertex, order[back]) > tolerance) continue;
      replacement[vertex] = replacement[order[back]];
      break;
    }
  }
  return replacement;
}

/** A mesh, with how often each of its triangles was given. */
interface CountedMesh extends Mesh {
  readonly copies: Uint32Array;
}

/**
 * Keeps one copy of a face that was given several times, whichever way round, and none of a wall between
 * two shells that touch. `doubled` counts the faces of the first kind.
 */
export function removeDuplicates(mesh: Mesh): { mesh: Mesh; doubled: number } {
  let counted = mergeEqualTriangles(mesh);
  if (edgesOf(counted.triangles).valence.some((valence) => valence > 2)) {
    counted = dropWalls(mergeEqualPolygons(counted));
  }
  const { vertices, triangles, copies } = counted;
  return { mesh: { vertices, triangles }, doubled: copies.filter((count) => count > 1).length };
}

/** Drops the triangles that have no copies left. */
const withCopies = (mesh: Mesh, copies: Uint32Array): CountedMesh =>
  copies.includes(0)
    ? {
        ...keepTriangles(mesh, (triangle) => copies[triangle] > 0),
        copies: copies.filter((count) => count > 0),
      }
    : { ...mesh, copies };

function mergeEqualTriangles(mesh: Mesh): CountedMesh {
  const sorted = mesh.triangles.slice();
  for (let at = 0; at < sorted.length; at += 3) {
    const sum = sorted[at] + sorted[at + 1] + sorted[at + 2];
    const low = Math.min(sorted[at], sorted[at + 1], sorted[at + 2]);
    const high = Math.max(sorted[at], sorted[at + 1], sorted[at + 2]);
    sorted[at] = low;
    sorted[at + 1] = sum - low - high;
    sorted[at + 2] = high;
  }
  const copies = new Uint32Array(triangleCount(mesh));
  for (const first of firstOccurrences(sorted, 3)) copies[first]++;
  return withCopies(mesh, copies);
}

/** Merges flat patches with the same border: one polygon, split along different diagonals. */
function mergeEqualPolygons(mesh: CountedMesh): CountedMesh {
  const edges = edgesOf(mesh.triangles);
  const resolution = resolutionOf(mesh);
  const copies = mesh.copies.slice();
  const byBorder = new Map<string, readonly number[]>();
  for (const members of patchesOf(mesh, edges).members) {
    const border = borderOf(members, edges).map((half) => edges.edgeOf[half]);
    if (border.length === 0 || !isFlat(patchMesh(mesh, members), resolution)) continue;
    const key = border.sort((a, b) => a - b).join();
    const original = byBorder.get(key);
    if (original === undefined) {
      byBorder.set(key, members);
      continue;
    }
    for (const triangle of original) copies[triangle] += mesh.copies[members[0]];
    for (const triangle of members) copies[triangle] = 0;
  }
  return withCopies(mesh, copies);
}

function isFlat(patch: Mesh, tolerance: number): boolean {
  const first = cornersOf(patch, 0);
  const normal = normalize(areaNormal(first));
  return patch.triangles.every(
    (vertex) => Math.abs(dot(subtract(vectorAt(patch.vertices, 3 * vertex), first[0]), normal)) <= tolerance,
  );
}

/**
 * Each of two touching shells brings a copy of the wall between them, and a fin on a scan has a face for each
 * side. Either is an open patch that was given more often than the least given part of its body, and no less
 * often than its neighbours.
 */
function dropWalls(mesh: CountedMesh): CountedMesh {
  const edges = edgesOf(mesh.triangles);
  const fewestCopies = (members: readonly number[]) =>
    members.reduce((fewest, triangle) => Math.min(fewest, mesh.copies[triangle]), Infinity);
  const patches = patchesOf(mesh, edges);
  const bodies = patchesOf(mesh, edges, () => true);
  const patchCopies = patches.members.map(fewestCopies);
  const bodyCopies = bodies.members.map(fewestCopies);

  const copies = mesh.copies.slice();
  patches.members.forEach((members, patch) => {
    if (patchCopies[patch] === bodyCopies[bodies.patchOf[members[0]]]) return;
    const isOutnumbered = (half: number) => {
      for (let other = edges.twin[half]; other !== half; other = edges.twin[other]) {
        if (patchCopies[patches.patchOf[triangleOf(other)]] > patchCopies[patch]) return true;
      }
      return false;
    };
    const border = borderOf(members, edges);
    if (border.length === 0 || border.some(isOutnumbered)) return;
    for (const triangle of members) copies[triangle] = 0;
  });
  return withCopies(mesh, copies);
}

/** The most points at which a shell is probed. */
const PROBES = 32;
/** A winding number below this is negative beyond doubt. */
const NEGATIVE = -0.05;

interface Oriented {
  readonly mesh: Mesh;
  /** How many triangles were flipped. */
  readonly flipped: number;
  readonly shells: number;
}

/** Turns every triangle to face out of the solid. The walls of a cavity go on facing into the cavity. */
export function orient(given: Mesh): Oriented {
  const mesh = { vertices: given.vertices, triangles: given.triangles.slice() };
  agreeWithNeighbours(mesh);
  const edges = edgesOf(mesh.triangles);
  const shells = shellsOf(mesh, edges);
  for (const shell of invertedShells(mesh, edges, shells)) for (const triangle of shell) flip(mesh, triangle);
  const moved = mesh.triangles.filter((vertex, corner) => vertex !== given.triangles[corner]);
  return { mesh, flipped: moved.length / 2, shells: shells.length };
}

function flip({ triangles }: Mesh, triangle: number): void {
  triangles.subarray(3 * triangle + 1, 3 * triangle + 3).reverse();
}

/** Within each patch, the direction with the greater area wins. */
function agreeWithNeighbours(mesh: Mesh): void {
  const { members, disagrees } = patchesOf(mesh, edgesOf(mesh.triangles));
  for (const patch of members) {
    if (!patch.some((triangle) => disagrees[triangle])) continue;
    const areas = [0, 0];
    for (const triangle of patch) areas[disagrees[triangle]] += areaOf(cornersOf(mesh, triangle));
    const loser = areas[0] >= areas[1] ? 1 : 0;
    for (const triangle of patch) if (disagrees[triangle] === loser) flip(mesh, triangle);
  }
}

/** The parts that can only be flipped as a whole: patches, joined where they close each other. */
function shellsOf(mesh: Mesh, edges: Edges): readonly (readonly number[])[] {
  const { members } = patchesOf(mesh, edges);
  const borders = new Set(
    members.flatMap((patch) => borderOf(patch, edges)).map((half) => edges.edgeOf[half]),
  );
  const joins = (edge: number) =>
    edges.valence[edge] === 2 || (edges.balance[edge] === 0 && borders.has(edge));
  return borders.size === 0 ? members : patchesOf(mesh, edges, joins).members;
}

/**
 * The winding number on a shell, as the mean of its two sides, is ½ on a proper boundary, a cavity's too,
 * and -½ on an inverted one. A shell of negative volume is inverted if any of it lies outside the others;
 * any other only if all of it reads as negative, as the cavity of an inverted body does.
 */
function invertedShells(mesh: Mesh, edges: Edges, shells: readonly (readonly number[])[]) {
  const isNegative = shells.map(
    (shell) => momentsOf(patchMesh(mesh, shell), apexOf(mesh, edges, shell)).volume < 0,
  );
  const isClosed = edges.balance.every((excess) => excess === 0);
  if (shells.length === 1 || (isClosed && !isNegative.includes(true))) {
    return shells.filter((_, shell) => isNegative[shell]);
  }
  const winding = new WindingField(new TriangleTree(mesh));
  const step = resolutionOf(mesh);
  return shells.filter((members, shell) => {
    const sample = surfaceSampler(patchMesh(mesh, members));
    const readsNegative = (probe: number) => {
      const { point, normal } = sample(probe);
      const onSide = (side: number) => winding.finelyAt(add(point, scale(normal, side * step)));
      return (onSide(1) + onSide(-1)) / 2 < NEGATIVE;
    };
    const probes = Array.from({ length: Math.min(PROBES, 2 * members.length) }, (_, probe) => probe);
    return isNegative[shell] ? probes.some(readsNegative) : probes.every(readsNegative);
  });
}

/** The point from which a shell's volume is measured: the middle of its rim, so that the cones close it. */
function apexOf({ vertices, triangles }: Mesh, edges: Edges, shell: readonly number[]): Vector {
  const rim = borderOf(shell, edges);
  const corners = rim.length > 0 ? rim : [3 * shell[0]];
  return centroidOf(corners.map((corner) => vectorAt(vertices, 3 * triangles[corner])));
}

/** Only this many of the largest rims are searched for inner loops, since every pair is tried. */
const OUTLINES_SEARCHED = 64;
/** How far an inner loop may lie off its outline's plane, as a fraction of the square root of the outline's area. */
const HOLE_OFFSET = 0.05;

interface Rim {
  readonly loop: Loop;
  readonly points: readonly Vector[];
  readonly normal: Vector;
  readonly area: number;
}

export interface Caps {
  /** Over the mesh's own vertices, so each cap stays in the convex hull of its rim. */
  readonly mesh: Mesh;
  /** Seams of no width are capped too, but not counted. */
  readonly holes: number;
  /** The area of the largest cap. */
  readonly largest: number;
}

/**
 * The triangles that close a mesh. A rim that lies within another, as at the end of a pipe, becomes a hole in that cap.
 */
export function capsOf(mesh: Mesh): Caps {
  const { vertices } = mesh;
  const rims = loopsOf(missingEdges(mesh.triangles)).map((loop): Rim => {
    const normal = loopNormal(vertices, loop);
    const points = loop.map((vertex) => vectorAt(vertices, 3 * vertex));
    return { loop, points, normal: normalize(normal), area: norm(normal) / 2 };
  });
  rims.sort((a, b) => b.area - a.area);

  const resolution = resolutionOf(mesh);
  const open = new Set(rims);
  const caps: number[][] = [];
  let [holes, largest] = [0, 0];
  for (const rim of open) {
    open.delete(rim);
    const holeLoops = caps.length < OUTLINES_SEARCHED ? holesIn(rim, open) : [];
    for (const hole of holeLoops) open.delete(hole);
    const innerLoops = holeLoops.map(({ loop }) => loop);
    caps.push(triangulate(vertices, rim.loop, innerLoops));
    const length = Math.max(...[1, 2].map((k) => norm(subtract(rim.points[k], rim.points[0]))));
    if (rim.area > resolution * length) holes++;
    largest = Math.max(
      largest,
      surfaceArea({ vertices, triangles: Uint32Array.from(caps[caps.length - 1]) }),
    );
  }
  return { mesh: { vertices, triangles: Uint32Array.from(caps.flat()) }, holes, largest };
}

function holesIn(outline: Rim, smaller: Iterable<Rim>): Rim[] {
  const center = centroidOf(outline.points);
  const isInPlane = (point: Vector) =>
    Math.abs(dot(subtract(point, center), outline.normal)) < HOLE_OFFSET * Math.sqrt(outline.area);
  const holeLoops: Rim[] = [];
  for (const rim of smaller) {
    const isWithin =
      dot(rim.normal, outline.normal) < 0 &&
      rim.points.every((point) => isInPlane(point) && encircles(outline, point));
    if (isWithin && !holeLoops.some((hole) => encircles(hole, rim.points[0]))) holeLoops.push(rim);
  }
  return holeLoops;
}

/** Whether the rim, seen along its normal, turns once about the point. */
function encircles({ points, normal }: Rim, point: Vector): boolean {
  let angle = 0;
  points.forEach((from, index) => {
    const to = points[(index + 1) % points.length];
    const [a, b] = [subtract(from, point), subtract(to, point)];
    angle += Math.atan2(
      dot(areaNormal([point, from, to]), normal),
      dot(a, b) - dot(a, normal) * dot(b, normal),
    );
  });
  return angle > 1.99 * Math.PI;
}

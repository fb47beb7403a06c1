/** The watertight, simplified surface on which contact is computed. */

import { add, distance, dot, scale, subtract, vectorAt } from '../engine/math/vector.ts';
import { memoized } from '../engine/memo.ts';
import { SKEW, upperBound } from './geometry/samples.ts';
import { edgesOf, missingEdges, nextCorner, triangleOf } from './geometry/topology.ts';
import {
  areaNormalsOf,
  compact,
  distanceBetween,
  keepTriangles,
  lengthAt,
  type Mesh,
  normalizeAll,
  resolutionOf,
  surfaceArea,
  triangleCount,
  withTriangles,
} from './mesh.ts';
import { capsOf, mergeVertices, removeDuplicates, weld } from './repair.ts';
import type { Solid } from './solid.ts';
import { indices } from './util.ts';

const sealedSurfaceOf = memoized((solid: Solid): Mesh => seal(solid.outside));

/**
 * The surface that contact is computed on: the solid's skin, welded, closed and free of needles, in as few
 * triangles as stay within `tolerance` metres of it. A tolerance of 0 keeps every triangle. With
 * `keepsModelled`, only noise and flat faces are simplified.
 */
export async function contactSurface(solid: Solid, tolerance: number, keepsModelled = false): Promise<Mesh> {
  const sealed = sealedSurfaceOf(solid);
  if (!(tolerance > 0)) return sealed;
  const { simplify } = await import('./simplify.ts');
  return compact(await simplify(sealed, tolerance, keepsModelled ? modelledVertices(sealed) : undefined));
}

/**
 * Repair can create new needle triangles. They are fewer each round, and any that remain after these rounds are
 * dropped.
 */
const ROUNDS = 4;
/** Rims that span more than this fraction of the area are those of loose faces, which a cap would only double. */
const PINHOLES = 0.01;
/** Where several cuts nearly meet they can leave a knot of slivers. It is at most this many resolutions across. */
const SLIVER_CLUSTER = 100;

/**
 * Turns a surface that only looks watertight, with T-junctions and needles, into one whose triangles share their edges
 * and all have a width.
 */
function seal(given: Mesh): Mesh {
  const resolution = resolutionOf(given);
  function withoutNeedles(mesh: Mesh): Mesh {
    const [{ vertices, triangles }, normals] = [mesh, areaNormalsOf(mesh)];
    const side = (half: number) => distanceBetween(vertices, triangles[half], triangles[nextCorner(half)]);
    const widthAt = (at: number) => lengthAt(normals, at) / Math.max(side(at), side(at + 1), side(at + 2));
    return keepTriangles(mesh, (triangle) => widthAt(3 * triangle) > resolution / 2);
  }

  let mesh = withoutNeedles(weld(given));
  for (let round = 0; round < ROUNDS && !isManifold(mesh); round++) {
    if (round > 0) mesh = withoutNeedles(collapseShortEdges(mesh, SLIVER_CLUSTER * resolution));
    mesh = removeDuplicates(splitAtJunctions(mesh, 2 * resolution)).mesh;
    const caps = capsOf(mesh).mesh;
    if (surfaceArea(caps) < PINHOLES * surfaceArea(mesh)) mesh = withTriangles(mesh, caps.triangles);
    mesh = withoutNeedles(mesh);
  }
  return compact(mesh);
}

const isIrregular = (valence: number): boolean => valence !== 0 && valence !== 2;
const isManifold = (mesh: Mesh): boolean => !edgesOf(mesh.triangles).valence.some(isIrregular);

/** Shrinks to a point each edge shorter than `length` that does not have exactly two triangles. */
function collapseShortEdges(mesh: Mesh, length: number): Mesh {
  const { vertices, triangles } = mesh;
  const replacement = indices(vertices.length / 3);
  const isSettled = new Uint8Array(replacement.length);
  edgesOf(triangles).valence.forEach((valence, edge) => {
    const [from, to] = [triangles[edge], triangles[nextCorner(edge)]];
    if (!isIrregular(valence) || isSettled[from] || isSettled[to]) return;
    if (distance(vectorAt(vertices, 3 * from), vectorAt(vertices, 3 * to)) >= length) return;
    replacement[to] = from;
    isSettled[from] = 1;
    isSettled[to] = 1;
  });
  return mergeVertices(mesh, replacement);
}

/** Splits every open edge at the vertices of other open edges that lie on it. */
function splitAtJunctions(mesh: Mesh, tolerance: number): Mesh {
  const { vertices, triangles } = mesh;
  const { edgeOf, balance } = edgesOf(triangles);
  const isOpen = (half: number) => balance[edgeOf[half]] !== 0;
  const pointOf = (vertex: number) => vectorAt(vertices, 3 * vertex);
  const depthOf = (vertex: number) => dot(pointOf(vertex), SKEW);
  const loose = [...new Set(missingEdges(triangles).flat())].sort((a, b) => depthOf(a) - depthOf(b));
  const depths = [...loose.map(depthOf), Infinity];

  const junctionsOn = (half: number): number[] => {
    if (!isOpen(half)) return [];
    const ends = [triangles[half], triangles[nextCorner(half)]];
    const apex = triangles[nextCorner(nextCorner(half))];
    const [from, to] = ends.map(pointOf);
    const span = subtract(to, from);
    const shareOf = (vertex: number) => dot(subtract(pointOf(vertex), from), span) / dot(span, span);
    const liesOnEdge = (vertex: number) => {
      const fraction = shareOf(vertex);
      return (
        fraction > 0 &&
        fraction < 1 &&
        distance(pointOf(vertex), add(from, scale(span, fraction))) <= tolerance
      );
    };
    const [low, high] = ends.map(depthOf).sort((a, b) => a - b);
    return loose
      .slice(upperBound(depths, low - tolerance), upperBound(depths, high + tolerance))
      .filter((vertex) => vertex !== apex && liesOnEdge(vertex) && !ends.includes(vertex))
      .sort((a, b) => shareOf(a) - shareOf(b));
  };

  const split: number[] = [];
  for (let triangle = 0; triangle < triangleCount(mesh); triangle++) {
    const halves = [3 * triangle, 3 * triangle + 1, 3 * triangle + 2];
    if (!halves.some(isOpen)) split.push(triangles[halves[0]], triangles[halves[1]], triangles[halves[2]]);
    else
      subdivide(
        halves.map((half) => [triangles[half], ...junctionsOn(half)]),
        split,
      );
  }
  return { vertices, triangles: Uint32Array.from(split) };
}

/** Cuts a triangle from each junction to the opposite corner. A side is its first corner and then its junctions. */
function subdivide(sides: readonly (readonly number[])[], triangles: number[]): void {
  const first = sides.findIndex((side) => side.length > 1);
  if (first < 0) {
    triangles.push(...sides.flat());
    return;
  }
  const [side, next, last] = [0, 1, 2].map((turn) => sides[(first + turn) % 3]);
  const middle = side.length >> 1;
  subdivide([side.slice(0, middle), [side[middle]], last], triangles);
  subdivide([side.slice(middle), next, [last[0]]], triangles);
}

// Tells curves that were modelled from the noise of a scan. A tolerance on distance cannot: a can that rolls, or a
// hole that a peg just fits, is spoilt by an error far below any that matters elsewhere on the mesh.

/** Radians. A vertex whose edges all bend less than this is in a plane. */
const PLANAR = 1e-3;
/** An edge is flat if it bends by less than this fraction of the sharpest at its vertex. */
const FLAT = 0.01;
/** A vertex is modelled if this fraction of those within two edges are regular. */
const MOSTLY = 0.9;

/** For each half-edge: the angle by which the surface bends there, positive at a ridge. It is zero on a border. */
function dihedralsOf(mesh: Mesh): Float64Array {
  const { vertices, triangles } = mesh;
  const normals = normalizeAll(areaNormalsOf(mesh));
  const { twin } = edgesOf(triangles);
  const dihedrals = new Float64Array(triangles.length);
  for (let half = 0; half < triangles.length; half++) {
    const own = 3 * triangleOf(half);
    const other = 3 * triangleOf(twin[half]);
    const from = triangles[half];
    const to = triangles[nextCorner(half)];
    // The triple product of the two normals and the edge.
    let sine = 0;
    let cosine = 0;
    for (let i = 0; i < 3; i++) {
      const j = (i + 1) % 3;
      const k = (i + 2) % 3;
      const crossed = normals[own + j] * normals[other + k] - normals[own + k] * normals[other + j];
      sine += crossed * (vertices[3 * to + i] - vertices[3 * from + i]);
      cosine += normals[own + i] * normals[other + i];
    }
    dihedrals[half] = Math.atan2(sine / (distanceBetween(vertices, from, to) || 1), cosine);
  }
  return dihedrals;
}

/** For each vertex: the mean of its own value and its neighbours'. */
function smoothed({ triangles }: Mesh, values: Float64Array): Float64Array {
  const [sums, counts] = [values.slice(), new Uint32Array(values.length).fill(1)];
  for (let half = 0; half < triangles.length; half++) {
    sums[triangles[half]] += values[triangles[nextCorner(half)]];
    counts[triangles[half]]++;
  }
  return sums.map((sum, vertex) => sum / counts[vertex]);
}

/**
 * For each vertex: 1 if it gives its shape to a modelled part of the surface. CAD programs cut curved faces into planar
 * quadrilaterals, and a modelled ball is strictly convex. So a vertex is regular if it has a flat edge, or if all its
 * edges bend the same way. In a scan that happens only here and there, by chance.
 */
export function modelledVertices(mesh: Mesh): Uint8Array {
  const count = mesh.vertices.length / 3;
  const [ridge, groove] = [new Float64Array(count), new Float64Array(count)];
  const flattest = new Float64Array(count).fill(Math.PI);
  const dihedrals = dihedralsOf(mesh);
  for (let half = 0; half < dihedrals.length; half++) {
    const vertex = mesh.triangles[half];
    ridge[vertex] = Math.max(ridge[vertex], dihedrals[half]);
    groove[vertex] = Math.max(groove[vertex], -dihedrals[half]);
    flattest[vertex] = Math.min(flattest[vertex], Math.abs(dihedrals[half]));
  }
  const sharpest = ridge.map((dihedral, vertex) => Math.max(dihedral, groove[vertex]));
  const regular = sharpest.map((dihedral, vertex) =>
    Number(dihedral < PLANAR || Math.min(flattest[vertex], ridge[vertex], groove[vertex]) < FLAT * dihedral),
  );
  return Uint8Array.from(smoothed(mesh, smoothed(mesh, regular)), (fraction, vertex) =>
    Number(fraction >= MOSTLY && sharpest[vertex] >= PLANAR),
  );
}

/** Radians. */
const CREASE = 0.5;
/** By chance, a scan has up to this share of modelled vertices where a hole was filled, and this many creases among them. */
const BY_CHANCE = { share: 0.05, creases: 12 };

/** Whether any part of the surface was modelled, such as a hole that was drilled into a scan. */
export function isModelled(mesh: Mesh): boolean {
  const { triangles } = mesh;
  const modelled = modelledVertices(mesh);
  const creases = dihedralsOf(mesh).filter(
    (angle, half) => modelled[triangles[half]] && Math.abs(angle) > CREASE,
  );
  const count = modelled.reduce((sum, flag) => sum + flag, 0);
  return count > BY_CHANCE.share * modelled.length || creases.length > BY_CHANCE.creases;
}

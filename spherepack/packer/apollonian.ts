/** Apollonian packings: disjoint spheres that fill a solid, largest first. */

import { InputError } from '../../engine/errors.ts';
import { LIMITS } from '../../engine/limits.ts';
import {
  add,
  cross,
  dot,
  normalize,
  scale,
  subtract,
  type Vector,
  vectorAt,
} from '../../engine/math/vector.ts';
import { frameAbout, lowDiscrepancyDirection, surfaceSampler } from '../geometry/samples.ts';
import { indexOf, type Sphere, SphereIndex } from '../geometry/sphere-index.ts';
import { diagonalOf, resolutionOf } from '../mesh.ts';
import { prepareFrom, solidTask } from '../prepare.ts';
import type { Solid } from '../solid.ts';
import { MaxHeap, periodicYield } from '../util.ts';
import { type EmptySphere, ProtoSphere } from './protosphere.ts';

/** A gap above this fraction of the solid's diagonal earns a warning. */
const LARGE_GAP = 0.05;

export interface Packing {
  /** x, y, z and radius of each, in metres in the mesh's frame, largest first. */
  readonly spheres: Float64Array;
  /** The spheres' fraction of the solid's volume. */
  readonly fill: number;
  readonly surfaceGap: SurfaceGap;
  /** About the packing only; the solid has its own. */
  readonly warnings: readonly string[];
}

export const PACKING = solidTask('packing', buildEntry);

/** Fills a solid with spheres that stay inside it and do not overlap. The same solid always gets the same ones. */
export async function packSolid(solid: Solid, count: number, signal?: AbortSignal): Promise<Packing> {
  checkSphereCount(count);
  signal?.throwIfAborted();
  const entry = await prepareFrom(solid, PACKING, count, signal);

  const surfaceGap = { mean: entry[0], max: entry[1] };
  const spheres = entry.slice(2);
  let filled = 0;
  for (let at = 3; at < spheres.length; at += 4) filled += (4 / 3) * Math.PI * spheres[at] ** 3;
  return { spheres, fill: filled / solid.volume, surfaceGap, warnings: gapWarnings(solid, surfaceGap) };
}

/** The gap allowed on a covered surface is the solid's thickness, clamped to these fractions of its diagonal. */
const COVERED_GAP = { least: 0.01, most: 0.03 };
/** The most times that the count is doubled. */
const DOUBLINGS = 7;

/**
 * A packing of at least `count` spheres that leaves no wall bare. The largest gaps are filled first, so a thin wall
 * gets nothing until every thicker part is full of spheres as small as its own.
 */
export async function packCovering(solid: Solid, count: number, signal?: AbortSignal): Promise<Packing> {
  const diagonal = diagonalOf(solid.bounds);
  const thickness = (2 * solid.volume) / solid.area;
  const allowed = Math.min(Math.max(thickness, COVERED_GAP.least * diagonal), COVERED_GAP.most * diagonal);
  for (let doublings = 0; ; doublings++) {
    const spheres = count * 2 ** doublings;
    const packing = await packSolid(solid, spheres, signal);
    const { max } = packing.surfaceGap;
    if (max <= allowed) return packing;
    if (doublings === DOUBLINGS)
      throw new InputError({
        field: 'spheres',
        problem: `covering this mesh's thin walls takes more than ${spheres} spheres, which leave a gap of ${max.toPrecision(3)} m`,
        remedy: 'Use "contact: implicit", which needs none, or state a number of spheres',
      });
  }
}

export function checkSphereCount(count: number): void {
  if (Number.isInteger(count) && count >= 1 && count <= LIMITS.spheres) return;
  throw new InputError({
    field: 'spheres',
    problem: `${typeof count === 'number' ? count : JSON.stringify(count)} is not a possible number of spheres`,
    remedy: `Give a whole number from 1 to ${LIMITS.spheres}`,
  });
}

/** The mean and the greatest gap, and then the spheres. */
async function buildEntry(
  solid: Solid,
  count: number,
  signal: AbortSignal | undefined,
): Promise<Float64Array> {
  const spheres: Sphere[] = [];
  const maybeYield = periodicYield(signal);
  for (const sphere of greedySpheres(solid)) {
    if (sphere !== undefined && spheres.push(sphere) === count) break;
    const pause = maybeYield();
    if (pause) await pause;
  }
  if (spheres.length < count) {
    const problem = `there is room for only ${spheres.length} of ${count} spheres`;
    throw new InputError({ field: 'mesh', problem, remedy: 'Close the holes in the mesh, or thicken it' });
  }
  // A cavity is sometimes found after a smaller one has been filled.
  spheres.sort((a, b) => b.radius - a.radius);
  const { mean, max } = surfaceGapOf(solid, spheres);
  return Float64Array.from([mean, max, ...spheres.flatMap(({ center, radius }) => [...center, radius])]);
}

export function gapWarnings(solid: Solid, { max }: SurfaceGap): string[] {
  const fraction = max / diagonalOf(solid.bounds);
  if (fraction <= LARGE_GAP) return [];
  return [
    `The surface gap is large: up to ${max.toPrecision(3)} m, or ${Math.round(100 * fraction)}% of the mesh's size, ` +
      'lies between the surface and the nearest sphere. Use more spheres.',
  ];
}

const SAMPLES = 8192;

/** The distance from the surface to the nearest sphere's, in metres. The mean is over the surface's area. */
export interface SurfaceGap {
  readonly mean: number;
  readonly max: number;
}

/** Sampled evenly, and at every vertex for the maximum, since that usually lies in a corner. */
export function surfaceGapOf(solid: Solid, spheres: readonly Sphere[]): SurfaceGap {
  const index = indexOf(spheres, solid.bounds);
  const { mesh } = solid.skin();
  const sample = surfaceSampler(mesh);
  let sum = 0;
  let max = 0;
  for (let count = 0; count < SAMPLES; count++) {
    const gap = Math.abs(index.distance(sample(count).point));
    sum += gap;
    max = Math.max(max, gap);
  }
  for (let at = 0; at < mesh.vertices.length; at += 3) {
    const vertex = vectorAt(mesh.vertices, at);
    // The bounded search is much the cheaper, and settles nearly every vertex.
    if (index.distance(vertex, max) === max) max = index.distance(vertex);
  }
  return { mean: sum / SAMPLES, max };
}

/** Ascents started from the surface before the first sphere is placed. One more follows every few spheres. */
const FIRST_SEEDS = 256;
const SPHERES_PER_SEED = 2;
/** Restarts from a new sphere that has too few contacts to give directions, as between two parallel faces. */
const RANDOM_RESTARTS = 6;
/** The nth sphere gets 1/n of these restarts as well, because the first spheres are large and leave many cavities. */
const EARLY_RESTARTS = 128;
/** A restart begins just inside the sphere, which is certainly inside the solid. */
const RESTART_RADIUS = 0.95;
/** Spheres are made smaller by this fraction, so that rounding never leaves two overlapping. */
const SLACK = 1e-9;

/**
 * A greedy Apollonian packing: each sphere fills the largest known cavity. Cavities wait in a heap, and one that a
 * later sphere has intruded on is optimised again when it is popped. Every cavity that a new sphere creates touches it,
 * so the search restarts from its surface. It yields `undefined` while it searches.
 */
function* greedySpheres(solid: Solid): Generator<Sphere | undefined> {
  const obstacles = new SphereIndex(solid.bounds);
  const optimizer = new ProtoSphere(solid.skin(), obstacles);
  const cavities = new MaxHeap<EmptySphere>();
  const explore = (start: Vector, size: number) => {
    const cavity = optimizer.climb(start, size);
    if (cavity.radius > 0) cavities.push(cavity);
  };

  // No ascent crosses the skin, but a skin that has been capped or cut only approximates the solid's boundary.
  const isRepaired = solid.skin().mesh !== solid.mesh;
  const sample = surfaceSampler(solid.skin().mesh);
  const resolution = resolutionOf(solid.mesh);
  let seeds = 0;
  // A plate's volume over its area is half its thickness.
  let size = solid.volume / solid.area;
  const exploreFromSurface = () => {
    const { point, normal } = sample(seeds++);
    const start = add(point, scale(normal, -size / 4));
    if (obstacles.distance(start, 0) >= 0 && solid.contains(start)) explore(start, size);
  };

  for (let placed = 0; ; ) {
    for (; seeds < FIRST_SEEDS + placed / SPHERES_PER_SEED; yield) exploreFromSurface();
    const cavity = cavities.pop();
    if (cavity === undefined) {
      // The solid is thinner than its surface suggested.
      size /= 2;
      if (size < resolution) return;
      for (let seed = 0; seed < FIRST_SEEDS; seed++) exploreFromSurface();
      continue;
    }
    const { center, radius } = cavity;
    const clearance = obstacles.distance(center, radius);
    if (clearance < radius) {
      if (clearance > 0) explore(center, radius / 2);
      continue;
    }
    if (isRepaired && !solid.contains(center)) continue;
    const plug = plugFor(solid, cavity);
    obstacles.add(plug ?? cavity);
    if (plug !== undefined) {
      explore(center, radius);
      continue;
    }
    yield { center, radius: radius * (1 - SLACK) };
    placed++;
    size = Math.min(size, radius);
    for (const direction of restartDirections(cavity, placed))
      explore(add(center, scale(direction, RESTART_RADIUS * radius)), radius / 2);
  }
}

/**
 * Restart directions from the nth sphere: through the gap between each three of its four contacts, and some quasi-
 * random ones.
 */
function restartDirections({ normals }: EmptySphere, nth: number): Vector[] {
  const randomCount = (normals.length < 4 ? RANDOM_RESTARTS : 0) + Math.floor(EARLY_RESTARTS / nth);
  const exits = Array.from({ length: randomCount }, (_, exit) =>
    lowDiscrepancyDirection(nth * RANDOM_RESTARTS + exit),
  );
  for (const behind of normals.length < 4 ? [] : normals) {
    const [a, b, c] = normals.filter((normal) => normal !== behind);
    const axis = normalize(cross(subtract(b, a), subtract(c, a)));
    exits.push(scale(axis, dot(axis, subtract(behind, a)) > 0 ? 1 : -1));
  }
  return exits;
}

const INITIAL_DIRECTIONS = Array.from({ length: 16 }, (_, index) => lowDiscrepancyDirection(index));
/** In radians: the steps of the search over the ball's surface. */
const SEARCH_STEPS = [0.5, 0.25, 0.12, 0.06];
/** The ball is probed just inside its surface, since that may touch a cap, where the leak jumps. */
const PROBED_RADIUS = 0.999;
/** Above this, the holes' winding number is near enough to ½ for the whole mesh to be evaluated. */
const SUSPECT = 0.45;
const BISECTIONS = 12;
/** The size of a plug against the ball's. A bare point would let the next ball bulge out beside it. */
const PLUG_RADIUS = 0.02;

/**
 * Across a hole the solid ends at a curved membrane, where the winding number is ½, and that may sag inside
 * the hole's cap. If a ball centred in the solid passes through it, this returns
 * a small obstacle at the deepest place.
 */
function plugFor({ leak: leakOf, contains }: Solid, { center, radius }: Sphere): Sphere | undefined {
  const leak = leakOf?.();
  if (!leak?.mayReachHalf(center, radius)) return undefined;
  const along = (direction: Vector, fraction = PROBED_RADIUS) =>
    add(center, scale(direction, fraction * radius));

  // The leak is harmonic within the ball, so it is greatest on the ball's surface.
  let worst = { direction: INITIAL_DIRECTIONS[0], leak: -Infinity };
  const look = (direction: Vector) => {
    const found = leak.at(along(direction));
    if (found > worst.leak) worst = { direction, leak: found };
  };
  INITIAL_DIRECTIONS.forEach(look);
  for (const turn of SEARCH_STEPS) {
    for (const side of frameAbout(worst.direction).slice(0, 2)) {
      const { direction } = worst;
      for (const angle of [turn, -turn]) look(normalize(add(direction, scale(side, angle))));
    }
  }
  if (worst.leak < SUSPECT || contains(along(worst.direction))) return undefined;

  let [inside, outside] = [0, PROBED_RADIUS];
  for (let halving = 0; halving < BISECTIONS; halving++) {
    const middle = (inside + outside) / 2;
    if (contains(along(worst.direction, middle))) inside = middle;
    else outside = middle;
  }
  return { center: along(worst.direction, inside), radius: PLUG_RADIUS * radius };
}

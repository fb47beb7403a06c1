/** Spherical decomposition: a solid's surface as a union of overlapping spheres, one for each triangle. */

import { InputError } from '../../engine/errors.ts';
import {
  add,
  cross,
  distance,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  times,
  type Vector,
  vectorAt,
} from '../../engine/math/vector.ts';
import { lowDiscrepancyPoint } from '../geometry/samples.ts';
import { indexOf } from '../geometry/sphere-index.ts';
import { type Face, Triangulation } from '../geometry/triangulation.ts';
import { areaNormal, compact, cornersOf, type Mesh, type Triangle, triangleCount } from '../mesh.ts';
import { prepareFrom, solidTask } from '../prepare.ts';
import type { Solid } from '../solid.ts';
import { contactSurface } from '../surface.ts';
import { MaxHeap, periodicYield } from '../util.ts';
import { gapWarnings, type SurfaceGap, surfaceGapOf } from './apollonian.ts';

/** An entry has the mean and the greatest gap, and then each sphere's centre, radius and normal. */
const [HEADER, STRIDE] = [2, 7];

/** How far triangles may lie from the surface, as fractions of the spheres' spacing and of the tolerance. */
const [SLACK_OF_SPACING, SLACK_OF_TOLERANCE] = [0.1, 0.25];
/** The fraction of the spheres that simplification tries to leave to refinement. */
const FOR_REFINEMENT = 0.6;
/** A box has this many. With fewer, little is left of any shape. */
const MIN_TRIANGLES = 12;

export interface Decomposition {
  /** In metres, in the mesh's frame, largest first. */
  readonly spheres: readonly FaceSphere[];
  /** Between the solid's surface and the union's, either way. */
  readonly surfaceGap: SurfaceGap;
  readonly warnings: readonly string[];
}

export const DECOMPOSITION = solidTask('decomposition', async (solid, target: Target, signal) => {
  const { spheres, bulge } = await refineSurface(solid, target, signal);
  const sorted = spheres.toSorted((a, b) => b.radius - a.radius);
  const { mean, max } = surfaceGapOf(solid, sorted);
  const rows = sorted.flatMap(({ center, radius, outward }) => [...center, radius, ...outward]);
  return Float64Array.from([mean, Math.max(max, bulge), ...rows]);
});

/** The same solid always gets the same spheres. */
export async function decompose(solid: Solid, target: Target, signal?: AbortSignal): Promise<Decomposition> {
  signal?.throwIfAborted();
  const { tolerance } = target;
  const entry = await prepareFrom(solid, DECOMPOSITION, target, signal);

  const surfaceGap = { mean: entry[0], max: entry[1] };
  const spheres = Array.from({ length: (entry.length - HEADER) / STRIDE }, (_, i) => {
    const at = HEADER + STRIDE * i;
    return { center: vectorAt(entry, at), radius: entry[at + 3], outward: vectorAt(entry, at + 4) };
  });
  const warnings = gapWarnings(solid, surfaceGap);
  if (tolerance > 0 && surfaceGap.max > tolerance) {
    warnings.push(
      `${spheres.length} spheres lie up to ${surfaceGap.max.toPrecision(3)} m from the surface, ` +
        `which misses the tolerance of ${tolerance} m. Allow more spheres, or a larger tolerance.`,
    );
  }
  return { spheres, surfaceGap, warnings };
}

/** Refines a simplified surface, and the mesh's own triangles if they are few enough, and returns the better result. */
export async function refineSurface(solid: Solid, target: Target, signal?: AbortSignal): Promise<Refinement> {
  const maybeYield = periodicYield(signal);
  const whole = await contactSurface(solid, 0);
  const spacing = Math.sqrt(solid.area / target.spheres);
  const slack = Math.max(SLACK_OF_SPACING * spacing, SLACK_OF_TOLERANCE * target.tolerance);
  const mesh = await coarsen(whole, slack, target.spheres);
  const simplified = await refineSpheres(solid, mesh, slack, target, maybeYield);
  if (triangleCount(whole) > target.spheres || triangleCount(whole) === triangleCount(mesh))
    return simplified;

  const own = await refineSpheres(solid, whole, slack, target, maybeYield);
  const excess = ({ bulge }: Refinement): number => Math.max(bulge, target.tolerance);
  return (excess(own) - excess(simplified) || own.spheres.length - simplified.spheres.length) <= 0
    ? own
    : simplified;
}

async function coarsen(whole: Mesh, slack: number, spheres: number): Promise<Mesh> {
  const { simplifyRoughly } = await import('../simplify.ts');
  const most = Math.max(MIN_TRIANGLES, Math.floor((1 - FOR_REFINEMENT) * spheres));
  const simplified = compact(await simplifyRoughly(whole, slack, most));
  // A thin solid can collapse to next to nothing.
  const mesh = triangleCount(simplified) < MIN_TRIANGLES / 2 ? whole : simplified;
  if (triangleCount(mesh) <= spheres) return mesh;
  throw new InputError({
    field: 'spheres',
    problem: `${spheres} cannot cover this mesh, which takes a sphere for each of ${triangleCount(mesh)} triangles`,
    remedy: 'Give more',
  });
}

/** Points within the solid that the covered share is taken from, and the most that are tried to find them. */
const [FILL_SAMPLES, FILL_TRIALS] = [4096, 65_536];

/** The fraction of the solid's volume that lies in some sphere. */
export function coveredFraction(solid: Solid, { spheres }: Decomposition): number {
  const { min, max } = solid.bounds;
  const index = indexOf(spheres, solid.bounds);
  let [inside, covered] = [0, 0];
  for (let trial = 0; trial < FILL_TRIALS && inside < FILL_SAMPLES; trial++) {
    const point = add(min, times(lowDiscrepancyPoint(trial), subtract(max, min)));
    if (!solid.contains(point)) continue;
    inside++;
    if (index.distance(point, 0) < 0) covered++;
  }
  // A solid too thin to be hit is thinner than its spheres.
  return inside > 0 ? covered / inside : 1;
}

// The sphere of one triangle, after Heyn, "Simulation of Tracked Vehicles on Granular Terrain".

export interface FaceSphere {
  readonly center: Vector;
  readonly radius: number;
  /** The triangle's normal. */
  readonly outward: Vector;
}

/**
 * Through the three corners, with its centre a depth d behind the circumcentre. Heyn iterates to reach the ratio
 * f = d/R, but R² = d² + ρ² gives R = ρ/√(1 − f²) at once, for the circumradius ρ.
 */
export function sphereThrough([a, b, c]: Triangle, centerRatio: number): FaceSphere {
  const [toSecond, toThird] = [subtract(b, a), subtract(c, a)];
  const normal = cross(toSecond, toThird);
  const skew = subtract(scale(toThird, dot(toSecond, toSecond)), scale(toSecond, dot(toThird, toThird)));
  const toCircumcenter = scale(cross(skew, normal), 1 / (2 * dot(normal, normal)));
  const radius = norm(toCircumcenter) / Math.sqrt(1 - centerRatio ** 2);
  const outward = normalize(normal);
  return { center: subtract(add(a, toCircumcenter), scale(outward, centerRatio * radius)), radius, outward };
}

/** An offset whose cosine with a face's normal is above this leads from the face itself, not from its rim. */
const OVER_FACE = 1 - 1e-9;

/**
 * How far a sphere reaches out of the solid, through whichever face: its radius plus its centre's signed distance.
 * That is exact where the solid is convex, and an upper bound elsewhere.
 */
function bulgeOf({ center, radius }: FaceSphere, solid: Solid): number {
  if (!Number.isFinite(radius)) return Infinity;
  const skin = solid.skin();
  skin.distance(center);
  const distance = skin.distanceTo(skin.nearest, center);
  const cosine = dot(
    normalize(vectorAt(skin.offset, 0)),
    normalize(areaNormal(cornersOf(skin.mesh, skin.nearest))),
  );
  // Winding numbers are costly, and only needed beside an edge or a vertex.
  const inside = Math.abs(cosine) > OVER_FACE ? cosine < 0 : solid.contains(center);
  return radius + (inside ? -distance : distance);
}

// Sphere-set refinement: the triangle whose sphere reaches farthest out of the solid is split, again and again.

export interface Target {
  readonly centerRatio: number;
  /** The most that there may be. */
  readonly spheres: number;
  /** Refinement stops early once no sphere reaches farther out than this, in metres. */
  readonly tolerance: number;
}

export interface Refinement {
  readonly triangles: readonly Triangle[];
  readonly spheres: readonly FaceSphere[];
  /** No sphere reaches farther out of the solid, in metres. */
  readonly bulge: number;
}

/** Bulges that differ by less than this fraction are equal, as those of a symmetric mesh are. */
const TIE = 1e-6;

const longestEdgeOf = ([a, b, c]: Triangle): number =>
  Math.max(distance(a, b), distance(b, c), distance(c, a));

/** `start` lies within about `slack` of the solid's surface, and has no more triangles than there may be spheres. */
async function refineSpheres(
  solid: Solid,
  start: Mesh,
  slack: number,
  { centerRatio, spheres, tolerance }: Target,
  maybeYield: () => Promise<void> | undefined,
): Promise<Refinement> {
  const surface = new Triangulation(start, solid.skin(), slack);
  const sphereOf = ({ corners }: Face) => sphereThrough(surface.triangleOf(corners), centerRatio);
  // A face that is smaller than its own error is not improved by splitting. Its neighbours' spheres cover for it.
  const needsSphere = ({ corners }: Face): boolean => longestEdgeOf(surface.triangleOf(corners)) > slack;
  // The heap is ordered by `radius`, which here holds the bulge.
  const queue = new MaxHeap<{ face: Face; radius: number }>();
  // A split can make things worse for a while, so the result is the best stage and not the last.
  let best = { splits: 0, bulge: Infinity };

  for (let rated = 0; surface.count <= spheres; ) {
    for (; rated < surface.faces.length; rated++) {
      const face = surface.faces[rated];
      if (face.until === Infinity && needsSphere(face))
        queue.push({ face, radius: bulgeOf(sphereOf(face), solid) });
    }
    const worst = queue.pop();
    if (!worst) break;
    if (worst.face.until !== Infinity) continue;
    if (worst.radius <= best.bulge * (1 + TIE)) best = { splits: surface.splits, bulge: worst.radius };
    if (worst.radius <= tolerance) break;
    surface.split(worst.face);
    await maybeYield();
  }

  const faces = surface.faces
    .filter(({ from, until }) => from <= best.splits && best.splits < until)
    .filter(needsSphere);
  return {
    triangles: faces.map(({ corners }) => surface.triangleOf(corners)),
    spheres: faces.map(sphereOf),
    bulge: best.bulge,
  };
}

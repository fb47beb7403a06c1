/** The points of an object as its sensor saw them: a surface without its noise and strays, and the space in front of it. */

import { median } from 'simple-statistics';
import { InputError } from '../../engine/errors.ts';
import { distance, type Vector } from '../../engine/math/vector.ts';
import { Camera, type ImagePoint, type SurfacePoint } from './camera.ts';
import { ImageMesh } from './image-mesh.ts';
import { fitAround, type LocalFit } from './local-fit.ts';
import { bulkOf, componentsOf, principalAxes, robustSd, thinned } from './points.ts';
import { RangeImage } from './range-image.ts';

/** In metres, in one frame. */
export interface Sighting {
  readonly points: readonly Vector[];
  readonly viewpoint: Vector;
  /** Points of other things, which may hide parts of the object. */
  readonly occluders: readonly Vector[];
  /** The standard deviation of a point along its ray. It is estimated if absent. */
  readonly noise: number | undefined;
}

export interface View {
  readonly viewpoint: Vector;
  /** Smoothed, and with their outward normals. */
  readonly points: readonly Vector[];
  readonly normals: readonly Vector[];
  /** Three points for each triangle of the silhouette. Some span a step in depth. */
  readonly triangles: readonly number[];
  /** Of the silhouette, in metres: the width of a strip, or the radius of a disc. */
  readonly breadth: number;
  /** Points of surfaces that lie behind others, and so cannot have been seen from the viewpoint. */
  readonly behind: readonly Vector[];
  /** Of a point as it was given, and of the smoothed surface, in metres. */
  readonly noise: number;
  readonly surfaceError: number;
  /** Likewise of the outline, which is anywhere between a ray that hit and one that missed. */
  readonly outlineError: number;
  /** Whether a ray passed through a point unhindered. */
  isFree(point: Vector): boolean;
}

/** Fewer points outline nothing, and more only take time. */
export const [MIN_POINTS, MAX_POINTS] = [100, 12_000];

/** Of a point's neighbours. Noise that is large beside the spacing is averaged over more. */
const RINGS = { least: 2, most: 4 };

/** A point with no more neighbours at its depth, itself included, is on no surface. */
const LEAST_NEIGHBOURS = 4;

/** In an object's diameters: how far from its middle a part of it may begin. */
const NEAR = 1.5;

const fault = (field: string, problem: string, remedy: string) => new InputError({ field, problem, remedy });

const tooSparse = (why: string): InputError =>
  fault(
    'points',
    `the cloud is too sparse to close: ${why}`,
    `Give at least ${MIN_POINTS} points that cover the object's seen side`,
  );

export const noVolume = (): InputError =>
  fault(
    'points',
    'the view leaves no room for a solid behind its points',
    'Check the viewpoint, and that the points lie above the table',
  );

export const tooFew = (count: number): InputError =>
  tooSparse(`it has ${count} valid point${count === 1 ? '' : 's'}`);

function triangulate(points: readonly ImagePoint[]): ImageMesh {
  const mesh = new ImageMesh(points);
  if (mesh.triangles.length / 3 >= MIN_POINTS / 2) return mesh;
  throw tooSparse('seen from the viewpoint, its points lie in a line or on each other');
}

/** In spacings: the most by which the depths of one surface differ over a ring of neighbours, and along an edge. */
const STEP = { ring: 2.5, edge: 6.5 };

/** `noise` is in metres. Without it, the fit follows the points as closely as it can. */
function fitAt(mesh: ImageMesh, point: number, rings: number, noise: number, gate?: number): LocalFit {
  const step = STEP.ring * rings * mesh.spacingAt(point) * mesh.points[point].depth;
  return fitAround(
    mesh,
    mesh.around(point, rings),
    rings * mesh.steps[point],
    gate ?? step + 4 * noise,
    noise,
  );
}

/** A point beside a step in depth has nearer neighbours on one side. One that is hidden has them all around. */
function isBehind(mesh: ImageMesh, point: number, margin: number): boolean {
  const { u, v, depth } = mesh.points[point];
  let quadrants = 0;
  for (const neighbour of mesh.around(point, RINGS.least)) {
    const other = mesh.points[neighbour];
    if (other.depth < depth - margin) quadrants |= 1 << (Number(other.u > u) + 2 * Number(other.v > v));
  }
  return quadrants === 15;
}

/** A point that has more of its own fit than this says little of the noise. */
const MOST_LEVERAGE = 0.8;

/** From the residuals of fits to the neighbours within `gate` in depth. */
function noiseOf(mesh: ImageMesh, points: readonly number[], gate: number): number {
  const residuals = thinned(points, 1000)
    .map((point) => fitAt(mesh, point, RINGS.least, 0, gate))
    .flatMap(({ shift, leverage, variance }) =>
      leverage < MOST_LEVERAGE ? shift / Math.sqrt(1 - 2 * leverage + variance) : [],
    );
  if (residuals.length === 0) throw tooSparse('its points form no surface');
  return robustSd(residuals);
}

/** As shares of the largest patch: a patch that is always kept, and the least that is kept if it is near. */
const PATCH = { large: 0.25, small: 0.005 };
/** Points that lie `sparser` times as far apart as most are strays, unless so many fit a surface to this share of their spacing. */
const SURFACE = { sparser: 2, count: 10, misfit: 0.25 };

/**
 * Drops flying pixels, which a sensor puts between an edge and its background, and the background that a mask took in. They
 * form small or distant patches.
 */
function withoutStrays(mesh: ImageMesh, camera: Camera, noise: number): ImagePoint[] {
  const { points, spacing } = mesh;
  const placed = points.map((point) => camera.unproject(point));
  const links = points.map(({ depth }, i) => {
    const own = mesh.spacingAt(i);
    const fit = own > SURFACE.sparser * spacing ? fitAt(mesh, i, RINGS.least, noise) : undefined;
    const isSparse = fit && fit.count >= SURFACE.count && fit.misfit < SURFACE.misfit * own * depth + noise;
    return STEP.edge * (isSparse ? own : spacing) * depth + 4 * noise;
  });
  const patches = componentsOf(points.length, (join) =>
    mesh.forEachEdge((from, to) => {
      if (distance(placed[from], placed[to]) < Math.max(links[from], links[to])) join(from, to);
    }),
  );
  const [main] = patches;
  const { center, size } = bulkOf(main.map((i) => placed[i]));
  const belongs = (patch: readonly number[]): boolean =>
    patch.length > PATCH.large * main.length ||
    (patch.length > Math.max(3, PATCH.small * main.length) &&
      patch.some((i) => distance(placed[i], center) < NEAR * size));
  return patches.filter(belongs).flatMap((patch) => patch.map((i) => points[i]));
}

/** Moves each point along its ray onto the surface of its neighbours. That leaves the image as it is. */
function smooth(
  mesh: ImageMesh,
  noise: number,
  range: number,
): (SurfacePoint & Pick<LocalFit, 'variance'>)[] {
  const wanted = Math.ceil((2 * noise) / (range * median([...thinned([...mesh.steps], 1000)])));
  const rings = Math.max(RINGS.least, Math.min(RINGS.most, wanted));
  return mesh.points.map(({ u, v, depth }, i) => {
    const { shift, byU, byV, variance } = fitAt(mesh, i, rings, noise);
    // No point moves by more than its noise explains, which keeps edges sharp.
    return { u, v, depth: depth + Math.max(-3 * noise, Math.min(3 * noise, shift)), byU, byV, variance };
  });
}

/** Throws an `InputError` about `points` or `viewpoint` if they make no view. */
export function viewOf({ points: given, viewpoint, occluders, noise: stated }: Sighting): View {
  if (given.length < MIN_POINTS) throw tooFew(given.length);
  const { center, size } = bulkOf(given);
  const chosen = thinned(given, MAX_POINTS);
  // A rod then fills its image.
  const camera = new Camera(viewpoint, center, principalAxes(thinned(chosen, 1000))[0]);
  const inView = (points: readonly Vector[]): ImagePoint[] =>
    points.filter((point) => camera.faces(point)).map((point) => camera.project(point));
  const [projected, range] = [inView(chosen), distance(center, viewpoint)];
  if (projected.length < 0.95 * chosen.length || range < size / 2)
    throw fault(
      'viewpoint',
      'it lies among the points',
      "Give the sensor's position, in the same frame as the points",
    );

  const all = triangulate(projected);
  const step = Math.max(STEP.edge * all.spacing * range, size / 10);
  const [hidden, visible]: number[][] = [[], []];
  for (const i of projected.keys()) if (all.isVertex(i)) (isBehind(all, i, step) ? hidden : visible).push(i);
  const noise = stated ?? noiseOf(all, visible, step);

  const inFront = visible.length < projected.length ? triangulate(visible.map((i) => projected[i])) : all;
  const kept = withoutStrays(inFront, camera, noise);
  if (kept.length < visible.length / 2) throw tooSparse('its points form no surface');
  const mesh = kept.length < visible.length ? triangulate(kept) : inFront;
  const surface = smooth(mesh, noise, range);
  const silhouette = mesh.silhouette();
  const image = new RangeImage(
    mesh,
    surface,
    silhouette,
    inView(occluders).filter(({ depth }) => depth < range),
  );
  return {
    viewpoint,
    points: surface.map((point) => camera.unproject(point)),
    normals: surface.map((point) => camera.normalAt(point)),
    triangles: silhouette.faces.flatMap((face) =>
      [0, 1, 2].map((corner) => mesh.triangles[3 * face + corner]),
    ),
    breadth: silhouette.breadth * range,
    behind: hidden
      .filter(
        (i) =>
          fitAt(all, i, RINGS.least, noise, STEP.ring * all.spacing * range + 2 * noise).count >
          LEAST_NEIGHBOURS,
      )
      .map((i) => camera.unproject(projected[i]))
      .filter((point) => distance(point, center) < NEAR * size),
    noise,
    surfaceError: noise * Math.sqrt(median(thinned(surface, 1000).map(({ variance }) => variance))),
    outlineError: (silhouette.rim * range) / Math.sqrt(12),
    isFree: (point) => image.isFree(camera.project(point)),
  };
}

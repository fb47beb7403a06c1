/** The points of an object as its sensor saw them: a surface without its noise and strays, and the space in front of it. */

import Delaunator from 'delaunator';
import { mean, median } from 'simple-statistics';
import { InputError } from '../../engine/errors.ts';
import {
  add,
  distance,
  dot,
  type Matrix3,
  normalize,
  scale,
  subtract,
  transform,
  type Vector,
} from '../../engine/math/vector.ts';
import { frameAbout } from '../geometry/samples.ts';
import { nextCorner } from '../geometry/topology.ts';
import { bulkOf, componentsOf, robustSd, thinned } from './points.ts';
import { type ImagePoint, RangeImage, radiusOf } from './range-image.ts';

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
  /** Points of surfaces that lie behind others, and so cannot have been seen from the viewpoint. */
  readonly behind: readonly Vector[];
  /** Of a point as it was given, and of the smoothed surface, in metres. */
  readonly noise: number;
  readonly surfaceError: number;
  /** Whether a ray passed through a point unhindered. */
  isFree(point: Vector): boolean;
}

/** Fewer points outline nothing, and more only take time. */
export const [MIN_POINTS, MAX_POINTS] = [100, 12_000];

/** The radius of a point's neighbourhood, over that of a typical triangle. It holds about 20 points. */
const NEIGHBOURHOOD = 3.6;

/** A point with no more neighbours at its depth, itself included, is on no surface. */
const LEAST_NEIGHBOURS = 4;

/** In an object's diameters: how far from its middle a part of it may begin. */
const NEAR = 1.5;

/** The cosine of the widest angle between a ray and the one to the object's middle. */
const WIDEST = 0.3;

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

/** A pinhole camera at the viewpoint, whose z axis points at the object. */
export class Camera {
  private readonly axes: Matrix3;

  constructor(
    private readonly viewpoint: Vector,
    target: Vector,
  ) {
    this.axes = frameAbout(normalize(subtract(target, viewpoint)));
  }

  faces(point: Vector): boolean {
    return dot(this.axes[2], subtract(point, this.viewpoint)) > WIDEST * distance(point, this.viewpoint);
  }

  project(point: Vector): ImagePoint {
    const [x, y, depth] = transform(this.axes, subtract(point, this.viewpoint));
    return { u: x / depth, v: y / depth, depth };
  }

  unproject({ u, v, depth }: ImagePoint): Vector {
    return add(this.viewpoint, scale(this.toBody([u, v, 1]), depth));
  }

  /** Of the surface through a point, whose depth changes so with u and v. */
  normalAt({ u, v, depth }: ImagePoint, byU: number, byV: number): Vector {
    return normalize(this.toBody([byU, byV, -depth - u * byU - v * byV]));
  }

  private toBody([x, y, z]: Vector): Vector {
    return add(add(scale(this.axes[0], x), scale(this.axes[1], y)), scale(this.axes[2], z));
  }
}

function triangulate(points: readonly ImagePoint[]) {
  const mesh = Delaunator.from(
    [...points],
    ({ u }) => u,
    ({ v }) => v,
  );
  const radii = Array.from({ length: mesh.triangles.length / 3 }, (_, i) =>
    radiusOf(points, mesh.triangles, i),
  );
  if (radii.length < MIN_POINTS / 2)
    throw tooSparse('seen from the viewpoint, its points lie in a line or on each other');
  return {
    triangles: mesh.triangles,
    halfedges: mesh.halfedges,
    radii,
    typical: median([...thinned(radii, 2000)]),
  };
}

/** Finds the points within `radius` of one, in the image. */
function neighboursIn(points: readonly ImagePoint[], radius: number): (point: ImagePoint) => ImagePoint[] {
  const cells = new Map<number, ImagePoint[]>();
  const keyAt = (u: number, v: number, du = 0, dv = 0): number =>
    (Math.floor(u / radius) + du) * 2 ** 15 + Math.floor(v / radius) + dv;
  for (const point of points) {
    const key = keyAt(point.u, point.v);
    if (!cells.get(key)?.push(point)) cells.set(key, [point]);
  }
  return ({ u, v }) => {
    const found: ImagePoint[] = [];
    for (let cell = 0; cell < 9; cell++)
      for (const other of cells.get(keyAt(u, v, (cell % 3) - 1, ((cell / 3) | 0) - 1)) ?? [])
        if ((other.u - u) ** 2 + (other.v - v) ** 2 < radius * radius) found.push(other);
    return found;
  };
}

/** A point beside a step in depth has nearer neighbours on one side. One that is hidden has them all around. */
function isBehind({ u, v, depth }: ImagePoint, neighbours: readonly ImagePoint[], margin: number): boolean {
  let quadrants = 0;
  for (const other of neighbours)
    if (other.depth < depth - margin) quadrants |= 1 << (Number(other.u > u) + 2 * Number(other.v > v));
  return quadrants === 15;
}

/** The least-squares plane through the neighbours within `gate` of a point's depth: its depth there less the point's, and its slopes. */
function fitPlane(point: ImagePoint, neighbours: readonly ImagePoint[], gate: number) {
  let [count, su, sv, sd, uu, uv, vv, ud, vd] = [0, 0, 0, 0, 0, 0, 0, 0, 0];
  for (const other of neighbours) {
    const u = other.u - point.u;
    const v = other.v - point.v;
    const d = other.depth - point.depth;
    if (Math.abs(d) > gate) continue;
    count++;
    su += u;
    sv += v;
    sd += d;
    uu += u * u;
    uv += u * v;
    vv += v * v;
    ud += u * d;
    vd += v * d;
  }
  const [a, b, c] = [uu - (su * su) / count, uv - (su * sv) / count, vv - (sv * sv) / count];
  const [p, q] = [ud - (su * sd) / count, vd - (sv * sd) / count];
  // A slight ridge gives points in a line the plane that faces the camera most.
  const ridge = 1e-3 * (a + c) + Number.MIN_VALUE ** 0.25;
  const determinant = (a + ridge) * (c + ridge) - b * b;
  const [byU, byV] = [((c + ridge) * p - b * q) / determinant, ((a + ridge) * q - b * p) / determinant];
  return { shift: (sd - byU * su - byV * sv) / count, byU, byV, count };
}

/** As shares of the largest patch: a patch that is always kept, and the least that is kept if it is near. */
const PATCH = { large: 0.25, small: 0.005 };

/**
 * Drops flying pixels, which a sensor puts between an edge and its background, and the background that a mask took in. They
 * form small or distant patches, among points that are joined if they are within `link` metres.
 */
function withoutStrays(points: readonly ImagePoint[], camera: Camera, link: number): ImagePoint[] {
  const [{ triangles }, placed] = [triangulate(points), points.map((point) => camera.unproject(point))];
  const patches = componentsOf(points.length, (join) =>
    triangles.forEach((from, half) => {
      const to = triangles[nextCorner(half)];
      if (distance(placed[from], placed[to]) < link) join(from, to);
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

/** With fewer points than this, a neighbourhood is wide enough for its curvature to matter. */
const SPARSE = 1000;

/** Moves each point along its ray onto the plane of its neighbours, which lie within `radius` in the image and `gate` in depth. */
function smooth(points: readonly ImagePoint[], radius: number, gate: number, noise: number) {
  const around = neighboursIn(points, radius);
  const fits = points.map((point) => fitPlane(point, around(point), gate));
  // Noise moves neighbours both ways and curvature moves them alike, so their mean move is taken back (Tukey's twicing).
  const shifts = new Map(points.length < SPARSE ? points.map((point, i) => [point, fits[i].shift]) : []);
  const biasAt = (point: ImagePoint): number =>
    shifts.size > 0 ? mean(around(point).map((other) => shifts.get(other) ?? 0)) : 0;
  // No point moves by more than its noise explains, which keeps edges sharp.
  const smoothed = points.map((point, i) => ({
    ...point,
    depth: point.depth + Math.max(-3 * noise, Math.min(3 * noise, fits[i].shift - biasAt(point))),
  }));
  return { smoothed, fits };
}

/** Throws an `InputError` about `points` or `viewpoint` if they make no view. */
export function viewOf({ points: given, viewpoint, occluders, noise: stated }: Sighting): View {
  if (given.length < MIN_POINTS) throw tooFew(given.length);
  const { center, size } = bulkOf(given);
  const camera = new Camera(viewpoint, center);
  const chosen = thinned(given, MAX_POINTS);
  const all = chosen.filter((point) => camera.faces(point)).map((point) => camera.project(point));
  const range = distance(center, viewpoint);
  if (all.length < 0.95 * chosen.length || range < size / 2)
    throw fault(
      'viewpoint',
      'it lies among the points',
      "Give the sensor's position, in the same frame as the points",
    );

  const radius = NEIGHBOURHOOD * triangulate(all).typical;
  const step = Math.max(3 * radius * range, size / 10);
  const aroundAny = neighboursIn(all, radius);
  const hidden = new Set(all.filter((point) => isBehind(point, aroundAny(point), step)));
  const visible = all.filter((point) => !hidden.has(point));

  // A plane has three parameters, which take up that many of its points' degrees of freedom.
  const residuals = thinned(visible, 1000)
    .map((point) => fitPlane(point, aroundAny(point), step))
    .flatMap(({ shift, count }) => (count > LEAST_NEIGHBOURS ? shift * Math.sqrt(count / (count - 3)) : []));
  if (residuals.length === 0) throw tooSparse('its points form no surface');
  const noise = stated ?? robustSd(residuals);

  const kept = withoutStrays(visible, camera, 2.5 * radius * range + 4 * noise);
  if (kept.length < visible.length / 2) throw tooSparse('its points form no surface');
  const reach = Math.min(2 * radius, Math.max(radius, (2 * noise) / range));
  const { smoothed, fits } = smooth(kept, reach, 2 * reach * range + 4 * noise, noise);
  const inFront = occluders
    .filter((point) => camera.faces(point))
    .map((point) => camera.project(point))
    .filter(({ depth }) => depth < range);
  const image = new RangeImage(smoothed, triangulate(smoothed), inFront);
  return {
    viewpoint,
    points: smoothed.map((point) => camera.unproject(point)),
    normals: smoothed.map((point, i) => camera.normalAt(point, fits[i].byU, fits[i].byV)),
    behind: [...hidden]
      .filter(
        (point) => fitPlane(point, aroundAny(point), radius * range + 2 * noise).count > LEAST_NEIGHBOURS,
      )
      .map((point) => camera.unproject(point))
      .filter((point) => distance(point, center) < NEAR * size),
    noise,
    surfaceError: noise / Math.sqrt(median(thinned(fits, 1000).map(({ count }) => count))),
    isFree: (point) => image.isFree(camera.project(point)),
  };
}

/**
 * The surface about one of its points, as a suction cup that comes in along its normal would find it. It is surveyed once, and
 * then serves every grasp that lands near that point. Depths are along the approach, from the point.
 */

import { add, dot, type Matrix3, scale, transform, type Vector } from '../../../engine/math/vector.ts';
import { MAX_STRAIN } from '../../../engine/physics/grasp/suction.ts';
import { frameAbout, type SurfacePoint } from '../../../spherepack/geometry/samples.ts';
import type { Cup } from '../gripper.ts';
import type { Fitted } from './fitted.ts';
import { chanceBetween, HORIZON, quadrature } from './margins.ts';
import { Points } from './surface-tree.ts';
import { inWorldOf, type Solid, varianceAlong } from './view.ts';

/** About the cup's axis, from +x. */
const SECTORS = 8;
const ANGLE = (2 * Math.PI) / SECTORS;
const SECTOR_LIST = Array.from({ length: SECTORS }, (_, k) => k);
const COSINES = Float64Array.from(SECTOR_LIST, (k) => Math.cos(k * ANGLE));
const SINES = Float64Array.from(SECTOR_LIST, (k) => Math.sin(k * ANGLE));
const HALF_SECTOR = Math.tan(ANGLE / 2);

export interface Seat {
  /** As rows in the body's frame: two across the surface, and the approach. */
  readonly axes: Matrix3;
  /** The gradient and the Hessian (xx, xy, yy) of the quadric through the depths under the lip. */
  readonly gradient: readonly [number, number];
  readonly curvature: readonly [number, number, number];
  /** The least depth under the cup, less that gradient. */
  readonly first: number;
  /** By sector: the depth under the lip, less that gradient. */
  readonly depths: readonly number[];
  /** By sector, in threes: the lip's margin from the nearest edge in standard deviations, and its gradient with the cup's place. */
  readonly edges: readonly number[];
  /** By sector: the greatest slope that way at which the cup seals, and the standard deviation of that slope. */
  readonly slopes: readonly number[];
  readonly slopeSds: readonly number[];
}

function sectorOf(x: number, y: number): number {
  if (Math.abs(y) < HALF_SECTOR * Math.abs(x)) return x > 0 ? 0 : 4;
  if (Math.abs(x) < HALF_SECTOR * Math.abs(y)) return y > 0 ? 2 : 6;
  return y > 0 ? (x > 0 ? 1 : 3) : x > 0 ? 7 : 5;
}

/** The lip leaks where it climbs more steeply than this. */
const MAX_SLOPE = Math.sqrt((1 + MAX_STRAIN) ** 2 - 1);

/** Parts of a normal along the approach. A surface is steep if it is turned from the cup by over 60°, and by over 120° on the far side. */
export const FACING = -0.5;
const FAR_SIDE = 0.5;

/** In spacings: how far out along a point's normal the surface is looked for, within what radius, and how much deeper it may lie. */
const PROBE = { out: 1.4, radius: 1.2, deeper: 0.5 };

/** In spacings: the radius within which points tell the depth under the lip. */
const SMOOTHING = 1.5;

const points = new Points();

/**
 * Whether the surface goes on in front of a steep point, which is then no edge: it is behind a wall, or in a crack or a fold that
 * the lip bridges.
 */
function isCovered(steepPoint: number, spacing: number): boolean {
  const out = (PROBE.out * spacing) / (quadrature(points.nx[steepPoint], points.ny[steepPoint]) || 1);
  const x = points.x[steepPoint] + out * points.nx[steepPoint];
  const y = points.y[steepPoint] + out * points.ny[steepPoint];
  const z = points.z[steepPoint] + PROBE.deeper * spacing;
  for (let i = 0; i < points.count; i++) {
    if (points.z[i] > z || points.nz[i] > FACING) continue;
    if ((points.x[i] - x) ** 2 + (points.y[i] - y) ** 2 < (PROBE.radius * spacing) ** 2) return true;
  }
  return false;
}

/** By sector, from the gathered points: the depth of the surface under the lip if there is any, and the nearest point of an edge, or −1. */
function survey({ radius, travel }: Cup, spacing: number) {
  const [sums, weights] = [new Float64Array(SECTORS), new Float64Array(SECTORS)];
  const edges = SECTOR_LIST.map(() => -1);
  const distances = SECTOR_LIST.map(() => Infinity);
  for (let i = 0; i < points.count; i++) {
    const nz = points.nz[i];
    if (nz > FAR_SIDE) continue;
    const x = points.x[i];
    const y = points.y[i];
    const z = points.z[i];
    const k = sectorOf(x, y);
    const isNearerEdge = (nz > FACING || z > 2 * travel) && quadrature(x, y) < distances[k];
    if (isNearerEdge && !isCovered(i, spacing)) [edges[k], distances[k]] = [i, quadrature(x, y)];
    if (nz > FACING) continue;
    const dx = radius * COSINES[k] - x;
    const dy = radius * SINES[k] - y;
    // A mean of the tangent planes about the lip, in which those of a scan's ridges count little.
    const weight = Math.max(0, 1 - (dx * dx + dy * dy) / (SMOOTHING * spacing) ** 2) * (nz * nz) ** 4;
    sums[k] += weight * (z - (dx * points.nx[i] + dy * points.ny[i]) / nz);
    weights[k] += weight;
  }
  return {
    depths: SECTOR_LIST.map((k) => (distances[k] > radius ? sums[k] / weights[k] : Number.NaN)),
    edges,
  };
}

/** The least depth of the gathered points under the cup, from a plane with that gradient. */
function firstDepthOf(radius: number, gx: number, gy: number): number {
  let first = 0;
  for (let i = 0; i < points.count; i++)
    if (points.x[i] ** 2 + points.y[i] ** 2 < radius * radius)
      first = Math.min(first, points.z[i] - gx * points.x[i] - gy * points.y[i]);
  return first;
}

/** The greatest slope towards a sector at which the lip reaches the surface all round, and is nowhere stretched. */
function slopeLimitOf({ radius, travel }: Cup, depths: readonly number[], first: number, sector: number) {
  const chord = 2 * radius * Math.sin(ANGLE / 2);
  const rise = (k: number): number => radius * COSINES[(k + SECTORS - sector) % SECTORS];
  let limit = Infinity;
  for (let k = 0; k < SECTORS; k++) {
    if (rise(k) > 0.1 * radius) limit = Math.min(limit, (2 * travel - depths[k] + first) / rise(k));
    for (let other = 0; other < SECTORS; other++) {
      const rate = rise(k) - rise(other);
      if (rate < 0.1 * radius) continue;
      const isNeighbour = (k - other + SECTORS + 1) % SECTORS <= 2;
      const allowed = isNeighbour ? Math.min(MAX_SLOPE * chord, 2 * travel) : 2 * travel;
      limit = Math.min(limit, (allowed - depths[k] + depths[other]) / rate);
    }
  }
  return limit;
}

/** `covariance` is that of the cup's place about the point, in the world's axes. */
export function seatAt(
  object: Solid,
  { point, normal }: SurfacePoint,
  covariance: Matrix3,
  cup: Cup,
  { slopeError }: Fitted,
): Seat {
  const [{ radius, travel }, { surface, turnVariance }] = [cup, object];
  const { spacing } = surface;
  const axes = frameAbout(scale(normal, -1));
  const variance = (x: number, y: number): number =>
    varianceAlong(inWorldOf(object, add(scale(axes[0], x), scale(axes[1], y))), covariance);
  const half = radius + spacing + HORIZON * Math.sqrt(Math.max(variance(1, 0), variance(0, 1)));
  surface.gather(
    { rotation: axes, offset: scale(transform(axes, point), -1) },
    { min: [-half, -half, -2 * half], max: [half, half, 2 * travel + spacing] },
    points,
  );
  const { depths: seen, edges } = survey(cup, spacing);
  // Where the lip overhangs, the surface is taken to curve as it does on the other side.
  const ring = seen.map((depth, k) => (Number.isNaN(depth) ? seen[(k + SECTORS / 2) % SECTORS] || 0 : depth));
  const harmonic = (wave: Float64Array, order: number): number =>
    (2 / SECTORS) * ring.reduce((sum, depth, k) => sum + depth * wave[(order * k) % SECTORS], 0);
  const [gx, gy] = [harmonic(COSINES, 1) / radius, harmonic(SINES, 1) / radius];
  const [sag, saddle, skew] = [harmonic(COSINES, 0) / 2, harmonic(COSINES, 2), harmonic(SINES, 2)];
  const depths = ring.map((depth, k) => depth - radius * (gx * COSINES[k] + gy * SINES[k]));
  const first = firstDepthOf(radius, gx, gy);
  const curvature = scale([sag + saddle, skew, sag - saddle], 2 / radius ** 2);
  const [xx, xy, yy] = curvature;
  // The slope changes as the cup moves over a curve, and as the object turns about one of the axes across it.
  const slopeSds = SECTOR_LIST.map((k) => {
    const moved = variance(xx * COSINES[k] + xy * SINES[k], xy * COSINES[k] + yy * SINES[k]);
    return Math.sqrt(moved + turnVariance / 3 + slopeError ** 2);
  });
  function marginFrom(edge: number): number[] {
    if (edge < 0) return [Infinity, 0, 0];
    const distance = quadrature(points.x[edge], points.y[edge]);
    const [x, y] = distance > 0 ? [points.x[edge] / distance, points.y[edge] / distance] : [1, 0];
    const deviation = Math.sqrt(variance(x, y));
    return [(distance - radius) / deviation, -x / deviation, -y / deviation];
  }
  return {
    axes,
    gradient: [gx, gy],
    curvature,
    first,
    depths,
    edges: edges.flatMap(marginFrom),
    slopes: SECTOR_LIST.map((k) => slopeLimitOf(cup, depths, first, k)),
    slopeSds,
  };
}

export interface Seal {
  /** That the lip passes no edge, and can follow the surface. */
  readonly chance: number;
  /** Of the surface under the cup, along the hand's z. */
  readonly shallowest: number;
  readonly deepest: number;
}

/** By sector, in standard deviations. */
const margins = new Float64Array(SECTORS);

const chanceAlong = (sector: number): number => chanceBetween(margins[sector], margins[sector + SECTORS / 2]);

/** For a cup on the hand's z, and a seat whose point is one of some that were gathered. `rotation` takes its body into the hand's frame. */
export function sealOn(seat: Seat, radius: number, rotation: Matrix3, seen: Points, own: number): Seal {
  const { axes, gradient, curvature, depths, edges, slopes, slopeSds } = seat;
  const u = transform(rotation, axes[0]);
  const v = transform(rotation, axes[1]);
  const facing = -seen.nz[own];
  // From the point to where the cup's axis meets its tangent plane, and the slope of the surface there as the cup sees it.
  const deeper = -(seen.x[own] * seen.nx[own] + seen.y[own] * seen.ny[own]) / facing;
  const offset: Vector = [-seen.x[own], -seen.y[own], deeper];
  const x = dot(offset, u);
  const y = dot(offset, v);
  const gx = gradient[0] + curvature[0] * x + curvature[1] * y + u[2] / facing;
  const gy = gradient[1] + curvature[1] * x + curvature[2] * y + v[2] / facing;

  let shallowest = seat.first;
  let deepest = 0;
  for (let k = 0; k < SECTORS; k++) {
    const slope = gx * COSINES[k] + gy * SINES[k];
    const fromEdge = edges[3 * k] + edges[3 * k + 1] * x + edges[3 * k + 2] * y;
    margins[k] = Math.min(fromEdge, (slopes[k] - slope) / slopeSds[k]);
    const depth = depths[k] + radius * slope;
    if (depth < shallowest) shallowest = depth;
    if (depth > deepest) deepest = depth;
  }
  // Limits at right angles are independent. One straight edge shows in both of the diagonal pair, so the better pair counts.
  const a = chanceAlong(0);
  const b = chanceAlong(1);
  const c = chanceAlong(2);
  const d = chanceAlong(3);
  const middle = seen.z[own] + deeper;
  return {
    chance: Math.min(Math.max(a * c, b * d), a, b, c, d),
    shallowest: middle + shallowest,
    deepest: middle + deepest,
  };
}

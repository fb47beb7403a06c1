/** Replaces the many small triangles of a scan by a distance field and a point shell. */

import type { Vector } from '../../engine/math/vector.ts';
import { SAFE_FRACTION, type Scan } from '../../engine/physics/collision/collider.ts';
import { type Mesh, triangleCount } from '../mesh.ts';
import { isModelled } from '../surface.ts';
import { FieldBuilder } from './adaptive-field.ts';
import { hullVertices } from './hull.ts';
import { distanceGridOf } from './mesh-field.ts';
import { scanShellOf } from './point-shell.ts';
import { surfacePoints } from './surface-points.ts';

/** A mesh with fewer triangles is quickly searched, and its facets may be meant. */
const MIN_TRIANGLES = 2000;

/** The finest cells of the field, over the contact scale. */
const SPACING = 1 / 128;
/** The same for the points that test it, where the mesh's vertices are farther apart. */
const TEST_SPACING = 0.028;

/** Of the grid that culls the nodes of other shapes' trees. It fits in a processor's cache, as the field does not. */
const GRID_SAMPLES = 32_000;

/**
 * In tolerances: the error at which a brick is split and the shell gets another point. These are the worst cases, and
 * the shell is densest where the field is worst, at sharp convex features.
 */
const SPLIT_ERROR = 2;

/** The field fails if it misses this share of the surface by more than so many tolerances, as it does a very thin wall. */
const FAILURE = { share: 0.002, error: 3 };

export interface ScanRequest {
  /** Closed, and centred within ±`halfSize`. */
  readonly mesh: Mesh;
  readonly halfSize: Vector;
  readonly tolerance: number;
  /** The contact scale: the shape's own size, or less if it meets much smaller bodies. */
  readonly detail: number;
  contains(point: Vector): boolean;
}

/** Nothing, for a mesh that needs its exact triangles. */
export function scanOf({ mesh, halfSize, tolerance, detail, contains }: ScanRequest): Scan | undefined {
  if (triangleCount(mesh) < MIN_TRIANGLES || isModelled(mesh)) return undefined;
  const [spacing, allowed] = [SPACING * detail, SPLIT_ERROR * tolerance];
  const points = surfacePoints(mesh, TEST_SPACING * detail);
  const field = new FieldBuilder({ mesh, halfSize, spacing, contains });
  field.refineAt(
    points.map(({ point }) => point),
    allowed,
  );
  const missed = points.filter(
    ({ point: [x, y, z] }) => Math.abs(field.distanceAt(x, y, z)) > FAILURE.error * tolerance,
  );
  if (missed.length > FAILURE.share * points.length) return undefined;

  // The mesh lies within its box, so no point outside is nearer to it than the box's nearest point is.
  function boundAt([x, y, z]: Vector): number {
    const distance = field.distanceAt(
      Math.min(x, halfSize[0]),
      Math.min(y, halfSize[1]),
      Math.min(z, halfSize[2]),
    );
    return Math.min(distance, SAFE_FRACTION * distance);
  }
  // With the corners that meet a plane, a body keeps its height as it slides from the middle of a table to the edge.
  const vertices = points.slice(0, mesh.vertices.length / 3);
  const hull = new Set(
    hullVertices(
      vertices.map(({ point }) => point),
      tolerance / 2,
    ),
  );
  const required = new Set(vertices.filter(({ point }) => hull.has(point)));
  return {
    field: field.field,
    grid: distanceGridOf(halfSize, boundAt, GRID_SAMPLES),
    shell: scanShellOf({ points, required, contactScale: detail, sagitta: allowed, field }),
  };
}

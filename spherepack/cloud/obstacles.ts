/** What else stands on an object's table, as one solid. */

import { median } from 'simple-statistics';
import { add, distance, scale, type Vector, ZERO } from '../../engine/math/vector.ts';
import { frameAbout } from '../geometry/samples.ts';
import { compact, type Mesh, pointsOf } from '../mesh.ts';
import { simplifyRoughly } from '../simplify.ts';
import { Camera } from './camera.ts';
import { TABLE } from './evidence.ts';
import { Grid } from './grid.ts';
import { hullDepth } from './hypotheses.ts';
import { isosurfaceOf, placeMesh } from './isosurface.ts';
import { heightAbove, type Plane, rangeAlong } from './points.ts';
import { MIN_POINTS } from './view.ts';

/** In metres: the least cell, and the most nodes. */
const [CELL, NODES] = [0.004, 200_000];
const [SIMPLIFICATION, MAX_TRIANGLES] = [0.4, 1800];
/** A cell with less than this share of the usual number of points holds only strays, such as flying pixels. */
const SPARSE = 0.2;
/** In cells: the gap that is left around the objects' shapes. */
const CLEARANCE = 0.75;

function gridOver(points: readonly Vector[], table: Plane): Grid {
  const axes = frameAbout(table.normal);
  const ranges = axes.map((axis) => rangeAlong(axis, points));
  ranges[2][0] = table.offset;
  const sides = ranges.map(([low, high]) => high - low);
  const spacing = Math.max(
    CELL,
    Math.cbrt((sides[0] * sides[1] * sides[2]) / NODES),
    Math.max(...sides) / 200,
  );
  const origin = axes.reduce(
    (sum, axis, i) => add(sum, scale(axis, ranges[i][0] - (i < 2 ? 2 : TABLE) * spacing)),
    ZERO,
  );
  const [nx, ny, nz] = sides.map((side) => Math.ceil(side / spacing) + 5);
  return new Grid([nx, ny, nz], { origin, axes, spacing });
}

/** Tells whether the rays around a place all went on beyond it, by more than `cell` metres. */
function freeSpaceOf(points: readonly Vector[], viewpoint: Vector, target: Vector, cell: number) {
  const camera = new Camera(viewpoint, target);
  const pitch = cell / distance(viewpoint, target);
  const nearest = new Map<number, number>();
  const keyAt = (u: number, v: number): number => Math.round(u / pitch) * 2 ** 15 + Math.round(v / pitch);
  for (const point of points) {
    const { u, v, depth } = camera.project(point);
    if (depth > 0) nearest.set(keyAt(u, v), Math.min(depth, nearest.get(keyAt(u, v)) ?? Infinity));
  }
  return (place: Vector): boolean => {
    const { u, v, depth } = camera.project(place);
    return depth + cell < (nearest.get(keyAt(u, v)) ?? 0);
  };
}

export interface Clutter {
  /** Above the table. */
  readonly points: readonly Vector[];
  /** All that was seen, which tells the free space. */
  readonly seen: readonly Vector[];
  readonly viewpoint: Vector;
  readonly table: Plane;
  /** By object: all the shapes that it may have. */
  readonly objects: readonly (readonly Mesh[])[];
}

/** All that lies beneath the points and was not seen to be free, less the room that the objects may take. */
export async function obstaclesOf({
  points,
  seen,
  viewpoint,
  table,
  objects,
}: Clutter): Promise<Mesh | undefined> {
  const above = points.filter((point) => heightAbove(table, point) > 0);
  if (above.length < MIN_POINTS) return undefined;
  const grid = gridOver(above, table);
  const hulls = objects.map((meshes) =>
    hullDepth(meshes.flatMap(pointsOf).map((point) => grid.locate(point))),
  );
  const isClear = (x: number, y: number, z: number): boolean =>
    hulls.every((depthAt) => depthAt(x, y, z, -CLEARANCE) <= -CLEARANCE);

  const located = above.map((point) => grid.locate(point)).filter((point) => isClear(...point));
  const [counts, heights] = [new Float32Array(grid.size), new Float32Array(grid.size)];
  for (const point of located) {
    counts[grid.nodeAt(...point)]++;
    heights[grid.nodeAt(...point)] += point[2];
  }
  if (located.length < MIN_POINTS) return undefined;
  const least = Math.max(2, SPARSE * median(located.map((point) => counts[grid.nodeAt(...point)])));
  // The top of a column is at the mean height of its highest points.
  const tops = new Float32Array(grid.strides[2]);
  for (let node = 0; node < grid.size; node++)
    if (counts[node] >= least) tops[node % tops.length] = heights[node] / counts[node];

  const isFree = freeSpaceOf(
    seen,
    viewpoint,
    grid.place(grid.counts[0] / 2, grid.counts[1] / 2, 0),
    grid.lattice.spacing,
  );
  const solid = grid.map((x, y, z, node) => {
    const depth = Math.max(-0.5, Math.min(0.5, tops[node % tops.length] - z, z - TABLE));
    return depth > 0 && (isFree(grid.place(x, y, z)) || !isClear(x, y, z)) ? -0.5 : depth;
  });
  const surface = isosurfaceOf(grid, solid);
  if (surface.triangles.length === 0) return undefined;
  const mesh = compact(await simplifyRoughly(surface, SIMPLIFICATION, MAX_TRIANGLES));
  return mesh.triangles.length > 0 ? placeMesh(grid, mesh) : undefined;
}

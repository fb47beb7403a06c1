/** What a view says of each place on a grid around its object. Lengths are in cells. */

import {
  add,
  cross,
  dot,
  type Matrix3,
  normalize,
  scale,
  subtract,
  type Vector,
  ZERO,
} from '../../engine/math/vector.ts';
import { frameAbout } from '../geometry/samples.ts';
import { centroidOf } from '../mesh.ts';
import { Grid, type Samples } from './grid.ts';
import { heightAbove, type Plane, principalAxes, rangeAlong, thinned, widthAlong } from './points.ts';
import type { View } from './view.ts';

/** A plane that the object does not reach through. */
export interface Support extends Plane {
  /** Whether the object rests on it. */
  readonly bears: boolean;
}

export interface Evidence {
  /** If the object rests on a table, z is up. Otherwise the axes are the points' principal ones. */
  readonly grid: Grid;
  /** Whether it does. The table is then at `TABLE`. */
  readonly rests: boolean;
  /** About one for each cell of the seen surface, with their outward normals. */
  readonly points: readonly Vector[];
  readonly normals: readonly Vector[];
  /** From the viewpoint to the object. */
  readonly ray: Vector;
  /** The silhouette's lesser width. */
  readonly width: number;
  /** The standard deviation of the seen surface. */
  readonly error: number;
  /** The depth within the space that no ray has crossed, and negative outside it. */
  readonly unseen: Samples;
  /** The same, but also no more than the height above the support. */
  readonly room: Samples;
  /** The nearest of the `points`, and its distance. */
  readonly nearest: Int32Array;
  readonly distances: Samples;
}

/** Half-way between the first two layers, where a flat base comes out exactly. */
export const TABLE = 0.5;

/**
 * How far the hidden side may reach behind the seen one, over the silhouette's lesser width: in a level view, and in one from
 * straight above a table, which shows the whole footprint.
 */
const REACH = { level: 1.5, overhead: 0.1 };

/** Cells around all that the object may fill. A thin object's grid is mostly those, and is held to so many times the nodes. */
const [PADDING, PADDED] = [3, 3];

/** Across a unit vector: the directions in which the points are widest and narrowest, and then the vector. */
function axesAcross(normal: Vector, points: readonly Vector[]): Matrix3 {
  const [first, second] = frameAbout(normal);
  const directions = Array.from({ length: 60 }, (_, i) =>
    add(scale(first, Math.cos((Math.PI * i) / 60)), scale(second, Math.sin((Math.PI * i) / 60))),
  );
  const widths = directions.map((direction) => widthAlong(direction, points));
  const narrowest = directions[widths.indexOf(Math.min(...widths))];
  return [cross(narrowest, normal), narrowest, normal];
}

function gridAround(
  seen: readonly Vector[],
  shadow: Vector,
  support: Support | undefined,
  nodes: number,
): Grid {
  const table = support?.bears ? support : undefined;
  const axes = table ? axesAcross(table.normal, seen) : principalAxes(seen);
  const reached = seen.flatMap((point) => {
    if (!table) return [point, add(point, shadow)];
    const [height, descent] = [Math.max(0, heightAbove(table, point)), -dot(table.normal, shadow)];
    return [point, add(point, scale(shadow, descent > height ? height / descent : 1))];
  });
  const ranges = axes.map((axis) => rangeAlong(axis, reached));
  if (table) ranges[2] = [table.offset, Math.max(table.offset, ranges[2][1])];
  const sides = ranges.map(([low, high]) => high - low);
  const nodesAt = (cell: number): number =>
    sides.reduce((count, side) => count * (side / cell + 2 * PADDING + 1), 1);
  let spacing = Math.max(Math.cbrt((sides[0] * sides[1] * sides[2]) / nodes), Math.max(...sides) / nodes);
  while (nodesAt(spacing) > PADDED * nodes) spacing *= 1.05;
  const before = [PADDING, PADDING, table ? TABLE : PADDING];
  const [nx, ny, nz] = sides.map((side, i) => Math.ceil(side / spacing + before[i] + PADDING) + 1);
  const origin = axes.reduce(
    (sum, axis, i) => add(sum, scale(axis, ranges[i][0] - before[i] * spacing)),
    ZERO,
  );
  return new Grid([nx, ny, nz], { origin, axes, spacing });
}

const BISECTIONS = 4;

/** The signed distance to the border of the unseen space, from where that crosses the grid's edges and from the seen points. */
function unseenOn(grid: Grid, view: View, seen: readonly Vector[]): Samples {
  const signs = grid.map((x, y, z) => (view.isFree(grid.place(x, y, z)) ? -1 : 1));
  const sites = [...seen];
  function crossing(x: number, y: number, z: number, axis: number, isFree: boolean): Vector {
    const at: [number, number, number] = [x, y, z];
    at[axis] += 0.5;
    for (let i = 0, step = 0.25; i < BISECTIONS; i++, step /= 2)
      at[axis] += view.isFree(grid.place(...at)) === isFree ? step : -step;
    return at;
  }
  grid.visit((x, y, z, node) => {
    if (!grid.contains(x, y, z)) return;
    for (let axis = 0; axis < 3; axis++)
      if (signs[node] !== signs[node + grid.strides[axis]])
        sites.push(crossing(x, y, z, axis, signs[node] < 0));
  });
  return grid.nearestOf(sites).distances.map((distance, node) => distance * signs[node]);
}

/** `nodes` is about how many of the grid's lie within the object's reach. */
export function evidenceOf(view: View, support: Support | undefined, nodes: number): Evidence {
  const ray = normalize(subtract(centroidOf(view.points), view.viewpoint));
  const outline = thinned([...view.points, ...view.behind], 2000);
  const width = widthAlong(axesAcross(ray, outline)[1], outline);
  const steepness = support?.bears ? Math.max(0, -dot(ray, support.normal)) : 0;
  const reach = width * (REACH.level + steepness * (REACH.overhead - REACH.level));
  const grid = gridAround(outline, scale(ray, reach), support, nodes);
  const { spacing } = grid.lattice;

  const located = view.points.map((point) => grid.locate(point));
  const byNode = new Map<number, { point: Vector; normal: Vector }>();
  function keep(point: Vector, normal: Vector): void {
    if (grid.contains(...point)) byNode.set(grid.nodeAt(...point), { point, normal: grid.turn(normal) });
  }
  for (const point of view.behind) keep(grid.locate(point), ray);
  for (const [i, point] of located.entries()) keep(point, view.normals[i]);
  const points = [...byNode.values()].map(({ point }) => point);

  const unseen = unseenOn(grid, view, located);
  const [up, base] = support
    ? [grid.turn(support.normal), heightAbove(support, grid.lattice.origin) / spacing]
    : [ZERO, Infinity];
  return {
    grid,
    rests: support?.bears ?? false,
    points,
    normals: [...byNode.values()].map(({ normal }) => normal),
    ray: grid.turn(ray),
    width: width / spacing,
    error: view.surfaceError / spacing,
    unseen,
    room: grid.map((x, y, z, node) => Math.min(unseen[node], base + up[0] * x + up[1] * y + up[2] * z)),
    ...grid.nearestOf(points),
  };
}

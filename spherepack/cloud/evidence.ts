/** What a view says of each place on a grid around its object. Lengths are in cells. */

import {
  add,
  cross,
  distance,
  dot,
  type Matrix3,
  normalize,
  scale,
  subtract,
  type Vector,
  ZERO,
} from '../../engine/math/vector.ts';
import { frameAbout } from '../geometry/samples.ts';
import { areaNormal, centroidOf } from '../mesh.ts';
import { Grid, type Samples } from './grid.ts';
import { heightAbove, type Plane, principalAxes, rangeAlong, thinned, widthAlong } from './points.ts';
import type { View } from './view.ts';

/** A plane that the object does not reach through. */
export interface Support extends Plane {
  /** Whether the object rests on it. */
  readonly bears: boolean;
}

export interface Face {
  /** Away from the viewpoint. */
  readonly inward: Vector;
  /** It looks up from the table; or is a plate's, seen so obliquely that deeper sides would show; or hides its sides. */
  readonly kind: 'top' | 'plate' | 'front';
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
  /** The silhouette's lesser width, or a few times that of its limbs if it is wiry. */
  readonly width: number;
  /** The first over that, which is 1 unless it is wiry. */
  readonly wiriness: number;
  /** Present if one flat face is all that was seen. */
  readonly face: Face | undefined;
  /** The standard deviation of the seen surface. */
  readonly error: number;
  /** The same, or that of the outline if it is more. */
  readonly slack: number;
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
 * straight above a table, which shows the whole footprint, or of a plate.
 */
const REACH = { level: 1.5, overhead: 0.1 };

/** In the silhouette's breadths: the most that counts as its width. */
const WIRY = 4;

/** Points are one flat face if they deviate from a plane by less than this share of their width. */
const FLAT = 0.1;
/** The cosine of the angle between a ray and a face's normal from which sensors see the sides behind it. */
const OBLIQUE = Math.cos((25 * Math.PI) / 180);

function faceOf(points: readonly Vector[], ray: Vector, width: number, up: Vector): Face | undefined {
  const [, across, normal] = principalAxes(points);
  const isFlat = widthAlong(normal, points) < FLAT * Math.min(widthAlong(across, points), 2 * width);
  if (!isFlat) return undefined;
  const inward = scale(normal, Math.sign(dot(normal, ray)));
  if (dot(inward, up) < -Math.SQRT1_2) return { inward, kind: 'top' };
  return { inward, kind: dot(inward, ray) < OBLIQUE ? 'plate' : 'front' };
}

/** Cells around all that the object may fill. */
const PADDING = 3;
/** The cells across a wire or a sheet, as far as so many times the usual nodes allow. */
const THIN = { cells: 6, nodes: 6 };
/** A thin object's grid is mostly padding, and is otherwise held to so many times the nodes. */
const PADDED = 3;

/** Across a unit vector: the directions in which the points are widest and narrowest, and then the vector. */
function axesAcross(normal: Vector, points: readonly Vector[]): Matrix3 {
  const [first, second] = frameAbout(normal);
  const directionAt = (angle: number): Vector =>
    add(scale(first, Math.cos(angle)), scale(second, Math.sin(angle)));
  let best = 0;
  // A wire is twice as wide a fraction of a degree away.
  for (const step of [Math.PI / 30, Math.PI / 900]) {
    const angles = Array.from({ length: 31 }, (_, i) => best + (i - 15) * step);
    const widths = angles.map((angle) => widthAlong(directionAt(angle), points));
    best = angles[widths.indexOf(Math.min(...widths))];
  }
  const narrowest = directionAt(best);
  return [cross(narrowest, normal), narrowest, normal];
}

function gridAround(
  seen: readonly Vector[],
  shadow: Vector,
  breadth: number,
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
  while (THIN.cells * spacing > Math.min(breadth, ...sides) && nodesAt(spacing) < THIN.nodes * nodes)
    spacing /= 1.05;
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

/** In cells: the longest edge that leaves no cell of a surface without a point. */
const LONGEST_EDGE = 1.5;
/** The cosine between a ray and a triangle's normal below which that spans a step in depth. */
const GRAZING = 0.25;

/** Visits points on the triangles that span several cells, as those between scan lines do. */
function visitBetween(
  triangles: readonly number[],
  located: readonly Vector[],
  normals: readonly Vector[],
  ray: Vector,
  visit: (point: Vector, normal: Vector) => void,
): void {
  for (let first = 0; first < triangles.length; first += 3) {
    const corners = triangles.slice(first, first + 3);
    const sides = corners.map((_, i) =>
      distance(located[corners[(i + 1) % 3]], located[corners[(i + 2) % 3]]),
    );
    const [shortest, longest] = [Math.min(...sides), Math.max(...sides)];
    if (longest < LONGEST_EDGE) continue;
    const [apex, left, right] = [0, 1, 2].map((i) => corners[(sides.indexOf(shortest) + i) % 3]);
    if (Math.abs(dot(normalize(areaNormal([located[apex], located[left], located[right]])), ray)) < GRAZING)
      continue;
    for (let along = 0.5 / longest; along < 1; along += 1 / longest)
      for (let count = Math.ceil(along * shortest), i = 0.5; i < count; i++) {
        const shares = [1 - along, (along * i) / count, along * (1 - i / count)];
        const mixOf = (valueAt: (corner: number) => Vector): Vector =>
          [apex, left, right].reduce((sum, corner, k) => add(sum, scale(valueAt(corner), shares[k])), ZERO);
        const flat = mixOf((corner) => located[corner]);
        // Phong tessellation (Boubekeur and Alexa 2008): half-way to the corners' tangent planes.
        const bulge = mixOf((corner) =>
          scale(normals[corner], dot(normals[corner], subtract(located[corner], flat)) / 2),
        );
        visit(add(flat, bulge), normalize(mixOf((corner) => normals[corner])));
      }
  }
}

/** `nodes` is about how many of the grid's lie within the object's reach. */
export function evidenceOf(view: View, support: Support | undefined, nodes: number): Evidence {
  const ray = normalize(subtract(centroidOf(view.points), view.viewpoint));
  const outline = thinned([...view.points, ...view.behind], 2000);
  const whole = widthAlong(axesAcross(ray, outline)[1], outline);
  const width = Math.min(whole, WIRY * view.breadth);
  const upright = support?.bears ? support.normal : ZERO;
  const face = faceOf(outline, ray, width, upright);
  const steepness = face?.kind === 'plate' ? 1 : Math.max(0, -dot(ray, upright));
  const reach = width * (REACH.level + steepness * (REACH.overhead - REACH.level));
  const grid = gridAround(outline, scale(ray, reach), view.breadth, support, nodes);
  const { spacing } = grid.lattice;

  const located = view.points.map((point) => grid.locate(point));
  const normals = view.normals.map((normal) => grid.turn(normal));
  const byNode = new Map<number, { point: Vector; normal: Vector }>();
  function keep(point: Vector, normal: Vector): void {
    if (grid.contains(...point)) byNode.set(grid.nodeAt(...point), { point, normal });
  }
  for (const point of view.behind) keep(grid.locate(point), grid.turn(ray));
  visitBetween(view.triangles, located, normals, grid.turn(ray), keep);
  for (const [i, point] of located.entries()) keep(point, normals[i]);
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
    wiriness: whole / width,
    face: face && { ...face, inward: grid.turn(face.inward) },
    error: view.surfaceError / spacing,
    slack: Math.max(view.surfaceError, view.outlineError) / spacing,
    unseen,
    room: grid.map((x, y, z, node) => Math.min(unseen[node], base + up[0] * x + up[1] * y + up[2] * z)),
    ...grid.nearestOf(points),
  };
}

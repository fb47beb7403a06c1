import { type HostRecord, HUGE, LANES } from '../../engine/kernel/index.ts';
import { packRows } from '../../engine/kernel/rows.ts';
import { cross, distance, dot, scale, subtract, type Vector, ZERO } from '../../engine/math/vector.ts';
import {
  BoxEntry,
  type DistanceGrid,
  FEATURE,
  type MeshField,
  Triangle as TriangleRow,
} from '../../engine/physics/collision/collider.ts';
import { TriangleTree } from '../geometry/triangle-tree.ts';
import { centerOf, type Mesh, type Triangle } from '../mesh.ts';
import { BOX_COST, buildTree } from './bvh.ts';
import type { SurfaceFeatures } from './probes.ts';

/** About how many samples the grid has, and the most along one axis. They set speed, not accuracy. */
const [GRID_SAMPLES, MAX_CELLS] = [16_000, 128];

/** A grid with a smaller share than this culls too little. */
const MAX_SHARING = 6;

/** The corner at which each of a triangle's edges starts, in the order of `FEATURE`. */
const EDGE_TURNS = [0, 2, 1];

/**
 * A triangle's corners start opposite its longest edge. Measured from the tip of a sliver, as between a small hole
 * and the border of a large plate, single precision would misplace its short edge by more than a clearance.
 */
function firstCornerOf(corners: Triangle): number {
  const opposite = corners.map((_, i) => distance(corners[(i + 1) % 3], corners[(i + 2) % 3]));
  return opposite.indexOf(Math.max(opposite[0], opposite[1], opposite[2]));
}

function triangleRow(
  { corners, normal }: SurfaceFeatures['faces'][number],
  first: number,
): HostRecord<typeof TriangleRow> {
  const [a, b, c] = [corners[first], corners[(first + 1) % 3], corners[(first + 2) % 3]];
  const [toSecond, toThird] = [subtract(b, a), subtract(c, a)];
  const twiceArea = dot(cross(toSecond, toThird), normal);
  const inverseSquare = (edge: Vector): number => 1 / dot(edge, edge);
  return {
    corner: a,
    toSecond,
    toThird,
    normal,
    secondWeight: scale(cross(toThird, normal), 1 / twiceArea),
    thirdWeight: scale(cross(normal, toSecond), 1 / twiceArea),
    inverseEdgeSquares: [inverseSquare(toSecond), inverseSquare(toThird), inverseSquare(subtract(c, b))],
  };
}

/** `distanceAt` is called for each sample in turn, and given the last if that is its neighbour. */
export function distanceGridOf(
  halfSize: Vector,
  distanceAt: (point: Vector, spacing: number, previous: number | undefined) => number,
  samples = GRID_SAMPLES,
): DistanceGrid {
  const [x, y, z] = scale(halfSize, 2);
  const spacing = Math.max(Math.cbrt((x * y * z) / samples), Math.max(x, y, z) / MAX_CELLS);
  const along = (extent: number): number => Math.ceil(extent / spacing) + 1;
  const counts: Vector = [along(x), along(y), along(z)];
  const distances: number[] = [];
  for (let k = 0; k < counts[2]; k++)
    for (let j = 0; j < counts[1]; j++)
      for (let i = 0; i < counts[0]; i++) {
        const point = subtract([i * spacing, j * spacing, k * spacing], halfSize);
        distances.push(distanceAt(point, spacing, i > 0 ? distances[distances.length - 1] : undefined));
      }
  return { spacing, counts, distances: new Float32Array(distances) };
}

function exactGrid(
  surface: TriangleTree,
  halfSize: Vector,
  contains: (point: Vector) => boolean,
  samples: number,
): DistanceGrid {
  let nearest = 0;
  function distanceAt(point: Vector, spacing: number, previous: number | undefined): number {
    const distance = surface.distance(
      point,
      previous === undefined ? Infinity : surface.distanceTo(nearest, point),
    );
    if (surface.nearest >= 0) nearest = surface.nearest;
    // Winding numbers are costly, and not needed where no surface can lie between two samples.
    const isInside =
      previous !== undefined && Math.abs(previous) + distance > 1.5 * spacing
        ? previous < 0
        : contains(point);
    return isInside ? -distance : distance;
  }
  return distanceGridOf(halfSize, distanceAt, samples);
}

/** The mesh is centred, within ±`halfSize`. If it is one of several `alternatives`, they share the grid's samples. */
export function meshFieldOf(
  mesh: Mesh,
  { faces, edges, vertices, edgeOf, vertexOf }: SurfaceFeatures,
  halfSize: Vector,
  contains: (point: Vector) => boolean,
  alternatives = 1,
): MeshField {
  // Leaves are padded to four triangles by repeating one.
  const order: number[] = [];
  const surface = new TriangleTree(mesh);
  const items = faces.map((_, face) => surface.boundsOf(face));
  const tree = buildTree(items, {
    leafSize: LANES,
    unused: { center: [HUGE, 0, 0] as Vector, halfSize: ZERO },
    surfaceCost: BOX_COST,
    fit: (_, box) => ({ center: centerOf(box), halfSize: scale(subtract(box.max, box.min), 0.5) }),
    leaf(group) {
      for (let lane = 0; lane < LANES; lane++) order.push(group[lane < group.length ? lane : 0]);
      return order.length / LANES - 1;
    },
  });
  const firstCorners = faces.map(({ corners }) => firstCornerOf(corners));
  const pseudonormals = new Float32Array(3 * FEATURE.count * order.length);
  let written = 0;
  function write(normal: Vector): void {
    for (let axis = 0; axis < 3; axis++) pseudonormals[written++] = normal[axis];
  }
  for (const face of order) {
    const cornerAt = (turn: number): number => 3 * face + ((firstCorners[face] + turn) % 3);
    write(faces[face].normal);
    for (const turn of EDGE_TURNS) write(edges[edgeOf[cornerAt(turn)]].normal);
    for (let turn = 0; turn < 3; turn++) write(vertices[vertexOf[cornerAt(turn)]].normal);
  }
  const rows = faces.map((face, index) => triangleRow(face, firstCorners[index]));
  return {
    tree: packRows(BoxEntry, tree),
    triangles: packRows(
      TriangleRow,
      order.map((face) => rows[face]),
    ),
    pseudonormals,
    grid: exactGrid(surface, halfSize, contains, GRID_SAMPLES / Math.min(alternatives, MAX_SHARING)),
  };
}

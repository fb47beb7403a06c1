import { type HostRecord, HUGE, LANES } from '../../engine/kernel/index.ts';
import { packRows } from '../../engine/kernel/rows.ts';
import { cross, distance, dot, scale, subtract, type Vector, ZERO } from '../../engine/math/vector.ts';
import {
  BoxEntry,
  type MeshField,
  Triangle as TriangleRow,
} from '../../engine/physics/collision/collider.ts';
import { TriangleTree } from '../geometry/triangle-tree.ts';
import { boundsOf, centerOf, type Mesh, type Triangle } from '../mesh.ts';
import { BOX_COST, buildTree } from './bvh.ts';
import type { SurfaceFeatures } from './probes.ts';

/** About how many samples the grid has, and the most along one axis. They set speed, not accuracy. */
const [GRID_SAMPLES, MAX_CELLS] = [16_000, 128];

/**
 * A triangle's corners, starting opposite its longest edge. Measured from the tip of a sliver, as between a small hole
 * and the border of a large plate, single precision would misplace its short edge by more than a clearance.
 */
function cornerOrder(corners: Triangle): number[] {
  const opposite = corners.map((_, i) => distance(corners[(i + 1) % 3], corners[(i + 2) % 3]));
  const first = opposite.indexOf(Math.max(...opposite));
  return [first, (first + 1) % 3, (first + 2) % 3];
}

function triangleRow({ corners, normal }: SurfaceFeatures['faces'][number]): HostRecord<typeof TriangleRow> {
  const [a, b, c] = cornerOrder(corners).map((corner) => corners[corner]);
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

function distanceGrid(mesh: Mesh, halfSize: Vector, contains: (point: Vector) => boolean): MeshField['grid'] {
  const [x, y, z] = scale(halfSize, 2);
  const spacing = Math.max(Math.cbrt((x * y * z) / GRID_SAMPLES), Math.max(x, y, z) / MAX_CELLS);
  const along = (extent: number): number => Math.ceil(extent / spacing) + 1;
  const counts: Vector = [along(x), along(y), along(z)];
  const surface = new TriangleTree(mesh);
  const distances: number[] = [];
  let nearest = 0;
  for (let k = 0; k < counts[2]; k++) {
    for (let j = 0; j < counts[1]; j++) {
      for (let i = 0; i < counts[0]; i++) {
        const point = subtract([i * spacing, j * spacing, k * spacing], halfSize);
        const previous = distances[distances.length - 1];
        const distance = surface.distance(point, i > 0 ? surface.distanceTo(nearest, point) : Infinity);
        if (surface.nearest >= 0) nearest = surface.nearest;
        // Winding numbers are costly, and not needed where no surface can lie between two samples.
        const inside =
          i > 0 && Math.abs(previous) + distance > 1.5 * spacing ? previous < 0 : contains(point);
        distances.push(inside ? -distance : distance);
      }
    }
  }
  return { spacing, counts, distances: Float32Array.from(distances) };
}

/** The mesh is centred, within ±`halfSize`. */
export function meshFieldOf(
  mesh: Mesh,
  { faces, edges, vertices, edgeOf, vertexOf }: SurfaceFeatures,
  halfSize: Vector,
  contains: (point: Vector) => boolean,
): MeshField {
  // Leaves are padded to four triangles by repeating one.
  const order: number[] = [];
  const items = faces.map(({ corners: [a, b, c] }) => boundsOf(Float64Array.of(...a, ...b, ...c)));
  const tree = buildTree(items, {
    leafSize: LANES,
    unused: { center: [HUGE, 0, 0] as Vector, halfSize: ZERO },
    surfaceCost: BOX_COST,
    fit: (_, box) => ({ center: centerOf(box), halfSize: scale(subtract(box.max, box.min), 0.5) }),
    leaf: (group) => order.push(...Array.from({ length: LANES }, (_, i) => group[i] ?? group[0])) / LANES - 1,
  });
  return {
    tree: packRows(BoxEntry, tree),
    triangles: packRows(
      TriangleRow,
      order.map((face) => triangleRow(faces[face])),
    ),
    pseudonormals: Float32Array.from(
      order.flatMap((face) => {
        const [a, b, c] = cornerOrder(faces[face].corners).map((corner) => 3 * face + corner);
        return [
          faces[face].normal,
          ...[a, c, b].map((corner) => edges[edgeOf[corner]].normal),
          ...[a, b, c].map((corner) => vertices[vertexOf[corner]].normal),
        ].flat();
      }),
    ),
    grid: distanceGrid(mesh, halfSize, contains),
  };
}

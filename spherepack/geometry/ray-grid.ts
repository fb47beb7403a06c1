/** A square grid of parallel rays through a mesh. Triangles are rasterised, so no tree is needed. */

import { add, scale, type Vector } from '../../engine/math/vector.ts';
import { aboutOrigin, areaNormalsOf, boundsOf, centerOf, diagonalOf, type Mesh } from '../mesh.ts';
import { frameAbout, SKEW } from './samples.ts';

const FRAME = frameAbout(SKEW);
/** The most rays side by side, which keeps a ray's key a small integer. */
const MAX_COLUMNS = 2 ** 14;

interface Crossing {
  /** Along the ray, from the plane through the middle of the mesh's bounds. */
  readonly depth: number;
  /** By how much the winding number changes: 1 going in, -1 coming out. */
  readonly step: number;
}

export interface Ray {
  readonly column: number;
  readonly row: number;
  /** In order of depth. */
  readonly crossings: Crossing[];
}

/** In the axes of `FRAME`, about `center`. */
function turned(mesh: Mesh, center: Vector): Mesh {
  const { vertices: from, triangles } = aboutOrigin(mesh, center);
  const vertices = new Float64Array(from.length);
  FRAME.forEach(([x, y, z], axis) => {
    for (let at = 0; at < from.length; at += 3)
      vertices[at + axis] = x * from[at] + y * from[at + 1] + z * from[at + 2];
  });
  return { vertices, triangles };
}

/** A coordinate of the point at height `y` on the line through two points, which start at `from` and `to`. */
const atHeight = (points: Float64Array, from: number, to: number, y: number, axis: number): number =>
  points[from + axis] +
  (points[to + axis] - points[from + axis]) * ((y - points[from + 1]) / (points[to + 1] - points[from + 1]));

/** The rays run along `SKEW`. */
export class RayGrid {
  private readonly center: Vector;
  private readonly spacing: number;
  private readonly byCell = new Map<number, Ray>();

  /** They are spaced to cross the mesh about `crossingCount` times. */
  constructor(mesh: Mesh, crossingCount: number) {
    const bounds = boundsOf(mesh.vertices);
    this.center = centerOf(bounds);
    const seen = turned(mesh, this.center);
    const normals = areaNormalsOf(seen);
    let projectedArea = 0;
    for (let at = 2; at < normals.length; at += 3) projectedArea += Math.abs(normals[at] / 2);
    this.spacing = Math.max(Math.sqrt(projectedArea / crossingCount), diagonalOf(bounds) / (MAX_COLUMNS - 2));
    for (let at = 0; at < normals.length; at += 3) this.rasterise(seen, at, normals[at + 2] < 0 ? 1 : -1);
    for (const { crossings } of this.rays) {
      // Most rays cross twice, and a call of `sort` costs more than all else.
      if (crossings.length > 2) crossings.sort((a, b) => a.depth - b.depth);
      else if (crossings[0].depth > crossings[crossings.length - 1].depth) crossings.reverse();
    }
  }

  /** Only those that meet the mesh. */
  get rays(): Iterable<Ray> {
    return this.byCell.values();
  }

  /** The area that each ray stands for. */
  get crossSection(): number {
    return this.spacing * this.spacing;
  }

  /** Gives the point at each depth along a ray. */
  pointsOn({ column, row }: Ray): (depth: number) => Vector {
    const { center, spacing } = this;
    const origin = add(
      center,
      add(scale(FRAME[0], (column + 0.5) * spacing), scale(FRAME[1], (row + 0.5) * spacing)),
    );
    return (depth) => add(origin, scale(SKEW, depth));
  }

  private cellAfter(coordinate: number): number {
    return Math.ceil(coordinate / this.spacing - 0.5) | 0;
  }

  /**
   * Crosses the rays whose cells' centres a triangle covers. Ranges are half-open and an edge is always followed
   * upwards, so a ray through a shared edge meets exactly one of its triangles.
   */
  private rasterise({ vertices, triangles }: Mesh, firstCorner: number, step: number): void {
    const { spacing } = this;
    let low = 3 * triangles[firstCorner];
    let middle = 3 * triangles[firstCorner + 1];
    let high = 3 * triangles[firstCorner + 2];
    if (vertices[middle + 1] < vertices[low + 1]) [low, middle] = [middle, low];
    if (vertices[high + 1] < vertices[middle + 1]) [middle, high] = [high, middle];
    if (vertices[middle + 1] < vertices[low + 1]) [low, middle] = [middle, low];
    for (let row = this.cellAfter(vertices[low + 1]); row < this.cellAfter(vertices[high + 1]); row++) {
      const y = (row + 0.5) * spacing;
      const isBelow = row < this.cellAfter(vertices[middle + 1]);
      const from = isBelow ? low : middle;
      const to = isBelow ? middle : high;
      const longX = atHeight(vertices, low, high, y, 0);
      const shortX = atHeight(vertices, from, to, y, 0);
      const longZ = atHeight(vertices, low, high, y, 2);
      const shortZ = atHeight(vertices, from, to, y, 2);
      const slope = (shortZ - longZ) / (shortX - longX);
      const left = Math.min(longX, shortX);
      const leftZ = longX < shortX ? longZ : shortZ;
      for (let column = this.cellAfter(left); column < this.cellAfter(Math.max(longX, shortX)); column++)
        this.cross(column, row, { depth: leftZ + slope * ((column + 0.5) * spacing - left), step });
    }
  }

  private cross(column: number, row: number, crossing: Crossing): void {
    const crossings = this.byCell.get(row * MAX_COLUMNS + column)?.crossings;
    if (crossings) crossings.push(crossing);
    else this.byCell.set(row * MAX_COLUMNS + column, { column, row, crossings: [crossing] });
  }
}

/** How far each ray from a viewpoint is known to be free. */

import { nextCorner } from '../geometry/topology.ts';
import type { ImagePoint, SurfacePoint } from './camera.ts';
import { gapBetween, type ImageMesh, type Region, twiceArea } from './image-mesh.ts';

/** How many the silhouette covers, and the most in all, which only a thin one needs. */
const PIXELS = { covered: 60_000, most: 2_000_000 };
/** Over the object's sides: how far the image extends around it, for what may hide it. */
const MARGIN = 0.3;

const towards = (from: SurfacePoint, u: number, v: number): number =>
  from.depth + (from.byU * (u - from.u) + from.byV * (v - from.v)) / 2;

export class RangeImage {
  private readonly depths: Float32Array;
  private readonly columns: number;
  private readonly rows: number;
  private readonly pitch: number;
  private readonly left: number;
  private readonly top: number;

  /** `points` are the mesh's, with their depths smoothed. */
  constructor(
    mesh: ImageMesh,
    points: readonly SurfacePoint[],
    { faces, outline, area }: Region,
    occluders: readonly ImagePoint[],
  ) {
    const [[left, right], [top, bottom]] = (['u', 'v'] as const).map((key) =>
      [Math.min, Math.max].map((pick) =>
        points.reduce((end, point) => pick(end, point[key]), points[0][key]),
      ),
    );
    const margins = [right - left, bottom - top].map((side) => MARGIN * side + mesh.spacing);
    const sides = [right - left + 2 * margins[0], bottom - top + 2 * margins[1]];
    this.pitch = Math.sqrt(Math.max(area / PIXELS.covered, (sides[0] * sides[1]) / PIXELS.most));
    [this.columns, this.rows] = sides.map((side) => Math.ceil(side / this.pitch));
    [this.left, this.top] = [left - margins[0], top - margins[1]];
    this.depths = new Float32Array(this.columns * this.rows).fill(Infinity);

    const isAlone = new Uint8Array(points.length).fill(1);
    for (const face of faces) {
      const corners = mesh.triangles.subarray(3 * face, 3 * face + 3);
      this.fill(points[corners[0]], points[corners[1]], points[corners[2]]);
      for (const corner of corners) isAlone[corner] = 0;
    }
    this.widen(mesh, points, outline);
    points.forEach((point, i) => {
      if (isAlone[i]) this.splat(point, Math.min(mesh.spacing, mesh.steps[i]) / 2);
    });
    for (const point of occluders) this.splat(point, mesh.spacing);
  }

  isFree({ u, v, depth }: ImagePoint): boolean {
    const column = Math.round((u - this.left) / this.pitch);
    const row = Math.round((v - this.top) / this.pitch);
    const isWithin = column >= 0 && row >= 0 && column < this.columns && row < this.rows;
    return !isWithin || depth < this.depths[row * this.columns + column];
  }

  /** The true outline lies half-way to the rays that missed, on average. Those are as far out as the next points are in. */
  private widen(mesh: ImageMesh, points: readonly SurfacePoint[], outline: readonly number[]): void {
    const { triangles } = mesh;
    const moves = new Map<number, { u: number; v: number; count: number }>();
    for (const half of outline) {
      const ends = [triangles[half], triangles[nextCorner(half)]];
      const [a, b, apex] = [...ends, triangles[nextCorner(nextCorner(half))]].map((i) => points[i]);
      const length = gapBetween(a, b);
      const height = twiceArea(a, b, apex.u, apex.v) / length;
      const most = Math.SQRT2 * Math.max(...ends.map((end) => mesh.spacingAt(end)));
      const share = Math.max(-most, Math.min(most, height)) / (2 * length);
      for (const end of ends) {
        const { u, v, count } = moves.get(end) ?? { u: 0, v: 0, count: 0 };
        moves.set(end, { u: u + share * (b.v - a.v), v: v - share * (b.u - a.u), count: count + 1 });
      }
    }
    function moved(i: number): SurfacePoint {
      const { u = 0, v = 0, count = 1 } = moves.get(i) ?? {};
      return { ...points[i], u: points[i].u + u / count, v: points[i].v + v / count };
    }
    for (const half of outline) {
      const [from, to] = [triangles[half], triangles[nextCorner(half)]];
      this.fill(points[from], points[to], moved(to));
      this.fill(points[from], moved(to), moved(from));
    }
  }

  /** Gives a depth to the pixels of a rectangle that have none. */
  private paint(
    left: number,
    right: number,
    top: number,
    bottom: number,
    depthAt: (u: number, v: number) => number,
  ): void {
    const { pitch, depths, columns, rows } = this;
    const lastRow = Math.min(rows - 1, (bottom - this.top) / pitch);
    const lastColumn = Math.min(columns - 1, (right - this.left) / pitch);
    for (let row = Math.max(0, Math.ceil((top - this.top) / pitch)); row <= lastRow; row++)
      for (let column = Math.max(0, Math.ceil((left - this.left) / pitch)); column <= lastColumn; column++) {
        const pixel = row * columns + column;
        if (depths[pixel] === Infinity)
          depths[pixel] = depthAt(this.left + column * pitch, this.top + row * pitch);
      }
  }

  private splat({ u, v, depth }: ImagePoint, half: number): void {
    this.paint(u - half, u + half, v - half, v + half, () => depth);
  }

  /** Half of each corner's slope makes the interpolation exact for a quadratic, so that sparse points lose nothing to chords. */
  private fill(a: SurfacePoint, b: SurfacePoint, c: SurfacePoint): void {
    const whole = twiceArea(a, b, c.u, c.v);
    function depthAt(u: number, v: number): number {
      const ofA = twiceArea(b, c, u, v) / whole;
      const ofB = twiceArea(c, a, u, v) / whole;
      const ofC = 1 - ofA - ofB;
      if (!(Math.min(ofA, ofB, ofC) > -1e-9)) return Infinity;
      return ofA * towards(a, u, v) + ofB * towards(b, u, v) + ofC * towards(c, u, v);
    }
    this.paint(
      Math.min(a.u, b.u, c.u),
      Math.max(a.u, b.u, c.u),
      Math.min(a.v, b.v, c.v),
      Math.max(a.v, b.v, c.v),
      depthAt,
    );
  }
}

/** How far each ray from a viewpoint is known to be free. */

import { triangleOf } from '../geometry/topology.ts';

/** On the plane at unit distance in front of a camera. `depth` is along its axis, in metres. */
export interface ImagePoint {
  readonly u: number;
  readonly v: number;
  readonly depth: number;
}

/** A Delaunay triangulation in the image, with the circumradius of each triangle and their median. */
export interface ImageMesh {
  readonly triangles: Uint32Array;
  readonly halfedges: Int32Array;
  readonly radii: readonly number[];
  readonly typical: number;
}

/** The circumradius, in the image. */
export function radiusOf(points: readonly ImagePoint[], triangles: Uint32Array, triangle: number): number {
  const a = points[triangles[3 * triangle]];
  const b = points[triangles[3 * triangle + 1]];
  const c = points[triangles[3 * triangle + 2]];
  const square = (p: ImagePoint, q: ImagePoint): number => (p.u - q.u) ** 2 + (p.v - q.v) ** 2;
  return Math.sqrt(square(a, b) * square(b, c) * square(c, a)) / (2 * Math.abs(twiceArea(a, b, c.u, c.v)));
}

const twiceArea = (a: ImagePoint, b: ImagePoint, u: number, v: number): number =>
  (b.u - a.u) * (v - a.v) - (b.v - a.v) * (u - a.u);

/**
 * Over the typical circumradius. A gap among the points is background if some triangle of it is as large as `hole`, or it is
 * open to the outside. It then takes in all triangles down to `gap`. Points at random leave gaps of up to about 5.
 */
const RADIUS = { gap: 3, hole: 7 };

/** By triangle: whether it spans background. */
function backgroundOf({ halfedges, radii, typical }: ImageMesh): Uint8Array {
  const isBackground = new Uint8Array(radii.length);
  const found: number[] = [];
  function reach(triangle: number, least: number): void {
    if (isBackground[triangle] || radii[triangle] < least * typical) return;
    isBackground[triangle] = 1;
    found.push(triangle);
  }
  halfedges.forEach((twin, half) => {
    reach(triangleOf(half), twin < 0 ? RADIUS.gap : RADIUS.hole);
  });
  for (const triangle of found)
    for (const twin of halfedges.subarray(3 * triangle, 3 * triangle + 3))
      if (twin >= 0) reach(triangleOf(twin), RADIUS.gap);
  return isBackground;
}

/** Across the object's longer side. The image extends as far again around it, for what may hide the object. */
const PIXELS = 300;

export class RangeImage {
  private readonly depths = new Float32Array((2 * PIXELS) ** 2).fill(Infinity);
  private readonly pitch: number;
  private readonly left: number;
  private readonly top: number;

  constructor(points: readonly ImagePoint[], mesh: ImageMesh, occluders: readonly ImagePoint[]) {
    const [[left, right], [top, bottom]] = (['u', 'v'] as const).map((key) =>
      [Math.min, Math.max].map((pick) =>
        points.reduce((end, point) => pick(end, point[key]), points[0][key]),
      ),
    );
    this.pitch = Math.max(right - left, bottom - top) / PIXELS;
    this.left = (left + right) / 2 - PIXELS * this.pitch;
    this.top = (top + bottom) / 2 - PIXELS * this.pitch;

    const { triangles, typical } = mesh;
    backgroundOf(mesh).forEach((isBackground, i) => {
      if (!isBackground)
        this.fill(points[triangles[3 * i]], points[triangles[3 * i + 1]], points[triangles[3 * i + 2]]);
    });
    // The outline lies half a sensor's pixel beyond the outermost points, on average.
    const pixel = Math.min(Math.SQRT2 * typical, 4 * this.pitch);
    for (const point of points) this.splat(point, pixel / 2);
    for (const point of occluders) this.splat(point, pixel);
  }

  isFree({ u, v, depth }: ImagePoint): boolean {
    const column = Math.round((u - this.left) / this.pitch);
    const row = Math.round((v - this.top) / this.pitch);
    const isWithin = column >= 0 && row >= 0 && column < 2 * PIXELS && row < 2 * PIXELS;
    return !isWithin || depth < this.depths[row * 2 * PIXELS + column];
  }

  /** Gives a depth to the pixels of a rectangle that have none. */
  private paint(
    left: number,
    right: number,
    top: number,
    bottom: number,
    depthAt: (u: number, v: number) => number,
  ): void {
    const { pitch, depths } = this;
    const lastRow = Math.min(2 * PIXELS - 1, (bottom - this.top) / pitch);
    const lastColumn = Math.min(2 * PIXELS - 1, (right - this.left) / pitch);
    for (let row = Math.max(0, Math.ceil((top - this.top) / pitch)); row <= lastRow; row++)
      for (let column = Math.max(0, Math.ceil((left - this.left) / pitch)); column <= lastColumn; column++) {
        const pixel = row * 2 * PIXELS + column;
        if (depths[pixel] === Infinity)
          depths[pixel] = depthAt(this.left + column * pitch, this.top + row * pitch);
      }
  }

  private splat({ u, v, depth }: ImagePoint, half: number): void {
    this.paint(u - half, u + half, v - half, v + half, () => depth);
  }

  private fill(a: ImagePoint, b: ImagePoint, c: ImagePoint): void {
    const whole = twiceArea(a, b, c.u, c.v);
    function depthAt(u: number, v: number): number {
      const ofA = twiceArea(b, c, u, v) / whole;
      const ofB = twiceArea(c, a, u, v) / whole;
      const ofC = 1 - ofA - ofB;
      return Math.min(ofA, ofB, ofC) < -1e-9 ? Infinity : 1 / (ofA / a.depth + ofB / b.depth + ofC / c.depth);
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

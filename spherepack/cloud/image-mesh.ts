/**
 * The Delaunay triangulation of points in an image. It tells which are neighbours and where the background shows between them,
 * whether they lie on a lattice, at random, in scan lines, or closer in one place than in another.
 */

import Delaunator from 'delaunator';
import { median } from 'simple-statistics';
import { nextCorner, triangleOf } from '../geometry/topology.ts';
import type { ImagePoint } from './camera.ts';
import { thinned } from './points.ts';

export const twiceArea = (a: ImagePoint, b: ImagePoint, u: number, v: number): number =>
  (b.u - a.u) * (v - a.v) - (b.v - a.v) * (u - a.u);

export const gapBetween = (a: ImagePoint, b: ImagePoint): number =>
  Math.sqrt((a.u - b.u) ** 2 + (a.v - b.v) ** 2);

const circumradius = (a: ImagePoint, b: ImagePoint, c: ImagePoint): number =>
  (gapBetween(a, b) * gapBetween(b, c) * gapBetween(c, a)) / (2 * Math.abs(twiceArea(a, b, c.u, c.v)));

/**
 * Circumradii over the spacing. A gap among the points is background if some triangle of it is as large as `hole`, or it is
 * open to the outside. It then takes in all triangles down to `gap`. Points at random leave gaps of up to about 3.5.
 */
const RADIUS = { gap: 2.1, hole: 5 };

/** In spacings. A gap that is no broader is only a notch, as rows of points leave where they run into a straight edge. */
const NOTCH = 0.75;

export interface Region {
  readonly faces: readonly number[];
  /** The half-edges around it. */
  readonly outline: readonly number[];
  readonly area: number;
  /** Twice that over its perimeter: the width of a strip, or the radius of a disc. */
  readonly breadth: number;
  /** The mean distance from the outline to the next points within. */
  readonly rim: number;
}

export class ImageMesh {
  readonly triangles: Uint32Array;
  /** The pitch of the square lattice whose triangles are as large as the median one. It is 0 without triangles. */
  readonly spacing: number;
  /** By point, the distance to its second nearest: the pitch of a lattice, or the step along a scan line. */
  readonly steps: Float64Array;
  private readonly twins: Int32Array;
  private readonly radii: readonly number[];
  /** By point, those that it shares an edge with, other than across a gap. */
  private readonly adjacent: number[][];
  private readonly visits: Int32Array;
  private visit = 0;

  constructor(readonly points: readonly ImagePoint[]) {
    const { triangles, halfedges } = new Delaunator(Float64Array.from(points.flatMap(({ u, v }) => [u, v])));
    [this.triangles, this.twins] = [triangles, halfedges];
    this.radii = Array.from({ length: triangles.length / 3 }, (_, i) => circumradius(...this.cornersOf(i)));
    this.spacing = triangles.length > 0 ? Math.SQRT2 * median([...thinned(this.radii, 2000)]) : 0;

    const [least, steps] = [0, 1].map(() => new Float64Array(points.length).fill(Infinity));
    function offer(point: number, length: number): void {
      steps[point] = Math.min(steps[point], Math.max(least[point], length));
      least[point] = Math.min(least[point], length);
    }
    this.forEachEdge((from, to, length) => {
      offer(from, length);
      offer(to, length);
    });
    this.steps = steps;
    this.adjacent = points.map(() => []);
    this.forEachEdge((from, to, length) => {
      if (length > 2 * RADIUS.gap * Math.min(this.spacingAt(from), this.spacingAt(to))) return;
      this.adjacent[from].push(to);
      this.adjacent[to].push(from);
    });
    this.visits = new Int32Array(points.length);
  }

  /** A point that repeats another is in no triangle. */
  isVertex(point: number): boolean {
    return this.steps[point] < Infinity;
  }

  spacingAt(point: number): number {
    return Math.max(this.spacing, this.steps[point]);
  }

  private cornersOf(triangle: number): [ImagePoint, ImagePoint, ImagePoint] {
    const { points, triangles } = this;
    const first = 3 * triangle;
    return [points[triangles[first]], points[triangles[first + 1]], points[triangles[first + 2]]];
  }

  forEachEdge(visit: (from: number, to: number, length: number) => void): void {
    const { points, triangles, twins } = this;
    for (let half = 0; half < triangles.length; half++) {
      if (twins[half] > half) continue;
      const from = triangles[half];
      const to = triangles[nextCorner(half)];
      visit(from, to, gapBetween(points[from], points[to]));
    }
  }

  /** A point, and then those within so many edges of it. Two rings hold about 19 points, and three 37. */
  around(point: number, rings: number): number[] {
    const { adjacent, visits } = this;
    const found = [point];
    visits[point] = ++this.visit;
    for (let ring = 0, next = 0; ring < rings; ring++)
      for (const end = found.length; next < end; next++)
        for (const other of adjacent[found[next]])
          if (visits[other] !== this.visit) {
            visits[other] = this.visit;
            found.push(other);
          }
    return found;
  }

  /** The triangles that do not span background. Those in notches are among its faces, but its outline goes round without them. */
  silhouette(): Region {
    const { triangles, twins, radii, spacing } = this;
    const isReached = new Uint8Array(radii.length);
    const notches: number[][] = [];
    const reaches = (triangle: number, least: number): boolean => {
      if (isReached[triangle]) return false;
      for (let corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
        if (radii[triangle] < least * this.spacingAt(triangles[corner])) return false;
      isReached[triangle] = 1;
      return true;
    };
    twins.forEach((twin, half) => {
      if (!reaches(triangleOf(half), twin < 0 ? RADIUS.gap : RADIUS.hole)) return;
      const gap = [triangleOf(half)];
      for (const triangle of gap)
        for (const other of twins.subarray(3 * triangle, 3 * triangle + 3))
          if (other >= 0 && reaches(triangleOf(other), RADIUS.gap)) gap.push(triangleOf(other));
      if (this.regionOf(gap, isReached, 1).breadth < NOTCH * spacing) notches.push(gap);
    });
    const region = this.regionOf(
      [...radii.keys()].filter((triangle) => !isReached[triangle]),
      isReached,
      0,
    );
    return { ...region, faces: region.faces.concat(notches.flat()) };
  }

  /** `flags` go by triangle, and are `own` at the faces and at none of their neighbours. */
  private regionOf(faces: readonly number[], flags: Uint8Array, own: number): Region {
    const outline: number[] = [];
    let [area, perimeter, ofRim] = [0, 0, 0];
    for (const face of faces) {
      const corners = this.cornersOf(face);
      const twice = Math.abs(twiceArea(corners[0], corners[1], corners[2].u, corners[2].v));
      area += twice / 2;
      for (let corner = 0, half = 3 * face; corner < 3; corner++, half++) {
        if (this.twins[half] >= 0 && flags[triangleOf(this.twins[half])] === own) continue;
        outline.push(half);
        ofRim += twice;
        perimeter += gapBetween(corners[corner], corners[(corner + 1) % 3]);
      }
    }
    return { faces, outline, area, breadth: (2 * area) / perimeter, rim: ofRim / perimeter };
  }
}

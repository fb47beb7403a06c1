/**
 * Builds an adaptively sampled distance field (Frisken, Perry, Rockwood and Jones 2000). Cubic bricks fill the space around
 * a mesh. Wherever trilinear interpolation in them misses the surface, bricks of half the size are laid over them.
 */

import { dot, type Vector, vectorAt } from '../../engine/math/vector.ts';
import { type AdaptiveField, BRICK_CELLS } from '../../engine/physics/collision/collider.ts';
import { TriangleTree } from '../geometry/triangle-tree.ts';
import { areaNormalsOf, type Mesh, normalizeAll } from '../mesh.ts';

/** The largest bricks are this many times as wide as the smallest. */
const TOP_STEP = 8;
const SIDE = BRICK_CELLS + 1;

/** The field extends this many of its finest cells beyond the mesh's bounding box, at least. */
const PADDING = 8;

/** A point that is missed calls for finer bricks within this many of their cells, since a contact there may be a little open. */
const REACH = 0.4;

/** A vertex is blunt if its triangles' normals lie within 40° of their mean, and so within a right angle of each other. */
const BLUNT_COSINE = 0.766;

/** A point is over a triangle's face, and not beside an edge, if it lies along the normal this well. */
const OVER_FACE_COSINE = 1 - 1e-9;

/** By triangle: 1 if all its vertices are blunt. Its normal then tells the side of any point to which it is nearest. */
function bluntTriangles({ vertices, triangles }: Mesh, normals: Float64Array): Uint8Array {
  const means = new Float64Array(vertices.length);
  triangles.forEach((vertex, corner) => {
    for (let axis = 0; axis < 3; axis++) means[3 * vertex + axis] += normals[corner - (corner % 3) + axis];
  });
  normalizeAll(means);
  const isBlunt = new Uint8Array(vertices.length / 3).fill(1);
  triangles.forEach((vertex, corner) => {
    if (dot(vectorAt(means, 3 * vertex), vectorAt(normals, corner - (corner % 3))) < BLUNT_COSINE)
      isBlunt[vertex] = 0;
  });
  return Uint8Array.from(
    { length: triangles.length / 3 },
    (_, i) => isBlunt[triangles[3 * i]] & isBlunt[triangles[3 * i + 1]] & isBlunt[triangles[3 * i + 2]],
  );
}

export interface FieldRequest {
  /** Closed, and centred within ±`halfSize`. */
  readonly mesh: Mesh;
  readonly halfSize: Vector;
  /** Of the finest cells. */
  readonly spacing: number;
  contains(point: Vector): boolean;
}

/** Coordinates called x, y and z count the finest cells from the field's corner. */
export class FieldBuilder {
  private readonly counts: Vector;
  private readonly middle: Vector;
  /** As `BrickEntry`. */
  private readonly entries: Float32Array<ArrayBuffer>;
  private readonly samples: number[] = [];
  private readonly surface: TriangleTree;
  private readonly normals: Float64Array;
  private readonly isBlunt: Uint8Array;
  /** The signed distances found so far, with zero for none. Bricks may overhang the field, so it has room for that. */
  private readonly known: Float32Array;
  private readonly knownCounts: readonly number[];
  private lastTriangle = 0;

  constructor(private readonly request: FieldRequest) {
    const { mesh, halfSize, spacing } = request;
    const [x, y, z] = halfSize.map((half) => Math.ceil((2 * (half / spacing + PADDING)) / BRICK_CELLS));
    this.counts = [x, y, z];
    this.middle = [(x * BRICK_CELLS) / 2, (y * BRICK_CELLS) / 2, (z * BRICK_CELLS) / 2];
    this.entries = new Float32Array(2 * x * y * z);
    this.surface = new TriangleTree(mesh);
    this.normals = normalizeAll(areaNormalsOf(mesh));
    this.isBlunt = bluntTriangles(mesh, this.normals);
    this.knownCounts = this.counts.map((count) => Math.ceil(count / TOP_STEP) * TOP_STEP * BRICK_CELLS + 1);
    this.known = new Float32Array(this.knownCounts.reduce((product, count) => product * count));
    for (let k = 0; k < z; k += TOP_STEP)
      for (let j = 0; j < y; j += TOP_STEP)
        for (let i = 0; i < x; i += TOP_STEP) this.addBrick(i, j, k, TOP_STEP);
  }

  get field(): AdaptiveField {
    const { counts, entries, samples, request } = this;
    return { spacing: request.spacing, counts, entries, distances: Float32Array.from(samples) };
  }

  /** Refines the field until it is within `tolerance` of zero at these points of the surface, or has its finest cells there. */
  refineAt(points: readonly Vector[], tolerance: number): void {
    const { middle, request } = this;
    for (let step = TOP_STEP / 2; step >= 1; step /= 2) {
      const brickAt = (point: Vector, axis: number, side: number): number =>
        step *
        Math.floor(
          (point[axis] / request.spacing + middle[axis] + side * REACH * step) / (BRICK_CELLS * step),
        );
      for (const point of points.filter(([x, y, z]) => Math.abs(this.distanceAt(x, y, z)) > tolerance))
        for (let k = brickAt(point, 2, -1); k <= brickAt(point, 2, 1); k += step)
          for (let j = brickAt(point, 1, -1); j <= brickAt(point, 1, 1); j += step)
            for (let i = brickAt(point, 0, -1); i <= brickAt(point, 0, 1); i += step)
              if (this.entries[this.entryAt(i, j, k) + 1] < 1 / step) this.addBrick(i, j, k, step);
    }
  }

  /** As the kernels find it, for a point within the field, in metres. */
  distanceAt(px: number, py: number, pz: number): number {
    const { middle, samples, entries } = this;
    const perBrick = 1 / (BRICK_CELLS * this.request.spacing);
    const x = px * perBrick + middle[0] / BRICK_CELLS;
    const y = py * perBrick + middle[1] / BRICK_CELLS;
    const z = pz * perBrick + middle[2] / BRICK_CELLS;
    const entry = this.entryAt(Math.floor(x), Math.floor(y), Math.floor(z));
    const scale = entries[entry + 1];
    const u = cellOf(x * scale);
    const v = cellOf(y * scale);
    const w = cellOf(z * scale);
    const first = entries[entry] + Math.floor(u) + SIDE * (Math.floor(v) + SIDE * Math.floor(w));
    let sum = 0;
    for (let row = 0; row < 4; row++) {
      const at = first + SIDE * ((row & 1) + SIDE * (row >> 1));
      const weight =
        (row & 1 ? fractionOf(v) : 1 - fractionOf(v)) * (row >> 1 ? fractionOf(w) : 1 - fractionOf(w));
      sum += weight * (samples[at] + (samples[at + 1] - samples[at]) * fractionOf(u));
    }
    return sum;
  }

  private entryAt(i: number, j: number, k: number): number {
    return 2 * (i + this.counts[0] * (j + this.counts[1] * k));
  }

  /** Its corner and its width are in smallest bricks. */
  private addBrick(i: number, j: number, k: number, step: number): void {
    const { counts, entries, samples } = this;
    for (let c = k; c < Math.min(k + step, counts[2]); c++)
      for (let b = j; b < Math.min(j + step, counts[1]); b++)
        for (let a = i; a < Math.min(i + step, counts[0]); a++) {
          entries[this.entryAt(a, b, c)] = samples.length;
          entries[this.entryAt(a, b, c) + 1] = 1 / step;
        }
    for (let c = 0; c < SIDE; c++)
      for (let b = 0; b < SIDE; b++)
        for (let a = 0; a < SIDE; a++)
          samples.push(
            this.exactAt(i * BRICK_CELLS + a * step, j * BRICK_CELLS + b * step, k * BRICK_CELLS + c * step),
          );
  }

  private exactAt(x: number, y: number, z: number): number {
    const { known, knownCounts, surface, middle, normals } = this;
    const index = x + knownCounts[0] * (y + knownCounts[1] * z);
    if (known[index] !== 0) return known[index];
    const { spacing, contains } = this.request;
    const point: Vector = [(x - middle[0]) * spacing, (y - middle[1]) * spacing, (z - middle[2]) * spacing];
    surface.distance(point, surface.distanceTo(this.lastTriangle, point));
    if (surface.nearest >= 0) this.lastTriangle = surface.nearest;
    const unsigned = surface.distanceTo(this.lastTriangle, point);
    const [{ offset }, at] = [surface, 3 * this.lastTriangle];
    const cosine =
      (normals[at] * offset[0] + normals[at + 1] * offset[1] + normals[at + 2] * offset[2]) / unsigned;
    const tellsSide = this.isBlunt[this.lastTriangle] || Math.abs(cosine) > OVER_FACE_COSINE;
    const isInside = tellsSide ? cosine < 0 : contains(point);
    known[index] = isInside ? -unsigned : unsigned;
    return known[index];
  }
}

const fractionOf = (x: number): number => x - Math.floor(x);

/** From a position in bricks, that in the cells of its own brick. */
const cellOf = (position: number): number => fractionOf(position) * BRICK_CELLS;

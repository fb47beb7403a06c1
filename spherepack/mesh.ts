import { add, cross, distance, norm, scale, subtract, type Vector, vectorAt } from '../engine/math/vector.ts';

/** Triangles over shared vertices. A triangle's corners run anticlockwise when seen from outside. */
export interface Mesh {
  /** x, y, z of each vertex. */
  readonly vertices: Float64Array;
  /** Three vertex indices for each triangle. */
  readonly triangles: Uint32Array;
}

/** A box along the axes. */
export interface Bounds {
  readonly min: Vector;
  readonly max: Vector;
}

export type Triangle = readonly [Vector, Vector, Vector];

export const triangleCount = (mesh: Mesh): number => mesh.triangles.length / 3;

export const pointsOf = ({ vertices }: Mesh): Vector[] =>
  Array.from({ length: vertices.length / 3 }, (_, i) => vectorAt(vertices, 3 * i));

export const cornersOf = ({ vertices, triangles }: Mesh, triangle: number): Triangle => [
  vectorAt(vertices, 3 * triangles[3 * triangle]),
  vectorAt(vertices, 3 * triangles[3 * triangle + 1]),
  vectorAt(vertices, 3 * triangles[3 * triangle + 2]),
];

/** The outward normal, with twice the triangle's area as its length. */
export const areaNormal = ([a, b, c]: Triangle): Vector => cross(subtract(b, a), subtract(c, a));

export const areaOf = (triangle: Triangle): number => norm(areaNormal(triangle)) / 2;

/** The least of a triangle's three heights. */
export const widthOf = ([a, b, c]: Triangle): number =>
  norm(areaNormal([a, b, c])) / Math.max(distance(a, b), distance(b, c), distance(c, a));

export function centroidOf(points: readonly Vector[]): Vector {
  return scale(points.reduce(add), 1 / points.length);
}

/** The `areaNormal` of every triangle, in threes. Loops over a whole mesh use scalars, which spares the garbage collector. */
export function areaNormalsOf({ vertices, triangles }: Mesh): Float64Array {
  const normals = new Float64Array(triangles.length);
  for (let at = 0; at < triangles.length; at += 3) {
    const a = 3 * triangles[at];
    const b = 3 * triangles[at + 1];
    const c = 3 * triangles[at + 2];
    const ux = vertices[b] - vertices[a];
    const uy = vertices[b + 1] - vertices[a + 1];
    const uz = vertices[b + 2] - vertices[a + 2];
    const vx = vertices[c] - vertices[a];
    const vy = vertices[c + 1] - vertices[a + 1];
    const vz = vertices[c + 2] - vertices[a + 2];
    normals[at] = uy * vz - uz * vy;
    normals[at + 1] = uz * vx - ux * vz;
    normals[at + 2] = ux * vy - uy * vx;
  }
  return normals;
}

/** Of the vector that starts at `values[at]`. */
export const lengthAt = (values: Float64Array, at: number): number =>
  Math.sqrt(values[at] * values[at] + values[at + 1] * values[at + 1] + values[at + 2] * values[at + 2]);

/** Between two vertices. */
export function distanceBetween(vertices: Float64Array, from: number, to: number): number {
  const x = vertices[3 * from] - vertices[3 * to];
  const y = vertices[3 * from + 1] - vertices[3 * to + 1];
  const z = vertices[3 * from + 2] - vertices[3 * to + 2];
  return Math.sqrt(x * x + y * y + z * z);
}

/** Scales vectors, in threes, to unit length in place. A zero vector stays zero. */
export function normalizeAll(vectors: Float64Array): Float64Array {
  for (let at = 0; at < vectors.length; at += 3) {
    const factor = 1 / (lengthAt(vectors, at) || 1);
    for (let axis = 0; axis < 3; axis++) vectors[at + axis] *= factor;
  }
  return vectors;
}

export function surfaceArea(mesh: Mesh): number {
  const normals = areaNormalsOf(mesh);
  let area = 0;
  for (let at = 0; at < normals.length; at += 3) area += lengthAt(normals, at) / 2;
  return area;
}

/** The same triangles, with `origin` as the origin. */
export function aboutOrigin({ vertices, triangles }: Mesh, origin: Vector): Mesh {
  const moved = new Float64Array(vertices.length);
  for (let axis = 0; axis < 3; axis++)
    for (let at = axis; at < moved.length; at += 3) moved[at] = vertices[at] - origin[axis];
  return { vertices: moved, triangles };
}

export const diagonalOf = ({ min, max }: Bounds): number => distance(min, max);
export const centerOf = ({ min, max }: Bounds): Vector => centroidOf([min, max]);

/**
 * The length below which two points of a mesh count as one: a millionth of its size, which is a few
 * roundings of the single precision in which most meshes are saved.
 */
export const resolutionOf = (mesh: Mesh): number => 1e-6 * diagonalOf(boundsOf(mesh.vertices));

export function boundsOf(vertices: Float64Array): Bounds {
  const min: [number, number, number] = [Infinity, Infinity, Infinity];
  const max: [number, number, number] = [-Infinity, -Infinity, -Infinity];
  for (let axis = 0; axis < 3; axis++) {
    let low = Infinity;
    let high = -Infinity;
    for (let at = axis; at < vertices.length; at += 3) {
      low = Math.min(low, vertices[at]);
      high = Math.max(high, vertices[at]);
    }
    min[axis] = low;
    max[axis] = high;
  }
  return { min, max };
}

/** The triangles that pass the test, over the same vertices. */
export function keepTriangles({ vertices, triangles }: Mesh, test: (triangle: number) => boolean): Mesh {
  const kept = new Uint32Array(triangles.length);
  let length = 0;
  for (let at = 0; at < triangles.length; at += 3) {
    if (test(at / 3)) for (let corner = 0; corner < 3; corner++) kept[length++] = triangles[at + corner];
  }
  return { vertices, triangles: kept.slice(0, length) };
}

/** The mesh with further triangles over the same vertices. */
export function withTriangles(mesh: Mesh, added: ArrayLike<number>): Mesh {
  const triangles = new Uint32Array(mesh.triangles.length + added.length);
  triangles.set(mesh.triangles);
  triangles.set(added, mesh.triangles.length);
  return { vertices: mesh.vertices, triangles };
}

/** Drops unused vertices and numbers the others in order of first use. */
export function compact({ vertices, triangles }: Mesh): Mesh {
  const renumbered = new Int32Array(vertices.length / 3).fill(-1);
  const kept = new Float64Array(vertices.length);
  let count = 0;
  const corners = new Uint32Array(triangles.length);
  for (let corner = 0; corner < triangles.length; corner++) {
    const vertex = triangles[corner];
    if (renumbered[vertex] < 0) {
      for (let axis = 0; axis < 3; axis++) kept[3 * count + axis] = vertices[3 * vertex + axis];
      renumbered[vertex] = count++;
    }
    corners[corner] = renumbered[vertex];
  }
  return { vertices: kept.slice(0, 3 * count), triangles: corners };
}

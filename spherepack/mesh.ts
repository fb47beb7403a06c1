import { cross, subtract, type Vector, vectorAt } from '../src/math/vector.ts';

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

export const cornersOf = ({ vertices, triangles }: Mesh, triangle: number): Triangle => [
  vectorAt(vertices, 3 * triangles[3 * triangle]),
  vectorAt(vertices, 3 * triangles[3 * triangle + 1]),
  vectorAt(vertices, 3 * triangles[3 * triangle + 2]),
];

/** The outward normal, with twice the triangle's area as its length. */
export const areaNormal = ([a, b, c]: Triangle): Vector => cross(subtract(b, a), subtract(c, a));

export function boundsOf(vertices: Float64Array): Bounds {
  const min: [number, number, number] = [Infinity, Infinity, Infinity];
  const max: [number, number, number] = [-Infinity, -Infinity, -Infinity];
  for (let i = 0; i < vertices.length; i++) {
    min[i % 3] = Math.min(min[i % 3], vertices[i]);
    max[i % 3] = Math.max(max[i % 3], vertices[i]);
  }
  return { min, max };
}

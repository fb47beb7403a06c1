/** Three-vectors and 3×3 matrices in double precision, for the host. Kernels have their own, symbolic, kind. */

/** Three-vectors in double precision, for work on the host. Kernels have their own, symbolic, kind. */
export type Vector = readonly [x: number, y: number, z: number];

export const ZERO: Vector = [0, 0, 0];

export const add = (a: Vector, b: Vector): Vector => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const subtract = (a: Vector, b: Vector): Vector => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const scale = (a: Vector, factor: number): Vector => [a[0] * factor, a[1] * factor, a[2] * factor];
export const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const norm = (a: Vector): number => Math.sqrt(dot(a, a));
export const distance = (a: Vector, b: Vector): number => norm(subtract(a, b));

/** Component by component. */
export const times = (a: Vector, b: Vector): Vector => [a[0] * b[0], a[1] * b[1], a[2] * b[2]];

export const cross = (a: Vector, b: Vector): Vector => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

/** The unit vector along `a`; the zero vector stays zero. */
export const normalize = (a: Vector): Vector => scale(a, 1 / (norm(a) || 1));

/** In radians. Unlike the arc cosine, it stays accurate near 0 and π, and the vectors may have any length. */
export const angleBetween = (a: Vector, b: Vector): number => Math.atan2(norm(cross(a, b)), dot(a, b));

/** The vector that starts at `offset` in a flat array. */
export const vectorAt = (values: ArrayLike<number>, offset: number): Vector => [
  values[offset],
  values[offset + 1],
  values[offset + 2],
];

/** A 3×3 matrix, as rows. */
export type Matrix3 = readonly [Vector, Vector, Vector];

export const diagonal = ([x, y, z]: Vector): Matrix3 => [
  [x, 0, 0],
  [0, y, 0],
  [0, 0, z],
];

export const transform = (m: Matrix3, v: Vector): Vector => [dot(m[0], v), dot(m[1], v), dot(m[2], v)];

export const scaleMatrix = (m: Matrix3, factor: number): Matrix3 => [
  scale(m[0], factor),
  scale(m[1], factor),
  scale(m[2], factor),
];

/** The inverse of a symmetric, regular matrix. */
export function invertSymmetric([a, b, c]: Matrix3): Matrix3 {
  const first = cross(b, c);
  return scaleMatrix([first, cross(c, a), cross(a, b)], 1 / dot(a, first));
}

import { cross, dot, norm, scale, type Vector } from './vector.ts';

/** A unit quaternion that turns a body's frame into the world's. */
export interface Quaternion {
  readonly w: number;
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

export const IDENTITY: Quaternion = { w: 1, x: 0, y: 0, z: 0 };

/** The rotation `b` followed by `a`. */
export const compose = (a: Quaternion, b: Quaternion): Quaternion => ({
  w: a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
  x: a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
  y: a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
  z: a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w,
});

export const invert = ({ w, x, y, z }: Quaternion): Quaternion => ({ w, x: -x, y: -y, z: -z });

/** Of the two quaternions for a rotation, the one that is reported. */
export const canonical = (q: Quaternion): Quaternion =>
  q.w < 0 ? { w: -q.w, x: 0 - q.x, y: 0 - q.y, z: 0 - q.z } : q;

export function normalizeQuaternion({ w, x, y, z }: Quaternion): Quaternion {
  const length = Math.sqrt(w * w + x * x + y * y + z * z);
  return { w: w / length, x: x / length, y: y / length, z: z / length };
}

/** v + w·t + q × t, with t = 2 q × v. It is written out, since a world's encoding calls it hundreds of times. */
export function rotate({ w, x, y, z }: Quaternion, v: Vector): Vector {
  const tx = (y * v[2] - z * v[1]) * 2;
  const ty = (z * v[0] - x * v[2]) * 2;
  const tz = (x * v[1] - y * v[0]) * 2;
  return [
    v[0] + tx * w + (y * tz - z * ty),
    v[1] + ty * w + (z * tx - x * tz),
    v[2] + tz * w + (x * ty - y * tx),
  ];
}

/** The exponential map: the rotation about `vector` by its length in radians. */
export function fromRotationVector(vector: Vector): Quaternion {
  const angle = norm(vector);
  const [x, y, z] = scale(vector, angle < 1e-8 ? 0.5 : Math.sin(angle / 2) / angle);
  return { w: Math.cos(angle / 2), x, y, z };
}

/** The logarithm: axis times angle, the short way round. */
export function toRotationVector({ w, x, y, z }: Quaternion): Vector {
  const sine = Math.sqrt(x * x + y * y + z * z);
  const factor = sine < 1e-12 ? 2 : (2 * Math.atan2(sine, Math.abs(w))) / sine;
  return scale([x, y, z], w < 0 ? -factor : factor);
}

/** The rotation vector, about the world's axes, that turns `from` into `to`. */
export const rotationBetween = (from: Quaternion, to: Quaternion): Vector =>
  toRotationVector(compose(to, invert(from)));

/** The least rotation that turns one unit vector into another. Between opposite ones it is about x, unless they lie near that. */
export function shortestRotation(from: Vector, to: Vector): Quaternion {
  const w = 1 + dot(from, to);
  const across: Vector = Math.abs(from[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0];
  const [x, y, z] = w < 1e-12 ? cross(cross(from, across), from) : cross(from, to);
  return normalizeQuaternion({ w: w < 1e-12 ? 0 : w, x, y, z });
}

/** The quaternion that starts, as w x y z, at `offset` in a flat array. */
export const quaternionAt = (values: ArrayLike<number>, offset: number): Quaternion => ({
  w: values[offset],
  x: values[offset + 1],
  y: values[offset + 2],
  z: values[offset + 3],
});

/** The inverse of `quaternionAt`. */
export function writeQuaternion(values: { [index: number]: number }, offset: number, q: Quaternion): void {
  values[offset] = q.w;
  values[offset + 1] = q.x;
  values[offset + 2] = q.y;
  values[offset + 3] = q.z;
}

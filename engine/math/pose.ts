/** Rigid transforms. */

import {
  canonical,
  compose,
  fromRotationVector,
  IDENTITY,
  invert,
  normalizeQuaternion,
  type Quaternion,
  rotate,
  rotationBetween,
} from './rotation.ts';
import { add, cross, dot, type Matrix3, scale, subtract, type Vector, ZERO } from './vector.ts';

/** The position and orientation of one frame in another. */
export interface Pose {
  readonly position: Vector;
  readonly orientation: Quaternion;
}

export const ORIGIN: Pose = { position: ZERO, orientation: IDENTITY };

export const transformPoint = ({ position, orientation }: Pose, point: Vector): Vector =>
  add(position, rotate(orientation, point));

/** `inner` is given in the frame of `outer`. */
export const composePoses = (outer: Pose, inner: Pose): Pose => ({
  position: transformPoint(outer, inner.position),
  orientation: compose(outer.orientation, inner.orientation),
});

/** Interpolates between two poses: linearly in position, and by slerp in orientation. */
export const interpolatePoses = (from: Pose, to: Pose, share: number): Pose => ({
  position: add(scale(from.position, 1 - share), scale(to.position, share)),
  orientation: compose(
    fromRotationVector(scale(rotationBetween(from.orientation, to.orientation), share)),
    from.orientation,
  ),
});

export function invertPose({ position, orientation }: Pose): Pose {
  const back = invert(orientation);
  return { position: rotate(back, scale(position, -1)), orientation: back };
}

/** The rotation nearest to a matrix that is almost one, by Newton's iteration M ← (M + M⁻ᵀ)/2 for its polar factor. */
export function nearestRotation(rows: Matrix3): Quaternion {
  let [a, b, c] = rows;
  for (let iteration = 0; iteration < 4; iteration++) {
    const determinant = dot(a, cross(b, c));
    const halfway = (row: Vector, cofactors: Vector) =>
      scale(add(row, scale(cofactors, 1 / determinant)), 0.5);
    [a, b, c] = [halfway(a, cross(b, c)), halfway(b, cross(c, a)), halfway(c, cross(a, b))];
  }
  // Each is the quaternion times one of its parts; the largest has the most digits.
  const multiples = [
    { w: 1 + a[0] + b[1] + c[2], x: c[1] - b[2], y: a[2] - c[0], z: b[0] - a[1] },
    { w: c[1] - b[2], x: 1 + a[0] - b[1] - c[2], y: a[1] + b[0], z: a[2] + c[0] },
    { w: a[2] - c[0], x: a[1] + b[0], y: 1 - a[0] + b[1] - c[2], z: b[2] + c[1] },
    { w: b[0] - a[1], x: a[2] + c[0], y: b[2] + c[1], z: 1 - a[0] - b[1] + c[2] },
  ];
  const sizes = [multiples[0].w, multiples[1].x, multiples[2].y, multiples[3].z];
  return canonical(normalizeQuaternion(multiples[sizes.indexOf(Math.max(...sizes))]));
}

/** The rotation that turns x, y and z into these. */
export const rotationOfAxes = (x: Vector, y: Vector, z: Vector): Quaternion =>
  canonical(invert(nearestRotation([x, y, z])));

/** A rotation that leaves a point in place. */
export const turnAbout = (center: Vector, orientation: Quaternion): Pose => ({
  position: subtract(center, rotate(orientation, center)),
  orientation,
});

/** A body as the hand sees it: where its surface is in the hand's frame, and how unsure that is. */

import type { Quaternion } from '../../../engine/math/rotation.ts';
import { type Matrix3, subtract, transform, type Vector } from '../../../engine/math/vector.ts';
import type { HandFrame } from '../candidates/clearance.ts';
import type { Mode, Twists } from './belief.ts';
import type { SurfaceTree, Transform } from './surface-tree.ts';

/** One mode of a body. */
export interface Placement extends Mode {
  /** Its own axes, as rows. */
  readonly axes: Matrix3;
  /** In m²: what is added to the variance of its place in every direction. */
  readonly extraVariance: number;
}

export interface Solid extends Placement {
  readonly surface: SurfaceTree;
  /** In the world: the points that stand for its convex hull. */
  readonly corners: readonly Vector[];
}

/** A hand at its mean pose in the world. */
export interface Hand extends HandFrame {
  /** The point between its pads. */
  readonly pads: Vector;
  /** About its base. */
  readonly errors: Twists;
  /** In m²: what is added to the variance of its place in every direction. */
  readonly extraVariance: number;
}

export interface View extends Transform {
  /** Of the body's place about the pads: in the world's axes, and as standard deviations along the hand's. */
  readonly covariance: Matrix3;
  readonly deviations: Vector;
}

/** The rotated x, y and z. */
export const axesOf = ({ w, x, y, z }: Quaternion): Matrix3 => [
  [1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)],
  [2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)],
  [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)],
];

/** Of the displacement between a body and the hand's pads. Each error moves a point by its shift + its turn × the arm. */
export function covarianceBetween(hand: Hand, body: Placement): Matrix3 {
  let xx = body.extraVariance + hand.extraVariance;
  let yy = xx;
  let zz = xx;
  let xy = 0;
  let xz = 0;
  let yz = 0;
  for (let own = 0; own < 2; own++) {
    const errors = own ? hand.errors : body.errors;
    const arm = subtract(hand.pads, own ? hand.position : body.center);
    for (let at = 0; at < errors.length; at += 6) {
      const x = errors[at] + errors[at + 4] * arm[2] - errors[at + 5] * arm[1];
      const y = errors[at + 1] + errors[at + 5] * arm[0] - errors[at + 3] * arm[2];
      const z = errors[at + 2] + errors[at + 3] * arm[1] - errors[at + 4] * arm[0];
      xx += x * x;
      yy += y * y;
      zz += z * z;
      xy += x * y;
      xz += x * z;
      yz += y * z;
    }
  }
  return [
    [xx, xy, xz],
    [xy, yy, yz],
    [xz, yz, zz],
  ];
}

export function varianceAlong({ 0: x, 1: y, 2: z }: Vector, covariance: Matrix3): number {
  const { 0: a, 1: b, 2: c } = covariance;
  return x * (x * a[0] + 2 * (y * a[1] + z * a[2])) + y * (y * b[1] + 2 * z * b[2]) + z * z * c[2];
}

export const deviationAlong = (direction: Vector, covariance: Matrix3): number =>
  Math.sqrt(varianceAlong(direction, covariance));

/** A point of the world, in the hand's frame. */
export const inFrameOf = ({ axes, position }: HandFrame, point: Vector): Vector =>
  transform(axes, subtract(point, position));

/** A direction of the hand's frame, in the world. */
export const inWorldOf = ({ axes: { 0: x, 1: y, 2: z } }: HandFrame, direction: Vector): Vector => [
  x[0] * direction[0] + y[0] * direction[1] + z[0] * direction[2],
  x[1] * direction[0] + y[1] * direction[1] + z[1] * direction[2],
  x[2] * direction[0] + y[2] * direction[1] + z[2] * direction[2],
];

export const transformOf = (frame: HandFrame, { axes, position }: Placement): Transform => ({
  rotation: [transform(axes, frame.axes[0]), transform(axes, frame.axes[1]), transform(axes, frame.axes[2])],
  offset: inFrameOf(frame, position),
});

export function viewOf(hand: Hand, body: Placement): View {
  const { rotation, offset } = transformOf(hand, body);
  const { 0: x, 1: y, 2: z } = hand.axes;
  const covariance = covarianceBetween(hand, body);
  const deviations: Vector = [
    deviationAlong(x, covariance),
    deviationAlong(y, covariance),
    deviationAlong(z, covariance),
  ];
  return { rotation, offset, covariance, deviations };
}

/** Of the distance from the pads to a body's centre of mass, along a direction in the world. */
export const leverDeviationAlong = (direction: Vector, view: View, body: Placement): number =>
  Math.sqrt(varianceAlong(direction, view.covariance) + varianceAlong(direction, body.massCovariance));

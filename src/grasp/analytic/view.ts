/** A body as the hand sees it: where its surface is in the hand's frame, and how unsure that is. */

import type { Dense } from '../../../engine/math/dense.ts';
import { type Quaternion, rotate } from '../../../engine/math/rotation.ts';
import { cross, dot, type Matrix3, subtract, transform, type Vector } from '../../../engine/math/vector.ts';
import type { HandFrame } from '../candidates/clearance.ts';
import type { Mode } from './belief.ts';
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
  /** 6 × 6: of its displacement, and of its rotation about its base. */
  readonly covariance: Dense;
}

export interface View extends Transform {
  /** Of the body's place near the pads, along the hand's axes. */
  readonly deviations: Vector;
}

export const axesOf = (orientation: Quaternion): Matrix3 => [
  rotate(orientation, [1, 0, 0]),
  rotate(orientation, [0, 1, 0]),
  rotate(orientation, [0, 0, 1]),
];

const gradient = new Float64Array(6);

/** Of the displacement of the end of `arm` along a direction, which is d·(shift + turn × arm). */
function varianceAt({ data }: Dense, arm: Vector, direction: Vector): number {
  const moment = cross(arm, direction);
  for (let k = 0; k < 3; k++) {
    gradient[k] = direction[k];
    gradient[3 + k] = moment[k];
  }
  let variance = 0;
  for (let i = 0; i < 6; i++) {
    let row = (data[7 * i] * gradient[i]) / 2;
    for (let j = 0; j < i; j++) row += data[6 * i + j] * gradient[j];
    variance += 2 * row * gradient[i];
  }
  return variance;
}

/** Of the distance between a body and the hand's pads, along a direction in the world. */
export const deviationAlong = (direction: Vector, hand: Hand, body: Placement): number =>
  Math.sqrt(
    varianceAt(body.covariance, subtract(hand.pads, body.center), direction) +
      varianceAt(hand.covariance, subtract(hand.pads, hand.position), direction) +
      body.extraVariance,
  );

/** A point of the world, in the hand's frame. */
export const inFrameOf = ({ axes, position }: HandFrame, point: Vector): Vector =>
  transform(axes, subtract(point, position));

export const transformOf = (frame: HandFrame, { axes, position }: Placement): Transform => ({
  rotation: [transform(axes, frame.axes[0]), transform(axes, frame.axes[1]), transform(axes, frame.axes[2])],
  offset: inFrameOf(frame, position),
});

export function viewOf(hand: Hand, body: Placement): View {
  const { rotation, offset } = transformOf(hand, body);
  const { 0: x, 1: y, 2: z } = hand.axes;
  return {
    rotation,
    offset,
    deviations: [deviationAlong(x, hand, body), deviationAlong(y, hand, body), deviationAlong(z, hand, body)],
  };
}

/** A direction of the hand's frame, in the world. */
export const inWorldOf = ({ axes: [x, y, z] }: HandFrame, direction: Vector): Vector => [
  x[0] * direction[0] + y[0] * direction[1] + z[0] * direction[2],
  x[1] * direction[0] + y[1] * direction[1] + z[1] * direction[2],
  x[2] * direction[0] + y[2] * direction[1] + z[2] * direction[2],
];

/** Of the distance from the pads to a body's centre of mass, along a direction of the hand's frame. */
export function leverDeviation(hand: Hand, body: Placement, direction: Vector): number {
  const inWorld = inWorldOf(hand, direction);
  return Math.sqrt(
    deviationAlong(inWorld, hand, body) ** 2 + dot(inWorld, transform(body.massCovariance, inWorld)),
  );
}

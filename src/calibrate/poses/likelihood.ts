/**
 * The density of a true pose under an error model (scene/poses/error-model.ts). It is per unit volume of the position's error
 * as a share of the distance, and relative to the uniform distribution of orientations.
 */

import { gammaln } from 'simple-statistics';
import { composePoses, invertPose, type Pose, turnAbout } from '../../../engine/math/pose.ts';
import {
  compose,
  invert,
  normalizeQuaternion,
  type Quaternion,
  rotate,
  rotationBetween,
} from '../../../engine/math/rotation.ts';
import {
  add,
  dot,
  norm,
  scale,
  subtract,
  times,
  transform,
  type Vector,
  ZERO,
} from '../../../engine/math/vector.ts';
import {
  type ErrorComponent,
  type ErrorModel,
  type Flip,
  halfTurn,
  rayAxes,
  sharesAt,
} from '../../../scene/poses/error-model.ts';
import type { Symmetries } from '../../../scene/poses/symmetries.ts';
import type { Pair } from './pairs.ts';

/** An error, in the axes of the ray. */
export interface Residual {
  readonly position: Vector;
  /** A rotation vector. Absent if the object looks the same in every orientation. */
  readonly rotation: Vector | undefined;
  /** The axis of a continuous symmetry, about which the rotation is not known. */
  readonly hidden: Vector | undefined;
}

/** The rotation about an axis that is nearest to a given one. */
function twistOf({ w, x, y, z }: Quaternion, axis: Vector): Quaternion {
  const [a, b, c] = scale(axis, dot([x, y, z], axis));
  return Math.hypot(w, a, b, c) > 0 ? normalizeQuaternion({ w, x: a, y: b, z: c }) : halfTurn(undefined);
}

/** Of the poses that a continuous symmetry makes of one, that which is nearest to an orientation. */
function nearestTo(orientation: Quaternion, pose: Pose, { continuous }: Symmetries): Pose {
  if (!continuous) return pose;
  const turn = compose(invert(pose.orientation), orientation);
  return composePoses(
    pose,
    turnAbout(continuous.center, continuous.axis ? twistOf(turn, continuous.axis) : turn),
  );
}

/** One for each discrete symmetry, since any of them may lie between the truth and what the estimator saw. */
export function residualsOf({ estimate, truth, symmetries }: Pair, flip?: Flip): Residual[] {
  const axes = rayAxes(estimate.position);
  const flipped = compose(estimate.orientation, halfTurn(flip));
  const { discrete, continuous } = symmetries;
  return discrete.map((symmetry) => {
    const { position, orientation } = nearestTo(
      flipped,
      composePoses(truth, invertPose(symmetry)),
      symmetries,
    );
    return {
      position: scale(transform(axes, subtract(position, estimate.position)), 1 / norm(estimate.position)),
      rotation:
        continuous && !continuous.axis ? undefined : transform(axes, rotationBetween(flipped, orientation)),
      hidden: continuous?.axis && transform(axes, rotate(orientation, continuous.axis)),
    };
  });
}

/** The density of uniform orientations among rotation vectors of this length (Haar's measure). */
export const uniformDensity = (angle: number): number =>
  (angle > 0 ? (Math.sin(angle / 2) / (angle / 2)) ** 2 : 1) / (8 * Math.PI ** 2);

/** What one component makes of one residual. */
export interface Term {
  readonly residual: Residual;
  readonly logDensity: number;
  /** The expected factor on the precision, when Student's t is seen as a mixture of normals. It is small for an outlier. */
  readonly precision: number;
  /** The expected squares of the rotation's coordinates, times that factor. Absent if they say nothing of this component. */
  readonly squares: Vector | undefined;
}

const quotient = (a: Vector, b: Vector): Vector => [a[0] / b[0], a[1] / b[1], a[2] / b[2]];
const squared = (a = ZERO): Vector => times(a, a);
const productOf = ([x, y, z]: Vector): number => x * y * z;

export type StudentModel = ErrorModel & { readonly dof: number };

export class Likelihood {
  /** Of the standard Student's t, by its number of dimensions. */
  private readonly logNormalizers: readonly number[];

  constructor(readonly model: StudentModel) {
    const { dof } = model;
    this.logNormalizers = Array.from(
      { length: 7 },
      (_, size) => gammaln((dof + size) / 2) - gammaln(dof / 2) - (size / 2) * Math.log(dof * Math.PI),
    );
  }

  termOf({ position, orientation }: ErrorComponent, residual: Residual): Term {
    const { dof, bias } = this.model;
    const { rotation, hidden } = residual;
    const offset = quotient(subtract(residual.position, bias), position);
    let [size, distance, volume] = [3, dot(offset, offset), productOf(position)];
    let turn: Vector | undefined;
    let unseen: Vector | undefined;
    if (orientation && rotation) {
      turn = quotient(rotation, orientation);
      volume *= productOf(orientation) * uniformDensity(norm(rotation));
      if (hidden) {
        // The turn about the hidden axis is integrated out, and then spread evenly over a whole turn.
        const axis = quotient(hidden, orientation);
        unseen = scale(axis, 1 / norm(axis));
        turn = subtract(turn, scale(unseen, dot(turn, unseen)));
        volume *= 2 * Math.PI * norm(axis);
      }
      size += hidden ? 2 : 3;
      distance += dot(turn, turn);
    }
    const precision = (dof + size) / (dof + distance);
    const squares = turn && add(scale(squared(turn), precision), squared(unseen));
    return {
      residual,
      logDensity:
        this.logNormalizers[size] - ((dof + size) / 2) * Math.log1p(distance / dof) - Math.log(volume),
      precision,
      squares: squares && times(squares, squared(orientation)),
    };
  }

  logDensityOf(pair: Pair): number {
    const { components } = this.model;
    const shares = sharesAt(this.model, pair.estimate.score);
    const plain = residualsOf(pair);
    return logSum(
      components.flatMap((component, k) =>
        (component.flip ? residualsOf(pair, component.flip) : plain).map(
          (residual) => Math.log(shares[k] / plain.length) + this.termOf(component, residual).logDensity,
        ),
      ),
    );
  }
}

/** log Σ exp, without underflow. */
export function logSum(logs: readonly number[]): number {
  const greatest = Math.max(...logs);
  return greatest + Math.log(logs.reduce((sum, log) => sum + Math.exp(log - greatest), 0));
}

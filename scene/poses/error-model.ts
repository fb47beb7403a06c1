/**
 * Where an object may truly be, given a pose estimator's answer in the frame of its camera.
 *
 * Errors are measured about the ray from the camera to the object's origin, and those of position as shares of the distance.
 * They are a mixture. In each component the six numbers follow one multivariate Student's t, or the orientation is anything
 * at all. A component may first flip the object, by half a turn about one of its own axes.
 */

import { normalQuantile } from '../../engine/math/normal.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { compose, fromRotationVector, IDENTITY, type Quaternion } from '../../engine/math/rotation.ts';
import { multivariateStudent } from '../../engine/math/student.ts';
import {
  add,
  cross,
  type Matrix3,
  norm,
  normalize,
  scale,
  times,
  type Vector,
  vectorAt,
  ZERO,
} from '../../engine/math/vector.ts';
import type { Field } from '../field.ts';
import { uniformRotation } from '../orientations.ts';
import { nonNegative, readNumber, readNumbers, signed } from '../units.ts';
import { unitScale } from '../univariate.ts';
import { choiceAmong, readShares, sharesOf } from '../weighted.ts';
import type { PoseErrorModel } from './schema.ts';

export type Flip = 'x' | 'y' | 'z';

export interface ErrorComponent {
  /** The scales of Student's t, by the axes of `rayAxes`. */
  readonly position: Vector;
  /** Of the rotation vector, in radians. Absent if the orientation is uniform. */
  readonly orientation: Vector | undefined;
  readonly flip: Flip | undefined;
}

export interface ErrorModel {
  /** Absent for normal errors. */
  readonly dof: number | undefined;
  /** The mean error of position. */
  readonly bias: Vector;
  readonly components: readonly ErrorComponent[];
  /** By component, for an estimate that has no score. */
  readonly shares: readonly number[];
  /** Ascending. The first also holds for lower scores. */
  readonly byScore: readonly { readonly from: number; readonly shares: readonly number[] }[];
}

export function readErrorModel(spec: PoseErrorModel, field: Field): ErrorModel {
  const { dof, bias = ZERO, byScore = [] } = spec;
  function scalesOf(sds: PoseErrorModel['components'][number]['position'], unit: string, at: Field): Vector {
    const [across, along] = (['across', 'along'] as const).map((key) =>
      readNumber(sds[key], nonNegative(unit), at.at(key)),
    );
    return scale([across, across, along], dof ? unitScale(dof) : 1);
  }
  const components = spec.components.map(({ position, orientation, flip }, i) => {
    const at = field.at('components').at(i);
    return {
      position: scalesOf(position, '', at.at('position')),
      orientation: orientation === 'uniform' ? undefined : scalesOf(orientation, 'rad', at.at('orientation')),
      flip,
    };
  });
  return {
    dof,
    bias: vectorAt(readNumbers(bias, signed(''), field.at('bias')), 0),
    components,
    shares: sharesOf(spec.components, field.at('components')),
    byScore: byScore.map(({ from, weights }, i) => {
      const at = field.at('byScore').at(i);
      if (i > 0 && from <= byScore[i - 1].from)
        throw at.at('from').error('this is not above the score before it', 'List the scores in rising order');
      if (weights.length !== components.length)
        throw at
          .at('weights')
          .error(`there are ${weights.length} for ${components.length} components`, 'Give one for each');
      return { from, shares: readShares(weights, components.length, at.at('weights')) };
    }),
  };
}

export const sharesAt = ({ shares, byScore }: ErrorModel, score: number | undefined): readonly number[] =>
  score === undefined
    ? shares
    : ((byScore.findLast(({ from }) => from <= score) ?? byScore[0])?.shares ?? shares);

/** As rows, in the camera's frame: to the right in the image, down in it, and along the ray to a point. */
export function rayAxes(point: Vector): Matrix3 {
  const along = normalize(point);
  const right = cross([0, 1, 0], along);
  const across: Vector = norm(right) > 1e-9 ? normalize(right) : [1, 0, 0];
  return [across, cross(along, across), along];
}

const inCamera = ([x, y, z]: Matrix3, [a, b, c]: Vector): Vector =>
  add(add(scale(x, a), scale(y, b)), scale(z, c));

export const halfTurn = (flip: Flip | undefined): Quaternion =>
  flip ? { w: 0, x: 0, y: 0, z: 0, [flip]: 1 } : IDENTITY;

/** The estimate without its bias, and with a further error of position. */
export const correctedPosition = ({ bias }: ErrorModel, position: Vector, error = ZERO): Vector =>
  add(position, scale(inCamera(rayAxes(position), add(bias, error)), norm(position)));

/** Three for the position, three for the orientation, and one for the component. */
export const ERROR_UNIFORMS = 7;

/** Draws a true pose. */
export function errorSampler(
  model: ErrorModel,
): (estimate: Pose, score: number | undefined, uniforms: readonly number[]) => Pose {
  const standard = model.dof
    ? multivariateStudent(model.dof, 6)
    : (uniforms: readonly number[]) => uniforms.map(normalQuantile);
  const choices = new Map([model, ...model.byScore].map(({ shares }) => [shares, choiceAmong(shares)]));
  return (estimate, score, uniforms) => {
    const chosen = choices.get(sharesAt(model, score))?.pick(uniforms[6]) ?? 0;
    const { position, orientation, flip } = model.components[chosen];
    const errors = standard(uniforms.slice(0, 6));
    const turn = orientation
      ? fromRotationVector(inCamera(rayAxes(estimate.position), times(orientation, vectorAt(errors, 3))))
      : uniformRotation(uniforms.slice(3));
    return {
      position: correctedPosition(model, estimate.position, times(position, vectorAt(errors, 0))),
      orientation: compose(turn, compose(estimate.orientation, halfTurn(flip))),
    };
  };
}

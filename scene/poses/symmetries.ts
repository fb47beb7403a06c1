/** The rigid motions that leave an object looking the same, between which no camera can tell. They are in its own frame. */

import { composePoses, ORIGIN, type Pose, turnAbout } from '../../engine/math/pose.ts';
import { compose, fromRotationVector, invert } from '../../engine/math/rotation.ts';
import {
  add,
  cross,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
  vectorAt,
  ZERO,
} from '../../engine/math/vector.ts';
import { inlined } from '../distributions.ts';
import type { Field } from '../field.ts';
import { readQuaternion, uniformRotation } from '../orientations.ts';
import { readNumbers, signed } from '../units.ts';
import { angleBetween, choiceAmong } from '../weighted.ts';
import type { SymmetriesSpec } from './schema.ts';

export interface Symmetries {
  /** The identity comes first. */
  readonly discrete: readonly Pose[];
  /** Every rotation about an axis through `center`. Without an axis, every rotation about that point, as of a ball. */
  readonly continuous?: { readonly center: Vector; readonly axis?: Vector };
}

export const ASYMMETRIC: Symmetries = { discrete: [ORIGIN] };

/** In radians: axes or rotations that are closer are the same, as measured symmetries are not exact. */
const SAME = 0.01;

const readPoint = (point: Parameters<typeof readNumbers>[0] = ZERO, field: Field): Vector =>
  vectorAt(readNumbers(point, signed('m'), field), 0);

export function readSymmetries(spec: SymmetriesSpec, field: Field): Symmetries {
  const { discrete = [], continuous = [] } = inlined(spec);
  const motions = [ORIGIN];
  for (const [i, { position, orientation }] of discrete.entries()) {
    const at = field.at('discrete').at(i);
    const motion = {
      position: readPoint(position, at.at('position')),
      orientation: readQuaternion(orientation, at.at('orientation')),
    };
    if (motions.every((other) => angleBetween(other.orientation, motion.orientation) > SAME))
      motions.push(motion);
  }
  const [first, ...others] = continuous.map(({ axis, offset }, i) => {
    const at = field.at('continuous').at(i);
    const direction = normalize(vectorAt(readNumbers(axis, signed(''), at.at('axis')), 0));
    if (norm(direction) === 0)
      throw at.at('axis').error('this is zero', 'Give a direction, such as [0, 0, 1]');
    return { axis: direction, center: readPoint(offset, at.at('offset')) };
  });
  if (!first) return { discrete: motions };
  const second = others.find(({ axis }) => norm(cross(axis, first.axis)) > SAME);
  if (!second) return { discrete: motions, continuous: first };
  // Rotations about two axes generate all rotations about the point where they meet.
  const normal = cross(second.axis, cross(first.axis, second.axis));
  const along = dot(subtract(second.center, first.center), normal) / dot(first.axis, normal);
  return { discrete: [ORIGIN], continuous: { center: add(first.center, scale(first.axis, along)) } };
}

/** How many uniforms it takes to draw one. */
export const freedomOf = ({ discrete, continuous }: Symmetries): number =>
  Number(discrete.length > 1) + (continuous ? (continuous.axis ? 1 : 3) : 0);

const MEDIAN_ROTATION = uniformRotation([0.5, 0.5, 0.5]);

/** Draws evenly from them all. The median uniforms give the identity. */
export function symmetrySampler({ discrete, continuous }: Symmetries): (uniforms: readonly number[]) => Pose {
  const { pick } = choiceAmong(discrete.map(() => 1 / discrete.length));
  return (uniforms) => {
    const motion = discrete[pick(uniforms.at(-1) ?? 0.5)];
    if (!continuous) return motion;
    const { axis, center } = continuous;
    const turn = axis
      ? fromRotationVector(scale(axis, (2 * uniforms[0] - 1) * Math.PI))
      : compose(invert(MEDIAN_ROTATION), uniformRotation(uniforms));
    return composePoses(turnAbout(center, turn), motion);
  };
}

const VARIATE = '.symmetry';

/** They are named as the axes of one input. */
export const symmetryVariates = (owner: string, symmetries: Symmetries): string[] =>
  [...'xyz']
    .slice(0, freedomOf(symmetries))
    .map((axis, _, { length }) => owner + VARIATE + (length > 1 ? `.${axis}` : ''));

/** Whether a variate only picks among poses that look the same. */
export const isOfSymmetry = (variate: string): boolean => variate.replace(/\.[xyz]$/, '').endsWith(VARIATE);

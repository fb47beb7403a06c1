import type { Field } from '../scene/field.ts';
import { readNumbers, signed } from '../scene/quantities.ts';
import { readQuaternion } from '../scene/rotations.ts';
import type { Pose } from '../src/math/pose.ts';
import { vectorAt, ZERO } from '../src/math/vector.ts';
import type { PlainPose } from './schema.ts';

export const readPlainPose = ({ position = ZERO, orientation }: PlainPose, field: Field): Pose => ({
  position: vectorAt(readNumbers(position, signed('m'), field.at('position')), 0),
  orientation: readQuaternion(orientation, field.at('orientation')),
});

/** The layout of the `STATE_SIZE` numbers that a rollout records for each body. */

import type { Pose } from './math/pose.ts';
import { quaternionAt, writeQuaternion } from './math/rotation.ts';
import { vectorAt, ZERO } from './math/vector.ts';
import type { BodyState } from './outcome.ts';
import { STATE_SIZE } from './world.ts';

export const AXES = ['x', 'y', 'z'] as const;
export const QUATERNION_PARTS = ['w', ...AXES] as const;

export const STATE_OFFSETS = { position: 0, orientation: 3, velocity: 7, angularVelocity: 10 } as const;

/** `mug.position.x` and so on, for every number in a recorded state. */
export const stateColumns = (bodies: readonly { readonly name: string }[]): string[] =>
  bodies.flatMap(({ name }) =>
    Object.keys(STATE_OFFSETS).flatMap((quantity) =>
      (quantity === 'orientation' ? QUATERNION_PARTS : AXES).map((part) => `${name}.${quantity}.${part}`),
    ),
  );

/** Puts the `STATE_SIZE` numbers of a body at `offset`. Every sample comes through here, so it allocates nothing. */
export function writeState(
  { position, orientation, velocity, angularVelocity }: BodyState,
  numbers: Float64Array,
  offset: number,
): void {
  writeQuaternion(numbers, offset + STATE_OFFSETS.orientation, orientation);
  for (let axis = 0; axis < 3; axis++) {
    numbers[offset + STATE_OFFSETS.position + axis] = position[axis];
    numbers[offset + STATE_OFFSETS.velocity + axis] = velocity[axis];
    numbers[offset + STATE_OFFSETS.angularVelocity + axis] = angularVelocity[axis];
  }
}

const written = new Float64Array(STATE_SIZE);

export function flattenState(state: BodyState): number[] {
  writeState(state, written, 0);
  const numbers: number[] = [];
  for (let i = 0; i < STATE_SIZE; i++) numbers.push(written[i]);
  return numbers;
}

export const stateAtRest = ({ position, orientation }: Pose): number[] =>
  flattenState({ position, orientation, velocity: ZERO, angularVelocity: ZERO });

export const bodyStateAt = (states: ArrayLike<number>, offset: number): BodyState => ({
  position: vectorAt(states, offset + STATE_OFFSETS.position),
  orientation: quaternionAt(states, offset + STATE_OFFSETS.orientation),
  velocity: vectorAt(states, offset + STATE_OFFSETS.velocity),
  angularVelocity: vectorAt(states, offset + STATE_OFFSETS.angularVelocity),
});

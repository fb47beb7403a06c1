/** The force between each link of the hand and each other body. */

import { type Float, float, when, worldArray } from '../../kernel/index.ts';
import { averaged } from '../monitors/gaps.ts';
import type { Pair } from '../rigid/pairs.ts';
import { workingArray } from '../rigid/state.ts';
import { forEachPairOfHand, isObject } from './hand.ts';
import { during } from './stages.ts';

/**
 * An output, by pair and in newtons: the normal force now, and its peak as part of the grip and otherwise. The grip is any
 * touch of the object after the approach.
 */
export const touchForces = worldArray('touchForces', { force: float, grip: float, unintended: float });

const touchImpulses = workingArray('touchImpulses', 'pair', { impulse: float });

export const addTouch = ({ index }: Pair, impulse: Float): void =>
  touchImpulses.set(index, { impulse: touchImpulses.get(index).impulse.add(impulse) });

/** After each step. A peak rises only while the two press on each other, so that no touch fades into the next phase. */
export function recordTouches(timestep: Float): void {
  forEachPairOfHand(({ index, first, second }) => {
    const [{ impulse }, before] = [touchImpulses.get(index), touchForces.get(index)];
    when(impulse.add(before.force).gt(0), () => {
      const force = averaged(before.force, impulse, timestep);
      const isGrip = isObject(first).or(isObject(second)).and(during('approach').not());
      const peak = impulse.gt(0).select(force, 0);
      touchForces.set(index, {
        force,
        grip: before.grip.max(isGrip.select(peak, 0)),
        unintended: before.unintended.max(isGrip.select(0, peak)),
      });
      touchImpulses.set(index, { impulse: 0 });
    });
  });
}

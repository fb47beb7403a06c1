/** The forces between each link of the hand and each other body, and between the object and its surroundings. */

import { type Float, float, type GivenRecord, vec3, when, worldArray } from '../../kernel/index.ts';
import { averaged } from '../monitors/gaps.ts';
import { forEachPair, type Pair } from '../rigid/pairs.ts';
import { workingArray } from '../rigid/state.ts';
import { isObject } from './hand.ts';
import { during } from './stages.ts';

/**
 * An output, by pair and in newtons: the normal force now, and its peak as part of the grip and otherwise. The grip is any
 * touch of the object after the approach.
 */
export const touchForces = worldArray('touchForces', { force: float, grip: float, unintended: float });

/**
 * Sums over a pair's contacts, for its first body and in the world's axes: of the normal impulses γₙ, of γₙ times the lever arm
 * and times the normal, and of the friction impulses. Over the first, the others give the centre of pressure and the force's direction.
 */
const TouchSums = { load: float, lever: vec3, normal: vec3, friction: vec3 };

/** An output, by pair: of the last solve in which the two pressed on each other. */
export const touchSums = worldArray('touchSums', TouchSums);

const touchImpulses = workingArray('touchImpulses', 'pair', { impulse: float });

/** For a pair that presses. */
export function addTouch({ index }: Pair, sums: GivenRecord<typeof TouchSums>): void {
  touchImpulses.set(index, { impulse: touchImpulses.get(index).impulse.add(sums.load) });
  touchSums.set(index, sums);
}

/** After each step. A peak rises only while the two press on each other, so that no touch fades into the next phase. */
export function recordTouches(timestep: Float): void {
  forEachPair(({ index, first, second }) => {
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

/** The greatest loads of a protocol on the object that the hand holds, and what a kind of hand makes of them. */

import { rotate } from '../../../engine/math/rotation.ts';
import { add, normalize, scale, transform, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { DEFAULT_GRAVITY } from '../../../scene/compile.ts';
import type { HandFrame } from '../candidates/clearance.ts';
import { inPlannersFrame } from '../gripper.ts';
import type { Setup } from '../model.ts';
import { LIFT, SHAKE, TUGS } from '../protocol.ts';

/** The peak acceleration of a minimum-jerk move, over its length and per square of its duration. */
const MINIMUM_JERK_PEAK = 10 / Math.sqrt(3);

/** Gives the forces per unit mass, in m/s² and the hand's frame. */
export function loadsOf({ protocol, gripper }: Setup): (hand: HandFrame) => Vector[] {
  const { name, gravity, up } = protocol;
  const [g, intoPlanners] = [-DEFAULT_GRAVITY[2], inPlannersFrame(gripper).orientation];
  const lifting = name === 'lift' ? (MINIMUM_JERK_PEAK * LIFT.height) / LIFT.seconds ** 2 : 0;
  const shaking = SHAKE.amplitude * (2 * Math.PI * SHAKE.hertz) ** 2;
  const inWorld = add(gravity, scale(up, -lifting));
  const inHand =
    name === 'tug'
      ? TUGS.map((direction) => rotate(intoPlanners, scale(normalize(direction), g)))
      : name === 'shake'
        ? [shaking, -shaking].map((along): Vector => [0, 0, along])
        : [ZERO];
  return ({ axes }) => {
    const weight = transform(axes, inWorld);
    return inHand.map((load) => add(load, weight));
  };
}

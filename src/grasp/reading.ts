/** Reads from the controller's outputs what the hand touched, and how the object moved in it. */

import { groupsOf } from '../../engine/groups.ts';
import { composePoses, invertPose, type Pose } from '../../engine/math/pose.ts';
import { quaternionAt, rotationBetween } from '../../engine/math/rotation.ts';
import {
  add,
  distance,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
  vectorAt,
} from '../../engine/math/vector.ts';
import { memoized } from '../../engine/memo.ts';
import { hand } from '../../engine/physics/grasp/stages.ts';
import { touchForces, touchSums } from '../../engine/physics/grasp/touches.ts';
import type { WorldOutputs } from '../../engine/physics/rigid/codec.ts';
import { poses } from '../../engine/physics/rigid/state.ts';
import type { ContactForce, Handling, Touch } from './contacts.ts';
import type { Setup } from './model.ts';
import { MOUNT } from './mounting.ts';

/** Each link with each body that it may touch, and the pairs that its parts make with that body. */
const linkPairsOf = memoized(({ pairs, bodies, hand: { bodies: parts }, firstOfHand }: Setup) => {
  const withHand = pairs.flatMap((ends, pair) => {
    const [body, part] = [Math.min(...ends), Math.max(...ends)];
    return body < firstOfHand && part >= firstOfHand
      ? { pair, body, link: parts[part - firstOfHand].link }
      : [];
  });
  return groupsOf(withHand, ({ body, link }) => `${body} ${link}`).map((alike) => {
    const [{ body, link }] = alike;
    return { link, body, name: bodies[body].name, pairs: alike.map(({ pair }) => pair) };
  });
});

/** A link's force on a body is the sum of those of its parts. `field` tells which of a pair's forces is meant. */
function addTouches(
  touches: Touch[],
  setup: Setup,
  outputs: WorldOutputs,
  stop: number,
  field: number,
  isGrip: (body: number) => boolean,
): Touch[] {
  const frame = outputs.frame(stop);
  const first = outputs.startOf(touchForces) + field;
  for (const { link, body, name, pairs } of linkPairsOf(setup)) {
    let force = 0;
    for (let i = 0; i < pairs.length; i++) {
      const own = frame[first + pairs[i] * touchForces.info.stride];
      if (own > 0) force += own;
    }
    if (force > 0) touches.push({ link, body: name, force, isGrip: isGrip(body) });
  }
  return touches;
}

/** In newtons: what is left of a filtered force long after its contact has ended. */
const NO_FORCE = 1e-3;

/** The contacts at a stop, with their present forces. `gripped` is the index of the object, once the hand closes on it. */
export const contactsAt = (
  setup: Setup,
  outputs: WorldOutputs,
  stop: number,
  gripped: number | undefined,
): Touch[] =>
  addTouches([], setup, outputs, stop, touchForces.offsets.force, (body) => body === gripped).filter(
    ({ force }) => force > NO_FORCE,
  );

/** The forces at a stop: of the hand on any body, and of any body on the object. `centerOf` gives a centre of mass then. */
export function forcesAt(
  { pairs, bodies, hand: { bodies: parts }, firstOfHand }: Setup,
  outputs: WorldOutputs,
  stop: number,
  { object, centerOf }: { readonly object: number; centerOf(body: number): Vector },
): ContactForce[] {
  return pairs.flatMap(([first, second], pair) => {
    const { force } = outputs.record(touchForces, pair, stop);
    if (!(force > NO_FORCE)) return [];
    const sums = outputs.record(touchSums, pair, stop);
    const isOnFirst = second >= firstOfHand || first === object;
    const [on, by, sign] = isOnFirst ? [first, second, 1] : [second, first, -1];
    // A patch keeps its torsion along the normal of its friction.
    const axis = normalize(sums.normal);
    const tangential = subtract(sums.friction, scale(axis, dot(axis, sums.friction)));
    return {
      body: bodies[on].name,
      ...(by >= firstOfHand ? { link: parts[by - firstOfHand].link } : { other: bodies[by].name }),
      point: add(centerOf(first), scale(sums.lever, 1 / sums.load)),
      normal: scale(axis, sign),
      force: scale(add(sums.normal, tangential), (sign * force) / sums.load),
    };
  });
}

/** From a row that starts with a position and an orientation. */
const poseAt = (frame: Float32Array, word: number): Pose => ({
  position: vectorAt(frame, word + poses.offsets.position),
  orientation: quaternionAt(frame, word + poses.offsets.orientation),
});

/** `isGripped` is whether the attempt had a grip whose slip counts. That is the most in any one grip. */
export function handlingOf(
  setup: Setup,
  outputs: WorldOutputs,
  grasped: number,
  isGripped: boolean,
): Handling {
  const touches: Touch[] = [];
  addTouches(touches, setup, outputs, outputs.lastStop, touchForces.offsets.unintended, () => false);
  addTouches(touches, setup, outputs, outputs.lastStop, touchForces.offsets.grip, () => true);
  if (!isGripped) return { touches, slip: 0, turn: 0 };

  const frame = outputs.frame();
  const first = outputs.startOf(hand);
  const poseOf = (body: number): Pose => poseAt(frame, outputs.wordOf(poses, body));
  const grip = poseAt(frame, first + hand.offsets.grip);
  const end =
    frame[first + hand.offsets.isGripping] > 0
      ? composePoses(invertPose(poseOf(setup.firstOfHand + MOUNT)), poseOf(grasped))
      : grip;
  return {
    touches,
    slip: Math.max(frame[first + hand.offsets.slip], distance(grip.position, end.position)),
    turn: Math.max(
      frame[first + hand.offsets.turn],
      norm(rotationBetween(grip.orientation, end.orientation)),
    ),
  };
}

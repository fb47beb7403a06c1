/** What the classifier needs to know of a step's contacts: who touches whom, how hard, how deep, and how fast they slip. */

import {
  type Bool,
  bool,
  type Float,
  float,
  HUGE,
  type Int,
  TINY,
  type Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { impulseVectorOf, twistDifference } from '../contact-law.ts';
import { loads } from '../particles/loads.ts';
import {
  contactConstraints,
  forEachContact,
  forEachTouchingPair,
  isSolved,
  manifoldConstraints,
} from '../rigid/contact-constraints.ts';
import type { Observer } from '../rigid/controller.ts';
import { manifoldOf } from '../rigid/manifolds.ts';
import type { Pair } from '../rigid/pairs.ts';
import { derived, poses, properties, separation, twists } from '../rigid/state.ts';
import { addContactEdge, forEachFingerOf, isCarried, swapContactPaths } from './contact-graph.ts';
import { addGripImpulse } from './grip.ts';
import { forEachPart, handLayout, handParts, isObject, withObject } from './hand.ts';
import { noteProp } from './resting.ts';
import { hand } from './stages.ts';
import { addTouch } from './touches.ts';

/** One row, accumulated over a step. Flags are 0 or 1. */
export const sensors = worldArray('sensors', {
  /** The lowest and the highest number of a finger that the object touches, perhaps through loose bodies. */
  firstFinger: float,
  lastFinger: float,
  /** Whether the object touches any part of the hand, and anything else; and whether the hand touches anything else. */
  touchesHand: float,
  touchesOther: float,
  handTouchesOther: float,
  /** The fraction of the object's weight that the surroundings bear, apart from bodies that are carried too. */
  supportedWeight: float,
  /** How far the hand is inside anything. */
  depth: float,
  /** The deepest overlap of two other bodies, as a fraction of their pair's size. */
  overlap: float,
  /** The fastest that any point of the object moves relative to the hand. */
  slip: float,
});

export function resetSensors(): void {
  swapContactPaths();
  sensors.set(0, {
    firstFinger: HUGE,
    lastFinger: 0,
    touchesHand: 0,
    touchesOther: 0,
    handTouchesOther: 0,
    supportedWeight: 0,
    depth: 0,
    overlap: 0,
    slip: 0,
  });
}

function addFinger(finger: Float): void {
  const { firstFinger, lastFinger } = sensors.get();
  sensors.set(0, { firstFinger: firstFinger.min(finger), lastFinger: lastFinger.max(finger) });
}

/** Whether two fingers touch the object. A hand with fewer need only touch it. */
export function isPinched(): Bool {
  const { firstFinger, lastFinger, touchesHand } = sensors.get();
  return firstFinger.lt(lastFinger).or(handLayout.get().fingers.lt(2).and(touchesHand.gt(0)));
}

/** `impulse` is that of all the pair's contacts, on the object. */
function readPairOfObject(object: Int, other: Int, impulse: Vec3, presses: Bool): void {
  const [{ isHand, finger }, now] = [handParts.get(other), sensors.get()];
  const { kick } = derived.get(object);
  const weight = kick.lengthSquared().div(properties.get(object).inverseMass).max(TINY);
  const lifted = impulse.dot(kick).neg().div(weight).clamp(-HUGE, HUGE);
  sensors.set(0, {
    touchesHand: now.touchesHand.max(isHand),
    touchesOther: now.touchesOther.max(isHand.neg().add(1)),
    supportedWeight: now.supportedWeight.add(isCarried(other).or(isHand.gt(0)).select(0, lifted)),
  });
  when(finger.gt(0), () => addFinger(finger));
  when(presses, () => forEachFingerOf(other, addFinger));
}

function readPair(pair: Pair): void {
  const { first, second } = pair;
  const [isTouching, load, friction, impulse, normals, depth] = [
    variable(bool, false),
    variable(float, 0),
    variable(vec3),
    variable(vec3),
    variable(vec3),
    variable(float, 0),
  ];
  const [levers, normalImpulse] = [variable(vec3), variable(vec3)];
  forEachContact(pair, (contact) => {
    const row = contactConstraints.get(contact);
    when(isSolved(row), () => {
      isTouching.set(true);
      load.update((sum) => sum.add(row.impulse.normalImpulse));
      friction.update((sum) => sum.add(row.impulse.frictionImpulse));
      impulse.update((sum) => sum.add(impulseVectorOf(row.impulse, row.effectiveMass.normal)));
      normals.update((sum) => sum.add(row.effectiveMass.normal));
      levers.update((sum) => sum.add(row.firstLever.scale(row.impulse.normalImpulse)));
      normalImpulse.update((sum) => sum.add(row.effectiveMass.normal.scale(row.impulse.normalImpulse)));
      depth.update((most) => most.max(row.gap.neg()));
    });
  });
  const [isOfObject, presses] = [isObject(first).or(isObject(second)), load.get().gt(0)];
  when(presses, () => {
    addContactEdge(first, second);
    addContactEdge(second, first);
  });
  const partsOfHand = handParts.get(first).isHand.add(handParts.get(second).isHand);
  for (const [body, other, sign] of [
    [first, second, 1],
    [second, first, -1],
  ] as const) {
    when(isTouching.get().and(isObject(body)), () =>
      readPairOfObject(body, other, impulse.get().scale(sign), presses),
    );
    when(partsOfHand.eq(0), () => noteProp(body, other, normals.get().scale(sign)));
  }
  when(partsOfHand.eq(0), () =>
    sensors.set(0, { overlap: sensors.get().overlap.max(depth.get().div(pair.size)) }),
  );
  when(presses.and(partsOfHand.eq(1).or(isOfObject)), () =>
    addTouch(pair, {
      load: load.get(),
      lever: levers.get(),
      normal: normalImpulse.get(),
      friction: friction.get(),
    }),
  );
  when(partsOfHand.eq(1), () => {
    const now = sensors.get();
    const isObstacle = isOfObject.or(isCarried(first)).or(isCarried(second)).not();
    when(isOfObject.and(presses), () => {
      const onObject = friction.get().scale(isObject(first).select(1, -1));
      addGripImpulse(onObject, load.get().mul(manifoldConstraints.get(manifoldOf(pair)).friction));
    });
    sensors.set(0, {
      depth: now.depth.max(depth.get()),
      handTouchesOther: now.handTouchesOther.max(presses.and(isObstacle).select(1, 0)),
    });
  });
}

function slipInHand(object: Int): Float {
  const { mount } = handLayout.get();
  const { velocity, spin } = twistDifference(twists.get(object), twists.get(mount));
  const carried = twists.get(mount).spin.cross(separation(object, mount));
  return velocity
    .sub(carried)
    .length()
    .add(spin.length().mul(properties.get(object).boundingRadius));
}

export const GRASP_OBSERVER: Observer = {
  // It is relative to gravity's impulse in one substep, so only the last substep's is kept.
  afterForces: () => sensors.set(0, { supportedWeight: 0 }),
  afterSolve() {
    forEachTouchingPair(readPair);
    withObject((object) => sensors.set(0, { slip: sensors.get().slip.max(slipInHand(object)) }));
  },
};

/** A finger that grains resist with this fraction of the hand's force may be holding the object through them. */
const BRIDGED = 0.2;

export function readGrainContacts(): void {
  forEachPart((body) => {
    const [{ force }, { finger, outward }] = [loads.get(body), handParts.get(body)];
    const resistance = force.dot(poses.get(handLayout.get().mount).orientation.rotate(outward));
    when(resistance.gt(hand.get().force.mul(BRIDGED)), () => {
      addFinger(finger);
      sensors.set(0, { touchesHand: 1 });
    });
  });
}

/**
 * The hand as the controller knows it. It is an articulation on a guided flange: the six dofs and servos of the wrist come
 * first, and then the fingers'.
 */

import {
  type Bool,
  type Float,
  float,
  type Int,
  int,
  type Quat,
  quat,
  repeat,
  table,
  type Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { dofCount, dofSolves, dofStates } from '../articulation/state.ts';
import { forEachPair, type Pair } from '../rigid/pairs.ts';
import { forAllBodies, poses, separation } from '../rigid/state.ts';

/** Three slides and three hinges. */
export const WRIST_DOFS = 6;

/**
 * One row. The arm's `flange` follows the path, and the `mount` has the hand's frame. `reach` is the distance from that
 * to the pads, and a hand with fewer than two `fingers` holds by any contact. Only the first `objects` bodies may
 * be grasped.
 */
export const handLayout = table('handLayout', {
  flange: int,
  mount: int,
  actuators: int,
  fingers: int,
  objects: int,
  reach: float,
});

/** By body. */
export const handParts = table('handParts', {
  /** 1 for a part of the hand. */
  isHand: float,
  /** The number of its finger, from 1; or 0. */
  finger: float,
  /** In the hand's frame, the direction in which that finger opens. */
  outward: vec3,
});

/** One row: the index of the object, which is the body that this world's hand is to grasp. */
export const target = worldArray('target', { body: float });

export const isObject = (body: Int): Bool => target.get().body.eq(body.toFloat());

/** For a solo procedure. */
export const ownObject = (): Int => target.get().body.toInt();

/** Worlds in lockstep share their indices, so each body that one of them grasps is visited in turn. */
export function withObject(visit: (object: Int) => void): void {
  repeat(handLayout.get().objects, (body) => when(isObject(body), () => visit(body)));
}

export const isOfHand = (body: Int): Bool => handParts.get(body).isHand.gt(0);

export function forEachPart(visit: (body: Int) => void): void {
  forAllBodies((body) => when(isOfHand(body), () => visit(body)));
}

/** The pairs of a part of the hand with a body that is none. */
export function forEachPairOfHand(visit: (pair: Pair) => void): void {
  forEachPair((pair) =>
    when(handParts.get(pair.first).isHand.add(handParts.get(pair.second).isHand).eq(1), () => visit(pair)),
  );
}

/** The greatest speed that any dof from this one on gives its links. */
export function speedOfDofs(first: number): Float {
  const fastest = variable(float, 0);
  repeat(dofCount().sub(first), (k) => {
    const dof = k.add(first);
    fastest.update((most) => most.max(dofStates.get(dof).rate.abs().mul(dofSolves.get(dof).reach)));
  });
  return fastest.get();
}

/** A pose of the object's centre of mass, in the hand's frame. */
export const InHand = { position: vec3, orientation: quat };

export function poseInHand(object: Int): { position: Vec3; orientation: Quat } {
  const { mount } = handLayout.get();
  const back = poses.get(mount).orientation.inverse();
  return {
    position: back.rotate(separation(object, mount)),
    orientation: back.mul(poses.get(object).orientation),
  };
}

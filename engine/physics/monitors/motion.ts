/** The observables of a body's pose and motion, within a step. scene/observables.ts reads the same from a recorded state. */

import {
  choose,
  Float,
  float,
  type Int,
  Quat,
  quat,
  struct,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import type { BodyObservable } from '../../observables.ts';
import { addScaledTwist, velocityAt } from '../contact-law.ts';
import { accelerations, poses, properties, twists, workingArray } from '../rigid/state.ts';

/** One row: where the origin of the kernel's coordinates is in the world. */
export const worldFrame = worldArray('worldFrame', { origin: vec3 });

/** Seconds by which the twists lag behind the poses: under leapfrog, half the last drift. */
export const twistLag = workingArray('twistLag', 'world', { seconds: float });

/** `center` is the centre of mass, and the twist is about that. */
const motion = struct({ origin: vec3, center: vec3, orientation: quat, velocity: vec3, spin: vec3 });
type Motion = ReturnType<typeof motionOf>;

function motionOf(body: Int) {
  const { position, remainder, orientation } = poses.get(body);
  const center = position.add(remainder);
  return {
    origin: center.add(orientation.rotate(properties.get(body).toOrigin)),
    center,
    orientation,
    ...addScaledTwist(twists.get(body), accelerations.get(body), twistLag.get().seconds),
  };
}

/** A body's motion as seen from another, or from the world if `frame` is negative. `fromCenter` leads from centre to centre. */
export function relativeMotion(body: Int, frame: Int): Motion & { readonly fromCenter: Vec3 } {
  const origin = worldFrame.get().origin.neg();
  const still = { velocity: Vec3.ZERO, spin: Vec3.ZERO };
  const seenFrom = variable(motion, {
    origin,
    center: origin,
    orientation: new Quat(Float.of(1), Vec3.ZERO),
    ...still,
  });
  when(frame.ge(0), () => seenFrom.set(motionOf(frame)));
  const [own, other] = [motionOf(body), seenFrom.get()];
  const back = other.orientation.inverse();
  const turned = back.mul(own.orientation);
  const fromCenter = own.center.sub(other.center);
  return {
    origin: back.rotate(own.origin.sub(other.origin)),
    center: back.rotate(own.center.sub(other.origin)),
    orientation: choose(
      quat,
      frame.ge(0).and(turned.w.lt(0)),
      new Quat(turned.w.neg(), turned.vector.neg()),
      turned,
    ),
    velocity: back.rotate(own.velocity.sub(velocityAt(other, fromCenter))),
    spin: back.rotate(own.spin.sub(other.spin)),
    fromCenter,
  };
}

/** The angle between two unit vectors: that of the rotation whose quaternion is (|a + b|, a − b) / 2. */
const angleBetween = (a: Vec3, b: Vec3): Float =>
  new Quat(a.add(b).length().mul(0.5), a.sub(b).scale(0.5)).toRotationVector().length();

/** A part of a vector or of a quaternion's is its product with `axis`. `scalar` weighs w, or is the radius of `pointSpeed`. */
type Selector = { readonly axis: Vec3; readonly scalar: Float };

export const BODY_OBSERVABLES: Record<
  BodyObservable['kind'],
  (motion: ReturnType<typeof relativeMotion>, selector: Selector) => Float
> = {
  position: ({ origin }, { axis }) => origin.dot(axis),
  centerOfMass: ({ center }, { axis }) => center.dot(axis),
  orientation: ({ orientation }, { axis, scalar }) =>
    orientation.vector.dot(axis).add(orientation.w.mul(scalar)),
  velocity: ({ velocity }, { axis }) => velocity.dot(axis),
  angularVelocity: ({ spin }, { axis }) => spin.dot(axis),
  speed: ({ velocity }) => velocity.length(),
  angularSpeed: ({ spin }) => spin.length(),
  pointSpeed: ({ velocity, spin }, { scalar }) => velocity.length().add(spin.length().mul(scalar)),
  tilt: ({ orientation }, { axis }) => angleBetween(orientation.rotate(axis), Vec3.Z),
  angle: ({ orientation }) => orientation.toRotationVector().length(),
  distance: ({ origin }) => origin.length(),
  centerDistance: ({ fromCenter }) => fromCenter.length(),
};

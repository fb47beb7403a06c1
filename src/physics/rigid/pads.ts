/**
 * The friction of a soft pad, which bears on an area where a rigid body would bear on a few points.
 *
 * A patch resists sliding and twisting together, within the ellipsoidal limit surface of Howe and Cutkosky (1996):
 * (f/μN)² + (τ/μNρ)² ≤ 1, where ρ is its mean radius. Each of its contacts gets that law, with its friction acting at the
 * patch's middle. Their sum is then the patch's law however they share the load, which rigid bodies leave undecided.
 *
 * All this only adds a torque about the normal. So the normal part of a contact's `rubbing`, otherwise zero, holds τ/ρ.
 */
import { float, type Int, TINY, Vec3, variable, vec3, when, worldArray } from '../../kernel/index.ts';
import { SAME_PATCH } from '../collision/candidates.ts';
import type { PadMotion } from '../contact-law.ts';
import { forEachContact, isSolved, rows } from './constraints.ts';
import type { Pair } from './pairs.ts';
import { derived } from './state.ts';

/** By contact: the slip that turning about the normal at 1 rad/s adds. Zero where neither body is a pad. */
export const swirls = worldArray('swirls', { swirl: vec3, twistMass: float });

/** A patch's mean radius under even pressure, over that of its corners: exact for a line, and 0.54 for a square. */
const MEAN_RADIUS = 0.5;

function spreadOverPatch(pair: Pair, contact: Int): void {
  const { firstLever, response } = rows.get(contact);
  const { normal, tangentMass } = response;
  const [sum, squares, count] = [variable(vec3), variable(float), variable(float)];
  forEachContact(pair, (neighbour) => {
    const other = rows.get(neighbour);
    const share = isSolved(other).and(other.response.normal.dot(normal).gt(SAME_PATCH)).select(1, 0);
    const apart = other.firstLever.sub(firstLever).scale(share);
    sum.update((sofar) => sofar.add(apart));
    squares.update((sofar) => sofar.add(apart.lengthSquared()));
    count.update((sofar) => sofar.add(share));
  });
  const each = count.get().max(1).reciprocal();
  const toMiddle = sum.get().scale(each);
  const spread = squares.get().mul(each).sub(toMiddle.lengthSquared()).max(0);
  // Even a single point spreads into a disc.
  const radius = spread
    .mul(MEAN_RADIUS ** 2)
    .add(pair.twistRadius.squared())
    .sqrt();
  const swirl = normal.cross(toMiddle).add(normal.scale(radius));

  const inverseInertia = derived.get(pair.first).inverseInertia.add(derived.get(pair.second).inverseInertia);
  const turning = inverseInertia.apply(normal).dot(normal);
  const compliance = tangentMass.reciprocal().add(swirl.lengthSquared().mul(turning));
  swirls.set(contact, {
    swirl,
    twistMass: turning.gt(0).select(radius.squared().mul(turning).max(TINY).reciprocal(), 0),
  });
  rows.set(contact, { response: { ...response, tangentMass: compliance.reciprocal() } });
}

export function padMotionOf(contact: Int, relativeSpin: Vec3): PadMotion {
  const { swirl, twistMass } = swirls.get(contact);
  return { swirling: swirl.scale(relativeSpin.dot(rows.get(contact).response.normal)), twistMass };
}

/** For a pair whose rows have been built. */
export function spreadFriction(pair: Pair): void {
  forEachContact(pair, (contact) =>
    when(
      pair.twistRadius.gt(0),
      () => spreadOverPatch(pair, contact),
      () => swirls.set(contact, { swirl: Vec3.ZERO, twistMass: 0 }),
    ),
  );
}

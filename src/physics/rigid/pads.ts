/**
 * The friction of a soft pad, which bears on an area where a rigid body would bear on a few points.
 *
 * A patch is represented by its corners, but under even pressure its friction acts about half as far from its middle
 * (exactly so along a line; 0.54 for a square). And even a single point spreads into a disc that resists twist, within
 * the ellipsoidal limit surface of Howe and Cutkosky (1996): (f/μN)² + (τ/μNρ)² ≤ 1.
 *
 * Both only add a torque about the normal. So the normal part of a contact's `rubbing`, otherwise zero, holds τ/ρ.
 */
import { float, Vec3, variable, vec3, when, worldArray } from '../../kernel/index.ts';
import { forEachContact, isSolved, rows } from './constraints.ts';
import type { Pair } from './pairs.ts';
import { derived } from './state.ts';

/** By contact: the slip that turning about the normal at 1 rad/s adds. Zero where neither body is a pad. */
export const swirls = worldArray('swirls', { swirl: vec3 });

const TOWARDS_MIDDLE = 0.5;

/** For a pair whose rows have been built. */
export function spreadFriction(pair: Pair): void {
  const [sum, count] = [variable(vec3), variable(float)];
  forEachContact(pair, (contact) =>
    when(isSolved(rows.get(contact)), () => {
      sum.update((sofar) => sofar.add(rows.get(contact).firstLever));
      count.update((sofar) => sofar.add(1));
    }),
  );
  const middle = sum.get().scale(count.get().max(1).reciprocal());
  const inverseInertia = derived.get(pair.first).inverseInertia.add(derived.get(pair.second).inverseInertia);

  const spread = (): void =>
    forEachContact(pair, (contact) => {
      const { firstLever, response } = rows.get(contact);
      const { normal, tangentMass } = response;
      const offset = middle.sub(firstLever).scale(TOWARDS_MIDDLE);
      const swirl = normal.cross(offset).add(normal.scale(pair.twistRadius));
      const compliance = swirl.lengthSquared().mul(inverseInertia.apply(normal).dot(normal));
      swirls.set(contact, { swirl });
      rows.set(contact, {
        response: { ...response, tangentMass: tangentMass.reciprocal().add(compliance).reciprocal() },
      });
    });
  when(pair.twistRadius.gt(0), spread, () =>
    forEachContact(pair, (contact) => swirls.set(contact, { swirl: Vec3.ZERO })),
  );
}

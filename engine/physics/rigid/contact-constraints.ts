/** The contact constraints that the solver works on. contact-setup.ts writes them from the manifolds. */

import {
  type Bool,
  bool,
  float,
  groupArray,
  groupVariable,
  HUGE,
  type Int,
  int,
  repeat,
  type SymbolicOf,
  struct,
  type Vec3,
  vec3,
  when,
} from '../../kernel/index.ts';
import { contactImpulse, effectiveMass, type Twist, velocityAt } from '../contact-law.ts';
import { forEachNearPair } from './broad-phase.ts';
import { firstContactOf, hasContacts, manifoldOf, manifolds } from './manifolds.ts';
import { type Pair, pairAt } from './pairs.ts';
import { workingArray } from './state.ts';

/** In the world's axes. The lever arms lead from each centre of mass to the contact point. */
export const contactConstraints = workingArray('contactConstraints', 'contact', {
  firstLever: vec3,
  secondLever: vec3,
  effectiveMass: effectiveMass,
  gap: float,
  /** The least separating speed, without restitution. It is `UNSOLVED` for a contact that is left out of this solve. */
  target: float,
  /** The separating speed that restitution requires, if positive. */
  reboundSpeed: float,
  /** The mean relative velocity over the drift, less the present one; see curvature.ts. */
  bias: vec3,
  impulse: contactImpulse,
  /** The change in the impulse during the last sweep. */
  lastChange: contactImpulse,
});
export type ContactConstraint = ReturnType<typeof contactConstraints.get>;

/** What the constraints of a manifold have in common. Flags are 0 or 1. */
export const manifoldConstraints = workingArray('manifoldConstraints', 'manifold', {
  friction: float,
  /** The gap of its deepest contact. */
  leastGap: float,
  rollingResistance: float,
  /** Whether some contact has an impact, and whether the load is about to roll from one contact to the next. */
  hasImpact: float,
  isRolling: float,
  /** As `bias`, for the relative angular velocity. */
  angularBias: vec3,
});

/** The pairs that have contacts in some world of the group, in the order of `pairs`. */
const touchingPairs = workingArray('touchingPairs', 'manifold', { pair: int }, groupArray);
export const touchingCount = workingArray('touchingCount', 'world', { count: int }, groupArray);

export function listTouchingPairs(): void {
  const listed = groupVariable(int, 0);
  forEachNearPair((pair) =>
    when(hasContacts(pair), () => {
      touchingPairs.set(listed.get(), { pair: pair.index });
      listed.update((count) => count.add(1));
    }),
  );
  touchingCount.set(0, { count: listed.get() });
}

export function forEachTouchingPair(visit: (pair: Pair) => void): void {
  repeat(touchingCount.get().count, (i) => visit(pairAt(touchingPairs.get(i).pair)));
}

/** `contact` indexes `contactConstraints` and `persistentContacts`. */
export function forEachContact(pair: Pair, visit: (contact: Int) => void): void {
  const manifold = manifoldOf(pair);
  const start = firstContactOf(manifold);
  repeat(manifolds.get(manifold).count, (index) => visit(start.add(index)));
}

export const UNSOLVED = -HUGE;
export const isSolved = ({ target }: ContactConstraint): Bool => target.gt(UNSOLVED);

export const relativeVelocity = (
  { firstLever, secondLever }: Pick<ContactConstraint, 'firstLever' | 'secondLever'>,
  a: Twist,
  b: Twist,
): Vec3 => velocityAt(a, firstLever).sub(velocityAt(b, secondLever));

/** A substep, at the start of one of the intervals into which impacts divide its drift. */
export const substep = struct({
  /** In seconds: the whole drift, and the part of it that remains. */
  timestep: float,
  remaining: float,
  /** Whether this interval follows the kick, so that its contacts have the bodies' weight to support. */
  followsKick: bool,
  /** Whether it may end early at an impact. If not, contacts that are still open are solved as speculative contacts. */
  mayCut: bool,
});
export type Substep = SymbolicOf<typeof substep>;

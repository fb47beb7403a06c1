/**
 * Impacts under `implicit` contact: when they happen, Newton's restitution, how they propagate from body to body, and
 * the check that they add no energy.
 */

import {
  type Bool,
  bool,
  choose,
  type Float,
  float,
  HUGE,
  type Int,
  TINY,
  Vec3,
  variable,
  when,
} from '../../kernel/index.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { lifetimeOfRollingContact, mayHaveCylinders } from '../collision/cylinder.ts';
import {
  addScaledTwist,
  impulseVectorOf,
  NO_IMPULSE,
  scaledTwist,
  type Twist,
  twist,
} from '../contact-law.ts';
import {
  contactConstraints,
  forEachContact,
  isSolved,
  manifoldConstraints,
  relativeVelocity,
  type Substep,
  UNSOLVED,
} from './contact-constraints.ts';
import { forEachSolvedPair } from './islands.ts';
import { manifoldOf, persistentContacts } from './manifolds.ts';
import { type Pair, restitutionOf } from './pairs.ts';
import {
  accelerations,
  hasMotion,
  kickDuration,
  poses,
  type Twists,
  twists,
  twistsBeforeKick,
} from './state.ts';

/**
 * As fractions of a pair's size. A contact that would penetrate by less than the first is left to the next kick, so that a finely
 * faceted body rolls without a new interval at every vertex. Points that have landed are thus level only to a few times that, and
 * those within the second strike together.
 */
const [NEGLIGIBLE_DEPTH, SIMULTANEOUS] = [TOLERANCE.slop / 32, TOLERANCE.slop / 8];

/**
 * Leaves a pair's open contacts out of its impact, so that each strikes in its own turn. A round base that lands nearly flat rolls
 * round its rim within a millisecond, and keeps energy that it would lose if the whole rim struck at once.
 */
export function deferOpenContacts(pair: Pair): void {
  const minOpenGap = manifoldConstraints.get(manifoldOf(pair)).leastGap.add(pair.size.mul(SIMULTANEOUS));
  forEachContact(pair, (contact) =>
    when(contactConstraints.get(contact).gap.gt(minOpenGap), () =>
      contactConstraints.set(contact, { target: UNSOLVED, reboundSpeed: 0, impulse: NO_IMPULSE }),
    ),
  );
}

/**
 * The time until the first of a pair's open contacts closes, or a rolling one has moved on. Depth is measured from the pair's deepest
 * contact.
 */
export function timeOfImpact(pair: Pair, { remaining }: Substep): Float {
  const earliest = variable(float, HUGE);
  forEachContact(pair, (contact) => {
    const constraint = contactConstraints.get(contact);
    const { normal } = constraint.effectiveMass;
    const normalVelocity = relativeVelocity(constraint, twists.get(pair.first), twists.get(pair.second)).dot(
      normal,
    );
    const height = constraint.gap.sub(manifoldConstraints.get(manifoldOf(pair)).leastGap.min(0));
    const meanNormalVelocity = normalVelocity.add(constraint.bias.dot(normal));
    const penetrates = height.add(meanNormalVelocity.mul(remaining)).lt(pair.size.mul(-NEGLIGIBLE_DEPTH));
    const time = height.div(normalVelocity.min(meanNormalVelocity).neg().max(TINY));
    earliest.update((current) => current.min(penetrates.and(isSolved(constraint).not()).select(time, HUGE)));
    if (!mayHaveCylinders()) return;
    when(isSolved(constraint).and(persistentContacts.get(contact).rim.gt(0)), () => {
      const axis = poses.get(pair.first).orientation.rotate(Vec3.Z);
      const spin = twists.get(pair.first).spin.sub(twists.get(pair.second).spin);
      earliest.update((current) => current.min(lifetimeOfRollingContact(axis, spin, normal)));
    });
  });
  return earliest.get();
}

/** A drift's velocity is the true one at its midpoint. This is how much the true one has changed since then. */
const changeSinceMidpoint = (body: Int, { timestep, remaining }: Substep): Twist =>
  scaledTwist(accelerations.get(body), timestep.mul(0.5).sub(remaining));

/** A body's true twist just before this interval's impulses. `motion` has the drift's twists before them. */
function incomingTwist(body: Int, motion: Twists, step: Substep): Twist {
  const steady = addScaledTwist(twistsBeforeKick.get(body), accelerations.get(body), kickDuration());
  return addScaledTwist(
    choose(twist, step.followsKick, steady, motion.get(body)),
    changeSinceMidpoint(body, step),
    1,
  );
}

/** The separating speed for the rest of the drift that gives Newton's law, vₙ⁺ = −e·vₙ⁻, for the true velocities. */
export function reboundOf(pair: Pair, contact: Int, step: Substep): Float {
  const constraint = contactConstraints.get(contact);
  const along = (twistOf: (body: Int) => Twist): Float =>
    relativeVelocity(constraint, twistOf(pair.first), twistOf(pair.second)).dot(
      constraint.effectiveMass.normal,
    );
  return along((body) => incomingTwist(body, twists, step))
    .mul(restitutionOf(pair))
    .add(along((body) => changeSinceMidpoint(body, step)))
    .neg();
}

/**
 * If all contacts were solved at once, touching bodies would respond to an impact as one. So elastic pairs of free
 * bodies are left out until the impact has closed them, and then have an impact of their own (Smith, Kaufman, Vouga,
 * Tamstorf and Grinspun 2012, "Reflections on simultaneous impact"). Returns whether any pair was left out.
 */
export function deferRestingPairs(): Bool {
  const any = variable(bool, false);
  forEachSolvedPair((pair) => {
    const areFree = hasMotion(pair.first, 'free').and(hasMotion(pair.second, 'free'));
    when(
      areFree.and(restitutionOf(pair).gt(0)).and(manifoldConstraints.get(manifoldOf(pair)).hasImpact.eq(0)),
      () =>
        forEachContact(pair, (contact) => {
          contactConstraints.set(contact, { target: UNSOLVED, impulse: NO_IMPULSE });
          any.set(true);
        }),
    );
  });
  return any.get();
}

/**
 * Newton's restitution with Coulomb friction can add energy in an off-centre impact (Kane 1984). Scaled by s, the
 * impulses γ do the work
 *
 *   W(s) = s·γ·v⁻ + ½s²·γ·(v⁺ − v⁻).
 *
 * Returns the s at which W is zero, or 1 if W(1) ≤ 0. Joints do no work, and a motor may. `before` has the twists
 * before the impulses.
 */
export function passiveFractionOfImpulses(before: Twists, step: Substep): Float {
  const [absorbed, returned] = [variable(float, 0), variable(float, 0)];
  forEachSolvedPair((pair) => {
    const bodies = [pair.first, pair.second];
    const [beforeA, beforeB] = bodies.map((body) => incomingTwist(body, before, step));
    const [afterA, afterB] = bodies.map((body) =>
      addScaledTwist(twists.get(body), changeSinceMidpoint(body, step), 1),
    );
    forEachContact(pair, (contact) => {
      const constraint = contactConstraints.get(contact);
      const impulse = impulseVectorOf(constraint.impulse, constraint.effectiveMass.normal);
      const incoming = relativeVelocity(constraint, beforeA, beforeB);
      const outgoing = relativeVelocity(constraint, afterA, afterB);
      absorbed.update((sum) => sum.sub(impulse.dot(incoming)));
      returned.update((sum) => sum.add(impulse.dot(outgoing.sub(incoming)).mul(0.5)));
    });
  });
  return returned
    .get()
    .gt(absorbed.get())
    .select(absorbed.get().div(returned.get().max(TINY ** 2)), 1);
}

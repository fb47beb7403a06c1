/**
 * The bias that makes constraints second order. A body's centre drifts in a straight line while the body rotates, so
 * a contact point or joint anchor follows a curve. A constraint on its velocity would let it creep off along the
 * tangent, by ½ω²r·h² in every substep. Constraints therefore hold its displacement over the drift, as in SHAKE
 * (Ryckaert, Ciccotti and Berendsen 1977):
 *
 *   (displacement over the drift) / h = present velocity + bias
 */

import { choose, type Float, type Int, Quat, type Vec3, vec3, when } from '../../kernel/index.ts';
import { clampLength, type Twist, twist, twistDifference } from '../contact-law.ts';
import {
  contactConstraints,
  forEachContact,
  isSolved,
  manifoldConstraints,
  type Substep,
} from './contact-constraints.ts';
import { meanSpinOf } from './integrate.ts';
import { forEachSolvedPair } from './islands.ts';
import { manifoldOf, persistentContacts } from './manifolds.ts';
import { relativeTwist } from './pairs.ts';
import {
  accelerations,
  forAllBodies,
  hasMotion,
  kickDuration,
  poses,
  separation,
  twists,
  twistsBeforeKick,
  workingArray,
} from './state.ts';

/**
 * The twist that the solver is predicted to give each body, and the constant angular velocity that would rotate it as
 * far.
 */
export const predictedTwists = workingArray('predictedTwists', 'body', {
  velocity: vec3,
  spin: vec3,
  meanSpin: vec3,
});

export function meanTwistOf(body: Int): Twist {
  const { velocity, meanSpin } = predictedTwists.get(body);
  return { velocity, spin: meanSpin };
}

/** A smooth motion changes by less than this fraction in a kick. A larger change was an impact, and will not recur. */
const MAX_SMOOTH_CHANGE = 0.25;

/**
 * Extrapolates the last kick's acceleration, rotated with the body. The solver's warm start is no substitute: under a
 * large load it gives a light body a wild angular velocity.
 */
function predictedAfterKick(body: Int): Twist {
  const before = twistsBeforeKick.get(body);
  const rotation = before.spin.scale(kickDuration());
  const changed = (rate: Vec3, acceleration: Vec3): Vec3 => {
    const change = clampLength(acceleration.scale(kickDuration()), rate.length().mul(MAX_SMOOTH_CHANGE));
    return rate.add(change).add(rotation.cross(change));
  };
  const { velocity, spin } = accelerations.get(body);
  return { velocity: changed(before.velocity, velocity), spin: changed(before.spin, spin) };
}

export function predictDrift({ remaining, followsKick }: Substep): void {
  forAllBodies((body) => {
    predictedTwists.set(body, { ...twists.get(body), meanSpin: twists.get(body).spin });
    when(hasMotion(body, 'free'), () => {
      const predicted = choose(twist, followsKick, predictedAfterKick(body), twists.get(body));
      predictedTwists.set(body, { ...predicted, meanSpin: meanSpinOf(body, predicted.spin, remaining) });
    });
  });
}

/** R r − r. Subtracting r from `Quat.rotate` would lose the digits of a small rotation, which the bias divides by h. */
export function displacementByRotation({ w, vector }: Quat, lever: Vec3): Vec3 {
  const half = vector.cross(lever);
  return half.scale(w).add(vector.cross(half)).scale(2);
}

/**
 * The first body's mean twist over a drift, as an observer on the second sees it, in the present world axes. `apart`
 * leads from the second's centre of mass to the first's.
 */
export function meanRelativeTwist(first: Twist, second: Twist, apart: Vec3, duration: Float): Twist {
  const { velocity } = twistDifference(first, second);
  const back = Quat.fromRotationVector(second.spin.scale(duration.neg()));
  const rotation = back.mul(Quat.fromRotationVector(first.spin.scale(duration)));
  const rate = duration.reciprocal();
  return {
    velocity: velocity.add(displacementByRotation(back, apart.add(velocity.scale(duration))).scale(rate)),
    spin: rotation.toRotationVector().scale(rate),
  };
}

/**
 * Sets the contacts' biases from the motion of `predictDrift`. A rolling contact is a new material point at every
 * instant, so it has no centripetal term. A pair with an impact gets no bias, since the prediction does not hold.
 */
export function biasContacts(duration: Float): void {
  forEachSolvedPair((pair) => {
    const { first, second } = pair;
    const { hasImpact, isRolling } = manifoldConstraints.get(manifoldOf(pair));
    const apart = separation(first, second);
    const mean = meanRelativeTwist(meanTwistOf(first), meanTwistOf(second), apart, duration);
    const change = twistDifference(
      mean,
      relativeTwist(pair, predictedTwists.get(first), predictedTwists.get(second)),
    );
    const rotation = poses.get(first).orientation.toMatrix();
    when(hasImpact.eq(0), () => {
      manifoldConstraints.set(manifoldOf(pair), { angularBias: change.spin });
      forEachContact(pair, (contact) => {
        const constraint = contactConstraints.get(contact);
        // A round shape's contact is anchored on its axis.
        const toAxis = rotation.apply(persistentContacts.get(contact).onFirst);
        const centripetal = mean.spin.cross(mean.spin.cross(toAxis));
        const fraction = isSolved(constraint).and(isRolling.gt(0)).select(0, duration.mul(0.5));
        contactConstraints.set(contact, {
          bias: change.velocity
            .add(change.spin.cross(constraint.firstLever))
            .add(centripetal.scale(fraction)),
        });
      });
    });
  });
}

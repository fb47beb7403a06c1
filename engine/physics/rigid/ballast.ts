/**
 * Mass scaling for a light body that is squeezed between heavy ones. Gauss–Seidel passes a load through such a body by only
 * the ratio of their masses in each sweep, and single precision loses its velocity among impulses that cancel.
 *
 * So while it is squeezed, its inertia is multiplied by a power of two, its ballast. The forces on it stay as they are, so no
 * equilibrium changes, and the inertial force that is added stays under a hundredth of what its contacts can bear.
 */

import {
  type Bool,
  bool,
  type Float,
  type FloatLike,
  float,
  type Int,
  loopWhile,
  TINY,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { addScaledTwist, twistDifference } from '../contact-law.ts';
import {
  contactConstraints,
  forEachContact,
  manifoldConstraints,
  type Substep,
} from './contact-constraints.ts';
import { isStruck } from './contact-setup.ts';
import { forEachSolvedPair, isSolvedNode, nodeOf } from './islands.ts';
import { manifoldOf } from './manifolds.ts';
import type { Pair } from './pairs.ts';
import {
  ballasts,
  bodies,
  derived,
  forEachBody,
  kickDuration,
  mobilityOf,
  poses,
  properties,
  twists,
  twistsBeforeKick,
  updateWorldInertia,
  workingArray,
} from './state.ts';

/**
 * The least ratio of what a squeeze can bear to the force that accelerates the ballast, by gravity or as fast as
 * a substep resolves. A body that might slip thus has its true inertia.
 */
const BEARING_PER_BALLAST = 100;
const MAX_BALLAST = 2 ** 20;

/**
 * A solve that has stalled has passed only part of the squeeze on. It is tried again with this factor on each body through
 * which it has passed so many times its speed scale, while that leaves the body so many times lighter than the heaviest.
 */
const STALLED = { factor: 8, speeds: 30, lighter: 20 };

/** The factor that the last kick's squeeze allows. */
const allowances = workingArray('ballastAllowances', 'body', { allowed: float });

/** The sum of the normal impulses on a body in the last solve, as numbers and as vectors. */
const pressures = workingArray('pressures', 'body', { total: float, net: vec3 });

/** The free bodies without joints that the interval solves, with the weighted impulses on each that cancel. */
function forEachSqueeze(
  weightOf: (pair: Pair, normal: Vec3) => FloatLike,
  visit: (body: Int, squeeze: Float) => void,
): void {
  forEachBody('free', (body) => pressures.set(body, { total: 0, net: Vec3.ZERO }));
  forEachSolvedPair((pair) => {
    const sum = variable(pressures.layout);
    forEachContact(pair, (contact) => {
      const { impulse, effectiveMass } = contactConstraints.get(contact);
      const load = impulse.normalImpulse.mul(weightOf(pair, effectiveMass.normal));
      sum.update(({ total, net }) => ({
        total: total.add(load),
        net: net.add(effectiveMass.normal.scale(load)),
      }));
    });
    for (const [body, sign] of [
      [pair.first, 1],
      [pair.second, -1],
    ] as const) {
      const { total, net } = pressures.get(body);
      pressures.set(body, { total: total.add(sum.get().total), net: net.add(sum.get().net.scale(sign)) });
    }
  });
  forEachBody('free', (body) =>
    when(
      bodies
        .get(body)
        .isJointed.eq(0)
        .and(isSolvedNode(nodeOf(body))),
      () => {
        const { total, net } = pressures.get(body);
        visit(body, total.sub(net.length()));
      },
    ),
  );
}

function setBallast(body: Int, mobility: Float): void {
  ballasts.set(body, { shed: mobility.neg().add(1) });
  updateWorldInertia(body, poses.get(body).orientation);
}

/** About what part of a contact's normal force can bear the bodies' weight: by friction, or by lying beneath them. */
function bearingOf(pair: Pair, normal: Vec3): Float {
  const down = derived.get(pair.first).kick.add(derived.get(pair.second).kick).normalize();
  return manifoldConstraints.get(manifoldOf(pair)).friction.min(1).max(normal.dot(down).squared().mul(0.5));
}

/** After a kick's solve. */
export function weighSqueezes(): void {
  forEachSqueeze(bearingOf, (body, squeeze) => {
    const { inverseMass, boundingRadius } = properties.get(body);
    const resolved = boundingRadius.mul(2 * TOLERANCE.touch).div(kickDuration());
    const speed = derived.get(body).kick.length().max(resolved);
    const allowed = squeeze.mul(inverseMass).div(speed.mul(BEARING_PER_BALLAST));
    // An impact is no lasting squeeze.
    const most = isStruck(nodeOf(body)).select(allowances.get(body).allowed, MAX_BALLAST);
    allowances.set(body, { allowed: allowed.min(most) });
  });
}

/** After a substep: gives each body between half and all of the ballast that its squeeze allows. */
export function adjustBallast(): void {
  forEachBody('free', (body) => {
    const { allowed } = allowances.get(body);
    when(mobilityOf(body).lt(1).or(allowed.ge(2)), () => {
      const wanted = variable(float, 1);
      loopWhile(
        () => wanted.get().mul(2).le(allowed),
        () => wanted.update((factor) => factor.mul(2)),
      );
      setBallast(body, wanted.get().reciprocal());
    });
  });
}

/** Adds ballast where a solve has stalled, and tells whether there was any such body. The twists must be those before that solve. */
export function addBallast({ followsKick }: Substep, speedScaleOf: (node: Int) => Float): Bool {
  const heaviest = variable(float, 0);
  forEachBody('free', (body) => {
    const mass = properties.get(body).inverseMass.max(TINY).reciprocal();
    heaviest.update((most) => most.max(mass));
  });
  const any = variable(bool, false);
  forEachSqueeze(
    () => 1,
    (body, squeeze) => {
      const { inverseMass } = derived.get(body);
      const isSqueezed = squeeze.mul(inverseMass).gt(speedScaleOf(nodeOf(body)).mul(STALLED.speeds));
      when(
        isSqueezed.and(
          heaviest
            .get()
            .mul(inverseMass)
            .gt(STALLED.factor * STALLED.lighter),
        ),
        () => {
          setBallast(
            body,
            mobilityOf(body)
              .div(STALLED.factor)
              .max(1 / MAX_BALLAST),
          );
          const before = twistsBeforeKick.get(body);
          when(followsKick, () =>
            twists.set(
              body,
              addScaledTwist(before, twistDifference(twists.get(body), before), 1 / STALLED.factor),
            ),
          );
          any.set(true);
        },
      );
    },
  );
  return any.get();
}

/**
 * Spares a filter most walks of two sphere trees, which are nearly all that an encounter of meshes costs.
 *
 * The engine walks them in every step in which the bodies are near. A filter walks them once where the bodies will be some
 * steps later, and skips to the first impact among the spheres that overlap there. It overlooks only those that would have
 * passed through each other by then, which just graze.
 */
import {
  type Bool,
  type Float,
  float,
  HUGE,
  type Int,
  int,
  solo,
  TINY,
  type Vec3,
  variable,
  when,
} from '../../engine/kernel/index.ts';
import { overlapsOfPackings } from '../../engine/physics/collision/inner-spheres.ts';
import { isPacked, type Placement } from '../../engine/physics/collision/tables.ts';
import { velocityAt } from '../../engine/physics/contact-law.ts';
import { closingSpeedOf, type Pair, pairAt, separationBounds } from '../../engine/physics/rigid/pairs.ts';
import { sphereModel } from '../../engine/physics/rigid/sphere-contact.ts';
import {
  placementOf,
  poses,
  properties,
  rotatedBy,
  twists,
  workingArray,
} from '../../engine/physics/rigid/state.ts';
import { filterSettings } from './covariance.ts';

/** In steps. A shorter look ahead saves nothing, and over a longer one damping would matter. */
const HORIZON = { min: 1.5, max: 32 };

/** By pair: 1 if its next walk is to be at the present poses. */
const appointments = workingArray('appointments', 'pair', { isDue: float });

const centerAfter = (body: Int, time: Float): Vec3 =>
  poses.get(body).position.add(twists.get(body).velocity.scale(time));

function placementAfter(body: Int, time: Float): Placement {
  const orientation = rotatedBy(poses.get(body).orientation, twists.get(body).spin.scale(time));
  const center = centerAfter(body, time).add(orientation.rotate(properties.get(body).toCenter));
  return { ...placementOf(body), center, orientation };
}

/** Raises a pair's separation bound to its travel until the next impact, or else until the horizon. */
const skipToImpact = solo(
  'skipToImpact',
  { index: int, horizon: float, speed: float },
  ({ index, horizon, speed }) => {
    const { first, second } = pairAt(index);
    const earliest = variable(float, HUGE);
    const distance = overlapsOfPackings(
      placementAfter(first, horizon),
      placementAfter(second, horizon),
      ({ point, normal, depth }, radii) => {
        // On a straight course, the centres are ‖d + v t‖ apart at a time t past the horizon.
        const [own, other] = [first, second].map((body) =>
          velocityAt(twists.get(body), point.sub(centerAfter(body, horizon))),
        );
        const velocity = own.sub(other);
        const [along, square] = [
          velocity.dot(normal).mul(radii.sub(depth)),
          velocity.lengthSquared().max(TINY),
        ];
        const nearestAt = horizon.sub(along.div(square));
        const halfChord = along
          .squared()
          .add(square.mul(depth).mul(radii.mul(2).sub(depth)))
          .sqrt()
          .div(square);
        earliest.update((time) => time.min(nearestAt.gt(0).select(nearestAt.sub(halfChord), HUGE)));
      },
    );
    appointments.set(index, { isDue: earliest.get().lt(horizon).select(1, 0) });
    separationBounds.set(index, {
      bound: earliest
        .get()
        .min(horizon)
        .mul(speed)
        .max(distance.sub(horizon.mul(speed))),
    });
  },
);

export function isCoasting(body: Int): Bool {
  const { acceleration, torque } = properties.get(body);
  return acceleration.lengthSquared().add(torque.lengthSquared()).eq(0);
}

/**
 * For a pair whose separation bound is used up. Unless a look ahead renews that, this calls `collide`, which does, and which
 * returns whether the pair needs the next step too.
 */
export function collideWhenDue(pair: Pair, timestep: Float, atStart: Bool, collide: () => Bool): void {
  const { index, first, second, size } = pair;
  if (sphereModel.get().meshPairs) {
    const speed = closingSpeedOf(pair).max(TINY);
    const horizon = size.mul(filterSettings.get().lookAhead).div(speed).min(timestep.mul(HORIZON.max));
    const isPredictable = isPacked(placementOf(second)).and(isCoasting(first)).and(isCoasting(second));
    const isFree = appointments.get(index).isDue.eq(0).and(atStart.not());
    when(isPredictable.and(isFree).and(horizon.gt(timestep.mul(HORIZON.min))), () =>
      skipToImpact({ index, horizon, speed }),
    );
  }
  when(separationBounds.get(index).bound.le(0), () =>
    appointments.set(index, { isDue: collide().select(1, 0) }),
  );
}

/**
 * Finds the next contact of two coasting packings in one walk of their sphere trees, which the engine walks in every step
 * in which they are near. Those walks are nearly all that an encounter of meshes costs.
 *
 * In the frame of the second body, each sphere of the first is swept along the chord from its place in the next step to that in the
 * last one. The sweep gets shorter with each contact that is found.
 */
import {
  type Bool,
  Float,
  float,
  HUGE,
  type Int,
  int,
  Mat3,
  solo,
  TINY,
  type Vec3,
  variable,
  when,
} from '../../engine/kernel/index.ts';
import { betweenTrees, type Sphere, walkPackings } from '../../engine/physics/collision/inner-spheres.ts';
import { type Placement, Transform } from '../../engine/physics/collision/tables.ts';
import { pairAt } from '../../engine/physics/rigid/pairs.ts';
import { sphereModel } from '../../engine/physics/rigid/sphere-contact.ts';
import {
  placementOf,
  poses,
  properties,
  rotatedBy,
  twists,
  workingArray,
} from '../../engine/physics/rigid/state.ts';

/** By pair: in how many steps it may next touch, as of the last look at it. */
export const nextContacts = workingArray('nextContacts', 'pair', { steps: float });

/** To first order in the damping. */
function placementAfter(body: Int, time: Float): Placement {
  const [{ position, orientation }, { velocity, spin }] = [poses.get(body), twists.get(body)];
  const { toCenter, linearDamping, angularDamping } = properties.get(body);
  const damped = (rate: Vec3, damping: Float): Vec3 =>
    rate.scale(time.mul(damping.mul(time).polynomial([1, -1 / 2])));
  const turned = rotatedBy(orientation, damped(spin, angularDamping));
  const center = position.add(damped(velocity, linearDamping)).add(turned.rotate(toCenter));
  return { ...placementOf(body), center, orientation: turned };
}

/** The map from a point to how far it moves in each of so many steps, from where one transform puts it to where another does. */
function motionBetween(from: Transform, to: Transform, steps: Float): Transform {
  const perStep = (start: Vec3, end: Vec3): Vec3 => end.sub(start).scale(steps.max(1).reciprocal());
  const [x, y, z] = from.rotation.rows.map((row, i) => perStep(row, to.rotation.rows[i]));
  return new Transform(new Mat3([x, y, z]), perStep(from.translation, to.translation));
}

/** Writes the pair's row of `nextContacts`, which is one more than `horizon` if it does not touch within so many steps. */
export const findNextContact = solo(
  'findNextContact',
  { index: int, horizon: float, timestep: float },
  ({ index, horizon, timestep }) => {
    const { first, second } = pairAt(index);
    const [start, end] = [timestep, timestep.mul(horizon)].map((time) =>
      betweenTrees(placementAfter(first, time), placementAfter(second, time)),
    );
    const { transform, scale } = start;
    // Times are in steps, and count from the next one.
    const motion = motionBetween(transform, end.transform, horizon.sub(1));
    const earliest = variable(float, horizon);

    function test(entries: Sphere, others: readonly Sphere[]): Bool[] {
      const [centers, moves] = [transform.apply(entries.center), motion.apply(entries.center)];
      const last = earliest.get().sub(1);
      const radii = entries.radius.mul(scale).sub(last.lt(0).select(HUGE, 0));
      const backwards = Float.of(-1).div(moves.lengthSquared().add(TINY));
      return others.map(({ center, radius }) => {
        const offsets = centers.sub(center);
        const nearestAt = offsets.dot(moves).mul(backwards).max(0).min(last);
        const reach = radii.add(radius);
        // Nothing is entered with a negative radius, which unused entries have too.
        return offsets.add(moves.scale(nearestAt)).lengthSquared().lt(reach.mul(reach.abs()));
      });
    }

    function visitLeaves(own: Sphere, other: Sphere): void {
      const [offset, move] = [transform.apply(own.center).sub(other.center), motion.apply(own.center)];
      const [square, reach] = [move.lengthSquared().add(TINY), own.radius.mul(scale).add(other.radius)];
      const nearestAt = offset.dot(move).div(square).neg();
      const miss = offset.add(move.scale(nearestAt));
      const halfChord = reach.squared().sub(miss.lengthSquared()).max(0).div(square).sqrt();
      const step = nearestAt.sub(halfChord).ceil().max(0);
      // An impulse acts only on spheres that still approach in that step.
      const until = sphereModel.get().law === 'impulse' ? nearestAt : nearestAt.add(halfChord);
      when(step.lt(until), () => earliest.update((before) => before.min(step)));
    }

    walkPackings(placementOf(first), placementOf(second), { scale, test, visitLeaves });
    nextContacts.set(index, { steps: earliest.get().add(1) });
  },
);

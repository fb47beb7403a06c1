/** Readings of how near a grip is to failing: where the fingers met the object, and how much of their friction it takes. */

import { type Bool, type Float, float, TINY, Vec3, vec3, when, worldArray } from '../../kernel/index.ts';
import { dofStates, forEachDof } from '../articulation/state.ts';
import { averaged } from '../monitors/gaps.ts';
import { during } from './stages.ts';

/** An output, by dof: its coordinate when the hand first pressed on the object, and when closing ended. */
export const gripCoordinates = worldArray('gripCoordinates', { atTouch: float, closed: float });

/**
 * One row, over the contacts between the hand and the object: the net friction ‖Σγₜ‖ and its limit Σμγₙ, as filtered
 * forces. A patch keeps its torsion along the normal of γₜ, so their ratio is the load's place within the ellipsoidal limit
 * surface. In Σ‖γₜ‖ friction that the fingers only set against each other would count, which the solver leaves arbitrary.
 */
export const gripFriction = worldArray('gripFriction', {
  force: float,
  limit: float,
  /** The greatest ratio of the two while the hand bore the object. */
  peakShare: float,
  /** 1 once the hand has pressed on the object. */
  hasTouched: float,
});

/** One row: the same two sums, as the impulses of this step. */
export const gripImpulses = worldArray('gripImpulses', { friction: vec3, limit: float });

/** For a pair that presses. `friction` is the impulse on the object. */
export function addGripImpulse(friction: Vec3, limit: Float): void {
  const before = gripImpulses.get();
  gripImpulses.set(0, { friction: before.friction.add(friction), limit: before.limit.add(limit) });
  gripFriction.set(0, { hasTouched: 1 });
}

/** After each step. `isBorne` is whether the hand holds the object, and takes some of its weight. */
export function recordGrip(timestep: Float, isBorne: Bool): void {
  const [before, impulses] = [gripFriction.get(), gripImpulses.get()];
  const force = averaged(before.force, impulses.friction.length(), timestep);
  const limit = averaged(before.limit, impulses.limit, timestep);
  const share = during('test')
    .and(isBorne)
    .select(force.div(limit.max(TINY)), 0);
  gripFriction.set(0, { force, limit, peakShare: before.peakShare.max(share) });
  gripImpulses.set(0, { friction: Vec3.ZERO, limit: 0 });
  when(during('test').not(), () =>
    forEachDof((dof) => {
      const { coordinate } = dofStates.get(dof);
      const atTouch = before.hasTouched.gt(0).select(gripCoordinates.get(dof).atTouch, coordinate);
      gripCoordinates.set(dof, { atTouch, closed: coordinate });
    }),
  );
}

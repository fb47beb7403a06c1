/** The articulations' stages, in the order of a substep. Their part in a sweep is in servos.ts and response.ts. */

import {
  type Bool,
  bool,
  type Float,
  float,
  type Int,
  lockstep,
  variable,
  when,
} from '../../kernel/index.ts';
import { twistDifference } from '../contact-law.ts';
import type { Substep } from '../rigid/contact-constraints.ts';
import { pseudoVelocities, twists } from '../rigid/state.ts';
import {
  assembleMassMatrix,
  gyroscopicTorqueOf,
  invertMassMatrix,
  momentumOf,
  projectImpulses,
} from './dynamics.ts';
import { imposeEqualities } from './equalities.ts';
import { addSolvedTwists, moveDofs, placeLinks, predictLinkTwists } from './kinematics.ts';
import {
  frequencyOfServos,
  listLiveServos,
  measureServos,
  recordServos,
  setUpServos,
  startServos,
  startStops,
} from './servos.ts';
import { dofSolves, dofs, forEachDof, forEachLink, inverseMassAt, linkTwists } from './state.ts';

export function startArticulations(): void {
  listLiveServos();
  placeLinks({});
}

/** In rad/s: the highest angular speed of a link, and the highest frequency of a spring. */
export function frequencyOfArticulations(): { angularSpeed: Float; oscillation: Float } {
  const fastest = variable(float, 0);
  forEachLink((body) => fastest.update((most) => most.max(twists.get(body).spin.lengthSquared())));
  return { angularSpeed: fastest.get().sqrt(), oscillation: frequencyOfServos() };
}

/** As for `kickBodies`. */
const Kick = { duration: float, span: float };

/** When the forces have acted on the links as if they were free: sets up all that this substep's solves need. */
export const kickArticulations = lockstep('kickArticulations', Kick, ({ duration, span }) => {
  predictLinkTwists(span);
  projectImpulses(
    (body) => {
      const kicked = twists.get(body);
      linkTwists.set(body, { kicked });
      const { linear, angular } = momentumOf(body, twistDifference(kicked, linkTwists.get(body).unforced));
      return { linear, angular: angular.sub(gyroscopicTorqueOf(body, duration).scale(duration)) };
    },
    (dof, impulse) =>
      dofSolves.set(dof, { kickImpulse: dofs.get(dof).isCompensated.gt(0).select(0, impulse) }),
  );
  assembleMassMatrix();
  setUpServos(duration, span);
  invertMassMatrix();
  imposeEqualities(span);
  measureServos();
});

/** Adds the impulses that particles have given the links since the kick. */
function addLateImpulses(): void {
  const changeOf = (body: Int) => twistDifference(twists.get(body), linkTwists.get(body).kicked);
  const any = variable(bool, false);
  forEachLink((body) => {
    const { velocity, spin } = changeOf(body);
    any.update((found) => found.or(velocity.lengthSquared().add(spin.lengthSquared()).gt(0)));
  });
  when(any.get(), () =>
    projectImpulses(
      (body) => momentumOf(body, changeOf(body)),
      (dof, impulse) => dofSolves.set(dof, { impulse: dofSolves.get(dof).impulse.add(impulse) }),
    ),
  );
}

/** Before a solve for velocities. During it the links keep their unforced twists, and all changes are in the rates. */
export function startVelocitySolve(step: Substep): void {
  forEachDof((dof) => dofSolves.set(dof, { impulse: dofSolves.get(dof).kickImpulse, added: 0 }));
  startServos(step);
  when(step.followsKick, () => {
    addLateImpulses();
    forEachDof((dof) => {
      const added = variable(float, dofSolves.get(dof).closingRate);
      forEachDof((other) =>
        added.update((sum) => sum.add(inverseMassAt(dof, other).mul(dofSolves.get(other).impulse))),
      );
      dofSolves.set(dof, { added: added.get() });
    });
  });
  resetLinkTwists();
}

export const resetLinkTwists = (): void =>
  forEachLink((body) => twists.set(body, linkTwists.get(body).unforced));

/** Adds a fraction of the last sweep's change, as the solver does to the bodies. */
export const extrapolateRates = (fraction: Float): void =>
  forEachDof((dof) => {
    const { added, previousAdded } = dofSolves.get(dof);
    dofSolves.set(dof, { added: added.add(added.sub(previousAdded).mul(fraction)), previousAdded: added });
  });

export function finishVelocitySolve(followsKick: Bool): void {
  addSolvedTwists(twists);
  when(followsKick, recordServos);
}

/** Before a solve for pseudo-velocities. */
export function startPositionSolve(): void {
  forEachDof((dof) => dofSolves.set(dof, { savedAdded: dofSolves.get(dof).added, added: 0 }));
  startStops();
}

export const finishPositionSolve = (): void => addSolvedTwists(pseudoVelocities);

/** Moves by a fraction of the pseudo-velocities. */
export function correctCoordinates(fraction: Float): void {
  moveDofs((dof) => dofSolves.get(dof).added.mul(fraction));
  forEachDof((dof) => dofSolves.set(dof, { added: dofSolves.get(dof).savedAdded }));
}

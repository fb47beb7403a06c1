/**
 * The coupling of grains to bodies: the reactions on each body, summed in a fixed order, and the bodies' response.
 *
 * After each sweep over the grains, the bodies take the reactions so far and solve their own contacts and joints
 * afresh (block Gauss–Seidel), so a box on the floor bears a load as firmly as the floor does. The final reactions
 * enter the rigid step as one more external force.
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  Bool,
  bool,
  type Float,
  type FloatLike,
  float,
  int,
  lockstep,
  type Routine,
  Specialization,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { hasArticulations } from '../articulation/state.ts';
import { afterImpulse, impulseVectorOf, twistDifference } from '../contact-law.ts';
import { hasJoints } from '../joints/state.ts';
import { addWrenches, BodySum, countInKick, recordLoad, Wrench } from '../particles/loads.ts';
import { clock, sized, substep } from '../particles/state.ts';
import { type Substep, touchingCount } from '../rigid/contact-constraints.ts';
import { setUpConstraints } from '../rigid/implicit-contact.ts';
import { releaseEmptyManifolds } from '../rigid/manifolds.ts';
import { MAX_SWEEPS } from '../rigid/momentum.ts';
import { saveWarmStart, solveVelocities } from '../rigid/solver.ts';
import { forAllBodies, forEachBody, hasMotion, inverseInertiaOf, twists } from '../rigid/state.ts';
import {
  bodyContactImpulses,
  bodyContactRows,
  bodyContacts,
  contactCounts,
  predictedTwists,
  tangentPlanes,
} from './body-contacts.ts';
import { grainSettings, isCoupled, unlessHeld } from './state.ts';

const reactionSum = new BodySum('reactions', Wrench, addWrenches);
/** By body: the impulses of this substep, and how many grains are near. */
export const reactions = worldArray('reactions', { ...Wrench, near: int });

export const sumReactions: Routine = reactionSum.passes(
  bodyContacts.total,
  (contact, addTo) => {
    const { body, lever } = bodyContactRows.get(contact);
    const impulse = bodyContactImpulses.get(contact);
    const push = impulseVectorOf(impulse, tangentPlanes.get(contact).normal).neg();
    addTo(body, { push, turn: lever.cross(push).sub(impulse.angularImpulse) });
  },
  (body, sum) => reactions.set(body, { ...sum, near: contactCounts.get(body).count }),
);

/** Lockstep code. Whether some body near the grains is free or moving. */
export function canBodiesPush(): Bool {
  const canPush = variable(bool, false);
  forAllBodies((body) => {
    const { velocity, spin } = twists.get(body);
    const moves = hasMotion(body, 'free').or(velocity.lengthSquared().add(spin.lengthSquared()).gt(0));
    canPush.update((any) => any.or(moves.and(reactions.get(body).near.gt(0))));
  });
  return canPush.get().and(grainSettings.get().holdsBodies.eq(0));
}

const record = (seconds: Float, share: FloatLike): void =>
  forAllBodies((body) => recordLoad(body, reactions.get(body), { substep: substep(), seconds, share }));

/** Lockstep code, at the end of a substep. A rigid impact has no finite force, so forces are averaged. */
export const recordLoads = (): void =>
  record(substep(), substep().div(grainSettings.get().averaging.max(substep())));

/** The loads of a world that is asleep stay as they were. */
export const recordSleep = (seconds: Float): void => record(seconds, 1);

/** Whether bodies have `implicit` contact with each other. The other contact models act only after the grains' solve. */
export const solvesBodies = new Specialization<boolean>();

/** The contacts of jointed bodies converge along with the grains, by so many sweeps for each of the grains'. */
const JOINTED_SWEEPS = 8;

/** By body: its twist before any contact. */
const unloaded = worldArray('unloaded', { velocity: vec3, spin: vec3 });

export const couplingArrays = (bodyCount: number, contacts: number): SizedArray[] => [
  reactionSum.sized(contacts, bodyCount),
  ...sized(bodyCount, reactions, unloaded),
];

function asRigidSubstep(): Substep {
  const { substep: timestep } = clock.get();
  return { timestep, remaining: timestep, followsKick: Bool.of(true), mayCut: Bool.of(true) };
}

/** Lockstep code, when the bodies' external forces have acted. */
export function beginCoupling(): void {
  forAllBodies((body) => predictedTwists.set(body, twists.get(body)));
  if (!isCoupled.get()) return;
  forAllBodies((body) => unloaded.set(body, twists.get(body)));
  if (!solvesBodies.get()) return;
  unlessHeld(() => {
    releaseEmptyManifolds();
    setUpConstraints(asRigidSubstep());
  });
}

/** Gives the bodies the twists that their external forces and the grains alone would. */
function applyReactions(): void {
  forEachBody('free', (body) => {
    const { push, turn } = reactions.get(body);
    twists.set(body, afterImpulse(unloaded.get(body), inverseInertiaOf(body), Vec3.ZERO, push, turn));
  });
}

/**
 * The bodies' response to a sweep. Their twists are extrapolated by `momentum` for the next, as the grains' are.
 *
 * Each solve includes the joints' SHAKE iterations, so that the grains meet the motion that the bodies will have.
 * That is about 3% of a crawler's step.
 */
export const solveBodies = lockstep('solveBodies', { momentum: float }, ({ momentum }) =>
  unlessHeld(() => {
    forAllBodies((body) => predictedTwists.set(body, twists.get(body)));
    applyReactions();
    if (solvesBodies.get())
      when(Bool.of(hasArticulations.get() || hasJoints.get()).or(touchingCount.get().count.gt(0)), () => {
        solveVelocities({
          persists: false,
          step: asRigidSubstep(),
          restitution: 0,
          sweeps: hasJoints.get() ? JOINTED_SWEEPS : MAX_SWEEPS,
        });
        saveWarmStart();
      });
    forAllBodies((body) => {
      const now = twists.get(body);
      const { velocity, spin } = twistDifference(now, predictedTwists.get(body));
      predictedTwists.set(body, {
        velocity: now.velocity.add(velocity.scale(momentum)),
        spin: now.spin.add(spin.scale(momentum)),
      });
    });
  }),
);

/** Leaves the bodies ready for the rigid step's contacts. */
export function endCoupling(): void {
  if (!isCoupled.get()) return;
  applyReactions();
  forEachBody('free', (body) =>
    countInKick(body, twists.get(body).velocity.sub(unloaded.get(body).velocity)),
  );
}

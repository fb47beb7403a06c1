/**
 * Skips the steps of the approach in which the hand is far from everything and nothing else moves. They have no contacts
 * to find or solve, so the hand is only translated. This is done with or without `earlyStop`: stepping a body at rest
 * changes its last bits, and those can decide a marginal grasp.
 */

import {
  type Bool,
  bool,
  type Float,
  float,
  HUGE,
  Vec3,
  variable,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { placeLinks } from '../articulation/kinematics.ts';
import { invalidatePairList, separationBoundOf } from '../rigid/broad-phase.ts';
import { hasContacts } from '../rigid/manifolds.ts';
import { reduceSeparationBound } from '../rigid/pairs.ts';
import { poses, twists } from '../rigid/state.ts';
import { areBodiesStill } from '../rigid/step.ts';
import { setFlange } from './arm.ts';
import { forEachPairOfHand, forEachPart, isOfHand, speedOfDofs } from './hand.ts';
import { displacementAt, during, hand, hasReached, poseAfter, stage } from './stages.ts';

/** One row: seconds for which the bodies have been at rest; metres that the hand may move freely, and that it has moved. */
export const fastForward = worldArray('fastForward', { restTime: float, clearance: float, traveled: float });

/** When one separation bound has run out, all that would within so many steps are recomputed with it. */
const REFRESH_STEPS = 8;

/** Seconds for which the bodies must have been still. */
const MIN_REST_TIME = 0.04;

/**
 * In m/s: the joints of a hand are still if they move it no faster. Soft fingers then have about a tenth of a millimetre
 * left to sag, which they do when steps resume.
 */
const STILL_JOINTS = 2e-3;

/** The approach is one straight segment. */
function shiftIn(count: number, timestep: Float): Vec3 {
  const shiftAfter = (steps: number): Vec3 =>
    displacementAt(hand.get().stageSteps.add(steps), timestep).shift;
  return shiftAfter(count).sub(shiftAfter(0));
}

function advanceHandOnly(timestep: Float, shift: Vec3): void {
  const stageSteps = hand.get().stageSteps.add(1);
  const { position, orientation } = poseAfter(displacementAt(stageSteps, timestep));
  const motion = { velocity: shift.scale(timestep.reciprocal()), spin: Vec3.ZERO };
  forEachPart((body) => {
    poses.set(body, { position: poses.get(body).position.add(shift) });
    twists.set(body, motion);
  });
  setFlange({ position, orientation }, motion, timestep);
  hand.set(0, { position, orientation, stageSteps, totalSteps: hand.get().totalSteps.add(1) });
  fastForward.set(0, { traveled: fastForward.get().traveled.add(shift.length()) });
}

/** Skips a step if the hand has the clearance. Returns whether it has. */
export function skipStep(timestep: Float): Bool {
  const skipped = variable(bool, false);
  when(fastForward.get().clearance.gt(0), () => {
    const { clearance, traveled } = fastForward.get();
    const shift = shiftIn(1, timestep);
    const endsStage = hasReached(hand.get().stageSteps.add(1).mul(timestep), stage.get().duration, timestep);
    skipped.set(traveled.add(shift.length()).lt(clearance).and(endsStage.not()));
    when(
      skipped.get(),
      () => advanceHandOnly(timestep, shift),
      () => {
        when(traveled.gt(0), () => placeLinks({}));
        const wanted = shiftIn(REFRESH_STEPS, timestep).length();
        forEachPairOfHand((pair) => {
          const bound = separationBoundOf(pair);
          reduceSeparationBound(pair, bound.sub(traveled).gt(wanted).select(traveled, bound));
        });
        invalidatePairList();
      },
    );
  });
  return skipped.get();
}

/** Called after each step that was simulated. `duration` is the protocol's, in seconds. */
export function updateClearance(timestep: Float, duration: Float, isAllowed: Bool): void {
  const [restTime, clearance] = [variable(float, 0), variable(float, 0)];
  when(isAllowed.and(during('approach')).and(hand.get().stageSteps.gt(0)), () => {
    const isAtRest = areBodiesStill(duration, (body) => isOfHand(body).not()).and(
      speedOfDofs(0).lt(STILL_JOINTS),
    );
    restTime.set(isAtRest.select(fastForward.get().restTime.add(timestep), 0));
  });
  when(hasReached(restTime.get(), MIN_REST_TIME, timestep), () => {
    clearance.set(HUGE);
    forEachPairOfHand((pair) => {
      clearance.update((least) => least.min(hasContacts(pair).select(0, separationBoundOf(pair))));
    });
  });
  fastForward.set(0, { restTime: restTime.get(), clearance: clearance.get(), traveled: 0 });
}

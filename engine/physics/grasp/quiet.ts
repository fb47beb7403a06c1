/**
 * How long the next step of a grasp may be. While the fingers travel through the air at a steady speed, or the object is
 * carried without slip, only the loads change, and slowly. A long step then solves the same problem as several short ones.
 */

import { type Bool, bool, type Float, float, HUGE, TINY, variable, when } from '../../kernel/index.ts';
import { frequencyOfArticulations } from '../articulation/solve.ts';
import { dofSolves, dofStates, forEachDof } from '../articulation/state.ts';
import { forEachNearPair } from '../rigid/broad-phase.ts';
import { areKeyframesToCome } from '../rigid/keyframes.ts';
import { hasContacts } from '../rigid/manifolds.ts';
import { isUnlinked } from '../rigid/pair-motion.ts';
import { relativeTwist } from '../rigid/pairs.ts';
import {
  accelerations,
  forAllBodies,
  kickDuration,
  properties,
  twists,
  workingArray,
} from '../rigid/state.ts';
import { timers } from './classifier.ts';
import { areDrivesSteady, gripper, haveTargetsArrived, isClosing } from './fingers.ts';
import { isSearchingForHold } from './resting.ts';
import { sensors } from './sensors.ts';
import { settling } from './settling.ts';
import { awaits, hand, isGuarded, segment, stage, timeInSegment } from './stages.ts';

const MAX_PER_STEP = {
  /** The motion of a touching pair, as a fraction of its size. */
  slip: 0.001,
  /** In metres: the travel a·h² that a joint's acceleration adds to its links. */
  forcedTravel: 5e-5,
  /** In radians: the rotation of a link, and the phase of a spring's oscillation. */
  angle: 0.05,
  phase: 0.5,
  /** The fraction of a segment of the path, or of a swing. A step then averages under 1% off the peak acceleration. */
  ofSegment: 1 / 24,
};

const lastRates = workingArray('lastRates', 'dof', { rate: float });

/** In steps per second: what the motion of the last step calls for. */
function neededRate(): Float {
  const { angularSpeed, oscillation } = frequencyOfArticulations();
  const needed = variable(
    float,
    angularSpeed.div(MAX_PER_STEP.angle).max(oscillation.div(MAX_PER_STEP.phase)),
  );
  const atLeast = (rate: Float): void => needed.update((most) => most.max(rate));
  forEachDof((dof) => {
    const { rate } = dofStates.get(dof);
    const change = rate.sub(lastRates.get(dof).rate).abs().mul(dofSolves.get(dof).reach);
    lastRates.set(dof, { rate });
    atLeast(change.div(kickDuration().max(TINY).mul(MAX_PER_STEP.forcedTravel)).sqrt());
  });
  // These include the pairs that the last step has found to be about to touch.
  forEachNearPair((pair) =>
    when(hasContacts(pair), () => {
      const { velocity, spin } = relativeTwist(pair, twists.get(pair.first), twists.get(pair.second));
      const speed = velocity.length().add(spin.length().mul(properties.get(pair.first).boundingRadius));
      atLeast(speed.div(pair.size.mul(MAX_PER_STEP.slip)));
    }),
  );
  return needed.get();
}

/** Whether some body gives way to its forces by more than half. */
function isAnyFalling(): Bool {
  const any = variable(bool, false);
  forAllBodies((body) =>
    when(isUnlinked(body), () => {
      const { acceleration: free } = properties.get(body);
      any.update((so) => so.or(accelerations.get(body).velocity.dot(free).gt(free.lengthSquared().mul(0.5))));
    }),
  );
  return any.get();
}

/** In seconds: the longest step that ends before the protocol next changes, and follows the path closely. */
function allowedByProtocol(timestep: Float): Float {
  const [{ stage: index, stageSteps }, { next }, { duration, cycles }] = [
    hand.get(),
    gripper.get(),
    stage.get(),
  ];
  const until = next.stage.le(index).select(next.time.min(duration), duration).sub(stageSteps.mul(timestep));
  const { duration: length } = segment.get();
  const left = length.sub(timeInSegment(stageSteps, timestep));
  const isLast = segment.get().index.ge(stage.get().lastSegment);
  // The steps on either side of a waypoint are short, so the hand passes it at the path's own velocity.
  const onPath = isLast
    .select(left, left.sub(timestep))
    .min(length.div(cycles.max(1)).mul(MAX_PER_STEP.ofSegment));
  return stageSteps.gt(0).select(until.min(isLast.and(left.le(0)).select(HUGE, onPath)), 0);
}

/** Before each step. It is in timesteps, and may be below one. `awaitsSeal` is for a cup that has none. */
export function maxStrideOfGrasp(timestep: Float, awaitsSeal: Bool): Float {
  const { touchesHand, handTouchesOther } = sensors.get();
  const isSqueezing = touchesHand.add(handTouchesOther).gt(0).and(areDrivesSteady().not());
  const isAboutToEnd = awaits('fingers').and(timers.get().settled.gt(0));
  const isWatchful = isSqueezing
    .or(isAboutToEnd)
    .or(isClosing().and(awaitsSeal))
    .or(haveTargetsArrived().not())
    .or(areKeyframesToCome(hand.get().totalSteps.mul(timestep)))
    .or(isGuarded())
    .or(settling.get().steps.gt(0))
    .or(isSearchingForHold())
    .or(isAnyFalling());
  const longest = neededRate().max(TINY).reciprocal().min(allowedByProtocol(timestep));
  // The hundredth allows for rounding.
  return isWatchful.select(1, longest.div(timestep).add(0.01));
}

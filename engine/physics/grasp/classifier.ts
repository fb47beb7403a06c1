/** Decides after each step whether a grasp's outcome is known, and whether its stage is over. */
import { type Bool, type Float, float, TINY, variable, when, worldArray } from '../../kernel/index.ts';
import { averaged } from '../monitors/gaps.ts';
import { halt, properties } from '../rigid/state.ts';
import { wrist, wristDeflection, wristForce } from './arm.ts';
import { isAnotherPinched } from './contact-graph.ts';
import { isAtFullForce } from './fingers.ts';
import { poseInHand, speedOfDofs, WRIST_DOFS, withObject } from './hand.ts';
import { sensors } from './sensors.ts';
import { during, hand, hasReached, stage, stageCount } from './stages.ts';

export const OUTCOMES = ['held', 'dropped', 'missed', 'collided'] as const;
export type GraspOutcome = (typeof OUTCOMES)[number];

/** In metres. No hand could have come to start this deep inside something. */
const MAX_INITIAL_DEPTH = 0.001;

/**
 * In metres: an obstruction has kept the hand from its pose if the wrist has yielded by the first. If it yields by the
 * second while carrying, beyond where closing left it, the hand has left its path.
 */
const DEFLECTION = { obstructed: 0.005, offPath: 0.02 };

/** In m/s: slower than the first, closing has settled; slower than the second, the object is not slipping. */
const [SETTLED, STUCK] = [1e-3, 1e-4];
/** Seconds for which closing must have settled. */
const SETTLED_FOR = 0.012;

/** Seconds. Fingers at rest that have not touched the object for this long will not again. */
const LOST_AFTER = 0.25;

/** The surroundings carry an object if they bear more than this fraction of its weight. */
export const MAX_SUPPORTED_WEIGHT = 0.01;

export const timers = worldArray('timers', {
  /** The wrist's force in newtons, through a low-pass filter, and its deflection when closing ended. */
  force: float,
  gripDeflection: float,
  /** Seconds for which, without a break, closing has settled, the object has not slipped, and it has been lost. */
  settled: float,
  stuck: float,
  lost: float,
});

/** An attempt that was obstructed and then fails is put down to the obstruction. */
function record(outcome: GraspOutcome): void {
  const { outcome: earlier, obstructedIn } = hand.get();
  const isRuined = obstructedIn
    .gt(0)
    .select(Number(outcome !== 'held'), 0)
    .gt(0);
  when(earlier.lt(0), () =>
    hand.set(0, { outcome: isRuined.select(OUTCOMES.indexOf('collided'), OUTCOMES.indexOf(outcome)) }),
  );
}

function decide(outcome: GraspOutcome): void {
  record(outcome);
  halt('asleep');
}

/** The values of `hand.obstructedIn`. */
export const OBSTRUCTED_IN = { never: 0, approach: 1, path: 2 } as const;

/** Notes an obstruction, and ends an attempt that cannot go on. Returns whether one holds the hand back now. */
function detectObstruction(force: Float, isHolding: Bool): Bool {
  const { depth, handTouchesOther, touchesOther, slip } = sensors.get();
  const deflection = wristDeflection();
  const isPressing = handTouchesOther.gt(0).or(touchesOther.gt(0).and(isHolding).and(slip.lt(SETTLED)));
  const isHeldBack = during('test').and(isPressing).and(deflection.gt(DEFLECTION.obstructed));
  const { gripDeflection } = timers.get();
  const isStopped = force.gt(wrist.get().stop);
  when(during('test'), () =>
    when(isStopped.or(isHeldBack.and(deflection.gt(gripDeflection.add(DEFLECTION.obstructed)))), () =>
      hand.set(0, { obstructedIn: OBSTRUCTED_IN.path }),
    ),
  );
  when(during('approach'), () =>
    hand.set(0, {
      obstructedIn: deflection.gt(DEFLECTION.obstructed).select(OBSTRUCTED_IN.approach, OBSTRUCTED_IN.never),
    }),
  );
  const startsInside = hand.get().totalSteps.eq(0).and(depth.gt(MAX_INITIAL_DEPTH));
  const isOffPath = isHeldBack.and(deflection.gt(gripDeflection.add(DEFLECTION.offPath)));
  when(startsInside.or(isStopped).or(isOffPath), () => decide('collided'));
  return isHeldBack;
}

/**
 * The fraction of the object that the arm bears: what the surroundings do not, and while it does not slip as much more as
 * the wrist's force limit. A load that the grip cannot take thus never throws the hand.
 */
function payloadOf(isHolding: Bool, isCarrying: Bool): Float {
  const { touchesOther, supportedWeight, slip } = sensors.get();
  const more = variable(float, 0);
  withObject((object) => {
    const { inverseMass, acceleration } = properties.get(object);
    more.set(wrist.get().force.mul(inverseMass).div(acceleration.length().max(TINY)));
  });
  const borne = slip.lt(SETTLED).select(more.get(), 0).add(1).sub(supportedWeight.clamp(0, 1)).min(1);
  return isHolding.and(isCarrying.or(touchesOther.eq(0))).select(borne, 0);
}

/**
 * Advances the protocol by a step, and halts the world once its outcome is known. `earlyStop` allows that before the
 * end. `isHolding` is whether the hand has the object pinched or sealed.
 */
export function classifyStep(timestep: Float, earlyStop: Bool, isHolding: Bool): void {
  const { touchesHand, touchesOther, handTouchesOther, supportedWeight, slip } = sensors.get();
  const { duration, stopFrom, stopUntil, stopAfter } = stage.get();
  const before = timers.get();
  const stageSteps = hand.get().stageSteps.add(1);
  const time = stageSteps.mul(timestep);
  const reaches = (seconds: Float, goal: Float | number): Bool => hasReached(seconds, goal, timestep);
  const extended = (timer: Float, holds: Bool): Float => holds.select(timer.add(timestep), 0);

  const force = averaged(before.force, wristForce().mul(timestep), timestep);
  const fingerSpeed = speedOfDofs(WRIST_DOFS);
  const areFingersStill = fingerSpeed.lt(SETTLED);
  const isAtRest = areFingersStill.and(isHolding.not().or(slip.lt(SETTLED)));
  const isClear = touchesOther.add(handTouchesOther).eq(0);
  const settled = extended(before.settled, isAtFullForce().and(isAtRest));
  const stuck = extended(before.stuck, isHolding.and(isClear).and(slip.max(fingerSpeed).lt(STUCK)));
  const lost = extended(before.lost, touchesHand.eq(0).and(areFingersStill));

  const next = variable(float, reaches(time, duration).select(hand.get().stage.add(1), -1));
  const isHeldBack = detectObstruction(force, isHolding);
  when(during('close'), () => {
    when(reaches(settled, SETTLED_FOR), () => next.set(hand.get().stage.add(1)));
    when(next.get().ge(0), () => {
      withObject((object) => hand.set(0, { grip: poseInHand(object) }));
      timers.set(0, { gripDeflection: wristDeflection() });
      // A hand that has closed on a neighbour goes on, to show whether it carries that off.
      when(isHolding.not(), () => {
        record('missed');
        when(isAnotherPinched().not(), () => halt('asleep'));
      });
    });
  });
  when(during('test').and(earlyStop).and(hand.get().isPathClear.gt(0)), () => {
    const isDue = reaches(time, stopFrom).and(time.sub(timestep).lt(stopUntil));
    when(isDue.and(reaches(stuck, stopAfter)), () => next.set(stageCount.get().count));
    when(lost.ge(LOST_AFTER), () => decide('dropped'));
  });
  when(next.get().ge(stageCount.get().count), () => {
    when(isHeldBack, () => decide('collided'));
    when(
      isHolding.and(supportedWeight.le(MAX_SUPPORTED_WEIGHT)),
      () => decide('held'),
      () => decide('dropped'),
    );
  });

  const continues = next.get().lt(0);
  const kept = (timer: Float): Float => continues.select(timer, 0);
  const isCarrying = during('test').or(during('close').and(continues.not()));
  wrist.set(0, { payload: payloadOf(isHolding, isCarrying) });
  timers.set(0, { force, settled: kept(settled), stuck: kept(stuck), lost });
  hand.set(0, {
    stage: continues.select(hand.get().stage, next.get()),
    stageSteps: kept(stageSteps),
    totalSteps: hand.get().totalSteps.add(1),
  });
}

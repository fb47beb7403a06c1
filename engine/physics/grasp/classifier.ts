/** Decides after each step whether a grasp's outcome is known, and whether its stage is over. */

import {
  type Bool,
  bool,
  type Float,
  float,
  HUGE,
  TINY,
  variable,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { averaged } from '../monitors/gaps.ts';
import { halt, properties } from '../rigid/state.ts';
import { baseStepOf, kickedTimeOf, stride } from '../rigid/stride.ts';
import { isGuardTripped, wrist, wristDeflection, wristForce } from './arm.ts';
import { isAnotherPinched } from './contact-graph.ts';
import { areDrivesSteady } from './fingers.ts';
import { poseInHand, speedOfDofs, WRIST_DOFS, withObject } from './hand.ts';
import { sensors } from './sensors.ts';
import { areLooseBodiesAtRest } from './settling.ts';
import { awaits, during, hand, hasReached, isGuarded, protocolFlags, stage } from './stages.ts';

/** Only a plan that ends with an empty hand can be `released`. */
export const OUTCOMES = ['held', 'dropped', 'missed', 'collided', 'released'] as const;
export type GraspOutcome = (typeof OUTCOMES)[number];

/** In metres. No hand could have come to start this deep inside something. */
export const MAX_INITIAL_DEPTH = 0.001;

/**
 * In metres: an obstruction has kept the hand from its pose if the wrist has yielded by the first. If it yields by the
 * second while carrying, beyond where closing left it, the hand has left its path.
 */
const DEFLECTION = { obstructed: 0.005, offPath: 0.02 };

/** In m/s: slower than the first, closing has settled; slower than the second, the object is not slipping. */
const [SETTLED, STUCK] = [1e-3, 1e-4];
/** Seconds for which the fingers must have settled, and the bodies after the hand has let go. */
const SETTLED_FOR = { fingers: 0.012, bodies: 0.1 };

/** Seconds. Fingers at rest that have not touched the object for this long will not again. */
const LOST_AFTER = 0.25;

/** The surroundings carry an object if they bear more than this fraction of its weight. */
export const MAX_SUPPORTED_WEIGHT = 0.01;

/** In metres. An object that ends on a support, and has slid farther in the hand, was not set down there but left behind. */
const MAX_SET_DOWN_SLIP = 0.005;

export const timers = worldArray('timers', {
  /** The wrist's force in newtons, through a low-pass filter, and its deflections from closing and from a guarded move. */
  force: float,
  gripDeflection: float,
  guardDeflection: float,
  /** 1 if the hand had the object in the last step. */
  wasHolding: float,
  /** Seconds for which, without a break, closing has settled, the object has not slipped, and it has been lost. */
  settled: float,
  stuck: float,
  lost: float,
});

const isGripping = (): Bool => hand.get().isGripping.gt(0);

/** An attempt that was obstructed and then fails is put down to the obstruction. */
function record(outcome: GraspOutcome): void {
  const { outcome: earlier, obstructedIn } = hand.get();
  const isRuined = obstructedIn
    .gt(0)
    .select(Number(outcome !== 'held' && outcome !== 'released'), 0)
    .gt(0);
  when(earlier.lt(0), () =>
    hand.set(0, { outcome: isRuined.select(OUTCOMES.indexOf('collided'), OUTCOMES.indexOf(outcome)) }),
  );
}

function decide(outcome: GraspOutcome): void {
  record(outcome);
  halt('asleep');
}

/** An attempt that runs on after a miss or a drop might yet meet its conditions, so a collision takes their place. */
function collide(): void {
  when(protocolFlags.get().runsToEnd.gt(0), () => hand.set(0, { outcome: -1 }));
  decide('collided');
}

/** The values of `hand.obstructedIn`. */
export const OBSTRUCTED_IN = { never: 0, approach: 1, path: 2 } as const;

/** Notes an obstruction, and ends an attempt that cannot go on. Returns whether one holds the hand back now. */
function detectObstruction(force: Float, isHolding: Bool): Bool {
  const { depth, handTouchesOther, touchesOther, touchesHand, slip } = sensors.get();
  // What a guarded move has pressed the wrist back by is meant, for as long as it lasts.
  const guardDeflection = wristDeflection().min(isGuarded().select(HUGE, timers.get().guardDeflection));
  timers.set(0, { guardDeflection });
  const deflection = wristDeflection().sub(guardDeflection);
  const isPushing = isGripping().not().and(touchesHand.gt(0));
  const isPressing = handTouchesOther
    .gt(0)
    .or(touchesOther.gt(0).and(isHolding.and(slip.lt(SETTLED)).or(isPushing)));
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
  when(startsInside.or(isStopped).or(isOffPath), collide);
  return isHeldBack;
}

/**
 * The fraction of the object that the arm bears: what the surroundings do not, and while it does not slip as much more as
 * the wrist's force limit. A load that the grip cannot take thus never throws the hand.
 */
function payloadOf(isHolding: Bool): Float {
  const { touchesOther, supportedWeight, slip } = sensors.get();
  const more = variable(float, 0);
  withObject((object) => {
    const { inverseMass, acceleration } = properties.get(object);
    more.set(wrist.get().force.mul(inverseMass).div(acceleration.length().max(TINY)));
  });
  const borne = slip.lt(SETTLED).select(more.get(), 0).add(1).sub(supportedWeight.clamp(0, 1)).min(1);
  return isHolding.and(isGripping().or(touchesOther.eq(0))).select(borne, 0);
}

/** How far the object has moved and turned in the hand since it was gripped. */
function slipSinceGrip(): { slip: Float; turn: Float } {
  const [{ grip }, slip, turn] = [hand.get(), variable(float), variable(float)];
  withObject((object) => {
    const { position, orientation } = poseInHand(object);
    slip.set(position.sub(grip.position).length());
    turn.set(orientation.mul(grip.orientation.inverse()).toRotationVector().length());
  });
  return { slip: slip.get(), turn: turn.get() };
}

function beginGrip(): void {
  withObject((object) => hand.set(0, { isGripping: 1, grip: poseInHand(object) }));
}

/** A command to the gripper ends any grip. An object that was no longer in the hand by then has been dropped. */
export function noteCommand(): void {
  when(isGripping(), () => {
    const [{ slip, turn }, before] = [slipSinceGrip(), hand.get()];
    hand.set(0, { isGripping: 0, slip: before.slip.max(slip), turn: before.turn.max(turn) });
    when(timers.get().wasHolding.eq(0), () => record('dropped'));
  });
  timers.set(0, { settled: 0 });
}

function endClosing(isHolding: Bool): void {
  timers.set(0, { gripDeflection: wristDeflection().sub(timers.get().guardDeflection) });
  when(isHolding, beginGrip, () => {
    record('missed');
    // A hand that has closed on a neighbour goes on, to show whether it carries that off.
    when(protocolFlags.get().runsToEnd.eq(0).and(isAnotherPinched().not()), () => halt('asleep'));
  });
}

/** A guarded move that runs out without feeling its limit has no excuse for being off its path. */
function endUnfeltGuard(): void {
  const { guardDeflection, gripDeflection } = timers.get();
  when(guardDeflection.gt(gripDeflection.add(DEFLECTION.offPath)), collide);
}

function endProtocol(isHolding: Bool, isHeldBack: Bool): void {
  when(isHeldBack, collide);
  const isSetDown = protocolFlags
    .get()
    .mayRest.gt(0)
    .and(isGripping())
    .and(slipSinceGrip().slip.lt(MAX_SET_DOWN_SLIP));
  when(isHolding.and(sensors.get().supportedWeight.le(MAX_SUPPORTED_WEIGHT).or(isSetDown)), () =>
    decide('held'),
  );
  when(
    isGripping(),
    () => decide('dropped'),
    () => decide('released'),
  );
}

/**
 * Advances the protocol by a step, and halts the world once its outcome is known. `earlyStop` allows that before the
 * end. `isHolding` is whether the hand has the object pinched or sealed.
 */
export function classifyStep(timestep: Float, earlyStop: Bool, isHolding: Bool): void {
  const { touchesHand, touchesOther, handTouchesOther, slip } = sensors.get();
  const { duration, minDuration, stopFrom, stopUntil, stopAfter } = stage.get();
  const { stage: index, stageCount } = hand.get();
  const before = timers.get();
  const stageSteps = hand.get().stageSteps.add(stride());
  const time = stageSteps.mul(baseStepOf(timestep));
  const reaches = (seconds: Float, goal: Float | number): Bool => hasReached(seconds, goal, timestep);
  const extended = (timer: Float, holds: Bool): Float => holds.select(timer.add(timestep), 0);

  const force = averaged(before.force, wristForce().mul(kickedTimeOf(timestep)), timestep);
  const fingerSpeed = speedOfDofs(WRIST_DOFS);
  const areFingersStill = fingerSpeed.lt(SETTLED);
  const isAtRest = variable(bool, areFingersStill.and(isHolding.not().or(slip.lt(SETTLED))));
  when(awaits('rest'), () => isAtRest.set(areFingersStill.and(areLooseBodiesAtRest())));
  const isClear = touchesOther.add(handTouchesOther).eq(0);
  const settled = extended(before.settled, areDrivesSteady().and(isAtRest.get()));
  const stuck = extended(before.stuck, isHolding.and(isClear).and(slip.max(fingerSpeed).lt(STUCK)));
  const lost = extended(before.lost, touchesHand.eq(0).and(areFingersStill));

  const hasSettled = reaches(settled, awaits('rest').select(SETTLED_FOR.bodies, SETTLED_FOR.fingers));
  const isAwaited = awaits('nothing').not().and(hasSettled).and(reaches(time, minDuration));
  const isTripped = isGuardTripped();
  const isOver = reaches(time, duration).or(isAwaited).or(isTripped);
  const next = variable(float, isOver.select(index.add(1), -1));
  const isHeldBack = detectObstruction(force, isHolding.and(isGripping()));
  when(isGuarded().and(isOver).and(isTripped.not()), endUnfeltGuard);
  when(during('close').and(isOver), () => endClosing(isHolding));
  when(during('test'), () => {
    // Fingers that were sent to a width may have the object as well as closed ones.
    when(isGripping().not().and(hasSettled).and(isHolding).and(touchesOther.eq(0)), beginGrip);
    when(earlyStop.and(hand.get().isPathClear.gt(0)), () => {
      const isDue = reaches(time, stopFrom).and(time.sub(timestep).lt(stopUntil));
      when(isDue.and(reaches(stuck, stopAfter)), () => next.set(stageCount));
      when(lost.ge(LOST_AFTER), () => decide('dropped'));
    });
  });
  when(next.get().ge(stageCount), () => endProtocol(isHolding, isHeldBack));

  const continues = next.get().lt(0);
  const kept = (timer: Float): Float => continues.select(timer, 0);
  wrist.set(0, { payload: payloadOf(isHolding) });
  timers.set(0, {
    force,
    settled: kept(settled),
    stuck: kept(stuck),
    lost,
    wasHolding: isHolding.select(1, 0),
  });
  hand.set(0, {
    stage: continues.select(index, next.get()),
    stageSteps: kept(stageSteps),
    totalSteps: hand.get().totalSteps.add(stride()),
  });
}

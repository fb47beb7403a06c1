/** Gives the gripper each command of the protocol when it is due, and drives the fingers' actuators to its goal. */

import {
  type Bool,
  bool,
  type Float,
  float,
  type Int,
  loopWhile,
  repeat,
  solo,
  struct,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { servoSettings, servoStates } from '../articulation/servos.ts';
import { servoCommands, Target } from '../articulation/targets.ts';
import { handLayout, WRIST_DOFS } from './hand.ts';
import { during, GripperCommand, gripperCommands, hand, hasReached } from './stages.ts';

/** By command and then actuator. For an actuator with a `speed`, only the position counts, and not in closing. */
export const fingerGoals = worldArray('fingerGoals', Target);

/** One row: how many commands have been given, whether the last was to close, and the next. */
export const gripper = worldArray('gripper', { given: float, closes: float, next: struct(GripperCommand) });

/**
 * By actuator of the hand. One with a `speed` is controlled as a gripper's firmware does: the fingers move at that speed
 * until they arrive or each presses with `force`. Any other has its target moved to the `goal`, the position at up to
 * `targetSpeed`.
 */
export const fingerDrives = worldArray('fingerDrives', {
  goal: struct(Target),
  targetSpeed: float,
  speed: float,
  force: float,
  /** The force at first touch, and in the present step. */
  firstEffort: float,
  effort: float,
  /** How far each finger closes for a unit of the actuator's length ℓ: the coefficients of 1, ℓ and ℓ². */
  ratio: vec3,
});

/**
 * While the motor is saturated, its force grows by a factor of e in so many seconds: if the fingers have stalled, and if
 * not.
 */
const RISE_TIME = { stalled: 0.01, moving: 0.2 };
/** Fingers have stalled below this fraction of their speed. */
const STALLED = 0.1;

/** Near its goal, a driven finger covers this fraction of the rest of its way in each step. */
const APPROACH_GAIN = 0.5;

export const isClosing = (): Bool => gripper.get().closes.gt(0);

const forEachDrive = (visit: (drive: Int, servo: Int) => void): void =>
  repeat(handLayout.get().actuators, (drive) => visit(drive, drive.add(WRIST_DOFS)));

/**
 * The force builds up over some tens of milliseconds, as a real one's does. A light object thus settles between the pads
 * before the full squeeze, under which it would rattle faster than a step.
 */
function driveAtSpeed(drive: Int, servo: Int, timestep: Float): void {
  const { goal, speed, force, effort: before, ratio: coefficients } = fingerDrives.get(drive);
  const { length, rate, saturation } = servoStates.get(servo);
  const midway = length.add(rate.mul(timestep).mul(0.5));
  const ratio = coefficients.z.mul(midway).add(coefficients.y).mul(midway).add(coefficients.x);
  const riseTime = rate.mul(ratio).abs().lt(speed.mul(STALLED)).select(RISE_TIME.stalled, RISE_TIME.moving);
  const growth = timestep.div(riseTime).polynomial([1, 1, 1 / 2, 1 / 6, 1 / 24]);
  const closes = isClosing();
  const rises = closes.select(saturation.mul(ratio), saturation.abs()).gt(0).and(hand.get().stageSteps.gt(0));
  const isFirm = closes.and(during('close').not());
  const effort = isFirm.select(force, rises.select(before.mul(growth), before).min(force));
  const topRate = speed.div(ratio);
  const toGoal = goal.position.sub(length).mul(APPROACH_GAIN).div(timestep);
  const velocity = closes.select(topRate, toGoal.clamp(topRate.abs().neg(), topRate.abs()));
  const limit = effort.mul(2).mul(ratio.abs());
  fingerDrives.set(drive, { effort });
  servoSettings.set(servo, { minForce: limit.neg(), maxForce: limit });
  servoCommands.set(servo, { target: { position: 0, velocity, force: 0 } });
}

function moveTarget(drive: Int, servo: Int, timestep: Float): void {
  const { goal, targetSpeed } = fingerDrives.get(drive);
  const { position } = servoCommands.get(servo).target;
  const reach = targetSpeed.mul(timestep);
  const next = goal.position.clamp(position.sub(reach), position.add(reach));
  servoCommands.set(servo, { target: { ...goal, position: next } });
}

const giveNextCommand = solo('giveNextCommand', {}, () => {
  const { given, next } = gripper.get();
  const firstGoal = given.toInt().mul(handLayout.get().actuators);
  forEachDrive((drive) => {
    const { effort, firstEffort } = fingerDrives.get(drive);
    // A grip is never slackened on the way to another.
    fingerDrives.set(drive, {
      goal: fingerGoals.get(firstGoal.add(drive)),
      effort: hand.get().isGripping.gt(0).select(effort, firstEffort),
    });
  });
  gripper.set(0, { given: given.add(1), closes: next.closes, next: gripperCommands.get(given.add(1)) });
});

/** Before each step. `onCommand` runs after each command that is given. */
export function giveDueCommands(timestep: Float, onCommand: () => void): void {
  function isDue(): Bool {
    const [{ next }, { stage, stageSteps }] = [gripper.get(), hand.get()];
    return stage
      .gt(next.stage)
      .or(stage.eq(next.stage).and(hasReached(stageSteps.mul(timestep), next.time, timestep)));
  }
  loopWhile(isDue, () => {
    giveNextCommand({});
    onCommand();
  });
}

/** Before each step. Until the first command, the actuators keep the targets that they started with. */
export function commandFingers(timestep: Float): void {
  when(gripper.get().given.gt(0), () =>
    forEachDrive((drive, servo) =>
      when(
        fingerDrives.get(drive).speed.gt(0),
        () => driveAtSpeed(drive, servo, timestep),
        () => moveTarget(drive, servo, timestep),
      ),
    ),
  );
}

function isTrueOfAllDrives(holds: (drive: Int, servo: Int) => Bool): Bool {
  const all = variable(bool, true);
  forEachDrive((drive, servo) => all.update((so) => so.and(holds(drive, servo))));
  return all.get();
}

export const haveTargetsArrived = (): Bool =>
  isTrueOfAllDrives((drive, servo) => {
    const { speed, goal } = fingerDrives.get(drive);
    return speed.gt(0).or(servoCommands.get(servo).target.position.eq(goal.position));
  }).or(gripper.get().given.eq(0));

/** Whether no actuator's target is still moving, nor in closing its force still building up. */
export const areDrivesSteady = (): Bool =>
  haveTargetsArrived().and(
    isClosing()
      .not()
      .or(isTrueOfAllDrives((drive) => fingerDrives.get(drive).effort.ge(fingerDrives.get(drive).force))),
  );

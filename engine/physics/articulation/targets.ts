/** The commands of servos, and how they follow an actuator's targets over time. */

import {
  type Bool,
  bool,
  type Float,
  float,
  type Int,
  int,
  repeat,
  struct,
  table,
  variable,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { keyframesAround } from '../rigid/keyframes.ts';
import { servoClock } from './kinematics.ts';

export const Target = { position: float, velocity: float, force: float };

/** By servo: its target at the start of the step, and how fast that changes. A controller may write these. */
export const servoCommands = worldArray('servoCommands', { target: struct(Target), slope: struct(Target) });

/** The actuators with more than one target. Each has a range of `targetTimes` and `targets`. */
export const schedules = table('schedules', { servo: int, first: int, last: int });
export const scheduleCount = table('scheduleCount', { count: int });
export const targetTimes = worldArray('targetTimes', { time: float });
export const targets = worldArray('targets', Target);

export type Target = ReturnType<typeof targets.get>;

const combined = (from: Target, to: Target, combine: (from: Float, to: Float) => Float): Target => ({
  position: combine(from.position, to.position),
  velocity: combine(from.velocity, to.velocity),
  force: combine(from.force, to.force),
});

function targetAt(time: Float, first: Int, last: Int): Target {
  const { from, to, fraction } = keyframesAround([targetTimes, targets], time, first, last);
  return combined(from, to, (start, end) => start.add(end.sub(start).mul(fraction)));
}

/** Sets the commands for the step that starts at `time`. Returns whether any targets are still to come. */
export function followTargets(time: Float, timestep: Float): Bool {
  const anyToCome = variable(bool, false);
  servoClock.set(0, { age: time, sinceCommand: 0 });
  repeat(scheduleCount.get().count, (schedule) => {
    const { servo, first, last } = schedules.get(schedule);
    const [target, end] = [targetAt(time, first, last), targetAt(time.add(timestep), first, last)];
    servoCommands.set(servo, {
      target,
      slope: combined(target, end, (from, to) => to.sub(from).div(timestep)),
    });
    when(time.lt(targetTimes.get(last).time), () => anyToCome.set(true));
  });
  return anyToCome.get();
}

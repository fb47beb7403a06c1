/** Bodies that follow keyframes. */

import {
  type Bool,
  bool,
  choose,
  type Fields,
  type Float,
  float,
  type GivenRecord,
  groupVariable,
  type Int,
  int,
  type KernelArray,
  loopWhile,
  quat,
  struct,
  Vec3,
  variable,
  vec3,
  worldArray,
} from '../../kernel/index.ts';
import { twist } from '../contact-law.ts';
import { bodies, forEachBody, poses, properties, rotatedBy, twists } from './state.ts';

export const keyframeTimes = worldArray('keyframeTimes', { time: float });

/** Poses of the shape's origin, not of the centre of mass. */
export const keyframes = worldArray('keyframes', { position: vec3, orientation: quat });

type Times = typeof keyframeTimes;

/** Binary search for the last keyframe in a range that every world of the group has reached, or else the first. */
function keyframeBefore(times: Times, time: Float, first: Int, last: Int): Int {
  const [low, high] = [groupVariable(int, first), groupVariable(int, last)];
  loopWhile(
    () => low.get().lt(high.get()),
    () => {
      const middle = low.get().add(high.get()).add(1).toFloat().mul(0.5).toInt();
      const passed = times.get(middle).time.gt(time).any().not();
      low.set(choose(int, passed, middle, low.get()));
      high.set(choose(int, passed, high.get(), middle.sub(1)));
    },
  );
  return low.get();
}

/**
 * The two rows around a time, and how far it is from one to the other. Outside the range, the nearest holds. Worlds may
 * differ in their times, and an index is shared by a group, so the search goes on row by row for those that are ahead.
 */
export function keyframesAround<F extends Fields>(
  [times, rows]: readonly [Times, KernelArray<F>],
  time: Float,
  first: Int,
  last: Int,
) {
  const [from, to] = [variable(rows.layout), variable(rows.layout)];
  const span = variable(struct({ start: float, end: float }));
  function startAt(index: Int): void {
    const next = index.add(1).min(last);
    from.set(rows.get(index) as GivenRecord<F>);
    to.set(rows.get(next) as GivenRecord<F>);
    span.set({ start: times.get(index).time, end: times.get(next).time });
  }
  const index = groupVariable(int, keyframeBefore(times, time, first, last));
  startAt(index.get());
  loopWhile(
    () => index.get().lt(last).and(span.get().end.le(time)),
    () => {
      index.update((before) => before.add(1));
      startAt(index.get());
    },
  );
  const { start, end } = span.get();
  const fraction = time
    .sub(start)
    .div(end.gt(start).select(end.sub(start), 1))
    .clamp(0, 1);
  return { from: from.get(), to: to.get(), fraction };
}

/** Interpolates position linearly and orientation by slerp. */
function poseAt(time: Float, first: Int, last: Int) {
  const { from, to, fraction } = keyframesAround([keyframeTimes, keyframes], time, first, last);
  return {
    position: from.position.add(to.position.sub(from.position).scale(fraction)),
    orientation: rotatedBy(
      from.orientation,
      to.orientation.mul(from.orientation.inverse()).toRotationVector().scale(fraction),
    ),
  };
}

const lastKeyframeOf = (body: Int): Int =>
  bodies.get(body).firstKeyframe.add(bodies.get(body).keyframes).sub(1);

export function areKeyframesToCome(time: Float): Bool {
  const any = variable(bool, false);
  forEachBody('keyframed', (body) =>
    any.update((so) => so.or(time.lt(keyframeTimes.get(lastKeyframeOf(body)).time))),
  );
  return any.get();
}

/**
 * Gives each keyframed body the velocity that takes it to its pose at the end of the step, so that friction carries
 * other bodies along. Returns whether any keyframes are still to come.
 */
export function followKeyframes(time: Float, timestep: Float): Bool {
  forEachBody('keyframed', (body) => {
    const last = lastKeyframeOf(body);
    const goal = poseAt(time.add(timestep), bodies.get(body).firstKeyframe, last);
    const { position, orientation } = poses.get(body);
    const goalPosition = goal.position.sub(goal.orientation.rotate(properties.get(body).toOrigin));
    const rate = timestep.reciprocal();
    const needed = {
      velocity: goalPosition.sub(position).scale(rate),
      spin: goal.orientation.mul(orientation.inverse()).toRotationVector().scale(rate),
    };
    const toCome = time.lt(keyframeTimes.get(last).time);
    twists.set(body, choose(twist, toCome, needed, { velocity: Vec3.ZERO, spin: Vec3.ZERO }));
  });
  return areKeyframesToCome(time);
}

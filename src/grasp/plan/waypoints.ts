/** A protocol's waypoints and trajectories, as timed displacements from the grasp. */

import { composePoses, invertPose, type Pose } from '../../../engine/math/pose.ts';
import { compose, invert, rotationBetween } from '../../../engine/math/rotation.ts';
import { distance, norm, subtract } from '../../../engine/math/vector.ts';
import type { Field } from '../../../scene/field.ts';
import { isListed } from '../../../scene/robot/schema.ts';
import { nonNegative, positive, readNumber, signed } from '../../../scene/units.ts';
import type { Gripper } from '../gripper.ts';
import { isSamePose, isSameRotation, START, type Waypoint } from '../path.ts';
import { readPlainPose, type WaypointChanges } from '../poses.ts';
import type { PlanSpec, TrajectorySpec, WaypointSpec } from '../schema.ts';
import { type Command, readCommand } from './commands.ts';

export interface PlanWaypoint extends Waypoint {
  readonly gripper?: Command | undefined;
  /** In newtons and newton metres: the resistance at which the move to it ends. Either may be infinite. */
  readonly until?: { readonly force: number; readonly torque: number };
}

export interface Itinerary {
  /** A command that the hand waits for has the time of the waypoint before. */
  readonly waypoints: readonly PlanWaypoint[];
  /** If there is a trajectory: the grasp that it was planned for, in the world. */
  readonly start: Pose | undefined;
}

/** In metres and radians: how far a trajectory may start from where the plan has left the hand. */
const MAX_JUMP = { distance: 0.002, angle: 0.02 };

/** Displacements in the world's axes translate the base and turn about it. Those in the hand's are poses in its frame. */
const DISPLACEMENTS = {
  world: {
    between: (from: Pose, to: Pose): Pose => ({
      position: subtract(to.position, from.position),
      orientation: compose(to.orientation, invert(from.orientation)),
    }),
    undo: (to: Pose, by: Pose): Pose => ({
      position: subtract(to.position, by.position),
      orientation: compose(invert(by.orientation), to.orientation),
    }),
  },
  hand: {
    between: (from: Pose, to: Pose): Pose => composePoses(invertPose(from), to),
    undo: (to: Pose, by: Pose): Pose => composePoses(to, invertPose(by)),
  },
};

/** From one displacement to another, in the same axes. */
export const onwardFrom = DISPLACEMENTS.world.between;

function readGuard(
  { force, torque }: NonNullable<WaypointSpec['until']>,
  from: Pose,
  to: Pose,
  field: Field,
) {
  if ((force ?? torque) === undefined) throw field.error('this sets no limit', 'Give force, torque or both');
  if (force !== undefined && distance(from.position, to.position) === 0)
    throw field
      .at('force')
      .error('the hand does not travel to this waypoint', 'Give a position beyond what it is to meet');
  if (torque !== undefined && isSameRotation(from, to))
    throw field
      .at('torque')
      .error('the hand does not turn to this waypoint', 'Give an orientation beyond what it is to meet');
  return {
    force: force === undefined ? Infinity : readNumber(force, positive('N'), field.at('force')),
    torque: torque === undefined ? Infinity : readNumber(torque, positive('N m'), field.at('torque')),
  };
}

/** A command or a pause, without a pose, leaves the hand where it is. A `time` alone takes it back to the grasp. */
const staysInPlace = ({ position, orientation, gripper, duration }: WaypointSpec): boolean =>
  (position ?? orientation) === undefined && (gripper ?? duration) !== undefined;

/** A plan whose first command is to close, where the hand already is, has not closed at the grasp. */
export function closesAtGrasp({ grip, waypoints = [] }: PlanSpec): boolean {
  const first = waypoints.find(({ gripper }) => gripper !== undefined);
  return grip ?? !(first?.gripper === 'close' && staysInPlace(first));
}

function readWaypoint(
  own: WaypointSpec,
  changes: WaypointChanges,
  from: Waypoint,
  gripper: Gripper,
  field: Field,
): PlanWaypoint {
  const { time: stated, duration } = (changes.time ?? changes.duration) === undefined ? own : changes;
  const { until, stop, gripper: command } = own;
  const stays = staysInPlace(own);
  const pose = stays ? from : readPlainPose(own, field);
  const { position = pose.position, orientation = pose.orientation } = changes;
  if (stated !== undefined && duration !== undefined)
    throw field.at('duration').error('time is given too', 'Remove one of them');
  if ((stated ?? duration) === undefined && !(stays && isSamePose(from, { position, orientation })))
    throw field.at('time').error('this is missing', 'Give the time of arrival, or the duration of the move');
  const time =
    stated === undefined
      ? from.time + (duration === undefined ? 0 : readNumber(duration, positive('s'), field.at('duration')))
      : readNumber(stated, nonNegative('s'), field.at('time'));
  const waypoint = { time, position, orientation, stop };
  const takesNoTime = isSamePose(waypoint, from) && (command !== undefined || from === START);
  if (time < from.time || (time === from.time && !takesNoTime))
    throw field
      .at('time')
      .error(
        `${time} s is not after ${from.time} s`,
        'Give times that rise from 0, when the fingers have closed',
      );
  return {
    ...waypoint,
    ...(command !== undefined && { gripper: readCommand(command, gripper, field.at('gripper')) }),
    ...(until && { until: readGuard(until, from, waypoint, field.at('until')) }),
  };
}

/** `withListedPoses` has made every trajectory a list. */
function readPoses(spec: TrajectorySpec, field: Field): Waypoint[] {
  const listed = isListed(spec) ? spec : [];
  for (const key of ['position', 'orientation'] as const) {
    const without = listed.findIndex((pose) => pose[key] === undefined);
    if (without >= 0 && listed.some((pose) => pose[key] !== undefined))
      throw field.at(without).at(key).error('this is missing', 'Give it for every pose of the trajectory');
  }
  const poses = listed.map((pose, i) => ({
    time: readNumber(pose.time, signed('s'), field.at(i).at('time')),
    ...readPlainPose(pose, field.at(i)),
  }));
  const late = poses.findIndex(({ time }, i) => i > 0 && time <= poses[i - 1].time);
  if (late > 0)
    throw field
      .at(late)
      .at('time')
      .error(`${poses[late].time} s is not after ${poses[late - 1].time} s`, 'Give times that rise');
  if (poses.length < 2)
    throw field.error(
      'this has a single pose',
      'Give the pose that the hand starts from, and at least one more',
    );
  return poses;
}

function checkJump(planned: Pose, actual: Pose, field: Field): void {
  const [jump, angle] = [
    distance(planned.position, actual.position),
    norm(rotationBetween(planned.orientation, actual.orientation)),
  ];
  if (jump > MAX_JUMP.distance || angle > MAX_JUMP.angle)
    throw field.error(
      `this starts ${Number(jump.toPrecision(2))} m and ${Number(angle.toPrecision(2))} rad from where the plan has left the hand`,
      'Give the trajectories in their order, with any move between them',
    );
}

function entriesOf({ waypoints, trajectory }: PlanSpec, field: Field): (readonly [WaypointSpec, Field])[] {
  if (waypoints && trajectory)
    throw field.at('trajectory').error('waypoints are given too', 'List it among them, as {trajectory}');
  if (trajectory) return [[{ trajectory }, field]];
  if (!waypoints) throw field.at('waypoints').error('this is missing', 'Give waypoints, or a trajectory');
  return waypoints.map((spec, i) => [spec, field.at('waypoints').at(i)]);
}

/** `field` is the protocol's, or that of the grasp whose `changes` replace keys of its waypoints. */
export function readItinerary(
  spec: PlanSpec,
  gripper: Gripper,
  field: Field,
  changes: readonly WaypointChanges[] = [],
): Itinerary {
  const entries = entriesOf(spec, field);
  if (changes.length > entries.length)
    throw field
      .at('waypoints')
      .error(
        `this has ${changes.length} waypoints, and the protocol ${entries.length}`,
        'Give no more than it has',
      );
  const { between, undo } = DISPLACEMENTS[spec.axes ?? 'world'];
  const waypoints: PlanWaypoint[] = [];
  let start: Pose | undefined;
  for (const [index, [{ trajectory, ...entry }, at]] of entries.entries()) {
    const from = waypoints.at(-1) ?? START;
    if (!trajectory) {
      waypoints.push(readWaypoint(entry, changes[index] ?? {}, from, gripper, at));
      continue;
    }
    const [other] = Object.keys(entry);
    if (other) throw at.at(other).error('trajectory is given too', 'Put it in a waypoint of its own');
    const [first, ...later] = readPoses(trajectory, at.at('trajectory'));
    const origin = undo(first, from);
    start ??= origin;
    checkJump(origin, start, at.at('trajectory'));
    if (from !== START) waypoints[waypoints.length - 1] = { ...from, stop: true };
    for (const [i, pose] of later.entries())
      waypoints.push({
        ...between(origin, pose),
        time: from.time + (pose.time - first.time),
        stop: i === later.length - 1,
      });
  }
  return { waypoints, start };
}

/**
 * Puts the hand's timed poses in the place of each planner's trajectory in a task, whether that is inline or a file, and
 * of the hand or of an arm's joints. The task then needs neither those files nor the arm, on any machine.
 */

import { LIMITS } from '../../../engine/limits.ts';
import { Field } from '../../../scene/field.ts';
import { isPythonMessage, parseMessages } from '../../../scene/messages.ts';
import {
  jointTrajectoriesIn,
  readJointTrajectory,
  readSeconds,
} from '../../../scene/robot/joint-trajectory.ts';
import { fileOf, readTrajectoryText } from '../../../scene/robot/messages.ts';
import { isListed } from '../../../scene/robot/schema.ts';
import { isDocument, planOfDocuments } from '../candidates/documents.ts';
import { keysOf, type Plan, readEntry } from '../candidates/entries.ts';
import { readPoseTable } from '../candidates/pose-table.ts';
import { gripperSpecOf } from '../gripper.ts';
import type { Source } from '../hands/parts.ts';
import type { Waypoint } from '../path.ts';
import type { GraspTask, TrajectorySpec } from '../schema.ts';
import { type Arm, loadArm } from './arm.ts';

/** A row's time is under `time`, or else as ROS has it in a `PoseStamped` or in a trajectory's point. */
function timedPoses({ rows, describe }: Plan, field: Field): Waypoint[] {
  if (rows.length > LIMITS.keyframes)
    throw field.error(`there are ${rows.length} poses`, `Give at most ${LIMITS.keyframes}`);
  const poses: Waypoint[] = [];
  for (const [i, row] of rows.entries()) {
    const at = field.at(describe(i));
    if (Array.isArray(row))
      throw at.error(
        'these numbers are not named as a timed pose',
        'Name them time, x, y, z, qw, qx, qy, qz, in any order',
      );
    const { position, orientation, opening, targets } = readEntry(row, at);
    const {
      time_from_start: sinceStart,
      header,
      time: given = sinceStart ?? keysOf(header).stamp,
      gripper,
    } = keysOf(row);
    if ((opening ?? targets ?? gripper) !== undefined)
      throw at.error(
        'a trajectory does not move the fingers',
        'Split it there, and put a waypoint such as {gripper: open} between the parts',
      );
    const time = readSeconds(given, at.at('time'));
    if (i > 0 && time <= poses[i - 1].time)
      throw at.error(`${time} s is not after ${poses[i - 1].time} s`, 'Give times that rise');
    poses.push({ time, position, orientation });
  }
  return poses;
}

function posesIn(messages: readonly unknown[], arm: Arm | undefined, field: Field): Waypoint[] {
  if (jointTrajectoriesIn(messages, field).length === 0)
    return timedPoses(planOfDocuments(messages, field), field);
  if (arm) return arm.follow(readJointTrajectory(messages, field), field);
  throw field.error(
    "this moves an arm's joints, and the task names no arm",
    "Give the protocol an arm: {file, link}, with the arm's model and the link that carries the hand",
  );
}

async function listed(
  spec: TrajectorySpec,
  arm: Arm | undefined,
  directory: string,
  field: Field,
): Promise<TrajectorySpec> {
  if (isListed(spec)) return spec;
  const file = fileOf(spec, field);
  if (file === undefined) return posesIn([spec], arm, field);
  const [text, root] = [await readTrajectoryText(file, directory), Field.root(file)];
  return isPythonMessage(text) || isDocument(text, file)
    ? posesIn(await parseMessages(text, file), arm, root)
    : timedPoses(readPoseTable(text, root), root);
}

/** `source.field` is the protocol's. */
export async function withListedPoses(task: GraspTask, source: Source): Promise<GraspTask> {
  if (typeof task.protocol !== 'object') return task;
  const { directory, field } = source;
  const { arm: armSpec, ...protocol } = task.protocol;
  const isFrankaHand = gripperSpecOf(task.gripper).preset === 'panda';
  const arm = armSpec && (await loadArm(armSpec, isFrankaHand, { ...source, field: field.at('arm') }));
  async function withPoses<Entry extends { trajectory?: TrajectorySpec }>(
    entry: Entry,
    at: Field,
  ): Promise<Entry> {
    const { trajectory } = entry;
    return trajectory
      ? { ...entry, trajectory: await listed(trajectory, arm, directory, at.at('trajectory')) }
      : entry;
  }
  const waypoints = protocol.waypoints?.map((entry, i) => withPoses(entry, field.at('waypoints').at(i)));
  const resolved = {
    ...(await withPoses(protocol, field)),
    ...(waypoints && { waypoints: await Promise.all(waypoints) }),
  };
  if (arm && !arm.isUsed)
    throw field.at('arm').error('no trajectory moves its joints', 'Remove it, or give a JointTrajectory');
  return { ...task, protocol: resolved };
}

/** A robot's joint values through time: their parameters, and the keyframes that follow them. */

import { LIMITS } from '../../engine/limits.ts';
import type { Values } from '../../engine/model.ts';
import { declareTimes, readTimes } from '../body.ts';
import { exact, type Owner } from '../distributions.ts';
import { type Field, show, suggest } from '../field.ts';
import type { Joint } from '../models/urdf/description.ts';
import { jointValue, sumsFromBase, type Tree } from '../models/urdf/tree.ts';
import type { ParameterTable } from '../parameters.ts';
import { signed } from '../units.ts';
import {
  type Channels,
  declareWaypoints,
  readOrder,
  readSetpoints,
  readWaypoints,
  type Setpoint,
  type Setpoints,
} from './channels.ts';
import { type SceneRobot, waypointsOf } from './schema.ts';

/**
 * The most that the joints between a link and the base move in total between keyframes, in radians and metres. A chord
 * then departs from its arc by 0.02² / 8 of the radius: 0.05 mm at a reach of 1 m.
 */
const MAX_JOINT_STEP = 0.02;

/**
 * Inputs may move a joint that the scene holds still, so every segment gets up to `pieces` keyframes, at least
 * `spacing` seconds apart.
 */
const MIN_KEYFRAMES = { pieces: 16, spacing: 0.02 };

/** Keyframes are laid out for values up to this far into either tail of their distributions. */
const TAIL = 0.001;

/** A keyframe lies a `fraction` of the way from waypoint `from` to waypoint `to`. */
interface Keyframe {
  readonly time: number;
  readonly from: number;
  readonly to: number;
  readonly fraction: number;
}

/** By independent joint. Where there is no setpoint, the value is zero. */
export interface Trajectory {
  readonly offsets: Setpoints;
  readonly waypoints: readonly Setpoints[];
  /** Of the waypoints, in seconds. */
  readonly times: readonly number[];
  readonly keyframes: readonly Keyframe[];
}

const unitOf = ({ type }: Joint): string => (type === 'prismatic' ? 'm' : 'rad');

function indexOfJoint(name: string, { independent, branches }: Tree, field: Field): number {
  const names = independent.map((joint) => joint.name);
  if (names.includes(name)) return names.indexOf(name);
  const joint = branches.find((branch) => branch.joint.name === name)?.joint;
  if (joint)
    throw field.error(
      `${show(name)} ${joint.mimic ? `mimics ${show(joint.mimic.joint)}` : 'is fixed'}`,
      'Leave it out',
    );
  const remedy = names.length > 0 ? suggest(name, names) : 'Leave it out, since no joint of this robot moves';
  throw field.error(`the robot has no joint ${show(name)}`, remedy);
}

function channelsOf({ joints }: SceneRobot, tree: Tree, field: Field): Channels {
  const indexOf = (name: string, at: Field) => indexOfJoint(name, tree, at);
  return {
    noun: 'joints',
    all: tree.independent.map((joint) => ({ name: joint.name, unit: unitOf(joint) })),
    order: joints ? readOrder(joints, indexOf, field.at('joints')) : [...tree.independent.keys()],
    indexOf,
  };
}

const centreOf = (target: Setpoint | undefined): number => target?.distribution.nominal[0] ?? 0;

function warnOfLimits(tree: Tree, offsets: Setpoints, waypoints: readonly Setpoints[], field: Field): void {
  const configurations = waypoints.map((targets) =>
    targets.map((target, i) => centreOf(target) + centreOf(offsets[i])),
  );
  for (const { joint, coupling } of tree.branches) {
    if (!coupling) continue;
    const values = configurations.map((configuration) => jointValue(coupling, configuration));
    // Files round their limits, so that "180 deg" lies beyond 3.1415.
    const first = values.findIndex((value) => value < joint.lower - 1e-4 || value > joint.upper + 1e-4);
    if (first >= 0)
      (waypoints[first][coupling.source]?.field ?? field).warn(
        `${joint.name} is at ${Number(values[first].toPrecision(5))} ${unitOf(joint)}, beyond its limits of ${joint.lower} to ${joint.upper}`,
        'Give a value within them, with its unit if that is another, as in "90 deg"',
      );
  }
}

function extremesOf(target: Setpoint | undefined): number[] {
  return target ? [TAIL, 1 - TAIL].map((fraction) => target.distribution.draw([fraction])[0]) : [0, 0];
}

/** The farthest that a joint is likely to move between two of its targets. */
function travelBetween(from: Setpoint | undefined, to: Setpoint | undefined): number {
  if (from === to) return 0;
  const [[fromLow, fromHigh], [toLow, toHigh]] = [extremesOf(from), extremesOf(to)];
  return Math.max(toHigh - fromLow, fromHigh - toLow);
}

function planKeyframes(
  tree: Tree,
  times: number[],
  waypoints: readonly Setpoints[],
  field: Field,
): Keyframe[] {
  const keyframes = [{ time: times[0], from: 0, to: 0, fraction: 0 }];
  for (let from = 0, to = 1; to < times.length; from++, to++) {
    const travels = sumsFromBase(
      tree,
      ({ source, multiplier }) =>
        Math.abs(multiplier) * travelBetween(waypoints[from][source], waypoints[to][source]),
    );
    const span = times[to] - times[from];
    const spare = Math.min(MIN_KEYFRAMES.pieces, Math.floor(span / MIN_KEYFRAMES.spacing));
    const pieces = Math.max(1, spare, Math.ceil(Math.max(...travels) / MAX_JOINT_STEP));
    if (keyframes.length + pieces > LIMITS.robotKeyframes)
      throw field
        .at(to)
        .error(
          `following the joints this far takes over ${LIMITS.robotKeyframes} keyframes`,
          'Shorten the trajectory, and check that its angles are in radians or have a unit',
        );
    for (let piece = 1; piece <= pieces; piece++) {
      const fraction = piece / pieces;
      keyframes.push({
        time: piece === pieces ? times[to] : times[from] + fraction * span,
        from,
        to,
        fraction,
      });
    }
  }
  return keyframes;
}

export function readTrajectory(robot: SceneRobot, tree: Tree, field: Field): Trajectory {
  const [{ name }, trajectory = [{ time: 0, joints: {} }]] = [robot, waypointsOf(robot)];
  const at = field.at('trajectory');
  const channels = channelsOf(robot, tree, field);
  const offsets = readSetpoints(robot.offsets ?? {}, channels, {
    name: `${name}.offsets`,
    field: field.at('offsets'),
  });
  const specs = trajectory.map(({ joints }) => joints);
  const waypoints = readWaypoints(specs, channels, { name: `${name}.trajectory`, field: at });
  warnOfLimits(tree, offsets, waypoints, at);
  const times = readTimes(trajectory, 'waypoints', at);
  return { offsets, waypoints, times, keyframes: planKeyframes(tree, times, waypoints, at) };
}

/** Declares the joints' parameters, and returns how to read a world's configuration at each keyframe. */
export function declareTrajectory(
  table: ParameterTable,
  robot: string,
  { independent }: Tree,
  { offsets, waypoints, keyframes }: Trajectory,
): (values: Values) => number[][] {
  // Every joint has an offset that inputs can give, whether or not the scene states one.
  const offsetSlots = independent.map((joint, i) =>
    table.add(
      [`${robot}.offsets.${joint.name}`],
      signed(unitOf(joint)),
      offsets[i]?.distribution ?? exact([0]),
    ),
  );
  const waypointsAt = declareWaypoints(table, waypoints);

  return (values) => {
    const configurations = waypointsAt(values).map((row) =>
      row.map((value, joint) => (value ?? 0) + values[offsetSlots[joint]]),
    );
    return keyframes.map(({ from, to, fraction }) =>
      configurations[from].map((start, joint) => start + fraction * (configurations[to][joint] - start)),
    );
  };
}

/** Declares the waypoints' times, and returns how to read a world's time at each keyframe. */
export function declareKeyframeTimes(
  table: ParameterTable,
  { times, keyframes }: Trajectory,
  owner: Owner,
): (values: Values) => number[] {
  return table.shareNominal(() => {
    const timesAt = declareTimes(table, times, 'waypoints', owner);
    return (values) => {
      const own = timesAt(values);
      return keyframes.map(({ from, to, fraction }) =>
        fraction === 1 ? own[to] : own[from] + fraction * (own[to] - own[from]),
      );
    };
  });
}

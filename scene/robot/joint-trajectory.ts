/** ROS's `trajectory_msgs/JointTrajectory`, in which MoveIt and other planners give an arm's motion. */

import { LIMITS } from '../../engine/limits.ts';
import { monotoneRates, quinticBetween, type Rates } from '../../engine/math/splines.ts';
import { type Field, show } from '../field.ts';
import { readNumber, signed } from '../units.ts';

/** Its lists go by joint. Those of rates are empty if the planner gave none. */
interface Point {
  /** In seconds. */
  readonly time: number;
  readonly positions: readonly number[];
  readonly velocities: readonly number[];
  readonly accelerations: readonly number[];
}

export interface JointTrajectory {
  readonly names: readonly string[];
  readonly points: readonly Point[];
}

const keysOf = (value: unknown): Readonly<Record<string, unknown>> => Object(value);

/** The fields by which MoveIt's and ros_control's messages lead to one. */
const WRAPPERS = [
  'joint_trajectory',
  'trajectory',
  'planned_trajectory',
  'motion_plan_response',
  'solution',
  'goal',
  'result',
] as const;

/** Of lists and messages around one. Through an alias, a mapping can hold itself. */
const MAX_DEPTH = 8;

const hasTransforms = (message: unknown): boolean =>
  keysOf(keysOf(keysOf(message).points)[0]).transforms !== undefined;

/** Every `JointTrajectory` in some messages, such as a `RobotTrajectory` or a `DisplayTrajectory`. */
export function jointTrajectoriesIn(data: unknown, field: Field, depth = MAX_DEPTH): unknown[] {
  if (depth < 0 || typeof data !== 'object' || data === null) return [];
  if ([data, keysOf(data).multi_dof_joint_trajectory].some(hasTransforms))
    throw field.error(
      'this has a MultiDOFJointTrajectory, which moves a floating or planar joint',
      "Give the hand's timed poses, or a JointTrajectory of an arm whose base stands still",
    );
  if ('joint_names' in data) return [data];
  const inner = Array.isArray(data) ? data : WRAPPERS.map((key) => keysOf(data)[key]);
  return inner.flatMap((message) => jointTrajectoriesIn(message, field, depth - 1));
}

function readFinite(value: unknown, field: Field): number {
  if (typeof value === 'number' || typeof value === 'string') return readNumber(value, signed(''), field);
  throw field.error(
    value === undefined ? 'this is missing' : `${show(value)} is not a number`,
    'Give a number',
  );
}

/** How many make a second: the parts of a time in ROS 1, ROS 2, Foxglove and protobuf. */
const TIME_PARTS = new Map([
  ...['secs', 'sec', 'seconds'].map((key) => [key, 1] as const),
  ...['nsecs', 'nanosec', 'nsec', 'nanos', 'nanoseconds'].map((key) => [key, 1e9] as const),
]);

/** Seconds, or a time or duration in parts, such as `{sec, nanosec}`. */
export function readSeconds(value: unknown, field: Field): number {
  if (typeof value === 'string') return readNumber(value, signed('s'), field);
  if (typeof value !== 'object' || value === null) return readFinite(value, field);
  return Object.entries(value).reduce((seconds, [key, part]) => {
    const perSecond = TIME_PARTS.get(key);
    if (!perSecond) throw field.at(key).error('this is no part of a time', 'Give sec and nanosec');
    return seconds + readFinite(part, field.at(key)) / perSecond;
  }, 0);
}

function readList(value: unknown, field: Field): readonly unknown[] {
  if (!Array.isArray(value)) throw field.error('this is missing, or is not a list', 'Give the whole message');
  if (value.at(-1) === '...')
    throw field.error(
      'this list was cut short when it was printed',
      'Print it with ros2 topic echo --full-length',
    );
  return value;
}

function readPoint(given: unknown, joints: number, field: Field): Point {
  const [positions, velocities, accelerations] = ['positions', 'velocities', 'accelerations'].map((key) => {
    const list = readList(keysOf(given)[key] ?? [], field.at(key));
    if (list.length !== joints && (list.length > 0 || key === 'positions'))
      throw field
        .at(key)
        .error(`this has ${list.length} values for ${joints} joints`, 'Give one for each of joint_names');
    return list.map((value, i) => readFinite(value, field.at(key).at(i)));
  });
  const time = readSeconds(keysOf(given).time_from_start, field.at('time_from_start'));
  return { time, positions, velocities, accelerations };
}

/** `data` is a message that holds one. */
export function readJointTrajectory(data: unknown, field: Field): JointTrajectory {
  const found = jointTrajectoriesIn(data, field);
  if (found.length !== 1)
    throw field.error(
      `this holds ${found.length || 'no'} joint trajectories`,
      'Give one message with joint_names and points, or one that holds it, such as a RobotTrajectory',
    );
  const partial = [data].flat().find((response) => Number(keysOf(response).fraction) < 1);
  if (partial)
    throw field
      .at('fraction')
      .error(
        `the planner found only ${show(keysOf(partial).fraction)} of its path`,
        'Plan again, or give its solution alone to follow that part',
      );
  const message = keysOf(found[0]);
  const names = readList(message.joint_names, field.at('joint_names')).map(String);
  const twice = names.find((name, i) => names.indexOf(name) < i);
  if (twice !== undefined)
    throw field.at('joint_names').error(`${show(twice)} appears twice`, 'Keep one of the two');
  const listed = readList(message.points, field.at('points'));
  if (names.length === 0 || listed.length === 0 || listed.length > LIMITS.keyframes)
    throw field.error(
      `this has ${names.length} joints and ${listed.length} points`,
      `Give a plan that succeeded, with 1 to ${LIMITS.keyframes} points`,
    );
  const points: Point[] = [];
  for (const [i, given] of listed.entries()) {
    const at = field.at('points').at(i);
    const [last, point] = [points.at(-1), readPoint(given, names.length, at)];
    // MoveIt repeats a point where it joins two plans.
    if (last?.time === point.time && `${last.positions}` === `${point.positions}`) continue;
    if (last ? point.time <= last.time : point.time < 0)
      throw at
        .at('time_from_start')
        .error(
          `${point.time} s is not after ${last?.time ?? 0} s`,
          'Give a trajectory that has been time-parameterised',
        );
    points.push(point);
  }
  return { names, points };
}

export const hasVelocities = ({ points }: JointTrajectory): boolean =>
  points.every(({ velocities }) => velocities.length > 0);

/** By piece: one joint's rates at its two ends. */
function ratesOf(trajectory: JointTrajectory, joint: number): (readonly [Rates, Rates])[] {
  const { points } = trajectory;
  if (!hasVelocities(trajectory)) {
    const rates = monotoneRates(
      points.map(({ time, positions }) => ({ time, value: positions[joint], rests: false })),
    );
    return rates.slice(1).map((end, i) => [rates[i], end]);
  }
  return points.slice(1).map((to, i) => {
    const from = points[i];
    const [h, v0, v1] = [to.time - from.time, from.velocities[joint], to.velocities[joint]];
    const slope = (to.positions[joint] - from.positions[joint]) / h;
    const isQuintic = from.accelerations.length > 0 && to.accelerations.length > 0;
    // A quintic with the accelerations of the cubic is that cubic.
    return [
      [v0, isQuintic ? from.accelerations[joint] : (6 * slope - 4 * v0 - 2 * v1) / h],
      [v1, isQuintic ? to.accelerations[joint] : (2 * v0 + 4 * v1 - 6 * slope) / h],
    ];
  });
}

/** In seconds. At 5 rad/s², a chord of this length is a quarter of a milliradian from its curve. */
const SPACING = 0.02;

/**
 * The points, and more between them. As in ROS's joint_trajectory_controller, the curve is a cubic through positions and
 * velocities, and a quintic if there are accelerations too. Through positions alone it has the least jerk.
 */
export function sampleJointTrajectory(trajectory: JointTrajectory): Pick<Point, 'time' | 'positions'>[] {
  const { names, points } = trajectory;
  const rates = names.map((_, joint) => ratesOf(trajectory, joint));
  const span = points[points.length - 1].time - points[0].time;
  const spacing = Math.max(SPACING, span / Math.max(1, LIMITS.keyframes - points.length));
  const later = points.slice(1).flatMap((to, i) => {
    const { time, positions } = points[i];
    const duration = to.time - time;
    const quintics = names.map((_, joint) =>
      quinticBetween(duration, to.positions[joint] - positions[joint], ...rates[joint][i]),
    );
    const pieces = Math.max(1, Math.floor(duration / spacing + 1e-9));
    const between = Array.from({ length: pieces - 1 }, (_, piece) => {
      const s = (piece + 1) / pieces;
      const changes = quintics.map((powers) => powers.reduceRight((sum, c) => (sum + c) * s, 0));
      return {
        time: time + s * duration,
        positions: positions.map((start, joint) => start + changes[joint]),
      };
    });
    return [...between, to];
  });
  return [points[0], ...later];
}

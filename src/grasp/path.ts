/** The hand's timed path, as the polynomial segments that the kernel follows. Each coordinate is a monotone spline. */

import type { HostRecord } from '../../engine/kernel/index.ts';
import { ORIGIN, type Pose } from '../../engine/math/pose.ts';
import { rotationBetween } from '../../engine/math/rotation.ts';
import { monotoneRates, quinticBetween, type Rates } from '../../engine/math/splines.ts';
import {
  add,
  cross,
  distance,
  norm,
  scale,
  subtract,
  type Vector,
  vectorAt,
  ZERO,
} from '../../engine/math/vector.ts';
import type { Segment } from '../../engine/physics/grasp/stages.ts';

export type SegmentRow = HostRecord<typeof Segment>;

/** Its pose is a translation and a rotation from where the path starts. */
export interface Waypoint extends Pose {
  /** In seconds. */
  readonly time: number;
  /** Whether the hand comes to rest there. */
  readonly stop?: boolean | undefined;
}

export const START: Waypoint = { time: 0, ...ORIGIN };

/** In metres and radians. A change below this is a planner's rounding error. */
const ROUNDING = 1e-12;

export const isSameRotation = (a: Pose, b: Pose): boolean =>
  norm(rotationBetween(a.orientation, b.orientation)) < ROUNDING;

export const isSamePose = (a: Pose, b: Pose): boolean =>
  distance(a.position, b.position) < ROUNDING && isSameRotation(a, b);

const coefficientsOf = ([c1, c2 = ZERO, c3 = ZERO, c4 = ZERO, c5 = ZERO]: readonly Vector[]) => ({
  c1,
  c2,
  c3,
  c4,
  c5,
});

/** A translation and a rotation vector, made at a constant rate. */
export const sweep = (duration: number, shift: Vector, turn: Vector): SegmentRow => ({
  duration,
  ...ORIGIN,
  shift: coefficientsOf([shift]),
  turn: coefficientsOf([turn]),
});

/** When the fraction `s` of a segment's duration has passed. */
export const positionOn = ({ position, shift }: SegmentRow, s: number): Vector =>
  add(
    position,
    Object.values(shift).reduceRight((sum, c) => scale(add(sum, c), s), ZERO),
  );

/** The rate of a rotation vector that gives an angular velocity: the inverse of SO(3)'s left Jacobian, applied to it. */
function rotationVectorRate(turn: Vector, spin: Vector): Vector {
  const angle = norm(turn);
  const second = angle < 1e-4 ? 1 / 12 : (1 - angle / 2 / Math.tan(angle / 2)) / angle ** 2;
  const once = cross(turn, spin);
  return add(subtract(spin, scale(once, 0.5)), scale(cross(turn, once), second));
}

/**
 * The polynomials of a vector that changes by `changes` between waypoints, each of its parts monotonically.
 * `atEnd` turns a rate at the end of a segment into that of its polynomial.
 */
function splineOf(
  waypoints: readonly Waypoint[],
  changes: readonly Vector[],
  atEnd = (_change: Vector, rate: Vector): Vector => rate,
) {
  const byAxis = [0, 1, 2].map((axis) => {
    let value = 0;
    return monotoneRates(
      waypoints.map(({ time, stop = false }, i) => {
        const change = changes[i - 1]?.[axis] ?? 0;
        if (Math.abs(change) >= ROUNDING) value += change;
        return { time, value, rests: stop };
      }),
    );
  });
  const vectorOf = (part: (axis: number) => number): Vector => vectorAt([0, 1, 2].map(part), 0);
  return changes.map((change, i) => {
    const duration = waypoints[i + 1].time - waypoints[i].time;
    const [velocity, acceleration] = [0, 1].map((order) =>
      atEnd(
        change,
        vectorOf((axis) => byAxis[axis][i + 1][order]),
      ),
    );
    const quintics = byAxis.map((rates, axis) => {
      const end: Rates = [velocity[axis], acceleration[axis]];
      return quinticBetween(duration, change[axis], rates[i], end);
    });
    return coefficientsOf(quintics[0].map((_, power) => vectorOf((axis) => quintics[axis][power])));
  });
}

/** From rest at `START`, through waypoints whose times rise, to rest at the last. */
export function pathThrough(given: readonly Waypoint[]): SegmentRow[] {
  const waypoints = [START, ...given];
  const shifts = splineOf(
    waypoints,
    given.map((to, i) => subtract(to.position, waypoints[i].position)),
  );
  const turns = splineOf(
    waypoints,
    given.map((to, i) => rotationBetween(waypoints[i].orientation, to.orientation)),
    rotationVectorRate,
  );
  return given.map((to, i) => {
    const { time, position, orientation } = waypoints[i];
    return { duration: to.time - time, position, orientation, shift: shifts[i], turn: turns[i] };
  });
}

/** A trajectory in joint space, as the setpoints of servos. */

import type { ActuatorTarget } from '../../engine/joints.ts';
import type { Values } from '../../engine/model.ts';
import { declareTimes, readTimes } from '../body.ts';
import type { ParameterTable } from '../parameters.ts';
import { declareWaypoints, readSetpoints, readWaypoints } from './channels.ts';
import type { Coordinates } from './coordinates.ts';
import { type ModelSpec, waypointsOf } from './schema.ts';
import { ownerIn, type Scope } from './scope.ts';

export function declareSetpoints(
  table: ParameterTable,
  spec: ModelSpec,
  coordinates: Coordinates,
  scope: Scope,
) {
  const [{ offsets = {} }, trajectory = []] = [spec, waypointsOf(spec)];
  const owner = ownerIn(scope, 'trajectory');
  const waypoints = readWaypoints(
    trajectory.map(({ joints }) => joints),
    coordinates,
    owner,
  );
  const errors = readSetpoints(offsets, coordinates, ownerIn(scope, 'offsets'));
  const followed = [...coordinates.all.keys()].filter((joint) => waypoints.at(-1)?.[joint]);
  const stray = errors.find((error, joint) => error && !followed.includes(joint));
  if (stray)
    throw stray.field.error('the trajectory does not name this joint', 'Add it there, or remove this');
  const [errorsAt, waypointsAt] = [declareWaypoints(table, [errors]), declareWaypoints(table, waypoints)];
  const times = readTimes(trajectory, 'waypoints', owner.field);
  return {
    followed,
    times,
    timesAt: declareTimes(table, times, 'waypoints', owner),
    /** By waypoint and joint. */
    at(values: Values): (number | undefined)[][] {
      const [offsets] = errorsAt(values);
      return waypointsAt(values).map((row) =>
        row.map((value, joint) => (value === undefined ? undefined : value + (offsets[joint] ?? 0))),
      );
    },
  };
}

/** In seconds: how long a feedforward velocity takes to jump at a waypoint. */
const BLEND = 0.001;

interface Knot {
  readonly time: number;
  /** It lies between this waypoint and the next, unless it is one of the two ends, which are at rest. */
  readonly segment: number;
  readonly isMoving: boolean;
}

/** Targets are interpolated linearly, so a velocity that is constant along each segment needs a knot at either end of it. */
export function knotsOf(times: readonly number[]): Knot[] {
  const resting = (segment: number): Knot => ({ time: times[segment], segment, isMoving: false });
  const moving = times.slice(1).flatMap((end, segment) => {
    const blend = Math.min(BLEND, (end - times[segment]) / 4);
    return [times[segment] + blend, end - blend].map((time) => ({ time, segment, isMoving: true }));
  });
  return moving.length === 0 ? [resting(0)] : [resting(0), ...moving, resting(times.length - 1)];
}

export function withFeedforward(
  targets: readonly ActuatorTarget[],
  times: readonly number[],
): ActuatorTarget[] {
  return knotsOf(times).map(({ time, segment, isMoving }) => {
    const from = targets[segment];
    if (!isMoving) return from;
    const velocity = (targets[segment + 1].position - from.position) / (times[segment + 1] - times[segment]);
    return { ...from, position: from.position + velocity * (time - times[segment]), velocity };
  });
}

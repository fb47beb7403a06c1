/**
 * How near an attempt came to failing. Whether it did is its outcome's to say, so these need only fall towards each way of
 * failing while the grasp still holds.
 */

import { composePoses, invertPose, type Pose } from '../../engine/math/pose.ts';
import { IDENTITY } from '../../engine/math/rotation.ts';
import { cross, scale, type Vector } from '../../engine/math/vector.ts';
import { marginsWithin, type Verdict } from '../../sampling/rare/limit-state.ts';
import { hardestUnintended } from './contacts.ts';
import { extentAlong } from './extent.ts';
import type { Attempt, Setup } from './model.ts';
import { succeeded } from './rules.ts';
import type { GraspTrial } from './trials.ts';

/** The hand's frame, moved to between its pads, once an attempt's approach has ended. */
export const padFrameOf = ({ gripper, protocol }: Setup, { hand }: Attempt): Pose =>
  composePoses(hand, { position: [0, 0, protocol.approach + gripper.padDistance], orientation: IDENTITY });

/** Sliding across two pad lengths counts as much as this reserve of friction: about the load that a lift adds. */
const SLIDING_RESERVE = 0.1;

/**
 * The logarithm of how many times more friction the grip had than it needed. The ratio itself varies so widely for a light
 * object that it would seem near zero. Once there is none to spare, slip takes over.
 */
function frictionReserve({ gripper: { pad } }: Setup, { grip, slip = 0, turn = 0 }: GraspTrial): number {
  if (!grip?.frictionUsed) return Number.NaN;
  return -Math.log(grip.frictionUsed) + SLIDING_RESERVE * (1 - slip / (2 * pad.length) - turn / Math.PI);
}

/** In metres: how far the object's convex hull could move sideways, and away, and still be met by the pads or cover the cup. */
function capture(setup: Setup, attempt: Attempt): [sideways: number, away: number] {
  const { closingAxis, pad, cup } = setup.gripper;
  const body = attempt.world.bodies[attempt.object];
  const inHand = { ...body, ...composePoses(invertPose(padFrameOf(setup, attempt)), body) };
  const reach = (direction: Vector): number =>
    extentAlong(direction, setup.shapes[attempt.object].shape, inHand);
  const across = cross([0, 0, 1], closingAxis);
  const sides = (cup ? [across, closingAxis] : [across]).flatMap((axis) => [
    reach(axis),
    reach(scale(axis, -1)),
  ]);
  return [
    Math.min(...sides) + (cup ? -cup.radius : pad.length / 2),
    reach([0, 0, -1]) + (cup ? cup.travel : pad.length / 2),
  ];
}

/** In newtons: how much harder the hand could have hit something before the wrist gave way or a rule was broken. */
function forceReserve({ rules }: Setup, { wrist }: Attempt, { touches = [] }: GraspTrial): number {
  const allowed = rules.forbidden.flatMap(({ above }) => (above > 0 ? above : []));
  return Math.min(wrist.force, wrist.stop, ...allowed) - hardestUnintended(touches);
}

/** Of the event that the attempt does not succeed. */
export function verdictOf(setup: Setup, attempt: Attempt, trial: GraspTrial): Verdict | undefined {
  const { outcome, success, grip, slip = 0, turn = 0 } = trial;
  if (!outcome) return undefined;
  const { maxSlip, maxTurn, success: { conditions = [] } = {} } = setup.rules;
  return {
    occurs: !succeeded(trial),
    cause: outcome === 'collided' ? outcome : (success?.unmet[0] ?? outcome),
    margins: [
      frictionReserve(setup, trial),
      grip?.clearance ?? Number.NaN,
      ...capture(setup, attempt),
      forceReserve(setup, attempt, trial),
      maxSlip - slip,
      maxTurn - turn,
      ...conditions.flatMap((bounds, i) => marginsWithin(success?.values[i] ?? Number.NaN, bounds)),
    ],
  };
}

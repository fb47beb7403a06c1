/** What the fingers did in an attempt, read from the controller's outputs. */

import { dofOfJoint } from '../../engine/physics/articulation/codec.ts';
import { gripCoordinates, gripFriction } from '../../engine/physics/grasp/grip.ts';
import type { WorldOutputs } from '../../engine/physics/rigid/codec.ts';
import type { Posture } from './gripper.ts';
import type { Setup } from './model.ts';
import { firstJointOf } from './mounting.ts';

/** Both lengths are in metres, and zero for a hand that has no two jaws. */
export interface Grip {
  /** The distance between the pads when closing ended. */
  readonly closedWidth: number;
  /** How far each pad had closed when the hand first pressed on the object. */
  readonly clearance: number;
  /** The greatest share of the grip's friction that it took to bear the object. At 1 every contact slides. */
  readonly frictionUsed: number;
}

/** By joint of the hand: its dof, or −1 if it has none. */
export const dofsOfHand = ({ topology, hand, gripper }: Setup): number[] =>
  gripper.assembly.joints.map((_, joint) => dofOfJoint(topology, firstJointOf(hand, gripper) + joint));

/** `posture` is the one that the hand came in with. */
export function gripOf(setup: Setup, outputs: WorldOutputs, posture: Posture): Grip {
  const { openingOf } = setup.gripper;
  const rows = dofsOfHand(setup).map((dof) => (dof < 0 ? undefined : outputs.record(gripCoordinates, dof)));
  const openingAt = (moment: 'atTouch' | 'closed'): number =>
    openingOf(rows.map((row) => row?.[moment] ?? 0));
  return {
    closedWidth: Math.max(0, openingAt('closed')),
    clearance: Math.max(0, openingOf(posture.coordinates) - openingAt('atTouch')) / 2,
    frictionUsed: Math.min(1, outputs.record(gripFriction).peakShare),
  };
}

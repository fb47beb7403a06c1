/** What the fingers did in an attempt, read from the controller's outputs. */

import { memoized } from '../../engine/memo.ts';
import { dofOfJoint } from '../../engine/physics/articulation/codec.ts';
import { gripCoordinates, gripFriction } from '../../engine/physics/grasp/grip.ts';
import type { WorldOutputs } from '../../engine/physics/rigid/codec.ts';
import type { Gripper, Posture } from './gripper.ts';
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
export const dofsOfHand = memoized(({ topology, hand, gripper }: Setup): readonly number[] =>
  gripper.assembly.joints.map((_, joint) => dofOfJoint(topology, firstJointOf(hand, gripper) + joint)),
);

/** The lengths take the hand's forward kinematics and few queries ask for them, so they are worked out when they are read. */
class GripOfCoordinates implements Grip {
  constructor(
    private readonly gripper: Gripper,
    private readonly open: readonly number[],
    private readonly atTouch: readonly number[],
    private readonly closed: readonly number[],
    readonly frictionUsed: number,
  ) {}

  get closedWidth(): number {
    return Math.max(0, this.gripper.openingOf(this.closed));
  }

  get clearance(): number {
    return Math.max(0, this.gripper.openingOf(this.open) - this.gripper.openingOf(this.atTouch)) / 2;
  }
}

/** `posture` is the one that the hand came in with. */
export function gripOf(setup: Setup, outputs: WorldOutputs, posture: Posture): Grip {
  const frame = outputs.frame();
  const first = outputs.startOf(gripCoordinates);
  const dofs = dofsOfHand(setup);
  const { offsets, info } = gripCoordinates;
  const coordinatesAt = (field: number): number[] =>
    dofs.map((dof) => (dof < 0 ? 0 : frame[first + dof * info.stride + field]));
  return new GripOfCoordinates(
    setup.gripper,
    posture.coordinates,
    coordinatesAt(offsets.atTouch),
    coordinatesAt(offsets.closed),
    Math.min(1, frame[outputs.startOf(gripFriction) + gripFriction.offsets.peakShare]),
  );
}

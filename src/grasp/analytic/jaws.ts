/** The margins of two jaws: that their fingers get past the object, and that their pads land where they can hold it. */

import { add, normalize, scale, subtract, transform, type Vector } from '../../../engine/math/vector.ts';
import { HERTZ_RATIO } from '../../../engine/physics/rigid/patches.ts';
import type { Bounds } from '../../../spherepack/mesh.ts';
import type { Setup } from '../model.ts';
import { chanceOfBearing, type Pinch } from './bearing.ts';
import { LEAST_WIDTH, marginFrom, sweep } from './clearance.ts';
import type { Fitted } from './fitted.ts';
import type { HandShape } from './hand-shape.ts';
import { type Approach, type Hold, NO_HOLD } from './hold.ts';
import { chanceBetween, chanceOf, HORIZON, quadrature } from './margins.ts';
import { type Contact, contactOf, type Face, faceOf, patchOf, type Window } from './pinch.ts';
import { ANY_WAY, type Facing, Points } from './surface-tree.ts';
import { deviationAlong, type View } from './view.ts';

/** A pad does nothing with a surface that is turned from it by over 60°. */
const TO_LEFT: Facing = { from: -2, to: -0.5 };
const TO_RIGHT: Facing = { from: 0.5, to: 2 };

/** In lengths of a pad: how far behind the fingertips a grip is looked for. */
const GRIP_DEPTH = 2;

/** In metres: a standard deviation that can be divided by. */
const NO_ERROR = 1e-9;

export class Jaws {
  private readonly facingLeft = new Points();
  private readonly facingRight = new Points();
  /** Of a point contact with a pad. */
  private readonly softRadius: number;

  constructor(
    private readonly setup: Setup,
    private readonly shape: HandShape,
    private readonly fitted: Fitted,
  ) {
    this.softRadius = HERTZ_RATIO * (setup.gripper.assembly.bodies[shape.pad].patchRadius ?? 0);
  }

  holdOf(approach: Approach): Hold {
    const { setup, shape, fitted, facingLeft, facingRight } = this;
    const { outline, object, view, hand } = approach;
    const { surface } = object;
    const sy = quadrature(view.deviations[1], fitted.captureError);
    const sz = quadrature(view.deviations[2], fitted.captureError);
    const { 0: left, 1: right } = outline.tips;
    const opening = right.min[0] - left.max[0];

    // The fingers may swing forward as they close, and a plane then keeps them back by more or less.
    const halfway = shape.at(opening / 2);
    const expected = this.windowOf(halfway.tips[1], approach.planes.changeFor(halfway));
    // A face that runs across the whole pad already has the pad's width for a margin.
    const beside = Math.max(sy, HORIZON * sy - (expected.high - expected.low));
    // Whatever is under a finger's inner half is between the jaws if the hand gets past it.
    const between: Bounds = {
      min: [
        (left.min[0] + left.max[0]) / 2,
        expected.low - beside,
        expected.tip - GRIP_DEPTH * setup.gripper.pad.length,
      ],
      max: [(right.min[0] + right.max[0]) / 2, expected.high + beside, expected.tip + 2 * sz],
    };
    surface.gather(view, between, TO_LEFT, facingLeft);
    surface.gather(view, between, TO_RIGHT, facingRight);
    if (facingLeft.count === 0 || facingRight.count === 0) return NO_HOLD;
    const first = contactOf(facingLeft, -1, expected);
    const second = contactOf(facingRight, 1, expected);
    const width = Math.max(0, second.point[0] - first.point[0]);
    const closed = shape.at(Math.min(width, opening));
    const pad = this.windowOf(closed.tips[1], approach.planes.changeFor(closed));

    // The object turns until its faces are square to the pads, so their cones of friction are about its own axis.
    const axis = normalize(subtract(second.normal, first.normal));
    const minCosine = Math.cos(Math.atan(object.friction.median) + fitted.cone);
    const reach = { low: pad.low - sy, high: pad.high + sy, heel: pad.heel, tip: pad.tip + 2 * sz };
    const up = transform(hand.axes, setup.protocol.up);
    const a = faceOf(facingLeft, scale(axis, -1), minCosine, reach, up);
    const b = faceOf(facingRight, axis, minCosine, reach, up);
    const slack = pad.tip - Math.max(a.start, b.start) - fitted.bite;
    const overlap = Math.min(slack / sz, this.heightMarginOf(approach, [a, b], pad, width));
    const capture =
      chanceOf(overlap) *
      chanceBetween((pad.high - Math.max(a.low, b.low)) / sy, (Math.min(a.high, b.high) - pad.low) / sy);
    if (!(capture > 0)) return NO_HOLD;

    const clearance = this.chanceOfStraddling(approach, slack);
    const pinch = this.pinchOf(first, second, pad);
    let friction = 1;
    for (const load of approach.loads)
      friction = Math.min(friction, chanceOfBearing(setup, fitted, approach, pinch, load));

    const closing: Bounds[] = [
      {
        min: [left.max[0], pad.low, pad.heel],
        max: [Math.max(left.max[0], first.point[0]), pad.high, pad.tip],
      },
      {
        min: [Math.min(right.min[0], second.point[0]), pad.low, pad.heel],
        max: [right.min[0], pad.high, pad.tip],
      },
    ];
    return { clearance, capture, friction, slack: Math.max(0, slack), closing };
  }

  /**
   * An object on the ground slides level to the middle of the jaws. So if they are tilted, each pad's lowest corner must also
   * reach below the top of its face. In standard deviations.
   */
  private heightMarginOf(
    { hand, view }: Approach,
    faces: readonly Face[],
    pad: Window,
    width: number,
  ): number {
    const {
      setup: { protocol, gripper },
      fitted,
    } = this;
    const { 0: x, 1: y, 2: z } = transform(hand.axes, protocol.up);
    if (!protocol.hasTable || Math.abs(x) > Math.SQRT1_2) return Infinity;
    const lowest =
      Math.min(y * pad.low, y * pad.high) +
      Math.min(z * pad.tip, z * (pad.tip - GRIP_DEPTH * gripper.pad.length));
    const top = Math.min(faces[0].top + (x * width) / 2, faces[1].top - (x * width) / 2);
    return (
      (top - lowest - fitted.bite) /
      quadrature(deviationAlong(protocol.up, view.covariance), fitted.captureError)
    );
  }

  /**
   * That neither finger lands on the object. One slides off a steep slope, and may stop on a ledge if the other still has a grip
   * there. That depends on the object's shape alone, so an error along the approach is no escape.
   */
  private chanceOfStraddling({ outline, object, view, tolerance }: Approach, slack: number): number {
    const {
      setup: { protocol, gripper },
      fitted,
    } = this;
    const { rotation, offset, covariance, deviations } = view;
    const comesIn = protocol.approach > 0;
    const seen: View = comesIn
      ? { rotation, offset, covariance, deviations: [deviations[0], deviations[1], NO_ERROR] }
      : view;
    const ledge = Math.max(slack - gripper.pad.length / 2, Math.min(0, slack - fitted.captureError));
    const retreat = Math.min(tolerance, ledge);
    const graze = Math.min(tolerance, fitted.graze);
    const slope = Math.sin(Math.min(Math.PI / 2, Math.atan(object.friction.median) + fitted.glancing));
    const blocking = comesIn ? { from: -slope, to: slope } : ANY_WAY;
    const left = sweep(outline.tips[0], protocol.approach, retreat, graze);
    const right = sweep(outline.tips[1], protocol.approach, retreat, graze);
    // A thin finger is thickened outwards, since it is the inner face that decides.
    const thicker = Math.max(0, LEAST_WIDTH * object.surface.spacing - (right.max[0] - right.min[0]));
    // An error that brings one finger onto the object takes the other away from it.
    return chanceBetween(
      marginFrom(object.surface, seen, { min: subtract(left.min, [thicker, 0, 0]), max: left.max }, blocking),
      marginFrom(object.surface, seen, { min: right.min, max: add(right.max, [thicker, 0, 0]) }, blocking),
    );
  }

  private windowOf({ min, max }: Bounds, shift: Vector): Window {
    const tip = max[2] + shift[2];
    return {
      low: min[1] + shift[1],
      high: max[1] + shift[1],
      heel: tip - this.setup.gripper.pad.length,
      tip,
    };
  }

  private pinchOf(first: Contact, second: Contact, pad: Window): Pinch {
    const { softRadius, fitted } = this;
    const a = patchOf(this.facingLeft, first, pad, fitted.flatness);
    const b = patchOf(this.facingRight, second, pad, fitted.flatness);
    const push = scale(add(first.normal, second.normal), -fitted.wedge / 2);
    const width = Math.max(0, second.point[0] - first.point[0]);
    return {
      center: scale(add(a.center, b.center), 0.5),
      width,
      radius: (Math.max(softRadius, a.radius) + Math.max(softRadius, b.radius)) / 2,
      // An object that is pushed into the hand is not lost.
      wedge: [0, push[1], Math.max(0, push[2])],
      strength: this.shape.strengthAt(width),
    };
  }
}

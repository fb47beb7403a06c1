/**
 * The margins of two jaws. Each presses with a force F on a patch of mean radius ρ, so together they bear a force f and a
 * torque τ about the closing axis within the limit surface (f / 2μF)² + (τ / 2μFρ)² ≤ 1 of Howe and Cutkosky (1996).
 */

import {
  add,
  cross,
  dot,
  normalize,
  scale,
  subtract,
  transform,
  type Vector,
} from '../../../engine/math/vector.ts';
import { HERTZ_RATIO } from '../../../engine/physics/rigid/patches.ts';
import type { Bounds } from '../../../spherepack/mesh.ts';
import type { Setup } from '../model.ts';
import { LIFT } from '../protocol.ts';
import { marginFrom, sweep } from './clearance.ts';
import type { Fitted } from './fitted.ts';
import type { HandShape } from './hand-shape.ts';
import { type Approach, type Hold, NO_HOLD } from './hold.ts';
import { chanceBetween, chanceOf, chanceWithin, HORIZON, quadrature } from './margins.ts';
import { type Contact, contactOf, faceOf, patchOf, type Window } from './pinch.ts';
import { ANY_WAY, type Facing, Points } from './surface-tree.ts';
import { deviationAlong, inFrameOf, inWorldOf, leverDeviation } from './view.ts';

/** In radians: the narrowest cone of normals that a sample of a surface can resolve. */
const MIN_CONE = 0.4;

/** A pad does nothing with a surface that is turned from it by over 60°. */
const TO_LEFT: Facing = { from: -2, to: -0.5 };
const TO_RIGHT: Facing = { from: 0.5, to: 2 };

/** In m/s². Less than this across the closing axis is no load. */
const LEAST_LOAD = 1e-6;

/** Both pads on the object, in the hand's frame. */
interface Pinch {
  readonly center: Vector;
  readonly width: number;
  /** The mean of the patches' mean radii. */
  readonly radius: number;
  /** The force with which their slopes push the object out, over 2F. */
  readonly wedge: Vector;
  /** The factor on the object's `squeeze`. */
  readonly strength: number;
}

export class Jaws {
  private readonly facingLeft = new Points();
  private readonly facingRight = new Points();
  /** Of a point contact with a pad. */
  private readonly softRadius: number;
  /** Whether the object may pivot between the pads, and how far it is raised from what it lies on. */
  private readonly mayPivot: boolean;
  private readonly rise: number;

  constructor(
    private readonly setup: Setup,
    private readonly shape: HandShape,
    private readonly fitted: Fitted,
  ) {
    const { gripper, rules, protocol } = setup;
    this.softRadius = HERTZ_RATIO * (gripper.assembly.bodies[shape.pad].patchRadius ?? 0);
    this.mayPivot = rules.maxSlip === Infinity && rules.maxTurn === Infinity;
    this.rise = protocol.hasTable ? LIFT.height : Infinity;
  }

  holdOf(approach: Approach): Hold {
    const { setup, shape, fitted, facingLeft, facingRight } = this;
    const { outline, object, view, tolerance, hand } = approach;
    const { surface } = object;
    const { 1: sy, 2: sz } = view.deviations;
    const { 0: left, 1: right } = outline.tips;
    const opening = right.min[0] - left.max[0];
    const travel = setup.protocol.approach;

    // The fingers may swing forward as they close, and a plane then keeps them back by more or less.
    const halfway = shape.at(opening / 2);
    const expected = this.windowOf(halfway.tips[1], approach.deflectionAt(halfway));
    // A face that runs across the whole pad already has the pad's width for a margin.
    const beside = Math.max(sy, HORIZON * sy - (expected.high - expected.low));
    // Whatever is under a finger's inner half is between the jaws if the hand gets past it.
    const between: Bounds = {
      min: [(left.min[0] + left.max[0]) / 2, expected.low - beside, right.min[2] - travel],
      max: [(right.min[0] + right.max[0]) / 2, expected.high + beside, expected.tip + 2 * sz],
    };
    surface.gather(view, between, TO_LEFT, facingLeft);
    surface.gather(view, between, TO_RIGHT, facingRight);
    if (facingLeft.count === 0 || facingRight.count === 0) return NO_HOLD;
    const first = contactOf(facingLeft, -1, expected);
    const second = contactOf(facingRight, 1, expected);
    const width = Math.max(0, second.point[0] - first.point[0]);
    const closed = shape.at(Math.min(width, opening));
    const pad = this.windowOf(closed.tips[1], approach.deflectionAt(closed));

    // The object turns until its faces are square to the pads, so their cones of friction are about its own axis.
    const own = normalize(subtract(second.normal, first.normal));
    const axis = normalize([
      own[0] * fitted.alignment + 1 - fitted.alignment,
      own[1] * fitted.alignment,
      own[2] * fitted.alignment,
    ]);
    const angle = Math.atan(object.friction.median);
    const minCosine = Math.cos(Math.max(MIN_CONE, angle + fitted.cone));
    const reach = { low: pad.low - sy, high: pad.high + sy, heel: pad.heel, tip: pad.tip + 2 * sz };
    const up = transform(hand.axes, setup.protocol.up);
    const a = faceOf(facingLeft, scale(axis, -1), minCosine, reach, up);
    const b = faceOf(facingRight, axis, minCosine, reach, up);
    const slack = pad.tip - Math.max(a.start, b.start) - fitted.bite;
    // A pad that is tilted must also reach below the face's top, wherever the object has slid to on its way to the middle.
    const lowest =
      Math.min(up[1] * pad.low, up[1] * pad.high) + Math.min(up[2] * pad.tip, up[2] * right.min[2]);
    const overlap = Math.min(a.top + (up[0] * width) / 2, b.top - (up[0] * width) / 2) - lowest - fitted.bite;
    const capture =
      chanceOf(Math.min(slack / sz, overlap / deviationAlong(setup.protocol.up, hand, object))) *
      chanceBetween((pad.high - Math.max(a.low, b.low)) / sy, (Math.min(a.high, b.high) - pad.low) / sy);
    if (!(capture > 0)) return NO_HOLD;

    const retreat = Math.max(0, Math.min(slack, tolerance));
    const slope = Math.sin(Math.min(Math.PI / 2, Math.max(MIN_CONE, angle + fitted.glancing)));
    const blocking = travel > 0 ? { from: -slope, to: slope } : ANY_WAY;
    // An error that brings one finger onto the object takes the other away from it.
    const clearance = chanceBetween(
      marginFrom(surface, view, sweep(left, travel, retreat), blocking),
      marginFrom(surface, view, sweep(right, travel, retreat), blocking),
    );

    const pinch = this.pinchOf(first, second, pad);
    let friction = 1;
    for (const load of approach.loads)
      friction = Math.min(friction, this.chanceOfBearing(approach, pinch, load));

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

  /** That it neither slides out, nor prises the jaws apart, nor twists to its loss. */
  private chanceOfBearing(approach: Approach, pinch: Pinch, load: Vector): number {
    const { hand, object } = approach;
    const { limitError, pivotSurvival } = this.fitted;
    const [mu, squeeze] = [object.friction.median, 2 * pinch.strength * object.squeeze.median];
    const across = quadrature(load[1], load[2]);
    if (!(squeeze > 0)) return 0;

    const wedged = quadrature(pinch.wedge[1], pinch.wedge[2]);
    const used = quadrature(pinch.wedge[1] + load[1] / squeeze, pinch.wedge[2] + load[2] / squeeze) / mu;
    const logSd = quadrature(
      limitError,
      across / squeeze > wedged ? object.grip.logSd : object.friction.logSd,
    );
    const sliding = chanceOf(-Math.log(used) / logSd);

    // About the other two axes, the pads bear a torque by friction across the width, and by pressing with their edges.
    const arm = subtract(inFrameOf(hand, object.centerOfMass), pinch.center);
    const torque = cross(arm, load);
    const bearable = squeeze * ((mu * pinch.width + this.setup.gripper.pad.length) / 2);
    const prised = Math.max(quadrature(torque[1], torque[2]) / bearable, Math.abs(load[0]) / squeeze);
    const prising = chanceOf(-Math.log(prised) / quadrature(logSd, object.squeeze.logSd));
    if (across < LEAST_LOAD) return sliding * prising;

    // A twist is measured by the lever arm of the load, along `side`.
    const down: Vector = [0, load[1] / across, load[2] / across];
    const side: Vector = [0, down[2], -down[1]];
    const limit = ((mu * squeeze * pinch.radius) / across) * Math.sqrt(Math.max(0, 1 - used * used));
    const [lever, spread] = [dot(arm, side), leverDeviation(hand, object, side)];
    const still = chanceWithin(limit, lever, quadrature(spread, limit * logSd));
    if (!this.mayPivot || still > 0.999) return sliding * prising * still;

    // It pivots until its centre of mass hangs within the limit. That must leave its low end clear of the ground.
    const [toLeft, toRight] = this.freeTurnsOf(approach, pinch.center, down, side).map((turn) =>
      turn < Math.PI / 2
        ? Math.max(limit, (limit + dot(arm, down) * Math.sin(turn)) / Math.cos(turn))
        : Infinity,
    );
    const marginTo = (most: number, sense: number): number =>
      most === Infinity ? most : (most - sense * lever) / quadrature(spread, most * logSd);
    const clear = Math.max(still, chanceBetween(marginTo(toLeft, -1), marginTo(toRight, 1)));
    return sliding * prising * (still + pivotSurvival * (clear - still));
  }

  /** The angles through which the lifted object can pivot before it meets the ground, as its −`side` or its +`side` sinks. */
  private freeTurnsOf({ hand, object }: Approach, center: Vector, down: Vector, side: Vector): number[] {
    const turns = [Infinity, Infinity];
    if (this.rise === Infinity) return turns;
    const [downwards, sideways] = [down, side].map((direction) => inWorldOf(hand, direction));
    const [depthOfCenter, sideOfCenter] = [
      dot(hand.position, downwards) + dot(center, down),
      dot(hand.position, sideways) + dot(center, side),
    ];
    let ground = 0;
    for (const corner of object.corners) ground = Math.max(ground, dot(corner, downwards) - depthOfCenter);
    ground += this.rise;
    for (const corner of object.corners) {
      const [depth, out] = [dot(corner, downwards) - depthOfCenter, dot(corner, sideways) - sideOfCenter];
      const radius = quadrature(depth, out);
      if (radius <= ground) continue;
      const sinking = Number(out > 0);
      turns[sinking] = Math.min(turns[sinking], Math.acos(depth / radius) - Math.acos(ground / radius));
    }
    return turns;
  }
}

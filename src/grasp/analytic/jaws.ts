/** The margins of two jaws: that their fingers get past the object, and that their pads land where they can hold it. */

import { add, normalize, scale, subtract, transform, type Vector } from '../../../engine/math/vector.ts';
import { HERTZ_RATIO } from '../../../engine/physics/rigid/patches.ts';
import { type Bounds, centroidOf } from '../../../spherepack/mesh.ts';
import type { Setup } from '../model.ts';
import { chanceOfBearing, type Pinch } from './bearing.ts';
import { LEAST_WIDTH, marginOf, sweep, widened } from './clearance.ts';
import type { Fitted } from './fitted.ts';
import type { HandShape } from './hand-shape.ts';
import { type Approach, type Hold, NO_HOLD } from './hold.ts';
import { chanceBetween, chanceOf, HORIZON, quadrature } from './margins.ts';
import { type Contact, contactOf, faceOf, patchOf, slopeOf, type Window } from './pinch.ts';
import { Points } from './surface-tree.ts';
import { deviationAlong } from './view.ts';

/** A pad does nothing with a surface that is turned from it by over 60°. */
const FACING = 0.5;

/** In lengths of a pad: how far behind the fingertips a grip is looked for. */
const GRIP_DEPTH = 2;

/** In metres: a standard deviation that can be divided by. */
const NO_ERROR = 1e-9;

/** The closed pads. */
interface Squeeze extends Pick<Pinch, 'width' | 'strength'> {
  readonly pad: Window;
  /** Against the force of each, from the left. */
  readonly axes: readonly Vector[];
  /** The standard deviations of the edges of a face, along y and z. */
  readonly sy: number;
  readonly sz: number;
}

export class Jaws {
  /** The object's points about the fingers' whole way, and those of them that each pad may press on. */
  private readonly near = new Points();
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
    const { outline, object, view } = approach;
    const sy = quadrature(view.deviations[1], fitted.captureError);
    const sz = quadrature(view.deviations[2], fitted.depthError);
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
    this.gather(approach, between);
    if (facingLeft.count === 0 || facingRight.count === 0) return NO_HOLD;
    const first = contactOf(facingLeft, -1, expected);
    const second = contactOf(facingRight, 1, expected);
    const width = Math.max(0, second.point[0] - first.point[0]);
    const closed = shape.at(Math.min(width, opening));
    const pad = this.windowOf(closed.tips[1], approach.planes.changeFor(closed));

    // The object turns until its faces are square to the pads, so their cones of friction are about its own axis.
    const axis = normalize(subtract(second.normal, first.normal));
    const strength = shape.strengthAt(width);
    // Each pad bears half of the load, which tilts the force that it must press with.
    const tilt = scale(centroidOf(approach.loads), 1 / (2 * strength * object.squeeze.median || 1));
    const axes = [normalize(subtract(tilt, axis)), normalize(add(tilt, axis))];
    const squeeze = { pad, width, strength, axes, sy, sz };
    const cone = Math.atan(object.friction.median) + fitted.cone;
    const { chance: capture, slack } = this.overlapOf(approach, squeeze, cone);
    if (!(capture > 0)) return NO_HOLD;

    const clearance = this.chanceOfStraddling(approach, slack);
    const pinch = this.pinchOf(
      first,
      second,
      squeeze,
      () => this.overlapOf(approach, squeeze, fitted.crest).chance / capture,
    );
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

  /** The box is where the pads may press. */
  private gather({ outline, object, view }: Approach, { min, max }: Bounds): void {
    const { near, facingLeft, facingRight } = this;
    const { 0: left, 1: right } = outline.tips;
    const { 0: sx, 1: sy, 2: sz } = view.deviations;
    const beyond = HORIZON * sx + object.surface.spacing;
    const region: Bounds = {
      min: [
        left.min[0] - beyond,
        Math.min(min[1], right.min[1] - HORIZON * sy),
        Math.min(min[2], right.min[2] - this.setup.protocol.approach),
      ],
      max: [
        right.max[0] + beyond,
        Math.max(max[1], right.max[1] + HORIZON * sy),
        Math.max(max[2], right.max[2] + (this.setup.protocol.approach > 0 ? 0 : HORIZON * sz)),
      ],
    };
    object.surface.gather(view, region, near);
    facingLeft.clear(object.surface.size);
    facingRight.clear(object.surface.size);
    const { x, y, z, nx } = near;
    for (let i = 0; i < near.count; i++) {
      if (Math.abs(nx[i]) < FACING || y[i] < min[1] || y[i] > max[1] || z[i] < min[2] || z[i] > max[2])
        continue;
      if (x[i] > min[0] && x[i] < max[0]) (nx[i] < 0 ? facingLeft : facingRight).take(near, i);
    }
  }

  /** That each pad overlaps surface which is within an angle of square to its force, and by how much it does along the approach. */
  private overlapOf({ hand, view }: Approach, { pad, width, axes, sy, sz }: Squeeze, angle: number) {
    const { protocol, gripper } = this.setup;
    const { depthError } = this.fitted;
    const reach = { low: pad.low - sy, high: pad.high + sy, heel: pad.heel, tip: pad.tip + 2 * sz };
    const up = transform(hand.axes, protocol.up);
    const minCosine = Math.cos(angle);
    const a = faceOf(this.facingLeft, axes[0], minCosine, reach, up);
    const b = faceOf(this.facingRight, axes[1], minCosine, reach, up);
    const slack = pad.tip - Math.max(a.start, b.start);
    let margin = slack / sz;
    // An object on the ground slides level to the middle of the jaws. So if they are tilted, each pad's lowest corner must also
    // reach below the top of its face.
    if (protocol.hasTable && Math.abs(up[0]) < Math.SQRT1_2) {
      const lowest =
        Math.min(up[1] * pad.low, up[1] * pad.high) +
        Math.min(up[2] * pad.tip, up[2] * (pad.tip - GRIP_DEPTH * gripper.pad.length));
      const top = Math.min(a.top + (up[0] * width) / 2, b.top - (up[0] * width) / 2);
      const deviation = quadrature(deviationAlong(protocol.up, view.covariance), depthError);
      margin = Math.min(margin, (top - lowest) / deviation);
    }
    const across = chanceBetween(
      (pad.high - Math.max(a.low, b.low)) / sy,
      (Math.min(a.high, b.high) - pad.low) / sy,
    );
    return { chance: chanceOf(margin) * across, slack };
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
    const comesIn = protocol.approach > 0;
    const deviations: Vector = [
      view.deviations[0],
      view.deviations[1],
      comesIn ? NO_ERROR : view.deviations[2],
    ];
    const ledge = Math.max(slack - gripper.pad.length / 2, Math.min(0, slack - fitted.captureError));
    const retreat = Math.min(tolerance, ledge);
    const graze = Math.min(tolerance, fitted.graze);
    const slope = Math.sin(Math.min(Math.PI / 2, Math.atan(object.friction.median) + fitted.glancing));
    const blocking = comesIn ? slope : Infinity;
    const left = sweep(outline.tips[0], protocol.approach, retreat, graze);
    const right = sweep(outline.tips[1], protocol.approach, retreat, graze);
    // A thin finger is thickened outwards, since it is the inner face that decides.
    const thicker = Math.max(0, LEAST_WIDTH * object.surface.spacing - (right.max[0] - right.min[0]));
    const marginTo = (min: Vector, max: Vector): number =>
      marginOf(this.near, widened({ min, max }, object.surface.spacing), deviations, blocking);
    // An error that brings one finger onto the object takes the other away from it.
    return chanceBetween(
      marginTo(subtract(left.min, [thicker, 0, 0]), left.max),
      marginTo(right.min, add(right.max, [thicker, 0, 0])),
    );
  }

  private pinchOf(
    first: Contact,
    second: Contact,
    { pad, width, strength }: Squeeze,
    chanceOfCrest: () => number,
  ): Pinch {
    const { flatness, slopeReach } = this.fitted;
    const a = patchOf(this.facingLeft, first, pad, flatness);
    const b = patchOf(this.facingRight, second, pad, flatness);
    const slope = add(slopeOf(first, pad, slopeReach), slopeOf(second, pad, slopeReach));
    return {
      center: scale(add(a.center, b.center), 0.5),
      width,
      radius: (Math.max(this.softRadius, a.radius) + Math.max(this.softRadius, b.radius)) / 2,
      // An object that is pushed into the hand is not lost.
      wedge: [0, slope[1] / 2, Math.max(0, slope[2] / 2)],
      strength,
      chanceOfCrest,
    };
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
}

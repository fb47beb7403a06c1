/** The planes of a task, such as its table. A hand that is aimed into one is kept back by it, and closes where it is. */

import { add, dot, subtract, transform, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { MAX_INITIAL_DEPTH } from '../../../engine/physics/grasp/classifier.ts';
import type { Outline } from './hand-shape.ts';
import { CERTAIN, chanceOf, quadrature } from './margins.ts';
import { covarianceBetween, deviationAlong, type Hand, type Placement } from './view.ts';

export interface Plane {
  /** The likeliest first. */
  readonly modes: readonly Placement[];
  /** In metres: how far it may keep the hand back. */
  readonly tolerance: number;
  /** In metres: the deflection at which the fingers press on it too hard to slide shut. */
  readonly jamming: number;
}

/** A plane in the hand's frame: its normal, and the height of the hand's base above it. */
interface Level {
  readonly normal: Vector;
  readonly height: number;
  readonly friction: number;
}

const levelOf = (hand: Hand, { axes, position, friction }: Placement): Level => ({
  normal: transform(hand.axes, axes[2]),
  height: dot(axes[2], subtract(hand.position, position)),
  friction: friction.median,
});

/** Of the hand's lowest corner. Where that is less than `least`, it may be any depth under that. */
function depthIn(
  { normal: { 0: x, 1: y, 2: z }, height }: Level,
  { corners, bounds }: Outline,
  least: number,
): number {
  const { min, max } = bounds;
  const ofBounds =
    -x * (x > 0 ? min : max)[0] - y * (y > 0 ? min : max)[1] - z * (z > 0 ? min : max)[2] - height;
  if (ofBounds < least) return ofBounds;
  let lowest = Infinity;
  for (let at = 0; at < corners.length; at += 3) {
    const own = x * corners[at] + y * corners[at + 1] + z * corners[at + 2];
    if (own < lowest) lowest = own;
  }
  return -lowest - height;
}

/**
 * The wrist's springs are alike in all directions, so the hand is displaced along the contact's force: back along the approach
 * if friction can hold it there, and otherwise on the edge of the friction cone.
 */
function deflectionBy({ normal: { 0: x, 1: y, 2: z }, friction }: Level, depth: number): Vector {
  const lag = Math.min(friction / (quadrature(x, y) || 1), z < 0 ? -1 / z : 0);
  // The part of the approach that lies in the plane is (0, 0, 1) − z·normal.
  const along = depth * (1 + lag * z);
  return [along * x, along * y, along * z - depth * lag];
}

/** The planes, from one aimed pose of the hand. Its displacements are in its own frame. */
export class PlaneContacts {
  /** That the hand starts outside them, is kept back by no more than they may, and can close. */
  readonly chance: number;
  /** At the end of the approach. */
  readonly deflection: Vector;
  private readonly levels: Level[] = [];

  /** `logSd` is the error of `jamming`. */
  constructor(planes: readonly Plane[], hand: Hand, outline: Outline, approach: number, logSd: number) {
    let chance = 1;
    for (const { modes, tolerance, jamming } of planes) {
      let clearing = 0;
      for (const mode of modes) {
        const level = levelOf(hand, mode);
        const allowed = Math.min(tolerance, MAX_INITIAL_DEPTH - approach * level.normal[2]);
        const deviation = deviationAlong(mode.axes[2], covarianceBetween(hand, mode));
        const depth = depthIn(level, outline, Math.min(0, allowed - CERTAIN * deviation));
        const closing = depth > 0 ? chanceOf(Math.log(jamming / depth) / logSd) : 1;
        clearing += mode.weight * Math.min(closing, chanceOf((allowed - depth) / deviation));
        if (mode === modes[0]) this.levels.push(level);
      }
      chance *= clearing;
    }
    this.chance = chance;
    this.deflection = this.deflectionOf(outline);
  }

  /** How much farther they keep the hand back once its fingers have moved. */
  changeFor(outline: Outline): Vector {
    return subtract(this.deflectionOf(outline), this.deflection);
  }

  private deflectionOf(outline: Outline): Vector {
    let total = ZERO;
    for (const level of this.levels) {
      const depth = depthIn(level, outline, 0);
      if (depth > 0) total = add(total, deflectionBy(level, depth));
    }
    return total;
  }
}

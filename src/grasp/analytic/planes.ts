/** The planes of a task, such as its table. A hand that is aimed into one is kept back by it, and closes where it is. */

import { add, dot, subtract, transform, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { MAX_INITIAL_DEPTH } from '../../../engine/physics/grasp/classifier.ts';
import type { Outline } from './hand-shape.ts';
import { chanceOf, quadrature } from './margins.ts';
import { covarianceBetween, deviationAlong, type Hand, type Placement } from './view.ts';

export interface Plane {
  /** The likeliest first. */
  readonly modes: readonly Placement[];
  /** In metres: how far it may keep the hand back. */
  readonly tolerance: number;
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

/** Of the hand's lowest corner. */
function depthIn({ normal: { 0: x, 1: y, 2: z }, height }: Level, { corners }: Outline): number {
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
  /** That the hand starts outside them, and is kept back by no more than they may. */
  readonly chance: number;
  /** At the end of the approach. */
  readonly deflection: Vector;
  private readonly levels: Level[] = [];

  constructor(planes: readonly Plane[], hand: Hand, outline: Outline, approach: number) {
    let chance = 1;
    for (const { modes, tolerance } of planes) {
      let clearing = 0;
      for (const mode of modes) {
        const level = levelOf(hand, mode);
        const allowed = Math.min(tolerance, MAX_INITIAL_DEPTH - approach * level.normal[2]);
        const deviation = deviationAlong(mode.axes[2], covarianceBetween(hand, mode));
        clearing += mode.weight * chanceOf((allowed - depthIn(level, outline)) / deviation);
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
      const depth = depthIn(level, outline);
      if (depth > 0) total = add(total, deflectionBy(level, depth));
    }
    return total;
  }
}

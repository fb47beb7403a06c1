/**
 * Whether two pads bear a load. Each presses with a force F on a patch of mean radius ρ, so together they bear a force f and a
 * torque τ about the closing axis within the limit surface (f / 2μF)² + (τ / 2μFρ)² ≤ 1 of Howe and Cutkosky (1996).
 * Forces and torques are per unit of the object's mass, and in the hand's frame.
 */

import { cross, dot, scale, subtract, type Vector } from '../../../engine/math/vector.ts';
import type { Setup } from '../model.ts';
import { LIFT } from '../protocol.ts';
import type { Fitted } from './fitted.ts';
import type { Approach } from './hold.ts';
import { chanceOf, chanceWithin, HALF_NORMAL_MEAN, marginTo, quadrature } from './margins.ts';
import { inFrameOf, inWorldOf, leverDeviationAlong, varianceAlong } from './view.ts';

/** Both pads on the object. */
export interface Pinch {
  readonly center: Vector;
  readonly width: number;
  /** The mean of the patches' mean radii. */
  readonly radius: number;
  /** The mean of their slopes, which push the object out with up to 2F times that. */
  readonly wedge: Vector;
  /** The factor on the object's `squeeze`. */
  readonly strength: number;
  /** That both cover a crest of the surface, given that they grip. From a slope, an object creeps out as it pivots. */
  chanceOfCrest(): number;
}

/** In m/s². Less than this across the closing axis is no load. */
const LEAST_LOAD = 1e-6;

/** A chance of twisting below this is not worth following up. */
const NEGLIGIBLE = 1e-4;

/** What becomes of an object that pivots one way. */
interface Pivot {
  /** In radians: the turn beyond which its low end would still be on the ground at the end of the lift. */
  readonly turn: number;
  /** That it is long enough for that, and its high end does not meet the palm first. */
  readonly risk: number;
}

const FREE: Pivot = { turn: Infinity, risk: 0 };

/** As its side towards `side` sinks. */
function pivotOf(
  { hand, object, outline, planes }: Approach,
  { center }: Pinch,
  down: Vector,
  side: Vector,
  { sag, turnError }: Fitted,
): Pivot {
  const downwards = inWorldOf(hand, down);
  const sideways = inWorldOf(hand, side);
  const ownDepth = dot(hand.position, downwards) + dot(center, down);
  const ownSide = dot(hand.position, sideways) + dot(center, side);
  const toPalm = center[2] - outline.palm.max[2];
  const halfPalm = (outline.palm.max[1] - outline.palm.min[1]) / 2;
  const palmRadius = quadrature(toPalm, halfPalm);

  // Of the corners: the greatest depth, the sinking one that is farthest out, and cosines of angles from `down` and from the palm.
  let ground = 0;
  let farthest = 0;
  let lowness = 0;
  let nearness = -1;
  for (const corner of object.corners) {
    const depth = dot(corner, downwards) - ownDepth;
    const out = dot(corner, sideways) - ownSide;
    const radius = quadrature(depth, out);
    if (depth > ground) ground = depth;
    if (out > 0 && radius > farthest) {
      farthest = radius;
      lowness = depth / radius;
    }
    // The turn takes `side` towards `down`, so only what lies on one side of the palm comes nearer to it.
    if (radius > palmRadius && out * down[2] < depth * side[2])
      nearness = Math.max(nearness, -(depth * down[2] + out * side[2]) / radius);
  }
  // A hand that the ground has kept back rises by that much less.
  const height = Math.max(sag, ground + LIFT.height + dot(planes.deflection, down) - sag);
  const touching = chanceOf((farthest - height) / sag);
  if (touching < NEGLIGIBLE) return FREE;
  const turn = Math.max(0, Math.acos(lowness) - Math.acos(Math.min(1, height / farthest)));
  const stopped = Math.acos(Math.min(1, nearness)) - Math.atan2(halfPalm, toPalm);
  return { turn, risk: touching * chanceOf((stopped - turn) / turnError) };
}

/** That the object neither slides out, nor prises the jaws apart, nor twists to its loss. */
export function chanceOfBearing(
  { gripper, protocol, rules }: Setup,
  fitted: Fitted,
  approach: Approach,
  pinch: Pinch,
  load: Vector,
): number {
  const { hand, object, view } = approach;
  const mu = object.friction.median;
  const squeeze = 2 * pinch.strength * object.squeeze.median;
  if (!(squeeze > 0)) return 0;

  const across = quadrature(load[1], load[2]);
  const slope = quadrature(pinch.wedge[1], pinch.wedge[2]);
  const wedge = scale(pinch.wedge, fitted.wedge);
  const used = quadrature(wedge[1] + load[1] / squeeze, wedge[2] + load[2] / squeeze) / mu;
  const logSd = quadrature(
    fitted.slidingError,
    across / squeeze > fitted.wedge * slope ? object.grip.logSd : object.friction.logSd,
  );
  const sliding = chanceOf(-Math.log(used) / logSd);

  // About the other two axes, the pads bear a torque by friction across the width, and by pressing with their edges.
  const arm = subtract(inFrameOf(hand, object.centerOfMass), pinch.center);
  const torque = cross(arm, load);
  const bearable = (squeeze * (mu * pinch.width + gripper.pad.length)) / 2;
  const prised = Math.max(quadrature(torque[1], torque[2]) / bearable, Math.abs(load[0]) / squeeze);
  const limitSd = quadrature(fitted.limitError, object.grip.logSd);
  const staying = sliding * chanceOf(-Math.log(prised) / limitSd);
  if (across < LEAST_LOAD) return staying;

  // A twist is measured by the lever arm of the load, along `side`.
  const down: Vector = [0, load[1] / across, load[2] / across];
  const side: Vector = [0, down[2], -down[1]];
  const usedIfStuck = Math.min(used, Math.exp(-HALF_NORMAL_MEAN * logSd));
  const limit = ((mu * squeeze * pinch.radius) / across) * Math.sqrt(1 - usedIfStuck ** 2);
  const lever = dot(arm, side);
  const spread = leverDeviationAlong(inWorldOf(hand, side), view, object);
  const still = chanceWithin(limit, limitSd, lever, spread);
  if (still > 1 - NEGLIGIBLE) return staying * still;

  // It pivots until its centre of mass hangs within the limit, which takes a lever of (limit + drop·sin θ) / cos θ to turn it by θ.
  const drop = dot(arm, down);
  const length = quadrature(quadrature(lever, spread), drop);
  const allowed = Math.min(rules.maxTurn, rules.maxSlip / length);
  function chanceOfTurning(turn: number, towards: number): number {
    if (turn >= Math.PI / 2) return 0;
    const needed = Math.max(limit, (limit + drop * Math.sin(turn)) / Math.cos(turn));
    return chanceOf(-marginTo(needed, limitSd, towards, spread));
  }
  function chanceOfLoss(sense: number): number {
    const { turn, risk } = protocol.hasTable
      ? pivotOf(approach, pinch, down, scale(side, sense), fitted)
      : FREE;
    const grounded = risk > 0 ? risk * chanceOfTurning(Math.min(allowed, turn), sense * lever) : 0;
    return grounded + (1 - risk) * chanceOfTurning(allowed, sense * lever);
  }
  const clear = 1 - chanceOfLoss(-1) - chanceOfLoss(1);
  // As a compound pendulum of length l and radius of gyration k, let go at ψ, it pulls with 2 (1 − cos ψ) l² / (l² + k²) of its weight more.
  const gyration = varianceAlong(view.rotation[0], object.body.inertia) / object.body.mass;
  const swinging = (2 * (length - drop) * length) / (length ** 2 + gyration);
  const pushing = fitted.creep * slope + (swinging * across) / squeeze;
  const creeping = Math.log(mu / pushing) / quadrature(fitted.pivotError, object.friction.logSd);
  const survival = chanceOf(creeping) * Math.min(1, pinch.chanceOfCrest());
  return staying * (still + survival * Math.max(0, clear - still));
}

/**
 * Whether two pads bear a load. Each presses with a force F on a patch of mean radius ρ, so together they bear a force f and a
 * torque τ about the closing axis within the limit surface (f / 2μF)² + (τ / 2μFρ)² ≤ 1 of Howe and Cutkosky (1996).
 * Forces and torques are per unit of the object's mass, and in the hand's frame.
 */

import { cross, dot, subtract, type Vector } from '../../../engine/math/vector.ts';
import type { Setup } from '../model.ts';
import { LIFT } from '../protocol.ts';
import type { Fitted } from './fitted.ts';
import type { Approach } from './hold.ts';
import { chanceBetween, chanceOf, chanceWithin, HALF_NORMAL_MEAN, marginTo, quadrature } from './margins.ts';
import { inFrameOf, inWorldOf, leverDeviationAlong } from './view.ts';

/** Both pads on the object. */
export interface Pinch {
  readonly center: Vector;
  readonly width: number;
  /** The mean of the patches' mean radii. */
  readonly radius: number;
  /** The force with which their slopes push the object out, over 2F. */
  readonly wedge: Vector;
  /** The factor on the object's `squeeze`. */
  readonly strength: number;
}

/** In m/s². Less than this across the closing axis is no load. */
const LEAST_LOAD = 1e-6;

/** A chance of twisting below this is not worth following up. */
const NEGLIGIBLE = 1e-4;

/** In radians: how far the object may pivot as its −`side` sinks, and as its +`side` does. */
type Turns = [number, number];

/** It is lost if its low end is still on the ground at the end of the lift, unless its high end meets the palm first. */
function freeTurnsOf(
  { hand, object, outline }: Approach,
  { center }: Pinch,
  down: Vector,
  side: Vector,
): Turns {
  const downwards = inWorldOf(hand, down);
  const sideways = inWorldOf(hand, side);
  const ownDepth = dot(hand.position, downwards) + dot(center, down);
  const ownSide = dot(hand.position, sideways) + dot(center, side);
  let ground = 0;
  for (const corner of object.corners) ground = Math.max(ground, dot(corner, downwards) - ownDepth);
  ground += LIFT.height;

  const toPalm = center[2] - outline.palm.max[2];
  const halfPalm = (outline.palm.max[1] - outline.palm.min[1]) / 2;
  const palmRadius = quadrature(toPalm, halfPalm);
  const grounded: Turns = [Infinity, Infinity];
  const stopped: Turns = [Infinity, Infinity];
  for (const corner of object.corners) {
    const depth = dot(corner, downwards) - ownDepth;
    const out = dot(corner, sideways) - ownSide;
    const radius = quadrature(depth, out);
    if (radius > ground) {
      const sinking = Number(out > 0);
      grounded[sinking] = Math.min(grounded[sinking], Math.acos(depth / radius) - Math.acos(ground / radius));
    }
    if (radius > palmRadius) {
      // As +`side` sinks, the object turns from +y towards +z, which brings what lies along −y to the palm.
      const sense = Number(depth * down[1] + out * side[1] < 0);
      const fromPalm = Math.acos(-(depth * down[2] + out * side[2]) / radius) - Math.atan2(halfPalm, toPalm);
      stopped[sense] = Math.min(stopped[sense], fromPalm);
    }
  }
  return [
    stopped[0] < grounded[0] ? Infinity : grounded[0],
    stopped[1] < grounded[1] ? Infinity : grounded[1],
  ];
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
  const { wedge } = pinch;
  const mu = object.friction.median;
  const squeeze = 2 * pinch.strength * object.squeeze.median;
  if (!(squeeze > 0)) return 0;

  const across = quadrature(load[1], load[2]);
  const wedged = quadrature(wedge[1], wedge[2]);
  const used = quadrature(wedge[1] + load[1] / squeeze, wedge[2] + load[2] / squeeze) / mu;
  const logSd = quadrature(
    fitted.limitError,
    across / squeeze > wedged ? object.grip.logSd : object.friction.logSd,
  );
  const sliding = chanceOf(-Math.log(used) / logSd);

  // About the other two axes, the pads bear a torque by friction across the width, and by pressing with their edges.
  const arm = subtract(inFrameOf(hand, object.centerOfMass), pinch.center);
  const torque = cross(arm, load);
  const bearable = (squeeze * (mu * pinch.width + gripper.pad.length)) / 2;
  const prised = Math.max(quadrature(torque[1], torque[2]) / bearable, Math.abs(load[0]) / squeeze);
  const psense = chanceOf(-Math.log(prised) / quadrature(fitted.limitError, object.grip.logSd));
  if (across < LEAST_LOAD) return sliding * psense;

  // A twist is measured by the lever arm of the load, along `side`.
  const down: Vector = [0, load[1] / across, load[2] / across];
  const side: Vector = [0, down[2], -down[1]];
  const usedIfStuck = Math.min(used, Math.exp(-HALF_NORMAL_MEAN * logSd));
  const limit = ((mu * squeeze * pinch.radius) / across) * Math.sqrt(1 - usedIfStuck ** 2);
  const limitSd = quadrature(fitted.limitError, object.grip.logSd);
  const lever = dot(arm, side);
  const spread = leverDeviationAlong(inWorldOf(hand, side), view, object);
  const still = chanceWithin(limit, limitSd, lever, spread);
  if (still > 1 - NEGLIGIBLE) return sliding * psense * still;

  // It pivots until its centre of mass hangs within the limit, which takes a lever of (limit + drop·sin θ) / cos θ to turn it by θ.
  const drop = dot(arm, down);
  const length = quadrature(quadrature(lever, spread), drop);
  const allowed = Math.min(rules.maxTurn, rules.maxSlip / length);
  const turns: Turns = protocol.hasTable ? freeTurnsOf(approach, pinch, down, side) : [Infinity, Infinity];
  function marginOfTurn(turn: number, towards: number): number {
    if (turn >= Math.PI / 2) return Infinity;
    return marginTo(
      Math.max(limit, (limit + drop * Math.sin(turn)) / Math.cos(turn)),
      limitSd,
      towards,
      spread,
    );
  }
  const clear = chanceBetween(
    marginOfTurn(Math.min(allowed, turns[0]), -lever),
    marginOfTurn(Math.min(allowed, turns[1]), lever),
  );
  // A pendulum let go at ψ pulls with 3 − 2 cos ψ times its weight, and its slopes come round under the pads until they push with the load.
  const pendulum = 3 - (2 * drop) / length;
  const swinging = ((fitted.swing * pendulum * across) / squeeze + wedged) / mu;
  const survival = chanceOf(-Math.log(swinging) / quadrature(fitted.pivotError, object.grip.logSd));
  return sliding * psense * (still + survival * Math.max(0, clear - still));
}

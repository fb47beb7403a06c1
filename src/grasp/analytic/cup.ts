/**
 * The margins of a suction cup, by the rules of engine/physics/grasp/suction.ts. Its lip must reach the object all round without
 * being stretched. With a vacuum F and a pull P it then bears a peeling torque of (F − P)·r, and a shear of μ(F − P).
 */

import { transformPoint } from '../../../engine/math/pose.ts';
import { add, cross, scale, subtract, type Vector } from '../../../engine/math/vector.ts';
import { MAX_INITIAL_DEPTH } from '../../../engine/physics/grasp/classifier.ts';
import type { Cup } from '../gripper.ts';
import type { Setup } from '../model.ts';
import type { Fitted } from './fitted.ts';
import { type Approach, type Hold, NO_HOLD } from './hold.ts';
import { chanceOf, chanceWithin, HALF_NORMAL_MEAN, HORIZON, quadrature } from './margins.ts';
import { FACING, type Seat, sealOn, seatAt } from './seat.ts';
import { Points } from './surface-tree.ts';
import { covarianceBetween, inFrameOf, inWorldOf, leverDeviationAlong, type Solid } from './view.ts';

const near = new Points();

/** Of the gathered points, the one on which the cup's axis lands: near it, in front, and square to it. It is −1 if none faces it. */
function landingAmong({ count, x, y, z, nz }: Points, spacing: number): number {
  let landing = -1;
  let least = Infinity;
  for (let i = 0; i < count; i++) {
    const cost = quadrature(x[i], y[i]) + z[i] / 2 + 2 * spacing * nz[i];
    if (nz[i] > FACING || cost >= least) continue;
    landing = i;
    least = cost;
  }
  return landing;
}

export class SuctionCup {
  /** By mode of a body, and then by point of its surface. */
  private readonly seats = new Map<Solid, (Seat | undefined)[]>();

  constructor(
    private readonly setup: Setup,
    private readonly cup: Cup,
    private readonly fitted: Fitted,
  ) {}

  holdOf(approach: Approach): Hold {
    const { setup, cup } = this;
    const { radius, travel } = cup;
    const { object, view, tolerance } = approach;
    const { surface } = object;
    const { 0: sx, 1: sy, 2: sz } = view.deviations;
    // The cup is solid up to its face, and the lip reaches on from there.
    const face = setup.gripper.padDistance - travel;
    const reach = face + 2 * travel;
    // If it is aimed beside the object, only an error of more than its radius brings it on.
    const half = Math.max(surface.spacing, HORIZON * Math.max(sx, sy) - radius);
    surface.gather(
      view,
      {
        min: [-half, -half, face - setup.protocol.approach - radius],
        max: [half, half, reach + HORIZON * sz],
      },
      near,
    );
    const landing = landingAmong(near, surface.spacing);
    if (landing < 0) return NO_HOLD;
    const seat = this.seatOf(approach, near.index[landing]);
    const { chance, shallowest, deepest } = sealOn(seat, radius, view.rotation, near, landing);
    const slack = reach - deepest;
    // An error across the cup changes the depth under it by the surface's slope.
    const slid = ((deepest - shallowest) / (2 * radius)) * Math.max(sx, sy);
    const capture = chance * chanceOf(slack / quadrature(sz, slid));

    const pressed = Math.min(tolerance, setup.protocol.approach + MAX_INITIAL_DEPTH);
    const center: Vector = [0, 0, (deepest + shallowest) / 2];
    let friction = 1;
    for (const load of approach.loads)
      friction = Math.min(friction, this.chanceOfBearing(approach, center, load));
    return {
      clearance: chanceOf((shallowest - face + pressed) / sz),
      capture,
      friction,
      slack: Math.max(0, slack),
      closing: NO_HOLD.closing,
    };
  }

  private seatOf({ hand, object }: Approach, index: number): Seat {
    let seats = this.seats.get(object);
    if (!seats) {
      seats = new Array(object.surface.size);
      this.seats.set(object, seats);
    }
    const known = seats[index];
    if (known) return known;
    const place = object.surface.pointAt(index);
    const pads = transformPoint(object, place.point);
    const position = add(pads, scale(inWorldOf(object, place.normal), this.setup.gripper.padDistance));
    const covariance = covarianceBetween({ ...hand, pads, position }, object);
    seats[index] = seatAt(object, place, covariance, this.cup, this.fitted);
    return seats[index];
  }

  /** That the object is neither pulled off, nor peeled off, nor slides or spins on the lip. */
  private chanceOfBearing({ hand, object, view }: Approach, center: Vector, load: Vector): number {
    // All forces are per unit of the object's mass.
    const [vacuum, mu] = [object.squeeze.median, object.friction.median];
    const vacuumSd = quadrature(this.fitted.limitError, object.squeeze.logSd);
    const pulling = load[2] > 0 ? chanceOf(Math.log(vacuum / load[2]) / vacuumSd) : 1;
    // Given that it is not pulled off, a standard deviation or so is left to press with.
    const pressing = Math.max(vacuum - load[2], vacuum * Math.min(vacuumSd, 1) * HALF_NORMAL_MEAN);
    const logSd = (vacuumSd * vacuum) / Math.max(pressing, vacuum / 2);

    const torque = cross(subtract(inFrameOf(hand, object.centerOfMass), center), load);
    const sx = leverDeviationAlong(hand.axes[0], view, object);
    const sy = leverDeviationAlong(hand.axes[1], view, object);
    const sz = leverDeviationAlong(hand.axes[2], view, object);
    // The peeling torque is a vector. The lesser of its two deviations counts as part of its length.
    const aboutX = quadrature(sy * load[2], sz * load[1]);
    const aboutY = quadrature(sx * load[2], sz * load[0]);
    const peel = quadrature(quadrature(torque[0], torque[1]), Math.min(aboutX, aboutY));
    const peelLimit = pressing * this.cup.radius;
    const peeling = chanceWithin(peelLimit, logSd, peel, Math.max(aboutX, aboutY));

    const frictionSd = quadrature(logSd, object.friction.logSd);
    const spin = quadrature(torque[2], quadrature(sx * load[1], sy * load[0])) / this.cup.radius;
    const used = quadrature(quadrature(load[0], load[1]), spin) / (mu * pressing);
    return pulling * peeling * chanceOf(-Math.log(used) / frictionSd);
  }
}

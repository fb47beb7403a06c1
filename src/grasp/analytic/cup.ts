/**
 * The margins of a suction cup, by the rules of engine/physics/grasp/suction.ts. Its lip must reach the object all round without
 * being stretched. With a vacuum F and a pull P it then bears a peeling torque of (F − P)·r, and a shear of μ(F − P).
 */

import { cross, subtract, type Vector } from '../../../engine/math/vector.ts';
import { MAX_INITIAL_DEPTH } from '../../../engine/physics/grasp/classifier.ts';
import { MAX_STRAIN } from '../../../engine/physics/grasp/suction.ts';
import type { Bounds } from '../../../spherepack/mesh.ts';
import type { Cup } from '../gripper.ts';
import type { Setup } from '../model.ts';
import type { Fitted } from './fitted.ts';
import { type Approach, type Hold, NO_HOLD } from './hold.ts';
import { chanceBetween, chanceOf, chanceWithin, HALF_NORMAL_MEAN, HORIZON, quadrature } from './margins.ts';
import { ANY_WAY, Points } from './surface-tree.ts';
import { inFrameOf, leverDeviationAlong } from './view.ts';

/** About the cup's axis, from +x. */
const SECTORS = 8;
const ANGLE = (2 * Math.PI) / SECTORS;
const COSINES = Float64Array.from({ length: SECTORS }, (_, k) => Math.cos(k * ANGLE));
const SINES = Float64Array.from({ length: SECTORS }, (_, k) => Math.sin(k * ANGLE));
const HALF_SECTOR = Math.tan(ANGLE / 2);

function sectorOf(x: number, y: number): number {
  if (Math.abs(y) < HALF_SECTOR * Math.abs(x)) return x > 0 ? 0 : 4;
  if (Math.abs(x) < HALF_SECTOR * Math.abs(y)) return y > 0 ? 2 : 6;
  return y > 0 ? (x > 0 ? 1 : 3) : x > 0 ? 7 : 5;
}

/** The lip leaks where it climbs more steeply than this. */
const MAX_SLOPE = Math.sqrt((1 + MAX_STRAIN) ** 2 - 1);

/** A point whose normal has more than this along the approach is on the object's far side. */
const FAR_SIDE = 0.5;

/** The depth at which the cup first meets the gathered points, as a disc of that radius. */
function firstDepthOf(points: Points, radius: number): number {
  let first = Infinity;
  for (let i = 0; i < points.count; i++)
    if (points.z[i] < first && points.x[i] ** 2 + points.y[i] ** 2 < radius * radius) first = points.z[i];
  return first;
}

/** In spacings: how far out along a point's normal the surface is looked for, within what radius, and how much deeper it may lie. */
const PROBE = { out: 1.4, radius: 1.2, deeper: 0.5 };

/**
 * Whether the surface goes on in front of a steep point, which is then no edge: it is behind a wall, or in a crack or a fold that
 * the lip bridges. A point is level if its normal has less than `steep` along the approach.
 */
function isCovered(points: Points, steepPoint: number, spacing: number, steep: number): boolean {
  const out = (PROBE.out * spacing) / (quadrature(points.nx[steepPoint], points.ny[steepPoint]) || 1);
  const x = points.x[steepPoint] + out * points.nx[steepPoint];
  const y = points.y[steepPoint] + out * points.ny[steepPoint];
  const z = points.z[steepPoint] + PROBE.deeper * spacing;
  for (let i = 0; i < points.count; i++) {
    if (points.z[i] > z || points.nz[i] > steep) continue;
    if ((points.x[i] - x) ** 2 + (points.y[i] - y) ** 2 < (PROBE.radius * spacing) ** 2) return true;
  }
  return false;
}

export class SuctionCup {
  private readonly near = new Points();
  /** By sector: the depth of the surface under the lip, how far from the lip that was seen, and how far out the surface ends. */
  private readonly depths = new Float64Array(SECTORS);
  private readonly misses = new Float64Array(SECTORS);
  private readonly edges = new Float64Array(SECTORS);

  constructor(
    private readonly setup: Setup,
    private readonly cup: Cup,
    private readonly fitted: Fitted,
  ) {}

  holdOf(approach: Approach): Hold {
    const { setup, cup, fitted, depths, edges } = this;
    const [{ radius, travel }, { object, view, tolerance }] = [cup, approach];
    const [{ surface }, [sx, sy, sz]] = [object, view.deviations];
    // The cup is solid up to its face, and the lip reaches on from there.
    const face = setup.gripper.padDistance - travel;
    const [start, reach] = [face - setup.protocol.approach, face + 2 * travel];
    const [alongX, alongY] = [
      radius + surface.spacing + HORIZON * sx,
      radius + surface.spacing + HORIZON * sy,
    ];
    const region: Bounds = {
      min: [-alongX, -alongY, start - radius],
      max: [alongX, alongY, reach + HORIZON * sz],
    };
    surface.gather(view, region, ANY_WAY, this.near);
    const first = firstDepthOf(this.near, radius);
    if (first === Infinity) return NO_HOLD;
    this.survey(surface.spacing, first + 2 * travel);

    let [deepest, shallowest, steepest, seen] = [-Infinity, first, 0, 0];
    for (let k = 0; k < SECTORS; k++) {
      if (depths[k] === Infinity) continue;
      seen++;
      deepest = Math.max(deepest, depths[k]);
      shallowest = Math.min(shallowest, depths[k]);
      const step = Math.abs(depths[k] - depths[(k + 1) % SECTORS]);
      if (step < Infinity) steepest = Math.max(steepest, step);
    }
    if (seen < SECTORS / 2) return NO_HOLD;
    const chord = 2 * radius * Math.sin(ANGLE / 2);
    // An error across the cup changes the depth under it by the surface's slope.
    const slid = (steepest / chord) * Math.max(sx, sy);
    const unevenness = Math.min(
      2 * travel - (deepest - shallowest),
      ((MAX_SLOPE * chord - steepest) * (2 * radius)) / chord,
    );
    const onFace = (k: number): number => {
      const deviation = quadrature(sx * COSINES[k], sy * SINES[k]);
      return chanceBetween((edges[k] - radius) / deviation, (edges[k + SECTORS / 2] - radius) / deviation);
    };
    // Edges at right angles are independent. One straight edge shows in both of the diagonal pair, so the better pair counts.
    const [a, b, c, d] = [onFace(0), onFace(1), onFace(2), onFace(3)];
    const capture =
      Math.min(Math.max(a * c, b * d), a, b, c, d) *
      chanceOf((reach - deepest) / quadrature(sz, slid)) *
      chanceOf(unevenness / quadrature(fitted.lengthError, fitted.sealChange * slid));

    const pressed = Math.min(tolerance, setup.protocol.approach + MAX_INITIAL_DEPTH);
    const center: Vector = [0, 0, (deepest + shallowest) / 2];
    let friction = 1;
    for (const load of approach.loads)
      friction = Math.min(friction, this.chanceOfBearing(approach, center, load));
    return {
      clearance: chanceOf((first - face + pressed) / sz),
      capture,
      friction,
      slack: Math.max(0, reach - deepest),
      closing: [],
    };
  }

  /** Fills in the sectors from the gathered points, down to a depth. */
  private survey(spacing: number, limit: number): void {
    const points = this.near;
    const { depths, misses, edges } = this;
    const { radius } = this.cup;
    const steep = -Math.cos(this.fitted.sealSlope);
    depths.fill(Infinity);
    misses.fill(2 * spacing);
    edges.fill(Infinity);
    for (let i = 0; i < points.count; i++) {
      const nz = points.nz[i];
      const z = points.z[i];
      if (nz > FAR_SIDE || z > limit + spacing) continue;
      const x = points.x[i];
      const y = points.y[i];
      const k = sectorOf(x, y);
      const isNearerEdge = (nz > steep || z > limit) && quadrature(x, y) < edges[k];
      if (isNearerEdge && !isCovered(points, i, spacing, steep)) edges[k] = quadrature(x, y);
      if (nz > steep) continue;
      const dx = radius * COSINES[k] - x;
      const dy = radius * SINES[k] - y;
      const miss = quadrature(dx, dy);
      if (miss >= misses[k]) continue;
      misses[k] = miss;
      depths[k] = z - (dx * points.nx[i] + dy * points.ny[i]) / nz;
    }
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

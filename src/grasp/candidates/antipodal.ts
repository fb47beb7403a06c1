/**
 * Candidates for two jaws: pairs of surface points that face each other within the friction cone (Nguyen 1988), each
 * approached from the side, and at the opening, that leave the hand the most room.
 */

import { composePoses, rotationOfAxes } from '../../../engine/math/pose.ts';
import {
  add,
  cross,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
} from '../../../engine/math/vector.ts';
import { centerOfMassOf } from '../../../engine/world.ts';
import { frameAbout, lowDiscrepancyPoint, type SurfacePoint } from '../../../spherepack/geometry/samples.ts';
import { inPlannersFrame } from '../gripper.ts';
import type { Grasp } from '../poses.ts';
import { BEST_GRADE, type HandFrame, MARGINS, NO_MARGIN } from './clearance.ts';
import { type Graded, roomiest, type Scene, surfaceInWorld } from './search.ts';

/** The narrowest cone that is searched, for an object with less friction than this. */
const MIN_FRICTION = 0.3;
/** The widest grasp, as a fraction of the stroke. */
const MAX_WIDTH = 0.95;
/** The directions of approach about a closing axis. They are visited at a stride, so that the first free one is no borderline case. */
const DIRECTIONS = { count: 12, stride: 5 };
/** Fractions of a pad's length by which the hand may stay back, to take a flat object with its fingertips. */
const RETREATS = [0, 0.2, 0.4];

/** In metres. Openings are multiples of this, so that the hand has few postures. */
const OPENING_STEP = 0.001;
/** Each pad comes in this many times a margin's least room from the object, besides the room for errors. */
const PAD_ROOM = 4;

/**
 * Room from the rest of the object counts only up to this grade. A brush with it is often harmless, and more would leave only
 * one kind of grasp, such as a mug's rim without its handle.
 */
const OWN_GRADE = 2;

/** Of a line contact across a pad, over the pad's length. */
const MEAN_RADIUS = 0.25;

/** Two points that the pads can press on. */
interface Pinch {
  readonly middle: Vector;
  readonly axis: Vector;
  readonly width: number;
  /** By grade: the least opening that leaves the pads that margin from the object. */
  readonly openings: readonly number[];
}

/** A hand that clears everything by the margin of this grade. */
interface Fit {
  readonly pinch: Pinch;
  readonly hand: HandFrame;
  readonly opening: number;
  readonly grade: number;
}

const roundedUp = (opening: number): number => Math.ceil(opening / OPENING_STEP) / (1 / OPENING_STEP);

class JawSearch {
  private readonly surface: ReturnType<typeof surfaceInWorld>;
  private readonly minCosine: number;

  constructor(
    private readonly scene: Scene,
    private readonly object: number,
  ) {
    this.surface = surfaceInWorld(scene, object);
    const { friction = 0.5 } = scene.model.nominal[object];
    this.minCosine = Math.cos(Math.atan(Math.max(MIN_FRICTION, friction)));
  }

  /** The best grasp with a pad on one point of the surface. */
  graspAt(index: number): Graded | undefined {
    let best: Fit | undefined;
    search: for (const pinch of this.pinchesAt(this.surface.pointAt(index))) {
      for (const approach of this.approachesTo(pinch, index)) {
        const fit = this.fitOf(pinch, approach, best ? best.grade + 1 : 0);
        best = fit ?? best;
        if (best?.grade === BEST_GRADE) break search;
      }
    }
    if (!best) return undefined;
    const { pinch, hand, opening, grade } = best;
    const jaws = { position: hand.position, orientation: rotationOfAxes(...hand.axes) };
    const grasp = { ...composePoses(jaws, inPlannersFrame(this.scene.setup.gripper)), opening };
    return { grasp, grade, overload: this.overloadOf(pinch) };
  }

  /** The weight's torque about the closing axis, over the 2μFρ that two pads of mean radius ρ can bear. */
  private overloadOf({ middle, axis }: Pinch): number {
    const { setup, model } = this.scene;
    const body = model.nominal[this.object];
    const torque = dot(
      cross(subtract(centerOfMassOf(body), middle), scale(setup.protocol.gravity, body.mass)),
      axis,
    );
    const radius = MEAN_RADIUS * setup.gripper.pad.length;
    return (
      Math.abs(torque) / (2 * Math.max(MIN_FRICTION, body.friction ?? 0.5) * model.waiting().force * radius)
    );
  }

  /**
   * Along the normal; and level, since a finger that is lower than the other would meet the ground beside a thin object.
   * Each goes to the other side of the wall, and then across all that the jaws can span, such as both sides of a loop.
   */
  private *pinchesAt({ point, normal }: SurfacePoint): Generator<Pinch> {
    const { gripper, protocol } = this.scene.setup;
    const level = normalize(subtract(normal, scale(protocol.up, dot(normal, protocol.up))));
    const cosine = dot(level, normal);
    for (const axis of cosine >= this.minCosine && cosine < 1 - 1e-6 ? [normal, level] : [normal]) {
      const exits = this.surface.exitsOf(point, scale(axis, -1), MAX_WIDTH * gripper.stroke);
      for (const exit of exits.filter((_, i) => i === 0 || i === exits.length - 1))
        if (-dot(exit.normal, axis) >= this.minCosine)
          yield this.pinchOf(scale(add(point, exit.point), 0.5), axis, exit.distance);
    }
  }

  private pinchOf(middle: Vector, axis: Vector, width: number): Pinch {
    const { setup, clutter } = this.scene;
    const deviation = clutter.deviation(this.object, axis);
    const openings = MARGINS.map(({ least, deviations }) =>
      Math.min(setup.gripper.stroke, roundedUp(width + 2 * (PAD_ROOM * least + deviations * deviation))),
    );
    return { middle, axis, width, openings };
  }

  /** Evenly round the axis, from a start that differs between points. The last is the steepest, which fits a tote best. */
  private *approachesTo({ axis }: Pinch, index: number): Generator<Vector> {
    const { up } = this.scene.setup.protocol;
    const sideways = cross(axis, up);
    const across = norm(sideways) > 1e-6 ? normalize(sideways) : frameAbout(axis)[0];
    const down = cross(axis, across);
    const { count, stride } = DIRECTIONS;
    const start = lowDiscrepancyPoint(index)[1];
    for (let i = 0; i < count; i++) {
      const angle = 2 * Math.PI * ((i * stride) / count + start);
      const [cosine, sine] = [Math.cos(angle), Math.sin(angle)];
      yield [
        cosine * down[0] + sine * across[0],
        cosine * down[1] + sine * across[1],
        cosine * down[2] + sine * across[2],
      ];
    }
    yield down;
  }

  /** As deep as the hand fits at all, and there with the widest margin, if that has at least the grade `wanted`. */
  private fitOf(pinch: Pinch, approach: Vector, wanted: number): Fit | undefined {
    const { setup, clutter, volumes } = this.scene;
    const { padDistance, pad } = setup.gripper;
    const axes = [pinch.axis, cross(approach, pinch.axis), approach] as const;
    function place(retreat: number): HandFrame {
      const hand = {
        position: add(pinch.middle, scale(approach, -padDistance - retreat * pad.length)),
        axes,
      };
      clutter.placeHand(hand);
      return hand;
    }
    // What blocks the hand farthest back blocks it all the way.
    place(RETREATS[RETREATS.length - 1]);
    if (!clutter.clearsOthers(volumes.approaching(pinch.openings[wanted]), MARGINS[wanted], this.object))
      return undefined;
    for (const retreat of RETREATS) {
      const hand = place(retreat);
      if (!this.openingsFor(pinch, 0).some((opening) => this.isFree(pinch, opening, 0))) continue;
      let fit: Fit | undefined;
      for (let grade = wanted; grade <= BEST_GRADE; grade++) {
        const opening = this.openingsFor(pinch, grade).findLast((own) => this.isFree(pinch, own, grade));
        if (opening === undefined) break;
        fit = { pinch, hand, opening, grade };
      }
      return fit;
    }
    return undefined;
  }

  private openingsFor({ openings }: Pinch, grade: number): number[] {
    return openings.filter((opening, i) => i === grade || (i > grade && opening > openings[i - 1]));
  }

  /** Whether the hand, where it has been placed, comes in with a grade's margin, and closes on the object alone. */
  private isFree({ width }: Pinch, opening: number, grade: number): boolean {
    const [{ clutter, volumes }, { object }] = [this.scene, this];
    const boxes = volumes.approaching(opening);
    return (
      clutter.clearsOthers(boxes, MARGINS[grade], object) &&
      clutter.clearsObject(boxes, MARGINS[Math.min(grade, OWN_GRADE)], object, (opening - width) / 4) &&
      clutter.clearsOthers(volumes.closing(opening, roundedUp(width)), NO_MARGIN, object)
    );
  }
}

/** Up to `count` poses of the hand's base, in the world, with their openings. They are the same every time. */
export function antipodalGrasps(count: number, scene: Scene, object: number): Grasp[] {
  const search = new JawSearch(scene, object);
  return roomiest(count, (index) => search.graspAt(index));
}

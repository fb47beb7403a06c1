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

/** Two points that the pads can press on. */
interface Pinch {
  readonly middle: Vector;
  readonly axis: Vector;
  readonly width: number;
}

/** A hand that clears everything by the margin of this grade. */
interface Fit {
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
        const fit = this.fitOf(pinch, approach);
        if (fit && fit.grade > (best?.grade ?? -1)) best = fit;
        if (best?.grade === BEST_GRADE) break search;
      }
    }
    if (!best) return undefined;
    const { hand, opening, grade } = best;
    const jaws = { position: hand.position, orientation: rotationOfAxes(...hand.axes) };
    return { grasp: { ...composePoses(jaws, inPlannersFrame(this.scene.setup.gripper)), opening }, grade };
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
          yield { middle: scale(add(point, exit.point), 0.5), axis, width: exit.distance };
    }
  }

  /** Evenly round the axis, from a start that differs between points. The last is the steepest, which fits a tote best. */
  private approachesTo({ axis }: Pinch, index: number): Vector[] {
    const { up } = this.scene.setup.protocol;
    const sideways = cross(axis, up);
    const across = norm(sideways) > 1e-6 ? normalize(sideways) : frameAbout(axis)[0];
    const down = cross(axis, across);
    const { count, stride } = DIRECTIONS;
    const around = Array.from({ length: count }, (_, i) => {
      const angle = 2 * Math.PI * ((i * stride) / count + lowDiscrepancyPoint(index)[1]);
      return add(scale(down, Math.cos(angle)), scale(across, Math.sin(angle)));
    });
    return [...around, down];
  }

  /** As deep as the hand fits at all, and there with the widest margin. */
  private fitOf(pinch: Pinch, approach: Vector): Fit | undefined {
    const { padDistance, pad, stroke } = this.scene.setup.gripper;
    const deviation = this.scene.clutter.deviation(this.object, pinch.axis);
    const openings = MARGINS.map(({ least, deviations }) =>
      Math.min(stroke, roundedUp(pinch.width + 2 * (PAD_ROOM * least + deviations * deviation))),
    );
    const axes = [pinch.axis, cross(approach, pinch.axis), approach] as const;
    for (const retreat of RETREATS) {
      const hand = {
        position: subtract(pinch.middle, scale(approach, padDistance + retreat * pad.length)),
        axes,
      };
      let fit: Fit | undefined;
      for (let grade = 0; grade <= BEST_GRADE; grade++) {
        const opening = this.openingFor(hand, pinch, grade, openings.slice(grade));
        if (opening === undefined) break;
        fit = { hand, opening, grade };
      }
      if (fit) return fit;
    }
    return undefined;
  }

  /** The widest of some rising openings at which the hand clears everything by a grade's margin, and closes on the object alone. */
  private openingFor(
    hand: HandFrame,
    { width }: Pinch,
    grade: number,
    openings: readonly number[],
  ): number | undefined {
    const [{ clutter, volumes }, { object }, margin] = [this.scene, this, MARGINS[grade]];
    const distinct = [...new Set(openings)];
    const blocked = distinct.findIndex(
      (opening) => !clutter.clearsOthers(hand, volumes.approaching(opening), margin, object),
    );
    return distinct
      .slice(0, blocked < 0 ? undefined : blocked)
      .findLast(
        (opening) =>
          clutter.clearsObject(hand, volumes.approaching(opening), margin, object, (opening - width) / 4) &&
          clutter.clearsOthers(hand, volumes.closing(opening, roundedUp(width)), NO_MARGIN, object),
      );
  }
}

/** Up to `count` poses of the hand's base, in the world, with their openings. They are the same every time. */
export function antipodalGrasps(count: number, scene: Scene, object: number): Grasp[] {
  const search = new JawSearch(scene, object);
  return roomiest(count, (index) => search.graspAt(index));
}

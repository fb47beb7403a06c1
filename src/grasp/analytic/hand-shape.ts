/** A hand as a few boxes and corners, in the planners' frame: +z approaches, and x closes. */

import { transformPoint } from '../../../engine/math/pose.ts';
import type { Vector } from '../../../engine/math/vector.ts';
import { memoized } from '../../../engine/memo.ts';
import { posed } from '../../../scene/models/assembly.ts';
import { hullVertices } from '../../../spherepack/collision/hull.ts';
import { type Bounds, boundsOf, pointsOf } from '../../../spherepack/mesh.ts';
import { meshOf } from '../candidates/surface.ts';
import { type Gripper, inPlannersFrame } from '../gripper.ts';

/** The hand at one opening. */
export interface Outline {
  /** The ends of the fingers, on the sides of −x and +x. A suction cup has none. */
  readonly tips: readonly Bounds[];
  /** The rest. */
  readonly others: readonly Bounds[];
  /** The foremost of those that is not of a finger. */
  readonly palm: Bounds;
  /** In threes: the points by which it can touch a plane. */
  readonly corners: Float64Array;
  readonly bounds: Bounds;
}

/** In metres: the multiples of the opening at which the fingers are posed, to which they are slid from there, and for their force. */
const STEPS = { posed: 0.008, slid: 0.0005, force: 0.002 };

const SIDES = [-1, 1];

const NO_PALM: Bounds = { min: [0, 0, -Infinity], max: [0, 0, -Infinity] };

/** In metres: how far a part may reach beyond the corners that stand for it. */
const HULL_TOLERANCE = 0.0003;

const outermostOf = (points: readonly Vector[]): Vector[] =>
  points.length > 0 ? hullVertices(points, HULL_TOLERANCE) : [];

const boundsAround = (points: readonly Vector[]): Bounds => boundsOf(Float64Array.from(points.flat()));

/** In metres. */
const ROUNDING = 1e-6;

const contains = (outer: Bounds, inner: Bounds): boolean =>
  outer.min.every((least, k) => Math.max(least - inner.min[k], inner.max[k] - outer.max[k]) < ROUNDING);

const slid = ([x, y, z]: Vector, by: number): Vector => [x + by, y, z];
const slidBox = ({ min, max }: Bounds, by: number): Bounds => ({ min: slid(min, by), max: slid(max, by) });

/** One finger, or all that is not of a finger. */
interface Member {
  readonly boxes: readonly Bounds[];
  readonly corners: readonly Vector[];
}

export class HandShape {
  /** By part: −1 or 1 for the side of its finger, and otherwise 0. */
  private readonly sides: readonly number[];
  /** The index of the part that touches what is gripped. */
  readonly pad: number;
  private readonly hulls: readonly (readonly Vector[])[];
  private readonly palm: Member;
  /** By step. */
  private readonly forces: number[] = [];
  private readonly outlines: Outline[] = [];
  private readonly fingers = new Map<number, readonly Member[]>();

  constructor(private readonly gripper: Gripper) {
    const { assembly, fingers, cup, stroke, padDistance } = gripper;
    this.hulls = assembly.bodies.map(({ shape, collides }) =>
      collides ? outermostOf(pointsOf(meshOf(shape.shape, [1, 1, 1]))) : [],
    );
    const open = this.partsAt(stroke);
    const middleOf = (finger: number): number => {
      const { min, max } = boundsAround(open.filter((_, part) => fingers[part] === finger).flat());
      return min[0] + max[0];
    };
    this.sides = fingers.map((finger) => (finger > 0 ? Math.sign(middleOf(finger)) || 0 : 0));

    const ofPalm = open.filter(({ length }, part) => length > 0 && this.sides[part] === 0);
    const boxes = ofPalm.map(boundsAround);
    this.palm = {
      boxes: boxes.filter(
        (box, i) =>
          !boxes.some((other, j) => j !== i && contains(other, box) && (j < i || !contains(box, other))),
      ),
      corners: outermostOf(ofPalm.flat()),
    };

    const gaps = this.partsAt(0).map((points, part) => {
      if (points.length === 0 || this.sides[part] <= 0) return Infinity;
      const { min, max } = boundsAround(points);
      return min[0] + Math.max(0, min[2] - padDistance, padDistance - max[2]);
    });
    this.pad = cup?.body ?? gaps.indexOf(Math.min(...gaps));
  }

  /** A single finger that closes against the palm is no pair. */
  get hasTwoJaws(): boolean {
    return SIDES.every((side) => this.sides.includes(side));
  }

  at(opening: number): Outline {
    const step = Math.round(opening / STEPS.slid);
    this.outlines[step] ??= this.outlineAt(step * STEPS.slid);
    return this.outlines[step];
  }

  /** In newtons, where the hand's actuators decide the force of a finger on an object of a width; and otherwise 1. */
  strengthAt(width: number): number {
    const step = Math.max(1, Math.round(width / STEPS.force));
    this.forces[step] ??= this.gripper.forceAt?.(step * STEPS.force) ?? 1;
    return this.forces[step];
  }

  private outlineAt(opening: number): Outline {
    const { palm, gripper } = this;
    const posedAt = Math.min(gripper.stroke, Math.round(opening / STEPS.posed) * STEPS.posed);
    const fingers = gripper.cup ? [] : (this.fingers.get(posedAt) ?? this.fingersAt(posedAt));
    const shifts = SIDES.map((side) => (side * (opening - posedAt)) / 2);
    const boxes = fingers.map((finger, i) => finger.boxes.map((box) => slidBox(box, shifts[i])));
    const ofFingers = fingers.flatMap((finger, i) => finger.corners.map((corner) => slid(corner, shifts[i])));
    const corners = Float64Array.from([...palm.corners, ...ofFingers].flat());
    return {
      tips: boxes.map(([tip]) => tip),
      others: [...palm.boxes, ...boxes.flatMap(([, ...rest]) => rest)],
      palm: palm.boxes.reduce((front, box) => (box.max[2] > front.max[2] ? box : front), NO_PALM),
      corners,
      bounds: boundsOf(corners),
    };
  }

  private partsAt(opening: number): Vector[][] {
    const { gripper } = this;
    const { coordinates } = gripper.postureOf({ opening });
    return posed(gripper.assembly, coordinates, inPlannersFrame(gripper)).bodies.map((part, i) =>
      this.hulls[i].map((point) => transformPoint(part, point)),
    );
  }

  /** Each has its tip's box, and another if the rest of it reaches farther outwards. */
  private fingersAt(opening: number): readonly Member[] {
    const parts = this.partsAt(opening);
    const fingers = SIDES.map((side): Member => {
      const points = parts.filter((_, part) => this.sides[part] === side).flat();
      const whole = boundsAround(points);
      const heel = whole.max[2] - this.gripper.pad.length;
      const end = boundsAround(points.filter(([, , z]) => z > heel));
      const [from, to] = side < 0 ? [whole.min[0], end.max[0]] : [end.min[0], whole.max[0]];
      const tip: Bounds = { min: [end.min[0], end.min[1], Math.min(heel, whole.min[2])], max: end.max };
      const rest: Bounds = { min: [from, whole.min[1], tip.min[2]], max: [to, whole.max[1], heel] };
      const boxes = contains(tip, rest)
        ? [tip]
        : [{ ...tip, min: [tip.min[0], tip.min[1], heel] as const }, rest];
      return { boxes, corners: outermostOf(points) };
    });
    this.fingers.set(opening, fingers);
    return fingers;
  }
}

/** A prepared task keeps it between its queries. */
export const handShapeOf = memoized((gripper: Gripper) => new HandShape(gripper));

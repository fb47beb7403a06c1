/**
 * Whether a hand can reach a pose among a task's bodies, with room for the errors of their poses and its own. The hand is the
 * bounding boxes of its parts. Poses are in the world, and those of the planners' frame: +z approaches, and x closes.
 */

import { invertPose, type Pose, transformPoint } from '../../../engine/math/pose.ts';
import { rotate } from '../../../engine/math/rotation.ts';
import {
  add,
  dot,
  type Matrix3,
  scale,
  subtract,
  times,
  transform,
  type Vector,
} from '../../../engine/math/vector.ts';
import { startingPose } from '../../../engine/world.ts';
import { posed } from '../../../scene/models/assembly.ts';
import { boxMesh } from '../../../spherepack/geometry/primitives.ts';
import { type Bounds, boundsOf, centerOf, pointsOf } from '../../../spherepack/mesh.ts';
import { inPlannersFrame } from '../gripper.ts';
import type { GraspModel, Setup } from '../model.ts';
import { FIRST_PART } from '../mounting.ts';
import { meetsSurface } from './box-overlap.ts';
import type { Surfaces } from './surface.ts';

/** The room that is left: so many metres, and so many standard deviations of the error between hand and body. */
export interface Margin {
  readonly least: number;
  readonly deviations: number;
}

/** From the narrowest that will do to the widest that is worth having. A candidate's grade is an index into them. */
export const MARGINS: readonly Margin[] = [
  { least: 0.0005, deviations: 0 },
  { least: 0.001, deviations: 0.5 },
  { least: 0.001, deviations: 1 },
  { least: 0.002, deviations: 1.5 },
  { least: 0.002, deviations: 2.5 },
];

export const BEST_GRADE = MARGINS.length - 1;

export const NO_MARGIN: Margin = { least: 0, deviations: 0 };

/** A hand that lands on something at the very end of its approach only stops short, so there the error counts for less. */
const ALONG_APPROACH = 0.5;

/** With the hand's axes. */
export interface HandBox {
  readonly center: Vector;
  readonly halfSize: Vector;
}

const boxOf = (bounds: Bounds): HandBox => ({
  center: centerOf(bounds),
  halfSize: scale(subtract(bounds.max, bounds.min), 0.5),
});

const boundsOfAll = (points: readonly Vector[]): Bounds => boundsOf(Float64Array.from(points.flat()));

/** The volumes that a hand passes through. Openings are in metres, and each is worked out once. */
export class HandVolumes {
  private readonly parts = new Map<number | undefined, { bounds: Bounds; isFinger: boolean }[]>();
  private readonly approaches = new Map<number | undefined, HandBox[]>();

  constructor(private readonly setup: Setup) {}

  /** Each part, drawn out backwards over the approach. */
  approaching(opening?: number): readonly HandBox[] {
    const back: Vector = [0, 0, this.setup.protocol.approach];
    const boxes =
      this.approaches.get(opening) ??
      this.partsAt(opening).map(({ bounds: { min, max } }) => boxOf({ min: subtract(min, back), max }));
    this.approaches.set(opening, boxes);
    return boxes;
  }

  /** Each part of the fingers, on its way from one opening to another. */
  closing(from: number, to: number): HandBox[] {
    const closed = this.partsAt(to);
    return this.partsAt(from).flatMap(({ bounds: { min, max }, isFinger }, i) =>
      isFinger ? boxOf(boundsOfAll([min, max, closed[i].bounds.min, closed[i].bounds.max])) : [],
    );
  }

  private partsAt(opening: number | undefined) {
    const { gripper, bodies, firstOfHand } = this.setup;
    const known = this.parts.get(opening);
    if (known) return known;
    const { coordinates } = gripper.postureOf({ opening });
    const parts = posed(gripper.assembly, coordinates, inPlannersFrame(gripper)).bodies.flatMap((part, i) => {
      if (!part.collides) return [];
      const { center, halfSize } = bodies[firstOfHand + FIRST_PART + i].collider;
      const corners = pointsOf(boxMesh(scale(halfSize, 2))).map((arm) =>
        transformPoint(part, add(center, arm)),
      );
      return { bounds: boundsOfAll(corners), isFinger: gripper.fingers[i] > 0 };
    });
    this.parts.set(opening, parts);
    return parts;
  }
}

interface Obstacle {
  readonly body: number;
  /** Of a plane, in the world. */
  readonly normal: Vector | undefined;
  /** From the world to its own frame. */
  readonly inverse: Pose;
  /** Of its bounding sphere, in the world. */
  readonly center: Vector;
  readonly radius: number;
  /** The second moments of its error and the hand's together, in the world's axes. */
  readonly error: Matrix3;
}

/** A pose of the hand, with its axes as rows. */
export interface HandFrame {
  readonly position: Vector;
  readonly axes: Matrix3;
}

const deviationOf = ({ error }: Obstacle, direction: Vector): number =>
  Math.sqrt(Math.max(0, dot(direction, transform(error, direction))));

/** The bodies of a task at their mean poses. */
export class Clutter {
  private readonly obstacles: readonly Obstacle[];
  /** The last to have been in the way comes first, since it is the likeliest to be so again. */
  private readonly order: Obstacle[];

  constructor(
    { bodies }: Setup,
    model: GraspModel,
    private readonly surfaces: Surfaces,
  ) {
    const scatter = model.scatter();
    this.obstacles = model.nominal.map((nominal, body) => {
      const [{ type, center, radius }, pose] = [bodies[body].collider, startingPose(nominal)];
      const row = (k: number): Vector => add(scatter.bodies[body][k], scatter.hand[k]);
      return {
        ...{ body, inverse: invertPose(pose), error: [row(0), row(1), row(2)] },
        normal: type === 'plane' ? rotate(pose.orientation, [0, 0, 1]) : undefined,
        center: transformPoint(pose, times(center, nominal.stretch)),
        radius: radius * Math.max(...nominal.stretch),
      };
    });
    this.order = [...this.obstacles];
  }

  /** The standard deviation, along a direction, of the error between a body and the hand. */
  deviation(body: number, direction: Vector): number {
    return deviationOf(this.obstacles[body], direction);
  }

  /** Whether the boxes clear every body but the object. */
  clearsOthers(hand: HandFrame, boxes: readonly HandBox[], margin: Margin, object: number): boolean {
    const { order } = this;
    const blocking = order.findIndex(
      (other) => other.body !== object && this.meets(other, hand, boxes, margin),
    );
    if (blocking > 0) order.unshift(...order.splice(blocking, 1));
    return blocking < 0;
  }

  /** Whether they clear the object. Across the approach, the margin is at most `most` metres. */
  clearsObject(
    hand: HandFrame,
    boxes: readonly HandBox[],
    margin: Margin,
    object: number,
    most: number,
  ): boolean {
    return !this.meets(this.obstacles[object], hand, boxes, margin, most);
  }

  private meets(
    obstacle: Obstacle,
    hand: HandFrame,
    boxes: readonly HandBox[],
    margin: Margin,
    most = Infinity,
  ): boolean {
    if (obstacle.normal) return meetsPlane(obstacle, obstacle.normal, hand, boxes, margin);
    const [x, y, z] = hand.axes;
    const roomAlong = (axis: Vector, share: number): number =>
      margin.least + share * margin.deviations * deviationOf(obstacle, axis);
    const room: Vector = [
      Math.min(most, roomAlong(x, 1)),
      Math.min(most, roomAlong(y, 1)),
      roomAlong(z, ALONG_APPROACH),
    ];
    const middle = transform(hand.axes, subtract(obstacle.center, hand.position));
    const { inverse } = obstacle;
    let axes: Matrix3 | undefined;
    return boxes.some(({ center, halfSize: own }) => {
      const halfSize = add(own, room);
      let squared = 0;
      for (let k = 0; k < 3; k++) squared += Math.max(0, Math.abs(middle[k] - center[k]) - halfSize[k]) ** 2;
      if (squared > obstacle.radius ** 2) return false;
      axes ??= [
        rotate(inverse.orientation, x),
        rotate(inverse.orientation, y),
        rotate(inverse.orientation, z),
      ];
      const box = { center: transformPoint(inverse, inWorld(hand, center)), axes, halfSize };
      return meetsSurface(box, this.surfaces[obstacle.body]());
    });
  }
}

const inWorld = ({ position, axes: [x, y, z] }: HandFrame, point: Vector): Vector =>
  add(add(position, scale(x, point[0])), add(scale(y, point[1]), scale(z, point[2])));

function meetsPlane(
  plane: Obstacle,
  normal: Vector,
  hand: HandFrame,
  boxes: readonly HandBox[],
  margin: Margin,
): boolean {
  const inHand = transform(hand.axes, normal);
  const slopes: Vector = [Math.abs(inHand[0]), Math.abs(inHand[1]), Math.abs(inHand[2])];
  const share = 1 - (1 - ALONG_APPROACH) * slopes[2];
  const room = margin.least + share * margin.deviations * deviationOf(plane, normal);
  const height = dot(normal, subtract(hand.position, plane.center));
  return boxes.some(({ center, halfSize }) => height + dot(inHand, center) - dot(slopes, halfSize) < room);
}

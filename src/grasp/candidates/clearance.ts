/**
 * Whether a hand can reach a pose among a task's bodies, with room for the errors of their poses and its own. A search makes
 * some 100,000 of these tests, so they work on flat arrays and allocate nothing.
 */

import { transformPoint } from '../../../engine/math/pose.ts';
import { rotate } from '../../../engine/math/rotation.ts';
import { add, diagonal, type Matrix3, times, type Vector } from '../../../engine/math/vector.ts';
import { startingPose } from '../../../engine/world.ts';
import type { GraspModel, Setup } from '../model.ts';
import { meetsSurface, type OrientedBox } from './box-overlap.ts';
import type { HandBoxes } from './hand-volumes.ts';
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

/** A pose of the hand in the world, with the axes of the planners' frame as rows. */
export interface HandFrame {
  readonly position: Vector;
  readonly axes: Matrix3;
}

/** In the world. Matrices go by rows. */
interface Obstacle {
  readonly body: number;
  readonly isPlane: boolean;
  readonly position: Float64Array;
  readonly axes: Float64Array;
  /** Of its bounding sphere. */
  readonly center: Float64Array;
  readonly radius: number;
  /** The second moments of its error and the hand's together. */
  readonly error: Float64Array;
}

const numbers = (length: number): Float64Array => new Float64Array(length);

/** The scalar product of the vectors that start at `i` and `j`. */
const dotAt = (a: Float64Array, i: number, b: Float64Array, j: number): number =>
  a[i] * b[j] + a[i + 1] * b[j + 1] + a[i + 2] * b[j + 2];

/** Along the direction that starts at `at`. */
function deviationOf({ error }: Obstacle, directions: Float64Array, at: number): number {
  let variance = 0;
  for (let k = 0; k < 3; k++) variance += directions[at + k] * dotAt(error, 3 * k, directions, at);
  return Math.sqrt(Math.max(0, variance));
}

/** The bodies of a task at their mean poses, and a hand that is put among them. */
export class Clutter {
  private readonly obstacles: readonly Obstacle[];
  /** The last to have been in the way comes first, since it is the likeliest to be so again. */
  private readonly order: Obstacle[];
  private readonly hand = { position: numbers(3), axes: numbers(9) };
  private readonly box: OrientedBox = { center: numbers(3), axes: numbers(9), halfSize: numbers(3) };
  private readonly scratch = { offset: numbers(3), inHand: numbers(3), base: numbers(3), room: numbers(3) };

  constructor(
    { bodies }: Setup,
    model: GraspModel,
    private readonly surfaces: Surfaces,
  ) {
    const scatter = model.scatter();
    this.obstacles = model.nominal.map((nominal, body) => {
      const [{ type, center, radius }, pose] = [bodies[body].collider, startingPose(nominal)];
      return {
        body,
        isPlane: type === 'plane',
        position: Float64Array.from(pose.position),
        axes: Float64Array.from(diagonal([1, 1, 1]).flatMap((axis) => rotate(pose.orientation, axis))),
        center: Float64Array.from(transformPoint(pose, times(center, nominal.stretch))),
        radius: radius * Math.max(...nominal.stretch),
        error: Float64Array.from(scatter.hand.flatMap((row, k) => add(row, scatter.bodies[body][k]))),
      };
    });
    this.order = [...this.obstacles];
  }

  /** The standard deviation, along a direction, of the error between a body and the hand. */
  deviation(body: number, direction: Vector): number {
    return deviationOf(this.obstacles[body], Float64Array.from(direction), 0);
  }

  /** The tests that follow are for this pose. */
  placeHand({ position, axes }: HandFrame): void {
    for (let k = 0; k < 3; k++) {
      this.hand.position[k] = position[k];
      for (let i = 0; i < 3; i++) this.hand.axes[3 * i + k] = axes[i][k];
    }
  }

  /** Whether the boxes clear every body but the object. */
  clearsOthers(boxes: HandBoxes, margin: Margin, object: number): boolean {
    const { order } = this;
    for (let i = 0; i < order.length; i++) {
      const other = order[i];
      if (other.body === object) continue;
      if (
        other.isPlane ? this.meetsPlane(other, boxes, margin) : this.meets(other, boxes, margin, Infinity)
      ) {
        order.copyWithin(1, 0, i)[0] = other;
        return false;
      }
    }
    return true;
  }

  /** Whether they clear the object. Across the approach, the margin is at most `most` metres. */
  clearsObject(boxes: HandBoxes, margin: Margin, object: number, most: number): boolean {
    return !this.meets(this.obstacles[object], boxes, margin, most);
  }

  private meets(obstacle: Obstacle, boxes: HandBoxes, { least, deviations }: Margin, most: number): boolean {
    const { hand, box } = this;
    const { offset, inHand, room } = this.scratch;
    for (let k = 0; k < 3; k++) offset[k] = obstacle.center[k] - hand.position[k];
    for (let k = 0; k < 3; k++) {
      inHand[k] = dotAt(hand.axes, 3 * k, offset, 0);
      const error = deviations > 0 ? deviations * deviationOf(obstacle, hand.axes, 3 * k) : 0;
      room[k] = k < 2 ? Math.min(most, least + error) : least + ALONG_APPROACH * error;
    }
    let isTransformed = false;
    for (let at = 0; at < boxes.length; at += 6) {
      let squared = 0;
      for (let k = 0; k < 3; k++) {
        box.halfSize[k] = boxes[at + 3 + k] + room[k];
        const gap = Math.abs(inHand[k] - boxes[at + k]) - box.halfSize[k];
        if (gap > 0) squared += gap * gap;
      }
      if (squared > obstacle.radius * obstacle.radius) continue;
      if (!isTransformed) this.transformHandTo(obstacle);
      isTransformed = true;
      const { base } = this.scratch;
      for (let k = 0; k < 3; k++)
        box.center[k] =
          base[k] +
          boxes[at] * box.axes[k] +
          boxes[at + 1] * box.axes[3 + k] +
          boxes[at + 2] * box.axes[6 + k];
      if (meetsSurface(box, this.surfaces[obstacle.body]())) return true;
    }
    return false;
  }

  /** Sets the hand's base, and the axes of its boxes, in an obstacle's frame. */
  private transformHandTo({ position, axes }: Obstacle): void {
    const { hand, box } = this;
    const { offset, base } = this.scratch;
    for (let k = 0; k < 3; k++) offset[k] = hand.position[k] - position[k];
    for (let k = 0; k < 3; k++) {
      base[k] = dotAt(axes, 3 * k, offset, 0);
      for (let i = 0; i < 3; i++) box.axes[3 * i + k] = dotAt(axes, 3 * k, hand.axes, 3 * i);
    }
  }

  private meetsPlane(plane: Obstacle, boxes: HandBoxes, { least, deviations }: Margin): boolean {
    this.transformHandTo(plane);
    // Of each of the hand's axes, the part along the plane's normal.
    const { axes } = this.box;
    const share = 1 - (1 - ALONG_APPROACH) * Math.abs(axes[8]);
    const room = least + share * deviations * deviationOf(plane, plane.axes, 6);
    for (let at = 0; at < boxes.length; at += 6) {
      let height = this.scratch.base[2];
      for (let k = 0; k < 3; k++)
        height += axes[3 * k + 2] * boxes[at + k] - Math.abs(axes[3 * k + 2]) * boxes[at + 3 + k];
      if (height < room) return true;
    }
    return false;
  }
}

/** What a hand touched during an attempt, and how the object moved in it. */

import type { Vector } from '../../engine/math/vector.ts';

/** One link's contact with one body. */
export interface Touch {
  readonly link: string;
  readonly body: string;
  /** The peak normal force in newtons, averaged over 20 ms. */
  readonly force: number;
  /** Whether it is the grip itself: a touch of the object once the fingers close. Any other touch is unintended. */
  readonly isGrip: boolean;
}

/** The resultant of the contacts between two shapes, in the world's frame. */
export interface ContactForce {
  /** What it acts on. */
  readonly body: string;
  /** What exerts it: either a link of the hand or, on the object, another body. */
  readonly link?: string;
  readonly other?: string;
  /** The centre of pressure. */
  readonly point: Vector;
  /** A unit vector into `body`. */
  readonly normal: Vector;
  /** In newtons, with friction, and averaged over 20 ms. */
  readonly force: Vector;
}

export interface Handling {
  readonly touches: readonly Touch[];
  /** From the end of closing to the end: how far the object's centre of mass moved in the hand, in metres. */
  readonly slip: number;
  /** Likewise the angle by which it turned, in radians. */
  readonly turn: number;
}

/** In newtons, or 0 if there was no contact besides the grip. */
export const hardestUnintended = (touches: readonly Touch[]): number =>
  touches.reduce((most, { isGrip, force }) => (isGrip ? most : Math.max(most, force)), 0);

/** The sum of the forces of one kind. */
export const totalForce = (touches: readonly Touch[], kind: 'grip' | 'unintended'): number =>
  touches.reduce((sum, { isGrip, force }) => sum + (isGrip === (kind === 'grip') ? force : 0), 0);

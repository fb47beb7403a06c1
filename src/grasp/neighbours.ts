/** What an attempt did to the loose bodies around its object. */

import { interpolatePoses, type Pose, transformPoint } from '../../engine/math/pose.ts';
import { compose, invert, rotate, rotationBetween } from '../../engine/math/rotation.ts';
import { distance, dot, norm, scale, type Vector } from '../../engine/math/vector.ts';
import type { BodyTopology, WorldBody } from '../../engine/world.ts';
import type { Shape } from '../../spherepack/collision/build.ts';
import { extentAlong } from './extent.ts';
import type { Setup } from './model.ts';

export const EFFECTS = ['moved', 'toppled', 'carried'] as const;

/** A neighbour that did not stay where it was. */
export interface Disturbance {
  readonly body: string;
  /** `carried` if only the hand and the object held it up at the end, and `toppled` if it ended on another side. */
  readonly effect: (typeof EFFECTS)[number];
  /** In metres, from where its centre of mass was to where it ended. */
  readonly distance: number;
}

/** In metres: a body has moved if it has travelled farther. */
const MOVED = 0.003;

/** A body topples by tilting further than this angle, over an edge that changes its height by this fraction. */
const TOPPLED = { tilt: Math.PI / 4, rise: 0.1 };
/** The heights are compared at so many stages of its turn. */
const STAGES = 9;

export const shiftOf = (from: WorldBody, to: Pose): number =>
  distance(transformPoint(from, from.centerOfMass), transformPoint(to, from.centerOfMass));

/** The longer of the way that its centre of mass has gone, and the arc through which its turn takes its outermost point. */
export const travelOf = (from: WorldBody, to: Pose, { collider }: BodyTopology): number =>
  Math.max(
    shiftOf(from, to),
    norm(rotationBetween(from.orientation, to.orientation)) * collider.radius * Math.max(...from.stretch),
  );

/** In radians: how far from `up` the direction that was up has turned. */
export function tiltOf(from: Pose, to: Pose, up: Vector): number {
  const turned = rotate(compose(to.orientation, invert(from.orientation)), up);
  return Math.acos(Math.min(1, Math.max(-1, dot(turned, up))));
}

/** A ball or a can that rolls tilts too, but its centre of mass keeps its height above the ground. */
function hasToppled(shape: Shape, from: WorldBody, to: Pose, up: Vector): boolean {
  if (tiltOf(from, to, up) <= TOPPLED.tilt) return false;
  const heights = Array.from({ length: STAGES }, (_, i) => {
    const pose = interpolatePoses(from, to, i / (STAGES - 1));
    const depth = extentAlong(scale(up, -1), shape, { ...pose, stretch: from.stretch });
    return depth + dot(up, transformPoint(pose, from.centerOfMass));
  });
  return Math.max(...heights) > (1 + TOPPLED.rise) * Math.min(...heights);
}

/** `start` has the bodies as the hand found them, and `endOf` tells how each ended. */
export function disturbancesOf(
  { loose, bodies, shapes, protocol }: Setup,
  object: number,
  start: readonly WorldBody[],
  endOf: (body: number) => Pose & { readonly isCarried: boolean },
): Disturbance[] {
  return loose.flatMap((body): Disturbance[] => {
    if (body === object) return [];
    const [from, to] = [start[body], endOf(body)];
    if (travelOf(from, to, bodies[body]) <= MOVED) return [];
    const effect = to.isCarried
      ? 'carried'
      : hasToppled(shapes[body].shape, from, to, protocol.up)
        ? 'toppled'
        : 'moved';
    return [{ body: bodies[body].name, effect, distance: shiftOf(from, to) }];
  });
}

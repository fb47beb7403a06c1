/** What a cloud's object stands on among a document's own bodies, and how a cloud in a camera's frame is set upright. */

import { invertPose, type Pose, transformPoint } from '../../engine/math/pose.ts';
import { rotate, shortestRotation } from '../../engine/math/rotation.ts';
import { add, diagonal, dot, scale, subtract, type Vector, ZERO } from '../../engine/math/vector.ts';
import { bulkOf, heightAbove, type Plane, rangeAlong, thinned } from '../../spherepack/cloud/points.ts';
import type { Field } from '../field.ts';
import { ParameterTable } from '../parameters.ts';
import { declarePlacement, type Placed, poseAt } from '../placement.ts';
import { declareCameras } from '../poses/cameras.ts';
import type { Scene, SceneBody } from '../schema.ts';
import { nominalDimensions } from '../shapes.ts';

/** A scene or a task. `root` is its field. */
export interface Cameras {
  readonly cameras: Scene['cameras'];
  readonly root: Field;
}

export function nominalPose(body: Placed, field: Field, { cameras, root }: Cameras): Pose {
  const table = new ParameterTable();
  // Warnings about distributions belong to the model that draws them.
  declareCameras(table, cameras, root.sibling().at('cameras'));
  return poseAt(table.nominal, declarePlacement(table, body, ZERO, field.sibling()).start);
}

/** Whether it is absent, or only a spread. */
const hasNoMean = (spec: object | undefined): boolean =>
  spec === undefined || (!('mean' in spec) && ('sd' in spec || 'covariance' in spec));

/** Whether a document leaves open where a body's frame is. */
export const isUnplaced = ({ pose, position, orientation, motion }: Omit<Placed, 'name'>): boolean =>
  !pose && typeof motion !== 'object' && hasNoMean(position) && hasNoMean(orientation);

/** An unplaced body, with a pose about which it keeps any spread. */
export const placedAt = <Body extends Omit<Placed, 'name'>>(
  body: Body,
  { position, orientation }: Pose,
): Body => ({
  ...body,
  position: body.position ? { ...body.position, mean: position } : position,
  orientation: body.orientation ? { ...body.orientation, mean: orientation } : orientation,
});

/** The cosine of the greatest slope of a table in a cloud that is already upright. */
const LEVEL = Math.cos((10 * Math.PI) / 180);

/** The pose that makes a table level, with the world's origin on it beneath the object. Nothing, if it is about level. */
export function levellingOf(table: Plane, points: readonly Vector[], up: Vector): Pose | undefined {
  if (dot(table.normal, up) > LEVEL) return undefined;
  const [{ center }, orientation] = [bulkOf(points), shortestRotation(table.normal, up)];
  const foot = subtract(center, scale(table.normal, heightAbove(table, center)));
  return { position: rotate(orientation, scale(foot, -1)), orientation };
}

/** That of a body of shape `plane`. */
export const poseOfPlane = ({ normal, offset }: Plane): Pose => ({
  position: scale(normal, offset),
  orientation: shortestRotation([0, 0, 1], normal),
});

/** The cosine of the greatest slope that an object rests on. */
const BEARING = Math.SQRT1_2;

/** Refuses a table that no object could rest on, by its pose in the world. `field` is that of the cloud's body. */
export function checkSlope({ orientation }: Pose, up: Vector, field: Field): void {
  const cosine = dot(rotate(orientation, [0, 0, 1]), up);
  if (cosine > BEARING) return;
  throw field.error(
    `with this pose, the table that the cloud shows is ${Math.round((180 / Math.PI) * Math.acos(Math.max(-1, cosine)))}° from level`,
    "Give the whole pose of the cloud's frame, which for a camera has z ahead and y down; or no pose, to have it set upright",
  );
}

/** The upward face of a fixed plane, or of a fixed box that lies under `center`. `pose` is the body's, in the cloud's frame. */
function topOf(body: SceneBody, pose: Pose, field: Field, center: Vector, up: Vector): Plane[] {
  const planeAt = (direction: Vector, height: number): Plane => {
    const normal = rotate(pose.orientation, direction);
    return { normal, offset: dot(normal, add(pose.position, scale(normal, height))) };
  };
  if (body.shape.type === 'plane')
    return [planeAt([0, 0, 1], 0)].filter(({ normal }) => dot(normal, up) > BEARING);
  const [half, own] = [
    scale(nominalDimensions(body, field.sibling()), 0.5),
    transformPoint(invertPose(pose), center),
  ];
  return diagonal([1, 1, 1])
    .flatMap((axis, k) =>
      own.every((at, other) => other === k || Math.abs(at) < half[other])
        ? [1, -1].map((side) => planeAt(scale(axis, side), half[k]))
        : [],
    )
    .filter(({ normal }) => dot(normal, up) > BEARING);
}

export const mayBear = ({ shape, motion }: SceneBody): boolean =>
  shape.type === 'plane' || (shape.type === 'box' && motion === 'fixed');

/** A body that `mayBear` another, with its pose in a cloud's frame. */
export interface Bearer {
  readonly body: SceneBody;
  readonly pose: Pose;
  readonly field: Field;
}

/** In its diameters: how far the middle of a flat object's points may lie beneath its table. */
const SUNK = 0.05;

/** The highest face beneath an object, and the gap up to its lowest points over its diameter. `up` is in the cloud's frame. */
export function faceBeneath(
  points: readonly Vector[],
  bearers: readonly Bearer[],
  up: Vector,
): (Plane & { gap: number }) | undefined {
  const { center, size } = bulkOf(points);
  const [face] = bearers
    .flatMap(({ body, pose, field }) => topOf(body, pose, field, center, up))
    .filter((plane) => heightAbove(plane, center) > -SUNK * size)
    .sort((a, b) => heightAbove(a, center) - heightAbove(b, center));
  return face && { ...face, gap: (rangeAlong(face.normal, thinned(points, 1000))[0] - face.offset) / size };
}

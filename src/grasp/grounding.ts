/**
 * Puts an object whose pose a camera estimated onto the surface that it rests on. An estimate floats or sinks by its error of
 * depth, which is often centimetres, but the object does neither, and that says where it is. For Gaussian errors with the
 * covariance Σ, a draw that misses a surface with the normal n by g becomes a draw given contact (Matheron's rule) as
 *
 *   x ← x − g Σn / (nᵀΣn)
 *
 * So the object slides mostly along the camera's ray. What tilt is left, and any overlap with neighbours, is for pile.ts.
 */

import { invertPose, transformPoint } from '../../engine/math/pose.ts';
import { rotate } from '../../engine/math/rotation.ts';
import {
  add,
  dot,
  type Matrix3,
  norm,
  scale,
  subtract,
  times,
  transform,
  type Vector,
} from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import type { BodyTopology, WorldBody } from '../../engine/world.ts';
import type { ParameterTable } from '../../scene/parameters.ts';
import type { LoadedShape } from '../../scene/shapes.ts';
import { hasDefaultTable, objectsOf } from './bodies.ts';
import { extentAlong } from './extent.ts';
import type { Protocol } from './protocol.ts';
import { type Scatter, spreadOf } from './scatter.ts';
import type { GraspTask } from './schema.ts';

/** The cosine of the steepest slope that counts as a surface to rest on, which is 20°. */
const LEVEL = 0.94;

/** A share of the whole variance that is added in every direction, which bounds the slide where the height hardly varies. */
const RIDGE = 0.02;

/** Of a task's setup. */
interface Layout {
  readonly shapes: readonly LoadedShape[];
  readonly bodies: readonly BodyTopology[];
  readonly protocol: Protocol;
}

/** The indices of the free bodies whose poses are in a camera's frame, or are hypotheses. */
export const estimatedIn = (task: GraspTask, { bodies }: Layout): number[] =>
  [...objectsOf(task), ...(task.surroundings ?? [])].flatMap(({ pose }, i) =>
    (pose?.camera ?? pose?.hypotheses) !== undefined && bodies[i].motion === 'free' ? i : [],
  );

const centerOf = (body: WorldBody, { collider }: BodyTopology): Vector =>
  transformPoint(body, times(collider.center, body.stretch));

const FACES: readonly Vector[] = [
  [0, 0, 1],
  [0, 0, -1],
  [1, 0, 0],
  [-1, 0, 0],
  [0, 1, 0],
  [0, -1, 0],
];

/** The normal of a fixed plane, or of a fixed box's top, if that is level and lies straight over or under a point. */
function surfaceOf(
  { shapes, bodies, protocol: { up } }: Layout,
  index: number,
  body: WorldBody,
  point: Vector,
): Vector | undefined {
  const { shape } = shapes[index];
  if (bodies[index].motion !== 'fixed' || (shape.type !== 'plane' && shape.type !== 'box')) return undefined;
  const faces = shape.type === 'plane' ? FACES.slice(0, 1) : FACES;
  const face = faces.find((own) => dot(rotate(body.orientation, own), up) > LEVEL);
  if (!face) return undefined;
  const own = transformPoint(invertPose(body), point);
  const isBeside =
    shape.type === 'box' &&
    times(shape.size, body.stretch).some((size, axis) => face[axis] === 0 && Math.abs(own[axis]) > size / 2);
  return isBeside ? undefined : rotate(body.orientation, face);
}

/** Whether another body may be what holds an object up, as one in a pile or a bin of any shape does. */
function mayCarry(layout: Layout, drawn: readonly WorldBody[], other: number, object: number): boolean {
  const [{ shapes, bodies }, { up }] = [layout, layout.protocol];
  const { type } = shapes[other].shape;
  const [lower, upper] = [other, object].map((i) => centerOf(drawn[i], bodies[i]));
  const offset = subtract(upper, lower);
  const reach = [other, object].reduce(
    (sum, i) => sum + bodies[i].collider.radius * Math.max(...drawn[i].stretch),
    0,
  );
  if (other === object || type === 'plane' || norm(subtract(offset, scale(up, dot(offset, up)))) > reach)
    return false;
  if (bodies[other].motion !== 'free') return type !== 'box' || bodies[other].motion !== 'fixed';
  return dot(lower, up) < -extentAlong(scale(up, -1), shapes[object].shape, drawn[object]);
}

/**
 * The position at which an object touches the nearest surface under or over it. One that floats stays where it is if another
 * body may carry it. `scatter` is that of its pose; without it the object moves along the normal.
 */
function groundedPosition(
  layout: Layout,
  drawn: readonly WorldBody[],
  object: number,
  scatter: Matrix3 | undefined,
): Vector {
  const { shapes, bodies } = layout;
  const { position } = drawn[object];
  const center = centerOf(drawn[object], bodies[object]);
  const surfaces = drawn.flatMap((body, i) => {
    const normal = surfaceOf(layout, i, body, center);
    if (!normal) return [];
    const isPlane = shapes[i].shape.type === 'plane';
    const top = isPlane ? dot(normal, body.position) : extentAlong(normal, shapes[i].shape, body);
    const gap = -extentAlong(scale(normal, -1), shapes[object].shape, drawn[object]) - top;
    return { normal, gap, isPlane };
  });
  // Nothing rests under a plane, whatever lies there.
  const least = Math.min(...surfaces.map(({ gap, isPlane }) => (isPlane ? gap : Infinity)));
  const [nearest] = surfaces
    .filter(({ gap }) => gap <= least)
    .sort((a, b) => Math.abs(a.gap) - Math.abs(b.gap));
  if (!nearest || (nearest.gap > 0 && drawn.some((_, other) => mayCarry(layout, drawn, other, object))))
    return position;
  const { normal, gap } = nearest;
  const variance = scatter ? spreadOf(scatter) ** 2 : 0;
  const direction =
    scatter && variance > 0 ? add(transform(scatter, normal), scale(normal, RIDGE * variance)) : normal;
  return subtract(position, scale(direction, gap / dot(direction, normal)));
}

/** Makes the estimated bodies' positions those at which they rest. `scatter` is that of the poses as they are stated. */
export function declareGrounding(
  table: ParameterTable,
  task: GraspTask,
  layout: Layout,
  bodiesAt: (values: Values) => readonly WorldBody[],
  scatter: Scatter,
): void {
  // The default table was put under the estimate, so touching it says nothing of the depth.
  const isSurfaceKnown = !hasDefaultTable(task, layout.protocol);
  for (const object of estimatedIn(task, layout))
    table.derive(table.slotOf(`${layout.bodies[object].name}.position.x`), (values) =>
      groundedPosition(layout, bodiesAt(values), object, isSurfaceKnown ? scatter.bodies[object] : undefined),
    );
}

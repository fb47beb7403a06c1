/** The hand as the view draws it, and where on a body its pads and its contacts lie. */

import { invertPose, ORIGIN, type Pose, transformPoint } from '../../../engine/math/pose.ts';
import { rotate } from '../../../engine/math/rotation.ts';
import { add, dot, scale, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { posed } from '../../../scene/models/assembly.ts';
import { lazy } from '../../../spherepack/util.ts';
import { rayCaster, surfacesOf } from '../../grasp/candidates/surface.ts';
import type { ContactForce } from '../../grasp/contacts.ts';
import { extentAlong } from '../../grasp/extent.ts';
import type { QueriedTask } from '../../grasp/grasp.ts';
import type { Gripper } from '../../grasp/gripper.ts';
import { objectOf } from '../../grasp/model.ts';
import type { Grasp } from '../../grasp/poses.ts';
import { packedFloats, poseNumbers } from '../encode.ts';
import type { HandData } from './data.ts';

/** Of the mounted hand's bodies, of which the first two are only frames. */
export const mountedPoses = (base: Pose, parts: readonly Pose[]): Pose[] => [base, base, ...parts];

const centerOf = ({ center = ZERO, padDistance }: Gripper): Vector => [center[0], center[1], padDistance];

/** The outermost link of the fingers at each end of the closing axis. */
function sidesOf(gripper: Gripper): HandData['sides'] {
  const { assembly, fingers, closingAxis, isDexterous } = gripper;
  if (isDexterous || Math.max(...fingers) !== 2) return undefined;
  const parts = posed(assembly, gripper.postureOf({}).coordinates)
    .bodies.filter((_, body) => fingers[body] > 0)
    .map((body) => ({ link: body.link, center: transformPoint(body, body.centerOfMass) }));
  const tipAt = (sign: number): string =>
    parts
      .filter(({ center }) => sign * dot(center, closingAxis) > sign * dot(centerOf(gripper), closingAxis))
      .sort((a, b) => b.center[2] - a.center[2])[0]?.link ?? 'other finger';
  return [tipAt(-1), tipAt(1)];
}

/** In metres or radians. Postures whose coordinates are closer look the same. */
const SAME_POSTURE = 5e-4;

/** `postureOf` has an index into the hand's postures for each grasp. */
export function handOf(gripper: Gripper, grasps: readonly Grasp[]): { hand: HandData; postureOf: number[] } {
  const [indices, postures] = [new Map<string, number>(), [] as string[]];
  const postureOf = grasps.map((grasp) => {
    const { coordinates } = gripper.postureOf(grasp);
    const key = coordinates.map((coordinate) => Math.round(coordinate / SAME_POSTURE)).join();
    if (!indices.has(key)) {
      const poses = mountedPoses(ORIGIN, posed(gripper.assembly, coordinates).bodies);
      indices.set(key, postures.push(packedFloats(poses.flatMap(poseNumbers))) - 1);
    }
    return indices.get(key) ?? 0;
  });
  const { closingAxis } = gripper;
  return { hand: { center: centerOf(gripper), closingAxis, sides: sidesOf(gripper), postures }, postureOf };
}

/** A surface faces up or down if its normal's vertical part is greater. */
const LEVEL = 0.7;
/** As shares of a body's radius: how far below its top a rim may be, and how far below that its middle must be. */
const RIM = { height: 0.1, hollow: 0.3 };

/** From a pad's centre, at 0, to its tip, at 1. Only the tips reach a thin object on a table. */
const PAD_DEPTHS = [0, 0.5, 0.95];

export class BodySurfaces {
  private readonly casters;

  constructor(private readonly task: QueriedTask) {
    this.casters = surfacesOf(task.setup, task.model).map((tree) => lazy(() => rayCaster(tree())));
  }

  /** Where the pads, or the cup, would meet the object at its nominal pose; or else the point between them. */
  touchesOf(grasp: Grasp): Vector[] {
    const { setup, model } = this.task;
    const { gripper } = setup;
    const object = objectOf(setup, grasp);
    const center = transformPoint(grasp, centerOf(gripper));
    const reach = (gripper.cup ? gripper.pad.length : (grasp.opening ?? gripper.stroke)) / 2;
    const outwards: Vector[] = gripper.cup
      ? [[0, 0, -1]]
      : [gripper.closingAxis, scale(gripper.closingAxis, -1)];
    for (const depth of PAD_DEPTHS) {
      const start = add(center, rotate(grasp.orientation, [0, 0, (depth * gripper.pad.length) / 2]));
      const touches = outwards.flatMap((axis) => {
        const outward = rotate(grasp.orientation, axis);
        const from = add(start, scale(outward, -reach));
        const exit = this.lastExit(object, model.nominal[object], from, outward, 2 * reach);
        return exit ? [exit] : [];
      });
      if (touches.length > 0) return touches;
    }
    return [center];
  }

  /** The part of a body that a force acts on, in a word. A plane has none. `pose` is the body's at that time. */
  partAt({ point, normal }: ContactForce, body: number, pose: Pose): string | undefined {
    const { setup, model } = this.task;
    const [{ shape }, { up }] = [setup.shapes[body], setup.protocol];
    if (shape.type === 'plane') return undefined;
    if (Math.abs(dot(normal, up)) < LEVEL) return 'side';
    if (dot(normal, up) > 0) return 'underside';
    const [{ centerOfMass, stretch }, { radius }] = [model.nominal[body], setup.bodies[body].collider];
    if (extentAlong(up, shape, { ...pose, stretch }) - dot(point, up) > RIM.height * radius) return undefined;
    const below = add(transformPoint(pose, centerOfMass), scale(up, -2 * radius));
    const middle = this.lastExit(body, pose, below, up, 4 * radius);
    return !middle || dot(point, up) - dot(middle, up) > RIM.hollow * radius ? 'rim' : 'top';
  }

  /** Where a ray last leaves a body, within a range. */
  private lastExit(
    body: number,
    pose: Pose,
    from: Vector,
    direction: Vector,
    range: number,
  ): Vector | undefined {
    const back = invertPose(pose);
    const exit = this.casters[body]()(
      transformPoint(back, from),
      rotate(back.orientation, direction),
      range,
    ).at(-1);
    return exit && transformPoint(pose, exit.point);
  }
}

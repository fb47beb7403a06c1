/** Candidates for a suction cup: points of the surface, approached along their normals, round which its lip can seal. */

import { rotationOfAxes } from '../../../engine/math/pose.ts';
import { add, scale } from '../../../engine/math/vector.ts';
import { frameAbout } from '../../../spherepack/geometry/samples.ts';
import { type Cup, LIP_DIRECTIONS } from '../gripper.ts';
import type { Grasp } from '../poses.ts';
import { MARGINS, NO_MARGIN } from './clearance.ts';
import { roomiest, type Scene, surfaceInWorld } from './search.ts';

/** Up to `count` poses of the hand's base, in the world. They are the same every time. */
export function suctionGrasps(count: number, cup: Cup, scene: Scene, object: number): Grasp[] {
  const { setup, clutter, volumes } = scene;
  const { pointAt, exitsOf } = surfaceInWorld(scene, object);
  const boxes = volumes.approaching();

  return roomiest(count, (index) => {
    const { point, normal } = pointAt(index);
    const axes = frameAbout(scale(normal, -1));
    const touching = { position: add(point, scale(normal, setup.gripper.padDistance)), axes };
    // As robots do, it presses the cup home, so that a surface a little farther than expected still meets the lip.
    const pressed = { position: add(touching.position, scale(normal, -cup.travel)), axes };
    const sealsAt = (radius: number): boolean =>
      LIP_DIRECTIONS.every(([x, y]) => {
        const arm = add(scale(axes[0], x * radius), scale(axes[1], y * radius));
        return exitsOf(add(add(point, arm), scale(normal, -cup.travel)), normal, 2 * cup.travel).length > 0;
      });
    clutter.placeHand(touching);
    const deviation = Math.max(...axes.slice(0, 2).map((axis) => clutter.deviation(object, axis)));
    const narrowest = MARGINS.findIndex((margin, grade) => {
      const hasRoom = clutter.clearsOthers(boxes, margin, object);
      const isOpen = grade > 0 || clutter.clearsObject(boxes, NO_MARGIN, object, 0);
      return !(hasRoom && isOpen && sealsAt(cup.radius + margin.deviations * deviation));
    });
    if (narrowest === 0) return undefined;
    const grasp = { position: pressed.position, orientation: rotationOfAxes(...axes) };
    return { grasp, grade: (narrowest < 0 ? MARGINS.length : narrowest) - 1 };
  });
}

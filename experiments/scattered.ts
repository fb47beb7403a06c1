/** Grasps as a rough planner would give them. */

import { normalQuantile } from '../engine/math/normal.ts';
import { transformPoint } from '../engine/math/pose.ts';
import { compose, fromRotationVector, rotate } from '../engine/math/rotation.ts';
import { add, scale, vectorAt } from '../engine/math/vector.ts';
import { randomDraws } from '../sampling/draws.ts';
import type { Grasp } from '../src/grasp/poses.ts';

const PAD_DISTANCE = 0.1034;

/** Each grasp shifted, and turned about its pads, with a deviation of so many millimetres and degrees. */
export function scattered(grasps: readonly Grasp[], spread: number, seed: number): Grasp[] {
  const draws = randomDraws(['x', 'y', 'z', 'roll', 'pitch', 'yaw'], seed);
  return grasps.map(({ opening, ...pose }, i) => {
    const normals = draws(i).map((uniform) => spread * normalQuantile(uniform));
    const orientation = compose(
      fromRotationVector(scale(vectorAt(normals, 3), Math.PI / 180)),
      pose.orientation,
    );
    const pads = add(transformPoint(pose, [0, 0, PAD_DISTANCE]), scale(vectorAt(normals, 0), 0.001));
    return { position: add(pads, rotate(orientation, [0, 0, -PAD_DISTANCE])), orientation, opening };
  });
}

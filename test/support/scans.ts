/** Exact solids, and the points that a scanner finds on them along any pattern of rays. */
import { normalQuantile } from '../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { rotate } from '../../engine/math/rotation.ts';
import { add, normalize, scale } from '../../engine/math/vector.ts';
import { cameraAt } from '../../experiments/one-view/camera.ts';

/** Each rests on z = 0 above the origin, and has its signed distance, its volume and the radius that holds it. */
export const SOLIDS = {
  rod: (radius, length) => ({
    distanceAt: ([x, y, z]) => Math.max(Math.hypot(x, z - radius) - radius, Math.abs(y) - length / 2),
    volume: Math.PI * radius ** 2 * length,
    reach: length / 2 + 2 * radius,
  }),
  ring: (radius, wire) => ({
    distanceAt: ([x, y, z]) => Math.hypot(Math.hypot(x, y) - radius, z - wire) - wire,
    volume: 2 * Math.PI ** 2 * radius * wire ** 2,
    reach: radius + 2 * wire,
  }),
  box: (a, b, c) => ({
    distanceAt: ([x, y, z]) =>
      Math.max(Math.abs(x) - a / 2, Math.abs(y) - b / 2, Math.abs(z - c / 2) - c / 2),
    volume: a * b * c,
    reach: Math.hypot(a / 2, b / 2, c),
  }),
  ball: (radius) => ({
    distanceAt: ([x, y, z]) => Math.hypot(x, y, z - radius) - radius,
    volume: (4 / 3) * Math.PI * radius ** 3,
    reach: 2 * radius,
  }),
};

const RANGE = 0.5;

/** `steps` are those between rays at the solid, across the image and down it. `keeps` thins them, by their place there. */
export function scanOf({ distanceAt, reach }, { steps, azimuth = 0.6, noise = 0, keeps = () => 1 }) {
  const { position: viewpoint, orientation } = cameraAt([0, 0, 0], azimuth, 0.8, RANGE);
  const [key, points] = [keyOf('scan'), []];
  for (let v = -1.2 * reach, draw = 0; v < 1.2 * reach; v += steps[1])
    for (let u = -1.2 * reach; u < 1.2 * reach; u += steps[0]) {
      if (randomUniform(key, draw++) > keeps(u, v)) continue;
      const ray = normalize(rotate(orientation, [u, v, RANGE]));
      const at = (length) => add(viewpoint, scale(ray, length));
      let [length, gap] = [RANGE - reach, 1];
      for (; gap > 1e-6 && length < RANGE + reach; length += gap) gap = distanceAt(at(length));
      if (gap <= 1e-6) points.push(at(length + noise * normalQuantile(randomUniform(key, draw++))));
    }
  return { points, viewpoint, occluders: [], noise: undefined };
}

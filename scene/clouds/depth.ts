/** From a depth image to points in its camera's frame: x to the right, y down and z forward. */

import type { Vector } from '../../engine/math/vector.ts';
import type { Pinhole } from '../value-schema.ts';

/** By rows, in metres along the camera's axis, and NaN where there is no reading. */
export interface DepthImage {
  readonly depths: Float64Array;
  readonly columns: number;
}

/** Those beyond the image's border are no pixels. */
export const neighboursOf = (pixel: number, columns: number): number[] => [
  pixel - columns,
  pixel + columns,
  pixel % columns > 0 ? pixel - 1 : -1,
  (pixel + 1) % columns > 0 ? pixel + 1 : -1,
];

const RELAXATIONS = 40;

/**
 * Gives a depth to the pixels of a mask that have none, as where an object is glossy or dark: the mask says that the object is
 * there. Each takes the mean inverse depth of its neighbours in the mask, which continues a plane exactly.
 */
export function fillHoles({ depths, columns }: DepthImage, mask: Uint8Array): void {
  function relax(pixel: number): boolean {
    let [sum, count] = [0, 0];
    for (const other of neighboursOf(pixel, columns)) {
      if (!mask[other] || Number.isNaN(depths[other])) continue;
      sum += 1 / depths[other];
      count++;
    }
    depths[pixel] = count / sum;
    return count > 0;
  }
  const isHole = (pixel: number): boolean => mask[pixel] === 1 && Number.isNaN(depths[pixel]);
  // From the rims of the holes inward.
  const filled: number[] = [];
  for (let pixel = 0; pixel < mask.length; pixel++) if (isHole(pixel) && relax(pixel)) filled.push(pixel);
  for (const pixel of filled)
    for (const other of neighboursOf(pixel, columns)) if (isHole(other) && relax(other)) filled.push(other);
  for (let round = 0; round < Math.min(RELAXATIONS, (4 * mask.length) / filled.length); round++)
    filled.forEach(relax);
}

export function pointAt({ depths, columns }: DepthImage, { fx, fy, cx, cy }: Pinhole, pixel: number): Vector {
  const depth = depths[pixel];
  return [(((pixel % columns) - cx) / fx) * depth, ((Math.floor(pixel / columns) - cy) / fy) * depth, depth];
}

/** x, y, z of each pixel. */
export function backProject(image: DepthImage, camera: Pinhole): Float64Array {
  const points = new Float64Array(3 * image.depths.length);
  for (let pixel = 0; pixel < image.depths.length; pixel++) {
    const point = pointAt(image, camera, pixel);
    for (let axis = 0; axis < 3; axis++) points[3 * pixel + axis] = point[axis];
  }
  return points;
}

/** What real depth cameras and segmenters do to an image of experiments/one-view/camera.ts. Each takes one and gives one. */
import { normalQuantile } from '../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { INTRINSICS } from '../../experiments/one-view/camera.ts';

const { width, fx } = INTRINSICS;
const uniformsOf = (name) => {
  const key = keyOf(name);
  return (i) => randomUniform(key, i);
};

const withDepths = (depthAt) => (image) => ({
  ...image,
  depths: image.depths.map((depth, pixel) => depth && Math.round(depthAt(depth, pixel, image))),
});

/** A smooth standard normal field, which changes over so many pixels. */
function blotches(name, size) {
  const uniformAt = uniformsOf(name);
  const nodes = Float64Array.from({ length: (width / size + 2) ** 2 }, (_, i) =>
    normalQuantile(uniformAt(i)),
  );
  return (pixel) => {
    const [u, v] = [(pixel % width) / size, Math.floor(pixel / width) / size];
    let sum = 0;
    for (let corner = 0; corner < 4; corner++) {
      const [a, b] = [Math.floor(u) + (corner & 1), Math.floor(v) + (corner >> 1)];
      sum += Math.sqrt((1 - Math.abs(u - a)) * (1 - Math.abs(v - b))) * nodes[a + b * (width / size + 2)];
    }
    return sum;
  };
}

/** Grows the mask of label 1 by so many pixels all round, or shrinks it. */
export const grownMask = (by) => (image) => {
  let mask = image.labels.map((label) => label === 1);
  for (const stride of [1, width])
    for (let i = 0; i < Math.abs(by); i++)
      mask = mask.map((own, pixel, all) =>
        by > 0
          ? own | all[pixel - stride] | all[pixel + stride]
          : own & all[pixel - stride] & all[pixel + stride],
      );
  return { ...image, labels: mask };
};

const [mixAt, gapAt, warpAt] = [uniformsOf('mix'), blotches('gaps', 10), blotches('warp', 8)];

export const FAULTS = {
  /** Time of flight: a pixel on either side of an edge lies anywhere between the two. */
  flying: withDepths((depth, pixel, { depths }) => {
    const other = [1, -1, width, -width]
      .map((step) => depths[pixel + step])
      .find((d) => d && Math.abs(d - depth) > 15);
    return other ? depth + mixAt(pixel) * (other - depth) : depth;
  }),
  /** Block matching: edges are slopes five pixels wide. */
  blurred: withDepths((_, pixel, { depths }) => {
    let [sum, count] = [0, 0];
    for (let i = 0; i < 25; i++) {
      const other = depths[pixel + (i % 5) - 2 + width * (Math.floor(i / 5) - 2)];
      if (other) [sum, count] = [sum + other, count + 1];
    }
    return sum / count;
  }),
  /** Gloss blanks a sixth of the image in patches, and a baseline of 50 mm leaves a shadow left of each edge. */
  holes: withDepths((depth, pixel, { depths }) => {
    for (let step = 1; step < 12; step++)
      if (depths[pixel + step] && 50 * fx * (1 / depths[pixel + step] - 1 / depth) > step + 1) return 0;
    return gapAt(pixel) > 1 ? 0 : depth;
  }),
  /** Whole steps of disparity, which are 4 mm at 0.5 m. */
  quantised: withDepths((depth) => 62_500 / Math.round(62_500 / depth)),
  /** Noise of 1.5 mm that neighbours share. */
  wavy: withDepths((depth, pixel) => depth + 1.5 * warpAt(pixel)),
  largeMask: grownMask(3),
  smallMask: grownMask(-3),
  /** As from a colour image that is badly aligned. */
  shiftedMask: (image) => ({
    ...image,
    labels: image.labels.map((_, pixel, all) => all[pixel + 3 + 2 * width]),
  }),
};

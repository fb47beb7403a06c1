/** Mends what is mostly wrong at an object's edge in a depth image: flying pixels, and a mask that is a few pixels off. */

import { median } from 'simple-statistics';
import { groupsOf } from '../../engine/groups.ts';
import { type Vector, ZERO } from '../../engine/math/vector.ts';
import { heightAbove, robustSd, thinned } from '../../spherepack/cloud/points.ts';
import { CLEAR_OF_TABLE, ON_TABLE, tableAround } from '../../spherepack/cloud/table.ts';
import type { Pinhole } from '../value-schema.ts';
import { type DepthImage, fillHoles, neighboursOf, pointAt } from './depth.ts';

/** In pixels along rows and columns: how far a mask's border may be from the object's, and a flying pixel from both its sides. */
const REACH = { mask: 6, flying: 2 };

/** The steepest slopes, as tangents, of a surface that gives readings and of one that is taken at its word beside an edge. */
const SLOPE = { seen: Math.tan((80 * Math.PI) / 180), trusted: 2 };

/** A mask with more than this share of background just within its border is not the object's outline. */
const LOOSE = 0.1;

function pixelsWith(values: ArrayLike<number>): number[] {
  const pixels: number[] = [];
  for (let pixel = 0; pixel < values.length; pixel++) if (values[pixel]) pixels.push(pixel);
  return pixels;
}

class Edges {
  /** The pixels of the mask and those around it. */
  private readonly region: readonly number[];
  /** For those, how far they are within the mask (positive) or outside it (negative), up to one more than its reach. */
  private readonly insets: Int8Array;
  /** Of a depth beside its neighbours', in metres. */
  private readonly noise: number;

  /** `pitch` is the angle between rays. */
  constructor(
    private readonly image: DepthImage,
    private readonly mask: Uint8Array,
    private readonly pitch: number,
  ) {
    const { depths, columns } = image;
    const own = pixelsWith(mask);
    const border = own.filter((pixel) => neighboursOf(pixel, columns).some((other) => mask[other] === 0));
    const [within, around] = [1, 0].map((flag) =>
      this.spread(border, REACH.mask + 1 - flag, (_, to) => mask[to] === flag),
    );
    this.insets = new Int8Array(mask.length).map((_, pixel) =>
      mask[pixel] ? within[pixel] || REACH.mask + 1 : Math.min(0, 1 - around[pixel]),
    );
    this.region = pixelsWith(this.insets);

    const bends = thinned(own, 1000)
      .map((pixel) => depths[pixel - 1] - 2 * depths[pixel] + depths[pixel + 1])
      .filter(Number.isFinite);
    this.noise = bends.length > 0 ? robustSd(bends) / Math.sqrt(6) : 0;
  }

  /** By pixel: 1 at the seeds, and one more for each of at most so many steps from them. It is 0 where they do not reach. */
  private spread(seeds: readonly number[], most: number, mayStep: (from: number, to: number) => boolean) {
    const [counts, reached] = [new Int32Array(this.mask.length), [...seeds]];
    for (const pixel of seeds) counts[pixel] = 1;
    for (const pixel of reached)
      if (counts[pixel] <= most)
        for (const other of neighboursOf(pixel, this.image.columns))
          if (counts[other] === 0 && mayStep(pixel, other)) {
            counts[other] = counts[pixel] + 1;
            reached.push(other);
          }
    return counts;
  }

  /** The most by which neighbouring depths differ on a surface of this slope. */
  private stepAt(pixel: number, slope: number): number {
    return slope * this.pitch * this.image.depths[pixel] + 4 * this.noise;
  }

  /** Gives each pixel that hangs between an edge and its background the depth of the closer one (Kramer and Bruckner 1975). */
  landFlyingPixels(): void {
    const { depths, columns } = this.image;
    const landed = this.region.map((pixel) => {
      const depth = depths[pixel];
      let [near, far] = [depth, depth];
      for (let step = -REACH.flying; step <= REACH.flying; step++)
        for (const other of [depths[pixel + step], depths[pixel + step * columns]]) {
          if (other < near) near = other;
          if (other > far) far = other;
        }
      const [before, behind] = [depth - near, far - depth];
      const isAtEdge = far - near > 2 * REACH.flying * this.stepAt(pixel, SLOPE.trusted);
      if (!isAtEdge || Math.min(before, behind) <= this.stepAt(pixel, SLOPE.trusted)) return depth;
      return before < behind ? near : far;
    });
    for (const [i, pixel] of this.region.entries()) depths[pixel] = landed[i];
  }

  /**
   * The mask, less the table and the rims of other things, and with what continues the object's surface for no more than a few
   * pixels. Where the object touches another, it stays as it is. `heightAt` is above the table, in its standard deviations.
   */
  mendedMask(heightAt: (pixel: number) => number): Uint8Array {
    const { region, insets, mask } = this;
    const { depths } = this.image;
    const continues = (from: number, to: number): boolean =>
      insets[to] !== 0 && Math.abs(depths[to] - depths[from]) <= this.stepAt(from, SLOPE.seen);
    const isClear = (pixel: number): boolean => heightAt(pixel) > CLEAR_OF_TABLE;
    const foreign = this.spread(
      region.filter((pixel) => insets[pixel] < -REACH.mask && isClear(pixel)),
      2 * REACH.mask,
      (from, to) => continues(from, to) && isClear(to),
    );
    const mayBeOwn = (pixel: number): boolean =>
      mask[pixel] ? heightAt(pixel) > ON_TABLE : isClear(pixel) && !foreign[pixel];
    const seeds = region.filter((pixel) =>
      insets[pixel] > REACH.mask ? mayBeOwn(pixel) : insets[pixel] > 0 && isClear(pixel) && !foreign[pixel],
    );
    const grownFrom = (inset: number) =>
      this.spread(
        seeds.filter((pixel) => insets[pixel] >= inset),
        Infinity,
        (from, to) => continues(from, to) && mayBeOwn(to),
      );
    const first = grownFrom(1);
    // A mask that takes in the background may hold slivers of other things there, which join nothing outside it.
    const beside = this.spread(pixelsWith(first), REACH.mask / 2, continues);
    const rim = region.filter((pixel) => insets[pixel] === REACH.flying && depths[pixel] > 0);
    const isLoose = rim.filter((pixel) => !beside[pixel]).length > LOOSE * rim.length;
    const own =
      isLoose && seeds.length > 0
        ? grownFrom(median(thinned(seeds, 1000).map((pixel) => insets[pixel])))
        : first;

    const mended = mask.map((_, pixel) => Math.sign(own[pixel]));
    // A pixel without a depth is as the mask says, unless that is mostly wrong as far from its border.
    for (const ring of groupsOf(region, (pixel) => insets[pixel])) {
      const read = ring.filter((pixel) => depths[pixel] > 0);
      const wrong = read.filter((pixel) => mended[pixel] !== mask[pixel]).length;
      const isWrong = wrong > Math.max(read.length / 2, ring.length / 3);
      for (const pixel of ring) if (!(depths[pixel] > 0)) mended[pixel] = mask[pixel] ^ Number(isWrong);
    }
    return mended;
  }
}

/** Of the object's pixels and of the others, those from which the table is found. */
const TABLE_PIXELS = 20_000;
/** A mask of which less than this share is left was not a few pixels off. */
const LEAST_LEFT = 0.25;

/** Changes the image's depths, and gives the object's mask. All its pixels then have a depth, unless none near them had. */
export function mendEdges(
  image: DepthImage,
  mask: Uint8Array,
  camera: Pinhole,
  hasTable: boolean,
): Uint8Array {
  const { depths } = image;
  const read = pixelsWith(depths);
  const [own, others] = [1, 0].map((flag) => read.filter((pixel) => mask[pixel] === flag));
  const pointsOf = (pixels: readonly number[]): Vector[] =>
    thinned(pixels, TABLE_PIXELS).map((pixel) => pointAt(image, camera, pixel));
  const table = hasTable ? tableAround(pointsOf(own), pointsOf(others), ZERO) : undefined;
  function heightAt(pixel: number): number {
    return table ? heightAbove(table, pointAt(image, camera, pixel)) / table.noise : depths[pixel] * Infinity;
  }
  const edges = new Edges(image, mask, 1 / Math.min(camera.fx, camera.fy));
  edges.landFlyingPixels();
  const mended = edges.mendedMask(heightAt);
  const result = mended.reduce((count, flag) => count + flag, 0) < LEAST_LEFT * own.length ? mask : mended;
  fillHoles(image, result);
  // A hole across an edge was filled with a slope.
  edges.landFlyingPixels();
  return result;
}

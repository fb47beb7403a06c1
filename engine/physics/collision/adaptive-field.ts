/** The signed distance to a scan, interpolated in its `AdaptiveField`, for four points at once. */
import { type Float, type Int, Vec3 } from '../../kernel/index.ts';
import { BRICK_CELLS } from './collider.ts';
import { brickEntries, brickSamples, shapes } from './tables.ts';

const SIDE = BRICK_CELLS + 1;

/** In smallest bricks. It keeps a point on the field's border from rounding to the brick beyond. */
const BORDER = 1e-3;

const lerp = (from: Float, to: Float, fraction: Float): Float => from.add(to.sub(from).mul(fraction));

export interface Interpolated {
  /** Outside the field's box, this is a lower bound. */
  readonly distance: Float;
  /** Traced where it is called, so that only those who need it pay for it. */
  normal(): Vec3;
}

/** Loads what all lookups in one shape share, and returns the lookup. Lengths are in the world's scale. */
export function adaptiveFieldOf(shape: Int, scale: Float): (points: Vec3) => Interpolated {
  const { brickCounts, brickSpacing, firstBrickEntry, firstBrickSample } = shapes.get(shape);
  const width = brickSpacing.mul(scale).mul(BRICK_CELLS);
  const [perWidth, middle] = [width.reciprocal(), brickCounts.scale(0.5)];
  const highest = brickCounts.map((count) => count.sub(BORDER));

  return (points) => {
    const unclamped = points.scale(perWidth).add(middle);
    const inField = unclamped.max(Vec3.ZERO).min(highest);
    const place = inField.map((x) => x.floor());
    const entry = place.z.mul(brickCounts.y).add(place.y).mul(brickCounts.x).add(place.x);
    const brick = brickEntries.get(entry.toInt().add(firstBrickEntry));
    const inBrick = inField.scale(brick.scale).map((x) => x.sub(x.floor()).mul(BRICK_CELLS));
    const cell = inBrick.map((x) => x.floor());
    const { x, y, z } = inBrick.sub(cell);
    const first = cell.z
      .mul(SIDE)
      .add(cell.y)
      .mul(SIDE)
      .add(cell.x)
      .add(brick.firstSample)
      .toInt()
      .add(firstBrickSample);

    // The cell's four edges along x: their rises, and their values at the point's x.
    const edges = [0, SIDE, SIDE * SIDE, SIDE * SIDE + SIDE].map((row) => {
      const [from, to] = [0, 1].map((end) => brickSamples.get(first, row + end).distance);
      return { rise: to.sub(from), value: lerp(from, to, x) };
    });
    const [rises, values] = [edges.map(({ rise }) => rise), edges.map(({ value }) => value)];
    const [below, above] = [lerp(values[0], values[1], y), lerp(values[2], values[3], y)];
    const within = lerp(below, above, z).mul(scale);
    const beyond = unclamped.sub(inField).scale(width);
    const isBeyond = beyond.lengthSquared().gt(0);
    return {
      distance: isBeyond.select(within.squared().add(beyond.lengthSquared()).sqrt(), within),
      normal() {
        const gradient = new Vec3(
          lerp(lerp(rises[0], rises[1], y), lerp(rises[2], rises[3], y), z),
          lerp(values[1].sub(values[0]), values[3].sub(values[2]), z),
          above.sub(below),
        ).normalize();
        return gradient.scale(isBeyond.select(within, 1)).add(beyond).normalize();
      },
    };
  };
}

/** How far from their mean poses a task's bodies and hand may be, whatever their distributions. */

import { median } from 'simple-statistics';
import { composePoses, invertPose, type Pose, transformPoint } from '../../engine/math/pose.ts';
import {
  add,
  diagonal,
  type Matrix3,
  scale,
  subtract,
  times,
  type Vector,
  ZERO,
} from '../../engine/math/vector.ts';
import type { Model, Values } from '../../engine/model.ts';
import type { BodyTopology, WorldBody } from '../../engine/world.ts';
import { sobolDraws } from '../../sampling/draws.ts';
import { isOfSymmetry } from '../../scene/poses/symmetries.ts';

/** The second moments of the displacement of a typical point, in m² and the world's axes. */
export interface Scatter {
  /** By body of the objects and their surroundings. */
  readonly bodies: readonly Matrix3[];
  /** Of its pads. */
  readonly hand: Matrix3;
}

/** One draw of the bodies, and of the hand's error. */
export interface DrawnScene {
  readonly bodies: readonly WorldBody[];
  readonly handError: Pose;
}

/** Enough to know a standard deviation to about a tenth. */
const SCATTER_DRAWS = 32;

/** The draws to take a scatter from. They leave out symmetries, which move an object's points and not its surface. */
export function scatterDraws({ variates, draw }: Pick<Model, 'variates' | 'draw'>): Values[] {
  const draws = sobolDraws(variates, 0, 1);
  return Array.from({ length: SCATTER_DRAWS }, (_, i) =>
    draw(draws(i).map((uniform, k) => (isOfSymmetry(variates[k]) ? 0.5 : uniform))),
  );
}

/** A draw that is so many times as far off as the median one is a gross error, for which no margin can allow. It is 4σ or more. */
const GROSS = 6;

/** `draws` each have the displacements of some points. */
function momentsOf(draws: readonly (readonly Vector[])[]): Matrix3 {
  const sizes = draws.map((points) => Math.hypot(...points.flat()));
  const limit = GROSS * median(sizes);
  const displacements = draws.filter((_, i) => sizes[i] <= limit).flat();
  const row = (axis: number): Vector =>
    displacements.reduce((sum, shift) => add(sum, scale(shift, shift[axis] / displacements.length)), ZERO);
  return [row(0), row(1), row(2)];
}

/** The root mean square of the displacement. */
export const spreadOf = ([x, y, z]: Matrix3): number => Math.sqrt(x[0] + y[1] + z[2]);

/** Six points that have the second moments of a box with these half sizes. */
const pointsIn = (halfSize: Vector): Vector[] => diagonal(halfSize).flatMap((arm) => [arm, scale(arm, -1)]);

/** `reach` is the distance from the hand's base to its pads. */
export function scatterOf(
  nominal: readonly WorldBody[],
  draws: readonly DrawnScene[],
  topology: readonly BodyTopology[],
  reach: number,
): Scatter {
  const bodies = nominal.map((mean, i) => {
    const { type, center, halfSize } = topology[i].collider;
    // A plane matters where the objects are.
    const points =
      type === 'plane'
        ? [composePoses(invertPose(mean), nominal[0]).position]
        : pointsIn(halfSize).map((arm) => add(center, arm));
    const placed = (body: WorldBody, point: Vector): Vector =>
      transformPoint(body, times(point, body.stretch));
    return momentsOf(
      draws.map(({ bodies }) =>
        points.map((point) => subtract(placed(bodies[i], point), placed(mean, point))),
      ),
    );
  });
  const pads = pointsIn([reach, reach, reach]);
  const hand = momentsOf(
    draws.map(({ handError }) => pads.map((point) => subtract(transformPoint(handError, point), point))),
  );
  return { bodies, hand };
}

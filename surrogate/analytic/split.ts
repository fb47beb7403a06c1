/**
 * Splits the Gaussian of a scene's inputs into narrow ones. Along each active axis, every filter keeps a share λ of the
 * variance, and their means have the rest. The sum then has exactly the inputs' mean and covariance.
 */
import { type Contents, encodeRows } from '../../engine/kernel/binding.ts';
import type { Dense } from '../../engine/math/dense.ts';
import { normalCdf } from '../../engine/math/normal.ts';
import { rotationBetween } from '../../engine/math/rotation.ts';
import { add, scale, subtract, ZERO } from '../../engine/math/vector.ts';
import type { Model } from '../../engine/model.ts';
import { centerOfMassOf, startingPose, type World, type WorldBody } from '../../engine/world.ts';
import { STEP, variatesOf } from '../variates.ts';
import { columns, filterSettings, parameterColumns } from './covariance.ts';

/** In radians, for a sum of up to so many filters. In a finer sum its error shrinks in proportion to the filters' width. */
const LOOK_AHEAD = { angle: 0.2, filters: 12 };

/** A filter's time grows with its columns. */
export const MAX_COLUMNS = 12;

/** In radians. A rotation that is spread wider has no one deviation that suits all filters. */
const MAX_ROTATION = 0.5;

/** The fields of a body that a column holds. An axis that moves any other has all its variance in the means. */
const IN_COLUMNS: ReadonlySet<string> = new Set<keyof WorldBody>([
  'position',
  'orientation',
  'velocity',
  'angularVelocity',
  'force',
  'friction',
  'restitution',
]);

function areEqual(a: unknown, b: unknown, ignored?: ReadonlySet<string>): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  for (const key in a)
    if (!areEqual(a[key as keyof object], b[key as keyof object]) && !ignored?.has(key)) return false;
  return true;
}

/** To either side of the mean inputs, by `STEP` standard deviations along an axis. */
type Neighbours = readonly [behind: World, ahead: World];

/** Nothing if no column can hold their difference. */
function neighboursAlong(model: Model, axes: Dense, axis: number): Neighbours | undefined {
  const variates = variatesOf(model);
  if (variates.some(({ rotationSd }, k) => rotationSd > MAX_ROTATION && axes.at(axis, k) !== 0))
    return undefined;
  const [behind, ahead] = [-STEP, STEP].map((step) =>
    model.world(
      model.draw(variates.map(({ z, gain }, k) => normalCdf(z + 2 * STEP * gain * step * axes.at(axis, k)))),
    ),
  );
  const fits =
    ahead.stiffness === behind.stiffness &&
    ahead.bodies.every((body, i) => areEqual(body, behind.bodies[i], IN_COLUMNS));
  return fits ? [behind, ahead] : undefined;
}

const accelerationOf = ({ gravity }: World, { force, mass }: WorldBody) =>
  add(gravity, scale(force, 1 / mass));

/** The arrays `columns` and `parameterColumns`, with a column for the difference between each two neighbours, times `factor`. */
function encodeColumns({ bodies }: Model, neighbours: readonly Neighbours[], factor: number): Contents[] {
  const [states, parameters]: number[][] = [[], []];
  for (const [behind, ahead] of neighbours)
    ahead.bodies.forEach((to, body) => {
      const from = behind.bodies[body];
      const ofState = {
        position: subtract(centerOfMassOf(to), centerOfMassOf(from)),
        rotation: rotationBetween(startingPose(from).orientation, startingPose(to).orientation),
        velocity: subtract(to.velocity, from.velocity),
        spin: subtract(to.angularVelocity, from.angularVelocity),
      };
      const ofParameters = {
        acceleration:
          bodies[body].motion === 'free'
            ? subtract(accelerationOf(ahead, to), accelerationOf(behind, from))
            : ZERO,
        friction: (to.friction ?? 0) - (from.friction ?? 0),
        restitution: (to.restitution ?? 0) - (from.restitution ?? 0),
      };
      columns.layout.encode(ofState, states);
      parameterColumns.layout.encode(ofParameters, parameters);
    });
  const scaled = (differences: number[]) => differences.map((difference) => difference * factor);
  return [
    [columns, scaled(states)],
    [parameterColumns, scaled(parameters)],
  ];
}

export class Split {
  /** The active axes along which filters have a width, each in a column. The others' variance is all in the means. */
  readonly keptAxes: number[] = [];
  /** The share λ. A filter is about as wide as its cell of the lattice, which is finest in the first two axes. */
  readonly kept: number;
  readonly columnCount: number;
  /** The first values of every filter's covariance. */
  readonly contents: readonly Contents[];

  constructor(
    model: Model,
    readonly axes: Dense,
    filters: number,
  ) {
    const neighbours: Neighbours[] = [];
    for (let axis = 0; axis < axes.rows && neighbours.length < MAX_COLUMNS; axis++) {
      const found = neighboursAlong(model, axes, axis);
      if (!found) continue;
      neighbours.push(found);
      this.keptAxes.push(axis);
    }
    // No array may be empty, so there is at least a column of zeros.
    if (neighbours.length === 0) neighbours.push([model.world(model.nominal), model.world(model.nominal)]);
    this.columnCount = neighbours.length;
    this.kept = axes.rows === 0 ? 0 : filters ** (-2 / Math.min(axes.rows, 2));

    // A scene with one outcome is stepped exactly as a sample is.
    const lookAhead =
      axes.rows === 0 ? 0 : LOOK_AHEAD.angle * Math.min(1, LOOK_AHEAD.filters / filters) ** 0.25;
    this.contents = [
      encodeRows(filterSettings, [{ columnCount: this.columnCount, lookAhead }]),
      ...encodeColumns(model, neighbours, Math.sqrt(this.kept) / (2 * STEP)),
    ];
  }

  /** Points with the inputs' covariance, times √(1 − λ) to the given power along the kept axes: the filters' means. */
  narrowed(points: Dense, power = 1): Dense {
    const factor = (1 - this.kept) ** (power / 2);
    const moved = points.scaled(1);
    for (let row = 0; row < moved.rows; row++)
      for (const axis of this.keptAxes) moved.set(row, axis, factor * points.at(row, axis));
    return moved;
  }
}

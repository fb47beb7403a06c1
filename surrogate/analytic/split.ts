/**
 * Splits the Gaussian of a scene's inputs into narrow ones. Along each active axis, every filter keeps a share λ of the
 * variance, and their means have the rest. The sum then has exactly the inputs' mean and covariance.
 */
import { type Contents, encodeRows } from '../../engine/kernel/binding.ts';
import { Dense } from '../../engine/math/dense.ts';
import { rotationBetween } from '../../engine/math/rotation.ts';
import { add, scale, subtract, ZERO } from '../../engine/math/vector.ts';
import type { Model } from '../../engine/model.ts';
import { centerOfMassOf, startingPose, type World, type WorldBody } from '../../engine/world.ts';
import { type InputDirection, linearInputs } from '../variates.ts';
import { columns, filterSettings, parameterColumns } from './covariance.ts';

/**
 * How far a pair may travel in a look ahead, as a share of its size, in a sum of up to so many filters. A finer sum looks less
 * far, in proportion to its filters' width.
 */
const LOOK_AHEAD = { share: 0.05, filters: 20 };

/** A filter's time grows with its columns. More than two for noise gain nothing. */
const [MAX_INPUT_COLUMNS, NOISE_COLUMNS] = [12, 2];
export const MAX_COLUMNS = MAX_INPUT_COLUMNS + NOISE_COLUMNS;

/** In radians. A rotation that is spread wider has no one deviation that suits all filters. */
const MAX_ROTATION = 0.5;

/** The fields of a body that a column holds. A variate that moves any other has all its variance in the means. */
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
    if (!ignored?.has(key) && !areEqual(Reflect.get(a, key), Reflect.get(b, key))) return false;
  return true;
}

const fitsInColumn = ({ ahead, behind, rotationSd }: InputDirection): boolean =>
  rotationSd <= MAX_ROTATION &&
  ahead.stiffness === behind.stiffness &&
  ahead.bodies.every((body, i) => areEqual(body, behind.bodies[i], IN_COLUMNS));

/** How many numbers a body has in a row of `columns`, and of `parameterColumns`. */
const [STATE, PARAMETERS] = [columns.info.stride, parameterColumns.info.stride];

/** What one standard deviation of a variate does to each body: its row of `columns`, and then of `parameterColumns`. */
function deviationsOf({ bodies }: Model, { ahead, behind, gain }: InputDirection): number[] {
  const accelerationOf = ({ gravity }: World, { force, mass }: WorldBody) =>
    add(gravity, scale(force, 1 / mass));
  const numbers: number[] = [];
  ahead.bodies.forEach((to, body) => {
    const from = behind.bodies[body];
    numbers.push(
      ...subtract(centerOfMassOf(to), centerOfMassOf(from)),
      ...rotationBetween(startingPose(from).orientation, startingPose(to).orientation),
      ...subtract(to.velocity, from.velocity),
      ...subtract(to.angularVelocity, from.angularVelocity),
      ...(bodies[body].motion === 'free'
        ? subtract(accelerationOf(ahead, to), accelerationOf(behind, from))
        : ZERO),
      (to.friction ?? 0) - (from.friction ?? 0),
      (to.restitution ?? 0) - (from.restitution ?? 0),
    );
  });
  return numbers.map((difference) => difference * gain);
}

/** The contents of the two arrays, from a row of `deviationsOf` for each column. */
function encodeColumns(deviations: Dense, bodies: number, columnCount: number): Contents[] {
  return [columns, parameterColumns].map((array) => {
    const [size, first] = [array.info.stride, array === columns ? 0 : STATE];
    const numbers = new Float32Array(columnCount * bodies * size);
    for (let body = 0; body < bodies; body++)
      for (let column = 0; column < deviations.rows; column++)
        for (let i = 0; i < size; i++)
          numbers[(column * bodies + body) * size + i] = deviations.at(
            column,
            body * (STATE + PARAMETERS) + first + i,
          );
    return [array, numbers];
  });
}

export class Split {
  /** The active axes along which filters have a width, each in a column. The others' variance is all in the means. */
  readonly keptAxes: readonly number[];
  /** The share λ. A filter is about as wide as its cell of the lattice, which is finest in the first two axes. */
  readonly kept: number;
  /** Whether impacts add noise, in further columns. */
  readonly hasNoise: boolean;
  readonly columnCount: number;
  /** The first values of every filter's covariance. */
  readonly contents: readonly Contents[];

  constructor(
    model: Model,
    readonly axes: Dense,
    filters: number,
  ) {
    const { directions } = linearInputs(model);
    const fits = directions.map(fitsInColumn);
    this.keptAxes = Array.from({ length: axes.rows }, (_, axis) => axis)
      .filter((axis) => fits.every((fit, variate) => fit || axes.at(axis, variate) === 0))
      .slice(0, MAX_INPUT_COLUMNS);
    this.kept = axes.rows === 0 ? 0 : filters ** (-2 / Math.min(axes.rows, 2));
    const inputColumns = this.keptAxes.length;
    this.hasNoise = model.contact === 'impulse' && inputColumns > 0;
    this.columnCount = Math.max(1, inputColumns + (this.hasNoise ? NOISE_COLUMNS : 0));

    // A scene with one outcome is stepped exactly as a sample is.
    const lookAhead =
      axes.rows === 0 ? 0 : LOOK_AHEAD.share * Math.sqrt(Math.min(1, LOOK_AHEAD.filters / filters));
    const byVariate = directions.map((direction) => deviationsOf(model, direction));
    const deviations = axes
      .pickRows(this.keptAxes)
      .times(Dense.of(byVariate, model.bodies.length * (STATE + PARAMETERS)));
    this.contents = [
      encodeRows(filterSettings, [{ inputColumns, allColumns: this.columnCount, lookAhead }]),
      ...encodeColumns(deviations.scaled(Math.sqrt(this.kept)), model.bodies.length, this.columnCount),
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

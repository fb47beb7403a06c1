/** Flat coordinates for states, twelve to a body, in which rotations can be averaged like vectors. */
import { Dense } from './math/dense.ts';
import { secondMoments } from './math/regression.ts';
import {
  compose,
  fromRotationVector,
  normalizeQuaternion,
  type Quaternion,
  quaternionAt,
  rotationBetween,
} from './math/rotation.ts';
import { add, dot, norm, type Vector, vectorAt, ZERO } from './math/vector.ts';
import type { BodyState } from './outcome.ts';
import { AXES, bodyStateAt, STATE_OFFSETS } from './state.ts';
import { STATE_SIZE } from './world.ts';

/** In the order of their coordinates, of which each has three. */
export const QUANTITIES = ['position', 'orientation', 'velocity', 'angularVelocity'] as const;
export const CHART_SIZE = 3 * QUANTITIES.length;

/** `mug.position.x` and so on, for every coordinate. */
export const chartColumns = (names: readonly string[]): string[] =>
  names.flatMap((name) =>
    QUANTITIES.flatMap((quantity) => AXES.map((axis) => `${name}.${quantity}.${axis}`)),
  );

export interface WeightedState {
  /** `STATE_SIZE` numbers for each body. */
  readonly state: ArrayLike<number>;
  readonly weight: number;
}

/** Many, with a row for each. */
export interface WeightedStates {
  readonly states: Dense;
  readonly weights: readonly number[];
}

/** Exactly zero for equal rotations, so that a body that never turns has exactly no variance. */
const turnFrom = (a: Quaternion, b: Quaternion): Vector =>
  a.w === b.w && a.x === b.x && a.y === b.y && a.z === b.z ? ZERO : rotationBetween(a, b);

export const turnBy = (from: Quaternion, turn: Vector): Quaternion =>
  norm(turn) === 0 ? from : normalizeQuaternion(compose(fromRotationVector(turn), from));

/** Writes the coordinates about `origin` of the state that starts at `offset`. */
export function toChart(
  origin: readonly BodyState[],
  state: ArrayLike<number>,
  coordinates: Float64Array,
  offset = 0,
): void {
  for (let body = 0; body < origin.length; body++) {
    const { position, orientation, velocity, angularVelocity } = origin[body];
    const from = offset + body * STATE_SIZE;
    const to = body * CHART_SIZE;
    const turn = turnFrom(orientation, quaternionAt(state, from + STATE_OFFSETS.orientation));
    for (let axis = 0; axis < 3; axis++) {
      coordinates[to + axis] = state[from + STATE_OFFSETS.position + axis] - position[axis];
      coordinates[to + 3 + axis] = turn[axis];
      coordinates[to + 6 + axis] = state[from + STATE_OFFSETS.velocity + axis] - velocity[axis];
      coordinates[to + 9 + axis] = state[from + STATE_OFFSETS.angularVelocity + axis] - angularVelocity[axis];
    }
  }
}

/** The state of one body whose coordinates about `origin` start at `offset`. */
export const fromChart = (origin: BodyState, coordinates: ArrayLike<number>, offset: number): BodyState => ({
  position: add(origin.position, vectorAt(coordinates, offset)),
  orientation: turnBy(origin.orientation, vectorAt(coordinates, offset + 3)),
  velocity: add(origin.velocity, vectorAt(coordinates, offset + 6)),
  angularVelocity: add(origin.angularVelocity, vectorAt(coordinates, offset + 9)),
});

/**
 * Maps rotations by δθ + a φ × δθ + b φ × (φ × δθ), where a and b go by the angle of φ. Each row of `coordinates` gives φ for an equal
 * run of the rows.
 */
function transported(
  deviations: Dense,
  coordinates: Dense,
  termsAt: (angle: number) => [number, number],
): Dense {
  const moved = Dense.stacked([deviations]);
  const { data, columns } = moved;
  const run = data.length / coordinates.rows;
  for (let state = 0; state < coordinates.rows; state++)
    for (let at = 3; at < columns; at += CHART_SIZE) {
      const x = coordinates.at(state, at);
      const y = coordinates.at(state, at + 1);
      const z = coordinates.at(state, at + 2);
      const angle = Math.sqrt(x * x + y * y + z * z);
      if (angle < 1e-6) continue;
      const [a, b] = termsAt(angle);
      for (let i = state * run + at; i < (state + 1) * run; i += columns) {
        const u = y * data[i + 2] - z * data[i + 1];
        const v = z * data[i] - x * data[i + 2];
        const w = x * data[i + 1] - y * data[i];
        data[i] += a * u + b * (y * w - z * v);
        data[i + 1] += a * v + b * (z * u - x * w);
        data[i + 2] += a * w + b * (x * v - y * u);
      }
    }
  return moved;
}

/**
 * Small deviations from some states, as changes of those states' `coordinates` in a chart. Only rotations differ, by the inverse of the
 * left Jacobian of SO(3).
 */
export const deviationsInChart = (deviations: Dense, coordinates: Dense): Dense =>
  transported(deviations, coordinates, (angle) => [
    -1 / 2,
    (1 - angle / 2 / Math.tan(angle / 2)) / (angle * angle),
  ]);

/** The inverse of `deviationsInChart`. */
export const deviationsFromChart = (changes: Dense, coordinates: Dense): Dense =>
  transported(changes, coordinates, (angle) => {
    const square = angle * angle;
    return [(1 - Math.cos(angle)) / square, (1 - Math.sin(angle) / angle) / square];
  });

const MAX_ITERATIONS = 32;
/** Each squares the ratio of the eigenvalues. The largest is at least 1/4, which one more would underflow. */
const SQUARINGS = 7;

/** The principal eigenvector of Σ w q qᵀ, which minimises the squared chordal distances and has no other local minimum. */
function chordalMean(rotations: Dense, weights: readonly number[]): Quaternion {
  let power = secondMoments(rotations, weights);
  for (let i = 0; i < SQUARINGS; i++) power = power.times(power);
  const diagonal = [0, 1, 2, 3].map((i) => power.at(i, i));
  return normalizeQuaternion(quaternionAt(power.data, 4 * diagonal.indexOf(Math.max(...diagonal))));
}

/** Within a quarter turn, at which the dot product of quaternions is cos 45°. */
const isNear = (a: Quaternion, b: Quaternion): boolean =>
  Math.abs(a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z) > Math.SQRT1_2;

/**
 * The rotation about which the rotation vectors of the samples average to zero. Rotations that spread beyond a quarter turn
 * may have several such, so the search then starts from a point that does not depend on their order.
 */
function karcherMean({ states, weights }: WeightedStates, column: number, tolerance: number): Quaternion {
  const rotationIn = (row: number) => quaternionAt(states.data, row * states.columns + column);
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const first = rotationIn(0);
  let mean = weights.every((_, row) => isNear(rotationIn(row), first))
    ? first
    : chordalMean(
        states.sliceColumns(column, 4),
        weights.map((weight) => weight / total),
      );
  for (let iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    let [x, y, z] = ZERO;
    for (let row = 0; row < states.rows; row++) {
      const turn = turnFrom(mean, rotationIn(row));
      const share = weights[row] / total;
      x += turn[0] * share;
      y += turn[1] * share;
      z += turn[2] * share;
    }
    mean = turnBy(mean, [x, y, z]);
    if (norm([x, y, z]) < tolerance) break;
  }
  return mean;
}

/** The weighted sum of the squares of the angles by which a body is turned from a rotation. */
export function sumOfSquaredAngles(
  { states, weights }: WeightedStates,
  body: number,
  from: Quaternion,
): number {
  const column = body * STATE_SIZE + STATE_OFFSETS.orientation;
  let sum = 0;
  for (let row = 0; row < states.rows; row++) {
    const turn = turnFrom(from, quaternionAt(states.data, row * states.columns + column));
    sum += weights[row] * dot(turn, turn);
  }
  return sum;
}

/**
 * An origin amid the samples. Rotations need their mean, to a `tolerance` in radians, since the chart distorts away from its origin;
 * for vectors any one sample keeps sums of squares from cancelling.
 */
export function originAmidRows(samples: WeightedStates, tolerance = 1e-10): BodyState[] {
  const { states, weights } = samples;
  const state = states.row(weights.reduce((most, weight, row) => (weight > weights[most] ? row : most), 0));
  return Array.from({ length: state.length / STATE_SIZE }, (_, body) => ({
    ...bodyStateAt(state, body * STATE_SIZE),
    orientation: karcherMean(samples, body * STATE_SIZE + STATE_OFFSETS.orientation, tolerance),
  }));
}

export const originAmid = (samples: readonly WeightedState[], tolerance?: number): BodyState[] =>
  originAmidRows(
    { states: Dense.of(samples.map(({ state }) => state)), weights: samples.map(({ weight }) => weight) },
    tolerance,
  );

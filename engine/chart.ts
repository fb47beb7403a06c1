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
import { add, norm, scale, type Vector, vectorAt, ZERO } from './math/vector.ts';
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

/** Exactly zero for equal rotations, so that a body that never turns has exactly no variance. */
const turnFrom = (a: Quaternion, b: Quaternion): Vector =>
  a.w === b.w && a.x === b.x && a.y === b.y && a.z === b.z ? ZERO : rotationBetween(a, b);

export const turnBy = (from: Quaternion, turn: Vector): Quaternion =>
  norm(turn) === 0 ? from : normalizeQuaternion(compose(fromRotationVector(turn), from));

/** Writes the coordinates of `state` about `origin`. */
export function toChart(
  origin: readonly BodyState[],
  state: ArrayLike<number>,
  coordinates: Float64Array,
): void {
  for (let body = 0; body < origin.length; body++) {
    const { position, orientation, velocity, angularVelocity } = origin[body];
    const [from, to] = [body * STATE_SIZE, body * CHART_SIZE];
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
function chordalMean(rotations: readonly Quaternion[], weights: readonly number[]): Quaternion {
  const parts = Dense.of(rotations.map(({ w, x, y, z }) => [w, x, y, z]));
  let power = secondMoments(parts, weights);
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
function karcherMean(samples: readonly WeightedState[], offset: number, tolerance: number): Quaternion {
  const rotations = samples.map(({ state }) => quaternionAt(state, offset));
  const total = samples.reduce((sum, { weight }) => sum + weight, 0);
  const shares = samples.map(({ weight }) => weight / total);
  const [first] = rotations;
  let mean = rotations.every((rotation) => isNear(rotation, first)) ? first : chordalMean(rotations, shares);
  for (let iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    let step = ZERO;
    for (let i = 0; i < samples.length; i++) step = add(step, scale(turnFrom(mean, rotations[i]), shares[i]));
    mean = turnBy(mean, step);
    if (norm(step) < tolerance) break;
  }
  return mean;
}

/**
 * An origin amid the samples. Rotations need their mean, to a `tolerance` in radians, since the chart distorts away from its origin;
 * for vectors any one sample keeps sums of squares from cancelling.
 */
export function originAmid(samples: readonly WeightedState[], tolerance = 1e-10): BodyState[] {
  const { state } = samples.reduce((heaviest, sample) =>
    sample.weight > heaviest.weight ? sample : heaviest,
  );
  return Array.from({ length: state.length / STATE_SIZE }, (_, body) => ({
    ...bodyStateAt(state, body * STATE_SIZE),
    orientation: karcherMean(samples, body * STATE_SIZE + STATE_OFFSETS.orientation, tolerance),
  }));
}

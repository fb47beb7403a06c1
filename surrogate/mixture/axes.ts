/**
 * The active subspace: the directions among a scene's inputs that can change how its bodies interact, most important
 * first.
 *
 * Physics is invariant under a translation of the whole scene, so those directions need no rollout: two bodies with six
 * uncertain coordinates pose a problem in three. The order matters, since a lattice is most uniform in its first axes.
 */
import { CHART_SIZE } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import { type Coordinates, diagonalRows, inner } from '../../engine/math/gaussians.ts';
import { rotate } from '../../engine/math/rotation.ts';
import type { Rows } from '../../engine/math/symmetric.ts';
import {
  add,
  cross,
  diagonal,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
  ZERO,
} from '../../engine/math/vector.ts';
import type { Model } from '../../engine/model.ts';
import { QUATERNION_PARTS } from '../../engine/state.ts';
import { centerOfMassOf } from '../../engine/world.ts';
import { type Variate, variatesOf } from '../variates.ts';

export interface Axes {
  /** Orthonormal rows, in the space of the variates' standard normals. */
  readonly active: Dense;
  /** The rows that complete that basis. */
  readonly inactive: Dense;
  /** A row for each of those: how one standard deviation moves the scene, in the coordinates of engine/chart.ts. */
  readonly translations: Dense;
  /** The pairs of bodies that seem to have a chance of meeting. */
  readonly encounters: readonly (readonly [number, number])[];
}

/** The deflection in an encounter depends most on how nearly the bodies miss, and least on when they arrive. */
const IMPORTANCE = { aim: 1.1, sideways: 1, timing: 0.3, other: 0.3, distant: 1e-3 };

/** In standard deviations. */
const ENCOUNTER_SIGMAS = 3;

/** A feature whose residual is below this share of its length is spanned by the axes so far. */
const RANK_TOLERANCE = 1e-7;

/** Where a body starts, and where it would go if it met nothing. */
interface FreePath {
  readonly center: Vector;
  readonly travel: Vector;
  readonly radius: number;
  /** Of a plane. */
  readonly normal: Vector | undefined;
  /** Whether it is a plane of uncertain orientation. */
  readonly isTilted: boolean;
  /** By variate: what one standard deviation adds to its start, and to its travel. */
  readonly shifts: readonly Vector[];
  readonly travelShifts: readonly Vector[];
}

const namesOf = (field: string): string[] => [`${field}.x`, `${field}.y`, `${field}.z`];

function shiftsOf(variates: readonly Variate[], field: string): Vector[] {
  const [x, y, z] = namesOf(field);
  return variates.map(({ shifts }) => [shifts.get(x) ?? 0, shifts.get(y) ?? 0, shifts.get(z) ?? 0]);
}

function freePathsOf(model: Model, variates: readonly Variate[]): FreePath[] {
  const { duration } = model.schedule;
  const { bodies, gravity } = model.world(model.nominal);
  return model.bodies.map(({ name, motion, collider }, i) => {
    const body = bodies[i];
    const flight = scale(add(body.velocity, scale(gravity, duration / 2)), duration);
    const keyframed = subtract(body.keyframes.at(-1)?.position ?? ZERO, body.keyframes[0]?.position ?? ZERO);
    return {
      center: centerOfMassOf(body),
      travel: motion === 'free' ? flight : keyframed,
      radius: collider.type === 'plane' ? 0 : collider.radius,
      normal: collider.type === 'plane' ? rotate(body.orientation, [0, 0, 1]) : undefined,
      isTilted:
        collider.type === 'plane' &&
        variates.some(({ shifts }) =>
          QUATERNION_PARTS.some((part) => shifts.has(`${name}.orientation.${part}`)),
        ),
      shifts: motion === 'keyframed' ? variates.map(() => ZERO) : shiftsOf(variates, `${name}.position`),
      travelShifts: shiftsOf(variates, `${name}.velocity`).map((shift) => scale(shift, duration)),
    };
  });
}

/** A feature says by how much one standard deviation of each variate changes something, on a common scale. */
type Feature = number[];

/** The features of `b`'s start relative to `a`'s, along some directions, `progress` of the way through the run. */
function relative(a: FreePath, b: FreePath, progress: number, directions: readonly Vector[]): Feature[] {
  const moves = a.shifts.map((shift, k) =>
    add(subtract(b.shifts[k], shift), scale(subtract(b.travelShifts[k], a.travelShifts[k]), progress)),
  );
  return directions.map((direction) => moves.map((move) => dot(move, direction) / (a.radius + b.radius)));
}

const perpendicularTo = (v: Vector): Vector =>
  normalize(cross(v, Math.abs(v[0]) > Math.abs(v[2]) ? [0, 0, 1] : [1, 0, 0]));

/** None if the two stay well apart on their straight courses. */
function encounterFeatures(a: FreePath, b: FreePath): Feature[] | undefined {
  const [offset, closing] = [subtract(b.center, a.center), subtract(b.travel, a.travel)];
  const normal = a.normal ?? (b.normal && scale(b.normal, -1));
  let features: Feature[];
  let clearance: number;
  if (normal) {
    features = relative(a, b, 0, [normal]);
    clearance = dot(offset, normal) + Math.min(0, dot(closing, normal));
  } else {
    const progress = Math.max(0, Math.min(1, -dot(offset, closing) / dot(closing, closing) || 0));
    const ahead = normalize([closing, offset].find((v) => norm(v) > 0) ?? [1, 0, 0]);
    const beside = cross(ahead, offset);
    const sideways = norm(beside) > 1e-9 * norm(offset) ? normalize(beside) : perpendicularTo(ahead);
    features = relative(a, b, progress, [
      scale(cross(sideways, ahead), IMPORTANCE.aim),
      scale(sideways, IMPORTANCE.sideways),
      scale(ahead, IMPORTANCE.timing),
    ]);
    clearance = norm(add(offset, scale(closing, progress)));
  }
  const spread = Math.sqrt(features.reduce((sum, feature) => sum + inner(feature, feature), 0));
  return clearance / (a.radius + b.radius) <= 1 + ENCOUNTER_SIGMAS * spread ? features : undefined;
}

/**
 * Features that span every displacement but that of the whole scene along its planes, since any body may be knocked
 * into any other.
 */
const distantFeatures = (paths: readonly FreePath[], reference: FreePath): Feature[] =>
  paths.flatMap((path) => {
    const directions = path.normal && !path.isTilted ? [path.normal] : diagonal([1, 1, 1]);
    return relative(
      reference,
      path,
      0,
      directions.map((direction) => scale(direction, IMPORTANCE.distant)),
    );
  });

/** Of all that is not a normally distributed start: friction, mass, orientation, velocity, keyframes and so on. */
function otherFeatures(model: Model, variates: readonly Variate[], size: number): Feature[] {
  const { duration } = model.schedule;
  const starts = new Set(
    model.bodies.flatMap(({ name, motion }) => (motion === 'keyframed' ? [] : namesOf(`${name}.position`))),
  );
  const perUnit: Readonly<Record<string, number>> = {
    // A part of a quaternion is half an angle.
    '': 2,
    m: 1 / size,
    'm/s': (IMPORTANCE.other * duration) / size,
    'rad/s': IMPORTANCE.other * duration,
  };
  const features: Feature[] = [];
  model.parameters.forEach(({ name, source, quantity }, slot) => {
    if (source === 'exact' || starts.has(name)) return;
    const shifts = variates.map(({ shifts }) => shifts.get(name) ?? 0);
    const typical = Math.hypot(model.nominal[slot], ...shifts) || 1;
    features.push(shifts.map((shift) => shift * (perUnit[quantity.unit] ?? IMPORTANCE.other / typical)));
  });
  variates.forEach(({ shifts, score }, k) => {
    if (score || [...shifts.keys()].some((name) => !starts.has(name)))
      features.push(variates.map((_, other) => (other === k ? IMPORTANCE.distant ** 2 : 0)));
  });
  return features;
}

/**
 * Gram–Schmidt with pivoting on the largest residual. Returns the orthonormal rows that the features add to `known`.
 */
export function extendBasis(known: Rows, features: Rows): number[][] {
  let rest = features.map((row) => ({
    row: [...row],
    threshold: RANK_TOLERANCE ** 2 * inner(row, row),
    residual: 0,
  }));
  function remove(axis: Coordinates): void {
    for (const { row } of rest) {
      const along = inner(row, axis);
      if (along !== 0) for (let k = 0; k < row.length; k++) row[k] -= along * axis[k];
    }
  }
  known.forEach(remove);
  const axes: number[][] = [];
  for (;;) {
    for (const entry of rest) entry.residual = inner(entry.row, entry.row);
    rest = rest.filter(({ residual, threshold }) => residual > threshold);
    if (rest.length === 0 || known.length + axes.length === rest[0].row.length) return axes;
    const { row, residual } = rest.reduce((best, entry) => (entry.residual > best.residual ? entry : best));
    const axis = row.map((entry) => entry / Math.sqrt(residual));
    axes.push(axis);
    remove(axis);
  }
}

export function axesOf(model: Model): Axes {
  const variates = variatesOf(model);
  const paths = freePathsOf(model, variates);
  const isFree = (body: number): boolean => model.bodies[body].motion === 'free';
  const reference = paths.find((_, body) => isFree(body));

  const encounters: [number, number][] = [];
  const features = otherFeatures(model, variates, reference?.radius ?? 1);
  for (let b = 0; b < paths.length; b++)
    for (let a = 0; a < b; a++) {
      const found = (isFree(a) || isFree(b)) && encounterFeatures(paths[a], paths[b]);
      if (!found) continue;
      encounters.push([a, b]);
      features.push(...found);
    }
  if (reference) features.push(...distantFeatures(paths, reference));

  const active = extendBasis([], features);
  const inactive = Dense.of(extendBasis(active, diagonalRows(variates.map(() => 1))), variates.length);
  const moves = new Dense(variates.length, paths.length * CHART_SIZE);
  for (const [body, { shifts }] of paths.entries())
    for (const [k, shift] of shifts.entries()) moves.row(k).set(shift, body * CHART_SIZE);
  return {
    active: Dense.of(active, variates.length),
    inactive,
    translations: inactive.times(moves),
    encounters,
  };
}

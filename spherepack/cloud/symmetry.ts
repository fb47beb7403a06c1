/**
 * Finds the symmetries that a view allows. A symmetry maps the seen surface onto itself or into the unseen space, and never to
 * where a ray has passed (Thrun and Wegbreit 2005).
 */

import { fromRotationVector, rotate } from '../../engine/math/rotation.ts';
import {
  add,
  diagonal,
  dot,
  type Matrix3,
  normalize,
  scale,
  subtract,
  transform,
  type Vector,
  ZERO,
} from '../../engine/math/vector.ts';
import { frameAbout } from '../geometry/samples.ts';
import { type Evidence, TABLE } from './evidence.ts';
import { principalAxes, rangeAlong, thinned } from './points.ts';

export type SymmetryKind = 'mirror' | 'half-turn' | 'inversion' | 'revolution';

export interface Symmetry {
  readonly kind: SymmetryKind;
  /** In the mirror, on the axis, or at the centre. */
  readonly point: Vector;
  /** The mirror's normal, or the axis. */
  readonly axis: Vector;
}

/** x ↦ linear·x + shift. */
export interface Isometry {
  readonly linear: Matrix3;
  readonly shift: Vector;
}

/** The shares of the seen points whose images lie in free space, on the seen surface, and neither. */
export interface Agreement {
  readonly refuted: number;
  readonly confirmed: number;
  readonly hidden: number;
}

/** A mirror or an axis along the rays confirms itself and tells nothing, so confirmation counts only beside what it reveals. */
export const credited = ({ confirmed, hidden }: Omit<Agreement, 'refuted'>): number =>
  Math.min(confirmed, 2 * hidden);

export type FittedSymmetry = Symmetry & Agreement;

const UNIT = diagonal([1, 1, 1]);
const [X, Y, Z] = UNIT;

/** In turns. A revolution is tested at angles that no box or prism has, and is built from eighths. */
const ANGLES = { tested: [0.14, -0.3, 0.45], built: [1, 2, 3, 4, 5, 6, 7].map((eighths) => eighths / 8) };

export function isometriesOf({ kind, point, axis }: Symmetry, turns = ANGLES.built): Isometry[] {
  const [a, b, c] = UNIT;
  function about(rowOf: (unit: Vector) => Vector): Isometry {
    const linear: Matrix3 = [rowOf(a), rowOf(b), rowOf(c)];
    return { linear, shift: subtract(point, transform(linear, point)) };
  }
  if (kind === 'inversion') return [about((unit) => scale(unit, -1))];
  if (kind === 'mirror') return [about((unit) => subtract(unit, scale(axis, 2 * dot(axis, unit))))];
  return (kind === 'half-turn' ? [0.5] : turns).map((turn) => {
    const back = fromRotationVector(scale(axis, -2 * Math.PI * turn));
    return about((unit) => rotate(back, unit));
  });
}

export const imageOf = ({ linear, shift }: Isometry, point: Vector): Vector =>
  add(transform(linear, point), shift);

/** In cells: how far from a surface a point may lie and be on it, with no noise. */
const TOLERANCE = 0.3;
/** The cosine between the normals of one surface. */
const ALIGNED = 0.8;
const TESTED_POINTS = 300;

/**
 * What the search lowers is the share of images that are refuted, less `confirmed` times that share, plus the other two times
 * the images' mean distances from the unseen space and from the seen surface, in widths.
 */
const COST = { confirmed: 0.3, trespass: 1, gap: 0.1 };

function judge(
  evidence: Evidence,
  tested: readonly number[],
  symmetry: Symmetry,
): Agreement & { cost: number } {
  const { grid, room, unseen, distances, nearest, points, normals, width, error, slack } = evidence;
  const tolerance = TOLERANCE + error;
  const isometries = isometriesOf(symmetry, ANGLES.tested);
  let [refuted, excused, confirmed, hidden, trespass, gap] = [0, 0, 0, 0, 0, 0];
  for (const isometry of isometries)
    for (const i of tested) {
      const [x, y, z] = imageOf(isometry, points[i]);
      const depth = grid.sample(room, x, y, z, -tolerance - Math.max(2, width / 4));
      const outside = Math.max(0, -depth - tolerance);
      refuted += Math.min(1, outside);
      excused += Math.min(1, outside) - Math.min(1, Math.max(0, outside + error - slack));
      trespass += outside;
      if (outside > 1) continue;
      const node = grid.nodeAt(x, y, z);
      gap += distances[node];
      if (distances[node] > 2) hidden++;
      else if (dot(transform(isometry.linear, normals[i]), normals[nearest[node]]) > ALIGNED)
        confirmed += Math.exp(-0.5 * (grid.sample(unseen, x, y, z, 0) / tolerance) ** 2);
    }
  const count = isometries.length * tested.length;
  // An inversion maps seen points onto seen ones only at the outline, and more of them the flatter it makes the object.
  const reward = symmetry.kind === 'inversion' ? 0 : COST.confirmed * credited({ confirmed, hidden });
  // Turning an axis towards the rays would close any gap.
  const ofGap = symmetry.kind === 'revolution' ? 0 : COST.gap * gap;
  return {
    // What the outline's own error explains does not count against a symmetry. The search would use that to squeeze the object.
    refuted: (refuted - excused) / count,
    confirmed: confirmed / count,
    hidden: hidden / count,
    cost: (refuted - reward + (COST.trespass * trespass + ofGap) / width) / count,
  };
}

/** Where a search starts, and the directions along which it may shift the point and about which it may turn the axis. */
interface Start extends Symmetry {
  readonly shifts: readonly Vector[];
  readonly pivots: readonly Vector[];
}

const across = (axis: Vector): Vector[] => frameAbout(axis).slice(0, 2);

/** In cells, the last step of a search. And the most moves at each length of step. */
const [FINEST, MOVES] = [0.1, 6];

/** Compass search, since the cost has no useful derivative. */
function refine(
  evidence: Evidence,
  tested: readonly number[],
  { shifts, pivots, ...start }: Start,
): FittedSymmetry {
  let best = { ...start, ...judge(evidence, tested, start) };
  function attempt(change: Partial<Symmetry>): boolean {
    const moved = { ...best, ...change };
    const judged = judge(evidence, tested, moved);
    if (judged.cost >= best.cost) return false;
    best = { ...moved, ...judged };
    return true;
  }
  const radius = Math.max(...evidence.grid.counts) / 3;
  for (let step = evidence.width / 8; step > FINEST; step /= 2)
    for (let move = 0, hasMoved = true; move < MOVES && hasMoved; move++) {
      const shifted = (along: Vector, by: number) => attempt({ point: add(best.point, scale(along, by)) });
      const turned = (pivot: Vector, by: number) =>
        attempt({ axis: rotate(fromRotationVector(scale(pivot, by / radius)), best.axis) });
      hasMoved = [
        ...shifts.map((along) => shifted(along, step) || shifted(along, -step)),
        ...pivots.map((pivot) => turned(pivot, step) || turned(pivot, -step)),
      ].includes(true);
    }
  return best;
}

/** What rests on a table has its mirrors and axes upright or level. What turns it over maps its top onto the table. */
function startsOf({ rests, points, normals }: Evidence, center: Vector): Start[] {
  const free = (kind: SymmetryKind, axis: Vector, point = center): Start => ({
    kind,
    axis,
    point,
    shifts: kind === 'mirror' ? [axis] : across(axis),
    pivots: across(axis),
  });
  if (!rests)
    return [
      { kind: 'inversion', axis: Z, point: center, shifts: UNIT, pivots: [] },
      // A cylinder's normals are all across its axis.
      ...[X, Y, principalAxes(normals, ZERO)[2]].map((axis) => free('revolution', axis)),
      ...UNIT.map((axis) => free('mirror', axis)),
    ];
  const point: Vector = [center[0], center[1], (TABLE + rangeAlong(Z, points)[1]) / 2];
  const diagonals = [1, -1].map((side): Vector => [Math.SQRT1_2, side * Math.SQRT1_2, 0]);
  return [
    ...(['revolution', 'half-turn', 'inversion', 'mirror'] as const).map((kind) => ({
      kind,
      axis: Z,
      point,
      shifts: kind === 'mirror' ? [] : [X, Y],
      pivots: [],
    })),
    ...[X, Y].map((axis) => free('revolution', axis, point)),
    ...[X, Y, ...diagonals].map(
      (axis): Start => ({ kind: 'mirror', axis, point, shifts: [axis], pivots: [Z] }),
    ),
  ];
}

/** In widths. The tightest inversion gives a rounded object a crease along its outline, so one is also tried this much deeper. */
const DEEPER = 0.12;

/** The best fit from each of several starts, however poor. `center` is a guess at the object's middle. */
export function fitSymmetries(evidence: Evidence, center: Vector): FittedSymmetry[] {
  const { points, ray, width, rests } = evidence;
  const away = rests ? normalize([ray[0], ray[1], 0]) : ray;
  const tested = thinned([...points.keys()], TESTED_POINTS);
  return startsOf(evidence, center).flatMap((start) => {
    const fitted = refine(evidence, tested, start);
    if (fitted.kind !== 'inversion') return fitted;
    const deeper = { ...fitted, point: add(fitted.point, scale(away, DEEPER * width)) };
    return [fitted, { ...deeper, ...judge(evidence, tested, deeper) }];
  });
}

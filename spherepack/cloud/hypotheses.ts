/** The ways in which an object may go on behind its seen side, each as a solid on the grid, and how likely they are. */

import { quantile } from 'simple-statistics';
import { add, cross, dot, normalize, scale, subtract, type Vector, ZERO } from '../../engine/math/vector.ts';
import { hullMesh } from '../collision/hull.ts';
import { cornersOf, triangleCount } from '../mesh.ts';
import { lazy } from '../util.ts';
import { type Evidence, type Face, TABLE } from './evidence.ts';
import type { Grid, Samples } from './grid.ts';
import { rangeAlong, thinned } from './points.ts';
import {
  credited,
  type FittedSymmetry,
  fitSymmetries,
  imageOf,
  isometriesOf,
  type SymmetryKind,
} from './symmetry.ts';

export type HypothesisKind = SymmetryKind | 'balls' | 'extrusion';

export interface Hypothesis {
  readonly kind: HypothesisKind;
  readonly weight: number;
  /** The standard deviation of its hidden surface, over its thickness. */
  readonly spread: number;
  /** It may reach into free space, which is cut away afterwards. */
  solid(): Samples;
}

/** In cells: how far beyond a solid its samples are still distances. */
export const BAND = 5;

/** In cells: the least thickness behind a seen point, and of a wall. A thinner sheet would fall between the nodes. */
const [SKIN, WALL] = [1.3, 1];

/** The mean error of trilinear interpolation at a kink, over the Laplacian there. */
const BLUNTING = 1 / 6;

const UP: Vector = [0, 0, 1];

/**
 * The union of the largest balls that touch the seen surface from behind and fit the unseen space: the medial axis transform,
 * as far as the view determines it. It is exact for balls and tubes, and rounds off all else.
 */
function inscribedBalls({ grid, points, normals, room, distances }: Evidence): Samples {
  const [nx, ny, nz] = grid.counts;
  const clearanceAt = ([x, y, z]: Vector): number =>
    Math.min(grid.sample(room, x, y, z, 0), x, y, nx - 1 - x, ny - 1 - y, nz - 1 - z, z);
  // Interpolation cuts off a distance's ridge, on which the centres lie. The second differences tell by how much.
  const bluntingAt = ([x, y, z]: Vector): number => {
    const around = (dx: number, dy: number, dz: number): number =>
      grid.sample(room, x + dx, y + dy, z + dz, 0) + grid.sample(room, x - dx, y - dy, z - dz, 0);
    const laplacian = around(1, 0, 0) + around(0, 1, 0) + around(0, 0, 1) - 3 * around(0, 0, 0);
    return Math.max(0, -laplacian * BLUNTING);
  };
  const balls = points.map((point, i) => {
    const centerAt = (depth: number): Vector => subtract(point, scale(normals[i], depth));
    let depth = 0.5;
    // The slack allows for the noise of the surface and of its normal.
    while (clearanceAt(centerAt(depth + 0.5)) > 0.95 * depth) depth += 0.5;
    const center = centerAt(depth);
    return { center, radius: clearanceAt(center) + bluntingAt(center) };
  });
  const union = distances.map((distance) => Math.max(-BAND, SKIN - distance));
  for (const {
    center: [cx, cy, cz],
    radius,
  } of balls.sort((a, b) => b.radius - a.radius)) {
    if (radius < 1 || grid.sample(union, cx, cy, cz, Infinity) > radius - 0.5) continue;
    const reach = radius + BAND;
    for (let z = Math.max(0, Math.ceil(cz - reach)); z < Math.min(nz, cz + reach); z++)
      for (let y = Math.max(0, Math.ceil(cy - reach)); y < Math.min(ny, cy + reach); y++) {
        const square = (y - cy) ** 2 + (z - cz) ** 2;
        const half = Math.sqrt(Math.max(0, reach * reach - square));
        for (
          let x = Math.max(0, Math.ceil(cx - half)), row = grid.nodeAt(0, y, z);
          x < Math.min(nx, cx + half);
          x++
        )
          union[row + x] = Math.max(union[row + x], radius - Math.sqrt(square + (x - cx) ** 2));
      }
  }
  return union;
}

/** In cells. The hull is widened by as much. */
const HULL_TOLERANCE = 0.3;

/** Gives the depth of a place within the points' convex hull, or something no more than `least` if it is no more. */
export function hullDepth(
  points: readonly Vector[],
): (x: number, y: number, z: number, least: number) => number {
  const hull = hullMesh(points, HULL_TOLERANCE);
  const planes = new Float64Array(4 * triangleCount(hull));
  for (let facet = 0; facet < triangleCount(hull); facet++) {
    const [a, b, c] = cornersOf(hull, facet);
    const normal = normalize(cross(subtract(b, a), subtract(c, a)));
    planes.set([...normal, dot(normal, a) + HULL_TOLERANCE], 4 * facet);
  }
  // The facet that ruled out the last place mostly rules out the next.
  let first = 0;
  return (x, y, z, least) => {
    let depth = Infinity;
    for (let i = 0, at = first; i < planes.length; i += 4, at = at + 4 < planes.length ? at + 4 : 0) {
      depth = Math.min(depth, planes[at + 3] - planes[at] * x - planes[at + 1] * y - planes[at + 2] * z);
      if (depth > least) continue;
      first = at;
      break;
    }
    return depth;
  };
}

const onTable = ([x, y]: Vector): Vector => [x, y, TABLE - 1];

/** The seen points, and some a little behind them, so that a flat face too has a hull. */
const slabOf = ({ points, ray }: Evidence): Vector[] => [
  ...points,
  ...thinned(points, 8).map((point) => add(point, ray)),
];

/** A quantile of the lengths of the chords that start at the seen surface, along its normals. */
export function thicknessOf(
  { grid, points, normals, room }: Evidence,
  solid: Samples,
  share: number,
): number {
  const chords = thinned([...points.keys()], 300).map((i) => {
    let length = 1;
    for (; ; length += 0.25) {
      const [x, y, z] = subtract(points[i], scale(normals[i], length));
      if (Math.min(grid.sample(solid, x, y, z, 0), grid.sample(room, x, y, z, 0)) <= 0) return length;
    }
  });
  return quantile(chords, share);
}

/** An object is a shell if this share of its seen surface is thinner than this share of its width. */
const SHELL = { surface: 0.3, width: 0.2 };

/**
 * Under a symmetry, the view is also one from another side, and carves away what that would have found free. What is left is
 * closed by the hull of the points and their images, and by the balls.
 */
function symmetricSolid(evidence: Evidence, symmetry: FittedSymmetry, balls: Samples): Samples {
  const { grid, points, room, unseen, distances, nearest, rests, width, slack } = evidence;
  const isometries = isometriesOf(symmetry);
  const images = isometries
    .flatMap((isometry) => thinned(points, 4000 / isometries.length).map((point) => imageOf(isometry, point)))
    .filter((image) => grid.sample(room, ...image, -BAND) > -1);
  const outline = [...slabOf(evidence), ...images];
  // Seen from above, an upright object shows nothing of its lower part.
  const [low, high] = rangeAlong(UP, outline);
  const inHull = hullDepth(rests && low > high / 3 ? [...outline, ...outline.map(onTable)] : outline);

  const matrices = Float64Array.from(
    isometries.flatMap(({ linear, shift }) => [0, 1, 2].flatMap((i) => [...linear[i], shift[i]])),
  );
  function sampleImage(
    samples: Samples,
    image: number,
    x: number,
    y: number,
    z: number,
    beyond: number,
  ): number {
    const m = 12 * image;
    return grid.sample(
      samples,
      matrices[m] * x + matrices[m + 1] * y + matrices[m + 2] * z + matrices[m + 3],
      matrices[m + 4] * x + matrices[m + 5] * y + matrices[m + 6] * z + matrices[m + 7],
      matrices[m + 8] * x + matrices[m + 9] * y + matrices[m + 10] * z + matrices[m + 11],
      beyond,
    );
  }
  // The least of many noisy values is too small.
  const allowance = isometries.length > 1 ? slack : 0;
  // A mirror carves little, so the balls would bulge where the hull cuts a corner.
  const bulge = symmetry.kind === 'mirror' ? 0.5 : 1;
  const carved = grid.map((x, y, z, node) => {
    let left = unseen[node] < -2 ? -BAND : Infinity;
    for (let i = 0; i < isometries.length && left > -BAND; i++)
      left = Math.min(left, sampleImage(unseen, i, x, y, z, -BAND) + allowance);
    if (left <= -BAND) return left;
    const hull = inHull(x, y, z, -2 * BAND);
    return Math.min(left, Math.max(hull, hull + bulge * (balls[node] - hull)));
  });

  // A cup is hollow also where no ray has been: a wall behind each image of the seen surface, and within the hull.
  const wall = Math.max(WALL, thicknessOf(evidence, carved, SHELL.surface));
  const wallAt = (depth: number, distance: number): number =>
    Math.min(depth, wall - depth, wall + 1 - distance);
  const shell =
    wall > SHELL.width * width
      ? carved
      : grid.map((x, y, z, node) => {
          if (carved[node] < -3) return carved[node];
          const inside = Math.min(inHull(x, y, z, -BAND), rests ? z - TABLE : Infinity);
          let depth = Math.max(wallAt(unseen[node], distances[node]), Math.min(carved[node], wall - inside));
          for (let i = 0; i < isometries.length; i++)
            depth = Math.max(
              depth,
              wallAt(sampleImage(unseen, i, x, y, z, -BAND), sampleImage(distances, i, x, y, z, BAND)),
            );
          return Math.min(depth, carved[node] + WALL);
        });

  // A part that breaks the symmetry, such as a handle, gets as much of the balls as joins it to the rest.
  const reaches = points.map((point) => {
    const outside = Math.max(0, -grid.sample(shell, ...point, 0) - slack - HULL_TOLERANCE);
    return outside + Math.min(2 * outside, SKIN);
  });
  return grid.map((_x, _y, _z, node) =>
    Math.max(shell[node], Math.min(balls[node], reaches[nearest[node]] - distances[node])),
  );
}

/** What lies beneath the seen surface, down to the table. */
function extrudedDown(evidence: Evidence, balls: Samples): Samples {
  const { grid } = evidence;
  const slab = slabOf(evidence);
  const inHull = hullDepth([...slab, ...slab.map(onTable)]);
  const swept = grid.sweptDown(grid.map((x, y, z, node) => Math.min(balls[node], inHull(x, y, z, -BAND))));
  // Beneath a thin part, the swept samples understate the depth within the whole.
  return grid.map((x, y, z, node) =>
    swept[node] > 0
      ? Math.max(swept[node], Math.min(BAND * swept[node] ** 2, inHull(x, y, z, 0)))
      : swept[node],
  );
}

/** The depths behind a lone face, over its width, that are taken as equally likely. */
const DEPTHS = [0.05, 0.15, 0.35, 0.6, 1, 1.4];

/** A face that is seen head on says nothing of the depth behind it. A plate's sides end at its back. */
function prismsBehind({ grid, points, width }: Evidence, { inward, kind }: Face): Hypothesis[] {
  const [front, back] = rangeAlong(inward, points);
  const depths = kind === 'plate' ? [back - front] : DEPTHS.map((depth) => depth * width);
  return depths.map((depth) => ({
    kind: 'extrusion',
    weight: DEPTHS.length / depths.length,
    spread: SPREAD[kind === 'plate' ? 'other' : 'symmetric'],
    solid: lazy(() => {
      const behind = (point: Vector): Vector =>
        add(point, scale(inward, front + Math.max(WALL, depth) - dot(inward, point)));
      const inHull = hullDepth([...points, ...points.map(behind)]);
      return grid.map((x, y, z) => inHull(x, y, z, -BAND));
    }),
  }));
}

/** Of a solid's nodes that are also within `room`. */
export function middleOf(grid: Grid, solid: Samples, room: Samples): Vector | undefined {
  let [sum, count] = [ZERO, 0];
  grid.visit((x, y, z, node) => {
    if (solid[node] <= 0 || room[node] <= 0) return;
    sum = add(sum, [x, y, z]);
    count++;
  });
  return count > 0 ? scale(sum, 1 / count) : undefined;
}

/** Before the view is known. Mirrors and inversions are tried several times, each with this weight. */
const PRIOR: Readonly<Record<HypothesisKind, number>> = {
  mirror: 0.3,
  'half-turn': 2,
  inversion: 1.5,
  revolution: 2,
  balls: 0.5,
  extrusion: 0.5,
};

/** On the weight of an extrusion, if all that was seen is a flat top. Any symmetry fits that, and few tell anything. */
const FLAT_TOP = 20;

/** A symmetry's weight grows e-fold with this share of the points confirming it, and falls so with this share refuting it. */
const E_FOLD = { confirmed: 0.15, refuted: 0.04 };
/** One that shows less than this share of new surface says the less about the hidden side. */
const INFORMATIVE = 0.6;
const SPREAD = { symmetric: 0.04, mirror: 0.1, other: 0.18 };

function weightOf({ kind, refuted, confirmed, hidden }: FittedSymmetry): number {
  const evidence = credited({ confirmed, hidden }) / E_FOLD.confirmed - refuted / E_FOLD.refuted;
  return PRIOR[kind] * Math.min(1, hidden / INFORMATIVE) ** 2 * Math.exp(evidence);
}

/** None if the view leaves no room for a solid. */
export function hypothesesOf(evidence: Evidence): Hypothesis[] {
  const { grid, room, rests, ray, face, wiriness } = evidence;
  const balls = inscribedBalls(evidence);
  const center = middleOf(grid, balls, room);
  if (!center) return [];
  const plain = (kind: HypothesisKind, solid: () => Samples, share = 1): Hypothesis => ({
    kind,
    weight: share * PRIOR[kind],
    spread: SPREAD.other,
    solid: lazy(solid),
  });
  if (face && face.kind !== 'top') return [plain('balls', () => balls), ...prismsBehind(evidence, face)];
  // The steeper the view, the more of the footprint it shows, and the less of the sides.
  const steepness = rests ? ray[2] ** 2 : 0;
  return [
    // A wire is most likely round, however it is bent.
    plain('balls', () => balls, (1.5 - steepness) * wiriness ** 2),
    ...(rests
      ? [plain('extrusion', () => extrudedDown(evidence, balls), face ? FLAT_TOP : 0.5 + steepness)]
      : []),
    ...fitSymmetries(evidence, center).map((symmetry) => ({
      kind: symmetry.kind,
      weight: weightOf(symmetry),
      spread: SPREAD[symmetry.kind === 'mirror' ? 'mirror' : 'symmetric'],
      solid: lazy(() => symmetricSolid(evidence, symmetry, balls)),
    })),
  ];
}

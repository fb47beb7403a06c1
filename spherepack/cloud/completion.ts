/** Draws closed shapes that agree with a view: with its points, with the free space along its rays, and with the table. */

import { quantile, sum } from 'simple-statistics';
import { normalCdf, normalQuantile } from '../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { dot, scale, subtract, type Vector, ZERO } from '../../engine/math/vector.ts';
import { momentsOf } from '../mass.ts';
import { areaNormalsOf, compact, type Mesh, normalizeAll, surfaceArea } from '../mesh.ts';
import { simplifyRoughly } from '../simplify.ts';
import { periodicYield } from '../util.ts';
import { type Evidence, evidenceOf, type Support, TABLE } from './evidence.ts';
import type { Grid, Samples } from './grid.ts';
import {
  BAND,
  type Hypothesis,
  type HypothesisKind,
  hypothesesOf,
  middleOf,
  thicknessOf,
} from './hypotheses.ts';
import { isosurfaceOf, placeMesh } from './isosurface.ts';
import { rangeAlong } from './points.ts';
import { noVolume, type View } from './view.ts';

export interface Completion {
  readonly mesh: Mesh;
  readonly kind: HypothesisKind;
}

/** Within an object's reach, for its shapes and for a guess at its table. A mug gets cells of 2 to 3 mm. */
const NODES = { fine: 40_000, coarse: 12_000 };

/** In cells: how far a shape's triangles may lie from its isosurface. And the most that it has. */
const [SIMPLIFICATION, MAX_TRIANGLES] = [0.25, 1500];

/** Systematic resampling: each hypothesis is taken as often as its weight says, to within one. */
function resample(hypotheses: readonly Hypothesis[], count: number): Hypothesis[] {
  const sorted = hypotheses.toSorted((a, b) => b.weight - a.weight);
  const total = sum(sorted.map(({ weight }) => weight));
  let [next, reached] = [0, sorted[0].weight];
  return Array.from({ length: count }, (_, i) => {
    while (reached < ((i + 0.5) / count) * total) reached += sorted[++next].weight;
    return sorted[next];
  });
}

function hypothesesFor(evidence: Evidence, count: number): Hypothesis[] {
  const hypotheses = hypothesesOf(evidence);
  if (hypotheses.length === 0) throw noVolume();
  return resample(hypotheses, count);
}

const WAVES = 3;

/** A smooth random field of unit variance, with about one wave across `length`. It is a sum of products, which is quick on a grid. */
function randomField({ counts }: Grid, length: number, draw: number, name: string) {
  const key = keyOf(name, draw);
  const [xs, ys, zs] = counts.map((count, axis) =>
    Float32Array.from({ length: WAVES * count }, (_, i) => {
      const stream = 2 * (3 * (i % WAVES) + axis);
      const frequency = (Math.PI * normalQuantile(randomUniform(key, stream))) / length;
      const phase = 2 * Math.PI * randomUniform(key, stream + 1);
      return Math.SQRT2 * Math.cos(frequency * Math.floor(i / WAVES) + phase);
    }),
  );
  return (x: number, y: number, z: number): number => {
    let value = 0;
    for (let wave = 0; wave < WAVES; wave++)
      value += xs[WAVES * x + wave] * ys[WAVES * y + wave] * zs[WAVES * z + wave];
    return value / Math.sqrt(WAVES);
  };
}

/** The hidden surface's deviation grows by at most this much for each cell of distance from the seen one. */
const DEPARTURE = 0.3;
/** Of that deviation, the part that swells or shrinks the whole shape, and the part that varies over it. */
const [SWELLING, RIPPLE] = [0.8, 0.6];
/** In cells: a hypothesis is thickened by this at the seen surface, so that an image of that surface cuts none of it away. */
const OVERLAP = 0.4;

/** Moves a hypothesis's surface at random. `swelling` is a standard normal. */
function perturbed(
  evidence: Evidence,
  { solid, spread }: Hypothesis,
  draw: number,
  swelling: number,
): Samples {
  const { grid, room, unseen, distances, width, error, slack } = evidence;
  const base = solid();
  const sd = Math.min(BAND / 2, Math.hypot(slack, spread * thicknessOf(evidence, base, 0.5)));
  const [ofHidden, ofSeen] = ['hidden', 'seen'].map((name) => randomField(grid, width, draw, name));
  return grid.map((x, y, z, node) => {
    if (base[node] <= -BAND || room[node] < -2) return Math.min(base[node], room[node]);
    const distance = distances[node];
    const shift = Math.min(sd, DEPARTURE * distance) * (SWELLING * swelling + RIPPLE * ofHidden(x, y, z));
    const hidden = base[node] + shift + OVERLAP * Math.max(0, 1 - distance / 2);
    if (room[node] < unseen[node]) return Math.min(hidden, room[node]);
    const ofOutline = slack * swelling * Math.min(1, distance / 2);
    return Math.min(hidden, unseen[node] + error * ofSeen(x, y, z) + ofOutline);
  });
}

/** The tangent of the least tilt that topples an object which was seen at rest. */
const STEADINESS = 0.1;
const COMPASS = Array.from(
  { length: 16 },
  (_, i): Vector => [Math.cos((Math.PI * i) / 8), Math.sin((Math.PI * i) / 8), 0],
);

/** Extrudes a solid's lowest part down to the table, no more of it than it takes to stand there. */
function standing({ grid, room }: Evidence, solid: Samples): Samples {
  const [nx, , nz] = grid.counts;
  const middle = middleOf(grid, solid, room);
  if (!middle) return solid;
  for (let top = 1; ; top = Math.min(nz - 1, Math.ceil(1.5 * top))) {
    const swept = grid.sweptDown(solid, top);
    for (let node = 0; node < top * grid.strides[2]; node++)
      swept[node] = Math.min(swept[node], Math.max(solid[node], room[node]));
    const feet: Vector[] = [];
    swept.subarray(grid.strides[2], 2 * grid.strides[2]).forEach((depth, node) => {
      if (depth > TABLE / 2) feet.push(subtract([node % nx, Math.floor(node / nx), 1], middle));
    });
    const stands = COMPASS.every(
      (direction) => rangeAlong(direction, feet)[1] + 0.5 > STEADINESS * middle[2],
    );
    if (stands || top === nz - 1) return swept;
  }
}

/** In cells. Surface nets bevel the edge of a base by up to this. */
const BEVEL = 0.35;

/**
 * In cells. A wall on the grid is over a cell thick, so it may be much thinner than it is there. Each side of one that is no
 * thicker than `thin` is moved in by up to `most`, and not at all from `thick` on. `share` is the quantile of thicknesses that counts.
 */
const WALLS = { thin: 2, thick: 4, share: 0.3, most: 0.45 };

function thinningOf(evidence: Evidence, { solid }: Hypothesis, swelling: number): number {
  const { thin, thick, share, most } = WALLS;
  // The view itself bounds a wire, or a sheet on a table.
  if (thicknessOf(evidence, evidence.room, 0.5) < thick + 1) return 0;
  const thinness = (thick - thicknessOf(evidence, solid(), share)) / (thick - thin);
  return most * Math.max(0, Math.min(1, thinness)) * normalCdf(-swelling);
}

/** Moves the vertices along their normals. */
function offset(mesh: Mesh, length: number): void {
  const [{ vertices, triangles }, ofFaces] = [mesh, areaNormalsOf(mesh)];
  const normals = new Float64Array(vertices.length);
  for (let corner = 0; corner < triangles.length; corner++)
    for (let axis = 0; axis < 3; axis++)
      normals[3 * triangles[corner] + axis] += ofFaces[corner - (corner % 3) + axis];
  for (const [at, part] of normalizeAll(normals).entries()) vertices[at] += length * part;
}

/** The integral of the principal curvatures' sum, which is the rate at which an offset adds area (Steiner's formula). */
function totalCurvatureOf(mesh: Mesh): number {
  const [moved, length] = [{ ...mesh, vertices: mesh.vertices.slice() }, 0.1];
  offset(moved, length);
  return (surfaceArea(moved) - surfaceArea(mesh)) / length;
}

/** In cells², the volume that surface nets lose over that integral. Interpolation and the triangles each take a twelfth. */
const CHORDS = 1 / 6;

async function meshOf({ grid, rests }: Evidence, solid: Samples, thinning: number): Promise<Mesh> {
  function offsetAboveBase(mesh: Mesh, length: number): void {
    const { vertices } = mesh;
    const base: number[] = [];
    if (rests)
      for (let at = 2; at < vertices.length; at += 3) if (vertices[at] < TABLE + BEVEL) base.push(at);
    if (length !== 0) offset(mesh, length);
    for (const at of base) vertices[at] = TABLE;
  }
  const fine = isosurfaceOf(grid, solid);
  offsetAboveBase(fine, -thinning);
  const coarse = compact(await simplifyRoughly(fine, SIMPLIFICATION, MAX_TRIANGLES));
  // Vertices and triangles lie on chords, which cut much off a thin round thing.
  const lost =
    CHORDS * totalCurvatureOf(coarse) + momentsOf(fine, ZERO).volume - momentsOf(coarse, ZERO).volume;
  offsetAboveBase(coarse, lost / surfaceArea(coarse));
  return placeMesh(grid, coarse);
}

const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** `count` equally likely shapes, by rising volume. They depend on nothing but the arguments. */
export async function completeView(
  view: View,
  support: Support | undefined,
  count: number,
  signal?: AbortSignal,
): Promise<Completion[]> {
  const evidence = evidenceOf(view, support, NODES.fine);
  const pause = periodicYield(signal);
  // The strata of a standard normal, in an order that spreads them over each hypothesis's draws.
  const order = [...Array(count).keys()].sort((a, b) => ((0.5 + a * GOLDEN) % 1) - ((0.5 + b * GOLDEN) % 1));
  const completions: (Completion & { volume: number })[] = [];
  for (const [draw, hypothesis] of hypothesesFor(evidence, count).entries()) {
    await pause();
    const swelling = normalQuantile((order.indexOf(draw) + 0.5) / count);
    const moved = perturbed(evidence, hypothesis, draw, swelling);
    const solid = evidence.rests ? standing(evidence, moved) : moved;
    const mesh = await meshOf(evidence, solid, thinningOf(evidence, hypothesis, swelling));
    const { volume } = momentsOf(mesh, view.points[0]);
    if (!(volume > 0)) throw noVolume();
    completions.push({ mesh, kind: hypothesis.kind, volume });
  }
  return completions.sort((a, b) => a.volume - b.volume).map(({ mesh, kind }) => ({ mesh, kind }));
}

/** An object that would reach less than this share of its seen height below its lowest point stands on that. */
const NEARLY_SEEN = 0.15;

/** The level table on which an object is likeliest to rest, if it was not seen. */
export function tableUnder(view: View, up: Vector): Support {
  const evidence = evidenceOf(view, undefined, NODES.coarse);
  const { grid, room } = evidence;
  const own = scale(grid.turn(up), grid.lattice.spacing);
  const lowest = hypothesesFor(evidence, 8).map(({ solid }) => {
    const samples = solid();
    let least = Infinity;
    grid.visit((x, y, z, node) => {
      if (samples[node] > 0 && room[node] > 0) least = Math.min(least, own[0] * x + own[1] * y + own[2] * z);
    });
    return least + dot(up, grid.lattice.origin);
  });
  const [seen, top] = rangeAlong(up, view.points);
  const guess = quantile(lowest, 0.5);
  return { normal: up, offset: seen - guess > NEARLY_SEEN * (top - seen) ? guess : seen, bears: true };
}

/** The surface about a point of an image, by moving least squares (Lancaster and Šalkauskas 1981): depth as a quadratic in u and v. */

import type { ImageMesh } from './image-mesh.ts';

export interface LocalFit {
  /** The surface's depth less the point's, in metres, and its slopes. */
  readonly shift: number;
  readonly byU: number;
  readonly byV: number;
  /** The share that the point has in its own fit, and the fit's variance over the noise's. */
  readonly leverage: number;
  readonly variance: number;
  /** How many points it rests on, and the root mean square of their residuals. */
  readonly count: number;
  readonly misfit: number;
}

/** u², uv, v², u, v and 1. */
const TERMS = 6;

/** The prior standard deviation of a surface's sag over a neighbourhood, in its radii. Where noise hides that much, the fit is a plane. */
const SAG = 0.25;
/** These ridges give points in a line the flat surface that faces the camera most. */
const RIDGE = { sag: 1e-3, slope: 1e-6 };

/** The lower triangle of the normal equations, with their right side as a last row. */
const moments = new Float64Array((TERMS + 1) ** 2);
const row = new Float64Array(TERMS + 1);
const at = (i: number, j: number): number => (TERMS + 1) * i + j;

/** Fits the `neighbours` that are within `gate` of the point's depth. Their weights fall to a half at `radius` in the image. */
export function fitAround(
  { points }: ImageMesh,
  neighbours: readonly number[],
  radius: number,
  gate: number,
  noise: number,
): LocalFit {
  const point = points[neighbours[0]];
  let [count, total, squares] = [0, 0, 0];
  moments.fill(0);
  for (const other of neighbours) {
    const u = (points[other].u - point.u) / radius;
    const v = (points[other].v - point.v) / radius;
    const depth = points[other].depth - point.depth;
    if (Math.abs(depth) > gate) continue;
    const weight = 1 / (1 + u * u + v * v);
    row[0] = u * u;
    row[1] = Math.SQRT2 * u * v;
    row[2] = v * v;
    row[3] = u;
    row[4] = v;
    row[5] = 1;
    row[6] = depth;
    for (let i = 0; i <= TERMS; i++)
      for (let j = 0; j <= i; j++) moments[at(i, j)] += weight * row[i] * row[j];
    count++;
    total += weight;
    squares += weight * weight;
  }
  const ofSag = RIDGE.sag + (noise / (SAG * radius * point.depth)) ** 2;
  for (let i = 0; i < TERMS - 1; i++) moments[at(i, i)] += i < 3 ? ofSag : RIDGE.slope;

  // Elimination leaves the constant's precision in the last pivot, and the residuals' sum of squares below it.
  for (let k = 0; k < TERMS; k++)
    for (let i = k + 1; i <= TERMS; i++) {
      const factor = moments[at(i, k)] / moments[at(k, k)];
      for (let j = k + 1; j <= i; j++) moments[at(i, j)] -= factor * moments[at(j, k)];
    }
  const shift = moments[at(6, 5)] / moments[at(5, 5)];
  const byV = (moments[at(6, 4)] - shift * moments[at(5, 4)]) / moments[at(4, 4)];
  const byU = (moments[at(6, 3)] - shift * moments[at(5, 3)] - byV * moments[at(4, 3)]) / moments[at(3, 3)];
  const leverage = 1 / moments[at(5, 5)];
  return {
    shift,
    byU: byU / radius,
    byV: byV / radius,
    leverage,
    // As if the neighbours all had their mean weight.
    variance: leverage * (leverage + ((1 - leverage) * squares) / total),
    count,
    misfit: Math.sqrt(Math.max(0, moments[at(6, 6)]) / total),
  };
}

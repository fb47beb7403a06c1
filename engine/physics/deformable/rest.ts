/** What follows from a mesh at rest: its constraints, its lumped masses and its highest frequencies. */

import {
  barycentricGradients,
  boundaryTriangles,
  cellAt,
  cellCount,
  EDGES,
  pointsOf,
  type Simplices,
  simplexMeasure,
  vertexCount,
} from '../../math/simplices.ts';
import { angleBetween, distance, dot, subtract, type Vector } from '../../math/vector.ts';
import { type Hinge, hingesOf } from './bending.ts';
import type { Cell } from './cells.ts';

export interface RestShape {
  readonly cells: readonly Cell[];
  readonly hinges: readonly Hinge[];
  /**
   * By vertex: the area or volume whose mass is lumped there; and its gap for self-collision, which is zero within a
   * solid.
   */
  readonly shares: Float64Array;
  readonly gaps: Float64Array;
  /** The median and the largest of those on the surface. */
  readonly usualGap: number;
  readonly widestGap: number;
  /** The largest A / α of xpbd.ts among cells and among hinges, for unit stiffness and density. */
  readonly stiffest: { readonly cell: number; readonly hinge: number };
}

/** A point that keeps this many times the radius of a triangle from its corners stays well clear of it. */
const CLEARANCE = 1.35;
/** A few slivers may not set the substep: none counts as stiffer than this many times the median. They are then softer. */
const STIFFEST_OVER_MEDIAN = 16;

const anglesOf = (points: readonly Vector[]): number[] =>
  points.map((apex, k) => {
    const [u, v] = [1, 2].map((step) => subtract(points[(k + step) % 3], apex));
    return angleBetween(u, v);
  });

/** A triangle shares its mass by its angles, which is even on any regular grid. */
function cellOf(mesh: Simplices, cell: number): Cell {
  const points = pointsOf(mesh, cell);
  const measure = simplexMeasure(points);
  const parts =
    mesh.corners === 3 ? anglesOf(points).map((angle) => angle / Math.PI) : points.map(() => 1 / 4);
  return {
    points: cellAt(mesh, cell),
    lengths: EDGES[mesh.corners].map(([a, b]) => distance(points[a], points[b])),
    measure,
    shares: parts.map((part) => part * measure),
    stiffnessWeights: barycentricGradients(points).map((slope) => measure * dot(slope, slope)),
  };
}

/** Of the smallest circle that holds a triangle. */
function radiusOf(points: readonly Vector[]): number {
  const longest = Math.max(...EDGES[3].map(([a, b]) => distance(points[a], points[b])));
  return longest / (2 * Math.sin(Math.min(Math.max(...anglesOf(points)), Math.PI / 2)));
}

function gapsOf(mesh: Simplices): Float64Array {
  const surface: Simplices = { vertices: mesh.vertices, cells: boundaryTriangles(mesh), corners: 3 };
  const gaps = new Float64Array(vertexCount(mesh));
  for (let triangle = 0; triangle < cellCount(surface); triangle++) {
    const gap = CLEARANCE * radiusOf(pointsOf(surface, triangle));
    for (const vertex of cellAt(surface, triangle)) gaps[vertex] = Math.max(gaps[vertex], gap);
  }
  return gaps;
}

function stiffestOf(values: readonly number[]): number {
  const sorted = Float64Array.from(values).sort();
  return Math.min(sorted.at(-1) ?? 0, STIFFEST_OVER_MEDIAN * (sorted[sorted.length >> 1] ?? 0));
}

export function restShapeOf(mesh: Simplices): RestShape {
  const cells = Array.from({ length: cellCount(mesh) }, (_, cell) => cellOf(mesh, cell));
  const hinges = mesh.corners === 3 ? hingesOf(mesh) : [];
  const shares = new Float64Array(vertexCount(mesh));
  for (const cell of cells) for (const [k, vertex] of cell.points.entries()) shares[vertex] += cell.shares[k];

  const ofCell = ({ points, stiffnessWeights }: Cell): number =>
    points.reduce((sum, vertex, k) => sum + stiffnessWeights[k] / shares[vertex], 0);
  // A tip's gradient is one over its height, and one end of the edge may have to balance both.
  function ofHinge({ points: [start, end, ...tips], cells: own, weight }: Hinge): number {
    const [left, right] = own.map((cell, k) => {
      const { points, stiffnessWeights, measure } = cells[cell];
      return Math.sqrt(stiffnessWeights[points.indexOf(tips[k])] / measure);
    });
    const atEdge = (left + right) ** 2 / Math.min(shares[start], shares[end]);
    return weight * (left ** 2 / shares[tips[0]] + right ** 2 / shares[tips[1]] + atEdge);
  }
  const stiffest = { cell: stiffestOf(cells.map(ofCell)), hinge: stiffestOf(hinges.map(ofHinge)) };
  const gaps = gapsOf(mesh);
  const sorted = gaps.filter((gap) => gap > 0).sort();
  const [usualGap, widestGap] = [sorted[sorted.length >> 1], sorted[sorted.length - 1]];
  return { cells, hinges, shares, gaps, usualGap, widestGap, stiffest };
}

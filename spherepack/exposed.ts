/** Cuts away the parts of a mesh that are buried in its other shells. */

import { add, cross, dot, normalize, scale, subtract, type Vector, vectorAt } from '../engine/math/vector.ts';
import { TriangleTree } from './geometry/triangle-tree.ts';
import type { WindingField } from './geometry/winding.ts';
import {
  areaNormalsOf,
  centroidOf,
  cornersOf,
  type Mesh,
  normalizeAll,
  resolutionOf,
  triangleCount,
} from './mesh.ts';
import { indices } from './util.ts';

/** Just in front of it, the winding number is 0 for the surface, ½ for the cap of a hole and 1 for what is buried. */
const BURIED = 0.75;

/** Convex and flat. */
type Polygon = readonly Vector[];

interface Plane {
  readonly point: Vector;
  readonly normal: Vector;
}

const heightOver = ({ point, normal }: Plane, other: Vector): number =>
  (other[0] - point[0]) * normal[0] + (other[1] - point[1]) * normal[1] + (other[2] - point[2]) * normal[2];

const BOTH_SIDES = 3;

/** One bit if any corner is in front of a plane, and another if any is behind it. */
function sidesReached(polygon: Polygon, plane: Plane, tolerance: number): number {
  let sides = 0;
  for (let corner = 0; corner < polygon.length; corner++) {
    const height = heightOver(plane, polygon[corner]);
    sides |= height > tolerance ? 1 : height < -tolerance ? 2 : 0;
  }
  return sides;
}

/**
 * The part of a closed mesh that faces the outside, for shells that touch or overlap. Each triangle is cut
 * wherever another meets it, so that every piece is wholly buried or wholly exposed. The result is not welded.
 */
export function exposedPart(mesh: Mesh, winding: WindingField): Mesh {
  const tree = new TriangleTree(mesh);
  const tolerance = resolutionOf(mesh);
  const triangles = Array.from({ length: triangleCount(mesh) }, (_, index) => cornersOf(mesh, index));
  const normals = normalizeAll(areaNormalsOf(mesh));
  const planes = triangles.map(([point], index) => ({ point, normal: vectorAt(normals, 3 * index) }));
  const kept: number[] = [];

  triangles.forEach((triangle, index) => {
    const plane = planes[index];
    if (dot(plane.normal, plane.normal) === 0) return;
    let pieces: Polygon[] = [triangle];
    const covers: Plane[][] = [];
    for (const other of tree.trianglesNear(tree.boundsOf(index), tolerance)) {
      if (other === index) continue;
      if (sidesReached(triangles[other], plane, tolerance) !== 0) {
        if (sidesReached(triangle, planes[other], tolerance) !== BOTH_SIDES) continue;
        const trace = traceOn(plane, triangles[other], tolerance);
        if (trace.length < 2) continue;
        pieces = pieces.flatMap((piece) => cutAlong(piece, plane, trace, planes[other], tolerance));
      } else if (other < index && dot(planes[other].normal, plane.normal) > 0) {
        // Where two faces coincide, the earlier stands for both.
        const cover = sidesOf(triangles[other], plane);
        covers.push(cover);
        if (!isBeyond(triangle, cover, -tolerance))
          pieces = pieces.flatMap((piece) => cutOut(piece, cover, tolerance));
      }
    }
    const exposed = pieces.filter((piece) => {
      const center = centroidOf(piece);
      if (covers.some((cover) => isCovered(center, cover))) return false;
      return winding.excessAt(add(center, scale(plane.normal, 2 * tolerance)), BURIED) < 0;
    });
    for (const piece of exposed.length === pieces.length ? [triangle] : exposed) {
      for (let corner = 2; corner < piece.length; corner++)
        kept.push(...piece[0], ...piece[corner - 1], ...piece[corner]);
    }
  });
  return {
    vertices: new Float64Array(kept),
    triangles: indices(kept.length / 3),
  };
}

/** The planes that stand on a polygon's edges and face away from it. */
const sidesOf = (polygon: Polygon, { normal }: Plane): Plane[] =>
  polygon.map((point, corner) => ({
    point,
    normal: normalize(cross(subtract(polygon[(corner + 1) % polygon.length], point), normal)),
  }));

const isCovered = (point: Vector, sides: readonly Plane[]): boolean =>
  sides.every((side) => heightOver(side, point) < 0);

const isBeyond = (points: Polygon, sides: readonly Plane[], margin: number): boolean =>
  sides.some((side) => points.every((point) => heightOver(side, point) > margin));

/** Splits a piece by a plane, if the trace of the triangle in that plane reaches it. */
function cutAlong(
  piece: Polygon,
  within: Plane,
  trace: Polygon,
  cutter: Plane,
  tolerance: number,
): Polygon[] {
  const halves = split(piece, cutter, tolerance);
  return halves.length === 1 || isBeyond(trace, sidesOf(piece, within), -tolerance) ? [piece] : halves;
}

/** Splits a piece into what lies within the given sides and what lies beyond each. */
function cutOut(piece: Polygon, sides: readonly Plane[], tolerance: number): Polygon[] {
  if (isBeyond(piece, sides, -tolerance)) return [piece];
  return sides.reduce<Polygon[]>(
    ([inner, ...outer], side) => [...split(inner, side, tolerance), ...outer],
    [piece],
  );
}

/** A polygon's corners, with the points where its edges cross a plane, each with its side: -1, 0 or 1. */
function sidedOutline(polygon: Polygon, plane: Plane, tolerance: number): { point: Vector; side: number }[] {
  const heights = polygon.map((point) => heightOver(plane, point));
  const sides = heights.map((height) => (Math.abs(height) <= tolerance ? 0 : Math.sign(height)));
  const outline = [];
  for (let corner = 0; corner < polygon.length; corner++) {
    const next = (corner + 1) % polygon.length;
    const point = polygon[corner];
    outline.push({ point, side: sides[corner] });
    if (sides[corner] * sides[next] >= 0) continue;
    const fraction = heights[corner] / (heights[corner] - heights[next]);
    outline.push({ point: add(point, scale(subtract(polygon[next], point), fraction)), side: 0 });
  }
  return outline;
}

const traceOn = (plane: Plane, polygon: Polygon, tolerance: number): Polygon =>
  sidedOutline(polygon, plane, tolerance)
    .filter(({ side }) => side === 0)
    .map(({ point }) => point);

/** The parts behind and in front of a plane, or the polygon alone if the plane does not pass through it. */
function split(polygon: Polygon, plane: Plane, tolerance: number): Polygon[] {
  if (sidesReached(polygon, plane, tolerance) !== BOTH_SIDES) return [polygon];
  const outline = sidedOutline(polygon, plane, tolerance);
  return [1, -1].map((far) => outline.filter(({ side }) => side !== far).map(({ point }) => point));
}

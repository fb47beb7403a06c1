/** A repaired and measured mesh, with its inside test and its outer surface. */

import { InputError } from '../engine/errors.ts';
import { add, cross, dot, normalize, scale, subtract, type Vector } from '../engine/math/vector.ts';
import { boxMesh } from './geometry/primitives.ts';
import { TriangleTree } from './geometry/triangle-tree.ts';
import { HoleWinding, WindingField } from './geometry/winding.ts';
import { contentHash } from './hash.ts';
import { integrate, type MassProperties, Moments, momentsOf } from './mass.ts';
import {
  areaNormal,
  areaOf,
  type Bounds,
  boundsOf,
  centerOf,
  centroidOf,
  compact,
  cornersOf,
  type Mesh,
  resolutionOf,
  surfaceArea,
  type Triangle,
  triangleCount,
  withTriangles,
} from './mesh.ts';
import { type Caps, capsOf, orient, removeDuplicates, weld } from './repair.ts';
import { lazy } from './util.ts';

/** Scans have a few folds of a triangle or two. Up to this fraction of a lone shell, they are not cut out. */
const STRAY_FOLDS = 1e-3;

/** What repair finds, as plain data. In metres, in the frame of the mesh's file. */
export interface Repaired extends MassProperties {
  /** A sheet has no inside, and is touched from both sides. Its mass properties are those of a very thin shell. */
  readonly isSheet: boolean;
  /** Welded, without doubled faces, and facing outward. Holes are still open. */
  readonly mesh: Mesh;
  /** Of the content of `mesh`. */
  readonly hash: string;
  /** Of `mesh`, in m². */
  readonly area: number;
  readonly bounds: Bounds;
  /** The defects that were found, and what was done about each. */
  readonly warnings: readonly string[];
  /** What closes the holes of `mesh`. Absent if it has none. */
  readonly caps: Mesh | undefined;
  /** The surface seen from outside: `mesh` with its holes capped and its buried parts cut away. */
  readonly outside: Mesh;
}

/** The region in which a mesh's generalised winding number exceeds ½. */
export interface Solid extends Repaired {
  /** The same without the queries below, for the cache or another thread. */
  readonly repaired: Repaired;
  /** Absent if the mesh has no holes. Built on demand, as the trees are. */
  readonly leak: (() => HoleWinding) | undefined;
  /** Of `mesh`. */
  tree(): TriangleTree;
  /** Of `outside`. */
  skin(): TriangleTree;
  contains(point: Vector): boolean;
  /** The unsigned distance to the skin. */
  distance(point: Vector): number;
}

const solids = new WeakMap<Repaired, Solid>();

export function solidFrom(repaired: Repaired): Solid {
  const { mesh, caps, outside, isSheet } = repaired;
  const tree = lazy(() => new TriangleTree(mesh));
  const winding = lazy(() => new WindingField(tree()));
  const skin = outside === mesh ? tree : lazy(() => new TriangleTree(outside));
  const solid = solids.get(repaired) ?? {
    ...repaired,
    repaired,
    leak: caps && lazy(() => new HoleWinding(caps)),
    tree,
    skin,
    contains: (point) => !isSheet && winding().at(point) > 0.5,
    distance: (point) => skin().distance(point),
  };
  solids.set(repaired, solid);
  return solid;
}

/** What holds for a mesh that needs no repair. */
const asItIs = (mesh: Mesh, area = surfaceArea(mesh)): Omit<Repaired, keyof MassProperties> => ({
  isSheet: false,
  mesh,
  hash: contentHash(mesh.vertices, mesh.triangles),
  area,
  bounds: boundsOf(mesh.vertices),
  warnings: [],
  caps: undefined,
  outside: mesh,
});

/** A convex mesh needs no repair, and no search for overlaps, which costs as much for a box as for a scan. */
export const convexSolid = (mesh: Mesh): Solid =>
  solidFrom({ ...momentsOf(mesh, centerOf(boundsOf(mesh.vertices))).massProperties(), ...asItIs(mesh) });

/** About the origin. */
export const solidBox = (size: Vector): Solid => convexSolid(compact(boxMesh(size)));

/** Whether a mesh is taken as a sheet: always, never, or if it has an opening and not just holes. */
export type SheetRule = boolean | 'if-open';

/** As fractions of a mesh's area: a hole this large is always an opening, and one this small never is. */
const [OPENING, PINHOLE] = [0.05, 0.005];

/** A hole between those sizes is an opening if it is about as wide as the space behind it, as a pipe's end is. */
function hasOpening(capped: Mesh, { largest }: Caps, area: number): boolean {
  if (largest < PINHOLE * area) return false;
  const bore = (4 * Math.abs(momentsOf(capped, centerOf(boundsOf(capped.vertices))).volume)) / area;
  return largest > OPENING * area || 2 * Math.sqrt(largest / Math.PI) > 0.8 * bore;
}

function sheetOf(mesh: Mesh, warnings: readonly string[]): Repaired {
  const moments = new Moments(centerOf(boundsOf(mesh.vertices)));
  const thickness = resolutionOf(mesh);
  for (let triangle = 0; triangle < triangleCount(mesh); triangle++) {
    const corners = cornersOf(mesh, triangle);
    const middle = centroidOf(corners);
    for (const corner of corners) moments.addRod(middle, corner, (areaOf(corners) * thickness) / 3);
  }
  return { ...moments.massProperties(), ...asItIs(mesh), isSheet: true, warnings };
}

const TAKEN_AS_SHEET =
  'The mesh is open, so it collides as a sheet with no inside. State "sheet: true" if that is right, or "sheet: false" to close its holes.';

/** Repairs a mesh and measures it. `file` is named in the error if it encloses no volume. */
export function repair(given: Mesh, file?: string, sheet: SheetRule = false): Repaired {
  const distinct = removeDuplicates(weld(given));
  if (distinct.mesh.triangles.length === 0) throw noVolume(file);
  const { mesh, flipped, shells } = orient(compact(distinct.mesh));
  const caps = capsOf(mesh);
  const capped = caps.mesh.triangles.length === 0 ? mesh : withTriangles(mesh, caps.mesh.triangles);
  const area = surfaceArea(mesh);
  if (sheet === true) return sheetOf(mesh, []);
  if (sheet && hasOpening(capped, caps, area)) return sheetOf(mesh, [TAKEN_AS_SHEET]);
  const leak = caps.holes > 0 ? new HoleWinding(caps.mesh) : undefined;

  const { overlap, buried, ...massProperties } = integrate(capped, leak);
  if (!(massProperties.volume > (area * resolutionOf(mesh)) / 2)) throw noVolume(file);

  const hasBuriedParts = buried > (shells === 1 ? STRAY_FOLDS : 0);
  return {
    ...massProperties,
    ...asItIs(mesh, area),
    warnings: describe({ holes: caps.holes, flipped, doubled: distinct.doubled, overlap }),
    caps: leak && caps.mesh,
    outside: hasBuriedParts ? exposedPart(capped, new WindingField(new TriangleTree(mesh))) : capped,
  };
}

export const solidOf = (...input: Parameters<typeof repair>): Solid => solidFrom(repair(...input));

const noVolume = (file: string | undefined) =>
  new InputError({
    file,
    field: 'mesh',
    problem: 'the faces enclose no volume',
    remedy:
      'Give the surface of a solid object; a sheet needs a thickness, unless its body is fixed or keyframed',
  });

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

function describe({
  holes,
  flipped,
  doubled,
  overlap,
}: Record<'holes' | 'flipped' | 'doubled' | 'overlap', number>) {
  return [
    holes > 0 &&
      `The mesh is not closed: it has ${counted(holes, 'hole')}. The winding number decides what is inside.`,
    flipped > 0 && `The mesh has ${counted(flipped, 'flipped face')}, now turned outward.`,
    doubled > 0 && `The mesh has ${counted(doubled, 'doubled face')}, now counted once.`,
    overlap > 0 &&
      `The mesh has shells that overlap in ${(100 * overlap).toPrecision(3)}% of its volume, now counted once.`,
  ].filter((warning) => warning !== false);
}

/** Just in front of it, the winding number is 0 for the surface, ½ for the cap of a hole and 1 for what is buried. */
const BURIED = 0.75;

/** Convex and flat. */
type Polygon = readonly Vector[];

interface Plane {
  readonly point: Vector;
  readonly normal: Vector;
}

const planeOf = (triangle: Triangle): Plane => ({
  point: triangle[0],
  normal: normalize(areaNormal(triangle)),
});
const heightOver = ({ point, normal }: Plane, other: Vector): number => dot(subtract(other, point), normal);

/**
 * The part of a closed mesh that faces the outside, for shells that touch or overlap. Each triangle is cut
 * wherever another meets it, so that every piece is wholly buried or wholly exposed. The result is not welded.
 */
function exposedPart(mesh: Mesh, winding: WindingField): Mesh {
  const tree = new TriangleTree(mesh);
  const tolerance = resolutionOf(mesh);
  const triangles = Array.from({ length: triangleCount(mesh) }, (_, index) => cornersOf(mesh, index));
  const planes = triangles.map(planeOf);
  const kept: Vector[] = [];

  triangles.forEach((triangle, index) => {
    if (areaOf(triangle) === 0) return;
    const plane = planes[index];
    const liesInPlane = (point: Vector) => Math.abs(heightOver(plane, point)) <= tolerance;
    const box: Bounds = boundsOf(Float64Array.from(triangle.flat()));
    let pieces: Polygon[] = [triangle];
    const covers: number[] = [];
    for (const other of tree.trianglesNear(box, tolerance)) {
      if (other === index) continue;
      if (!triangles[other].every(liesInPlane)) {
        const trace = traceOn(plane, triangles[other], tolerance);
        if (trace.length < 2) continue;
        pieces = pieces.flatMap((piece) => cutAlong(piece, plane, trace, planes[other], tolerance));
      } else if (other < index && dot(planes[other].normal, plane.normal) > 0) {
        // Where two faces coincide, the earlier stands for both.
        covers.push(other);
        const sides = sidesOf(triangles[other], plane);
        pieces = pieces.flatMap((piece) => cutOut(piece, sides, tolerance));
      }
    }
    const exposed = pieces.filter((piece) => {
      const center = centroidOf(piece);
      if (covers.some((other) => isCovered(center, sidesOf(triangles[other], plane)))) return false;
      return winding.at(add(center, scale(plane.normal, 2 * tolerance))) < BURIED;
    });
    for (const piece of exposed.length === pieces.length ? [triangle] : exposed) {
      for (let corner = 2; corner < piece.length; corner++)
        kept.push(piece[0], piece[corner - 1], piece[corner]);
    }
  });
  return { vertices: Float64Array.from(kept.flat()), triangles: Uint32Array.from(kept.keys()) };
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
  const outline = sidedOutline(polygon, plane, tolerance);
  if (outline.every(({ side }) => side >= 0) || outline.every(({ side }) => side <= 0)) return [polygon];
  return [1, -1].map((far) => outline.filter(({ side }) => side !== far).map(({ point }) => point));
}

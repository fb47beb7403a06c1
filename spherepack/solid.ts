/** A repaired and measured mesh, with its inside test and its outer surface. */

import { sum } from 'simple-statistics';
import { InputError } from '../engine/errors.ts';
import { add, dot, norm, normalize, type Vector } from '../engine/math/vector.ts';
import { exposedPart } from './exposed.ts';
import { boxMesh } from './geometry/primitives.ts';
import { TriangleTree } from './geometry/triangle-tree.ts';
import { HoleWinding, WindingField } from './geometry/winding.ts';
import { contentHash } from './hash.ts';
import { integrate, type MassProperties, Moments, momentsOf } from './mass.ts';
import {
  areaNormalsOf,
  areaOf,
  type Bounds,
  boundsOf,
  centerOf,
  centroidOf,
  compact,
  cornersOf,
  type Mesh,
  pointsOf,
  resolutionOf,
  surfaceArea,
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
    contains: (point) => !isSheet && winding().excessAt(point, 0.5) > 0,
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

/** A mesh that was built closed, as a hull is, needs no repair and no search for overlaps, which costs as much for a box as for a scan. */
export const soundSolid = (mesh: Mesh): Solid =>
  solidFrom({ ...momentsOf(mesh, centerOf(boundsOf(mesh.vertices))).massProperties(), ...asItIs(mesh) });

/** About the origin. */
export const solidBox = (size: Vector): Solid => soundSolid(compact(boxMesh(size)));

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

/** A mesh is one side of an object if this share of its area faces one way, at no more than a grazing angle with this cosine. */
const ONE_SIDE = { share: 0.9, cosine: 0.02 };

/** As a mesh that was made from one view is. Closing it along its rim would give a fraction of the object. */
export function isOneSided({ mesh, caps }: Pick<Repaired, 'mesh' | 'caps'>): boolean {
  if (!caps) return false;
  const normals = pointsOf({ ...mesh, vertices: areaNormalsOf(mesh) });
  const facing = normalize(normals.reduce(add));
  const front = normals.filter((normal) => dot(normal, facing) > ONE_SIDE.cosine * norm(normal));
  return sum(front.map(norm)) > ONE_SIDE.share * sum(normals.map(norm));
}

const ONE_SIDED =
  'The mesh shows one side of an object, so the solid within its rim is only a part of that object. A shape of type cloud completes it.';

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
    warnings: [
      ...describe({ holes: caps.holes, flipped, doubled: distinct.doubled, overlap }),
      ...(isOneSided({ mesh, caps: leak && caps.mesh }) ? [ONE_SIDED] : []),
    ],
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

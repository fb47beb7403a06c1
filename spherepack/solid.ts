import { InputError } from '../src/errors.ts';
import { type Vector, ZERO } from '../src/math/vector.ts';
import { Leak } from './geometry/leak.ts';
import { TriangleTree } from './geometry/triangle-tree.ts';
import { WindingField } from './geometry/winding.ts';
import { contentHash } from './hash.ts';
import { lazy } from './lazy.ts';
import { integrate } from './mass/integrate.ts';
import { type MassProperties, momentsOf } from './mass/moments.ts';
import {
  type Bounds,
  boundsOf,
  compact,
  type Mesh,
  resolutionOf,
  surfaceArea,
  withTriangles,
} from './mesh.ts';
import { capsOf } from './repair/caps.ts';
import { removeDuplicates } from './repair/duplicates.ts';
import { exposedPart } from './repair/exposed.ts';
import { orient } from './repair/orient.ts';
import { weld } from './repair/weld.ts';
import { boxMesh } from './shapes.ts';

/** Scans have a few folds of a triangle or two. Up to this share of a lone shell, they are not cut out. */
const STRAY_FOLDS = 1e-3;

/** The region in which a mesh's generalised winding number exceeds ½. In metres, in the frame of its file. */
export interface Solid extends MassProperties {
  /** Welded, without doubled faces, and facing outward. Holes are still open. */
  readonly mesh: Mesh;
  /** Of the content of `mesh`. */
  readonly hash: string;
  /** Of `mesh`, in m². */
  readonly area: number;
  readonly bounds: Bounds;
  /** The defects that were found, and what was done about each. */
  readonly warnings: readonly string[];
  /** Absent if the mesh has no holes. */
  readonly leak: Leak | undefined;
  /** Of `mesh`. Built on demand. */
  tree(): TriangleTree;
  /** The surface seen from outside: `mesh` with its holes capped and its buried parts cut away. Built on demand. */
  skin(): TriangleTree;
  contains(point: Vector): boolean;
  /** The unsigned distance to the skin. */
  distance(point: Vector): number;
}

function queriesOf(
  mesh: Mesh,
  skinOf: (tree: () => TriangleTree, winding: () => WindingField) => TriangleTree,
): Pick<Solid, 'mesh' | 'hash' | 'bounds' | 'tree' | 'skin' | 'contains' | 'distance'> {
  const tree = lazy(() => new TriangleTree(mesh));
  const winding = lazy(() => new WindingField(tree()));
  const skin = lazy(() => skinOf(tree, winding));
  return {
    mesh,
    hash: contentHash(mesh.vertices, mesh.triangles),
    bounds: boundsOf(mesh.vertices),
    tree,
    skin,
    contains: (point) => winding().at(point) > 0.5,
    distance: (point) => skin().distance(point),
  };
}

/** About the origin. It needs no repair, and no search for overlaps, which costs as much for a box as for a scan. */
export function solidBox(size: Vector): Solid {
  const mesh = compact(boxMesh(size));
  return {
    ...momentsOf(mesh, ZERO).massProperties(),
    ...queriesOf(mesh, (tree) => tree()),
    area: surfaceArea(mesh),
    warnings: [],
    leak: undefined,
  };
}

/** Repairs a mesh and measures it. `file` is named in the error if it encloses no volume. */
export function solidOf(given: Mesh, file?: string): Solid {
  const distinct = removeDuplicates(weld(given));
  if (distinct.mesh.triangles.length === 0) throw noVolume(file);
  const { mesh, flipped, shells } = orient(compact(distinct.mesh));
  const caps = capsOf(mesh);
  const capped = caps.mesh.triangles.length === 0 ? mesh : withTriangles(mesh, caps.mesh.triangles);
  const leak = caps.holes > 0 ? new Leak(caps.mesh) : undefined;

  const { overlap, buried, ...massProperties } = integrate(capped, leak);
  const area = surfaceArea(mesh);
  if (!(massProperties.volume > (area * resolutionOf(mesh)) / 2)) throw noVolume(file);

  return {
    ...massProperties,
    ...queriesOf(mesh, (tree, winding) => {
      if (buried > (shells === 1 ? STRAY_FOLDS : 0)) return new TriangleTree(exposedPart(capped, winding()));
      return capped === mesh ? tree() : new TriangleTree(capped);
    }),
    area,
    warnings: describe({ holes: caps.holes, flipped, doubled: distinct.doubled, overlap }),
    leak,
  };
}

const noVolume = (file: string | undefined) =>
  new InputError({
    file,
    field: 'mesh',
    problem: 'the faces enclose no volume',
    remedy: 'Give the surface of a solid object; a sheet needs a thickness',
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

/** A surface's features, and the probes that are chosen from them. */

import { type HostRecord, LANES } from '../../engine/kernel/index.ts';
import { packRows } from '../../engine/kernel/rows.ts';
import {
  add,
  angleBetween,
  distance,
  dot,
  normalize,
  scale,
  subtract,
  type Vector,
  vectorAt,
  ZERO,
} from '../../engine/math/vector.ts';
import {
  BoundingPlane,
  Probe as ProbeRow,
  type ProbeSet,
  SphereEntry,
} from '../../engine/physics/collision/collider.ts';
import type { Sphere } from '../geometry/sphere-index.ts';
import { edgesOf, nextCorner, triangleOf } from '../geometry/topology.ts';
import { areaNormal, centroidOf, cornersOf, type Mesh, type Triangle, triangleCount } from '../mesh.ts';
import type { FaceSphere } from '../packer/decomposition.ts';
import { sphereEntriesOf, sphereTreeOf } from './bvh.ts';

interface Edge {
  readonly from: Vector;
  readonly to: Vector;
  readonly normal: Vector;
  /** The exterior dihedral angle, in radians: positive at a convex edge, negative at a concave one. */
  readonly dihedral: number;
}

/** A surface's faces, edges and vertices, each with its outward normal. */
export interface SurfaceFeatures {
  readonly faces: readonly { readonly corners: Triangle; readonly normal: Vector }[];
  readonly edges: readonly Edge[];
  /** `dihedral` is the greatest of its edges', either way. */
  readonly vertices: readonly {
    readonly point: Vector;
    readonly normal: Vector;
    readonly dihedral: number;
  }[];
  /** For each corner of each triangle: its vertex, and the edge from it to the next. */
  readonly vertexOf: ArrayLike<number>;
  readonly edgeOf: ArrayLike<number>;
}

/** Normals of edges and vertices are their faces', weighted by the angle that each face has there. */
export function featuresOf(mesh: Mesh): SurfaceFeatures {
  const faces = Array.from({ length: triangleCount(mesh) }, (_, triangle) => {
    const corners = cornersOf(mesh, triangle);
    return { corners, normal: normalize(areaNormal(corners)) };
  });
  const pointAt = (corner: number): Vector => faces[triangleOf(corner)].corners[corner % 3];
  const { edgeOf } = edgesOf(mesh.triangles);

  const vertexNormals = Array<Vector>(mesh.vertices.length / 3).fill(ZERO);
  const edges: Edge[] = [];
  mesh.triangles.forEach((vertex, corner) => {
    const { normal } = faces[triangleOf(corner)];
    const [from, to, opposite] = [corner, nextCorner(corner), nextCorner(nextCorner(corner))].map(pointAt);
    const angle = angleBetween(subtract(to, from), subtract(opposite, from));
    vertexNormals[vertex] = add(vertexNormals[vertex], scale(normal, angle));

    // An edge has a dihedral angle of π until a second face is found on it.
    const other = edges[edgeOf[corner]]?.normal;
    const dihedral = other
      ? angleBetween(normal, other) * -Math.sign(dot(other, subtract(opposite, from)))
      : Math.PI;
    edges[edgeOf[corner]] = { from, to, normal: normalize(add(normal, other ?? ZERO)), dihedral };
  });

  const dihedrals = new Float64Array(vertexNormals.length);
  mesh.triangles.forEach((vertex, corner) => {
    dihedrals[vertex] = Math.max(dihedrals[vertex], Math.abs(edges[edgeOf[corner]].dihedral));
  });
  const vertices = vertexNormals.map((sum, i) => ({
    point: vectorAt(mesh.vertices, 3 * i),
    normal: normalize(sum),
    dihedral: dihedrals[i],
  }));
  return { faces, edges, vertices, vertexOf: mesh.triangles, edgeOf };
}

type Probe = HostRecord<typeof ProbeRow>;

/** Radians. An edge that bends less is flat, and one that bends more is sharp. */
export const [FLAT, SHARP] = [0.01, 0.5];
/** A vertex whose edges all bend less than this lies within a face. */
const PLANAR = 1e-4;

/** As fractions of the contact scale. An edge shorter than these is covered well enough by its two vertices. */
const [SHORT_SHARP_EDGE, SHORT_GENTLE_EDGE] = [0.01, 0.04];
const LONGEST_PIECE = 0.1;
const LARGE_FACE = 0.2;

/** The ends of an edge are left to its vertices. The very tip would catch on any edge flush with it. */
const TRIM = 0.003;

const MAX_CAPSULE_PIECES = 64;

export const pointProbe = (start: Vector, outward: Vector, inFace = false): Probe => ({
  start,
  direction: ZERO,
  length: 0,
  outward,
  inFace: Number(inFace),
});

export function edgeProbes({ from, to, normal }: Omit<Edge, 'dihedral'>, longest: number): Probe[] {
  const count = Math.ceil(distance(from, to) / longest);
  const direction = normalize(subtract(to, from));
  const length = distance(from, to) / count;
  return Array.from({ length: count }, (_, i) => ({
    start: add(from, scale(direction, i * length)),
    direction,
    length,
    outward: normal,
    inFace: 0,
  }));
}

export const boundOf = ({ start, direction, length }: Probe, rounding: number): Sphere => ({
  center: add(start, scale(direction, length / 2)),
  radius: length / 2 + rounding,
});

const probeSet = (probes: readonly Probe[], rounding = 0): ProbeSet => ({
  probes: packRows(ProbeRow, probes),
  tree: sphereTreeOf(probes.map((probe) => boundOf(probe, rounding))),
});

/** `detail` is the contact scale: the shape's own size, or less if it meets much smaller bodies. */
export function surfaceProbes(
  { vertices, edges, faces }: SurfaceFeatures,
  size: number,
  detail: number,
): ProbeSet {
  const matters = ({ from, to, dihedral }: Edge): boolean =>
    dihedral > FLAT &&
    distance(from, to) > detail * (dihedral > SHARP ? SHORT_SHARP_EDGE : SHORT_GENTLE_EDGE);
  const trimmed = ({ from, to, normal }: Edge) => {
    const step = scale(normalize(subtract(to, from)), detail * TRIM);
    return { from: add(from, step), to: subtract(to, step), normal };
  };
  // When equal boxes overlap deeply, all their corners and edges lie on each other's sides. Only a point in the
  // middle of a face can tell which way is out.
  const large = faces.filter(
    ({ corners: [a, b, c] }) => Math.max(distance(a, b), distance(b, c), distance(c, a)) > size * LARGE_FACE,
  );
  return probeSet([
    ...vertices.map(({ point, normal, dihedral }) => pointProbe(point, normal, dihedral < PLANAR)),
    ...edges.filter(matters).flatMap((edge) => edgeProbes(trimmed(edge), size * LONGEST_PIECE)),
    ...large.map(({ corners, normal }) => pointProbe(centroidOf(corners), normal, true)),
  ]);
}

/** A probe at each centre. The radii are those of the tree's leaves. */
export function unionProbes(spheres: readonly FaceSphere[]): ProbeSet {
  const tree = sphereEntriesOf(spheres);
  const boundingPlanes = tree.map(() => ({ normal: ZERO, height: 0 }));
  function fitFronts(entry: number): FaceSphere[] {
    const { center, radius, child } = tree[entry];
    if (radius < 0) return [];
    const under =
      child < 0
        ? [spheres[~child]]
        : Array.from({ length: LANES }, (_, lane) => fitFronts(child * LANES + lane)).flat();
    const normal = normalize(under.reduce((sum, { outward }) => add(sum, outward), ZERO));
    const heightOf = (sphere: FaceSphere): number =>
      dot(normal, subtract(sphere.center, center)) + sphere.radius;
    boundingPlanes[entry] = {
      normal,
      height: under.reduce((most, sphere) => Math.max(most, heightOf(sphere)), 0),
    };
    return under;
  }
  fitFronts(0);
  return {
    probes: packRows(
      ProbeRow,
      spheres.map(({ center, outward }) => pointProbe(center, outward)),
    ),
    tree: packRows(SphereEntry, tree),
    boundingPlanes: packRows(BoundingPlane, boundingPlanes),
  };
}

/** The centres of a capsule's caps; of a sphere, its centre. */
export const axisEnds = (length: number): Vector[] =>
  length > 0 ? [-1, 1].map((side) => [0, 0, (side * length) / 2]) : [ZERO];

export function axisProbes(radius: number, length: number): Probe[] {
  const ends = axisEnds(length);
  const [from, to = from] = ends;
  const axis = edgeProbes({ from, to, normal: ZERO }, Math.max(radius, length / MAX_CAPSULE_PIECES));
  return [...ends.map((end) => pointProbe(end, ZERO)), ...axis];
}

export const roundProbes = (radius: number, length: number): ProbeSet =>
  probeSet(axisProbes(radius, length), radius);

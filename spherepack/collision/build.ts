/** Builds the collider of a shape. */

import { InputError } from '../../engine/errors.ts';
import { packRows } from '../../engine/kernel/rows.ts';
import { norm, normalize, subtract, type Vector, vectorAt, ZERO } from '../../engine/math/vector.ts';
import {
  type Collider,
  Probe,
  type ProbeSet,
  RIM_SECTORS,
  type Scan,
  type SphereTree,
  TOLERANCE,
} from '../../engine/physics/collision/collider.ts';
import type { ContactModel, WorldBody } from '../../engine/world.ts';
import type { Sphere } from '../geometry/sphere-index.ts';
import { contentHash } from '../hash.ts';
import { boundsOf, centerOf } from '../mesh.ts';
import { DEFAULT_SPHERES } from '../pack.ts';
import { type Packing, packCovering, packSolid } from '../packer/apollonian.ts';
import { type Decomposition, decompose, type Target } from '../packer/decomposition.ts';
import { type Solid, solidBox, solidFrom } from '../solid.ts';
import { lazy } from '../util.ts';
import { cornerSetOf, roundedCornerSetOf, sphereTreeOf } from './bvh.ts';
import {
  buildPart,
  DEFAULT_TOLERANCE,
  halfSizeOf,
  preparePart,
  radiusOf,
  type Simplification,
} from './mesh-parts.ts';
import { axisEnds, axisProbes, boundOf, edgeProbes, pointProbe, roundProbes, unionProbes } from './probes.ts';

interface MeshShape {
  readonly type: 'mesh';
  readonly solid: Solid;
  /** Absent: as many as cover the surface. */
  readonly spheres: number | undefined;
  /** How far the surface that `implicit` contact uses may lie from the mesh, in metres. */
  readonly tolerance: number | undefined;
  /** Present if the mesh collides as the spheres of its decomposed surface. */
  readonly surface?: Target | undefined;
  /** Present if it stands for a point cloud. `solid` is then the cloud's shape of median volume. */
  readonly cloud?: ClosedCloud;
}

/** What was seen of an object, and the shapes that it may have. */
export interface ClosedCloud {
  /** x, y, z of each. */
  readonly points: Float64Array;
  readonly viewpoint: Vector;
  /** The standard deviation of a point along its ray, in metres. */
  readonly noise: number;
  /** Equally likely, and by rising volume. */
  readonly solids: readonly Solid[];
}

export type Shape =
  | { readonly type: 'plane' }
  | { readonly type: 'sphere'; readonly radius: number }
  | { readonly type: 'capsule'; readonly radius: number; readonly length: number }
  | { readonly type: 'cylinder'; readonly radius: number; readonly length: number }
  | { readonly type: 'box'; readonly size: Vector }
  | MeshShape;

/** The shape that a body has in one world. */
export const drawnShape = (shape: Shape, { alternative }: Pick<WorldBody, 'alternative'>): Shape =>
  shape.type === 'mesh' && shape.cloud && alternative !== undefined
    ? { ...shape, solid: shape.cloud.solids[alternative] }
    : shape;

/**
 * For simplification, a mesh counts as at most this many times the size of the smallest body that it meets. Its error
 * then stays within their pair's contact tolerance.
 */
const PARTNER_SIZES = TOLERANCE.touch / DEFAULT_TOLERANCE;

/** The largest size of a shape over its contact scale. Beyond these, a scan keeps its triangles, and a shell gets no finer. */
const [MAX_FIELD_SCALES, MAX_SHELL_SCALES] = [3, 20];

/** For `impulse` and `penalty` contact, where a box meets a larger primitive. */
const BOX_SPHERES = 256;

function treeOfPacking({ spheres }: Packing, center: Vector): SphereTree {
  return sphereTreeOf(
    Array.from({ length: spheres.length / 4 }, (_, i) => ({
      center: subtract(vectorAt(spheres, 4 * i), center),
      radius: spheres[4 * i + 3],
    })),
  );
}

/** A plane collides only through its distance field, so the rest of its collider is unused. */
const PLANE: Collider = {
  ...roundCollider('sphere', 1, 0),
  type: 'plane',
  halfSize: ZERO,
  radius: 0,
};

function roundCollider(type: 'sphere' | 'capsule', radius: number, length: number): Collider {
  const area = 2 * Math.PI * radius * (2 * radius + length);
  const volume = Math.PI * radius ** 2 * ((4 / 3) * radius + length);
  // A chain from cap to cap, as many as fit.
  const links = length > 0 ? Math.max(1, Math.floor(length / (2 * radius))) : 0;
  const link = (_: unknown, i: number) => ({
    center: [0, 0, (i / (links || 1) - 0.5) * length] as const,
    radius,
  });
  return {
    type,
    center: ZERO,
    halfSize: [radius, radius, radius + length / 2],
    radius: radius + length / 2,
    thickness: (2 * volume) / area,
    area,
    innerSpheres: async () => sphereTreeOf(Array.from({ length: links + 1 }, link)),
    probes: async () => roundProbes(radius, length),
    corners: async () => cornerSetOf(axisEnds(length)),
  };
}

/** `margin` widens the bounding box, and the field's grid with it. */
function polyhedronCollider(
  type: 'box' | 'mesh',
  solid: Solid,
  givenTolerance?: number,
  { margin = 0, alternatives = 1 } = {},
): Omit<Collider, 'innerSpheres'> {
  const radius = radiusOf(solid);
  const scaleAgainst = (partner = Infinity): number => Math.min(2 * radius, PARTNER_SIZES * partner);
  const surfaceAgainst = (partner?: number): Simplification => ({
    tolerance: givenTolerance ?? DEFAULT_TOLERANCE * scaleAgainst(partner),
    keepsModelled: givenTolerance === undefined,
  });
  // A box's probes, corners and faces take less time to build than to save.
  const partOf = type === 'box' ? buildPart : preparePart;
  const field = (partner?: number) =>
    preparePart('field', solid, { surface: surfaceAgainst(partner), margin, alternatives });
  async function scan(partner?: number): Promise<Scan | undefined> {
    const detail = scaleAgainst(partner);
    if (solid.isSheet || givenTolerance === 0 || 2 * radius > MAX_FIELD_SCALES * detail) return undefined;
    return (await preparePart('scan', solid, { tolerance: surfaceAgainst(partner).tolerance, detail })).scan;
  }
  return {
    type,
    center: centerOf(solid.bounds),
    halfSize: halfSizeOf(solid, margin),
    radius,
    thickness: (2 * solid.volume) / solid.area,
    area: solid.area,
    probes: (partner) =>
      partOf('probes', solid, {
        surface: surfaceAgainst(partner),
        detail: type === 'box' ? 2 * radius : scaleAgainst(partner),
      }),
    corners: () => partOf('corners', solid, { tolerance: givenTolerance }),
    flatFaces: lazy(() => partOf('flatFaces', solid, {})),
    edgeShell: (partner = Infinity) =>
      preparePart('edgeShell', solid, {
        surface: surfaceAgainst(partner),
        detail: Math.max(Math.min(2 * radius, partner), (2 * radius) / MAX_SHELL_SCALES),
      }),
    ...(type === 'mesh' ? { field, scan } : {}),
  };
}

const withPacking = (
  collider: Omit<Collider, 'innerSpheres'>,
  packing: () => Promise<Packing>,
): Collider => ({
  ...collider,
  innerSpheres: async () => treeOfPacking(await packing(), collider.center),
});

/** The collider of a union of spheres. The mesh's distance field pushes out whatever gets behind the spheres. */
export function unionCollider(
  solid: Solid,
  { spheres: given, surfaceGap }: Omit<Decomposition, 'warnings'>,
): Collider {
  const body = polyhedronCollider('mesh', solid, undefined, { margin: surfaceGap.max });
  const spheres = given.map((sphere) => ({ ...sphere, center: subtract(sphere.center, body.center) }));
  const probes = lazy(async () => unionProbes(spheres));
  return {
    ...body,
    type: 'union',
    radius: spheres.reduce(
      (farthest, { center, radius }) => Math.max(farthest, norm(center) + radius),
      body.radius,
    ),
    protrusion: surfaceGap.max + DEFAULT_TOLERANCE * 2 * body.radius,
    innerSpheres: async () => (await probes()).tree,
    probes,
    corners: async () => roundedCornerSetOf(spheres),
    flatFaces: async () => ({ faces: [], isConvex: false }),
  };
}

async function meshCollider(
  { solid, spheres, tolerance, surface, cloud }: MeshShape,
  contact: ContactModel,
  signal?: AbortSignal,
) {
  if (solid.isSheet) {
    const innerSpheres = () =>
      Promise.reject(
        new InputError({ field: 'mesh', problem: 'a sheet has no inner spheres', remedy: 'Close the mesh' }),
      );
    return {
      collider: { ...polyhedronCollider('mesh', solid, tolerance), isSheet: true, innerSpheres },
      warnings: [],
    };
  }
  if (surface) {
    const decomposition = await decompose(solid, surface, signal);
    return { collider: unionCollider(solid, decomposition), warnings: decomposition.warnings };
  }
  const packing = lazy(() =>
    spheres === undefined && contact !== 'implicit'
      ? packCovering(solid, DEFAULT_SPHERES, signal)
      : packSolid(solid, spheres ?? DEFAULT_SPHERES, signal),
  );

  return {
    collider: withPacking(
      polyhedronCollider('mesh', solid, tolerance, { alternatives: cloud?.solids.length }),
      packing,
    ),
    // `implicit` contact uses no packing, so none is made and its faults do not matter.
    warnings:
      contact === 'implicit'
        ? []
        : (await packing()).warnings.map(
            (warning) => `${warning} Without "spheres", the mesh gets as many as it needs.`,
          ),
  };
}

/** The kernels need alternatives to share a box, so each solid is given the one that bounds them all. */
async function cloudCollider(
  shape: MeshShape,
  { solids }: ClosedCloud,
  contact: ContactModel,
  signal?: AbortSignal,
): Promise<Collider> {
  const bounds = boundsOf(Float64Array.from(solids.flatMap(({ bounds: { min, max } }) => [...min, ...max])));
  const corners = Float64Array.of(...bounds.min, ...bounds.max);
  const alternatives = await Promise.all(
    solids.map(async ({ repaired, mesh }) => {
      const solid = solidFrom({
        ...repaired,
        bounds,
        hash: contentHash(mesh.vertices, mesh.triangles, corners),
      });
      return (await meshCollider({ ...shape, solid }, contact, signal)).collider;
    }),
  );
  return {
    ...alternatives[solids.indexOf(shape.solid)],
    radius: Math.max(...alternatives.map(({ radius }) => radius)),
    thickness: Math.min(...alternatives.map(({ thickness }) => thickness)),
    flatFaces: async () => ({ faces: [], isConvex: false }),
    alternatives,
  };
}

function primitiveCollider(shape: Exclude<Shape, MeshShape>, signal?: AbortSignal): Collider {
  if (shape.type === 'plane') return PLANE;
  if (shape.type === 'cylinder') return cylinderCollider(shape.radius, shape.length);
  if (shape.type !== 'box')
    return roundCollider(shape.type, shape.radius, 'length' in shape ? shape.length : 0);
  const solid = solidBox(shape.size);
  return withPacking(polyhedronCollider('box', solid, 0), () => packSolid(solid, BOX_SPHERES, signal));
}

export async function buildCollider(
  shape: Shape,
  contact: ContactModel,
  signal?: AbortSignal,
): Promise<{ collider: Collider; warnings: readonly string[] }> {
  if (shape.type === 'mesh' && shape.cloud)
    return { collider: await cloudCollider(shape, shape.cloud, contact, signal), warnings: [] };
  if (shape.type === 'mesh') return meshCollider(shape, contact, signal);
  return { collider: primitiveCollider(shape, signal), warnings: [] };
}

// The collider of a cylinder along z. Its kernels are in engine/physics/collision/.

/** Limits on the inner spheres. A foil or a wire reaches them, and then has gaps between its spheres. */
const [MAX_LAYERS, MAX_RINGS, MAX_IN_RING] = [256, 8, 48];

const circle = (count: number, radius: number, z: number): Vector[] =>
  Array.from({ length: count }, (_, i) => {
    const angle = (2 * Math.PI * i) / count;
    return [radius * Math.cos(angle), radius * Math.sin(angle), z];
  });

const rimsOf = (radius: number, length: number): Vector[][] =>
  [-1, 1].map((end) => circle(RIM_SECTORS, radius, (end * length) / 2));

function cylinderProbes(radius: number, length: number): ProbeSet {
  const outwardAt = ([x, y, z]: Vector): Vector => normalize([x / radius, y / radius, Math.sign(z)]);
  const onRims = rimsOf(radius, length).flatMap((rim) =>
    rim.flatMap((from, i) => [
      pointProbe(from, outwardAt(from)),
      ...edgeProbes({ from, to: rim[(i + 1) % rim.length], normal: outwardAt(from) }, radius),
    ]),
  );
  const onEnds = [-1, 1].map((end) => pointProbe([0, 0, (end * length) / 2], [0, 0, end], true));
  const onAxis = axisProbes(radius, length);
  const halfSector = (Math.PI * radius) / RIM_SECTORS;
  return {
    probes: packRows(Probe, [...onRims, ...onEnds, ...onAxis]),
    tree: sphereTreeOf([
      ...onRims.map((probe) => boundOf(probe, probe.length > 0 ? 0 : halfSector)),
      ...onEnds.map((probe) => boundOf(probe, 0)),
      ...onAxis.map((probe) => boundOf(probe, radius)),
    ]),
  };
}

/** Equal spheres in rings that line the side and both ends. Each ring starts at +x, which the kernels keep lowest. */
function liningSpheres(radius: number, length: number): Sphere[] {
  const own = Math.min(radius, length) / 4;
  const [outer, layers] = [radius - own, Math.min(MAX_LAYERS, Math.floor(length / (2 * own)))];
  const rings = Math.min(MAX_RINGS, Math.floor(outer / (2 * own)));
  const ring = (ringRadius: number, z: number): Vector[] =>
    ringRadius < 2 * own
      ? [[0, 0, z]]
      : circle(
          Math.min(MAX_IN_RING, 2 * Math.floor(Math.PI / 2 / Math.asin(own / ringRadius) + 1e-9)),
          ringRadius,
          z,
        );
  return Array.from({ length: layers }, (_, layer) => {
    const z = (layer / (layers - 1) - 0.5) * (length - 2 * own);
    const isEnd = layer === 0 || layer === layers - 1;
    return Array.from({ length: isEnd ? rings + 1 : 1 }, (_, i) => ring(outer * (1 - i / rings), z)).flat();
  })
    .flat()
    .map((center) => ({ center, radius: own }));
}

function cylinderCollider(radius: number, length: number): Collider {
  return {
    type: 'cylinder',
    center: ZERO,
    halfSize: [radius, radius, length / 2],
    radius: Math.hypot(radius, length / 2),
    thickness: (radius * length) / (radius + length),
    area: 2 * Math.PI * radius * (radius + length),
    innerSpheres: async () => sphereTreeOf(liningSpheres(radius, length)),
    probes: async () => cylinderProbes(radius, length),
    corners: async () => cornerSetOf(rimsOf(radius, length).flat()),
    flatFaces: async () => ({
      faces: [-1, 1].map((end) => ({
        normal: [0, 0, end],
        offset: length / 2,
        meanRadius: (2 * radius) / 3,
        nearestCorner: radius,
      })),
      isConvex: true,
    }),
  };
}

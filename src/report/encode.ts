/** Shapes, poses and surfaces, simplified and packed for the 3D view. */

import type { Continuum, Surface } from '../../engine/continuum.ts';
import { InputError } from '../../engine/errors.ts';
import { LANES } from '../../engine/kernel/ir.ts';
import { unpackRows } from '../../engine/kernel/rows.ts';
import type { Pose } from '../../engine/math/pose.ts';
import { add, type Vector } from '../../engine/math/vector.ts';
import { type Collider, SphereEntry, type SphereTree } from '../../engine/physics/collision/collider.ts';
import { bodyStateAt } from '../../engine/state.ts';
import {
  type BodyTopology,
  type Rollout,
  STATE_SIZE,
  type World,
  type WorldBody,
} from '../../engine/world.ts';
import type { ClosedCloud, Shape } from '../../spherepack/collision/build.ts';
import { compact, type Mesh } from '../../spherepack/mesh.ts';
import { simplifyRoughly } from '../../spherepack/simplify.ts';
import type { Clip, MeshVisual, Packed, ViewBody, ViewData, ViewSurface, Visual } from './view-data.ts';

/** For a whole report. With the limits on poses and grains, they keep it under 20 MB. */
export const MAX_TRIANGLES = 100_000;
export const MAX_NODES = 70_000;
const MAX_POINTS = 30_000;

/** Packing takes time, and `implicit` contact has made none. */
const MAX_TREES = 8;

export const packed = (array: ArrayBufferView): Packed =>
  Buffer.from(array.buffer, array.byteOffset, array.byteLength).toString('base64');

export const packedFloats = (numbers: ArrayLike<number>): Packed => packed(Float32Array.from(numbers));

export const poseNumbers = ({ position, orientation: { w, x, y, z } }: Pose): number[] => [
  ...position,
  x,
  y,
  z,
  w,
];

/** A sphere tree level by level, as deep as `max` nodes allow. */
export function packedTree(rows: SphereTree, origin: Vector, max: number): Packed {
  const tree = unpackRows(SphereEntry, rows);
  const nodes: number[][] = [];
  for (let [level, depth] = [[tree[0]], 0]; level.length > 0 && nodes.length + level.length <= max; depth++) {
    for (const { center, radius, child } of level)
      nodes.push([...add(center, origin), radius, depth, Number(child < 0)]);
    level = level
      .flatMap(({ child }) => (child < 0 ? [] : tree.slice(child * LANES, (child + 1) * LANES)))
      .filter(({ radius }) => radius > 0);
  }
  return packedFloats(nodes.flat());
}

export async function meshVisual(
  mesh: Mesh,
  max: number,
  tree?: Packed,
  isSheet = false,
): Promise<MeshVisual> {
  const simple = mesh.triangles.length > 3 * max ? await simplifyRoughly(mesh, 0, max) : mesh;
  // A mesh of very many pieces cannot be simplified that far, and loses an even share of its triangles.
  const stride = Math.ceil(simple.triangles.length / (3 * 1.1 * max));
  const kept = simple.triangles.filter((_, i) => Math.floor(i / 3) % stride === 0);
  const { vertices, triangles } = compact({ vertices: simple.vertices, triangles: kept });
  const shown = isSheet ? Uint32Array.from([...triangles, ...triangles.toReversed()]) : triangles;
  return { type: 'mesh', vertices: packedFloats(vertices), triangles: packed(shown), tree };
}

export const CLOUD_CAPTION =
  'The points are what the camera saw. Each sample closes them with one of the possible shapes.';

/** `share` is its part of a report's triangles and points. */
async function cloudVisual({ points, viewpoint, solids }: ClosedCloud, share: number): Promise<MeshVisual> {
  const stride = Math.ceil(points.length / (3 * share * MAX_POINTS));
  const kept = points.filter((_, i) => Math.floor(i / 3) % stride === 0);
  const shapes: MeshVisual[] = [];
  for (const { mesh } of solids)
    shapes.push(await meshVisual(mesh, Math.floor((share * MAX_TRIANGLES) / solids.length)));
  return { ...shapes[0], cloud: { points: packedFloats(kept), viewpoint, shapes } };
}

/** A mesh that cannot be packed may still be simulated, and is shown without spheres. */
const treeOf = (collider: Collider, max: number): Promise<Packed | undefined> =>
  collider.innerSpheres().then(
    (tree) => packedTree(tree, collider.center, max),
    (error: unknown) => {
      if (error instanceof InputError) return undefined;
      throw error;
    },
  );

const ROLES: Record<BodyTopology['motion'], ViewBody['role']> = {
  ...{ free: 'free', fixed: 'fixed', keyframed: 'driven', guided: 'hand' },
};

/** Bodies that share a collider share a visual. */
export async function packBodies(
  bodies: readonly BodyTopology[],
  shapes: readonly Shape[],
  { hasSpheres = true } = {},
): Promise<Pick<ViewData, 'visuals' | 'bodies'>> {
  const colliders = [...new Set(bodies.map(({ collider }) => collider))];
  const shapeOf = (collider: Collider): Shape =>
    shapes[bodies.findIndex((body) => body.collider === collider)];
  const meshes = colliders.filter((collider) => shapeOf(collider).type === 'mesh');
  const withTrees = meshes.slice(0, hasSpheres ? MAX_TREES : 0);
  const visuals: Visual[] = [];
  for (const collider of colliders) {
    const shape = shapeOf(collider);
    if (shape.type === 'mesh' && shape.cloud) {
      visuals.push(await cloudVisual(shape.cloud, 1 / meshes.length));
      continue;
    }
    const tree = withTrees.includes(collider)
      ? await treeOf(collider, MAX_NODES / withTrees.length)
      : undefined;
    visuals.push(
      shape.type === 'mesh'
        ? await meshVisual(
            shape.solid.mesh,
            Math.floor(MAX_TRIANGLES / meshes.length),
            tree,
            shape.solid.isSheet,
          )
        : shape,
    );
  }
  const viewBodies = bodies.map(({ name, motion, collider, isOfHand }) => ({
    name,
    visual: colliders.indexOf(collider),
    role: isOfHand ? 'hand' : ROLES[motion],
  }));
  return { visuals, bodies: viewBodies };
}

export interface Animation {
  /** Absent if every sample that was replayed failed. */
  readonly clip: Clip | undefined;
  readonly caption: string;
  /** Of the sample that is shown solid: by frame, the model's measures. */
  readonly measures?: readonly (readonly number[])[];
}

export interface ShownRollout {
  readonly world: World;
  readonly states: Float64Array;
}

export function byFrame({ measures = new Float64Array() }: Rollout, times: readonly number[]): number[][] {
  const width = measures.length / times.length;
  return times.map((_, i) => [...measures.subarray(i * width, (i + 1) * width)]);
}

/** What a clip says of its bodies' shapes, from the bodies of each of its samples. */
export const shapesOf = (
  samples: readonly (readonly WorldBody[])[],
): Pick<Clip, 'samples' | 'stretches' | 'alternatives'> => ({
  samples: samples.length,
  stretches: packedFloats(samples.flat().flatMap(({ stretch }) => stretch)),
  ...(samples[0].some(({ alternative }) => alternative !== undefined) && {
    alternatives: samples.flat().map(({ alternative = 0 }) => alternative),
  }),
});

export function clipOf(times: readonly number[], rollouts: readonly ShownRollout[]): Clip {
  const posesOf = ({ states }: ShownRollout): number[] =>
    Array.from({ length: states.length / STATE_SIZE }, (_, i) =>
      poseNumbers(bodyStateAt(states, i * STATE_SIZE)),
    ).flat();
  return {
    times,
    poses: packedFloats(rollouts.flatMap(posesOf)),
    ...shapesOf(rollouts.map(({ world }) => world.bodies)),
  };
}

/** In all frames together. They take up to 10 MB. */
const MAX_SURFACE_TRIANGLES = 400_000;

/** `frames` holds each entry's surface. */
export async function packSurfaces(
  { species }: Continuum,
  frames: readonly (readonly Surface[])[],
): Promise<ViewSurface[]> {
  const max = Math.floor(MAX_SURFACE_TRIANGLES / (frames.length * species.length));
  const result: ViewSurface[] = [];
  for (const [entry, { name }] of species.entries()) {
    const [triangles, own]: [Packed[], ViewSurface['frames'][number][]] = [[], []];
    for (const surfaces of frames) {
      const visual = await meshVisual(surfaces[entry], max);
      if (visual.triangles !== triangles.at(-1)) triangles.push(visual.triangles);
      own.push({ vertices: visual.vertices, triangles: triangles.length - 1 });
    }
    result.push({ name, triangles, frames: own });
  }
  return result;
}

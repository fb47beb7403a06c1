/**
 * The parts of a mesh's collider that take time to build. Each is a function of a solid and of settings that JSON can
 * hold, and gives plain objects and typed arrays, so that prepare.ts can cache it and build it on another thread.
 */
import { add, scale, subtract, type Vector } from '../../engine/math/vector.ts';
import { aboutOrigin, centerOf, lengthAt, type Mesh, pointsOf } from '../mesh.ts';
import { prepareFrom, solidTask } from '../prepare.ts';
import type { Solid } from '../solid.ts';
import { contactSurface, modelledVertices } from '../surface.ts';
import { cornerSetOf } from './bvh.ts';
import { bearingOf } from './faces.ts';
import { hullVertices } from './hull.ts';
import { meshFieldOf } from './mesh-field.ts';
import { edgeShellOf } from './point-shell.ts';
import { featuresOf, type SurfaceFeatures, surfaceProbes } from './probes.ts';
import { scanOf } from './scan.ts';

/** The default simplification tolerance, as a fraction of the bounding diameter. */
export const DEFAULT_TOLERANCE = 0.001;

/** Which simplification of a solid's surface a part is made from: the arguments of `contactSurface`. */
export interface Simplification {
  readonly tolerance: number;
  readonly keepsModelled: boolean;
}

/** A mesh of the solid, about the middle of the solid's bounding box. */
const centered = ({ bounds }: Solid, mesh: Mesh): Mesh => aboutOrigin(mesh, centerOf(bounds));

/** Of the bounding sphere about the middle of the bounding box. */
export function radiusOf(solid: Solid): number {
  const { vertices } = centered(solid, solid.mesh);
  let radius = 0;
  for (let at = 0; at < vertices.length; at += 3) radius = Math.max(radius, lengthAt(vertices, at));
  return radius;
}

/** `margin` widens the bounding box. */
export const halfSizeOf = ({ bounds }: Solid, margin: number): Vector =>
  add(scale(subtract(bounds.max, bounds.min), 0.5), [margin, margin, margin]);

interface Surface {
  readonly mesh: Mesh;
  readonly features: SurfaceFeatures;
}

/** A solid's parts are built one after another, so the last surface is the one that is needed again. */
let last: { readonly key: string; readonly surface: Promise<Surface> } | undefined;

/** The simplified surface, centred. */
function surfaceOf(solid: Solid, { tolerance, keepsModelled }: Simplification): Promise<Surface> {
  const key = JSON.stringify([solid.hash, solid.isSheet, tolerance, keepsModelled]);
  async function build(): Promise<Surface> {
    const mesh = centered(solid, await contactSurface(solid, tolerance, keepsModelled));
    return { mesh, features: featuresOf(mesh) };
  }
  if (last?.key !== key) last = { key, surface: build() };
  return last.surface;
}

/** A groove in a sheet is a ridge on its other side. */
const twoSided = (features: SurfaceFeatures): SurfaceFeatures => ({
  ...features,
  edges: features.edges.map((edge) => ({ ...edge, dihedral: Math.abs(edge.dihedral) })),
});

const MESH_PARTS = {
  async probes(solid: Solid, { surface, detail }: { surface: Simplification; detail: number }) {
    const { features } = await surfaceOf(solid, surface);
    return surfaceProbes(solid.isSheet ? twoSided(features) : features, 2 * radiusOf(solid), detail);
  },

  async field(
    solid: Solid,
    { surface, margin, alternatives }: { surface: Simplification; margin: number; alternatives: number },
  ) {
    const [{ mesh, features }, center] = [await surfaceOf(solid, surface), centerOf(solid.bounds)];
    const contains = (point: Vector): boolean => solid.contains(add(point, center));
    return meshFieldOf(mesh, features, halfSizeOf(solid, margin), contains, alternatives);
  },

  async edgeShell(solid: Solid, { surface, detail }: { surface: Simplification; detail: number }) {
    const { features } = await surfaceOf(solid, surface);
    return edgeShellOf(solid.isSheet ? twoSided(features) : features, detail);
  },

  async scan(solid: Solid, settings: { tolerance: number; detail: number }) {
    const [mesh, center] = [centered(solid, await contactSurface(solid, 0)), centerOf(solid.bounds)];
    return {
      scan: scanOf({
        ...settings,
        mesh,
        halfSize: halfSizeOf(solid, 0),
        contains: (point) => solid.contains(add(point, center)),
      }),
    };
  },

  /** Corners are cheap, and how a round object rolls depends on having many. */
  corners(solid: Solid, { tolerance }: { tolerance: number | undefined }) {
    const points = pointsOf(centered(solid, solid.mesh));
    if (tolerance !== undefined) return cornerSetOf(hullVertices(points, tolerance / 2));
    const needed = new Set(hullVertices(points, DEFAULT_TOLERANCE * radiusOf(solid)));
    const modelled = modelledVertices(solid.mesh);
    const hull = new Set(modelled.includes(1) ? hullVertices(points, 0) : []);
    return cornerSetOf(points.filter((point, i) => needed.has(point) || (modelled[i] && hull.has(point))));
  },

  flatFaces: (solid: Solid, _: object) => bearingOf(centered(solid, solid.mesh), 2 * radiusOf(solid)),
};

type Parts = typeof MESH_PARTS;
type Settings<Name extends keyof Parts> = Parameters<Parts[Name]>[1];
type Part<Name extends keyof Parts> = Awaited<ReturnType<Parts[Name]>>;

const builders: { [Name in keyof Parts]: (solid: Solid, settings: Settings<Name>) => unknown } = MESH_PARTS;

let queue: Promise<unknown> = Promise.resolve();

/** On this thread, and one at a time, so that only one surface is in memory. */
export function buildPart<Name extends keyof Parts>(name: Name, solid: Solid, settings: Settings<Name>) {
  const part = queue.then(() => builders[name](solid, settings) as Part<Name>);
  queue = part.catch(() => {});
  return part;
}

const taskOf = <Name extends keyof Parts>(name: Name) =>
  solidTask(name, (solid, settings: Settings<Name>) => buildPart(name, solid, settings));

export const PART_TASKS = (Object.keys(MESH_PARTS) as (keyof Parts)[]).map(taskOf);

/** From the cache, or else on any thread. */
export const preparePart: typeof buildPart = (name, solid, settings) =>
  prepareFrom(solid, taskOf(name), settings);

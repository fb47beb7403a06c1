/** The mesh assets of an MJCF file. Each is read when a geom first needs it, so that a visual one may be absent. */

import { invert, rotate } from '../../../engine/math/rotation.ts';
import { add, dot, scale, subtract, times, type Vector, ZERO } from '../../../engine/math/vector.ts';
import type { Shape } from '../../../spherepack/collision/build.ts';
import { hullMesh } from '../../../spherepack/collision/hull.ts';
import { type MassProperties, momentsOf } from '../../../spherepack/mass.ts';
import {
  areaNormal,
  areaOf,
  boundsOf,
  centroidOf,
  cornersOf,
  diagonalOf,
  type Mesh,
  pointsOf,
  resolutionOf,
  surfaceArea,
  triangleCount,
} from '../../../spherepack/mesh.ts';
import { weld } from '../../../spherepack/repair.ts';
import { soundSolid } from '../../../spherepack/solid.ts';
import { lazy } from '../../../spherepack/util.ts';
import { show } from '../../field.ts';
import { baseNameOf, joinPath } from '../files.ts';
import { type Inertial, inertiaAbout } from '../inertia.ts';
import { meshShape } from '../links.ts';
import type { Attributes } from './attributes.ts';
import type { MjcfDocument } from './document.ts';
import { unitQuaternion } from './frames.ts';

export interface MeshAsset {
  /** What it collides as. */
  hull(): Promise<Shape>;
  /** At a density of 1 kg/m³. */
  inertial(): Promise<Inertial>;
}

/** How far a vertex may lie outside the hull, as a share of the mesh's diameter: half of what colliders simplify away. */
const HULL_TOLERANCE = 5e-4;

function inlineMesh(attributes: Attributes): Mesh {
  const [vertices, faces] = [attributes.list('vertex'), attributes.list('face')];
  if (vertices.length < 12 || vertices.length % 3 !== 0)
    throw attributes.error(
      'vertex',
      `has ${vertices.length} numbers`,
      'Give x y z of four or more points, or a file',
    );
  if (faces.length % 3 !== 0 || faces.some((i) => !Number.isInteger(i) || i < 0 || 3 * i >= vertices.length))
    throw attributes.error(
      'face',
      'is not valid',
      'Give three indices of vertices for each triangle, from 0',
    );
  return { vertices: Float64Array.from(vertices), triangles: Uint32Array.from(faces) };
}

async function meshFromFile(attributes: Attributes, document: MjcfDocument, remedy: string): Promise<Mesh> {
  const { compiler, files, folders } = document;
  const written = attributes.required('file');
  const path = compiler.flag('strippath') ? baseNameOf(written) : written;
  const meshFolder = joinPath('', compiler.text('meshdir') ?? compiler.text('assetdir') ?? '');
  const own = folders.get(attributes.element) ?? '';
  const places = new Set([meshFolder, joinPath(own, meshFolder), own || meshFolder]);
  for (const folder of places) {
    const mesh = await files.mesh(joinPath(folder, path));
    if (mesh) return mesh;
  }
  throw attributes.error('file', `is not found at ${files.pathOf(joinPath(meshFolder, path))}`, remedy);
}

/** Into the geom's frame: relative to the reference pose, then scaled. */
function placed(mesh: Mesh, attributes: Attributes): Mesh {
  const [origin, factors] = [attributes.vector('refpos'), attributes.vector('scale', [1, 1, 1])];
  const back = invert(unitQuaternion(attributes.numbers('refquat', [1, 0, 0, 0]), attributes, 'refquat'));
  const vertices = new Float64Array(mesh.vertices.length);
  for (const [i, point] of pointsOf(mesh).entries())
    vertices.set(times(rotate(back, subtract(point, origin)), factors), 3 * i);
  const isMirrored = factors[0] * factors[1] * factors[2] < 0;
  return { vertices, triangles: isMirrored ? mesh.triangles.toReversed() : mesh.triangles };
}

/**
 * MuJoCo's default, which counts the cone from a centre to every triangle as positive, and so overestimates a concave
 * mesh. The cones from the centroid of the surface give the centre of mass, and the cones from that give the rest.
 */
function legacyMassProperties(mesh: Mesh): MassProperties {
  const triangles = Array.from({ length: triangleCount(mesh) }, (_, i) => cornersOf(mesh, i));
  function conesFrom(apex: Vector): MassProperties {
    const outward = triangles.flatMap((corners, i) => {
      const [a, b, c] = mesh.triangles.subarray(3 * i, 3 * i + 3);
      return dot(areaNormal(corners), subtract(corners[0], apex)) >= 0 ? [a, b, c] : [a, c, b];
    });
    return momentsOf({ ...mesh, triangles: Uint32Array.from(outward) }, apex).massProperties();
  }
  const weighted = triangles.reduce(
    (sum, corners) => add(sum, scale(centroidOf(corners), areaOf(corners))),
    ZERO,
  );
  const { centerOfMass } = conesFrom(scale(weighted, 1 / surfaceArea(mesh)));
  const second = conesFrom(centerOfMass);
  return {
    volume: second.volume,
    centerOfMass,
    inertia: inertiaAbout({ ...second, mass: second.volume }, centerOfMass),
  };
}

function meshAsset(attributes: Attributes, document: MjcfDocument): MeshAsset {
  let mesh: Promise<Mesh> | undefined;
  const load = async (remedy: string) =>
    placed(
      attributes.has('file')
        ? weld(await meshFromFile(attributes, document, remedy))
        : inlineMesh(attributes),
      attributes,
    );
  function read(remedy: string): Promise<Mesh> {
    mesh ??= load(remedy);
    return mesh;
  }
  function withVolume<Measured extends MassProperties>(measured: Measured, of: Mesh): Measured {
    if (measured.volume > (surfaceArea(of) * resolutionOf(of)) / 2) return measured;
    const key = attributes.has('file') ? 'file' : 'vertex';
    throw attributes.error(
      key,
      'is a mesh that encloses no volume',
      'Give it a thickness, and faces that look outward',
    );
  }
  const hullOf = (of: Mesh, tolerance: number) =>
    hullMesh(pointsOf(of), tolerance * diagonalOf(boundsOf(of.vertices)));

  return {
    hull: lazy(async () => {
      const hull = hullOf(await read('Put the mesh there, or correct meshdir'), HULL_TOLERANCE);
      return meshShape(withVolume(soundSolid(hull), hull));
    }),
    inertial: lazy(async () => {
      const given = await read(
        'Its body takes mass from it, so put the mesh there, or give the body an <inertial>',
      );
      const fallback = document.compiler.flag('exactmeshinertia') ? 'exact' : 'legacy';
      const rule = attributes.choice('inertia', [fallback, 'legacy', 'exact', 'convex']);
      const solid = rule === 'convex' || given.triangles.length === 0 ? hullOf(given, 0) : given;
      const { volume, centerOfMass, inertia } = withVolume(
        rule === 'legacy'
          ? legacyMassProperties(solid)
          : momentsOf(solid, cornersOf(solid, 0)[0]).massProperties(),
        solid,
      );
      return { mass: volume, centerOfMass, inertia };
    }),
  };
}

/** By name, which by default is that of the file without its folder and extension. */
export function readMeshAssets(document: MjcfDocument): Map<string, MeshAsset> {
  const assets = new Map<string, MeshAsset>();
  for (const element of document.section('asset').filter(({ tagName }) => tagName === 'mesh')) {
    const attributes = document.withDefaults(element);
    const name = attributes.text('name') ?? baseNameOf(attributes.required('file')).replace(/\.[^.]*$/, '');
    if (assets.has(name))
      throw element.field.error(`a second mesh is named ${show(name)}`, 'Give each a name of its own');
    assets.set(name, meshAsset(attributes, document));
  }
  return assets;
}

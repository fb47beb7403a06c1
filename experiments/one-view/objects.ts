/** The objects that `one-view` looks at, each at rest on the table z = 0. */

import type { Pose } from '../../engine/math/pose.ts';
import { IDENTITY, rotate, shortestRotation } from '../../engine/math/rotation.ts';
import { dot, normalize, subtract } from '../../engine/math/vector.ts';
import { rangeAlong } from '../../spherepack/cloud/points.ts';
import { hullMesh } from '../../spherepack/collision/hull.ts';
import { loadSolid } from '../../spherepack/load.ts';
import { areaNormal, cornersOf, diagonalOf, pointsOf, triangleCount } from '../../spherepack/mesh.ts';
import type { Solid } from '../../spherepack/solid.ts';
import { dataFile, ycbObject } from '../data.ts';
import type { Conditions } from '../experiment.ts';

/** The completion's constants were chosen with these in view. */
export const SCANS = [
  'banana',
  'mug',
  'mustard_bottle',
  'e_cups',
  'foam_brick',
  'hammer',
  'scissors',
  'tomato_soup_can',
];

/** These only measure it. To keep that so, choose no constant by them. */
const FILES: Readonly<Record<string, string>> = {
  bunny: 'meshes/stanford/bunny.obj',
  armadillo: 'meshes/stanford/armadillo.obj',
  shapenet_mug: 'acronym/mug.obj',
  xarm_base: 'meshes/cad/xarm_base_link.STL',
  franka_hand: 'meshes/franka/hand.stl',
};

export const HELD_OUT = Object.keys(FILES);

/** Of those: the diagonal of the bounding box in metres, which suits the gripper, and the density in kg/m³. */
const [DIAGONAL, DENSITY] = [0.13, 700];

export interface Subject {
  readonly shape: { readonly type: 'mesh'; readonly file: string; readonly scale?: number };
  readonly solid: Solid;
  readonly mass: number;
  readonly pose: Pose;
}

/** On the facet of its hull that leaves its centre of mass lowest, which is a stable pose. */
function lyingPose({ mesh, centerOfMass }: Solid): Pose {
  const points = pointsOf(mesh);
  const hull = hullMesh(points, 1e-4 * DIAGONAL);
  const [{ down }] = Array.from({ length: triangleCount(hull) }, (_, facet) => {
    const corners = cornersOf(hull, facet);
    const down = normalize(areaNormal(corners));
    return { down, height: dot(down, subtract(corners[0], centerOfMass)) };
  }).sort((a, b) => a.height - b.height);
  const orientation = shortestRotation(down, [0, 0, -1]);
  const [x, y] = rotate(orientation, centerOfMass);
  return { position: [-x, -y, rangeAlong(down, points)[1]], orientation };
}

export async function subjectOf(conditions: Conditions, object: string): Promise<Subject> {
  if (SCANS.includes(object)) {
    const { file, mass } = await ycbObject(conditions, object);
    const solid = await loadSolid({ file });
    const pose: Pose = { position: [0, 0, -solid.bounds.min[2]], orientation: IDENTITY };
    return { shape: { type: 'mesh', file }, solid, mass, pose };
  }
  const file = dataFile(conditions, FILES[object]);
  const scale = DIAGONAL / diagonalOf((await loadSolid({ file })).bounds);
  const solid = await loadSolid({ file, scale });
  return {
    shape: { type: 'mesh', file, scale },
    solid,
    mass: DENSITY * solid.volume,
    pose: lyingPose(solid),
  };
}

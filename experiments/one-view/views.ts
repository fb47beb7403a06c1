/** One simulated view of a scan on a table, and the tasks that stand for the scan and for what was seen of it. */

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { encode } from 'fast-png';
import { type Pose, transformPoint } from '../../engine/math/pose.ts';
import type { Vector } from '../../engine/math/vector.ts';
import { flatten } from '../../spherepack/cloud/points.ts';
import { hullMesh } from '../../spherepack/collision/hull.ts';
import { boundsOf, centerOf, type Mesh, pointsOf } from '../../spherepack/mesh.ts';
import { meshTask } from '../../src/grasp/mesh-task.ts';
import type { GraspTask } from '../../src/index.ts';
import { cameraAt, type DepthImage, INTRINSICS, pointsIn, renderDepth } from './camera.ts';

/** In metres. */
const RANGE = 0.6;
/** In degrees, in turn. Azimuths go round by the golden angle. */
const ELEVATIONS = [45, 30, 60];
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

export interface ScanView {
  readonly image: DepthImage;
  readonly camera: Pose;
  /** In degrees. */
  readonly elevation: number;
}

/** View number `index` of a mesh that has this pose on the table. */
export function viewOfScan({ vertices, triangles }: Mesh, pose: Pose, index: number, seed: number): ScanView {
  const placed = flatten(pointsOf({ vertices, triangles }).map((point) => transformPoint(pose, point)));
  const elevation = ELEVATIONS[index % ELEVATIONS.length];
  const camera = cameraAt(
    centerOf(boundsOf(placed)),
    (index + seed + 1) * GOLDEN_ANGLE,
    (elevation * Math.PI) / 180,
    RANGE,
  );
  return {
    image: renderDepth([{ vertices: placed, triangles }], camera, 1000 * seed + index),
    camera,
    elevation,
  };
}

/** As a camera's driver and a segmenter would save them. */
function pngsOf({ depths, labels }: DepthImage): { depth: Uint8Array; mask: Uint8Array } {
  const { width, height } = INTRINSICS;
  return {
    depth: encode({ width, height, channels: 1, depth: 16, data: depths }),
    mask: encode({ width, height, channels: 1, depth: 8, data: labels }),
  };
}

/** Returns the arguments that give the view to `galton grasp`. */
export async function saveView({ image }: ScanView, folder: string): Promise<string[]> {
  const [{ depth, mask }, { fx, fy, cx, cy }] = [pngsOf(image), INTRINSICS];
  const [depthFile, maskFile] = [join(folder, 'depth.png'), join(folder, 'mask.png')];
  await Promise.all([writeFile(depthFile, depth), writeFile(maskFile, mask)]);
  return [depthFile, '--mask', maskFile, '--intrinsics', [fx, fy, cx, cy].join()];
}

/** With the uncertainties of a bare mesh, so that only the shape differs. The table is the one in the image. */
export const cloudTask = ({ image, camera }: ScanView, mass: number): GraspTask => ({
  ...meshTask({ shape: { type: 'cloud', ...pngsOf(image), intrinsics: INTRINSICS }, mass, ...camera }),
  frame: 'world',
});

/** In metres: how closely a hull follows its points. */
const HULL_TOLERANCE = 0.0005;

/** The convex hull of the object's points, on the true table. With `hasFootprint`, also of their feet on that. */
export function hullTask({ image, camera }: ScanView, mass: number, hasFootprint: boolean): GraspTask {
  const points = pointsIn(image, camera, 1).map(([x, y, z]): Vector => [x, y, Math.max(0, z)]);
  const feet = hasFootprint ? points.map(([x, y]): Vector => [x, y, 0]) : [];
  const { vertices, triangles } = hullMesh([...points, ...feet], HULL_TOLERANCE);
  return {
    ...meshTask({ shape: { type: 'mesh', vertices, faces: triangles }, mass }),
    surroundings: [{ name: 'table', shape: { type: 'plane' } }],
    frame: 'world',
  };
}

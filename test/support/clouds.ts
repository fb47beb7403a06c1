/** Views of simple solids, and the files that programs save them in. */
import { encode } from 'fast-png';
import { normalQuantile } from '../../engine/math/normal.ts';
import { invertPose, transformPoint } from '../../engine/math/pose.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { rotate } from '../../engine/math/rotation.ts';
import { add, dot, normalize, scale, subtract } from '../../engine/math/vector.ts';
import { cameraAt, INTRINSICS, renderDepth } from '../../experiments/one-view/camera.ts';
import { boxMesh } from '../../spherepack/geometry/primitives.ts';
import { lowDiscrepancyDirection } from '../../spherepack/geometry/samples.ts';
import { npy } from './npy.ts';

export const BALL = { radius: 0.03, center: [0, 0, 0.03], viewpoint: [0.4, 0, 0.4] };

/** Spread evenly over the side of the ball that faces the viewpoint, with noise along the rays. */
export function ballPoints({
  count = 2000,
  noise = 0,
  radius = BALL.radius,
  center = BALL.center,
  viewpoint = BALL.viewpoint,
} = {}) {
  const points = [];
  for (let i = 0; points.length < count; i++) {
    const normal = lowDiscrepancyDirection(i);
    const point = add(center, scale(normal, radius));
    const ray = normalize(subtract(point, viewpoint));
    if (dot(normal, ray) < 0)
      points.push(add(point, scale(ray, noise * normalQuantile(randomUniform(keyOf('ball'), i)))));
  }
  return points;
}

/** A box that stands on the table, with its middle above x, y. */
export function standingBox(size, x = 0, y = 0) {
  const { vertices, triangles } = boxMesh(size);
  return { vertices: vertices.map((at, i) => at + [x, y, size[2] / 2][i % 3]), triangles };
}

export const CAMERA = cameraAt([0, 0, 0.03], 0.6, 0.8, 0.5);

export const imageOf = (...meshes) => renderDepth(meshes, CAMERA, 0);

export const png = (data, more = {}) =>
  encode({
    width: INTRINSICS.width,
    height: INTRINSICS.height,
    channels: 1,
    depth: 8 * data.BYTES_PER_ELEMENT,
    data,
    ...more,
  });

/** GraspNet's row for a grasp from above whose fingertips reach this point of the world. It closes along x, and is in the camera's frame. */
export function graspNetRow(point) {
  const toCamera = invertPose(CAMERA);
  const columns = [
    [0, 0, -1],
    [1, 0, 0],
    [0, -1, 0],
  ].map((axis) => rotate(toCamera.orientation, axis));
  const rotation = [0, 1, 2].flatMap((row) => columns.map((column) => column[row]));
  return [1, 0.08, 0.02, 0.02, ...rotation, ...transformPoint(toCamera, add(point, [0, 0, 0.02])), 0];
}

export function ply(points, { isBinary = false, more = '' } = {}) {
  const header = `ply\nformat ${isBinary ? 'binary_little_endian' : 'ascii'} 1.0\nelement vertex ${points.length}\nproperty float x\nproperty float y\nproperty float z\n${more}end_header\n`;
  const body = isBinary ? Float32Array.from(points.flat()).buffer : `${points.map(textOf).join('\n')}\n`;
  return Buffer.concat([Buffer.from(header), Buffer.from(body)]);
}

const textOf = (numbers) => numbers.map((x) => (Number.isNaN(x) ? 'nan' : x.toPrecision(8))).join(' ');

/** LZF with both of its forms: a byte that repeats is a reference to the one before. */
function lzf(bytes) {
  const packed = [];
  for (let at = 0; at < bytes.length; ) {
    let run = 0;
    while (at > 0 && run < 264 && bytes[at + run] === bytes[at - 1]) run++;
    if (run >= 9) packed.push(7 << 5, run - 9, 0);
    else if (run >= 3) packed.push((run - 2) << 5, 0);
    else packed.push(0, bytes[at]);
    at += run >= 3 ? run : 1;
  }
  return packed;
}

/** Each point has a colour before its coordinates. */
export function pcd(points, { data = 'ascii', rows = 1, viewpoint = [0, 0, 0] } = {}) {
  const header = `# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS rgb x y z\nSIZE 4 4 4 4\nTYPE U F F F\nCOUNT 1 1 1 1\nWIDTH ${points.length / rows}\nHEIGHT ${rows}\nVIEWPOINT ${viewpoint.join(' ')} 1 0 0 0\nPOINTS ${points.length}\nDATA ${data}\n`;
  const records = points.map((point) => [0, ...point]);
  if (data === 'ascii') return Buffer.from(`${header}${records.map(textOf).join('\n')}\n`);
  if (data === 'binary')
    return Buffer.concat([Buffer.from(header), Buffer.from(Float32Array.from(records.flat()).buffer)]);
  const byField = new Uint8Array(
    Float32Array.from([0, 1, 2, 3].flatMap((i) => records.map((record) => record[i]))).buffer,
  );
  const packed = lzf(byField);
  return Buffer.concat([
    Buffer.from(header),
    Buffer.from(Uint32Array.of(packed.length, byField.length).buffer),
    Buffer.from(packed),
  ]);
}

/** Those that the manual's samples name. */
export function viewFiles() {
  const { depths, labels } = imageOf(standingBox([0.04, 0.06, 0.06]));
  const grasps = [0.03, 0.045, 0.08].map((z) => graspNetRow([0, 0, z]));
  return {
    'depth.png': png(depths),
    'mask.png': png(labels),
    'seen-grasps.npy': npy(grasps.flat(), [grasps.length, 17]),
    'ball.ply': ply(ballPoints()),
  };
}

/** A simulated depth camera, which looks at meshes on the table z = 0. */

import { normalQuantile } from '../../engine/math/normal.ts';
import { invertPose, type Pose, rotationOfAxes, transformPoint } from '../../engine/math/pose.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { rotate } from '../../engine/math/rotation.ts';
import { add, cross, dot, norm, normalize, scale, type Vector } from '../../engine/math/vector.ts';
import { areaNormal, type Mesh, pointsOf, type Triangle } from '../../spherepack/mesh.ts';

/** About those of a RealSense D435's colour frame, to which its depth is usually aligned. */
export const INTRINSICS = { width: 640, height: 480, fx: 600, fy: 600, cx: 319.5, cy: 239.5 };

/** The standard deviation of a depth over its square, per metre: 1.4 mm at 0.6 m. Depths are then rounded to millimetres. */
const NOISE = 0.004;
/** There is no reading where the cosine between ray and normal is less than `grazing`, nor in this share of other pixels. */
const DROPOUT = { grazing: Math.cos((80 * Math.PI) / 180), share: 0.01 };

export interface DepthImage {
  /** By rows, in millimetres, and 0 where there is no reading. */
  readonly depths: Uint16Array;
  /** 0 for the table, and i + 1 for mesh i. */
  readonly labels: Uint8Array;
}

/** The pose of a level camera, with x to the right, y down and z forward. Angles are in radians. */
export function cameraAt(target: Vector, azimuth: number, elevation: number, range: number): Pose {
  const level = Math.cos(elevation);
  const forward: Vector = [-level * Math.cos(azimuth), -level * Math.sin(azimuth), -Math.sin(elevation)];
  const right: Vector = [-Math.sin(azimuth), Math.cos(azimuth), 0];
  return {
    position: add(target, scale(forward, -range)),
    orientation: rotationOfAxes(right, cross(forward, right), forward),
  };
}

const { width, height, fx, fy, cx, cy } = INTRINSICS;

/** To unit depth. */
const rayOf = (pixel: number): Vector => [
  ((pixel % width) - cx) / fx,
  (Math.floor(pixel / width) - cy) / fy,
  1,
];

/** The pixels whose rays meet a triangle in front of the camera. */
function* pixelsOf(corners: Triangle): Generator<number> {
  const [us, vs] = [
    corners.map(([x, , z]) => (fx * x) / z + cx),
    corners.map(([, y, z]) => (fy * y) / z + cy),
  ];
  const edges = corners.map((corner, i) => cross(corner, corners[(i + 1) % 3]));
  for (let v = Math.max(0, Math.ceil(Math.min(...vs))); v <= Math.min(height - 1, Math.max(...vs)); v++)
    for (let u = Math.max(0, Math.ceil(Math.min(...us))); u <= Math.min(width - 1, Math.max(...us)); u++) {
      const sides = edges.map((edge) => dot(edge, rayOf(v * width + u)));
      if (Math.min(...sides) >= 0 || Math.max(...sides) <= 0) yield v * width + u;
    }
}

/** The meshes are in the world. `seed` picks the noise. */
export function renderDepth(meshes: readonly Mesh[], camera: Pose, seed: number): DepthImage {
  const toCamera = invertPose(camera);
  const [exact, cosines] = [
    new Float64Array(width * height).fill(Infinity),
    new Float64Array(width * height),
  ];
  const labels = new Uint8Array(width * height);
  function draw(pixel: number, point: Vector, normal: Vector, label: number): void {
    const ray = rayOf(pixel);
    const depth = dot(normal, point) / dot(normal, ray);
    if (!(depth > 0 && depth < exact[pixel])) return;
    exact[pixel] = depth;
    cosines[pixel] = Math.abs(dot(normal, ray)) / norm(ray);
    labels[pixel] = label;
  }
  const up = rotate(toCamera.orientation, [0, 0, 1]);
  for (let pixel = 0; pixel < labels.length; pixel++) draw(pixel, toCamera.position, up, 0);
  meshes.forEach((mesh, i) => {
    const [points, { triangles }] = [pointsOf(mesh).map((point) => transformPoint(toCamera, point)), mesh];
    for (let at = 0; at < triangles.length; at += 3) {
      const corners: Triangle = [points[triangles[at]], points[triangles[at + 1]], points[triangles[at + 2]]];
      const normal = normalize(areaNormal(corners));
      for (const pixel of pixelsOf(corners)) draw(pixel, corners[0], normal, i + 1);
    }
  });

  const [ofNoise, ofDropout] = [keyOf(seed, 'noise'), keyOf(seed, 'dropout')];
  const depths = Uint16Array.from(exact, (depth, pixel) => {
    if (cosines[pixel] < DROPOUT.grazing || randomUniform(ofDropout, pixel) < DROPOUT.share) return 0;
    return Math.round(1000 * (depth + NOISE * depth ** 2 * normalQuantile(randomUniform(ofNoise, pixel))));
  });
  return { depths, labels };
}

/** The valid points of one label, in the world. */
export function pointsIn({ depths, labels }: DepthImage, camera: Pose, label: number): Vector[] {
  const pixels = [...labels.keys()].filter((pixel) => labels[pixel] === label && depths[pixel] > 0);
  return pixels.map((pixel) => transformPoint(camera, scale(rayOf(pixel), depths[pixel] / 1000)));
}

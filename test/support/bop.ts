/** A small data set in BOP's formats: a carton and a can on a table, seen by an estimator whose errors are known. */
import { normalQuantile } from '../../engine/math/normal.ts';
import { composePoses, invertPose } from '../../engine/math/pose.ts';
import { keyOf, randomUniform } from '../../engine/math/random.ts';
import { compose, fromRotationVector, invert, rotate } from '../../engine/math/rotation.ts';
import { add, diagonal, norm, scale } from '../../engine/math/vector.ts';
import { box, trianglesOf } from './meshes.ts';

/** In millimetres, by the object's number. */
export const SIZES = { 1: [40, 60, 80], 2: [50, 50, 60] };

/** In a world whose table is at z = 0. */
export const CAMERA = { position: [0, -0.6, 0.6], orientation: fromRotationVector([-0.75 * Math.PI, 0, 0]) };

export const standing = (object, x, yaw = 0) => ({
  position: [x, 0, SIZES[object][2] / 2000],
  orientation: fromRotationVector([0, 0, yaw]),
});

export const inCamera = (pose) => composePoses(invertPose(CAMERA), pose);

/** Those of position are shares of the distance. Estimates that score under 0.2 are half a turn off. */
export const ERRORS = { everyWay: 0.003, alongRay: 0.012, turn: 0.03, flipsBelow: 0.2 };

export function dataSet(images) {
  const truth = Array.from({ length: images }, (_, image) =>
    [1, 2].map((object) => ({
      scene: 2,
      image,
      object,
      ...inCamera(standing(object, 0.3 * object - 0.45, image)),
    })),
  ).flat();
  const estimates = truth.map(({ position, orientation, ...ids }, i) => {
    const uniform = (k) => randomUniform(keyOf('bop', i), k);
    const normals = (first) => [0, 1, 2].map((k) => normalQuantile(uniform(first + k)));
    const shift = add(
      scale(normals(0), ERRORS.everyWay * norm(position)),
      scale(position, ERRORS.alongRay * normals(6)[0]),
    );
    const [score, turned] = [
      uniform(9),
      compose(fromRotationVector(scale(normals(3), ERRORS.turn)), orientation),
    ];
    const flip = fromRotationVector([0, 0, score < ERRORS.flipsBelow ? Math.PI : 0]);
    return { ...ids, score, position: add(position, shift), orientation: compose(turned, flip) };
  });
  return { truth, estimates };
}

const matrixOf = ({ orientation }) =>
  diagonal([1, 1, 1]).flatMap((axis) => rotate(invert(orientation), axis));
const millimetresOf = ({ position }) => scale(position, 1000);

export const resultsCsv = (poses) =>
  [
    'scene_id,im_id,obj_id,score,R,t,time',
    ...poses.map((pose) =>
      [
        pose.scene,
        pose.image,
        pose.object,
        pose.score ?? 1,
        matrixOf(pose).join(' '),
        millimetresOf(pose).join(' '),
        -1,
      ].join(),
    ),
    '',
  ].join('\n');

function plyOf(mesh) {
  const triangles = trianglesOf(mesh);
  return [
    ...['ply', 'format ascii 1.0', `element vertex ${3 * triangles.length}`],
    ...[...'xyz'].map((axis) => `property float ${axis}`),
    ...[`element face ${triangles.length}`, 'property list uchar int vertex_indices', 'end_header'],
    ...triangles.flat().map((corner) => corner.join(' ')),
    ...triangles.map((_, i) => `3 ${3 * i} ${3 * i + 1} ${3 * i + 2}`),
    '',
  ].join('\n');
}

/** By path. */
export function bopFiles(images) {
  const { truth, estimates } = dataSet(images);
  const byImage = (entryOf) =>
    JSON.stringify(Object.fromEntries(truth.map(({ image }) => [image, entryOf(image)])));
  const toCamera = invertPose(CAMERA);
  return {
    'results.csv': resultsCsv(estimates),
    'test/000002/scene_gt.json': byImage((image) =>
      truth
        .filter((pose) => pose.image === image)
        .map((pose) => ({ obj_id: pose.object, cam_R_m2c: matrixOf(pose), cam_t_m2c: millimetresOf(pose) })),
    ),
    'test/000002/scene_camera.json': byImage(() => ({
      cam_K: [600, 0, 320, 0, 600, 240, 0, 0, 1],
      cam_R_w2c: matrixOf(toCamera),
      cam_t_w2c: millimetresOf(toCamera),
    })),
    'models/obj_000001.ply': plyOf(box(SIZES[1])),
    'models/obj_000002.ply': plyOf(box(SIZES[2])),
    'models/models_info.json': JSON.stringify({
      1: { diameter: 108 },
      2: { diameter: 93, symmetries_discrete: [[-1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]] },
    }),
  };
}

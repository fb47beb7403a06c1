/** Everything that reads a user's bytes, each with sound files to start from. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { encode } from 'fast-png';
import { zipSync } from 'fflate';
import { parse, stringify } from 'yaml';
import { openMethods } from '../../cli/serve/methods.ts';
import { serve } from '../../cli/serve/rpc.ts';
import { InputError } from '../../engine/errors.ts';
import { readInputFile } from '../../sampling/csv.node.ts';
import { readCapture } from '../../scene/clouds/capture.ts';
import { readIntrinsics } from '../../scene/clouds/intrinsics.ts';
import { compileScene } from '../../scene/compile.ts';
import { Field } from '../../scene/field.ts';
import { openBed } from '../../scene/particles/grains.ts';
import { readHeightmap } from '../../scene/terrain/heightmap.ts';
import { loadSolid } from '../../spherepack/load.ts';
import { readBopPoses, readCameraPose } from '../../src/bop/files.node.ts';
import { readRecordings } from '../../src/calibrate/recordings.ts';
import { readParticleFile } from '../../src/grasp/candidates/files.node.ts';
import { compileTask } from '../../src/grasp/compile.ts';
import { merge, run } from '../../src/index.ts';
import { bopFiles } from '../support/bop.ts';
import { ballPoints, pcd, ply } from '../support/clouds.ts';
import { BINARIES, TEXTS } from '../support/mesh-files.ts';
import { npy } from '../support/npy.ts';

const fileText = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const bothWays = (name, data) => ({
  [`${name}.yaml`]: stringify(data),
  [`${name}.json`]: JSON.stringify(data),
});

const DROP = parse(fileText('test/system/docs/files/drop.yaml'));
const { model } = await compileScene(DROP);
const TASK = parse(fileText('examples/mug-grasps.yaml'));
TASK.object.shape = { type: 'box', size: [0.04, 0.05, 0.05] };

const POSE = { position: [0, 0, 0.1], orientation: { w: 1, x: 0, y: 0, z: 0 } };
const MATRIX = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0.1, 0, 0, 0, 1];
const ARRAY = npy([...MATRIX, ...MATRIX], [2, 4, 4]);

const URDF = `<?xml version="1.0"?>
<robot name="arm"> <!-- One hinge. -->
  <link name="base"><collision><geometry><box size="0.1 0.2 0.3"/></geometry></collision></link>
  <link name="tip">
    <collision><origin xyz="0.3 0 0" rpy="0 1 0"/><geometry><cylinder radius="0.05" length="0.1"/></geometry></collision>
  </link>
  <joint name="hinge" type="revolute">
    <parent link="base"/><child link="tip"/><axis xyz="0 0 1"/><limit lower="-2" upper="2"/>
  </joint>
</robot>`;

const png = (data) => encode({ width: 3, height: 2, channels: 1, depth: 8 * data.BYTES_PER_ELEMENT, data });

const POINTS = ballPoints({ count: 100 });
const CLOUD_FILES = {
  ...Object.fromEntries(
    ['ascii', 'binary', 'binary_compressed'].map((data) => [`${data}.pcd`, pcd(POINTS, { data })]),
  ),
  'points.ply': ply(POINTS),
  'points.npy': npy(POINTS.flat(), [POINTS.length, 3], { type: '<f4' }),
  'points.xyz': POINTS.map((point) => point.map((x) => x.toFixed(4)).join(' ')).join('\n'),
};
const MATRIX_K = [100, 0, 4, 0, 100, 4, 0, 0, 1];
const SMALL_VIEW = {
  'depth.npy': npy(Array(121).fill(0.5), [11, 11], { type: '<f4' }),
  'mask.npy': npy(Array(121).fill(1), [11, 11], { type: '<f4' }),
  'K.npy': npy(MATRIX_K, [3, 3]),
};

const BALL = { duration: 0.01, bodies: [{ name: 'ball', shape: { type: 'sphere', radius: 0.05 } }] };
const ONE_THREAD = { backend: 'cpu', threads: 1 };
const shard = await run(BALL, { ...ONE_THREAD, samples: 3, shard: '0/1' });

const BOP = bopFiles(1);
const SDS = { across: 0.01, along: 0.02 };
const ERROR_MODEL = {
  dof: 4,
  components: [
    { position: SDS, orientation: SDS, flip: 'z' },
    { weight: 2, position: SDS, orientation: 'uniform' },
  ],
  byScore: [{ from: 0.5, weights: [1, 2] }],
};
const compileSeen = (pose) =>
  compileScene({
    ...BALL,
    cameras: [{ name: 'eye' }],
    bodies: [{ ...BALL.bodies[0], pose: { camera: 'eye', ...POSE, ...pose } }],
  });

const request = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });
const { methods } = openMethods(1);
const INTERNAL_ERROR = -32603;

/** A sound request may ask for any amount of work, so each is cancelled if it takes long. */
async function answer(bytes) {
  const replies = [];
  const write = async (line) => void replies.push(JSON.parse(line));
  await serve(methods, { input: [bytes], write, signal: AbortSignal.timeout(500) });
  const errors = replies.flat().flatMap(({ error }) => error ?? []);
  for (const { code, message } of errors) assert.notEqual(code, INTERNAL_ERROR, message);
  if (errors.length > 0) throw new InputError({ field: 'reply', problem: errors[0].message, remedy: '' });
}

/** `read` is given a file's path and its bytes. */
export const READERS = {
  meshes: {
    files: {
      ...Object.fromEntries(Object.entries(TEXTS).map(([extension, text]) => [`box.${extension}`, text])),
      ...BINARIES,
    },
    read: (file) => loadSolid({ file }),
  },
  scenes: {
    files: {
      ...bothWays('drop', DROP),
      ...bothWays('joints', parse(fileText('examples/vehicle/four-bar.yaml'))),
    },
    read: (file) => compileScene(file),
  },
  tasks: { files: bothWays('task', TASK), read: (file) => compileTask(file) },
  inputs: {
    files: {
      'commas.csv': 'mug.position.x,mug.friction,weight\n0.01,0.4,1\n-0.02,0.5,2\n',
      'semicolons.csv': 'Title\r\n"mug.velocity.x";mug.friction\r\n0,5;0,4\r\n1,5;0,6\r\n',
    },
    read: (file) => readInputFile(model, file),
  },
  samples: {
    files: { 'posterior.csv': 'sample,time,weight,input.mug.friction\n0,0,1,0.4\n0,1,1,0.4\n1,0,2,0.5\n' },
    read: (file) => compileScene({ ...DROP, empirical: { file } }),
  },
  estimates: {
    files: { 'results.csv': BOP['results.csv'], 'scene_gt.json': BOP['test/000002/scene_gt.json'] },
    read: (file) => readBopPoses(file),
  },
  cameras: {
    files: { 'scene_camera.json': BOP['test/000002/scene_camera.json'] },
    read: (file) => readCameraPose(file, 0),
  },
  symmetries: {
    files: { 'models_info.json': BOP['models/models_info.json'] },
    read: (file) => compileSeen({ symmetries: { file, object: 2 } }),
  },
  errorModels: {
    files: bothWays('errors', ERROR_MODEL),
    read: (file) => compileSeen({ errorModel: { file } }),
  },
  trajectories: {
    files: { 'measured.csv': fileText('test/system/docs/files/measured.csv') },
    read: (file) => readRecordings(model, file),
  },
  poses: {
    files: {
      'poses.npy': ARRAY,
      'stored.npz': zipSync({ 'a.npy': ARRAY, 'scores.npy': npy([1, 2], [2]) }, { level: 0, mtime: 1e12 }),
      'deflated.npz': zipSync({ 'grasps.npy': ARRAY }, { mtime: 1e12 }),
      'named.csv': 'x,y,z,qw,qx,qy,qz,weight\n0,0,0.1,1,0,0,0,2\n0.1,0,0,0,1,0,0,1\n',
      'bare.txt': `${MATRIX.join(' ')}\n${MATRIX.join(' ')}\n`,
      ...bothWays('poses', { grasps: [POSE, { grasp_pose: { pose: POSE } }, MATRIX] }),
    },
    read: (file) => readParticleFile(file, '.', Field.root()),
  },
  robots: {
    files: { 'arm.urdf': URDF },
    read: (file) => compileScene({ ...BALL, robots: [{ name: 'arm', file }] }),
  },
  beds: {
    files: bothWays('bed', { version: 1, particles: { sand: [0, 0, 0.005, 0.005, 0.01, 0, 0.005, 0.005] } }),
    read: async (file) => (await openBed(file, '.', Field.root()))('sand'),
  },
  heightmaps: {
    files: {
      'eight.png': png(Uint8Array.of(0, 50, 100, 150, 200, 250)),
      'sixteen.png': png(Uint16Array.of(0, 5, 10, 1e3, 1e4, 6e4)),
      'dunes.png': readFileSync(new URL('../../examples/granular/dunes.png', import.meta.url)),
    },
    async read(_, bytes) {
      const grey = await readHeightmap(bytes, Field.root());
      for (const share of [0, 0.4, 1]) assert(grey(share, share) >= 0 && grey(share, share) <= 1);
    },
  },
  clouds: {
    files: CLOUD_FILES,
    read: (file) =>
      readCapture({ type: 'cloud', file, viewpoint: [0, 0, 1], table: false }, '.', Field.root()),
  },
  depths: {
    files: { 'view.npz': zipSync(SMALL_VIEW, { level: 0, mtime: 1e12 }) },
    read: (file) => readCapture({ type: 'cloud', file }, '.', Field.root()),
  },
  intrinsics: {
    files: {
      ...bothWays('camera', { width: 640, height: 480, K: MATRIX_K }),
      'K.txt': '600 0 320\n0 600 240\n0 0 1\n',
    },
    read: (file) => readIntrinsics(file, '.', Field.root()),
  },
  shards: {
    files: { 'shard.csv': shard.shard.table, 'shard.json': JSON.stringify(shard) },
    read: (file) => merge([file]),
  },
  requests: {
    files: {
      'run.json': JSON.stringify(request('run', { scene: BALL, options: { samples: 2, seed: 1 } })),
      'batch.json': JSON.stringify([
        request('cancel', { id: 7 }),
        request('pack', {
          mesh: {
            vertices: [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1],
            faces: [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3],
          },
          options: { spheres: 1, units: 'mm', up: 'y' },
        }),
      ]),
    },
    read: (_, bytes) => answer(bytes),
  },
};

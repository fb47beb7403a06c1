import { readFileSync } from 'node:fs';
import { zipSync } from 'fflate';
import hdf5 from 'h5wasm/node';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { composePoses } from '../../../engine/math/pose.ts';
import { compose, rotate, rotationBetween } from '../../../engine/math/rotation.ts';
import { add, norm, scale } from '../../../engine/math/vector.ts';
import { grasp, InputError, prepareGrasp } from '../../../src/index.ts';
import { range, scratchFolder } from '../../scene/support.ts';
import { npy } from '../../support/npy.ts';
import { box, cup, expectWithin, meshBox, turn } from '../../support/scenes.ts';
import { dataPath, hasData } from '../../support/shared.ts';
import { block, DOWN, fromAbove, ONE_THREAD, PAD_DISTANCE, replayOf, taskOf } from './support.ts';

const { path, write } = scratchFolder();

const POSES = [
  composePoses({ position: [0.014, 0, 0], orientation: turn(0.1, 0.05, 0.1) }, fromAbove()),
  { position: [0.003, 0.01, 0.11], orientation: compose(turn(0, 0.02, 0.3), DOWN) },
];
const axesOf = ({ orientation }) =>
  range(3).map((i) =>
    rotate(
      orientation,
      range(3).map((k) => Number(i === k)),
    ),
  );
const rowsOf = (axes) => range(3).map((i) => axes.map((axis) => axis[i]));
const matrixOf = (pose) => [
  ...rowsOf(axesOf(pose)).map((row, i) => [...row, pose.position[i]]),
  [0, 0, 0, 1],
];
const MATRICES = POSES.map(matrixOf);

/** +x approaches and y closes; the fingertips, half a pad beyond the pads' centre, are `depth` past the origin. */
function graspNetRow(pose) {
  const [[x, y, z], depth] = [axesOf(pose), 0.02];
  const origin = add(pose.position, scale(z, PAD_DISTANCE + 0.0185 / 2 - depth));
  return [0.9, 0.08, 0.02, depth, ...rowsOf([z, x, y]).flat(), ...origin, -1];
}

/** The hand closes along its y, and is turned by −45° from link 8. */
const asPandaHand = ({ position, orientation }) => ({
  position,
  orientation: compose(orientation, turn(0, 0, -Math.PI / 2)),
});
function moveItMessage(pose) {
  const [x, y, z] = pose.position;
  const orientation = compose(asPandaHand(pose).orientation, turn(0, 0, Math.PI / 4));
  return {
    id: 'a',
    grasp_pose: { header: { frame_id: 'world' }, pose: { position: { x, y, z }, orientation } },
    pre_grasp_approach: { direction: { header: { frame_id: 'panda_link8' }, vector: { x: 0, y: 0, z: 1 } } },
  };
}

const TRANSFORMS = npy(MATRICES.flat(2), [2, 4, 4]);
const byColumns = range(32).map((i) => MATRICES[i % 2][(i >> 1) % 4][i >> 3]);
const table = (rows, delimiter = ',') => `${rows.map((row) => row.join(delimiter)).join('\n')}\n`;
const named = POSES.map(({ position, orientation: { w, x, y, z } }) => [...position, x, y, z, w]);
const HEADER = ['x', 'y', 'z', 'qx', 'qy', 'qz', 'qw'];

const FILES = [
  ['acronym', 'a.npy', TRANSFORMS],
  ['acronym', 'single.npy', npy(MATRICES.flat(2), [2, 4, 4], { type: '<f4' })],
  ['acronym', 'big-endian.npy', npy(MATRICES.flat(2), [2, 16], { type: '>f8' })],
  ['acronym', 'fortran.npy', npy(byColumns, [2, 4, 4], { fortran: true })],
  ['contact-graspnet', 'c.npz', zipSync({ 'scores.npy': npy([1, 2], [2]), 'arr_0.npy': TRANSFORMS })],
  [
    'graspgen',
    'g.json',
    JSON.stringify({ object: { file: 'x.obj', scale: 1 }, grasps: { transforms: MATRICES } }),
  ],
  ['graspnet', 'n.npy', npy(POSES.flatMap(graspNetRow), [2, 17])],
  [undefined, 'n.txt', table(POSES.map(graspNetRow), ' ')],
  ['moveit', 'm.yaml', stringify({ grasps: POSES.map(moveItMessage) })],
  [undefined, 'echo.yaml', POSES.map((pose) => `${stringify(moveItMessage(pose))}---\n`).join('')],
  ['panda-hand', 'h.json', JSON.stringify(POSES.map(asPandaHand))],
  [
    undefined,
    'quoted.json',
    JSON.stringify(MATRICES, (_, value) => (typeof value === 'number' ? `${value}` : value)),
  ],
  [undefined, 'named.csv', table([['score', ...HEADER], ...named.map((row) => [1, ...row])])],
  [
    undefined,
    'german.csv',
    `\ufeffGriffe\r\n\r\n${table([HEADER, ...named], ';')
      .replaceAll('.', ',')
      .replaceAll('\n', '\r\n')}`,
  ],
  [undefined, 'savetxt.csv', `# ${table([HEADER, ...named])}`],
  [
    undefined,
    'pandas.csv',
    table([['', ...range(16)], ...MATRICES.map((matrix, i) => [i, ...matrix.flat()])]),
  ],
];

let prepared = {};
beforeAll(async () => {
  prepared = await prepareGrasp(
    taskOf({ object: block({ position: { sd: [0.005, 0.005, 0] } }) }),
    ONE_THREAD,
  );
});
afterAll(() => prepared.dispose());
const read = (grasps, samples = 1) => prepared.run({ grasps, samples, stepCheck: false });

function expectPoses({ grasps }, poses = POSES, tolerance = 1e-6) {
  expectWithin(
    grasps.map(({ position }) => position),
    poses.map(({ position }) => position),
    tolerance,
  );
  for (const [i, { orientation }] of grasps.entries())
    expect(norm(rotationBetween(orientation, poses[i].orientation))).toBeLessThan(tolerance);
}

describe('one physical grasp', () => {
  let wanted = {};
  beforeAll(async () => {
    wanted = await read(POSES, 16);
  });

  test.each(FILES)(
    'in the convention %s, in %s, has the same pose and probability',
    async (convention, name, contents) => {
      const found = await read({ file: write(name, contents), convention }, 16);
      expectPoses(found);
      expect(found.grasps.map(({ outcomes }) => outcomes)).toEqual(
        wanted.grasps.map(({ outcomes }) => outcomes),
      );
      expect(found.warnings).toEqual(wanted.warnings);
      expect(Object.keys(wanted.grasps[0].examples).length).toBeGreaterThan(1);
    },
  );

  test('in compressed HDF5, and as data', async () => {
    await hdf5.ready;
    const file = new hdf5.File(path('a.h5'), 'w');
    const data = Float64Array.from(MATRICES.flat(2));
    file
      .create_group('grasps')
      .create_dataset({ name: 'transforms', data, shape: [2, 4, 4], chunks: [1, 4, 4], compression: 'gzip' });
    file.close();
    expectPoses(await read({ file: path('a.h5') }));
    expectPoses(await read({ data: POSES.map(graspNetRow) }));
    expectPoses(await read({ data: MATRICES[0] }), POSES.slice(0, 1));
    const cut = write('cut.h5', readFileSync(path('a.h5')).subarray(0, 600));
    await expect(read({ file: cut })).rejects.toThrow(/cut\.h5.*cut short/);
  });

  test("of Contact-GraspNet puts another gripper's pads on the contact line", async () => {
    const task = taskOf({
      gripper: 'robotiq-2f85',
      grasps: { data: [matrixOf(fromAbove())], convention: 'contact-graspnet' },
    });
    expectWithin((await grasp(task, { samples: 1 })).grasps[0].position, [0, 0, 0.145], 1e-12);
  });

  test("in a camera's frame, the world's or the object's has the same outcome", async () => {
    const pose = { position: [0.4, -0.2, 0.8], orientation: turn(0, 0, 1.2) };
    const inHand = async (frame, stated) =>
      (await prepared.run({ changes: { object: pose }, frame, grasps: [stated], samples: 1 })).grasps[0]
        .inHand.position.mean;
    const wanted = await inHand('object', POSES[1]);
    expectWithin(await inHand('world', composePoses(pose, POSES[1])), wanted, 1e-4);
    expectWithin(await inHand(composePoses(pose, POSES[1]), {}), wanted, 1e-4);
  });
});

test('a rotation that was rounded is repaired, with a warning', async () => {
  const found = await read({
    data: MATRICES.map((matrix) => matrix.map((row) => row.map((x) => Number(x.toFixed(3))))),
  });
  expectPoses(found, POSES, 1e-3);
  expect(found.warnings).toContainEqual(
    expect.stringMatching(/not quite orthonormal \(2 of 2, first row 0\)/),
  );
});

const secondChanged = (change) => npy([...MATRICES[0].flat(), ...change(MATRICES[1]).flat()], [2, 4, 4]);
const timesColumns = (factors) => (matrix) =>
  matrix.map((row, i) => row.map((x, k) => (i < 3 ? x * factors[k] : x)));

test.each([
  ['mirrored.npy', secondChanged(timesColumns([1, -1, 1, 1])), /mirrored\.npy: row 1: .*mirrored/],
  ['scaled.npy', secondChanged(timesColumns([1.05, 1.05, 1.05, 1])), /row 1: .*scaled/],
  ['nan.npy', secondChanged(timesColumns([1, 1, 1, Number.NaN])), /row 1: NaN is not a finite/],
  [
    'transposed.npy',
    secondChanged((matrix) => range(4).map((k) => matrix.map((row) => row[k]))),
    /row 1: the last row/,
  ],
  ['cut.npy', TRANSFORMS.subarray(0, 200), /cut short/],
  ['huge.npy', npy([], [2 ** 40, 4, 4]), /cut short/],
  ['none.npy', npy([], [0, 17]), /no poses/],
  ['shape.npy', npy(range(10), [2, 5]), /shape is \(2, 5\)/],
  [
    'pickled.npz',
    zipSync({ 'pred_grasps_cam.npy': npy([0], [], { type: '|O' }) }),
    /pickled objects are damaged/,
  ],
  ['two.npz', zipSync({ 'a.npy': TRANSFORMS, 'b.npy': TRANSFORMS }), /several.*key/],
  ['cut.npz', zipSync({ 'a.npy': TRANSFORMS }).subarray(0, 90), /damaged/],
  ['list.pkl', Buffer.from([0x80, 4, 0x95]), /pickle/],
  ['bare.csv', table(named), /line 1.*disagree on the order/],
  ['gap.csv', table([HEADER, named[0], named[1].with(2, '')]), /row 1 \(line 3\): a number is missing/],
  ['empty.csv', '', /no rows/],
  ['four.json', JSON.stringify([{ position: [0, 0, 0], orientation: [1, 0, 0, 0] }]), /named parts/],
])('%s is refused', async (name, contents, message) => {
  const error = await read({ file: write(name, contents) }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

test('a convention that does not fit the numbers is refused, and grasps far from the object are warned of', async () => {
  await expect(read({ data: MATRICES, convention: 'graspnet' })).rejects.toThrow(
    /row 0 does not have GraspNet's 17/,
  );
  await expect(read({ data: POSES.map(graspNetRow), convention: 'acronym' })).rejects.toThrow(
    /convention graspnet/,
  );
  expect((await read([fromAbove(3)])).warnings).toContainEqual(
    expect.stringMatching(/no grasp comes within/),
  );
});

test.runIf(hasData())(
  "ACRONYM's own file has 2,000 grasps, and a scale that the task must state",
  async () => {
    const task = {
      object: { shape: { type: 'mesh', file: dataPath('acronym/mug.obj') } },
      grasps: { file: dataPath('acronym/mug.h5') },
    };
    const { grasps, warnings } = await grasp(task, { ...ONE_THREAD, timeLimit: 0.001 });
    expect(grasps).toHaveLength(2000);
    expect(warnings.join()).toMatch(/units: mm.*scaled by 0\.000268.*Time ran out/);
  },
);

test('generated grasps fit the hand, find a thin wall, and mostly hold', async () => {
  const task = { object: { shape: cup(0.06, 0.08, 0.003), mass: 0.1 }, grasps: { antipodal: 12 } };
  const { grasps } = await grasp(task, { ...ONE_THREAD, samples: 1 });
  expect(grasps).toHaveLength(12);
  expect(grasps.filter(({ probability }) => probability === 1).length).toBeGreaterThanOrEqual(10);
});

test('generated grasps hold a cylinder', async () => {
  const task = {
    object: { shape: { type: 'cylinder', radius: 0.025, length: 0.1 } },
    grasps: { antipodal: 4 },
  };
  const { grasps } = await grasp(task, { ...ONE_THREAD, samples: 1 });
  expect(grasps.map(({ probability }) => probability)).toEqual([1, 1, 1, 1]);
});

test('a flat object on a table is taken with the fingertips', async () => {
  const task = { object: { shape: box(0.03, 0.1, 0.012) }, grasps: { antipodal: 4 } };
  const { grasps } = await grasp(task, { ...ONE_THREAD, samples: 1 });
  expect(grasps.map(({ probability }) => probability)).toEqual([1, 1, 1, 1]);
});

test("grasps in a y-up mesh's own frame are turned upright with it", async () => {
  const shape = { ...meshBox(0.04, 0.06, 0.2), up: 'y' };
  const downwards = { position: [0, PAD_DISTANCE + 0.01, 0.005], orientation: turn(Math.PI / 2, 0, 0) };
  const { trajectory, outcome } = await replayOf({
    object: { shape, mass: 0.1 },
    frame: 'mesh',
    grasps: [downwards],
  });
  expect(outcome).toBe('held');
  expectWithin(trajectory[0].hand.position, [0, -0.005, PAD_DISTANCE + 0.11], 1e-6);
});

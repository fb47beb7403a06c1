import { encode } from 'fast-png';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { distance } from '../../../engine/math/vector.ts';
import { readCapture } from '../../../scene/clouds/capture.ts';
import { readIntrinsics } from '../../../scene/clouds/intrinsics.ts';
import { compileScene } from '../../../scene/compile.ts';
import { Field } from '../../../scene/field.ts';
import { heightAbove } from '../../../spherepack/cloud/points.ts';
import { sphereSheet } from '../../../spherepack/geometry/primitives.ts';
import { cornersOf, keepTriangles } from '../../../spherepack/mesh.ts';
import { BALL, ballPoints, pcd, ply } from '../../support/clouds.ts';
import { npy } from '../../support/npy.ts';

async function read(spec) {
  const field = Field.root();
  return { ...(await readCapture({ type: 'cloud', ...spec }, '.', field)), warnings: field.warnings };
}
const inFile = (file, contents) => ({ file, contents: new Uint8Array(Buffer.from(contents)) });

function expectPoints(found, wanted, tolerance = 1e-7) {
  expect(found.length).toBe(wanted.length);
  expect(Math.max(...found.map((point, i) => distance(point, wanted[i])))).toBeLessThan(tolerance);
}

describe('points', () => {
  const POINTS = ballPoints({ count: 116 });
  const { viewpoint } = BALL;
  const GAPPY = [
    ...POINTS.slice(0, 50),
    ...Array(4).fill([Number.NaN, Number.NaN, Number.NaN]),
    ...POINTS.slice(50),
  ];
  const columns = [0, 1, 2].flatMap((axis) => POINTS.map((point) => point[axis]));

  test.each([
    ['text.ply', ply(GAPPY)],
    ['binary.ply', ply(GAPPY, { isBinary: true })],
    ['from-pcl.ply', ply(POINTS, { more: 'element face 0\n' })],
    ['windows.ply', `\ufeff${ply(POINTS).toString().replaceAll('\n', '\r\n')}`],
    ['text.pcd', pcd(GAPPY, { rows: 10 })],
    ['binary.pcd', pcd(GAPPY, { rows: 10, data: 'binary' })],
    ['compressed.pcd', pcd(GAPPY, { rows: 10, data: 'binary_compressed' })],
    ['rows.npy', npy(GAPPY.flat(), [120, 3])],
    ['organised.npy', npy(GAPPY.flat(), [10, 12, 3], { type: '>f4' })],
    ['fortran.npy', npy(columns, [116, 3], { fortran: true })],
    ['columns.npy', npy(columns, [3, 116])],
    [
      'coloured.npy',
      npy(
        POINTS.flatMap((point) => [...point, 255, 0, 0]),
        [116, 6],
      ),
    ],
    ['zeros.npy', npy([...POINTS.flat(), 0, 0, 0], [117, 3])],
    ['named.npz', zipSync({ 'rgb.npy': npy([1], [1]), 'xyz.npy': npy(POINTS.flat(), [116, 3]) })],
    ['table.csv', `,x,y,z\n${POINTS.map((point, i) => [i, ...point]).join('\n')}`],
    ['vertices.obj', POINTS.map((point) => `v ${point.join(' ')}`).join('\n')],
  ])('are read from %s', async (file, contents) => {
    expectPoints((await read({ ...inFile(file, contents), viewpoint })).points, POINTS);
  });

  test("take a PCD file's viewpoint, in its units, unless one is given", async () => {
    const inMillimetres = (point) => point.map((x) => 1000 * x);
    const file = inFile('mm.pcd', pcd(POINTS.map(inMillimetres), { viewpoint: inMillimetres(viewpoint) }));
    const found = await read({ ...file, units: 'mm' });
    expectPoints([found.viewpoint, ...found.points], [viewpoint, ...POINTS]);
    expect((await read({ ...file, units: 'mm', viewpoint: [1, 0, '20 cm'] })).viewpoint).toEqual([1, 0, 0.2]);
    await expect(read(file)).rejects.toThrow(
      /units: this is missing, and the object is about \d+ m across.*mm/,
    );
  });

  test.each([
    [{ points: POINTS }, /viewpoint: this is missing/],
    [{ points: POINTS.slice(0, 12), viewpoint }, /too sparse to close: it has 12 valid points/],
    [{ points: POINTS, viewpoint, units: 'mm' }, /units: the object is about .* m across/],
    [{ points: POINTS, viewpoint, mask: [1, 0, 1] }, /mask: its size is 3, and the cloud's is 116/],
    [{ points: POINTS, viewpoint, segment: 2 }, /segment: there is no mask/],
    [{ points: POINTS, file: 'a.ply' }, /exactly one source/],
    [
      {
        points: [
          [0, 0, 1],
          [0, 1],
        ],
      },
      /not all of one length/,
    ],
    [inFile('short.pcd', pcd(POINTS, { data: 'binary' }).subarray(0, 900)), /short\.pcd.*cut short/],
    [inFile('depth.npy', npy(Array(400).fill(1), [20, 20])), /intrinsics: this is missing/],
  ])('fault %# is named', (spec, message) => expect(read(spec)).rejects.toThrow(message));
});

describe('a depth image', () => {
  const [width, height] = [60, 40];
  const intrinsics = { fx: 100, fy: 125, cx: 29, cy: 20 };
  const pixels = Array.from({ length: width * height }, (_, i) => [i % width, Math.floor(i / width)]);
  // From straight above: the tops of two blocks, on a table 0.5 m away.
  const labels = pixels.map(([u, v]) =>
    v < 15 || v >= 25 ? 0 : u >= 20 && u < 30 ? 3 : u >= 40 && u < 48 ? 7 : 0,
  );
  const depths = labels.map((label) => (label ? 450 : 500));
  const TOP = pixels
    .filter((_, i) => labels[i] === 3)
    .map(([u, v]) => [(0.45 * (u - 29)) / 100, (0.45 * (v - 20)) / 125, 0.45]);
  const png = (values, depth = 16, channels = 1) =>
    encode({ width, height, channels, depth, data: (depth === 16 ? Uint16Array : Uint8Array).from(values) });
  const array = (values) => npy(values, [height, width], { type: '<f4' });
  const VIEW = { depth: png(depths), mask: png(labels, 8), segment: 3, intrinsics };
  const K = [100, 0, 29, 0, 125, 20, 0, 0, 1];

  test.each([
    ['a PNG in millimetres', {}],
    ['tenths of a millimetre', { depth: png(depths.map((depth) => 10 * depth)), depthScale: '0.1 mm' }],
    [
      "BOP's scale",
      { depth: png(depths.map((depth) => 10 * depth)), intrinsics: { cam_K: K, depth_scale: 0.1 } },
    ],
    ['an array in metres', { depth: array(depths.map((depth) => depth / 1000)), mask: array(labels) }],
    ['an array in millimetres', { depth: array(depths) }],
    ['flat arrays', { depth: depths, mask: Uint8Array.from(labels), intrinsics: { ...intrinsics, width } }],
    [
      'a mask of one colour',
      {
        mask: png(
          labels.flatMap((label) => [label === 3 ? 200 : 0, 0, 0]),
          8,
          3,
        ),
        segment: undefined,
      },
    ],
    [
      'invalid depths',
      { depth: array(depths.map((depth, i) => [0, -1, Number.NaN, Infinity, 65_535][i % 37] ?? depth)) },
    ],
    [
      'one archive',
      {
        ...inFile(
          'view.npz',
          zipSync({ 'depth.npy': array(depths), 'K.npy': npy(K, [3, 3]), 'seg.npy': array(labels) }),
        ),
        depth: undefined,
        mask: undefined,
        intrinsics: undefined,
      },
    ],
  ])('gives its points and its table from %s', async (_, changes) => {
    const { points, table, clutter, warnings } = await read({ ...VIEW, ...changes });
    expectPoints(points, TOP);
    expect(heightAbove(table, [0.3, -0.2, 0.45])).toBeCloseTo(0.05, 6);
    expect(clutter.length).toBeGreaterThan(60);
    expect(clutter.every(([x]) => x > 0.04)).toBe(true);
    expect(warnings).toEqual([]);
  });

  test('without a mask has the one thing on its table as the object', async () => {
    const { points, warnings } = await read({
      depth: png(labels.map((label) => (label === 3 ? 450 : 500))),
      intrinsics,
    });
    expectPoints(points, TOP);
    expect(warnings).toEqual([expect.stringMatching(/mask: there is none/)]);
  });

  test('in tenths of a millimetre is not taken for millimetres in silence', async () => {
    const { warnings } = await read({ ...VIEW, depth: png(depths.map((depth) => 10 * depth)) });
    expect(warnings).toEqual([expect.stringMatching(/depthScale: the sensor is 4.5 m from the object/)]);
  });

  test.each([
    [{ mask: undefined, segment: undefined }, /mask: this is missing, and 2 things stand on the table/],
    [{ depth: png(depths.map(() => 500)), mask: undefined, segment: undefined }, /mask: this is missing/],
    [{ segment: undefined }, /segment: this is missing, and the mask has the labels 3, 7/],
    [{ segment: 4 }, /no label 4/],
    [
      {
        mask: png(
          labels.map(() => 0),
          8,
        ),
      },
      /mask: it is empty/,
    ],
    [{ mask: npy(labels, [width, height]) }, /its size is 40 × 60, and the cloud's is 60 × 40/],
    [{ depth: png(depths.map(() => 500)) }, /mask: what it marks does not rise above the table/],
    [
      { depth: png(labels.map((label) => (label ? 0 : 500))) },
      /100% of the object's pixels have no valid depth/,
    ],
    [{ depth: png(labels, 8) }, /an image of 8 bits, and not one of depths/],
    [{ intrinsics: undefined }, /intrinsics: this is missing/],
    [{ intrinsics: { ...intrinsics, fx: 0.004 } }, /not in pixels/],
    [
      { intrinsics: { ...intrinsics, width: 1280, height: 720 } },
      /for 1280 × 720 pixels, and the depth image has 60 × 40/,
    ],
    [{ viewpoint: [0, 0, 1] }, /viewpoint: a depth image is seen from the origin/],
  ])('fault %# is named', (changes, message) =>
    expect(read({ ...VIEW, ...changes })).rejects.toThrow(message),
  );

  test.each([
    ['a matrix', '100 0 29\n0 125 20\n0 0 1\n'],
    ['NumPy', npy(K, [3, 3])],
    ['Open3D', JSON.stringify({ intrinsic_matrix: [100, 0, 0, 0, 125, 0, 29, 20, 1] })],
    ['RealSense', JSON.stringify({ fx: 100, fy: 125, ppx: 29, ppy: 20 })],
    ['ROS', `header:\n  frame_id: camera\nk:\n${K.map((entry) => `- ${entry}\n`).join('')}---\n`],
    [
      'OpenCV',
      `%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n   rows: 3\n   cols: 3\n   dt: d\n   data: [ 100., 0., 29., 0., 125., 20., 0., 0., 1. ]\n`,
    ],
  ])('takes its intrinsics from %s', async (_, contents) => {
    expect(await readIntrinsics(new Uint8Array(Buffer.from(contents)), '.', Field.root())).toMatchObject(
      intrinsics,
    );
  });
});

test('a mesh of one side is refused for a free body, and one that only lacks its base is not', async () => {
  const ball = sphereSheet(0.03, 0.01);
  function sceneAbove(height, more) {
    const { vertices, triangles } = keepTriangles(ball, (i) =>
      cornersOf(ball, i).every(([, , z]) => z > height),
    );
    return compileScene({
      duration: 0,
      bodies: [{ name: 'a', shape: { type: 'mesh', vertices, faces: triangles, ...more } }],
    });
  }
  await expect(sceneAbove(0)).rejects.toThrow(/only one side of an object.*type: cloud/);
  expect((await sceneAbove(0, { sheet: false })).model.warnings.join()).toMatch(/shows one side/);
  expect((await sceneAbove(-0.02)).model.warnings.join()).not.toMatch(/one side/);
});

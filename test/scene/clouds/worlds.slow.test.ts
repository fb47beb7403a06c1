import { describe, expect, test } from 'vitest';
import { taskOf } from '../../../cli/grasp-task.ts';
import { transformPoint } from '../../../engine/math/pose.ts';
import { INTRINSICS } from '../../../experiments/one-view/camera.ts';
import { compileScene } from '../../../scene/compile.ts';
import { compileTask } from '../../../src/grasp/compile.ts';
import { extentAlong } from '../../../src/grasp/extent.ts';
import { grasp, merge, run } from '../../../src/index.ts';
import { refusePaths, subjectOf } from '../../../src/remote/portable.node.ts';
import { BACKENDS } from '../../support/backends.ts';
import { ballPoints, CAMERA, graspNetRow, imageOf, ply, png, standingBox } from '../../support/clouds.ts';
import { temporaryFolder, writeFiles } from '../../support/programs.ts';

const ONE_THREAD = { backend: 'cpu', threads: 1, stepCheck: false };

describe('a cloud in a scene', () => {
  // Seen from above, so that its shapes end at different depths.
  const ball = { center: [0, 0, 0], viewpoint: [0, 0, 0.5] };
  const points = ballPoints({ ...ball, count: 600 });
  const shape = { type: 'cloud', points, viewpoint: ball.viewpoint, shapes: 4 };
  const sceneWith = (body, more) => ({
    duration: 0.15,
    bodies: [
      { name: 'floor', shape: { type: 'plane' } },
      { name: 'ball', shape, position: [0, 0, 0.06], density: 500, ...body },
    ],
    ...more,
  });
  async function rowsOf(scene, options) {
    const rows = [];
    const result = await run(scene, {
      ...ONE_THREAD,
      samples: 16,
      onSample: (row) => rows.push(row),
      ...options,
    });
    return { rows, result };
  }

  test('has the mass and centre of the shape that each world draws', async () => {
    const { model, shapes } = await compileScene(sceneWith({ centerOfMassSpread: 0.2 }));
    for (const [k, { volume, centerOfMass }] of shapes[1].cloud.solids.entries()) {
      const uniforms = model.variates.map((name) => (name === 'ball.volume' ? (k + 0.5) / 4 : 0.5));
      const body = model.world(model.draw(uniforms)).bodies[1];
      expect(body.mass).toBeCloseTo(500 * volume, 12);
      expect(body.centerOfMass).toEqual(centerOfMass.map((x) => expect.closeTo(x, 9)));
    }
  });

  test.each(BACKENDS)('lands on the shape that each world draws, on the %s', async (backend) => {
    const { shapes } = await compileScene(sceneWith());
    const volumes = shapes[1].cloud.solids.map(({ volume }) => volume);
    const { rows, result } = await rowsOf(sceneWith(), { backend });
    const gapUnder = ({ bodies }, alternative) =>
      -extentAlong([0, 0, -1], shapes[1], { ...bodies.ball, stretch: [1, 1, 1], alternative });
    const drawn = rows.map(({ inputs }) => volumes.indexOf(inputs['ball.volume']));
    expect(new Set(drawn)).toEqual(new Set([0, 1, 2, 3]));
    for (const [i, row] of rows.entries()) expect(Math.abs(gapUnder(row, drawn[i]))).toBeLessThan(2e-4);
    expect(Math.max(...rows.map((row) => Math.abs(gapUnder(row, 2))))).toBeGreaterThan(0.001);
    expect(result.volumes.ball.interval).toEqual([volumes[0], volumes[3]]);
  });

  test('gives a sample the same result among any others, and in shards', async () => {
    const { rows, result } = await rowsOf(sceneWith());
    const alone = await rowsOf(sceneWith(), { samples: undefined, inputs: [rows[5].inputs] });
    expect(alone.rows[0].bodies).toEqual(rows[5].bodies);
    const shards = await Promise.all(
      [0, 1].map((i) => run(sceneWith(), { ...ONE_THREAD, samples: 16, shard: `${i}/2` })),
    );
    expect(await merge(shards)).toMatchObject({ bodies: result.bodies, volumes: result.volumes });
    const volume = rows[5].inputs['ball.volume'];
    expect(alone.result.volumes.ball).toEqual({ median: volume, interval: [volume, volume] });
  });

  test('has the volumes that a posterior leaves it', async () => {
    const { shapes } = await compileScene(sceneWith());
    const { volume } = shapes[1].cloud.solids[0];
    const observe = { 'input.ball.volume': { value: volume, sd: 1e-4 * volume } };
    const { empirical } = (await rowsOf(sceneWith(), { observe })).result.posterior;
    const { result } = await rowsOf(sceneWith({}, { empirical }));
    expect(result.volumes.ball).toEqual({ median: volume, interval: [volume, volume] });
  });

  test('has the gap of the shape that each world draws', async () => {
    const { shapes } = await compileScene(sceneWith());
    const gaps = shapes[1].cloud.solids.map(({ bounds }) => 0.06 + bounds.min[2]).sort((a, b) => a - b);
    const events = { low: { 'ball.gap.floor': { below: (gaps[0] + gaps[1]) / 2 } } };
    const { result } = await rowsOf(sceneWith({}, { gravity: [0, 0, 0], duration: 0.004, events }), {
      samples: 64,
    });
    expect(result.events.low.probability).toBe(0.25);
  });

  test.each([{ points: undefined, file: 'ball.ply' }, { points: 'ball.obj' }])(
    'travels to a worker with the contents of %j',
    async (source) => {
      const folder = temporaryFolder();
      writeFiles(folder, {
        'ball.ply': ply(points),
        'ball.obj': points.map((point) => `v ${point.join(' ')}`).join('\n'),
        'mask.txt': points.map(() => 1).join('\n'),
      });
      const named = sceneWith({ shape: { ...shape, ...source, mask: 'mask.txt' } });
      const compiled = await compileScene(named, { baseDirectory: folder });
      await expect(refusePaths(named)).rejects.toThrow(/names a file/);
      const { document } = await subjectOf(compiled);
      await refusePaths(document);
      expect((await compileScene(document)).shapes[1].solid.hash).toBe(compiled.shapes[1].solid.hash);
    },
  );
});

test('rows of text with a viewpoint are a cloud on the command line', async () => {
  const { task } = await taskOf('points.csv', { viewpoint: '0,0,1', table: '0,0,1 cm,0,0,1' });
  const table = { point: [0, 0, '1 cm'], normal: [0, 0, 1] };
  expect(task.object.shape).toEqual({ type: 'cloud', file: 'points.csv', viewpoint: [0, 0, 1], table });
});

test("points in a camera's frame that show no table are refused in a task", async () => {
  const viewpoint = [0, 0, 0];
  const shape = { type: 'cloud', points: ballPoints({ center: [0, 0, 0.5], viewpoint }), viewpoint };
  await expect(compileTask({ object: { shape } })).rejects.toThrow(/which way is up is unknown.*--table/);
});

describe('a depth image in a task', () => {
  const [block, neighbour] = [
    standingBox([0.04, 0.12, 0.05]),
    standingBox([0.03, 0.04, 0.07], 0.045, -0.045),
  ];
  const { depths, labels } = imageOf(block, neighbour);
  const shape = {
    type: 'cloud',
    depth: png(depths),
    mask: png(labels),
    segment: 1,
    intrinsics: INTRINSICS,
    shapes: 4,
  };

  test("ranks GraspNet's grasps in the camera's frame, among what else was seen", async () => {
    // Clear, onto the neighbour, and too high.
    const data = [
      [0, 0.015, 0.025],
      [0, -0.045, 0.025],
      [0, 0.015, 0.07],
    ].map(graspNetRow);
    const task = { object: { shape, mass: 0.1 }, grasps: { data } };
    const { grasps, volumes, warnings } = await grasp(task, { ...ONE_THREAD, samples: 8 });
    expect(grasps.map(({ outcomes }) => Object.keys(outcomes).find((name) => outcomes[name] === 1))).toEqual([
      'held',
      'collided',
      'missed',
    ]);
    expect(volumes.object.median / (0.04 * 0.12 * 0.05)).toBeCloseTo(1, 0.5);
    expect(warnings).toEqual([]);
    // The block's middle, and not the camera half a metre away.
    const [x, y] = grasps[0].inHand.position.mean;
    expect([x, Math.abs(y)]).toEqual([0, 0.015].map((at) => expect.closeTo(at, 2)));
    const replayed = await grasp(task, {
      ...ONE_THREAD,
      stepCheck: undefined,
      halvings: 0,
      replay: { grasp: 0, sample: 3 },
    });
    expect(replayed.outcome).toBe('held');
  });

  test('is refused with a pose that tips its table over', async () => {
    const compiled = await compileTask({ object: { shape } });
    await expect(compiled.withChanges({ object: { position: CAMERA.position } })).rejects.toThrow(
      /the table that the cloud shows is 1\d\d° from level/,
    );
    await compiled.withChanges({ object: { position: CAMERA.position, orientation: CAMERA.orientation } });
  });

  test('has its volumes among the scores', async () => {
    const task = { object: { shape }, grasps: { data: [graspNetRow([0, 0.015, 0.025])] } };
    const { volumes } = await grasp(task, { method: 'analytic' });
    expect(volumes.object.median / (0.04 * 0.12 * 0.05)).toBeCloseTo(1, 0.5);
  });

  test('moves the table and the obstacles with its camera', async () => {
    const cameras = [
      { name: 'head', orientation: CAMERA.orientation, position: { mean: CAMERA.position, sd: 0.01 } },
    ];
    const { model, setup } = await compileTask({ cameras, object: { shape, pose: { camera: 'head' } } });
    expect(setup.bodies.slice(0, setup.firstOfHand).map(({ name }) => name)).toEqual([
      'object',
      'table',
      'obstacles',
    ]);
    const corners = [-1, 1].flatMap((side) =>
      [0, 1, 2].map(
        (axis) => side * extentAlong([0, 0, 0].with(axis, side), setup.shapes[2].shape, model.nominal[2]),
      ),
    );
    expect(corners).toEqual([0.03, -0.065, 0, 0.06, -0.025, 0.07].map((x) => expect.closeTo(x, 2)));
    expect(Math.abs(transformPoint(model.nominal[1], [0, 0, 0])[2])).toBeLessThan(0.001);

    const { bodies } = model.attempt(model.draw(model.variates.map(() => 0.9)), CAMERA).world;
    const shifts = model.nominal.map(({ position }, i) => bodies[i].position[2] - position[2]);
    expect(shifts).toEqual(Array(3).fill(expect.closeTo(0.0128, 4)));
  });
});

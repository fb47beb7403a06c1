/** What each way of running a model makes of distributions that are not smooth. */
import { expect, test } from 'vitest';
import { normalCdf } from '../../../engine/math/normal.ts';
import { student } from '../../../engine/math/student.ts';
import { calibrate, grasp, merge, prepare, run } from '../../../src/index.ts';
import { refusePaths, withContents } from '../../../src/remote/portable.node.ts';
import { ballScene, scratchFolder } from '../../scene/support.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from '../grasp/support.ts';

const { folder, write } = scratchFolder();

const sceneOf = (body, beyond = 1) =>
  ballScene(body, { duration: 0.004, events: { far: { 'ball.position.x': { above: beyond } } } });
const MIXTURE = {
  mixture: [
    { weight: 0.99, sd: [0.1, 0, 0] },
    { weight: 0.01, sd: [0.3, 0, 0] },
  ],
};

test.each([
  ['a mixture', MIXTURE, 0.01 * normalCdf(-1 / 0.3)],
  ["Student's t", { sd: [0.05, 0, 0], dof: 4 }, student(4).cdf(-Math.SQRT2 / 0.05)],
])('subset simulation finds the tail of %s', async (_, position, exact) => {
  const { events } = await run(sceneOf({ position }), { ...ONE_THREAD, method: 'subset', samples: 4000 });
  expect(Math.abs(Math.log(events.far.probability / exact))).toBeLessThan(Math.log(2));
  expect(events.far.interval[0]).toBeLessThan(exact);
  expect(events.far.interval[1]).toBeGreaterThan(exact);
});

test.each([
  [{ method: 'subset', samples: 50 }, /ball.position has a mixture in which one weight is 0.01/],
  [{ maxSd: 'ball.position', probability: 0.01 }, /has no standard deviation/],
  ...['isotropic', 'linearized', 'mixture', 'analytic'].map((method) => [
    { method },
    /ball.position has a mixture, which a surrogate/,
  ]),
])('a run with %j refuses a mixture by name', (options, message) =>
  expect(run(sceneOf({ position: MIXTURE }), { ...ONE_THREAD, ...options })).rejects.toThrow(message),
);

test('a light alternative does not matter to an event that is common', async () => {
  const { events } = await run(sceneOf({ position: MIXTURE }, 0), {
    ...ONE_THREAD,
    method: 'subset',
    samples: 64,
  });
  expect(events.far.probability).toBeCloseTo(0.5, 1);
});

test('the fit of a scene refuses a mixture by name', async () => {
  const scene = sceneOf({ position: MIXTURE });
  const trajectories = [0, 1].map((time) => ({
    trial: 0,
    time,
    'ball.position.x': 0,
    'ball.position.y': 0,
    'ball.position.z': 0,
  }));
  await expect(calibrate(scene, { ...ONE_THREAD, trajectories })).rejects.toThrow(/has a mixture/);
});

test('shards and workers get the contents of a file of samples, also among changes', async () => {
  const position = [{ file: write('x.csv', 'x,weight\n0,3\n2,1\n'), column: 'x' }, 0, 0];
  await using prepared = await prepare(sceneOf({}), ONE_THREAD);
  const changes = { bodies: { ball: { position } } };
  const shardOf = (i) => prepared.run({ changes, samples: 64, shard: `${i}/2` });
  const shards = [await shardOf(0), await shardOf(1)];
  expect((await merge(shards)).events.far.probability).toBe(0.25);
  await expect(refusePaths(changes)).rejects.toThrow(/names a file/);
  await refusePaths(await withContents(changes, folder));

  write('x.csv', 'x\n0\n2\n');
  await expect(merge([shards[0], await shardOf(1)])).rejects.toThrow(/changes/);
});

test("a grasp's mixture and its sensitivity take hypotheses", async () => {
  const hypotheses = [{ weight: 3 }, { position: [0, 0.2, 0] }];
  const task = taskOf({
    object: block({ pose: { hypotheses }, mass: { min: 0.1, max: 0.2 } }),
    grasps: [fromAbove()],
  });
  const [screened] = (await grasp(task, { ...ONE_THREAD, method: 'mixture' })).grasps;
  expect(screened.probability).toBeCloseTo(0.75, 1);
  const [sampled] = (await grasp(task, { ...ONE_THREAD, samples: 32, sensitivity: true, stepCheck: false }))
    .grasps;
  expect(sampled.sensitivity).toMatchObject([
    { input: 'object.hypothesis' },
    { input: 'object.mass', total: 0 },
  ]);
});

test.each(['linearized', 'mixture'])(
  "a camera's normal error is smooth, and %s carries it",
  async (method) => {
    const cameras = [{ name: 'eye', position: { sd: [0.003, 0, 0] }, orientation: { sd: [0, 0.004, 0] } }];
    const bodies = [1, 0.5].map((z, i) => ({
      name: 'ab'[i],
      shape: { type: 'sphere', radius: 0.01 },
      pose: { camera: 'eye', position: [0, 0, z] },
    }));
    const { joint } = await run({ duration: 0.01, cameras, bodies }, { ...ONE_THREAD, method });
    const [a, b] = ['a', 'b'].map((name) => joint.columns.indexOf(`${name}.position.x`));
    expect(1e6 * joint.covariance[a][a]).toBeCloseTo(3 ** 2 + 4 ** 2, 1);
    expect(1e6 * joint.covariance[a][b]).toBeCloseTo(3 ** 2 + 4 * 2, 1);
  },
);

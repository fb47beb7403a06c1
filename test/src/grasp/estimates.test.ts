import { describe, expect, test } from 'vitest';
import { composePoses, invertPose } from '../../../engine/math/pose.ts';
import { fromRotationVector, IDENTITY } from '../../../engine/math/rotation.ts';
import { sobolDraws } from '../../../sampling/draws.ts';
import { compileTask } from '../../../src/grasp/compile.ts';
import { spreadOf } from '../../../src/grasp/scatter.ts';
import { grasp } from '../../../src/index.ts';
import { covariance, range } from '../../scene/support.ts';
import { box } from '../../support/scenes.ts';
import { block, fromAbove, ONE_THREAD } from './support.ts';

/** It looks at the middle of the block along (0, 1, −1). */
const CAMERA = { position: [0, -0.6, 0.625], orientation: fromRotationVector([-0.75 * Math.PI, 0, 0]) };
const cameras = [{ name: 'head', ...CAMERA }];
const TABLE = { name: 'table', shape: { type: 'plane' } };
const SLAB = { name: 'table', shape: box(1, 1, 0.02), position: [0, 0, -0.01], motion: 'fixed' };

const seenAt = (position, orientation = IDENTITY) =>
  composePoses(invertPose(CAMERA), { position, orientation });

/** An error of depth alone. */
const errorModel = {
  components: [{ position: { across: 0, along: 0.03 }, orientation: { across: 0, along: 0 } }],
};

/** The estimate is too near, or too far, by `rise` in height. */
const taskOf = (rise, more = {}, pose = {}) => ({
  cameras,
  object: block({ pose: { camera: 'head', ...seenAt([0, -rise, 0.025 + rise]), errorModel, ...pose } }),
  surroundings: [TABLE],
  grasps: [fromAbove()],
  ...more,
});

function positionsIn(model) {
  const draws = sobolDraws(model.variates, 0);
  return range(64).map((i) => model.attempt(model.draw(draws(i)), fromAbove()).world.bodies[0].position);
}

describe('an estimate that floats or sinks', () => {
  test.each([
    [0.03, TABLE],
    [-0.03, TABLE],
    [0.03, SLAB],
    [-0.06, SLAB],
  ])('by %d m slides along the ray onto the table', async (rise, table) => {
    const { model } = await compileTask(taskOf(rise, { surroundings: [table] }));
    for (const [x, y, z] of [model.nominal[0].position, ...positionsIn(model)]) {
      expect([x, z]).toEqual([expect.closeTo(0, 9), expect.closeTo(0.025, 9)]);
      expect(Math.abs(y)).toBeLessThan(0.005);
    }
  });

  test('keeps its error across the default table, whose height is not known', async () => {
    const { model } = await compileTask(taskOf(0, { surroundings: undefined }));
    const positions = positionsIn(model);
    expect(Math.sqrt(covariance(positions.map(([, y]) => y)))).toBeCloseTo(0.018, 2);
    expect(covariance(positions.map(([, , z]) => z))).toBeCloseTo(0, 12);
  });

  test('stays on a body that may carry it, and where it is with settle: false', async () => {
    const crate = { name: 'crate', shape: box(0.2, 0.2, 0.05), position: [0, 0, 0.025] };
    for (const more of [{ surroundings: [TABLE, crate] }, { settle: false }])
      expect((await compileTask(taskOf(0.05, more))).model.nominal[0].position[2]).toBeCloseTo(0.075, 9);
  });

  test('is grasped where it rests, tilted as it was seen', async () => {
    const tilted = seenAt([0, -0.04, 0.065], fromRotationVector([0.06, 0, 0]));
    const { grasps, failed, warnings } = await grasp(taskOf(0, {}, tilted), {
      ...ONE_THREAD,
      samples: 8,
      stepCheck: false,
    });
    expect([grasps[0].probability, failed, warnings]).toEqual([1, 0, []]);
  });
});

test('the margin of a candidate allows for neither symmetries nor gross errors', async () => {
  const precise = {
    weight: 4,
    position: { across: 0.002, along: 0.002 },
    orientation: { across: 0, along: 0 },
  };
  const components = [precise, { position: { across: 0.3, along: 0.3 }, orientation: 'uniform' }];
  const pose = { errorModel: { components }, symmetries: { continuous: [{ axis: [0, 0, 1] }] } };
  const { model } = await compileTask(taskOf(0, {}, pose));
  expect(spreadOf(model.scatter().bodies[0])).toBeCloseTo(0.002 * 0.85 * Math.SQRT2, 3);
});

test("grasps may be in a camera's frame, and a posterior takes the place of the stated pose", async () => {
  const empirical = { columns: ['object.position.y'], samples: [[0], [0.2]], weights: [3, 1] };
  const { position, orientation } = fromAbove(0, 0, 0.025);
  const task = taskOf(0, { empirical, frame: { camera: 'head' }, grasps: [seenAt(position, orientation)] });
  const { grasps } = await grasp(task, { ...ONE_THREAD, samples: 64, stepCheck: false });
  expect(grasps[0].outcomes).toMatchObject({ held: 0.75, missed: 0.25 });
});

test('the default table lies under the rows of an object that has no other pose', async () => {
  const empirical = { columns: ['object.position.z'], samples: [[0.8], [0.8001]] };
  const options = { ...ONE_THREAD, samples: 2, stepCheck: false };
  const { grasps } = await grasp({ object: block(), empirical, grasps: [fromAbove()] }, options);
  expect(grasps[0].probability).toBe(1);
  const stated = { object: block({ position: [0, 0, 0] }), empirical, grasps: [fromAbove()] };
  await expect(grasp(stated, options)).rejects.toThrow(/unsupported/);
});

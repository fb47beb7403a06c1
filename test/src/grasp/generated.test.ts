import { expect, test } from 'vitest';
import { transformPoint } from '../../../engine/math/pose.ts';
import { rotate } from '../../../engine/math/rotation.ts';
import { add, diagonal, scale, subtract, transform } from '../../../engine/math/vector.ts';
import { sphereSheet } from '../../../spherepack/geometry/primitives.ts';
import {
  lowDiscrepancyDirection,
  lowDiscrepancyPoint,
  surfaceSampler,
} from '../../../spherepack/geometry/samples.ts';
import { TriangleTree } from '../../../spherepack/geometry/triangle-tree.ts';
import { meetsSurface } from '../../../src/grasp/candidates/box-overlap.ts';
import { candidatesFor } from '../../../src/grasp/candidates/candidates.ts';
import { compileTask } from '../../../src/grasp/compile.ts';
import { grasp } from '../../../src/index.ts';
import { range } from '../../scene/support.ts';
import { box, turn } from '../../support/scenes.ts';
import { ONE_THREAD, PAD_DISTANCE } from './support.ts';

async function generated(task, antipodal = 6) {
  const compiled = await compileTask(task);
  return (await candidatesFor(compiled, compiled, { grasps: { antipodal } })).inWorld;
}

const table = { name: 'table', shape: { type: 'plane' } };
const fixed = (name, size, position) => ({ name, shape: box(...size), position, motion: 'fixed' });
const bar = (more = {}) => ({ shape: box(0.02, 0.12, 0.04), mass: 0.1, position: [0, 0, 0.02], ...more });

test('a box meets a surface just where points of that lie in it', () => {
  const mesh = sphereSheet(1, 0.8);
  const [tree, pointAt] = [new TriangleTree(mesh), surfaceSampler(mesh)];
  const points = range(20_000).map((i) => pointAt(i).point);
  const verdicts = range(60).map((i) => {
    const center = scale(lowDiscrepancyDirection(i), 0.4 + i / 40);
    const axes = diagonal([1, 1, 1]).map((axis) => rotate(turn(i, 2 * i, 1), axis));
    const halfSize = add(scale(lowDiscrepancyPoint(i), 0.4), [0.02, 0.02, 0.02]);
    const holdsPoint = (margin) =>
      points.some((point) =>
        transform(axes, subtract(point, center)).every((x, k) => Math.abs(x) < halfSize[k] + margin),
      );
    const [ownCenter, ownAxes, ownSize] = [center, axes.flat(), halfSize].map((list) =>
      Float64Array.from(list),
    );
    const meets = meetsSurface({ center: ownCenter, axes: ownAxes, halfSize: ownSize }, tree);
    expect(holdsPoint(meets ? 0.03 : 0)).toBe(meets);
    return meets;
  });
  expect(new Set(verdicts).size).toBe(2);
});

test('the opening grows with the error of the pose, and shrinks to pass between neighbours', async () => {
  const openingsOf = async (task) => [...new Set((await generated(task)).map(({ opening }) => opening))];
  const [exact] = await openingsOf({ object: bar({ shape: box(0.02, 0.12, 0.1) }) });
  const [vague] = await openingsOf({
    object: bar({ shape: box(0.02, 0.12, 0.1), position: { sd: [0.004, 0, 0] } }),
  });
  expect(exact).toBeCloseTo(0.036, 2);
  expect(vague).toBeCloseTo(0.036 + 2 * 2.5 * 0.004, 2);

  // The fingers are 15.2 mm thick, which leaves 31.6 mm between these.
  const slot = [-1, 1].map((side) => fixed(`wall ${side}`, [0.02, 0.3, 0.04], [0.041 * side, 0, 0.02]));
  const task = {
    object: bar(),
    surroundings: [table, ...slot],
    grasps: { antipodal: 4 },
    forbid: ['wall 1', 'wall -1'],
  };
  const { grasps } = await grasp(task, { ...ONE_THREAD, stepCheck: false });
  expect(grasps.map(({ opening, probability }) => [opening < 0.0316, probability])).toEqual(
    range(4).map(() => [true, 1]),
  );
});

test('the whole approach is clear, and not only its end', async () => {
  // The hand would fit under the shelf, but cannot come down through it.
  const shelf = fixed('shelf', [1, 1, 0.01], [0, 0, 0.19]);
  const steepest = async (surroundings) =>
    Math.min(
      ...(await generated({ object: bar(), surroundings }, 20)).map(
        ({ orientation }) => rotate(orientation, [0, 0, 1])[2],
      ),
    );
  expect(await steepest([table])).toBeLessThan(-0.95);
  expect(await steepest([table, shelf])).toBeGreaterThan(-0.75);
});

test('the hand keeps farther from a neighbour whose pose is less sure', async () => {
  const nearest = async (sd) => {
    const post = fixed('post', [0.1, 0.02, 0.3], { mean: [0, 0.07, 0.15], sd: [0, sd, 0] });
    const grasps = await generated({ object: bar(), surroundings: [table, post] }, 20);
    return Math.max(...grasps.map((pose) => transformPoint(pose, [0, 0, PAD_DISTANCE])[1]));
  };
  expect(await nearest(0.015)).toBeLessThan((await nearest(0)) - 0.015);
});

test.each([
  [
    'a pencil',
    { shape: { type: 'cylinder', radius: 0.004, length: 0.1 }, orientation: turn(Math.PI / 2, 0, 0) },
  ],
  ['a ball', { shape: { type: 'sphere', radius: 0.02 } }],
  [
    'a capsule',
    { shape: { type: 'capsule', radius: 0.015, length: 0.06 }, orientation: turn(0, Math.PI / 2, 0) },
  ],
])('%s on a table is found and held', async (_, object) => {
  const { grasps } = await grasp({ object, grasps: { antipodal: 8 } }, { ...ONE_THREAD, stepCheck: false });
  expect(grasps).toHaveLength(8);
  expect(grasps.filter(({ probability }) => probability === 1).length).toBeGreaterThanOrEqual(6);
});

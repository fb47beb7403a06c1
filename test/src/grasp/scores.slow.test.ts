import { rootMeanSquare, sampleRankCorrelation } from 'simple-statistics';
import { expect, onTestFinished, test } from 'vitest';
import { scattered } from '../../../experiments/scattered.ts';
import { meshTask } from '../../../src/grasp/mesh-task.ts';
import { textOf } from '../../../src/grasp/result-text.ts';
import { grasp, prepareGrasp } from '../../../src/index.ts';
import { range } from '../../scene/support.ts';
import { box } from '../../support/scenes.ts';
import { dataPath, hasData } from '../../support/shared.ts';
import { fromAbove, holding, ONE_THREAD } from './support.ts';

const task = meshTask({ shape: box(0.055, 0.08, 0.045), mass: 0.25 });
const rough = (count, from = fromAbove()) => scattered(Array(count).fill(from), 10, 1);

async function preparedWith(more) {
  const prepared = await prepareGrasp({ ...task, ...more }, ONE_THREAD);
  onTestFinished(prepared.dispose);
  return prepared;
}

async function expectAgreement(gripper, grasps) {
  const prepared = await preparedWith({ gripper, grasps });
  const scores = (await prepared.run({ method: 'analytic' })).grasps.map(({ score }) => score);
  const shares = (await prepared.run({ samples: 16, stepCheck: false })).grasps.map(
    ({ probability }) => probability,
  );
  expect(sampleRankCorrelation(scores, shares)).toBeGreaterThan(0.75);
  expect(rootMeanSquare(scores.map((score, i) => score - shares[i]))).toBeLessThan(0.2);
}

test.each([
  ['panda', fromAbove(0, 0, 0.005)],
  ['suction', fromAbove(0, 0, 0.012)],
])('scores for %s agree with sampling', (gripper, from) => expectAgreement(gripper, rough(24, from)));

test.skipIf(!hasData())('and so do those for a hand from a file, which closes along y', () => {
  const turned = {
    ...fromAbove(0, 0, 0.005),
    orientation: { w: 0, x: Math.SQRT1_2, y: Math.SQRT1_2, z: 0 },
  };
  return expectAgreement({ file: dataPath('hands/franka/hand.xml'), force: 30 }, rough(20, turned));
});

test('a large race is screened, says so, and gives its winner the estimate that sampling does', async () => {
  const grasps = rough(1000);
  const prepared = await preparedWith({ grasps });
  const result = await prepared.run({ best: 1, stepCheck: false });
  const { screening, rollouts, best } = result;
  expect(screening.candidates).toBe(1000);
  expect(result.grasps.filter(({ samples }) => samples > 0)).toHaveLength(screening.raced);
  expect(rollouts).toBeLessThanOrEqual(32 * screening.raced);
  expect(result.grasps.map(({ rank }) => rank).sort((a, b) => a - b)).toEqual(range(1000).map((i) => i + 1));
  expect(result.grasps.find(({ samples }) => samples === 0)).toMatchObject({
    interval: [0, 1],
    score: expect.any(Number),
  });
  const rows = textOf(result, 'grasps.csv').trim().split('\n').slice(1);
  expect(rows.map((row) => row.split(',')[2] === '')).toEqual(
    result.grasps.map(({ samples }) => samples === 0),
  );

  const { probability, interval, samples } = result.grasps[best[0]];
  expect(probability).toBeGreaterThan(0.95);
  const alone = await prepared.run({ grasps: [grasps[best[0]]], samples, stepCheck: false });
  expect(alone.grasps[0]).toMatchObject({ probability, interval });
});

test('scoring stops at a time limit, with some scores from all over the list', async () => {
  const { grasps, best, screening, warnings } = await grasp(
    { ...task, grasps: rough(1280) },
    { ...ONE_THREAD, best: 1, timeLimit: 1e-9 },
  );
  expect(range(1280).filter((i) => grasps[i].score !== undefined)).toEqual(range(64).map((i) => 20 * i));
  expect(screening.candidates).toBe(64);
  expect(grasps[best[0]].score).toBeGreaterThan(0.5);
  expect(warnings[0]).toMatch(/before 1216 of the 1280 grasps were scored/);
});

test('a field that is widened keeps the samples that it has had', async () => {
  const seen = new Set();
  const { screening, rollouts } = await grasp(
    { ...task, object: { ...task.object, mass: 20 }, grasps: rough(60) },
    {
      ...ONE_THREAD,
      best: 1,
      screen: true,
      samples: 4,
      stepCheck: false,
      onSample: ({ grasp, index }) => seen.add(`${grasp} ${index}`),
    },
  );
  expect(screening).toEqual({ candidates: 60, kept: 60, raced: 60 });
  expect(seen.size).toBe(rollouts);
  expect(rollouts).toBeLessThanOrEqual(4 * 60);
});

test('a task that cannot be scored is refused if screening is asked for', async () => {
  const planned = grasp(
    { ...task, protocol: holding(0.1), grasps: rough(40) },
    { ...ONE_THREAD, best: 1, screen: true },
  );
  await expect(planned).rejects.toMatchObject({ field: 'protocol' });
});

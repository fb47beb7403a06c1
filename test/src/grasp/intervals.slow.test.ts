import { expect, test } from 'vitest';
import { normalCdf, wilson } from '../../../engine/math/normal.ts';
import { prepareGrasp } from '../../../src/index.ts';
import { mean, range } from '../../scene/support.ts';
import { expectWithin } from '../../support/scenes.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from './support.ts';

test('a grasp’s intervals cover the closed form, and are no wider than Wilson’s', async () => {
  // With no table. The hand starts 20 mm clear of the block on each side, and collides from 1 mm inside it.
  const object = block({ mass: 0.05, position: { sd: [0.005, 0, 0] } });
  const query = { grasps: [fromAbove(0.018)], samples: 48 };
  // Only the start decides, so the hand need not be tugged.
  const protocol = { approach: 0, waypoints: [{ time: 0.1 }] };
  const brief = await prepareGrasp(
    taskOf({ object, surroundings: [], gravity: [0, 0, 0], protocol }),
    ONE_THREAD,
  );
  const found = await Promise.all(
    range(100).map(async (seed) => (await brief.run({ ...query, seed })).grasps[0]),
  );
  await brief.dispose();
  const wanted = normalCdf((0.021 - 0.018) / 0.005) - normalCdf((-0.021 - 0.018) / 0.005);
  expectWithin(mean(found.map(({ probability }) => probability)), wanted, 0.015);
  expect(
    mean(found.map(({ interval: [low, high] }) => Number(low <= wanted && wanted <= high))),
  ).toBeGreaterThanOrEqual(0.93);
  for (const { probability, interval, outcomes } of found) {
    const [low, high] = wilson(probability, 48);
    expect(interval[1] - interval[0]).toBeLessThanOrEqual(high - low + 1e-12);
    expectWithin(outcomes.held + outcomes.collided, 1, 1e-12);
  }
});

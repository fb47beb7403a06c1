import { expect, test } from 'vitest';
import { normalCdf, normalQuantile } from '../../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../../engine/math/random.ts';
import { race } from '../../../src/grasp/race.ts';
import { mean, range } from '../../scene/support.ts';

/** Candidates whose noise in one world has this correlation. */
async function raceOf(probabilities, { best = 1, budget, seed = 0, correlation = 0 }) {
  const trials = probabilities.map(() => 0);
  const keys = range(probabilities.length + 1).map((i) => keyOf(seed, i));
  const noise = (stream, sample) => normalQuantile(randomUniform(keys[stream], sample));
  const rules = { candidates: probabilities.length, best, remaining: (spent) => budget - spent };
  const result = await race(rules, async (candidates, count, report) => {
    for (const candidate of candidates)
      for (let sample = trials[candidate]; sample < count; sample++) {
        const mixed =
          Math.sqrt(correlation) * noise(probabilities.length, sample) +
          Math.sqrt(1 - correlation) * noise(candidate, sample);
        trials[candidate]++;
        report(candidate, normalCdf(mixed) < probabilities[candidate]);
      }
  });
  return { ...result, trials, spent: trials.reduce((a, b) => a + b) };
}

/** Shuffled, with five within 0.03 of the best. */
const SPREAD = range(200).map((i) => Math.max(0, 0.95 - 0.0065 * ((i * 77) % 200)));

test.each([0, 0.7])(
  '5,000 trials find one of the best of 200 in 95%% of seeds, with correlation %s',
  async (correlation) => {
    const races = await Promise.all(
      range(200).map((seed) => raceOf(SPREAD, { budget: 5000, seed, correlation })),
    );
    expect(Math.max(...races.map(({ spent }) => spent))).toBeLessThanOrEqual(5000);
    expect(mean(races.map(({ order }) => Number(SPREAD[order[0]] >= 0.92)))).toBeGreaterThanOrEqual(0.95);
  },
);

test('it stops when the order is clear, and spends least on the hopeless', async () => {
  const { order, isSettled, spent, trials } = await raceOf([0.05, 0.6, 0.99, 0.1, 0.3], {
    best: 2,
    budget: 100_000,
  });
  expect(order.slice(0, 3)).toEqual([2, 1, 4]);
  expect(isSettled).toBe(true);
  expect(spent).toBeLessThan(1500);
  expect(trials[0]).toBeLessThan(trials[2]);
});

test('it stops at equals, and says when it could not tell', async () => {
  expect(await raceOf([1, 1, 1, 0], { budget: 100_000 })).toMatchObject({
    isSettled: true,
    trials: [256, 8, 8, 8],
  });
  expect(await raceOf([0.5, 0.5], { budget: 200 })).toMatchObject({ isSettled: false, spent: 200 });
});

test('among many that never fail, it proves one and stops', async () => {
  const { order, isSettled, spent, trials } = await raceOf(Array(50).fill(1), { budget: 1600 });
  expect([isSettled, trials[order[0]]]).toEqual([true, 256]);
  expect(spent).toBeLessThan(600);
});

test('among many that seldom fail, it finds one that is within 2% of certain', async () => {
  const probabilities = range(50).map((i) => (i % 5 === 4 ? 1 : 0.93));
  const races = await Promise.all(range(100).map((seed) => raceOf(probabilities, { budget: 1600, seed })));
  expect(Math.max(...races.map(({ spent }) => spent))).toBeLessThanOrEqual(1600);
  expect(mean(races.map(({ order }) => probabilities[order[0]]))).toBeGreaterThan(0.99);
});

import { expect, test } from 'vitest';
import { normalCdf, normalQuantile } from '../../../engine/math/normal.ts';
import { keyOf, randomUniform } from '../../../engine/math/random.ts';
import { race } from '../../../src/grasp/race.ts';
import { mean, range } from '../../scene/support.ts';

/** Candidates whose noise in one world has this correlation. */
async function raceOf(probabilities, { best = 1, budget, seed = 0, correlation = 0, guesses }) {
  const trials = probabilities.map(() => 0);
  const keys = range(probabilities.length + 1).map((i) => keyOf(seed, i));
  const noise = (stream, sample) => normalQuantile(randomUniform(keys[stream], sample));
  const rules = { candidates: probabilities.length, best, guesses, remaining: (spent) => budget - spent };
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

test('with guesses it tries the first in turn, and finds one within 2% of certain although they mislead', async () => {
  const guesses = range(48).map((i) => 0.99 - i / 1000);
  const { trials } = await raceOf(Array(48).fill(1), { budget: 1536, guesses });
  expect(trials).toEqual([128, ...Array(47).fill(2)]);

  const probabilities = range(48).map((i) => (i % 8 === 7 ? 0.998 : 0.8));
  const races = await Promise.all(
    range(50).map((seed) => raceOf(probabilities, { budget: 1536, seed, guesses, correlation: 0.5 })),
  );
  expect(races.filter(({ order }) => probabilities[order[0]] < 0.98)).toEqual([]);
  expect(mean(races.map(({ spent }) => spent))).toBeLessThan(700);
});

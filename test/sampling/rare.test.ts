import { describe, expect, test } from 'vitest';
import { normalCdf, normalQuantile } from '../../engine/math/normal.ts';
import { randomDraws } from '../../sampling/draws.ts';
import { maxSdOf } from '../../sampling/rare/max-sd.ts';
import { findNearby, gainOf } from '../../sampling/reweighting.ts';
import { anyOf, estimate, holds, stateOf } from './limit-states.ts';

const factorFrom = (truth, { probability }) => Math.max(probability / truth, truth / probability);

describe('subset simulation', () => {
  test('finds two ways to fail whose margins differ in scale, their shares and their likeliest worlds', async () => {
    const found = await estimate(3, ([a, b, c]) => anyOf(4 - a, 1000 * (4.2 + b), 9 - c));
    const truth = normalCdf(-4) + normalCdf(-4.2);
    expect(holds(found, truth)).toBe(true);
    expect(factorFrom(truth, found)).toBeLessThan(2);
    expect(found.warnings).toEqual([]);
    expect(found.modes.map(({ sigmas }) => sigmas)).toEqual([
      { v0: expect.closeTo(4, 1) },
      { v1: expect.closeTo(-4.2, 1) },
    ]);
    expect(Math.abs(found.modes[0].share - normalCdf(-4) / truth)).toBeLessThan(0.2);
  });

  test('finds an event that takes two margins at once', async () => {
    const judge = ([a, b]) => ({ occurs: a > 2.5 && b > 2.5, margins: [2.5 - a, 50 * (2.5 - b)] });
    const found = await estimate(2, judge, { isParallel: true });
    expect(holds(found, normalCdf(-2.5) ** 2)).toBe(true);
    expect(found.likeliest.distance).toBeCloseTo(2.5 * Math.SQRT2, 1);
  });

  test('finds a cliff where the margin is flat, and says so', async () => {
    const found = await estimate(4, ([a]) => ({ occurs: a > 4, margins: [1] }));
    expect(factorFrom(normalCdf(-4), found)).toBeLessThan(2);
    expect(found.warnings).toEqual([expect.stringContaining('is flat')]);
  });

  test('bounds an event that it never sees, and by the first level alone if no margin leads there', async () => {
    const options = { samples: 500 };
    const remote = await estimate(2, ([a]) => anyOf(7.5 - a), options);
    expect(remote).toMatchObject({ probability: 0, likeliest: null });
    expect(remote.interval[1]).toBeGreaterThan(normalCdf(-7.5));
    expect(remote.interval[1]).toBeLessThan(1e-6);
    const flat = await estimate(2, () => anyOf(1), options);
    expect(flat.interval).toEqual([0, expect.closeTo(3.84 / 504, 4)]);
    for (const { warnings } of [remote, flat]) expect(warnings[0]).toContain('only an upper bound');
  });

  test('allows for rollouts that fail just where the event would be', async () => {
    const found = await estimate(2, ([a]) => (a > 3.5 ? undefined : anyOf(3.6 - a)), { samples: 1000 });
    expect(holds(found, normalCdf(-3.6))).toBe(true);
    expect(found.warnings.join()).toContain('Rollouts fail');
  });

  test('halves a step that biases the margin, or else widens the interval', async () => {
    const judge = ([a], halvings) => anyOf(3.2 - 0.12 / 2 ** halvings - a);
    const refined = await estimate(1, judge, { samples: 2000, step: 'refine' });
    const checked = await estimate(1, judge, { samples: 2000, step: 'check' });
    expect([refined.halvings > 0, checked.halvings]).toEqual([true, 0]);
    expect(checked.warnings.join()).toContain('half the time step');
    for (const found of [refined, checked]) expect(holds(found, normalCdf(-3.2))).toBe(true);
  });
});

describe('the largest standard deviation', () => {
  const parameters = [
    { name: 'v0', sd: 2 },
    { name: 'v1', sd: 1 },
  ];
  /** It fails if the sum of the two, each a multiple of its normal, is over a bound. */
  const ask = (bound, limit, weight = 1) =>
    maxSdOf(
      {
        ...{ parameters, slots: [0], limit, samples: 1000, seed: 1, step: 'trust' },
        stateAt: ([factor]) => stateOf(2, ([a, b]) => anyOf(bound - weight * factor * 2 * a - b)),
      },
      'it',
    );

  test.each([
    [100, 1e-4],
    [10, 0.1],
  ])('is that of the closed form, for a bound of %d and a limit of %d', async (bound, limit) => {
    const { factor, interval, sd } = (await ask(bound, limit)).maxSd;
    const truth = Math.sqrt((bound / normalQuantile(limit)) ** 2 - 1);
    expect(holds({ interval }, truth / 2)).toBe(true);
    expect(sd.v0).toBe(2 * factor);
    expect(Math.abs(sd.v0 / truth - 1)).toBeLessThan(0.1);
  });

  test('has a wide interval that holds the truth if the input hardly matters', async () => {
    const { interval } = (await ask(1.5, 0.1)).maxSd;
    expect(holds({ interval }, Math.sqrt((1.5 / normalQuantile(0.1)) ** 2 - 1) / 2)).toBe(true);
  });

  test('is none if the other inputs fail too often, and has no limit if the input does not matter', async () => {
    expect(await ask(2, 0.001)).toMatchObject({
      maxSd: { factor: 0 },
      warnings: [expect.stringContaining('0.02')],
    });
    expect((await ask(4, 0.01, 0)).maxSd).toMatchObject({ factor: null, sd: { v0: null } });
  });
});

describe('refinement by reweighting', () => {
  /** An action with unit errors succeeds within 3 of (4, 0), whatever its third coordinate. */
  const draws = randomDraws(['x', 'y', 'z'], 0);
  const seen = new Set();
  const neighbourhood = {
    exploration: [0.5, 0.5, 0.5],
    observe: async (requests) =>
      requests.map(({ offset: commanded, sample }) => {
        seen.add(sample);
        const offset = draws(sample).map((u, k) => commanded[k] + normalQuantile(u));
        return { offset, succeeded: Math.hypot(offset[0] - 4, offset[1]) < 3 };
      }),
  };

  test('moves to the best action, and scores it on samples that it has not seen', async () => {
    const known = await neighbourhood.observe(
      Array.from({ length: 256 }, (_, sample) => ({ offset: [0, 0, 0], sample })),
    );
    const offset = await findNearby(neighbourhood, known, { samples: 256, seed: 0 });
    expect(Math.hypot(offset[0] - 4, offset[1])).toBeLessThan(1);
    const searched = seen.size;
    const { before, probability, gain, gainInterval } = await gainOf(neighbourhood, offset, {
      samples: 256,
      stepError: 0,
    });
    expect(seen.size).toBe(searched + 256);
    // Marcum's Q-function gives 0.126 at the start, and 0.989 at the centre.
    expect(holds(before, 0.126)).toBe(true);
    expect(probability).toBeGreaterThan(0.93);
    expect(holds({ interval: gainInterval }, gain)).toBe(true);
  });
});

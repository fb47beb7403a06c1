import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { normalCdf, normalQuantile } from '../../engine/math/normal.ts';
import { prepare, run } from '../../src/index.ts';
import { scratchFolder } from '../scene/support.ts';
import { anyOf, estimate, holds } from './limit-states.ts';

const { path } = scratchFolder();

test.each([
  ['a plane', 6, normalCdf(-4.75), ([a, b, c, d]) => anyOf(4.75 - (a + b + c + d) / 2)],
  ['a ring', 3, Math.exp(-12.5), ([a, b]) => anyOf(5 - Math.hypot(a, b))],
  [
    'a cliff beside a margin that misleads',
    6,
    normalCdf(-4.3),
    ([a, b]) => ({ occurs: a > 4.3, margins: [8 - b] }),
  ],
])('the intervals for %s hold the truth in 17 of 20 seeds', async (_, dimensions, truth, verdictOf) => {
  let held = 0;
  for (let seed = 0; seed < 20; seed++) held += holds(await estimate(dimensions, verdictOf, { seed }), truth);
  expect(held).toBeGreaterThanOrEqual(17);
});

/** It ends at x ~ N(0.1, 0.01² + 0.01²), and y ~ N(0, 0.01²). */
const THROW = {
  duration: 0.1,
  bodies: [
    {
      name: 'ball',
      shape: { type: 'sphere', radius: 0.01 },
      position: { sd: [0.01, 0.01, 0] },
      velocity: { mean: [1, 0, 0], sd: [0.1, 0, 0] },
      friction: { min: 0.1, max: 0.2 },
    },
  ],
  events: {
    far: { 'ball.position.x': { above: 0.16 } },
    straight: { 'ball.position.y': { above: -0.04, below: 0.04 } },
    often: { 'ball.position.x': { above: 0.11 } },
  },
};
const ONE_THREAD = { backend: 'cpu', threads: 1 };

describe('a scene', () => {
  test('has rare events, rare absences and common events, and its likeliest worlds replay', async () => {
    const likeliest = path('likeliest.csv');
    const { events, rollouts, warnings } = await run(THROW, { ...ONE_THREAD, method: 'subset', likeliest });
    expect(warnings).toEqual([]);
    expect(holds(events.far, normalCdf(-6 / Math.SQRT2))).toBe(true);
    expect(holds(events.straight, 1 - 2 * normalCdf(-4))).toBe(true);
    expect(holds(events.straight.complement, 2 * normalCdf(-4))).toBe(true);
    expect(events.straight.modes.map(({ cause }) => cause)).toEqual(['ball.position.y', 'ball.position.y']);
    expect(events.often).toMatchObject({
      levels: 1,
      probability: expect.closeTo(normalCdf(-Math.SQRT1_2), 2),
    });
    expect(rollouts).toBeGreaterThan(4000 + 3600 * (events.far.levels + events.straight.levels - 2));

    const ends = [];
    await run(THROW, {
      ...ONE_THREAD,
      inputs: likeliest,
      onSample: ({ bodies }) => ends.push(bodies.ball.position),
    });
    expect(readFileSync(likeliest, 'utf8').match(/^\w+/gm)).toEqual([
      'event',
      'far',
      'straight',
      'straight',
      'often',
    ]);
    expect(ends[0][0]).toBeGreaterThan(0.16);
    expect(ends[0][0]).toBeLessThan(0.161);
    expect(ends[1][1] * ends[2][1]).toBeCloseTo(-0.0016, 4);
  });

  test('tells how large a deviation may be, and better means', async () => {
    await using scene = await prepare(THROW, ONE_THREAD);
    const { maxSd } = await scene.run({ maxSd: 'ball.velocity', avoid: 'far', probability: 0.001 });
    expect(holds(maxSd, Math.sqrt((6 / normalQuantile(0.001)) ** 2 - 1))).toBe(true);
    expect(maxSd.sd).toEqual({ 'ball.velocity.x': 0.1 * maxSd.factor });

    const { refined } = await scene.run({ refine: 'ball.velocity.x', avoid: 'often' });
    const speed = refined.inputs['ball.velocity.x'];
    expect(holds(refined.before, normalCdf(-Math.SQRT1_2))).toBe(true);
    expect(holds(refined, normalCdf((0.1 * speed - 0.11) / (0.01 * Math.SQRT2)))).toBe(true);
    expect(refined.gain).toBeGreaterThan(0.2);
  });

  test.each([
    [{ method: 'subset', tolerance: 0.1 }, /options.tolerance.*chooses its own samples/s],
    [{ method: 'subset', samples: 10 }, /options.samples.*50 to/s],
    [{ likeliest: path('unused.csv') }, /options.likeliest.*method subset/s],
    [{ maxSd: 'ball.position' }, /options.probability.*missing/s],
    [{ maxSd: 'ball.position', probability: 0.9 }, /options.maxSd.*seek/s],
    [{ maxSd: 'ball.positon', probability: 0.9, seek: 'far' }, /Write "ball.position"/],
    [{ maxSd: 'ball.friction', probability: 0.9, seek: 'far' }, /no standard deviation/],
    [{ refine: 'ball.position', seek: 'fra' }, /options.seek.*no event "fra"/s],
    [{ refine: 'ball.position', seek: 'far', method: 'mixture' }, /options.refine/],
  ])('refuses %j', (options, message) =>
    expect(run(THROW, { ...ONE_THREAD, ...options })).rejects.toThrow(message),
  );
});

import { describe, expect, test } from 'vitest';
import { bind } from '../../engine/kernel/binding.ts';
import { entryPoint, float, int, traceProgram, worldArray } from '../../engine/kernel/index.ts';
import { normalDensity } from '../../engine/math/normal.ts';
import { run } from '../../src/index.ts';
import { rectified } from '../../surrogate/analytic/moments.ts';
import { alone, ball, diagonalOf } from '../support/encounters.ts';
import { execute } from '../support/kernels.ts';
import { expectWithin, G } from '../support/scenes.ts';

const analytic = (scene, options = {}) => run(scene, { method: 'analytic', threads: 1, ...options });
const expectClose = (found, wanted, share = 1e-4) => {
  for (const [i, value] of [wanted].flat().entries())
    expectWithin([found].flat()[i], value, share * Math.abs(value));
};

test('the moments of a rectified Gaussian are those of quadrature', async () => {
  const outputs = worldArray('rectifiedMoments', { mean: float, slope: float, noiseVariance: float });
  const inputs = worldArray('rectifiedGaussian', { center: float, variance: float });
  const program = traceProgram(
    entryPoint({ from: int, to: int }, () =>
      outputs.set(0, rectified(inputs.get().center, inputs.get().variance)),
    ),
  );
  const binding = bind(program, [], { outputs: [[outputs, 1]], inputs: [[inputs, 1]], working: [] });
  const centers = [-9, -1, -0.2, 0, 0.3, 1.2, 9];
  const found = await execute('cpu', program, binding, [
    ...centers.map((center) => [center, 0.25]),
    [2, 0],
    [-2, 0],
  ]);
  const wanted = centers.map((center) => {
    let [mean, slope, square] = [0, 0, 0];
    for (let z = -7.9995; z < 8; z += 0.001) {
      const [x, weight] = [Math.max(0, center + 0.5 * z), 0.001 * normalDensity(z)];
      [mean, slope, square] = [mean + weight * x, slope + weight * Number(x > 0), square + weight * x * x];
    }
    return [mean, slope, square - mean ** 2 - 0.25 * slope ** 2];
  });
  expectWithin(found, [...wanted, [2, 1, 0], [0, 0, 0]], 3e-5);
});

describe('without contact', () => {
  test('is exact at every recorded time, for inputs of any shape', async () => {
    const body = {
      position: { mean: [1, 2, 3], sd: [0.01, 0.02, 0.03] },
      velocity: [
        { min: 1, max: 3 },
        { mean: -1, sd: 0.2 },
        { mean: 50, sd: 1e-4 },
      ],
    };
    const scene = alone(body, { gravity: [0, 0, { mean: -G, sd: 1e-4 }] });
    const { trajectory, rollouts, filters, components, trust, warnings } = await analytic(scene, {
      every: 250,
    });
    expect(trajectory.map(({ time }) => time)).toEqual([0, 1, 2]);
    for (const { time: t, bodies } of trajectory) {
      const { position, velocity } = bodies.ball;
      expectWithin(position.mean, [1 + 2 * t, 2 - t, 3 + 50 * t - (G * t * t) / 2], 1e-3);
      expectClose(diagonalOf(position), [
        1e-4 + t ** 2 / 3,
        4e-4 + 0.04 * t ** 2,
        9e-4 + 1e-8 * (t ** 2 + t ** 4 / 4),
      ]);
      expectClose(diagonalOf(velocity), [1 / 3, 0.04, 1e-8 * (1 + t ** 2)]);
    }
    expect({ rollouts, filters, warnings }).toEqual({ rollouts: 0, filters: 20, warnings: [] });
    expect(components).toHaveLength(1);
    expect(trust).toBeGreaterThan(0.9);
  });

  test('carries an input that no column holds in the means', async () => {
    // x = F t² / 2m, and 1/m has the mean ln 3 / 2 and the mean square 1/3.
    const { bodies } = await analytic(alone({ mass: { min: 1, max: 3 }, force: [1, 0, 0] }));
    expectClose(bodies.ball.position.mean[0], Math.log(3), 0.005);
    expectClose(bodies.ball.position.covariance[0][0], 4 / 3 - Math.log(3) ** 2, 0.02);
  });

  test('gives events their probabilities and intervals, with the inputs of each state', async () => {
    const scene = alone({ position: { sd: 0.3 }, velocity: { sd: 0.2 } });
    const events = {
      far: { 'ball.position.x': { above: 0.5 } },
      follows: ({ bodies, inputs }) =>
        Math.abs(bodies.ball.position[0] - inputs['ball.position.x'] - 2 * inputs['ball.velocity.x']) < 1e-3,
    };
    const [plain, asked] = [await analytic(scene), await analytic(scene, { events })];
    expectWithin(asked.events.far.probability, 0.1587, 0.015);
    expect(asked.events.far.interval[0]).toBeLessThan(0.1587);
    expect(asked.events.far.interval[1]).toBeGreaterThan(0.1587);
    expect(asked.events.follows.probability).toBeCloseTo(1, 9);
    expect(asked.joint).toEqual(plain.joint);
  });

  test('gives no probability to what a bounded input cannot reach', async () => {
    const scene = alone({ velocity: { median: [1, 1, 1], logSd: 1 } });
    const { events } = await analytic(scene, { events: { back: { 'ball.velocity.x': { below: 0 } } } });
    expect(events.back.probability).toBe(0);
  });

  test('runs one filter where nothing but a shift is uncertain', async () => {
    const { filters, bodies, trust } = await analytic(alone({ position: { sd: 0.1 } }));
    expect([filters, trust]).toEqual([1, 1]);
    expectClose(diagonalOf(bodies.ball.position), [0.01, 0.01, 0.01], 1e-6);
  });

  test('counts the filters that fail', async () => {
    const spinning = (min) => alone({ angularVelocity: [0, 0, { min, max: 512_000 }] }, { duration: 0.004 });
    const half = await analytic(spinning(0));
    expectWithin(half.failed / half.filters, 0.5, 0.15);
    expect(half.trust).toBeLessThan(0.5);
    expect(half.warnings).toContainEqual(expect.stringMatching(/of \d+ filters failed/));
    expect(await analytic(spinning(300_000))).toMatchObject({ bodies: {}, trust: 0, components: [] });
  });
});

test.each([
  [
    'joints',
    alone({}, { joints: [{ name: 'pin', type: 'spherical', body: 'ball' }] }),
    /cannot simulate joints/,
  ],
  [
    'a condition on the way',
    alone({}, { events: { low: { ever: { 'ball.position.z': { below: 0 } } } } }),
    /analytic cannot tell.*ball\.position\.z/,
  ],
  ['a mixture of inputs', alone({ mass: { samples: [1, 2, 5] } }), /ball\.mass/],
  [
    'too many inputs',
    {
      duration: 0.1,
      bodies: Array.from({ length: 90 }, (_, i) =>
        ball(`b${i}`, { position: { mean: [2 * i, 0, 0], sd: 0.1 } }),
      ),
    },
    /analytic takes up to 256 uncertain numbers.*270/,
  ],
])('refuses %s by name', (_, scene, message) => expect(analytic(scene)).rejects.toThrow(message));

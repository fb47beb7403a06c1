import { describe, expect, test } from 'vitest';
import { withShape } from '../../../scene/typed-arrays.ts';
import { STATUSES } from '../../../src/index.ts';
import { summarizeCosts } from '../../../src/planning/risk.ts';
import { expectWithin } from '../../support/scenes.ts';
import { bodiesAt, keyframesTo, PUSH, prepared, range, samplesOf } from './support.ts';

const push = await prepared(PUSH);
const FIXED_STEP = { stepCheck: false };

describe('a candidate ends on the bits of a separate run', () => {
  const actions = [
    { x: 0.02, y: 0.01, time: 0.2, duration: 0.4, mass: 0.2 },
    { x: 0, y: -0.02, time: 0.35, duration: 0.4, mass: 0.5 },
    { x: 0.04, y: 0, time: 0.1, duration: 0.25, mass: 0.3 },
  ];
  const changes = actions.map(({ x, y, time, duration, mass }) => ({
    duration,
    bodies: { box: { mass }, pusher: { motion: keyframesTo(x, y, time) } },
  }));
  const arrays = {
    'pusher.keyframes.position': actions.map(({ x, y }) =>
      keyframesTo(x, y).keyframes.map(({ position }) => position),
    ),
    'pusher.keyframes[1].time': Float64Array.from(actions, ({ time }) => time),
    'box.mass': actions.map(({ mass }) => mass),
    duration: actions.map(({ duration }) => duration),
  };

  test.each([
    ['arrays', arrays],
    ['changes', changes],
  ])('when it is given as %s, with its own timing', async (_, candidates) => {
    // With three samples, candidates with different times share a group of SIMD lanes.
    const options = { samples: 3, seed: 5, first: 2, ...FIXED_STEP };
    const result = await push.evaluate({ candidates, ...options });
    expect(result.bodies.box.position.shape).toEqual([3, 3, 3]);
    for (const [i, own] of changes.entries()) {
      const separate = await samplesOf(push, { changes: own, ...options });
      expect(range(3).map((sample) => bodiesAt(result, 3 * i + sample))).toEqual(
        separate.map(({ bodies }) => bodies),
      );
      expectWithin(separate[0].bodies.pusher.position, [actions[i].x, actions[i].y, 0.02], 1e-6);
    }
  });

  test('and a mean keeps its scatter, which a plain value loses with a warning', async () => {
    const options = { samples: 4, ...FIXED_STEP };
    const shifted = await push.evaluate({ candidates: { 'box.position.mean': [0.2, 0, 0.02] }, ...options });
    const position = { ...PUSH.bodies[1].position, mean: [0.2, 0, 0.02] };
    const separate = await samplesOf(push, { changes: { bodies: { box: { position } } }, ...options });
    expectWithin(
      [...shifted.bodies.box.position],
      separate.map(({ bodies }) => bodies.box.position),
      1e-9,
    );
    expect(shifted.warnings).toEqual([]);
    const exact = await push.evaluate({ candidates: { 'box.position.x': [0.2] }, ...options });
    expect(exact.warnings).toEqual([expect.stringMatching(/box.position.x uncertain.*\.mean/)]);
  });
});

describe('costs', () => {
  const options = {
    candidates: { 'pusher.keyframes[1].position.x': [-0.02, 0.02, 0.05] },
    samples: 4,
    ...FIXED_STEP,
  };

  test('are the same whether declared or computed', async () => {
    const declared = await push.evaluate({
      ...options,
      cost: {
        'box.position.x': { target: '8 cm', weight: 100 },
        'box.position.y': { above: -0.001, below: 0.001, power: 1 },
        far: { weight: -0.001 },
      },
    });
    const computed = await push.evaluate({
      ...options,
      cost({ bodies }) {
        const [x, y] = bodies.box.position;
        return 100 * (x - 0.08) ** 2 + Math.max(0, Math.abs(y) - 0.001) - (x > 0.06 ? 0.001 : 0);
      },
    });
    expectWithin([...declared.costs], [...computed.costs], 1e-12);
    expect(declared.best).toBe(1);
  });

  test('that run are integrals over time', async () => {
    const { mean } = await push.evaluate({
      ...options,
      runningCost: { 'pusher.position.x': { target: -0.07, power: 1 } },
      every: 15,
    });
    // The pusher moves steadily for 0.3 s, and then rests for 0.1 s.
    expectWithin(
      [...mean],
      [0.05, 0.09, 0.12].map((travel) => travel * (0.3 / 2 + 0.1)),
      1e-7,
    );
  });

  test('have the quantile and the CVaR of their definitions', () => {
    const costs = withShape(Float64Array.of(7, 1, 9, 3, 10, 5, 2, 8, 4, 6), [1, 10]);
    // Rockafellar and Uryasev's minimum, which is attained at one of the costs.
    const cvarAt = (level) =>
      Math.min(
        ...costs.map(
          (t) => t + costs.reduce((sum, cost) => sum + Math.max(0, cost - t), 0) / (10 * (1 - level)),
        ),
      );
    for (const [level, quantile] of [
      [0, 1],
      [0.3, 3],
      [0.75, 8],
      [0.9, 9],
      [0.99, 10],
    ]) {
      const risks = summarizeCosts(costs, level);
      expectWithin([risks.mean[0], risks.quantile[0], risks.cvar[0]], [5.5, quantile, cvarAt(level)], 1e-12);
    }
    expect(summarizeCosts(costs, 1).cvar[0]).toBe(10);
  });

  test('of failed rollouts are never below those of the others', async () => {
    const wild = { candidates: { 'box.angularVelocity.z': [1e8, 0] }, samples: 2, ...FIXED_STEP };
    const cost = () => 5;
    const result = await push.evaluate({ ...wild, cost });
    expect([...result.failed]).toEqual([2, 0]);
    expect([...result.cvar]).toEqual([Infinity, 5]);
    expect(result.failures).toEqual({ [STATUSES[result.status[0]]]: 2 });
    expect(result.warnings).toEqual([expect.stringMatching(/2 of 4 rollouts failed.*count against/)]);
    const lenient = await push.evaluate({ ...wild, cost, failureCost: 1 });
    expect([[...lenient.mean], lenient.best]).toEqual([[5, 5], 1]);
    expect([...(await push.evaluate({ ...wild, cost, failureCost: 9 })).mean]).toEqual([9, 5]);
  });
});

const candidates = { 'box.mass': [0.2, 0.3] };

test.each([
  [{}, /options.candidates: this is missing/],
  [{ candidates: {} }, /there are no candidates/],
  [{ candidates: { 'box.mas': [1] } }, /no such parameter. Write "box.mass"/],
  [{ candidates: { 'box.mass': [1, -1] } }, /box.mass\[1\]: -1 is out of range/],
  [{ candidates: { 'box.mass': [1, Number.NaN] } }, /NaN is not a finite number/],
  [{ candidates: { 'box.mass': ['1 kg'] } }, /box.mass\[0\]: "1 kg" is not a number/],
  [
    {
      candidates: {
        'box.velocity': [
          [1, 2],
          [3, 4],
          [5, 6],
        ],
      },
    },
    /the shape 3 × 2. Give a row of 3/,
  ],
  [
    { candidates: { 'pusher.keyframes.position': withShape(new Float64Array(6), [1, 3, 2]) } },
    /the shape 1 × 3 × 2. Give a row of 2 × 3/,
  ],
  [{ candidates: { 'pusher.position.y': [0, 1] } }, /no effect. Give "pusher.keyframes.position"/],
  [{ candidates: { 'box.mass': [] } }, /there are no candidates/],
  [{ candidates: { 'box.velocity': [[1, 2, 3], [3]] } }, /not as long as the first/],
  [{ candidates: { ...candidates, duration: [1] } }, /duration: this has rows for 1 candidates/],
  [{ candidates: { ...candidates, 'box.density': [1, 2] } }, /is given as well/],
  [{ candidates: { 'box.velocity': [1, 0, 0], 'box.velocity.x': [1] } }, /appears twice/],
  [{ candidates: { 'box.orientation': [0, 0, 0, 0] } }, /quaternion is zero/],
  [{ candidates: { 'box.friction.mean': [0.3] } }, /cannot be shifted/],
  [
    {
      candidates: {
        'pusher.keyframes.time': [
          [0, 1],
          [1, 0.5],
        ],
      },
    },
    /candidates\[1\]: .*0.5 s is not after 1 s/,
  ],
  [{ candidates: [{}, { bodies: { bax: {} } }] }, /candidates\[1\]: .*no body "bax"/],
  [{ candidates, cost: { 'box.positon.x': {} } }, /options.cost.box.positon.x: .*Write "box.position.x"/],
  [{ candidates, cost: { far: { target: 1 } } }, /Give only a weight/],
  [{ candidates, cost: { 'box.tilt': { target: 0, below: 1 } } }, /a range is given too/],
  [{ candidates, cost: () => Number.NaN }, /returned NaN for candidate 0 and sample 0/],
  [{ candidates, every: 5 }, /only a running cost/],
  [{ candidates, keep: ['bax'] }, /no body or measure "bax"/],
  [{ candidates, samples: 1e9 }, /Give fewer candidates or samples/],
])('%j is refused', async (options, message) => {
  await expect(push.evaluate({ ...FIXED_STEP, ...options })).rejects.toThrow(message);
});

test('arrays count as they were at the call, also in changes', async () => {
  const [height, position] = [new Float64Array(1), new Float32Array(3)];
  const calls = [1, 2].map((value) =>
    push.evaluate({
      candidates: { 'box.position.z': height.fill(value), duration: 0 },
      changes: { bodies: { box: { position: position.fill(value) } } },
      samples: 1,
      ...FIXED_STEP,
    }),
  );
  expect((await Promise.all(calls)).map(({ bodies }) => [...bodies.box.position])).toEqual([
    [1, 1, 1],
    [2, 2, 2],
  ]);
});

test('a cancelled evaluation leaves the scene usable', async () => {
  const controller = new AbortController();
  const options = { candidates, samples: 64, keep: ['box'], ...FIXED_STEP };
  const cancelled = push.evaluate({
    ...options,
    samples: 4096,
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(cancelled).rejects.toThrow(/abort/);
  const { bodies, failures } = await push.evaluate(options);
  expect([Object.keys(bodies), failures]).toEqual([['box'], {}]);
});

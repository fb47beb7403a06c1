import { readFileSync } from 'node:fs';
import Papa from 'papaparse';
import { afterAll, describe, expect, test } from 'vitest';
import { normalQuantile } from '../../../engine/math/normal.ts';
import { slipFromGrip } from '../../../experiments/rare.ts';
import { grasp, prepareGrasp } from '../../../src/index.ts';
import { holds } from '../../sampling/limit-states.ts';
import { scratchFolder } from '../../scene/support.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from './support.ts';

const { path } = scratchFolder();
const { task, truth } = slipFromGrip(1e-3);
const slip = await prepareGrasp(task, ONE_THREAD);
afterAll(slip.dispose);
const [CENTRED, MISSING] = [task.grasps[0], fromAbove(0, 0.1)];

describe('every sample', () => {
  test('has the width, the clearance, the friction used and the force of the closed forms', async () => {
    const object = block({ friction: { min: 0.3, max: 0.6 } });
    const pulled = taskOf({
      object,
      gripper: { preset: 'panda', force: 10 },
      protocol: 'tug',
      grasps: [fromAbove(0.004)],
    });
    const { samples } = await grasp(pulled, {
      ...ONE_THREAD,
      samples: 4,
      stepCheck: false,
      keepSamples: true,
    });
    expect(samples).toHaveLength(4);
    for (const { inputs, closedWidth, clearance, frictionUsed, gripForce } of samples) {
      expect(closedWidth).toBeCloseTo(0.04, 3);
      expect(clearance).toBeCloseTo(0.016, 3);
      expect(frictionUsed).toBeCloseTo((0.2 * 9.81) / (2 * 10 * inputs['object.friction']), 2);
      expect(gripForce).toBeGreaterThan(19.5);
    }
  });

  test.each([{ samples: 20 }, { best: 1, samples: 40 }])(
    'comes once and in order, with %j, and is a row of CSV',
    async (options) => {
      const [samples, samplesOut] = [[], path('samples.csv')];
      const onSample = (sample) => samples.push(sample);
      const { grasps } = await slip.run({ ...options, grasps: [MISSING, CENTRED], onSample, samplesOut });
      for (const [i, { samples: count, probability }] of grasps.entries()) {
        const own = samples.filter(({ grasp }) => grasp === i);
        expect(own.map(({ index }) => index)).toEqual([...Array(count).keys()]);
        expect(own.filter(({ succeeded }) => succeeded).length / count).toBe(probability);
      }
      const { data } = Papa.parse(readFileSync(samplesOut, 'utf8').trim(), {
        header: true,
        dynamicTyping: true,
      });
      expect(
        data.map((row) => [row.grasp, row.sample, row.outcome, row.closedWidth, row['input.object.mass']]),
      ).toEqual(
        samples.map(({ grasp, index, outcome, closedWidth, inputs }) => [
          grasp,
          index,
          outcome,
          closedWidth,
          inputs['object.mass'],
        ]),
      );
      const { grasp, index: sample, inputs, inHand } = samples.at(-1);
      expect(
        await slip.run({ grasps: [MISSING, CENTRED], replay: { grasp, sample }, halvings: 0 }),
      ).toMatchObject({ inputs, inHand });
    },
  );
});

test('each grasp stops at the tolerance by itself', async () => {
  const changes = { gripper: { force: 5.5 } };
  const { grasps, warnings } = await slip.run({
    grasps: [MISSING, CENTRED],
    changes,
    tolerance: 0.05,
    stepCheck: false,
  });
  for (const { interval } of grasps) expect(interval[1] - interval[0]).toBeLessThanOrEqual(0.1);
  expect(grasps[0].samples).toBe(64);
  expect(grasps[1].samples).toBeGreaterThan(64);
  expect(warnings).toEqual([]);
  const cut = await slip.run({ changes, tolerance: 0.01, samples: 70, stepCheck: false });
  expect(cut).toMatchObject({
    grasps: [{ samples: 70 }],
    warnings: [expect.stringContaining('above the tolerance')],
  });
});

test('a rare failure has the probability of the closed form, and its likeliest world replays', async () => {
  const { grasps, best } = await slip.run({
    grasps: [MISSING, CENTRED],
    method: 'subset',
    best: 1,
    samples: 1000,
  });
  const { failure, probability } = grasps[1];
  expect([best, grasps[0].failure]).toEqual([[1], undefined]);
  expect(holds(failure, truth)).toBe(true);
  expect(probability).toBe(1 - failure.probability);
  const { sigmas, inputs, distance } = failure.likeliest;
  expect(distance).toBeCloseTo(-normalQuantile(truth), 1);
  const replayed = await slip.run({ replay: { grasp: 0, sigmas }, halvings: failure.halvings });
  expect(replayed).toMatchObject({ outcome: 'dropped', inputs });
});

test('the largest spread of friction is that of the closed form', async () => {
  const { grasps } = await slip.run({
    maxSd: 'object.friction',
    probability: 0.9,
    samples: 400,
    stepCheck: false,
  });
  const spread = (Math.hypot(0.1, 0.2) * normalQuantile(truth)) / normalQuantile(0.1);
  expect(holds(grasps[0].maxSd, Math.sqrt(spread ** 2 - 0.1 ** 2) / 0.2)).toBe(true);
});

describe('refinement', () => {
  const options = { refine: true, samples: 64, stepCheck: false };

  test('moves a grasp from the edge of a block towards its middle, in the frame that it was given in', async () => {
    const changes = { object: { position: { mean: [0.3, 0, 0], sd: [0, 0.003, 0] } } };
    const given = { ...CENTRED, ...fromAbove(0, 0.02) };
    const { refined } = (await slip.run({ ...options, changes, grasps: [given] })).grasps[0];
    expect(refined.gainInterval[0]).toBeGreaterThan(0);
    const again = await slip.run({
      changes,
      grasps: [refined.grasp],
      samples: 64,
      seed: 5,
      stepCheck: false,
    });
    expect(again.grasps[0].probability).toBeGreaterThan(refined.before.interval[1]);
  });

  test('moves a waypoint to where the object is wanted', async () => {
    const placing = {
      ...task,
      protocol: { approach: 0, waypoints: [{ time: 0.3, position: [0, 0, 0.02] }] },
      success: { 'object.position.z': { above: 0.024, below: 0.034 } },
    };
    const { refined } = (await grasp(placing, { ...ONE_THREAD, ...options, waypoint: 0 })).grasps[0];
    expect([refined.before.probability, refined.probability]).toEqual([0, expect.closeTo(1, 1)]);
    expect(Math.abs(refined.grasp.waypoints[0].position[2] - 0.029)).toBeLessThan(0.005);
  });
});

test.each([
  [{ method: 'mixture', keepSamples: true }, /options.keepSamples.*no samples/s],
  [{ method: 'subset', tolerance: 0.1 }, /options.tolerance.*subset/s],
  [{ tolerance: 0.1, shard: '0/2' }, /options.tolerance.*shards/s],
  [{ waypoint: 0 }, /goes with refine/],
  [{ refine: true, waypoint: 1 }, /no waypoint 1/],
  [{ maxSd: 'object.fricton', probability: 0.9 }, /Write "object.friction"/],
  [{ replay: { grasp: 0, sigmas: { friction: 1 } } }, /no uncertain input "friction"/],
  [{ replay: { grasp: 0 } }, /either sample or sigmas/],
  [{ out: path('same.csv'), samplesOut: path('same.csv') }, /another use/],
])('%j is refused', (options, message) => expect(slip.run(options)).rejects.toThrow(message));

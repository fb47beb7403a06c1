import { readFileSync } from 'node:fs';
import Papa from 'papaparse';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { normalCdf } from '../../../engine/math/normal.ts';
import { grasp, InputError, prepareGrasp } from '../../../src/index.ts';
import { cubeMesh, range, scratchFolder } from '../../scene/support.ts';
import { box, expectWithin, G, turn } from '../../support/scenes.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from './support.ts';

const { path, write } = scratchFolder();

/** With no table. The hand starts 20 mm clear of the block on each side, and collides from 1 mm inside it. */
const TASK = taskOf({ protocol: 'tug', object: block({ mass: 0.05 }) });
const offCentre = (sd) => ({ object: { position: { sd: [sd, 0, 0] } } });
const chanceOfHolding = (x, sd) => normalCdf((0.021 - x) / sd) - normalCdf((-0.021 - x) / sd);

let prepared = {};
beforeAll(async () => {
  prepared = await prepareGrasp(TASK, ONE_THREAD);
});
afterAll(() => prepared.dispose());

describe('probabilities', () => {
  test('of 0 and 1 still have width', async () => {
    const { grasps, defaults } = await prepared.run({
      grasps: [fromAbove(), fromAbove(0, 0.05)],
      samples: 16,
    });
    expect(grasps).toMatchObject([
      { probability: 1, interval: [expect.closeTo(0.81, 2), 1], rank: 1 },
      { probability: 0, interval: [0, expect.closeTo(0.19, 2)], inHand: null, outcomes: { missed: 1 } },
    ]);
    expect(defaults.join()).toMatch(/panda.*30 N.*Nothing is uncertain/);
  });

  test('leave out samples that fail, and widen to cover them', async () => {
    const changes = { object: { angularVelocity: [0, 0, { median: 1, logSd: 30 }] } };
    const { grasps, failed, warnings } = await prepared.run({ changes, samples: 16, grasps: [fromAbove(1)] });
    expect(failed).toBeGreaterThan(2);
    expect(grasps[0]).toMatchObject({ samples: 16, failed, probability: 0, outcomes: { missed: 1 } });
    expect(grasps[0].interval[1]).toBeGreaterThan(failed / 16);
    expect(warnings).toContainEqual(expect.stringMatching(/of 16 rollouts failed \(too-fast\)/));
  });

  test('come from the mixture too, in few rollouts', async () => {
    const offsets = [0, 0.015, 0.02, 0.026];
    const changes = { ...offCentre(0.004), handError: { position: { sd: 0.003 } } };
    const { grasps, best, rollouts } = await prepared.run({
      method: 'mixture',
      changes,
      grasps: offsets.map((x) => fromAbove(x)),
    });
    expectWithin(
      grasps.map(({ probability }) => probability),
      offsets.map((x) => chanceOfHolding(x, 0.005)),
      0.05,
    );
    for (const [i, { interval }] of grasps.entries()) {
      expect(interval[0]).toBeLessThan(chanceOfHolding(offsets[i], 0.005));
      expect(interval[1]).toBeGreaterThan(chanceOfHolding(offsets[i], 0.005));
    }
    expect(best).toEqual([0, 1, 2, 3]);
    expect(rollouts).toBeLessThanOrEqual(4 * 44);
    expectWithin(Math.sqrt(grasps[0].inHand.position.covariance[1][1]), 0.003, 2e-4);
  });
});

describe('the pose in the hand', () => {
  const sdsOf = ({ covariance }) => covariance.map((row, i) => Math.sqrt(row[i]));

  test('loses its spread along the closing axis, and keeps the rest', async () => {
    const changes = { object: { position: { sd: [0.003, 0.002, 0.001] } } };
    const [{ inHand }] = (await prepared.run({ changes, samples: 256 })).grasps;
    expectWithin(inHand.position.mean, [0, 0, 0.1034], 1e-4);
    expectWithin(sdsOf(inHand.position), [0, 0.002, 0.001], 1e-4);
  });

  test('is the same for a covariance as ROS and as GTSAM state it', async () => {
    const covarianceAt = (i) => range(36).map((k) => (k === 7 * i ? 0.003 ** 2 : 0));
    const orientation = turn(0, 0, Math.PI / 2);
    for (const [convention, axis] of [
      ['ros', 1],
      ['gtsam', 3],
    ]) {
      const changes = { object: { pose: { orientation, covariance: covarianceAt(axis), convention } } };
      const [{ inHand }] = (await prepared.run({ changes, frame: 'world', samples: 128 })).grasps;
      expectWithin(sdsOf(inHand.position), [0, 0.003, 0], 2e-4);
    }
  });
});

test('particles are drawn by weight, from a list or a file, and rest on the table', async () => {
  const particles = [
    { position: [0, 0, 1], weight: 3 },
    { position: [0, 0.2, 1] },
    { position: [9, 9, 9], weight: 0 },
  ];
  const file = write('particles.csv', 'x,y,z,qw,qx,qy,qz,weight\n0,0,1,1,0,0,0,0.75\n0,0.2,1,1,0,0,0,0.25\n');
  for (const given of [particles, { file }]) {
    const task = taskOf({
      object: block({ particles: given }),
      frame: 'world',
      grasps: [fromAbove(0, 0, 1)],
    });
    const { grasps, warnings } = await grasp(task, { ...ONE_THREAD, samples: 64 });
    expect(grasps[0].outcomes).toMatchObject({ held: 0.75, missed: 0.25 });
    expect(warnings).toEqual([]);
  }
});

test('Sobol indices are those of the closed form', async () => {
  // It holds if both of two independent things go well, with probabilities p and q.
  const [p, q] = [chanceOfHolding(0.021, 0.004), 0.8];
  const limit = (2 * 0.5 * 30) / G;
  const changes = {
    object: {
      ...offCentre(0.004).object,
      mass: { min: 0.02, max: 0.02 + (1.01 * limit - 0.02) / q },
      restitution: { min: 0, max: 0.01 },
    },
  };
  const [{ sensitivity }] = (
    await prepared.run({ grasps: [fromAbove(0.021)], changes, samples: 512, sensitivity: true })
  ).grasps;
  const variance = p * q * (1 - p * q);
  expect(sensitivity.map(({ input }) => input)).toEqual([
    'object.position',
    'object.mass',
    'object.restitution',
  ]);
  expectWithin(
    sensitivity.map(({ first, total }) => [first, total]),
    [
      [q * q * p * (1 - p), q * p * (1 - p)],
      [p * p * q * (1 - q), p * q * (1 - q)],
      [0, 0],
    ].map((row) => row.map((part) => part / variance)),
    0.08,
  );
});

describe('a race', () => {
  const offsets = [0.03, 0.021, 0.012, 0.026, 0.002, 0.018];
  const query = { grasps: offsets.map((x) => fromAbove(x)), changes: offCentre(0.006) };

  test('finds the best in order, for less than an even split', async () => {
    const { best, grasps, rollouts, settled } = await prepared.run({ ...query, best: 2, samples: 512 });
    expect({ best, settled }).toEqual({ best: [4, 2], settled: true });
    expect(rollouts).toBeLessThan((6 * 512) / 3);
    expect(grasps[0].samples).toBeLessThan(grasps[4].samples);
  });

  test.each([1, undefined])('or an even split (best: %s) ends at its time limit', async (best) => {
    const grasps = [fromAbove(0.02), fromAbove(-0.02)];
    const found = await prepared.run({ ...query, grasps, best, samples: 1e8, timeLimit: 0.05 });
    expect(found.rollouts).toBeLessThan(10_000);
    expect(found.settled).not.toBe(true);
  });
});

describe('a prepared task', () => {
  test('answers concurrent queries as separate calls do, on any number of threads', async () => {
    const queries = [0.01, 0.02].map((x) => ({
      grasps: [fromAbove(x)],
      changes: offCentre(0.005),
      samples: 21,
    }));
    const together = await Promise.all(queries.map((query) => prepared.run(query)));
    expect((await grasp(TASK, { ...queries[1], threads: 2 })).grasps).toEqual(together[1].grasps);
  });

  test('cancels one query and carries on', async () => {
    const controller = new AbortController();
    const long = prepared.run({
      samples: 1e8,
      signal: controller.signal,
      onProgress: () => controller.abort(new Error('enough')),
    });
    await expect(long).rejects.toThrow('enough');
    expect((await prepared.run({ samples: 1 })).grasps[0].probability).toBe(1);
  });

  test('writes CSV and JSON, in which names stay text', async () => {
    const result = await prepared.run({
      grasps: [fromAbove(), fromAbove(0.03)],
      samples: 2,
      out: path('out.csv'),
    });
    const { data } = Papa.parse(readFileSync(path('out.csv'), 'utf8').trim(), {
      header: true,
      dynamicTyping: true,
    });
    expect(data).toMatchObject([
      { grasp: 0, held: 1, low: result.grasps[0].interval[0] },
      { collided: 1, 'inHand.position.x': null },
    ]);
    const written = await prepared.run({ samples: 1, out: path('out.json') });
    expect(JSON.parse(readFileSync(path('out.json'), 'utf8'))).toEqual(JSON.parse(JSON.stringify(written)));

    const surroundings = [{ name: '=1+1', shape: box(0.01), position: [1, 0, 0], motion: 'fixed' }];
    await grasp({ ...TASK, surroundings }, { replay: { grasp: 0, sample: 0 }, out: path('replay.csv') });
    expect(readFileSync(path('replay.csv'), 'utf8')).toMatch(
      /^time,phase,hand\.position\.x.*,'=1\+1\.position\.x/,
    );
  });
});

test('a 30-unit cube gets a warning that suggests millimetres', async () => {
  const { warnings } = await grasp(taskOf({ object: { shape: cubeMesh(30) } }), {
    ...ONE_THREAD,
    samples: 1,
  });
  expect(warnings).toContainEqual(expect.stringMatching(/object\.shape: .*units: mm/));
});

test.each([
  [{ version: 2 }, {}, /version: .*Upgrade/],
  [{ griper: 'panda' }, {}, /griper: .*"gripper"/],
  [{ gripper: 'robotiq' }, {}, /gripper: .*robotiq-2f85/],
  [{ gripper: { stroke: -1 } }, {}, /gripper\.stroke: .*positive/],
  [{ gripper: { force: '3 m' } }, {}, /gripper\.force/],
  [{ gripper: { speed: 1e-12 } }, {}, /protocol: this takes over/],
  [{ object: block({ mass: -1 }) }, {}, /object\.mass/],
  [{ object: { shape: { type: 'plane' } } }, {}, /plane cannot be grasped/],
  [{ object: { shape: { type: 'mesh', file: 'absent.obj' } } }, {}, /object\.shape: .*absent\.obj/],
  [{ object: block({ particles: [{}], position: [0, 0, 0] }) }, {}, /both particles and position/],
  [{ object: block({ particles: [{ weight: 0 }] }) }, {}, /add up to 0/],
  [{ surroundings: [{ name: 'hand', shape: box(1) }] }, {}, /surroundings\[0\]\.name: this name is taken/],
  [{ protocol: { waypoints: [{ time: 1 }, { time: 1 }] } }, {}, /waypoints\[1\]\.time/],
  [{ grasps: undefined }, {}, /grasps: this is missing/],
  [{ grasps: [] }, {}, /grasps: /],
  [{ grasps: [{ orientation: [0, 1, 0, 0] }] }, {}, /grasps\[0\]\.orientation: .*named parts/],
  [{ grasps: { file: 'absent.npy' } }, {}, /absent\.npy.*no such file/],
  [{}, { best: 0 }, /options\.best/],
  [{}, { method: 'linearized' }, /options\.method/],
  [{}, { replay: { grasp: 1, sample: 0 } }, /there is no grasp 1/],
  [{}, { changes: { gripper: { stroke: 1 } } }, /changes\.gripper\.stroke/],
])('bad input %j %j is named', async (changes, options, message) => {
  const error = await grasp(taskOf(changes), { ...ONE_THREAD, ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

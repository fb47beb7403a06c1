import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { normalCdf, normalDensity } from '../../engine/math/normal.ts';
import { thinned } from '../../sampling/posterior/weights.ts';
import { prepare } from '../../src/index.ts';
import { expectWithin, sphere, turn } from '../support/scenes.ts';

/** It ends at x + v, whose variance is 0.3² + 0.4² = 0.5². */
const DRIFT = {
  duration: 1,
  timestep: 0.25,
  gravity: [0, 0, 0],
  bodies: [
    {
      name: 'ball',
      shape: sphere(0.1),
      position: { sd: [0.3, 0, 0] },
      velocity: { mean: [1, 0, 0], sd: [0.4, 0, 0] },
      orientation: { sd: [0, 0, 0.2] },
    },
  ],
  events: { far: { 'ball.position.x': { above: 1.5 } } },
};

const drift = await prepare(DRIFT, { backend: 'cpu', threads: 1 });
afterAll(() => drift.dispose());
const given = (observe, more = {}) => drift.run({ observe, stepCheck: false, ...more });
const AT = { 'ball.position.x': { value: 1.6, sd: 0.2 } };
const momentsOf = ({ mean, sd }) => [mean, sd];
const folder = mkdtempSync(join(tmpdir(), 'galton-posterior-'));

describe('a posterior', async () => {
  const result = await given(AT, { samples: 4096 });
  const { posterior } = result;
  const variance = 0.25 + 0.04;
  const end = [1 + (0.6 * 0.25) / variance, Math.sqrt((0.25 * 0.04) / variance)];

  test("is the Kalman filter's where all is linear and Gaussian", () => {
    const updated = (mean, own) => [mean + (0.6 * own) / variance, Math.sqrt(own - own ** 2 / variance)];
    expectWithin(momentsOf(posterior.inputs['ball.velocity.x']), updated(1, 0.16), 0.005);
    expectWithin(momentsOf(posterior.inputs['ball.position.x']), updated(0, 0.09), 0.005);
    const { mean, covariance } = posterior.bodies.ball.position;
    expectWithin([mean[0], Math.sqrt(covariance[0][0])], end, 0.003);
    const [low, high] = posterior.events.far.interval;
    expect(high - low).toBeLessThan(0.06);
    expectWithin(normalCdf((end[0] - 1.5) / end[1]), (low + high) / 2, (high - low) / 2);
    expectWithin(
      posterior.logEvidence,
      Math.log(normalDensity(0.6 / variance ** 0.5) / variance ** 0.5),
      0.01,
    );
  });

  test('has the effective size of Gaussian weights, and leaves the prior as it was', () => {
    const meanOfPower = (power) =>
      Math.exp(-0.18 / (0.25 + 0.04 / power)) / Math.sqrt(1 + (0.25 * power) / 0.04);
    expectWithin(posterior.effectiveSamples / 4096, meanOfPower(1) ** 2 / meanOfPower(2), 0.005);
    expectWithin([result.events.far.probability, posterior.events.far.prior], [0.1587, 0.1587], 0.005);
    expectWithin(momentsOf(posterior.inputs['ball.velocity.x'].prior), [1, 0.4], 0.003);
  });

  test('starts a run from the same start, and one from its end', async () => {
    const from = async (empirical) =>
      (await drift.run({ changes: { empirical }, stepCheck: false })).bodies.ball.position.mean[0];
    expectWithin(await from(posterior.empirical), end[0], 0.02);
    expectWithin(await from(posterior.next), end[0] + posterior.inputs['ball.velocity.x'].mean, 0.03);
  });

  test('after two readings in turn is that of both at once', async () => {
    const posteriorOut = join(folder, 'first.csv');
    await given(AT, { samples: 512, posteriorOut });
    const speed = { 'input.ball.velocity.x': { value: 1, sd: 0.3 } };
    const [both, inTurn] = [
      await given({ ...AT, ...speed }, { samples: 512 }),
      await given(speed, { inputs: posteriorOut }),
    ];
    const [a, b] = [both, inTurn].map((own) => momentsOf(own.posterior.inputs['ball.position.x']));
    expectWithin(a, b, 1e-5);
  });
});

test('an event truncates the prior, and a doubtful one reweights it', async () => {
  const tail = normalCdf(-1);
  const { posterior: certain } = await given({ far: true });
  expectWithin(certain.bodies.ball.position.mean[0], 1 + (0.5 * normalDensity(1)) / tail, 0.02);
  expect(certain.events.far.probability).toBe(1);
  const { posterior: doubtful } = await given({ far: { value: true, error: 0.1 } });
  expectWithin(doubtful.events.far.probability, (0.9 * tail) / (0.9 * tail + 0.1 * (1 - tail)), 0.02);
});

test('a doubtful event may be wrong, if the readings rule it out', async () => {
  const near = { 'ball.position.x': { value: 0.8, sd: 0.1 } };
  const { posterior, warnings } = await given({ ...near, far: { value: true, error: 0.1 } });
  expect([posterior.events.far.probability, posterior.nearest.unmet]).toEqual([
    expect.closeTo(0, 6),
    ['far'],
  ]);
  expect(warnings).toEqual([expect.stringMatching(/takes far to be wrong/)]);
  const sure = await given({ ...near, far: { value: true, error: 1e-4 } }, { samples: 256 });
  expect(sure.posterior.explained).toBe(false);
});

test('an orientation is read by its rotation vector, whatever the sign of its quaternion', async () => {
  const { w, z } = turn(0, 0, 0.2);
  const { posterior } = await given({ 'ball.orientation': { value: { w: -w, x: 0, y: 0, z: -z }, sd: 0.2 } });
  expectWithin(momentsOf(posterior.inputs['ball.rotation.z']), [0.1, 0.2 / Math.SQRT2], 0.003);
});

test('samples are doubled until a sharp reading leaves enough of them', async () => {
  const { samples, posterior, warnings } = await given({ 'ball.position.x': { value: 1, sd: 0.01 } });
  // The effective share is √2 × 0.01 / 0.5.
  expect([samples, posterior.effectiveSamples > 100, warnings]).toEqual([4096, true, []]);
  const few = await given({ 'ball.position.x': { value: 1, sd: 0.01 } }, { samples: 256 });
  expect(few.warnings).toEqual([expect.stringMatching(/only \d\.\d effective samples of 256/)]);
});

test.each([
  [{ 'ball.position.x': { value: 4, sd: 0.1 } }, /ball.position.x is \d+\.\d standard deviations below/],
  [{ 'ball.position.y': { above: 1 } }, /contradicts ball.position.y/],
  [{ ...AT, 'ball.position.z': { value: '5 mm', sd: '1 mm' } }, /ball.position.z is 5.0 standard/],
])('%j is reported as unexplained, and leaves an older file as it is', async (observe, message) => {
  const { posterior, warnings } = await given(observe, { samples: 256 });
  expect(Object.keys(posterior)).toEqual(['explained', 'effectiveSamples', 'nearest']);
  expect([posterior.explained, warnings]).toEqual([false, [expect.stringMatching(message)]]);
  const nextOut = join(folder, 'older.csv');
  writeFileSync(nextOut, 'older');
  await expect(given(observe, { samples: 16, nextOut })).rejects.toThrow(/no sample explains/);
  expect(readFileSync(nextOut, 'utf8')).toBe('older');
});

test('a systematic resample keeps the weighted mean', () => {
  const all = Array.from({ length: 10_000 }, (_, index) => ({ index, weight: index }));
  const rows = thinned(all, 100);
  expect(rows.length).toBeLessThanOrEqual(100);
  expectWithin(
    rows.reduce((sum, { index, weight }) => sum + index * weight, 0),
    20_000 / 3,
    5,
  );
});

test.each([
  [{ observe: {} }, /no observation/],
  [{ observe: { 'ball.position.x': 1 } }, /with its noise/],
  [{ observe: { 'ball.position.x': { value: 1 } } }, /observe.ball.position.x/],
  [{ observe: { 'ball.position.x': { value: 1, sd: 0 } } }, /ball.position.x.sd/],
  [{ observe: { 'ball.position.x': { value: '1 kg', sd: 1 } } }, /ball.position.x.value/],
  [{ observe: { 'ball.postion.x': { value: 1, sd: 1 } } }, /ball.position.x/],
  [{ observe: { 'input.ball.mas': { value: 1, sd: 1 } } }, /input.ball.mass/],
  [{ observe: { 'ball.orientation': { value: [0, 0, 1], sd: 1 } } }, /no quaternion/],
  [{ observe: { 'input.ball.mass': { above: 1 } } }, /only a reading/],
  [{ observe: { far: { above: 1 } } }, /this is an event/],
  [{ observe: { fra: true } }, /Use one of far/],
  [{ observe: AT, method: 'mixture' }, /options.observe/],
  [{ observe: AT, method: 'subset' }, /options.observe/],
  [{ observe: AT, tolerance: 0.01 }, /options.tolerance/],
  [{ observe: AT, samples: 1e6 }, /at most 262144/],
  [{ nextOut: 'next.csv' }, /goes with observe/],
])('%j is refused', (options, message) => expect(drift.run(options)).rejects.toThrow(message));

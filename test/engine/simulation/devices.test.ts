/** How `auto` takes up a GPU and drops it. The devices are fakes, on a clock that runs by their work. */
import { randomUUID } from 'node:crypto';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { BackendError } from '../../../engine/errors.ts';
import { agree } from '../../../engine/simulation/benchmark.ts';
import { Devices } from '../../../engine/simulation/devices.ts';

const range = (length) => Array.from({ length }, (_, i) => i);

afterEach(() => vi.restoreAllMocks());

/** The CPU takes 1 ms for a world. The GPU takes `latency` ms for any batch, or `each` for a world if that is more. */
function machine({ each = 0.1, latency = 50, bias = 0, samples = 1e6, identity = randomUUID() } = {}) {
  const state = { now: 0, opened: 0, disposed: 0, failure: undefined, isSound: true };
  vi.spyOn(performance, 'now').mockImplementation(() => state.now);
  const gpu = { backend: 'gpu', adapter: 'fake', runner: { dispose: async () => state.disposed++ } };
  const open = async () => ++state.opened && gpu;
  const cpu = {
    backend: 'cpu',
    runner: { dispose() {} },
    candidate: { adapter: 'fake', identity, samples, open },
  };
  async function run({ backend }, worlds) {
    if (backend === 'gpu' && state.failure) throw state.failure;
    state.now += backend === 'gpu' ? Math.max(latency, each * worlds.length) : worlds.length;
    return worlds.map((world) => ({ world, backend }));
  }
  const workload = (worlds) => ({
    ...{ worlds, most: 8192, kind: 'test', run },
    ends: async ({ backend }) =>
      worlds.map((world) => [state.isSound ? Math.sin(world) + (backend === 'gpu' ? bias : 0) : Number.NaN]),
  });
  const devices = new Devices(cpu, { worlds: 32, seconds: 20 });
  /** How many of a batch's worlds the GPU took. */
  async function share(count) {
    const results = await devices.share(range(count), { run, workload });
    expect(results.map(({ world }) => world)).toEqual(range(count));
    return results.filter(({ backend }) => backend === 'gpu').length;
  }
  return { state, devices, share, use: devices.watch() };
}

test('a faster GPU joins once the job has proved long, and shares large batches by the rates', async () => {
  const { use, share } = machine();
  expect([await share(2000), use.backend]).toEqual([0, 'cpu']);
  expect(await share(11_001)).toBeCloseTo(10_001, -1);
  expect(use).toMatchObject({
    backend: 'gpu',
    adapter: 'fake',
    warnings: [expect.stringMatching(/both backends/)],
  });
  // The CPU finishes these before the GPU would answer.
  expect(await share(40)).toBe(0);
});

test('a short job never opens it', async () => {
  const { state, share } = machine({ samples: 10_000 });
  for (const _ of range(5)) expect(await share(2000)).toBe(0);
  expect(state.opened).toBe(0);
});

test('a slower one is left, and not opened again for that kind of job', async () => {
  const identity = randomUUID();
  for (const opened of [1, 0]) {
    const { state, use, share } = machine({ each: 2, identity });
    expect([await share(2000), await share(2000)]).toEqual([0, 0]);
    expect(state).toMatchObject({ opened, disposed: opened });
    expect(use).toMatchObject({ backend: 'cpu', warnings: [] });
  }
});

test('a wrong one is left with a warning', async () => {
  const { use, share } = machine({ bias: 0.1 });
  expect([await share(2000), await share(2000)]).toEqual([0, 0]);
  expect(use.warnings).toEqual([expect.stringMatching(/fake gave other results than the CPU/)]);
});

test('after a failure the CPU runs its worlds, and a cancellation is none', async () => {
  const { state, devices, use, share } = machine();
  await share(2000);
  await share(2000);
  state.failure = new Error('cancelled');
  await expect(share(2000)).rejects.toThrow('cancelled');
  expect(devices.main.backend).toBe('gpu');
  state.failure = new BackendError('The GPU melted. Use the cpu backend.');
  expect([await share(2000), devices.main.backend, state.disposed]).toEqual([0, 'cpu', 1]);
  expect(use.warnings[0]).toBe('The GPU melted. The CPU took over, and no sample was lost.');
});

test('a query hears only of the devices and the failures of its own worlds', async () => {
  const { state, devices, share } = machine();
  await share(2000);
  await share(2000);
  const small = devices.watch();
  await share(40);
  expect(small).toMatchObject({ backend: 'cpu', adapter: undefined, warnings: [] });
  const failing = devices.watch();
  state.failure = new BackendError('The GPU melted.');
  await share(2000);
  expect(failing).toMatchObject({ backend: 'cpu', warnings: [expect.stringMatching(/melted/)] });
  const later = devices.watch();
  await share(2000);
  expect(later).toMatchObject({ backend: 'cpu', adapter: undefined, warnings: [] });
});

test('worlds that fail on the CPU too give no verdict, and later ones do', async () => {
  const { state, use, share } = machine();
  state.isSound = false;
  expect([await share(2000), await share(2000), state.opened, use.warnings]).toEqual([0, 0, 0, []]);
  state.isSound = true;
  await share(2000);
  expect(await share(2000)).toBeGreaterThan(1000);
});

describe('two runs', () => {
  const scattered = (phase, scale = 1) => range(32).map((i) => [scale * Math.sin(phase * i * i), 5]);

  test('agree though chaos has made them independent, or a few worlds have failed', () => {
    expect(agree(scattered(1), scattered(2))).toBe(true);
    expect(agree(scattered(1), scattered(1).with(3, [Number.NaN, 5]))).toBe(true);
  });

  test.each([
    ['a bias', scattered(1).map(([x]) => [x, 4.8])],
    ['far more scatter', scattered(2, 10)],
    ['zeros', range(32).map(() => [0, 0])],
    ['many failures', scattered(1).fill([Number.NaN, 5], 20)],
  ])('disagree by %s', (_, found) => expect(agree(scattered(1), found)).toBe(false));
});

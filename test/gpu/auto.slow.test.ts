/** `auto` and a queue's worker from end to end, on the software adapter in the guise of hardware. */
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import * as benchmarks from '../../engine/simulation/benchmark.ts';
import { BatchSizer } from '../../engine/simulation/pipeline.ts';
import { prepare, run } from '../../src/index.ts';
import { runWorker } from '../../src/remote/worker.node.ts';
import { SAMPLES_FOR_GPU } from '../../src/run/backend.ts';
import { hasAdapter } from '../support/backends.ts';
import { hasRedis, startRedis, stopAll } from '../support/redis.ts';
import { dropping, intercept, mockGpu, rewritingShaders, SAND, THROWN, withMemory } from './support.ts';

const MANY = { samples: SAMPLES_FOR_GPU, stepCheck: false };
const TAKEN_OVER = /The CPU took over, and no sample was lost/;

/** Runs the benchmark, and then has the GPU win it, as a software adapter would not. */
function favourGpu() {
  const { benchmark } = benchmarks;
  vi.spyOn(benchmarks, 'benchmark').mockImplementation(async (cpu, openGpu, workload) => {
    const { agrees } = await benchmark(cpu, openGpu, { ...workload, most: workload.worlds.length });
    return { agrees, speedup: agrees ? 1 : 0, batch: 64, breakEven: 1 };
  });
}

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasAdapter)('auto', async () => {
  const onCpu = await run(THROWN, { ...MANY, backend: 'cpu' });

  test.each([
    [
      'refuses a device',
      () => {
        throw new DOMException('no devices left', 'OperationError');
      },
      /refused a device.*The CPU took over/,
    ],
    ['has no memory', withMemory(100), /out of memory.*The CPU took over/],
    ['drops every submission', dropping(() => true), /lost 3 times.*The CPU took over/],
    ['is lost at once', (device) => device.destroy(), TAKEN_OVER],
    ['cannot compile', rewritingShaders((code) => `${code} !`), TAKEN_OVER],
    [
      'miscalculates',
      rewritingShaders((code) => code.replace(/(= v\d+) \* (v\d+;)/g, '$1 * 0.9 * $2')),
      /other results/,
    ],
  ])("gives the CPU's samples and a warning if the adapter %s", async (_, tamper, warning) => {
    await mockGpu(tamper);
    const { backend, bodies, samples, failed, warnings } = await run(THROWN, MANY);
    expect([backend, samples, failed, bodies]).toEqual(['cpu', MANY.samples, 0, onCpu.bodies]);
    expect(warnings).toContainEqual(expect.stringMatching(warning));
  });

  test('remembers a verdict for the adapter', async () => {
    const wrong = rewritingShaders((code) => code.replace(/(= v\d+) \* (v\d+;)/g, '$1 * 0.9 * $2'));
    const mock = await mockGpu(wrong);
    for (const _ of [1, 2])
      expect((await run(THROWN, MANY)).warnings).toEqual([expect.stringMatching(/other results/)]);
    expect(mock.devices).toBe(1);
  });

  test("uses both, and loses no sample when the GPU fails in the middle of a run, and the next run is the CPU's", async () => {
    let isBroken = false;
    const { name } = await mockGpu(dropping(() => isBroken));
    favourGpu();
    const onProgress = ({ completed }) => {
      isBroken = completed > 4096;
    };
    const { next } = BatchSizer.prototype;
    vi.spyOn(BatchSizer.prototype, 'next').mockImplementation(function (...args) {
      return Math.min(1024, next.apply(this, args));
    });
    const prepared = await prepare(THROWN, { samples: MANY.samples });
    const result = await prepared.run({ ...MANY, onProgress });
    const later = await prepared.run(MANY).finally(prepared.dispose);
    expect([later.backend, later.adapter, later.warnings]).toEqual(['cpu', undefined, []]);
    expect(later.bodies).toEqual(onCpu.bodies);
    expect(result).toMatchObject({ backend: 'gpu', adapter: name, samples: MANY.samples, failed: 0 });
    expect(result.bodies.ball.position.mean[0]).toBeCloseTo(onCpu.bodies.ball.position.mean[0], 5);
    expect(result.warnings).toEqual(
      [/lost a batch/, TAKEN_OVER, /both backends/].map((text) => expect.stringMatching(text)),
    );
  });

  test('checks grains on their first steps, with shaders that compile side by side', async () => {
    let [compiling, most] = [0, 0];
    await mockGpu((device) => {
      device.createComputePipeline = () => expect.unreachable('it would block the thread');
      intercept(device, 'createComputePipelineAsync', (create, descriptor) => {
        most = Math.max(most, ++compiling);
        return create(descriptor).finally(() => compiling--);
      });
    });
    favourGpu();
    const options = { samples: 256, stepCheck: false };
    const [shared, alone] = [await run(SAND, options), await run(SAND, { ...options, backend: 'cpu' })];
    expect([shared.backend, shared.failed]).toEqual(['gpu', 0]);
    expect(shared.measures['sand.center.z'].mean).toBeCloseTo(alone.measures['sand.center.z'].mean, 5);
    expect(most).toBeGreaterThan(1);
  });
});

test.runIf(hasAdapter)("Dawn's errors stay off standard output, and the process ends by itself", () => {
  const script = `
    import { run } from './src/index.ts';
    const { globals } = await import('webgpu');
    const { prototype } = globals.GPUQueue;
    const scene = ${JSON.stringify(THROWN)};
    await run(scene, { backend: 'gpu' });
    const { writeBuffer } = prototype;
    prototype.writeBuffer = function (buffer, offset, data) { writeBuffer.call(this, buffer, offset + 2 ** 20, data); };
    await run(scene, { backend: 'gpu' }).catch(({ message }) => console.error(message));`;
  const args = ['--import', 'tsx', '--input-type', 'module', '--eval', script];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    timeout: 100_000,
  });
  expect([status, stdout]).toEqual([0, '']);
  expect(stderr).toMatch(/The GPU refused the work/);
});

test.runIf(hasAdapter && hasRedis())(
  "a GPU worker's jobs grow, though one world takes it over a second",
  async () => {
    await mockGpu((device) => {
      let isNew = false;
      intercept(device, 'createBindGroup', (create, descriptor) => {
        isNew = true;
        return create(descriptor);
      });
      intercept(device, 'popErrorScope', (pop) => {
        const delay = isNew ? 1100 : 0;
        isNew = false;
        return pop().finally(() => sleep(delay));
      });
    });
    const [redis, stop, sizes] = [await startRedis(), new AbortController(), []];
    const log = (line) => /^\d+ rollouts/.test(line) && sizes.push(Number.parseInt(line, 10));
    const worker = runWorker({ queue: redis.url, backend: 'gpu', signal: stop.signal, log });
    try {
      const result = await run(THROWN, { samples: 2000, stepCheck: false, queue: redis.url });
      expect(result).toMatchObject({ backend: 'gpu', samples: 2000 });
      expect(sizes.length).toBeLessThan(8);
    } finally {
      stop.abort();
      await worker;
      redis.client.disconnect();
      await stopAll();
    }
  },
);

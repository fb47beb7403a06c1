/** What real adapters do and a software one does not, on mocks of it. */
import { describe, expect, test, vi } from 'vitest';
import { bind } from '../../engine/kernel/binding.ts';
import {
  checkpoint,
  entryPoint,
  float,
  int,
  repeat,
  traceProgram,
  when,
  worldArray,
} from '../../engine/kernel/index.ts';
import { meter } from '../../experiments/gpu-profile.ts';
import { openGpuRunner } from '../../gpu/backend.ts';
import { Scheduler } from '../../gpu/scheduler.ts';
import { run } from '../../src/index.ts';
import { hasAdapter } from '../support/backends.ts';
import { runJob } from '../support/kernels.ts';
import {
  devices,
  dropping,
  intercept,
  mockGpu,
  rewritingShaders,
  THROWN,
  withFullWorkgroups,
  withMemory,
} from './support.ts';

const GPU = { backend: 'gpu', samples: 64, stepCheck: false };

/** Counts its steps. From the step `impact` on, each has a long loop. */
const state = worldArray('state', { steps: float, impact: float, sum: float });
const program = traceProgram(
  entryPoint({ from: int, to: int }, ({ from, to }) =>
    repeat(to.sub(from), () => {
      checkpoint();
      const { steps, impact } = state.get();
      when(steps.ge(impact), () => repeat(1000, () => state.set(0, { sum: state.get().sum.add(1) })));
      state.set(0, { steps: steps.add(1) });
    }),
  ),
);
const binding = bind(program, [], { outputs: [[state, 1]], inputs: [], working: [] });

describe.runIf(hasAdapter)('on a mock adapter', () => {
  test('a thrown ball lands right whichever submission is dropped', async () => {
    let dropped = 0;
    let submissions = 0;
    await mockGpu(dropping(() => ++submissions === dropped));
    const { bodies } = await run(THROWN, GPU);
    expect(bodies.ball.position.mean[0]).toBeCloseTo(2, 2);
    for (dropped = 1; dropped <= 3; dropped++) {
      submissions = 0;
      const result = await run(THROWN, GPU);
      expect([result.bodies, result.failed]).toEqual([bodies, 0]);
      expect(result.warnings).toEqual([expect.stringMatching(/lost a batch \(a submission did not run\)/)]);
    }
  });

  test('dispatches that do nothing are noticed, and reported if it goes on', async () => {
    await mockGpu((device) =>
      intercept(device, 'createCommandEncoder', (create) => {
        const encoder = create();
        intercept(encoder, 'beginComputePass', (begin) =>
          Object.assign(begin(), { dispatchWorkgroups() {} }),
        );
        return encoder;
      }),
    );
    await expect(run(THROWN, GPU)).rejects.toThrow(/lost 3 times \(a submission did not run\)/);
  });

  test('a refused device is a clear error', async () => {
    await mockGpu(() => {
      throw new DOMException('no devices left', 'OperationError');
    });
    const message = expect.stringMatching(/refused a device.*no devices left/);
    await expect(run(THROWN, GPU)).rejects.toMatchObject({ name: 'BackendError', message });
  });

  test('exhausted memory leads to smaller batches, with the same samples', async () => {
    const { bodies } = await run(THROWN, GPU);
    await mockGpu(withMemory(8000));
    const result = await run(THROWN, GPU);
    expect(result.bodies).toEqual(bodies);
    expect(result.warnings).toEqual([expect.stringMatching(/out of memory.*smaller batches/)]);
  });

  test('every command has error scopes around it, so Dawn has nothing to print', async () => {
    const depths = [];
    await mockGpu((device) => {
      let depth = 0;
      intercept(device, 'pushErrorScope', (push, filter) => ++depth && push(filter));
      intercept(device, 'popErrorScope', (pop) => depth-- && pop());
      const watch = (object, method) =>
        intercept(object, method, (call, ...args) => depths.push(depth) && call(...args));
      for (const method of ['createBuffer', 'createShaderModule', 'createBindGroup']) watch(device, method);
      for (const method of ['writeBuffer', 'submit']) watch(device.queue, method);
    });
    await run(THROWN, GPU);
    expect(new Set(depths)).toEqual(new Set([3]));
  });

  test('a NaN fails a negated comparison, though the compiler assumes that there are none', async () => {
    const tested = worldArray('tested', { value: float, isCaught: float });
    const guard = traceProgram(
      entryPoint({ from: int, to: int }, () =>
        tested.set(0, { isCaught: tested.get().value.lt(10).not().select(1, 0) }),
      ),
    );
    const fast = vi.fn((code) =>
      code.replace(/let (v\d+) = (\S+) < (\S+);\nlet (v\d+) = !\1/, 'let $4 = ($2 >= $3)'),
    );
    const runner = await openGpuRunner(guard, devices(1, rewritingShaders(fast)));
    const job = { inputs: Float32Array.of(1, 0, Number.NaN, 0, 20, 0), stops: [1] };
    const [outputs] = await runJob(
      runner,
      bind(guard, [], { outputs: [[tested, 1]], inputs: [], working: [] }),
      job,
    );
    await runner.dispose();
    expect(fast.mock.results[0].value).toContain('>= f32(10)');
    expect([outputs[1], outputs[3], outputs[5]]).toEqual([0, 1, 1]);
  });

  test('a kernel stops at its budget when steps grow dear, and finished worlds leave the dispatch', async () => {
    const runner = await openGpuRunner(program, devices(1, withFullWorkgroups));
    // Every second world meets an impact at step 90 of 100.
    const inputs = Float32Array.from({ length: 3 * 200 }, (_, i) => (i % 3 === 1 ? 90 + 10 * (i % 2) : 0));
    const order = { kernels: [0], worlds: 200, budget: 4, allowance: 1e9 };
    await runner.run({ binding, inputs, width: 0 }, async (batch) => {
      const submit = vi.spyOn(Scheduler.prototype, 'advance').mockResolvedValueOnce();
      await batch.advance(100).finally(() => submit.mockRestore());
      expect(await batch.dispatch({ ...order, isFirst: true })).toMatchObject({
        finished: 100,
        interrupted: 100,
      });
      expect(await batch.dispatch({ ...order, isFirst: false })).toMatchObject({
        busy: 100,
        interrupted: 100,
      });
      const rest = await batch.dispatch({ ...order, isFirst: false, budget: 1e6 });
      expect(rest).toMatchObject({ busy: 100, finished: 100 });
      // Each dispatch before it took one step of the impact, and this one took the other eight.
      expect(rest.spent / 100).toBeGreaterThan(8 * order.budget);
      const outputs = await batch.outputs();
      expect([...outputs]).toEqual(
        [...inputs].flatMap((impact, i) => (i % 3 === 1 ? [100, impact, 1000 * (100 - impact)] : [])),
      );
    });
    await runner.dispose();
  });

  test('with workgroups as hardware has them, a batch of 65,536 worlds runs', async () => {
    const runner = await openGpuRunner(program, devices(1, withFullWorkgroups));
    const inputs = Float32Array.from({ length: 3 * 65_536 }, (_, i) => [Math.floor(i / 3), 1e9, 0][i % 3]);
    const { worlds } = await meter(async () => {
      const [, outputs] = await runJob(runner, binding, { inputs, stops: [2, 5] });
      expect(outputs.findIndex((value, i) => i % 3 === 0 && value !== i / 3 + 5)).toBe(-1);
    });
    await runner.dispose();
    expect(worlds).toBe(65_536);
  });
});

describe('the scheduler', () => {
  /** Advances a device whose clock runs by the work done, and gives the milliseconds of each submission. */
  async function durationsOf(scheduler, workOfStep, steps) {
    let [now, step] = [0, 0];
    const durations = [];
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
    let queue = Promise.resolve();
    function dispatch({ budget }) {
      queue = queue
        .then(() => new Promise(setImmediate))
        .then(() => {
          const [busy, start] = [Number(step < steps), now];
          let spent = 0;
          while (step < steps && spent <= budget) spent += workOfStep(step++);
          now += 1 + spent / 10;
          durations.push(now - start);
          const interrupted = Number(step < steps);
          return { spent, busy, finished: busy - interrupted, interrupted, dispatches: 0, visits: [] };
        });
      return queue;
    }
    await scheduler.advance({ count: 1, workgroups: 1, dispatch }).finally(() => clock.mockRestore());
    return durations;
  }
  const flightThenImpact = (step) => (step < 5000 ? 1 : 140);

  test('keeps submissions near 100 ms through an impact after cheap flight', async () => {
    const durations = await durationsOf(new Scheduler(), flightThenImpact, 5200);
    expect(Math.max(...durations)).toBeLessThan(120);
    expect(durations.length).toBeLessThan(60);
  });

  test('makes them shorter after a loss', async () => {
    const scheduler = new Scheduler();
    await durationsOf(scheduler, flightThenImpact, 5200);
    scheduler.shrink();
    expect(Math.max(...(await durationsOf(scheduler, flightThenImpact, 5200)))).toBeLessThan(45);
  });
});

import { describe, expect, test } from 'vitest';
import { BackendError } from '../../engine/errors.ts';
import { bind } from '../../engine/kernel/binding.ts';
import {
  checkpoint,
  entryPoint,
  float,
  int,
  repeat,
  scratch,
  solo,
  traceProgram,
  worldArray,
} from '../../engine/kernel/index.ts';
import { privateBytesOf } from '../../experiments/gpu-profile.ts';
import { openGpuRunner } from '../../gpu/backend.ts';
import { hasAdapter } from '../support/backends.ts';
import { execute, runJob } from '../support/kernels.ts';
import { devices, lose, mockGpu, onThirdSubmission } from './support.ts';

const counter = worldArray('counter', { value: float });
const padding = worldArray('padding', { value: float });
const program = traceProgram(
  entryPoint({ from: int, to: int }, ({ from, to }) =>
    repeat(to.sub(from), () => {
      checkpoint();
      counter.set(0, { value: counter.get().value.add(1) });
    }),
  ),
);
const bindingWith = (words) =>
  bind(program, [], { outputs: [[counter, 1]], inputs: [], working: [[padding, words]] });
const jobOf = (worlds, steps = 3) => ({
  inputs: Float32Array.from({ length: worlds }, (_, i) => i),
  stops: [steps],
  settings: [],
});

async function outputsOf(open, ...args) {
  const runner = await openGpuRunner(program, open);
  const [outputs] = await runJob(runner, ...args).finally(() => runner.dispose());
  return outputs;
}

describe.runIf(hasAdapter)('the GPU runner', () => {
  test.each([
    ['one buffer', 1 << 20, 31],
    ['more workgroups than one dimension has', 0, 70_000],
  ])('has the capacity of %s, and runs that many worlds', async (_, words, atLeast) => {
    const [runner, binding] = [await openGpuRunner(program), bindingWith(words)];
    const worlds = Math.min(runner.capacity(binding), 70_000);
    expect(worlds).toBeGreaterThanOrEqual(atLeast);
    const [outputs] = await runJob(runner, binding, jobOf(worlds)).finally(() => runner.dispose());
    expect(outputs).toHaveLength(worlds);
    expect(outputs.findIndex((value, i) => value !== i + 3)).toBe(-1);
  });

  test('keeps in its buffer the scratch arrays that private memory has no room for', async () => {
    const arrays = [1500, 1400].map((length) => scratch(`scratch${length}`, length, { value: float }));
    const sum = solo('sum', {}, () => {
      for (const array of arrays) repeat(1400, (i) => array.set(i, counter.get()));
      counter.set(0, { value: 0 });
      for (const array of arrays)
        repeat(1400, (i) => counter.set(0, { value: counter.get().value.add(array.get(i).value) }));
    });
    const large = traceProgram(entryPoint({ from: int, to: int }, () => sum({})));
    expect(privateBytesOf(large)).toBe(4 * 1400);
    const binding = bind(large, [], { outputs: [[counter, 1]], inputs: [], working: [] });
    expect(await execute('gpu', large, binding, [[1], [2], [3]])).toEqual([[2800], [5600], [8400]]);
  });

  test('compiles a program once for runners that follow each other', async () => {
    const mock = await mockGpu();
    for (const _ of [1, 2]) expect([...(await outputsOf(undefined, bindingWith(0), jobOf(1)))]).toEqual([3]);
    expect(mock.devices).toBe(1);
  });

  test('refuses a world that no buffer holds', async () => {
    const runner = await openGpuRunner(program);
    expect(() => runner.capacity(bindingWith(1 << 26))).toThrow(/128 MiB/);
    await runner.dispose();
  });

  test("passes on the caller's own error, and runs the next batch", async () => {
    const [runner, binding, error] = [await openGpuRunner(program), bindingWith(0), new Error('mine')];
    const failing = runner.run({ binding, width: 0, ...jobOf(1) }, () => Promise.reject(error));
    const next = runJob(runner, binding, jobOf(2));
    await expect(failing).rejects.toBe(error);
    expect([...(await next)[0]]).toEqual([3, 4]);
    await runner.dispose();
  });

  test('replays a batch on a new device when one is lost', async () => {
    const open = devices(1, lose);
    expect([...(await outputsOf(open, bindingWith(0), jobOf(2, 100)))]).toEqual([100, 101]);
    expect(open.count).toBe(2);
  });

  test('gives up when every device is lost', async () => {
    await expect(outputsOf(devices(10, lose), bindingWith(0), jobOf(2, 100))).rejects.toThrow(/lost 3 times/);
  });

  test('turns a validation error into a BackendError, not zeros', async () => {
    const open = devices(1, (device) =>
      onThirdSubmission(device, () => device.createBuffer({ size: 4, usage: 0 })),
    );
    await expect(outputsOf(open, bindingWith(0), jobOf(2, 100))).rejects.toThrow(BackendError);
  });

  test('stops between submissions when aborted', async () => {
    const controller = new AbortController();
    const open = devices(1, (device) =>
      onThirdSubmission(device, () => controller.abort(new Error('enough'))),
    );
    await expect(outputsOf(open, bindingWith(0), jobOf(2, 1e7), controller.signal)).rejects.toThrow('enough');
  });
});

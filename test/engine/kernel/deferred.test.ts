import { afterEach, expect, test, vi } from 'vitest';
import { compileProgram } from '../../../engine/cpu/module.ts';
import { DeferredProgram } from '../../../engine/kernel/deferred.ts';
import { entryPoint, float, int, traceProgram, worldArray } from '../../../engine/kernel/index.ts';
import { scratchFolder } from '../../scene/support.ts';

const { folder } = scratchFolder();
afterEach(() => vi.unstubAllEnvs());

/** How often a program is traced when it is compiled twice, as two processes would. */
async function tracesOf(array) {
  vi.stubEnv('GALTON_CACHE', folder);
  const trace = vi.fn(() =>
    traceProgram(entryPoint({ from: int, to: int }, () => array.set(0, { value: 1 }))),
  );
  for (const program of [0, 1].map(() => new DeferredProgram(array.info.name, trace))) {
    expect(WebAssembly.Module.exports(await compileProgram(program))).toContainEqual(
      expect.objectContaining({ name: 'advance' }),
    );
    expect(program.arrays[0]).toBe(array.info);
  }
  return trace.mock.calls.length;
}

test('a program in the cache is not traced, and still has its own arrays', async () => {
  expect(await tracesOf(worldArray('deferredAlone', { value: float }))).toBe(1);
});

test('it is traced if an array has a namesake', async () => {
  const [array] = [0, 1].map(() => worldArray('deferredTwice', { value: float }));
  expect(await tracesOf(array)).toBe(2);
});

import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { InputError } from '../../../engine/errors.ts';
import { cached } from '../../../engine/io/cache.ts';
import { CodeVersion } from '../../../engine/io/code-version.node.ts';
import { range, scratchFolder } from '../../scene/support.ts';

const { path } = scratchFolder();
let [folder, count] = ['', 0];
beforeEach(() => {
  folder = path(`cache${count++}`);
  mkdirSync(folder);
  vi.stubEnv('GALTON_CACHE', folder);
});
afterEach(() => vi.unstubAllEnvs());

/** Whether the value had to be built. */
async function misses(key, value = new Uint8Array(100_000)) {
  const build = vi.fn(async () => value);
  expect(Buffer.compare(await cached(key, build), value)).toBe(0);
  return build.mock.calls.length > 0;
}

test('a value comes back with the same bits', async () => {
  const bits = Int32Array.of(-1, -2, 0x7f800001);
  const value = { rows: new Float32Array(bits.buffer), numbers: [-0, Infinity, 0.1], absent: undefined };
  await cached(['test', 0], async () => value);
  const again = await cached(['test', 0], async () => undefined);
  expect(again).toStrictEqual(value);
  expect(new Int32Array(again.rows.buffer)).toEqual(bits);
});

test('every part of a key counts', async () => {
  const bytes = Uint8Array.of(1, 2, 3);
  const keys = [
    ...[1, '1', null, Infinity, -Infinity, { a: 1 }].map((settings) => ['test', settings]),
    ['other', 1],
    ['test', 1, bytes],
    ['test', 1, bytes.subarray(1)],
    ['test', 1, bytes.subarray(0, 2)],
    ['test', 1, bytes.subarray(0, 1), bytes.subarray(1)],
  ];
  for (const key of keys) expect(await misses(key)).toBe(true);
  for (const key of keys) expect(await misses(key)).toBe(false);
});

test('the least recently used entries go, to keep within the bound, and no other file does', async () => {
  vi.stubEnv('GALTON_CACHE_MB', '0.5');
  const foreign = ['notes.txt', 'scene.galton', `v2-${'0'.repeat(32)}-50.spheres`];
  for (const name of foreign) writeFileSync(join(folder, name), new Uint8Array(400_000));
  for (const i of range(12)) {
    await misses(['test', i]);
    expect(await misses(['test', 0])).toBe(false);
    const own = readdirSync(folder).filter((name) => !foreign.includes(name));
    expect(own.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)).toBeLessThan(500_000);
  }
  expect(await misses(['test', 11])).toBe(false);
  expect(await misses(['test', 1])).toBe(true);
  expect(readdirSync(folder)).toEqual(expect.arrayContaining(foreign));
});

test.each(['0', '0.05'])('a value is not kept under a bound of %s MB', async (bound) => {
  vi.stubEnv('GALTON_CACHE_MB', bound);
  await misses(['test', 0]);
  expect(readdirSync(folder)).toEqual([]);
});

test.each(['-1', '2 GB'])('a bound of %s is refused', async (bound) => {
  vi.stubEnv('GALTON_CACHE_MB', bound);
  await expect(misses(['test', 0])).rejects.toThrow(InputError);
});

test('an edit changes the version of the code, and stops a running process from saving', () => {
  const file = join(folder, 'module.js');
  writeFileSync(file, 'export const a = 1;');
  const { ctimeMs } = statSync(file);
  const version = new CodeVersion([file], ctimeMs + 0.01);
  expect(version.isCurrent()).toBe(true);
  // File times are coarse.
  while (statSync(file).ctimeMs === ctimeMs) writeFileSync(file, 'export const a = 2;');
  expect(version.isCurrent()).toBe(false);
  expect(new CodeVersion([file], 0).hash).not.toBe(version.hash);
});

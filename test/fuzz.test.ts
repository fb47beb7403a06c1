/** A short run of the fuzzer. The long one, with every bomb and a capped heap, is in system/fuzz.test.ts. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { cached } from '../engine/io/cache.ts';
import { BOMBS } from './fuzz/bombs.ts';
import { dice, mutate } from './fuzz/mutate.ts';
import { READERS } from './fuzz/readers.ts';
import { attempt, defuse, fuzz } from './fuzz/trial.ts';
import { range, scratchFolder } from './scene/support.ts';
import { gltf } from './support/mesh-files.ts';

const { folder, path } = scratchFolder();
afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

test.each(Object.keys(READERS))('damaged %s are read or refused, promptly', async (reader) => {
  const { faults, refused } = await fuzz(reader, folder, 30, 'short');
  expect(faults).toEqual([]);
  expect(refused).toBeGreaterThan(5);
});

test.each([
  ['a header that promises a billion triangles', /^billion/],
  ['a YAML alias bomb', /aliases|merges|loop/],
  ['a glTF that multiplies its triangles', /instances|unbacked/],
])('%s is refused', async (_, names) => {
  const bombs = BOMBS.filter(([, name]) => names.test(name));
  expect(bombs.length).toBeGreaterThan(1);
  for (const bomb of bombs) expect(await defuse(bomb, folder)).toEqual([]);
});

test('a glTF that points at a URL makes no request', async () => {
  const fetch = vi.fn(() => Promise.reject(new Error('A request was made')));
  vi.stubGlobal('fetch', fetch);
  const read = (changes) => attempt('meshes', folder, 'url.gltf', gltf(changes));
  for (const start of ['https://', 'HTTP://', 'ftp://', '//', '\\\\']) {
    const named = [{ uri: `${start}example.invalid/box` }];
    expect((await read({ buffers: named })).refusal).toMatch(/buffers\[0\]: .*URL.*fetches nothing/);
    expect(await read({ images: named, textures: [{ source: 0 }] })).toEqual({ refusal: undefined });
  }
  expect(fetch).not.toHaveBeenCalled();
});

test('a damaged entry of the cache is built again', async () => {
  vi.stubEnv('GALTON_CACHE', path('cache'));
  const numbers = Float64Array.of(1, 2, 3, 4, 5, 6);
  const build = vi.fn(async () => numbers);
  await cached(['test', 1], build);
  const entry = join(path('cache'), readdirSync(path('cache'))[0]);
  const sound = readFileSync(entry);
  for (const trial of range(100)) {
    const damaged = mutate(sound, dice('cache', trial));
    writeFileSync(entry, damaged);
    build.mockClear();
    expect(await cached(['test', 1], build)).toEqual(numbers);
    expect(build).toHaveBeenCalledTimes(damaged.equals(sound) ? 0 : 1);
  }
});

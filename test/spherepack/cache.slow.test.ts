/** A cache that is shared, full or read-only changes no result. */
import { chmodSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { pack } from '../../src/index.ts';
import { cubeMesh } from '../scene/support.ts';
import { execute, ROOT, temporaryFolder } from '../support/programs.ts';

const folder = temporaryFolder();
const MESH = join(ROOT, 'examples/horseshoe.obj');
const NOBODY = 65_534;
const isPosix = process.platform !== 'win32';

/** Runs Node on the sources, with this cache, after a command of the shell. */
const node = (cache, args, first = ':') =>
  execute('sh', ['-c', `${first}; exec "$@"`, 'sh', process.execPath, '--import', 'tsx', ...args], {
    cwd: ROOT,
    env: { ...process.env, GALTON_CACHE: join(folder, cache), TSX_DISABLE_CACHE: '1' },
    timeout: 600_000,
  });

const packedApart = async (cache, first) =>
  JSON.parse(await node(cache, ['cli/main.ts', 'pack', MESH, '--spheres', '100', '--json'], first)).spheres;

async function packedHere(cache) {
  vi.stubEnv('GALTON_CACHE', join(folder, cache));
  return (await pack(MESH, { spheres: 100 })).spheres;
}

let expected: number[][];
beforeAll(async () => {
  expected = await packedHere('own');
});
afterEach(() => vi.unstubAllEnvs());

test.runIf(isPosix)(
  'two processes that pack one mesh at once leave one set of entries, which serves a third',
  async () => {
    expect(await Promise.all([packedApart('shared'), packedApart('shared')])).toEqual([expected, expected]);
    const names = readdirSync(join(folder, 'shared'));
    expect(names).toEqual(readdirSync(join(folder, 'own')));
    const inode = () => statSync(join(folder, 'shared', names[0])).ino;
    const before = inode();
    expect(await packedHere('shared')).toEqual(expected);
    expect(inode()).toBe(before);
  },
);

test.runIf(isPosix)('an entry is never missing or mixed while two processes keep replacing it', async () => {
  const rival = (value) => `
    import { existsSync, writeFileSync } from 'node:fs';
    import { entryOf } from '${new URL('../../engine/io/cache.node.ts', import.meta.url)}';
    const { read, write } = entryOf(['test', 1]);
    const turns = { own: 0, other: 0, broken: 0 };
    // Each goes on until both have had their turns, and have each read the other's entry.
    const marks = ${JSON.stringify([1, 2].map((own) => join(folder, `rival-${own}`)))};
    while (!marks.every(existsSync)) {
      write(new Float64Array(100_000).fill(${value}));
      const entry = read();
      const isWhole = entry?.length === 100_000 && entry.every((number) => number === entry[0]);
      turns[!isWhole ? 'broken' : entry[0] === ${value} ? 'own' : 'other']++;
      if (turns.broken > 0) for (const mark of marks) writeFileSync(mark, '');
      else if (turns.own >= 200 && turns.other >= 5) writeFileSync(marks[${value - 1}], '');
    }
    console.log(JSON.stringify(turns));`;
  const [first, second] = await Promise.all(
    [1, 2].map(async (value) =>
      JSON.parse(await node('raced', ['--input-type=module', '--eval', rival(value)])),
    ),
  );
  expect([first.broken, second.broken]).toEqual([0, 0]);
  expect(Math.min(first.other, second.other)).toBeGreaterThanOrEqual(5);
  expect(readdirSync(join(folder, 'raced'))).toHaveLength(1);
});

// A cap on the size of files fails a write part of the way through, as a full disk does, and needs no mount.
test.runIf(isPosix)('a full cache is left without a fragment', async () => {
  expect(await packedApart('full', 'ulimit -f 1')).toEqual(expected);
  expect(readdirSync(join(folder, 'full'))).toEqual([]);
});

test.runIf(isPosix)(
  'a read-only cache is left alone, and one that cannot be made is done without',
  async () => {
    chmodSync(folder, 0o755);
    mkdirSync(join(folder, 'locked'), { mode: 0o555 });
    const mesh = cubeMesh(1);
    vi.stubEnv('GALTON_CACHE', join(folder, 'open'));
    const { spheres } = await pack(mesh, { spheres: 20 });
    // Permissions do not bind the superuser.
    const user = process.geteuid();
    if (user === 0) process.seteuid(NOBODY);
    try {
      for (const cache of ['locked', 'locked/below']) {
        vi.stubEnv('GALTON_CACHE', join(folder, cache));
        expect((await pack(mesh, { spheres: 20 })).spheres).toEqual(spheres);
      }
    } finally {
      process.seteuid(user);
    }
    expect(readdirSync(join(folder, 'locked'))).toEqual([]);
  },
);

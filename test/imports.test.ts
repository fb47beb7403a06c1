import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** A folder imports only from itself and from the rows above its own. */
const ROWS = [
  ['src'],
  ['spherepack', 'gpu'],
  ['scene', 'simulation'],
  ['sampling', 'surrogate'],
  ['dispatch'],
  ['query'],
  ['compare', 'calibrate', 'grasp', 'report'],
  ['cluster', 'reporting'],
  ['index.ts'],
  ['experiments', 'serve'],
  ['cli'],
];

const roomOf = (file) => file.split(sep)[0];
const rowOf = (file) => ROWS.findIndex((row) => row.includes(roomOf(file)));
const isForNode = (file) => file.endsWith('.node.ts') || rowOf(file) > rowOf('index.ts');

const imports = ROWS.flat()
  .flatMap((room) =>
    room.endsWith('.ts')
      ? [room]
      : readdirSync(join(ROOT, room), { recursive: true }).map((file) => join(room, file)),
  )
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) =>
    [
      ...readFileSync(join(ROOT, file), 'utf8').matchAll(
        /(import type [^;]*? from |from |import\()'([^']+)'/g,
      ),
    ].map(([, how, name]) => ({
      file,
      eager: how === 'from ',
      name,
      target: name.startsWith('.') ? relative(ROOT, join(ROOT, dirname(file), name)) : undefined,
    })),
  );

test('imports run one way', () => {
  const across = imports.filter(({ file, target }) => target && roomOf(target) !== roomOf(file));
  expect(across.length).toBeGreaterThan(50);
  expect(across.filter(({ file, target }) => rowOf(target) < 0 || rowOf(target) >= rowOf(file))).toEqual([]);
});

test('the library reaches Node only through dynamic imports of *.node.ts files', () => {
  const needsNode = ({ name, eager }) => eager && (name.startsWith('node:') || name.endsWith('.node.ts'));
  expect(imports.filter((entry) => needsNode(entry) && !isForNode(entry.file))).toEqual([]);
});

test("users' files are opened only where a job keeps track of them", () => {
  const opens =
    /import \{[^}]*\b(open|(read|write|append|copy)File|create(Read|Write)Stream)(Sync)?\b[^}]*\} from 'node:fs/;
  // An experiment has its data from `dataFile`, which declares them.
  const sources = [...new Set(imports.map(({ file }) => file))].filter(
    (file) => roomOf(file) !== 'experiments',
  );
  const openers = sources.filter((file) => opens.test(readFileSync(join(ROOT, file), 'utf8')));
  const tracked = ['src/job-files.node.ts', 'scene/output.node.ts'];
  const ofOwnFiles = [
    'cli/main.ts',
    'cli/program.ts',
    'dispatch/version.node.ts',
    'report/write.node.ts',
    'spherepack/packer/cache.node.ts',
  ];
  expect(openers.map((file) => file.replaceAll(sep, '/')).sort()).toEqual([...tracked, ...ofOwnFiles].sort());
});

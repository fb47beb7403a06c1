import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** A folder imports only from itself and from the rows above its own. */
const ROWS = [
  ['engine'],
  ['spherepack', 'gpu'],
  ['scene'],
  ['sampling', 'surrogate'],
  ['src'],
  ['experiments'],
  ['cli'],
];

const folderOf = (file) => file.split(sep)[0];
const rowOf = (file) => ROWS.findIndex((row) => row.includes(folderOf(file)));
const isForNode = (file) => file.endsWith('.node.ts') || rowOf(file) > rowOf('src');

const imports = ROWS.flat()
  .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((file) => join(folder, file)))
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
  const across = imports.filter(({ file, target }) => target && folderOf(target) !== folderOf(file));
  expect(across.length).toBeGreaterThan(50);
  expect(across.filter(({ file, target }) => rowOf(target) < 0 || rowOf(target) >= rowOf(file))).toEqual([]);
});

test('files import each other in no circle, for types either', () => {
  const finished = new Set();
  const circles = [];
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' → '));
    else if (!finished.has(file)) {
      for (const entry of imports)
        if (entry.file === file && entry.target) visit(entry.target, [...path, file]);
      finished.add(file);
    }
  };
  for (const { file } of imports) visit(file, []);
  expect(circles).toEqual([]);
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
    (file) => folderOf(file) !== 'experiments',
  );
  const openers = sources.filter((file) => opens.test(readFileSync(join(ROOT, file), 'utf8')));
  const tracked = ['engine/io/job-files.node.ts', 'scene/output.node.ts'];
  const ofOwnFiles = [
    'cli/main.ts',
    'src/report/write.node.ts',
    'engine/io/cache.node.ts',
    'engine/io/code-version.node.ts',
  ];
  expect(openers.map((file) => file.replaceAll(sep, '/')).sort()).toEqual([...tracked, ...ofOwnFiles].sort());
});

import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasChromium, launchChromium, visit } from '../support/chromium.ts';
import { execute, ROOT, temporaryFolder, writeFiles } from '../support/programs.ts';
import { serveWithVite } from '../support/vite.ts';

const folder = temporaryFolder();
const source = join(folder, 'source');
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

// `npm run` puts the checkout's tools on the path, where they would hide a missing dependency.
const env = { ...process.env, PATH: process.env.PATH.replace(/[^:]*node_modules\/\.bin:/g, '') };
const inFolder =
  (cwd) =>
  (program, ...args) =>
    execute(program, args, { cwd, env });

/** A repository of the working tree as it stands, without anything built. */
beforeAll(async () => {
  const listed = await inFolder(ROOT)('git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0'))
    if (file && file !== 'node_modules' && existsSync(join(ROOT, file)))
      cpSync(join(ROOT, file), join(source, file));
  const git = (...args) => inFolder(source)('git', ...args);
  await git('init', '--quiet');
  await git('add', '.');
  await git(
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '--no-gpg-sign',
    '-qm',
    'All',
  );
});

const SPECIFIERS = {
  async tarball() {
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
    await inFolder(source)('npm', 'pack', '--pack-destination', folder);
    return join(folder, `${manifest.name}-${manifest.version}.tgz`);
  },
  git: async () => `git+${pathToFileURL(source)}`,
};

const installations = {};

async function install(kind) {
  const project = join(folder, kind);
  cpSync(join(ROOT, 'test/system/consumer'), project, { recursive: true });
  writeFiles(project, { 'package.json': '{"private": true, "type": "module"}' });
  await inFolder(project)(
    'npm',
    'install',
    '--no-audit',
    '--no-fund',
    '--prefer-offline',
    await SPECIFIERS[kind](),
  );
  return project;
}

const installed = (kind) => (installations[kind] ??= install(kind));

describe.each(Object.keys(SPECIFIERS))('installed from a %s', (kind) => {
  const project = join(folder, kind);
  const there = inFolder(project);
  const home = join(project, 'node_modules', manifest.name);
  beforeAll(() => installed(kind));

  test('npx galton ranks grasps', async () => {
    const galton = (...args) => there('npx', '--no-install', 'galton', ...args);
    expect((await galton('--version')).trim()).toBe(manifest.version);
    const task = join(home, 'examples/mug-grasps.yaml');
    const { grasps } = JSON.parse(await galton('grasp', task, '--samples', '4', '--threads', '2', '--json'));
    expect(grasps).toHaveLength(40);
    expect(grasps.some(({ probability }) => probability > 0.5)).toBe(true);
  });

  test('a program is checked against its types, which need no others, and runs', async () => {
    await there(join(ROOT, 'node_modules/.bin/tsc'));
    const { slides, holds } = JSON.parse(await there(process.execPath, 'program.js'));
    // It passes half a metre where friction is below v² / (2 g 0.5 m).
    expect(slides).toBeCloseTo((4 / 9.81 - 0.3) / 0.4, 1);
    expect(holds).toBe(1);
  });

  test('it has its schemas, and no tests, data or development dependencies', () => {
    const files = readdirSync(home, { recursive: true }).filter((file) => /\.\w+$/.test(file));
    const expected =
      /^(dist\/.*\.(js|d\.ts)|(dist\/)?package\.json|(README|CHANGELOG)\.md|schema\/\w+\.json|python\/(pyproject\.toml|galton\/(\w+\.py|py\.typed))|examples\/[\w/-]+\.(obj|ya?ml|urdf|xml|png))$/;
    expect(files.filter((file) => !expected.test(file) || /(^|\/)test\/|\.test\./.test(file))).toEqual([]);
    expect(files).toEqual(
      expect.arrayContaining(['schema/scene.json', 'schema/task.json', 'python/galton/__init__.py']),
    );
    const present = (name) => existsSync(join(project, 'node_modules', name));
    // The types of WebGPU come with the binding, which depends on them.
    const unwanted = Object.keys(manifest.devDependencies).filter((name) => name !== '@webgpu/types');
    expect(unwanted.filter(present)).toEqual([]);
  });
});

test('a global installation from git gives the command, or says how to get it', async () => {
  const prefix = join(folder, 'global');
  writeFiles(prefix, { 'lib/.keep': '' });
  const npm = (...args) => inFolder(prefix)('npm', ...args, '--prefer-offline');
  const install = (specifier) =>
    npm('install', '-g', '--prefix', prefix, '--no-audit', '--no-fund', specifier);
  await install(await SPECIFIERS.git()).catch(async ({ message }) => {
    const [, url, tarball] = /npm pack "(.*)"\n.*npm install -g (\S+)/.exec(message);
    await npm('pack', url);
    await install(tarball);
  });
  expect((await inFolder(prefix)(join(prefix, 'bin/galton'), '--version')).trim()).toBe(manifest.version);
});

const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

describe.runIf(hasChromium()).each([
  { mode: 'dev', isolated: false },
  { mode: 'build', isolated: false },
  { mode: 'build', isolated: true },
])('a page from vite $mode, isolated: $isolated', ({ mode, isolated }) => {
  let browser: Browser;
  let server: Awaited<ReturnType<typeof serveWithVite>>;
  let visited: Awaited<ReturnType<typeof visit>>;

  beforeAll(async () => {
    const project = await installed('tarball');
    const scratch = join(project, 'node_modules/.vite');
    server = await serveWithVite(mode, project, { scratch, headers: isolated ? ISOLATION : {} });
    browser = await launchChromium();
    visited = await visit(browser, server.url);
    await visited.page.waitForFunction('globalThis.trials');
  });
  afterAll(() => Promise.all([browser?.close(), server?.close()]));

  /** Calls one of the page's functions, and counts the workers that it starts. */
  async function trial(name, options = {}) {
    const { page, faults, workers } = visited;
    const before = workers.length;
    const result = await page.evaluate(
      ([name, options]) => globalThis.trials[name](options),
      [name, options],
    );
    expect(faults).toEqual([]);
    return { result, workers: workers.length - before };
  }

  test('bundles none of the files that need Node', () => {
    expect(
      server.said.filter(
        (message) => /externalized|resolve/.test(message) && !/gltf-transform/.test(message),
      ),
    ).toEqual([]);
  });

  test('samples on workers exactly as on its own thread', async () => {
    const [alone, pooled] = [await trial('slide', { threads: 1 }), await trial('slide', { threads: 2 })];
    expect([alone.workers, pooled.workers]).toEqual([0, 2]);
    expect(alone.result.mean).toBeCloseTo(0.432, 1);
    expect(pooled.result).toEqual(alone.result);
  });

  test('cancels a run on workers, which then take the next', async () => {
    expect((await trial('cancel')).result).toEqual(['AbortError', 64]);
  });

  test('shares grains between workers only where it may share memory', async () => {
    const { result, workers } = await trial('grains');
    expect(workers).toBe(isolated ? 2 : 0);
    expect(result).toBeCloseTo(0.005, 3);
  });

  test('reads a mesh from a File, and says why not from a path', async () => {
    const [volume, refusal] = (await trial('files')).result;
    expect(volume).toBeCloseTo(1 / 6, 9);
    expect(refusal).toMatch(/^InputError: .*readMesh/);
  });

  test.runIf(mode === 'build' && !isolated)("samples on the browser's WebGPU", async () => {
    const [cpu, gpu] = [await trial('slide'), await trial('slide', { backend: 'gpu' })];
    expect(gpu.result.backend).toBe('gpu');
    expect(gpu.result.mean).toBeCloseTo(cpu.result.mean, 3);
  });
});

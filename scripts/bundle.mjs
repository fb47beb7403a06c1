// Bundles in place what Node starts from. Node takes about a millisecond to load a module, and a grasp needs 500.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative, sep } from 'node:path';
import { build } from 'esbuild';

/** Those of one list lie in one folder, and share their chunks. */
const ENTRY_POINTS = [
  ['dist/cli/main.js', 'dist/cli/program.js', 'dist/cli/library.js'],
  ['dist/spherepack/task-worker.node.js'],
];

/** Most commands load these, and use little of each. All other packages stay outside. */
const BUNDLED = [
  'zod',
  '@exodus/bytes',
  'fastest-levenshtein',
  'papaparse',
  'simple-statistics',
  'yaml',
  'commander',
];

/** @param {string} name */
function noticeOf(name) {
  const file = readdirSync(`node_modules/${name}`).find((entry) => entry.startsWith('LICENSE'));
  return `/*! Includes ${name}.\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}*/\n`;
}

/** A bundled CommonJS package calls this for Node's own modules. */
const REQUIRE =
  "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);\n";

/**
 * A module finds workers, examples and the manifest from where it was compiled to, not from the chunk that holds it.
 * And the unused parts of zod, such as its translations, are dropped only if it is imported as a namespace.
 * @param {string} folder
 * @returns {import('esbuild').Plugin}
 */
const adaptModules = (folder) => ({
  name: 'adapt-modules',
  setup(bundler) {
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      const own = JSON.stringify(`./${relative(folder, path).replaceAll(sep, '/')}`);
      const contents = readFileSync(path, 'utf8')
        .replaceAll('import.meta.url', `new URL(${own}, import.meta.url).href`)
        .replace("import { z } from 'zod'", "import * as z from 'zod'");
      return { contents };
    });
  },
});

/**
 * A bundled CommonJS package that is loaded by `import()` has only a default export, though it has all of them in tests.
 * @type {import('esbuild').Plugin}
 */
const refuseLazyImports = {
  name: 'refuse-lazy-imports',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind, path }) =>
      kind === 'dynamic-import' && BUNDLED.includes(path)
        ? { errors: [{ text: `${path} is bundled, so import it statically` }] }
        : undefined,
    );
  },
};

/** @param {string[]} entryPoints */
async function bundle(entryPoints) {
  const outdir = dirname(entryPoints[0]);
  const { dependencies, optionalDependencies, devDependencies } = JSON.parse(
    readFileSync('package.json', 'utf8'),
  );
  const packages = Object.keys({ ...dependencies, ...optionalDependencies, ...devDependencies });
  const { outputFiles } = await build({
    entryPoints,
    outdir,
    chunkNames: 'chunk-[hash]',
    allowOverwrite: true,
    write: false,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: packages.filter((name) => !BUNDLED.includes(name)),
    plugins: [adaptModules(outdir), refuseLazyImports],
  });
  for (const { path, text } of outputFiles) {
    const included = BUNDLED.filter((name) => text.includes(`node_modules/${name}/`));
    const head = text.includes('var __require =') ? REQUIRE : '';
    writeFileSync(path, head + text + included.map(noticeOf).join(''));
  }
}

export const bundleForNode = () => Promise.all(ENTRY_POINTS.map(bundle));

// Bundles the `galton` command in place. Node takes about a millisecond to load a module, and a grasp needs 500.
import { readFileSync, writeFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { build } from 'esbuild';

const FOLDER = 'dist/cli';

/** Half of its hundred modules are translations of messages. All other packages stay outside. */
const BUNDLED = 'zod';

/** A module finds workers, examples and the manifest from where it was compiled to, not from the chunk that holds it. */
const keepAddresses = {
  name: 'keep-addresses',
  /** @param {import('esbuild').PluginBuild} bundler */
  setup(bundler) {
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      const own = JSON.stringify(`./${relative(FOLDER, path).replaceAll(sep, '/')}`);
      const source = readFileSync(path, 'utf8');
      return { contents: source.replaceAll('import.meta.url', `new URL(${own}, import.meta.url).href`) };
    });
  },
};

export async function bundleCommand() {
  const { dependencies, optionalDependencies, devDependencies } = JSON.parse(
    readFileSync('package.json', 'utf8'),
  );
  const packages = Object.keys({ ...dependencies, ...optionalDependencies, ...devDependencies });
  const licence = readFileSync(`node_modules/${BUNDLED}/LICENSE`, 'utf8');
  const { outputFiles } = await build({
    entryPoints: [`${FOLDER}/main.js`, `${FOLDER}/program.js`],
    outdir: FOLDER,
    chunkNames: 'chunk-[hash]',
    allowOverwrite: true,
    write: false,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: packages.filter((name) => name !== BUNDLED),
    plugins: [keepAddresses],
  });
  for (const { path, text } of outputFiles) {
    const notice = text.includes(`// node_modules/${BUNDLED}/`)
      ? `/*! Includes ${BUNDLED}.\n\n${licence}*/\n`
      : '';
    writeFileSync(path, text + notice);
  }
}

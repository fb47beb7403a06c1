// Bundles the script of reports with its libraries, so that the installed package needs neither three.js nor a bundler.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** The licence of each package that some of these files are from. */
function noticesOf(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...folders].sort().map((folder) => {
    const licence = readdirSync(at(folder)).find((name) => /^licen[cs]e/i.test(name));
    const text = readFileSync(at(`${folder}/${licence}`), 'utf8').replaceAll('\r', '');
    return `/*! Includes ${folder.split('node_modules/').at(-1)}.\n\n${text}*/\n`;
  });
}

export async function bundleViewer() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: at(''),
    entryPoints: ['src/report/viewer/main.ts'],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    format: 'iife',
    target: 'es2022',
    legalComments: 'none',
  });
  const [{ inputs }] = Object.values(metafile.outputs);
  const included = Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
  return noticesOf(included).join('') + outputFiles[0].text;
}

/** In place of the viewer's compiled modules, which import what an installation lacks. */
export async function buildViewer() {
  rmSync(at('dist/src/report/viewer'), { recursive: true, force: true });
  writeFileSync(at('dist/src/report/viewer.bundle.js'), await bundleViewer());
}

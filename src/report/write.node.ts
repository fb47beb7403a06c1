/** Puts a page, its style and the viewer into one HTML file. */

import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { optionField } from '../../sampling/options.ts';
import { writeAtomically } from '../../scene/output.node.ts';
import { lazy } from '../../spherepack/util.ts';
import { bodyOf, type Page, titleOf } from './page.ts';
import { STYLE } from './style.ts';

const HERE = dirname(fileURLToPath(import.meta.url));

/** A build has the viewer beside this file. The sources have the tools to make it. */
const viewerScript = lazy(async (): Promise<string> => {
  const built = join(HERE, 'viewer.bundle.js');
  if (existsSync(built)) return readFile(built, 'utf8');
  const script = pathToFileURL(join(HERE, '../../scripts/viewer.mjs')).href;
  const { bundleViewer }: { bundleViewer(): Promise<string> } = await import(/* @vite-ignore */ script);
  return bundleViewer();
});

async function htmlOf(page: Page): Promise<string> {
  const script = page.view ? await viewerScript() : '';
  const hash = createHash('sha256').update(script).digest('base64');
  const policy = `default-src 'none'; script-src 'sha256-${hash}'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
${titleOf(page)}<link rel="icon" href="data:,"><style>${STYLE}</style></head>
<body>${await bodyOf(page)}
<script>${script}</script></body></html>
`;
}

export interface Reported<Result> {
  readonly result: Result;
  readonly page: Page;
}

/** A path that cannot be written fails before `produce` is called. */
export function writeReport<Result>(
  path: unknown,
  produce: () => Promise<Reported<Result>>,
): Promise<Result> {
  if (typeof path !== 'string' || path === '')
    throw optionField('report').error('this is not a path', 'Give the path of an HTML file');
  return writeAtomically(
    path,
    async (write) => {
      const { result, page } = await produce();
      await write(await htmlOf(page));
      return result;
    },
    'report',
  );
}

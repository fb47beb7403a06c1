/** How a sample in each language is run. Each fails by throwing. */
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { compileScene } from '../../../scene/compile.ts';
import { compileTask } from '../../../src/grasp/compile.ts';
import { execute, PYTHON, ROOT } from '../../support/programs.ts';

const readJson = (path) => JSON.parse(readFileSync(join(ROOT, path), 'utf8'));
const TSC_FLAGS =
  '--strict --skipLibCheck --module nodenext --target es2022 --lib esnext,dom --types node'.split(' ');

/** The scripts and the installation have tests of their own, and `npm test` would never end. */
const NPM = `
npm() {
  case "$1" in install | link) return ;; run) shift ;; esac
  case " ${Object.keys(readJson('package.json').scripts).join(' ')} " in *" $1 "*) ;; *) echo "No script $1"; return 1 ;; esac
}
npx() { "$@"; }
`;

function shell(code, folder, env = {}) {
  const PATH = join(folder, 'node_modules/.bin') + delimiter + process.env.PATH;
  return execute('bash', ['-euo', 'pipefail', '-c', `${NPM}${code}\nwait`], {
    cwd: folder,
    env: { ...process.env, ...env, PATH },
  });
}

/** Observations are of the example of a slide, which must explain them. */
async function observe(observations, folder) {
  const command = 'galton run examples/slide.yaml --observe "$SEEN" --samples 64 --json';
  const result = JSON.parse(await shell(command, folder, { SEEN: JSON.stringify(observations) }));
  expect(result.posterior.explained).toBe(true);
}

async function load(data, folder) {
  if ('observe' in data) return observe(data.observe, folder);
  const [name, compile] =
    'object' in data || 'objects' in data ? ['task', compileTask] : ['scene', compileScene];
  expect(z.fromJSONSchema(readJson(`schema/${name}.json`)).safeParse(data).error).toBeUndefined();
  await compile(data, { baseDirectory: folder });
}

export const RUNNERS = {
  sh: ({ code, needs, env }, folder) =>
    needs ? execute('bash', ['-n', '-c', code]) : shell(code, folder, env),

  async ts({ code, needs, line }, folder) {
    const name = `sample-${line}`;
    writeFileSync(join(folder, `${name}.ts`), code);
    await execute(join(ROOT, 'node_modules/.bin/tsc'), [...TSC_FLAGS, `${name}.ts`], { cwd: folder });
    if (!needs) await execute(process.execPath, [`${name}.js`], { cwd: folder });
  },

  python: ({ code }, folder) =>
    shell(`${PYTHON} -c "$SAMPLE"`, folder, {
      SAMPLE: code,
      PYTHONPATH: join(ROOT, 'python'),
      PYTHONDONTWRITEBYTECODE: '1',
    }),

  async yaml({ code, needs }, folder) {
    if (needs) expect(parseAllDocuments(code).flatMap(({ errors }) => errors)).toEqual([]);
    else await load(parse(code), folder);
  },

  /** A request to the server, or a scene or task. */
  async json({ code, needs }, folder) {
    const data = JSON.parse(code);
    if (needs) return;
    if (!('jsonrpc' in data)) return load(data, folder);
    const replies = await shell('echo "$REQUEST" | galton serve', folder, { REQUEST: JSON.stringify(data) });
    expect(JSON.parse(replies.trim().split('\n').at(-1))).toHaveProperty('result');
  },

  /** Samples to run. */
  async csv({ code }, folder) {
    writeFileSync(join(folder, 'inputs.csv'), code);
    const { samples } = JSON.parse(await shell('galton run drop.yaml --inputs inputs.csv --json', folder));
    expect(samples).toBe(code.trim().split('\n').length - 1);
  },
};

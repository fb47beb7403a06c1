/** Runs a `galton` command as a process of its own, with an empty cache. */
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Conditions } from './experiment.ts';

const MAIN = fileURLToPath(new URL(`../cli/main${extname(import.meta.url)}`, import.meta.url));

/** Has the process end its standard error with its peak memory in kB. */
const REPORT_MEMORY =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

export async function inTemporaryFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'galton-'));
  return work(folder).finally(() => rm(folder, { recursive: true }));
}

/** `input` is its whole standard input. */
export const runProcess = (
  command: readonly string[],
  { signal }: Conditions,
  input = '',
): Promise<{ seconds: number; megabytes: number; output: string }> =>
  inTemporaryFolder(async (cache) => {
    const started = performance.now();
    const running = promisify(execFile)(
      process.execPath,
      [...process.execArgv, '--import', REPORT_MEMORY, MAIN, ...command],
      { env: { ...process.env, GALTON_CACHE: cache }, maxBuffer: 2 ** 28, signal },
    );
    // A process that fails before it has read its input says why itself.
    running.child.stdin?.on('error', () => {}).end(input);
    const { stdout, stderr } = await running;
    const seconds = (performance.now() - started) / 1000;
    return { seconds, megabytes: Number(stderr.trim().split('\n').at(-1)) / 1000, output: stdout };
  });

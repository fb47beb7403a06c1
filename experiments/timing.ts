/** Times pieces of work against each other, and whole `galton` commands as processes. */

import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Conditions } from './experiment.ts';

export async function secondsOf(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** What some work gives, and the processor time that it took on all threads, which other load on the machine disturbs less. */
export async function withCpuSeconds<Result>(
  work: () => Promise<Result>,
): Promise<{ result: Result; seconds: number }> {
  const before = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(before);
  return { result, seconds: (user + system) / 1e6 };
}

/**
 * For each measurement, the run with the median time. Runs are interleaved, so that load on the machine affects all
 * alike.
 */
export async function mediansInTurns<Run extends { readonly seconds: number }>(
  rounds: number,
  { signal }: Conditions,
  measurements: readonly (() => Promise<Run>)[],
): Promise<Run[]> {
  const runs = measurements.map((): Run[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, measure] of measurements.entries()) {
      await setImmediate(undefined, { signal });
      runs[i].push(await measure());
    }
  }
  return runs.map((all) => all.toSorted((a, b) => a.seconds - b.seconds)[rounds >> 1]);
}

/** The median time of each piece of work. */
export async function timeInTurns(
  rounds: number,
  conditions: Conditions,
  works: readonly (() => unknown)[],
): Promise<number[]> {
  const timed = works.map((work) => async () => ({ seconds: await secondsOf(work) }));
  return (await mediansInTurns(rounds, conditions, timed)).map(({ seconds }) => seconds);
}

/** Keeps the peer that is fastest at `work`, among those for which it gives true, and disposes of the others. */
export async function fastestOf<Peer extends { dispose(): void }>(
  peers: readonly Peer[],
  conditions: Conditions,
  work: (peer: Peer) => boolean,
): Promise<Peer> {
  const succeeding = peers.filter(work);
  const candidates = succeeding.length > 0 ? succeeding : peers;
  const times = await timeInTurns(
    3,
    conditions,
    candidates.map((peer) => () => work(peer)),
  );
  const fastest = candidates[times.indexOf(Math.min(...times))];
  for (const peer of peers) if (peer !== fastest) peer.dispose();
  return fastest;
}

const MAIN = fileURLToPath(new URL(`../cli/main${extname(import.meta.url)}`, import.meta.url));

/** The command line of this Galton, before its arguments. */
export const GALTON = [process.execPath, ...process.execArgv, MAIN];

/** Makes the process print its peak memory, in kB, as the last line of its standard error. */
const REPORT_MEMORY =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

export async function inTemporaryFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'galton-'));
  return work(folder).finally(() => rm(folder, { recursive: true }));
}

/** For timing what a first run costs in this process. */
export async function withoutCache<Result>(work: () => Promise<Result>): Promise<Result> {
  const { GALTON_CACHE_MB: bound = '' } = process.env;
  process.env.GALTON_CACHE_MB = '0';
  return work().finally(() => Object.assign(process.env, { GALTON_CACHE_MB: bound }));
}

/** Runs a `galton` command as a process. `input` is its standard input, and `cache` a folder, by default an empty one. */
export const runProcess = (
  command: readonly string[],
  { signal }: Conditions,
  { input = '', cache }: { input?: string; cache?: string } = {},
): Promise<{ seconds: number; megabytes: number; output: string }> =>
  inTemporaryFolder(async (empty) => {
    const started = performance.now();
    const running = promisify(execFile)(
      process.execPath,
      [...process.execArgv, '--import', REPORT_MEMORY, MAIN, ...command],
      {
        env: { ...process.env, GALTON_CACHE: cache ?? empty, GALTON_CACHE_MB: '' },
        maxBuffer: 2 ** 28,
        signal,
      },
    );
    // A broken pipe is ignored, since the process's own error says more.
    running.child.stdin?.on('error', () => {}).end(input);
    const { stdout, stderr } = await running;
    const seconds = (performance.now() - started) / 1000;
    return { seconds, megabytes: Number(stderr.trim().split('\n').at(-1)) / 1000, output: stdout };
  });

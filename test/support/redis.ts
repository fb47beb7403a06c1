import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { vi } from 'vitest';
import { HELD_TIMERS } from './programs.ts';
import { available } from './shared.ts';

export const hasRedis = () => available('redis-server', !spawnSync('redis-server', ['--version']).error);

export const PASSWORD = 'open-sesame';
const MAIN = fileURLToPath(new URL('../../cli/main.ts', import.meta.url));

export const until = (holds) => vi.waitUntil(holds, { timeout: 90_000, interval: 10 });

const running = new Set();

function launch(command, args) {
  const child = spawn(command, args);
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].on('data', (text) => {
      output[stream] += text;
    });
  const ended = once(child, 'close').then(([status]) => {
    running.delete(process);
    return { status, ...output };
  });
  function stop(signal = 'SIGKILL') {
    child.kill(signal);
    return ended;
  }
  const process = { child, output, ended, stop };
  running.add(process);
  return process;
}

export const stopAll = () => Promise.all([...running].map(({ stop }) => stop()));

export const galton = (...args) =>
  launch(process.execPath, ['--import', 'tsx', ...HELD_TIMERS, MAIN, ...args]);

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** On loopback, with a password, and with nothing persisted. */
export async function startRedis() {
  const port = await freePort();
  const url = `redis://:${PASSWORD}@127.0.0.1:${port}`;
  let server: ReturnType<typeof launch>;
  async function start() {
    const settings = { port, bind: '127.0.0.1', requirepass: PASSWORD, save: '', appendonly: 'no' };
    server = launch(
      'redis-server',
      Object.entries(settings).flatMap(([key, value]) => [`--${key}`, `${value}`]),
    );
    await until(() => server.output.stdout.includes('Ready to accept connections'));
  }
  async function startWorker(flags = ['--backend', 'cpu', '--threads', '1'], queue = url) {
    const worker = galton('worker', '--queue', queue, ...flags);
    await until(() => worker.output.stderr.includes('waiting for jobs'));
    return worker;
  }
  await start();
  const client = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => 50 }).on(
    'error',
    () => {},
  );
  /** The keys of clients and their jobs, as against the few that BullMQ always has. */
  const leftovers = () => client.keys('*-*-*-*-*');
  return { url, client, start, stop: () => server.stop(), startWorker, leftovers };
}

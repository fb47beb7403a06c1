import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { freePort } from '../../support/redis.ts';

export const REDIS_URL = /rediss?:\/\/[^\s'"`]+/g;

/** Lends `work` the URL of a Redis server on loopback, at which one worker waits. */
export async function withQueue(folder, work) {
  const port = await freePort();
  const url = `redis://127.0.0.1:${port}`;
  const children = [
    spawn('redis-server', ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''], { cwd: folder }),
  ];
  try {
    await new Promise((resolve, reject) => {
      children[0].stdout.on('data', (text) => /ready to accept/i.test(text) && resolve());
      children[0].on('exit', () => reject(new Error('redis-server did not start')));
    });
    const env = { ...process.env, GALTON_TEST_KEEP_WORKER: 'true' };
    children.push(
      spawn(join(folder, 'node_modules/.bin/galton'), ['worker', '--queue', url], { env, stdio: 'ignore' }),
    );
    return await work(url);
  } finally {
    for (const child of children) child.kill('SIGKILL');
  }
}

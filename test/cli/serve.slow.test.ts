import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { ballScene, cubeMesh, range, scratchFolder } from '../scene/support.ts';
import { block, ONE_THREAD, taskOf } from '../src/grasp/support.ts';
import { ROOT } from '../support/programs.ts';

/** Loaded into each of the server's threads. The one that runs the command answers any message with the memory still in use. */
const GAUGE = `
const { BroadcastChannel, threadId, workerData } = require('node:worker_threads');
const channel = new BroadcastChannel('gauge').unref();
if (threadId === 0) {
  process.on('message', () => channel.postMessage('measure'));
  channel.onmessage = ({ data }) => process.send(data);
} else if (workerData?.args)
  channel.onmessage = () => {
    gc();
    setTimeout(() => (gc(), channel.postMessage(process.memoryUsage())), 100);
  };`;

const { write } = scratchFolder();

const options = { ...ONE_THREAD, samples: 2 };

/** No two are the same. Some need a new scene prepared, and so push an old one off the shelf, and some are wrong. */
function requestOf(id) {
  const mass = 0.1 + id / 1e5;
  if (id % 100 === 1) return ['grasp', { task: taskOf({ object: block({ mass }) }), options }];
  if (id % 50 === 2) return ['pack', { mesh: cubeMesh(1) }];
  if (id % 10 === 3) return ['run', { scene: ballScene({ [`typo${id}`]: 1 }), options }];
  const name = id % 20 === 4 ? `ball${id}` : 'ball';
  return ['run', { scene: ballScene({ name, mass, position: { sd: 0.1 } }, { duration: 0.01 }), options }];
}

test('galton serve holds flat memory over 10,000 requests', async () => {
  const server = fork('cli/main.ts', ['serve'], {
    cwd: ROOT,
    execArgv: ['--expose-gc', '--import', 'tsx', '--require', write('gauge.cjs', GAUGE)],
    stdio: ['pipe', 'pipe', 'inherit', 'ipc'],
  });
  onTestFinished(() => void server.kill());
  const replies = createInterface(server.stdout)[Symbol.asyncIterator]();

  async function megabytesAfter(from, to) {
    for (let first = from; first < to; first += 20) {
      const ids = range(20).map((i) => first + i);
      for (const id of ids) {
        const [method, params] = requestOf(id);
        server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
      }
      for (const _ of ids) {
        const { id, error } = JSON.parse((await replies.next()).value);
        expect(error?.code, error?.message).toBe(id % 10 === 3 ? -32602 : undefined);
      }
    }
    server.send('measure');
    const [{ heapUsed, external, rss }] = await once(server, 'message');
    return { live: (heapUsed + external) / 1e6, resident: rss / 1e6 };
  }

  /** A single reading can be 100 MB high, while V8 compiles or frees pages on its own threads. A leak raises them all. */
  async function leastOver(from, to) {
    const readings = [];
    for (let first = from; first < to; first += 100) readings.push(await megabytesAfter(first, first + 100));
    const least = (key) => Math.min(...readings.map((reading) => reading[key]));
    return { live: least('live'), resident: least('resident') };
  }

  await megabytesAfter(0, 1000);
  const warm = await leastOver(1000, 2000);
  await megabytesAfter(2000, 9000);
  const last = await leastOver(9000, 10_000);
  // Under 400 bytes a request.
  expect(last.live - warm.live).toBeLessThan(3);
  expect(last.resident - warm.resident).toBeLessThan(64);
});

/** The script of a worker in task-pool.node.ts. It answers each request with its output, or with nothing if it failed. */
import { parentPort } from 'node:worker_threads';
import { unboxed } from '../engine/io/unbox.ts';
import { PART_TASKS } from './collision/mesh-parts.ts';
import { REPAIR_FILE, REPAIR_MESH } from './load.ts';
import { PACKING } from './packer/apollonian.ts';
import { DECOMPOSITION } from './packer/decomposition.ts';
import type { Task } from './task.ts';

const TASKS: readonly Task<unknown, unknown>[] = [
  REPAIR_FILE,
  REPAIR_MESH,
  PACKING,
  DECOMPOSITION,
  ...PART_TASKS,
];

parentPort?.on('message', async ({ name, input }: { name: string; input: unknown }) => {
  const run = async (task: Task<unknown, unknown>) => ({ output: await task.run(unboxed(input)) });
  const task = TASKS.find((known) => known.name === name);
  parentPort?.postMessage(task && (await run(task).catch(() => undefined)));
});

import { execFile, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { grasp, run } from '../src/index.ts';
import { available } from './support/shared.ts';

const folder = fileURLToPath(new URL('../examples/', import.meta.url));
const scenes = readdirSync(folder).filter((name) => name.endsWith('.yaml') && !/grasp|picking/.test(name));
const execute = promisify(execFile);
const FROM_SOURCE = ['--import', 'tsx'];

test.each(scenes)('%s runs as it is', async (name) => {
  const { failed, events } = await run(folder + name, { samples: 32, threads: 1 });
  expect(failed).toBe(0);
  expect(Object.values(events).some(({ probability }) => probability > 0 && probability < 1)).toBe(true);
});

test('the three-fingered hand holds its ball better with its fingers spread', async () => {
  const { grasps, failed } = await grasp(`${folder}three-finger-grasps.yaml`, {
    samples: 32,
    threads: 1,
    stepCheck: false,
  });
  expect(failed).toBe(0);
  expect(grasps[1].probability).toBeGreaterThan(grasps[0].probability);
});

test('in the tote, the best grasps disturb nothing, and the carton takes its load along', async () => {
  const { grasps, best, objects, failed } = await grasp(`${folder}bin-picking.yaml`, {
    best: 3,
    samples: 8,
    threads: 1,
  });
  expect(failed).toBe(0);
  for (const index of best) expect(grasps[index]).toMatchObject({ probability: 1, disturbed: 0 });
  expect(objects.filter(({ candidates }) => candidates === 0).map(({ name }) => name)).toEqual(['lid']);
  expect(grasps[objects[0].best].neighbours[0]).toMatchObject({ body: 'eraser', carried: 1 });
});

test('the planner improves a grasp of the mug', async () => {
  const { stdout } = await execute(process.execPath, [...FROM_SOURCE, `${folder}refine-grasp.ts`]);
  const [before, after] = /from (\S+) to (\S+),/.exec(stdout).slice(1).map(Number);
  expect(before).toBeLessThan(0.6);
  expect(after).toBeGreaterThan(0.85);
});

test('a first squeeze improves the grasp of a wedge', async () => {
  const { stdout } = await execute(process.execPath, [...FROM_SOURCE, `${folder}squeeze-first.ts`]);
  const [before, after] = /probability (\S+) before the squeeze, and (\S+) after/
    .exec(stdout)
    .slice(1)
    .map(Number);
  expect(before).toBeLessThan(0.7);
  expect(after).toBeGreaterThan(0.95);
});

test('MPPI pushes the box to its goal', async () => {
  const { stdout } = await execute(process.execPath, [...FROM_SOURCE, `${folder}mppi.ts`]);
  expect(Number(/(\S+) mm from its goal/.exec(stdout)[1])).toBeLessThan(10);
});

const hasPython = available('python3', spawnSync('python3', ['--version']).status === 0);

test.runIf(hasPython)('the Python client is answered, and refused, by one server', async () => {
  const server = [process.execPath, ...FROM_SOURCE, `${folder}../cli/main.ts`, 'serve'];
  const { stdout } = await execute('python3', [`${folder}client.py`, ...server]);
  const [sure, unsure] = [...stdout.matchAll(/across the mug (\S+),/g)].map((match) => Number(match[1]));
  expect(sure).toBeGreaterThan(unsure + 0.1);
  expect(stdout).toMatch(/refused: protocol: .*lift, tug, shake/);
});

import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { run } from '../index.ts';

const folder = fileURLToPath(new URL('../examples/', import.meta.url));

test.each(readdirSync(folder).filter((name) => name.endsWith('.yaml')))('%s runs as it is', async (name) => {
  const { failed, events } = await run(folder + name, { samples: 32, threads: 1 });
  expect(failed).toBe(0);
  expect(Object.values(events).some(({ probability }) => probability > 0 && probability < 1)).toBe(true);
});

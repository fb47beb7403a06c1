import { expect, test } from 'vitest';
import { execute, ROOT, temporaryFolder } from '../support/programs.ts';

const folder = temporaryFolder();

// In a process of its own, so that an endless loop or a full heap fails the test and nothing else.
test('no bomb or damaged file crashes or hangs a reader, or fills a heap of 400 MB', async () => {
  const command = ['--max-old-space-size=400', '--import', 'tsx', 'test/fuzz/main.ts', folder, '350', 'long'];
  const env = { ...process.env, GALTON_CACHE: folder };
  const faults = await execute(process.execPath, command, {
    cwd: ROOT,
    env,
    timeout: 900_000,
    killSignal: 'SIGKILL',
  });
  expect(JSON.parse(faults)).toEqual([]);
});

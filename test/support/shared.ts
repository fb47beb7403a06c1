import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Whether tests that need `what` can run. Its absence is announced, and fails under CI. */
export function available(what, present) {
  if (present) return true;
  if (process.env.CI === 'true') throw new Error(`${what} is absent, and CI must not skip its tests`);
  process.stderr.write(`\n*** SKIPPED: tests that need ${what}, which is absent ***\n`);
  return false;
}

/** A path in the folder of other people's meshes and measurements, which lies beside the checkout. */
export const dataPath = (path = '') =>
  fileURLToPath(new URL(`../../../shared/data/${path}`, import.meta.url));

/** For `describe.runIf(hasData())`. */
export const hasData = () => available('../shared/data', existsSync(dataPath()));

import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Node's flags for a command that a test will send a signal to. */
export const HELD_TIMERS = ['--require', join(ROOT, 'test/support/held-timers.cjs')];

export const onPath = (program) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);

/** Debian's, which has NumPy from .ci/run. A version manager's shim may come before it on the path. */
export const PYTHON = existsSync('/usr/bin/python3') ? '/usr/bin/python3' : 'python3';

/** A folder outside the checkout, which is removed after the file's tests. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'galton-system-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFiles(folder, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
}

/** Gives standard output, or fails with all that the program said. */
export const execute = (program, args, options) =>
  new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout.slice(-4000)}`)) : resolve(stdout),
    );
    child.stdin.end();
  });

// Compiles the package into dist/, from nothing, and makes the `galton` command executable.
import { execSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
execSync('tsc', { stdio: 'inherit' });
await (await import('./bundle.mjs')).bundleForNode();
chmodSync('dist/cli/main.js', 0o755);
await (await import('./viewer.mjs')).buildViewer();

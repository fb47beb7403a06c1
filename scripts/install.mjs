// Installs the dependencies if they are absent or older than the lock file, so that `npm start`,
// `npm test` and `npm run build` work on a fresh clone.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  // npm's own output goes to standard error, which keeps `npm start -- --json` parseable.
  execSync('npm ci --include=dev --no-audit --no-fund', { stdio: ['ignore', 2, 2] });
}

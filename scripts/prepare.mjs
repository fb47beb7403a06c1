// Builds dist/ for `npm pack`, `npm link` and an installation from a folder or a git URL. npm also runs this at the end of
// `npm ci`, so it passes over the build's "prebuild" step, which could start that again.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const { npm_config_global: global, npm_config_location: location, ...env } = process.env;
const isGlobal = global === 'true' || location === 'global';

// Standard output is left to npm, whose `pack --json` prints there.
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2], env });

if (!existsSync('node_modules/typescript')) {
  // npm passes -g on to the step that prepares its temporary clone, and so links to a folder that it then deletes.
  if (isGlobal && env._PACOTE_NO_PREPARE_) {
    const url = env._PACOTE_NO_PREPARE_
      .split('\n')
      .at(-1)
      ?.replace(/^(git\+https?:\/\/)[^/]*@/, '$1');
    console.error(`This npm cannot install a package globally from git if it has to be built. Pack it first:
  npm pack "${url}"
  npm install -g ./${env.npm_package_name}-${env.npm_package_version}.tgz`);
    process.exit(1);
  }
  // `npm ci --omit=dev` in the checkout itself asks for no build.
  const isOwn = !isGlobal && env.npm_config_local_prefix === process.cwd();
  if (isOwn && !['pack', 'publish', 'link'].includes(env.npm_command ?? '')) process.exit(0);
  run('npm ci --include=dev --ignore-scripts --no-dry-run --no-audit --no-fund');
}
run('npm run build --ignore-scripts');

/** Identifies the code that builds cached values by its content, so that an edit counts as a release does. */
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt } from './attempt.ts';

/** Those that prepare meshes or define kernels, and all that they may import. */
const FOLDERS = ['engine', 'spherepack', 'scene', 'sampling', 'surrogate'];
/** Those whose results are cached. */
const PACKAGES = ['@exodus/bytes', 'earcut', 'meshoptimizer', 'saxes', 'watr'];

const modulesIn = (folder: string, extension: string): string[] =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return modulesIn(path, extension);
    return path.endsWith(extension) ? [path] : [];
  });

export class CodeVersion {
  readonly hash: string;

  /** `since` is when the process may have begun to load the files, in milliseconds of the epoch. */
  constructor(
    private readonly files: readonly string[],
    private readonly since: number,
  ) {
    // V8 defines the format of an entry, and the last bits of functions such as `Math.atan2`.
    const hash = createHash('sha256').update(`${process.versions.v8} ${process.arch}`);
    for (const file of files) hash.update(readFileSync(file)).update('\0');
    this.hash = hash.digest('hex');
  }

  /** False once a file has changed under this process, which may then be running some of the old code and some of the new. */
  isCurrent(): boolean {
    return this.files.every((file) => {
      const changed = statSync(file, { throwIfNoEntry: false })?.ctimeMs;
      // A time in the future comes from another machine's clock.
      return changed !== undefined && (changed < this.since || changed > Date.now() + 1);
    });
  }
}

function findVersion(): CodeVersion {
  const [root, { resolve }] = [
    fileURLToPath(new URL('../..', import.meta.url)),
    createRequire(import.meta.url),
  ];
  const modules = FOLDERS.flatMap((folder) => modulesIn(join(root, folder), extname(import.meta.url)).sort());
  const manifests = PACKAGES.flatMap(
    (name) =>
      resolve
        .paths(name)
        ?.map((folder) => join(folder, name, 'package.json'))
        .find(existsSync) ?? [],
  );
  return new CodeVersion([...modules, ...manifests], Date.now() - 1000 * process.uptime());
}

let found: { readonly version: CodeVersion | undefined } | undefined;

/** Absent where the modules cannot be read, as within an application's own bundle. */
export function codeVersion(): CodeVersion | undefined {
  found ??= { version: attempt(findVersion) };
  return found.version;
}

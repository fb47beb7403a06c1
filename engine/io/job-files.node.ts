/**
 * Keeps a job from replacing a file that it reads, and from writing two outputs to one file. Every read of a user's file
 * goes through `readInput` or `streamInput`, and every write through `whileWriting`. They find their job in the
 * asynchronous context, so no caller has a list of files to pass on. A path that cannot be looked up is left for its
 * reader or writer to report.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { createReadStream, type ReadStream, readlinkSync, realpathSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { InputError } from '../errors.ts';
import { attempt } from './attempt.ts';

export interface Output {
  readonly path: string;
  /** The option that names it. */
  readonly option: string;
  /** The kind of input that it is meant to update in place. */
  readonly updates?: string | undefined;
}

/** A job, or a part of one. */
interface Scope {
  readonly parent: Scope | undefined;
  readonly inputs: Map<string, string>;
  readonly output: Output | undefined;
  /** Kept here because readers catch errors, to reword them or to try another file. */
  conflict?: InputError;
  /** A timer that a callback sets has the context too, and may outlive the job. */
  isOver?: boolean;
}

const context = new AsyncLocalStorage<Scope>();

function openScopes(): Scope[] {
  const scopes: Scope[] = [];
  for (let scope = context.getStore(); scope; scope = scope.parent) if (!scope.isOver) scopes.push(scope);
  return scopes;
}

/** Linux's limit on a chain of symbolic links. */
const MAX_LINKS = 40;

/** Where a write to `path` lands, with links followed, even to a file that does not exist yet. */
export function destinationOf(path: string, links = 0): string {
  const folder = attempt(() => realpathSync.native(dirname(path)));
  if (folder === undefined) return path;
  const target = links < MAX_LINKS ? attempt(() => readlinkSync(path)) : undefined;
  // Joining would cancel a `..` against a link before it, which the file system does not.
  return target === undefined
    ? join(folder, basename(path))
    : destinationOf(isAbsolute(target) ? target : folder + sep + target, links + 1);
}

/** Equal for any two paths of one file. A pipe or a device has none, since writing replaces nothing there. */
function identityOf(path: string): string | undefined {
  const found = attempt(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
  if (found) return found.isFile() ? `${found.dev}:${found.ino}` : undefined;
  // The usual file systems of Windows and macOS ignore case.
  return process.platform === 'linux' ? destinationOf(path) : destinationOf(path).toLowerCase();
}

const refusal = ({ option }: Output, problem: string): InputError =>
  new InputError({ field: `options.${option}`, problem, remedy: 'Name another file' });

const overwriting = (output: Output, path: string, noun: string): InputError =>
  refusal(output, `this would overwrite the ${noun}, ${path}`);

/** Records that the job reads a file, and throws if it is to write that file too. `noun` says what the file holds. */
export function declareInput(path: string, noun: string): void {
  const scopes = openScopes();
  const real = scopes.length > 0 ? attempt(() => realpathSync.native(path)) : undefined;
  const identity = real && identityOf(real);
  if (!real || !identity) return;
  for (const scope of scopes) {
    if (!scope.inputs.has(real)) scope.inputs.set(real, noun);
    const { output } = scope;
    if (!output || output.updates === noun || identityOf(output.path) !== identity) continue;
    scope.conflict = overwriting(output, real, noun);
    throw scope.conflict;
  }
}

export async function readInput(path: string, noun: string): Promise<Buffer> {
  declareInput(path, noun);
  return readFile(path);
}

export function streamInput(path: string, noun: string): ReadStream {
  declareInput(path, noun);
  return createReadStream(path, { highWaterMark: 1 << 18 });
}

/** Throws if any of these is a file that the job has read, or is writing. */
export function checkOutputs(outputs: Iterable<Output>): void {
  const scopes = openScopes();
  const read = new Map<string | undefined, readonly [path: string, noun: string]>();
  for (const [path, noun] of scopes.at(-1)?.inputs ?? [])
    if (attempt(() => statSync(path))) read.set(identityOf(path), [path, noun]);
  const written = new Map(
    scopes.flatMap(({ output }) => (output ? [[identityOf(output.path), output]] : [])),
  );
  for (const output of outputs) {
    const identity = identityOf(output.path);
    if (identity === undefined) continue;
    const [input, other] = [read.get(identity), written.get(identity)];
    if (input && input[1] !== output.updates) throw overwriting(output, ...input);
    if (other) throw refusal(output, `the job has another use for this file, as its "${other.option}"`);
  }
}

async function inScope<Result>(output: Output | undefined, work: (scope: Scope) => Promise<Result>) {
  const scope: Scope = { parent: openScopes()[0], inputs: new Map(), output };
  try {
    const result = await context.run(scope, work, scope);
    if (scope.conflict) throw scope.conflict;
    return result;
  } catch (error) {
    throw scope.conflict ?? error;
  } finally {
    scope.isOver = true;
  }
}

/** Runs `work` as a job, or as a part of the current one. `inputs` fills with what it reads, after what was read `earlier`. */
export const asJob = <Result>(
  work: (inputs: ReadonlyMap<string, string>) => Promise<Result>,
  earlier?: ReadonlyMap<string, string>,
): Promise<Result> =>
  inScope(undefined, ({ inputs }) => {
    for (const [path, noun] of earlier ?? []) declareInput(path, noun);
    return work(inputs);
  });

/** Fails if the job has another use for `output`, now or before `produce` ends. Only then may the file be replaced. */
export async function whileWriting<Result>(output: Output, produce: () => Promise<Result>): Promise<Result> {
  checkOutputs([output]);
  return inScope(output, produce);
}

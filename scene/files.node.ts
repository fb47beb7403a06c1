/** Reading users' files from disk. */

import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { BackendError, InputError } from '../engine/errors.ts';
import { readInput, streamInput } from '../engine/io/job-files.node.ts';
import { decoderFor } from '../engine/io/text.ts';
import { LIMITS } from '../engine/limits.ts';

export const directoryOf = (file: string): string => dirname(resolve(file));

/** A path as a scene states it. Backslashes count as separators, so scenes written on Windows travel. */
export const locate = (path: string, directory: string): string =>
  resolve(directory, path.replaceAll('\\', '/'));

const FAULTS: Readonly<Record<string, readonly [problem: string, remedy: string]>> = {
  ENOENT: ['there is no such file or folder', 'Check the path'],
  ENOTDIR: ['there is no such folder', 'Check the path'],
  EISDIR: ['this is a folder', 'Name a file'],
  EACCES: ['permission is denied', 'Change the permissions, or use another path'],
};

/** These are the machine's faults, and not the input's. */
const NO_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];

/** An error from the file system, in the user's terms. Other errors pass through. */
export function fileError(error: unknown, file: string, field: string): unknown {
  if (!(error instanceof Error && 'syscall' in error && 'code' in error)) return error;
  if (NO_ROOM.includes(String(error.code)))
    return new BackendError(
      `${file}: the disk is full (${error.code}). Free some space, or use another disk.`,
    );
  const [problem, remedy] = FAULTS[String(error.code)] ?? [error.message, 'Check the path'];
  return new InputError({ file, field, problem, remedy });
}

async function readBytes(file: string, noun: string, remedy: string): Promise<Uint8Array> {
  try {
    const status = await stat(file);
    if (status.isFile() && status.size <= LIMITS.imageBytes)
      return new Uint8Array(await readInput(file, noun));
  } catch (error) {
    throw fileError(error, file, noun);
  }
  const problem = `this is not a file of up to ${LIMITS.imageBytes / 1e6} MB`;
  throw new InputError({ file, field: noun, problem, remedy });
}

export const readImage = (file: string): Promise<Uint8Array> =>
  readBytes(file, 'image', 'Give the path of a PNG file');

/** Of points, depths, a mask or intrinsics. */
export const readCloudFile = (file: string): Promise<Uint8Array> =>
  readBytes(file, 'cloud', 'Give the path of a PLY, PCD, NumPy or PNG file');

/** A C string's terminator, or DOS's end-of-file mark. A run of zeros is not one: a crash leaves that in place of text. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
const TERMINATOR = /(?<!\0)[\0\x1a]\r?\n?$/;

/** A file's text in pieces, without its byte-order mark or a terminator. `field` says what the file is for. */
export async function* readText(file: string, field: string): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  let held = '';
  try {
    for await (const bytes of streamInput(file, field)) {
      decoder ??= decoderFor(bytes);
      const text = held + decoder.decode(bytes, { stream: true });
      held = TERMINATOR.exec(text.slice(-4))?.[0] ?? '';
      yield text.slice(0, text.length - held.length);
    }
  } catch (error) {
    throw fileError(error, file, field);
  }
}

/**
 * The cache on disk: one file for each value, named by the hash of its key and of the code. Processes share it without
 * locks. (`cacache` has no bound on its size, and takes longer to load than a hit may.)
 */
import { createHash, randomUUID } from 'node:crypto';
import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Deserializer, Serializer } from 'node:v8';
import { InputError } from '../errors.ts';
import { attempt } from './attempt.ts';
import type { CacheKey } from './cache-key.ts';
import { codeVersion } from './code-version.node.ts';
import { unboxed } from './unbox.ts';

const DEFAULT_MEGABYTES = 1000;
const CHECKSUM_BYTES = 32;
/** A file takes whole blocks of this many bytes. */
const BLOCK = 4096;
/** The share of the bound that eviction frees, and so what a process may write before it measures the folder again. */
const SLACK = 0.1;

/** An entry, or a draft of one. No other file is ever counted or deleted. */
const OWN_FILE = /^[0-9a-f]{64}\.galton(\.[0-9a-f-]{36})?$/;

function cacheFolder(): string {
  const { GALTON_CACHE, LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  if (GALTON_CACHE) return GALTON_CACHE;
  if (process.platform === 'win32')
    return join(LOCALAPPDATA || join(homedir(), 'AppData', 'Local'), 'galton');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches', 'galton');
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'galton');
}

/** In bytes. */
function cacheBound(): number {
  const given = process.env.GALTON_CACHE_MB?.trim() || DEFAULT_MEGABYTES;
  if (Number(given) >= 0) return 1e6 * Number(given);
  throw new InputError({
    field: 'GALTON_CACHE_MB',
    problem: `${JSON.stringify(given)} is not a size`,
    remedy: 'Give a number of megabytes, or 0 for no cache',
  });
}

const onDisk = (bytes: number): number => Math.ceil(bytes / BLOCK) * BLOCK;

/** Deletes the least recently used files until the rest take at most `most` bytes, and returns what they take. */
function evict(folder: string, most: number): number {
  const files = readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    // Another process may be deleting them too.
    const status = OWN_FILE.test(name) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
    return status?.isFile() ? [{ path, bytes: onDisk(status.size), used: status.mtimeMs }] : [];
  });
  let total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const { path, bytes } of files.sort((a, b) => a.used - b.used)) {
    if (total <= most) break;
    attempt(() => unlinkSync(path));
    total -= bytes;
  }
  return total;
}

/** The bytes that this process may still write to a folder, under a bound, without measuring it. */
let allowance = { folder: '', bound: 0, bytes: 0 };

function makeRoom(folder: string, bound: number, bytes: number): void {
  if (allowance.folder !== folder || allowance.bound !== bound || allowance.bytes < bytes) {
    const wanted = Math.max(bytes, SLACK * bound);
    evict(folder, bound - wanted);
    allowance = { folder, bound, bytes: wanted };
  }
  allowance.bytes -= bytes;
}

/** It covers the name too, so that an entry under another's name counts as damaged. */
const checksum = (name: string, body: Uint8Array) => createHash('sha256').update(name).update(body).digest();

/** The time of a file's last change serves as that of its last use, which many file systems do not record. */
function markUsed(path: string): void {
  const now = (performance.timeOrigin + performance.now()) / 1000;
  attempt(() => utimesSync(path, now, now));
}

/** A file is a checksum, and then the value as V8 serialises it. */
function readValue(folder: string, name: string): unknown {
  const file = readFileSync(join(folder, name));
  const body = file.subarray(CHECKSUM_BYTES);
  if (!checksum(name, body).equals(file.subarray(0, CHECKSUM_BYTES))) return undefined;
  markUsed(join(folder, name));
  const deserializer = new Deserializer(body);
  deserializer.readHeader();
  return unboxed(deserializer.readValue());
}

/** Writes beside the entry and renames, so that no reader sees a part of it. */
function writeValue(folder: string, name: string, bound: number, value: unknown): void {
  const serializer = new Serializer();
  serializer.writeHeader();
  serializer.writeValue(value);
  const body = serializer.releaseBuffer();
  const bytes = onDisk(CHECKSUM_BYTES + body.length);
  if (bytes > bound) return;
  mkdirSync(folder, { recursive: true });
  makeRoom(folder, bound, bytes);
  const draft = join(folder, `${name}.${randomUUID()}`);
  try {
    writeFileSync(draft, Buffer.concat([checksum(name, body), body]), { flag: 'wx' });
    markUsed(draft);
    renameSync(draft, join(folder, name));
  } catch {
    unlinkSync(draft);
  }
}

/** JSON alone would not tell infinities from each other, or from `null`. */
const withInfinities = (_: string, value: unknown): unknown =>
  typeof value === 'number' && !Number.isFinite(value) ? { number: String(value) } : value;

/** Absent if there is to be no cache. One that cannot be used costs time and nothing else, so neither method throws. */
export function entryOf<Value>([kind, settings, ...content]: CacheKey) {
  const [folder, bound] = [attempt(cacheFolder), cacheBound()];
  const version = bound > 0 ? codeVersion() : undefined;
  if (!folder || !version) return undefined;
  const sizes = content.map(({ byteLength }) => byteLength);
  const hash = createHash('sha256').update(
    JSON.stringify([version.hash, kind, settings, sizes], withInfinities),
  );
  for (const { buffer, byteOffset, byteLength } of content)
    hash.update(new Uint8Array(buffer, byteOffset, byteLength));
  const name = `${hash.digest('hex')}.galton`;
  return {
    read: () => attempt(() => readValue(folder, name) as Value),
    write: (value: Value) =>
      void attempt(() => version.isCurrent() && writeValue(folder, name, bound, value)),
  };
}

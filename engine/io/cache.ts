/** The cache of whatever is slow to build and depends only on its key. A browser has no disk, and builds it each time. */
import type { CacheKey } from './cache-key.ts';

/**
 * The value under a key, which is built and saved if there is none. It may be anything that `structuredClone` copies,
 * and only the code that code-version.node.ts covers may shape it.
 */
export async function cached<Value>(key: CacheKey, build: () => Promise<Value>): Promise<Value> {
  if (globalThis.process?.versions?.node === undefined) return build();
  const entry = (await import('./cache.node.ts')).entryOf<Value>(key);
  const known = entry?.read();
  if (known !== undefined) return known;
  const value = await build();
  entry?.write(value);
  return value;
}

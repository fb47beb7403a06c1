/** Where the numbers of finished packings are kept. Neither operation ever fails. */
export interface PackingCache {
  read(key: string): Promise<Float64Array | undefined>;
  write(key: string, numbers: Float64Array): Promise<void>;
}

/** The cache on disk, where there is a disk. */
export async function openCache(): Promise<PackingCache | undefined> {
  if (globalThis.process?.versions?.node === undefined) return undefined;
  return (await import('./cache.node.ts')).diskCache();
}

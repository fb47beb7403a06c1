/** All that a cached value depends on: what kind it is, settings that JSON can hold, and any bulky content. */
export type CacheKey = readonly [kind: string, settings: unknown, ...content: ArrayBufferView[]];

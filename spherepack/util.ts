/** Lazy values, indices, yielding to the event loop, and a heap. */

/** A function that builds its value on the first call and returns the same one afterwards. */
export function lazy<T extends object>(build: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= build();
    return value;
  };
}

/** 0, 1, 2 and so on. */
export function indices(count: number): Uint32Array<ArrayBuffer> {
  const all = new Uint32Array(count);
  for (let i = 0; i < count; i++) all[i] = i;
  return all;
}

/** In milliseconds: the longest that long work keeps the event loop waiting between two of its steps. */
const TIME_SLICE = 50;

/**
 * Returns a function to await between steps. Once in each time slice it yields to the event loop, and throws if
 * `signal` is aborted.
 */
export function periodicYield(signal: AbortSignal | undefined): () => Promise<void> | undefined {
  let pauseAt = performance.now() + TIME_SLICE;
  async function pause(): Promise<void> {
    await new Promise((resume) => setTimeout(resume));
    signal?.throwIfAborted();
    pauseAt = performance.now() + TIME_SLICE;
  }
  return () => (performance.now() < pauseAt ? undefined : pause());
}

/**
 * A binary heap that pops the largest radius first. Symmetric meshes have many ties, and `tinyqueue` breaks them in
 * another order, which would change every saved packing of one.
 */
export class MaxHeap<T extends { readonly radius: number }> {
  private readonly items: T[] = [];

  push(item: T): void {
    const { items } = this;
    let index = items.length;
    while (index > 0 && items[(index - 1) >> 1].radius <= item.radius) {
      items[index] = items[(index - 1) >> 1];
      index = (index - 1) >> 1;
    }
    items[index] = item;
  }

  pop(): T | undefined {
    const { items } = this;
    const largest = items[0];
    const last = items.pop();
    if (last === undefined || items.length === 0) return last;
    let index = 0;
    for (let child = 1; child < items.length; child = 2 * index + 1) {
      if (child + 1 < items.length && items[child + 1].radius > items[child].radius) child++;
      if (items[child].radius <= last.radius) break;
      items[index] = items[child];
      index = child;
    }
    items[index] = last;
    return largest;
  }
}

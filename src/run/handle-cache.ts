/** Keeps a few things that are slow to open, such as prepared scenes and their threads. */

interface Disposable {
  /** Whether it has to be made again. */
  isStale?(): Promise<boolean>;
  dispose(): Promise<void>;
}

interface Entry<Item> {
  readonly item: Promise<Item>;
  users: number;
}

/**
 * A least-recently-used cache that disposes of an item only once nobody is using it. `lru-cache` disposes on eviction,
 * which would stop the threads of a running request.
 */
export class HandleCache<Item extends Disposable> {
  /** Least recently used first. */
  private readonly entries = new Map<string | symbol, Entry<Item>>();

  constructor(private readonly capacity: number) {}

  /** Calls `use` on the item with this key, after `make` if it is not there. A failure to make it is not cached. */
  async withItem<Result>(
    key: string,
    make: () => Promise<Item>,
    use: (item: Item) => Promise<Result>,
  ): Promise<Result> {
    const entry = this.entries.get(key) ?? { item: make(), users: 0 };
    this.entries.delete(key);
    this.entries.set(key, entry);
    entry.users++;
    try {
      const item = await entry.item.catch((error: unknown) => {
        if (this.entries.get(key) === entry) this.entries.delete(key);
        throw error;
      });
      if (!(await item.isStale?.())) return await use(item);
      // Others may still be using it, so it waits to be disposed of under a key that nobody asks for.
      if (this.entries.get(key) === entry) this.entries.set(Symbol(), entry).delete(key);
      return await this.withItem(key, make, use);
    } finally {
      entry.users--;
      await this.trimTo(this.capacity);
    }
  }

  clear(): Promise<void> {
    return this.trimTo(0);
  }

  private async trimTo(size: number): Promise<void> {
    const idle = [...this.entries]
      .filter(([, { users }]) => users === 0)
      .slice(0, Math.max(0, this.entries.size - size));
    for (const [key] of idle) this.entries.delete(key);
    await Promise.all(idle.map(async ([, { item }]) => (await item).dispose()));
  }
}

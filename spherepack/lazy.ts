/** A function that builds its value on the first call and returns the same one afterwards. */
export function lazy<T extends object>(build: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= build();
    return value;
  };
}

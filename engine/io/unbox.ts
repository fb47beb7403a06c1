/**
 * Restores the lists of numbers within a structured clone to V8's unboxed form, in place. A clone's are boxed, and a
 * function such as `add` that has met one converts every later vector to match, which makes it ten times as slow.
 */
export function unboxed<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (Array.isArray(value) && value.every((item) => typeof item === 'number')) {
    const numbers: number[] = [];
    for (const number of value) numbers.push(number);
    return numbers as Value;
  }
  for (const key in value) value[key] = unboxed(value[key]);
  return value;
}

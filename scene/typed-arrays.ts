/** Typed arrays among a caller's data: flat, in row-major order, and with a `shape` if they have several dimensions. */

import { LIMITS } from '../engine/limits.ts';

export type TypedArray = ArrayBufferView & ArrayLike<number>;

/** A flat array that knows its dimensions, the slowest first. */
export type Shaped<Flat = Float64Array> = Flat & { readonly shape: readonly number[] };

export const isTypedArray = (value: unknown): value is TypedArray =>
  ArrayBuffer.isView(value) && 'length' in value;

/** The shape is not enumerable, so that the array still equals a plain one. */
export const withShape = <Flat extends object>(flat: Flat, shape: readonly number[]): Shaped<Flat> =>
  Object.defineProperty(flat, 'shape', { value: shape }) as Shaped<Flat>;

export const shapeOf = (array: ArrayLike<number>): readonly number[] =>
  (array as Partial<Shaped>).shape ?? [array.length];

export const sizeOf = (shape: readonly number[]): number => shape.reduce((size, length) => size * length, 1);

/** Nested lists, or the number itself if the shape is empty. */
export function toLists(array: ArrayLike<number>, shape = shapeOf(array), start = 0): unknown {
  if (shape.length === 0) return Number(array[start]);
  const [length, ...inner] = shape;
  const stride = sizeOf(inner);
  return Array.from({ length }, (_, i) => toLists(array, inner, start + i * stride));
}

/** In a scene or a task, a flat array of bytes is a file's contents, and any other stands for lists. */
export const asInDocument = (array: TypedArray): unknown =>
  array instanceof Uint8Array && shapeOf(array).length === 1 ? array : toLists(array);

const isPlain = (value: unknown): value is object =>
  Array.isArray(value) ||
  (typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype);

/** A deep copy of lists and mappings, with each typed array replaced. Cycles and deep nests are left for validation to refuse. */
export function mapTypedArrays(data: unknown, replace: (array: TypedArray) => unknown): unknown {
  const ancestors = new Set<object>();
  function copy(value: unknown): unknown {
    if (isTypedArray(value)) return replace(value);
    if (!isPlain(value) || ancestors.has(value) || ancestors.size > LIMITS.nesting) return value;
    ancestors.add(value);
    const copied = Array.isArray(value)
      ? value.map(copy)
      : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item)]));
    ancestors.delete(value);
    return copied;
  }
  return copy(data);
}

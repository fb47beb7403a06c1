/**
 * Arrays that travel beside a message as bytes. The line `binary N` announces N bytes, which come next and are followed by the
 * message's own line. In the message, `{"$array": {"type", "shape", "offset"}}` stands for little-endian numbers among them.
 */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { Field } from '../../scene/field.ts';
import {
  isTypedArray,
  shapeOf,
  sizeOf,
  type TypedArray,
  toLists,
  withShape,
} from '../../scene/typed-arrays.ts';
import { choice, integer, mapping, validate } from '../../scene/validate.ts';

const TYPES = { float64: Float64Array, float32: Float32Array, int32: Int32Array, uint8: Uint8Array };
const TYPE_NAMES = Object.keys(TYPES) as (keyof typeof TYPES)[];

/** Every array of a reply starts at a multiple of this many bytes. */
const ALIGNMENT = 8;

const size = integer(0, 2 ** 31);
const REFERENCE = mapping({
  type: choice(...TYPE_NAMES),
  shape: z.array(size, 'Give a list of lengths').max(8, 'Give at most 8 lengths'),
  offset: size,
});

/** How many bytes a line announces, if it is such a header. */
export function announcedBytes(line: string | undefined): number | undefined {
  const digits = line?.match(/^binary (\d{1,15})\s*$/)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function arrayAt(reference: unknown, bytes: Uint8Array, field: Field): TypedArray {
  const { type, shape, offset } = validate(REFERENCE, reference, field);
  // An empty dimension would let the others grow without bound.
  const [needed, rows] = [shape, shape.filter(Boolean)].map(
    (lengths) => sizeOf(lengths) * TYPES[type].BYTES_PER_ELEMENT,
  );
  if (offset + needed > bytes.length || rows > Math.max(bytes.length, 2 ** 16))
    throw field.error(
      `this array does not fit in the ${bytes.length} bytes that were sent`,
      'Check its type, shape and offset',
    );
  return withShape(new TYPES[type](new Uint8Array(bytes.subarray(offset, offset + needed)).buffer), shape);
}

/** The options whose arrays the library takes as they are. Anywhere else, as in a scene, an array stands for nested lists. */
const TYPED_OPTIONS = ['candidates', 'controls', 'states', 'inputs', 'worlds', 'from', 'samples'];

/** The keys of a document that may hold a file's bytes. */
const FILE_KEYS = ['contents', 'points', 'depth', 'mask', 'intrinsics', 'heightmap'];

const staysTyped = ({ keys: [, options, option, ...rest] }: Field): boolean =>
  options === 'options'
    ? TYPED_OPTIONS.some((name) => name === option) && rest.length <= 1
    : FILE_KEYS.some((name) => name === rest.at(-1));

/** A request's `params`, with the arrays in place of their references. */
export function withArrays(value: unknown, bytes: Uint8Array, field: Field): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (field.keys.length > LIMITS.nesting)
    throw Field.root().at('params').error('this is nested too deeply', 'Check its brackets');
  const within = (item: unknown, key: string | number) =>
    typeof item === 'object' ? withArrays(item, bytes, field.at(key)) : item;
  if (Array.isArray(value)) return value.map(within);
  if (!('$array' in value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, within(item, key)]));
  const array = arrayAt(value.$array, bytes, field.at('$array'));
  return staysTyped(field) && shapeOf(array).length > 0 ? array : toLists(array);
}

/** A replacer for `JSON.stringify`, for a caller that sent no bytes. JSON has no infinity, and gives null for it. */
export const asLists = (_: string, value: unknown): unknown => (isTypedArray(value) ? toLists(value) : value);

/** Collects the arrays of the replies to one message. */
export class Attachments {
  private readonly pieces: Uint8Array[] = [];
  private length = 0;

  /** For `JSON.stringify`. */
  readonly replacer = (key: string, value: unknown): unknown => {
    if (!isTypedArray(value)) return value;
    const type = TYPE_NAMES.find((name) => value instanceof TYPES[name]);
    if (!type) return asLists(key, value);
    const [offset, padding] = [this.length, (ALIGNMENT - (value.byteLength % ALIGNMENT)) % ALIGNMENT];
    this.pieces.push(
      new Uint8Array(value.buffer, value.byteOffset, value.byteLength),
      new Uint8Array(padding),
    );
    this.length += value.byteLength + padding;
    return { $array: { type, shape: shapeOf(value), offset } };
  };

  /** What goes before the reply's line. */
  prefix(): Uint8Array[] {
    return this.pieces.length > 0 ? [Buffer.from(`binary ${this.length}\n`), ...this.pieces] : [];
  }
}

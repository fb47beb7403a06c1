/**
 * NumPy's .npy and .npz files. The format is a line of header and then raw numbers; the readers on npm refuse big-endian
 * arrays and do not notice a truncated one.
 */

import type { Field } from '../field.ts';
import { sizeOf } from '../typed-arrays.ts';
import type { NumpyArray } from './pickle.ts';

export const NPY_MAGIC = '\x93NUMPY';
export const ZIP_MAGIC = 'PK';

/** The largest array, once decompressed. */
const MAX_BYTES = 2 ** 28;

type NumberReader = (view: DataView, at: number, little: boolean) => number;

/** IEEE 754's binary16. */
function fromHalf(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const size =
    exponent === 31
      ? fraction
        ? Number.NaN
        : Infinity
      : 2 ** (Math.max(exponent, 1) - 15) * (fraction + Math.sign(exponent));
  return bits >> 15 ? -size : size;
}

/** By NumPy's name for the type: its kind, and its size in bytes. */
export const NUMBER_READERS: ReadonlyMap<string, NumberReader> = new Map<string, NumberReader>([
  ['f8', (view, at, little) => view.getFloat64(at, little)],
  ['f4', (view, at, little) => view.getFloat32(at, little)],
  ['f2', (view, at, little) => fromHalf(view.getUint16(at, little))],
  ['i8', (view, at, little) => Number(view.getBigInt64(at, little))],
  ['i4', (view, at, little) => view.getInt32(at, little)],
  ['i2', (view, at, little) => view.getInt16(at, little)],
  ['i1', (view, at) => view.getInt8(at)],
  ['u8', (view, at, little) => Number(view.getBigUint64(at, little))],
  ['u4', (view, at, little) => view.getUint32(at, little)],
  ['u2', (view, at, little) => view.getUint16(at, little)],
  ['u1', (view, at) => view.getUint8(at)],
  ['b1', (view, at) => view.getUint8(at)],
]);

export const startsWith = (bytes: Uint8Array, magic: string): boolean =>
  [...magic].every((character, i) => bytes[i] === character.charCodeAt(0));

/** Pickled objects stay as bytes. */
export function arrayIn(bytes: Uint8Array, field: Field): NumpyArray {
  if (bytes.length < 12 || !startsWith(bytes, NPY_MAGIC))
    throw field.error('this is not a NumPy array', 'Save it with np.save');
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const start = bytes[6] === 1 ? 10 + view.getUint16(8, true) : 12 + view.getUint32(8, true);
  const text = new TextDecoder('latin1').decode(bytes.subarray(10, Math.min(start, 2 ** 16)));
  const [, order = '', type = ''] = /'descr':\s*'([<>|=]?)(\w+)'/.exec(text) ?? [];
  const shape = (/'shape':\s*\(([^)]*)\)/.exec(text)?.[1].match(/\d+/g) ?? []).map(Number);
  const isFortran = /'fortran_order':\s*True/.test(text);
  return { type, shape, isLittle: order !== '>', isFortran, data: bytes.subarray(start) };
}

/** By rows. `checkCount` refuses more numbers than the caller can use. */
export function valuesOf(
  { type, shape, isLittle, isFortran, data }: NumpyArray,
  field: Field,
  checkCount: (count: number) => void,
): Float64Array {
  const read = NUMBER_READERS.get(type);
  if (!read || !(data instanceof Uint8Array))
    throw field.error(`its elements, of type "${type}", are not plain floats`, 'Save it with astype(float)');
  const [size, count] = [Number(type[1]), sizeOf(shape)];
  if (!(size * count <= data.length)) throw field.error('this file is cut short', 'Save or copy it again');
  checkCount(count);

  const lengths = shape.filter((length) => length > 1).reverse();
  function storedAt(index: number): number {
    let [rest, stored] = [index, 0];
    for (const length of lengths) {
      stored = stored * length + (rest % length);
      rest = Math.floor(rest / length);
    }
    return stored;
  }
  const view = new DataView(data.buffer, data.byteOffset, data.byteLength);
  return new Float64Array(count).map((_, i) => read(view, size * (isFortran ? storedAt(i) : i), isLittle));
}

export interface Archive {
  readonly names: readonly string[];
  /** The .npy file of one of them. It is found by a walk through all. */
  bytesOf(name: string): Uint8Array;
}

export async function openArchive(bytes: Uint8Array, field: Field): Promise<Archive> {
  const { unzipSync } = await import('fflate');
  const names = new Set<string>();
  function unpack(wanted?: string): Record<string, Uint8Array> {
    try {
      return unzipSync(bytes, {
        filter({ name, originalSize }) {
          names.add(name.replace(/\.npy$/, ''));
          return originalSize <= MAX_BYTES && name.replace(/\.npy$/, '') === wanted;
        },
      });
    } catch {
      throw field.error('this archive is damaged or cut short', 'Save or copy it again');
    }
  }
  unpack();
  return { names: [...names], bytesOf: (name) => Object.values(unpack(name))[0] ?? new Uint8Array() };
}

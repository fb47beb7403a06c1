/** The pixels of a PNG file. It is checked first, since the decoder unpacks whatever it is given. */
import { convertIndexedToRgb, type DecodedPng, decode, hasPngSignature } from 'fast-png';
import { Unzlib } from 'fflate';
import { LIMITS } from '../../engine/limits.ts';
import type { Field } from '../field.ts';

const SAVE_AGAIN = 'Save the image as an 8- or 16-bit greyscale PNG';

/** Where a PNG file states these, in bytes from its start (PNG specification, 11.2.2). */
const HEADER = { width: 16, height: 20, depth: 24, interlace: 28, end: 29 };

const SIGNATURE_BYTES = 8;
/** A chunk's length and type come before its data, and its checksum after (PNG specification, 5.3). */
const [HEAD_BYTES, CHECKSUM_BYTES] = [8, 4];
/** The others hold text, colour profiles and the like, some of them compressed. */
const CRITICAL = ['IHDR', 'PLTE', 'IDAT', 'IEND'];
/** By colour type. */
const CHANNELS: Readonly<Record<number, number>> = { 0: 1, 2: 3, 3: 1, 4: 2, 6: 4 };
/** Deflate packs at most 1032 to 1, so this unpacks to 17 MB at most. */
const SLICE_BYTES = 2 ** 14;
/** Some writers leave a little data after the last row. */
const SPARE_BYTES = 2 ** 20;

const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
const typeOf = (chunk: Uint8Array): string => String.fromCharCode(...chunk.subarray(4, HEAD_BYTES));
const dataOf = (chunk: Uint8Array): Uint8Array => chunk.subarray(HEAD_BYTES, -CHECKSUM_BYTES);

function criticalChunks(bytes: Uint8Array): Uint8Array[] {
  const chunks: Uint8Array[] = [];
  for (let at = SIGNATURE_BYTES, type = ''; type !== 'IEND'; ) {
    const chunk = bytes.subarray(at, at + HEAD_BYTES + viewOf(bytes).getUint32(at) + CHECKSUM_BYTES);
    type = typeOf(chunk);
    if ((type === 'IHDR') !== (at === SIGNATURE_BYTES)) throw new RangeError('The header is misplaced');
    if (CRITICAL.includes(type)) chunks.push(chunk);
    at += chunk.length;
  }
  return chunks;
}

function checkUnpackedSize([header, ...chunks]: readonly Uint8Array[]): void {
  const stated = viewOf(dataOf(header));
  const [width, height] = [stated.getUint32(0), stated.getUint32(4)];
  const least = (width * height * stated.getUint8(8) * CHANNELS[stated.getUint8(9)]) / 8;
  // A row has a byte for its filter and up to one of padding, and interlacing makes nearly twice the rows.
  const most = least + 4 * height + SPARE_BYTES;
  let size = 0;
  const stream = new Unzlib((piece) => {
    size += piece.length;
  });
  for (const data of chunks.filter((chunk) => typeOf(chunk) === 'IDAT').map(dataOf))
    for (let at = 0; at < data.length && size <= most; at += SLICE_BYTES)
      stream.push(data.subarray(at, at + SLICE_BYTES));
  if (size <= most) stream.push(new Uint8Array(), true);
  if (!(size >= least && size <= most)) throw new RangeError('The pixels do not match the header');
}

/** The file with only the chunks that hold the image. It throws unless they unpack to about the stated size. */
function barePng(bytes: Uint8Array): Uint8Array {
  const chunks = criticalChunks(bytes);
  checkUnpackedSize(chunks);
  const bare = new Uint8Array(bytes.length);
  let length = 0;
  for (const piece of [bytes.subarray(0, SIGNATURE_BYTES), ...chunks]) {
    bare.set(piece, length);
    length += piece.length;
  }
  return bare.subarray(0, length);
}

/** Refuses by its header what should not be unpacked. */
function checkHeader(bytes: Uint8Array, most: number, field: Field): void {
  const header = viewOf(bytes);
  const [width, height] = [header.getUint32(HEADER.width), header.getUint32(HEADER.height)];
  if (width * height === 0 || width * height > most)
    throw field.error(`the image has ${width} × ${height} pixels`, `Give one of 1 to ${most}`);
  if (bytes[HEADER.depth] < 8 && bytes[HEADER.interlace] !== 0)
    throw field.error('an interlaced image of under 8 bits cannot be read', SAVE_AGAIN);
}

/** What a pixel of an image with a palette, or with under 8 bits, is read as: its colour, or the number that is stored. */
type Reading = 'colours' | 'numbers';

/** Greys of under 8 bits are packed like palette indices, so they are decoded through a palette too. */
function paletteOf({ palette, channels, depth }: DecodedPng, reading: Reading): DecodedPng['palette'] {
  if (channels > 1 || (!palette && depth >= 8)) return undefined;
  const levels = [...Array(2 ** depth).keys()];
  if (reading === 'numbers') return levels.map((level) => [level]);
  return palette ?? levels.map((level) => [(255 * level) / (levels.length - 1)]);
}

export interface Pixels {
  readonly columns: number;
  readonly rows: number;
  readonly channels: number;
  /** Bits for each channel. */
  readonly depth: number;
  /** By row from the top, then column, then channel. */
  readonly data: ArrayLike<number>;
}

export function decodePng(
  bytes: Uint8Array,
  field: Field,
  reading: Reading,
  most: number = LIMITS.pixels,
): Pixels {
  if (bytes.length < HEADER.end || !hasPngSignature(bytes))
    throw field.error('this is not a PNG image', SAVE_AGAIN);
  checkHeader(bytes, most, field);
  try {
    const image = decode(barePng(bytes), { checkCrc: true });
    const { width: columns, height: rows, depth } = image;
    const palette = paletteOf(image, reading);
    const data = palette ? convertIndexedToRgb({ ...image, palette }) : image.data;
    return { columns, rows, depth, channels: data.length / (columns * rows), data };
  } catch {
    throw field.error('the image is damaged or cut short', SAVE_AGAIN);
  }
}

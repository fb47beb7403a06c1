/** The Point Cloud Library's PCD files: ascii, binary and binary_compressed. */

import { decodeText } from '../../engine/io/text.ts';
import { LIMITS } from '../../engine/limits.ts';
import { type Vector, vectorAt } from '../../engine/math/vector.ts';
import { NUMBER_READERS } from '../arrays/numpy.ts';
import { type Field, show } from '../field.ts';

export interface PcdCloud {
  /** x, y, z of each point, which are NaN where the sensor had no reading. */
  readonly points: Float64Array;
  /** An organised cloud has more than one row. */
  readonly rows: number;
  readonly viewpoint: Vector | undefined;
}

const SAVE_AGAIN = 'Save or copy it again';
const CUT_SHORT = 'the file is cut short: it holds fewer points than its header promises';
const HEADER_BYTES = 2 ** 14;
/** The most that a compressed body may unpack to. LZF packs at most 88 bytes in one. */
const [MAX_BYTES, MAX_RATIO] = [2 ** 29, 88];

export const isPcd = (start: string): boolean =>
  /^\s*(#\s*\.PCD|VERSION\s|FIELDS\s)/im.test(start) && /^\s*FIELDS\s/im.test(start);

/** LZF, after liblzf's description of its format: runs of literal bytes, and references back into the output. */
function unpackLzf(packed: Uint8Array, size: number, field: Field): Uint8Array {
  const damaged = () => field.error('its compressed points are damaged', SAVE_AGAIN);
  if (size > Math.min(MAX_BYTES, MAX_RATIO * packed.length)) throw damaged();
  const bytes = new Uint8Array(size);
  let written = 0;
  for (let at = 0; at < packed.length; ) {
    const control = packed[at++];
    if (control < 32) {
      if (written + control >= size || at + control >= packed.length) throw damaged();
      bytes.set(packed.subarray(at, at + control + 1), written);
      at += control + 1;
      written += control + 1;
      continue;
    }
    const length = 2 + (control >> 5) + (control >> 5 === 7 ? packed[at++] : 0);
    const back = 1 + ((control & 31) << 8) + packed[at++];
    if (!(back <= written && written + length <= size)) throw damaged();
    for (const end = written + length; written < end; written++) bytes[written] = bytes[written - back];
  }
  if (written < size) throw damaged();
  return bytes;
}

/** One of a point's fields: its type as NumPy names it, its size in bytes, and how many numbers it has. */
interface Column {
  readonly name: string;
  readonly type: string;
  readonly size: number;
  readonly count: number;
}

const total = (columns: readonly Column[], of: (column: Column) => number): number =>
  columns.reduce((sum, column) => sum + of(column), 0);
const bytesOf = ({ size, count }: Column): number => size * count;

function readAscii(
  text: string,
  columns: readonly Column[],
  axes: readonly number[],
  count: number,
  field: Field,
) {
  const places = axes.map((axis) => total(columns.slice(0, axis), (column) => column.count));
  const lines = text.split(/[\r\n]+/).filter((line) => /^\s*[^#\s]/.test(line));
  if (lines.length < count) throw field.error(CUT_SHORT, SAVE_AGAIN);
  const points = new Float64Array(3 * count);
  for (let i = 0; i < count; i++) {
    const words = lines[i].trim().split(/\s+/);
    places.forEach((place, axis) => {
      points[3 * i + axis] = Number(words[place]);
      if (Number.isNaN(points[3 * i + axis]) && !isMissing(words[place] ?? ''))
        throw field
          .at(i)
          .error(
            `${show(words[place] ?? '')} is not a number`,
            'Write decimals with a point, and spaces between numbers',
          );
    });
  }
  return points;
}

/** How programs write a coordinate that was not measured. */
export const isMissing = (word: string): boolean => /^[+-]?(nan|inf)/i.test(word);

/** Compressed files hold all of one field and then all of the next, where the others hold one point after another. */
function readBinary(
  body: Uint8Array,
  columns: readonly Column[],
  axes: readonly number[],
  count: number,
  isByField: boolean,
  field: Field,
) {
  const stride = total(columns, bytesOf);
  if (body.length < stride * count) throw field.error(CUT_SHORT, SAVE_AGAIN);
  const [view, points] = [
    new DataView(body.buffer, body.byteOffset, body.byteLength),
    new Float64Array(3 * count),
  ];
  axes.forEach((column, axis) => {
    const [read, offset] = [
      NUMBER_READERS.get(columns[column].type),
      total(columns.slice(0, column), bytesOf),
    ];
    if (!read)
      throw field.error(`its coordinates have the unknown type ${show(columns[column].type)}`, SAVE_AGAIN);
    const [first, step] = isByField ? [offset * count, bytesOf(columns[column])] : [offset, stride];
    for (let i = 0; i < count; i++) points[3 * i + axis] = read(view, first + i * step, true);
  });
  return points;
}

export function readPcd(bytes: Uint8Array, field: Field): PcdCloud {
  const DATA = /^[ \t]*DATA[ \t]+(\w+)[ \t]*(\r\n|\n|\r|$)/im;
  const isText = DATA.exec(decodeText(bytes.subarray(0, HEADER_BYTES)))?.[1].toLowerCase() === 'ascii';
  // Of a binary file, one character for each byte, so that a place in the header is a place in the file.
  const text = isText ? decodeText(bytes) : new TextDecoder('latin1').decode(bytes.subarray(0, HEADER_BYTES));
  const data = DATA.exec(text);
  if (!data) throw field.error('its header has no line DATA', SAVE_AGAIN);
  const [header, start] = [text.slice(0, Math.min(data.index, HEADER_BYTES)), data.index + data[0].length];
  const wordsAfter = (key: string): string[] =>
    new RegExp(`^[ \\t]*${key}[ \\t]+(.*)`, 'im').exec(header)?.[1].trim().toLowerCase().split(/\s+/) ?? [];
  function whole(key: string, place: number, fallback: number): number {
    const value = Number(wordsAfter(key)[place] ?? fallback);
    if (Number.isInteger(value) && value >= 0) return value;
    throw field.error(`its header's ${key} is missing or is no count`, SAVE_AGAIN);
  }

  const types = wordsAfter('TYPE');
  const columns = wordsAfter('FIELDS')
    .slice(0, 256)
    .map((name, i): Column => {
      const size = whole('SIZE', i, 4);
      return { name, type: `${types[i] ?? 'f'}${size}`, size, count: whole('COUNT', i, 1) };
    });
  const axes = ['x', 'y', 'z'].map((axis) =>
    columns.findIndex(({ name, count }) => name === axis && count > 0),
  );
  if (axes.includes(-1)) throw field.error('it has no fields x, y and z', 'Save the points themselves');
  const rows = whole('HEIGHT', 0, 1);
  const count = whole('POINTS', 0, rows * Number(wordsAfter('WIDTH')[0]));
  if (count > LIMITS.cloudPoints)
    throw field.error(`it has ${count} points`, `Give at most ${LIMITS.cloudPoints}`);

  function pointsIn(format: string): Float64Array {
    if (format === 'ascii') return readAscii(text.slice(start), columns, axes, count, field);
    if (format === 'binary') return readBinary(bytes.subarray(start), columns, axes, count, false, field);
    if (format !== 'binary_compressed')
      throw field.error(`${show(format)} is not a kind of PCD data`, SAVE_AGAIN);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    const end = bytes.length < start + 8 ? Infinity : start + 8 + view.getUint32(start, true);
    if (end > bytes.length) throw field.error(CUT_SHORT, SAVE_AGAIN);
    const body = unpackLzf(bytes.subarray(start + 8, end), view.getUint32(start + 4, true), field);
    return readBinary(body, columns, axes, count, true, field);
  }
  const viewpoint = vectorAt(wordsAfter('VIEWPOINT').map(Number), 0);
  return {
    points: pointsIn(data[1].toLowerCase()),
    rows: rows > 0 && count % rows === 0 ? rows : 1,
    viewpoint: viewpoint.every(Number.isFinite) ? viewpoint : undefined,
  };
}

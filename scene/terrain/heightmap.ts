/** Greyscale images, as the grey at any point between their pixels. */
import type { Field } from '../field.ts';
import { show } from '../field.ts';

/** Row 0 is at the top. Greys run from 0 for black to 1 for white. */
interface Greys {
  readonly columns: number;
  readonly rows: number;
  at(column: number, row: number): number;
}

/** The fractions of red, green and blue in a grey, after ITU-R BT.709. */
const LUMA = [0.2126, 0.7152, 0.0722];

async function decodeGreys(bytes: Uint8Array, field: Field): Promise<Greys> {
  const { decodePng } = await import('../arrays/png.ts');
  const { columns, rows, channels, depth, data } = decodePng(bytes, field, 'colours');
  const white = depth === 16 ? 0xffff : 0xff;
  function at(column: number, row: number): number {
    const first = (row * columns + column) * channels;
    if (channels < 3) return data[first] / white;
    return (LUMA[0] * data[first] + LUMA[1] * data[first + 1] + LUMA[2] * data[first + 2]) / white;
  }
  return { columns, rows, at };
}

function listedGreys(rows: unknown, field: Field): Greys {
  const columns = Array.isArray(rows) && Array.isArray(rows[0]) ? rows[0].length : 0;
  if (!Array.isArray(rows) || columns === 0)
    throw field.error('this is no image', 'Give the path or the bytes of a PNG file, or rows of greys');
  rows.forEach((row: unknown, i) => {
    if (!Array.isArray(row) || row.length !== columns)
      throw field.at(i).error(`this is not a row of ${columns} greys`, 'Make all rows as long as the first');
    const wrong = row.findIndex((grey) => !(typeof grey === 'number' && grey >= 0 && grey <= 1));
    if (wrong >= 0)
      throw field
        .at(i)
        .at(wrong)
        .error(`${show(row[wrong])} is no grey`, 'Give a number from 0 to 1');
  });
  return { columns, rows: rows.length, at: (column, row) => rows[row][column] };
}

/**
 * Returns the grey at fractions of the way `across` from the left and `up` from the bottom, by bilinear interpolation.
 * The centres of the outermost pixels are at 0 and 1.
 */
export async function readHeightmap(
  contents: unknown,
  field: Field,
): Promise<(across: number, up: number) => number> {
  const { columns, rows, at } =
    contents instanceof Uint8Array ? await decodeGreys(contents, field) : listedGreys(contents, field);
  return (across, up) => {
    const [u, v] = [across * (columns - 1), (1 - up) * (rows - 1)];
    const [left, top] = [Math.floor(u), Math.floor(v)];
    const along = (row: number): number =>
      at(left, row) + (u - left) * (at(Math.ceil(u), row) - at(left, row));
    return along(top) + (v - top) * (along(Math.ceil(v)) - along(top));
  };
}

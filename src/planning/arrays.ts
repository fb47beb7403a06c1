/** Arrays of numbers as planners pass them in and get them back: flat, in row-major order, with a shape. */

import { z } from 'zod';
import type { Quantity } from '../../engine/model.ts';
import { type Field, show } from '../../scene/field.ts';
import {
  isTypedArray,
  mapTypedArrays,
  type Shaped,
  shapeOf,
  sizeOf,
  withShape,
} from '../../scene/typed-arrays.ts';
import { describeRange, inRange } from '../../scene/units.ts';

/** A number, a typed array, or a list of either, nested to any depth. */
export type Numbers = number | ArrayLike<number> | readonly Numbers[];

export const zeros = (...shape: number[]): Shaped => withShape(new Float64Array(sizeOf(shape)), shape);

/** A call reads its options in its turn, by when the caller may have filled the same arrays for the next. */
export const snapshotOf = <Options>(options: Options): Options =>
  mapTypedArrays(options, (array) => withShape(Float64Array.from(array, Number), shapeOf(array))) as Options;

export const namedNumbers = (example: string) =>
  z.record(z.string(), z.unknown(), `Give a mapping from names to arrays of numbers, as in ${example}`);

/** Appends the numbers of a nested list, and returns its shape. */
function flatten(value: unknown, flat: number[], field: Field): readonly number[] {
  if (typeof value === 'number') {
    flat.push(value);
    return [];
  }
  if (isTypedArray(value)) {
    for (let i = 0; i < value.length; i++) flat.push(Number(value[i]));
    return shapeOf(value);
  }
  if (!Array.isArray(value))
    throw field.error(`${show(value)} is not a number`, 'Give plain numbers in SI units');
  let inner: readonly number[] | undefined;
  for (let i = 0; i < value.length; i++) {
    const shape = flatten(value[i], flat, typeof value[i] === 'number' ? field : field.at(i));
    inner ??= shape;
    if (shape.length !== inner.length || inner.some((length, axis) => length !== shape[axis]))
      throw field.at(i).error('this row is not as long as the first', 'Give rows of one length');
  }
  return [value.length, ...(inner ?? [])];
}

function readArray(value: unknown, field: Field): Float64Array {
  if (value instanceof Float64Array) return value;
  const flat: number[] = [];
  const shape = flatten(value, flat, field);
  return withShape(Float64Array.from(flat), shape);
}

/** Rows of `width` numbers. */
export interface Table {
  readonly numbers: Float64Array;
  readonly rows: number;
  readonly width: number;
}

/** A row of several vectors must have them one after the other: x, y and z of the first, and so on. */
function fitsRows(shape: readonly number[], rows: number, row: readonly number[]): boolean {
  const isRow = (lengths: readonly number[]) => `${lengths}` === `${row}`;
  if (shape.length < 2 || isRow(shape)) return true;
  return shape[0] === rows && (shape.length === 2 || row.length === 1 || isRow(shape.slice(1)));
}

/** `row` is the shape of one, and `noun` says what it stands for. The array may also be flat, or have flat rows. */
export function readTable(value: unknown, row: readonly number[], noun: string, field: Field): Table {
  const numbers = readArray(value, field);
  const [shape, width] = [shapeOf(numbers), sizeOf(row)];
  const rows = numbers.length / width;
  if (Number.isInteger(rows) && fitsRows(shape, rows, row)) return { numbers, rows, width };
  throw field.error(
    shape.length > 1 ? `this has the shape ${shape.join(' × ')}` : `this has ${numbers.length} numbers`,
    `Give a row of ${row.join(' × ')} for each ${noun}`,
  );
}

/** The same for so many worlds. A single row serves them all. */
export function readWorldTable(value: unknown, row: readonly number[], worlds: number, field: Field): Table {
  const table = readTable(value, row, 'world', field);
  if (table.rows === 1 || table.rows === worlds) return table;
  throw field.error(
    `this has ${table.rows} rows of ${table.width} for ${worlds} worlds`,
    'Give a row for each world, or one for all',
  );
}

export const rowOf = ({ numbers, rows, width }: Table, row: number): Float64Array =>
  rows === 1 ? numbers : numbers.subarray(row * width, (row + 1) * width);

/** `quantityAt` gives the range of a column. */
export function checkTable(
  { numbers, width }: Table,
  quantityAt: (column: number) => Quantity,
  field: Field,
) {
  for (let i = 0; i < numbers.length; i++) {
    const quantity = quantityAt(i % width);
    if (inRange(numbers[i], quantity)) continue;
    const row = field.at(Math.floor(i / width));
    throw Number.isFinite(numbers[i])
      ? row.error(`${numbers[i]} is out of range`, `Give a value that is ${describeRange(quantity)}`)
      : row.error(`${numbers[i]} is not a finite number`, 'Give a plain number in SI units');
  }
}

/** The four numbers from `start` on are w, x, y and z. */
export function checkQuaternion(row: ArrayLike<number>, start: number, field: Field): void {
  if (Math.hypot(row[start], row[start + 1], row[start + 2], row[start + 3]) < 1e-6)
    throw field.error('the quaternion is zero', 'Give one of length 1, as w, x, y, z');
}

/** A list of indices below `count`, or a single one. `noun` is their plural. */
export function readIndices(value: unknown, count: number, noun: string, field: Field): number[] {
  const indices = readArray(value, field);
  const odd = indices.findIndex((index) => !(Number.isInteger(index) && index >= 0 && index < count));
  if (odd < 0) return Array.from(indices);
  throw field.error(
    `${indices[odd]} is not among the ${count} ${noun}`,
    `Give whole numbers from 0 to ${count - 1}`,
  );
}

/** Samples that a caller gives in place of random draws. */

import { InputError } from '../engine/errors.ts';
import type { InputSource } from '../engine/io/csv.ts';
import { LIMITS } from '../engine/limits.ts';
import type { Assignment, Model, Quantity } from '../engine/model.ts';
import { listNames, show } from '../scene/field.ts';
import { QUATERNION_ROUNDING } from '../scene/orientations.ts';
import { describeRange, inRange } from '../scene/units.ts';
import { type Layout, readLayout } from './columns.ts';
import { optionField } from './options.ts';

export interface InputRow {
  readonly index: number;
  readonly weight: number;
  readonly given?: Assignment;
}

const WEIGHT: Quantity = { unit: '', min: 0, max: Infinity };
const ROWS_PER_BLOCK = 4096;

/** Checked rows, held at eight bytes a cell. */
export class InputTable {
  count = 0;
  maxWeight = 0;
  readonly layout: Layout;
  /** A row is its given values, then its weight and its index. */
  private readonly stride: number;
  private readonly blocks: Float64Array[] = [];
  private previous: readonly unknown[] = [];
  private notUnit: string | undefined;

  constructor(
    private readonly model: Model,
    private readonly header: readonly string[],
    private readonly source: InputSource,
  ) {
    this.layout = readLayout(model, header, source.file);
    this.stride = this.layout.parameters.length + 2;
  }

  add(cells: readonly unknown[], row: number): void {
    if (this.continuesPrevious(cells)) return;
    const { parameters, columns, quaternions, weight: weightColumn, sample } = this.layout;
    const values = parameters.map((parameter, i) =>
      this.read(cells, row, columns[i], this.model.parameters[parameter].quantity),
    );
    for (const i of quaternions) {
      const length = Math.hypot(values[i], values[i + 1], values[i + 2], values[i + 3]);
      if (length < 1e-6) throw this.fault(row, columns[i], 'the quaternion is zero', 'Give one of length 1');
      if (Math.abs(length - 1) > QUATERNION_ROUNDING) this.notUnit ??= this.source.describe(row);
    }
    const weight = weightColumn === undefined ? 1 : this.read(cells, row, weightColumn, WEIGHT);
    const label = sample === undefined ? Number.NaN : this.source.toNumber(cells[sample]);
    values.push(
      weight,
      Number.isInteger(label) && label >= 0 && label <= 2 * LIMITS.samples ? label : this.count,
    );

    if (this.count % ROWS_PER_BLOCK === 0) this.blocks.push(new Float64Array(ROWS_PER_BLOCK * this.stride));
    this.blocks[this.blocks.length - 1].set(values, (this.count++ % ROWS_PER_BLOCK) * this.stride);
    this.maxWeight = Math.max(this.maxWeight, weight);
  }

  row(position: number): InputRow {
    const block = this.blocks[Math.floor(position / ROWS_PER_BLOCK)];
    const start = (position % ROWS_PER_BLOCK) * this.stride;
    const end = start + this.stride - 2;
    const given = { parameters: this.layout.parameters, values: block.subarray(start, end) };
    return { given, weight: block[end], index: block[end + 1] };
  }

  /** What a shard hashes to identify these inputs. */
  get contents(): unknown {
    return [this.layout.parameters, this.count, this.blocks];
  }

  /** Whether the rows set this parameter, or override it by setting its alternative. */
  overrides(parameter: number): boolean {
    const { parameters } = this.layout;
    return (
      parameters.includes(parameter) || parameters.includes(this.model.parameters[parameter].displaces ?? -1)
    );
  }

  /** Checks the table as a whole, and returns its warnings. */
  finish(): string[] {
    const fault = (problem: string, remedy: string) =>
      new InputError({ file: this.source.file, field: 'inputs', problem, remedy });
    if (this.count === 0) throw fault('there are no rows below the header', 'Give one row for each sample');
    if (this.maxWeight === 0) throw fault('every weight is zero', 'Give some row a positive weight');
    const drawn = this.model.parameters.filter(({ source }, i) => source === 'drawn' && !this.overrides(i));
    const { ignored } = this.layout;
    return [
      ignored.length > 0 &&
        `These columns of the inputs name no parameter, and were ignored: ${listNames(ignored.map(show))}.`,
      drawn.length > 0 &&
        `The inputs have no column for ${listNames(drawn.map(({ name }) => name))}, which the scene makes uncertain, so these are still drawn.`,
      this.notUnit !== undefined &&
        `The inputs have quaternions far from length 1, first in ${this.notUnit}. They were normalised.`,
    ].filter((warning) => warning !== false);
  }

  /** Whether this is the same sample as in the row before, at another time. */
  private continuesPrevious(cells: readonly unknown[]): boolean {
    const { sample, time } = this.layout;
    const { previous } = this;
    this.previous = cells;
    return (
      sample !== undefined &&
      time !== undefined &&
      cells[sample] === previous[sample] &&
      cells[time] !== previous[time]
    );
  }

  private read(cells: readonly unknown[], row: number, column: number, quantity: Quantity): number {
    const cell = cells[column];
    const value = this.source.toNumber(cell);
    if (Number.isFinite(value) && inRange(value, quantity)) return value;
    if (Number.isFinite(value))
      throw this.fault(
        row,
        column,
        `${value} is out of range`,
        `Give a value that is ${describeRange(quantity)}`,
      );
    const problem =
      cell === undefined || cell === '' ? 'there is no value' : `${show(cell)} is not a finite number`;
    throw this.fault(
      row,
      column,
      problem,
      'Give a plain number in SI units, without separators of thousands',
    );
  }

  private fault(row: number, column: number, problem: string, remedy: string): InputError {
    const field = `${this.source.describe(row)}, column "${this.header[column].trim()}"`;
    return new InputError({ file: this.source.file, field, problem, remedy });
  }
}

export const OBJECTS: InputSource = {
  toNumber: (cell) => (typeof cell === 'number' ? cell : Number.NaN),
  describe: (row) => `options.inputs[${row}]`,
};

export function tableOfObjects(model: Model, rows: readonly Readonly<Record<string, number>>[]): InputTable {
  const field = optionField('inputs');
  if (rows.length === 0) throw field.error('there are no rows', 'Give one row for each sample');
  const header = Object.keys(rows[0] ?? {});
  const isRow = (row: unknown) => typeof row === 'object' && row !== null && !Array.isArray(row);
  const odd = rows.findIndex((row) => !isRow(row) || Object.keys(row).length > header.length);
  if (odd >= 0)
    throw field
      .at(odd)
      .error(
        'this is not a row like the first',
        'Give objects that all have the same keys, such as "mug.friction"',
      );
  const table = new InputTable(model, header, OBJECTS);
  rows.forEach((row, i) => {
    table.add(
      header.map((key) => row[key]),
      i,
    );
  });
  return table;
}

/** Weighted samples from a CSV file: a user's own measurements, or the samples that Galton wrote. */

import { BOOKKEEPING, INPUT_PREFIX, type InputSource, loosely } from '../engine/io/csv.ts';
import { LIMITS } from '../engine/limits.ts';
import { Field, show, suggest } from './field.ts';
import { readTable } from './tables.node.ts';

export interface SampleTable {
  readonly columns: readonly string[];
  readonly samples: readonly (readonly number[])[];
  readonly weights?: readonly number[];
}

const WEIGHT = /^weights?$/;

/**
 * Of a table that Galton wrote, the drawn inputs. Of any other, all that may be parameters, which leaves out remarks: columns
 * without a dotted name that start with no number.
 */
function inputsAmong(header: readonly string[], first: readonly string[], source: InputSource): string[] {
  const names = header.map((heading) => heading.trim().replace(/^(#\s*|')/, ''));
  const marked = names.filter((name) => loosely(name).startsWith(INPUT_PREFIX));
  if (marked.length > 0) return marked;
  const isInput = (name: string) => name !== '' && !BOOKKEEPING.includes(name) && !WEIGHT.test(name);
  return names.filter(
    (name, i) => isInput(loosely(name)) && (name.includes('.') || Number.isFinite(source.toNumber(first[i]))),
  );
}

class Rows {
  readonly samples: number[][] = [];
  readonly weights: number[] = [];
  columns: readonly string[] = [];
  private readonly names: readonly string[];
  private indices: readonly number[] = [];
  private weightIndex = -1;
  private previous: readonly string[] = [];

  /** `columnsFor` chooses the columns, given the first row. */
  constructor(
    private readonly header: readonly string[],
    private readonly columnsFor: (first: readonly string[]) => readonly string[],
    private readonly source: InputSource,
  ) {
    this.names = header.map(loosely);
  }

  private select(columns: readonly string[]): void {
    const { names, header, source } = this;
    const field = Field.root(source.file).at('header');
    if (columns.length === 0) throw field.error('no column names a parameter', 'Name them, as in mug.mass');
    this.columns = columns;
    this.indices = columns.map((column) => {
      const name = [INPUT_PREFIX + loosely(column), loosely(column)].find((own) => names.includes(own));
      if (name === undefined)
        throw field.error(`there is no column ${show(column)}`, suggest(column, header));
      if (names.indexOf(name) !== names.lastIndexOf(name))
        throw field.error(`${show(column)} appears twice`, 'Keep one of the two');
      return names.indexOf(name);
    });
    // A column of that name which is itself asked for holds what things weigh.
    this.weightIndex = names.findIndex((name, i) => WEIGHT.test(name) && !this.indices.includes(i));
  }

  add(cells: readonly string[], row: number): void {
    if (this.samples.length === 0) this.select(this.columnsFor(cells));
    if (this.repeatsPrevious(cells)) return;
    const count = this.samples.push(this.indices.map((index) => this.read(cells, row, index)));
    if (count > LIMITS.empiricalRows || count * this.indices.length > LIMITS.empiricalNumbers)
      throw this.fieldOf(row).error('there are too many samples', 'Give a random part of them');
    if (this.weightIndex < 0) return;
    const weight = this.read(cells, row, this.weightIndex);
    if (weight < 0)
      throw this.fieldOf(row).error(
        `its weight is ${weight}`,
        'Give weights that are zero or positive, not their logarithms',
      );
    this.weights.push(weight);
  }

  /** Galton writes a sample's inputs again at each recorded time. */
  private repeatsPrevious(cells: readonly string[]): boolean {
    const [sample, time] = [this.names.indexOf('sample'), this.names.indexOf('time')];
    const { previous } = this;
    this.previous = cells;
    const isSame = (index: number) => cells[index] === previous[index];
    return sample >= 0 && time >= 0 && isSame(sample) && !isSame(time) && this.indices.every(isSame);
  }

  private read(cells: readonly string[], row: number, index: number): number {
    const value = this.source.toNumber(cells[index]);
    if (Number.isFinite(value)) return value;
    throw Field.root(this.source.file)
      .at(`${this.source.describe(row)}, column "${this.header[index].trim()}"`)
      .error(
        cells[index]?.trim() ? `${show(cells[index])} is not a finite number` : 'there is no value',
        'Give a plain number in SI units, without separators of thousands',
      );
  }

  private fieldOf(row: number): Field {
    return Field.root(this.source.file).at(this.source.describe(row));
  }
}

/**
 * Without `columns`, it takes those that name parameters. Of the `optional` ones, it adds those that are there. A column
 * `weight` gives the weights.
 */
export async function readSampleTable(
  file: string,
  columns?: readonly string[],
  optional: readonly string[] = [],
): Promise<SampleTable> {
  const known = [...BOOKKEEPING, ...(columns ?? []).map(loosely)];
  const columnsIn = (header: readonly string[], source: InputSource) => (first: readonly string[]) => [
    ...(columns ?? inputsAmong(header, first, source)),
    ...optional.filter((name) => header.map(loosely).includes(name)),
  ];
  const isKnown = (name: string) => known.includes(name) || /^[^,;\t|]+\.\p{L}[\w.[\]]*$/u.test(name);
  const rows = await readTable(file, {
    noun: 'samples',
    nameOf: (heading) => (isKnown(loosely(heading)) ? heading : undefined),
    open: (header, source) => new Rows(header, columnsIn(header, source), source),
  });
  const { samples, weights } = rows;
  if (samples.length === 0)
    throw Field.root(file)
      .at('samples')
      .error('there are no rows below the header', 'Give one for each sample');
  return { columns: rows.columns, samples, ...(weights.length > 0 && { weights }) };
}

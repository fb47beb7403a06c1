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

/** Of a table that Galton wrote, the drawn inputs. Of any other, all that may be parameters. */
function inputsAmong(header: readonly string[]): string[] {
  const names = header.map((heading) => heading.trim().replace(/^(#\s*|')/, ''));
  const marked = names.filter((name) => name.toLowerCase().startsWith(INPUT_PREFIX));
  return marked.length > 0
    ? marked
    : names.filter((name) => name && !BOOKKEEPING.includes(name.toLowerCase()));
}

class Rows {
  readonly samples: number[][] = [];
  readonly weights: number[] | undefined;
  private readonly names: readonly string[];
  private readonly indices: readonly number[];
  private previous: readonly string[] = [];

  constructor(
    private readonly header: readonly string[],
    readonly columns: readonly string[],
    private readonly source: InputSource,
  ) {
    const names = header.map(loosely);
    const field = Field.root(source.file).at('header');
    if (columns.length === 0) throw field.error('no column names a parameter', 'Name them, as in mug.mass');
    this.names = names;
    this.indices = columns.map((column) => {
      const name = [INPUT_PREFIX + loosely(column), loosely(column)].find((own) => names.includes(own));
      if (name === undefined)
        throw field.error(`there is no column ${show(column)}`, suggest(column, header));
      if (names.indexOf(name) !== names.lastIndexOf(name))
        throw field.error(`${show(column)} appears twice`, 'Keep one of the two');
      return names.indexOf(name);
    });
    // A column of that name which is itself asked for holds what things weigh.
    const weight = names.indexOf('weight');
    this.weights = weight >= 0 && !this.indices.includes(weight) ? [] : undefined;
  }

  add(cells: readonly string[], row: number): void {
    if (this.repeatsPrevious(cells)) return;
    const count = this.samples.push(this.indices.map((index) => this.read(cells, row, index)));
    if (count > LIMITS.empiricalRows || count * this.indices.length > LIMITS.empiricalNumbers)
      throw this.fieldOf(row).error('there are too many samples', 'Give a random part of them');
    if (!this.weights) return;
    const weight = this.read(cells, row, this.names.indexOf('weight'));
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
  const columnsIn = (header: readonly string[]) => [
    ...(columns ?? inputsAmong(header)),
    ...optional.filter((name) => header.map(loosely).includes(name)),
  ];
  const isKnown = (name: string) => known.includes(name) || /^[^,;\t|]+\.\p{L}[\w.[\]]*$/u.test(name);
  const rows = await readTable(file, {
    noun: 'samples',
    nameOf: (heading) => (isKnown(loosely(heading)) ? heading : undefined),
    open: (header, source) => new Rows(header, columnsIn(header), source),
  });
  const { samples, weights } = rows;
  if (samples.length === 0)
    throw Field.root(file)
      .at('samples')
      .error('there are no rows below the header', 'Give one for each sample');
  return { columns: rows.columns, samples, ...(weights && { weights }) };
}

/** The cells of CSV files: writing Galton's own, and reading those of other programs and spreadsheets. */

import Papa from 'papaparse';

/**
 * A leading apostrophe stops a spreadsheet from running the cell as a formula. Papa's `escapeFormulae` would also quote
 * it, which changes the bytes of saved tables. Semicolons and tabs are quoted because spreadsheets split at them too.
 */
export function textCell(text: string): string {
  const escaped = text.replace(/^[=+\-@\t\r]/, "'$&");
  return Papa.unparse([[escaped]], { quotes: /[;\t]/.test(escaped) });
}

/** The shortest text that reads back as the same bits. */
export const numberCell = (value: number): string => (Object.is(value, -0) ? '-0' : `${value}`);

/** The cells of tables, as programs and spreadsheets write them. */
export const DELIMITERS = [',', ';', '\t', '|'];

const DECIMAL = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const GROUPED = /^[-+]?[1-9]\d{0,2},\d{3}$/;

/** A comment, or the fence of a Markdown block. The space tells a comment from a spreadsheet's error, such as #N/A. */
export const COMMENT = /^(#(\s|$)|```)/;

/** A comma is a decimal mark, except that "1,234" could be either unless semicolons separate the cells. */
export function toNumber(cell: unknown, delimiter: string): number {
  const text = String(cell).trim();
  if (DECIMAL.test(text)) return Number(text);
  const plain = text.replace('−', '-');
  if (delimiter !== ';' && GROUPED.test(plain)) return Number.NaN;
  const pointed = plain.replace(',', '.');
  return DECIMAL.test(pointed) ? Number(pointed) : Number.NaN;
}

export const isBlank = (cell: string): boolean => cell.trim() === '';

/** Columns aligned by spaces have runs of them, and numpy puts "# " before the header. */
export const tidy = (cells: string[], delimiter: string): string[] =>
  delimiter === ' ' ? cells.filter((cell) => !isBlank(cell) && cell !== '#') : cells;

/** Where rows come from. */
export interface InputSource {
  readonly file?: string;
  /** The number in a cell, or NaN if it holds none. */
  toNumber(cell: unknown): number;
  /** The name of a row, for a message. */
  describe(row: number): string;
}

/** Marks the column of a drawn value in a table of samples. */
export const INPUT_PREFIX = 'input.';

/** The columns of an output table that are neither states nor inputs. */
export const BOOKKEEPING = ['sample', 'time', 'status', 'weight'];

/** Undoes what numpy's header comment, a guard against formulas and loose typing do to a name. */
export const loosely = (name: string): string =>
  name
    .trim()
    .replace(/^(#\s*|')/, '')
    .toLowerCase();

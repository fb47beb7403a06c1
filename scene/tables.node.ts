/** Tables as programs and spreadsheets save them. */
import { Readable } from 'node:stream';
import Papa from 'papaparse';
import { InputError } from '../engine/errors.ts';
import { COMMENT, DELIMITERS, type InputSource, isBlank, tidy, toNumber } from '../engine/io/csv.ts';
import { readText } from './files.node.ts';

/** How far down the header may be, below titles and notes. */
const PREAMBLE_ROWS = 50;
const HEAD_CHARACTERS = 1 << 18;
/** A shard's first line names every column too, and would be taken for its header. */
const SHARD_MANIFEST = /^# galton shard .*/;

/** The proper name of a column, if it is one that the table can have. */
type NameOf = (heading: string) => string | undefined;

interface RowSink {
  add(cells: readonly string[], row: number): void;
}

interface TableKind<Table extends RowSink> {
  /** What the file is, for a message. */
  readonly noun: string;
  readonly nameOf: NameOf;
  open(header: readonly string[], source: InputSource): Table;
}

/**
 * Papa guesses from the header alone, because decimal commas in the rows can outvote semicolons. It is not offered the
 * space, which headings may contain: a header is split at spaces only if it has no delimiter and is not one known name.
 */
function delimiterOf(header: string, nameOf: NameOf): string {
  const { meta, errors } = Papa.parse(header, { delimitersToGuess: DELIMITERS });
  const isOneCell = errors.some(({ code }) => code === 'UndetectableDelimiter');
  return isOneCell && nameOf(header) === undefined ? ' ' : meta.delimiter;
}

/** The line that names the most known columns; failing any, the first line of most cells. */
function findHeader(head: string, nameOf: NameOf): { delimiter: string; row: number; offset: number } {
  let best = { delimiter: ',', row: 0, offset: 0, score: -1 };
  let offset = 0;
  for (const [row, line] of head.split('\n', PREAMBLE_ROWS).entries()) {
    const delimiter = delimiterOf(line, nameOf);
    const [cells = []] = Papa.parse<string[]>(line, { delimiter }).data;
    const filled = cells.filter((cell) => !isBlank(cell)).length;
    const known = cells.filter((cell) => nameOf(cell) !== undefined).length;
    // A title may mention a column among its words, so a line split at spaces loses a tie.
    const score = delimiter === ' ' ? known - 0.5 : known + filled / (filled + 1) / 2;
    if (score > best.score) best = { delimiter, row, offset, score };
    offset += line.length + 1;
  }
  return best;
}

/** The text with "\n" for every kind of line ending. The first piece is long enough to hold the header. */
async function* withPlainNewlines(pieces: AsyncIterable<string>): AsyncGenerator<string, void> {
  let held = '';
  for await (const piece of pieces) {
    held += piece;
    if (held.length < HEAD_CHARACTERS || held.endsWith('\r')) continue;
    yield held.replace(/\r+\n?/g, '\n');
    held = '';
  }
  yield held.replace(/\r+\n?/g, '\n');
}

export async function readTable<Table extends RowSink>(
  file: string,
  { noun, nameOf, open }: TableKind<Table>,
  signal?: AbortSignal,
): Promise<Table> {
  const fault = (field: string, problem: string, remedy: string) =>
    new InputError({ file, field, problem, remedy });
  const pieces = withPlainNewlines(readText(file, noun));
  const head = ((await pieces.next()).value ?? '').replace(SHARD_MANIFEST, '#');
  const stream = Readable.from(pieces);
  try {
    if (head.includes('\0'))
      throw fault(
        noun,
        'this is not a text file, or is UTF-16 without a byte-order mark',
        'Save it as CSV in UTF-8',
      );
    if (isBlank(head)) throw fault(noun, 'the file is empty', 'Give a header, and the rows below it');
    const { delimiter, row: headerRow, offset } = findHeader(head, nameOf);
    stream.unshift(head.slice(offset));
    const source = {
      file,
      toNumber: (cell: unknown) => toNumber(cell, delimiter),
      describe: (row: number) => `row ${row + 1}`,
    };
    let table: Table | undefined;
    let width = 0;
    let row = headerRow;

    function take(written: string[]): void {
      const cells = tidy(written, delimiter);
      if (row === headerRow) {
        table = open(cells, source);
        width = cells.findLastIndex((cell) => !isBlank(cell)) + 1;
      } else if (table && !cells.every(isBlank) && !COMMENT.test(written[0])) {
        if (cells.length > width && !cells.slice(width).every(isBlank))
          throw fault(
            source.describe(row),
            'this has more cells than the header',
            'Write decimals with a point, or separate the cells with semicolons',
          );
        table.add(cells, row);
      }
      row++;
    }

    await new Promise((complete, error) => {
      Papa.parse<string[]>(stream, {
        delimiter,
        newline: '\n',
        chunk({ data }) {
          signal?.throwIfAborted();
          for (const cells of data) take(cells);
        },
        complete,
        error,
      });
    });
    if (!table) throw fault(noun, 'there is no header', 'Name the columns in the first row');
    return table;
  } finally {
    stream.destroy();
  }
}

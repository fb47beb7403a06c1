/** A table's records in flat typed arrays, which are small, and can be cached and sent between threads as they are. */
import type { KernelArray } from './arrays.ts';
import { type ArrayInfo, LANES, wordOf } from './ir.ts';
import { type Fields, type HostRecord, struct } from './layout.ts';

/**
 * Records of the fields `F`, one after another, even for a table in blocks. An integer is held as its bits, so records
 * of floats alone may be written straight into a `Float32Array`.
 */
export type Rows<F extends Fields> = Float32Array<ArrayBuffer> & { readonly fields?: F };

export interface TableContents {
  readonly array: ArrayInfo;
  readonly words: Uint32Array;
}

const integersOf = ({ buffer, byteOffset, length }: Float32Array): Int32Array =>
  new Int32Array(buffer, byteOffset, length);

export function packRows<F extends Fields>(fields: F, records: readonly HostRecord<F>[]): Rows<F> {
  const { types, encode } = struct(fields);
  const floats = new Float32Array(records.length * types.length);
  const integers = integersOf(floats);
  records.forEach((record, index) => {
    const numbers: number[] = [];
    encode(record, numbers);
    for (let field = 0; field < types.length; field++) {
      if (types[field] === 'float') floats[index * types.length + field] = numbers[field];
      else integers[index * types.length + field] = numbers[field];
    }
  });
  return floats;
}

export function unpackRows<F extends Fields>(fields: F, rows: Rows<F>): HostRecord<F>[] {
  const { types, decode } = struct(fields);
  const integers = integersOf(rows);
  const numbers = Float64Array.from(rows, (value, word) =>
    types[word % types.length] === 'float' ? value : integers[word],
  );
  return Array.from({ length: rows.length / types.length }, (_, index) =>
    decode(numbers, index * types.length),
  );
}

/** Copies records into a table that lies in blocks, from its record `first` on. */
function interleave(source: Int32Array, words: Int32Array, info: ArrayInfo, first: number): void {
  for (let at = 0, record = first; at < source.length; record++)
    for (let field = 0, word = wordOf(info, record, 0); field < info.stride; field++, word += LANES)
      words[word] = source[at++];
}

/** For integer fields that refer to other records: their values once the rows have been moved. */
type Relocations<F extends Fields> = { readonly [Name in keyof F]?: (value: number) => number };

/** Joins runs of rows into the contents of a table. */
export class TableBuilder<F extends Fields> {
  /** The number of records so far. */
  count = 0;
  private readonly runs: { readonly rows: Rows<F>; readonly relocations: Relocations<F> }[] = [];

  constructor(private readonly table: KernelArray<F>) {}

  /** Returns the index of the first record. */
  append(rows: Rows<F> | undefined, relocations: Relocations<F> = {}): number {
    const first = this.count;
    if (rows) this.runs.push({ rows, relocations });
    this.count += (rows?.length ?? 0) / this.table.info.stride;
    return first;
  }

  contents(): TableContents {
    const { info, layout } = this.table;
    const { stride } = info;
    const words = new Int32Array(Math.ceil(this.count / LANES) * LANES * stride);
    let first = 0;
    for (const { rows, relocations } of this.runs) {
      const [source, count] = [integersOf(rows), rows.length / stride];
      if (info.blocked) interleave(source, words, info, first);
      else words.set(source, first * stride);
      for (const { name, offset } of layout.members) {
        const relocate = relocations[name];
        for (let record = 0; relocate && record < count; record++)
          words[wordOf(info, first + record, offset)] = relocate(source[record * stride + offset]);
      }
      first += count;
    }
    return { array: info, words: new Uint32Array(words.buffer) };
  }
}

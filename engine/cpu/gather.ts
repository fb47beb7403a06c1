/**
 * Gathers and scatters: loads and stores with a wide index. WebAssembly has no instruction for them, so four words of each lane's record are
 * moved at once and transposed.
 */
import {
  type Address,
  type ArrayInfo,
  type Block,
  LANES,
  type Statement,
  type Value,
  WORD,
} from '../kernel/ir.ts';
import { type AddressSpace, fieldBytes, isContiguous, recordBytes } from './addresses.ts';
import { asSimd, type Code, shuffle } from './operators.ts';

type Access = Extract<Statement, { kind: 'load' | 'store' }>;

/** Loads or stores within the same four words of one record. */
export type Run = readonly Access[];

const isScattered = (statement: Statement): statement is Access =>
  (statement.kind === 'load' || statement.kind === 'store') &&
  statement.address.index.wide &&
  !isContiguous(statement.address);

const continues = ({ kind, address }: Access, next: Access): boolean =>
  kind === next.kind &&
  address.array === next.address.array &&
  address.index === next.address.index &&
  fieldBytes(address) === WORD &&
  address.field < next.address.field &&
  address.field >> 2 === next.address.field >> 2;

export function inRuns(block: Block): (Statement | Run)[] {
  const parts: (Statement | Access[])[] = [];
  for (const statement of block) {
    const last = parts.at(-1);
    if (!isScattered(statement)) parts.push(statement);
    else if (Array.isArray(last) && continues(last[last.length - 1], statement)) last.push(statement);
    else parts.push([statement]);
  }
  return parts;
}

/** The function that is being written. */
interface Writer {
  code(value: Value): Code;
  /** Computes something now, and gives the expression that reads it. */
  temporary(simd: boolean, text: string): string;
  define(value: Value, text: string): void;
  write(line: string): void;
}

export class Gatherer {
  private known: (Pick<Address, 'array' | 'index'> & {
    isMaskedStore: boolean;
    records: readonly string[];
  })[] = [];

  /** Integers that were loaded from four adjacent words, which still hold them. */
  private readonly inMemory = new Map<Value, { array: ArrayInfo; offset: number; record: string }>();

  constructor(
    private readonly space: AddressSpace,
    private readonly writer: Writer,
  ) {}

  /** To be called where a block begins or ends. */
  forget(): void {
    this.known = [];
    this.inMemory.clear();
  }

  /** Loading an index again, lane by lane, is quicker than extracting it from a register. `record` is where it was loaded from. */
  noteLoad({ result, address }: Extract<Access, { kind: 'load' }>, record: string): void {
    if (result.type === 'int' && isContiguous(address))
      this.inMemory.set(result, {
        array: address.array,
        offset: address.field * fieldBytes(address),
        record,
      });
  }

  noteStore({ array }: Address): void {
    for (const [value, source] of this.inMemory) if (source.array === array) this.inMemory.delete(value);
  }

  emit(run: Run, mask: string | undefined): void {
    const { temporary, define, write, code } = this.writer;
    const { address } = run[0];
    const records = this.recordsOf(run[0], mask);
    const at = (field: number): string => `offset=${field * fieldBytes(address)}`;
    const first = address.field & ~3;
    const loads = run.filter((access) => access.kind === 'load');
    const stores = run.filter((access) => access.kind === 'store');
    if (stores.length > 0) this.noteStore(address);

    if (loads.length > 1) {
      const fields = this.transpose(
        records.map((record) => temporary(true, `(v128.load ${at(first)} ${record})`)),
      );
      for (const load of loads) define(load.result, fields[load.address.field - first]);
    } else if (loads.length === 1) {
      const [head, ...rest] = records;
      const insert = (text: string, record: string, i: number): string =>
        `(v128.load32_lane ${at(address.field)} ${i + 1} ${record} ${text})`;
      define(loads[0].result, rest.reduce(insert, `(v128.load32_zero ${at(address.field)} ${head})`));
    } else if (stores.length === LANES) {
      const rows = this.transpose(stores.map(({ value }) => asSimd(code(value))));
      for (const [lane, record] of records.entries())
        write(`(v128.store ${at(first)} ${record} ${rows[lane]})`);
    } else {
      for (const store of stores)
        for (const [lane, record] of records.entries())
          write(
            `(v128.store32_lane ${at(store.address.field)} ${lane} ${record} ${asSimd(code(store.value))})`,
          );
    }
  }

  /** The address of each lane's record. An inactive lane's index may be anything: it loads record 0, and stores to the sink. */
  private recordsOf({ kind, address }: Access, mask: string | undefined): readonly string[] {
    const { array, index } = address;
    const isMaskedStore = kind === 'store' && mask !== undefined;
    const found = this.known.find(
      (other) => other.array === array && other.index === index && other.isMaskedStore === isMaskedStore,
    );
    if (found) return found.records;
    const given = asSimd(this.writer.code(index));
    const indices = mask && !isMaskedStore ? `(v128.and ${given} ${mask})` : given;
    const source = mask ? undefined : this.inMemory.get(index);
    const laneOf = (lane: number): string =>
      source
        ? `(i32.load offset=${source.offset + lane * WORD} ${source.record})`
        : `(i32x4.extract_lane ${lane} ${indices})`;
    const records = Array.from({ length: LANES }, (_, lane) => {
      const position = index.consecutive
        ? `(i32.add (i32x4.extract_lane 0 ${given}) (i32.const ${lane}))`
        : laneOf(lane);
      const record = `(i32.add ${this.space.base(array)} ${recordBytes(address, position)})`;
      const safe = isMaskedStore
        ? `(select ${record} ${this.space.threadLocal} (i32x4.extract_lane ${lane} ${mask}))`
        : record;
      return this.writer.temporary(false, safe);
    });
    this.known.push({ array, index, isMaskedStore, records });
    return records;
  }

  private transpose([a, b, c, d]: readonly string[]): string[] {
    return [0, 2].flatMap((half) => {
      const interleave = (x: string, y: string) =>
        this.writer.temporary(true, shuffle(x, [half, half + 4, half + 1, half + 5], y));
      const [upper, lower] = [interleave(a, b), interleave(c, d)];
      return [shuffle(upper, [0, 1, 4, 5], lower), shuffle(upper, [2, 3, 6, 7], lower)];
    });
  }
}

/** Arrays of records: all the memory that kernels have. `Space` in ir.ts says what each kind is for. */
import { type Address, type ArrayInfo, LANES, type Space } from './ir.ts';
import { type Fields, type GivenRecord, type Struct, type SymbolicRecord, struct } from './layout.ts';
import { Int, type IntLike } from './scalars.ts';
import { currentMode, KernelError, newValue, record } from './trace.ts';

/** By description. Arrays that share one have no entry, since it cannot tell them apart. */
const declared = new Map<string, ArrayInfo | undefined>();

/** The array of which this is a copy, if there is exactly one. */
export const declaredArray = (copy: ArrayInfo): ArrayInfo | undefined => declared.get(JSON.stringify(copy));

export class KernelArray<F extends Fields> {
  readonly info: ArrayInfo;
  readonly layout: Struct<F>;
  /** The word at which each field starts in a record. */
  readonly offsets: Readonly<Record<keyof F, number>>;

  constructor(
    name: string,
    space: Space,
    readonly fields: F,
    options: { blocked?: boolean; length?: number } = {},
  ) {
    this.layout = struct(fields);
    this.offsets = Object(Object.fromEntries(this.layout.members.map(({ name, offset }) => [name, offset])));
    this.info = { name, space, stride: this.layout.types.length, blocked: false, ...options };
    const description = JSON.stringify(this.info);
    declared.set(description, declared.has(description) ? undefined : this.info);
  }

  /**
   * Fields that the kernel does not go on to use are never loaded. A solo procedure may give a table four indices at once.
   * Unless the array is in blocks, `ahead` records are added to the index at no cost.
   */
  get(index: IntLike = 0, ahead = 0): SymbolicRecord<F> {
    return this.load(index, false, ahead * this.info.stride);
  }

  /** Writes the fields given and leaves the others. */
  set(index: IntLike, fields: Partial<GivenRecord<F>>): void {
    this.store(index, fields, false);
  }

  /** Records 4·block to 4·block + 3 of a blocked array, as wide values. */
  getBlock(block: IntLike): SymbolicRecord<F> {
    return this.load(block, true);
  }

  setBlock(block: IntLike, fields: Partial<GivenRecord<F>>): void {
    this.store(block, fields, true);
  }

  /** Adds to a field of an atomic counter, and returns its old value. That depends on the order of threads, so no result may. */
  atomicAdd(index: IntLike, name: keyof F, amount: IntLike): Int {
    return this.atomic('add', index, name, amount);
  }

  /** Raises a field of an atomic counter to at least a value. */
  atomicMax(index: IntLike, name: keyof F, value: IntLike): void {
    this.atomic('max', index, name, value);
  }

  offsetOf(name: keyof F): number {
    return this.offsets[name];
  }

  private atomic(operator: 'add' | 'max', index: IntLike, name: keyof F, operand: IntLike): Int {
    if (this.info.space !== 'counter' || currentMode() !== 'solo')
      throw new KernelError(
        `only a solo procedure can change an atomic counter, and ${this.info.name} must be one`,
      );
    const address = this.address(index, this.offsetOf(name), false);
    const previous = newValue('int', false);
    record({ kind: 'atomic', operator, address, value: Int.of(operand).value, previous });
    return new Int(previous);
  }

  private isWide({ index, wholeBlock }: Address): boolean {
    return wholeBlock || index.wide || (this.info.space === 'world' && currentMode() === 'lockstep');
  }

  private address(position: IntLike, field: number, wholeBlock: boolean): Address {
    const { name, blocked, space } = this.info;
    const [index, mode] = [Int.of(position).value, currentMode()];
    if (index.wide && mode !== 'items' && !(mode === 'solo' && space === 'table'))
      throw new KernelError(`${name} was given a wide index; index it in a solo procedure`);
    if (wholeBlock && !blocked) throw new KernelError(`${name} is not laid out in blocks`);
    const isPerItem = wholeBlock && space === 'scratch' && mode === 'items' && !index.wide;
    if ((wholeBlock || space === 'scratch') && mode !== 'solo' && !isPerItem)
      throw new KernelError(`this use of ${name} needs a solo procedure`);
    if ((space === 'particle' || space === 'counter') && mode === 'lockstep')
      throw new KernelError(`${name} is not for lockstep procedures`);
    return { array: this.info, index, field, wholeBlock };
  }

  private load(index: IntLike, wholeBlock: boolean, skipped = 0): SymbolicRecord<F> {
    return this.layout.assemble(
      this.layout.types.map((type, field) => {
        const address = this.address(index, skipped + field, wholeBlock);
        const result = newValue(type, this.isWide(address));
        record({ kind: 'load', result, address });
        return result;
      }),
    );
  }

  private store(index: IntLike, fields: Partial<GivenRecord<F>>, wholeBlock: boolean): void {
    if (this.info.space === 'table') throw new KernelError(`${this.info.name} is read-only`);
    const isOwn = this.info.space === 'particle' ? Int.of(index).value.wide : this.info.space === 'scratch';
    if (currentMode() === 'items' && !isOwn)
      throw new KernelError(
        `items may write only to records of their own in a particle array, not to ${this.info.name}`,
      );
    for (const { name, layout, offset } of this.layout.members) {
      if (fields[name] === undefined) continue;
      layout.flatten(fields[name]).forEach((value, i) => {
        const address = this.address(index, offset + i, wholeBlock);
        if (value.wide && !this.isWide(address)) throw new KernelError(`${this.info.name}.${name} is narrow`);
        record({ kind: 'store', address, value });
      });
    }
  }
}

export const worldArray = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  new KernelArray(name, 'world', fields);

export const groupArray = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  new KernelArray(name, 'group', fields);

export const table = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  new KernelArray(name, 'table', fields);

/** A table that can be read four records at a time. */
export const blockTable = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  new KernelArray(name, 'table', fields, { blocked: true });

export const scratch = <F extends Fields>(name: string, length: number, fields: F): KernelArray<F> =>
  new KernelArray(name, 'scratch', fields, { length });

/** In `items` mode, block k is each item's own record k. */
export const blockScratch = <F extends Fields>(name: string, blocks: number, fields: F): KernelArray<F> =>
  new KernelArray(name, 'scratch', fields, { length: blocks * LANES, blocked: true });

/** An array of structures, for items that are looked up at random. Keep what is read together in runs of four words. */
export const particleArray = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  new KernelArray(name, 'particle', fields);

/** In blocks of four, field by field, for items that are visited in order. */
export const blockParticleArray = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  new KernelArray(name, 'particle', fields, { blocked: true });

export const atomicCounter = <F extends Fields>(name: string, fields: F): KernelArray<F> =>
  new KernelArray(name, 'counter', fields);

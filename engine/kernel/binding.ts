/** Gives a program's arrays their sizes and contents. One compiled program serves any number of bindings. */
import type { KernelArray } from './arrays.ts';
import { type ArrayInfo, LANES, type Program, type Space } from './ir.ts';
import type { Fields, HostRecord } from './layout.ts';
import { packRows, TableBuilder, type TableContents } from './rows.ts';
import { KernelError } from './trace.ts';

export interface Binding {
  /** Word i says where the program's array i starts, in this buffer or a world's memory. Tables follow. */
  readonly tables: Uint32Array;
  /** Words of memory that a world needs. It begins with the outputs, then come the other inputs. */
  readonly worldSize: number;
  readonly outputSize: number;
  /** Counts the outputs too, which the host gives their first values. */
  readonly inputSize: number;
  /** Words that a world needs for its particle arrays, and for its atomic counters. Their arrays start within these. */
  readonly particleSize: number;
  readonly counterSize: number;
}

export type { TableContents };

export type SizedArray = readonly [array: { readonly info: ArrayInfo }, records: number];

/** A world's arrays. The outputs and inputs are world arrays, and hold floats only. */
export interface WorldPlan {
  readonly outputs: readonly SizedArray[];
  readonly inputs: readonly SizedArray[];
  /** All others, of any space. Particle arrays and atomic counters that the program does not use take no memory. */
  readonly working: readonly SizedArray[];
}

/** Worlds for a program to advance in one go. The entry point takes (from, to, ...settings) and advances them over those steps. */
export interface Job {
  /** `inputSize` numbers for each world. */
  readonly inputs: Float32Array<ArrayBuffer>;
  /** The steps after which outputs are recorded, in increasing order. */
  readonly stops: readonly number[];
  /** The stop at which a world's whole memory is recorded, in place of its outputs. */
  readonly memoryAt?: number | undefined;
  readonly settings: readonly number[];
}

/** The words that are recorded of each world at a stop. */
export const recordedSize = (
  { worldSize, outputSize }: Binding,
  stop: number,
  memoryAt: number | undefined,
): number => (stop === memoryAt ? worldSize : outputSize);

/** In words. */
const CACHE_LINE = 16;

const wholeBlocks = (count: number): number => Math.ceil(count / LANES) * LANES;

export function fill<F extends Fields>(table: KernelArray<F>, rows: readonly HostRecord<F>[]): TableContents {
  const builder = new TableBuilder(table);
  builder.append(packRows(table.fields, rows));
  return builder.contents();
}

/**
 * A differentiated program's outputs are followed by as many tangents, whether it uses them or not, and so are
 * its other inputs.
 */
function planWithTangents(plan: WorldPlan, tangents: ReadonlyMap<ArrayInfo, ArrayInfo>): WorldPlan {
  const tangentsOf = (arrays: readonly SizedArray[]): SizedArray[] =>
    arrays.map(([{ info }, records]) => [{ info: tangents.get(info) ?? { ...info } }, records]);
  return {
    outputs: [...plan.outputs, ...tangentsOf(plan.outputs)],
    inputs: [...plan.inputs, ...tangentsOf(plan.inputs)],
    working: [...plan.working, ...tangentsOf(plan.working.filter(([{ info }]) => tangents.has(info)))],
  };
}

/** A world's inputs for a differentiated program, from the original's layout, its inputs and a direction in them. */
export function withTangents(
  { outputSize }: { readonly outputSize: number },
  inputs: readonly number[],
  direction: readonly number[],
): number[] {
  return inputs
    .slice(0, outputSize)
    .concat(direction.slice(0, outputSize), inputs.slice(outputSize), direction.slice(outputSize));
}

/** Where an array lies in its buffer, in words. */
export interface Extent {
  readonly start: number;
  readonly length: number;
}

/** Lays lists of arrays end to end in one buffer. `ends` has the word at which each list ends. */
export function layOut(
  lists: readonly (readonly SizedArray[])[],
  lengthOf = (info: ArrayInfo, records: number): number => records * info.stride,
): { extents: Map<ArrayInfo, Extent>; ends: number[] } {
  const extents = new Map<ArrayInfo, Extent>();
  let start = 0;
  const ends = lists.map((arrays) => {
    for (const [{ info }, records] of arrays) {
      const length = lengthOf(info, records);
      extents.set(info, { start, length });
      start += length;
    }
    return start;
  });
  return { extents, ends };
}

/** Threads write to these arrays at the same time, so no two share a cache line. */
const paddedLength = ({ stride }: ArrayInfo, records: number): number =>
  Math.ceil((wholeBlocks(records) * stride) / CACHE_LINE) * CACHE_LINE;

export function bind(program: Program, contents: readonly TableContents[], given: WorldPlan): Binding {
  const { outputs, inputs, working } = program.tangents ? planWithTangents(given, program.tangents) : given;
  const within = (...spaces: readonly Space[]): SizedArray[] =>
    working.filter(([{ info }]) => spaces.includes(info.space));
  const isUsed = ([{ info }]: SizedArray): boolean => program.arrays.includes(info);

  const world = layOut([outputs, inputs, within('world', 'group')]);
  const particles = layOut([within('particle').filter(isUsed)], paddedLength);
  const counters = layOut([within('counter').filter(isUsed)], paddedLength);
  const extents = new Map([...world.extents, ...particles.extents, ...counters.extents]);

  const used = contents.filter(({ array }) => program.arrays.includes(array));
  let tableSize = wholeBlocks(program.arrays.length);
  const tables = new Uint32Array(used.reduce((size, { words }) => size + words.length, tableSize));
  for (const { array, words } of used) {
    extents.set(array, { start: tableSize, length: words.length });
    tables.set(words, tableSize);
    tableSize += words.length;
  }

  program.arrays.forEach((array, i) => {
    const start = array.space === 'scratch' ? 0 : extents.get(array)?.start;
    if (start === undefined) throw new KernelError(`${array.name} was given no size or contents`);
    tables[i] = start;
  });
  const [outputSize, inputSize, worldSize] = world.ends;
  return {
    tables,
    worldSize,
    outputSize,
    inputSize,
    particleSize: particles.ends[0],
    counterSize: counters.ends[0],
  };
}

/** The word at which an array starts, in its own space. */
export const startOf = (program: Program, { tables }: Binding, array: ArrayInfo): number =>
  tables[program.arrays.indexOf(array)];

/** Where the arrays that the host writes and reads lie in a world's memory. Both sides address them by name. */

/** The first values of a world array or a particle array. */
export type Contents = readonly [
  array: { readonly info: ArrayInfo },
  numbers: readonly number[] | Float32Array<ArrayBuffer>,
];

/** For a world array. They stay in double precision until they are loaded, so that inputs can be differenced. */
export function encodeRows<F extends Fields>(
  array: KernelArray<F>,
  rows: readonly HostRecord<F>[],
): Contents {
  const numbers: number[] = [];
  for (const row of rows) array.layout.encode(row, numbers);
  return [array, numbers];
}

export class WorldLayout {
  readonly outputSize: number;
  /** Counts the outputs too, which the host gives their first values. */
  readonly inputSize: number;
  private readonly extents: ReadonlyMap<ArrayInfo, Extent>;

  constructor(
    readonly outputs: readonly SizedArray[],
    readonly inputs: readonly SizedArray[],
  ) {
    const { extents, ends } = layOut([outputs, inputs]);
    this.extents = extents;
    [this.outputSize, this.inputSize] = ends;
  }

  /** The word at which a row starts. */
  wordOf({ info }: { readonly info: ArrayInfo }, row = 0): number {
    const extent = this.extents.get(info);
    if (!extent || row * info.stride >= extent.length)
      throw new KernelError(`the host has no access to row ${row} of ${info.name}`);
    return extent.start + row * info.stride;
  }

  /** The word at which an array starts, even if it has no rows. */
  startOf({ info }: { readonly info: ArrayInfo }): number {
    const extent = this.extents.get(info);
    if (!extent) throw new KernelError(`the host has no access to ${info.name}`);
    return extent.start;
  }

  /** Puts an array's first values among a world's inputs. A particle array is skipped. */
  write([{ info }, numbers]: Contents, inputs: Float32Array | Float64Array): void {
    if (info.space !== 'world') return;
    const extent = this.extents.get(info);
    if (extent?.length !== numbers.length)
      throw new KernelError(`${info.name} has ${extent?.length ?? 'no'} inputs, not ${numbers.length}`);
    inputs.set(numbers, extent.start);
  }
}

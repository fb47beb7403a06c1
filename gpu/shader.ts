/** What the shaders of programs and of routines have in common: their bindings, and the records that the host shares with them. */
import {
  type ArrayInfo,
  arraysIn,
  inlinedSize,
  type Procedure,
  type Program,
  statementsIn,
  WORD,
  withCallees,
} from '../engine/kernel/ir.ts';
import { emitProcedure } from './emit.ts';

/** A program or a routine in WGSL. */
export interface Shaders {
  readonly kernels: readonly Kernel[];
  /** Words that each world needs after its own arrays, and for its place in the work. */
  readonly spillSize: number;
  readonly cursorSize: number;
  /** A routine's schedule, as its kernels read it. */
  readonly schedule: Int32Array<ArrayBuffer>;
}

export interface Kernel {
  readonly code: string;
  /** The threads of a workgroup. */
  readonly threads: number;
  /** Whether any of its passes is over items, or for a stage of a program, whether its threads are tasks. */
  readonly hasItems: boolean;
  /** Those that `main` calls. */
  readonly procedures: readonly Procedure[];
  /** For the scratch arrays of one thread. */
  readonly privateBytes: number;
}

/** Every shader has these bindings, in this order. The tables are bound twice: as words, and as blocks of four. */
const RESOURCES = [
  ['uniform', 'var<uniform> batch: Batch'],
  ['storage', 'var<storage, read_write> worlds: array<u32>'],
  ['read-only-storage', 'var<storage, read> tables: array<u32>'],
  ['read-only-storage', 'var<storage, read> blocks: array<vec4<u32>>'],
  ['storage', 'var<storage, read_write> particles: array<u32>'],
  ['storage', 'var<storage, read_write> counters: array<atomic<i32>>'],
  ['storage', 'var<storage, read_write> report: Report'],
  ['storage', 'var<storage, read_write> cursors: Cursors'],
  ['uniform', 'var<uniform> schedule: Schedule'],
  ['uniform', 'var<uniform> turn: u32'],
] as const;

/** `turn` is 0 and 1 in alternate dispatches, by a dynamic offset. Each reads the cursors that the last one wrote. */
export const BINDINGS = RESOURCES.map(([type], i) => ({
  type,
  hasDynamicOffset: i === RESOURCES.length - 1,
}));

/** What the host writes for each submission. A program's settings follow. */
export const BATCH_FIELDS = [
  /** Counts from 1. It is read back too, as proof that the submission ran. */
  'submission',
  'worlds',
  'worldSize',
  'particleSize',
  'counterSize',
  /** 1 in the first submission on the way to `goal`. */
  'isFirst',
  'goal',
  /** Which of its two lists has a program's unfinished worlds. */
  'list',
  /** The work after which one world stops, and after which no more worlds start. */
  'budget',
  'allowance',
] as const;

/**
 * What a submission tells the host. `visits` follow. A routine's are by kernel: the most dispatches that a world spent in it
 * at a stretch. A program's are by stage and then by stage again: the threads that left the one for the other.
 */
export const REPORT_FIELDS = [
  /** The work done, and the worlds that did any: a program's once for each dispatch. */
  'spent',
  'busy',
  /** The worlds that came to the goal, and those that had to stop short of it. */
  'finished',
  'interrupted',
  /** The most dispatches that did work on one world, or for a program, the number of the last that did any. */
  'dispatches',
  /** For a program: the sum, over the dispatches, of the most work that one thread did. */
  'criticalPath',
] as const;

export type Report = Record<(typeof REPORT_FIELDS)[number], number> & { readonly visits: readonly number[] };

/** The host counts work in these many statements, so that a submission's total fits in a word. */
const WORK_UNIT = 1024;

/** The private memory that WebGPU guarantees a thread, and the part of it that scratch arrays may take. */
export const PRIVATE_BYTES = 8192;
export const SCRATCH_BYTES = PRIVATE_BYTES - 64;

export const scratchWords = ({ length = 0, stride }: ArrayInfo): number => length * stride;

export const scratchOf = (procedures: readonly Procedure[]): ArrayInfo[] =>
  arraysIn(withCallees(procedures).flatMap(({ body }) => body)).filter(({ space }) => space === 'scratch');

export const bytesOf = (arrays: readonly ArrayInfo[]): number =>
  WORD * arrays.reduce((words, array) => words + scratchWords(array), 0);

/** Its own lines, and a line for each statement of a function's further copies once every call is inlined. */
export function inlinedLines({ code, procedures }: Kernel): number {
  const written = statementsIn(withCallees(procedures).flatMap(({ body }) => body)).length;
  return procedures.reduce((lines, each) => lines + inlinedSize(each), code.split('\n').length - written);
}

interface KernelSource extends Pick<Kernel, 'threads' | 'hasItems' | 'procedures'> {
  /** Further members of `Batch`. */
  readonly settings?: readonly string[];
  /** As for `emitProcedure`. */
  readonly spilled?: ReadonlyMap<ArrayInfo, string>;
  /** It declares `Cursors`, `Schedule` and `main`. */
  readonly main: string;
}

export function kernelOf(
  program: Program,
  { threads, hasItems, procedures, settings = [], spilled = new Map(), main }: KernelSource,
): Kernel {
  const scratch = scratchOf(procedures).filter((array) => !spilled.has(array));
  const declarationOf = (array: ArrayInfo): string =>
    `var<private> scratch${program.arrays.indexOf(array)}: array<u32, ${scratchWords(array)}>;`;
  const code = `struct Batch { ${[...BATCH_FIELDS.map((name) => `${name}: u32`), ...settings].join(', ')} }
struct Report { ${REPORT_FIELDS.map((name) => `${name}: atomic<u32>`).join(', ')}, visits: array<atomic<u32>> }
${RESOURCES.map(([, declaration], i) => `@group(0) @binding(${i}) ${declaration};`).join('\n')}
const THREADS = ${threads};
var<private> world: u32;
var<private> work: u32;
${scratch.map(declarationOf).join('\n')}
fn workDone() -> u32 { return (work + ${WORK_UNIT - 1}u) / ${WORK_UNIT}u; }
fn isNan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }
${withCallees(procedures)
  .map((procedure) => emitProcedure(program, procedure, spilled))
  .join('\n')}
${main}`;
  return { code, threads, hasItems, procedures, privateBytes: bytesOf(scratch) };
}

/** Wraps the procedures of a program or a routine in a WebAssembly module, and compiles that once. */
import { cached } from '../io/cache.ts';
import { DeferredProgram } from '../kernel/deferred.ts';
import { entryOf, type Program } from '../kernel/ir.ts';
import type { Pass, RoutineProgram } from '../kernel/routine.ts';
import { AddressSpace } from './addresses.ts';
import { assemble } from './assemble.ts';
import { ALL_LANES, ProcedureEmitter } from './emit.ts';

/** The most pages that memory can have. */
export const MAX_PAGES = 65_536;

const get = (name: string): string => `(local.get $${name})`;

/** A program's module exports `advance` (the entry point), `memory`, and the byte addresses `tables` and `worlds`. */
function emitProgram(program: Program): string {
  const { name, parameters } = entryOf(program);
  const types = parameters.map(({ type }) => (type === 'float' ? 'f32' : 'i32'));
  const args = types.map((type, i) =>
    type === 'f32' ? `(f32x4.splat (local.get ${i}))` : `(local.get ${i})`,
  );
  const space = new AddressSpace(program, 'own');
  return `(module
(memory (export "memory") 1)
(global (export "tables") i32 (i32.const ${space.tables}))
(global $worlds (export "worlds") (mut i32) (i32.const 0))
${program.procedures.map((procedure) => new ProcedureEmitter(space, procedure).emit()).join('\n')}
(func (export "advance") (param ${types.join(' ')}) (call $${name} ${ALL_LANES} ${args.join(' ')})))`;
}

/** Wraps a pass's body in the loop over its items, from `$from` up to `$to`. */
class PassEmitter extends ProcedureEmitter {
  override emit(): string {
    const { mode, parameters, body } = this.procedure;
    const stride = mode === 'items' ? 4 : 1;
    return this.function(['(param $lane i32) (param $from i32) (param $to i32)'], () => {
      // An empty range must not even write a block back unchanged, for another thread may be changing it.
      this.lines.push(`(if (i32.ge_s ${get('from')} ${get('to')}) (then (return)))`);
      const item = this.local('$item', false, `(i32.and ${get('from')} (i32.const ${-stride}))`);
      // Loops test at their ends, since V8 lifts invariants only out of a body that is sure to run.
      this.lines.push('(loop $next');
      if (mode === 'items') {
        this.fourItems(item);
      } else {
        this.define(parameters[0], { text: item, simd: false });
        this.block(body, undefined);
        this.advance(1);
      }
      this.lines.push(`(br_if $next (i32.lt_s ${item} ${get('to')})))`);
    });
  }

  private advance(items: number): void {
    this.lines.push(`(local.set $item (i32.add ${get('item')} (i32.const ${items})))`);
  }

  /** The body is emitted twice, so that only the blocks at the two ends pay for a mask. */
  private fourItems(first: string): void {
    const { parameters, body } = this.procedure;
    const indices = `(i32x4.add (i32x4.splat ${first}) (v128.const i32x4 0 1 2 3))`;
    const isWhole = `(i32.lt_s (i32.add ${first} (i32.const 3)) ${get('to')})`;
    this.lines.push(`(if (i32.and (i32.ge_s ${first} ${get('from')}) ${isWhole}) (then (loop $whole`);
    this.define(parameters[0], { text: indices, simd: true });
    this.block(body, undefined);
    this.advance(4);
    this.lines.push(`(br_if $whole ${isWhole}))) (else`);
    this.define(parameters[0], { text: indices, simd: true });
    const compared = (test: string, end: string) => `(i32x4.${test} ${indices} (i32x4.splat ${get(end)}))`;
    this.block(
      body,
      this.local('$mask', true, `(v128.and ${compared('ge_s', 'from')} ${compared('lt_s', 'to')})`),
    );
    this.advance(4);
    this.lines.push('))');
  }
}

/** The first item of a thread's part of a range. Parts end at multiples of four, so no two threads write to one block. */
const PARTITION = `(func $partition (param $from i32) (param $to i32) (param $rank i32) (param $teamSize i32) (result i32)
(local $item i32)
(if (i32.eq ${get('rank')} ${get('teamSize')}) (then (return ${get('to')})))
(local.set $item (i32.div_s (i32.sub ${get('to')} ${get('from')}) ${get('teamSize')}))
(local.set $item (i32.and (i32.add ${get('from')} (i32.mul ${get('item')} ${get('rank')})) (i32.const -4)))
(select ${get('item')} ${get('from')} (i32.gt_s ${get('item')} ${get('from')})))`;

/** Memory that one thread has to itself needs no atomic instructions. */
function atomics(shared: boolean): string {
  const signature = '(param $word i32) (param $value i32) (result i32) (local $old i32)';
  const [word, value, old] = ['word', 'value', 'old'].map(get);
  const load = `(local.tee $old (i32.load ${word}))`;
  const add = shared
    ? `(i32.atomic.rmw.add ${word} ${value})`
    : `(i32.store ${word} (i32.add ${load} ${value})) ${old}`;
  const replace = shared
    ? `(br_if $retry (i32.ne (i32.atomic.rmw.cmpxchg ${word} ${old} ${value}) ${old}))`
    : `(i32.store ${word} ${value})`;
  return `(func $add ${signature} ${add})
(func $max ${signature} (loop $retry (if (i32.lt_s ${load} ${value}) (then ${replace}))) ${old})`;
}

function passExport({ procedure, span }: Pass, index: number): string {
  const head = `(func (export "${index}") (param $argument i32) (param $rank i32) (param $teamSize i32)`;
  if (!span) return `${head} (call $${procedure.name} (v128.const i32x4 -1 0 0 0) ${get('argument')}))`;
  const firstItem = (rank: string): string =>
    `(call $partition ${get('from')} ${get('to')} ${rank} ${get('teamSize')})`;
  return `${head} (local $from i32) (local $to i32)
(call $${span.name} (i32.const 0) ${get('argument')}) (local.set $to) (local.set $from)
(call $${procedure.name} (i32.const 0) ${firstItem(get('rank'))} ${firstItem(`(i32.add ${get('rank')} (i32.const 1))`)}))`;
}

/**
 * A routine's module imports its memory. It exports each pass under its index, as a function of the round or goal, the
 * thread's rank and the size of its team. It also exports four byte addresses, for the caller to set.
 */
function emitRoutine(program: RoutineProgram, shared: boolean): string {
  const space = new AddressSpace(program, 'shared');
  const looped = new Set(program.passes.flatMap(({ procedure, span }) => (span ? [procedure] : [])));
  const functions = program.procedures.map((procedure) =>
    new (looped.has(procedure) ? PassEmitter : ProcedureEmitter)(space, procedure).emit(),
  );
  const globals = ['threadLocal', 'worlds', 'particles', 'counters'].map(
    (name) => `(global $${name} (export "${name}") (mut i32) (i32.const 0))`,
  );
  return `(module
(import "host" "memory" (memory 1 ${MAX_PAGES}${shared ? ' shared' : ''}))
${[...globals, PARTITION, atomics(shared), ...functions, ...program.passes.map(passExport)].join('\n')})`;
}

/** A routine has one module for memory that is shared, and one for memory that is not. */
const [modules, sharedModules] = [0, 1].map(() => new WeakMap<Program, Promise<WebAssembly.Module>>());

function compileOnce(
  cache: typeof modules,
  program: Program,
  bytesOf: () => Promise<Uint8Array<ArrayBuffer>>,
) {
  const module = cache.get(program) ?? bytesOf().then(WebAssembly.compile);
  cache.set(program, module);
  return module;
}

const assembled = (text: string, assembler: typeof assemble) =>
  cached(['WebAssembly', text], () => assembler(text));

/** A deferred program that is in the cache is not even traced. */
async function bytesOfProgram(program: Program, assembler: typeof assemble) {
  if (!(program instanceof DeferredProgram)) return assembled(emitProgram(program), assembler);
  const { arrays, bytes } = await cached(['program', program.key], async () => ({
    arrays: program.arrays,
    bytes: await assembler(emitProgram(program)),
  }));
  program.recall(arrays);
  return bytes;
}

export const compileProgram = (program: Program, assembler = assemble): Promise<WebAssembly.Module> =>
  compileOnce(modules, program, () => bytesOfProgram(program, assembler));

export const compileRoutine = (
  routine: RoutineProgram,
  shared: boolean,
  assembler = assemble,
): Promise<WebAssembly.Module> =>
  compileOnce(shared ? sharedModules : modules, routine, () =>
    assembled(emitRoutine(routine, shared), assembler),
  );

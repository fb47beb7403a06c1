/**
 * Routines, for worlds of many items. A routine is a list of passes, each of which goes over items in parallel and
 * is over before the next begins. Items of one pass must not write what another reads, except through an atomic counter.
 */
import type { KernelArray } from './arrays.ts';
import {
  type ArrayInfo,
  type Controlled,
  entryOf,
  type Mode,
  type PassSchedule,
  type Procedure,
  type Program,
} from './ir.ts';
import type { Fields } from './layout.ts';
import { Int, type IntLike } from './scalars.ts';
import { newValue, traceProcedure, traceProgram } from './trace.ts';

/** A GPU runs a world of up to so many particles in one workgroup. */
export const SMALL_WORLD = 4096;

/** The items of a pass: how many, or from which up to which. `round` is 0 but within `rounds` and `eachSubdomain`. */
export type ItemRange = (round: Int) => IntLike | readonly [from: IntLike, to: IntLike];

export interface Pass {
  /** Takes an item's index; or if it runs once, the goal: the step to advance to. */
  readonly procedure: Procedure;
  /** Takes the round, and gives from and to. Absent if the pass runs once. */
  readonly span?: Procedure;
  /** Set by `coarse`. */
  readonly isCoarse?: boolean;
}

export interface WrittenPass {
  traced(): Pass;
}

/** A routine as it is written. Lists may nest, and `false` stands for nothing. */
export type Routine = false | WrittenPass | Controlled<Routine> | readonly Routine[];

export interface RoutineProgram extends Program {
  readonly passes: readonly Pass[];
  readonly schedule: PassSchedule;
  /** A world array of one row of integers. */
  readonly flags: ArrayInfo;
}

export const isRoutine = (program: Program): program is RoutineProgram => 'passes' in program;

/** A program is like a routine of one pass, which runs once for each world. */
export const passesOf = (program: Program): readonly Pass[] =>
  isRoutine(program) ? program.passes : [{ procedure: entryOf(program) }];

function definePass(
  name: string,
  mode: Mode,
  span: ItemRange | undefined,
  body: (index: Int) => void,
): WrittenPass {
  const [definition, spanDefinition] = [{ name, mode }, { name: `${name}Span`, mode: 'solo' } as const];
  function traceBody() {
    const index = newValue('int', mode === 'items', mode === 'items');
    body(new Int(index));
    return { parameters: [index], results: [] };
  }
  function traceSpan(given: ItemRange) {
    const round = newValue('int', false);
    const items = given(new Int(round));
    const ends = typeof items === 'number' || items instanceof Int ? [0, items] : items;
    return { parameters: [round], results: ends.map((end) => Int.of(end).value) };
  }
  return {
    traced: () => ({
      procedure: traceProcedure(definition, traceBody),
      ...(span && { span: traceProcedure(spanDefinition, () => traceSpan(span)) }),
    }),
  };
}

/** Four items at a time, which suits work that is much the same for all. */
export const eachItem = (name: string, span: ItemRange, body: (index: Int) => void): WrittenPass =>
  definePass(name, 'items', span, body);

/** Each thread takes one item at a time, as a solo procedure. */
export const eachItemAlone = (name: string, span: ItemRange, body: (index: Int) => void): WrittenPass =>
  definePass(name, 'solo', span, body);

/** Marks a pass whose items are each a long loop, so that a GPU shares even a few of them among its workgroups. */
export const coarse = (pass: WrittenPass): Routine => ({
  traced: () => ({ ...pass.traced(), isCoarse: true }),
});

/** Lockstep code, once for each world. It alone may write the flags. `goal` is the step to advance to. */
export const once = (name: string, body: (goal: Int) => void): Routine =>
  definePass(name, 'lockstep', undefined, body);

/** Control flow by a world's flags. A pass runs only where the flags of all the `onlyIf` and `whileSet` around it are set. */
export function controlFlow<F extends Fields>(flags: KernelArray<F>) {
  const controlled =
    (kind: Controlled<Routine>['kind']) =>
    (flag: keyof F, ...body: readonly Routine[]): Routine => ({ kind, flag: flags.offsetOf(flag), body });
  return {
    onlyIf: controlled('if'),
    whileSet: controlled('while'),
    /** As many as the flag says, n. They count from 0, or in subdomain s from s n. */
    rounds: controlled('rounds'),
    /**
     * Runs its passes, all over items, for each of as many subdomains as the flag says, n. None may write what another reads,
     * so on a GPU each has a workgroup to itself, and all their passes take one dispatch. They count from 1, or in round r from r n + 1.
     */
    eachSubdomain: controlled('subdomains'),
  };
}

/** `write` is called while tracing, so it may read specializations. */
export function traceRoutine(
  flags: { readonly info: ArrayInfo },
  write: () => Routine,
  ...specializations: readonly (readonly [object, unknown])[]
): RoutineProgram {
  const passes: Pass[] = [];
  function scheduleOf(routine: Routine): PassSchedule {
    if (routine === false) return [];
    if ('length' in routine) return routine.flatMap(scheduleOf);
    if ('kind' in routine) return [{ ...routine, body: scheduleOf(routine.body) }];
    const pass = routine.traced();
    const known = passes.findIndex(({ procedure }) => procedure === pass.procedure);
    return [known >= 0 ? known : passes.push(pass) - 1];
  }
  let schedule: PassSchedule = [];
  function traced(): void {
    schedule = scheduleOf(write());
  }
  return { ...traceProgram({ traced }, ...specializations), passes, schedule, flags: flags.info };
}

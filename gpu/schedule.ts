/** Compiles a routine's schedule to a table of jumps that the device follows, and divides its passes among a few kernels. */
import {
  arraysIn,
  type Controlled,
  inlinedSize,
  type PassSchedule,
  type Procedure,
  statementsIn,
  withCallees,
} from '../engine/kernel/ir.ts';
import type { Pass, RoutineProgram } from '../engine/kernel/routine.ts';
import { KernelError } from '../engine/kernel/trace.ts';
import { bytesOf, SCRATCH_BYTES, scratchOf } from './shader.ts';

/** A world stops at the first instruction whose test holds and that has a pass. Flags are named by their fields. */
export interface Instruction {
  /** The test: these flags, as bits, are set; and unless `rounds` is `NONE`, the round is below that flag. */
  conditions: number;
  rounds: number;
  /** Where to go if it fails, and what to add to the round then. The failure of a test of rounds resets the round. */
  otherwise: number;
  increment: number;
  /** The index of a pass or one of the tasks below, and the kernel that has it. */
  task: number;
  kernel: number;
  /** The flag that counts the subdomains of a `FORK`, or the rounds that a pass is within. */
  count: number;
  /** With more items than these, the task takes a dispatch of its own, in which all workgroups share them. */
  sharedAbove: number;
  /** 1 if the task may change how many items some pass has. */
  changesSpans: number;
}

/** Between `FORK` and `JOIN` lie the passes of a subdomain. For its next one, a workgroup goes to the `otherwise` of `JOIN`. */
export const [NONE, END, FORK, JOIN] = [-1, -2, -3, -4];

/** Sharing a pass takes a dispatch, and coming back from it another. One workgroup does about so many items in that time. */
const SHARED_ITEMS = { usual: 2048, coarse: 512 };

/** The bit of a flag that no routine has. */
const NEVER = 1 << 31;

/** Passes share a kernel up to so many statements. Compile time grows faster than that, and so does the need for registers. */
const KERNEL_STATEMENTS = 4100;

export const proceduresOf = (passes: readonly Pass[]): Procedure[] =>
  passes.flatMap(({ procedure, span }) => (span ? [procedure, span] : [procedure]));

type Loop = Controlled<PassSchedule>;

const passesIn = (schedule: PassSchedule): number[] =>
  schedule.flatMap((node) => (typeof node === 'number' ? [node] : passesIn(node.body)));

const bodyOf = (procedures: readonly Procedure[]) => withCallees(procedures).flatMap(({ body }) => body);

/** `kernels` has the indices of each kernel's passes. A step visits the kernels in order, since no inner loop is divided. */
export function compileSchedule({ passes, schedule }: RoutineProgram) {
  const instructions: Instruction[] = [];
  const kernels: number[][] = [];
  const readBySpans = arraysIn(bodyOf(passes.flatMap(({ span }) => span ?? [])));
  const changesSpans = passes.map(({ procedure }) =>
    statementsIn(bodyOf([procedure])).some(
      (each) => (each.kind === 'store' || each.kind === 'atomic') && readBySpans.includes(each.address.array),
    ),
  );

  const union = (...lists: readonly (readonly number[])[]): number[] => [...new Set(lists.flat())];
  const proceduresIn = (indices: readonly number[]) =>
    proceduresOf(union(indices).map((pass) => passes[pass]));
  const sizeOf = (indices: readonly number[]): number =>
    proceduresIn(indices).reduce((size, procedure) => size + inlinedSize(procedure), 0);

  function fitsIn(kernel: readonly number[], added: readonly number[]): boolean {
    const merged = union(kernel, added);
    if (merged.length === kernel.length) return true;
    return sizeOf(merged) <= KERNEL_STATEMENTS && bytesOf(scratchOf(proceduresIn(merged))) <= SCRATCH_BYTES;
  }

  /** Whether the last kernel takes no more passes. */
  let isClosed = true;

  /** Puts passes in the last kernel, or if it would grow too large, in a new one. */
  function place(added: readonly number[]): void {
    const last = kernels.at(-1) ?? [];
    if (!isClosed && fitsIn(last, added)) kernels.splice(-1, 1, union(last, added));
    else kernels.push(union(added));
    isClosed = false;
  }

  /** A long branch that does not fit in the kernel at hand shares none, so that a step which skips it spends nothing there. */
  const standsApart = (branch: readonly number[]): boolean =>
    sizeOf(branch) > KERNEL_STATEMENTS / 4 && !fitsIn(kernels.at(-1) ?? [], branch);

  /** One step's end is followed by the next one's beginning. */
  function joinEnds(): void {
    const last = kernels.length - 1;
    if (last < 1 || !fitsIn(kernels[0], kernels[last])) return;
    kernels[0] = union(kernels[0], ...kernels.splice(last));
    for (const instruction of instructions) if (instruction.kernel === last) instruction.kernel = 0;
  }

  function append(fields: Partial<Instruction>): Instruction {
    const instruction = {
      ...{ conditions: 0, rounds: NONE, otherwise: instructions.length + 1, increment: 0 },
      ...{ task: NONE, kernel: NONE, count: NONE, sharedAbove: 0, changesSpans: 0 },
      ...fields,
    };
    instructions.push(instruction);
    return instruction;
  }

  /** Subdomains have no dispatch but their own, so all their passes are in one kernel. */
  function compileSubdomains(node: Loop, conditions: number, loops: readonly Loop[]): void {
    const within = passesIn(node.body);
    if (within.some((pass) => !passes[pass].span))
      throw new KernelError('a pass that runs once cannot be in a subdomain');
    place(within);
    const [kernel, changes] = [kernels.length - 1, within.some((pass) => changesSpans[pass])];
    const fork = append({ conditions, task: FORK, kernel, count: node.flag, changesSpans: Number(changes) });
    const start = instructions.length;
    compile(node.body, conditions, [...loops, node]);
    append({ task: JOIN, kernel, otherwise: start });
    fork.otherwise = instructions.length;
  }

  /** `loops` are those around the nodes. */
  function compile(nodes: PassSchedule, conditions: number, loops: readonly Loop[]): void {
    const counted = loops.findLast(({ kind }) => kind !== 'while');
    for (const node of nodes) {
      if (typeof node === 'number') {
        place([node]);
        append({
          conditions,
          task: node,
          kernel: kernels.length - 1,
          count: counted?.kind === 'rounds' ? counted.flag : NONE,
          sharedAbove: SHARED_ITEMS[passes[node].isCoarse ? 'coarse' : 'usual'],
          changesSpans: Number(changesSpans[node]),
        });
        continue;
      }
      const { kind, flag, body } = node;
      if (kind === counted?.kind || (kind === 'subdomains' && loops.some((loop) => loop.kind === kind)))
        throw new KernelError(`${kind} cannot be nested`);
      if (kind === 'subdomains') {
        compileSubdomains(node, conditions, loops);
        continue;
      }
      const isRounds = kind === 'rounds';
      if (isRounds || (kind === 'while' && loops.length > 0)) place(passesIn(body));
      const [start, inner] = [instructions.length, isRounds ? conditions : conditions | (1 << flag)];
      const head = append({ conditions: inner, rounds: isRounds ? flag : NONE });
      const isApart = kind === 'if' && loops.length > 0 && standsApart(passesIn(body));
      isClosed ||= isApart;
      compile(body, inner, kind === 'if' ? loops : [...loops, node]);
      isClosed ||= isApart;
      if (kind !== 'if') append({ conditions: NEVER, otherwise: start, increment: Number(isRounds) });
      head.otherwise = instructions.length;
    }
  }

  compile(schedule, 0, []);
  append({ task: END });
  joinEnds();
  return { instructions, kernels };
}

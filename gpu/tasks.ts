/**
 * Rewrites a loop that has a deferred call, so that the calls of several iterations run side by side, as tasks:
 *
 *   while the loop has more iterations                       `rounds`
 *     run it until it ends or has launched `TASKS` tasks     `launch`
 *     in a thread for each task: the start of the callee     `concurrent`
 *     for each task, in order, once it has got so far        `turns`
 *       the rest of the callee                               `ordered`
 *
 * The start writes only to the task's own scratch arrays, so the result is that of the loop as it was written.
 */
import {
  type Block,
  type Call,
  callsIn,
  type Operator,
  type ScalarType,
  type Statement,
  statementsIn,
  type Value,
  type Variable,
} from '../engine/kernel/ir.ts';
import { constant, KernelError } from '../engine/kernel/trace.ts';

export type Loop = Extract<Statement, { kind: 'loop' }>;

/** That a world may have at once. Each takes some 8 kB for its frame and scratch arrays. */
export const TASKS = 8;

/** Above that of any traced value. */
let nextId = 2 ** 30;

export const newValue = (type: ScalarType): Value => ({ id: nextId++, type, wide: false });

/** The task whose frame and scratch arrays a thread's solo code uses. The shader declares it. */
export const TASK: Variable = newValue('int');

/** The segment at which that task stands. */
export const TASK_LABEL: Variable = newValue('int');

export const computed = (result: Value, operator: Operator, ...args: Value[]): Statement => ({
  kind: 'compute',
  result,
  operator,
  args,
});

const assigned = (variable: Variable, value: Value): Statement => ({ kind: 'assign', variable, value });

export const assignmentsOf = (targets: readonly Value[], values: readonly Value[]): Block =>
  targets.map((target, i) => assigned(target, values[i]));

export const isDeferred = (statement: Statement): statement is Call & { isDeferred: true } =>
  statement.kind === 'call' && statement.isDeferred === true;

/** Whether a loop's body has a deferred call outside any inner loop. */
export const defersCall = (body: Block): boolean =>
  body.some(
    (each) => isDeferred(each) || (each.kind === 'branch' && [each.taken, each.otherwise].some(defersCall)),
  );

const writesWorld = (statement: Statement): boolean =>
  statementsIn([statement]).some((each) =>
    each.kind === 'call'
      ? each.callee.body.some(writesWorld)
      : (each.kind === 'store' || each.kind === 'atomic') && each.address.array.space !== 'scratch',
  );

/** Before and from the first statement that writes to the world. If that is a call, the cut is within its callee. */
function cutAtFirstWrite(block: Block): [Block, Block] {
  const at = block.findIndex(writesWorld);
  if (at < 0) return [block, []];
  const writer = block[at];
  if (writer.kind !== 'call') return [block.slice(0, at), block.slice(at)];
  const { callee, args, results } = writer;
  const [start, rest] = cutAtFirstWrite(callee.body);
  return [
    [...block.slice(0, at), ...assignmentsOf(callee.parameters, args), ...start],
    [...rest, ...assignmentsOf(results, callee.results), ...block.slice(at + 1)],
  ];
}

const replacing = (block: Block, call: Call, replacement: Block): Block =>
  block.flatMap((each) => {
    if (each.kind !== 'branch') return each === call ? replacement : [each];
    const [taken, otherwise] = [each.taken, each.otherwise].map((arm) => replacing(arm, call, replacement));
    return [{ ...each, taken, otherwise }];
  });

function reading(variable: Variable): [Statement, Value] {
  const result = newValue(variable.type);
  return [{ kind: 'read', result, variable }, result];
}

function incremented(variable: Variable): Block {
  const [[read, value], sum] = [reading(variable), newValue('int')];
  return [read, computed(sum, 'add', value, constant('int', 1)), assigned(variable, sum)];
}

/** Any other that is deferred, or has the same callee, would use the frames of its tasks. */
function deferredCallOf(body: Block): Call {
  const [call] = statementsIn(body).filter(isDeferred);
  if (callsIn(body).some((other) => other !== call && (other.isDeferred || other.callee === call.callee)))
    throw new KernelError(`the loop that defers ${call.callee.name} calls it again, or defers another call`);
  return call;
}

/** Its tasks start at the segment `label`. */
export function taskLoopOf({ head, condition, body }: Loop, label: number) {
  const call = deferredCallOf(body);
  const [hasMore, launched] = [newValue('bool'), newValue('int')];
  const [[readMore, more], [readLaunched, count], [readTask, task]] = [hasMore, launched, TASK].map(reading);
  const [hasRoom, goesOn, isPending] = [newValue('bool'), newValue('bool'), newValue('bool')];
  const zero = constant('int', 0);

  const [readFree, free] = reading(launched);
  const launching = replacing(body, call, [
    readFree,
    assigned(TASK, free),
    assigned(TASK_LABEL, constant('int', label)),
    ...assignmentsOf(call.callee.parameters, call.args),
    ...incremented(launched),
  ]);
  const iterations: Loop = {
    kind: 'loop',
    head: [
      readMore,
      readLaunched,
      computed(hasRoom, 'lt', count, constant('int', TASKS)),
      computed(goesOn, 'and', more, hasRoom),
    ],
    condition: goesOn,
    body: [
      ...head,
      assigned(hasMore, condition),
      { kind: 'branch', condition, taken: launching, otherwise: [] },
    ],
  };
  const [concurrent, ordered] = cutAtFirstWrite(call.callee.body);
  return {
    before: [assigned(hasMore, constant('bool', 1))],
    rounds: { head: [readMore], condition: more },
    launch: [assigned(launched, zero), iterations, assigned(TASK, zero)],
    concurrent,
    turns: { head: [readTask, readLaunched, computed(isPending, 'lt', task, count)], condition: isPending },
    ordered,
    nextTurn: incremented(TASK),
    after: [assigned(TASK, zero)],
  };
}

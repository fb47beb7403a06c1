/**
 * Makes procedures of a program's segments. What one segment leaves for another lies in the world's frame: a scratch array
 * for each such value or variable, which the shaders keep in the worlds' buffer. No procedure recurses, so one frame is
 * enough for a world's lockstep code, and one for each of its tasks.
 */
import {
  type Address,
  type ArrayInfo,
  type Block,
  LANES,
  type Mode,
  operandsOf,
  type Procedure,
  type Statement,
  statementsIn,
  type Value,
  type Variable,
} from '../engine/kernel/ir.ts';
import { constant } from '../engine/kernel/trace.ts';
import { destinationOf, type Segment } from './stages.ts';
import { computed, newValue, TASK, TASK_LABEL } from './tasks.ts';

/** The label that the last segment gives. */
export const FINISHED = -1;

const labelOf = (segment: Segment): Value => constant('int', destinationOf(segment).label);

function definedBy(statement: Statement): readonly Variable[] {
  if (statement.kind === 'call') return statement.results;
  if (statement.kind === 'declare') return [statement.variable];
  return 'result' in statement ? [statement.result] : [];
}

/** The values and variables that a block uses and does not make. */
function freeIn(block: Block): Variable[] {
  const statements = statementsIn(block);
  const own = new Set(statements.flatMap(definedBy));
  const used = statements.flatMap((each) => [
    ...operandsOf(each),
    ...('variable' in each ? [each.variable] : []),
  ]);
  return [...new Set<Value>(used)].filter((each) => each.constant === undefined && !own.has(each));
}

/** The statements that end a segment, and the label that they arrive at. `linkOf` is where a subroutine is to return to. */
function endingOf(segment: Segment, linkOf: (callee: Procedure) => Variable): [Block, Value] {
  const { exit } = segment;
  const next = newValue('int');
  const select = (condition: Value, to: Segment, otherwise: Segment): Statement =>
    computed(next, 'select', condition, labelOf(to), labelOf(otherwise));
  switch (exit?.kind) {
    case undefined:
      return [[], constant('int', FINISHED)];
    case 'jump':
      return [[], labelOf(exit.to)];
    case 'fork':
      return [[select(exit.condition, exit.to, exit.otherwise)], next];
    case 'call':
      return [
        [{ kind: 'assign', variable: linkOf(exit.callee), value: labelOf(exit.returnTo) }],
        labelOf(exit.to),
      ];
    case 'return':
      return [[{ kind: 'read', result: next, variable: linkOf(exit.callee) }], next];
    case 'await': {
      const [reached, isDone] = [newValue('int'), newValue('bool')];
      const test = computed(isDone, 'eq', reached, labelOf(exit.to));
      return [
        [{ kind: 'read', result: reached, variable: TASK_LABEL }, test, select(isDone, exit.to, segment)],
        next,
      ];
    }
  }
}

function slotOf({ wide }: Variable, mode: Mode): Address {
  const blocked = wide && mode === 'solo';
  const array: ArrayInfo = {
    name: 'frame',
    space: 'scratch',
    stride: 1,
    blocked,
    length: blocked ? LANES : 1,
  };
  return { array, index: constant('int', 0), field: 0, wholeBlock: blocked };
}

export interface Frames {
  /** It takes the arguments of the entry point, and gives the label of the segment that is next. */
  procedureOf(segment: Segment): Procedure;
  readonly ofWorld: readonly ArrayInfo[];
  /** The first holds `TASK_LABEL`. */
  readonly ofTask: readonly ArrayInfo[];
}

export function framesOf(segments: readonly Segment[], { parameters }: Procedure): Frames {
  const links = new Map<Procedure, Variable>();
  function linkOf(callee: Procedure): Variable {
    const link = links.get(callee) ?? newValue('int');
    links.set(callee, link);
    return link;
  }
  const ended = segments.map((segment) => {
    const [ending, label] = endingOf(segment, linkOf);
    return { segment, label, block: [...segment.body, ...ending] };
  });

  const slots = new Map([[TASK_LABEL, slotOf(TASK_LABEL, 'solo')]]);
  function allocate(mode: Mode): ArrayInfo[] {
    const known = slots.size;
    for (const free of ended.flatMap(({ segment, block }) => (segment.mode === mode ? freeIn(block) : [])))
      if (!slots.has(free) && free !== TASK && !parameters.includes(free))
        slots.set(free, slotOf(free, mode));
    return Array.from(slots.values(), ({ array }) => array).slice(mode === 'solo' ? 0 : known);
  }
  const [ofTask, ofWorld] = [allocate('solo'), allocate('lockstep')];

  /** Makes loads and stores of the uses of variables that are in the frame. */
  const throughFrame = (block: Block): Block =>
    block.map((statement) => {
      if (statement.kind === 'branch')
        return {
          ...statement,
          taken: throughFrame(statement.taken),
          otherwise: throughFrame(statement.otherwise),
        };
      if (statement.kind === 'loop')
        return { ...statement, head: throughFrame(statement.head), body: throughFrame(statement.body) };
      if (!('variable' in statement)) return statement;
      const address = slots.get(statement.variable);
      if (!address) return statement;
      return statement.kind === 'read'
        ? { kind: 'load', result: statement.result, address }
        : { kind: 'store', address, value: statement.value };
    });

  /** A value is loaded as late and stored as early as it can be, which keeps few registers in use. */
  function withTransfers(block: Block): Block {
    const present = new Set<Variable>();
    return throughFrame(block).flatMap((statement) => {
      const inFrame = (values: readonly Variable[]) =>
        values.flatMap((value) => {
          const address = slots.get(value);
          if (!address || present.has(value)) return [];
          present.add(value);
          return [{ value, address }];
        });
      return [
        ...inFrame(freeIn([statement])).map(
          ({ value, address }): Statement => ({ kind: 'load', result: value, address }),
        ),
        statement,
        ...inFrame(definedBy(statement)).map((stored): Statement => ({ kind: 'store', ...stored })),
      ];
    });
  }

  const procedures = ended.map(({ segment, label, block }) => ({
    ...{ name: `segment${segment.label}`, mode: segment.mode },
    ...{ parameters, body: withTransfers(block), results: [label] },
  }));
  return { procedureOf: (segment) => procedures[segments.indexOf(segment)], ofWorld, ofTask };
}

/** The recorder behind the kernel language: running a kernel's TypeScript appends statements here. */
import {
  arraysIn,
  type Block,
  type Mode,
  type Operator,
  operandsOf,
  type Procedure,
  type Program,
  type ScalarType,
  type Statement,
  type Value,
} from './ir.ts';

/** A fault in a kernel's source, found while tracing it. */
export class KernelError extends Error {
  override name = 'KernelError';
}

interface Recorder {
  /** Traced procedures by their definition, callees first. */
  readonly procedures: Map<object, Procedure>;
  readonly specializations: ReadonlyMap<object, unknown>;
  mode: Mode;
  block: Statement[];
  /** The values that the current block may use. */
  visible: Set<Value>;
  /** Those of them that it made itself. */
  own: Value[];
  nextId: number;
}

let active: Recorder | undefined;

function recorder(): Recorder {
  if (!active) throw new KernelError('kernel code ran outside traceProgram');
  return active;
}

export const currentMode = (): Mode => recorder().mode;
export const newId = (): number => recorder().nextId++;

export function newValue(type: ScalarType, wide: boolean, consecutive = false): Value {
  const value = { id: newId(), type, wide, consecutive };
  recorder().visible.add(value);
  recorder().own.push(value);
  return value;
}

export const constant = (type: ScalarType, value: number): Value => ({
  id: -1,
  type,
  wide: false,
  constant: value,
});

export function record(statement: Statement): void {
  const { block, visible } = recorder();
  // A loop's condition is made in its own head.
  const operands = statement.kind === 'loop' ? [] : operandsOf(statement);
  if (operands.some((value) => value.constant === undefined && !visible.has(value))) {
    throw new KernelError('a value was used outside the branch or loop that made it; carry it in a variable');
  }
  block.push(statement);
}

export function compute(
  operator: Operator,
  type: ScalarType,
  args: readonly Value[],
  wide = args.some((argument) => argument.wide),
): Value {
  const result = newValue(type, wide);
  record({ kind: 'compute', result, operator, args });
  return result;
}

/** Records what `body` does as a block of its own. */
export function traceBlock(body: () => void): Block {
  const state = recorder();
  const { block, own } = state;
  const inner: Statement[] = [];
  Object.assign(state, { block: inner, own: [] });
  body();
  for (const value of state.own) state.visible.delete(value);
  Object.assign(state, { block, own });
  return inner;
}

/**
 * Dead-code elimination. Drops the statements whose results nobody uses, so that kernels may load whole records and compute
 * whole vectors and pay only for the parts they need.
 */
function prune(body: Block, results: readonly Value[]): Block {
  const used = new Set(results);

  // A value is defined before all its uses, so one backward pass finds everything.
  function pruneBlock(block: Block): Block {
    const kept: Statement[] = [];
    for (const statement of block.toReversed()) {
      if ('result' in statement && !used.has(statement.result)) continue;
      for (const value of operandsOf(statement)) used.add(value);
      if (statement.kind === 'branch') {
        kept.push({
          ...statement,
          taken: pruneBlock(statement.taken),
          otherwise: pruneBlock(statement.otherwise),
        });
      } else if (statement.kind === 'loop') {
        const loopBody = pruneBlock(statement.body);
        kept.push({ ...statement, body: loopBody, head: pruneBlock(statement.head) });
      } else {
        kept.push(statement);
      }
    }
    return kept.reverse();
  }
  return pruneBlock(body);
}

/** Traces a procedure the first time that a program calls it. */
export function traceProcedure(
  definition: { readonly name: string; readonly mode: Mode },
  trace: () => Pick<Procedure, 'parameters' | 'results'>,
): Procedure {
  const state = recorder();
  const known = state.procedures.get(definition);
  if (known) return known;

  const { mode, block, visible, own } = state;
  const body: Statement[] = [];
  Object.assign(state, { mode: definition.mode, block: body, visible: new Set(), own: [] });
  const { parameters, results } = trace();
  Object.assign(state, { mode, block, visible, own });

  const name = `${definition.name}_${state.procedures.size}`;
  const procedure = { name, mode: definition.mode, parameters, results, body: prune(body, results) };
  state.procedures.set(definition, procedure);
  return procedure;
}

/** Something known while tracing, such as the shape types in a scene, for which a program is specialised. */
export class Specialization<T> {
  /** `fallback` is its value in a program that does not set it. */
  constructor(private readonly fallback?: T) {}

  get(): T {
    const { specializations } = recorder();
    if (specializations.has(this)) return specializations.get(this) as T;
    if (this.fallback === undefined) throw new KernelError('a specialization was given no value');
    return this.fallback;
  }

  /** A setting for `traceProgram`. */
  is(value: T): readonly [object, unknown] {
    return [this, value];
  }
}

/** Traces an entry point and everything it calls. */
export function traceProgram(
  entry: { traced(): unknown },
  ...specializations: readonly (readonly [object, unknown])[]
): Program {
  active = {
    procedures: new Map(),
    specializations: new Map(specializations),
    mode: 'lockstep',
    block: [],
    visible: new Set(),
    own: [],
    nextId: 0,
  };
  try {
    entry.traced();
    const procedures = [...active.procedures.values()];
    return { procedures, arrays: arraysIn(procedures.flatMap(({ body }) => body)) };
  } finally {
    active = undefined;
  }
}

/**
 * The intermediate form that kernels are traced into, and that every backend translates.
 *
 * A value is narrow (one number) or wide (four, which WASM SIMD holds in one register): what ISPC calls uniform and
 * varying. What the four are depends on the procedure:
 * - `lockstep`: four worlds. A branch on a wide condition masks the worlds that do not take it. A GPU
 *   thread is a group of one world, so there every value is a plain number.
 * - `solo`: the procedure runs once for each active lane, so each world may take its own path through a tree. Wide
 *   values are four of that world's items, such as the children of a node, and cannot be branched on.
 * - `items`: four of one world's many items, such as grains, masked as in lockstep. A GPU thread is one item.
 */
export type Mode = 'lockstep' | 'solo' | 'items';

export const LANES = 4;

/** Bytes in a word of memory, which holds one number. */
export const WORD = 4;

export type ScalarType = 'float' | 'int' | 'bool';

/** Computed once and never changed. Constants are inlined where they are used. */
export interface Value {
  readonly id: number;
  readonly type: ScalarType;
  readonly wide: boolean;
  readonly constant?: number;
  /** Whether its lanes count up from a multiple of four, as the index of a pass does. */
  readonly consecutive?: boolean;
}

export interface Variable {
  readonly id: number;
  readonly type: ScalarType;
  readonly wide: boolean;
}

/** Operators that act on each lane by itself. A narrow argument is repeated to match a wide one. */
export type LaneOperator =
  | 'add'
  | 'sub'
  | 'mul'
  | 'div'
  | 'neg'
  | 'abs'
  | 'min'
  | 'max'
  | 'sqrt'
  | 'floor'
  | 'lt'
  | 'le'
  | 'eq'
  | 'and'
  | 'or'
  | 'not'
  | 'select'
  | 'toFloat'
  | 'toInt';

/** Operators that move data between lanes, or that exist for narrow values only. */
export type CrossOperator =
  'any' | 'bits' | 'lowestBit' | 'shiftLeft' | 'quotient' | 'least' | 'lane' | 'fromLanes';

export type Operator = LaneOperator | CrossOperator;

/**
 * Where an array lives.
 * - `world`: each world has its own, which starts zeroed and lasts the rollout.
 * - `group`: the same, but shared by the worlds that run in lockstep. For bookkeeping only: no result may
 *   depend on it, or a sample would depend on its neighbouring lanes.
 * - `table`: read-only, the same for all worlds.
 * - `scratch`: small, of fixed length, and valid only during one call of a solo procedure, or for one item.
 * - `particle`: a world's many items, which the passes of a routine divide among threads. It starts undefined.
 * - `counter`: the same, for integers that threads change atomically. It starts zeroed.
 */
export type Space = 'world' | 'group' | 'table' | 'scratch' | 'particle' | 'counter';

export interface ArrayInfo {
  readonly name: string;
  readonly space: Space;
  /** Words in a record. */
  readonly stride: number;
  /** Whether records lie in blocks of four, field by field, so that a block loads as wide values. */
  readonly blocked: boolean;
  /** Records in a scratch array. The others are sized when a program is bound. */
  readonly length?: number;
}

export interface Address {
  readonly array: ArrayInfo;
  /** It counts blocks if `wholeBlock`, else records. It is narrow, except in `items` mode and for a solo procedure's tables. */
  readonly index: Value;
  readonly field: number;
  readonly wholeBlock: boolean;
}

export type Statement =
  | {
      readonly kind: 'compute';
      readonly result: Value;
      readonly operator: Operator;
      readonly args: readonly Value[];
    }
  | { readonly kind: 'declare' | 'assign'; readonly variable: Variable; readonly value: Value }
  | { readonly kind: 'read'; readonly result: Value; readonly variable: Variable }
  | { readonly kind: 'load'; readonly result: Value; readonly address: Address }
  | { readonly kind: 'store'; readonly address: Address; readonly value: Value }
  | {
      readonly kind: 'atomic';
      readonly operator: 'add' | 'max';
      readonly address: Address;
      readonly value: Value;
      readonly previous: Value;
    }
  | {
      readonly kind: 'branch';
      readonly condition: Value;
      readonly taken: Block;
      readonly otherwise: Block;
      /** Set by `whenNonzero`: the condition only says that these are not all zero. Backends ignore it. */
      readonly skipsZeroOf?: readonly Value[];
    }
  /** A backend may suspend a world here, and go on later. */
  | { readonly kind: 'checkpoint' }
  | { readonly kind: 'loop'; readonly head: Block; readonly condition: Value; readonly body: Block }
  | {
      readonly kind: 'call';
      readonly callee: Procedure;
      readonly args: readonly Value[];
      readonly results: readonly Value[];
      /** Set by `deferred`: the call may be put off until the loop around it ends. Backends may ignore it. */
      readonly isDeferred?: boolean;
    };

export type Call = Extract<Statement, { kind: 'call' }>;

export type Block = readonly Statement[];

export interface Procedure {
  readonly name: string;
  readonly mode: Mode;
  readonly parameters: readonly Value[];
  readonly body: Block;
  readonly results: readonly Value[];
}

export interface Program {
  /** Callees before callers; the last is the entry, which is lockstep and takes narrow arguments. */
  readonly procedures: readonly Procedure[];
  /** Every array that the procedures touch. */
  readonly arrays: readonly ArrayInfo[];
  /** In a differentiated program: for each array that has tangents, the array that holds them. */
  readonly tangents?: ReadonlyMap<ArrayInfo, ArrayInfo>;
}

/** Control flow by one of a routine's flags: run the body if it is set, while it is set, or as many times as it says. */
export interface Controlled<Body> {
  readonly kind: 'if' | 'while' | 'rounds' | 'subdomains';
  /** A field of the routine's flags. */
  readonly flag: number;
  readonly body: Body;
}

/** The order in which a routine's passes run, by their indices. It is plain data, which can be sent to a thread. */
export type PassSchedule = readonly (number | Controlled<PassSchedule>)[];

export const entryOf = (program: Program): Procedure => program.procedures[program.procedures.length - 1];

/** The values that a statement reads, not counting those of the blocks within it. */
export function operandsOf(statement: Statement): readonly Value[] {
  if ('args' in statement) return statement.args;
  if ('condition' in statement) return [statement.condition];
  const index = 'address' in statement ? [statement.address.index] : [];
  return 'value' in statement ? [...index, statement.value] : index;
}

/** Every statement in a block, nested ones included. */
export function statementsIn(block: Block, found: Statement[] = []): Statement[] {
  for (const statement of block) {
    found.push(statement);
    if (statement.kind === 'branch') statementsIn(statement.otherwise, statementsIn(statement.taken, found));
    if (statement.kind === 'loop') statementsIn(statement.body, statementsIn(statement.head, found));
  }
  return found;
}

/** Every call in a block and in all that it calls. Those within a callee are listed once, however often it is called. */
export function callsIn(block: Block, found: Call[] = []): Call[] {
  for (const statement of statementsIn(block)) {
    if (statement.kind !== 'call') continue;
    const isNew = found.every(({ callee }) => callee !== statement.callee);
    found.push(statement);
    if (isNew) callsIn(statement.callee.body, found);
  }
  return found;
}

/** The given procedures and all that they call, callees first. */
export function withCallees(procedures: readonly Procedure[]): Procedure[] {
  const calledBy = ({ body }: Procedure): Procedure[] =>
    statementsIn(body).flatMap((statement) => (statement.kind === 'call' ? [statement.callee] : []));
  return [
    ...new Set(procedures.flatMap((caller) => [...withCallees([...new Set(calledBy(caller))]), caller])),
  ];
}

/** The statements of a procedure once every call has been inlined, as a GPU's compiler does. */
export const inlinedSize = ({ body }: Pick<Procedure, 'body'>): number =>
  statementsIn(body).reduce((size, each) => size + (each.kind === 'call' ? inlinedSize(each.callee) : 1), 0);

export function arraysIn(block: Block): ArrayInfo[] {
  const arrays = new Set<ArrayInfo>();
  for (const statement of statementsIn(block))
    if ('address' in statement) arrays.add(statement.address.array);
  return [...arrays];
}

/** The position of a record's field among its array's words. */
export const wordOf = ({ blocked, stride }: ArrayInfo, record: number, field: number): number =>
  blocked ? ((record >> 2) * stride + field) * LANES + (record & 3) : record * stride + field;

/**
 * Runs a schedule, for a caller that can read a world's flags at any time. A pass runs only while the flags of every `if`
 * and `while` around it are set. It yields after each iteration of an outermost loop.
 */
export function* runSchedule(
  schedule: PassSchedule,
  readFlag: (flag: number) => number,
  runPass: (pass: number, round: number) => void,
): Generator<void, void> {
  const conditions: number[] = [];
  const isEnabled = (): boolean => conditions.every(readFlag);

  function run(nodes: PassSchedule, round: number): void {
    for (const node of nodes) {
      if (!isEnabled()) return;
      if (typeof node === 'number') {
        runPass(node, round);
      } else if (node.kind === 'rounds' || node.kind === 'subdomains') {
        const count = readFlag(node.flag);
        const first = round * count + Number(node.kind === 'subdomains');
        for (let i = 0; i < count; i++) run(node.body, first + i);
      } else {
        conditions.push(node.flag);
        do run(node.body, round);
        while (node.kind === 'while' && isEnabled());
        conditions.pop();
      }
    }
  }

  for (const node of schedule) {
    if (typeof node === 'number' || node.kind !== 'while') run([node], 0);
    else while (readFlag(node.flag)) yield run([{ ...node, kind: 'if' }], 0);
  }
}

/**
 * Translates procedures to WGSL functions, for a thread that is one world or one item. shader.ts declares what they use.
 *
 * Word w of world t's world arrays is at w × worlds + t, so that neighbouring threads make coalesced accesses. Particle
 * arrays and counters lie world after world.
 */
import {
  type Address,
  type ArrayInfo,
  type Block,
  LANES,
  type Operator,
  type Procedure,
  type Program,
  type ScalarType,
  type Statement,
  statementsIn,
  type Value,
  type Variable,
} from '../engine/kernel/ir.ts';

const TYPE_NAMES: Record<ScalarType, string> = { float: 'f32', int: 'i32', bool: 'bool' };

const infix = (symbol: string) => (a: string, b: string) => `${a} ${symbol} ${b}`;
const builtin =
  (name: string) =>
  (...args: string[]) =>
    `${name}(${args.join(', ')})`;

const OPERATORS: Record<Exclude<Operator, 'toFloat' | 'toInt' | 'any'>, (...args: string[]) => string> = {
  add: infix('+'),
  sub: infix('-'),
  mul: infix('*'),
  div: infix('/'),
  lt: infix('<'),
  le: infix('<='),
  eq: infix('=='),
  and: infix('&'),
  or: infix('|'),
  neg: (a) => `-${a}`,
  not: (a) => `!${a}`,
  abs: builtin('abs'),
  min: builtin('min'),
  max: builtin('max'),
  sqrt: builtin('sqrt'),
  floor: builtin('floor'),
  select: (condition, a, b) => `select(${b}, ${a}, ${condition})`,
  bits: (a) => `dot(vec4<i32>(${a}), vec4<i32>(1, 2, 4, 8))`,
  lowestBit: builtin('countTrailingZeros'),
  shiftLeft: (a, bits) => `${a} << u32(${bits})`,
  quotient: infix('/'),
  least: (a) => `min(min(${a}.x, ${a}.y), min(${a}.z, ${a}.w))`,
  lane: (a, index) => `${a}[${index}]`,
  fromLanes: builtin('vec4<f32>'),
};

function literal({ type, constant }: Value): string {
  return type === 'bool' ? String(constant !== 0) : `${TYPE_NAMES[type]}(${constant})`;
}

/** A thread adds to its `work` the statements that it runs. A shorter branch counts whether or not it is taken. */
const COUNTED_BRANCH = 64;

const isCounted = (arm: Block): boolean => statementsIn(arm).length >= COUNTED_BRANCH;

/** The statements of a block that no block within it counts. */
const workOf = (block: Block): number =>
  block
    .flatMap((statement) => (statement.kind === 'branch' ? [statement.taken, statement.otherwise] : []))
    .reduce((sum, arm) => sum + (isCounted(arm) ? 0 : workOf(arm)), block.length);

/** A word of those that lie after a world's own arrays. */
export const spilledWord = (offset: string): string =>
  `worlds[(batch.worldSize + ${offset}) * batch.worlds + world]`;

class ProcedureEmitter {
  /** The floats that each comparison was made of. */
  private readonly compared = new Map<Value, readonly Value[]>();

  constructor(
    private readonly program: Program,
    private readonly procedure: Procedure,
    private readonly spilled: ReadonlyMap<ArrayInfo, string>,
  ) {}

  emit(): string {
    const { name, parameters, results, body } = this.procedure;
    const signature = `fn ${name}(${parameters.map((value) => `v${value.id}: ${this.type(value)}`).join(', ')})`;
    if (results.length === 0) return `${signature} {\n${this.counted(body)}\n}`;
    const members = results.map((value, i) => `m${i}: ${this.type(value)}`).join(', ');
    const returned = `return ${name}_result(${results.map((value) => this.operand(value)).join(', ')});`;
    return `struct ${name}_result { ${members} }\n${signature} -> ${name}_result {\n${this.counted(body)}\n${returned}\n}`;
  }

  /** Only a solo procedure's wide values are vectors here. */
  private isVector({ wide }: Variable): boolean {
    return wide && this.procedure.mode === 'solo';
  }

  private type(of: Variable): string {
    return this.isVector(of) ? `vec4<${TYPE_NAMES[of.type]}>` : TYPE_NAMES[of.type];
  }

  private operand(value: Value, asVector = false): string {
    const text = value.constant === undefined ? `v${value.id}` : literal(value);
    return asVector && !this.isVector(value) ? `vec4(${text})` : text;
  }

  private compute(operator: Operator, result: Value, args: readonly Value[]): string {
    const widen = operator === 'bits' || (this.isVector(result) && operator !== 'fromLanes');
    const operands = args.map((value) => this.operand(value, widen));
    if (operator === 'toFloat' || operator === 'toInt') return `${this.type(result)}(${operands[0]})`;
    if (operator === 'any') return this.isVector(args[0]) ? `any(${operands[0]})` : operands[0];
    if ((operator === 'lt' || operator === 'le') && args[0].type === 'float' && !this.isVector(result))
      this.compared.set(result, args);
    // Under fast arithmetic !(a < b) becomes a ≥ b. Kernels write the former to catch NaN, so its bits are tested.
    const unordered = (operator === 'not' && this.compared.get(args[0])) || [];
    const tests = unordered.flatMap(({ id, constant }) => (constant === undefined ? [`isNan(v${id})`] : []));
    return [OPERATORS[operator](...operands), ...tests].join(' | ');
  }

  /** The words that an address names: one, or four of a block or of a wide index. */
  private words(address: Address): string[] {
    const index = this.operand(address.index);
    const positions = this.isVector(address.index)
      ? Array.from({ length: LANES }, (_, lane) => `${index}[${lane}]`)
      : [index];
    return positions.flatMap((position) => this.wordsAt(address, `u32(${position})`));
  }

  private wordsAt({ array, field, wholeBlock }: Address, position: string): string[] {
    const slot = this.program.arrays.indexOf(array);
    const row = (record: string): string => `(${record} * ${array.stride}u + ${field}u)`;
    const word = array.blocked ? `${row(`(${position} >> 2u)`)} * 4u + (${position} & 3u)` : row(position);
    if (array.space === 'table') {
      return [
        wholeBlock
          ? `blocks[(tables[${slot}] >> 2u) + ${row(position)}]`
          : `tables[tables[${slot}] + ${word}]`,
      ];
    }
    const spill = this.spilled.get(array);
    const at = (offset: string): string => {
      if (spill !== undefined) return spilledWord(`${spill} + ${offset}`);
      if (array.space === 'scratch') return `scratch${slot}[${offset}]`;
      const start = `tables[${slot}] + ${offset}`;
      if (array.space === 'particle') return `particles[world * batch.particleSize + ${start}]`;
      if (array.space === 'counter') return `counters[world * batch.counterSize + ${start}]`;
      return `worlds[(${start}) * batch.worlds + world]`;
    };
    if (!wholeBlock) return [at(word)];
    if (this.procedure.mode === 'items') return [at(row(position))];
    return Array.from({ length: LANES }, (_, lane) => at(`${row(position)} * 4u + ${lane}u`));
  }

  private counted(block: Block, work = workOf(block)): string {
    return `work += ${work}u;\n${this.block(block)}`;
  }

  private block(block: Block): string {
    return block.map((statement) => this.statement(statement)).join('\n');
  }

  private statement(statement: Statement): string {
    switch (statement.kind) {
      case 'compute':
        return `let v${statement.result.id} = ${this.compute(statement.operator, statement.result, statement.args)};`;
      case 'declare':
      case 'assign': {
        const { kind, variable, value } = statement;
        return `${kind === 'declare' ? 'var ' : ''}v${variable.id} = ${this.operand(value, this.isVector(variable))};`;
      }
      case 'read':
        return `let v${statement.result.id} = v${statement.variable.id};`;
      case 'load': {
        const words = this.words(statement.address);
        if (statement.address.array.space === 'counter')
          return `let v${statement.result.id} = atomicLoad(&${words[0]});`;
        const bits = words.length > 1 ? `vec4(${words.join(', ')})` : words[0];
        const type = this.type(statement.result);
        return `let v${statement.result.id} = ${statement.result.type === 'bool' ? type : `bitcast<${type}>`}(${bits});`;
      }
      case 'store': {
        const { address, value } = statement;
        if (address.array.space === 'counter')
          return `atomicStore(&${this.words(address)[0]}, ${this.operand(value)});`;
        const item = (lane: number): string =>
          this.operand(value) + (this.isVector(value) ? `[${lane}]` : '');
        const toWord = value.type === 'bool' ? 'u32' : 'bitcast<u32>';
        return this.words(address)
          .map((word, lane) => `${word} = ${toWord}(${item(lane)});`)
          .join('\n');
      }
      case 'atomic': {
        const { operator, address, value, previous } = statement;
        const name = operator === 'add' ? 'atomicAdd' : 'atomicMax';
        return `let v${previous.id} = ${name}(&${this.words(address)[0]}, ${this.operand(value)});`;
      }
      case 'checkpoint':
        return '';
      case 'branch': {
        const [taken, otherwise] = [statement.taken, statement.otherwise].map((arm) =>
          isCounted(arm) ? this.counted(arm) : this.block(arm),
        );
        return `if ${this.operand(statement.condition)} {\n${taken}\n}${otherwise && ` else {\n${otherwise}\n}`}`;
      }
      case 'loop': {
        const { head, condition, body } = statement;
        const exit = `if !${this.operand(condition)} { break; }`;
        return `loop {\n${this.block(head)}\n${exit}\n${this.counted(body, workOf([...head, ...body]))}\n}`;
      }
      case 'call': {
        const { callee, args, results } = statement;
        const call = `${callee.name}(${args.map((value) => this.operand(value)).join(', ')});`;
        if (results.length === 0) return call;
        const all = `r${results[0].id}`;
        return [`let ${all} = ${call}`, ...results.map(({ id }, i) => `let v${id} = ${all}.m${i};`)].join(
          '\n',
        );
      }
    }
  }
}

/** `spilled` are the scratch arrays that lie after a world's own arrays, and an expression for the word at which each starts there. */
export const emitProcedure = (
  program: Program,
  procedure: Procedure,
  spilled: ReadonlyMap<ArrayInfo, string>,
): string => new ProcedureEmitter(program, procedure, spilled).emit();

/**
 * Translates a program, or one pass of a routine, to a WGSL shader. A thread is a world; or in a pass over items, a
 * thread is an item and a row of workgroups is a world.
 *
 * Word w of world t's world arrays is at w × worlds + t, so that neighbouring threads make coalesced accesses. Particle
 * arrays and counters lie world after world.
 */
import {
  type Address,
  type ArrayInfo,
  arraysIn,
  type Block,
  LANES,
  type Operator,
  type Procedure,
  type Program,
  type ScalarType,
  type Statement,
  type Value,
  type Variable,
  withCallees,
} from '../engine/kernel/ir.ts';
import { isRoutine, type Pass } from '../engine/kernel/routine.ts';

export const WORKGROUP_SIZE = 64;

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

class ProcedureEmitter {
  constructor(
    private readonly program: Program,
    private readonly procedure: Procedure,
  ) {}

  emit(): string {
    const { name, parameters, results, body } = this.procedure;
    const signature = `fn ${name}(${parameters.map((value) => `v${value.id}: ${this.type(value)}`).join(', ')})`;
    if (results.length === 0) return `${signature} {\n${this.block(body)}\n}`;
    const members = results.map((value, i) => `m${i}: ${this.type(value)}`).join(', ');
    const returned = `return ${name}_result(${results.map((value) => this.operand(value)).join(', ')});`;
    return `struct ${name}_result { ${members} }\n${signature} -> ${name}_result {\n${this.block(body)}\n${returned}\n}`;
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
    return OPERATORS[operator](...operands);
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
    if (array.space === 'world' || array.space === 'group')
      return [`worlds[(tables[${slot}] + ${word}) * batch.worlds + world]`];
    const memory = {
      scratch: `scratch${slot}[`,
      particle: `particles[world * batch.particleSize + tables[${slot}] + `,
      counter: `counters[world * batch.counterSize + tables[${slot}] + `,
    }[array.space];
    if (!wholeBlock) return [`${memory}${word}]`];
    if (this.procedure.mode === 'items') return [`${memory}${row(position)}]`];
    return Array.from({ length: LANES }, (_, lane) => `${memory}${row(position)} * 4u + ${lane}u]`);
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
        return `let v${statement.result.id} = bitcast<${this.type(statement.result)}>(${bits});`;
      }
      case 'store': {
        const { address, value } = statement;
        if (address.array.space === 'counter')
          return `atomicStore(&${this.words(address)[0]}, ${this.operand(value)});`;
        const item = (lane: number): string =>
          this.operand(value) + (this.isVector(value) ? `[${lane}]` : '');
        return this.words(address)
          .map((word, lane) => `${word} = bitcast<u32>(${item(lane)});`)
          .join('\n');
      }
      case 'atomic': {
        const { operator, address, value, previous } = statement;
        const name = operator === 'add' ? 'atomicAdd' : 'atomicMax';
        return `let v${previous.id} = ${name}(&${this.words(address)[0]}, ${this.operand(value)});`;
      }
      case 'branch': {
        const otherwise =
          statement.otherwise.length > 0 ? ` else {\n${this.block(statement.otherwise)}\n}` : '';
        return `if ${this.operand(statement.condition)} {\n${this.block(statement.taken)}\n}${otherwise}`;
      }
      case 'loop': {
        const exit = `if !${this.operand(statement.condition)} { break; }`;
        return `loop {\n${this.block(statement.head)}\n${exit}\n${this.block(statement.body)}\n}`;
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

/** Words of private memory that a thread needs for scratch arrays. */
export const scratchWords = ({ length = 0, stride }: ArrayInfo): number => length * stride;

/** Every shader has these bindings, in this order. The tables are bound twice: as words, and as blocks of four. */
const RESOURCES = [
  ['uniform', 'var<uniform> batch: Batch'],
  ['storage', 'var<storage, read_write> worlds: array<u32>'],
  ['read-only-storage', 'var<storage, read> tables: array<u32>'],
  ['read-only-storage', 'var<storage, read> blocks: array<vec4<u32>>'],
  ['storage', 'var<storage, read_write> particles: array<u32>'],
  ['storage', 'var<storage, read_write> counters: array<atomic<i32>>'],
  ['uniform', 'var<uniform> predicate: Predicate'],
] as const;

/** Each dispatch picks its own `Predicate`, by a dynamic offset. */
export const BINDINGS = RESOURCES.map(([type], i) => ({
  type,
  hasDynamicOffset: i === RESOURCES.length - 1,
}));

/** A function body that tells whether this world has set all the flags that the dispatch is predicated on. */
const predicateTest = (program: Program): string =>
  isRoutine(program)
    ? `for (var conditions = predicate.conditions; conditions != 0u; conditions &= conditions - 1u) {
    let word = tables[${program.arrays.indexOf(program.flags)}] + countTrailingZeros(conditions);
    if worlds[word * batch.worlds + world] == 0u { return false; }
  }
  return true;`
    : 'return true;';

/** The `Batch` holds three sizes, and then the arguments of a procedure that runs once for each world. */
export function emitShader(program: Program, { procedure, span }: Pass): string {
  const procedures = isRoutine(program)
    ? withCallees(span ? [procedure, span] : [procedure])
    : program.procedures;
  const scratch = arraysIn(procedures.flatMap(({ body }) => body))
    .filter(({ space }) => space === 'scratch')
    .map(
      (array) => `var<private> scratch${program.arrays.indexOf(array)}: array<u32, ${scratchWords(array)}>;`,
    );
  const parameters = span ? [] : procedure.parameters;
  const members = parameters.map(({ type }, i) => `a${i}: ${type === 'float' ? 'f32' : 'i32'}`);
  const args = parameters.map(({ type }, i) => `batch.a${i}${type === 'bool' ? ' != 0' : ''}`);
  // A grid-stride loop, since the host knows the number of items only roughly.
  const main = span
    ? `world = thread.y;
  if !isEnabled() { return; }
  let span = ${span.name}(predicate.round);
  let threads = i32(groups.x) * ${WORKGROUP_SIZE};
  for (var item = span.m0 + i32(thread.x); item < span.m1; item += threads) { ${procedure.name}(item); }`
    : `world = thread.x;
  if world < batch.worlds && isEnabled() { ${procedure.name}(${args.join(', ')}); }`;
  return `struct Batch { worlds: u32, particleSize: u32, counterSize: u32, ${members.join(', ')} }
struct Predicate { conditions: u32, round: i32 }
${RESOURCES.map(([, declaration], i) => `@group(0) @binding(${i}) ${declaration};`).join('\n')}
var<private> world: u32;
${scratch.join('\n')}
${procedures.map((each) => new ProcedureEmitter(program, each).emit()).join('\n')}
fn isEnabled() -> bool {
  ${predicateTest(program)}
}
@compute @workgroup_size(${WORKGROUP_SIZE})
fn main(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
  ${main}
}`;
}

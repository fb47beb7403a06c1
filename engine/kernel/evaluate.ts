/** A plain interpreter in double precision: the meaning of the language, for debugging and reference tests. */
import { type Binding, type Job, startOf } from './binding.ts';
import {
  type Address,
  type ArrayInfo,
  type Block,
  entryOf,
  LANES,
  type LaneOperator,
  type Operator,
  type Procedure,
  type Program,
  type Value,
  wordOf,
} from './ir.ts';
import { KernelError } from './trace.ts';

/** One number, or a solo procedure's four items. Worlds and the items of a pass are evaluated one by one. */
type Lanes = readonly number[];

const ON_LANE: Record<LaneOperator, (a: number, b: number, c: number) => number> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  neg: (a) => -a,
  abs: Math.abs,
  min: (a, b) => Math.min(b, a),
  max: (a, b) => Math.max(a, b),
  sqrt: Math.sqrt,
  floor: Math.floor,
  lt: (a, b) => Number(a < b),
  le: (a, b) => Number(a <= b),
  eq: (a, b) => Number(a === b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  not: (a) => 1 - a,
  select: (condition, a, b) => (condition ? a : b),
  toFloat: (a) => a,
  toInt: (a) => a | 0,
};

const at = (lanes: Lanes | undefined, lane: number): number => lanes?.[lane % lanes.length] ?? 0;
const four = (item: (lane: number) => number): Lanes => [item(0), item(1), item(2), item(3)];

function operate(operator: Operator, args: readonly Lanes[]): Lanes {
  const [a, b, c] = args;
  switch (operator) {
    case 'any':
      return [Number(a.includes(1))];
    case 'bits':
      return [four((lane) => at(a, lane) << lane).reduce((sum, bit) => sum | bit)];
    case 'lowestBit':
      return [31 - Math.clz32(a[0] & -a[0])];
    case 'shiftLeft':
      return [a[0] << b[0]];
    case 'quotient':
      return [Math.trunc(a[0] / b[0])];
    case 'least':
      return [Math.min(...a)];
    case 'lane':
      return [at(a, b[0])];
    case 'fromLanes':
      return args.flat();
    default: {
      const onLane = (lane: number): number => ON_LANE[operator](at(a, lane), at(b, lane), at(c, lane));
      return args.some(({ length }) => length > 1) ? four(onLane) : [onLane(0)];
    }
  }
}

/** One world's words. */
export type Memory = Readonly<Record<'world' | 'particles' | 'counters', Float64Array>>;

export function memoryOf(
  { worldSize, particleSize, counterSize }: Binding,
  inputs: ArrayLike<number>,
): Memory {
  const [world, particles, counters] = [worldSize, particleSize, counterSize].map(
    (size) => new Float64Array(size),
  );
  world.set(inputs);
  return { world, particles, counters };
}

export class Interpreter {
  private readonly values: Lanes[] = [];
  private readonly scratch = new Map<ArrayInfo, Float64Array>();
  private readonly floatTables: Float32Array;
  private readonly intTables: Int32Array;

  constructor(
    private readonly program: Program,
    private readonly binding: Binding,
    private readonly memory: Memory,
  ) {
    this.floatTables = new Float32Array(binding.tables.buffer);
    this.intTables = new Int32Array(binding.tables.buffer);
    for (const array of program.arrays) {
      // Poisoned, so that reading scratch before writing it shows.
      if (array.length)
        this.scratch.set(array, new Float64Array(array.length * array.stride).fill(Number.NaN));
    }
  }

  call({ parameters, body, results }: Procedure, args: readonly Lanes[]): Lanes[] {
    parameters.forEach(({ id }, i) => {
      this.values[id] = args[i];
    });
    this.execute(body);
    return results.map(this.read);
  }

  private readonly read = (value: Value): Lanes =>
    value.constant === undefined ? this.values[value.id] : [value.constant];

  /** The memory that an address is in, and its words there. */
  private locate({ array, index, field, wholeBlock }: Address, { type }: Value) {
    const tables = type === 'float' ? this.floatTables : this.intTables;
    const { space } = array;
    const own = this.memory[space === 'particle' ? 'particles' : space === 'counter' ? 'counters' : 'world'];
    const memory = this.scratch.get(array) ?? (space === 'table' ? tables : own);
    const start = startOf(this.program, this.binding, array);
    const positions = this.read(index);
    const records = wholeBlock ? four((lane) => positions[0] * LANES + lane) : positions;
    const words = records.map((record) => start + wordOf(array, record, field));
    if (!words.every((word) => word >= start && word < memory.length)) {
      throw new KernelError(`${array.name}[${positions}] is out of bounds`);
    }
    return { memory, words };
  }

  private execute(block: Block): void {
    const { values, read } = this;
    for (const statement of block) {
      switch (statement.kind) {
        case 'compute':
          values[statement.result.id] = operate(statement.operator, statement.args.map(read));
          break;
        case 'declare':
        case 'assign':
          values[statement.variable.id] = read(statement.value);
          break;
        case 'read':
          values[statement.result.id] = values[statement.variable.id];
          break;
        case 'load': {
          const { memory, words } = this.locate(statement.address, statement.result);
          values[statement.result.id] = words.map((word) => memory[word]);
          break;
        }
        case 'store': {
          const { memory, words } = this.locate(statement.address, statement.value);
          for (const [lane, word] of words.entries()) memory[word] = at(read(statement.value), lane);
          break;
        }
        case 'atomic': {
          const { memory, words } = this.locate(statement.address, statement.value);
          const previous = memory[words[0]];
          memory[words[0]] = ON_LANE[statement.operator](previous, read(statement.value)[0], 0);
          values[statement.previous.id] = [previous];
          break;
        }
        case 'branch':
          this.execute(read(statement.condition)[0] ? statement.taken : statement.otherwise);
          break;
        case 'loop':
          for (this.execute(statement.head); read(statement.condition)[0]; this.execute(statement.head)) {
            this.execute(statement.body);
          }
          break;
        case 'call':
          for (const [i, lanes] of this.call(statement.callee, statement.args.map(read)).entries()) {
            values[statement.results[i].id] = lanes;
          }
          break;
      }
    }
  }
}

/** Runs a job as a backend would, and gives outputs by world, then stop. */
export function evaluate(program: Program, binding: Binding, { inputs, stops, settings }: Job): Float64Array {
  const { inputSize, outputSize } = binding;
  const outputs: number[] = [];
  for (let start = 0; start < inputs.length; start += inputSize) {
    const memory = memoryOf(binding, inputs.subarray(start, start + inputSize));
    const interpreter = new Interpreter(program, binding, memory);
    stops.forEach((stop, i) => {
      const args = [stops[i - 1] ?? 0, stop, ...settings].map((number) => [number]);
      interpreter.call(entryOf(program), args);
      outputs.push(...memory.world.subarray(0, outputSize));
    });
  }
  return Float64Array.from(outputs);
}

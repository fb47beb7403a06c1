/**
 * Translates procedures to WebAssembly text, four worlds or items to a SIMD register. Statements keep their order and
 * V8 schedules them: sinking loads to their uses, or unrolling passes, gained 6% at most.
 */
import {
  type Address,
  type ArrayInfo,
  arraysIn,
  type Block,
  operandsOf,
  type Procedure,
  type Statement,
  type Value,
  type Variable,
} from '../kernel/ir.ts';
import { type AddressSpace, fieldBytes, isContiguous, recordBytes } from './addresses.ts';
import { Gatherer, inRuns } from './gather.ts';
import { asScalar, asSimd, type Code, constantCode, laneCode, needsSimd, operatorCode } from './operators.ts';

export const ALL_LANES = '(v128.const i32x4 -1 -1 -1 -1)';

type Of<Kind extends Statement['kind']> = Extract<Statement, { kind: Kind }>;

const registerType = (simd: boolean): string => (simd ? 'v128' : 'i32');
const convert = (code: Code, to: Variable): string => (needsSimd(to) ? asSimd(code) : asScalar(code));

/**
 * The computed values that a loop uses but that are made before it.
 *
 * V8 moves a computation down to its uses, and does not lift it out again of a loop that may run zero times, so a
 * whole query's set-up would be redone at every node of a tree. The emitter pins these values where they are
 * written, by storing each to a word that nothing reads.
 */
function loopInvariants(body: Block): Set<Value> {
  const depths = new Map<Value, number>();
  const invariants = new Set<Value>();
  function visit(block: Block, depth: number): void {
    for (const statement of block) {
      if (statement.kind === 'loop') visit([...statement.head, ...statement.body], depth + 1);
      if (statement.kind === 'branch') visit([...statement.taken, ...statement.otherwise], depth);
      if (statement.kind === 'compute') depths.set(statement.result, depth);
      for (const value of operandsOf(statement))
        if ((depths.get(value) ?? depth) < depth) invariants.add(value);
    }
  }
  visit(body, 0);
  return invariants;
}

export class ProcedureEmitter {
  protected readonly lines: string[] = [];
  private readonly locals = new Set<string>();
  private readonly codes = new Map<Value, Code>();
  /** The mask in force where each variable was declared. Assignments under that mask need no blending. */
  private readonly declaredUnder = new Map<Variable, string | undefined>();
  private readonly pinned: ReadonlySet<Value>;
  private readonly gatherer: Gatherer;

  constructor(
    private readonly space: AddressSpace,
    protected readonly procedure: Procedure,
  ) {
    this.pinned = loopInvariants(procedure.body);
    this.gatherer = new Gatherer(space, {
      code: (value) => this.code(value),
      temporary: (simd, text) => this.temporary(simd, text).get,
      define: (value, text) => this.define(value, { text, simd: true }),
      write: (line) => this.lines.push(line),
    });
  }

  emit(): string {
    const { mode, parameters, results, body } = this.procedure;
    // A lockstep procedure is told which lanes are running; a solo one, which lane it is.
    const signature = [mode === 'lockstep' ? '(param $mask v128)' : '(param $lane i32)'];
    signature.push(...parameters.map((value) => this.parameter(value)));
    for (const value of results) signature.push(`(result ${registerType(needsSimd(value))})`);
    return this.function(signature, () => {
      this.block(body, mode === 'lockstep' ? '(local.get $mask)' : undefined);
      for (const value of results) this.lines.push(convert(this.code(value), value));
    });
  }

  protected parameter(value: Value): string {
    const simd = needsSimd(value);
    this.codes.set(value, { text: `(local.get $v${value.id})`, type: value.type, simd });
    return `(param $v${value.id} ${registerType(simd)})`;
  }

  protected function(signature: readonly string[], emitBody: () => void): string {
    const { name, mode, body } = this.procedure;
    for (const [local, text] of this.space.prologue(arraysIn(body), mode)) this.local(local, false, text);
    emitBody();
    return `(func $${name} ${signature.join(' ')}\n${[...this.locals, ...this.lines].join('\n')})`;
  }

  private code(value: Value): Code {
    return this.codes.get(value) ?? constantCode(value.type, value.constant as number);
  }

  /** Declares and sets a local, and gives the expression that reads it. */
  protected local(name: string, simd: boolean, text: string): string {
    this.locals.add(`(local ${name} ${registerType(simd)})`);
    this.lines.push(`(local.set ${name} ${text})`);
    return `(local.get ${name})`;
  }

  private temporary(simd: boolean, text: string): { name: string; get: string } {
    const name = `$t${this.locals.size}`;
    return { name, get: this.local(name, simd, text) };
  }

  protected define(value: Value, { text, simd }: Pick<Code, 'text' | 'simd'>): void {
    this.codes.set(value, { text: this.local(`$v${value.id}`, simd, text), type: value.type, simd });
    if (this.pinned.has(value))
      this.lines.push(`(${registerType(simd)}.store ${this.space.threadLocal} ${this.code(value).text})`);
  }

  /** The operands of a load or store: a constant offset and an address. */
  private memoryOperands(address: Address): string {
    return `offset=${address.field * fieldBytes(address)} ${this.record(address)}`;
  }

  /** The fields of a record are read and written in a run, which computes its address once. */
  private lastRecord: { array: ArrayInfo; index: Value; wholeBlock: boolean; text: string } | undefined;

  private record(address: Address): string {
    const { array, index, wholeBlock } = address;
    const last = this.lastRecord;
    if (last?.array === array && last.index === index && last.wholeBlock === wholeBlock) return last.text;
    const bytes = recordBytes(address, asScalar(this.code(index)));
    const text = this.temporary(false, `(i32.add ${this.space.base(array)} ${bytes})`).get;
    this.lastRecord = { array, index, wholeBlock, text };
    return text;
  }

  protected block(block: Block, mask: string | undefined): void {
    this.forgetAddresses();
    for (const run of inRuns(block)) {
      if ('kind' in run) this.statement(run, mask);
      else this.gatherer.emit(run, mask);
    }
    this.forgetAddresses();
  }

  private forgetAddresses(): void {
    this.lastRecord = undefined;
    this.gatherer.forget();
  }

  private statement(statement: Statement, mask: string | undefined): void {
    switch (statement.kind) {
      case 'compute': {
        const args = statement.args.map((value) => this.code(value));
        this.define(statement.result, operatorCode(statement.operator, statement.result, args, mask));
        break;
      }
      case 'declare':
      case 'assign':
        this.assign(statement, mask);
        break;
      case 'read': {
        const { result, variable } = statement;
        this.define(result, { text: `(local.get $v${variable.id})`, simd: needsSimd(variable) });
        break;
      }
      case 'load': {
        const { result, address } = statement;
        const load = result.wide ? 'v128.load' : result.type === 'float' ? 'v128.load32_splat' : 'i32.load';
        this.define(result, { text: `(${load} ${this.memoryOperands(address)})`, simd: needsSimd(result) });
        this.gatherer.noteLoad(statement, this.record(address));
        break;
      }
      case 'store':
        this.gatherer.noteStore(statement.address);
        this.store(statement, mask);
        break;
      case 'atomic': {
        const { operator, address, value, previous } = statement;
        const word = `(i32.add ${this.record(address)} (i32.const ${address.field * fieldBytes(address)}))`;
        this.define(previous, {
          text: `(call $${operator} ${word} ${asScalar(this.code(value))})`,
          simd: false,
        });
        break;
      }
      case 'branch':
        this.branch(statement, mask);
        break;
      case 'loop':
        this.loop(statement, mask);
        break;
      case 'call':
        this.gatherer.forget();
        this.call(statement, mask);
    }
  }

  private assign({ kind, variable, value }: Of<'declare' | 'assign'>, mask: string | undefined): void {
    const [name, text] = [`$v${variable.id}`, convert(this.code(value), variable)];
    if (kind === 'declare') {
      this.declaredUnder.set(variable, mask);
      this.local(name, needsSimd(variable), text);
    } else if (variable.wide && mask !== this.declaredUnder.get(variable)) {
      this.lines.push(`(local.set ${name} (v128.bitselect ${text} (local.get ${name}) ${mask}))`);
    } else {
      this.lines.push(`(local.set ${name} ${text})`);
    }
  }

  private store({ address, value }: Of<'store'>, mask: string | undefined): void {
    const [target, code] = [this.memoryOperands(address), this.code(value)];
    if (address.wholeBlock || (isContiguous(address) && !mask)) {
      this.lines.push(`(v128.store ${target} ${asSimd(code)})`);
    } else if (mask && (address.array.space === 'world' || address.index.wide)) {
      this.lines.push(
        `(v128.store ${target} (v128.bitselect ${asSimd(code)} (v128.load ${target}) ${mask}))`,
      );
    } else if (code.type === 'float') {
      this.lines.push(`(f32.store ${target} (f32x4.extract_lane 0 ${code.text}))`);
    } else {
      this.lines.push(`(i32.store ${target} ${asScalar(code)})`);
    }
  }

  private branch({ condition, taken, otherwise }: Of<'branch'>, mask: string | undefined): void {
    const code = this.code(condition);
    if (!condition.wide) {
      this.lines.push(`(if ${asScalar(code)} (then`);
      this.block(taken, mask);
      this.lines.push(') (else');
      this.block(otherwise, mask);
      this.lines.push('))');
      return;
    }
    for (const [block, combine] of [
      [taken, 'and'],
      [otherwise, 'andnot'],
    ] as const) {
      if (block.length === 0) continue;
      const inner = this.temporary(true, `(v128.${combine} ${mask ?? ALL_LANES} ${code.text})`).get;
      this.lines.push(`(if (v128.any_true ${inner}) (then`);
      this.block(block, inner);
      this.lines.push('))');
    }
  }

  private loop({ head, condition, body }: Of<'loop'>, mask: string | undefined): void {
    // A lane that has left the loop stays out while the others go on.
    const running = condition.wide ? this.temporary(true, mask ?? ALL_LANES) : undefined;
    this.lines.push('(block (loop');
    this.block(head, running?.get ?? mask);
    const code = this.code(condition);
    if (running) this.lines.push(`(local.set ${running.name} (v128.and ${running.get} ${code.text}))`);
    this.lines.push(`(br_if 1 (i32.eqz ${running ? `(v128.any_true ${running.get})` : asScalar(code)}))`);
    this.block(body, running?.get ?? mask);
    this.lines.push('(br 0)))');
  }

  private call({ callee, args, results }: Of<'call'>, mask: string | undefined): void {
    const invoke = (context: string, adapt: (value: Value) => Code): void => {
      const operands = args.map((value, i) => convert(adapt(value), callee.parameters[i]));
      this.lines.push(`(call $${callee.name} ${context} ${operands.join(' ')})`);
    };
    if (callee.mode === this.procedure.mode) {
      invoke(mask ?? '(local.get $lane)', (value) => this.code(value));
      for (const result of results.toReversed()) this.define(result, { text: '', simd: needsSimd(result) });
      return;
    }
    const pending = this.temporary(false, `(i32x4.bitmask ${mask ?? ALL_LANES})`);
    this.lines.push('(loop');
    const lane = this.temporary(false, `(i32.ctz ${pending.get})`).get;
    const world = this.procedure.mode === 'items' ? '(i32.const 0)' : lane;
    invoke(world, (value) => (value.wide ? laneCode(this.code(value), lane) : this.code(value)));
    const rest = `(i32.and ${pending.get} (i32.sub ${pending.get} (i32.const 1)))`;
    this.lines.push(`(br_if 0 (local.tee ${pending.name} ${rest})))`);
  }
}

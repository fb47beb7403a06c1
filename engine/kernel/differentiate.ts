/**
 * Forward-mode differentiation, as a pass from a program to a program. Every active number gets a tangent beside
 * it: its rate of change along one direction in the inputs. Each world has its own direction, so equal worlds with
 * different directions give the columns of a Jacobian. The original numbers are computed exactly as before.
 */
import {
  type Address,
  type ArrayInfo,
  type Block,
  entryOf,
  type Operator,
  type Procedure,
  type Program,
  type Statement,
  statementsIn,
  type Value,
  type Variable,
} from './ir.ts';
import { Bool, Float, Int } from './scalars.ts';
import {
  compute,
  KernelError,
  newId,
  newValue,
  record,
  traceBlock,
  traceProcedure,
  traceProgram,
} from './trace.ts';
import { TINY } from './vectors.ts';

export interface Dependence {
  /** The arrays whose first contents are varied. */
  readonly by: readonly ArrayInfo[];
  /** The arrays whose response is wanted. */
  readonly of: readonly ArrayInfo[];
}

/** Something that holds a number. One field of an array counts as one, over all its records. */
type Location = Value | Variable | string;

const fieldOf = (arrays: readonly ArrayInfo[], array: ArrayInfo, field: number): string =>
  `${arrays.indexOf(array)}.${field}`;

/** The edges along which a statement carries perturbations. Integers, conditions and `floor` carry none. */
function flowsOf(statement: Statement, locationAt: (address: Address) => Location): [Location, Location][] {
  switch (statement.kind) {
    case 'compute': {
      const { operator, args, result } = statement;
      return operator === 'floor' ? [] : args.map((value) => [value, result]);
    }
    case 'declare':
    case 'assign':
      return [[statement.value, statement.variable]];
    case 'read':
      return [[statement.variable, statement.result]];
    case 'load':
      return [[locationAt(statement.address), statement.result]];
    case 'store':
      return [[statement.value, locationAt(statement.address)]];
    case 'call': {
      const { callee, args, results } = statement;
      return [
        ...args.map((value, i): [Location, Location] => [value, callee.parameters[i]]),
        ...results.map((value, i): [Location, Location] => [callee.results[i], value]),
      ];
    }
    default:
      return [];
  }
}

function reachedFrom(starts: readonly Location[], flows: readonly (readonly Location[])[]): Set<Location> {
  const successors = new Map<Location, Location[]>();
  for (const [from, to] of flows) if (!successors.get(from)?.push(to)) successors.set(from, [to]);
  // Iterating over a set also visits what is added meanwhile.
  const reached = new Set(starts);
  for (const location of reached) for (const next of successors.get(location) ?? []) reached.add(next);
  return reached;
}

const isDifferentiable = (location: Location): boolean =>
  typeof location === 'string' || location.type === 'float';

/**
 * Activity analysis: only a location on some path from what is varied to what is wanted needs a tangent. It is flow-
 * and context-insensitive, which can only make it say yes too often.
 */
function activityIn(
  { procedures, arrays }: Program,
  { by, of }: Dependence,
): (location: Value | Variable | Address) => boolean {
  const locationAt = ({ array, field }: Address): Location => fieldOf(arrays, array, field);
  const fieldsOf = (chosen: readonly ArrayInfo[]): Location[] =>
    chosen.flatMap((array) => Array.from({ length: array.stride }, (_, i) => fieldOf(arrays, array, i)));
  const flows = [...statementsIn(procedures.flatMap(({ body }) => body))]
    .flatMap((statement) => flowsOf(statement, locationAt))
    .filter((flow) => flow.every(isDifferentiable));

  const varied = reachedFrom(fieldsOf(by), flows);
  const useful = reachedFrom(
    fieldsOf(of),
    flows.map(([from, to]) => [to, from]),
  );
  return (asked) => {
    const location = 'array' in asked ? locationAt(asked) : asked;
    return varied.has(location) && useful.has(location);
  };
}

type Of<Kind extends Statement['kind']> = Extract<Statement, { kind: Kind }>;

const ZERO = Float.of(0);

/** Gives the tangent of `result` from the arguments and their tangents, of which some are the constant zero. */
type Rule = (args: readonly Float[], tangents: readonly Float[], result: Float) => Float;

/**
 * At a kink the choice of side never depends on the direction, so tangents stay linear in it. A tie goes to the
 * second operand, which is the bound in a clamp: one whose bounds coincide is then rightly constant.
 */
const RULES: Partial<Record<Operator, Rule>> = {
  add: (_, [da, db]) => da.add(db),
  sub: (_, [da, db]) => da.sub(db),
  mul: ([a, b], [da, db]) => da.mul(b).add(db.mul(a)),
  div: ([, b], [da, db], quotient) => da.sub(db.mul(quotient)).div(b),
  neg: (_, [da]) => da.neg(),
  abs: ([a], [da]) => a.lt(0).select(da.neg(), a.gt(0).select(da, 0)),
  min: ([a, b], [da, db]) => a.lt(b).select(da, db),
  max: ([a, b], [da, db]) => a.gt(b).select(da, db),
  // Roots of zero are lengths of zero vectors, which like |x| are given no slope there.
  sqrt: (_, [da], root) => root.gt(TINY).select(da.div(root.max(TINY).mul(2)), 0),
  select: ([condition], [, da, db]) => new Bool(condition.value).select(da, db),
  lane: ([, index], [da]) => da.lane(new Int(index.value)),
  least: ([a], [da], least) => da.lane(a.le(least).bits().lowestBit()),
  fromLanes: (_, tangents) => Float.fromLanes((lane) => tangents[lane]),
};

/** Records a program's statements anew, each followed by its tangent's. */
class Differentiator {
  /** Of each array that has an active field. */
  readonly tangentArrays = new Map<ArrayInfo, ArrayInfo>();
  private readonly values = new Map<Value, Value>();
  private readonly tangents = new Map<Value, Value>();
  private readonly variables = new Map<Variable, readonly [primal: Variable, tangent: Variable]>();
  /** Inside a `whenNonzero`: whether the original program would have entered it. */
  private entered: Value | undefined;

  constructor(private readonly isActive: ReturnType<typeof activityIn>) {}

  /** Its active parameters' tangents follow its parameters, and likewise with its results. */
  procedure(original: Procedure): Procedure {
    return traceProcedure(original, () => {
      const parameters = this.define(original.parameters, original.parameters);
      for (const statement of original.body) this.statement(statement);
      return { parameters, results: this.pass(original.results, original.results) };
    });
  }

  private readonly primal = (value: Value): Value => this.values.get(value) ?? value;
  private readonly tangent = (value: Value): Value => this.tangents.get(value) ?? ZERO.value;

  /** New values in place of `originals`, then tangents for those whose counterpart in `formal` is active. */
  private define(originals: readonly Value[], formal: readonly (Value | Variable | Address)[]): Value[] {
    const renew = (known: Map<Value, Value>) => (original: Value) => {
      const value = newValue(original.type, original.wide);
      known.set(original, value);
      return value;
    };
    const active = originals.filter((_, i) => this.isActive(formal[i]));
    return [...originals.map(renew(this.values)), ...active.map(renew(this.tangents))];
  }

  /** What to hand over in place of `originals`, in the order of `define`. */
  private pass(originals: readonly Value[], formal: readonly (Value | Variable | Address)[]): Value[] {
    const active = originals.filter((_, i) => this.isActive(formal[i]));
    return [...originals.map(this.primal), ...active.map(this.tangent)];
  }

  /** The address itself, and its tangent's if it is active. */
  private addresses(original: Address): Address[] {
    const address = { ...original, index: this.primal(original.index) };
    if (!this.isActive(original)) return [address];
    const { array } = original;
    // The host finds tangents by their array's own layout. Scratch, of which a GPU has little, is packed.
    const fields = [...Array(array.stride).keys()].filter(
      (field) => array.space !== 'scratch' || this.isActive({ ...original, field }),
    );
    const tangentArray = this.tangentArrays.get(array) ?? {
      ...array,
      name: `${array.name}Tangent`,
      stride: fields.length,
    };
    this.tangentArrays.set(array, tangentArray);
    return [address, { ...address, array: tangentArray, field: fields.indexOf(original.field) }];
  }

  private variablesFor(original: Variable): readonly Variable[] {
    const renew = (): Variable => ({ ...original, id: newId() });
    const both = this.variables.get(original) ?? [renew(), renew()];
    this.variables.set(original, both);
    return both;
  }

  private block(block: Block): Block {
    return traceBlock(() => {
      for (const statement of block) this.statement(statement);
    });
  }

  private statement(statement: Statement): void {
    switch (statement.kind) {
      case 'compute':
        this.compute(statement);
        break;
      case 'declare':
      case 'assign': {
        const variables = this.variablesFor(statement.variable);
        for (const [i, value] of this.pass([statement.value], [statement.variable]).entries())
          record({ kind: statement.kind, variable: variables[i], value });
        break;
      }
      case 'read': {
        const variables = this.variablesFor(statement.variable);
        for (const [i, result] of this.define([statement.result], [statement.variable]).entries())
          record({ kind: 'read', result, variable: variables[i] });
        break;
      }
      case 'load': {
        const addresses = this.addresses(statement.address);
        for (const [i, result] of this.define([statement.result], [statement.address]).entries())
          record({ kind: 'load', result, address: addresses[i] });
        break;
      }
      case 'store':
        this.store(statement);
        break;
      case 'checkpoint':
        record(statement);
        break;
      case 'branch':
        this.branch(statement);
        break;
      case 'loop': {
        const head = this.block(statement.head);
        const condition = this.primal(statement.condition);
        record({ kind: 'loop', head, condition, body: this.block(statement.body) });
        break;
      }
      case 'call': {
        const { callee, args, results } = statement;
        if (this.entered) throw new KernelError(`${callee.name} is called within whenNonzero`);
        record({
          ...statement,
          callee: this.procedure(callee),
          args: this.pass(args, callee.parameters),
          results: this.define(results, callee.results),
        });
      }
    }
  }

  private compute({ operator, args, result }: Of<'compute'>): void {
    const operands = args.map(this.primal);
    const value = compute(operator, result.type, operands, result.wide);
    this.values.set(result, value);
    const tangents = args.map((argument) => new Float(this.tangent(argument)));
    if (!this.isActive(result) || tangents.every((tangent) => tangent.value.constant === 0)) return;
    const rule = RULES[operator];
    if (!rule) throw new KernelError(`${operator} has no derivative`);
    const floats = operands.map((operand) => new Float(operand));
    this.tangents.set(result, rule(floats, tangents, new Float(value)).value);
  }

  private store({ address, value }: Of<'store'>): void {
    const addresses = this.addresses(address);
    const [primal, tangent] = this.pass([value], [address]).map(
      (stored, i): Statement => ({ kind: 'store', address: addresses[i], value: stored }),
    );
    const { entered } = this;
    record(entered ? { kind: 'branch', condition: entered, taken: [primal], otherwise: [] } : primal);
    if (tangent) record(tangent);
  }

  /** A block that is skipped at zero is also entered where that zero is changing, but then stores only tangents. */
  private branch({ condition, taken, otherwise, skipsZeroOf = [] }: Of<'branch'>): void {
    const { entered } = this;
    const original = new Bool(this.primal(condition));
    const changes = skipsZeroOf.map((value) => new Float(this.tangent(value)));
    const widened = changes
      .filter(({ value }) => value.constant === undefined)
      .reduce((any, change) => any.or(change.abs().gt(0)), original);
    if (widened !== original) this.entered = (entered ? original.and(new Bool(entered)) : original).value;
    const blocks = { taken: this.block(taken), otherwise: this.block(otherwise) };
    this.entered = entered;
    record({ kind: 'branch', condition: widened.value, ...blocks });
  }
}

/**
 * The program with the tangents of the arrays `of`, given first tangents of the arrays `by`. `bind` lays out its
 * outputs as the original's followed by their tangents, and its other inputs likewise; see `withTangents`.
 * Branches and loops go as they do for the original numbers, so a jump from one path to another is not seen.
 */
export function differentiate(program: Program, dependence: Dependence): Program {
  const differentiator = new Differentiator(activityIn(program, dependence));
  const derivative = traceProgram({ traced: () => differentiator.procedure(entryOf(program)) });
  return { ...derivative, tangents: differentiator.tangentArrays };
}

/** Variables, branches and loops. */
import { type Block, LANES, type Value, type Variable } from './ir.ts';
import { int, type Layout, vec3 } from './layout.ts';
import { Bool, Int, type IntLike } from './scalars.ts';
import { constant, currentMode, KernelError, newId, newValue, record, traceBlock } from './trace.ts';
import type { Vec3 } from './vectors.ts';

export interface Mutable<Symbolic, Given = Symbolic> {
  get(): Symbolic;
  set(value: Given): void;
  update(change: (value: Symbolic) => Given): void;
}

function declare<S, G>(layout: Layout<S, G>, initial: G | undefined, wide: boolean): Mutable<S, G> {
  const variables = layout.types.map((type): Variable => ({ id: newId(), type, wide }));
  function write(kind: 'declare' | 'assign', values: readonly Value[]): void {
    values.forEach((value, i) => {
      if (value.wide && !wide) throw new KernelError('a wide value was put in a narrow variable');
      record({ kind, variable: variables[i], value });
    });
  }
  write(
    'declare',
    initial === undefined ? layout.types.map((type) => constant(type, 0)) : layout.flatten(initial),
  );

  const get = (): S =>
    layout.assemble(
      variables.map((variable) => {
        const result = newValue(variable.type, wide);
        record({ kind: 'read', result, variable });
        return result;
      }),
    );
  const set = (value: G): void => write('assign', layout.flatten(value));
  return { get, set, update: (change) => set(change(get())) };
}

/** A variable that each world, or each item of a pass, has for itself. It starts at zero unless told otherwise. */
export const variable = <S, G>(layout: Layout<S, G>, initial?: G): Mutable<S, G> =>
  declare(layout, initial, currentMode() !== 'solo');

/** A variable that the worlds of a group share, so that it can index arrays. Masks do not apply to it. */
export const groupVariable = <S, G>(layout: Layout<S, G>, initial?: G): Mutable<S, G> =>
  declare(layout, initial, false);

/** A variable of four items, in a solo procedure. */
export const wideVariable = <S, G>(layout: Layout<S, G>, initial?: G): Mutable<S, G> =>
  declare(layout, initial, true);

function branchable({ value }: Bool): Value {
  if (value.wide && currentMode() === 'solo') throw new KernelError('cannot branch on four items at once');
  return value;
}

/** Runs `taken` where the condition holds and `otherwise` where not. A constant is decided now. */
export function when(condition: Bool | boolean, taken: () => void, otherwise = (): void => {}): void {
  const value = branchable(Bool.of(condition));
  if (value.constant !== undefined) {
    (value.constant ? taken : otherwise)();
    return;
  }
  record({ kind: 'branch', condition: value, taken: traceBlock(taken), otherwise: traceBlock(otherwise) });
}

/**
 * Skips, where a vector is zero, a body that would then change nothing. Unlike `when` it tells `differentiate` so,
 * since the body's derivative does not vanish there. The body may write only to arrays and to its own variables.
 */
export function whenNonzero(vector: Vec3, body: () => void): void {
  const condition = branchable(vector.lengthSquared().gt(0));
  const skipsZeroOf = vec3.flatten(vector);
  record({ kind: 'branch', condition, taken: traceBlock(body), otherwise: [], skipsZeroOf });
}

/** Loops until the condition fails. The kernel must ensure that it does, even when fed NaN. */
export function loopWhile(condition: () => Bool, body: () => void): void {
  let test = constant('bool', 0);
  const head: Block = traceBlock(() => {
    test = branchable(condition());
  });
  record({ kind: 'loop', head, condition: test, body: traceBlock(body) });
}

/** Runs `body` for index 0 to count − 1, or until `proceed` fails. The index is narrow. */
export function repeat(count: IntLike, body: (index: Int) => void, proceed?: () => Bool): void {
  const counter = groupVariable(int, 0);
  loopWhile(
    () => {
      const inRange = counter.get().lt(count);
      return proceed ? inRange.and(proceed()) : inRange;
    },
    () => {
      const index = counter.get();
      body(index);
      counter.set(index.add(1));
    },
  );
}

/** At the top of a loop over steps: a GPU that has done enough for one submission suspends the world here. */
export const checkpoint = (): void => record({ kind: 'checkpoint' });

/**
 * In a solo procedure, runs `body` for each item for which the condition holds: of four, or counting on through
 * several blocks of four. One loop over many blocks mispredicts less than a loop for each.
 */
export function forEachLane(condition: Bool | readonly Bool[], body: (lane: Int) => void): void {
  const all = [condition]
    .flat()
    .reduce((sum, block, i) => sum.add(block.bits().mul(2 ** (LANES * i))), Int.of(0));
  forEachBit(all, body);
}

/** In a solo procedure, runs `body` with the position of each set bit of a positive integer, from the lowest. */
export function forEachBit(all: Int, body: (position: Int) => void): void {
  const pending = variable(int, all);
  loopWhile(
    () => pending.get().gt(0),
    () => {
      const bits = pending.get();
      pending.set(bits.bitAnd(bits.sub(Int.of(1))));
      body(bits.lowestBit());
    },
  );
}

/**
 * Reads the pickles that NumPy writes, as data. It knows plain containers and NumPy's array, scalar and dtype records,
 * and refuses any other name; nothing is looked up or called. `pickleparser` takes a length as signed, so a damaged
 * file can keep it going round for ever.
 */
import type { Field } from '../field.ts';

/** An array or a scalar. Its type is as NumPy writes it, such as f4, or O8 for objects. */
export class NumpyArray {
  shape: readonly number[] = [];
  type = '';
  isLittle = true;
  isFortran = false;
  /** Raw numbers, or a list of objects. */
  data: unknown;
}

class Dtype {
  isLittle = true;
  constructor(readonly type: string) {}
}

const RECORDS = {
  'numpy.core.multiarray._reconstruct': Symbol('array'),
  'numpy.core.multiarray.scalar': Symbol('scalar'),
  'numpy.dtype': Symbol('dtype'),
  'numpy.ndarray': Symbol('class'),
} as const;

/** Far more than a dictionary of arrays needs. It bounds the memory of a file that has some other use. */
const MAX_INSTRUCTIONS = 2_000_000;

class Malformed extends Error {}

function expecting<Kind>(kind: abstract new (...args: never[]) => Kind, value: unknown): Kind {
  if (value instanceof kind) return value;
  throw new Malformed();
}

const latin1 = (value: unknown): string =>
  value instanceof Uint8Array ? new TextDecoder('latin1').decode(value) : `${value}`;

function arrayOf(dtype: unknown, data: unknown, array = new NumpyArray()): NumpyArray {
  const { type, isLittle } = expecting(Dtype, dtype);
  return Object.assign(array, { type, isLittle, data });
}

function construct(record: unknown, args: unknown): unknown {
  const [first, second] = expecting(Array, args);
  if (record === RECORDS['numpy.core.multiarray._reconstruct']) return new NumpyArray();
  if (record === RECORDS['numpy.core.multiarray.scalar']) return arrayOf(first, second);
  if (record === RECORDS['numpy.dtype'] && !Array.isArray(first)) return new Dtype(latin1(first));
  throw new Malformed();
}

function setState(target: unknown, state: unknown): void {
  const [, second, dtype, isFortran, data] = expecting(Array, state);
  if (target instanceof Dtype)
    target.isLittle = (second instanceof Uint8Array ? latin1(second) : second) !== '>';
  else {
    const array = arrayOf(dtype, data, expecting(NumpyArray, target));
    const shape = expecting(Array, second);
    if (shape.length > 32 || !shape.every((length) => Number.isInteger(length) && Number(length) >= 0))
      throw new Malformed();
    Object.assign(array, { shape: [...shape], isFortran: Boolean(isFortran) });
  }
}

/** Dictionaries become `Map`s, and tuples and lists become arrays. The opcodes are named as in Python's `pickletools`. */
export function readPickle(bytes: Uint8Array, field: Field): unknown {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const stack: unknown[] = [];
  const marks: number[] = [];
  const memo = new Map<number, unknown>();
  let at = 0;

  function skip(length: number): number {
    if (length < 0 || at + length > bytes.length) throw new Malformed();
    at += length;
    return at - length;
  }
  const take = (length: number): Uint8Array => bytes.subarray(skip(length), at);
  const unsigned = (size: number): number => take(size).reduceRight((sum, byte) => 256 * sum + byte, 0);
  const text = (length: number): string => new TextDecoder().decode(take(length));
  const line = (): string => text(bytes.indexOf(10, at) + 1 - at).trimEnd();
  const pop = (count: number): unknown[] => stack.splice(Math.max(0, stack.length - count));
  const sinceMark = (): unknown[] => stack.splice(marks.pop() ?? 0);

  function recordNamed(module: unknown, name: unknown): symbol {
    if (typeof module !== 'string' || typeof name !== 'string') throw new Malformed();
    // NumPy 2 moved its core.
    const path = `${module.replace('numpy._core.', 'numpy.core.')}.${name}`;
    if (Object.hasOwn(RECORDS, path)) return RECORDS[path as keyof typeof RECORDS];
    throw field.error(
      `this pickle names ${JSON.stringify(path.slice(0, 80))}, and only NumPy's arrays, scalars and dtypes are read`,
      'Save plain arrays with np.save or np.savez',
    );
  }
  function append(items: readonly unknown[]): void {
    const list = expecting(Array, stack.at(-1));
    for (const item of items) list.push(item);
  }
  function setItems(items: readonly unknown[]): void {
    const dictionary = expecting(Map, stack.at(-1));
    for (let i = 0; i < items.length; i += 2) dictionary.set(items[i], items[i + 1]);
  }

  const pushes: Readonly<Record<number, () => unknown>> = {
    41: () => [], // EMPTY_TUPLE
    66: () => take(unsigned(4)), // BINBYTES
    67: () => take(unsigned(1)), // SHORT_BINBYTES
    71: () => view.getFloat64(skip(8)), // BINFLOAT
    74: () => view.getInt32(skip(4), true), // BININT
    75: () => unsigned(1), // BININT1
    77: () => unsigned(2), // BININT2
    78: () => null, // NONE
    82: () => construct(...(pop(2) as [unknown, unknown])), // REDUCE
    84: () => take(unsigned(4)), // BINSTRING
    85: () => take(unsigned(1)), // SHORT_BINSTRING
    88: () => text(unsigned(4)), // BINUNICODE
    93: () => [], // EMPTY_LIST
    99: () => recordNamed(line(), line()), // GLOBAL
    104: () => memo.get(unsigned(1)), // BINGET
    106: () => memo.get(unsigned(4)), // LONG_BINGET
    116: sinceMark, // TUPLE
    125: () => new Map(), // EMPTY_DICT
    133: () => pop(1), // TUPLE1
    134: () => pop(2), // TUPLE2
    135: () => pop(3), // TUPLE3
    136: () => true, // NEWTRUE
    137: () => false, // NEWFALSE
    140: () => text(unsigned(1)), // SHORT_BINUNICODE
    147: () => recordNamed(...(pop(2) as [unknown, unknown])), // STACK_GLOBAL
  };
  const actions: Readonly<Record<number, () => unknown>> = {
    40: () => marks.push(stack.length), // MARK
    97: () => append(pop(1)), // APPEND
    98: () => setState(stack.at(-2), stack.pop()), // BUILD
    101: () => append(sinceMark()), // APPENDS
    113: () => memo.set(unsigned(1), stack.at(-1)), // BINPUT
    114: () => memo.set(unsigned(4), stack.at(-1)), // LONG_BINPUT
    115: () => setItems(pop(2)), // SETITEM
    117: () => setItems(sinceMark()), // SETITEMS
    128: () => skip(1), // PROTO
    148: () => memo.set(memo.size, stack.at(-1)), // MEMOIZE
    149: () => skip(8), // FRAME
  };
  const STOP = 0x2e;

  try {
    for (let count = 0; count < MAX_INSTRUCTIONS; count++) {
      const opcode = unsigned(1);
      if (opcode === STOP) return stack.pop();
      if (opcode in pushes) stack.push(pushes[opcode]());
      else if (opcode in actions) actions[opcode]();
      else break;
    }
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
  }
  throw field.error(
    'its pickled objects are damaged, cut short, or more than lists and dictionaries of arrays',
    'Save plain arrays with np.save or np.savez',
  );
}

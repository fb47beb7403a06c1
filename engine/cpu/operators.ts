/**
 * The kernel language's operators as WebAssembly text.
 *
 * Floats always live in SIMD registers, a narrow one repeated four times: that costs nothing, spares every
 * broadcast, and keeps `min`, `max` and `select` free of branches. Comparing floats therefore gives a SIMD
 * mask. Narrow integers, and comparisons of them, live in ordinary registers.
 */
import type { Operator, ScalarType, Value } from '../kernel/ir.ts';

/** An expression, and whether it is a v128 rather than an i32. */
export interface Code {
  readonly text: string;
  readonly type: ScalarType;
  readonly simd: boolean;
  /** The value of an integer that is known now. */
  readonly constant?: number;
}

export const needsSimd = ({ type, wide }: Pick<Value, 'type' | 'wide'>): boolean => wide || type === 'float';

export function asSimd({ text, type, simd }: Code): string {
  if (simd) return text;
  return `(i32x4.splat ${type === 'bool' ? `(i32.sub (i32.const 0) ${text})` : text})`;
}

/** For a value known to be the same in all lanes. */
export function asScalar({ text, type, simd }: Code): string {
  if (!simd) return text;
  return type === 'bool' ? `(v128.any_true ${text})` : `(i32x4.extract_lane 0 ${text})`;
}

/** Lane `index` of a value, as a narrow value. `index` is an i32 expression. */
export function laneCode(code: Code, index: string): Code {
  if (!code.simd) return code;
  const bytes = `(i32.add (i32.mul ${index} (i32.const 0x04040404)) (i32.const 0x03020100))`;
  return { ...code, text: `(i8x16.swizzle ${code.text} (i32x4.splat ${bytes}))` };
}

export function constantCode(type: ScalarType, value: number): Code {
  if (type !== 'float') return { text: `(i32.const ${value})`, type, simd: false, constant: value };
  const [bits] = new Int32Array(Float32Array.of(value).buffer);
  return { text: `(v128.const i32x4 ${bits} ${bits} ${bits} ${bits})`, type, simd: true };
}

type Names = Partial<Record<Operator, string>>;

// The pseudo-minimum is one instruction on x86, where the NaN-aware one is eight.
const ON_FLOATS: Names = { min: 'pmin', max: 'pmax', toInt: 'trunc_sat_f32x4_s' };
const ON_INTEGERS: Names = {
  min: 'min_s',
  max: 'max_s',
  lt: 'lt_s',
  le: 'le_s',
  not: 'eqz',
  lowestBit: 'ctz',
  shiftLeft: 'shl',
  quotient: 'div_s',
};

/** Lanes 4 to 7 are those of `other`. */
export const shuffle = (text: string, lanes: readonly number[], other = text): string =>
  `(i8x16.shuffle ${lanes.flatMap((lane) => [0, 1, 2, 3].map((byte) => lane * 4 + byte)).join(' ')} ${text} ${other})`;

/** `mask` is the expression for the lanes that are running, unless all are. */
export function operatorCode(operator: Operator, result: Value, args: readonly Code[], mask?: string): Code {
  const [a, b, c] = args;
  const simd = (text: string): Code => ({ text, type: result.type, simd: true });
  const scalar = (text: string): Code => ({ text, type: result.type, simd: false });

  switch (operator) {
    case 'any':
      return scalar(`(v128.any_true ${mask ? `(v128.and ${a.text} ${mask})` : a.text})`);
    case 'bits':
      return scalar(`(i32x4.bitmask ${asSimd(a)})`);
    case 'lane':
      return b.constant === undefined
        ? laneCode(a, asScalar(b))
        : simd(shuffle(a.text, Array(4).fill(b.constant)));
    case 'least': {
      const pairs = `(f32x4.pmin ${a.text} ${shuffle(a.text, [1, 0, 3, 2])})`;
      return simd(`(f32x4.pmin ${pairs} ${shuffle(pairs, [2, 3, 0, 1])})`);
    }
    case 'fromLanes':
      return simd(
        [b, c, args[3]].reduce(
          (text, item, i) => `(f32x4.replace_lane ${i + 1} ${text} (f32x4.extract_lane 0 ${item.text}))`,
          a.text,
        ),
      );
    case 'toFloat':
      return simd(`(f32x4.convert_i32x4_s ${asSimd(a)})`);
    case 'toInt':
      return simd(`(i32x4.${ON_FLOATS.toInt} ${a.text})`);
    case 'select':
      if (needsSimd(result)) return simd(`(v128.bitselect ${asSimd(b)} ${asSimd(c)} ${asSimd(a)})`);
      return scalar(`(select ${asScalar(b)} ${asScalar(c)} ${asScalar(a)})`);
  }

  if (a.type === 'float') {
    return simd(`(f32x4.${ON_FLOATS[operator] ?? operator} ${args.map(asSimd).join(' ')})`);
  }
  if (result.wide || (a.type === 'bool' && args.every((code) => code.simd))) {
    const bitwise = operator === 'and' || operator === 'or' || operator === 'not';
    const name = bitwise ? `v128.${operator}` : `i32x4.${ON_INTEGERS[operator] ?? operator}`;
    return simd(`(${name} ${args.map(asSimd).join(' ')})`);
  }
  const operands = args.map(asScalar).join(' ');
  if (operator === 'min' || operator === 'max') {
    return scalar(`(select ${operands} (i32.${operator === 'min' ? 'lt_s' : 'gt_s'} ${operands}))`);
  }
  return scalar(`(i32.${ON_INTEGERS[operator] ?? operator} ${operands})`);
}

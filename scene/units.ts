/** Numbers with units, such as "5 mm", and the ranges that quantities may take. */

import type { Quantity } from '../engine/model.ts';
import { type Field, show } from './field.ts';
import type { Measure } from './value-schema.ts';

/** Common units, each with its factor and its SI unit. They spare most scenes the 0.2 s that mathjs takes to load. */
export const COMMON_UNITS: ReadonlyMap<string, readonly [size: number, si: string]> = new Map([
  ['m', [1, 'm']],
  ['cm', [0.01, 'm']],
  ['mm', [0.001, 'm']],
  ['kg', [1, 'kg']],
  ['g', [0.001, 'kg']],
  ['s', [1, 's']],
  ['ms', [0.001, 's']],
  ['rad', [1, 'rad']],
  ['deg', [Math.PI / 180, 'rad']],
  ['m/s', [1, 'm/s']],
  ['mm/s', [0.001, 'm/s']],
  ['rad/s', [1, 'rad/s']],
  ['deg/s', [Math.PI / 180, 'rad/s']],
  ['N', [1, 'N']],
]);

/** What people write, and how mathjs spells it. */
const SPELLINGS: readonly (readonly [RegExp, string])[] = [
  [/°/g, 'deg'],
  [/[µμ]/g, 'u'],
  [/²/g, '^2'],
  [/³/g, '^3'],
  [/·/g, ' '],
  [/^Nm$/g, 'N m'],
  [/^rpm$/g, 'cycle/minute'],
  [/^1\//g, '/'],
];

const MEASURE = /^([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*(.*)$/i;

function split(text: string): { number: number; unit: string } | undefined {
  const [, number, written] = MEASURE.exec(text.trim().replace('−', '-')) ?? [];
  if (number === undefined) return undefined;
  return {
    number: Number(number),
    unit: SPELLINGS.reduce((unit, [from, to]) => unit.replace(from, to), written),
  };
}

/** Keys under which no number with a unit can lie. */
const PLAIN_KEYS = new Set([
  'name',
  'body',
  'parent',
  'file',
  'vertices',
  'faces',
  'contents',
  'data',
  'key',
  'column',
  'columns',
  'bed',
  'heightmap',
]);

function hasRareUnit(value: unknown): boolean {
  if (typeof value === 'string') {
    const unit = split(value)?.unit;
    return Boolean(unit && !COMMON_UNITS.has(unit));
  }
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, entry]) => !PLAIN_KEYS.has(key) && hasRareUnit(entry));
}

let mathjs: typeof import('mathjs/lib/browser/math.js').default | undefined;

/** Makes `toSI` ready for the units in a validated document. */
export async function loadUnitsFor(document: unknown): Promise<void> {
  // The single-file bundle loads five times as fast as the package's main entry.
  if (hasRareUnit(document)) mathjs ??= (await import('mathjs/lib/browser/math.js')).default;
}

/** How many of `si` make one `unit`, if it is a unit of that dimension. */
function sizeOf(unit: string, si: string): number | undefined {
  if (unit === '') return 1;
  if (si === '') return undefined;
  const common = COMMON_UNITS.get(unit);
  if (common) return common[1] === si ? common[0] : undefined;
  try {
    return mathjs?.unit(`1 ${unit}`).toNumber(si);
  } catch {
    return undefined;
  }
}

export function toSI(measure: Measure, si: string, field: Field): number {
  if (typeof measure === 'number') return measure;
  const remedy = si
    ? `Give a number in ${si}, or with a unit of that kind as in "2.5 ${si}"`
    : 'Give a plain number';
  const parts = split(measure);
  if (!parts) throw field.error(`${show(measure)} is not a number`, remedy);
  const size = sizeOf(parts.unit, si);
  if (size === undefined)
    throw field.error(`the unit of ${show(measure)} is unknown or of the wrong kind`, remedy);
  // "118 g" must give the same world as 0.118, though 118 × 0.001 is a rounding error away from it.
  const value = parts.number * size;
  const short = Number(value.toPrecision(12));
  return size !== 1 && Number(value.toPrecision(15)) === short ? short : value;
}

/** Kernels work in single precision, which ends a few orders of magnitude further out. */
const HUGE = 1e30;
const TINY = 1e-30;

export const signed = (unit: string): Quantity => ({ unit, min: -HUGE, max: HUGE });
export const nonNegative = (unit: string): Quantity => ({ unit, min: 0, max: HUGE });
export const positive = (unit: string): Quantity => ({ unit, min: TINY, max: HUGE });
export const FRACTION: Quantity = { unit: '', min: 0, max: 1 };

export const inRange = (value: number, { min, max }: Quantity): boolean => value >= min && value <= max;

export function describeRange({ min, max }: Quantity): string {
  if (max === 0) return 'zero or negative';
  if (max < HUGE) return `from ${min} to ${max}`;
  if (min === TINY) return 'positive';
  return min === 0 ? 'zero or positive' : `within ±${HUGE}`;
}

export function checkRange(value: number, quantity: Quantity, field: Field): number {
  if (inRange(value, quantity)) return value;
  const written = `${value} ${quantity.unit}`.trim();
  if (Math.abs(value) > HUGE || (value > 0 && value < TINY))
    throw field.error(`${written} is too extreme to simulate`, 'Check its exponent and its unit');
  throw field.error(`${written} is out of range`, `Give a value that is ${describeRange(quantity)}`);
}

/** An exact number, in SI units and within its range. */
export const readNumber = (measure: Measure, quantity: Quantity, field: Field): number =>
  checkRange(toSI(measure, quantity.unit, field), quantity, field);

export const readNumbers = (measures: readonly Measure[], quantity: Quantity, field: Field): number[] =>
  measures.map((measure, i) => readNumber(measure, quantity, field.at(i)));

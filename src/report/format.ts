/** Numbers as a report shows them, in the page and in its script alike. */

export type Cell = string | number;

/** Its first row has the headings. */
export type Table = readonly (readonly Cell[])[];

export function digits(value: number): string {
  if (Number.isInteger(value)) return value.toLocaleString('en');
  const rounded = Number(value.toPrecision(4));
  return Math.abs(rounded) < 1e-4 ? rounded.toExponential(2) : String(rounded);
}

export const cellText = (cell: Cell): string => (typeof cell === 'number' ? digits(cell) : String(cell));

/** With as many decimals as it takes to tell a share from 0 and 1, to two digits. */
export function percent(share: number): string {
  const nearest = 100 * Math.min(share, 1 - share);
  const decimals = nearest > 0 && nearest < 0.05 ? Math.min(12, 1 - Math.floor(Math.log10(nearest))) : 1;
  return `${(100 * share).toFixed(decimals)}%`;
}

export const percentRange = (interval: readonly number[]): string => interval.map(percent).join(' to ');

export const withUnit = (name: string, unit: string): string => (unit ? `${name} (${unit})` : name);

export const DEGREES = 180 / Math.PI;

const BENCH_UNITS: Readonly<Record<string, readonly [unit: string, factor: number]>> = {
  m: ['mm', 1000],
  'm^3': ['cm³', 1e6],
  rad: ['°', DEGREES],
  'rad/s': ['°/s', DEGREES],
};

/** The unit in which an SI quantity is shown, and how many of those make one. */
export const benchUnitOf = (unit: string): readonly [unit: string, factor: number] =>
  BENCH_UNITS[unit] ?? [unit, 1];

/** For a sentence: two or three digits, in the unit that `benchUnitOf` gives. */
export function amount(value: number, unit: string): string {
  const [shown, factor] = benchUnitOf(unit);
  const number = digits(Number((factor * value).toPrecision(Math.abs(factor * value) >= 100 ? 3 : 2)));
  return /^(°|$)/.test(shown) ? number + shown : `${number} ${shown}`;
}

/** To a tenth of that unit, for a column. */
export const tenths = (value: number | undefined, unit: string): string =>
  value === undefined ? '' : (benchUnitOf(unit)[1] * value).toFixed(1);

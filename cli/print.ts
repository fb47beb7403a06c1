import type { Vector } from '../engine/math/vector.ts';
import type { Progress } from '../src/index.ts';

/** Results go to standard output, and all else to standard error. */
export function printResult<Result extends { readonly warnings: readonly string[] }>(
  result: Result,
  json: boolean | undefined,
  describe: (result: Result) => string,
): void {
  process.stdout.write(`${json ? JSON.stringify(result) : describe(result)}\n`);
  for (const warning of result.warnings) process.stderr.write(`warning: ${warning}\n`);
}

/** Aligned columns: the first `textColumns` to the left, and the rest, which hold numbers, to the right. */
export function formatTable(rows: readonly (readonly string[])[], textColumns = 1): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  const pad = (cell: string, i: number) =>
    i < textColumns ? cell.padEnd(widths[i]) : cell.padStart(widths[i]);
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

export const significant = (value: number, digits = 4): string => `${Number(value.toPrecision(digits))}`;

/** Without the minus sign of a value that rounds to zero. */
export const fixed = (value: number, decimals: number): string =>
  value.toFixed(decimals).replace(/^-(?=[0.]*$)/, '');

export const percentTo = (share: number, decimals: number): string => `${fixed(100 * share, decimals)}%`;

export const percent = (share: number): string => percentTo(share, 1);

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export const milliseconds = (seconds: number): string => `${significant(1000 * seconds)} ms`;

export const millimetres = (vector: Vector): string =>
  vector.map((x) => fixed(1000 * x, 0).padStart(4)).join(' ');

export const degrees = (radians: number): string => `${fixed((180 / Math.PI) * radians, 1)}°`;

export const newtons = (force: number): string => `${fixed(force, 1)} N`;

const WIDTH = 30;
const REDRAW_MILLISECONDS = 100;
const ERASE_LINE = '\r\x1b[K';

export function roughDuration(seconds: number): string {
  if (seconds <= 90) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Calls `work` with a progress bar on standard error, which is drawn only on a terminal and erased at the end. */
export async function withProgressBar<Result>(
  work: (onProgress: (progress: Progress) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return work(() => {});
  let start: { time: number; completed: number } | undefined;
  let drawn = 0;

  function draw({ completed, total }: Progress): void {
    const time = performance.now();
    start ??= { time, completed };
    if (time - drawn < REDRAW_MILLISECONDS) return;
    drawn = time;
    const bar = '█'.repeat(Math.floor((WIDTH * completed) / total)).padEnd(WIDTH, '░');
    const secondsLeft = ((total - completed) * (time - start.time)) / (completed - start.completed) / 1000;
    const left = Number.isFinite(secondsLeft) ? `, ${roughDuration(secondsLeft)} left` : '';
    const line = `${bar} ${completed.toLocaleString('en')} of ${total.toLocaleString('en')}${left}`;
    // A line that wraps could not be erased, so a narrow terminal loses the start of the bar.
    stderr.write(ERASE_LINE + line.slice(1 - (stderr.columns || Infinity)));
  }

  stderr.write('Preparing…');
  try {
    return await work(draw);
  } finally {
    stderr.write(ERASE_LINE);
  }
}

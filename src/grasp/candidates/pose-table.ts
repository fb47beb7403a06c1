/** Poses as the rows of a CSV file: under named columns, or as the bare numbers of a matrix or a GraspNet row. */
import Papa from 'papaparse';
import { COMMENT, DELIMITERS, isBlank, toNumber } from '../../../engine/io/csv.ts';
import { AXES, QUATERNION_PARTS } from '../../../engine/state.ts';
import type { Field } from '../../../scene/field.ts';
import type { Plan } from './entries.ts';

/** Of a name in lower case, without its unit or punctuation. */
const COLUMNS = [
  ...AXES.map((axis) => new RegExp(`^(.*position|pos|translation|p|t)?${axis}$`)),
  ...QUATERNION_PARTS.map((part) => new RegExp(`^(.*orientation|quaternion|quat|rotation|q)${part}$`)),
];

const OPENING = /^(gripper|grasp|pregrasp)?(opening|width)$/;

/** The fingers' state in a recorded trajectory. */
const GRIPPER = /^gripper(state|command|action|position|pos|open|closed?)?$/;

const TIME = /^(t|time|timestamp|stamp|timefromstart)(s|sec|secs)?$/;

/** A joint target, as in close.thumb or close.3: by the name of a joint or an actuator, or the actuator's index. */
const TARGET = /^(open|close)\.(.+)$/i;

const PREVIEW_LINES = 100;

function parse(text: string, delimiter: string, preview = 0): string[][] {
  const { data } = Papa.parse<string[]>(text, { delimiter, newline: '\n', preview });
  return data.map((cells) => {
    const kept = COMMENT.test(cells[0]) ? [cells[0].replace(/^#/, ''), ...cells.slice(1), '#'] : cells;
    return delimiter === ' ' ? kept.filter((cell) => !isBlank(cell)) : kept;
  });
}

const numbersIn = (cells: readonly string[], delimiter: string): number =>
  cells.filter((cell) => Number.isFinite(toNumber(cell, delimiter))).length;

/** A data frame numbers the columns that have no names. */
const isCounting = (cells: readonly string[]): boolean =>
  cells.filter((cell) => !isBlank(cell)).every((cell, i) => cell.trim() === `${i}`);

const plainName = (cell: string): string =>
  cell
    .toLowerCase()
    .replace(/[([]m[)\]]/, '')
    .replace(/[^a-z0-9]/g, '');

/** Where each number of a pose is. Of several columns that might be meant, it takes the one with the shortest name. */
function columnsIn(header: readonly string[]): number[] {
  const names = header.map(plainName);
  const byLength = names.map((_, i) => i).sort((a, b) => names[a].length - names[b].length);
  return COLUMNS.map((pattern) => byLength.find((i) => pattern.test(names[i])) ?? -1);
}

/**
 * The delimiter that yields the most numbers. Papa's guess counts cells instead, and so takes the commas of a file that has
 * semicolons, decimal commas and no header.
 */
function delimiterOf(text: string): string {
  const score = (delimiter: string) =>
    parse(text, delimiter, PREVIEW_LINES).reduce((sum, cells) => sum + numbersIn(cells, delimiter), 0);
  if (score(';') > 2) return ';';
  return [...DELIMITERS, ' '].reduce((best, next) => (score(next) > score(best) ? next : best));
}

/** A row's `open` or `close`: a list if its columns are numbered, and otherwise a mapping. Blank cells give none. */
export function targetsIn(header: readonly string[], values: readonly unknown[], key: string): unknown {
  const given = header.flatMap((heading, column) => {
    const [, kind, name] = TARGET.exec(heading.trim()) ?? [];
    return kind?.toLowerCase() === key && values[column] !== undefined
      ? [[name, values[column]] as const]
      : [];
  });
  if (given.length === 0) return undefined;
  const byName = Object.fromEntries(given);
  return given.every(([name]) => /^\d+$/.test(name)) ? given.map((_, i) => byName[i]) : byName;
}

export function readPoseTable(written: string, field: Field): Plan {
  const text = written.replace(/\r+\n?/g, '\n');
  const delimiter = delimiterOf(text);
  const lines = parse(text, delimiter)
    .map((cells, i) => ({ cells, number: i + 1, isComment: cells.at(-1) === '#' }))
    .filter(({ cells }) => !cells.every(isBlank));
  const start = lines.findIndex(
    ({ cells, isComment }) => !isComment && numbersIn(cells, delimiter) >= 4 && !isCounting(cells),
  );
  if (start < 0)
    throw field.error(
      'there are no rows of numbers',
      'Give a row for each pose, under x, y, z, qw, qx, qy, qz',
    );

  const headed = lines
    .slice(0, start)
    .findLast(({ cells }) => columnsIn(cells).every((column) => column >= 0));
  const body = lines.slice(headed ? lines.indexOf(headed) + 1 : start).filter(({ isComment }) => !isComment);
  const cellValue = (cell: string | undefined): unknown => {
    const number = toNumber(cell, delimiter);
    return Number.isNaN(number) ? cell?.trim() || undefined : number;
  };
  const describe = (row: number): string => `row ${row} (line ${body[row].number})`;
  if (!headed) {
    // A data frame's index has a column without a name.
    const skipped = start > 0 && isBlank(lines[start - 1].cells[0]) && !lines[start - 1].isComment ? 1 : 0;
    const filled = (cells: readonly string[]) =>
      cells.slice(skipped, cells.findLastIndex((cell) => !isBlank(cell)) + 1);
    return { rows: body.map(({ cells }) => filled(cells).map(cellValue)), describe };
  }

  const columns = columnsIn(headed.cells);
  const weightColumn = headed.cells.map(plainName).indexOf('weight');
  const objectColumn = headed.cells.map(plainName).indexOf('object');
  const openingColumn = headed.cells.map(plainName).findIndex((name) => OPENING.test(name));
  const waypointsColumn = headed.cells.map(plainName).indexOf('waypoints');
  const gripperColumn = headed.cells.map(plainName).findIndex((name) => GRIPPER.test(name));
  const timeColumn = headed.cells.map(plainName).findIndex((name) => TIME.test(name));
  const rows = body.map(({ cells }, row) => {
    if (!cells.slice(headed.cells.length - Number(headed.isComment)).every(isBlank))
      throw field
        .at(describe(row))
        .error(
          'this has more cells than the header',
          'Write decimals with a point, or separate the cells with semicolons',
        );
    const values = cells.map(cellValue);
    const [px, py, pz, w, x, y, z] = columns.map((column) => values[column]);
    return {
      position: [px, py, pz],
      orientation: { w, x, y, z },
      // Galton's own files put an apostrophe before a name that a spreadsheet would take for a formula.
      object: cells[objectColumn]?.trim().replace(/^'(?=[=+\-@])/, ''),
      waypoints: values[waypointsColumn],
      time: values[timeColumn],
      gripper: values[gripperColumn],
      opening: values[openingColumn],
      open: targetsIn(headed.cells, values, 'open'),
      close: targetsIn(headed.cells, values, 'close'),
      ...(weightColumn >= 0 && { weight: values[weightColumn] ?? '' }),
    };
  });
  return { rows, describe };
}

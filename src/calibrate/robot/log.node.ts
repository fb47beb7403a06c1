/** A robot's log of attempts: a table with a row for each, which gives its task, its grasp and whether it held. */

import type { InputError } from '../../../engine/errors.ts';
import type { InputSource } from '../../../engine/io/csv.ts';
import { OBJECTS } from '../../../sampling/inputs.ts';
import { optionField } from '../../../sampling/options.ts';
import { Field, show } from '../../../scene/field.ts';
import { directoryOf, locate } from '../../../scene/files.node.ts';
import { QUATERNION_ROUNDING } from '../../../scene/orientations.ts';
import { readTable } from '../../../scene/tables.node.ts';
import { validate } from '../../../scene/validate.ts';
import { targetsIn } from '../../grasp/candidates/pose-table.ts';
import { type GraspTask, type ListedGrasp, listedGrasp } from '../../grasp/schema.ts';
import type { TrialRow } from './options.ts';

export interface LoggedTrial {
  /** Its contents, or the path of a task file or a mesh. */
  readonly task: GraspTask | string;
  /** In the task's frame. */
  readonly grasp: ListedGrasp;
  readonly held: boolean;
  /** Its row, for a message. */
  readonly field: Field;
}

const POSE = ['x', 'y', 'z', 'qw', 'qx', 'qy', 'qz'];
const REQUIRED = ['task', ...POSE, 'held'];
const COLUMNS = [...REQUIRED, 'opening', 'object'];

const OUTCOMES = new Map([
  ['true', 1],
  ['yes', 1],
  ['false', 0],
  ['no', 0],
]);

/** Ignores case, punctuation and a unit of metres, and takes the names that `galton grasp --out` gives a pose. */
function nameOf(heading: string): string | undefined {
  const plain = heading.toLowerCase().replace(/[([]m[)\]]|[^a-z0-9]/g, '');
  const name = plain.replace(/^position/, '').replace(/^orientation/, 'q');
  return COLUMNS.includes(name) ? name : undefined;
}

class Log {
  readonly trials: LoggedTrial[] = [];
  private readonly names: readonly (string | undefined)[];

  constructor(
    private readonly header: readonly string[],
    private readonly source: InputSource,
    private readonly directory: string,
  ) {
    this.names = header.map(nameOf);
    const root = Field.root(source.file);
    for (const name of COLUMNS) {
      const count = this.names.filter((other) => other === name).length;
      const field = root.at(`column "${name}"`);
      if (count > 1) throw field.error('this appears twice', 'Keep one of the two');
      if (count === 0 && REQUIRED.includes(name))
        throw field.error('this is missing', `Name the columns ${REQUIRED.join(', ')} in the first row`);
    }
  }

  /** A hand's joint targets are in columns such as close.thumb, unless `targets` gives them. */
  add(cells: readonly unknown[], row: number, targets = this.targetsOf(cells)): void {
    const { names, source } = this;
    const root = Field.root(source.file);
    const cellOf = (name: string): unknown => cells[names.indexOf(name)] ?? '';
    const textOf = (name: string): string => String(cellOf(name)).trim();
    const fault = (name: string, remedy: string): InputError =>
      root
        .at(`${source.describe(row)}, column "${name}"`)
        .error(textOf(name) === '' ? 'there is no value' : `${show(cellOf(name))} is not valid here`, remedy);
    function numberOf(name: string): number {
      const value = source.toNumber(cellOf(name));
      if (!Number.isFinite(value)) throw fault(name, 'Give a plain number, with lengths in metres');
      return value;
    }

    const field = root.at(source.describe(row));
    const task = cellOf('task');
    if (textOf('task') === '') throw fault('task', 'Give the path of a task file or a mesh');
    const [px, py, pz, w, x, y, z] = POSE.map(numberOf);
    const length = Math.hypot(w, x, y, z);
    if (Math.abs(length - 1) > QUATERNION_ROUNDING)
      throw field.error(`the quaternion has length ${Number(length.toPrecision(3))}`, 'Give one of length 1');
    const opening = textOf('opening') === '' ? undefined : numberOf('opening');
    if (opening !== undefined && opening < 0) throw fault('opening', 'Give a length, zero or positive');
    const object = textOf('object') || undefined;
    const held = OUTCOMES.get(textOf('held').toLowerCase()) ?? source.toNumber(cellOf('held'));
    if (held !== 0 && held !== 1) throw fault('held', 'Give 1 if the grasp held, and 0 if not');
    this.trials.push({
      task: typeof task === 'object' ? Object(task) : locate(textOf('task'), this.directory),
      grasp: validate(
        listedGrasp,
        { position: [px, py, pz], orientation: { w, x, y, z }, opening, object, ...targets },
        field,
      ),
      held: held === 1,
      field,
    });
  }

  private targetsOf(cells: readonly unknown[]): { open: unknown; close: unknown } {
    const values = cells.map((cell) => {
      const number = this.source.toNumber(cell);
      return Number.isNaN(number) ? String(cell).trim() || undefined : number;
    });
    return { open: targetsIn(this.header, values, 'open'), close: targetsIn(this.header, values, 'close') };
  }
}

/** Paths start from the file's folder, and in a list of rows from `baseDirectory`. */
export async function readLog(
  given: string | readonly TrialRow[],
  {
    baseDirectory = '.',
    signal,
  }: { readonly baseDirectory?: string | undefined; readonly signal?: AbortSignal | undefined } = {},
): Promise<LoggedTrial[]> {
  if (typeof given === 'string') {
    const open = (header: readonly string[], source: InputSource) =>
      new Log(header, source, directoryOf(given));
    return (await readTable(given, { noun: 'trials', nameOf, open }, signal)).trials;
  }
  const log = new Log(COLUMNS, { ...OBJECTS, describe: (row) => `options.trials[${row}]` }, baseDirectory);
  for (const [i, row] of given.entries()) {
    if (typeof row !== 'object' || row === null)
      throw optionField('trials')
        .at(i)
        .error('this is not a row', `Give objects with the keys ${REQUIRED.join(', ')}`);
    log.add(
      COLUMNS.map((name) => Object(row)[name]),
      i,
      { open: row.open, close: row.close },
    );
  }
  return log.trials;
}

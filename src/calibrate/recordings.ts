/** Measured trajectories: a table with a row for each trial and time, in the columns that `galton run --out` writes. */

import { InputError } from '../../engine/errors.ts';
import { BOOKKEEPING, INPUT_PREFIX, type InputSource } from '../../engine/io/csv.ts';
import type { Model } from '../../engine/model.ts';
import { STATE_OFFSETS, stateColumns } from '../../engine/state.ts';
import { STATE_SIZE } from '../../engine/world.ts';
import { checkColumns, columnNamer } from '../../sampling/columns.ts';
import { OBJECTS } from '../../sampling/inputs.ts';
import { optionField } from '../../sampling/options.ts';
import { show } from '../../scene/field.ts';

export type Trajectories = string | readonly Readonly<Record<string, number | string>>[];

export interface Recording {
  /** In seconds since its first row, and rising. */
  readonly times: readonly number[];
  /** For each time: `STATE_SIZE` numbers for each of the model's bodies, NaN where nothing was measured. */
  readonly states: readonly Float64Array[];
}

/** A vector or a quaternion is measured whole or not at all. */
const GROUPS = Object.values(STATE_OFFSETS).map((from, i, all) => [from, all[i + 1] ?? STATE_SIZE]);

/** Gathers rows into recordings, by their label. */
class Recorder {
  private readonly trials = new Map<string, { times: number[]; states: Float64Array[] }>();
  private readonly names: readonly string[];
  private readonly stateNames: readonly string[];
  /** The column of each state variable, or −1. */
  private readonly columns: readonly number[];

  constructor(
    model: Model,
    header: readonly string[],
    private readonly source: InputSource,
    warn: (warning: string) => void,
  ) {
    const nameOf = namerOf(model);
    this.stateNames = stateColumns(model.bodies);
    this.names = header.map((heading) => nameOf(heading) ?? heading.trim());
    this.columns = this.stateNames.map((name) => this.names.indexOf(name));
    const known = ['trial', ...BOOKKEEPING, ...this.stateNames];
    const isOutput = (name: string): boolean =>
      name.startsWith(INPUT_PREFIX) || model.measures.some((measure) => measure.name === name);
    const ignored = checkColumns(
      this.names.filter((name) => name !== '' && !isOutput(name)),
      known,
      // A table with no known column is for another scene, or lacks its header.
      { file: source.file, noun: 'state', isStrict: !this.names.some((name) => known.includes(name)) },
    );
    for (const name of ignored)
      warn(`The column ${show(name)} of the trajectories names no state, and was ignored.`);
    if (!this.names.includes('time'))
      throw this.fault('column "time"', 'this is missing', 'Give the time of each row, in seconds');
  }

  add(cells: readonly unknown[], row: number): void {
    const { names, source } = this;
    const at = (column: number): string => `${source.describe(row)}, column "${names[column]}"`;
    const read = (column: number): number => {
      const cell = cells[column];
      if (column < 0 || cell === undefined || String(cell).trim() === '') return Number.NaN;
      const value = source.toNumber(cell);
      if (Number.isFinite(value)) return value;
      throw this.fault(
        at(column),
        `${show(cell)} is not a finite number`,
        `Give a plain number in SI units${names[column] === 'time' ? '' : ', or leave it empty'}`,
      );
    };
    const state = Float64Array.from(this.columns, read);
    for (let body = 0; body < state.length; body += STATE_SIZE)
      for (const [from, to] of GROUPS) {
        const parts = state.subarray(body + from, body + to);
        const given = parts.findIndex((part) => !Number.isNaN(part));
        if (given >= 0 && parts.some(Number.isNaN))
          throw this.fault(
            at(this.columns[body + from + given]),
            `its other parts are missing, such as ${this.stateNames[body + from + parts.findIndex(Number.isNaN)]}`,
            'Give all of them, or none',
          );
        if (parts.length === 4 && Math.hypot(...parts) === 0)
          throw this.fault(at(this.columns[body + from]), 'the quaternion is zero', 'Give one of length 1');
      }

    const label = String(cells[names.indexOf(names.includes('trial') ? 'trial' : 'sample')]).trim();
    const trial = this.trials.get(label) ?? { times: [], states: [] };
    const time = read(names.indexOf('time'));
    if (Number.isNaN(time))
      throw this.fault(at(names.indexOf('time')), 'there is no value', 'Give every row a time, in seconds');
    if (time <= (trial.times.at(-1) ?? -Infinity))
      throw this.fault(
        at(names.indexOf('time')),
        'this is not after the time before',
        'List each trial in order of time, and tell trials apart by a column "trial"',
      );
    trial.times.push(time);
    trial.states.push(state);
    this.trials.set(label, trial);
  }

  finish(): Recording[] {
    if (this.trials.size === 0)
      throw this.fault('trajectories', 'there are no rows', 'Give a row for each trial and time');
    return [...this.trials].map(([label, { times, states }]) => {
      if (times.length < 2)
        throw this.fault(
          `trial ${show(label)}`,
          'this has only one row',
          'Give its start, and at least one later pose',
        );
      return { times: times.map((time) => time - times[0]), states };
    });
  }

  private fault(field: string, problem: string, remedy: string): InputError {
    return new InputError({ file: this.source.file, field, problem, remedy });
  }
}

function namerOf(model: Model): (heading: string) => string | undefined {
  const nameOf = columnNamer(model);
  return (heading) => (heading.trim().toLowerCase() === 'trial' ? 'trial' : nameOf(heading));
}

export async function readRecordings(
  model: Model,
  given: Trajectories,
  signal?: AbortSignal,
  warn: (warning: string) => void = () => {},
): Promise<Recording[]> {
  if (typeof given === 'string') {
    const { readTable } = await import('../../scene/tables.node.ts');
    const open = (header: readonly string[], source: InputSource) =>
      new Recorder(model, header, source, warn);
    return (await readTable(given, { noun: 'trajectories', nameOf: namerOf(model), open }, signal)).finish();
  }
  const odd = given.findIndex((row) => typeof row !== 'object' || row === null);
  if (odd >= 0)
    throw optionField('trajectories')
      .at(odd)
      .error('this is not a row', 'Give objects with keys such as "time" and "mug.position.x"');
  const header = [...new Set(given.flatMap(Object.keys))];
  const recorder = new Recorder(
    model,
    header,
    {
      ...OBJECTS,
      describe: (row) => `options.trajectories[${row}]`,
    },
    warn,
  );
  for (const [i, row] of given.entries())
    recorder.add(
      header.map((key) => row[key]),
      i,
    );
  return recorder.finish();
}

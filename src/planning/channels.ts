/** Reads the controls or the states that a caller gives by name, with a row for each world. */

import { vectorAt } from '../../engine/math/vector.ts';
import type { Channel, Named, WritableWorld } from '../../engine/simulation/controls.ts';
import { AXES } from '../../engine/state.ts';
import { type Field, suggest } from '../../scene/field.ts';
import { signed } from '../../scene/units.ts';
import { checkQuaternion, checkTable, type Numbers, readWorldTable, rowOf } from './arrays.ts';

export type NamedNumbers = Readonly<Record<string, Numbers>>;

/** Writes to one world the values of its row. */
export type Writer = (target: WritableWorld, row: number) => void;

function axesOf(name: string, { read, write, excludes }: Channel): Named {
  if (!read) return [];
  return AXES.map((axis, i) => [
    `${name}.${axis}`,
    {
      width: 1,
      excludes,
      write: (target, value) => write(target, vectorAt(read(target).with(i, value[0]), 0)),
    },
  ]);
}

const wholeOf = (name: string): string => name.replace(/\.[xyz]$/, '');

const ANY_NUMBER = signed('');

export class Channels {
  /** The number of values in a row, by name. */
  readonly widths: Readonly<Record<string, number>>;
  private readonly byName: ReadonlyMap<string, Channel>;

  /** `hint` tells why a name that seems right is not among them. */
  constructor(
    named: Named,
    private readonly noun: string,
    private readonly hint: (name: string) => string | undefined,
  ) {
    this.widths = Object.fromEntries(named.map(([name, { width }]) => [name, width]));
    this.byName = new Map([...named, ...named.flatMap(([name, channel]) => axesOf(name, channel))]);
  }

  /** Checks everything, so that nothing is written unless all of it can be. */
  writerOf(given: NamedNumbers, worlds: number, field: Field): Writer {
    const columns = Object.entries(given).map(([name, value]) => {
      const [channel, at] = [this.byName.get(name), field.at(name)];
      if (!channel)
        throw at.error(
          `the scene has no such ${this.noun}`,
          this.hint(name) ?? suggest(name, [...this.byName.keys()]),
        );
      const conflicting = Object.keys(given).find(
        (other) => other !== name && (other === wholeOf(name) || wholeOf(other) === channel.excludes),
      );
      if (conflicting)
        throw at.error(`${conflicting} is given as well, and one would undo the other`, 'Remove one of them');
      const table = readWorldTable(value, [channel.width], worlds, at);
      checkTable(table, () => ANY_NUMBER, at);
      if (channel.width === 4)
        for (let row = 0; row < table.rows; row++) checkQuaternion(rowOf(table, row), 0, at.at(row));
      return { channel, table };
    });
    return (target, row) => {
      for (const { channel, table } of columns) channel.write(target, rowOf(table, row));
    };
  }
}

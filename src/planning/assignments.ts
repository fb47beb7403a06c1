/** Arrays that give a scene's parameters other values, with a row for each candidate or world. */

import { InputError } from '../../engine/errors.ts';
import type { Model, Parameter, Values } from '../../engine/model.ts';
import { readLayout } from '../../sampling/columns.ts';
import { type Field, listNames, suggest } from '../../scene/field.ts';
import { checkQuaternion, checkTable, type Numbers, rowOf, type Table } from './arrays.ts';

const MEAN = '.mean';
const AXIS = /\.[wxyz]$/;
const INDEX_IN_TIME = /\b(keyframes|targets|trajectory|controls)\[\d+\]/;

/**
 * The parameters that each name stands for, in the order of a row. A name without its axis has all the axes, and one without
 * its index in time has the whole sequence: `pusher.keyframes.position` is x, y and z at each keyframe.
 */
function parameterGroups({ parameters }: Pick<Model, 'parameters'>): Map<string, number[]> {
  const groups = new Map<string, number[]>();
  for (const [slot, { name }] of parameters.entries()) {
    const sequence = name.replace(INDEX_IN_TIME, '$1');
    for (const group of new Set([name, sequence].flatMap((whole) => [whole, whole.replace(AXIS, '')])))
      groups.get(group)?.push(slot) ?? groups.set(group, [slot]);
  }
  return groups;
}

/** A sequence of vectors has two dimensions: time, and then the axis. */
function shapeOfRow(group: readonly Parameter[]): number[] {
  const axes = new Set(group.map(({ name }) => name.replace(INDEX_IN_TIME, '$1'))).size;
  const length = group.length / axes;
  return axes > 1 && length > 1 && Number.isInteger(length) ? [length, axes] : [group.length];
}

/** A body's own pose serves only those of its keyframes that state none. */
function refuseOverridden({ bodies, parameters }: Model, { name }: Parameter, field: Field): void {
  const [, owner, part] = /^(.*)\.(position|orientation)\.[wxyz]$/.exec(name) ?? [];
  const times = bodies.find((body) => body.name === owner)?.keyframeTimes ?? [];
  const isStatedAt = (_: number, i: number) =>
    parameters.some(
      ({ name, source }) => name === `${owner}.keyframes[${i}].${part}.x` && source !== 'derived',
    );
  if (times.length > 0 && times.every(isStatedAt))
    throw field.error(
      `every keyframe states its own ${part}, so this would have no effect`,
      `Give "${owner}.keyframes.${part}"`,
    );
}

/** Whether its distribution keeps its shape when a number is added to every draw. */
const canShift = ({ name, quantity }: Parameter): boolean =>
  quantity.min === -quantity.max && !/\.orientation\.[wxyz]$/.test(name);

interface Column {
  readonly slots: readonly number[];
  /** Whether it moves the centre of a distribution, and keeps its scatter. */
  readonly isMean: boolean;
  readonly table: Table;
}

export type ReadTable = (value: Numbers, row: readonly number[], field: Field) => Table;

function readColumn(
  model: Model,
  groups: ReadonlyMap<string, number[]>,
  [name, value]: readonly [string, Numbers],
  readTable: ReadTable,
  field: Field,
): Column {
  const { parameters } = model;
  const isMean = !groups.has(name) && name.endsWith(MEAN);
  const slots = groups.get(isMean ? name.slice(0, -MEAN.length) : name);
  if (!slots) throw field.error('the scene has no such parameter', suggest(name, [...groups.keys()]));
  if (isMean && !slots.every((slot) => parameters[slot].source === 'exact' || canShift(parameters[slot])))
    throw field.error(
      'the distribution of an orientation or of a bounded number cannot be shifted',
      `Leave out "${MEAN}" for exact values, or state the new distribution as a change`,
    );
  refuseOverridden(model, parameters[slots[0]], field);
  const table = readTable(value, shapeOfRow(slots.map((slot) => parameters[slot])), field);
  checkTable(table, (column) => parameters[slots[column]].quantity, field);
  for (const [column, slot] of slots.entries())
    if (parameters[slot].name.endsWith('.orientation.w') && slots[column + 3] === slot + 3)
      for (let row = 0; row < table.rows; row++) checkQuaternion(rowOf(table, row), column, field.at(row));
  return { slots, isMean, table };
}

export class Assignments {
  /** By name. */
  readonly tables: ReadonlyMap<string, Table>;
  readonly warnings: readonly string[];
  private readonly columns: readonly Column[];
  private readonly slots: readonly number[];
  /** The places in `slots` whose values are added to a draw's deviation from its centre. */
  private readonly shifted: readonly number[];

  constructor(
    private readonly model: Model,
    given: Readonly<Record<string, Numbers>>,
    readTable: ReadTable,
    field: Field,
  ) {
    const [groups, entries] = [parameterGroups(model), Object.entries(given)];
    this.columns = entries.map((entry) => readColumn(model, groups, entry, readTable, field.at(entry[0])));
    this.tables = new Map(entries.map(([name], i) => [name, this.columns[i].table]));
    this.slots = this.columns.flatMap(({ slots }) => slots);
    const parameters = this.slots.map((slot) => model.parameters[slot]);
    try {
      const names = parameters.map(({ name }) => name);
      if (names.length > 0) readLayout(model, names, undefined);
    } catch (error) {
      throw error instanceof InputError ? field.enclose(error) : error;
    }
    // A derived position is the stated one plus the sway of an uncertain orientation or camera, which it keeps.
    const isMean = this.columns.flatMap(({ slots, isMean }) => slots.map(() => isMean));
    const isShifted = (parameter: Parameter, i: number) =>
      parameter.source === 'derived' ? canShift(parameter) : parameter.source === 'drawn' && isMean[i];
    this.shifted = parameters.flatMap((parameter, i) => (isShifted(parameter, i) ? [i] : []));
    const exact = parameters.filter(
      (parameter, i) => parameter.source === 'drawn' && !isShifted(parameter, i),
    );
    const lost = exact.filter(canShift).map(({ name }) => name);
    this.warnings =
      lost.length > 0
        ? [
            `The scene makes ${listNames(lost)} uncertain, but the given values are taken as exact. End a name with "${MEAN}" to keep its scatter.`,
          ]
        : [];
  }

  /** How to draw a world's values with those of one row. */
  at(row: number): (uniforms: ArrayLike<number>) => Values {
    const { model, slots: parameters, shifted } = this;
    const values = this.columns.flatMap(({ table }) => Array.from(rowOf(table, row)));
    if (shifted.length === 0) return (uniforms) => model.draw(uniforms, { parameters, values });
    const isFixed = (_: number, i: number) => !shifted.includes(i);
    const fixed = { parameters: parameters.filter(isFixed), values: values.filter(isFixed) };
    return (uniforms) => {
      const [drawn, moved] = [model.draw(uniforms, fixed), values.slice()];
      for (const i of shifted) moved[i] += drawn[parameters[i]] - model.nominal[parameters[i]];
      return model.draw(uniforms, { parameters, values: moved });
    };
  }
}

/** A joint distribution of named parameters, as weighted rows of their values: a posterior, or a particle filter's poses. */

import { INPUT_PREFIX, loosely } from '../engine/io/csv.ts';
import { normalizeQuaternion, quaternionAt } from '../engine/math/rotation.ts';
import type { Parameter } from '../engine/model.ts';
import { QUATERNION_PARTS } from '../engine/state.ts';
import { inlined, weightedRows } from './distributions.ts';
import { type Field, show, suggest } from './field.ts';
import type { Replacement } from './parameters.ts';
import { IMPLICIT_ONLY } from './schema.ts';
import { readNumber } from './units.ts';
import type { EmpiricalSpec } from './value-schema.ts';
import { angleBetween, medoidOf, readShares, weightedQuantile } from './weighted.ts';

const ORIENTATION = /^(.*)\.orientation\.[wxyz]$/;

function slotsOf(columns: readonly string[], parameters: readonly Parameter[], field: Field): number[] {
  const names = parameters.map(({ name }) => name);
  const slotOf = new Map(names.map((name, slot) => [name, slot]));
  function looseSlotOf(column: string): number | undefined {
    const matches = names.filter((name) =>
      [loosely(name), INPUT_PREFIX + loosely(name)].includes(loosely(column)),
    );
    return matches.length === 1 ? slotOf.get(matches[0]) : undefined;
  }
  const slots = columns.map((column) => {
    const slot = slotOf.get(column) ?? slotOf.get(column.replace(/^input\./, '')) ?? looseSlotOf(column);
    if (slot === undefined)
      throw field.error(`there is no parameter ${show(column)}`, suggest(column, names));
    return slot;
  });
  for (const [i, slot] of slots.entries()) {
    const { name, displaces } = parameters[slot];
    if (slots.indexOf(slot) < i) throw field.error(`${show(name)} appears twice`, 'Keep one of the two');
    if (displaces !== undefined && slots.includes(displaces))
      throw field.error(`both ${name} and ${names[displaces]} are given`, 'Remove one of them');
    const parts = ORIENTATION.test(name) ? QUATERNION_PARTS.map((part) => name.slice(0, -1) + part) : [];
    const missing = parts.find((part) => !slots.includes(slotOf.get(part) ?? -1));
    if (missing) throw field.error(`${missing} is missing`, 'Give all four parts of a quaternion, or none');
  }
  return slots;
}

/** In radians: rows whose orientations differ by more are of different modes, such as two faces to lie on. */
const SAME_MODE = Math.PI / 6;

/**
 * Each column's median, which lies in one of several modes and is a whole number where the column has only those. An
 * orientation is the medoid, and the position that goes with it comes from the rows of its mode. `names` are in the model's
 * order, so a quaternion's parts are together.
 */
function centreOf(names: readonly string[], rows: readonly (readonly number[])[], shares: readonly number[]) {
  const medianOf = (column: number, weights: readonly number[]): number =>
    weightedQuantile(
      rows.map((row) => row[column]),
      weights,
    )(0.5);
  const centre = names.map((_, column) => medianOf(column, shares));
  for (const [first, name] of names.entries()) {
    if (!name.endsWith('.orientation.w')) continue;
    const orientations = rows.map((row) => normalizeQuaternion(quaternionAt(row, first)));
    const medoid = medoidOf(shares, (a, b) => angleBetween(orientations[a], orientations[b]));
    centre.splice(first, 4, ...rows[medoid].slice(first, first + 4));
    const inMode = shares.map((share, i) =>
      angleBetween(orientations[i], orientations[medoid]) < SAME_MODE ? share : 0,
    );
    for (const [column, other] of names.entries())
      if (other.startsWith(name.replace(ORIENTATION, '$1.position.')))
        centre[column] = medianOf(column, inMode);
  }
  return centre;
}

/** `contact` is the scene's contact model. */
export function readEmpirical(
  given: EmpiricalSpec,
  parameters: readonly Parameter[],
  field: Field,
  contact = 'implicit',
): Replacement {
  const { columns, samples, weights } = inlined(given);
  const stated = slotsOf(columns, parameters, field.at('columns'));
  const order = [...stated.keys()].sort((a, b) => stated[a] - stated[b]);
  const slots = order.map((column) => stated[column]);
  const names = slots.map((slot) => parameters[slot].name);
  const unmodelled = names.find((name) => IMPLICIT_ONLY.some((key) => name.endsWith(`.${key}`)));
  if (unmodelled && contact !== 'implicit')
    throw field
      .at('columns')
      .error(`${contact} contact does not model ${unmodelled}`, 'Remove it, or use "contact: implicit"');

  const quaternions = [...names.keys()].filter((i) => names[i].endsWith('.orientation.w'));
  const rows = samples.map((sample, i) => {
    const at = field.at('samples').at(i);
    if (sample.length !== columns.length)
      throw at.error(`this has ${sample.length} values for ${columns.length} columns`, 'Give one for each');
    const row = order.map((column, k) =>
      readNumber(sample[column], parameters[slots[k]].quantity, at.at(columns[column])),
    );
    if (quaternions.some((first) => Math.hypot(...row.slice(first, first + 4)) < 1e-6))
      throw at.error('a quaternion is zero', 'Give one of length 1');
    return row;
  });
  const shares = readShares(weights, rows.length, field.at('weights'));
  return { slots, distribution: weightedRows(rows, shares, centreOf(names, rows, shares), 'empirical') };
}

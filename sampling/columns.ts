/** What the columns of a table of inputs mean. */

import { InputError } from '../engine/errors.ts';
import { BOOKKEEPING, INPUT_PREFIX, loosely } from '../engine/io/csv.ts';
import type { Model } from '../engine/model.ts';
import { QUATERNION_PARTS, stateColumns } from '../engine/state.ts';
import { nearest, suggest } from '../scene/field.ts';
import { IMPLICIT_ONLY } from '../scene/schema.ts';

/** Where things are in a row. */
export interface Layout {
  /** The parameters that are given, in ascending order, and the column of each. */
  readonly parameters: readonly number[];
  readonly columns: readonly number[];
  /** Where in `parameters` each quaternion starts. */
  readonly quaternions: readonly number[];
  readonly weight: number | undefined;
  /** Only in a table that Galton wrote, whose samples keep their numbers and may each have several rows. */
  readonly sample: number | undefined;
  readonly time: number | undefined;
  /** The headings of columns that mean nothing here, such as remarks. */
  readonly ignored: readonly string[];
}

/** Returns the proper name of a column, if it is one that a table for this model can have. */
export function columnNamer(model: Model): (heading: string) => string | undefined {
  const parameters = model.parameters.map(({ name }) => name);
  const known = new Set([
    ...BOOKKEEPING,
    ...stateColumns(model.bodies),
    ...parameters,
    ...parameters.map((name) => INPUT_PREFIX + name),
  ]);
  const byLooseName = new Map<string, string | undefined>();
  for (const name of known) byLooseName.set(loosely(name), byLooseName.has(loosely(name)) ? undefined : name);
  return (heading) => (known.has(heading) ? heading : byLooseName.get(loosely(heading)));
}

/** Without a unit in brackets, and split at punctuation and in camelCase. */
const wordsOf = (name: string): string[] =>
  name
    .replace(/[([][^\d)\]]*[)\]]/g, '')
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? [];

/** A typing error seldom changes the first letter, or more than a third of a word. */
const isAmong = (word: string, known: readonly string[]): boolean =>
  known.includes(word) ||
  (word.length > 2 &&
    nearest(
      word,
      known.filter((other) => other[0] === word[0]),
    ).distance < 0.34);

/** Tells whether a heading was probably meant for one of these names: it is a dotted path, or is made of their words. */
function misspellingsOf(known: readonly string[]): (heading: string) => boolean {
  const vocabulary = (names: readonly string[]) => [...new Set(names.flatMap(wordsOf))];
  const properties = vocabulary(known.map((name) => name.slice(name.indexOf('.') + 1)));
  const [all, runTogether] = [vocabulary(known), known.map((name) => wordsOf(name).join(''))];
  return (heading) => {
    if (/^[^\s.]+\.\p{L}{2}/u.test(heading)) return true;
    const words = wordsOf(heading);
    return (
      (words.join('').length > 5 && isAmong(words.join(''), runTogether)) ||
      (words.some((word) => isAmong(word, properties)) && words.every((word) => isAmong(word, all)))
    );
  };
}

/**
 * Checks the headings of a table against the `known` ones, and returns those to be ignored, such as a column of remarks.
 * A heading that looks misspelt is an error. So is any unknown one if `isStrict`. `noun` says what a column stands for.
 */
export function checkColumns(
  names: readonly string[],
  known: readonly string[],
  {
    file,
    noun,
    isStrict,
  }: { readonly file: string | undefined; readonly noun: string; readonly isStrict: boolean },
): string[] {
  const looksMisspelt = misspellingsOf(known);
  return names.filter((name, column) => {
    const fault = (problem: string, remedy: string) =>
      new InputError({ file, field: `column "${name}"`, problem, remedy });
    if (known.includes(name)) {
      if (names.indexOf(name) < column) throw fault('this appears twice', 'Keep one of the two');
      return false;
    }
    if (isStrict || looksMisspelt(name)) throw fault(`the scene has no such ${noun}`, suggest(name, known));
    return true;
  });
}

export function readLayout(model: Model, header: readonly string[], file: string | undefined): Layout {
  const fault = (column: string, problem: string, remedy: string) =>
    new InputError({ file, field: `column "${column}"`, problem, remedy });
  const nameOf = columnNamer(model);
  const names = header.map((heading) => nameOf(heading) ?? heading.trim());
  const indexOf = new Map(model.parameters.map(({ name }, index) => [name, index]));
  const states = new Set(stateColumns(model.bodies));

  // A body may itself be called "input".
  const isMarked = (name: string) =>
    name.toLowerCase().startsWith(INPUT_PREFIX) && !indexOf.has(name) && !states.has(name);
  const prefix = names.some(isMarked) ? INPUT_PREFIX : '';
  const columnOf = new Map<number, number>();
  for (const [column, name] of names.entries()) {
    const parameter = indexOf.get(name.slice(prefix.length));
    if (parameter !== undefined && name.startsWith(prefix) && !BOOKKEEPING.includes(name))
      columnOf.set(parameter, column);
  }
  const isInput = (name: string) => (prefix ? isMarked(name) : name !== '' && !BOOKKEEPING.includes(name));
  const ignored = checkColumns(
    names.filter((name) => name === 'weight' || isInput(name)),
    [...[...indexOf.keys()].map((name) => prefix + name), 'weight'],
    // A table that gives no parameter is for another scene, or lacks its header.
    { file, noun: 'parameter', isStrict: prefix !== '' || columnOf.size === 0 },
  );

  const given = [...columnOf].sort(([a], [b]) => a - b);
  const quaternions: number[] = [];
  given.forEach(([parameter, column], i) => {
    const { name, displaces } = model.parameters[parameter];
    if (displaces !== undefined && columnOf.has(displaces))
      throw fault(
        names[column],
        `${model.parameters[displaces].name} is given as well`,
        'Remove one of them',
      );
    if (
      model.contact !== 'implicit' &&
      model.bodies.some((body) => IMPLICIT_ONLY.some((key) => name === `${body.name}.${key}`))
    )
      throw fault(
        names[column],
        `${model.contact} contact does not model this`,
        'Remove it, or use "contact: implicit"',
      );
    if (!/\.orientation\.[wxyz]$/.test(name)) return;
    const parts = QUATERNION_PARTS.map((part) => name.slice(0, -1) + part);
    const missing = parts.find((part) => !columnOf.has(indexOf.get(part) ?? -1));
    if (missing)
      throw fault(prefix + missing, 'this is missing', 'Give all four parts of a quaternion, or none');
    if (name === parts[0]) quaternions.push(i);
  });

  const find = (name: string) => (names.includes(name) ? names.indexOf(name) : undefined);
  return {
    parameters: given.map(([parameter]) => parameter),
    columns: given.map(([, column]) => column),
    quaternions,
    ignored,
    weight: find('weight'),
    sample: prefix ? find('sample') : undefined,
    time: prefix ? find('time') : undefined,
  };
}

/** Puts the contents of the files that distributions name in their place, so that a document says all that it means. */

import { InputError } from '../engine/errors.ts';
import type { Field } from './field.ts';

export type Keys = readonly (string | number)[];

/** A copy of a document with another value at a path. `undefined` removes a key. */
export function withValue(held: unknown, [key, ...rest]: Keys, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = withValue(Object(held)[key], rest, value);
  if (Array.isArray(held)) return held.with(Number(key), inner);
  const { [key]: _, ...others } = Object(held);
  return inner === undefined ? others : { ...Object(held), [key]: inner };
}

/** The keys whose `{file}` stands for a value of their own kind. Anywhere else, a distribution names columns too. */
const KEYS = ['empirical', 'hypotheses', 'errorModel', 'symmetries'] as const;

type FileKind = (typeof KEYS)[number] | 'samples';

/** Lists under these keys are long, and name no files. */
const BULK = new Set(['vertices', 'faces', 'data', 'samples', 'weights', 'grasps']);

/** No schema has a distribution so deep, but what a schema leaves unchecked may be nested without end. */
const MAX_DEPTH = 32;

interface Reference {
  readonly keys: Keys;
  readonly kind: FileKind;
  readonly spec: { readonly file: string };
}

export function fileReferencesIn(document: unknown): Reference[] {
  const references: Reference[] = [];
  function visit(value: unknown, keys: Keys): void {
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || keys.length > MAX_DEPTH)
      return;
    const { file, column, columns } = Object(value);
    const ofKey = column === undefined && KEYS.find((key) => key === keys.at(-1));
    const kind = ofKey || ((column ?? columns) !== undefined && 'samples');
    if (typeof file === 'string' && kind) references.push({ keys, kind, spec: { ...value, file } });
    else if (Array.isArray(value)) for (const [i, item] of value.entries()) visit(item, [...keys, i]);
    else
      for (const [key, item] of Object.entries(value))
        if (!(BULK.has(key) && Array.isArray(item))) visit(item, [...keys, key]);
  }
  visit(document, []);
  return references;
}

/** `document` is a scene, a task or changes to one, whose form has been checked. Relative paths start from `directory`. */
export async function withInlinedFiles<Document>(
  document: Document,
  directory: string,
  root: Field,
): Promise<Document> {
  let inlined: unknown = document;
  for (const { keys, kind, spec } of fileReferencesIn(document)) {
    const { readReference } = await import('./inline-files.node.ts');
    const field = keys.reduce((parent: Field, key) => parent.at(key), root);
    const contents = await readReference(kind, spec, directory).catch((error) => {
      throw error instanceof InputError && error.file !== root.file ? field.enclose(error) : error;
    });
    inlined = withValue(inlined, keys, contents);
  }
  return inlined as Document;
}

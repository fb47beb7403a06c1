/** Errors and warnings about a user's document: where they point, and how they are worded. */

import { distance as editDistance } from 'fastest-levenshtein';
import { InputError } from '../engine/errors.ts';
import { maskCredentials } from '../engine/io/credentials.ts';

interface Document {
  readonly file: string | undefined;
  readonly warnings: Set<string>;
}

/** A path into a user's document, which errors and warnings refer to. */
export class Field {
  private constructor(
    private readonly document: Document,
    readonly keys: readonly (string | number)[],
    private readonly body?: string,
  ) {}

  /** Absent if the data did not come from a file. */
  get file(): string | undefined {
    return this.document.file;
  }

  static root(file?: string): Field {
    return new Field({ file, warnings: new Set() }, []);
  }

  /** The same path, with its own list of warnings. */
  sibling(): Field {
    return new Field({ file: this.document.file, warnings: new Set() }, this.keys, this.body);
  }

  /** Every warning about the document so far. */
  get warnings(): string[] {
    return [...this.document.warnings];
  }

  at(key: string | number): Field {
    return new Field(this.document, [...this.keys, key], this.body);
  }

  private get path(): string {
    const step = (path: string, key: string | number) =>
      typeof key === 'number' ? `${path}[${key}]` : `${path}${path && '.'}${key}`;
    return this.keys.reduce(step, '');
  }

  /** The same path, with the name of the body that it describes, for messages. */
  of(body: string): Field {
    return new Field(this.document, this.keys, body);
  }

  error(problem: string, remedy: string): InputError {
    return new InputError({
      file: this.document.file,
      field: this.path || 'top level',
      problem: this.body === undefined ? problem : `${problem} (body "${this.body}")`,
      remedy,
    });
  }

  warn(problem: string, remedy: string): void {
    this.document.warnings.add(this.error(problem, remedy).message);
  }

  /** Whether an error is about this very field. */
  holds({ file, field }: InputError): boolean {
    return file === this.document.file && field === (this.path || 'top level');
  }

  /** Wraps an error from a file that this field refers to, such as a mesh. */
  enclose({ file, field, problem, remedy }: InputError): InputError {
    return this.error([file, field, problem].filter(Boolean).join(': '), remedy);
  }

  /** Records a warning from a lower layer, such as mesh repair, against this field. */
  relay(warning: string): void {
    this.document.warnings.add(`${this.body ?? this.path}: ${warning}`);
  }
}

// Wording for messages: the nearest known name, lists of names, and short renderings of values.

/** The known name that is most like `name`, and how unlike it is: from 0, for the same, to 1. */
export function nearest(name: string, known: readonly string[]): { name: string; distance: number } {
  const typed = name.slice(0, 200).toLowerCase();
  let best = { name: known[0], distance: 1 };
  for (const candidate of known) {
    const lower = candidate.toLowerCase();
    const edits = editDistance(typed, lower) / Math.max(typed.length, lower.length);
    const abbreviates = typed.length > 1 && lower.includes(typed);
    const distance = abbreviates ? edits / 2 : edits;
    if (distance < best.distance) best = { name: candidate, distance };
  }
  return best;
}

/** Up to a dozen names, for a message. */
export const listNames = (names: readonly string[]): string =>
  names.slice(0, 12).join(', ') + (names.length > 12 ? ` and ${names.length - 12} more` : '');

/** The remedy for a name that is not among the known ones. */
export function suggest(name: string, known: readonly string[]): string {
  const best = nearest(name, known);
  return best.distance <= 0.5 ? `Write "${best.name}" if you meant that` : `Use one of ${listNames(known)}`;
}

/** A short rendering of any value, for a message. */
export function show(value: unknown): string {
  if (typeof value === 'string') {
    // Before it is cut, which could leave a password without the @ that marks it.
    const text = maskCredentials(value.slice(0, 1000));
    return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
  }
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'a mapping' : String(value);
}

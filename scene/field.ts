import { InputError } from '../src/errors.ts';

interface Document {
  readonly file: string | undefined;
  readonly warnings: Set<string>;
}

/** A place in a user's document, to which errors and warnings are pinned. */
export class Field {
  private constructor(
    private readonly document: Document,
    private readonly path: string,
    private readonly body?: string,
  ) {}

  static root(file?: string): Field {
    return new Field({ file, warnings: new Set() }, '');
  }

  /** The same place, with a list of warnings of its own. */
  sibling(): Field {
    return new Field({ file: this.document.file, warnings: new Set() }, this.path, this.body);
  }

  /** Every warning about the document so far. */
  get warnings(): string[] {
    return [...this.document.warnings];
  }

  at(key: string | number): Field {
    const step = typeof key === 'number' ? `[${key}]` : `${this.path && '.'}${key}`;
    return new Field(this.document, this.path + step, this.body);
  }

  /** The same place, known to describe this body. */
  of(body: string): Field {
    return new Field(this.document, this.path, body);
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

  /** An error about something that this place refers to, such as a mesh. */
  enclose({ file, field, problem, remedy }: InputError): InputError {
    return this.error([file, field, problem].filter(Boolean).join(': '), remedy);
  }

  /** Passes on what a lower layer had to say about this place. */
  relay(warning: string): void {
    this.document.warnings.add(`${this.body ?? this.path}: ${warning}`);
  }
}

/** What a caller of `galton serve` holds between requests: prepared scenes and tasks, batches, and saved worlds. */

import { z } from 'zod';
import { Field, listNames } from '../../scene/field.ts';
import { mapping, validate } from '../../scene/validate.ts';

/** The library's methods on handles. Each takes one mapping of options. */
export const HANDLE_METHODS = [
  'run',
  'evaluate',
  'batch',
  'step',
  'read',
  'write',
  'reset',
  'clone',
  'save',
  'restore',
] as const;
type HandleMethod = (typeof HANDLE_METHODS)[number];

/** These give another handle. */
const OPENING: readonly HandleMethod[] = ['batch', 'save'];

export const OPTIONS = z.record(z.string(), z.unknown(), 'Give a mapping of options').optional();

const handle = z.int('Give the handle that prepare, prepareGrasp, batch or save returned');
const [CALL, DISPOSAL] = [mapping({ handle, options: OPTIONS }), mapping({ handle })];

const paramsField = (): Field => Field.root().at('params');

interface Entry {
  readonly target: object;
  /** The handle of the prepared scene or task that it is, or belongs to. */
  readonly owner: number;
}

export class Handles {
  private readonly open = new Map<unknown, Entry>();
  private count = 0;

  /** Gives the handle's number, with what it says of itself. JSON leaves out its methods. */
  add(target: object, owner?: number): object {
    const handle = ++this.count;
    this.open.set(handle, { target, owner: owner ?? handle });
    return { handle, ...target };
  }

  async call(method: HandleMethod, params: unknown, signal: AbortSignal): Promise<unknown> {
    const { handle, options = {} } = validate(CALL, params, paramsField());
    const entry = this.get(handle, paramsField().at('handle'));
    const target = Object(entry.target);
    if (typeof target[method] !== 'function') {
      const own = HANDLE_METHODS.filter((name) => typeof target[name] === 'function');
      throw paramsField()
        .at('handle')
        .error(`this handle has no method ${method}`, `Call one of ${listNames([...own, 'dispose'])}`);
    }
    const saved = method === 'restore' && {
      saved: this.get(options.saved, paramsField().at('options').at('saved')).target,
    };
    const result = await target[method]({ ...options, ...saved, signal });
    return OPENING.includes(method) ? this.add(result, entry.owner) : (result ?? null);
  }

  /** Tells whether it was open. A scene takes its batches and saved worlds with it. */
  async dispose(params: unknown): Promise<boolean> {
    const { handle } = validate(DISPOSAL, params, paramsField());
    const target = this.open.get(handle)?.target;
    for (const [other, { owner }] of this.open)
      if (other === handle || owner === handle) this.open.delete(other);
    await Object(target).dispose?.();
    return target !== undefined;
  }

  disposeAll(): Promise<unknown> {
    return Promise.all(Array.from(this.open.keys(), (handle) => this.dispose({ handle })));
  }

  private get(handle: unknown, field: Field): Entry {
    const entry = this.open.get(handle);
    if (entry) return entry;
    throw typeof handle === 'number' && handle >= 1 && handle <= this.count
      ? field.error('this handle has been disposed of', 'Open another')
      : field.error('no such handle is open', 'Give one that this server returned');
  }
}

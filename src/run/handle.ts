/** What a prepared scene and a prepared task have in common: queries that may overlap, and a disposal that cancels them. */

import { GaltonError } from '../../engine/errors.ts';
import { onAbort } from '../../engine/io/abort.ts';
import { asJob, type Inputs } from '../../engine/io/job-files.ts';

export interface Handle<Options, Result> extends AsyncDisposable {
  run(options?: Options): Promise<Result>;
  dispose(): Promise<void>;
}

interface Cancellable {
  readonly signal?: AbortSignal | undefined;
}

export interface Service<Options, Result> {
  /** What was prepared, for a message. */
  readonly noun: string;
  /** The files that it was prepared from, which no query may write. */
  readonly inputs: Inputs;
  check(options: Options): Promise<void>;
  /** Its `signal` also fires on disposal. `started` is when the call began, in milliseconds. */
  runQuery(options: Options, started: number): Promise<Result>;
  release(): Promise<unknown>;
}

/** The calls that are under way on a handle. Disposal cancels them, waits for them, and then releases what they used. */
export class Lifetime {
  private readonly running = new Map<AbortController, Promise<unknown>>();
  private disposal: Promise<void> | undefined;

  /** `disposedMessage` is that of the error that calls get from then on. */
  constructor(
    private readonly disposedMessage: string,
    private readonly release: () => Promise<unknown>,
  ) {}

  /** `work` gets a signal that fires on disposal, and with the `signal` of the options, which have not been checked yet. */
  run<Result>(
    options: Cancellable | undefined,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    if (this.disposal) return Promise.reject(new GaltonError(this.disposedMessage));
    const given = options?.signal instanceof AbortSignal ? options.signal : undefined;
    const controller = new AbortController();
    const forward = () => controller.abort(given?.reason);
    if (given?.aborted) forward();
    const result = work(controller.signal)
      .finally(onAbort(given, forward))
      .finally(() => this.running.delete(controller));
    this.running.set(controller, result);
    return result;
  }

  readonly dispose = (): Promise<void> => {
    for (const controller of this.running.keys()) controller.abort(new GaltonError(this.disposedMessage));
    this.disposal ??= Promise.allSettled(this.running.values()).then(async () => void (await this.release()));
    return this.disposal;
  };

  /** Not every JavaScript engine has `await using` yet. */
  disposable(): Omit<Handle<never, never>, 'run'> {
    const { dispose } = this;
    return { dispose, ...(Symbol.asyncDispose && { [Symbol.asyncDispose]: dispose }) };
  }
}

/** `further` gives it other methods than `run`. */
export function handleOn<Options extends Cancellable, Result, Further = unknown>(
  service: Service<Options, Result>,
  further?: (lifetime: Lifetime) => Further,
): Handle<Options, Result> & Further {
  const lifetime = new Lifetime(
    `This prepared ${service.noun} has been disposed of. Prepare it again.`,
    service.release,
  );
  const run = (options = {} as Options): Promise<Result> =>
    lifetime.run(options, async (signal) => {
      const started = performance.now();
      await service.check(options);
      signal.throwIfAborted();
      return asJob(() => service.runQuery({ ...options, signal }, started), service.inputs);
    });
  return { run, ...lifetime.disposable(), ...(further?.(lifetime) as Further) };
}

export const isJsonFile = (file: string): boolean => /\.json$/i.test(file);

/** Calls `produce` with a function that writes to `out`, if that is given. See `writeAtomically`. */
export async function withOutput<Result>(
  out: string | undefined,
  produce: (write?: (text: string) => Promise<void>) => Promise<Result>,
  updates?: string,
  option = 'out',
): Promise<Result> {
  if (out === undefined) return produce();
  const { writeAtomically } = await import('../../scene/output.node.ts');
  return writeAtomically(out, produce, option, updates);
}

/** A `.json` file gets the result, as `--json` prints it. Any other gets the table that `produce` writes. */
export function withTableOrResult<Result>(
  out: string | undefined,
  produce: (write?: (text: string) => Promise<void>) => Promise<Result>,
): Promise<Result> {
  if (out === undefined || !isJsonFile(out)) return withOutput(out, produce);
  return withOutput(out, async (write) => {
    const result = await produce();
    await write?.(`${JSON.stringify(result)}\n`);
    return result;
  });
}

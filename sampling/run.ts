import { type CompiledScene, compileScene } from '../scene/compile.ts';
import type { Scene } from '../scene/schema.ts';
import { GaltonError } from '../src/errors.ts';
import type { Outcome } from '../src/outcome.ts';
import { type Job, planJob } from './job.ts';
import {
  checkOptions,
  DEFAULT_SAMPLES,
  type PrepareOptions,
  type QueryOptions,
  type RunOptions,
} from './options.ts';
import type { Write } from './output.node.ts';
import { sample } from './sample.ts';
import { openSimulator, type Simulator } from './simulator.ts';

/** A scene whose meshes are packed and whose kernels are compiled. */
export interface PreparedScene extends AsyncDisposable {
  /** May be called any number of times, also while other runs are under way. */
  run(options?: QueryOptions): Promise<Outcome>;
  /** Cancels the runs that are under way, and releases workers and device memory. */
  dispose(): Promise<void>;
}

async function withOutput(
  out: string | undefined,
  work: (write?: Write) => Promise<Outcome>,
): Promise<Outcome> {
  if (out === undefined) return work();
  const { writeAtomically } = await import('./output.node.ts');
  return writeAtomically(out, work);
}

async function plan(scene: CompiledScene, options: QueryOptions, usualSamples?: number): Promise<Job> {
  const { changes } = options;
  return planJob(
    changes === undefined ? scene.model : await scene.withChanges(changes),
    options,
    usualSamples,
  );
}

/** `started` is when the call began, in milliseconds; all before this point counts as preparation. */
async function execute(
  job: Job,
  simulator: Simulator,
  options: QueryOptions,
  write: Write | undefined,
  started: number,
): Promise<Outcome> {
  const prepared = performance.now();
  const summary = await sample(job, simulator, { ...options, write });
  const { backend, adapter } = simulator;
  return {
    version: 1,
    method: 'sample',
    backend,
    ...(adapter === undefined ? {} : { adapter }),
    seed: job.seed,
    ...summary,
    seconds: { prepare: (prepared - started) / 1000, simulate: (performance.now() - prepared) / 1000 },
  };
}

/**
 * The distribution of a scene's outcomes. `scene` is the contents of a scene file, or the path of one.
 *
 * @example
 * const { bodies } = await run('drop.yaml', { samples: 4096 });
 * console.log(bodies.mug.position.mean);
 */
export async function run(scene: Scene | string, options: RunOptions = {}): Promise<Outcome> {
  const started = performance.now();
  await checkOptions(options, 'run');
  return withOutput(options.out, async (write) => {
    const job = await plan(await compileScene(scene, options), options);
    const { backend = 'auto', threads } = options;
    const simulator = await openSimulator(job.model, { backend, threads, samples: job.samples });
    try {
      return await execute(job, simulator, options, write, started);
    } finally {
      await simulator.dispose();
    }
  });
}

/**
 * Does the slow part of `run` once, for a caller with many questions about one scene.
 *
 * @example
 * await using drop = await prepare('drop.yaml');
 * const slippery = await drop.run({ changes: { bodies: { mug: { friction: 0.1 } } } });
 */
export async function prepare(scene: Scene | string, options: PrepareOptions = {}): Promise<PreparedScene> {
  await checkOptions(options, 'prepare');
  const { backend = 'auto', threads, samples = DEFAULT_SAMPLES } = options;
  const compiled = await compileScene(scene, options);
  const simulator = await openSimulator(compiled.model, { backend, threads, samples });
  const running = new Map<AbortController, Promise<Outcome>>();
  const disposed = () => new GaltonError('This prepared scene has been disposed of. Prepare it again.');
  let disposal: Promise<void> | undefined;

  async function query(options: QueryOptions, controller: AbortController): Promise<Outcome> {
    const started = performance.now();
    await checkOptions(options, 'query');
    const forward = () => controller.abort(options.signal?.reason);
    options.signal?.throwIfAborted();
    options.signal?.addEventListener('abort', forward);
    const linked = { ...options, signal: controller.signal };
    try {
      return await withOutput(options.out, async (write) =>
        execute(await plan(compiled, linked, samples), simulator, linked, write, started),
      );
    } finally {
      options.signal?.removeEventListener('abort', forward);
    }
  }

  function run(options: QueryOptions = {}): Promise<Outcome> {
    if (disposal) return Promise.reject(disposed());
    const controller = new AbortController();
    const outcome = query(options, controller).finally(() => running.delete(controller));
    running.set(controller, outcome);
    return outcome;
  }

  function dispose(): Promise<void> {
    for (const controller of running.keys()) controller.abort(disposed());
    disposal ??= Promise.allSettled(running.values()).then(() => simulator.dispose());
    return disposal;
  }

  // Not every engine has `await using` yet.
  const using = Symbol.asyncDispose ? { [Symbol.asyncDispose]: dispose } : {};
  return { run, dispose, ...using } as PreparedScene;
}

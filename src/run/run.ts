import { asJob, type Inputs } from '../../engine/io/job-files.ts';
import type { Model } from '../../engine/model.ts';
import { haveSameMonitors } from '../../engine/observables.ts';
import type {
  Method,
  Outcome,
  SampledOutcome,
  SubsetOutcome,
  SurrogateOutcome,
} from '../../engine/outcome.ts';
import type { Conditioned } from '../../engine/posterior.ts';
import { optionField } from '../../sampling/options.ts';
import { volumesOf } from '../../scene/clouds/volumes.ts';
import { type CompiledScene, compileScene } from '../../scene/compile.ts';
import { withMonitorsFor } from '../../scene/events.ts';
import type { ObservationSet } from '../../scene/observation.ts';
import type { Scene } from '../../scene/schema.ts';
import { type Planner, plannerOf } from '../planning/planner.ts';
import type { Sharded } from '../remote/options.ts';
import { type Estimator, estimatorFor } from './estimators.ts';
import { handleOn, withTableOrResult } from './handle.ts';
import { openObservations } from './observe.ts';
import { checkOptions, type PrepareOptions, type QueryOptions, type RunOptions } from './options.ts';

export type OutcomeOf<M extends Method> = M extends 'sample'
  ? SampledOutcome & Sharded & Conditioned
  : M extends 'subset'
    ? SubsetOutcome
    : SurrogateOutcome;

/** A scene whose meshes are packed and whose kernels are compiled. */
export interface PreparedScene<DefaultMethod extends Method = 'sample'> extends Planner, AsyncDisposable {
  /** May be called any number of times, also while other runs are under way. */
  run<M extends Method = DefaultMethod>(options?: QueryOptions<M>): Promise<OutcomeOf<M>>;
  /** Cancels the runs that are under way, and releases workers and device memory. */
  dispose(): Promise<void>;
}

/** The model that a query asks about: with its changes, and with the monitors that its events and observations need. */
async function modelFor(
  compiled: CompiledScene,
  { changes, events = {} }: QueryOptions,
  observations: ObservationSet | undefined,
): Promise<Model> {
  const added = Object.entries(events).flatMap(([name, event]) =>
    typeof event === 'function' ? [] : [[event, optionField('events').at(name)] as const],
  );
  const scene = withMonitorsFor(
    changes === undefined ? compiled.model : await compiled.withChanges(changes),
    added,
  );
  const names = [...scene.events.map(({ name }) => name), ...Object.keys(events)];
  return withMonitorsFor(scene, observations?.conditions({ scene, events: names }) ?? []);
}

/** `started` is when the call began, in milliseconds. */
function runQuery(
  compile: () => Promise<CompiledScene> | CompiledScene,
  estimator: Estimator,
  prepared: PrepareOptions,
  options: QueryOptions,
  started: number,
): Promise<Outcome> {
  return withTableOrResult(options.out, async (write) => {
    const compiled = await compile();
    const observations = await openObservations(options);
    const model = await modelFor(compiled, options, observations);
    // Monitors are built into a simulator, so a query with others than the scene's opens its own.
    const own = haveSameMonitors(model, compiled.model)
      ? undefined
      : estimatorFor(options.method ?? prepared.method ?? 'sample', prepared);
    try {
      const query = write ? options : { ...options, out: undefined };
      const simulate = await (own ?? estimator).prepare(model, query, compiled, observations);
      const ready = performance.now();
      const outcome = await simulate(write);
      const seconds = { prepare: (ready - started) / 1000, simulate: (performance.now() - ready) / 1000 };
      return {
        ...outcome,
        ...(!outcome.volumes && volumesOf(model, model.bodies, compiled.shapes)),
        seconds,
      };
    } finally {
      await own?.dispose();
    }
  });
}

/** The library's `run`, without a report. */
export async function run<M extends Method = 'sample'>(
  scene: Scene | string,
  options: RunOptions<M> = {},
): Promise<OutcomeOf<M>> {
  const started = performance.now();
  await checkOptions(options, 'run');
  const estimator = estimatorFor(options.method ?? 'sample', options);
  try {
    return (await asJob(() =>
      runQuery(() => compileScene(scene, options), estimator, options, options, started),
    )) as OutcomeOf<M>;
  } finally {
    await estimator.dispose();
  }
}

/**
 * Does the slow part of `run` once, for a caller with many questions about one scene.
 *
 * @example
 * await using drop = await prepare('drop.yaml');
 * const slippery = await drop.run({ changes: { bodies: { mug: { friction: 0.1 } } } });
 */
export async function prepare<DefaultMethod extends Method = 'sample'>(
  scene: Scene | string,
  options: PrepareOptions<DefaultMethod> = {},
): Promise<PreparedScene<DefaultMethod>> {
  await checkOptions(options, 'prepare');
  return asJob(async (inputs) => prepareCompiled(await compileScene(scene, options), options, inputs));
}

/** For a caller that wants several handles on one scene. The options have been checked. */
export async function prepareCompiled<DefaultMethod extends Method = 'sample'>(
  compiled: CompiledScene,
  prepared: PrepareOptions<DefaultMethod>,
  inputs: Inputs = new Map(),
): Promise<PreparedScene<DefaultMethod>> {
  const estimators = new Map<Method, Estimator>();
  function estimatorOf(method: Method = prepared.method ?? 'sample'): Estimator {
    const estimator = estimators.get(method) ?? estimatorFor(method, prepared);
    estimators.set(method, estimator);
    return estimator;
  }
  await estimatorOf().prepare(compiled.model, { signal: prepared.signal }, compiled);

  const planner = plannerOf(compiled, prepared);

  return handleOn<QueryOptions, Outcome, Planner>(
    {
      noun: 'scene',
      inputs,
      check: (options) => checkOptions(options, 'query'),
      runQuery: (options, started) =>
        runQuery(() => compiled, estimatorOf(options.method), prepared, options, started),
      release: () => Promise.all([...estimators.values(), planner].map((owner) => owner.dispose())),
    },
    planner.methods,
  ) as PreparedScene<DefaultMethod>;
}

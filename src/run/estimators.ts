/** Sampling and the surrogates behind one interface: an estimator is opened once for a scene, and queried many times. */

import { deviceOf } from '../../engine/kernel/backend.ts';
import type { Model, Values } from '../../engine/model.ts';
import {
  GAUSSIAN_SUMS,
  type Method,
  type Outcome,
  type Sample,
  type SampledOutcome,
  type SurrogateMethod,
  type SurrogateOutcome,
} from '../../engine/outcome.ts';
import { bodyStateAt } from '../../engine/state.ts';
import { hasVehicles, particleSetOf, STATE_SIZE } from '../../engine/world.ts';
import { indicesOf, type Job, scheduleOf } from '../../sampling/job.ts';
import { optionField } from '../../sampling/options.ts';
import { withParticleFile } from '../../sampling/particle-files.ts';
import type { PilotRuns } from '../../sampling/refinement.ts';
import { sample } from '../../sampling/sample.ts';
import type { Trial } from '../../sampling/statistics.ts';
import type { EndState } from '../../sampling/step-differences.ts';
import { type SceneRunner, sceneRunner } from '../../sampling/trials.ts';
import { volumesOf } from '../../scene/clouds/volumes.ts';
import type { CompiledScene } from '../../scene/compile.ts';
import { compileEvent } from '../../scene/events.ts';
import { Field, listNames } from '../../scene/field.ts';
import type { ObservationSet } from '../../scene/observation.ts';
import type { Write } from '../../scene/output.node.ts';
import { openSurrogate } from '../../surrogate/open.ts';
import { summarize, tableOf } from '../../surrogate/summary.ts';
import type { SurrogateEvent } from '../../surrogate/surrogate.ts';
import { type Sharded, shardFractionOf } from '../remote/options.ts';
import type { SceneShard } from '../remote/scenes.node.ts';
import { type BackendOptions, openSimulator, selectBackend } from './backend.ts';
import { type PrepareOptions, type QueryOptions, refuseAny } from './options.ts';
import { type SamplingPlan, SceneQuestions } from './questions.ts';
import { StablePoseStatistics } from './stable-poses.ts';

type Untimed<Result> = Result extends Outcome ? Omit<Result, 'seconds'> : never;

export interface Estimator {
  /**
   * Reads, checks and compiles all that a query still needs, and returns the function that simulates. `model` is that
   * of `compiled`, with any changes. `observations` are those of the option `observe`.
   */
  prepare(
    model: Model,
    options: QueryOptions,
    compiled: CompiledScene,
    observations?: ObservationSet,
  ): Promise<(write: Write | undefined) => Promise<Untimed<Outcome>>>;
  dispose(): Promise<void>;
}

/** Opens kernels and threads at the first query, which says how much work to expect, and keeps them for the later ones. */
export function lazily<Resource extends { dispose(): Promise<void> }>(
  { backend = 'auto', threads }: PrepareOptions,
  open: (model: Model, options: BackendOptions) => Promise<Resource>,
) {
  let resource: Promise<Resource> | undefined;
  return {
    get(model: Model, samples: number): Promise<Resource> {
      resource ??= open(model, { backend, threads, samples });
      return resource;
    },
    dispose: async (): Promise<void> => (await resource?.catch(() => undefined))?.dispose(),
  };
}

const ignoredOptions = (
  options: QueryOptions,
  method: Method,
  keys: readonly (keyof QueryOptions)[],
): string[] =>
  keys.flatMap((key) =>
    options[key] === undefined ? [] : [`"${key}" has no effect on the method ${method}.`],
  );

const loadRemote = () => import('../remote/scenes.node.ts');

/** Samples a job, or one shard of it. */
async function sampleScene(
  compiled: CompiledScene,
  whole: Job,
  runner: SceneRunner,
  options: QueryOptions,
  write: Write | undefined,
  { control, onTrial, growth, stepSamples = Infinity }: SamplingPlan,
): Promise<Untimed<SampledOutcome> & Sharded> {
  const { stablePoses = false } = options;
  const poses =
    stablePoses === false ? undefined : new StablePoseStatistics(stablePoses, whole, compiled.shapes);
  let shard: SceneShard | undefined;
  if (options.shard !== undefined) {
    const step = await control.prepare(whole.samples);
    shard = await (await loadRemote()).openSceneShard(options.shard, compiled, whole, step, options, write);
  }
  const job = { ...(shard?.job ?? whole), halvingsAt: control.halvingsAt };
  const listeners = {
    ...options,
    growth,
    onTrial(trial: Trial) {
      onTrial?.(trial);
      poses?.add(trial);
    },
    ...(shard ? { record: shard.record } : { write }),
    prepareSteps: async (count: number) => shard?.step ?? control.prepare(Math.min(count, stepSamples)),
  };
  const particleSet = particleSetOf(job.model) ?? { species: [] };
  const summary = await withParticleFile(
    options.particles,
    { particleSet, samples: whole.samples, indices: indicesOf(job) },
    (writeParticles) => sample(job, runner, { ...listeners, writeParticles }),
  );
  const [{ device }, ofPoses] = [runner, poses?.summarize(summary)];
  return {
    version: 1,
    method: 'sample',
    ...deviceOf(device),
    seed: whole.seed,
    ...summary,
    ...ofPoses,
    ...volumesOf(whole.model, whole.model.bodies, compiled.shapes, whole.inputs),
    warnings: [
      ...summary.warnings,
      ...(ofPoses?.warnings ?? []),
      ...ignoredOptions(options, 'sample', ['resolution']),
      ...(device.warnings ?? []),
    ],
    ...(shard && { shard: await shard.finish(device) }),
  };
}

function samplingEstimator(method: 'sample' | 'subset', prepared: PrepareOptions): Estimator {
  const simulators = lazily(prepared, openSimulator);
  /** The runs that chose a model's step serve its later queries too. */
  const pilots = new WeakMap<Model, PilotRuns<EndState>>();
  return {
    async prepare(model, options, compiled, observations) {
      const questions = await SceneQuestions.plan(
        model,
        { ...options, method },
        prepared.samples,
        observations,
      );
      const { job } = questions;
      const answer = (runner: SceneRunner, write: Write | undefined, pilot?: PilotRuns<EndState>) =>
        questions.answer(runner, pilot, (counted, plan) =>
          sampleScene(compiled, job, counted, options, write, plan),
        );
      if (options.queue !== undefined) {
        const { queuedSceneRunner } = await loadRemote();
        return async (write) => {
          const runner = await queuedSceneRunner(compiled, job, options, observations);
          return answer(runner, write).finally(() => runner.close());
        };
      }
      const simulator = await simulators.get(model, Math.ceil(job.samples * shardFractionOf(options)));
      const runner = sceneRunner(simulator, model, job.schedule);
      await simulator.prepare(model, options.signal);
      if (!pilots.has(model)) pilots.set(model, []);
      return (write) => answer(runner, write, pilots.get(model));
    },
    dispose: simulators.dispose,
  };
}

/** `mixture` calls a predicate on its rollouts. The others call it on states from their Gaussians, which only under `analytic` have inputs. */
function surrogateEvents(model: Model, { events = {} }: QueryOptions): SurrogateEvent[] {
  const uncertain = [...model.parameters.entries()].filter(([, { source }]) => source !== 'exact');
  const sampleOf = (state: ArrayLike<number>, values: Values | undefined): Sample => ({
    index: 0,
    time: model.schedule.duration,
    status: 'ok',
    weight: 1,
    inputs: values ? Object.fromEntries(uncertain.map(([i, { name }]) => [name, values[i]])) : {},
    bodies: Object.fromEntries(model.bodies.map(({ name }, i) => [name, bodyStateAt(state, i * STATE_SIZE)])),
  });
  const added = Object.entries(events).map(([name, event]): SurrogateEvent => {
    if (typeof event === 'function')
      return { name, holds: (state, _, values) => Boolean(event(sampleOf(state, values))) };
    return compileEvent(name, event, model, optionField('events').at(name));
  });
  return [...model.events.filter(({ name }) => !Object.hasOwn(events, name)), ...added];
}

/** Surrogates carry Gaussians over a few loose bodies. Neither a heap of grains nor a linkage has such a description. */
export function checkSurrogateSupports(model: Model, surrogate: string): void {
  const ofParticles = model.continuum?.kind === 'deformables' ? 'deformables' : 'particles';
  const key = particleSetOf(model) ? ofParticles : hasVehicles(model) ? 'vehicles' : 'joints';
  if (particleSetOf(model) || model.joints?.length)
    throw Field.root()
      .at(key)
      .error(`${surrogate} cannot simulate ${key}`, 'Use galton run with the method sample');
}

/** A Gaussian over the end state says nothing of the way there, or of what else a rollout measures. */
export function refuseMonitors({ monitors }: Model, surrogate: string): void {
  if (monitors)
    throw Field.root()
      .at('events')
      .error(
        `${surrogate} cannot tell ${listNames(monitors.map(({ name }) => name))}`,
        'Use galton run with the method sample or mixture',
      );
}

function surrogateEstimator(method: SurrogateMethod, prepared: PrepareOptions): Estimator {
  const surrogates = lazily(prepared, (model, options) =>
    openSurrogate(method, model, selectBackend(options)),
  );
  return {
    async prepare(model, options) {
      checkSurrogateSupports(model, `the method ${method}`);
      refuseAny(options, ['stablePoses'], `the method ${method} has no samples to count`);
      if (method !== 'mixture') refuseMonitors(model, `the method ${method}`);
      for (const key of [
        'inputs',
        'onSample',
        'particles',
        'shard',
        'queue',
        'likeliest',
        'maxSd',
        'refine',
        'observe',
      ] as const)
        if (options[key] !== undefined)
          throw optionField(key).error(
            `the method ${method} has no samples`,
            'Remove it, or use the method sample',
          );
      const { resolution, signal } = options;
      const events = surrogateEvents(model, options);
      const question = { model, schedule: scheduleOf(model, options, true), events, resolution, signal };
      const surrogate = await surrogates.get(model, resolution ?? 1);
      const unused = ignoredOptions(options, method, [
        'samples',
        'first',
        'draws',
        'tolerance',
        'halvings',
        'stepCheck',
      ]);
      if (!GAUSSIAN_SUMS.includes(method)) unused.push(...ignoredOptions(options, method, ['resolution']));
      return async (write): Promise<Untimed<SurrogateOutcome>> => {
        const device = surrogate.watch();
        const summary = summarize(await surrogate.predict(question), question);
        if (write) for (const line of tableOf(question, summary)) await write(line);
        return {
          version: 1,
          method,
          ...deviceOf(device),
          ...summary,
          warnings: [...summary.warnings, ...unused, ...device.warnings],
        };
      };
    },
    dispose: surrogates.dispose,
  };
}

export const estimatorFor = (method: Method, options: PrepareOptions): Estimator =>
  method === 'sample' || method === 'subset'
    ? samplingEstimator(method, options)
    : surrogateEstimator(method, options);

/** One scene prepared for sampling and for the surrogates, on which variations of it are compared and timed. */

import { median } from 'simple-statistics';
import { InputError } from '../../engine/errors.ts';
import { LANES } from '../../engine/kernel/ir.ts';
import type { Model } from '../../engine/model.ts';
import {
  GAUSSIAN_SUMS,
  SURROGATES,
  type SurrogateMethod,
  type SurrogateOutcome,
} from '../../engine/outcome.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import { type Job, planJob } from '../../sampling/job.ts';
import { type SceneRunner, streamTrials } from '../../sampling/trials.ts';
import type { CompiledScene } from '../../scene/compile.ts';
import { Field } from '../../scene/field.ts';
import type { QueueOptions } from '../remote/options.ts';
import { type BackendOptions, openSimulator } from '../run/backend.ts';
import type { QueryOptions } from '../run/options.ts';
import { type PreparedScene, prepareCompiled } from '../run/run.ts';
import { type ConvergencePlan, measureConvergence } from './convergence.ts';
import { drawReference, type ScoredBody, type Simulate, scoredBodiesOf } from './reference.ts';
import { estimateFrom, type GroundTruth, type Verdict, verdictOf } from './verdict.ts';

/** The JIT compiler has optimised the hot code after this many seconds of work. */
const WARM_UP_SECONDS = 0.25;

/** Each method is timed for about this long in a round, and at least once. */
const SLICE_SECONDS = 0.03;
const MAX_RUNS_PER_SLICE = 5;

/** Enough to hold the usual share of slow and fast worlds. */
const MIN_BULK = 32;

/** Each does its work once, and gives the seconds that it took. */
export type TimedRun = () => Promise<number>;
export type TimedBulk = (first: number, count: number) => Promise<number>;

export interface Timings {
  /** The median of each surrogate's runs. */
  readonly seconds: readonly number[];
  readonly secondsPerSample: number;
}

async function warmUp(work: () => Promise<unknown>): Promise<void> {
  const until = performance.now() + 1000 * WARM_UP_SECONDS;
  do await work();
  while (performance.now() < until);
}

/** The measurements are interleaved, so that load on the machine affects all alike. */
export async function timeInterleaved(
  rounds: number,
  runs: readonly TimedRun[],
  bulk: TimedBulk,
): Promise<Timings> {
  const guess = (await bulk(0, 2 * LANES)) / (2 * LANES);
  // A clock that ticks in milliseconds, as a browser's may, can make the guess zero.
  const count = MIN_BULK * Math.ceil(SLICE_SECONDS / Math.max(guess, 1e-6) / MIN_BULK);
  const perSample: number[] = [];
  const times = runs.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    perSample.push((await bulk(round * count, count)) / count);
    for (const [i, run] of runs.entries())
      for (let spent = 0, repeat = 0; spent < SLICE_SECONDS && repeat < MAX_RUNS_PER_SLICE; repeat++) {
        const seconds = await run();
        times[i].push(seconds);
        spent += seconds;
      }
  }
  return { seconds: times.map((seconds) => median(seconds)), secondsPerSample: median(perSample) };
}

/**
 * Checks each set of changes once, since with a large mesh that takes longer than a surrogate does. Every query still gets a model
 * of its own, so that none is timed with what an earlier one has worked out.
 */
function withKeptChanges(compiled: CompiledScene): CompiledScene {
  const models = new WeakMap<object, Promise<Model>>();
  return {
    ...compiled,
    async withChanges(changes, ...more) {
      if (more.length > 0) return compiled.withChanges(changes, ...more);
      const model = models.get(changes) ?? compiled.withChanges(changes);
      models.set(changes, model);
      return { ...(await model) };
    },
  };
}

export const DEFAULT_FLOOR = 1e-3;
const ONE_THREAD = { backend: 'cpu', threads: 1 } as const;

export interface HarnessOptions extends Pick<QueryOptions, 'seed' | 'resolution' | 'signal'> {
  /** The surrogates to measure; by default, all. */
  readonly methods?: readonly SurrogateMethod[];
  /** The deviation that is added to both sides, as a share of a body's size and in radians; 0.001 by default. */
  readonly floor?: number;
  /** For the reference and the baselines. Timing is always on one thread of the CPU. */
  readonly backend?: BackendOptions['backend'];
  readonly threads?: number;
}

export type Variation = Pick<QueryOptions, 'changes' | 'events'>;

export interface GroundTruthPlan extends ConvergencePlan {
  /** Of the reference. */
  readonly samples: number;
}

export interface Evaluation {
  readonly methods: Readonly<Partial<Record<SurrogateMethod, Verdict>>>;
  /** Why each of the other methods gave no distribution. */
  readonly refused: Readonly<Partial<Record<SurrogateMethod, string>>>;
  /** In bulk, on one thread. */
  readonly secondsPerSample: number;
  readonly warnings: readonly string[];
}

/** An evaluation, with all that it was measured against. */
export interface Measured extends Evaluation {
  readonly truth: GroundTruth;
  readonly scoredBodies: readonly ScoredBody[];
  readonly prepareSeconds: number;
}

export class Harness {
  /** Opened on first use, since a caller may have the ground truth already. */
  private referenceSimulator: Promise<Simulator> | undefined;
  private readonly warm = new Set<string>();

  private constructor(
    private readonly compiled: CompiledScene,
    private readonly options: HarnessOptions,
    readonly scoredBodies: readonly ScoredBody[],
    /** On one thread. */
    readonly prepared: PreparedScene,
    private readonly timedSimulator: Simulator,
  ) {}

  static async open(compiled: CompiledScene, options: HarnessOptions): Promise<Harness> {
    const scoredBodies = scoredBodiesOf(compiled.model, options.floor ?? DEFAULT_FLOOR);
    if (scoredBodies.length === 0)
      throw Field.root()
        .at('bodies')
        .error('no body is free, so there is nothing to compare', 'Add a free body');
    const timedSimulator = await openSimulator(compiled.model, { ...ONE_THREAD, samples: 1 });
    return new Harness(
      compiled,
      options,
      scoredBodies,
      await prepareCompiled(withKeptChanges(compiled), ONE_THREAD),
      timedSimulator,
    );
  }

  /** Starts the workers or the GPU for a reference of this size, unless that has been done. */
  openReferenceSimulator(samples: number): Promise<Simulator> {
    const { backend = 'auto', threads } = this.options;
    this.referenceSimulator ??= openSimulator(this.compiled.model, { backend, threads, samples });
    return this.referenceSimulator;
  }

  /** With a queue, its workers simulate. */
  async truth(
    variation: Variation,
    plan: GroundTruthPlan,
    onProgress?: QueryOptions['onProgress'],
    queueing: QueueOptions = {},
  ): Promise<GroundTruth> {
    const { samples } = plan;
    const { changes, events } = variation;
    const job = await planJob(await this.modelOf(variation), { samples, seed: this.options.seed, events });
    if (queueing.queue === undefined)
      return this.sampleGroundTruth(job, plan, await this.openReferenceSimulator(samples), onProgress);
    const { queuedSceneRunner } = await import('../remote/scenes.node.ts');
    const runner = await queuedSceneRunner(this.compiled, job, { ...queueing, changes });
    return this.sampleGroundTruth(job, plan, runner, onProgress).finally(() => runner.close());
  }

  private async sampleGroundTruth(
    job: Job,
    plan: GroundTruthPlan,
    simulator: Simulator | SceneRunner,
    onProgress: QueryOptions['onProgress'],
  ): Promise<GroundTruth> {
    const { samples, sequences, lengths } = plan;
    const { signal } = this.options;
    const total = samples + sequences * (lengths.random + lengths.sobol);
    let completed = 0;
    const simulate: Simulate = async (drawn, count, take) => {
      for await (const trials of streamTrials(drawn, simulator, [0, count], signal)) {
        for (const trial of trials) take(trial);
        completed += trials.length;
        onProgress?.({ completed, total });
      }
    };
    const reference = await drawReference(job, this.scoredBodies, simulate);
    const random = await measureConvergence('random', plan, job, reference, this.scoredBodies, simulate);
    const sobol = await measureConvergence('sobol', plan, job, reference, this.scoredBodies, simulate);
    return { reference, curves: { random, sobol } };
  }

  /** Runs and times the surrogates, over so many rounds. Their events are timed apart. */
  async evaluate(variation: Variation, truth: GroundTruth, rounds: number): Promise<Evaluation> {
    const { methods = SURROGATES } = this.options;
    const model = await this.modelOf(variation);
    const outcomes: SurrogateOutcome[] = [];
    const refused: Partial<Record<SurrogateMethod, string>> = {};
    const warnings: string[] = [];
    for (const method of new Set(methods)) {
      const outcome = await this.predict(method, variation).catch((error: unknown) => {
        if (error instanceof InputError) return error.message;
        throw error;
      });
      if (typeof outcome === 'string') refused[method] = outcome;
      else {
        const own = outcome.warnings.filter((warning) => !model.warnings.includes(warning));
        warnings.push(...own.map((warning) => `${method}: ${warning}`));
        if (outcome.joint.columns.length > 0) outcomes.push(outcome);
        else refused[method] = 'Every one of its rollouts failed.';
      }
    }

    const runsOf = (timed: Variation): TimedRun[] =>
      outcomes.map(
        ({ method }) =>
          async () =>
            (await this.predict(method, timed)).seconds.simulate,
      );
    const runs = runsOf({ changes: { ...variation.changes, events: undefined } });
    const withEvents = Object.keys(truth.reference.events).length > 0 ? runsOf(variation) : [];
    const bulk = await this.timedBulk(model);
    await this.warmUpOnce('sample', () => bulk(0, 8));
    for (const [i, { method }] of outcomes.entries()) await this.warmUpOnce(method, runs[i]);
    const { seconds, secondsPerSample } = await timeInterleaved(rounds, [...runs, ...withEvents], bulk);

    const verdicts = outcomes.map((outcome, i) => [
      outcome.method,
      verdictOf(
        estimateFrom(outcome, this.scoredBodies),
        { seconds: seconds[i], secondsWithEvents: seconds.at(runs.length + i), secondsPerSample },
        truth,
        this.scoredBodies,
      ),
    ]);
    return {
      methods: Object.fromEntries(verdicts),
      refused,
      secondsPerSample,
      warnings: [
        ...model.warnings,
        ...truthWarnings(truth),
        ...Object.entries(refused).map(([method, reason]) => `${method} is left out: ${reason}`),
        ...warnings,
      ],
    };
  }

  async dispose(): Promise<void> {
    const reference = await this.referenceSimulator?.catch(() => undefined);
    await Promise.all([reference?.dispose(), this.timedSimulator.dispose(), this.prepared.dispose()]);
  }

  private modelOf({ changes }: Variation): Promise<Model> | Model {
    return changes ? this.compiled.withChanges(changes) : this.compiled.model;
  }

  private predict(method: SurrogateMethod, { changes, events }: Variation): Promise<SurrogateOutcome> {
    const { resolution, signal } = this.options;
    return this.prepared.run({
      method,
      changes,
      events,
      signal,
      ...(GAUSSIAN_SUMS.includes(method) && { resolution }),
    });
  }

  /** Drawing and simulating alone, without the statistics, whose fixed cost would count against a small bulk. */
  private async timedBulk(model: Model): Promise<TimedBulk> {
    const job = await planJob(model, { seed: this.options.seed });
    return async (first, count) => {
      const started = performance.now();
      for await (const _ of streamTrials(
        job,
        this.timedSimulator,
        [first, first + count],
        this.options.signal,
      ));
      return (performance.now() - started) / 1000;
    };
  }

  private async warmUpOnce(method: string, work: () => Promise<unknown>): Promise<void> {
    if (!this.warm.has(method)) await warmUp(work);
    this.warm.add(method);
  }
}

const truthWarnings = ({ reference, curves }: GroundTruth): string[] => [
  ...reference.warnings.map((warning) => `reference: ${warning}`),
  ...Object.entries(curves).flatMap(([baseline, { failed }]) =>
    failed > 0
      ? `${failed} of the ${baseline} samples that measure worth failed, and add nothing to their estimates.`
      : [],
  ),
];

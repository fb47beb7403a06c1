/**
 * Evaluates a task's grasps. One sample goes this way:
 *
 * 1. `compileTask` (compile.ts) builds the bodies, the hand's protocol, and a model of the uncertain parameters.
 * 2. `rankGrasps` (ranking.ts) picks the method. `GraspSampler` (sampler.ts) decides how many samples each grasp gets, and `GraspSteps` at which time step.
 * 3. `Evaluation.simulate` (evaluation.ts) draws each sample's parameters, and streams them through a runner in batches.
 * 4. `graspRunner` (trials.ts) builds each world, has `Piles` (pile.ts) settle its loose bodies, and calls
 *    `Simulator.simulate`. Within the step, the controller in
 *    engine/physics/grasp/ moves the hand and classifies the outcome.
 * 5. `GraspStatistics` (statistics.ts) turns the outcomes into a probability and its interval.
 *
 * The method `analytic` (analytic/) leaves after step 1, and simulates nothing.
 */

import { asJob } from '../../engine/io/job-files.ts';
import { deviceOf } from '../../engine/kernel/backend.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import { optionField } from '../../sampling/options.ts';
import type { Write } from '../../scene/output.node.ts';
import { shardFractionOf } from '../remote/options.ts';
import { handleOn, isJsonFile, withOutput } from '../run/handle.ts';
import { openObservations } from '../run/observe.ts';
import { Scorer } from './analytic/scorer.ts';
import { scoreGrasps, scorerFor } from './analytic/scores.ts';
import { candidatesFor } from './candidates/candidates.ts';
import { volumesIn } from './clouds.ts';
import { type CompiledTask, compileTask, defaultsOf } from './compile.ts';
import { Evaluation } from './evaluation.ts';
import type { Setup } from './model.ts';
import { observeGrasp } from './observe.ts';
import {
  type AnyQuery,
  checkGraspOptions,
  type GraspPrepareOptions,
  type GraspQuery,
  type ObserveQuery,
  type ReplayQuery,
  type ScoreQuery,
} from './options.ts';
import type { Grasp } from './poses.ts';
import { budgetOf, MODEST_BUDGET, rankGrasps, samplesOf, wantsScreening } from './ranking.ts';
import { replayAll, uniformsIn } from './replay.ts';
import {
  ANALYTIC,
  type GraspPosterior,
  type GraspReplay,
  type GraspResult,
  type GraspScores,
} from './result.ts';
import { textOf } from './result-text.ts';
import type { GraspTask } from './schema.ts';
import { GraspSteps } from './step-control.ts';
import { checkSupport } from './support.ts';
import { graspRunner, openGraspSimulator } from './trials.ts';
import { type CalibratedVariant, variantFor } from './variant.ts';

/** A task whose meshes are loaded and whose kernels are compiled. */
export interface PreparedGrasp extends AsyncDisposable {
  /** May be called any number of times, also while other runs are under way. */
  run(options: ReplayQuery): Promise<GraspReplay>;
  run(options: ObserveQuery): Promise<GraspPosterior>;
  run(options: ScoreQuery): Promise<GraspScores>;
  run(options?: GraspQuery): Promise<GraspResult>;
  /** Cancels the runs that are under way, and releases workers and device memory. */
  dispose(): Promise<void>;
}

const STEPS_PER_FRAME = 5;

/** The choice of backend and threads counts in rollouts of a small scene. A grasp costs about so many. */
const RELATIVE_COST = 4;

/** Finds the step that a sample had, and replays it at that. */
async function replaySample(
  simulator: Simulator,
  evaluation: Evaluation,
  setup: Setup,
  options: ReplayQuery,
) {
  const { model, grasps } = evaluation;
  const { grasp, sample } = options.replay;
  const values = model.draw(uniformsIn(model, options.seed ?? 0, options.replay));
  const { every = STEPS_PER_FRAME, earlyStop = true, signal } = options;
  if (grasp >= grasps.length)
    throw optionField('replay').error(
      `there is no grasp ${grasp}`,
      `Give one from 0 to ${grasps.length - 1}`,
    );
  const steps = new GraspSteps(evaluation, setup);
  // Lifts any time limit, which would cut the check short.
  evaluation.extend(0);
  if (options.halvings === undefined) await steps.check([grasp], (sample ?? 0) + 1);
  const request = { grasp: grasps[grasp], values, halvings: steps.halvingsOf(grasp, sample ?? 0) };
  const [replayed] = await replayAll(simulator, setup, model, [request], { every, earlyStop, signal });
  return { ...options.replay, ...replayed, warnings: [] };
}

/** A task as one query has it: with its changes, and with its candidates in the world's frame. */
export interface QueriedTask extends CalibratedVariant {
  readonly setup: Setup;
  readonly inWorld: readonly Grasp[];
}

/** What a query has from its caller, besides the options. */
interface Context {
  /** Takes the number of trials to expect. */
  simulatorFor(trials: number): Promise<Simulator> | Simulator;
  /** When the call began, in milliseconds. */
  readonly started: number;
  /** What the caller has filled in of the task, in words. */
  readonly assumed?: readonly string[];
  /** Is shown the task before anything is simulated, to spare a report from preparing it again. */
  readonly inspect?: ((task: QueriedTask) => void) | undefined;
  /** To the file `out`. */
  readonly write: Write | undefined;
  /** To the file `samplesOut`. */
  readonly writeSamples: Write | undefined;
}

const withOutputs = <Result>(
  { out, samplesOut }: Pick<AnyQuery, 'out' | 'samplesOut'>,
  produce: (writers: Pick<Context, 'write' | 'writeSamples'>) => Promise<Result>,
): Promise<Result> =>
  withOutput(out, (write) =>
    withOutput(samplesOut, (writeSamples) => produce({ write, writeSamples }), undefined, 'samplesOut'),
  );

const loadRemote = () => import('../remote/grasps.node.ts');

export type AnyResult = GraspResult | GraspReplay | GraspPosterior | GraspScores;

async function scoreQuery(
  compiled: CompiledTask,
  options: ScoreQuery,
  { started, assumed = [], inspect, write }: Context,
): Promise<GraspScores> {
  const { setup } = compiled;
  const variant = await variantFor(compiled, options);
  const candidates = await candidatesFor(compiled, variant, options);
  inspect?.({ ...variant, setup, inWorld: candidates.inWorld });
  const scorer = scorerFor(setup, variant, candidates.inWorld, compiled.root);
  const prepared = performance.now();
  const result: GraspScores = {
    version: 1,
    backend: 'cpu',
    seed: options.seed ?? 0,
    ...(await scoreGrasps(scorer, candidates, options)),
    ...volumesIn(setup, variant.model),
    defaults: [...assumed, ...defaultsOf(variant, setup), ...candidates.defaults],
    warnings: [...variant.warnings, ...candidates.warnings],
    seconds: { prepare: (prepared - started) / 1000, simulate: (performance.now() - prepared) / 1000 },
  };
  await write?.(textOf(result, options.out ?? ''));
  return result;
}

async function simulateQuery(
  compiled: CompiledTask,
  options: AnyQuery,
  { simulatorFor, started, assumed = [], inspect, write, writeSamples }: Context,
): Promise<GraspResult | GraspReplay | GraspPosterior> {
  const { shard, queue, replay, seed = 0, earlyStop = true, out = '', signal } = options;
  const { setup } = compiled;
  const observations = await openObservations(options);
  const variant = await variantFor(compiled, options);
  const { model, calibration } = variant;
  const candidates = await candidatesFor(compiled, variant, options);
  const { inWorld } = candidates;
  const defaults = [...assumed, ...defaultsOf(variant, setup), ...candidates.defaults];
  inspect?.({ ...variant, setup, inWorld });

  const scorer = wantsScreening(options, model, inWorld.length)
    ? scorerFor(setup, variant, inWorld, compiled.root)
    : undefined;
  const trials =
    scorer instanceof Scorer
      ? MODEST_BUDGET
      : Math.ceil(budgetOf(options, model, inWorld.length) * shardFractionOf(options));
  const simulator = queue === undefined ? await simulatorFor(trials) : undefined;
  const runner = simulator
    ? graspRunner(simulator, setup, model, earlyStop && !observations, observations !== undefined)
    : await (await loadRemote()).queuedGraspRunner(compiled, model, { ...options, calibration });
  try {
    const field = compiled.root.sibling();
    await checkSupport(runner, setup, variant, inWorld, { field, signal });
    const warnings = [...variant.warnings, ...candidates.warnings, ...field.warnings];
    const prepared = performance.now();

    const evaluation = new Evaluation(runner, model, inWorld, options);
    // As JSON, a shard is a result that holds its table. As CSV, it is that table.
    const writeShard = shard !== undefined && !isJsonFile(out) ? write : undefined;
    let fields: Awaited<ReturnType<typeof rankGrasps | typeof replaySample | typeof observeGrasp>>;
    if (observations) fields = await observeGrasp(evaluation, setup, observations, options);
    else if (replay && simulator)
      fields = await replaySample(simulator, evaluation, setup, { ...options, replay });
    else if (shard === undefined)
      fields = await rankGrasps(
        evaluation,
        setup,
        candidates,
        { ...options, calibration },
        writeSamples,
        scorer,
      );
    else {
      const { sampleGraspShard } = await loadRemote();
      const query = { ...options, calibration, shard, samples: samplesOf(options, model) };
      fields = await sampleGraspShard(
        evaluation,
        compiled,
        { ...candidates, defaults, warnings },
        query,
        writeShard,
      );
    }

    const result = {
      version: 1 as const,
      ...deviceOf(runner.device),
      seed,
      ...fields,
      ...volumesIn(setup, model),
      defaults,
      warnings: [...warnings, ...fields.warnings, ...(runner.device.warnings ?? [])],
      seconds: { prepare: (prepared - started) / 1000, simulate: (performance.now() - prepared) / 1000 },
    };
    if (!writeShard) await write?.(textOf(result, out));
    return result;
  } finally {
    await runner.close?.();
  }
}

const runQuery = (
  compiled: CompiledTask,
  options: AnyQuery | ScoreQuery,
  context: Context,
): Promise<AnyResult> =>
  options.method === ANALYTIC
    ? scoreQuery(compiled, options, context)
    : simulateQuery(compiled, options, context);

/** Chooses the backend and the threads for so many trials. */
export const openSimulatorFor = (
  setup: Setup,
  { backend = 'auto', threads }: GraspPrepareOptions,
  trials: number,
) => openGraspSimulator(setup, { backend, threads, samples: trials, cost: RELATIVE_COST });

/** The library's `grasp`, without a report. `assumed` says in words what the caller has filled in of the task. */
export async function evaluateTask(
  assumed: readonly string[],
  task: GraspTask | string,
  options: GraspPrepareOptions & (AnyQuery | ScoreQuery),
  inspect?: Context['inspect'],
): Promise<AnyResult> {
  const started = performance.now();
  await checkGraspOptions(options, 'both');
  let simulator: Simulator | undefined;
  return withOutputs(options, async (writers) => {
    const compiled = await compileTask(task, options);
    async function simulatorFor(trials: number): Promise<Simulator> {
      simulator = await openSimulatorFor(compiled.setup, options, trials);
      return simulator;
    }
    return runQuery(compiled, options, { simulatorFor, started, assumed, inspect, ...writers });
  }).finally(() => simulator?.dispose());
}

/**
 * Does the slow part of `grasp` once, for a planner with many questions about one object and gripper.
 *
 * @example
 * await using mug = await prepareGrasp('mug.yaml');
 * const { grasps } = await mug.run({ grasps: candidates, samples: 64 });
 */
export async function prepareGrasp(
  task: GraspTask | string,
  options: GraspPrepareOptions = {},
): Promise<PreparedGrasp> {
  await checkGraspOptions(options, 'prepare');
  const { compiled, inputs } = await asJob(async (inputs) => ({
    compiled: await compileTask(task, options),
    inputs,
  }));
  const simulator = await openSimulatorFor(compiled.setup, options, MODEST_BUDGET);
  return handleOn<AnyQuery | ScoreQuery, AnyResult>({
    noun: 'task',
    inputs,
    check: (query) => checkGraspOptions(query, 'query'),
    runQuery: (query, started) =>
      withOutputs(query, (writers) =>
        runQuery(compiled, query, { simulatorFor: () => simulator, started, ...writers }),
      ),
    release: () => simulator.dispose(),
  }) as PreparedGrasp;
}

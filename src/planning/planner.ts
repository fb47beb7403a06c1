/** What a prepared scene offers a planner. The kernels and threads of each kind of call are opened at its first use. */

import { haveSameMonitors, monitorKey } from '../../engine/observables.ts';
import { Stepper } from '../../engine/simulation/stepper.ts';
import { DEFAULT_SAMPLES, optionField } from '../../sampling/options.ts';
import { PREPARE_AGAIN } from '../../scene/changes.ts';
import type { CompiledScene } from '../../scene/compile.ts';
import { openSimulator, selectBackend } from '../run/backend.ts';
import { lazily } from '../run/estimators.ts';
import { Lifetime } from '../run/handle.ts';
import { HandleCache } from '../run/handle-cache.ts';
import type { PrepareOptions } from '../run/options.ts';
import { snapshotOf } from './arrays.ts';
import { checkSteppable, WorldBatch } from './batch.ts';
import { type BatchOptions, checkBatchOptions, type SteppedBatch } from './batch-options.ts';
import { type Evaluator, evaluate, type OpenSimulator } from './evaluate.ts';
import { checkEvaluateOptions, type EvaluateOptions, type Evaluation } from './evaluate-options.ts';

export interface Planner {
  /** The names of the numbers that candidates, and a batch's worlds, can be given. */
  readonly parameters: readonly string[];
  /** Rolls out every candidate in the same sampled worlds, and gives each one's costs and their mean, quantile and CVaR. */
  evaluate(options: EvaluateOptions): Promise<Evaluation>;
  /** Opens worlds that can be stepped, controlled and copied. They are disposed of with the scene. */
  batch(options: BatchOptions): Promise<SteppedBatch>;
}

/** Monitors are built into a simulator, and costs may ask for various ones. */
const SIMULATORS_KEPT = 4;

type BatchMethod = Exclude<Parameters<typeof checkBatchOptions>[0], 'batch'>;

function handleOnBatch(batch: WorldBatch, open: Set<Lifetime>): SteppedBatch {
  const lifetime = new Lifetime('This batch has been disposed of. Open another.', async () =>
    open.delete(lifetime),
  );
  open.add(lifetime);
  let queue: Promise<unknown> = Promise.resolve();
  const inTurn =
    <Options extends { readonly signal?: AbortSignal }, Result>(
      method: BatchMethod,
      act: (options: Options) => Result | Promise<Result>,
    ) =>
    (given = {} as Options): Promise<Result> =>
      lifetime.run(given, async (signal) => {
        checkBatchOptions(method, given);
        const options = { ...snapshotOf(given), signal };
        const turn = queue.then(() => {
          signal.throwIfAborted();
          return act.call(batch, options);
        });
        queue = turn.catch(() => {});
        return turn;
      });
  return {
    ...batch.describe(),
    step: inTurn('step', batch.step),
    read: inTurn('read', batch.read),
    write: inTurn('write', batch.write),
    reset: inTurn('reset', batch.reset),
    clone: inTurn('clone', batch.clone),
    save: inTurn('save', batch.save),
    restore: inTurn('restore', batch.restore),
    ...lifetime.disposable(),
  };
}

export function plannerOf(compiled: CompiledScene, prepared: PrepareOptions) {
  const { backend = 'auto', threads } = prepared;
  const simulators = new HandleCache<OpenSimulator>(SIMULATORS_KEPT);
  const steppers = lazily(prepared, (model, options) => Stepper.open(model, selectBackend(options)));
  const batches = new Set<Lifetime>();
  /** Later calls may be larger than the first, which decides the number of threads. */
  const expected = (worlds: number): number => Math.max(worlds, prepared.samples ?? DEFAULT_SAMPLES);
  const evaluator: Evaluator = {
    compiled,
    withSimulator(model, rollouts, use) {
      async function open(): Promise<OpenSimulator> {
        const simulator = await openSimulator(model, { backend, threads, samples: expected(rollouts) });
        return { simulator, dispose: () => simulator.dispose() };
      }
      return simulators.withItem(`${model.monitors?.map(monitorKey)}`, open, use);
    },
  };
  const methods = (lifetime: Lifetime): Planner => ({
    parameters: compiled.model.parameters.map(({ name }) => name),
    evaluate: (given) =>
      lifetime.run(given, async (signal) => {
        const [started, options] = [performance.now(), snapshotOf(given)];
        await checkEvaluateOptions(options);
        return evaluate(evaluator, { ...options, signal }, started);
      }),
    batch: (given) =>
      lifetime.run(given, async (signal) => {
        const options = snapshotOf(given);
        checkBatchOptions('batch', options);
        checkSteppable(compiled.model);
        const model =
          options.changes === undefined ? compiled.model : await compiled.withChanges(options.changes);
        if (!haveSameMonitors(model, compiled.model))
          throw optionField('changes')
            .at('events')
            .error('what the events follow is built into the prepared scene', PREPARE_AGAIN);
        const stepper = await steppers.get(model, expected(options.worlds));
        signal.throwIfAborted();
        return handleOnBatch(new WorldBatch(stepper, model, options), batches);
      }),
  });
  async function dispose(): Promise<void> {
    await Promise.all(Array.from(batches, (batch) => batch.dispose()));
    await Promise.all([simulators.clear(), steppers.dispose()]);
  }
  return { methods, dispose };
}

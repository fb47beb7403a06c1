/** Simulates a log's trials: as their tasks state them, and on robots that are drawn from the prior. */

import { InputError } from '../../../engine/errors.ts';
import { groupsOf } from '../../../engine/groups.ts';
import { keyOf, randomWord } from '../../../engine/math/random.ts';
import { Faults } from '../../../engine/simulation/faults.ts';
import type { Simulator } from '../../../engine/simulation/simulator.ts';
import { sobolDraws } from '../../../sampling/draws.ts';
import { openDocument } from '../../../scene/document.ts';
import { locate } from '../../../scene/files.node.ts';
import type { SceneBody } from '../../../scene/schema.ts';
import { sceneBodiesOf } from '../../grasp/bodies.ts';
import { candidatesFor } from '../../grasp/candidates/candidates.ts';
import { type CompiledTask, compileTask } from '../../grasp/compile.ts';
import { Evaluation } from '../../grasp/evaluation.ts';
import { openSimulatorFor } from '../../grasp/grasp.ts';
import { isMeshFile, meshTask } from '../../grasp/mesh-task.ts';
import { type GraspModel, objectOf } from '../../grasp/model.ts';
import { succeeded } from '../../grasp/rules.ts';
import { checkTask, type GraspTask } from '../../grasp/schema.ts';
import { checkSupport } from '../../grasp/support.ts';
import { graspRunner } from '../../grasp/trials.ts';
import { taskChanges, taskKey } from '../../run/reuse.node.ts';
import type { Rollout } from './emulator.ts';
import type { LoggedTrial } from './log.node.ts';
import { onRobot, robotNormalsIn } from './model.ts';
import type { RobotCalibrateOptions } from './options.ts';
import { PRIOR } from './robot.ts';
import { shareHeld } from './scores.ts';

const DEFAULT_SAMPLES = 64;

export interface SimulatedTrial extends LoggedTrial {
  /** The same for all trials with the same shape of object. */
  readonly object: string;
  /** Those that did not fail, on robots from the prior. */
  readonly rollouts: readonly Rollout[];
  /** The probability that the task gives it as it stands. */
  readonly uncalibrated: number;
}

/** A task, and the log's trials of it. */
interface OpenedTask {
  readonly task: GraspTask;
  readonly directory: string;
  /** The same for tasks that differ only in their numbers, and so can share their meshes and kernels. */
  readonly key: string;
  readonly trials: readonly LoggedTrial[];
}

type Options = Omit<RobotCalibrateOptions, 'trials'>;

/** Names the task, and the row that led to it, in an error. */
const blaming =
  ([{ task, field }]: readonly LoggedTrial[]) =>
  (error: unknown): never => {
    if (!(error instanceof InputError)) throw error;
    const file = error.file ?? (typeof task === 'string' ? task : undefined);
    throw field.enclose(new InputError({ ...error, file }));
  };

async function openTask(trials: readonly LoggedTrial[], { baseDirectory }: Options): Promise<OpenedTask> {
  const [{ task: given }] = trials;
  const isMesh = typeof given === 'string' && isMeshFile(given);
  const source = isMesh ? meshTask({ shape: { type: 'mesh', file: given } }) : given;
  const { data, root, directory } = await openDocument(source, 'task', baseDirectory);
  const task = await checkTask(data, root);
  return { task, directory, key: await taskKey(task, directory, undefined), trials };
}

/** The same for bodies of the same shape. */
function shapeKeyOf({ shape }: SceneBody, directory: string): string {
  return shape.type === 'mesh' && shape.file ? locate(shape.file, directory) : JSON.stringify(shape);
}

class LogSimulation {
  readonly faults = new Faults('rollouts');
  readonly warnings = new Set<string>();
  readonly results = new Map<LoggedTrial, SimulatedTrial>();
  prepareSeconds = 0;
  private readonly samples: { readonly onPrior: number; readonly asStated: number };
  private readonly total: number;

  constructor(
    private readonly log: readonly LoggedTrial[],
    private readonly options: Options,
  ) {
    const { samples = DEFAULT_SAMPLES } = options;
    this.samples = { onPrior: samples, asStated: Math.ceil(samples / 2) };
    this.total = log.length * (this.samples.onPrior + this.samples.asStated);
  }

  /** Tasks with the same key. */
  async simulate(tasks: readonly OpenedTask[]): Promise<void> {
    const { signal } = this.options;
    const [first] = tasks;
    const started = performance.now();
    const compiled = await compileTask(first.task, { baseDirectory: first.directory, signal }).catch(
      blaming(first.trials),
    );
    const trials = tasks.reduce((sum, { trials }) => sum + trials.length, 0);
    const simulator = await openSimulatorFor(compiled.setup, this.options, trials * this.samples.onPrior);
    this.prepareSeconds += (performance.now() - started) / 1000;
    try {
      for (const task of tasks)
        await this.simulateTask(task, compiled, simulator).catch(blaming(task.trials));
      for (const warning of simulator.warnings) this.warnings.add(warning);
    } finally {
      await simulator.dispose();
    }
  }

  private async simulateTask(
    opened: OpenedTask,
    compiled: CompiledTask,
    simulator: Simulator,
  ): Promise<void> {
    const { task, trials } = opened;
    const { setup } = compiled;
    const variant = await compiled.withChanges(taskChanges(compiled.stated, task));
    const { inWorld, warnings } = await candidatesFor(compiled, variant, {
      grasps: trials.map(({ grasp }) => grasp),
      frame: task.frame,
      targets: task.targets,
    });
    const field = compiled.root.sibling();
    const runnerOf = (model: GraspModel) => graspRunner(simulator, setup, model, true);
    await checkSupport(runnerOf(variant.model), setup, variant, inWorld, {
      field,
      signal: this.options.signal,
    });
    const name = typeof trials[0].task === 'string' ? trials[0].task : trials[0].field.keys.join('.');
    for (const warning of [...variant.warnings, ...warnings, ...field.warnings])
      this.warnings.add(`${name}: ${warning.replace(/^options\.(?=grasps)/, '')}`);

    const sample = (model: GraspModel, samples: number) =>
      this.sample(
        new Evaluation(runnerOf(model), model, inWorld, { signal: this.options.signal }),
        trials,
        samples,
      );
    const asStated = await sample(variant.model, this.samples.asStated);
    const onPrior = await sample(onRobot(variant.model, PRIOR), this.samples.onPrior);
    const { sceneBodies } = sceneBodiesOf(task, setup.protocol, field);
    for (const [i, trial] of trials.entries())
      this.results.set(trial, {
        ...trial,
        object: shapeKeyOf(sceneBodies[objectOf(setup, inWorld[i])], opened.directory),
        rollouts: onPrior[i].map(({ uniforms, held }) => ({
          robot: PRIOR.at(robotNormalsIn(uniforms)),
          held,
        })),
        uncalibrated: asStated[i].length > 0 ? shareHeld(asStated[i]) : 0.5,
      });
  }

  /**
   * The valid samples of each trial. Each trial has its own scramble of the Sobol points: with common random numbers,
   * all their emulators would err in the same direction.
   */
  private async sample(evaluation: Evaluation, trials: readonly LoggedTrial[], samples: number) {
    const { seed = 0, onProgress } = this.options;
    const draws = trials.map((trial) =>
      sobolDraws(evaluation.model.variates, randomWord(keyOf(seed, 'trials'), this.log.indexOf(trial)), 1),
    );
    const drawAt = (index: number) => {
      const grasp = Math.floor(index / samples);
      return { grasp, uniforms: draws[grasp](index % samples) };
    };
    const found = trials.map((): { uniforms: number[]; held: boolean }[] => []);
    await evaluation.run(trials.length * samples, drawAt, (result, index) => {
      const { grasp, uniforms } = drawAt(index);
      if (result.outcome) found[grasp].push({ uniforms, held: succeeded(result) });
      this.faults.add(result);
      if ((index + 1) % samples === 0) onProgress?.({ completed: this.faults.total, total: this.total });
    });
    return found;
  }
}

/** Every task is read and checked before any is simulated. The time step is each task's own, and is not checked. */
export async function simulateLog(log: readonly LoggedTrial[], options: Options) {
  const tasks: OpenedTask[] = [];
  for (const trials of groupsOf(log, ({ task }) => (typeof task === 'string' ? task : JSON.stringify(task))))
    tasks.push(await openTask(trials, options).catch(blaming(trials)));
  const simulation = new LogSimulation(log, options);
  for (const alike of groupsOf(tasks, ({ key }) => key)) await simulation.simulate(alike);
  const { results, faults, warnings, prepareSeconds } = simulation;
  return {
    trials: log.flatMap((trial) => results.get(trial) ?? []),
    rollouts: faults.total,
    failed: faults.failed,
    warnings: [...warnings, ...faults.warnings()],
    prepareSeconds,
  };
}

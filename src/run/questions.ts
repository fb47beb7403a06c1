/** Sampling a scene, and then whatever else a query asks: its rare events, the largest deviation, and a better action. */

import { INPUT_PREFIX, numberCell, textCell } from '../../engine/io/csv.ts';
import type { Model } from '../../engine/model.ts';
import type { RareEventOutcome, SampledOutcome, SubsetOutcome } from '../../engine/outcome.ts';
import { particleSetOf } from '../../engine/world.ts';
import { defaultSamplesOf, type Job, planJob } from '../../sampling/job.ts';
import { optionField } from '../../sampling/options.ts';
import {
  FirstSamples,
  type Goal,
  goalOf,
  maxSdOfScene,
  rareOutcomeOf,
  refineInputs,
} from '../../sampling/questions.ts';
import { stepPolicyOf } from '../../sampling/rare/estimate.ts';
import { checkLevelSamples, DEFAULT_LEVEL_SAMPLES, FEW_LEVEL_SAMPLES } from '../../sampling/rare/subset.ts';
import type { PilotRuns } from '../../sampling/refinement.ts';
import type { Listeners } from '../../sampling/sample.ts';
import { checksStep, StepControl } from '../../sampling/step-control.ts';
import type { EndState } from '../../sampling/step-differences.ts';
import { SceneStudy } from '../../sampling/study.ts';
import type { SceneRunner } from '../../sampling/trials.ts';
import type { ObservationSet } from '../../scene/observation.ts';
import { withOutput } from './handle.ts';
import { ObservedRun } from './observe.ts';
import { type QueryOptions, refuseAny } from './options.ts';

type Sampled = Omit<SampledOutcome, 'seconds'>;
type Answered = Sampled | Omit<SubsetOutcome, 'seconds'>;

/** What the ordinary run must do for the questions that follow it. */
export interface SamplingPlan extends Pick<Listeners, 'onTrial' | 'growth'> {
  readonly control: StepControl;
  /** The step is chosen for only so many samples, and the others keep it. */
  readonly stepSamples?: number | undefined;
}

/** A refinement starts from at most so many samples, and scores on as many. */
const MAX_REFINED_SAMPLES = 2 ** 14;

const levelSamplesOf = (model: Model): number =>
  particleSetOf(model) ? FEW_LEVEL_SAMPLES : DEFAULT_LEVEL_SAMPLES;

/** A row for each mode of each event, as `inputs` reads them. */
function likeliestTable(model: Model, events: Readonly<Record<string, RareEventOutcome>>): string {
  const names = model.parameters.flatMap(({ name, source }) => (source === 'exact' ? [] : name));
  const rows = Object.entries(events).flatMap(([event, { modes }]) =>
    modes.map(({ share, distance, inputs }) => [
      textCell(event),
      ...[share, distance, ...names.map((name) => inputs[name])].map(numberCell),
    ]),
  );
  const header = ['event', 'share', 'distance', ...names.map((name) => textCell(INPUT_PREFIX + name))];
  return [header, ...rows].map((cells) => `${cells.join(',')}\n`).join('');
}

/** Counts all that a runner simulates, the checks of the step included. */
class CountingRunner implements SceneRunner {
  rollouts = 0;

  constructor(private readonly runner: SceneRunner) {}

  get device() {
    return this.runner.device;
  }

  get concurrency() {
    return this.runner.concurrency;
  }

  readonly batchSize = (total: number) => this.runner.batchSize(total);

  readonly simulate: SceneRunner['simulate'] = (inputs, ...rest) => {
    this.rollouts += inputs.length;
    return this.runner.simulate(inputs, ...rest);
  };
}

export class SceneQuestions {
  private constructor(
    readonly job: Job,
    private readonly options: QueryOptions,
    private readonly goal: Goal | undefined,
    /** In each level of subset simulation. */
    private readonly levelSamples: number,
    private readonly observed?: ObservedRun,
  ) {}

  /** `defaultSamples` are those that the scene was prepared for. */
  static async plan(
    model: Model,
    options: QueryOptions,
    defaultSamples?: number,
    observations?: ObservationSet,
  ): Promise<SceneQuestions> {
    const isSubset = options.method === 'subset';
    const levelSamples = options.samples ?? defaultSamples ?? levelSamplesOf(model);
    if (isSubset) {
      refuseAny(
        options,
        ['inputs', 'first', 'tolerance', 'shard'],
        'the method subset chooses its own samples',
      );
      refuseAny(options, ['refine', 'resolution', 'observe'], 'the method subset cannot honour this');
    } else refuseAny(options, ['likeliest'], 'this is for the method subset');
    const isUncertain = model.variates.length > 0;
    if ((isSubset && isUncertain) || options.maxSd !== undefined) checkLevelSamples(levelSamples);
    const job = await planJob(model, options, isSubset && isUncertain ? levelSamples : defaultSamples);
    const observed =
      observations && new ObservedRun(job, observations, { samples: defaultSamples, ...options });
    return new SceneQuestions(observed?.job ?? job, options, goalOf(job, options), levelSamples, observed);
  }

  /** `sample` makes the ordinary run. `pilot` may hold the runs that chose the step for an earlier query. */
  async answer<Result extends Sampled>(
    runner: SceneRunner,
    pilot: PilotRuns<EndState> | undefined,
    sample: (runner: SceneRunner, plan: SamplingPlan) => Promise<Result>,
  ): Promise<Result | Answered> {
    const { job, options, goal, observed } = this;
    const isSubset = options.method === 'subset';
    if (observed)
      return observed.run((plan) =>
        sample(runner, { ...plan, control: new StepControl(job, runner, options, pilot) }),
      );
    if (!isSubset && !goal) return sample(runner, { control: new StepControl(job, runner, options, pilot) });
    if (job.events.length === 0)
      throw optionField('method').error(
        'subset estimates events, and the scene has none',
        'Add one under events',
      );

    const counted = new CountingRunner(runner);
    const control = new StepControl(job, counted, options, pilot);
    const first = new FirstSamples(job, isSubset ? Infinity : MAX_REFINED_SAMPLES);
    const stepSamples = isSubset ? defaultSamplesOf(job.model) : undefined;
    const run = async (write?: (text: string) => Promise<void>): Promise<Answered> => {
      const plain = await sample(counted, { control, onTrial: first.add, stepSamples });
      const study = new SceneStudy(job, counted, control.halvingsAt(0), options);
      const rare = isSubset ? await this.withRareEvents(study, first, plain) : plain;
      if (rare.method === 'subset') await write?.(likeliestTable(job.model, rare.events));
      const answered = await this.withAnswers(study, first, rare);
      const { faults } = study;
      const failures = { ...plain.failures };
      for (const [cause, count] of Object.entries(faults.byCause()) as [keyof typeof failures, number][])
        failures[cause] = count + (failures[cause] ?? 0);
      const warnings = [...answered.warnings, ...faults.warnings()];
      return {
        ...answered,
        rollouts: counted.rollouts,
        failed: plain.failed + faults.failed,
        failures,
        warnings,
      };
    };
    return withOutput(options.likeliest, run, undefined, 'likeliest');
  }

  private get settings() {
    const { job, options } = this;
    return { seed: job.seed, step: stepPolicyOf(checksStep(job.model, options), options) };
  }

  private async withRareEvents(study: SceneStudy, first: FirstSamples, plain: Sampled): Promise<Answered> {
    const events: [string, RareEventOutcome][] = [];
    const warnings = [...plain.warnings];
    for (const [i, event] of this.job.events.entries()) {
      const known = { event, readings: first.readings[i] };
      const found = await rareOutcomeOf(study, known, plain.events[event.name], this.settings);
      events.push([event.name, found.outcome]);
      warnings.push(...found.warnings);
    }
    return { ...plain, method: 'subset', events: Object.fromEntries(events), rollouts: 0, warnings };
  }

  private async withAnswers(study: SceneStudy, first: FirstSamples, outcome: Answered): Promise<Answered> {
    if (!this.goal) return outcome;
    const { failure, maxSd: question, refine: slots } = this.goal;
    const { name } = failure.event;
    const readings = first.readings[this.job.events.indexOf(failure.event)];
    const limit =
      question &&
      (await maxSdOfScene(study, failure, { ...question, ...this.settings, samples: this.levelSamples }));
    const stepError = outcome.step?.errors?.events[name] ?? 0;
    const samples = Math.max(readings.length, FEW_LEVEL_SAMPLES);
    return {
      ...outcome,
      ...(limit && { maxSd: { event: name, ...limit.maxSd } }),
      ...(slots && {
        refined: await refineInputs(study, { failure, slots }, readings, { samples, stepError }),
      }),
      warnings: [...outcome.warnings, ...(limit?.warnings ?? [])],
    };
  }
}

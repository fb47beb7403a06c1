/** The option `observe` of a scene's run, and the files of a posterior. */

import { INPUT_PREFIX, numberCell, textCell } from '../../engine/io/csv.ts';
import type { Model } from '../../engine/model.ts';
import type { Conditioned, Posterior, WeightedInputs } from '../../engine/posterior.ts';
import { particleSetOf, STATE_SIZE } from '../../engine/world.ts';
import type { Job } from '../../sampling/job.ts';
import { DEFAULT_SAMPLES, type ObserveOptions, optionField } from '../../sampling/options.ts';
import {
  Conditioning,
  checkSamplesToWeigh,
  type Experiment,
  MAX_GROWTH,
} from '../../sampling/posterior/posterior.ts';
import type { Listeners } from '../../sampling/sample.ts';
import type { Trial } from '../../sampling/statistics.ts';
import { ObservationSet } from '../../scene/observation.ts';
import { withOutput } from './handle.ts';

export const openObservations = ({ observe }: ObserveOptions): Promise<ObservationSet> | undefined =>
  observe === undefined ? undefined : ObservationSet.open(observe, optionField('observe'));

/** Refuses `nextOut` before anything is simulated. */
export function checkCarried({ carried }: Experiment, { nextOut }: ObserveOptions): void {
  if (nextOut !== undefined && !carried)
    throw optionField('nextOut').error(
      'the state of joints and particles cannot start another run',
      'Use posteriorOut, which has the parameters',
    );
}

const csvOf = ({ columns, samples, weights }: WeightedInputs): string =>
  [
    [...columns.map((name) => textCell(INPUT_PREFIX + name)), 'weight'],
    ...samples.map((row, i) => [...row, weights[i]].map(numberCell)),
  ]
    .map((cells) => `${cells.join(',')}\n`)
    .join('');

/** Writes the tables of the posterior that `produce` finds. If there is none it throws, so that no older file passes for it. */
export function withPosteriorFiles<Result extends { posterior: Posterior; warnings: readonly string[] }>(
  { posteriorOut, nextOut }: ObserveOptions,
  produce: () => Promise<Result>,
): Promise<Result> {
  const writing = (option: 'posteriorOut' | 'nextOut', file: string | undefined, inner: typeof produce) =>
    withOutput(
      file,
      async (write) => {
        const result = await inner();
        const { posterior } = result;
        if (!write) return result;
        if (!posterior.explained)
          throw optionField('observe').error(
            `no sample explains this, so there is nothing to write to ${file}`,
            `Leave out ${option} to see which sample comes nearest`,
          );
        const table = option === 'nextOut' ? posterior.next : posterior.empirical;
        if (table) await write(csvOf(table));
        return result;
      },
      undefined,
      option,
    );
  return writing('posteriorOut', posteriorOut, () => writing('nextOut', nextOut, produce));
}

const hasOnlyLooseBodies = (model: Model): boolean => !particleSetOf(model) && !model.joints?.length;

function experimentOf({ model, events, replicates, inputs }: Job): Experiment {
  const { parameters, variates, bodies } = model;
  const uncertain = [...parameters.keys()].filter(
    (slot) => inputs?.layout.parameters.includes(slot) || parameters[slot].source !== 'exact',
  );
  return {
    scene: model,
    parameters,
    events: events.map(({ name }) => name),
    replicates,
    median: model.draw(variates.map(() => 0.5)),
    uncertain,
    lasting: uncertain,
    listed: bodies.length - model.unlisted,
    carried: hasOnlyLooseBodies(model)
      ? ['position', 'orientation', 'velocity', 'angularVelocity']
      : undefined,
  };
}

/** What the sampler must do for a posterior. */
type Plan = Pick<Listeners, 'onTrial' | 'growth'> & { readonly stepSamples?: number };

/** A run whose trials are weighed as they come. */
export class ObservedRun {
  /** Unless the samples are given, it has room for more than the job that was planned. */
  readonly job: Job;
  private readonly conditioning: Conditioning;

  constructor(
    private readonly planned: Job,
    private readonly observations: ObservationSet,
    private readonly options: ObserveOptions & { readonly samples?: number | undefined },
  ) {
    const { inputs, samples } = planned;
    const experiment = experimentOf(planned);
    checkSamplesToWeigh(samples);
    checkCarried(experiment, options);
    this.conditioning = new Conditioning(experiment, observations.likelihood(experiment));
    // A scene has fewer samples by default only if it is certain, or slow.
    const mayGrow = options.samples === undefined && !inputs && samples === DEFAULT_SAMPLES;
    this.job = mayGrow ? { ...planned, samples: MAX_GROWTH * samples } : planned;
  }

  run<Result extends { readonly warnings: readonly string[] }>(
    sample: (plan: Plan) => Promise<Result>,
  ): Promise<Result & Required<Conditioned>> {
    const { conditioning, planned, observations } = this;
    const growth = { first: planned.samples, isWanted: () => conditioning.isThin() };
    return withPosteriorFiles(this.options, async () => {
      const prior = await sample({
        onTrial: (trial) => this.add(trial),
        growth,
        stepSamples: planned.samples,
      });
      const { posterior, warnings } = conditioning.summarize();
      return {
        ...prior,
        posterior,
        warnings: [...prior.warnings, ...observations.field.warnings, ...warnings],
      };
    });
  }

  private add(trial: Trial): void {
    const { index, weight, values, rollout } = trial;
    const { model, events } = this.job;
    // Views would keep whole trajectories alive.
    const state = rollout.states.slice(-model.bodies.length * STATE_SIZE);
    const measures = rollout.measures?.slice(-model.measures.length) ?? [];
    const endingOf = () => ({
      values,
      state,
      measures,
      events: events.map(({ holds }) => holds(state, measures, trial)),
    });
    this.conditioning.add({ index, weight, ending: rollout.status === 'ok' ? endingOf() : undefined });
  }
}

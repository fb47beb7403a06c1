/** Runs a job: draws, rollouts, statistics and rows, all streamed. */

import { normalQuantile, studentQuantile } from '../engine/math/normal.ts';
import type { Simulator } from '../engine/simulation/simulator.ts';
import type { Write } from '../scene/output.node.ts';
import type { Job } from './job.ts';
import type { SamplingOptions } from './options.ts';
import type { WriteParticles } from './particle-files.ts';
import { Statistics, type Summary, type Trial } from './statistics.ts';
import { type StepSummary, withStepErrors } from './step-errors.ts';
import { type SceneRunner, streamTrials } from './trials.ts';

export type Listeners = Pick<SamplingOptions, 'onSample' | 'onProgress' | 'signal'> & {
  readonly write?: Write;
  /** Chooses the steps of the job's first so many samples, before they are run. */
  readonly prepareSteps?: (count: number) => Promise<StepSummary>;
  readonly writeParticles?: WriteParticles | undefined;
  /** Sees each trial as the statistics do. */
  readonly onTrial?: ((trial: Trial) => void) | undefined;
  /** Has the samples doubled, from this number up to the job's, for as long as more are wanted. */
  readonly growth?: { readonly first: number; isWanted(): boolean } | undefined;
  /** Gets each batch after the statistics. With it, as with `write`, no trajectory is kept. */
  readonly record?: ((trials: readonly Trial[]) => Promise<void>) | undefined;
};

/**
 * A tolerance is checked here and at each doubling: where Sobol points are most even, and so seldom that
 * stopping on a lucky estimate of the error is rare.
 */
const FIRST_CHECK = 256;

/** Later samples have shorter steps, so a run stops for a step error above its tolerance only after this many. */
const MIN_SAMPLES_TO_GIVE_UP = 2 ** 14;

const CHARACTERS_PER_WRITE = 1 << 18;

/** The widest 95% half-width: of the events, or without any, of the mean positions. */
function widestHalfWidth({ events, bodies, samples }: Summary, job: Job): number {
  if (job.events.length > 0)
    return Math.max(...Object.values(events).map(({ interval }) => (interval[1] - interval[0]) / 2));
  const errors = Object.values(bodies).flatMap(({ position }) => position.standardError);
  const groups = job.model.variates.length === 0 ? Infinity : Math.min(samples, job.replicates ?? samples);
  if (errors.length === 0 || groups < 2) return Infinity;
  return studentQuantile(0.975, groups - 1) * Math.max(...errors);
}

/** The part of that which is due to the time step. */
function stepHalfWidth({ step }: Summary, job: Job): number {
  const { events = {}, bodies = {} } = step?.errors ?? {};
  const errors =
    job.events.length > 0 ? Object.values(events) : Object.values(bodies).flatMap(({ position }) => position);
  return normalQuantile(0.975) * Math.max(0, ...errors);
}

/** Passes every row of the trials to `onSample` and `write`. */
async function emit(
  trials: readonly Trial[],
  { rows }: Job,
  { write, onSample, signal }: Listeners,
): Promise<void> {
  let text = '';
  for (const trial of trials)
    for (let row = 0; row < rows.times.length; row++) {
      signal?.throwIfAborted();
      if (onSample) await onSample(rows.sample(trial, row));
      if (write) text += rows.line(trial, row);
      if (text.length < CHARACTERS_PER_WRITE) continue;
      await write?.(text);
      text = '';
    }
  await write?.(text);
}

export async function sample(
  job: Job,
  simulator: Simulator | SceneRunner,
  listeners: Listeners = {},
): Promise<Summary> {
  const { model, first, samples: total, tolerance } = job;
  const { write, writeParticles, record, prepareSteps, growth, onSample, onProgress, signal } = listeners;
  const names = model.bodies.map(({ name }) => name);
  const keepsTrajectory = job.schedule.every !== undefined && !write && !record && !onSample;
  const statistics = new Statistics(names, job.events, job.replicates, {
    maxWeight: job.inputs?.maxWeight,
    measures: model.measures,
    unlisted: model.unlisted,
    times: keepsTrajectory ? job.rows.times : undefined,
  });

  async function sampleUpTo(count: number): Promise<Summary> {
    const stepSummary = await prepareSteps?.(count);
    const range = [first + statistics.samples, first + count] as const;
    for await (const trials of streamTrials(job, simulator, range, signal)) {
      for (const trial of trials) {
        statistics.add(trial);
        listeners.onTrial?.(trial);
        if (trial.rollout.particles)
          await writeParticles?.(trial.index, trial.rollout.particles, trial.rollout.surfaces);
      }
      await record?.(trials);
      if (write || onSample) await emit(trials, job, listeners);
      onProgress?.({ completed: statistics.samples, total });
    }
    signal?.throwIfAborted();
    return stepSummary ? withStepErrors(statistics.summarize(), stepSummary) : statistics.summarize();
  }

  await write?.(job.rows.header());
  let summary = await sampleUpTo(
    Math.min(total, growth?.first ?? (tolerance === undefined ? total : FIRST_CHECK)),
  );
  const isRough = () => tolerance !== undefined && widestHalfWidth(summary, job) > tolerance;
  const isStepTooLong = () =>
    stepHalfWidth(summary, job) > (tolerance ?? Infinity) && summary.samples >= MIN_SAMPLES_TO_GIVE_UP;
  while (summary.samples < total && (growth?.isWanted() || (isRough() && !isStepTooLong())))
    summary = await sampleUpTo(Math.min(total, 2 * summary.samples));

  const warnings = [...job.warnings, ...summary.warnings];
  if (isRough())
    warnings.push(
      `After ${summary.samples} samples the widest 95% half-width is ${widestHalfWidth(summary, job).toPrecision(2)}, above the tolerance of ${tolerance}. ${isStepTooLong() ? 'The time step accounts for that: give more --halvings' : 'Allow more samples'}.`,
    );
  return { ...summary, ...statistics.trajectory(), warnings };
}

/** Further rollouts of a scene after its ordinary samples, for the questions that those cannot answer. */

import type { Model, Values } from '../engine/model.ts';
import { Faults } from '../engine/simulation/faults.ts';
import { streamResults } from '../engine/simulation/pipeline.ts';
import { STATE_SIZE } from '../engine/world.ts';
import { isWithin } from '../scene/events.ts';
import type { Job } from './job.ts';
import type { SamplingOptions } from './options.ts';
import { type LimitState, marginsWithin, uniformsOf, type Verdict } from './rare/limit-state.ts';
import type { Trial, TrialEvent } from './statistics.ts';
import type { SceneRunner } from './trials.ts';

/** What a valid rollout says of an event. */
export interface Reading {
  readonly holds: boolean;
  /** Of its conditions. A caller's predicate has none. */
  readonly values: readonly number[];
}

export function readingOf({ bodies, measures }: Model, event: TrialEvent, trial: Trial): Reading | undefined {
  const { rollout } = trial;
  if (rollout.status !== 'ok') return undefined;
  const state = rollout.states.subarray(-bodies.length * STATE_SIZE);
  const measured = rollout.measures?.subarray(-measures.length);
  return {
    holds: event.holds(state, measured, trial),
    values: event.declared?.conditions?.map(({ read }) => read(state, measured)) ?? [],
  };
}

/** An event, or with `isNegated` its absence. */
export interface Target {
  readonly event: TrialEvent;
  readonly isNegated: boolean;
}

export const nameOf = ({ event, isNegated }: Target): string =>
  `${isNegated ? 'the absence of ' : ''}the event ${JSON.stringify(event.name)}`;

/** An event takes all its bounds to be met, and its absence any one to be broken. */
export function verdictOf({ event, isNegated }: Target, reading: Reading | undefined): Verdict | undefined {
  if (!reading) return undefined;
  const { holds, values } = reading;
  const { conditions = [] } = event.declared ?? {};
  const within = conditions.flatMap((bounds, i) => marginsWithin(values[i], bounds));
  if (!isNegated) return { occurs: holds, margins: within.map((margin) => -margin) };
  const cause = conditions.find((bounds, i) => !isWithin(values[i], bounds))?.name;
  return { occurs: !holds, margins: within, cause };
}

export class SceneStudy {
  readonly faults = new Faults('rollouts');
  private expected = 0;

  /** All its rollouts have their step halved `halvings` times, as the job's first samples have. */
  constructor(
    readonly job: Job,
    private readonly runner: SceneRunner,
    readonly halvings: number,
    private readonly listeners: Pick<SamplingOptions, 'onProgress' | 'signal'>,
  ) {}

  /** Expects so many rollouts more. */
  extend(rollouts: number): void {
    this.expected = this.faults.total + rollouts;
  }

  async read(event: TrialEvent, worlds: readonly Values[], halvings = 0): Promise<(Reading | undefined)[]> {
    const { job, faults } = this;
    const { onProgress, signal } = this.listeners;
    const requestAt = (index: number) => ({
      index,
      input: worlds[index],
      halvings: this.halvings + halvings,
    });
    const readings: (Reading | undefined)[] = [];
    for await (const batch of streamResults(this.runner, [0, worlds.length], requestAt, signal)) {
      for (const [{ index, input }, rollout] of batch) {
        faults.add(rollout);
        readings.push(readingOf(job.model, event, { index, weight: 1, values: input, rollout }));
      }
      onProgress?.({
        completed: job.samples + faults.total,
        total: job.samples + Math.max(this.expected, faults.total),
      });
    }
    return readings;
  }

  /** `factors` multiply the parameters' standard deviations. */
  limitState(target: Target, factors?: readonly number[]): LimitState {
    const { model } = this.job;
    return {
      variates: model.variates,
      isParallel: !target.isNegated,
      judge: async (worlds, halvings) => {
        const values = worlds.map((world) => model.draw(uniformsOf(world), undefined, factors));
        return (await this.read(target.event, values, halvings)).map((reading) => verdictOf(target, reading));
      },
    };
  }
}

/** The whole cost of a candidate's rollout: that of its final state, and the integral of its running cost. */

import type { Model } from '../../engine/model.ts';
import { type Rollout, recordedTimes, type Schedule, STATE_SIZE } from '../../engine/world.ts';
import { optionField } from '../../sampling/options.ts';
import { Rows } from '../../sampling/rows.ts';
import type { Trial } from '../../sampling/statistics.ts';
import { withMonitorsFor } from '../../scene/events.ts';
import { show } from '../../scene/field.ts';
import { compileCost, conditionsOf } from './costs.ts';
import type { EvaluateOptions } from './evaluate-options.ts';

export type RolloutCost = (trial: Trial, candidate: number) => number;

const COST_KEYS = ['cost', 'runningCost'] as const;

/** The same model, whose rollouts also measure what the declared costs need. */
export function withMonitorsForCosts(model: Model, options: EvaluateOptions): Model {
  const needed = COST_KEYS.flatMap((key) => {
    const given = options[key];
    return typeof given === 'object' ? conditionsOf(given, model, optionField(key)) : [];
  });
  return withMonitorsFor(model, needed);
}

/** The state and the measures at one of a rollout's recorded times. The last is −1. */
export function recordedAt({ bodies, measures }: Model, rollout: Rollout, row: number) {
  const rowOf = (numbers: Float64Array, width: number) =>
    numbers.length === width ? numbers : numbers.subarray(row * width, (row + 1) * width || undefined);
  return [
    rowOf(rollout.states, bodies.length * STATE_SIZE),
    rollout.measures && rowOf(rollout.measures, measures.length),
  ] as const;
}

function costAtRow(
  options: EvaluateOptions,
  key: (typeof COST_KEYS)[number],
  model: Model,
  schedule: Schedule,
) {
  const [given = {}, field] = [options[key], optionField(key)];
  if (typeof given !== 'function') {
    const cost = compileCost(given, model, field);
    return ({ rollout }: Trial, row: number): number => cost(...recordedAt(model, rollout, row));
  }
  const rows = new Rows(model, schedule, undefined);
  return (trial: Trial, row: number, candidate: number): number => {
    const cost: unknown = given(rows.sample(trial, row), candidate);
    if (typeof cost === 'number' && cost > -Infinity) return cost;
    throw field.error(
      `this returned ${show(cost)} for candidate ${candidate} and sample ${trial.index}`,
      'Return a number, or Infinity to rule the rollout out',
    );
  };
}

export function rolloutCost(options: EvaluateOptions, model: Model, schedule: Schedule): RolloutCost {
  const times = recordedTimes(schedule);
  const last = times.length - 1;
  const final = costAtRow(options, 'cost', model, schedule);
  if (options.runningCost === undefined) return (trial, candidate) => final(trial, last, candidate);
  const running = costAtRow(options, 'runningCost', model, schedule);
  const weights = times.map((time, row) => ((times[row + 1] ?? time) - (times[row - 1] ?? time)) / 2);
  return (trial, candidate) =>
    weights.reduce(
      (sum, weight, row) => (weight > 0 ? sum + weight * running(trial, row, candidate) : sum),
      final(trial, last, candidate),
    );
}

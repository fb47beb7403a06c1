/** Turns a surrogate's prediction into a result, and into a table. */

import { CHART_SIZE, chartColumns, fromChart, QUANTITIES } from '../engine/chart.ts';
import { numberCell, textCell } from '../engine/io/csv.ts';
import { quadratureNodes } from '../engine/math/gaussians.ts';
import { pivotedCholesky } from '../engine/math/symmetric.ts';
import type { ModelEvent } from '../engine/model.ts';
import type { Snapshot, SurrogateOutcome } from '../engine/outcome.ts';
import { Faults } from '../engine/simulation/faults.ts';
import { stateColumns, writeState } from '../engine/state.ts';
import { recordedTimes, STATE_SIZE } from '../engine/world.ts';
import { type Prediction, type Query, type StateGaussian, sceneMoments } from './surrogate.ts';
import { variatesOf } from './variates.ts';
import { REMEDY } from './warnings.ts';

/**
 * Events under one Gaussian are integrated by quasi-Monte Carlo. These nodes give a few thousandths, well within any
 * surrogate's own error.
 */
const QUADRATURE_NODES = 1024;

function eventProbabilities(events: readonly ModelEvent[], gaussian: StateGaussian | undefined): number[] {
  const counts = events.map(() => 0);
  if (events.length === 0 || !gaussian) return counts;
  const { mean, covariance } = gaussian;
  const columns = pivotedCholesky(covariance);
  const normals = columns.map((_, dimension) => quadratureNodes(dimension, QUADRATURE_NODES));
  const offset = new Float64Array(covariance.length);
  const state = new Float64Array(mean.length * STATE_SIZE);
  for (let node = 0; node < QUADRATURE_NODES; node++) {
    offset.fill(0);
    columns.forEach((column, k) => {
      for (let i = 0; i < offset.length; i++) offset[i] += column[i] * normals[k][node];
    });
    for (const [i, body] of mean.entries())
      writeState(fromChart(body, offset, i * CHART_SIZE), state, i * STATE_SIZE);
    for (const [i, event] of events.entries()) counts[i] += Number(event.holds(state));
  }
  return counts.map((count) => count / QUADRATURE_NODES);
}

/** A Gaussian with the right mean and covariance still misjudges events if the outcome has another shape. */
function eventWarnings(prediction: Prediction, { model, events = [] }: Query): string[] {
  if (prediction.events || events.length === 0) return [];
  if (prediction.warnings.length === 0 && variatesOf(model).every(({ isNormal }) => isNormal)) return [];
  return [
    `The probabilities of events are those under one Gaussian, which this scene's outcome is not, so they may be far off. ${REMEDY}`,
  ];
}

export type Summary = Omit<SurrogateOutcome, 'version' | 'method' | 'backend' | 'adapter' | 'seconds'>;

export function summarize(prediction: Prediction, query: Query): Summary {
  const { model, schedule, events = [] } = query;
  const { distributions, rollouts, filters, trusts } = prediction;
  const names = model.bodies.map(({ name }) => name);
  const columns = chartColumns(names);
  const snapshots = recordedTimes(schedule).map((time, i): Snapshot => {
    const whole = sceneMoments(names, distributions[i], columns);
    if (!trusts) return { time, ...whole };
    const { components: parts = [] } = distributions[i] ?? {};
    const components = parts.map((part) => ({ weight: part.weight, ...sceneMoments(names, part, columns) }));
    return { time, ...whole, components, ...trusts[i] };
  });
  const { time: _, ...end } = snapshots[snapshots.length - 1];
  const estimates =
    prediction.events ??
    eventProbabilities(events, distributions.at(-1)).map((probability) => ({ probability }));

  const faults = new Faults(filters ? 'filters' : 'rollouts');
  for (const rollout of filters ?? rollouts) faults.add(rollout);
  return {
    samples: 0,
    rollouts: rollouts.length,
    ...(filters && { filters: filters.length }),
    failed: faults.failed,
    failures: faults.byCause(),
    ...end,
    events: Object.fromEntries(events.map(({ name }, i) => [name, estimates[i]])),
    ...(schedule.every === undefined ? {} : { trajectory: snapshots }),
    warnings: [
      ...model.warnings,
      ...prediction.warnings,
      ...eventWarnings(prediction, query),
      ...faults.warnings(),
    ],
  };
}

/** The lines of a CSV file with a row for each time: the mean state, then the standard deviations. */
export function* tableOf({ model, schedule }: Query, summary: Summary): Generator<string> {
  const deviations = summary.joint.columns.map((column) => `sd.${column}`);
  yield `${['time', ...stateColumns(model.bodies), ...deviations].map(textCell).join(',')}\n`;
  for (const { time, bodies, joint } of summary.trajectory ?? [{ ...summary, time: schedule.duration }]) {
    if (joint.columns.length === 0) continue;
    const means = model.bodies.flatMap(({ name }) =>
      QUANTITIES.flatMap((quantity): number[] => Object.values(bodies[name][quantity].mean)),
    );
    const cells = [time, ...means, ...joint.covariance.map((row, i) => Math.sqrt(row[i]))];
    yield `${cells.map(numberCell).join(',')}\n`;
  }
}

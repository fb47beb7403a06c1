/**
 * The second method of Meißenhelter, Weller and Zachmann, "Uncertain Physics for Robot Simulation in a Game Engine":
 * each step turns the covariance Σ into J Σ Jᵀ, with J its Jacobian at the mean, as in an extended Kalman filter.
 * With Σ = L Lᵀ that turns L into J L, which is what the differentiated step does to its tangents.
 */

import { CHART_SIZE } from '../engine/chart.ts';
import type { Backend } from '../engine/kernel/backend.ts';
import type { Rows } from '../engine/math/symmetric.ts';
import { distance } from '../engine/math/vector.ts';
import type { Model } from '../engine/model.ts';
import type { Topology } from '../engine/world.ts';
import { openSensitivity, type Response, type Sensitivity } from './sensitivity.ts';
import { type Prediction, type Query, type StateGaussian, type Surrogate, statesAt } from './surrogate.ts';
import { fieldsOf, isOrientation, linearInputs } from './variates.ts';
import { findNearMisses, REMEDY, warnOfBodies } from './warnings.ts';

/** In radians. At twice this angle, sin θ is a sixth less than θ, so a linearisation fails. */
const LARGE_ROTATION = 0.5;

/** The derivative has blown up if the spread is this many times the extent of all motion in the scene. */
const BLOW_UP_FACTOR = 3;

/** L Lᵀ, from the columns of L. */
function covarianceOf(columns: readonly Float64Array[], size: number): Rows {
  const covariance = Array.from({ length: size }, () => Array<number>(size).fill(0));
  for (const column of columns)
    for (let i = 0; i < size; i++)
      if (column[i] !== 0) for (let j = 0; j < size; j++) covariance[i][j] += column[i] * column[j];
  return covariance;
}

/** The largest standard deviation along an axis, of the quantity whose coordinates start at `at` within a body's. */
const spreadOf = ({ covariance }: StateGaussian, body: number, at: number): number =>
  Math.sqrt(Math.max(...[0, 1, 2].map((axis) => body * CHART_SIZE + at + axis).map((i) => covariance[i][i])));

/** Metres: the sizes of the moving bodies, how far they go, and how far they would spread if they met nothing. */
function extentOf({ model, schedule }: Query, end: StateGaussian): number {
  const { mean, directions } = linearInputs(model);
  const extents = model.bodies.map(({ motion, collider }, i) => {
    if (motion === 'fixed') return 0;
    const spreads = directions.map(({ ahead, behind, gain }) => {
      const [a, b] = [ahead.bodies[i], behind.bodies[i]];
      return gain * (distance(a.position, b.position) + schedule.duration * distance(a.velocity, b.velocity));
    });
    return (
      2 * collider.radius + distance(end.mean[i].position, mean.bodies[i].position) + Math.hypot(...spreads)
    );
  });
  return Math.max(...extents);
}

function inputWarnings(model: Model): string[] {
  const wide = linearInputs(model).directions.filter(({ rotationSd }) => rotationSd > LARGE_ROTATION);
  return fieldsOf(wide.flatMap(({ parameters }) => parameters.filter(isOrientation))).map(
    (field) =>
      `${field} is spread over more than ${LARGE_ROTATION} rad, which a linearisation about one orientation cannot represent. ${REMEDY}`,
  );
}

function outcomeWarnings(query: Query, { touched }: Response, end: StateGaussian): string[] {
  const { model } = query;
  const extent = extentOf(query, end);
  return [
    ...warnOfBodies(
      model,
      (body) => touched[body],
      'in contact during the linearised rollout, which keeps the same contacts in the same steps. It sees neither whether bodies hit or miss, nor the change in the time of a contact from one step to another',
    ),
    ...warnOfBodies(
      model,
      (body) => touched[body] && spreadOf(end, body, 0) > BLOW_UP_FACTOR * extent,
      'the derivative blew up in contact, giving a spread far larger than the motion. The covariance is meaningless',
    ),
    ...warnOfBodies(
      model,
      (body) => spreadOf(end, body, 3) > LARGE_ROTATION,
      `the final orientation is spread over more than ${LARGE_ROTATION} rad, which its covariance describes poorly`,
    ),
  ];
}

async function predict(sensitivity: Sensitivity, query: Query): Promise<Prediction> {
  const { model, schedule, signal } = query;
  const response = await sensitivity.respond(model, schedule, signal);
  const { rollout, columns, touched } = response;
  const warnings = inputWarnings(model);

  const overflowed = model.variates.map((_, k) => columns.some((now) => !now[k].every(Number.isFinite)));
  const rollouts = (overflowed.length > 0 ? overflowed : [false]).map((lost) =>
    lost && rollout.status === 'ok' ? { ...rollout, status: 'diverged' as const } : rollout,
  );
  if (rollouts.some(({ status }) => status !== 'ok')) {
    const names = model.variates.filter((_, k) => overflowed[k]).join(', ');
    if (rollout.status === 'ok')
      warnings.push(
        `The derivative with respect to ${names} is not finite, so there is no result. ${REMEDY}`,
      );
    return { distributions: columns.map(() => undefined), rollouts, warnings };
  }

  const distributions = columns.map((now, stop) => ({
    mean: statesAt(rollout, stop, model.bodies.length),
    covariance: covarianceOf(now, model.bodies.length * CHART_SIZE),
  }));
  if (model.variates.length === 0) return { distributions, rollouts, warnings };

  warnings.push(...outcomeWarnings(query, response, distributions[distributions.length - 1]));
  if (!sensitivity.hasContact) return { distributions, rollouts, warnings };
  const misses = await findNearMisses(model, touched, (worlds) =>
    sensitivity.probe(worlds, { ...schedule, every: undefined }, signal),
  );
  return {
    distributions,
    rollouts: [...rollouts, ...misses.rollouts],
    warnings: [...warnings, ...misses.warnings],
  };
}

export async function openLinearized(topology: Topology, backend: Backend): Promise<Surrogate> {
  const sensitivity = await openSensitivity(topology, backend);
  return {
    watch: () => sensitivity.simulator.watch(),
    predict: (query) => predict(sensitivity, query),
    dispose: () => sensitivity.dispose(),
  };
}

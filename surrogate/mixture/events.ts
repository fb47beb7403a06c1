/**
 * Probabilities of events, counted among rollouts of their own.
 *
 * Gaussians misjudge an event with an atom or many modes: a block at rest has zero speed, and a die has six faces. The
 * mixture's nodes are too few, and are placed adaptively. These rollouts are a scrambled Sobol sequence along the
 * mixture's axes, so each estimate is unbiased whatever the event's shape.
 */
import { CHART_SIZE, type WeightedState } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import { inner } from '../../engine/math/gaussians.ts';
import { normalCdf, normalQuantile, wilson, Z_95 } from '../../engine/math/normal.ts';
import type { Values } from '../../engine/model.ts';
import { type Rollout, type Schedule, STATE_SIZE } from '../../engine/world.ts';
import type { EventEstimate, Query } from '../surrogate.ts';
import type { Axes } from './axes.ts';
import { LEADING_AXES, nearestNeighbours, sequenceAlong } from './lattice.ts';

/** Rollouts for each unit of the resolution, before rounding up to a power of two, where Sobol's points are even. */
const PER_RESOLUTION = 4;

/** With 95% confidence, a region that none of n rollouts reached has a probability below 3/n. */
const RULE_OF_THREE = 3;

/** One rollout in so many is repeated at half the timestep. */
const REPEAT_STRIDE = 4;
const MAX_HALVINGS = 3;

export type Simulate = (values: readonly Values[], schedule: Schedule) => Promise<Rollout[]>;

/** The points at which events are counted. Each list is indexed by point. */
export interface Design {
  /** Standard normals along the active axes, and along the others. */
  readonly active: Dense;
  readonly inactive: Dense;
  /** They add up to 1. */
  readonly weights: readonly number[];
  readonly neighbours: readonly number[];
}

/** By point: 1 if an event held and 0 if not, or its probability under a Gaussian there. Nothing if the rollout failed. */
export type Indicators = readonly (number | undefined)[];

/** Simulates some of a design's points with a timestep, and gives the indicators of each event. */
export type Observe = (points: readonly number[], timestep: number) => Promise<Indicators[]>;

const sumOf = (terms: readonly number[]): number => terms.reduce((sum, term) => sum + term, 0);

/**
 * Importance sampling: along the first axis the points follow the arcsine distribution, so that a rare hit in a tail is
 * seen.
 */
export function designOf({ active, inactive }: Axes, resolution: number): Design {
  const axes = active.rows + inactive.rows;
  const count = axes === 0 ? 1 : 2 ** Math.ceil(Math.log2(PER_RESOLUTION * resolution));
  const points = Array.from({ length: count }, (_, point) =>
    Array.from({ length: axes }, (_, axis) => sequenceAlong(axis)(point)),
  );
  const levels = points.map((point) =>
    point.map((x, axis) => (axis === 0 ? Math.sin((Math.PI / 2) * x) ** 2 : x)),
  );
  const densities = points.map(([first = 0.5]) => Math.sin(Math.PI * first));
  const total = sumOf(densities);
  const normals = Dense.of(levels.map((point) => point.map(normalQuantile)));
  return {
    active: normals.sliceColumns(0, active.rows),
    inactive: normals.sliceColumns(active.rows, inactive.rows),
    weights: densities.map((density) => density / total),
    neighbours: nearestNeighbours(Dense.of(points, Math.min(axes, LEADING_AXES))),
  };
}

/** Among the rollouts that did not fail. */
function shareOf(found: Indicators, { weights }: Design): number {
  const yes = sumOf(weights.map((weight, i) => weight * (found[i] ?? 0)));
  return yes > 0 ? yes / sumOf(weights.filter((_, i) => found[i] !== undefined)) : 0;
}

/**
 * Wilson's interval, for the number of independent trials that would be this precise. The variance comes from nearest
 * neighbours that disagree, as in stratified sampling with one point in each stratum.
 */
function intervalOf(held: readonly number[], design: Design): [number, number] {
  const { weights, neighbours } = design;
  const share = shareOf(held, design);
  const effective = 1 / inner(weights, weights);
  const unseen = RULE_OF_THREE / effective;
  const variance = sumOf(weights.map((weight, i) => (weight * (held[i] - held[neighbours[i]])) ** 2 / 2));
  const equivalent = (share * (1 - share)) / (variance + (unseen / Z_95) ** 2);
  const [low, high] = wilson(share, Math.max(effective, equivalent));
  // Wilson's is too short on the side of 0 or 1 when it rests on a rollout or two.
  return [Math.min(low, share - unseen / 2), Math.max(high, share + unseen / 2)];
}

/**
 * The change of a probability as the timestep goes to zero, and whether the sign test finds it significant. For an
 * error of first order it is twice the change of one halving (Richardson). In a chaotic scene outcomes flip both ways
 * and cancel, so the change is scaled by how far the flips agree.
 */
function changeBetween(coarse: Indicators, fine: Indicators, { weights }: Design) {
  const total = sumOf(weights.slice(0, fine.length));
  const flips = fine.map((held, i) => (held === undefined || coarse[i] === undefined ? 0 : held - coarse[i]));
  const change = sumOf(flips.map((flip, i) => (flip * weights[i]) / total));
  const [excess, count] = [Math.abs(sumOf(flips)), inner(flips, flips)];
  return {
    change: count === 0 ? 0 : (2 * change * excess) / count,
    isSignificant: excess > Z_95 * Math.sqrt(count),
  };
}

/** The interval covers the failed rollouts going either way, and the `change` that a shorter timestep makes. */
function estimateOf(found: Indicators, change: number, design: Design): EventEstimate {
  const [atLeast, atMost] = [0, 1].map((failed) =>
    intervalOf(
      found.map((held) => held ?? failed),
      design,
    ),
  );
  return {
    probability: shareOf(found, design),
    interval: [Math.max(0, atLeast[0] + Math.min(0, change)), Math.min(1, atMost[1] + Math.max(0, change))],
  };
}

const deterministicEstimate = ([held]: Indicators): EventEstimate => ({
  probability: held ?? 0,
  interval: [held ?? 0, held ?? 1],
});

/** In the query's order. Under `implicit` contact the step is halved until that no longer changes them. */
export async function countEvents(
  { model, schedule }: Query,
  design: Design,
  observe: Observe,
): Promise<EventEstimate[]> {
  const points = [...design.weights.keys()];
  let { timestep } = schedule;
  let found = await observe(points, timestep);
  if (model.variates.length === 0) return found.map(deterministicEstimate);
  // The timestep is part of the other contact models, as the paper defines them.
  if (model.contact !== 'implicit') return found.map((own) => estimateOf(own, 0, design));
  const repeated = points.length / REPEAT_STRIDE;
  for (let halvings = 0; ; halvings++) {
    timestep /= 2;
    const finer = await observe(points.slice(0, repeated), timestep);
    const changes = found.map((own, event) => changeBetween(own, finer[event], design));
    if (halvings === MAX_HALVINGS || !changes.some(({ isSignificant }) => isSignificant))
      return found.map((own, event) => estimateOf(own, changes[event].change, design));
    const rest = await observe(points.slice(repeated), timestep);
    found = finer.map((own, event) => [...own, ...rest[event]]);
  }
}

/** The parameters at standard normals of the variates. */
export const valuesAt = ({ model }: Query, normals: Dense): Values[] =>
  normals.toRows().map((row) => model.draw(row.map(normalCdf)));

/**
 * `finalStates` are of the valid rollouts at the scene's own timestep.
 *
 * A shift of the whole scene is added to a rollout's end, and not simulated. Its rounding would send a tumbling body another
 * way, and so change a probability that cannot depend on it. But a monitor may need it on the way, even one in another
 * body's frame: a plane stays where it is.
 */
export async function estimateEvents(
  query: Query,
  axes: Axes,
  resolution: number,
  simulate: Simulate,
): Promise<{ events: EventEstimate[]; finalStates: WeightedState[] }> {
  const { model, schedule, events = [] } = query;
  if (events.length === 0) return { events: [], finalStates: [] };
  const design = designOf(axes, resolution);
  const unshifted = design.active.times(axes.active);
  const values = valuesAt(query, unshifted.plus(design.inactive.times(axes.inactive)));
  const addsShifts = !model.monitors;
  const simulated = addsShifts ? valuesAt(query, unshifted) : values;
  const shifts = design.inactive.times(axes.translations);

  const finalStates: WeightedState[] = [];
  const observe: Observe = async (points, timestep) => {
    const rollouts = await simulate(
      points.map((point) => simulated[point]),
      { ...schedule, timestep, every: undefined },
    );
    const ends = rollouts.map(({ status, states, measures }, i) => {
      if (status !== 'ok') return undefined;
      const state = addsShifts ? shifted(states, shifts.row(points[i])) : states;
      if (timestep === schedule.timestep) finalStates.push({ weight: design.weights[points[i]], state });
      return { state, measures, values: values[points[i]] };
    });
    return events.map(({ holds }) =>
      ends.map((end) => end && Number(holds(end.state, end.measures, end.values))),
    );
  };
  return { events: await countEvents(query, design, observe), finalStates };
}

/** A state with its positions moved by those of some chart coordinates. */
export function shifted(state: Float64Array, coordinates: Float64Array): Float64Array {
  const moved = state.slice();
  for (let body = 0; body * CHART_SIZE < coordinates.length; body++)
    for (let axis = 0; axis < 3; axis++)
      moved[body * STATE_SIZE + axis] += coordinates[body * CHART_SIZE + axis];
  return moved;
}

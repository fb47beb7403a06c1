/**
 * Probabilities of events, counted among rollouts of their own.
 *
 * Gaussians misjudge an event with an atom or many modes: a block at rest has zero speed, and a die has six faces. The
 * mixture's nodes are too few, and are placed adaptively. These rollouts are a scrambled Sobol sequence along the
 * mixture's axes, so each estimate is unbiased whatever the event's shape.
 */
import type { WeightedState } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import { inner } from '../../engine/math/gaussians.ts';
import { normalCdf, normalQuantile, wilson, Z_95 } from '../../engine/math/normal.ts';
import type { Values } from '../../engine/model.ts';
import type { Rollout, Schedule } from '../../engine/world.ts';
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
interface Design {
  readonly values: readonly Values[];
  /** They add up to 1. */
  readonly weights: readonly number[];
  readonly neighbours: readonly number[];
}

/** By point: whether an event held, or nothing if the rollout failed. */
type Indicators = readonly (boolean | undefined)[];

const sumOf = (terms: readonly number[]): number => terms.reduce((sum, term) => sum + term, 0);

/**
 * Importance sampling: along the first axis the points follow the arcsine distribution, so that a rare hit in a tail is
 * seen.
 */
function designOf({ model }: Query, { active, inactive }: Axes, count: number): Design {
  const basis = Dense.of([...active.toRows(), ...inactive.toRows()]);
  const points = Array.from({ length: count }, (_, point) =>
    model.variates.map((_, axis) => sequenceAlong(axis)(point)),
  );
  const levels = points.map((point) => point.with(0, Math.sin((Math.PI / 2) * point[0]) ** 2));
  const densities = points.map(([first]) => Math.sin(Math.PI * first));
  const total = sumOf(densities);
  const normals = Dense.of(levels.map((point) => point.map(normalQuantile))).times(basis);
  return {
    values: normals.toRows().map((row) => model.draw(row.map(normalCdf))),
    weights: densities.map((density) => density / total),
    neighbours: nearestNeighbours(Dense.of(points, Math.min(basis.rows, LEADING_AXES))),
  };
}

/** Among the rollouts that did not fail. */
function shareOf(found: Indicators, { weights }: Design): number {
  const [yes, no] = [true, false].map((held) => sumOf(weights.filter((_, i) => found[i] === held)));
  return yes > 0 ? yes / (yes + no) : 0;
}

/**
 * Wilson's interval, for the number of independent trials that would be this precise. The variance comes from nearest
 * neighbours that disagree, as in stratified sampling with one point in each stratum.
 */
function intervalOf(held: readonly boolean[], design: Design): [number, number] {
  const { weights, neighbours } = design;
  const share = shareOf(held, design);
  const effective = 1 / inner(weights, weights);
  const unseen = RULE_OF_THREE / effective;
  const variance = sumOf(weights.map((weight, i) => (held[i] === held[neighbours[i]] ? 0 : weight ** 2 / 2)));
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
  const flips = fine.map((held, i) =>
    held === undefined || coarse[i] === undefined ? 0 : Number(held) - Number(coarse[i]),
  );
  const change = sumOf(flips.map((flip, i) => (flip * weights[i]) / total));
  const [excess, count] = [Math.abs(sumOf(flips)), inner(flips, flips)];
  return {
    change: count === 0 ? 0 : (2 * change * excess) / count,
    isSignificant: excess > Z_95 * Math.sqrt(count),
  };
}

/** The interval covers the failed rollouts going either way, and the `change` that a shorter timestep makes. */
function estimateOf(found: Indicators, change: number, design: Design): EventEstimate {
  const [atLeast, atMost] = [false, true].map((failed) =>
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
  probability: Number(held ?? false),
  interval: [Number(held ?? false), Number(held ?? true)],
});

/** `events` are in the query's order. `finalStates` are of the valid rollouts at the scene's own timestep. */
export async function estimateEvents(
  query: Query,
  axes: Axes,
  resolution: number,
  simulate: Simulate,
): Promise<{ events: EventEstimate[]; finalStates: WeightedState[] }> {
  const { model, schedule, events = [] } = query;
  if (events.length === 0) return { events: [], finalStates: [] };

  /** `found` goes by event. */
  async function observe(values: readonly Values[], timestep: number) {
    const rollouts = await simulate(values, { ...schedule, timestep, every: undefined });
    const found = events.map(
      ({ holds }): Indicators =>
        rollouts.map(({ status, states, measures }, i) =>
          status === 'ok' ? holds(states, measures, values[i]) : undefined,
        ),
    );
    return { rollouts, found };
  }

  let { timestep } = schedule;
  if (model.variates.length === 0)
    return {
      events: (await observe([model.draw([])], timestep)).found.map(deterministicEstimate),
      finalStates: [],
    };
  const design = designOf(query, axes, 2 ** Math.ceil(Math.log2(PER_RESOLUTION * resolution)));
  const { values, weights } = design;
  let { rollouts, found } = await observe(values, timestep);
  const finalStates = rollouts.flatMap(({ status, states }, i) =>
    status === 'ok' ? { weight: weights[i], state: states } : [],
  );

  // The timestep is part of the other contact models, as the paper defines them.
  if (model.contact !== 'implicit')
    return { events: found.map((own) => estimateOf(own, 0, design)), finalStates };
  const repeated = values.length / REPEAT_STRIDE;
  for (let halvings = 0; ; halvings++) {
    timestep /= 2;
    const finer = (await observe(values.slice(0, repeated), timestep)).found;
    const changes = found.map((own, event) => changeBetween(own, finer[event], design));
    if (halvings === MAX_HALVINGS || !changes.some(({ isSignificant }) => isSignificant))
      return {
        events: found.map((own, event) => estimateOf(own, changes[event].change, design)),
        finalStates,
      };
    const rest = (await observe(values.slice(repeated), timestep)).found;
    found = finer.map((own, event) => [...own, ...rest[event]]);
  }
}

/**
 * Probabilities of events, under a finer Gaussian sum of their own. A sum that has the right moments is still too coarse to
 * follow the boundary of an event.
 *
 * A Gaussian that ends at a contact reaches through it: below the floor, or to either side of rest. So once any filter has
 * touched, events are counted at the filters' means, which hold all but a hundredth of the variance, and only shifts are added.
 * So they are if an input is not normal, since a Gaussian reaches past its bounds too.
 */
import { CHART_SIZE, fromChart, type WeightedState } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import { quadratureNodes } from '../../engine/math/gaussians.ts';
import type { Values } from '../../engine/model.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import { bodyStateAt, writeState } from '../../engine/state.ts';
import { type Rollout, STATE_SIZE } from '../../engine/world.ts';
import type { Axes } from '../mixture/axes.ts';
import { countEvents, designOf, type Observe, shifted, valuesAt } from '../mixture/events.ts';
import { NodeSet } from '../mixture/nodes.ts';
import type { EventEstimate, Query } from '../surrogate.ts';
import { variatesOf } from '../variates.ts';
import { bounded } from './bounds.ts';
import { runFilters } from './filters.ts';
import { Split } from './split.ts';

/** As `mixture` has it, for 128 filters. */
const DEFAULT_RESOLUTION = 32;

/** An event may be any predicate, so it is integrated under each filter's Gaussian by quadrature, with so many points. */
const POINTS_PER_FILTER = 16;

/** Standard normals with a row for each point. Every filter takes its own run of one Sobol sequence. */
function normalsFor(filter: number, filters: number, dimensions: number): Dense {
  const normals = new Dense(POINTS_PER_FILTER, dimensions);
  for (let dimension = 0; dimension < dimensions; dimension++) {
    const nodes = quadratureNodes(dimension, filters * POINTS_PER_FILTER);
    for (let point = 0; point < POINTS_PER_FILTER; point++)
      normals.set(point, dimension, nodes[filter * POINTS_PER_FILTER + point]);
  }
  return normals;
}

export async function integrateEvents(
  simulator: Simulator,
  query: Query,
  axes: Axes,
): Promise<{ events: EventEstimate[]; finalStates: WeightedState[]; filters: Rollout[] }> {
  const { model, schedule, events = [], resolution = DEFAULT_RESOLUTION } = query;
  const filters: Rollout[] = [];
  const finalStates: WeightedState[] = [];
  if (events.length === 0) return { events: [], finalStates, filters };
  const design = designOf(axes, resolution);
  const count = design.weights.length;
  const split = new Split(model, axes.active, count);
  /** How the normals of `probabilitiesUnder` move the variates. The last of them, for noise, do not. */
  const inputAxes = Dense.stacked([
    axes.inactive,
    axes.active.pickRows(split.keptAxes).scaled(Math.sqrt(split.kept)),
  ]);
  const shifts = design.inactive.times(axes.translations);
  const centers = split.narrowed(design.active).times(axes.active);

  /** The parameters at a filter's points, which only a caller's predicate can read. */
  function inputsAt(filter: number, normals: Dense): Values[] {
    if (events.every(({ conditions }) => conditions)) return [];
    const moved = [...Array(Math.min(normals.columns, inputAxes.rows)).keys()];
    const inputs = normals.sliceColumns(0, moved.length).times(inputAxes.pickRows(moved));
    for (let point = 0; point < inputs.rows; point++) inputs.addToRow(point, 1, centers, filter);
    return valuesAt(query, inputs);
  }

  function probabilitiesUnder(filter: number, mean: Float64Array, own: Dense | undefined): number[] {
    const spread = own ? Dense.stacked([axes.translations, own]) : axes.translations;
    const normals = normalsFor(filter, count, spread.rows);
    const [offsets, values] = [normals.times(spread), inputsAt(filter, normals)];
    const origin = model.bodies.map((_, body) => bodyStateAt(mean, body * STATE_SIZE));
    const state = new Float64Array(mean.length);
    const held = events.map(() => 0);
    for (let point = 0; point < POINTS_PER_FILTER; point++) {
      for (const [body, center] of origin.entries())
        writeState(fromChart(center, offsets.row(point), body * CHART_SIZE), state, body * STATE_SIZE);
      for (const [i, event] of events.entries())
        held[i] += Number(event.holds(state, undefined, values[point]));
    }
    return held.map((sum) => sum / POINTS_PER_FILTER);
  }

  const isNormal = variatesOf(model).every((variate) => variate.isNormal);
  const observe: Observe = async (points, timestep) => {
    const timed = { ...query, schedule: { ...schedule, timestep, every: undefined } };
    const found = await runFilters(simulator, timed, split, design.active.pickRows(points));
    filters.push(...found.map(({ rollout }) => rollout));
    const all = NodeSet.of(found.map((node, i) => ({ ...node, weight: design.weights[points[i]] })));
    const valid = all.validIndices();
    const { states } = all.pick(valid);
    const hasTouched = found.some(({ touched }) => touched.some(({ max }) => max >= 0));
    const gaussians = hasTouched || !isNormal ? undefined : bounded(all.pick(valid), query, split);
    if (timestep === schedule.timestep)
      finalStates.push(
        ...valid.map((i, k) => ({
          weight: design.weights[points[i]],
          state: shifted(states.row(k), shifts.row(points[i])),
        })),
      );
    const byFilter = new Map(
      valid.map((i, k) => [i, probabilitiesUnder(points[i], states.row(k), gaussians?.pick([k]).spreads)]),
    );
    return events.map((_, event) => points.map((_, i) => byFilter.get(i)?.[event]));
  };
  return { events: await countEvents(query, design, observe), finalStates, filters };
}

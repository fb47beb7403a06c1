/**
 * A Gaussian sum of assumed-density filters over the state of a whole scene.
 *
 * 1. Take out the shifts of the whole scene, which are added back exactly (../mixture/axes.ts).
 * 2. Split the rest of the inputs into narrow Gaussians on a lattice (split.ts).
 * 3. Carry each one's mean and covariance to the end, one filter in each SIMD lane (program.ts).
 * 4. Where neighbours part ways, as between hit and miss, split their strata among further filters (../mixture/cubature.ts).
 * 5. Bound the filters' widths (bounds.ts), and merge them into a few Gaussians for each history of contacts.
 * 6. Integrate any events under a finer sum (events.ts).
 */
import { CHART_SIZE, fromChart } from '../../engine/chart.ts';
import type { Backend } from '../../engine/kernel/backend.ts';
import { Dense } from '../../engine/math/dense.ts';
import { centered } from '../../engine/math/regression.ts';
import { norm } from '../../engine/math/vector.ts';
import type { Model } from '../../engine/model.ts';
import { featuresOf } from '../../engine/physics/rigid/plan.ts';
import { bodyStateAt, flattenState } from '../../engine/state.ts';
import { STATE_SIZE } from '../../engine/world.ts';
import { axesOf } from '../mixture/axes.ts';
import { freeFlightCorrection, type LinearMotion, matchMoments } from '../mixture/corrections.ts';
import { placeNodes, type Rounds } from '../mixture/cubature.ts';
import { type Node, NodeSet, pointsAt, type RollOut } from '../mixture/nodes.ts';
import { checkVariates, latticeSize, predictionOf } from '../mixture/prediction.ts';
import type { Prediction, Query, Surrogate } from '../surrogate.ts';
import { bounded } from './bounds.ts';
import { integrateEvents } from './events.ts';
import { FilterSimulators, runFilters } from './filters.ts';
import { MAX_COLUMNS, Split } from './split.ts';

/** Where loose packings of spheres meet, the outcome is rough, so a finer lattice gains little, and each filter walks their trees. */
const DEFAULT_RESOLUTION = { smooth: 20, rough: 12 };

/** Whether nothing presses the bodies together. */
function areLoose(model: Model): boolean {
  const { gravity, bodies } = model.world(model.nominal);
  return norm(gravity) === 0 && bodies.every(({ force }) => norm(force) === 0);
}

/** The strata weigh the modes well enough for their moments, and events have a sum of their own. */
const ROUNDS: Rounds = { split: 1, boundary: 0 };

/** Of a body that meets nothing, every filter has the same columns, and they are the slopes of the filters' means. */
const linearMotionOf =
  ({ axes, keptAxes, kept }: Split): LinearMotion =>
  (_, { spreads, states, scores, shares }) => {
    const bodies = states.columns / STATE_SIZE;
    const slopes = new Dense(axes.rows, bodies * CHART_SIZE);
    if (spreads)
      for (const [column, axis] of keptAxes.entries())
        slopes.addToRow(axis, Math.sqrt((1 - kept) / kept), spreads, column);
    const toCenter = Dense.of([centered(scores, shares).mean])
      .times(slopes)
      .scaled(-1);
    const { mean } = centered(states, shares);
    const center = Array.from({ length: bodies }, (_, body) =>
      flattenState(fromChart(bodyStateAt(mean, body * STATE_SIZE), toCenter.data, body * CHART_SIZE)),
    );
    return { center: center.flat(), slopes };
  };

async function predict(
  simulators: FilterSimulators,
  hasPackings: boolean,
  query: Query,
): Promise<Prediction> {
  checkVariates(query.model, 'analytic');
  const { model } = query;
  const axes = axesOf(model);
  const isRough = hasPackings && areLoose(model);
  const byDefault = DEFAULT_RESOLUTION[isRough ? 'rough' : 'smooth'];
  const size = latticeSize(query, axes, byDefault, STATE_SIZE + MAX_COLUMNS * CHART_SIZE);
  const split = new Split(model, axes.active, size);
  const simulator = await simulators.for(split);

  const allNodes: Node[] = [];
  const run: RollOut = async (levels) => {
    const more = await runFilters(simulator, query, split, pointsAt(levels), levels);
    allNodes.push(...more);
    return more;
  };
  const nodes = await placeNodes(model, axes, size, run, ROUNDS);

  const correct = await freeFlightCorrection(nodes, query, () => linearMotionOf(split));
  const nodeSets = nodes[0].histories.map((_, stop) => {
    const raw = NodeSet.of(nodes, stop);
    return bounded(correct(stop, raw, matchMoments(raw)).pick(raw.validIndices()), query, split, isRough);
  });
  const { events, finalStates, filters } = await integrateEvents(simulator, query, axes);
  return {
    ...predictionOf({ axes, size, nodes, allNodes, nodeSets, events, finalStates }, query),
    rollouts: [],
    filters: [...allNodes.map(({ rollout }) => rollout), ...filters],
  };
}

export async function openAnalytic(model: Model, backend: Backend): Promise<Surrogate> {
  checkVariates(model, 'analytic');
  const simulators = new FilterSimulators(model, backend);
  const { meshPairs } = featuresOf(model);
  await simulators.for(new Split(model, axesOf(model).active, DEFAULT_RESOLUTION.smooth));
  return {
    watch: () => simulators.watch(),
    predict: (query) => predict(simulators, meshPairs, query),
    dispose: () => simulators.dispose(),
  };
}

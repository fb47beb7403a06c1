/**
 * A mixture of Gaussians over the state of a whole scene, by adaptive cubature over a few dozen rollouts.
 *
 * 1. Find the active subspace of the inputs, which contact can depend on. The rest is carried exactly (axes.ts).
 * 2. Place a lattice of nodes in it with the inputs' mean and covariance (lattice.ts), and roll them out (nodes.ts).
 * 3. If they end in several modes, refine the nodes and locate the boundary between the modes (cubature.ts).
 * 4. Match the inputs' moments (corrections.ts), fit Gaussians (modes.ts), and estimate the error (trust.ts).
 * 5. Count any events among further rollouts (events.ts).
 *
 * The rollouts are the sampler's own. Cheaper ones, with coarser spheres or a longer step, shift the distribution by
 * more than they save. Derivatives through contact do not help, since normals between small spheres are nearly noise.
 */

import { cpuBackend } from '../../engine/cpu/backend.ts';
import type { Backend } from '../../engine/kernel/backend.ts';
import { Dense } from '../../engine/math/dense.ts';
import { rolloutOf } from '../../engine/simulation/rollouts.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import type { Topology } from '../../engine/world.ts';
import { openSensitivity, type Sensitivity } from '../sensitivity.ts';
import type { Prediction, Query, Surrogate } from '../surrogate.ts';
import { axesOf } from './axes.ts';
import { freeFlightCorrection, matchMoments } from './corrections.ts';
import { placeNodes } from './cubature.ts';
import { estimateEvents, type Simulate } from './events.ts';
import { type Node, NodeSet, nodeRollOut, openNodeSimulator, runWorlds } from './nodes.ts';
import { checkVariates, latticeSize, predictionOf } from './prediction.ts';

const DEFAULT_RESOLUTION = 24;

async function predict(simulator: Simulator, freeFlight: Sensitivity, query: Query): Promise<Prediction> {
  checkVariates(query.model, 'mixture');
  const { model, resolution = DEFAULT_RESOLUTION } = query;
  const axes = axesOf(model);
  const { active } = axes;
  const size = latticeSize(query, axes, DEFAULT_RESOLUTION);

  const allNodes: Node[] = [];
  const rollOut = nodeRollOut(simulator, query, active);
  const nodes = await placeNodes(model, axes, size, async (levels) => {
    const more = await rollOut(levels);
    allNodes.push(...more);
    return more;
  });

  const correct = await freeFlightCorrection(nodes, query, async () => {
    const { rollout, columns } = await freeFlight.respond(model, query.schedule, query.signal);
    return (stop, { states }) => ({
      center: rollout.states.subarray(stop * states.columns),
      slopes: active.times(Dense.of(columns[stop])),
    });
  });
  const nodeSets = nodes[0].histories.map((_, stop) => {
    const raw = NodeSet.of(nodes, stop);
    return correct(stop, raw, matchMoments(raw)).pick(raw.validIndices());
  });

  const rollouts = allNodes.map(({ rollout }) => rollout);
  const simulate: Simulate = async (values, schedule) => {
    const worlds = values.map((own) => model.world(own));
    const simulated = await runWorlds(simulator, { ...query, schedule }, worlds);
    const more = simulated.map((world) => rolloutOf(world));
    rollouts.push(...more);
    return more;
  };
  const counted = await estimateEvents(query, axes, resolution, simulate);
  return { ...predictionOf({ axes, size, nodes, allNodes, nodeSets, ...counted }, query), rollouts };
}

export async function openMixture(topology: Topology, backend: Backend): Promise<Surrogate> {
  const freeFlight = await openSensitivity(topology, cpuBackend(1), { contact: false });
  const simulator = await openNodeSimulator(topology, backend);
  return {
    watch: () => simulator.watch(),
    predict: (query) => predict(simulator, freeFlight, query),
    dispose: async () => void (await Promise.all([simulator.dispose(), freeFlight.dispose()])),
  };
}

/** Estimates grasps with the mixture's cubature, in which a grasp's outcomes are the modes. */

import { sum } from 'simple-statistics';
import { CHART_SIZE } from '../../engine/chart.ts';
import { LANES } from '../../engine/kernel/ir.ts';
import { Dense } from '../../engine/math/dense.ts';
import { diagonalRows } from '../../engine/math/gaussians.ts';
import { normalCdf, normalQuantile, wilson } from '../../engine/math/normal.ts';
import { composePoses, invertPose, ORIGIN, transformPoint } from '../../engine/math/pose.ts';
import { toRotationVector } from '../../engine/math/rotation.ts';
import { scale, subtract, times } from '../../engine/math/vector.ts';
import { stateAtRest } from '../../engine/state.ts';
import type { Topology } from '../../engine/world.ts';
import { extendBasis } from '../../surrogate/mixture/axes.ts';
import { placeNodes } from '../../surrogate/mixture/cubature.ts';
import { fitMixture } from '../../surrogate/mixture/modes.ts';
import { FAILED, type Node, NodeSet, type RollOut } from '../../surrogate/mixture/nodes.ts';
import { sceneMoments } from '../../surrogate/surrogate.ts';
import type { Evaluation } from './evaluation.ts';
import { HandlingStatistics } from './handling.ts';
import { objectOf, type Setup } from './model.ts';
import type { GraspEstimate } from './result.ts';
import { succeeded } from './rules.ts';
import { byOutcome, inHandOf, orderOf, type Ranking } from './statistics.ts';
import type { GraspTrial } from './trials.ts';

const DEFAULT_RESOLUTION = 16;
/** So many grasps are estimated at once, to keep the threads busy. */
const CONCURRENCY = 32;

/** How much a miss matters along the closing axis, across it, and along the approach, per pad's length. */
const IMPORTANCE = [1, 1.2, 0.8] as const;

const NO_TRANSLATIONS = new Dense(0, CHART_SIZE);

/** Numbers that decide a grasp, each on a scale where 1 is a large change. */
function featuresOf(
  { model, grasps }: Evaluation,
  { gripper, protocol }: Setup,
  grasp: number,
  uniforms: readonly number[],
) {
  const { world, hand, force, object: body } = model.attempt(model.draw(uniforms), grasps[grasp]);
  const [object, nominal] = [world.bodies[body], model.nominal[body]];
  const intended = composePoses(invertPose(nominal), grasps[grasp]);
  const start = composePoses(invertPose(intended), composePoses(invertPose(object), hand));
  const pads = transformPoint(start, [0, 0, protocol.approach + gripper.padDistance]);
  const friction =
    (object.friction ?? 1) * (world.bodies[world.bodies.length - 1].friction ?? object.friction ?? 1);
  return [
    ...scale(times(pads, IMPORTANCE), 1 / gripper.pad.length),
    ...toRotationVector(start.orientation),
    Math.log((Math.sqrt(friction + 1e-6) * force) / object.mass),
    ...scale(subtract(object.centerOfMass, nominal.centerOfMass), 1 / gripper.pad.length),
  ];
}

function axesFor(evaluation: Evaluation, setup: Setup, grasp: number): Dense {
  const medians = evaluation.model.variates.map(() => 0.5);
  const [above, below] = [1, -1].map((z) =>
    medians.map((_, k) => featuresOf(evaluation, setup, grasp, medians.with(k, normalCdf(z)))),
  );
  const features = (above[0] ?? []).map((_, i) => medians.map((_, k) => above[k][i] - below[k][i]));
  return Dense.of(extendBasis([], [...features, ...diagonalRows(medians.map(() => 1e-6))]), medians.length);
}

async function estimateGrasp(
  evaluation: Evaluation,
  setup: Setup,
  grasp: number,
  resolution: number,
): Promise<GraspEstimate> {
  const active = axesFor(evaluation, setup, grasp);
  const object = objectOf(setup, evaluation.grasps[grasp]);
  const topology: Topology = { contact: 'implicit', bodies: [setup.bodies[object]] };
  let [samples, failed] = [0, 0];
  const trials = new Map<Node['rollout'], GraspTrial>();
  const rollOut: RollOut = async (levels) => {
    const points = Dense.of(levels.map((node) => node.map(normalQuantile)));
    const normals = points.times(active).toRows();
    const nodes: Node[] = [];
    await evaluation.run(
      levels.length,
      (i) => ({ grasp, uniforms: normals[i].map(normalCdf) }),
      (trial, i) => {
        const { outcome, inHand } = trial;
        const states = Float64Array.from(stateAtRest(outcome === 'held' ? inHand : ORIGIN));
        const [point, histories] = [points.row(i), [outcome ? `${outcome} ${succeeded(trial)}` : FAILED]];
        const rollout = { ...trial, states };
        trials.set(rollout, trial);
        nodes.push({
          weight: 0,
          levels: levels[i],
          point,
          scores: point,
          rollout,
          histories,
          touched: [],
        });
        samples++;
        failed += Number(!outcome);
      },
    );
    return nodes;
  };

  const size = active.rows === 0 ? 1 : Math.max(resolution, LANES * Math.ceil((active.rows + 2) / LANES));
  const nodes = await placeNodes(topology, { active, encounters: [] }, size, rollOut);
  const having = (test: (trial: GraspTrial) => boolean): Node[] =>
    nodes.filter(({ rollout }) => {
      const trial = trials.get(rollout);
      return trial && test(trial);
    });
  const weightOf = (some: readonly Node[]): number => Math.min(1, sum(some.map(({ weight }) => weight)));
  const [won, lost] = [having(succeeded), having(({ outcome }) => !outcome)].map(weightOf);
  const amongValid = (weight: number): number => (failed === samples ? 0 : Math.min(1, weight / (1 - lost)));
  const held = having(({ outcome }) => outcome === 'held');
  const distribution =
    weightOf(held) > 0 ? fitMixture(NodeSet.of(held), topology, NO_TRANSLATIONS) : undefined;
  const handling = new HandlingStatistics();
  for (const { rollout, weight } of nodes) {
    const trial = trials.get(rollout);
    if (trial) handling.add(trial, weight);
  }
  const handled = handling.summarize();
  return {
    probability: amongValid(won),
    // Probes of the boundary are placed adaptively, so they do not count as independent trials.
    interval: [wilson(won, nodes.length)[0], wilson(Math.min(1, won + lost), nodes.length)[1]],
    samples,
    failed,
    outcomes: byOutcome(
      (wanted) => amongValid(weightOf(having(({ outcome }) => outcome === wanted))),
      !handled.unmet,
    ),
    inHand: inHandOf(sceneMoments(['object'], distribution).bodies.object),
    ...handled,
    examples: {},
  };
}

export async function rankByMixture(
  evaluation: Evaluation,
  setup: Setup,
  resolution = DEFAULT_RESOLUTION,
): Promise<Ranking> {
  const { grasps } = evaluation;
  evaluation.expected += 2 * resolution * grasps.length;
  const estimates: GraspEstimate[] = [];
  let next = 0;
  async function work(): Promise<void> {
    for (let grasp = next++; grasp < grasps.length; grasp = next++)
      estimates[grasp] = await estimateGrasp(evaluation, setup, grasp, resolution);
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, work));
  return { estimates, order: orderOf(estimates), warnings: [] };
}

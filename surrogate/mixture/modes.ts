/** Groups nodes into modes, and fits Gaussians to them. */

import { CHART_SIZE, deviationsInChart, fromChart } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import { type Coordinates, inner } from '../../engine/math/gaussians.ts';
import {
  centered,
  crossMoments,
  linearPart,
  meanCovariance,
  secondMoments,
} from '../../engine/math/regression.ts';
import { STATE_OFFSETS } from '../../engine/state.ts';
import { STATE_SIZE, type Topology } from '../../engine/world.ts';
import type { StateDistribution, StateGaussian } from '../surrogate.ts';
import { FAILED, freeBodiesOf, NEGLIGIBLE_SPREAD, type NodeSet } from './nodes.ts';

const POWER_ITERATIONS = 4;

/**
 * If a linear map of the normal inputs explains this share of the variance, the outcome is Gaussian, even if its few
 * nodes seem to cluster.
 */
const LINEAR_SHARE = 0.99;

/** Of the free bodies, on a scale where a body's size counts as one radian. A quaternion moves by half the angle. */
function posesOf({ states }: NodeSet, topology: Topology): Dense {
  const bodies = freeBodiesOf(topology);
  const poses = new Dense(states.rows, 7 * bodies.length);
  let next = 0;
  for (let node = 0; node < states.rows; node++)
    for (const { index, size } of bodies) {
      const [position, orientation] = [index * STATE_SIZE, index * STATE_SIZE + STATE_OFFSETS.orientation];
      let agreement = 0;
      for (let i = orientation; i < orientation + 4; i++) agreement += states.at(node, i) * states.at(0, i);
      for (let i = position; i < position + 3; i++) poses.data[next++] = states.at(node, i) / size;
      for (let i = orientation; i < orientation + 4; i++)
        poses.data[next++] = (agreement < 0 ? -2 : 2) * states.at(node, i);
    }
  return poses;
}

/** A column of how far each offset lies along their principal axis. */
function principalScores(offsets: Dense, shares: Coordinates): Dense {
  let farthest = 0;
  for (let node = 1; node < offsets.rows; node++)
    if (offsets.squaredDistance(node, 0) > offsets.squaredDistance(farthest, 0)) farthest = node;
  const axis = offsets.pickRows([farthest]).transposed();
  for (let iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
    const { data } = crossMoments(offsets.times(axis), offsets, shares);
    const length = Math.sqrt(inner(data, data)) || 1;
    for (let i = 0; i < data.length; i++) axis.data[i] = data[i] / length;
  }
  return offsets.times(axis);
}

/**
 * Splits nodes with one history into two clusters, as when a body may or may not tip over. It takes the best threshold
 * along the poses' principal axis (Otsu's criterion), if that explains more than `minShare` of the variance along it. A
 * threshold explains 64% of a Gaussian's variance, 75% of a uniform's, and all of two points'.
 */
function bisect(nodeSet: NodeSet, topology: Topology, minShare: number): number[][] | undefined {
  const { shares, points } = nodeSet;
  const varianceOf = (column: Dense): number => secondMoments(column, shares).at(0, 0);
  const scores = principalScores(centered(posesOf(nodeSet, topology), shares).offsets, shares);
  const variance = varianceOf(scores);
  if (variance < NEGLIGIBLE_SPREAD ** 2) return undefined;

  const { data } = scores;
  const nodes = shares.map((_, i) => i);
  const order = nodes.toSorted((a, b) => data[a] - data[b]);
  let [best, threshold] = [minShare * variance, Number.NaN];
  for (let cut = 1, share = 0, moment = 0; cut < order.length; cut++) {
    const last = order[cut - 1];
    share += shares[last];
    moment += shares[last] * data[last];
    const explained = moment ** 2 / (share * (1 - share));
    // Half-way between the two sides' means.
    if (share < 1 - 1e-9 && explained > best)
      [best, threshold] = [explained, (moment / share - moment / (1 - share)) / 2];
  }
  if (Number.isNaN(threshold) || varianceOf(linearPart(points, scores, shares)) > LINEAR_SHARE * variance)
    return undefined;
  return [nodes.filter((i) => data[i] < threshold), nodes.filter((i) => data[i] >= threshold)];
}

/** The share of the variance that a split must explain to justify more nodes, and to justify two Gaussians. */
const EXPLAINED = { refine: 0.9, component: 0.72 };

/** A history has up to four Gaussians, and fewer nodes than this stay together. */
const [MAX_CUTS, MIN_NODES_TO_CUT] = [2, 8];

/** For each node, the number of its mode: by history or, if all have the same, by a clear gap among their poses. */
export function modesOf(nodeSet: NodeSet, topology: Topology): number[] {
  let groups = nodeSet.byHistory();
  if (groups.length === 1 && nodeSet.histories[0] !== FAILED)
    groups = bisect(nodeSet, topology, EXPLAINED.refine) ?? groups;
  const modes = nodeSet.histories.map(() => 0);
  for (const [mode, group] of groups.entries()) for (const i of group) modes[i] = mode;
  return modes;
}

/** Nodes that are Gaussians are merged by the law of total variance. */
function gaussianOf(nodeSet: NodeSet, translated: Dense): StateGaussian {
  const { shares, spreads } = nodeSet;
  const { origin, coordinates, mean, covariance } = nodeSet.scatter;
  const between = covariance.plus(translated);
  const within = spreads && meanCovariance(deviationsInChart(spreads, coordinates), shares);
  return {
    mean: origin.map((body, i) => fromChart(body, mean, i * CHART_SIZE)),
    covariance: (within ? between.plus(within) : between).toRows(),
  };
}

function clustersIn(nodeSet: NodeSet, topology: Topology, cuts = MAX_CUTS): NodeSet[] {
  // Nodes that are Gaussians are merged unless there is a clear gap between them.
  const minShare = EXPLAINED[nodeSet.spreads ? 'refine' : 'component'];
  const sides = cuts > 0 && nodeSet.size >= MIN_NODES_TO_CUT && bisect(nodeSet, topology, minShare);
  return sides ? sides.flatMap((side) => clustersIn(nodeSet.pick(side), topology, cuts - 1)) : [nodeSet];
}

/** The mixture, and its overall Gaussian, for nodes that did not fail. */
export function fitMixture(nodeSet: NodeSet, topology: Topology, translations: Dense): StateDistribution {
  const translated = secondMoments(translations);
  const whole = gaussianOf(nodeSet, translated);
  const components = nodeSet
    .byHistory()
    .flatMap((group) => clustersIn(nodeSet.pick(group), topology))
    .map((cluster) => ({
      weight: cluster.weight / nodeSet.weight,
      ...(cluster === nodeSet ? whole : gaussianOf(cluster, translated)),
    }));
  return { ...whole, components: components.sort((a, b) => b.weight - a.weight) };
}

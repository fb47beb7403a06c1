/** What `mixture` and `analytic` share around their nodes: how many there are, and the prediction that they make. */

import type { WeightedState } from '../../engine/chart.ts';
import { InputError } from '../../engine/errors.ts';
import { LANES } from '../../engine/kernel/ir.ts';
import { LIMITS } from '../../engine/limits.ts';
import type { Model } from '../../engine/model.ts';
import type { SurrogateMethod, Trust } from '../../engine/outcome.ts';
import { recordedSteps, STATE_SIZE } from '../../engine/world.ts';
import type { EventEstimate, Prediction, Query } from '../surrogate.ts';
import type { Axes } from './axes.ts';
import { TAIL_PROBE_WEIGHT } from './cubature.ts';
import { fitMixture } from './modes.ts';
import type { Node, NodeSet } from './nodes.ts';
import { byQuantity, trustIn, trustInEvent } from './trust.ts';

/** Of nodes for each active axis. */
const PER_AXIS = { min: 2, standard: 3 };

/** The most numbers in the lattice's trajectories, which are all held at once. */
const MAX_RECORDED = 2 ** 25;

/** Below this the result is no closer than a dozen random samples would be. */
const LOW_TRUST = 0.75;

export function checkVariates({ variates }: Model, method: SurrogateMethod): void {
  if (variates.length <= LIMITS.mixtureVariates) return;
  throw new InputError({
    field: 'options.method',
    problem: `${method} takes up to ${LIMITS.mixtureVariates} uncertain numbers, and this scene has ${variates.length}`,
    remedy: 'Use the method sample, whose cost does not grow with their number',
  });
}

/** `recorded` is how many numbers a node keeps of each body at each recorded time. */
export function latticeSize(
  { model, schedule, resolution }: Query,
  { active }: Axes,
  byDefault: number,
  recorded = STATE_SIZE,
): number {
  if (active.rows === 0) return 1;
  const standard = Math.max(byDefault, LANES * Math.ceil((PER_AXIS.standard * active.rows) / LANES));
  const size = Math.max(resolution ?? standard, PER_AXIS.min * active.rows);
  if (size * recordedSteps(schedule).length * model.bodies.length * recorded <= MAX_RECORDED) return size;
  throw new InputError({
    field: schedule.every === undefined ? 'options.resolution' : 'options.every',
    problem: `the trajectories of ${size} nodes are too long to hold`,
    remedy: 'Record fewer times, or give a lower resolution',
  });
}

function warningsOf({ resolution }: Query, size: number, { trust, trustByQuantity }: Trust): string[] {
  const warnings: string[] = [];
  if (resolution !== undefined && size > resolution)
    warnings.push(`The resolution was raised to ${size}, the least that carries this scene's covariance.`);
  const lowTrust = Object.entries(trustByQuantity).flatMap(([name, own]) => (own < LOW_TRUST ? name : []));
  if (trust < LOW_TRUST)
    warnings.push(
      `Trust is ${trust.toFixed(2)}, for ${lowTrust.join(', ') || 'events'}: the outcome changes too erratically or too rarely with the inputs for a resolution of ${size}. Raise that, or use the method sample.`,
    );
  return warnings;
}

export interface Cubature {
  readonly axes: Axes;
  /** Of the lattice. */
  readonly size: number;
  /** Those that have a weight, and those with the probes that found nothing new. */
  readonly nodes: readonly Node[];
  readonly allNodes: readonly Node[];
  /** By recorded time: the valid nodes, corrected. */
  readonly nodeSets: readonly NodeSet[];
  readonly events: readonly EventEstimate[];
  /** Where the worlds that gave the events ended. */
  readonly finalStates: readonly WeightedState[];
}

/** Worlds that are not nodes check the fit: those of the events at the end, and else the probes. */
export function predictionOf(cubature: Cubature, query: Query): Omit<Prediction, 'rollouts'> {
  const { axes, size, nodes, allNodes, nodeSets, events, finalStates } = cubature;
  const { model } = query;
  const allFailed = nodeSets[0].size === 0;
  const distributions = nodeSets.map((nodeSet) =>
    allFailed ? undefined : fitMixture(nodeSet, model, axes.translations),
  );

  const used = new Set(nodes.map(({ rollout }) => rollout));
  const unused = allNodes.filter(({ rollout }) => rollout.status === 'ok' && !used.has(rollout));
  const width = model.bodies.length * STATE_SIZE;
  const trusts = distributions.map((distribution, stop): Trust => {
    const isEnd = stop === distributions.length - 1;
    const probes = unused.map(({ rollout: { states } }) => ({
      weight: TAIL_PROBE_WEIGHT,
      state: states.subarray(stop * width, (stop + 1) * width),
    }));
    const checks = { sample: isEnd ? finalStates : [], probes };
    const trustByQuantity = distribution
      ? trustIn(nodeSets[stop], distribution, checks, query)
      : byQuantity(() => 0);
    const trust = Math.min(...Object.values(trustByQuantity), ...(isEnd ? events.map(trustInEvent) : []));
    return { trust, trustByQuantity };
  });
  return {
    distributions,
    trusts,
    events,
    warnings: allFailed ? [] : warningsOf(query, size, trusts[trusts.length - 1]),
  };
}

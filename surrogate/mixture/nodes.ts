/** The nodes of the cubature: rollouts at chosen points of the inputs, each with its history of contacts. */

import { groupsOf } from '../../engine/groups.ts';
import type { Backend } from '../../engine/kernel/backend.ts';
import { type Contents, encodeRows } from '../../engine/kernel/binding.ts';
import { float, worldArray } from '../../engine/kernel/index.ts';
import { LANES } from '../../engine/kernel/ir.ts';
import { LIMITS } from '../../engine/limits.ts';
import { Dense, zeros } from '../../engine/math/dense.ts';
import type { Coordinates } from '../../engine/math/gaussians.ts';
import { normalCdf, normalQuantile } from '../../engine/math/normal.ts';
import type { Rows } from '../../engine/math/symmetric.ts';
import type { Model, Values } from '../../engine/model.ts';
import { type Observer, observedBy } from '../../engine/physics/rigid/controller.ts';
import type { Simulated } from '../../engine/simulation/batch.ts';
import { rolloutOf } from '../../engine/simulation/rollouts.ts';
import { Simulator } from '../../engine/simulation/simulator.ts';
import { type Rollout, STATE_SIZE, type Topology, type World } from '../../engine/world.ts';
import type { Query } from '../surrogate.ts';
import { variatesOf } from '../variates.ts';
import { type Scatter, scatterOf } from './scatter.ts';

/** By body: the least and the greatest index of the bodies that it has touched. */
const partners = worldArray('partners', { min: float, max: float });
const NO_PARTNERS = { min: LIMITS.bodies, max: -1 };

export const PARTNER_OBSERVER: Observer = {
  record: partners,
  onContact({ first, second }) {
    for (const [body, other] of [
      [first, second],
      [second, first],
    ]) {
      const { min, max } = partners.get(body);
      partners.set(body, { min: min.min(other.toFloat()), max: max.max(other.toFloat()) });
    }
  },
};

/** A point of the inputs, its weight in the cubature, and its rollout. */
export interface Node {
  readonly weight: number;
  /** Along each active axis: the quantile level, and the standard normal at that level. */
  readonly levels: Coordinates;
  readonly point: Float64Array;
  /** The point as z-scores of the parameters. These differ from `point` where a distribution is not normal. */
  readonly scores: Float64Array;
  readonly rollout: Rollout;
  /** By recorded time: a key that is equal for nodes in which the same bodies have touched. */
  readonly histories: readonly string[];
  /** By body, at the end: the least and the greatest index of the bodies that it has touched, or −1 for the latter. */
  readonly touched: readonly { readonly min: number; readonly max: number }[];
  /** Of a node that is a Gaussian, by recorded time: rows c with Σ c cᵀ its covariance, in the coordinates of engine/chart.ts. */
  readonly spreads?: readonly Dense[];
}

/** The history of a node whose rollout has no valid outcome. */
export const FAILED = 'failed';

/** The nodes have no weight yet. */
export type RollOut = (levels: Rows) => Promise<Node[]>;

export const openNodeSimulator = (topology: Topology, backend: Backend): Promise<Simulator> =>
  Simulator.open(topology, backend, { controller: observedBy(PARTNER_OBSERVER) });

/** One for each thread, each a whole number of lanes. */
function batchesOf<Item>(items: readonly Item[], { backend, concurrency }: Simulator): Item[][] {
  const parts = backend === 'cpu' ? concurrency : 1;
  const size = LANES * Math.ceil(items.length / parts / LANES);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) =>
    items.slice(i * size, (i + 1) * size),
  );
}

export async function runWorlds(
  simulator: Simulator,
  { model, schedule, signal }: Query,
  worlds: readonly World[],
  further: readonly Contents[] = [],
): Promise<Simulated[]> {
  const contents = [
    ...further,
    encodeRows(
      partners,
      model.bodies.map(() => NO_PARTNERS),
    ),
  ];
  const initial = (await simulator.initialize(worlds, schedule)).map((world) => ({ ...world, contents }));
  const batches = batchesOf(initial, simulator);
  const done = await Promise.all(batches.map((batch) => simulator.simulate(batch, schedule, signal)));
  return done.reduce((all, part) => all.concat(part), []);
}

/** The parameters at points along some axes, and those points as z-scores of the parameters. */
export function drawAt(model: Model, points: Dense, axes: Dense): { values: Values[]; scores: Dense } {
  const variates = variatesOf(model);
  const standardized = points.times(axes);
  const values = standardized.toRows().map((normals) => model.draw(normals.map(normalCdf)));
  if (variates.every(({ score }) => !score)) return { values, scores: points };
  for (const [k, { score }] of variates.entries())
    if (score) for (const [node, own] of values.entries()) standardized.set(node, k, score(own));
  return { values, scores: standardized.times(axes.transposed()) };
}

/** What a node knows once its world has been simulated. */
export function outcomeOf(simulated: Simulated): Pick<Node, 'rollout' | 'histories' | 'touched'> {
  const { initial, outputs } = simulated;
  const rollout = rolloutOf(
    simulated,
    undefined,
    zeros(outputs.stops.length * initial.world.bodies.length * STATE_SIZE),
  );
  const histories: string[] = [];
  let touched: Node['touched'] = [];
  for (let stop = 0; stop <= outputs.lastStop; stop++) {
    touched = outputs.byBody(partners, stop);
    const history = touched.reduce((text, { min, max }) => text + String.fromCharCode(min, max), '');
    histories.push(rollout.status === 'ok' ? history : FAILED);
  }
  return { rollout, histories, touched };
}

export const pointsAt = (levels: Rows): Dense => Dense.of(levels.map((node) => node.map(normalQuantile)));

/** `axes` has a row for each active axis. */
export function nodeRollOut(simulator: Simulator, query: Query, axes: Dense): RollOut {
  const { model } = query;
  return async (levels) => {
    const points = pointsAt(levels);
    const { values, scores } = drawAt(model, points, axes);
    const worlds = values.map((own) => model.world(own));
    return (await runWorlds(simulator, query, worlds)).map((simulated, i) => ({
      weight: 0,
      levels: levels[i],
      point: points.row(i),
      scores: scores.row(i),
      ...outcomeOf(simulated),
    }));
  };
}

/** With fewer nodes than this for each history on average, as in a pile, histories do not identify modes. */
const MIN_NODES_PER_HISTORY = 4;

/** Nodes at one recorded time. Each matrix has a row for each node. */
export class NodeSet {
  /** Of all its nodes together, as a share of the whole distribution. */
  readonly weight: number;
  /** The nodes' weights, scaled to a sum of 1. */
  readonly shares: Coordinates;

  private constructor(
    private readonly weights: Coordinates,
    readonly histories: readonly string[],
    readonly points: Dense,
    readonly scores: Dense,
    readonly states: Dense,
    /** Of nodes that are Gaussians: their spreads, one under another. */
    readonly spreads: Dense | undefined,
    private knownScatter?: Scatter,
  ) {
    this.weight = weights.reduce((sum, weight) => sum + weight, 0);
    this.shares = weights.map((weight) => weight / this.weight);
  }

  /** At the end, unless another recorded time is given. */
  static of(nodes: readonly Node[], stop = nodes[0].histories.length - 1): NodeSet {
    const states = new Dense(nodes.length, nodes[0].rollout.states.length / nodes[0].histories.length);
    for (let node = 0; node < states.rows; node++)
      for (let i = 0; i < states.columns; i++)
        states.set(node, i, nodes[node].rollout.states[stop * states.columns + i]);
    return new NodeSet(
      nodes.map(({ weight }) => weight),
      nodes.map(({ histories }) => histories[stop]),
      Dense.of(nodes.map(({ point }) => point)),
      Dense.of(nodes.map(({ scores }) => scores)),
      states,
      nodes[0].spreads && Dense.stacked(nodes.map(({ spreads = [] }) => spreads[stop])),
    );
  }

  get size(): number {
    return this.weights.length;
  }

  get scatter(): Scatter {
    this.knownScatter ??= scatterOf(this.states, this.shares);
    return this.knownScatter;
  }

  /** The subset with these indices, which must be ascending. */
  pick(indices: readonly number[]): NodeSet {
    if (indices.length === this.size) return this;
    return new NodeSet(
      indices.map((i) => this.weights[i]),
      indices.map((i) => this.histories[i]),
      this.points.pickRows(indices),
      this.scores.pickRows(indices),
      this.states.pickRows(indices),
      this.spreads?.pickRows(indices, this.spreads.rows / this.size),
    );
  }

  movedTo(scores: Dense, states: Dense): NodeSet {
    return new NodeSet(this.weights, this.histories, this.points, scores, states, this.spreads);
  }

  withSpreads(spreads: Dense): NodeSet {
    const { weights, histories, points, scores, states, knownScatter } = this;
    return new NodeSet(weights, histories, points, scores, states, spreads, knownScatter);
  }

  validIndices(): number[] {
    return this.histories.map((_, i) => i).filter((i) => this.histories[i] !== FAILED);
  }

  /** The indices of the nodes that share a history. Failed nodes are never with valid ones. */
  byHistory(): number[][] {
    const groups = groupsOf(this.histories.keys(), (node) => this.histories[node]);
    const isInformative = groups.length <= Math.max(2, this.size / MIN_NODES_PER_HISTORY);
    return isInformative
      ? groups
      : groupsOf(this.histories.keys(), (node) => this.histories[node] === FAILED);
  }
}

/** A spread below this share of a body's size, or below this many radians, is ignored. */
export const NEGLIGIBLE_SPREAD = 1e-3;

export const freeBodiesOf = ({ bodies }: Topology): { index: number; size: number }[] =>
  bodies
    .map(({ collider }, index) => ({ index, size: 2 * collider.radius }))
    .filter(({ index }) => bodies[index].motion === 'free');

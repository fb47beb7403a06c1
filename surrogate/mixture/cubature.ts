/**
 * Chooses the nodes and weights of the cubature, given any way of rolling nodes out.
 *
 * It starts from a lattice, and probes the tails for rare outcomes. If there are several modes it splits the strata
 * where the outcome changes most, and then locates the boundary between the modes. Both are needed: stratification
 * gives the better moments, and the boundary the better weights of the modes. Shifts of the whole scene have no say, so they
 * change nothing but the covariance of position.
 */

import { LANES } from '../../engine/kernel/ir.ts';
import { zeros } from '../../engine/math/dense.ts';
import type { Topology } from '../../engine/world.ts';
import type { Axes } from './axes.ts';
import { GOLDEN, LEADING_AXES, latticeOf, sequenceAlong } from './lattice.ts';
import { modesOf } from './modes.ts';
import { FAILED, type Node, NodeSet, type RollOut } from './nodes.ts';
import { momentFeaturesOf, OUTLIER_SIGMAS, whitenedPositions } from './trust.ts';

/** The probability beyond three standard deviations. */
const TAIL = 0.00135;
/**
 * The weight of an outcome that only a tail probe finds: the geometric mean of `TAIL` and the 2% beyond the lattice.
 */
export const TAIL_PROBE_WEIGHT = 0.005;
const PROBED_AXES = 2;

const historyOf = ({ histories }: Node): string => histories[histories.length - 1];

/** Whether a probe ends far outside the lattice's spread of positions. */
function isOutlier(node: Node, lattice: readonly Node[], topology: Topology): boolean {
  const positions = whitenedPositions(NodeSet.of([...lattice, node]), topology);
  return positions.row(lattice.length).some((coordinate) => Math.abs(coordinate) > OUTLIER_SIGMAS);
}

/**
 * The lattice reaches about two standard deviations. This probes at three for a rarer hit, or a body that tips over. It
 * returns the probes with another history or an outlying position, along the first axis that has any.
 */
async function probeTails(
  lattice: readonly Node[],
  topology: Topology,
  { encounters }: Pick<Axes, 'encounters'>,
  rollOut: RollOut,
): Promise<Node[]> {
  const [first] = lattice;
  const hasMet = (a: number, b: number): boolean => b === first.touched[a].min || b === first.touched[a].max;
  const isAllMet = encounters.every(([a, b]) => hasMet(a, b) || hasMet(b, a));
  const isSupported = encounters.some((pair) => pair.some((body) => topology.bodies[body].motion !== 'free'));
  if ((isAllMet && !isSupported) || lattice.some((node) => historyOf(node) !== historyOf(first))) return [];
  const levels = first.levels
    .slice(0, PROBED_AXES)
    .flatMap((_, axis) =>
      [TAIL, 1 - TAIL].map((level) => first.levels.map((_, k) => (k === axis ? level : 0.5))),
    );
  const mayTip = isSupported && historyOf(first) !== FAILED;
  const discoveries = (await rollOut(levels)).filter(
    (node) => historyOf(node) !== historyOf(first) || (mayTip && isOutlier(node, lattice, topology)),
  );
  const axisOf = ({ levels }: Node): number => levels.findIndex((level) => level !== 0.5);
  return discoveries.filter((node) => axisOf(node) === axisOf(discoveries[0]));
}

/** Distances in moment features: for a change of mode, and a floor for gaps that show no change. */
const ROUGHNESS = { mode: 1, unseen: 0.3 };

/** The axes are already ordered by likely importance, so a later one must separate the modes better by this factor. */
const AXIS_PENALTY = 1.3;

const CANDIDATES = 16;
/** How many strata to either side count in a new node's discrepancy. */
const NEIGHBOURS = 6;
/** Of the two other leading axes, in the discrepancy that is minimised to position a new node along them. */
const DISCREPANCY_WEIGHTS = [6, 2];

/** The nodes in order along an axis, each weighted by its stratum, which reaches half-way to its neighbours. */
function stratify(axis: number, nodes: readonly Node[]): Node[] {
  const sorted = nodes.toSorted((a, b) => a.levels[axis] - b.levels[axis]);
  const boundBelow = (i: number): number =>
    i === 0 ? 0 : i === sorted.length ? 1 : (sorted[i - 1].levels[axis] + sorted[i].levels[axis]) / 2;
  return sorted.map((node, i) => ({ ...node, weight: boundBelow(i + 1) - boundBelow(i) }));
}

/** The leading axes, starting with the one along which the mode changes least often. */
function separatingAxes(nodes: readonly Node[], modes: readonly number[]): number[] {
  const changes = nodes[0].levels.slice(0, LEADING_AXES).map((_, axis) => {
    const order = nodes.map((_, i) => i).sort((a, b) => nodes[a].levels[axis] - nodes[b].levels[axis]);
    const count = order.filter((node, i) => i > 0 && modes[node] !== modes[order[i - 1]]).length;
    return count * AXIS_PENALTY ** axis;
  });
  const best = changes.indexOf(Math.min(...changes));
  return [best, ...[...changes.keys()].filter((axis) => axis !== best)];
}

interface Gap {
  /** Of the node above it. */
  readonly index: number;
  /** Where a new node would go. */
  readonly level: number;
  /** Its contribution to the standard error of the moment features. */
  readonly error: number;
}

/** The squared change from each node to the next. */
function stepsBetween(strata: readonly Node[], topology: Topology): number[] {
  const nodeSet = NodeSet.of(strata);
  const modes = modesOf(nodeSet, topology);
  const steps = modes.slice(1).map((mode, i) => (mode === modes[i] ? 0 : ROUGHNESS.mode ** 2));
  const valid = nodeSet.validIndices();
  const features = momentFeaturesOf(whitenedPositions(nodeSet.pick(valid), topology));
  for (let i = 1; i < valid.length; i++) steps[valid[i] - 1] += features.squaredDistance(i - 1, i);
  return steps;
}

function gapsIn(levels: readonly number[], steps: readonly number[]): Gap[] {
  return [...levels, 1].map((high, index) => {
    const low = index === 0 ? 0 : levels[index - 1];
    const near = steps.slice(Math.max(0, index - 2), index + 1);
    const variance = near.reduce((sum, step) => sum + step, 0) / (2 * near.length);
    // A tail has a node on one side only, which is as bad as a gap twice as wide. Its new node goes far out.
    const share = index === 0 ? 1 / 3 : index === levels.length ? 2 / 3 : 1 / 2;
    const width = (share === 1 / 2 ? 1 : 2) * (high - low);
    return {
      index,
      level: low + share * (high - low),
      error: width * Math.sqrt(variance + ROUGHNESS.unseen ** 2),
    };
  });
}

/** The second Bernoulli polynomial: the kernel whose sum over pairs of points is their periodic discrepancy. */
const bernoulli = (x: number): number => x * x - x + 1 / 6;

/** The levels in a gap that, along the other axes, are farthest from those of the nodes nearby. */
function levelsIn(
  { index, level }: Gap,
  strata: readonly Node[],
  axes: readonly number[],
  first: number,
): number[] {
  const others = axes.slice(1);
  let [best, lowest] = [first, Infinity];
  for (let candidate = first; candidate < first + CANDIDATES; candidate++) {
    const own = others.map((axis) => sequenceAlong(axis)(candidate));
    let discrepancy = 0;
    for (let i = Math.max(0, index - NEIGHBOURS); i < Math.min(strata.length, index + NEIGHBOURS); i++) {
      let product = 1 - Math.abs(i + 0.5 - index) / NEIGHBOURS;
      for (let k = 0; k < own.length; k++)
        product *= 1 + DISCREPANCY_WEIGHTS[k] * bernoulli(Math.abs(own[k] - strata[i].levels[others[k]]));
      discrepancy += product;
    }
    if (discrepancy < lowest) [best, lowest] = [candidate, discrepancy];
  }
  return strata[0].levels.map((_, axis) => (axis === axes[0] ? level : sequenceAlong(axis)(best)));
}

/** How many rounds of further nodes split the strata, and how many locate the boundary between modes. */
export interface Rounds {
  readonly split: number;
  readonly boundary: number;
}

const ROUNDS: Rounds = { split: 3, boundary: 4 };

/** What the stages of refinement share. */
export interface Refinement {
  readonly topology: Topology;
  /** From `separatingAxes`. */
  readonly axes: readonly number[];
  /** How many nodes to add at a time. */
  readonly batch: number;
  readonly rounds: Rounds;
  readonly rollOut: RollOut;
}

/** Adds nodes in the gaps with the largest error: the wide ones, over which the outcome changes most. */
async function splitStrata(nodes: readonly Node[], refinement: Refinement): Promise<Node[]> {
  const { topology, axes, batch, rounds, rollOut } = refinement;
  let strata = stratify(axes[0], nodes);
  for (let round = 0; round < rounds.split; round++) {
    const gaps = gapsIn(
      strata.map(({ levels }) => levels[axes[0]]),
      stepsBetween(strata, topology),
    );
    const worst = gaps.sort((a, b) => b.error - a.error).slice(0, batch);
    const added = worst.map((gap, i) => levelsIn(gap, strata, axes, CANDIDATES * (round * batch + i)));
    strata = stratify(axes[0], [...strata, ...(await rollOut(added))]);
  }
  return strata;
}

const CELLS = { perNode: 12, max: 8192 };

/** Along the first axis cells are uniform in the arcsine of the level, so that they resolve a rare mode in a tail. */
const arcsineOf = (level: number): number => Math.asin(2 * level - 1) / 2;
const levelAt = (across: number): number => (1 + Math.sin(2 * across)) / 2;

/**
 * A fine grid over the two axes that best separate the modes, on which the nodes vote. Its arrays are indexed by cell.
 */
class BoundaryGrid {
  private readonly across: Float64Array;
  private readonly along: Float64Array;
  private readonly weights: Float64Array;
  /** The squared distance to the nearest node. */
  private readonly clearance: Float64Array;
  /** By mode: the inverse sixth powers of the distances (Shepard's weights), summed over the mode's nodes. */
  private votes: Float64Array[] = [];
  private votedModes: readonly number[] = [];

  constructor(
    private readonly size: number,
    private readonly axes: readonly number[],
  ) {
    [this.across, this.along, this.weights] = [zeros(size), zeros(size), zeros(size)];
    this.clearance = zeros(size).fill(Infinity);
    const width = Math.PI / 2 / size;
    for (let cell = 0; cell < size; cell++) {
      this.across[cell] = (cell + 0.5) * width - Math.PI / 4;
      this.along[cell] = axes.length > 1 ? ((cell + 0.5) * GOLDEN) % 1 : 0;
      this.weights[cell] = Math.cos(2 * this.across[cell]) * Math.sin(width);
    }
  }

  /** `nodes` extends the list of the last call, whose votes are kept unless their modes have changed. */
  addVotes(nodes: readonly Node[], modes: readonly number[]): void {
    if (this.votedModes.some((mode, i) => mode !== modes[i])) [this.votes, this.votedModes] = [[], []];
    for (let i = this.votedModes.length; i < nodes.length; i++) {
      while (this.votes.length <= modes[i]) this.votes.push(zeros(this.size));
      const [level, along = 0] = this.axes.map((axis) => nodes[i].levels[axis]);
      this.addPoint(arcsineOf(level), along, this.votes[modes[i]]);
    }
    this.votedModes = modes;
  }

  /** By mode. */
  shares(): number[] {
    const totals = this.totals();
    return this.votes.map((votes) => {
      let share = 0;
      for (let cell = 0; cell < this.size; cell++) share += (this.weights[cell] * votes[cell]) / totals[cell];
      return share;
    });
  }

  /** The levels, along the grid's axes, of the cells whose mode is most uncertain and that are far from all nodes. */
  mostUncertain(count: number): number[][] {
    const { size, clearance } = this;
    const totals = this.totals();
    const uncertainty = zeros(size);
    for (const votes of this.votes)
      for (let cell = 0; cell < size; cell++) {
        const share = votes[cell] / totals[cell];
        uncertainty[cell] += this.weights[cell] * share * (1 - share);
      }
    return Array.from({ length: count }, () => {
      let worst = 0;
      for (let cell = 1; cell < size; cell++)
        if (uncertainty[cell] * clearance[cell] > uncertainty[worst] * clearance[worst]) worst = cell;
      this.addPoint(this.across[worst], this.along[worst]);
      return [levelAt(this.across[worst]), this.along[worst]];
    });
  }

  private totals(): Float64Array {
    const totals = zeros(this.size);
    for (const votes of this.votes) for (let cell = 0; cell < this.size; cell++) totals[cell] += votes[cell];
    return totals;
  }

  private addPoint(across: number, along: number, votes?: Float64Array): void {
    for (let cell = 0; cell < this.size; cell++) {
      const squared = (this.across[cell] - across) ** 2 + (this.along[cell] - along) ** 2 + 1e-12;
      if (squared < this.clearance[cell]) this.clearance[cell] = squared;
      if (votes) votes[cell] += 1 / (squared * squared * squared);
    }
  }
}

/**
 * Reweights the modes by locating the boundary between them, since strata are exact only if it is perpendicular to
 * their axis. Probes go where the nearest nodes disagree. A probe becomes a node only if no stratum has its mode.
 */
async function weighModes(strata: readonly Node[], refinement: Refinement): Promise<Node[]> {
  const { topology, batch, rounds, rollOut } = refinement;
  const axes = refinement.axes.slice(0, 2);
  const grid = new BoundaryGrid(Math.min(CELLS.max, CELLS.perNode * strata.length), axes);
  const nodes = [...strata];
  let modes = modesOf(NodeSet.of(nodes), topology);
  grid.addVotes(nodes, modes);
  for (let round = 0; round < rounds.boundary; round++) {
    const levelsOf = (cell: readonly number[], i: number): number[] =>
      strata[0].levels.map((_, axis) => cell[axes.indexOf(axis)] ?? sequenceAlong(axis)(round * batch + i));
    nodes.push(...(await rollOut(grid.mostUncertain(batch).map(levelsOf))));
    modes = modesOf(NodeSet.of(nodes), topology);
    grid.addVotes(nodes, modes);
  }
  return grid.shares().flatMap((share, mode) => {
    const members = nodes.filter((_, i) => modes[i] === mode);
    const weight = members.reduce((sum, node) => sum + node.weight, 0);
    if (weight === 0) return members.map((node) => ({ ...node, weight: share / members.length }));
    return members
      .filter((node) => node.weight > 0)
      .map((node) => ({ ...node, weight: (node.weight * share) / weight }));
  });
}

/** The share of the lattice's size that each round of refinement adds. */
const ROUND_SHARE = 1 / 6;

/** `size` is that of the lattice. */
export async function placeNodes(
  topology: Topology,
  axes: Pick<Axes, 'active' | 'encounters'>,
  size: number,
  rollOut: RollOut,
  rounds = ROUNDS,
): Promise<Node[]> {
  const { active } = axes;
  const lattice = (await rollOut(latticeOf(size, active.rows))).map((node) => ({
    ...node,
    weight: 1 / size,
  }));
  if (active.rows === 0) return lattice;
  const nodes = [...lattice, ...(await probeTails(lattice, topology, axes, rollOut))];
  const modes = modesOf(NodeSet.of(nodes), topology);
  const hasModes = modes.some((mode) => mode !== 0);
  if (!hasModes && nodes.length === size) return lattice;
  const batch = LANES * Math.max(1, Math.round((ROUND_SHARE * size) / LANES));
  // With a single mode, separate the tail probes from the lattice.
  const parts = hasModes ? modes : nodes.map((_, node) => Number(node >= size));
  const refinement = { topology, axes: separatingAxes(nodes, parts), batch, rounds, rollOut };
  const strata = await splitStrata(nodes, refinement);
  return hasModes && rounds.boundary > 0 ? weighModes(strata, refinement) : strata;
}

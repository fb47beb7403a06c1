/** Two corrections of the nodes' outcomes: moment matching, and the exact motion of bodies in free flight. */

import { CHART_SIZE, QUANTITIES } from '../../engine/chart.ts';
import { Dense } from '../../engine/math/dense.ts';
import { linearTrend, whitened } from '../../engine/math/regression.ts';
import { add, distance, type Vector, vectorAt, ZERO } from '../../engine/math/vector.ts';
import { originOf } from '../../engine/physics/rigid/codec.ts';
import { STATE_OFFSETS } from '../../engine/state.ts';
import { recordedSteps, STATE_SIZE } from '../../engine/world.ts';
import type { Query } from '../surrogate.ts';
import { linearInputs } from '../variates.ts';
import type { Node, NodeSet } from './nodes.ts';

/** The ridge penalty, times the weight of the other modes. A mode with few, close nodes has an ill-determined trend. */
const RIDGE = 0.1;

/** In standard deviations. */
const MATCH_TOLERANCE = 1e-9;

/**
 * Restores the inputs' known mean and covariance, which splitting and non-normal distributions spoil, as control
 * variates would. Each node moves to its whitened position, and its outcome follows the linear trend of its mode.
 */
export function matchMoments(nodeSet: NodeSet): NodeSet {
  const targets = whitened(nodeSet.scores, nodeSet.shares);
  const moves = targets.plus(nodeSet.scores, -1);
  if (moves.data.every((move) => Math.abs(move) < MATCH_TOLERANCE)) return nodeSet;

  const changes = new Dense(nodeSet.size, nodeSet.states.columns);
  for (const group of nodeSet.byHistory()) {
    const { scores, states, shares, weight } = nodeSet.pick(group);
    const own = linearTrend(scores, states, shares, RIDGE * Math.max(0, 1 - weight))(moves.pickRows(group));
    for (let i = 0; i < group.length; i++) changes.addToRow(group[i], 1, own, i);
  }
  // A quaternion's parts cannot be moved along a line.
  for (let at = 0; at < changes.data.length; at += STATE_SIZE)
    changes.data.fill(0, at + STATE_OFFSETS.orientation, at + STATE_OFFSETS.velocity);
  return nodeSet.movedTo(targets, nodeSet.states.plus(changes));
}

/** The relative rounding error of one step in single precision. */
const ROUNDING = 2 ** -23;

/** Given the nodes at a recorded time as rolled out and as moment-matched, returns the latter with exact motions. */
export type Correction = (stop: number, raw: NodeSet, matched: NodeSet) => NodeSet;

/** A scene's motion to first order: its state at the mean inputs, and a row of chart coordinates for each active axis. */
export type LinearMotion = (stop: number, raw: NodeSet) => { center: ArrayLike<number>; slopes: Dense };

/**
 * Gives a body that no node has touched its exact motion. Differences between rollouts lose digits in single precision,
 * and derivatives do not, so those are used wherever the rollouts agree with them to rounding.
 */
export async function freeFlightCorrection(
  nodes: readonly Node[],
  { model, schedule }: Query,
  linearize: () => Promise<LinearMotion> | LinearMotion,
): Promise<Correction> {
  const untouched = model.bodies.flatMap(({ motion }, body) =>
    motion === 'free' && nodes.every(({ touched }) => touched[body].max < 0) ? [body] : [],
  );
  if (untouched.length === 0 || nodes.length === 1) return (_, __, matched) => matched;
  const motionAt = await linearize();
  const { mean } = linearInputs(model);
  const origin = originOf(model, mean);
  const steps = recordedSteps(schedule);

  return (stop, raw, matched) => {
    const { center: centers, slopes } = motionAt(stop, raw);
    const [rawOffsets, offsets] = [raw.scores.times(slopes), matched.scores.times(slopes)];
    const states = new Dense(raw.size, raw.states.columns, matched.states.data.slice());
    for (const body of untouched)
      for (const quantity of ['position', 'velocity'] as const) {
        const slot = body * STATE_SIZE + STATE_OFFSETS[quantity];
        const center = vectorAt(centers, slot);
        const predicted = (from: Dense, node: number): Vector =>
          add(center, vectorAt(from.row(node), body * CHART_SIZE + 3 * QUANTITIES.indexOf(quantity)));
        const found = nodes.map((_, node) => vectorAt(raw.states.row(node), slot));
        const zero = quantity === 'position' ? origin : ZERO;
        const largest = Math.max(
          ...[mean.bodies[body][quantity], ...found].map((value) => distance(value, zero)),
        );
        const tolerance = ROUNDING * (steps[stop] + 1) * largest;
        if (found.every((value, node) => distance(value, predicted(rawOffsets, node)) <= tolerance))
          for (let node = 0; node < states.rows; node++) states.row(node).set(predicted(offsets, node), slot);
      }
    return matched.movedTo(matched.scores, states);
  };
}

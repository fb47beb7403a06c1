/**
 * Islands: the sets of free bodies that contacts connect. Each converges by itself, is solved again within a substep only
 * if something has happened to it, and sleeps once it has been still for a while.
 *
 * All bodies with joints are one node of the contact graph, since joints are solved together. That node never sleeps. A
 * world with a single node needs no islands, and then every array of `byIsland` has one row.
 */

import {
  Bool,
  choose,
  type Fields,
  type Float,
  float,
  type GivenRecord,
  Int,
  int,
  loopWhile,
  repeat,
  Specialization,
  type SymbolicRecord,
  solo,
  variable,
  when,
} from '../../kernel/index.ts';
import { AT_REST } from '../contact-law.ts';
import { forEachTouchingPair } from './contact-constraints.ts';
import { hasContacts } from './manifolds.ts';
import type { Pair } from './pairs.ts';
import { bodies, counts, forEachBody, hasMotion, properties, twists, workingArray } from './state.ts';

export const hasIslands = new Specialization(false);

/** By node: the lowest node of its island. The members are the nodes that are not their own roots. */
const roots = workingArray('roots', 'body', { root: int });
const members = workingArray('members', 'body', { node: int });
const memberCount = workingArray('memberCount', 'world', { count: int });

/** Each of these is a row of the arrays of `byIsland`. */
export const nodeOf = (body: Int): Int => (hasIslands.get() ? bodies.get(body).node : Int.of(0));
export const nodeOfPair = (pair: Pair): Int => (hasIslands.get() ? pair.node : Int.of(0));
export const nodeOfJoints = (): Int => (hasIslands.get() ? counts.get().nodeOfJoints : Int.of(0));

export function forEachNode(visit: (node: Int) => void): void {
  if (hasIslands.get()) forEachBody('free', (body) => when(nodeOf(body).eq(body), () => visit(body)));
  else visit(Int.of(0));
}

/** An array with a row for each node. `pool` gives every row the combination of all those of its island. */
export function byIsland<F extends Fields>(
  name: string,
  fields: F,
  combine: (a: SymbolicRecord<F>, b: SymbolicRecord<F>) => GivenRecord<F>,
) {
  const rows = workingArray(name, 'body', fields);
  const add = (node: Int, other: SymbolicRecord<F>): void => rows.set(node, combine(rows.get(node), other));
  const forEachMember = (visit: (node: Int, root: Int) => void): void =>
    repeat(memberCount.get().count, (i) => visit(members.get(i).node, roots.get(members.get(i).node).root));
  const pool = solo(`pool_${name}`, {}, () => {
    forEachMember((node, root) => add(root, rows.get(node)));
    forEachMember((node, root) => rows.set(node, rows.get(root) as GivenRecord<F>));
  });
  return { rows, add, pool: (): void => when(hasIslands.get(), () => pool({})) };
}

function rootOf(node: Int): Int {
  const root = variable(int, node);
  loopWhile(
    () => roots.get(root.get()).root.lt(root.get()),
    () => root.set(roots.get(root.get()).root),
  );
  return root.get();
}

/** Union–find. */
const findIslands = solo('findIslands', {}, () => {
  forEachNode((node) => roots.set(node, { root: node }));
  forEachTouchingPair((pair) =>
    when(hasMotion(pair.first, 'free').and(hasMotion(pair.second, 'free')).and(hasContacts(pair)), () => {
      const [a, b] = [pair.first, pair.second].map((body) => rootOf(nodeOf(body)));
      roots.set(a.max(b), { root: a.min(b) });
    }),
  );
  const count = variable(int, 0);
  forEachNode((node) => {
    const { root } = roots.get(roots.get(node).root);
    roots.set(node, { root });
    members.set(count.get(), { node });
    count.update((before) => before.add(choose(int, root.lt(node), 1, 0)));
  });
  memberCount.set(0, { count: count.get() });
});

export const STEPS_BEFORE_SLEEP = 25;

/** The steps for which a node has been still, and 1 if it has something new to solve. */
const events = byIsland('islandEvents', { stillSteps: float, isDue: float }, (a, b) => ({
  stillSteps: a.stillSteps.min(b.stillSteps),
  isDue: a.isDue.max(b.isDue),
}));

/** 1 for a node that the present interval solves. */
const solvedNodes = workingArray('solvedNodes', 'body', { isSolved: float });

export const isAsleep = (node: Int): Bool => events.rows.get(node).stillSteps.ge(STEPS_BEFORE_SLEEP);

export const isSolvedNode = (node: Int): Bool =>
  hasIslands.get() ? solvedNodes.get(node).isSolved.gt(0) : Bool.of(true);

/** Those that have contacts, in an island that the present interval solves. */
export const forEachSolvedPair = (visit: (pair: Pair) => void): void =>
  forEachTouchingPair((pair) =>
    when(hasContacts(pair).and(isSolvedNode(nodeOfPair(pair))), () => visit(pair)),
  );

/** Whether neither body can move. */
export function isDormant({ first, second }: Pair): Bool {
  if (!hasIslands.get()) return Bool.of(false);
  const [a, b] = [first, second].map((body) => hasMotion(body, 'fixed').or(isAsleep(nodeOf(body))));
  return a.and(b);
}

/** Has the pair's island solved in the next interval. */
export function markDue(pair: Pair): void {
  if (hasIslands.get()) events.rows.set(pair.node, { isDue: 1 });
}

function isMovingKinematic(body: Int): Bool {
  const { velocity, spin } = twists.get(body);
  return hasMotion(body, 'free').not().and(velocity.lengthSquared().add(spin.lengthSquared()).gt(0));
}

/**
 * Finds the islands of the touching pairs, and those that the interval is to solve: the due ones, or else all. A sleeper wakes if
 * it touches a body that moves. Otherwise its kick is taken back, as its contacts would have done.
 */
export function updateIslands(areAllDue: Bool): void {
  if (!hasIslands.get()) return;
  findIslands({});
  forEachTouchingPair((pair) =>
    when(hasContacts(pair).and(isMovingKinematic(pair.first).or(isMovingKinematic(pair.second))), () =>
      events.rows.set(pair.node, { stillSteps: 0 }),
    ),
  );
  when(nodeOfJoints().ge(0), () => events.rows.set(nodeOfJoints(), { isDue: 1 }));
  events.pool();
  forEachNode((node) => {
    const isSolved = areAllDue.or(events.rows.get(node).isDue.gt(0)).and(isAsleep(node).not());
    solvedNodes.set(node, { isSolved: isSolved.select(1, 0) });
    events.rows.set(node, { isDue: 0 });
    when(isAsleep(node), () => twists.set(node, AT_REST));
  });
}

/** A body is still if, at its speed, it would move less than this fraction of its bounding radius in the whole rollout. */
const STILL_TRAVEL = 2e-4;

/** In a rollout of this many seconds. */
export function isStill(body: Int, duration: Float): Bool {
  const { velocity, spin } = twists.get(body);
  return velocity
    .length()
    .div(properties.get(body).boundingRadius)
    .add(spin.length())
    .mul(duration)
    .le(STILL_TRAVEL);
}

/** After a step. An island's bodies share one count, so that one whose support is leaving does not fall asleep in the air. */
export function countStillSteps(duration: Float): void {
  if (!hasIslands.get()) return;
  forEachNode((node) => {
    const maySleep = isStill(node, duration).and(node.eq(nodeOfJoints()).not());
    events.rows.set(node, { stillSteps: maySleep.select(events.rows.get(node).stillSteps.add(1), 0) });
  });
  events.pool();
  forEachNode((node) => when(isAsleep(node), () => twists.set(node, AT_REST)));
}

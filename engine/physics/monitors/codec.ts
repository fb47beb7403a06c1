/** Translates a topology's monitors into the kernel's tables and arrays. */

import { fill } from '../../kernel/binding.ts';
import type { HostRecord } from '../../kernel/index.ts';
import { diagonal, ZERO } from '../../math/vector.ts';
import type { Observable, Term } from '../../observables.ts';
import type { Topology } from '../../world.ts';
import { dofOfJoint } from '../articulation/codec.ts';
import { treeOf } from '../articulation/tree.ts';
import type { Collider } from '../collision/collider.ts';
import { type ColliderPart, FIELD_KINDS, fieldKindOf } from '../collision/tables.ts';
import { watchedPairs, watchedStates } from './gaps.ts';
import {
  type MonitorFeatures,
  monitorCounts,
  monitorRows,
  TERM_KINDS,
  type TermKind,
  type TermRow,
  terms,
} from './monitors.ts';

type BodyPair = readonly [number, number];

const termsOf = ({ monitors = [] }: Topology): Term[] => monitors.flatMap((monitor) => monitor.terms);

const kindOf = (topology: Topology, observable: Observable): TermKind =>
  observable.kind === 'travel' && dofOfJoint(topology, observable.index) >= 0 ? 'dofTravel' : observable.kind;

/** The bodies whose gaps are watched. */
const gappedBodies = (topology: Topology): number[] => [
  ...new Set(
    termsOf(topology).flatMap(({ observable }) => (observable.kind === 'gap' ? observable.pairs.flat() : [])),
  ),
];

/**
 * Adds to `parts` and `partners` a copy of each collider whose gaps are watched, and returns the copies by original. They
 * have rows of their own, so that what a monitor needs changes no contact.
 */
export function addGapColliders(
  topology: Topology,
  parts: Map<Collider, Set<ColliderPart>>,
  partners: Map<Collider, number>,
): Map<Collider, Collider> {
  const copies = new Map(
    gappedBodies(topology).map((body) => [
      topology.bodies[body].collider,
      { ...topology.bodies[body].collider },
    ]),
  );
  for (const [original, copy] of copies) {
    parts.set(copy, new Set(['probes', 'field']));
    const partner = partners.get(original);
    if (partner !== undefined) partners.set(copy, partner);
  }
  return copies;
}

export function monitorFeaturesOf(topology: Topology): MonitorFeatures {
  const kinds = termsOf(topology).map(({ observable }) => kindOf(topology, observable));
  const fields = gappedBodies(topology).map((body) => fieldKindOf(topology.bodies[body].collider.type));
  return {
    kinds: TERM_KINDS.filter((kind) => kinds.includes(kind)),
    fields: FIELD_KINDS.filter((kind) => fields.includes(kind)),
    hasImpulses: topology.contact === 'implicit',
  };
}

const UNIT_VECTORS = diagonal([1, 1, 1]);

/** `watched` gains the term's pairs. */
function termRow(
  topology: Topology,
  { observable, sign, offset }: Term,
  watched: BodyPair[],
): HostRecord<typeof TermRow> {
  const kind = kindOf(topology, observable);
  const row = { kind: TERM_KINDS.indexOf(kind), count: 0, frame: -1, axis: ZERO, scalar: 0, sign, offset };
  if ('pairs' in observable) {
    const { length: count } = observable.pairs;
    return { ...row, index: watched.push(...observable.pairs) - count, count };
  }
  if ('index' in observable) {
    const { index } = observable;
    if (kind === 'actuatorForce') return { ...row, index };
    return {
      ...row,
      index: kind === 'travel' ? treeOf(topology).maximal.indexOf(index) : dofOfJoint(topology, index),
    };
  }
  const { body, frame = -1, part = 0, axis, radius } = observable;
  const alongAxis = kind === 'orientation' ? part - 1 : part;
  return {
    ...row,
    index: body,
    frame,
    axis: axis ?? UNIT_VECTORS[alongAxis] ?? ZERO,
    scalar: radius ?? Number(alongAxis < 0),
  };
}

/** `colliding` are the pairs in the kernel's order, and `shapeOf` gives the row of `shapes` that a collider's gaps use. */
export function planMonitors(
  topology: Topology,
  colliding: readonly BodyPair[],
  shapeOf: (collider: Collider) => number,
) {
  const { bodies, monitors = [] } = topology;
  const watched: BodyPair[] = [];
  const termRows = termsOf(topology).map((term) => termRow(topology, term, watched));
  let termCount = 0;
  const rows = monitors.map(({ over, terms: { length: count } }) => {
    termCount += count;
    return { firstTerm: termCount - count, count, isOverTime: Number(over !== 'now') };
  });
  const pairRows = watched.map(([a, b]) => {
    // A plane has no probes.
    const [first, second] = bodies[a].collider.type === 'plane' ? [b, a] : [a, b];
    const [firstShape, secondShape] = [first, second].map((body) => shapeOf(bodies[body].collider));
    const pair = colliding.findIndex((ends) => ends.includes(a) && ends.includes(b));
    return { first, second, firstShape, secondShape, pair };
  });
  return {
    tables: [
      fill(terms, termRows),
      fill(monitorRows, rows),
      fill(watchedPairs, pairRows),
      fill(monitorCounts, [{ monitors: monitors.length, watchedPairs: watched.length }]),
    ],
    arrays: [[watchedStates, watched.length] as const],
  };
}

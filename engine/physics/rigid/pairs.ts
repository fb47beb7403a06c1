/** The pairs of bodies that may collide: how the host lists them, and what the kernels know of each. */

import {
  type Float,
  float,
  HUGE,
  type Int,
  int,
  repeat,
  type SymbolicRecord,
  table,
  Vec3,
  variable,
  when,
} from '../../kernel/index.ts';
import type { BodyTopology, ContactModel, Topology } from '../../world.ts';
import { canYield } from '../articulation/tree.ts';
import type { Collider } from '../collision/collider.ts';
import { type ColliderPart, FIELD_KINDS, type FieldKind, fieldKindOf, isKind } from '../collision/tables.ts';
import { DEFAULT_FRICTION, pairCoefficient, type Twist } from '../contact-law.ts';
import { bodies, counts, derived, poses, properties, separation, twists, workingArray } from './state.ts';

export const Pair = {
  /** Indices of bodies. The first is the rounder or the smaller, and never a plane. */
  first: int,
  second: int,
  /** That of a free body of the two; see islands.ts. */
  node: int,
  /** The smaller body's bounding diameter, and its mean cross-section, which is a quarter of its area. */
  size: float,
  crossSection: float,
  /** How far the two may move relative to each other without a risk of tunnelling. */
  safeTravel: float,
};
export type Pair = SymbolicRecord<typeof Pair> & { readonly index: Int };

export const pairs = table('pairs', Pair);
/** Lower bounds on the separations, in metres; see broad-phase.ts. */
export const separationBounds = workingArray('separationBounds', 'pair', { bound: float });

export const pairAt = (index: Int): Pair => ({ ...pairs.get(index), index });

export function forEachPair(visit: (pair: Pair) => void): void {
  repeat(counts.get().pairs, (index) => visit(pairAt(index)));
}

export function reduceSeparationBound({ index }: Pair, travel: Float): void {
  separationBounds.set(index, { bound: separationBounds.get(index).bound.sub(travel) });
}

/** By the rule of MJCF where `WorldBody.frictionPriority` calls for it. */
export function frictionOf({ first, second }: Pair): Float {
  const [a, b] = [properties.get(first), properties.get(second)];
  const [low, high] = [
    a.frictionPriority.min(b.frictionPriority),
    a.frictionPriority.max(b.frictionPriority),
  ];
  const ofPriority = low
    .eq(high)
    .select(a.friction.max(b.friction), a.frictionPriority.eq(high).select(a.friction, b.friction));
  return low
    .ge(0)
    .or(high.gt(0))
    .and(ofPriority.ge(0))
    .select(ofPriority, pairCoefficient(a.friction, b.friction, DEFAULT_FRICTION));
}

export const rollingResistanceOf = ({ first, second }: Pair): Float =>
  pairCoefficient(properties.get(first).rollingResistance, properties.get(second).rollingResistance, 0);

export const restitutionOf = ({ first, second }: Pair): Float =>
  pairCoefficient(properties.get(first).restitution, properties.get(second).restitution, 0);

/** The larger of the speeds that the last kick's forces gave the two bodies along a direction. */
export const kickAlong = ({ first, second }: Pair, direction: Vec3): Float =>
  derived.get(first).kick.dot(direction).abs().max(derived.get(second).kick.dot(direction).abs());

export const relativeKick = ({ first, second }: Pair): Vec3 =>
  derived.get(first).kick.sub(derived.get(second).kick);

/** The restitution threshold: a contact that closes no faster than this many kicks would make it does not bounce. */
export const RESTING_KICKS = 2.5;

/** The first body's twist as an observer on the second sees it, in the world's axes. */
export function relativeTwist({ first, second }: Pair, a: Twist, b: Twist): Twist {
  const apart = separation(first, second);
  return { velocity: a.velocity.sub(b.velocity).sub(b.spin.cross(apart)), spin: a.spin.sub(b.spin) };
}

/** An upper bound on how fast any gap between two bodies changes, if they move with these twists. */
export function closingSpeed(pair: Pair, a: Twist, b: Twist): Float {
  const [first, second] = [properties.get(pair.first), properties.get(pair.second)];
  const speed = variable(float);
  when(
    isKind(bodies.get(pair.second), 'plane'),
    () => {
      // Neither sliding along a plane nor rotating about its normal changes a gap.
      const normal = poses.get(pair.second).orientation.rotate(Vec3.Z);
      speed.set(
        a.velocity.dot(normal).abs().add(a.spin.perpendicularTo(normal).length().mul(first.rotationRadius)),
      );
    },
    () => {
      const relative = relativeTwist(pair, a, b);
      const inSecondFrame = relative.velocity.length().add(relative.spin.length().mul(first.rotationRadius));
      const ofRotation = a.spin
        .length()
        .mul(first.rotationRadius)
        .add(b.spin.length().mul(second.boundingRadius));
      speed.set(inSecondFrame.min(a.velocity.sub(b.velocity).length().add(ofRotation)));
    },
  );
  return speed.get();
}

/** At the present twists. */
export const closingSpeedOf = (pair: Pair): Float =>
  closingSpeed(pair, twists.get(pair.first), twists.get(pair.second));

/**
 * The shape of lower rank, or at equal rank the smaller, comes first and is tested against the other's distance
 * field.
 */
function rankOf({ type, isSheet }: Collider, contact: ContactModel): number {
  if (type === 'plane') return 6;
  if (isSheet) return 5;
  if (contact === 'implicit') return { sphere: 0, union: 1, capsule: 2, cylinder: 3, box: 4, mesh: 4 }[type];
  // In these models a mesh has no distance field, and a sphere is its own exact packing.
  return { mesh: 0, union: 0, sphere: 1, capsule: 2, cylinder: 2, box: 2 }[type];
}

/** Parts of one assembly, such as a vehicle, collide only if the role of either is listed by the other. */
const isFilteredOut = ({ part: a }: BodyTopology, { part: b }: BodyTopology): boolean =>
  a !== undefined && a.of === b?.of && !a.meets.includes(b.role) && !b.meets.includes(a.role);

export function collidingPairs(topology: Topology): (readonly [number, number])[] {
  const { bodies, contact, joints = [], exclusions = [] } = topology;
  const joined = joints.flatMap(({ body, parent, collides }) => (collides ? [] : [[body, parent]]));
  const excluded = new Set([...joined, ...exclusions].flatMap(([a, b]) => [`${a} ${b}`, `${b} ${a}`]));
  const precedes = (a: Collider, b: Collider): boolean =>
    (rankOf(a, contact) - rankOf(b, contact) || a.radius - b.radius) <= 0;
  return bodies.flatMap((a, i) =>
    bodies.slice(0, i).flatMap((b, j) => {
      if (a.collides === false || b.collides === false || isFilteredOut(a, b)) return [];
      if (excluded.has(`${i} ${j}`) || !canYield(topology, i, j)) return [];
      return [precedes(a.collider, b.collider) ? ([i, j] as const) : ([j, i] as const)];
    }),
  );
}

const SCAN_PARTS: readonly ColliderPart[] = ['scan'];
const SCAN_PARTNER_PARTS: readonly ColliderPart[] = ['edgeShell', 'field'];

const isPolyhedron = ({ type }: Collider): boolean => type === 'box' || type === 'mesh';

/** The meshes that would collide as scans if they turn out to be. */
export function possibleScans(
  { bodies, contact }: Topology,
  colliding: readonly (readonly number[])[],
): Set<Collider> {
  const pairs =
    contact === 'implicit' ? colliding.map((pair) => pair.map((body) => bodies[body].collider)) : [];
  return new Set(
    pairs
      .filter((pair) => pair.every(isPolyhedron))
      .flat()
      .filter(({ type }) => type === 'mesh'),
  );
}

/** The parts of each collider that its pairs need, and the kinds of distance field among them, which `scans` do not change. */
export function requiredParts(
  { bodies, contact }: Topology,
  colliding: readonly (readonly number[])[],
  scans: ReadonlySet<Collider> = new Set(),
) {
  const parts = new Map(bodies.map(({ collider }) => [collider, new Set<ColliderPart>()]));
  const fields = new Set<FieldKind>();
  let meshPairs = false;
  function test(probing: Collider, part: ColliderPart, field: Collider): void {
    parts.get(probing)?.add(part);
    parts.get(field)?.add('field');
    fields.add(fieldKindOf(field.type));
  }
  for (const pair of colliding) {
    const [first, second] = pair.map((body) => bodies[body].collider);
    if (first.type === 'cylinder') fields.add('cylinder');
    if ([first, second].every(isPolyhedron) && (scans.has(first) || scans.has(second))) {
      for (const collider of [first, second]) {
        for (const part of scans.has(collider) ? SCAN_PARTS : SCAN_PARTNER_PARTS)
          parts.get(collider)?.add(part);
        fields.add(fieldKindOf(collider.type));
      }
      if (second.type === 'box') parts.get(first)?.add('corners');
    } else if (contact === 'implicit') {
      if (first.type === 'union') fields.add('union');
      if (first.type === 'union' && second.type === 'union') {
        for (const collider of [first, second]) parts.get(collider)?.add('probes');
        continue;
      }
      test(first, second.type === 'plane' ? 'corners' : 'probes', second);
      if (second.type === 'box') parts.get(first)?.add('corners');
      if (second.type !== 'plane' && ['cylinder', 'box', 'mesh'].includes(first.type))
        test(second, 'probes', first);
    } else if ((second.type === 'mesh' && !second.isSheet) || second.type === 'union') {
      for (const collider of [first, second]) parts.get(collider)?.add('innerSpheres');
      meshPairs = true;
    } else {
      test(first, 'innerSpheres', second);
    }
  }
  return { parts, fields: FIELD_KINDS.filter((kind) => fields.has(kind)), meshPairs };
}

/**
 * For each collider, the diameter of the smallest body that it may touch. A hand's parts do not count, since a hand
 * is not fitted into anything to within a thousandth of the object's size.
 */
export function smallestPartners(
  { bodies }: Topology,
  colliding: readonly (readonly number[])[],
): Map<Collider, number> {
  const smallest = new Map<Collider, number>();
  for (const pair of colliding)
    for (const [own, other] of [pair, pair.toReversed()].map((order) => order.map((body) => bodies[body])))
      if (other.collider.type !== 'plane' && !other.isOfHand)
        smallest.set(
          own.collider,
          Math.min(smallest.get(own.collider) ?? Infinity, 2 * other.collider.radius),
        );
  return smallest;
}

/** `nodes` is by body. */
export function pairRow(
  bodies: readonly BodyTopology[],
  nodes: readonly number[],
  [first, second]: readonly [number, number],
) {
  const [a, b] = [bodies[first].collider, bodies[second].collider];
  const smaller = b.type === 'plane' || a.radius <= b.radius ? a : b;
  return {
    first,
    second,
    node: nodes[bodies[first].motion === 'free' ? first : second],
    size: 2 * smaller.radius,
    crossSection: smaller.area / 4,
    // Nothing can pass through a half-space.
    safeTravel: b.type === 'plane' ? HUGE : (a.thickness + b.thickness) / 2,
  };
}

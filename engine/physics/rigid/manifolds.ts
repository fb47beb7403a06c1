/**
 * Persistent contact manifolds, which hold a pair's contacts between runs of the narrow phase. A manifold is
 * allocated from a pool to one pair for a whole group of worlds, so that the solver finds the contacts of all SIMD
 * lanes side by side.
 */

import {
  type Bool,
  bool,
  choose,
  type Float,
  float,
  groupArray,
  HUGE,
  type Int,
  int,
  repeat,
  type SymbolicRecord,
  scratch,
  solo,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { isLink, linkOf } from '../articulation/state.ts';
import { candidateAt, candidateCount, MAX_CONTACTS } from '../collision/candidates.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { contactAnchorOf } from '../collision/cylinder.ts';
import { findSurfaceContacts } from '../collision/narrow-phase.ts';
import type { OtherBodies } from '../collision/seams.ts';
import { type Placement, roundRadiusOf, Transform } from '../collision/tables.ts';
import { closingSpeedOf, type Pair, pairAt, relativeTwist, separationBounds } from './pairs.ts';
import {
  counts,
  derived,
  halt,
  hasMotion,
  isRunning,
  placementOf,
  properties,
  separation,
  twists,
  workingArray,
} from './state.ts';

/** Each pair's manifold, and each manifold's pair. These indices count from 1, so that zeroed memory means none. */
export const manifoldIndices = workingArray('manifoldIndices', 'pair', { manifold: int }, groupArray);
export const manifoldPairs = workingArray('manifoldPairs', 'manifold', { pair: int }, groupArray);

export const manifolds = workingArray('manifolds', 'manifold', { count: int });

/** A contact point on each body, in that body's axes and from its centre of mass. */
const PersistentContact = {
  /** On the axis of a sphere or capsule. */
  onFirst: vec3,
  /** For a cylinder's rolling contact, the radius of the circle about `onFirst` on which it lies. Otherwise zero. */
  rim: float,
  onSecond: vec3,
  /** In the second body's axes. */
  normal: vec3,
  /** The force on the first body at the last kick, in the second body's axes. */
  warmStart: vec3,
  /** Likewise the torsional friction, as torque over the patch's mean radius. */
  torsion: float,
};
export const persistentContacts = workingArray('persistentContacts', 'contact', PersistentContact);

/** The index of a manifold's first contact, in every array that has a row for each contact. */
export const firstContactOf = (manifold: Int): Int => manifold.mul(counts.get().contactsPerManifold);

/** Negative if the pair has none. */
export const manifoldOf = (pair: Pair): Int => manifoldIndices.get(pair.index).manifold.sub(1);

/** A pair without a manifold reads the first, which does no harm. */
export const hasContacts = (pair: Pair): Bool =>
  manifoldOf(pair)
    .ge(0)
    .and(manifolds.get(manifoldOf(pair).max(0)).count.gt(0));

function allocateManifold(pair: Pair): void {
  const take = (manifold: Int): void =>
    when(manifoldPairs.get(manifold).pair.eq(0), () => {
      manifoldPairs.set(manifold, { pair: pair.index.add(1) });
      manifoldIndices.set(pair.index, { manifold: manifold.add(1) });
    });
  repeat(counts.get().manifolds, take, () => manifoldOf(pair).lt(0));
}

/** Returns to the pool the manifolds that are empty in every world of the group. All running worlds must take part. */
export function releaseEmptyManifolds(): void {
  repeat(counts.get().manifolds, (manifold) => {
    const { pair } = manifoldPairs.get(manifold);
    when(pair.gt(0).and(manifolds.get(manifold).count.gt(0).any().not()), () => {
      manifoldPairs.set(manifold, { pair: 0 });
      manifoldIndices.set(pair.sub(1), { manifold: 0 });
    });
  });
}

/** By candidate: what it lacks of a `PersistentContact`. A GPU thread has no room for whole ones. */
const newContacts = scratch('newContacts', MAX_CONTACTS, {
  onFirst: vec3,
  rim: float,
  warmStart: vec3,
  torsion: float,
});

/**
 * Adds an old contact's force to the warm start of the nearest new contact, or of a deeper one close by. A rolling
 * body's load has to jump from vertex to vertex, which Gauss–Seidel would do slowly.
 */
function transferWarmStart(old: SymbolicRecord<typeof PersistentContact>, count: Int, { size }: Pair): void {
  const least = variable(float, HUGE);
  const match = variable(int, 0);
  repeat(count, (index) => {
    const [{ onFirst }, { normal, gap }] = [newContacts.get(index), candidateAt(index)];
    const apart = onFirst.sub(old.onFirst).length().add(normal.sub(old.normal).length().mul(size));
    const cost = apart.mul(TOLERANCE.skin).add(gap);
    match.set(choose(int, cost.lt(least.get()), index, match.get()));
    least.update((current) => current.min(cost));
  });
  const { warmStart, torsion } = newContacts.get(match.get());
  newContacts.set(match.get(), {
    warmStart: warmStart.add(old.warmStart),
    torsion: torsion.add(old.torsion),
  });
}

/**
 * Contacts are stored deepest first, so that the inactive ones of all lanes line up at the end and are skipped
 * together.
 */
function rankOf(index: Int, count: Int): Int {
  const rank = variable(int, 0);
  const own = candidateAt(index).predictedGap;
  repeat(count, (other) => {
    const { predictedGap } = candidateAt(other);
    const precedes = choose(bool, other.lt(index), predictedGap.le(own), predictedGap.lt(own));
    rank.update((current) => current.add(choose(int, precedes, 1, 0)));
  });
  return rank.get();
}

/** Replaces the pair's contacts with the candidates. */
function storeCandidates(pair: Pair, first: Placement, second: Placement): void {
  const manifold = manifoldOf(pair);
  const toSecond = Transform.between(first, second);
  const radius = roundRadiusOf(first);
  const count = candidateCount();
  repeat(count, (index) => {
    const { point, normal } = candidateAt(index);
    const anchor = contactAnchorOf(
      first,
      toSecond.applyInverse(point),
      toSecond.rotation.applyTransposed(normal),
    );
    newContacts.set(index, {
      onFirst: anchor.point.add(properties.get(pair.first).toCenter),
      rim: anchor.rim,
      warmStart: Vec3.ZERO,
      torsion: 0,
    });
  });

  const start = firstContactOf(manifold);
  when(count.gt(0), () =>
    repeat(manifolds.get(manifold).count, (index) => {
      const old = persistentContacts.get(start.add(index));
      when(old.warmStart.lengthSquared().gt(0), () => transferWarmStart(old, count, pair));
    }),
  );
  repeat(count, (index) => {
    const { point, normal, gap } = candidateAt(index);
    const onSecond = point.sub(normal.scale(gap.add(radius))).add(properties.get(pair.second).toCenter);
    persistentContacts.set(start.add(rankOf(index, count)), { ...newContacts.get(index), onSecond, normal });
  });
  manifolds.set(manifold, { count });
}

/** Solo code. Gives a pair contacts that stay fixed in both bodies, until `releaseContacts`. */
export function pinContacts(
  pair: Pair,
  count: number,
  contactAt: (
    index: Int,
  ) => Pick<SymbolicRecord<typeof PersistentContact>, 'onFirst' | 'onSecond' | 'normal' | 'warmStart'>,
): void {
  allocateManifold(pair);
  when(manifoldOf(pair).lt(0), () => halt('out-of-manifolds'));
  when(counts.get().contactsPerManifold.lt(count), () => halt('out-of-contacts'));
  when(isRunning(), () => {
    const start = firstContactOf(manifoldOf(pair));
    repeat(count, (index) =>
      persistentContacts.set(start.add(index), {
        ...contactAt(index),
        rim: 0,
        torsion: 0,
      }),
    );
    manifolds.set(manifoldOf(pair), { count });
    separationBounds.set(pair.index, { bound: HUGE });
  });
}

/** Lets the narrow phase find the pair's contacts again. */
export const releaseContacts = (pair: Pair): void => separationBounds.set(pair.index, { bound: 0 });

/**
 * The bodies that may share a surface with either of a pair; see collision/seams.ts. Geometry alone cannot tell: a
 * box whose front has reached a seam also forms a flush wall with the tile under it. So two bodies count as one
 * surface if neither is free, if they are of one link, or if they slide on each other less than half as fast as the pair does.
 */
function otherBodiesOf({ first, second }: Pair): OtherBodies {
  const slidingSpeed = (a: Int, b: Int): Float =>
    twists
      .get(a)
      .velocity.sub(twists.get(b).velocity)
      .perpendicularTo(derived.get(a).kick.add(derived.get(b).kick).normalize())
      .length();
  return {
    count: counts.get().bodies,
    isOfPair: (body) => body.eq(first).or(body.eq(second)),
    // In the query's frame, whose origin is the second body's centre of mass.
    placementOf: (body) => placementOf(body, separation(body, second)),
    movesWith(body, ofFirst) {
      const surface = choose(int, ofFirst, first, second);
      const neitherIsFree = hasMotion(body, 'free').or(hasMotion(surface, 'free')).not();
      const areOneLink = isLink(body).and(linkOf(body).eq(linkOf(surface)));
      return neitherIsFree
        .or(areOneLink)
        .or(slidingSpeed(body, surface).lt(slidingSpeed(first, second).mul(0.5)));
    },
  };
}

/** A pair without contacts would like to do without the narrow phase for so many times its horizon. */
const WANTED_HORIZONS = 8;

/**
 * Runs the narrow phase for the contacts that a pair has, or will have within `horizon` seconds at its present
 * velocities, and renews its separation bound. `kick` is the part of its relative velocity that the forces have just
 * added and contacts may yet cancel.
 */
export const updateManifold = solo(
  'updateManifold',
  { index: int, horizon: float, margin: float, kick: vec3 },
  (args) => {
    const pair = pairAt(args.index);
    // About the second body's centre of mass, which preserves precision far from the origin.
    const apart = separation(pair.first, pair.second);
    const [first, second] = [placementOf(pair.first, apart), placementOf(pair.second, Vec3.ZERO)];
    const { velocity, spin } = relativeTwist(pair, twists.get(pair.first), twists.get(pair.second));
    const clearance = findSurfaceContacts(
      {
        first,
        second,
        shift: velocity.add(spin.cross(first.center.sub(apart))).scale(args.horizon),
        rotationVector: spin.scale(args.horizon),
        forcedShift: args.kick.scale(args.horizon),
        margin: args.margin,
        wantedClearance: hasContacts(pair).select(
          0,
          closingSpeedOf(pair).mul(args.horizon).mul(WANTED_HORIZONS),
        ),
        size: pair.size,
      },
      otherBodiesOf(pair),
    );
    const count = candidateCount();
    separationBounds.set(pair.index, {
      bound: count.gt(0).select(args.margin.add(pair.size.mul(TOLERANCE.touch)), clearance),
    });

    when(count.gt(0), () => {
      allocateManifold(pair);
      when(manifoldOf(pair).lt(0), () => halt('out-of-manifolds'));
    });
    when(
      count.gt(counts.get().contactsPerManifold),
      () => halt('out-of-contacts'),
      () => when(manifoldOf(pair).ge(0), () => storeCandidates(pair, first, second)),
    );
  },
);

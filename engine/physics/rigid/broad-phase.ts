/**
 * The broad phase. Each pair stores a lower bound on its separation, and the narrow phase is skipped until relative motion
 * could have closed it (conservative advancement; Mirtich 1996).
 *
 * With many pairs, only the near ones are visited in each interval (a Verlet list). Each body has a skin, and a pair is near
 * if its bound is within their two skins. The others' bounds are brought up to date when some body has travelled through its skin.
 */

import {
  bool,
  choose,
  Float,
  float,
  groupArray,
  groupVariable,
  HUGE,
  type Int,
  int,
  lockstep,
  repeat,
  Specialization,
  solo,
  TINY,
  Vec3,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { dofs, hasArticulations } from '../articulation/state.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { boundingRadiusOf, halfSizeOf, isKind, roundRadiusOf } from '../collision/tables.ts';
import { hasContacts } from './manifolds.ts';
import {
  closingSpeed,
  forEachPair,
  type Pair,
  pairAt,
  reduceSeparationBound,
  separationBounds,
} from './pairs.ts';
import {
  forAllBodies,
  forEachBody,
  kickDuration,
  placementOf,
  properties,
  separation,
  type Twists,
  twists,
  workingArray,
} from './state.ts';

export const hasPairList = new Specialization(false);

/** With fewer pairs than this for each body, a list would save nothing. */
export const MIN_PAIRS_PER_BODY = 4;

/** A skin lasts for so many substeps at its body's speed, and has this fraction of the free bodies' mean radius besides. */
const SKIN = { substeps: 8, radius: 0.1 };

/**
 * In metres and seconds. `speed` bounds that of the body's points, relative to a velocity that is common to all. `travel` is
 * since the list was made.
 */
const skins = workingArray('skins', 'body', { speed: float, travel: float, skin: float });
/** The part of every skin that does not depend on speed. It is zero while there is no valid list. */
const leastSkin = workingArray('leastSkin', 'world', { length: float });

/** 1 for a near pair, and in how many worlds of the group it is. The list has those that are near in any, in order. */
const nearFlags = workingArray('nearFlags', 'pair', { isNear: float });
const nearWorlds = workingArray('nearWorlds', 'pair', { count: int }, groupArray);
const nearPairs = workingArray('nearPairs', 'pair', { pair: int }, groupArray);
const nearCount = workingArray('nearCount', 'world', { count: int }, groupArray);

export function forEachNearPair(visit: (pair: Pair) => void): void {
  if (!hasPairList.get()) {
    forEachPair(visit);
    return;
  }
  repeat(nearCount.get().count, (i) => {
    const { pair } = nearPairs.get(i);
    when(nearFlags.get(pair).isNear.gt(0), () => visit(pairAt(pair)));
  });
}

/** For any pair, near or not. */
export function separationBoundOf({ first, second, index }: Pair): Float {
  const { bound } = separationBounds.get(index);
  if (!hasPairList.get()) return bound;
  return bound.sub(
    nearFlags
      .get(index)
      .isNear.gt(0)
      .select(0, skins.get(first).travel.add(skins.get(second).travel)),
  );
}

/** For whoever moves bodies outside the step, once they have reduced the pairs' bounds. */
export function invalidatePairList(): void {
  if (hasPairList.get()) leastSkin.set(0, { length: 0 });
}

/** From one body's bounding sphere to another's bounding box, or to its plane. */
function gapOfBounds(inSphere: Int, inBox: Int): Float {
  const [sphere, box] = [placementOf(inSphere, separation(inSphere, inBox)), placementOf(inBox, Vec3.ZERO)];
  const center = box.orientation.inverse().rotate(sphere.center.sub(box.center));
  const halfSize = halfSizeOf(box).add(Vec3.Z.scale(roundRadiusOf(box)));
  const distance = isKind(box, 'plane').select(center.z, center.abs().sub(halfSize).max(Vec3.ZERO).length());
  return isKind(sphere, 'plane').select(0, distance.sub(boundingRadiusOf(sphere)));
}

const toggleNear = solo('toggleNear', { index: int }, ({ index }) => {
  const wasNear = nearFlags.get(index).isNear.gt(0);
  nearFlags.set(index, { isNear: wasNear.select(0, 1) });
  nearWorlds.set(index, { count: nearWorlds.get(index).count.add(choose(int, wasNear, -1, 1)) });
});

const countNear = solo('countNear', { index: int }, ({ index }) =>
  nearWorlds.set(index, { count: nearWorlds.get(index).count.add(1) }),
);

/** Makes the group's list from its worlds' own flags, for worlds that come from different groups. */
export function relistNearPairs(): void {
  if (!hasPairList.get()) return;
  const listed = groupVariable(int, 0);
  forEachPair(({ index }) => {
    nearWorlds.set(index, { count: 0 });
    when(nearFlags.get(index).isNear.gt(0), () => {
      countNear({ index });
      nearPairs.set(listed.get(), { pair: index });
      listed.update((before) => before.add(1));
    });
  });
  nearCount.set(0, { count: listed.get() });
}

const listNearPairs = lockstep('listNearPairs', { timestep: float }, ({ timestep }) => {
  const [radii, count] = [variable(float, 0), variable(float, 0)];
  forEachBody('free', (body) => {
    radii.update((sum) => sum.add(properties.get(body).boundingRadius));
    count.update((sum) => sum.add(1));
  });
  const length = radii.get().mul(SKIN.radius).div(count.get());
  leastSkin.set(0, { length });
  forAllBodies((body) =>
    skins.set(body, { skin: skins.get(body).speed.mul(timestep.mul(SKIN.substeps)).add(length) }),
  );

  const listed = groupVariable(int, 0);
  forEachPair((pair) => {
    const { first, second, index, size } = pair;
    const reach = skins.get(first).skin.add(skins.get(second).skin);
    const bound = variable(float, separationBoundOf(pair));
    when(bound.get().lt(reach), () => {
      const gap = gapOfBounds(first, second).max(gapOfBounds(second, first)).sub(size.mul(TOLERANCE.touch));
      bound.update((old) => old.max(gap.gt(0).select(gap, -HUGE)));
    });
    separationBounds.set(index, { bound: bound.get() });
    const isNear = bound.get().lt(reach).or(hasContacts(pair)).select(1, 0);
    when(isNear.eq(nearFlags.get(index).isNear).not(), () => toggleNear({ index }));
    when(nearWorlds.get(index).count.gt(0), () => {
      nearPairs.set(listed.get(), { pair: index });
      listed.update((before) => before.add(1));
    });
  });
  nearCount.set(0, { count: listed.get() });
  forAllBodies((body) => skins.set(body, { travel: 0 }));
});

function speedOf(body: Int, motion: Twists, common: Vec3): Float {
  const { velocity, spin } = motion.get(body);
  return velocity
    .sub(common)
    .length()
    .add(spin.length().mul(properties.get(body).boundingRadius));
}

/** At the present twists. An articulation has many pairs that its base carries along, so speeds are relative to that. */
export function boundBodySpeeds(): void {
  if (!hasPairList.get()) return;
  const common = variable(vec3);
  if (hasArticulations.get())
    when(dofs.get(0).base.ge(0), () => common.set(twists.get(dofs.get(0).base).velocity));
  forAllBodies((body) => skins.set(body, { speed: speedOf(body, twists, common.get()) }));
}

/** For how many seconds the list stays valid at the present twists. It is zero if a correction of penetration has used up a skin. */
export function lifetimeOfPairList(): Float {
  if (!hasPairList.get()) return Float.of(HUGE);
  boundBodySpeeds();
  const shortest = variable(float, HUGE);
  forAllBodies((body) => {
    const { speed, skin, travel } = skins.get(body);
    shortest.update((least) => least.min(skin.sub(travel).max(0).div(speed.max(TINY))));
  });
  return shortest.get();
}

/** Makes the list valid for `duration` at the present twists, and leaves every body some skin for a change in them. */
export function updatePairList(duration: Float): void {
  if (!hasPairList.get()) return;
  const { length } = leastSkin.get();
  const isDue = variable(bool, lifetimeOfPairList().lt(duration).or(length.eq(0)));
  forAllBodies((body) =>
    isDue.update((any) => any.or(skins.get(body).skin.sub(skins.get(body).travel).lt(length.mul(0.25)))),
  );
  when(isDue.get(), () => listNearPairs({ timestep: duration.max(kickDuration()) }));
}

/** For a drift at the speeds that `boundBodySpeeds` last found. */
export function travelThroughSkins(duration: Float): void {
  if (!hasPairList.get()) return;
  forAllBodies((body) =>
    skins.set(body, { travel: skins.get(body).travel.add(skins.get(body).speed.mul(duration)) }),
  );
}

/** Reduces all bounds for a move of the free bodies by a fraction of these displacements. */
export function reduceBoundsByMove(displacements: Twists, fraction: Float): void {
  forEachNearPair((pair) => {
    const travel = closingSpeed(pair, displacements.get(pair.first), displacements.get(pair.second));
    reduceSeparationBound(pair, travel.mul(fraction));
  });
  if (!hasPairList.get()) return;
  forEachBody('free', (body) =>
    skins.set(body, {
      travel: skins.get(body).travel.add(speedOf(body, displacements, Vec3.ZERO).mul(fraction)),
    }),
  );
}

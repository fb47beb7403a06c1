/**
 * The contacts between grains and bodies. Each grain solves its own in order, after those with other grains, so that
 * bodies prevail and nothing is pushed through a thin wall.
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  atomicCounter,
  type Bool,
  bool,
  choose,
  eachItem,
  eachItemAlone,
  type Float,
  float,
  HUGE,
  type Int,
  int,
  particleArray,
  type Routine,
  repeat,
  struct,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { EVERYWHERE, halfSpace } from '../collision/mesh-field.ts';
import {
  addScaledImpulse,
  DEFAULT_FRICTION,
  delassusAt,
  pairCoefficient,
  velocityAt,
} from '../contact-law.ts';
import { Lists } from '../particles/lists.ts';
import { boundingSpheres } from '../particles/neighbours.ts';
import {
  capacities,
  clock,
  isFirstSubstep,
  particleCount,
  positions,
  sized,
  substep,
  velocities,
} from '../particles/state.ts';
import {
  distanceBoundTo,
  fieldOf,
  forEachBodyAround,
  MAX_FACES,
  nextFaceRegion,
  transforms,
  updateBodyBoxes,
} from '../particles/transforms.ts';
import { counts, hasMotion, inverseInertiaOf, poses, progress, properties } from '../rigid/state.ts';
import {
  addInverseMasses,
  afterAngularImpulse,
  afterContact,
  excessGapOf,
  extrapolated,
  GrainImpulse,
  InverseMasses,
  ifRestitution,
  impulseIf,
  inUse,
  inverseMassesOf,
  reboundOf,
  solveContact,
  solveRolling,
  spinOf,
  squaredResidualOf,
  targetOf,
  warmStartOf,
  withOrWithoutRolling,
} from './law.ts';
import { isAsleep } from './sleep.ts';
import { grainSettings, isCoupled, Motion, materials, motions, SLOP, solving } from './state.ts';

/** By contact: the tangent plane at the body's nearest point, with its normal towards the grain. */
export const tangentPlanes = particleArray('tangentPlanes', { normal: vec3, offset: float });

/** An entry of the lists is body × `FACES` + face. */
const bodyOf = (entry: Int): Int => entry.quotient(MAX_FACES);

/** Whether grains can move a body. */
const isMovable = (body: Int): Bool => hasMotion(body, 'free').and(grainSettings.get().holdsBodies.eq(0));

export const bodyContacts = new Lists(
  'bodyContacts',
  () => capacities.get().bodyContactCapacity,
  'out-of-touches',
);

/** A grain with more entries is searched twice. */
const USUAL_CONTACTS = 3;

function findBodies(grain: Int, found: (entry: Int) => void): void {
  const { center, radius } = boundingSpheres.get(grain);
  const isDynamic = velocities.get(grain).inverseMass.gt(0);
  function consider(body: Int): void {
    const { field } = fieldOf(body);
    const isNear = distanceBoundTo(body, center).lt(radius.add(transforms.get(body).skin));
    when(isNear.and(isDynamic.or(isMovable(body))), () =>
      repeat(choose(int, field.isConcave(), MAX_FACES, 1), (face) => found(body.mul(MAX_FACES).add(face))),
    );
  }
  when(radius.ge(0), () => forEachBodyAround(center, radius, consider));
}

/** A surface is searched for within this many radii of a grain's centre, plus what the two can close in a substep. */
const CONTACT_RANGE = 1.25;

/** A grain that starts this many radii deep in a body is reported. No solver leaves one so deep in a bed at rest. */
const BURIED = 0.5;

/** Solo code. Of a concave body, each face is the nearest part that rises above the tangent planes of those before it. */
function findTangentPlanes(grain: Int): void {
  const { position, radius } = positions.get(grain);
  const speed = velocities.get(grain).velocity.length();
  const sofar = variable(struct({ first: halfSpace, second: halfSpace, continues: bool }));
  bodyContacts.forEach(grain, (contact) => {
    const body = bodyOf(bodyContacts.at(contact));
    const isFirst = bodyContacts.at(contact).eq(body.mul(MAX_FACES));
    when(isFirst, () => sofar.set({ first: EVERYWHERE, second: EVERYWHERE, continues: true }));
    tangentPlanes.set(contact, { normal: Vec3.Z, offset: -HUGE });
    when(sofar.get().continues, () => {
      const { field, axes, center } = fieldOf(body);
      const point = axes.apply(position.sub(center));
      const cutoff = radius.mul(CONTACT_RANGE).add(speed.add(transforms.get(body).speed).mul(substep()));
      const sample = field.sample(point, { cutoff, part: sofar.get(), whole: isFirst });
      const { distance, normal } = sample;
      const isInRange = distance.lt(cutoff);
      when(isInRange, () => {
        const outward = axes.applyTransposed(normal);
        tangentPlanes.set(contact, { normal: outward, offset: outward.dot(position).sub(distance) });
        const startsBuried = isFirstSubstep().and(distance.lt(radius.mul(1 - BURIED)));
        when(startsBuried, () => progress.set(0, { startedOverlapping: 1 }));
      });
      sofar.set({
        first: nextFaceRegion(sample, point, radius),
        second: sofar.get().first,
        continues: isInRange.and(distance.gt(0)),
      });
    });
  });
}

/** `lever` leads from the body's centre of mass to the contact. */
export const bodyContactRows = particleArray('bodyContactRows', {
  body: int,
  friction: float,
  lever: vec3,
  target: float,
});
/** The body's part of a contact's inverse masses. */
const bodyShares = particleArray('bodyShares', InverseMasses);
export const bodyContactImpulses = particleArray('bodyContactImpulses', {
  ...GrainImpulse,
  residual: float,
  excess: float,
});
/** As they were before the last sweep, or before the contacts were renumbered. */
const previous = particleArray('previousBodyContactImpulses', {
  ...GrainImpulse,
  residual: float,
  excess: float,
});

/** The grains that are near a body, in no particular order. */
export const boundaryGrains = particleArray('boundaryGrains', { grain: int });
const boundaryCount = atomicCounter('boundaryCount', { count: int });
/** By body. */
export const contactCounts = atomicCounter('contactCounts', { count: int });

/** By body: the twist against which the next sweep solves. */
export const predictedTwists = worldArray('predictedTwists', { velocity: vec3, spin: vec3 });

export const bodyContactArrays = (grains: number, bodyCount: number, capacity: number): SizedArray[] => [
  ...bodyContacts.sized(grains, capacity, USUAL_CONTACTS),
  ...sized(capacity, tangentPlanes, bodyContactRows, bodyShares, bodyContactImpulses, previous),
  [boundaryGrains, grains],
  [boundaryCount, 1],
  [contactCounts, bodyCount],
  [predictedTwists, bodyCount],
];

function matchWithPrevious(grain: Int): void {
  const { friction } = materials.get(grain);
  const count = variable(int, 0);
  bodyContacts.forEach(grain, (contact) => {
    const body = bodyOf(bodyContacts.at(contact));
    const before = bodyContacts.previousIndex(grain, bodyContacts.at(contact));
    bodyContactRows.set(contact, {
      body,
      friction: pairCoefficient(friction, properties.get(body).friction, DEFAULT_FRICTION),
    });
    bodyContactImpulses.set(contact, impulseIf(before.ge(0), previous.get(before.max(0))));
    contactCounts.atomicAdd(body, 'count', 1);
    count.update((sofar) => sofar.add(1));
  });
  when(count.get().gt(0), () => boundaryGrains.set(boundaryCount.atomicAdd(0, 'count', 1), { grain }));
}

/** Rebuilds the lists and the rows. A contact that persists keeps its impulse. */
export const findBodyContacts: Routine = [
  bodyContacts.remember,
  eachItemAlone(
    'rememberBodyContacts',
    () => bodyContacts.total().max(counts.get().bodies),
    (i) => {
      when(i.lt(bodyContacts.total()), () => previous.set(i, bodyContactImpulses.get(i)));
      when(i.lt(counts.get().bodies), () => contactCounts.set(i, { count: 0 }));
      when(i.eq(0), () => boundaryCount.set(0, { count: 0 }));
    },
  ),
  updateBodyBoxes,
  bodyContacts.builder(USUAL_CONTACTS, findBodies),
  eachItemAlone('matchBodyContacts', particleCount, matchWithPrevious),
];

export const boundarySize = (): Int => boundaryCount.get().count;

export const measureBodyContacts = eachItemAlone('measureBodyContacts', boundarySize, (i) =>
  findTangentPlanes(boundaryGrains.get(i).grain),
);

/** The geometry of a contact, for a grain at `position`. */
export function geometryOf(
  contact: Int,
  position: Vec3,
  radius: Float,
): { normal: Vec3; gap: Float; lever: Vec3 } {
  const { normal, offset } = tangentPlanes.get(contact);
  const lever = position.sub(normal.scale(radius)).sub(poses.get(bodyContactRows.get(contact).body).position);
  return { normal, gap: normal.dot(position).sub(offset).sub(radius), lever };
}

/**
 * Mass splitting (Tonge, Benevolenski and Voroshilov 2012): all of a body's contacts are solved at once, each against
 * an equal share of its mass, so that together they cannot overshoot.
 */
function splitMassOf(body: Int, lever: Vec3, normal: Vec3): InverseMasses {
  const mobility = inverseInertiaOf(body);
  const compliance = delassusAt(mobility, lever);
  const normalPart = compliance.apply(normal).dot(normal);
  const shares = isMovable(body).select(contactCounts.get(body).count.toFloat(), 0);
  return {
    normal: normalPart.mul(shares),
    tangent: compliance.trace().sub(normalPart).sub(mobility.inverseMass).mul(shares),
    angular: mobility.inverseInertia.trace().mul(shares),
  };
}

function findRebounds(grain: Int): void {
  const { position, radius } = positions.get(grain);
  bodyContacts.forEach(grain, (contact) => {
    const { normal, gap, lever } = geometryOf(contact, position, radius);
    const { body } = bodyContactRows.get(contact);
    const approach = velocityAt(predictedTwists.get(body), lever)
      .sub(velocities.get(grain).velocity)
      .dot(normal);
    const restitution = pairCoefficient(
      materials.get(grain).restitution,
      properties.get(body).restitution,
      0,
    );
    bodyContactRows.set(contact, { target: reboundOf(approach, gap, restitution) });
  });
}

/** As `findPairRebounds`. */
export const findBodyRebounds = eachItem(
  'findBodyRebounds',
  () => ifRestitution(boundarySize()),
  (i) => findRebounds(boundaryGrains.get(i).grain),
);

/** As `preparePairs`. Only the grain is moved out of an overlap. */
export function prepareBodyContacts(grain: Int): void {
  const { radius, ...sphere } = positions.get(grain);
  const position = variable(vec3, sphere.position);
  const motion = variable(struct(Motion), motions.get(grain));
  bodyContacts.forEach(grain, (contact) => {
    const { normal, gap, lever } = geometryOf(contact, position.get(), radius);
    const own = inverseMassesOf(motion.get());
    if (isCoupled.get())
      bodyShares.set(contact, splitMassOf(bodyContactRows.get(contact).body, lever, normal));
    bodyContactRows.set(contact, { lever, target: targetOf(gap, bodyContactRows.get(contact).target) });

    const excess = gap.neg().sub(radius.mul(SLOP)).clamp(0, radius);
    position.update((now) => now.add(normal.scale(own.normal.gt(0).select(excess, 0))));
    const guess = impulseIf(
      gap.lt(radius),
      warmStartOf(bodyContactImpulses.get(contact), normal, clock.get().substepRatio),
    );
    for (const array of [bodyContactImpulses, previous])
      array.set(contact, { ...guess, residual: 0, excess: 0 });
    motion.update((now) => afterAngularImpulse(afterContact(now, 1, normal, guess), 1, guess.angularImpulse));
  });
  positions.set(grain, { position: position.get(), radius });
  motions.set(grain, motion.get());
}

function solveContactsOf(grain: Int, rolls: boolean): void {
  const motion = variable(struct(Motion), motions.get(grain));
  const ownMasses = inverseMassesOf(motion.get());
  const rollingArm = materials.get(grain).rollingResistance.div(motion.get().inverseRadius);
  bodyContacts.forEach(grain, (contact) => {
    const { body, friction, lever, target } = bodyContactRows.get(contact);
    const { normal } = tangentPlanes.get(contact);
    const inverseMasses = isCoupled.get() ? addInverseMasses(ownMasses, bodyShares.get(contact)) : ownMasses;
    const now = bodyContactImpulses.get(contact);
    const start = extrapolated(now, previous.get(contact), solving.get().momentum);
    previous.set(contact, inUse(now, rolls));
    const [own, other] = [motion.get(), predictedTwists.get(body)];

    const velocity = own.velocity.sub(own.rimVelocity.cross(normal)).sub(velocityAt(other, lever));
    const solved = solveContact(start, velocity, { normal, inverseMasses, target, friction });
    const change = addScaledImpulse(solved, start, -1);
    const pushed = afterContact(own, 1, normal, change);
    bodyContactImpulses.set(contact, {
      ...solved,
      residual: squaredResidualOf(change, inverseMasses, own.inverseRadius),
      excess: excessGapOf(solved, change, velocity, inverseMasses),
    });
    motion.set(pushed);
    if (!rolls) return;
    const angularImpulse = solveRolling(
      start.angularImpulse,
      spinOf(pushed).sub(other.spin),
      inverseMasses,
      solved.normalImpulse.mul(rollingArm),
    );
    bodyContactImpulses.set(contact, { angularImpulse });
    motion.set(afterAngularImpulse(pushed, 1, angularImpulse.sub(start.angularImpulse)));
  });
  motions.set(grain, motion.get());
}

export const sweepBodyContacts = (grain: Int): void =>
  when(isAsleep(velocities.get(grain)).not(), () =>
    withOrWithoutRolling((rolls) => solveContactsOf(grain, rolls)),
  );

/**
 * The contact law for a spinning grain: that of rigid bodies, which settles the normal impulse before friction, and
 * then rolling resistance. Heyn's relaxed friction cone would lift a sliding grain.
 */
import {
  type Bool,
  choose,
  Float,
  type FloatLike,
  float,
  type Int,
  int,
  type SymbolicRecord,
  struct,
  Vec3,
  vec3,
  when,
} from '../../kernel/index.ts';
import {
  addScaledImpulse,
  type ContactImpulse,
  clampLength,
  improveImpulse,
  impulseVectorOf,
} from '../contact-law.ts';
import { clock, substep } from '../particles/state.ts';
import { RESTING_KICKS } from '../rigid/pairs.ts';
import { grainSettings, type Motion } from './state.ts';

/** A solid sphere's moment of inertia is m r² divided by this. */
const SPHERE_INERTIA = 2.5;

/** On the first of the two in contact. `angularImpulse` resists rolling and twisting. */
export const GrainImpulse = { normalImpulse: float, frictionImpulse: vec3, angularImpulse: vec3 };
export type GrainImpulse = SymbolicRecord<typeof GrainImpulse>;

/** Traces a body twice, which spares a world without rolling resistance a third of the work. */
export const withOrWithoutRolling = (body: (rolls: boolean) => void): void =>
  when(
    grainSettings.get().hasRollingResistance.gt(0),
    () => body(true),
    () => body(false),
  );

/** Without rolling resistance, angular impulses are neither stored nor read. */
export const inUse = (impulse: GrainImpulse, rolls: boolean): Partial<GrainImpulse> =>
  rolls ? impulse : { normalImpulse: impulse.normalImpulse, frictionImpulse: impulse.frictionImpulse };

/** A contact's inverse effective masses: along its normal, in its tangent plane, and in rotation. */
export const InverseMasses = { normal: float, tangent: float, angular: float };
export type InverseMasses = SymbolicRecord<typeof InverseMasses>;

export const inverseMassesOf = ({ inverseMass, inverseRadius }: Motion): InverseMasses => ({
  normal: inverseMass,
  tangent: inverseMass.mul(1 + SPHERE_INERTIA),
  angular: inverseMass.mul(SPHERE_INERTIA).mul(inverseRadius.squared()),
});

export const addInverseMasses = (a: InverseMasses, b: InverseMasses): InverseMasses => ({
  normal: a.normal.add(b.normal),
  tangent: a.tangent.add(b.tangent),
  angular: a.angular.add(b.angular),
});

export const spinOf = ({ rimVelocity, inverseRadius }: Motion): Vec3 => rimVelocity.scale(inverseRadius);

/** What a contact's impulse does to a grain. `side` is 1 for the first, to which the normal points, and −1 for the second. */
export function afterContact(grain: Motion, side: 1 | -1, normal: Vec3, impulse: ContactImpulse): Motion {
  const change = impulseVectorOf(impulse, normal).scale(grain.inverseMass);
  return {
    ...grain,
    velocity: side > 0 ? grain.velocity.add(change) : grain.velocity.sub(change),
    rimVelocity: grain.rimVelocity.add(
      impulse.frictionImpulse.cross(normal).scale(grain.inverseMass.mul(SPHERE_INERTIA)),
    ),
  };
}

export const afterAngularImpulse = (grain: Motion, side: 1 | -1, angularImpulse: Vec3): Motion => ({
  ...grain,
  rimVelocity: grain.rimVelocity.add(
    angularImpulse.scale(grain.inverseMass.mul(side * SPHERE_INERTIA).mul(grain.inverseRadius)),
  ),
});

/** Nesterov's extrapolation: now + share × (now − previous). */
export function extrapolated(now: GrainImpulse, previous: GrainImpulse, share: Float): GrainImpulse {
  return {
    ...addScaledImpulse(now, addScaledImpulse(now, previous, -1), share),
    angularImpulse: now.angularImpulse.add(now.angularImpulse.sub(previous.angularImpulse).scale(share)),
  };
}

/** The last substep's impulse as a warm start for this one, whose normal has turned a little. */
export const warmStartOf = (
  { normalImpulse, frictionImpulse, angularImpulse }: GrainImpulse,
  normal: Vec3,
  substepRatio: Float,
): GrainImpulse => ({
  normalImpulse: normalImpulse.mul(substepRatio),
  frictionImpulse: frictionImpulse.perpendicularTo(normal).scale(substepRatio),
  angularImpulse: angularImpulse.scale(substepRatio),
});

const NO_GRAIN_IMPULSE: GrainImpulse = {
  normalImpulse: Float.of(0),
  frictionImpulse: Vec3.ZERO,
  angularImpulse: Vec3.ZERO,
};

export const impulseIf = (condition: Bool, impulse: GrainImpulse): GrainImpulse =>
  choose(struct(GrainImpulse), condition, impulse, NO_GRAIN_IMPULSE);

/**
 * The separating speed by Newton's restitution, from the approach speed before this substep's forces. It is zero
 * unless the gap closes within the substep, so a bounce may come up to a substep early.
 */
export function reboundOf(approach: Float, gap: Float, restitution: Float): Float {
  const { substep } = clock.get();
  const resting = grainSettings.get().gravity.length().mul(substep).mul(RESTING_KICKS);
  return approach.gt(resting).and(approach.mul(substep).gt(gap)).select(approach.mul(restitution), 0);
}

/**
 * The least separating speed: a rebound if there is one, or else that which just closes the gap (a speculative
 * contact).
 */
export const targetOf = (gap: Float, rebound: Float): Float =>
  grainSettings
    .get()
    .hasRestitution.gt(0)
    .and(rebound.gt(0))
    .select(rebound, gap.max(0).div(substep()).neg());

/** The item count of a pass that only a world with restitution needs. */
export const ifRestitution = (count: Int): Int =>
  choose(int, grainSettings.get().hasRestitution.gt(0), count, 0);

export interface GrainContact {
  readonly normal: Vec3;
  readonly inverseMasses: InverseMasses;
  readonly target: FloatLike;
  readonly friction: FloatLike;
}

/** It is zero for a contact that is asleep, whose impulse then stays as it is. */
const massOf = (inverseMass: Float): Float => inverseMass.reciprocal().max(0);

/** A sphere's inverse effective mass is diagonal in the contact's frame. */
export const solveContact = (
  current: ContactImpulse,
  velocity: Vec3,
  { normal, inverseMasses, target, friction }: GrainContact,
): ContactImpulse =>
  improveImpulse(
    current,
    velocity,
    {
      normal,
      normalMass: massOf(inverseMasses.normal),
      tangentMass: massOf(inverseMasses.tangent),
      coupling: Vec3.ZERO,
    },
    { target, friction },
  );

/** Stops the relative spin if an angular impulse within `bound` can: the constant-torque model, solved like friction. */
export const solveRolling = (
  angularImpulse: Vec3,
  spin: Vec3,
  inverseMasses: InverseMasses,
  bound: Float,
): Vec3 => clampLength(angularImpulse.sub(spin.scale(massOf(inverseMasses.angular))), bound);

/** The square of the velocity that a change of impulse corrects, in radii a second. */
export const squaredResidualOf = (
  { normalImpulse, frictionImpulse }: ContactImpulse,
  inverseMasses: InverseMasses,
  inverseRadius: Float,
): Float =>
  normalImpulse
    .squared()
    .add(frictionImpulse.lengthSquared())
    .mul(inverseMasses.normal.mul(inverseRadius).squared());

/**
 * The duality gap may be this share of friction's work. Its terms have both signs and are summed by size, so it
 * overstates the error of a sinkage, by about twenty times.
 */
const WORK_TOLERANCE = 0.5;

/** A single contact's residual may be this many times the tolerance, as may the mean of the worst tile's. */
export const LOCAL_TOLERANCE = 20;

/**
 * A contact's term in the duality gap, less what is tolerated, in joules. The gap, Σ |γ·δv| for impulses γ and residual
 * velocities δv, is the work that contacts absorb by giving way where they should hold. A load sinks until its work is
 * spent, so the gap over friction's work measures the relative error of the sinkage, however much of the bed lies calm.
 */
export function excessGapOf(
  { normalImpulse, frictionImpulse }: ContactImpulse,
  change: ContactImpulse,
  velocity: Vec3,
  inverseMasses: InverseMasses,
): Float {
  const gap = normalImpulse
    .mul(change.normalImpulse)
    .abs()
    .mul(inverseMasses.normal)
    .add(frictionImpulse.dot(change.frictionImpulse).abs().mul(inverseMasses.tangent));
  const { tolerance, smallestRadius } = grainSettings.get();
  const creep = tolerance.mul(LOCAL_TOLERANCE).mul(smallestRadius).div(substep());
  return gap
    .sub(normalImpulse.mul(creep))
    .max(0)
    .sub(frictionImpulse.dot(velocity).abs().mul(WORK_TOLERANCE));
}

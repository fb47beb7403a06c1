/** One contact, linearised about a filter's mean: what a column of the covariance does to it, and it to the column. */
import {
  type Bool,
  choose,
  type Float,
  type FloatLike,
  float,
  type Int,
  type SymbolicOf,
  struct,
  TINY,
  type Vec3,
  variable,
  vec3,
} from '../../engine/kernel/index.ts';
import {
  afterImpulse,
  type ContactImpulse,
  type EffectiveMass,
  impulseVectorOf,
  type Twist,
  velocityAt,
} from '../../engine/physics/contact-law.ts';
import { frictionOf, type Pair, restitutionOf } from '../../engine/physics/rigid/pairs.ts';
import { inverseInertiaOf, properties } from '../../engine/physics/rigid/state.ts';
import { columns, parameterColumns, rowOf } from './covariance.ts';

/**
 * Where they touch, the surfaces are two spheres that are fixed in their bodies. A vertex is one of no radius, and a face one
 * of no curvature. Vectors are in the world's axes, and the normal leads from the second body to the first.
 */
export interface Contact {
  readonly pair: Pair;
  readonly normal: Vec3;
  readonly firstLever: Vec3;
  readonly secondLever: Vec3;
  /** The first sphere's radius, and one over the distance between the two centres. */
  readonly radius: Float;
  readonly curvature: Float;
  /** The expected slope of the normal, as a share of its slope at the mean. */
  readonly turning: Float;
}

/** The mean twists of a pair's bodies. */
export type Motion = readonly [first: Twist, second: Twist];

export const relativeVelocityAt = ({ firstLever, secondLever }: Contact, [a, b]: Motion): Vec3 =>
  velocityAt(a, firstLever).sub(velocityAt(b, secondLever));

/** How a contact differs in one column. Velocities are the first body's relative to the second. */
export const ContactDeviation = {
  gap: float,
  normal: vec3,
  firstLever: vec3,
  secondLever: vec3,
  slip: vec3,
  normalVelocity: float,
};
const contactDeviation = struct(ContactDeviation);
export type ContactDeviation = SymbolicOf<typeof contactDeviation>;

export function deviationAt(
  contact: Contact,
  [ownMotion, otherMotion]: Motion,
  column: Int,
): ContactDeviation {
  const { pair, normal, firstLever, secondLever, radius, curvature, turning } = contact;
  const [a, b] = [pair.first, pair.second].map((body) => columns.get(rowOf(body, column)));
  const onFirst = a.position.add(a.rotation.cross(firstLever));
  const apart = onFirst.sub(b.position.add(b.rotation.cross(secondLever)));
  // The normal follows the line between the two centres, and the point stays on the first sphere.
  const rotation = b.rotation.add(a.rotation.sub(b.rotation).scale(radius.mul(curvature)));
  const tilt = apart.perpendicularTo(normal).scale(curvature).add(rotation.cross(normal)).scale(turning);
  const point = onFirst.add(a.rotation.cross(normal).sub(tilt).scale(radius));
  const levers = { firstLever: point.sub(a.position), secondLever: point.sub(b.position) };
  const velocity = velocityAt(a, firstLever)
    .sub(velocityAt(b, secondLever))
    .add(ownMotion.spin.cross(levers.firstLever))
    .sub(otherMotion.spin.cross(levers.secondLever));
  const mean = relativeVelocityAt(contact, [ownMotion, otherMotion]);
  return {
    gap: apart.dot(normal),
    normal: tilt,
    ...levers,
    slip: velocity.perpendicularTo(normal).sub(tilt.scale(mean.dot(normal))),
    normalVelocity: velocity.dot(normal).add(tilt.dot(mean)),
  };
}

/** By column, the deviation of a pair's coefficient. That is the geometric mean of its bodies', or else one of them. */
export function coefficientDeviations(pair: Pair, name: 'friction' | 'restitution'): (column: Int) => Float {
  const value = name === 'friction' ? frictionOf(pair) : restitutionOf(pair);
  const [a, b] = [pair.first, pair.second].map((body) => properties.get(body)[name]);
  const isMean = a
    .min(b)
    .gt(0)
    .and(value.squared().sub(a.mul(b)).abs().le(value.squared().mul(1e-5)));
  const ofFirst = value.eq(a).select(1, 0);
  const slopes = [
    isMean.select(value.div(a.max(TINY)).mul(0.5), ofFirst),
    isMean.select(value.div(b.max(TINY)).mul(0.5), value.eq(b).select(ofFirst.neg().add(1), 0)),
  ];
  return (column) =>
    [pair.first, pair.second]
      .map((body, i) => parameterColumns.get(rowOf(body, column))[name].mul(slopes[i]))
      .reduce((sum, term) => sum.add(term));
}

/** A contact slides if the impulse that would stop it is at least this share of friction's limit. */
const AT_LIMIT = 0.99;

/** Coulomb's law, linearised about the mean's impulse and the relative velocity after that. */
export class LinearFriction {
  private readonly coefficient: Float;
  private readonly isSliding: Bool;
  private readonly direction: Vec3;
  /** How far a sliding impulse turns with the slip, as a share of what would cancel that. */
  private readonly compliance: Float;

  constructor(
    pair: Pair,
    private readonly mass: EffectiveMass,
    { normalImpulse, frictionImpulse }: ContactImpulse,
    velocity: Vec3,
  ) {
    this.coefficient = frictionOf(pair);
    const limit = normalImpulse.mul(this.coefficient);
    const stopping = frictionImpulse
      .length()
      .add(velocity.perpendicularTo(mass.normal).length().mul(mass.tangentMass));
    this.isSliding = stopping.ge(limit.mul(AT_LIMIT));
    this.direction = frictionImpulse.perpendicularTo(mass.normal).normalize();
    this.compliance = limit.div(stopping.max(TINY));
  }

  /**
   * The deviation of the friction impulse, for those of the slip and the normal impulse. A sliding impulse `turns` only once in
   * a solve, however many sweeps that has.
   */
  deviation(slip: Vec3, normalImpulse: Float, turns: boolean): Vec3 {
    const { coupling, tangentMass } = this.mass;
    const sticking = slip.add(coupling.scale(normalImpulse)).scale(tangentMass.neg());
    const along = this.direction.scale(normalImpulse.mul(this.coefficient));
    const sliding = turns
      ? along.add(sticking.perpendicularTo(this.direction).scale(this.compliance))
      : along;
    return choose(vec3, this.isSliding, sliding, sticking);
  }

  /** What a deviation of the coefficient adds to the mean's friction impulse, given the mean's normal one. */
  ofCoefficient(deviation: Float, normalImpulse: Float): Vec3 {
    return this.direction.scale(this.isSliding.select(deviation.mul(normalImpulse), 0));
  }
}

/**
 * Applies a deviation of a contact's impulse to a column. With `carried`, it adds what comes of the mean's impulse acting
 * along the column's normal, and at its levers.
 */
export function applyToColumn(
  { pair, normal, firstLever, secondLever }: Contact,
  column: Int,
  change: ContactImpulse,
  carried?: { readonly mean: ContactImpulse; readonly deviation: ContactDeviation },
): void {
  let impulse = impulseVectorOf(change, normal);
  let moments: Vec3[] = [];
  if (carried) {
    const { mean, deviation } = carried;
    impulse = impulse
      .add(deviation.normal.scale(mean.normalImpulse))
      .sub(normal.scale(deviation.normal.dot(mean.frictionImpulse)));
    const whole = impulseVectorOf(mean, normal);
    moments = [deviation.firstLever.cross(whole), whole.cross(deviation.secondLever)];
  }
  const sides = [
    { body: pair.first, lever: firstLever, own: impulse },
    { body: pair.second, lever: secondLever, own: impulse.neg() },
  ];
  sides.forEach(({ body, lever, own }, side) => {
    const row = rowOf(body, column);
    columns.set(row, afterImpulse(columns.get(row), inverseInertiaOf(body), lever, own, moments[side]));
  });
}

/** A contact that closes at less than this share of its relative speed is grazing, and tells little of the time of impact. */
const GRAZING = 0.1;

/**
 * How much later than the mean one column meets an impact: the delay that, by least squares, best closes the gaps of the
 * contacts that it is given.
 *
 * A Gaussian that met an impact over several steps would be half before it and half after, which no Gaussian fits. So a column
 * is moved along the incoming motion by its delay, takes the impact, and is moved back along the outgoing motion. For one
 * contact that is the saltation matrix of hybrid systems.
 */
export class ImpactDelay {
  private readonly sums = variable(struct({ product: float, square: float }));

  add(contact: Contact, motion: Motion, column: Int, weight: FloatLike): void {
    const velocity = relativeVelocityAt(contact, motion);
    const approach = velocity.dot(contact.normal).neg();
    const square = approach.squared().add(velocity.lengthSquared().mul(GRAZING ** 2));
    this.sums.update((sums) => ({
      product: sums.product.add(deviationAt(contact, motion, column).gap.mul(approach).mul(weight)),
      square: sums.square.add(square.mul(weight)),
    }));
  }

  /** In seconds. */
  get(): Float {
    const { product, square } = this.sums.get();
    return product.div(square.max(TINY));
  }
}

/**
 * Assumed-density filtering through `impulse` and `penalty` contact.
 *
 * The sphere trees are walked at the mean. Each pair of spheres that is found has a Gaussian normal velocity, so its impulse j
 * has the moments of moments.ts. With b = M⁻¹Jᵀ, the mean gains b E[j], each column b δj, and the covariance b bᵀ times the
 * variance of j that the columns do not explain.
 */
import {
  type Bool,
  Float,
  float,
  HUGE,
  type Int,
  int,
  repeat,
  solo,
  TINY,
  variable,
  when,
  worldArray,
} from '../../engine/kernel/index.ts';
import { type Overlap, overlap } from '../../engine/physics/collision/inner-spheres.ts';
import { isKind } from '../../engine/physics/collision/tables.ts';
import {
  afterImpulse,
  delassusAt,
  effectiveMassOf,
  improveImpulse,
  impulseVectorOf,
  NO_IMPULSE,
} from '../../engine/physics/contact-law.ts';
import { type Controller, observer } from '../../engine/physics/rigid/controller.ts';
import {
  frictionOf,
  kickAlong,
  type Pair,
  pairAt,
  RESTING_KICKS,
  restitutionOf,
  separationBounds,
} from '../../engine/physics/rigid/pairs.ts';
import {
  byQuery,
  impulseParameters,
  noteOverlapAtStart,
  penaltyParameters,
  resolveOverlap,
  sphereModel,
} from '../../engine/physics/rigid/sphere-contact.ts';
import {
  bodies,
  inverseInertiaOf,
  placementOf,
  poses,
  twists,
  workingArray,
} from '../../engine/physics/rigid/state.ts';
import {
  applyToColumn,
  type Contact,
  ContactDeviation,
  coefficientDeviations,
  deviationAt,
  ImpactDelay,
  LinearFriction,
  type Motion,
  relativeVelocityAt,
} from './contact.ts';
import { catchUp, forEachColumn, shiftInTime, startFlight } from './covariance.ts';
import { rectified } from './moments.ts';

/** Overlaps beyond so many act on the mean alone. The walk finds the large spheres first. */
export const MAX_SPHERE_PAIRS = 512;

/** Those of the pair of bodies at hand. */
export const spherePairs = worldArray('spherePairs', { found: overlap, radii: float, radius: float });
const spherePairCount = workingArray('spherePairCount', 'world', { count: int });

/** These two have a row for each column. */
export const contactColumns = worldArray('contactColumns', ContactDeviation);
export const delays = worldArray('delays', { delay: float });

const isImpulse = (): boolean => sphereModel.get().law === 'impulse';

const motionOf = ({ first, second }: Pair): Motion => [twists.get(first), twists.get(second)];

const findSpherePairs = solo('findSpherePairs', { index: int, timestep: float }, ({ index, timestep }) => {
  const pair = pairAt(index);
  const [first, second] = [placementOf(pair.first), placementOf(pair.second)];
  const count = variable(int, 0);
  function visit(found: Overlap, radii: Float, radius: Float): void {
    when(
      count.get().lt(MAX_SPHERE_PAIRS),
      () => {
        spherePairs.set(count.get(), { found, radii, radius });
        count.update((before) => before.add(1));
      },
      () => resolveOverlap({ index, found, timestep }),
    );
  }
  byQuery(second, (query) => separationBounds.set(index, { bound: query(first, second, visit) }));
  spherePairCount.set(0, { count: count.get() });
});

/** Of their radii. Centres that are nearer than this have no normal to speak of. */
const MIN_CENTER_DISTANCE = 0.25;

function forEachSpherePair(
  pair: Pair,
  visit: (contact: Contact, found: Overlap, isRough: Bool) => void,
): void {
  const isRound = isKind(bodies.get(pair.first), 'round');
  repeat(spherePairCount.get().count, (i) => {
    const { found, radii, radius } = spherePairs.get(i);
    const [firstLever, secondLever] = [pair.first, pair.second].map((body) =>
      found.point.sub(poses.get(body).position),
    );
    const curvature = radii.sub(found.depth).max(radii.mul(MIN_CENTER_DISTANCE)).reciprocal();
    const surfaces = { radius: radius.sub(found.depth.mul(0.5)).max(0), curvature, turning: Float.of(1) };
    const isRough = isRound.not().and(radii.lt(HUGE));
    visit({ pair, normal: found.normal, firstLever, secondLever, ...surfaces }, found, isRough);
  });
}

/** In square radians: the most that normals scatter within a filter. The scatter of the filters' means has the rest. */
const ROUGHNESS = 0.02;

/**
 * A filter may be wider than a packing's small spheres. Its worlds then meet other pairs, so the variance v that the normal has
 * to first order levels off, as v / (1 + v / roughness).
 */
function withExpectedTurning(contact: Contact, isRough: Bool): Contact {
  const { pair } = contact;
  const variance = variable(float);
  when(isRough, () =>
    forEachColumn((column) =>
      variance.update((sum) => sum.add(deviationAt(contact, motionOf(pair), column).normal.lengthSquared())),
    ),
  );
  return { ...contact, turning: variance.get().div(ROUGHNESS).add(1).sqrt().reciprocal() };
}

/**
 * The statistical linearisation of a law for the change Δu in a contact's normal velocity: its mean, its expected slopes, and
 * the variance that those leave unexplained.
 */
type Linearization = Readonly<
  Record<'mean' | 'byApproach' | 'byDepth' | 'byRestitution' | 'noiseVariance', Float>
>;

/** A contact, and the Gaussian of its speed of approach. */
interface Encounter {
  readonly contact: Contact;
  readonly found: Overlap;
  readonly approach: Float;
  readonly approachVariance: Float;
}

/** Newton's law, Δu = ((1 + e) × approach)⁺. */
function impulseLaw(encounter: Encounter, timestep: Float): Linearization {
  const { contact, found, approach, approachVariance } = encounter;
  const target = Float.of(impulseParameters(contact.pair, found, approach, timestep).target);
  const kick = kickAlong(contact.pair, found.normal);
  // A load closes a resting contact for certain, and leaves its normal velocity no spread.
  const bounces = approach.gt(kick.mul(RESTING_KICKS)).or(kick.lt(TINY));
  const gain = bounces.select(restitutionOf(contact.pair), 0).add(1);
  const change = target.gt(0).select(approach.add(target), approach.mul(gain));
  const moments = rectified(change, bounces.select(approachVariance.mul(gain.squared()), 0));
  return {
    // Each update makes the tail that it cut off Gaussian again. Cutting that anew must not feed the mean with energy.
    mean: moments.mean.min(change.max(approach.mul(2))),
    byApproach: moments.slope.mul(gain),
    byDepth: Float.of(0),
    byRestitution: bounces.select(moments.slope.mul(approach), 0),
    noiseVariance: moments.noiseVariance,
  };
}

/** Of the disc in which the two surfaces cross. It is the rate at which the overlap's volume grows with depth. */
function areaOf({ radius: toPoint, curvature }: Contact, { depth }: Overlap): Float {
  const radius = toPoint.add(depth.mul(0.5));
  const height = depth.mul(toPoint.mul(curvature).neg().add(1)).clamp(0, radius.mul(2));
  return height.mul(radius.mul(2).sub(height)).mul(Math.PI);
}

/**
 * Δu = clamp(approach, e² s, s) for a spring s, which is e² s + (approach − e² s)⁺ − (approach − s)⁺. The slopes are the expected
 * ones, but the mean is the law's at the mean. Most of a filter's spread here is in the time of the impact, and averaging the
 * force over that in every step would lose energy that no world does.
 */
function penaltyLaw(encounter: Encounter, timestep: Float, normalMass: Float): Linearization {
  const { contact, found, approach, approachVariance } = encounter;
  const spring = Float.of(penaltyParameters(contact.pair, found, timestep).maxImpulse ?? 0).div(normalMass);
  const restitution = restitutionOf(contact.pair);
  const returned = restitution.squared();
  const [passesLow, loads] = [spring.mul(returned), spring].map(
    (bound) => rectified(approach.sub(bound), approachVariance).slope,
  );
  const unloads = passesLow.neg().add(1);
  const stiffness = spring.mul(areaOf(contact, found)).div(found.volume.max(TINY));
  return {
    mean: approach.clamp(spring.mul(returned), spring),
    byApproach: passesLow.sub(loads),
    byDepth: stiffness.mul(loads.add(unloads.mul(returned))),
    byRestitution: unloads.mul(spring).mul(restitution).mul(2),
    noiseVariance: Float.of(0),
  };
}

/**
 * The impulse to add to a column so that the variance of the normal velocity grows by `variance`, when the column has
 * `velocity` of it. With so few columns, this is exact along the normal, and right on average elsewhere.
 */
function noiseIn(velocity: Float, variance: Float): Float {
  const added = velocity.squared().add(variance).sqrt().sub(velocity.abs());
  return velocity.lt(0).select(added.neg(), added);
}

/** The update of the mean and the covariance by one pair of spheres. */
function filterThrough(contact: Contact, found: Overlap, timestep: Float): void {
  const { pair, normal, firstLever, secondLever } = contact;
  const motion = motionOf(pair);
  const [a, b] = [inverseInertiaOf(pair.first), inverseInertiaOf(pair.second)];
  const mass = effectiveMassOf(delassusAt(a, firstLever).add(delassusAt(b, secondLever)), normal);
  const velocity = relativeVelocityAt(contact, motion);
  const approach = velocity.dot(normal).neg();

  const approachVariance = variable(float);
  // The noise goes to the column that moves this contact least.
  const [least, noiseColumn] = [variable(float, HUGE), variable(float)];
  forEachColumn((column) => {
    const deviation = deviationAt(contact, motion, column);
    contactColumns.set(column, deviation);
    const square = deviation.normalVelocity.squared();
    approachVariance.update((sum) => sum.add(square));
    noiseColumn.update((before) => square.lt(least.get()).select(column.toFloat(), before));
    least.update((before) => before.min(square));
  });
  const encounter = { contact, found, approach, approachVariance: approachVariance.get() };
  const moments = isImpulse()
    ? impulseLaw(encounter, timestep)
    : penaltyLaw(encounter, timestep, mass.normalMass);

  when(moments.mean.gt(0), () => {
    const expected = moments.mean.mul(mass.normalMass);
    const parameters = { target: 0, friction: frictionOf(pair), minImpulse: expected, maxImpulse: expected };
    const mean = improveImpulse(NO_IMPULSE, velocity, mass, parameters);
    const impulse = impulseVectorOf(mean, normal);
    const after: Motion = [
      afterImpulse(motion[0], a, firstLever, impulse),
      afterImpulse(motion[1], b, secondLever, impulse.neg()),
    ];
    twists.set(pair.first, after[0]);
    twists.set(pair.second, after[1]);

    const friction = new LinearFriction(pair, mass, mean, relativeVelocityAt(contact, after));
    const restitutionIn = coefficientDeviations(pair, 'restitution');
    const frictionIn = coefficientDeviations(pair, 'friction');
    forEachColumn((column) => {
      const deviation = contactColumns.get(column);
      const linear = restitutionIn(column)
        .mul(moments.byRestitution)
        .sub(deviation.normalVelocity.mul(moments.byApproach))
        .sub(deviation.gap.mul(moments.byDepth));
      const variance = column.toFloat().eq(noiseColumn.get()).select(moments.noiseVariance, 0);
      const normalImpulse = linear
        .add(noiseIn(deviation.normalVelocity.add(linear), variance))
        .mul(mass.normalMass);
      const frictionImpulse = friction
        .deviation(deviation.slip, normalImpulse, true)
        .add(friction.ofCoefficient(frictionIn(column), expected));
      applyToColumn(contact, column, { normalImpulse, frictionImpulse }, { mean, deviation });
    });
  });
}

/** Moves each column to its own time of impact, and gives the function that moves it back. */
function alignImpact(pair: Pair): () => void {
  function shift(column: Int, time: Float): void {
    for (const body of [pair.first, pair.second]) shiftInTime(body, column, twists.get(body), time);
  }
  forEachColumn((column) => {
    const [delay, motion] = [new ImpactDelay(), motionOf(pair)];
    forEachSpherePair(pair, (contact) => {
      const approach = relativeVelocityAt(contact, motion).dot(contact.normal).neg();
      when(approach.gt(kickAlong(pair, contact.normal).mul(RESTING_KICKS)), () =>
        delay.add(contact, motion, column, 1),
      );
    });
    delays.set(column, { delay: delay.get() });
    shift(column, delay.get());
  });
  return () => forEachColumn((column) => shift(column, delays.get(column).delay.neg()));
}

function filterThroughPair(pair: Pair, timestep: Float): void {
  for (const body of [pair.first, pair.second]) catchUp(body, twists.get(body).spin);
  // A penalty force grows from zero, so the mean takes no jump that a column could meet late.
  const moveBack = isImpulse() ? alignImpact(pair) : undefined;
  forEachSpherePair(pair, (contact, found, isRough) =>
    filterThrough(withExpectedTurning(contact, isRough), found, timestep),
  );
  moveBack?.();
  for (const body of [pair.first, pair.second]) startFlight(body);
}

/** In place of the engine's collision of one pair. */
export const collideFilter: NonNullable<Controller['collide']> = ({ index, timestep, atStart }) => {
  const pair = pairAt(index);
  findSpherePairs({ index, timestep });
  noteOverlapAtStart(pair, separationBounds.get(index).bound, atStart);
  when(spherePairCount.get().count.gt(0), () => {
    observer.get().onContact?.(pair);
    filterThroughPair(pair, timestep);
  });
};

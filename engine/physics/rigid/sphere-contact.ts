/**
 * The `impulse` and `penalty` contact models of Meißenhelter, Weller and Zachmann, "Uncertain Physics for Robot
 * Simulation in a Game Engine". Every overlap of inner spheres is a contact, and they are resolved one after another,
 * once a step.
 */
import {
  type Bool,
  bool,
  Float,
  float,
  type Int,
  int,
  Specialization,
  solo,
  variable,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { fieldKinds } from '../collision/field.ts';
import {
  type Overlap,
  overlap,
  overlapsOfPackings,
  overlapsWithPrimitive,
} from '../collision/inner-spheres.ts';
import { isPacked, type Placement } from '../collision/tables.ts';
import {
  afterImpulse,
  type ContactParameters,
  delassusAt,
  effectiveMassOf,
  improveImpulse,
  impulseVectorOf,
  NO_IMPULSE,
  velocityAt,
} from '../contact-law.ts';
import { boundBodySpeeds, forEachNearPair, travelThroughSkins, updatePairList } from './broad-phase.ts';
import { observer } from './controller.ts';
import { drift } from './integrate.ts';
import {
  closingSpeed,
  frictionOf,
  kickAlong,
  type Pair,
  pairAt,
  RESTING_KICKS,
  reduceSeparationBound,
  restitutionOf,
  separationBounds,
} from './pairs.ts';
import { inverseInertiaOf, placementOf, poses, progress, properties, twists } from './state.ts';

export const sphereModel = new Specialization<{
  readonly law: 'impulse' | 'penalty';
  readonly meshPairs: boolean;
}>();

/** One row: the scene's stiffness in N/m³, or else zero and the timestep for which to choose one. */
export const springs = worldArray('springs', { stiffness: float, timestep: float });

const MAX_STIFFENING = 32;

/**
 * Newton's restitution, with Baumgarte stabilisation because one pass over the contacts would let a loaded body sink.
 * The recovery speed is at most what the load adds in a kick, so without a load, as in the paper, it is zero.
 */
export function impulseParameters(
  pair: Pair,
  { normal, depth }: Overlap,
  approach: Float,
  timestep: Float,
): ContactParameters {
  const kick = kickAlong(pair, normal);
  const reboundSpeed = approach.gt(kick.mul(RESTING_KICKS)).select(approach.mul(restitutionOf(pair)), 0);
  const recovery = depth.div(timestep).sub(kick.mul(2)).mul(0.2).clamp(0, kick);
  return { target: reboundSpeed.max(recovery), friction: frictionOf(pair) };
}

/**
 * A force of stiffness × overlap volume while the bodies approach, and e² times that while they separate. The spring
 * thus returns e² of the energy that it absorbed, whatever the shapes. Between the two bounds it holds a body at
 * rest.
 */
export function penaltyParameters(pair: Pair, { volume }: Overlap, timestep: Float): ContactParameters {
  const { stiffness, timestep: nominal } = springs.get();
  const inverseMass = properties.get(pair.first).inverseMass.add(properties.get(pair.second).inverseMass);
  const restitution = restitutionOf(pair);
  // k = m / (A h²) gives ωh = 1 with a whole cross-section A in contact, which is half the stability limit. Only the
  // restoring force can be unstable, so a pair with little restitution may be stiffer.
  const stable = inverseMass.mul(pair.crossSection).mul(nominal.squared()).reciprocal();
  const chosen = stable.div(restitution.max(1 / MAX_STIFFENING));
  const spring = stiffness.gt(0).select(stiffness, chosen).mul(volume).mul(timestep);
  return {
    target: 0,
    friction: frictionOf(pair),
    minImpulse: spring.mul(restitution.squared()),
    maxImpulse: spring,
  };
}

export const resolveOverlap = solo(
  'resolveOverlap',
  { index: int, found: overlap, timestep: float },
  (args) => {
    const { found, timestep } = args;
    const pair = pairAt(args.index);
    const [a, b] = [pair.first, pair.second].map((body) => ({
      ...inverseInertiaOf(body),
      twist: twists.get(body),
      lever: found.point.sub(poses.get(body).position),
    }));
    const velocity = velocityAt(a.twist, a.lever).sub(velocityAt(b.twist, b.lever));
    const approach = velocity.dot(found.normal).neg();
    const parameters =
      sphereModel.get().law === 'impulse'
        ? impulseParameters(pair, found, approach, timestep)
        : penaltyParameters(pair, found, timestep);

    when(
      approach
        .add(parameters.target)
        .gt(0)
        .or(Float.of(parameters.minImpulse ?? 0).gt(0)),
      () => {
        const mass = effectiveMassOf(delassusAt(a, a.lever).add(delassusAt(b, b.lever)), found.normal);
        const impulse = impulseVectorOf(improveImpulse(NO_IMPULSE, velocity, mass, parameters), found.normal);
        twists.set(pair.first, afterImpulse(a.twist, a, a.lever, impulse));
        twists.set(pair.second, afterImpulse(b.twist, b, b.lever, impulse.neg()));
      },
    );
  },
);

/** The query of the narrow phase that suits a pair with this second shape. */
export function byQuery(second: Placement, collideWith: (query: typeof overlapsOfPackings) => void): void {
  const [withMeshes, withPrimitives] = [sphereModel.get().meshPairs, fieldKinds.get().length > 0];
  when(
    withMeshes && withPrimitives ? isPacked(second) : withMeshes,
    () => collideWith(overlapsOfPackings),
    () => collideWith(overlapsWithPrimitive),
  );
}

export function noteOverlapAtStart({ size }: Pair, distance: Float, atStart: Bool): void {
  when(atStart.and(distance.lt(size.mul(-TOLERANCE.slop))), () => progress.set(0, { startedOverlapping: 1 }));
}

const collidePair = solo(
  'collidePair',
  { index: int, timestep: float, atStart: bool },
  ({ index, timestep, atStart }) => {
    const pair = pairAt(index);
    const [first, second] = [placementOf(pair.first), placementOf(pair.second)];
    const distance = variable(float);
    function visit(found: Overlap, radii: Float): void {
      observer.get().onContact?.(pair);
      observer.get().onOverlap?.(pair, radii);
      resolveOverlap({ index, found, timestep });
    }
    byQuery(second, (query) => distance.set(query(first, second, visit)));
    separationBounds.set(index, { bound: distance.get() });
    noteOverlapAtStart(pair, distance.get(), atStart);
  },
);

/** Moves the world through a step whose forces have been applied. `collide` renews a pair's separation bound. */
export function driftWithSphereContact(
  { timestep, atStart }: { timestep: Float; atStart: Bool },
  collide: (args: { index: Int; timestep: Float; atStart: Bool }) => void = collidePair,
): void {
  updatePairList(timestep);
  forEachNearPair(({ index }) =>
    when(separationBounds.get(index).bound.le(0), () => collide({ index, timestep, atStart })),
  );
  boundBodySpeeds();
  travelThroughSkins(timestep);
  forEachNearPair((pair) =>
    reduceSeparationBound(
      pair,
      closingSpeed(pair, twists.get(pair.first), twists.get(pair.second)).mul(timestep),
    ),
  );
  drift({ duration: timestep });
}

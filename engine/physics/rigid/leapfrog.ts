/**
 * The second-order integrator of `implicit` contact: leapfrog, with adaptive substeps. A velocity is the mean over a
 * drift, and so belongs to its middle. For a substep h′ that follows one of h (with h = 0 at the start):
 *
 *   kick:  v′ = v + ½(h + h′) f/m + M⁻¹Jᵀγ        drift:  x′ = x + h′ v′
 *
 * The velocity at the time of the poses lies between v and v′. So before its state is read, a world goes on to the
 * next kick and pauses there, which does not change its trajectory.
 */

import {
  type Bool,
  bool,
  type Float,
  float,
  type Int,
  lockstep,
  repeat,
  TINY,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { recordPresentRates } from '../articulation/kinematics.ts';
import { frequencyOfArticulations } from '../articulation/solve.ts';
import { hasArticulations, isLink } from '../articulation/state.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { isKind } from '../collision/tables.ts';
import { addScaledTwist } from '../contact-law.ts';
import { recordJointRates } from '../joints/measurements.ts';
import { hasJoints } from '../joints/state.ts';
import { assembleGeometricStiffness, frequencyOfJoints } from '../joints/stiffness.ts';
import { forEachNearPair, updatePairList } from './broad-phase.ts';
import { observer } from './controller.ts';
import { driftWithImplicitContact, recordReactions } from './implicit-contact.ts';
import { drift, kickBodies, recordAcceleration } from './integrate.ts';
import { isDormant } from './islands.ts';
import { closingSpeedOf, type Pair, relativeTwist, separationBounds } from './pairs.ts';
import {
  accelerations,
  bodies,
  forAllBodies,
  forEachBody,
  halt,
  hasMotion,
  isRunning,
  kickDuration,
  properties,
  solverEffort,
  twists,
  twistsBeforeKick,
  workingArray,
} from './state.ts';
import { isLongStep } from './stride.ts';

const MAX_SUBSTEPS = 64;

/**
 * Each limit bounds one source of the integrator's error. They are dimensionless, so scenes behave alike at any
 * scale. Bodies in free flight or at rest need no substeps.
 */
const MAX_PER_SUBSTEP = {
  /**
   * The rotation of a body that is jointed or about to touch, in radians. Its points' arcs then stay within 0.1% of
   * their chords.
   */
  angle: 0.1,
  /** The travel of one body over another's surface, as a fraction of the pair's size. */
  travel: 0.25,
  /** The travel a·h² that a kick adds, as a fraction of the body's diameter. */
  forcedTravel: TOLERANCE.touch,
  /** The phase, in radians, of a spring's oscillation or of a link's under tension. */
  phase: 0.5,
};

/** In radians. Contacts with a body that rotates farther cannot be resolved. */
const MAX_ANGLE_PER_STEP = 1024;

/** A pair that moves less than this fraction of its size in a substep is at rest. */
const RESTING_TRAVEL = 1e-5;

/**
 * The substep rate falls by at most this factor in a step. An oscillation thus keeps a steady substep, which it needs
 * to conserve energy.
 */
const RATE_DECAY = 0.9;

/**
 * Substeps per second, and the factor on the rate that the limits require. A step that is halved to estimate its
 * error must halve its substeps too, or both runs would take the same ones and agree.
 */
export const substepRate = workingArray('substepRate', 'world', { rate: float, refinement: float });

/** A sphere's rotation does not count, since it leaves the surface in place. */
function angularSpeedOf(body: Int): Float {
  const { rotationRadius, boundingRadius } = properties.get(body);
  const spin = twists.get(body).spin.length();
  return hasMotion(body, 'free').select(spin.mul(rotationRadius.div(boundingRadius.max(TINY)).sqrt()), spin);
}

/** In diameters per second squared. It is zero unless the body is free and no link. */
function relativeAccelerationOf(body: Int): Float {
  const { acceleration, boundingRadius } = properties.get(body);
  return isLink(body).select(0, acceleration.length().div(boundingRadius.mul(2).max(TINY)));
}

function rateOfPair(pair: Pair, timestep: Float): Float {
  const { first, second, size } = pair;
  const { velocity, spin } = relativeTwist(pair, twists.get(first), twists.get(second));
  const speed = velocity.length().add(spin.length().mul(properties.get(first).rotationRadius));
  const angularSpeed = angularSpeedOf(first).max(angularSpeedOf(second));
  when(angularSpeed.mul(timestep).gt(MAX_ANGLE_PER_STEP), () => halt('too-fast'));
  const ofSpin = angularSpeed.div(MAX_PER_SUBSTEP.angle);
  const ofSpeed = isKind(bodies.get(second), 'plane').select(
    0,
    velocity.length().div(size.mul(MAX_PER_SUBSTEP.travel)),
  );
  const ofForces = relativeAccelerationOf(first)
    .max(relativeAccelerationOf(second))
    .div(MAX_PER_SUBSTEP.forcedTravel)
    .sqrt();
  return ofSpin.max(ofSpeed).max(speed.gt(size.mul(RESTING_TRAVEL).mul(ofForces)).select(ofForces, 0));
}

function neededRate(timestep: Float): Float {
  const rate = variable(float, 0);
  updatePairList(timestep);
  forEachNearPair((pair) => {
    const travel = closingSpeedOf(pair).mul(timestep);
    // While a pair has contacts, its separation bound is at most a few times `TOLERANCE.touch`.
    const isNear = separationBounds.get(pair.index).bound.lt(travel.add(pair.size.mul(4 * TOLERANCE.touch)));
    when(isNear.and(isDormant(pair).not()), () =>
      rate.update((most) => most.max(rateOfPair(pair, timestep))),
    );
  });
  if (hasJoints.get()) assembleGeometricStiffness();
  return [hasJoints.get() && frequencyOfJoints(), hasArticulations.get() && frequencyOfArticulations()]
    .filter((frequencies) => frequencies !== false)
    .reduce(
      (most, { angularSpeed, oscillation }) =>
        most.max(angularSpeed.div(MAX_PER_SUBSTEP.angle)).max(oscillation.div(MAX_PER_SUBSTEP.phase)),
      rate.get(),
    );
}

/**
 * The length of the equal substeps that divide `remaining` at no less than `rate` per second. The 10⁻³ keeps rounding
 * from adding one.
 */
export const equalSubstep = (remaining: Float, rate: Float): Float =>
  remaining.div(remaining.mul(rate).sub(1e-3).ceil().max(1));

/** The length of the next substep. */
function chooseSubstep(timestep: Float, remaining: Float): Float {
  const decayed = substepRate.get().rate.mul(remaining.eq(timestep).select(RATE_DECAY, 1));
  const rate = neededRate(timestep)
    .mul(substepRate.get().refinement)
    .max(decayed)
    .min(timestep.reciprocal().mul(MAX_SUBSTEPS));
  substepRate.set(0, { rate });
  return equalSubstep(remaining, rate.max(solverEffort.get().extraSubsteps.add(1).div(timestep)));
}

/** The last substep and the one before it, in seconds. `paused` is 1 between the last substep's kick and its drift. */
const leapfrog = workingArray('leapfrog', 'world', { substep: float, previousSubstep: float, paused: float });

/** During a pause, the twists of the drift to come. */
const pendingTwists = workingArray('pendingTwists', 'body', { velocity: vec3, spin: vec3 });

export const isPaused = (): Bool => leapfrog.get().paused.gt(0);

/** Pauses, replacing the velocities of the next drift with those at the time of the poses. */
function synchronise(): void {
  const halfDrift = leapfrog.get().previousSubstep.mul(0.5);
  forAllBodies((body) => {
    pendingTwists.set(body, twists.get(body));
    twists.set(body, addScaledTwist(twistsBeforeKick.get(body), accelerations.get(body), halfDrift));
  });
  if (hasJoints.get()) recordJointRates();
  if (hasArticulations.get()) recordPresentRates(halfDrift.div(kickDuration()));
  leapfrog.set(0, { paused: 1 });
}

function resume(): void {
  forAllBodies((body) => twists.set(body, pendingTwists.get(body)));
  if (hasJoints.get()) recordJointRates();
  leapfrog.set(0, { paused: 0 });
}

/** Starts again with half a kick, as at time 0. The velocities must be those at the time of the poses. */
export const restartLeapfrog = (): void => leapfrog.set(0, { substep: 0 });

function kick(substep: Float): void {
  const previousSubstep = leapfrog.get().substep;
  const duration = previousSubstep.add(substep).mul(0.5);
  leapfrog.set(0, { substep, previousSubstep });
  kickBodies(duration, previousSubstep.eq(0).select(substep, duration));
}

const Step = {
  timestep: float,
  /** Whether this is the rollout's first step. */
  atStart: bool,
  /** Whether to pause after the step's first kick. The next call then takes the same step from there. */
  pauses: bool,
};

interface Stages {
  readonly hasContact: boolean;
  /** As in `Controller`. */
  steer?(timestep: Float, begins: Float, ends: Float): void;
}

/** One step, as substeps of a kick and a drift. Contacts and joints are solved at the start of the drift. */
export function leapfrogStep(name: string, { hasContact, steer }: Stages) {
  return lockstep(name, Step, ({ timestep, atStart, pauses }) => {
    const remaining = variable(float, timestep);
    function advance(index: Int): void {
      const resumes = isPaused();
      when(resumes, resume, () => {
        const chosen = variable(float, remaining.get());
        if (hasContact) when(isLongStep().not(), () => chosen.set(chooseSubstep(timestep, remaining.get())));
        const length = chosen.get();
        const fractionAt = (toGo: Float): Float => timestep.sub(toGo).div(timestep);
        steer?.(timestep, fractionAt(remaining.get()), fractionAt(remaining.get().sub(length)));
        kick(length);
      });
      const { substep } = leapfrog.get();
      const isFirst = index.eq(0);
      // An observer sees only whole substeps, not one that is about to pause.
      when(pauses.not(), () => observer.get().afterForces?.(substep));
      if (hasContact) {
        const afterKick = (): void => when(isFirst, recordReactions);
        driftWithImplicitContact(substep, atStart.and(isFirst), { resumes, pauses, afterKick });
      } else {
        forEachBody('free', (body) => when(resumes.not(), () => recordAcceleration(body)));
        when(pauses.not(), () => drift({ duration: substep }));
      }
      when(pauses, synchronise, () => observer.get().afterStep?.(substep));
      remaining.set(pauses.select(0, remaining.get().sub(substep)));
    }
    repeat(2 * MAX_SUBSTEPS, advance, () => remaining.get().gt(0).and(isRunning()));
  });
}

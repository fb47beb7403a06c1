/**
 * Servos and end stops, each on the length ℓ of a transmission. One law serves an actuator, a joint's spring and damper,
 * its motor, and its dry friction, which is a servo that tries to hold it still. With e = dℓ/dt − the target velocity, the
 * impulse of a kick τ is
 *
 *   λ = clamp(preload − B·e, τ·minForce, τ·maxForce).
 *
 * As for a joint in maximal coordinates, the spring is explicit and the damper trapezoidal, and only the part of either
 * that would be unstable or ring is in B. Where it can be, B is added to the mass matrix: contacts then know of it, and
 * sweeps have only to apply the limits.
 */

import {
  type Bool,
  type Float,
  float,
  groupArray,
  groupVariable,
  HUGE,
  type Int,
  int,
  repeat,
  TINY,
  table,
  variable,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { meanOfRamp } from '../joints/motors.ts';
import type { Substep } from '../rigid/contact-constraints.ts';
import { kickDuration, workingArray } from '../rigid/state.ts';
import { addToDiagonal } from './dynamics.ts';
import { servoClock } from './kinematics.ts';
import {
  applyToDof,
  articulationCounts,
  dofSolves,
  dofStates,
  forEachTerm,
  inverseMassAt,
  TermRange,
} from './state.ts';
import { servoCommands } from './targets.ts';

/** The actuators come first. */
export const servos = table('servos', { ...TermRange, isActuator: int });

/** As in `WorldActuator`, and for `delay` and `ramp` as in `Motor`. Infinity is `HUGE`. */
export const servoSettings = worldArray('servoSettings', {
  stiffness: float,
  damping: float,
  minForce: float,
  maxForce: float,
  lower: float,
  upper: float,
  delay: float,
  ramp: float,
});

/**
 * An output, of the last kick: ℓ and its rate, the forces of the servo and of its stops, and −1 or 1 if it was at its least or its
 * greatest force.
 */
export const servoStates = worldArray('servoStates', {
  length: float,
  rate: float,
  force: float,
  stopForce: float,
  saturation: float,
});

export const servoConstraints = workingArray('servoConstraints', 'servo', {
  targetVelocity: float,
  preload: float,
  /** B is the sum of these. The first is in the mass matrix, and the second is left to the sweeps. */
  implicitGain: float,
  iteratedGain: float,
  /** The rate of ℓ for a unit impulse, and the speed of its links for a unit rate. */
  inverseMass: float,
  reach: float,
  /** The rate of ℓ before this solve, and those that just reach the stops. */
  startRate: float,
  minRate: float,
  maxRate: float,
  /** The rates between which a sweep would change nothing, and so passes it by. There are none once one has. */
  idleFrom: float,
  idleTo: float,
  /** Since the kick and without the implicit part; that of the stops in this solve; and their changes in the last sweep. */
  impulse: float,
  stopImpulse: float,
  lastChange: float,
  lastStopChange: float,
});

/** The servos that do anything in some world of the group. Every joint has servos, and most are idle. */
const liveServos = workingArray('liveServos', 'servo', { servo: int }, groupArray);
const liveCount = workingArray('liveServoCount', 'world', { count: int }, groupArray);

export function listLiveServos(): void {
  const count = groupVariable(int, 0);
  repeat(articulationCounts.get().servos, (servo) => {
    const { stiffness, damping, lower, upper } = servoSettings.get(servo);
    const acts = stiffness.add(damping).add(servoCommands.get(servo).target.force.abs()).gt(0);
    when(acts.or(lower.gt(-HUGE)).or(upper.lt(HUGE)).or(servos.get(servo).isActuator.gt(0)), () => {
      liveServos.set(count.get(), { servo });
      count.update((listed) => listed.add(1));
    });
  });
  liveCount.set(0, { count: count.get() });
}

export const forEachServo = (visit: (servo: Int) => void): void =>
  repeat(liveCount.get().count, (i) => visit(liveServos.get(i).servo));

/** Σ `termOf`, over a servo's transmission. */
function sumOver(servo: Int, termOf: (dof: Int, gear: Float) => Float): Float {
  const sum = variable(float, 0);
  forEachTerm(servos.get(servo), (dof, gear) => sum.update((before) => before.add(termOf(dof, gear))));
  return sum.get();
}

const lengthOf = (servo: Int): Float =>
  sumOver(servo, (dof, gear) => gear.mul(dofStates.get(dof).coordinate));
const rateOf = (servo: Int): Float => sumOver(servo, (dof, gear) => gear.mul(dofStates.get(dof).rate));

/** What the solve has added to the rate of ℓ. */
const addedRateOf = (servo: Int): Float => sumOver(servo, (dof, gear) => gear.mul(dofSolves.get(dof).added));

/** The target at this kick. A velocity belongs to the middle of the drift that follows. */
function targetOf(servo: Int, kick: Float) {
  const [{ target, slope }, { age, sinceCommand }] = [servoCommands.get(servo), servoClock.get()];
  const { delay, ramp } = servoSettings.get(servo);
  const started = variable(float, 1);
  when(delay.add(ramp).gt(0), () => started.set(meanOfRamp(age.sub(delay), age.sub(delay).add(kick), ramp)));
  const velocity = target.velocity.add(slope.velocity.mul(sinceCommand.add(kick.mul(0.5))));
  return {
    position: target.position.add(slope.position.mul(sinceCommand)),
    positionRate: slope.position,
    velocity: velocity.mul(started.get()),
    force: target.force.add(slope.force.mul(sinceCommand)).mul(started.get()),
  };
}

/** Beyond this multiple of the inertia, a gain in the mass matrix would leave no digits to apply the limits with. */
const MAX_IMPLICIT_GAIN = 1e4;

/** At a kick, between assembling the mass matrix and inverting it. `span` is as for `kickBodies`. */
export function setUpServos(kick: Float, span: Float): void {
  forEachServo((servo) => {
    const { stiffness, damping } = servoSettings.get(servo);
    const target = targetOf(servo, kick);
    const [length, error] = [lengthOf(servo), rateOf(servo).sub(target.velocity)];
    const inertiaOf = (key: 'leastInertia' | 'greatestInertia'): Float =>
      sumOver(servo, (dof, gear) => gear.squared().div(dofSolves.get(dof)[key].max(TINY)))
        .max(TINY)
        .reciprocal();
    const inertia = inertiaOf('leastInertia');
    const explicitDamping = damping.mul(kick).mul(0.5).min(inertia);
    const implicitSpring = stiffness.mul(kick).mul(span).sub(inertia).max(0);
    const gain = damping.mul(kick).sub(explicitDamping).add(implicitSpring);
    const fitsMatrix = servos
      .get(servo)
      .terms.eq(1)
      .and(gain.lt(inertiaOf('greatestInertia').mul(MAX_IMPLICIT_GAIN)));
    const implicitGain = fitsMatrix.and(servoStates.get(servo).saturation.eq(0)).select(gain, 0);
    forEachTerm(servos.get(servo), (dof, gear) => {
      addToDiagonal(dof, implicitGain.mul(gear.squared()));
      dofSolves.set(dof, {
        kickImpulse: dofSolves.get(dof).kickImpulse.sub(gear.mul(implicitGain).mul(error)),
      });
    });
    servoStates.set(servo, { length });
    servoConstraints.set(servo, {
      targetVelocity: target.velocity,
      preload: target.force
        .add(stiffness.mul(target.position.sub(length)))
        .mul(kick)
        .sub(explicitDamping.mul(error))
        .add(implicitSpring.mul(target.positionRate.sub(target.velocity))),
      implicitGain,
      iteratedGain: gain.sub(implicitGain),
    });
  });
}

/** Once the inverse mass matrix is complete. */
export function measureServos(): void {
  forEachServo((servo) => {
    const inverseMass = sumOver(servo, (dof, gear) =>
      gear.mul(sumOver(servo, (other, otherGear) => otherGear.mul(inverseMassAt(dof, other)))),
    );
    const reach = sumOver(servo, (dof, gear) => gear.abs().mul(dofSolves.get(dof).reach));
    servoConstraints.set(servo, {
      inverseMass: inverseMass.max(TINY),
      reach: reach.div(sumOver(servo, (_, gear) => gear.squared()).max(TINY)),
    });
  });
}

/** The fraction of a stop's violation that is corrected in a substep. */
const BAUMGARTE = 0.4;

const AT_START = { stopImpulse: 0, lastChange: 0, lastStopChange: 0 };

const NEVER_IDLE = { idleFrom: HUGE, idleTo: -HUGE };

/** A servo whose whole gain is in the mass matrix obeys its law already, until it reaches a force limit or a stop. */
function findIdleRates(servo: Int): void {
  const { targetVelocity, preload, implicitGain, iteratedGain, impulse, stopImpulse, minRate, maxRate } =
    servoConstraints.get(servo);
  const { minForce, maxForce } = servoSettings.get(servo);
  const rateAt = (force: Float): Float =>
    targetVelocity.add(impulse.sub(force.mul(kickDuration())).div(implicitGain.max(TINY)).clamp(-HUGE, HUGE));
  servoConstraints.set(servo, NEVER_IDLE);
  when(iteratedGain.eq(0).and(impulse.eq(preload)).and(stopImpulse.eq(0)), () =>
    servoConstraints.set(servo, {
      idleFrom: minRate.max(rateAt(maxForce)),
      idleTo: maxRate.min(rateAt(minForce)),
    }),
  );
}

/**
 * Before a solve for velocities. After a kick it adds the warm starts to the dofs' impulses: a servo that was saturated is
 * taken to be so still. At an impact within the drift, the servos go on from the impulses that they have given.
 */
export function startServos({ followsKick, remaining, timestep }: Substep): void {
  const kick = kickDuration();
  forEachServo((servo) => {
    const { minForce, maxForce, lower, upper } = servoSettings.get(servo);
    const length = lengthOf(servo);
    const rateFor = (gap: Float): Float =>
      gap.gt(0).select(gap.div(remaining), gap.mul(BAUMGARTE).div(timestep));
    servoConstraints.set(servo, {
      ...AT_START,
      startRate: rateOf(servo),
      minRate: rateFor(length.sub(lower)).neg(),
      maxRate: rateFor(upper.sub(length)),
    });
    when(followsKick, () => {
      const { force, stopForce, saturation } = servoStates.get(servo);
      const { preload, iteratedGain, implicitGain } = servoConstraints.get(servo);
      const last = saturation.eq(0).select(force, saturation.mul(HUGE)).clamp(minForce, maxForce).mul(kick);
      const isLinear = iteratedGain.eq(0).and(saturation.eq(0).or(implicitGain.gt(0)));
      const [impulse, stopImpulse] = [isLinear.select(preload, last), stopForce.mul(kick)];
      servoConstraints.set(servo, { impulse, stopImpulse });
      forEachTerm(servos.get(servo), (dof, gear) =>
        dofSolves.set(dof, { impulse: dofSolves.get(dof).impulse.add(gear.mul(impulse.add(stopImpulse))) }),
      );
    });
    findIdleRates(servo);
  });
}

/** Before a solve for pseudo-velocities, in which the servos exert nothing and only the stops act. */
export function startStops(): void {
  forEachServo((servo) => {
    const { lower, upper } = servoSettings.get(servo);
    const length = lengthOf(servo);
    const [minRate, maxRate] = [lower.sub(length).min(0), upper.sub(length).max(0)];
    servoConstraints.set(servo, {
      ...AT_START,
      startRate: 0,
      minRate,
      maxRate,
      idleFrom: minRate,
      idleTo: maxRate,
    });
  });
}

/** The change in a servo's impulse that satisfies its law, given its impulse and its rate so far. */
function servoChangeOf(servo: Int, impulse: Float, rate: Float): Float {
  const { targetVelocity, preload, implicitGain, iteratedGain, inverseMass } = servoConstraints.get(servo);
  const { minForce, maxForce } = servoSettings.get(servo);
  const [min, max] = [minForce, maxForce].map((force) => force.mul(kickDuration()));
  const error = rate.sub(targetVelocity);
  const linear = preload.sub(impulse).sub(iteratedGain.mul(error)).div(iteratedGain.mul(inverseMass).add(1));
  const [present, yielding] = [
    impulse.sub(implicitGain.mul(error)),
    implicitGain.mul(inverseMass).neg().add(1),
  ];
  const changeTo = (limit: Float): Float => limit.sub(present).div(yielding.max(1 / MAX_IMPLICIT_GAIN));
  return linear.clamp(changeTo(min), changeTo(max));
}

/** What a sweep tells the solver of one update: the change, the same with the momentum's part, and their unit's effect. */
export type Improved = (change: Float, totalChange: Float, inverseMass: Float, reach: Float) => void;

/** One Gauss–Seidel update of each servo, if `isDriven`, and of its stops, from impulses that `momentum` extrapolates. */
export function improveServos(isDriven: boolean, momentum: Float, improved: Improved): void {
  function improve(servo: Int, rate: Float): void {
    const last = servoConstraints.get(servo);
    const { inverseMass, minRate, maxRate } = last;
    const impulse = last.impulse.add(last.lastChange.mul(momentum));
    const ofServo = isDriven ? servoChangeOf(servo, impulse, rate) : impulse.sub(impulse);
    const stopImpulse = last.stopImpulse.add(last.lastStopChange.mul(momentum));
    const unstopped = rate.add(ofServo.sub(stopImpulse).mul(inverseMass));
    const ofStops = unstopped.clamp(minRate, maxRate).sub(unstopped).div(inverseMass);
    const [lastChange, lastStopChange] = [
      impulse.add(ofServo).sub(last.impulse),
      ofStops.sub(last.stopImpulse),
    ];
    servoConstraints.set(servo, {
      ...NEVER_IDLE,
      impulse: impulse.add(ofServo),
      stopImpulse: ofStops,
      lastChange,
      lastStopChange,
    });
    const change = ofServo.add(ofStops.sub(stopImpulse));
    when(change.eq(0).not(), () => {
      forEachTerm(servos.get(servo), (dof, gear) => applyToDof(dof, gear.mul(change)));
      improved(change, lastChange.add(lastStopChange), inverseMass, last.reach);
    });
  }
  forEachServo((servo) => {
    const { startRate, idleFrom, idleTo } = servoConstraints.get(servo);
    const rate = startRate.add(addedRateOf(servo));
    when(rate.lt(idleFrom).or(rate.gt(idleTo)), () => improve(servo, rate));
  });
}

/** A force within this fraction of its limit counts as being at it. */
const SATURATED = 1e-3;

/** After the solve of a kick: records the forces, which are also the next warm start. */
export function recordServos(): void {
  forEachServo((servo) => {
    const { impulse, stopImpulse, implicitGain, startRate, targetVelocity } = servoConstraints.get(servo);
    const { minForce, maxForce } = servoSettings.get(servo);
    const rate = startRate.add(addedRateOf(servo));
    const force = impulse.sub(implicitGain.mul(rate.sub(targetVelocity))).div(kickDuration());
    const isAt = (limit: Float): Bool => force.sub(limit).abs().lt(limit.abs().mul(SATURATED));
    servoStates.set(servo, {
      rate,
      force,
      stopForce: stopImpulse.div(kickDuration()),
      saturation: isAt(maxForce).select(1, isAt(minForce).select(-1, 0)),
    });
  });
}

/** In radians, or in metres for a unit reach. An oscillation below this amplitude has too little energy to matter. */
const MIN_AMPLITUDE = 1e-3;

/** The highest frequency at which a servo's spring is oscillating, in rad/s. */
export function frequencyOfServos(): Float {
  const highest = variable(float, 0);
  forEachServo((servo) => {
    const [{ stiffness, damping }, { inverseMass }] = [servoSettings.get(servo), servoConstraints.get(servo)];
    const squared = stiffness.mul(inverseMass).sub(damping.mul(inverseMass).mul(0.5).min(1e9).squared());
    when(squared.gt(0), () => {
      const frequency = squared.sqrt();
      const isMoving = rateOf(servo).abs().gt(frequency.mul(MIN_AMPLITUDE));
      highest.update((most) => most.max(isMoving.select(frequency, 0)));
    });
  });
  return highest.get();
}

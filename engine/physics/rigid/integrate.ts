/**
 * The two halves of every integrator here: in a kick, forces change velocities; in a drift, velocities change poses.
 */

import {
  type Float,
  float,
  type Int,
  lockstep,
  Mat3,
  Quat,
  quat,
  repeat,
  struct,
  type Vec3,
  variable,
  vec3,
  when,
  whenNonzero,
} from '../../kernel/index.ts';
import { driftArticulations } from '../articulation/kinematics.ts';
import { kickArticulations } from '../articulation/solve.ts';
import { hasArticulations, isLink } from '../articulation/state.ts';
import { scaledTwist, twistDifference } from '../contact-law.ts';
import { hasJoints } from '../joints/state.ts';
import { assembleGeometricStiffness, stabilizeLinks } from '../joints/stiffness.ts';
import {
  accelerations,
  derived,
  forEachBody,
  forEachKinematicBody,
  halt,
  kickDuration,
  kicks,
  mobilityOf,
  poses,
  properties,
  rotatedBy,
  translate,
  twists,
  twistsBeforeKick,
  updateWorldInertia,
} from './state.ts';

/** In radians. A body that rotates farther in one drift does so in several pieces. */
const MAX_ANGLE_PER_PIECE = 0.25;
const MAX_PIECES = 4096;

/** In m/s or rad/s. Only a simulation that has diverged reaches it. */
const DIVERGED_SPEED = 1e9;

/**
 * The change over a step h in a velocity that obeys dv/dt = a − c·v, which is (a − c·v)(1 − e^(−ch))/c. A rational
 * approximation of the exponential is stable for any damping c, and gives the terminal velocity a/c exactly.
 */
export function dampedChange(timestep: Float, rate: Vec3, acceleration: Vec3, damping: Float): Vec3 {
  const decay = damping.mul(timestep);
  const series = decay.polynomial([1, 1 / 2, 1 / 6, 1 / 24]);
  return acceleration.sub(rate.scale(damping)).scale(timestep.mul(series).div(series.mul(decay).add(1)));
}

/** The kick of symplectic Euler. Leapfrog has assembled the geometric stiffness already, to choose its substep. */
export function applyForces(duration: Float): void {
  if (hasJoints.get()) assembleGeometricStiffness();
  kickBodies(duration, duration);
}

/**
 * Applies gravity, external forces and damping. Contacts and joints are solved afterwards. `span` is the length of a whole kick, over
 * which stiff forces must be stable. Leapfrog's first has only half of that `duration`.
 */
export function kickBodies(duration: Float, span: Float): void {
  if (hasJoints.get()) stabilizeLinks(span);
  const { count } = kicks.get();
  kicks.set(0, { duration, count: count.add(1) });
  forEachKinematicBody((body) => twistsBeforeKick.set(body, twists.get(body)));
  forEachBody('free', (body) => {
    const { velocity, spin } = twists.get(body);
    const { acceleration, torque, linearDamping, angularDamping } = properties.get(body);
    const kick = dampedChange(duration, velocity, acceleration, linearDamping);
    const angularKick = dampedChange(
      duration,
      spin,
      derived.get(body).inverseInertia.apply(torque),
      angularDamping,
    );
    twistsBeforeKick.set(body, { velocity, spin });
    twists.set(body, { velocity: velocity.add(kick.scale(mobilityOf(body))), spin: spin.add(angularKick) });
    derived.set(body, { kick });
    when(count.eq(0), () => recordAcceleration(body));
  });
  if (hasArticulations.get()) kickArticulations({ duration, span });
}

export function recordAcceleration(body: Int): void {
  const change = twistDifference(twists.get(body), twistsBeforeKick.get(body));
  accelerations.set(body, scaledTwist(change, kickDuration().reciprocal()));
}

const rotationState = struct({ orientation: quat, spin: vec3 });

/**
 * The change in angular velocity by the middle of a torque-free drift, in the body's axes. It is one Newton step for
 * Ω in the implicit midpoint rule, I·Ω + ½h·Ω × IΩ = Π, where Π is the angular momentum (after Simo and Wong 1991).
 */
function gyroscopicChange(body: Int, spin: Vec3, duration: Float): Vec3 {
  const { inertia, inverseInertia } = properties.get(body);
  const momentum = inertia.apply(spin);
  const half = spin.scale(duration.mul(0.5));
  const halfMomentum = momentum.scale(duration.mul(0.5));
  // Dividing through by I keeps the determinant near 1 for a body of any size.
  const jacobian = Mat3.of((change) =>
    change.add(inverseInertia.apply(half.cross(inertia.apply(change)).add(change.cross(halfMomentum)))),
  );
  return jacobian.solve(inverseInertia.apply(half.cross(momentum))).neg();
}

/** The constant angular velocity that would rotate a body as a drift of `duration` does, in the world's axes. */
export function meanSpinOf(body: Int, spin: Vec3, duration: Float): Vec3 {
  const rotation = poses.get(body).orientation.toMatrix();
  return spin.add(rotation.apply(gyroscopicChange(body, rotation.applyTransposed(spin), duration)));
}

/**
 * Torque-free rotation. In the body's axes the angular momentum is rotated back by exactly the body's rotation, so in
 * the world's axes it is conserved to rounding. Energy is conserved to the Newton step's residual, of order (hΩ)⁴.
 */
function rotateFreely(body: Int, orientation: Quat, worldSpin: Vec3, duration: Float) {
  const { inertia, inverseInertia } = properties.get(body);
  const rotation = orientation.toMatrix();
  const spin = rotation.applyTransposed(worldSpin);
  const momentum = inertia.apply(spin);
  const increment = Quat.fromRotationVector(spin.add(gyroscopicChange(body, spin, duration)).scale(duration));
  const endSpin = spin.add(inverseInertia.apply(increment.inverse().rotate(momentum).sub(momentum)));
  // Only the change is rotated to the world's axes, or the rounding errors of the two rotations would accumulate.
  return {
    orientation: orientation.mul(increment).normalize(),
    spin: worldSpin.add(rotation.apply(increment.rotate(endSpin).sub(spin))),
  };
}

function driftFreeBody(body: Int, duration: Float): void {
  const { orientation } = poses.get(body);
  const { velocity, spin } = twists.get(body);
  translate(body, velocity.scale(duration));

  const rate = spin.length();
  const pieces = rate.mul(duration).div(MAX_ANGLE_PER_PIECE).floor().add(1);
  when(rate.add(velocity.length()).lt(DIVERGED_SPEED).not(), () => halt('diverged'));
  when(pieces.gt(MAX_PIECES), () => halt('too-fast'));
  function rotate(): void {
    const state = variable(rotationState, { orientation, spin });
    const piece = duration.div(pieces);
    repeat(pieces.toInt(), () => state.update((now) => rotateFreely(body, now.orientation, now.spin, piece)));
    const end = state.get();

    poses.set(body, { orientation: end.orientation });
    twists.set(body, { spin: end.spin });
    updateWorldInertia(body, end.orientation);
  }
  whenNonzero(spin, () => when(pieces.le(MAX_PIECES), rotate));
}

export const drift = lockstep('drift', { duration: float }, ({ duration }) => {
  forEachBody('free', (body) => when(isLink(body).not(), () => driftFreeBody(body, duration)));
  forEachKinematicBody((body) => {
    const { velocity, spin } = twists.get(body);
    translate(body, velocity.scale(duration));
    poses.set(body, { orientation: rotatedBy(poses.get(body).orientation, spin.scale(duration)) });
  });
  if (hasArticulations.get()) driftArticulations(duration);
});

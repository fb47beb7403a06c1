/**
 * The arm. Its flange follows the path exactly, and the hand yields from it on the springs of the wrist. As under a real
 * impedance controller with its payload set, a feedforward bears the weight and the inertia of the hand and of what it
 * carries, so only contact deflects the wrist.
 */

import {
  type Bool,
  type Float,
  type FloatLike,
  float,
  type Int,
  repeat,
  TINY,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { angularMomentumOf } from '../articulation/dynamics.ts';
import { servoSettings, servoStates } from '../articulation/servos.ts';
import { dofFrames, dofStates } from '../articulation/state.ts';
import { servoCommands } from '../articulation/targets.ts';
import { scaledTwist, type Twist, twist, twistDifference, velocityAt } from '../contact-law.ts';
import { displacementByRotation } from '../rigid/curvature.ts';
import { poses, properties, separation, twists } from '../rigid/state.ts';
import { baseStepOf, stride } from '../rigid/stride.ts';
import { handLayout, WRIST_DOFS, withObject } from './hand.ts';
import { displacementAt, hand, poseAfter, seekSegment, stage } from './stages.ts';

/** One row. */
export const wrist = worldArray('wrist', {
  /** The limits of its servos, beyond the feedforward. */
  force: float,
  torque: float,
  /** The force at which the arm makes a protective stop. */
  stop: float,
  /** The fraction of the object that the feedforward bears. The classifier sets it. */
  payload: float,
  /** The flange's last twist, and the seconds for which it had it. */
  lastTwist: twist,
  lastDuration: float,
});

/** The mean velocity, over a drift, of the point that a twist carries at this lever arm. */
const chordVelocity = (motion: Twist, lever: Vec3, duration: Float): Vec3 =>
  velocityAt(motion, lever).add(motion.spin.cross(motion.spin.cross(lever)).scale(duration.mul(0.5)));

/** The force and torque that carry the object along with the flange, about the hand's base. */
function payloadWrench(object: Int, motion: Twist, duration: Float): { force: Vec3; torque: Vec3 } {
  const { lastTwist, lastDuration, payload } = wrist.get();
  const { inverseMass, acceleration } = properties.get(object);
  const lever = separation(object, handLayout.get().mount);
  const perSecond = duration.add(lastDuration).mul(0.5).reciprocal();
  const change = chordVelocity(motion, lever, duration).sub(
    chordVelocity(lastTwist, lever, lastDuration.neg()),
  );
  const force = change.scale(perSecond).sub(acceleration).scale(inverseMass.reciprocal());
  const torque = angularMomentumOf(object, twistDifference(motion, lastTwist).spin.scale(perSecond))
    .add(motion.spin.cross(angularMomentumOf(object, motion.spin)))
    .add(lever.cross(force));
  return { force: force.scale(payload), torque: torque.scale(payload) };
}

function feedForward(motion: Twist, duration: Float): void {
  const [force, torque] = [variable(vec3), variable(vec3)];
  when(wrist.get().payload.gt(0), () =>
    withObject((object) => {
      const wrench = payloadWrench(object, motion, duration);
      force.set(wrench.force);
      torque.set(wrench.torque);
    }),
  );
  repeat(WRIST_DOFS, (dof) => {
    const [isSlide, { axis }] = [dof.lt(3), dofFrames.get(dof)];
    const along = isSlide.select(axis.dot(force.get()), axis.dot(torque.get()));
    const limit = isSlide.select(wrist.get().force, wrist.get().torque);
    servoCommands.set(dof, { target: { position: 0, velocity: 0, force: along } });
    servoSettings.set(dof, { minForce: along.sub(limit), maxForce: along.add(limit) });
  });
}

/** Gives the flange a pose, and the twist that it will have for so many seconds. */
export function setFlange(
  pose: Pick<ReturnType<typeof poseAfter>, 'position' | 'orientation'>,
  motion: Twist,
  duration: Float,
): void {
  const { flange } = handLayout.get();
  poses.set(flange, { position: pose.position, orientation: pose.orientation, remainder: Vec3.ZERO });
  twists.set(flange, motion);
  wrist.set(0, { lastTwist: motion, lastDuration: duration });
}

/** Moves the flange along the chord of its path, over the part of the coming step from the fraction `begins` to `ends`. */
export function moveFlange(length: Float, begins: FloatLike = 0, ends: FloatLike = 1): void {
  const timestep = baseStepOf(length);
  const [first, last] = [begins, ends].map((fraction) => hand.get().stageSteps.add(stride().mul(fraction)));
  const from = displacementAt(first, timestep);
  seekSegment(last, timestep);
  const to = displacementAt(last, timestep);
  const [start, end] = [poseAfter(from), poseAfter(to)];
  const duration = last.sub(first).mul(timestep).max(TINY);
  const turn = to.rotation.mul(from.rotation.inverse());
  const shift = to.shift.sub(from.shift).add(displacementByRotation(turn, start.position.sub(start.pivot)));
  const motion = scaledTwist({ velocity: shift, spin: turn.toRotationVector() }, duration.reciprocal());
  feedForward(motion, duration);
  setFlange(start, motion, duration);
  hand.set(0, { position: end.position, orientation: end.orientation });
}

const vectorOver = (first: number, partOf: (dof: number) => Float): Vec3 =>
  new Vec3(partOf(first), partOf(first + 1), partOf(first + 2));

/** In metres: how far the wrist has let the pads fall behind their path. */
export function wristDeflection(): Float {
  const [shift, turn] = [0, 3].map((first) =>
    vectorOver(first, (dof) => dofStates.get(dof).coordinate).length(),
  );
  return shift.add(turn.mul(handLayout.get().reach));
}

/** The load on a dof of the wrist beyond the feedforward, which is what an arm senses as contact. */
const sensedLoad = (dof: number): Float =>
  servoStates.get(dof).force.sub(servoCommands.get(dof).target.force);

/** In newtons. */
export const wristForce = (): Float => vectorOver(0, sensedLoad).length();

/** Whether the sensed force or torque against a guarded move has reached its limit. */
export function isGuardTripped(): Bool {
  const { force, torque } = stage.get().guard;
  const along = (first: number, direction: Vec3): Float =>
    vectorOver(first, sensedLoad).dot(vectorOver(first, (dof) => dofFrames.get(dof).axis.dot(direction)));
  return along(0, force).max(along(3, torque)).ge(1);
}

/** A protocol is a list of stages. Each world goes through them at its own pace, so it holds a copy of its own. */

import {
  type Bool,
  type Float,
  float,
  loopWhile,
  Quat,
  quat,
  sine,
  solo,
  struct,
  table,
  Vec3,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { properties } from '../rigid/state.ts';
import { InHand, ownObject } from './hand.ts';

export const PHASES = ['approach', 'close', 'test'] as const;

/** Times are in seconds from the start of the stage. */
export const ProtocolStage = {
  /** An index into `PHASES`. */
  phase: float,
  duration: float,
  /** 1 if its vectors are in the hand's axes as it begins, and 0 if in the world's. */
  inHand: float,
  /** The hand's path is these rows of `segments`. */
  firstSegment: float,
  lastSegment: float,
  /** If not zero, the hand goes to the end of one segment and back so many times, on a cosine. */
  cycles: float,
  /** The hand turns about the point on its approach axis that is this far from the base. */
  pivot: float,
  /** An acceleration of the object, besides gravity. */
  pull: vec3,
  /**
   * A world may stop early if, at a time from `stopFrom` to `stopUntil`, the object has been held without slip or other
   * contact for `stopAfter`: no later load is greater. It never skips ahead to a later stage, which would change its
   * last bits, and with them the path of an object that tumbles later.
   */
  stopFrom: float,
  stopUntil: float,
  stopAfter: float,
};

/** The coefficients of s, s², … s⁵. */
const Quintic = { c1: vec3, c2: vec3, c3: vec3, c4: vec3, c5: vec3 };

/**
 * A piece of the hand's path, as polynomials in the fraction s of its duration that has passed. Its start is a shift and
 * a rotation from the hand's pose as the stage began; `shift` and the rotation vector `turn` go on from there.
 */
export const Segment = {
  duration: float,
  position: vec3,
  orientation: quat,
  shift: struct(Quintic),
  turn: struct(Quintic),
};

export const stages = table('stages', ProtocolStage);
export const segments = table('segments', Segment);
export const stageCount = table('stageCount', { count: float });

/** One row: the stage under way, with its pull in the world's axes, and the hand's pose as it began. */
export const stage = worldArray('stage', { ...ProtocolStage, position: vec3, orientation: quat });

/**
 * One row: the segment under way, in the world's axes. At step `step` of the stage, `time` seconds of it had passed.
 * Times from the start of a long path would be so coarse in single precision as to shake the hand.
 */
export const segment = worldArray('segment', { ...Segment, index: float, step: float, time: float });

/** One row, which the host starts and reads. */
export const hand = worldArray('hand', {
  /** As commanded, which is the flange's pose. */
  position: vec3,
  orientation: quat,
  stage: float,
  /** Steps into the stage, and in all. */
  stageSteps: float,
  totalSteps: float,
  /** In newtons, about what each finger presses with. */
  force: float,
  /** Where the object was when closing ended. */
  grip: struct(InHand),
  /** 1 if the path after closing is known to be free of the surroundings. */
  isPathClear: float,
  /** An index into `OUTCOMES`, once it is known; −1 until then. */
  outcome: float,
  /** One of `OBSTRUCTED_IN`. */
  obstructedIn: float,
});

export const during = (phase: (typeof PHASES)[number]): Bool => stage.get().phase.eq(PHASES.indexOf(phase));

/** Whether a time that is counted in whole steps has reached `goal`, allowing for rounding. */
export const hasReached = (time: Float, goal: Float | number, timestep: Float): Bool =>
  time.add(timestep.mul(0.01)).ge(goal);

/** From the stage's axes to the world's. */
function inWorld(vector: Vec3): Vec3 {
  const { orientation, inHand } = stage.get();
  const rotated = orientation.rotate(vector);
  return vector.map((x, axis) => inHand.gt(0).select(rotated[axis], x));
}

type Coefficients = Record<keyof typeof Quintic, Vec3>;

function loadSegment(index: Float, step: Float | number, time: Float | number): void {
  const { duration, position, orientation, shift, turn } = segments.get(index.toInt());
  const rotated = ({ c1, c2, c3, c4, c5 }: Coefficients): Coefficients => ({
    c1: inWorld(c1),
    c2: inWorld(c2),
    c3: inWorld(c3),
    c4: inWorld(c4),
    c5: inWorld(c5),
  });
  segment.set(0, {
    ...{ index, step, time, duration },
    position: inWorld(position),
    orientation: new Quat(orientation.w, inWorld(orientation.vector)),
    shift: rotated(shift),
    turn: rotated(turn),
  });
}

export const beginStage = solo('beginStage', {}, () => {
  const { position, orientation } = hand.get();
  const row = stages.get(hand.get().stage.toInt());
  const object = ownObject();
  const unpulled = properties.get(object).acceleration.sub(stage.get().pull);
  properties.set(object, { acceleration: unpulled });
  stage.set(0, { ...row, position, orientation });
  const pull = inWorld(row.pull);
  stage.set(0, { pull });
  properties.set(object, { acceleration: properties.get(object).acceleration.add(pull) });
  loadSegment(row.firstSegment, 0, 0);
});

const timeInSegment = (step: Float, timestep: Float): Float =>
  step.sub(segment.get().step).mul(timestep).add(segment.get().time);

function isPastSegment(step: Float, timestep: Float): Bool {
  const { index, duration } = segment.get();
  return timeInSegment(step, timestep).gt(duration).and(index.lt(stage.get().lastSegment));
}

const advanceSegments = solo('advanceSegments', { step: float, timestep: float }, ({ step, timestep }) =>
  loopWhile(
    () => isPastSegment(step, timestep),
    () => {
      const { index, duration } = segment.get();
      loadSegment(index.add(1), step, timeInSegment(step, timestep).sub(duration));
    },
  ),
);

/** Goes on to the segment in which the hand is after so many steps of the stage. One step may pass over several. */
export function seekSegment(step: Float, timestep: Float): void {
  when(isPastSegment(step, timestep), () => advanceSegments({ step, timestep }));
}

/** How the hand has moved after so many steps of the stage, which must end within the segment under way. */
export function displacementAt(step: Float, timestep: Float): { shift: Vec3; rotation: Quat } {
  const { duration, position, orientation, shift, turn } = segment.get();
  const { cycles } = stage.get();
  const fraction = timeInSegment(step, timestep).div(duration).min(1);
  const turns = fraction.mul(cycles);
  const fromPeak = turns.sub(turns.floor()).sub(0.5).abs();
  const swing = sine(fromPeak.mul(-2 * Math.PI).add(Math.PI / 2))
    .add(1)
    .mul(0.5);
  const s = cycles.gt(0).select(swing, fraction);
  const evaluate = ({ c1, c2, c3, c4, c5 }: Coefficients): Vec3 =>
    [c4, c3, c2, c1].reduce((sum, c) => sum.add(c).scale(s), c5.scale(s));
  return {
    shift: position.add(evaluate(shift)),
    rotation: Quat.fromRotationVector(evaluate(turn)).mul(orientation),
  };
}

/** The hand's pose after a displacement, and where its pivot is. */
export function poseAfter({ shift, rotation }: ReturnType<typeof displacementAt>) {
  const { position, orientation: start, pivot: reach } = stage.get();
  const arm = Vec3.Z.scale(reach);
  const orientation = rotation.mul(start).normalize();
  const pivot = position.add(start.rotate(arm)).add(shift);
  return { position: pivot.sub(orientation.rotate(arm)), orientation, pivot };
}

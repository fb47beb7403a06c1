/** A protocol is a list of stages. Each world goes through them at its own pace, so it holds a copy of its own. */
import {
  type Bool,
  type Float,
  float,
  type Quat,
  quat,
  sine,
  solo,
  table,
  Vec3,
  vec3,
  worldArray,
} from '../../kernel/index.ts';
import { turned } from '../rigid/integrate.ts';
import { properties } from '../rigid/state.ts';

/** The object is the first body. */
export const OBJECT = 0;

export const PHASES = ['approach', 'close', 'test'] as const;

/** Durations are in steps. */
export const Stage = {
  /** An index into `PHASES`. */
  phase: float,
  steps: float,
  /** How many times the hand goes there and back, on a cosine. If zero, it goes once, with minimum jerk. */
  cycles: float,
  /** The move, as a shift and a rotation vector about a point on the approach axis, this far from the base. */
  shift: vec3,
  turn: vec3,
  pivot: float,
  /** An acceleration of the object, besides gravity. */
  pull: vec3,
  /**
   * The rest of the stage is no harder than what went before if, at a step from `from` to `until`, the object has
   * been held fast and free of all else for `steps`. The world then goes on at stage `next`.
   */
  proofFrom: float,
  proofUntil: float,
  proofSteps: float,
  proofNext: float,
};

/** `inHand` is 1 if the vectors are in the hand's axes as the stage begins, and 0 if in the world's. */
export const stages = table('stages', { ...Stage, inHand: float });
export const stageCount = table('stageCount', { count: float });

/** One row: the stage under way, in the world's axes, and the hand's pose as it began. */
export const stage = worldArray('stage', { ...Stage, position: vec3, orientation: quat });

/** One row, which the host starts and reads. */
export const hand = worldArray('hand', {
  position: vec3,
  orientation: quat,
  stage: float,
  /** Steps into the stage, and in all. */
  clock: float,
  elapsed: float,
  /** Between the pads. */
  opening: float,
  /** An index into `OUTCOMES`, once it is known; −1 until then. */
  outcome: float,
  /** 1 if, after the approach, it passed into something that cannot give way. */
  obstructed: float,
});

export const during = (phase: (typeof PHASES)[number]): Bool => stage.get().phase.eq(PHASES.indexOf(phase));

export const beginStage = solo('beginStage', {}, () => {
  const { position, orientation } = hand.get();
  const { inHand, ...row } = stages.get(hand.get().stage.toInt());
  const inWorld = (vector: Vec3): Vec3 => {
    const rotated = orientation.rotate(vector);
    return vector.map((x, axis) => inHand.gt(0).select(rotated[axis], x));
  };
  const pull = inWorld(row.pull);
  properties.set(OBJECT, {
    acceleration: properties.get(OBJECT).acceleration.sub(stage.get().pull).add(pull),
  });
  stage.set(0, { ...row, shift: inWorld(row.shift), turn: inWorld(row.turn), pull, position, orientation });
});

/** The share of the stage's move that has been made after so many steps. */
export function progressAt(clock: Float): Float {
  const { steps, cycles } = stage.get();
  const time = clock.div(steps);
  const turns = time.mul(cycles);
  const fromPeak = turns.sub(turns.floor()).sub(0.5).abs();
  const swing = sine(fromPeak.mul(-2 * Math.PI).add(Math.PI / 2))
    .add(1)
    .mul(0.5);
  return cycles.gt(0).select(swing, time.polynomial([0, 0, 0, 10, -15, 6]));
}

/** The hand's pose, and where its pivot is. */
export function poseAt(progress: Float): { position: Vec3; orientation: Quat; pivot: Vec3 } {
  const { position, orientation: start, shift, turn, pivot: reach } = stage.get();
  const arm = Vec3.Z.scale(reach);
  const orientation = turned(start, turn.scale(progress));
  const pivot = position.add(start.rotate(arm)).add(shift.scale(progress));
  return { position: pivot.sub(orientation.rotate(arm)), orientation, pivot };
}

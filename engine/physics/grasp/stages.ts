/** A protocol is a list of stages. Each world goes through them at its own pace, so it holds a copy of its own. */

import {
  type Bool,
  type Fields,
  type Float,
  float,
  type GivenRecord,
  type KernelArray,
  loopWhile,
  Quat,
  quat,
  type SymbolicRecord,
  sine,
  solo,
  struct,
  table,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { properties } from '../rigid/state.ts';
import { InHand, ownObject } from './hand.ts';

export const PHASES = ['approach', 'close', 'test'] as const;

/** What may end a stage before its `duration`, once it has lasted its `minDuration`. */
export const AWAITED = ['nothing', 'fingers', 'rest'] as const;

/** Times are in seconds from the start of the stage. */
export const ProtocolStage = {
  /** An index into `PHASES`. */
  phase: float,
  duration: float,
  minDuration: float,
  /** An index into `AWAITED`. */
  awaits: float,
  /** Of a guarded move: the directions of its travel and its turn, over the force and the torque against them that end it. */
  guard: struct({ force: vec3, torque: vec3 }),
  /** 1 if its vectors are in the hand's axes at the grasp, and 0 if in the world's. */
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

/** The gripper is given a new goal so many seconds into a stage, or else when that ends. It `closes` (1) or takes a posture (0). */
export const GripperCommand = { stage: float, time: float, closes: float };

/** One row of flags. */
export const protocolFlags = table('protocolFlags', {
  /** Whether each world has a plan of its own. A long one would take too much memory. */
  isByWorld: float,
  /** Whether an attempt goes on after it has missed, and whether an object that is held may rest on something at the end. */
  runsToEnd: float,
  mayRest: float,
});

/** Rows that all worlds share, or that each has for itself. */
function planArray<F extends Fields>(name: string, fields: F) {
  const [shared, own] = [table(name, fields), worldArray(`own_${name}`, fields)];
  /** For a solo procedure. */
  function get(index: Float): SymbolicRecord<F> {
    const row = variable(shared.layout);
    const from = (rows: KernelArray<F>) => (): void => row.set(rows.get(index.toInt()) as GivenRecord<F>);
    when(protocolFlags.get().isByWorld.gt(0), from(own), from(shared));
    return row.get();
  }
  return { shared, own, get };
}

export const stages = planArray('stages', ProtocolStage);
export const segments = planArray('segments', Segment);
/** The last is for a stage that never comes. */
export const gripperCommands = planArray('gripperCommands', GripperCommand);

/** One row: the stage under way, with its vectors in the world's axes; the hand's pose as it began, and its `axes` at the grasp. */
export const stage = worldArray('stage', { ...ProtocolStage, position: vec3, orientation: quat, axes: quat });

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
  stageCount: float,
  /** Steps into the stage, and in all. */
  stageSteps: float,
  totalSteps: float,
  /** In newtons, about what each finger presses with. */
  force: float,
  /** 1 while the object is meant to be in the hand, and where it was when that began. */
  isGripping: float,
  grip: struct(InHand),
  /** In metres and radians: the most that it moved and turned in the grips that the hand has let go of. */
  slip: float,
  turn: float,
  /** 1 if the path after closing is known to be free of the surroundings. */
  isPathClear: float,
  /** An index into `OUTCOMES`, once it is known; −1 until then. */
  outcome: float,
  /** One of `OBSTRUCTED_IN`. */
  obstructedIn: float,
});

export const during = (phase: (typeof PHASES)[number]): Bool => stage.get().phase.eq(PHASES.indexOf(phase));

export const awaits = (what: (typeof AWAITED)[number]): Bool => stage.get().awaits.eq(AWAITED.indexOf(what));

export function isGuarded(): Bool {
  const { force, torque } = stage.get().guard;
  return force.lengthSquared().add(torque.lengthSquared()).gt(0);
}

/** Whether a time that is counted in whole steps has reached `goal`, allowing for rounding. */
export const hasReached = (time: Float, goal: Float | number, timestep: Float): Bool =>
  time.add(timestep.mul(0.01)).ge(goal);

/** From the stage's axes to the world's. */
function inWorld(vector: Vec3): Vec3 {
  const { axes, inHand } = stage.get();
  const rotated = axes.rotate(vector);
  return vector.map((x, axis) => inHand.gt(0).select(rotated[axis], x));
}

type Coefficients = Record<keyof typeof Quintic, Vec3>;

function loadSegment(index: Float, step: Float | number, time: Float | number): void {
  const { duration, position, orientation, shift, turn } = segments.get(index);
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
  const row = stages.get(hand.get().stage);
  const object = ownObject();
  const unpulled = properties.get(object).acceleration.sub(stage.get().pull);
  properties.set(object, { acceleration: unpulled });
  stage.set(0, { ...row, position, orientation });
  when(hand.get().stage.eq(0), () => stage.set(0, { axes: orientation }));
  const pull = inWorld(row.pull);
  stage.set(0, { pull, guard: { force: inWorld(row.guard.force), torque: inWorld(row.guard.torque) } });
  properties.set(object, { acceleration: properties.get(object).acceleration.add(pull) });
  loadSegment(row.firstSegment, 0, 0);
});

export const timeInSegment = (step: Float, timestep: Float): Float =>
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

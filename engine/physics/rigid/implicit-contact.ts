/**
 * The `implicit` contact model. A drift is divided into intervals. Each detects collisions, solves for velocities,
 * and moves the bodies until an open contact closes or the manifolds may be out of date. Impacts thus happen at their
 * own time and place, and nothing tunnels through a thin wall. `solveInterval` lists the stages. The head of
 * step.ts shows the way from here to the contact law.
 */

import {
  Bool,
  bool,
  choose,
  type Float,
  float,
  HUGE,
  type Int,
  int,
  repeat,
  solo,
  TINY,
  variable,
  vec3,
  when,
} from '../../kernel/index.ts';
import { hasReactions, recordLinkImpulses, recordLinkReactions } from '../articulation/reactions.ts';
import { hasArticulations } from '../articulation/state.ts';
import { TOLERANCE } from '../collision/collider.ts';
import { type Twist, twist, twistDifference } from '../contact-law.ts';
import {
  advanceJoints,
  advanceOdometers,
  recordJointImpulses,
  recordJointReactions,
} from '../joints/measurements.ts';
import { setUpJoints } from '../joints/setup.ts';
import { biasJoints } from '../joints/solve.ts';
import { hasJoints } from '../joints/state.ts';
import { addBallast, adjustBallast, weighSqueezes } from './ballast.ts';
import { forEachNearPair, lifetimeOfPairList, travelThroughSkins, updatePairList } from './broad-phase.ts';
import {
  contactConstraints,
  forEachContact,
  forEachTouchingPair,
  isSolved,
  listTouchingPairs,
  type Substep,
  touchingCount,
} from './contact-constraints.ts';
import {
  type ContactSummary,
  contactSummary,
  isStruck,
  setUpContacts,
  speedScaleOf,
} from './contact-setup.ts';
import { observer } from './controller.ts';
import { biasContacts, predictDrift } from './curvature.ts';
import { timeOfImpact } from './impacts.ts';
import { drift, recordAcceleration } from './integrate.ts';
import { forEachSolvedPair, isDormant, markDue, nodeOf, updateIslands } from './islands.ts';
import { hasContacts, updateManifold } from './manifolds.ts';
import { MAX_SWEEPS } from './momentum.ts';
import {
  closingSpeed,
  closingSpeedOf,
  type Pair,
  pairAt,
  reduceSeparationBound,
  relativeKick,
  separationBounds,
} from './pairs.ts';
import {
  correctPenetration,
  countIfUnconverged,
  hasStalled,
  saveWarmStart,
  solveVelocities,
} from './solver.ts';
import {
  derived,
  forAllBodies,
  forEachBody,
  halt,
  isRunning,
  kickDuration,
  progress,
  solverEffort,
  twists,
  twistsBeforeKick,
  twistsBeforeSolve,
  workingArray,
} from './state.ts';
import { baseStepOf, isLongStep, isPaced, lookAhead } from './stride.ts';

/** So many intervals of a drift may end early for accuracy. Later ones do so only to prevent tunnelling. */
const MAX_CUTS = 16;
/** An impact that propagates from body to body takes no time, and may have this many intervals besides. */
const MAX_PROPAGATIONS = 512;
const MAX_INTERVALS = 1024;

/** For how many more seconds of this drift a pair's manifold holds, by the narrow phase's look ahead; and its closing speed. */
const lookaheads = workingArray('lookaheads', 'pair', { horizon: float, speed: float });

/** The interval that has been solved: its length in seconds, and 1 if an impact is propagating. */
const interval = workingArray('interval', 'world', { length: float, propagates: float });

/**
 * The gap up to which contacts are kept. It covers the kick, so that a resting pair need not run the narrow phase
 * again. A long step keeps the margin of a short one, and with it the same contacts.
 */
function contactMarginOf({ first, second, size }: Pair, timestep: Float): Float {
  const kicks = derived.get(first).kick.length().add(derived.get(second).kick.length());
  const shortened = baseStepOf(timestep).squared().div(kickDuration().max(TINY));
  return size.mul(TOLERANCE.skin).add(kicks.mul(isLongStep().select(shortened, timestep)));
}

/** Allows for rounding in the test that a horizon reaches to the end of the drift. */
const WHOLE = 1 - 1e-4;

const collidePair = solo('collidePair', { index: int, horizon: float, margin: float, kick: vec3 }, (args) => {
  updateManifold(args);
  const pair = pairAt(args.index);
  when(hasContacts(pair), () => markDue(pair));
});

/** Runs the narrow phase for the pairs that could close their separation bounds beyond their horizons. */
function detectCollisions(step: Substep): void {
  updatePairList(step.remaining);
  forEachNearPair((pair) => {
    const speed = isDormant(pair).select(0, closingSpeedOf(pair));
    const left = step.followsKick.select(0, lookaheads.get(pair.index).horizon);
    const mayClose = speed.mul(step.remaining).ge(separationBounds.get(pair.index).bound);
    lookaheads.set(pair.index, { horizon: left, speed });
    when(mayClose.and(left.lt(step.remaining.mul(WHOLE))).and(isDormant(pair).not()), () => {
      const horizon = step.remaining.min(pair.safeTravel.div(speed.max(TINY)));
      lookaheads.set(pair.index, { horizon });
      const kick = relativeKick(pair).scale(step.followsKick.select(1, 0));
      collidePair.deferred({
        index: pair.index,
        horizon,
        margin: contactMarginOf(pair, step.timestep),
        kick,
      });
    });
  });
}

/** A long step's collisions are detected before its kick, which the contacts of quiet bodies are about to cancel. */
const hasLookedAhead = ({ followsKick }: Substep): Bool => isLongStep().and(followsKick);

/** How far a pair may move beyond what the narrow phase has covered. */
const slackOf = (pair: Pair, { mayCut }: Substep): Float =>
  mayCut.select(pair.size.mul(TOLERANCE.touch).min(pair.safeTravel), pair.safeTravel);

/** After a solve: renews the closing speed, and shortens the horizon if the velocities are no longer those that were assumed. */
function reviseLookahead(pair: Pair, step: Substep): void {
  const { horizon } = lookaheads.get(pair.index);
  lookaheads.set(pair.index, { speed: closingSpeedOf(pair) });
  when(horizon.gt(0), () => {
    const assumed = (body: Int): Twist =>
      choose(twist, hasLookedAhead(step), twistsBeforeKick.get(body), twistsBeforeSolve.get(body));
    const changeOf = (body: Int): Twist => twistDifference(twists.get(body), assumed(body));
    const deviation = closingSpeed(pair, changeOf(pair.first), changeOf(pair.second));
    const covered = contactMarginOf(pair, step.timestep).add(slackOf(pair, step)).div(deviation.max(TINY));
    lookaheads.set(pair.index, { horizon: horizon.min(covered) });
  });
}

/**
 * The time until the first open contact closes, or a manifold expires. That holds until its separation bound could be closed,
 * or up to its horizon.
 */
function timeToNextEvent(step: Substep, solved: Bool): Float {
  const earliest = variable(float, step.remaining.min(lifetimeOfPairList()));
  forEachNearPair((pair) => {
    when(solved, () => reviseLookahead(pair, step));
    const { horizon, speed } = lookaheads.get(pair.index);
    const allowance = separationBounds.get(pair.index).bound.add(slackOf(pair, step));
    const lifetime = horizon.max(allowance.div(speed.max(TINY)));
    const expires = speed.gt(0).and(horizon.lt(step.remaining.mul(WHOLE)));
    earliest.update((time) => time.min(expires.select(lifetime, HUGE)));
  });
  forEachSolvedPair((pair) => {
    const time = timeOfImpact(pair, step);
    when(time.lt(step.remaining), () => {
      earliest.update((least) => least.min(time));
      lookaheads.set(pair.index, { horizon: 0 });
      markDue(pair);
    });
  });
  return earliest.get();
}

function reportContacts(): void {
  const { onContact } = observer.get();
  if (!onContact) return;
  forEachTouchingPair((pair) =>
    forEachContact(pair, (contact) => when(isSolved(contactConstraints.get(contact)), () => onContact(pair))),
  );
}

/** In radians per drift. The bias of a body that rotates less is below the solver's tolerance. */
const MIN_BIASED_ANGLE = 1e-4;

function biasConstraints(step: Substep): void {
  const fastest = variable(float, 0);
  forAllBodies((body) => fastest.update((most) => most.max(twists.get(body).spin.lengthSquared())));
  when(
    Bool.of(hasJoints.get()).or(
      fastest
        .get()
        .mul(step.remaining.squared())
        .gt(MIN_BIASED_ANGLE ** 2),
    ),
    () => {
      predictDrift(step);
      biasContacts(step.remaining);
      if (hasJoints.get()) when(step.followsKick, () => biasJoints(step.remaining));
    },
  );
}

function groupContacts(step: Substep): void {
  listTouchingPairs();
  updateIslands(step.followsKick.or(interval.get().propagates.gt(0)));
  if (hasJoints.get()) setUpJoints({ step });
}

function writeConstraints(step: Substep): ContactSummary {
  const found = setUpContacts(step);
  when(Bool.of(hasJoints.get()).or(touchingCount.get().count.gt(0)), () => biasConstraints(step));
  return found;
}

/** Detects the collisions of an interval, and writes the constraints of its contacts and joints. */
export function setUpConstraints(step: Substep): void {
  detectCollisions(step);
  groupContacts(step);
  writeConstraints(step);
}

/** After a kick. A body that an impact has moved keeps its last steady acceleration. */
function recordAccelerations(): void {
  forEachBody('free', (body) => {
    const change = variable(float, 0);
    when(isStruck(nodeOf(body)), () => {
      const { velocity, spin } = twistDifference(twists.get(body), twistsBeforeSolve.get(body));
      change.set(velocity.lengthSquared().add(spin.lengthSquared()));
    });
    when(change.get().eq(0), () => recordAcceleration(body));
  });
}

/** Enough to bring a body of a milligram up to a hundredth of a hand's mass, and to persist after that. */
const MAX_SOLVES = 8;

/** A solve that stalls is begun again with more ballast, and if no body needs that, with extra sweeps. */
function solveConstraints(step: Substep, isNeeded: Bool): ContactSummary {
  const summary = variable(contactSummary);
  const [isDone, persists] = [variable(bool, false), variable(bool, false)];
  function attempt(index: Int): void {
    summary.set(writeConstraints(step));
    isDone.set(true);
    when(isNeeded, () => {
      const sweeps = solverEffort.get().extraSweeps.add(MAX_SWEEPS);
      solveVelocities({ step, sweeps, persists: persists.get(), restitution: summary.get().restitution });
      when(hasStalled().and(persists.get().not()), () => {
        forEachBody('free', (body) => twists.set(body, twistsBeforeSolve.get(body)));
        persists.set(
          addBallast(step, speedScaleOf)
            .not()
            .or(index.eq(MAX_SOLVES - 2)),
        );
        isDone.set(false);
      });
    });
  }
  repeat(MAX_SOLVES, attempt, () => isDone.get().not());
  return summary.get();
}

/** Once its collisions are detected: solves for the velocities of an interval, and finds its length. */
function solveInterval(step: Substep, atStart: Bool): void {
  groupContacts(step);
  const solved = Bool.of(hasArticulations.get() || hasJoints.get()).or(touchingCount.get().count.gt(0));
  const { overlap, propagates } = solveConstraints(step, solved);
  const isPenetrating = overlap.gt(TOLERANCE.slop);

  when(solved, () => {
    countIfUnconverged();
    if (hasJoints.get()) recordJointImpulses(step.followsKick);
    if (hasReactions.get()) recordLinkImpulses({ followsKick: step.followsKick });
    reportContacts();
    observer.get().afterSolve?.();
    when(step.followsKick.and(propagates.not()), saveWarmStart);
    when(atStart.and(isPenetrating), () => progress.set(0, { startedOverlapping: 1 }));
  });
  const { giveUpAt } = solverEffort.get();
  when(giveUpAt.gt(0).and(progress.get().unconverged.ge(giveUpAt)), () => halt('unconverged'));
  when(step.followsKick, () => {
    recordAccelerations();
    weighSqueezes();
  });
  when(isPenetrating, () => correctPenetration({}));
  interval.set(0, { length: timeToNextEvent(step, solved), propagates: propagates.select(1, 0) });
}

/** Once in each step: the mean loads on all joints since the last time. */
export function recordReactions(): void {
  recordJointReactions();
  recordLinkReactions();
}

function driftThroughInterval(): void {
  const { length } = interval.get();
  forEachNearPair((pair) => {
    const { horizon, speed } = lookaheads.get(pair.index);
    reduceSeparationBound(pair, speed.mul(length));
    lookaheads.set(pair.index, { horizon: horizon.sub(length).max(0) });
  });
  travelThroughSkins(length);
  drift({ duration: length });
  if (hasJoints.get()) advanceJoints(length);
  if (hasJoints.get()) advanceOdometers(length);
}

/** Lets leapfrog.ts pause a drift after its first solve, before anything moves. */
export interface Interruption {
  /** Whether that solve has been done already, and whether to stop after it. */
  readonly resumes: Bool;
  readonly pauses: Bool;
  afterKick(): void;
}

const UNINTERRUPTED: Interruption = { resumes: Bool.of(false), pauses: Bool.of(false), afterKick() {} };

/**
 * Moves the world through a substep whose forces have been applied. If a long step may follow, one more pass only detects its
 * collisions. A call of its own would double the shader, since a GPU's driver inlines the narrow phase.
 */
export function driftWithImplicitContact(timestep: Float, atStart: Bool, interruption = UNINTERRUPTED): void {
  const { resumes, pauses, afterKick } = interruption;
  const [remaining, cuts] = [variable(float, timestep), variable(float, 0)];
  const unfinished = (): Bool => remaining.get().gt(timestep.mul(1e-6)).and(isRunning());
  const ahead = variable(float, lookAhead());
  const looksAhead = (): Bool => (isPaced.get() ? unfinished().not().and(ahead.get().gt(0)) : Bool.of(false));
  function advance(index: Int): void {
    const isLookingAhead = looksAhead();
    const isFirst = index.eq(0);
    const step: Substep = {
      timestep,
      remaining: isLookingAhead.select(ahead.get(), remaining.get()),
      followsKick: isFirst,
      mayCut: cuts.get().lt(MAX_CUTS),
    };
    const isUnsolved = resumes.and(isFirst).not();
    when(isUnsolved.and(hasLookedAhead(step).not()), () => detectCollisions(step));
    when(
      isLookingAhead,
      () => ahead.set(0),
      () => takeInterval(step, index, isUnsolved),
    );
  }
  function takeInterval(step: Substep, index: Int, isUnsolved: Bool): void {
    when(isUnsolved, () => {
      solveInterval(step, atStart.and(step.followsKick));
      when(step.followsKick, afterKick);
    });
    when(pauses.not(), driftThroughInterval);
    const { length, propagates } = interval.get();
    remaining.set(pauses.select(0, step.remaining.sub(length)));
    cuts.update((count) => count.add(propagates.gt(0).and(index.lt(MAX_PROPAGATIONS)).select(0, 1)));
  }
  repeat(MAX_INTERVALS, advance, () => unfinished().or(looksAhead().and(isRunning())));
  when(unfinished(), () => halt('too-fast'));
  when(pauses.not(), adjustBallast);
}

/**
 * The program of worlds that a caller steps and controls. It takes the same step as a rollout, but each world keeps its own
 * clock, so that one can be reset or replaced among the others. Nothing sleeps, since any step may bring a new control.
 */

import { DeferredProgram } from '../../kernel/deferred.ts';
import {
  Bool,
  checkpoint,
  choose,
  entryPoint,
  Float,
  float,
  Int,
  int,
  quat,
  repeat,
  struct,
  traceProgram,
  Vec3,
  variable,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import type { Program } from '../../kernel/ir.ts';
import { predictLinkTwists } from '../articulation/kinematics.ts';
import { listLiveServos } from '../articulation/servos.ts';
import { resetLinkTwists } from '../articulation/solve.ts';
import { articulationCounts, hasArticulations } from '../articulation/state.ts';
import { servoCommands, Target } from '../articulation/targets.ts';
import { impulseVectorOf } from '../contact-law.ts';
import { relistNearPairs } from './broad-phase.ts';
import { contactConstraints, forEachContact, isSolved } from './contact-constraints.ts';
import { type Controller, followSchedules, type Observer } from './controller.ts';
import { forEachSolvedPair } from './islands.ts';
import { restartLeapfrog } from './leapfrog.ts';
import {
  forAllBodies,
  forEachBody,
  isRunning,
  kickDuration,
  poses,
  progress,
  properties,
  rotatedBy,
  twists,
} from './state.ts';
import {
  type Features,
  integratorOf,
  type StepContext,
  setSolverEffort,
  specializationsOf,
  startRollout,
  takeStep,
} from './step.ts';

/** A world is `drawn` or `written` until its first step from that state. Its working arrays are then zero. */
export const STARTS = { stepped: 0, drawn: 1, written: 2 } as const;

/** One row, and an output. */
export const worldClock = worldArray('worldClock', {
  /** Since time 0, and until the end of this call. */
  steps: float,
  stepsLeft: float,
  /** One of `STARTS`. */
  start: float,
  /** The step from which the solver works harder, having failed there. It is negative until then. */
  effortFrom: float,
  /** 1 where a control has changed since the last step, so that leapfrog is to start afresh. */
  restarts: float,
});

/** By body, and an output: the impulse of its contacts in this call, and the duration of the kicks that it belongs to. */
export const contactImpulses = worldArray('contactImpulses', { impulse: vec3, duration: float });

/** What moves a keyframed body: its keyframes, a given velocity, or a goal for the end of the call. */
export const DRIVES = { keyframes: 0, velocity: 1, goal: 2 } as const;

/** By body. `linear` and `angular` are among `DRIVES`. The position is that of the shape's origin. */
export const driveControls = worldArray('driveControls', {
  linear: float,
  angular: float,
  velocity: vec3,
  spin: vec3,
  position: vec3,
  orientation: quat,
});

/** By servo: 1 if the caller's target replaces its schedule, and that target. */
export const servoControls = worldArray('servoControls', { isSet: float, target: struct(Target) });

const STEADY = { position: 0, velocity: 0, force: 0 };

/** Replaces the commands that the schedules gave. */
const commandServos = (): void =>
  repeat(articulationCounts.get().servos, (servo) => {
    const { isSet, target } = servoControls.get(servo);
    when(isSet.gt(0), () => servoCommands.set(servo, { target, slope: STEADY }));
  });

/** Replaces the twists that the keyframes gave. A goal is approached at a constant twist, and then held. */
function driveBodies(timestep: Float): void {
  const remaining = worldClock.get().stepsLeft.mul(timestep);
  forEachBody('keyframed', (body) => {
    const [drive, pose] = [driveControls.get(body), poses.get(body)];
    const toGoal = drive.orientation
      .mul(pose.orientation.inverse())
      .toRotationVector()
      .scale(remaining.reciprocal());
    when(drive.angular.gt(DRIVES.keyframes), () =>
      twists.set(body, { spin: choose(vec3, drive.angular.eq(DRIVES.goal), toGoal, drive.spin) }),
    );
    when(drive.linear.eq(DRIVES.velocity), () => twists.set(body, { velocity: drive.velocity }));
    when(drive.linear.eq(DRIVES.goal), () => {
      const arrival = rotatedBy(pose.orientation, twists.get(body).spin.scale(remaining));
      const goal = drive.position.sub(arrival.rotate(properties.get(body).toOrigin));
      twists.set(body, {
        velocity: goal.sub(pose.position).sub(pose.remainder).scale(remaining.reciprocal()),
      });
    });
  });
}

const CONTACT_OBSERVER: Observer = {
  afterForces: () =>
    forAllBodies((body) =>
      contactImpulses.set(body, { duration: contactImpulses.get(body).duration.add(kickDuration()) }),
    ),
  afterSolve: () =>
    forEachSolvedPair((pair) => {
      const sum = variable(vec3);
      forEachContact(pair, (contact) => {
        const row = contactConstraints.get(contact);
        when(isSolved(row), () =>
          sum.update((before) => before.add(impulseVectorOf(row.impulse, row.effectiveMass.normal))),
        );
      });
      contactImpulses.set(pair.first, { impulse: contactImpulses.get(pair.first).impulse.add(sum.get()) });
      contactImpulses.set(pair.second, { impulse: contactImpulses.get(pair.second).impulse.sub(sum.get()) });
    }),
};

export const CALLER: Controller = {
  name: 'the caller',
  observer: CONTACT_OBSERVER,
  isClosedLoop: true,
  beforeStep(time, timestep) {
    const toCome = followSchedules(time, timestep);
    driveBodies(timestep);
    if (hasArticulations.get()) commandServos();
    return toCome;
  },
};

/** The arguments of the entry point, after `from` and `to`. */
export const CallSettings = {
  /** How many steps the call takes. */
  count: int,
  /** As in `Settings`. `steps` are those of the scene, a fraction of which may fail to converge. */
  steps: int,
  timestep: float,
  refinement: float,
};

function beginCall(context: StepContext, count: Int): void {
  const { start, restarts } = worldClock.get();
  worldClock.set(0, { stepsLeft: count.toFloat(), restarts: 0 });
  if (context.features.isSecondOrder) when(restarts.gt(0), restartLeapfrog);
  when(start.gt(STARTS.stepped), () => startRollout(context));
  if (hasArticulations.get()) {
    when(start.eq(STARTS.written), () => {
      predictLinkTwists(Float.of(0));
      resetLinkTwists();
    });
    listLiveServos();
  }
  // The worlds of this group may not have been together before.
  relistNearPairs();
  when(isRunning(), () =>
    forAllBodies((body) => contactImpulses.set(body, { impulse: Vec3.ZERO, duration: 0 })),
  );
}

/** With no steps left, leapfrog looks ahead as it does at the end of a rollout. The host keeps only the outputs of that. */
function stepOrLookAhead(context: StepContext, looksAhead: Bool): void {
  const { steps, stepsLeft, effortFrom } = worldClock.get();
  when(steps.eq(effortFrom), () => progress.set(0, { unconverged: 0 }));
  setSolverEffort(steps.max(context.settings.steps.toFloat()), effortFrom.ge(0).and(steps.ge(effortFrom)));
  const settings = { ...context.settings, steps: steps.add(stepsLeft).toInt() };
  takeStep({ ...context, settings }, steps.toInt(), looksAhead);
  when(isRunning().and(looksAhead.not()), () =>
    worldClock.set(0, { steps: steps.add(1), stepsLeft: stepsLeft.sub(1), start: STARTS.stepped }),
  );
}

/** The entry point takes the steps of a call from `from` up to `to`. The one after the last is the look ahead. */
function trace(features: Features, controller: Controller): Program {
  const integrate = integratorOf(features, controller);
  const advance = entryPoint({ from: int, to: int, ...CallSettings }, ({ from, to, count, ...given }) => {
    const settings = { ...given, lastTimestep: given.timestep, maySleep: Int.of(0), isRerun: Int.of(0) };
    const context = { features, controller, settings, integrate };
    when(from.eq(0), () => beginCall(context, count));
    function step(done: Int): void {
      checkpoint();
      const looksAhead = from.add(done).eq(count);
      const isStaggered = Bool.of(features.isSecondOrder).and(worldClock.get().start.eq(STARTS.stepped));
      when(looksAhead.not().or(isStaggered), () => stepOrLookAhead(context, looksAhead));
    }
    repeat(to.sub(from), step, isRunning);
    when(to.gt(count), () => controller.beforeRead?.());
    progress.set(0, { reached: to.toFloat() });
  });
  return traceProgram(advance, ...specializationsOf(features, controller));
}

const programs = new Map<string, Program>();

/** `controller` is `CALLER`, with any monitors. */
export function steppingProgram(features: Features, controller = CALLER): Program {
  const key = JSON.stringify([features, controller.name]);
  const program = programs.get(key) ?? new DeferredProgram(key, () => trace(features, controller));
  programs.set(key, program);
  return program;
}

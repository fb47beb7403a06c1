/** The time loop of a world with particles. Grains (granular/step.ts) or points (points/step.ts) fill in its stages. */

import {
  type Bool,
  type Float,
  groupArray,
  type Int,
  int,
  once,
  type Routine,
  TINY,
  when,
} from '../../kernel/index.ts';
import { type RoutineProgram, traceRoutine } from '../../kernel/routine.ts';
import { startArticulations } from '../articulation/solve.ts';
import { hasArticulations } from '../articulation/state.ts';
import { stepSettings } from '../rigid/codec.ts';
import type { Controller } from '../rigid/controller.ts';
import { applyForces } from '../rigid/integrate.ts';
import { STEPS_BEFORE_SLEEP } from '../rigid/islands.ts';
import { equalSubstep } from '../rigid/leapfrog.ts';
import { MAX_EXTRA_SWEEPS, MAX_SWEEPS } from '../rigid/momentum.ts';
import {
  forAllBodies,
  forEachBody,
  HALTS,
  halt,
  isRunning,
  poses,
  progress,
  solverEffort,
  updateWorldInertia,
} from '../rigid/state.ts';
import { areBodiesStill, driftUnder, type Features, specializationsOf } from '../rigid/step.ts';
import {
  asFlag,
  clock,
  flags,
  haltIf,
  isFirstSubstep,
  isRerun,
  MAX_SUBSTEPS,
  onlyIf,
  solverWork,
  substep,
  whileSet,
} from './state.ts';
import { updateTransform } from './transforms.ts';

/** What a kind of particle does in the step. A `Routine` is a list of passes, and a method is lockstep code. */
export interface ParticleStages {
  /** Points collide with bodies that have already moved. Grains are solved with the bodies, which move afterwards. */
  readonly bodiesMoveFirst: boolean;
  /** Before the first step, with the bodies in place. */
  readonly start: Routine;
  /** The substeps per second that the particles need. */
  substepRate(): Float;
  /** Tells whether the neighbour lists must be rebuilt for this substep. */
  reviewLists(): Bool;
  /** When gravity and the other external forces have acted on the bodies. */
  afterForces(): void;
  readonly beforeSearch: Routine;
  /** Rebuilds the neighbour lists. */
  readonly search: Routine;
  /** Finds the particles' velocities. */
  readonly solve: Routine;
  /** Integrates their positions. */
  readonly move: Routine;
  /** A reduction over the particles, whose tiles `start` and `move` write. */
  readonly summary: { total(): { readonly speedSum: Float } };
  /** Applies the particles' impulses to the bodies, just before those solve their own contacts and move. */
  loadBodies(): void;
  afterBodiesMove?(): void;
  /** Records the substep's loads on the bodies, among whatever else closes it. */
  afterSubstep(): void;
  /** Before the host reads the world. */
  readonly beforePause?: Routine;
  /** Whether the bodies and the controller are frozen, as they are while a bed settles. */
  holdsBodies?(): Bool;
  /** Without it, a world never sleeps. */
  readonly sleep?: {
    /** Whether the particles are at rest, in a rollout of so many seconds. */
    isStill(duration: Float): Bool;
    /** Accounts for seconds that were slept through. */
    skip(seconds: Float): void;
  };
}

/** Advances a world until `goal` steps are over since time 0. */
function advance(step: Step): Routine {
  const { stages } = step;
  return [
    once('resume', resume),
    onlyIf(
      'fresh',
      once('placeBodies', placeBodies),
      stages.start,
      once('start', (goal) => start(step, goal)),
    ),
    whileSet(
      'stepping',
      once('beginSubstep', () => beginSubstep(step)),
      stages.beforeSearch,
      onlyIf('stale', stages.search),
      stages.solve,
      stages.move,
      once('endSubstep', (goal) => endSubstep(step, goal)),
    ),
    stages.beforePause ?? false,
    once('pause', (goal) => pause(step, goal)),
  ];
}

interface Step {
  readonly contact: Features['contact'];
  readonly controller: Controller;
  readonly stages: ParticleStages;
}

/** A sum of speeds that only a diverged world reaches. A NaN fails the comparison too. */
const DIVERGED = 1e15;

function beginSubstep(step: Step): void {
  const { stages } = step;
  when(clock.get().remaining.le(0), () => beginStep(step));
  forAllBodies(updateTransform);
  chooseSubstep(stages.substepRate());
  const stale = stages.reviewLists();
  flags.set(0, { stale: asFlag(stale) });
  solverWork.set(0, { searches: solverWork.get().searches.add(stale.select(1, 0)) });
  unlessHeld(step, () => applyForces(substep()));
  stages.afterForces();
  if (stages.bodiesMoveFirst) moveBodies(step);
}

function endSubstep(step: Step, goal: Int): void {
  const { stages } = step;
  haltIf(stages.summary.total().speedSum.lt(DIVERGED).not(), 'diverged');
  stages.afterSubstep();
  if (!stages.bodiesMoveFirst) moveBodies(step);
  const { remaining } = clock.get();
  const isLast = substep().ge(remaining);
  clock.set(0, { remaining: isLast.select(0, remaining.sub(substep())) });
  when(isLast, () => endStep(step));
  continueUntil(goal);
}

function moveBodies(step: Step): void {
  unlessHeld(step, () => {
    step.stages.loadBodies();
    driftUnder(step.contact, substep(), isFirstSubstep());
    step.stages.afterBodiesMove?.();
  });
}

function unlessHeld({ stages }: Step, act: () => void): void {
  if (stages.holdsBodies) when(stages.holdsBodies().not(), act);
  else act();
}

/** Divides what is left of the step into equal substeps. */
function chooseSubstep(rate: Float): void {
  const { timestep, remaining, substep: last } = clock.get();
  const next = equalSubstep(remaining, rate);
  clock.set(0, { substep: next, substepRatio: last.gt(0).select(next.div(last.max(TINY)), 0) });
  solverWork.set(0, { substeps: solverWork.get().substeps.add(1), lastSubstep: next });
  haltIf(rate.mul(timestep).gt(MAX_SUBSTEPS), 'too-fast');
}

/** One row: how many steps are over. */
export const stepCounter = groupArray('stepCounter', { steps: int });

function beginStep(step: Step): void {
  const { controller } = step;
  const index = stepCounter.get().steps;
  const { steps, timestep: usual, lastTimestep } = stepSettings.get();
  const [time, timestep] = [index.toFloat().mul(usual), index.eq(steps.sub(1)).select(lastTimestep, usual)];
  clock.set(0, { timestep, end: time.add(timestep), remaining: timestep });
  unlessHeld(step, () => {
    const keyframesToCome = controller.beforeStep(time, timestep);
    controller.steer?.(timestep, 0, 1);
    clock.set(0, { isCommanded: controller.isClosedLoop ? 1 : keyframesToCome.select(1, 0) });
  });
}

function endStep(step: Step): void {
  const { sleep } = step.stages;
  stepCounter.set(0, { steps: stepCounter.get().steps.add(1) });
  const settings = stepSettings.get();
  const { timestep, isCommanded, stillSteps } = clock.get();
  const duration = settings.steps.toFloat().mul(settings.timestep);
  const end = { timestep, duration, earlyStop: settings.maySleep.gt(0), keyframesToCome: isCommanded.gt(0) };
  unlessHeld(step, () => when(isRunning(), () => step.controller.afterStep?.(end)));
  if (!sleep) return;
  when(end.earlyStop, () => {
    const isStill = sleep.isStill(duration).and(areBodiesStill(duration)).and(isCommanded.eq(0));
    clock.set(0, { stillSteps: isStill.select(stillSteps.add(1), 0) });
    when(isStill.and(stillSteps.ge(STEPS_BEFORE_SLEEP)), () => halt('asleep'));
  });
}

const continueUntil = (goal: Int): void =>
  flags.set(0, { stepping: asFlag(isRunning().and(stepCounter.get().steps.lt(goal))) });

function resume(goal: Int): void {
  flags.set(0, { fresh: asFlag(progress.get().reached.lt(0)) });
  when(isRerun(), () => solverEffort.set(0, { extraSweeps: MAX_EXTRA_SWEEPS - MAX_SWEEPS }));
  continueUntil(goal);
}

function placeBodies(): void {
  forEachBody('free', (body) => updateWorldInertia(body, poses.get(body).orientation));
  if (hasArticulations.get()) startArticulations();
  forAllBodies(updateTransform);
}

function start({ stages, controller }: Step, goal: Int): void {
  stages.summary.total();
  controller.start?.();
  continueUntil(goal);
}

/** A sleeping world skips to the goal. */
function pause({ stages: { sleep }, controller }: Step, goal: Int): void {
  const { steps, timestep, lastTimestep } = stepSettings.get();
  const skipped = goal.sub(stepCounter.get().steps);
  if (sleep)
    when(progress.get().halt.eq(HALTS.indexOf('asleep')).and(skipped.gt(0)), () => {
      const lastDiffersBy = goal.eq(steps).select(lastTimestep.sub(timestep), 0);
      sleep.skip(skipped.toFloat().mul(timestep).add(lastDiffersBy));
      stepCounter.set(0, { steps: goal });
    });
  controller.beforeRead?.();
  progress.set(0, { reached: goal.toFloat() });
}

const programs = new Map<string, RoutineProgram>();

/** Programs are cached, so `features` must hold all that the stages depend on. `stages` is called while tracing. */
export function particleProgram(
  features: Features,
  controller: Controller,
  stages: () => ParticleStages,
  ...specializations: readonly (readonly [object, unknown])[]
): RoutineProgram {
  const key = JSON.stringify([features, controller.name]);
  const program =
    programs.get(key) ??
    traceRoutine(
      flags,
      () => advance({ contact: features.contact, controller, stages: stages() }),
      ...specializationsOf(features, controller),
      ...specializations,
    );
  programs.set(key, program);
  return program;
}

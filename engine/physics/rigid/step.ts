/**
 * The step of a world without particles, and the program that runs it with one world in each SIMD lane.
 *
 * Under `implicit` contact, the way from `takeStep` to the contact law is:
 *
 *   leapfrog.ts            divides the step into substeps, each a kick and a drift (integrate.ts)
 *   implicit-contact.ts    divides a drift into intervals at impacts; in each:
 *     broad-phase.ts         the broad phase skips the pairs that cannot touch yet
 *     manifolds.ts           the narrow phase (collision/narrow-phase.ts) updates the others' contacts
 *     islands.ts             the islands that are asleep, or have nothing new, are left out
 *     contact-setup.ts       contacts become constraints, as joints do in joints/setup.ts
 *     solver.ts              warm-starts them, and solves for velocities by
 *     gauss-seidel.ts        sweeps, which apply ../contact-law.ts to each contact
 *
 * Under `impulse` and `penalty` contact, sphere-contact.ts applies the same law once to each overlap.
 */

import { DeferredProgram } from '../../kernel/deferred.ts';
import {
  Bool,
  bool,
  checkpoint,
  choose,
  entryPoint,
  type Float,
  float,
  type Int,
  int,
  lockstep,
  repeat,
  type SymbolicRecord,
  traceProgram,
  variable,
  when,
} from '../../kernel/index.ts';
import type { Program } from '../../kernel/ir.ts';
import type { ContactModel } from '../../world.ts';
import { hasReactions } from '../articulation/reactions.ts';
import { startArticulations } from '../articulation/solve.ts';
import { hasArticulations } from '../articulation/state.ts';
import { type Reduction, reduction } from '../collision/candidates.ts';
import { fieldKinds } from '../collision/field.ts';
import type { FieldKind } from '../collision/tables.ts';
import { hasJoints } from '../joints/state.ts';
import { hasAdhesion } from './adhesion.ts';
import { hasPairList } from './broad-phase.ts';
import { Settings } from './codec.ts';
import { type Controller, KEYFRAMES, observer } from './controller.ts';
import { driftWithImplicitContact, recordReactions } from './implicit-contact.ts';
import { applyForces, drift } from './integrate.ts';
import { countStillSteps, hasIslands, isStill, STEPS_BEFORE_SLEEP } from './islands.ts';
import { isPaused, leapfrogStep, substepRate } from './leapfrog.ts';
import { releaseEmptyManifolds } from './manifolds.ts';
import { MAX_EXTRA_SWEEPS, MAX_SWEEPS } from './momentum.ts';
import { advanceAtOwnPace } from './pacing.ts';
import { driftWithSphereContact, sphereModel } from './sphere-contact.ts';
import {
  forEachBody,
  halt,
  hasAlternatives,
  isRunning,
  poses,
  progress,
  solverEffort,
  UNCONVERGED_FRACTION,
  updateWorldInertia,
  workingArray,
} from './state.ts';
import { isPaced, stride } from './stride.ts';

/** Everything that a program is specialised for. The numbers of bodies, pairs and spheres are left to tables. */
export interface Features {
  /** `none` if no two bodies can collide or are joined. */
  readonly contact: ContactModel | 'none';
  /** False for `impulse` and `penalty`, which use symplectic Euler even where nothing can collide. */
  readonly isSecondOrder: boolean;
  readonly fields: readonly FieldKind[];
  /** Whether two sphere packings may collide. */
  readonly meshPairs: boolean;
  /** Whether there are several free bodies without joints, and so many pairs that the near ones are listed. */
  readonly islands?: boolean;
  readonly pairList?: boolean;
  readonly reductionMethod?: Reduction;
  /** Whether there are joints in maximal coordinates, and in articulations. */
  readonly joints?: boolean;
  readonly articulations?: boolean;
  /** Whether the loads on articulated joints are measured. */
  readonly reactions?: boolean;
  /** Whether worlds may differ in a body's shape. */
  readonly alternatives?: boolean;
}

/** What is the same in every step of a rollout. */
export interface StepContext {
  readonly features: Features;
  readonly controller: Controller;
  readonly settings: SymbolicRecord<typeof Settings>;
  readonly integrate: (args: { timestep: Float; atStart: Bool; pauses: Bool | boolean }) => void;
}

/**
 * Step number `index`. One that `pauses` stops after its first kick; see leapfrog.ts. Like all kernel code, this
 * function runs once, while the program is traced: it records the step, and a backend then executes that record.
 */
export function takeStep(
  { features, controller, settings, integrate }: StepContext,
  index: Int,
  pauses: Bool,
): void {
  const isLast = index.eq(settings.steps.sub(1));
  const timestep = isLast.select(settings.lastTimestep, settings.timestep).mul(stride());
  const duration = settings.steps.toFloat().mul(settings.timestep);
  const earlyStop = settings.maySleep.gt(0);
  const hasSleepStage = features.contact !== 'none' && !controller.isClosedLoop;

  if (features.contact === 'implicit' && !controller.pacing) when(isPaused().not(), releaseEmptyManifolds);
  // 1. Commands. Past the last step, keyframed bodies keep their velocities.
  const keyframesToCome = variable(bool, false);
  const time = index.toFloat().mul(settings.timestep);
  when(index.lt(settings.steps), () => keyframesToCome.set(controller.beforeStep(time, timestep)));
  // 2. Forces, collision detection, contacts and joints, and motion.
  integrate({ timestep, atStart: index.eq(0), pauses });
  when(pauses.not(), () => {
    // 3. The controller's response.
    controller.afterStep?.({ timestep, duration, earlyStop, keyframesToCome: keyframesToCome.get() });
    // 4. Sleep, of islands and of the whole world.
    when(earlyStop, () => countStillSteps(duration));
    if (hasSleepStage) when(earlyStop.and(keyframesToCome.get().not()), () => sleepIfStill(duration));
  });
}

/** Leapfrog, or for `impulse` and `penalty` contact the symplectic Euler of their paper. */
export function integratorOf(
  { contact, isSecondOrder }: Features,
  controller: Controller,
): StepContext['integrate'] {
  if (isSecondOrder)
    return leapfrogStep('stepByLeapfrog', { hasContact: contact !== 'none', steer: controller.steer });
  return ({ timestep, atStart }) => {
    applyForces(timestep);
    controller.observer.afterForces?.(timestep);
    driftUnder(contact, timestep, atStart, controller.collide);
    controller.observer.afterStep?.(timestep);
  };
}

const driftAmongParticles = lockstep('driftAmongParticles', { timestep: float, atStart: bool }, (args) => {
  releaseEmptyManifolds();
  driftWithImplicitContact(args.timestep, args.atStart);
  recordReactions();
});

/** The second half of a step of symplectic Euler. Among particles, bodies take such steps under every contact model. */
export function driftUnder(
  contact: Features['contact'],
  timestep: Float,
  atStart: Bool,
  collide?: Controller['collide'],
): void {
  if (contact === 'none') drift({ duration: timestep });
  else if (contact === 'implicit') driftAmongParticles({ timestep, atStart });
  else driftWithSphereContact({ timestep, atStart }, collide);
}

/** The number of steps for which all bodies have been still. */
const stillness = workingArray('stillness', 'world', { steps: int });

/** Whether every free body that `counts` is still, in a rollout of this many seconds. */
export function areBodiesStill(duration: Float, counts = (_body: Int): Bool => Bool.of(true)): Bool {
  const areAllStill = variable(bool, true);
  forEachBody('free', (body) =>
    areAllStill.update((all) => all.and(isStill(body, duration).or(counts(body).not()))),
  );
  return areAllStill.get();
}

/** Stops a world that has been still for a while. Its forces are constant, so nothing could wake it. */
function sleepIfStill(duration: Float): void {
  const steps = choose(int, areBodiesStill(duration), stillness.get().steps.add(1), 0);
  stillness.set(0, { steps });
  when(steps.ge(STEPS_BEFORE_SLEEP), () => halt('asleep'));
}

/** For a rollout of so many steps. */
export function setSolverEffort(steps: Float, isRerun: Bool): void {
  const tolerated = steps.mul(hasJoints.get() || hasArticulations.get() ? UNCONVERGED_FRACTION : 0);
  solverEffort.set(0, { giveUpAt: tolerated.floor().add(1) });
  when(isRerun, () => solverEffort.set(0, { extraSweeps: MAX_EXTRA_SWEEPS - MAX_SWEEPS, extraSubsteps: 1 }));
}

export function startRollout({ controller, settings: { steps, isRerun, refinement } }: StepContext): void {
  substepRate.set(0, { refinement });
  forEachBody('free', (body) => updateWorldInertia(body, poses.get(body).orientation));
  setSolverEffort(steps.toFloat(), isRerun.gt(0));
  if (hasArticulations.get()) startArticulations();
  controller.start?.();
}

export const specializationsOf = (
  {
    contact,
    fields,
    meshPairs,
    reductionMethod = 'patches',
    islands = false,
    pairList = false,
    joints = false,
    articulations = false,
    reactions = false,
    alternatives = false,
  }: Features,
  controller: Controller,
) => [
  fieldKinds.is(fields),
  reduction.is(reductionMethod),
  sphereModel.is({ law: contact === 'penalty' ? 'penalty' : 'impulse', meshPairs }),
  hasArticulations.is(articulations),
  hasReactions.is(reactions),
  hasAlternatives.is(alternatives),
  hasAdhesion.is(controller.usesAdhesion ?? false),
  hasJoints.is(joints),
  hasIslands.is(islands),
  hasPairList.is(pairList),
  observer.is(controller.observer),
];

/** The entry point advances a world from step `from` to step `to`. */
function trace(features: Features, controller: Controller): Program {
  const integrate = integratorOf(features, controller);
  // To report the velocities at step `to`, leapfrog takes that step as far as its first kick.
  const looksAhead = features.isSecondOrder && !controller.isClosedLoop;
  const advance = entryPoint({ from: int, to: int, ...Settings }, ({ from, to, ...settings }) => {
    const context = { features, controller, settings, integrate };
    const step = (index: Int): void => takeStep(context, index, Bool.of(looksAhead && index.eq(to)));
    function nextStep(done: Int): void {
      checkpoint();
      step(from.add(done));
    }
    when(from.eq(0), () => startRollout(context));
    if (controller.pacing) advanceAtOwnPace(controller.pacing, to, settings.timestep, step);
    else when(to.gt(from), () => repeat(to.sub(from).add(looksAhead ? 1 : 0), nextStep, isRunning));
    controller.beforeRead?.();
    progress.set(0, { reached: to.toFloat() });
  });
  return traceProgram(
    advance,
    isPaced.is(controller.pacing !== undefined),
    ...specializationsOf(features, controller),
  );
}

const programs = new Map<string, Program>();

/** Scenes with the same features share a program, and with it the compiled code. */
export function rigidProgram(features: Features, controller = KEYFRAMES): Program {
  const key = JSON.stringify([features, controller.name]);
  const program = programs.get(key) ?? new DeferredProgram(key, () => trace(features, controller));
  programs.set(key, program);
  return program;
}

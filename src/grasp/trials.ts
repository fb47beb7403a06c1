/**
 * Simulates grasps. An attempt is what goes in: one exactly known world, with the hand at its start. A trial is what
 * comes out: the outcome, and the object's pose in the hand.
 */

import { groupsOf } from '../../engine/groups.ts';
import { composePoses, invertPose, ORIGIN, type Pose } from '../../engine/math/pose.ts';
import type { Vector } from '../../engine/math/vector.ts';
import { rememberLast } from '../../engine/memo.ts';
import type { Values } from '../../engine/model.ts';
import { servoStates } from '../../engine/physics/articulation/servos.ts';
import { type GraspOutcome, OBSTRUCTED_IN, OUTCOMES } from '../../engine/physics/grasp/classifier.ts';
import { carried } from '../../engine/physics/grasp/contact-graph.ts';
import { graspController } from '../../engine/physics/grasp/controller.ts';
import { WRIST_DOFS } from '../../engine/physics/grasp/hand.ts';
import { hand } from '../../engine/physics/grasp/stages.ts';
import { originOf, type WorldOutputs } from '../../engine/physics/rigid/codec.ts';
import type { InitialWorld, Simulated } from '../../engine/simulation/batch.ts';
import type { Condition } from '../../engine/simulation/faults.ts';
import type { Runner } from '../../engine/simulation/pipeline.ts';
import { finalStatus } from '../../engine/simulation/rollouts.ts';
import type { Simulator, SimulatorOptions } from '../../engine/simulation/simulator.ts';
import { halved, type Schedule, STATE_SIZE } from '../../engine/world.ts';
import { type BackendOptions, openSimulator } from '../run/backend.ts';
import { heldFrameOf } from './clouds.ts';
import { attemptContents, graspExtension } from './codec.ts';
import type { Handling } from './contacts.ts';
import { type Grip, gripOf } from './grip.ts';
import type { GraspModel, Setup } from './model.ts';
import { MOUNT } from './mounting.ts';
import { type Disturbance, disturbancesOf } from './neighbours.ts';
import { Piles, type SettledAttempt } from './pile.ts';
import type { Grasp } from './poses.ts';
import { type Plan, stepsOf } from './protocol.ts';
import { handlingOf } from './reading.ts';
import { isCompleted, judged, type Success, successOf } from './rules.ts';

export interface GraspTrial extends Condition, Partial<Handling> {
  /** Absent if it failed. */
  readonly outcome: GraspOutcome | undefined;
  /** Absent if it failed, or has only to hold. */
  readonly success?: Success | undefined;
  /** The object's pose in the hand's frame, at the end. */
  readonly inHand: Pose;
  /** Absent from shards that were written without it. */
  readonly grip?: Grip;
  /** Whether it collided with something in its path after closing. */
  readonly obstructed: boolean;
  /** How many bodies of the surroundings were held too. */
  readonly others: number;
  /** The loose bodies that it moved. Absent if there are none besides its object. */
  readonly neighbours?: readonly Disturbance[] | undefined;
  /** If its bodies settled first. */
  readonly pile?: SettledAttempt['pile'];
  /** If its runner `keepsEnds`: the state of every body, the measures of its monitors, and the force and torque on the wrist. */
  readonly end?: Record<'state' | 'monitored' | 'wristLoad', ArrayLike<number>>;
}

type LoadedAttempt = InitialWorld & Pick<SettledAttempt, 'object' | 'pile' | 'posture'>;

export interface GraspInput {
  /** In the world. */
  readonly grasp: Grasp;
  /** Of the model's parameters. */
  readonly values: Values;
  /** As in an attempt. */
  readonly endsAtGrasp?: boolean;
}

export type GraspRunner = Runner<GraspInput, GraspTrial>;

/** The most attempts in a batch, which bounds the memory of their worlds. */
const MAX_BATCH = { cpu: 256, gpu: 32_768 };

export const simulatorOptionsOf = (setup: Setup): SimulatorOptions => ({
  controller: graspController({
    hasSuction: setup.gripper.cup !== undefined,
    hasGrains: setup.grains !== undefined,
  }),
  extension: graspExtension(setup),
});

export const openGraspSimulator = (setup: Setup, options: BackendOptions): Promise<Simulator> =>
  openSimulator(setup.topology, options, simulatorOptionsOf(setup));

/** With `earlyStop`, an attempt ends as soon as its outcome is certain. A schedule calls that `sleep`. */
export function graspSchedule(
  { protocol }: Setup,
  earlyStop: boolean,
  halvings = 0,
  { stages }: Plan = protocol,
): Schedule {
  const { timestep } = protocol;
  // Doublings leave room for a grasp's own longer plan, and still let most plans share a batch.
  const doublings = Math.max(0, Math.ceil(Math.log2(stepsOf({ stages, timestep }) / stepsOf(protocol))));
  return halved(
    { duration: 2 ** doublings * stepsOf(protocol) * timestep, timestep, sleep: earlyStop },
    halvings,
  );
}

/** Among grains, the last of each result's `observed` tells whether the object still rests on them at the end. */
export async function simulateAttempts(
  simulator: Simulator,
  setup: Setup,
  attempts: readonly SettledAttempt[],
  schedule: Schedule,
  signal?: AbortSignal,
): Promise<Simulated<LoadedAttempt, boolean[]>[]> {
  const load = (attempt: SettledAttempt, origin: Vector): LoadedAttempt => {
    const { world, object, pile, posture } = attempt;
    return { world, origin, contents: attemptContents(setup, attempt, origin), object, pile, posture };
  };
  const { bodies, grains } = simulator.topology;
  if (!grains) {
    const loaded = attempts.map((attempt) => load(attempt, originOf(simulator.topology, attempt.world)));
    return simulator.simulate(loaded, schedule, signal);
  }
  const worlds = attempts.map(({ world }) => world);
  const initial = (await simulator.initialize(worlds, schedule, signal)).map((inBed, i) => {
    const loaded = load(attempts[i], inBed.origin);
    return { ...loaded, ...inBed, contents: [...inBed.contents, ...loaded.contents] };
  });
  const { restsOnGrains } = await import('./grain-support.ts');
  return simulator.simulate(initial, schedule, signal, async (batch, isLast) =>
    isLast ? restsOnGrains(batch, bodies, grains) : batch.worlds.map(() => false),
  );
}

/** The trial of an attempt that has no pile to start from. */
const INCONSISTENT: GraspTrial = {
  ...{ status: 'inconsistent', startedOverlapping: false, outcome: undefined },
  ...{ inHand: ORIGIN, obstructed: false, others: 0 },
};

const isConsistent = ({ pile }: Pick<SettledAttempt, 'pile'>): boolean => pile?.state !== 'inconsistent';

const endStateOf = ({ bodies }: Setup, outputs: WorldOutputs): Float64Array =>
  outputs.states().slice(-bodies.length * STATE_SIZE);

export function trialOf(setup: Setup, simulated: Simulated<LoadedAttempt, boolean[]>): GraspTrial {
  const { initial, outputs, observed } = simulated;
  if (!isConsistent(initial)) return INCONSISTENT;
  const { world, object, pile } = initial;
  const status = finalStatus(simulated, outputs.isFinite);
  const frame = outputs.frame();
  const end = outputs.startOf(hand);
  const classified = status === 'ok' ? OUTCOMES[frame[end + hand.offsets.outcome] | 0] : undefined;
  const physical = classified === 'held' && observed.at(-1) ? 'dropped' : classified;
  const handling = handlingOf(setup, outputs, object, isCompleted(physical) || physical === 'dropped');
  const outcome = physical && judged(physical, handling, setup.rules);
  const readEnd = () => ({ object, state: endStateOf(setup, outputs), measures: outputs.monitored() });
  const isCarried = (body: number): boolean =>
    frame[outputs.wordOf(carried, body) + carried.offsets.isCarried] > 0;
  const finalOf = (body: number) => ({ ...outputs.stateOf(body), isCarried: isCarried(body) });
  return {
    status,
    startedOverlapping: outputs.startedOverlapping && !pile && physical !== 'collided',
    startedUnsettled: initial.startedUnsettled,
    outcome,
    success: outcome && successOf(outcome, handling, readEnd, setup),
    inHand: composePoses(
      invertPose(outputs.stateOf(setup.firstOfHand + MOUNT)),
      composePoses(outputs.stateOf(object), heldFrameOf(setup, object)),
    ),
    grip: gripOf(setup, outputs, initial.posture),
    obstructed: physical === 'collided' && frame[end + hand.offsets.obstructedIn] === OBSTRUCTED_IN.path,
    others: outcome === 'held' ? setup.loose.filter(isCarried).length : 0,
    neighbours:
      outcome && setup.loose.length > 1 ? disturbancesOf(setup, object, world.bodies, finalOf) : undefined,
    pile,
    touches: handling.touches,
    slip: handling.slip,
    turn: handling.turn,
  };
}

const endOf = (setup: Setup, { outputs }: Simulated<LoadedAttempt, boolean[]>): GraspTrial['end'] => ({
  state: endStateOf(setup, outputs),
  monitored: outputs.monitored(),
  wristLoad: Array.from({ length: WRIST_DOFS }, (_, dof) => -outputs.record(servoStates, dof).force),
});

/** Simulates a model's grasps on this machine. */
export function graspRunner(
  simulator: Simulator,
  setup: Setup,
  model: GraspModel,
  earlyStop: boolean,
  keepsEnds = false,
): GraspRunner {
  const piles = new Piles(simulator, setup, model);
  return {
    device: simulator.watch(),
    get concurrency() {
      return simulator.concurrency;
    },
    batchSize: () =>
      Math.min(MAX_BATCH[simulator.nextBackend], simulator.batchSize(graspSchedule(setup, earlyStop))),
    async simulate(inputs, signal, halvings) {
      const drawn = inputs.map(({ values, grasp, endsAtGrasp }) =>
        endsAtGrasp ? { ...model.attempt(values, grasp), endsAtGrasp } : model.attempt(values, grasp),
      );
      const attempts = await piles.settle(drawn, signal);
      const scheduleOf = rememberLast((plan: Plan) => graspSchedule(setup, earlyStop, halvings, plan));
      const trials = attempts.map(() => INCONSISTENT);
      const consistent = [...attempts.keys()].filter((i) => isConsistent(attempts[i]));
      for (const indices of groupsOf(consistent, (i) => scheduleOf(attempts[i].plan).duration)) {
        const alike = indices.map((i) => attempts[i]);
        const simulated = await simulateAttempts(simulator, setup, alike, scheduleOf(alike[0].plan), signal);
        simulated.forEach((done, k) => {
          const trial = trialOf(setup, done);
          trials[indices[k]] = keepsEnds ? { ...trial, end: endOf(setup, done) } : trial;
        });
      }
      return trials;
    },
  };
}

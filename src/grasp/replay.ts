/** Runs samples of grasps again, exactly as they went, and records their trajectories. */

import { groupsOf } from '../../engine/groups.ts';
import { transformPoint } from '../../engine/math/pose.ts';
import { compose, fromRotationVector, rotate } from '../../engine/math/rotation.ts';
import { scale, subtract, type Vector } from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import type { BodyState } from '../../engine/outcome.ts';
import { dofStates } from '../../engine/physics/articulation/state.ts';
import { hand, PHASES } from '../../engine/physics/grasp/stages.ts';
import type { WorldOutputs } from '../../engine/physics/rigid/codec.ts';
import type { Simulator } from '../../engine/simulation/simulator.ts';
import { bodyStateAt } from '../../engine/state.ts';
import { halved, recordedSteps, type Schedule, STATE_SIZE } from '../../engine/world.ts';
import { sobolDraws } from '../../sampling/draws.ts';
import { optionField } from '../../sampling/options.ts';
import { inputsOf } from '../../sampling/rare/estimate.ts';
import { uniformsOf } from '../../sampling/rare/limit-state.ts';
import { isWithin } from '../../scene/events.ts';
import { show, suggest } from '../../scene/field.ts';
import { isScalar } from '../../scene/models/assembly.ts';
import { dofsOfHand } from './grip.ts';
import type { GraspModel, Setup } from './model.ts';
import { FIRST_PART, MOUNT } from './mounting.ts';
import { Piles, type SettledAttempt } from './pile.ts';
import type { Grasp } from './poses.ts';
import { stepsOf } from './protocol.ts';
import { contactsAt, forcesAt } from './reading.ts';
import type { GraspFrame, GraspReplay } from './result.ts';
import { graspSchedule, simulateAttempts, trialOf } from './trials.ts';

const MAX_FRAMES = 100_000;

export interface ReplayRequest {
  /** In the world. */
  readonly grasp: Grasp;
  /** Of the model's parameters. */
  readonly values: Values;
  /** How often the sample's timestep was halved. That does not change the times of the frames. */
  readonly halvings: number;
}

export interface ReplaySettings {
  /** Steps between frames. */
  readonly every: number;
  readonly earlyStop: boolean;
  readonly signal: AbortSignal | undefined;
}

/** What a replay finds, without what every result has. */
export type Replayed = Omit<
  GraspReplay,
  | 'version'
  | 'backend'
  | 'adapter'
  | 'seed'
  | 'warnings'
  | 'seconds'
  | 'defaults'
  | 'grasp'
  | 'sample'
  | 'sigmas'
>;

type SimulatedAttempt = Awaited<ReturnType<typeof simulateAttempts>>[number];

/** The variates of the world that a replay names: a sample, or the standard normals of some variates. */
export function uniformsIn(
  { variates }: GraspModel,
  seed: number,
  { sample, sigmas = {} }: Pick<GraspReplay, 'sample' | 'sigmas'>,
): readonly number[] {
  if (sample !== undefined) return sobolDraws(variates, seed)(sample);
  const unknown = Object.keys(sigmas).find((name) => !variates.includes(name));
  if (unknown !== undefined)
    throw optionField('replay').error(
      `the task has no uncertain input ${show(unknown)}`,
      variates.length > 0 ? suggest(unknown, variates) : 'Remove it',
    );
  return uniformsOf(variates.map((name) => sigmas[name] ?? 0));
}

/** A body's state so many seconds earlier in its drift. A long step may end beyond the time of a frame. */
function rewound(state: BodyState, centerOfMass: Vector, seconds: number): BodyState {
  if (seconds === 0) return state;
  const orientation = compose(fromRotationVector(scale(state.angularVelocity, -seconds)), state.orientation);
  const center = subtract(transformPoint(state, centerOfMass), scale(state.velocity, seconds));
  return { ...state, position: subtract(center, rotate(orientation, centerOfMass)), orientation };
}

function handAt(
  setup: Setup,
  outputs: WorldOutputs,
  { stop, lead }: { stop: number; lead: number },
  stateOf: (body: number) => BodyState,
): GraspFrame['hand'] {
  const { gripper, firstOfHand } = setup;
  const { joints, bodies } = gripper.assembly;
  const poseOf = (body: number) => ({
    position: stateOf(body).position,
    orientation: stateOf(body).orientation,
  });
  const coordinates = dofsOfHand(setup).map((dof) => {
    if (dof < 0) return 0;
    const { coordinate, rate } = outputs.record(dofStates, dof, stop);
    return coordinate - rate * lead;
  });
  return {
    ...poseOf(firstOfHand + MOUNT),
    opening: gripper.openingOf(coordinates),
    joints: Object.fromEntries(
      joints.flatMap((joint, i) => (isScalar(joint) ? [[joint.name, coordinates[i]]] : [])),
    ),
    bodies: Object.fromEntries(bodies.map(({ name }, i) => [name, poseOf(firstOfHand + FIRST_PART + i)])),
  };
}

function trajectoryOf(
  setup: Setup,
  { world, plan, object }: SettledAttempt,
  outputs: WorldOutputs,
  schedule: Schedule,
): GraspFrame[] {
  const { bodies, firstOfHand } = setup;
  const states = outputs.states();
  const trajectory: GraspFrame[] = [];
  for (const [stop, step] of recordedSteps(schedule).entries()) {
    const { totalSteps, stage, stageSteps } = outputs.record(hand, 0, stop);
    const lead = Math.max(0, totalSteps - step) * schedule.timestep;
    function stateOf(body: number): BodyState {
      const state = bodyStateAt(states, (stop * bodies.length + body) * STATE_SIZE);
      return rewound(state, world.bodies[body].centerOfMass, lead);
    }
    const centerOf = (body: number): Vector => transformPoint(stateOf(body), world.bodies[body].centerOfMass);
    const time = Number((Math.min(totalSteps, step) * schedule.timestep).toPrecision(12));
    if (trajectory.at(-1)?.time === time) break;
    // A frame at the end of a stage belongs to that stage, though the kernel has moved on to the next.
    const phase = PHASES[plan.stages[stageSteps === 0 && step > 0 ? stage - 1 : stage].phase];
    trajectory.push({
      time,
      phase,
      hand: handAt(setup, outputs, { stop, lead }, stateOf),
      contacts: contactsAt(setup, outputs, stop, phase === 'approach' ? undefined : object),
      forces: forcesAt(setup, outputs, stop, { object, centerOf }),
      bodies: Object.fromEntries(bodies.slice(0, firstOfHand).map(({ name }, body) => [name, stateOf(body)])),
    });
  }
  return trajectory;
}

function findingsOf(
  setup: Setup,
  simulated: SimulatedAttempt,
): Omit<Replayed, 'timestep' | 'inputs' | 'trajectory'> {
  const {
    outcome,
    status,
    success,
    inHand,
    touches,
    slip = 0,
    turn = 0,
    neighbours,
  } = trialOf(setup, simulated);
  return {
    outcome: outcome ?? (status === 'ok' ? 'diverged' : status),
    ...(success && {
      succeeded: success.isMet,
      conditions: (setup.rules.success?.conditions ?? []).map((condition, i) => ({
        ...{ name: condition.name, unit: condition.unit, value: success.values[i] },
        isMet: isWithin(success.values[i], condition),
      })),
    }),
    inHand,
    ...(outcome && touches && { contacts: touches, slip, turn }),
    ...(neighbours && { neighbours }),
  };
}

/** Those with the same schedule make one batch. */
export async function replayAll(
  simulator: Simulator,
  setup: Setup,
  model: GraspModel,
  requests: readonly ReplayRequest[],
  { every, earlyStop, signal }: ReplaySettings,
): Promise<Replayed[]> {
  const least = Math.ceil(stepsOf(setup.protocol) / MAX_FRAMES);
  if (every < least)
    throw optionField('every').error('the trajectory is too long to hold', `Give ${least} or more`);
  const drawn = requests.map(({ values, grasp }) => model.attempt(values, grasp));
  const attempts = await new Piles(simulator, setup, model).settle(drawn, signal);
  const schedules = attempts.map(({ plan }, i) =>
    halved({ ...graspSchedule(setup, earlyStop, 0, plan), every }, requests[i].halvings),
  );
  const replays: Replayed[] = [];
  for (const alike of groupsOf(requests.keys(), (i) => JSON.stringify(schedules[i]))) {
    const [schedule, batch] = [schedules[alike[0]], alike.map((i) => attempts[i])];
    const simulated = await simulateAttempts(simulator, setup, batch, schedule, signal);
    for (const [k, i] of alike.entries()) {
      const { grasp, values } = requests[i];
      replays[i] = {
        ...(grasp.object !== undefined && { object: grasp.object }),
        ...findingsOf(setup, simulated[k]),
        timestep: schedule.timestep,
        inputs: inputsOf(model.parameters, values),
        trajectory: trajectoryOf(setup, attempts[i], simulated[k].outputs, schedule),
      };
    }
  }
  return replays;
}

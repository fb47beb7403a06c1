/** Chooses the samples that a report replays, runs them to their end, and packs them for the view. */

import { dot, norm } from '../../../engine/math/vector.ts';
import { OUTCOMES } from '../../../engine/physics/grasp/classifier.ts';
import { halvingsAt } from '../../../sampling/refinement.ts';
import { totalForce } from '../../grasp/contacts.ts';
import { openSimulatorFor, type QueriedTask } from '../../grasp/grasp.ts';
import type { GraspPrepareOptions } from '../../grasp/options.ts';
import { stepsOf } from '../../grasp/protocol.ts';
import { type Replayed, type ReplayRequest, replayAll, uniformsIn } from '../../grasp/replay.ts';
import type { GraspFrame, GraspReplay, GraspVerdict } from '../../grasp/result.ts';
import { packedFloats, poseNumbers, shapesOf } from '../encode.ts';
import { replayArgument } from '../flag.ts';
import { amount, type Table, withUnit } from '../format.ts';
import { POSE_SIZE } from '../view-data.ts';
import { type Attempted, DIAGNOSIS_ROLLOUTS, type Diagnosis, diagnose, isSuccess } from './causes.ts';
import {
  type Candidate,
  FORCE_KINDS,
  FORCE_SIZE,
  type GraspData,
  type ReplayData,
  worstByEnding,
} from './data.ts';
import { endingIndex } from './endings.ts';
import { explain } from './explain.ts';
import { type BodySurfaces, mountedPoses } from './geometry.ts';
import { kindOf } from './narrate.ts';
import { featuresOf, typicalSample } from './separation.ts';
import { inputsOfTask } from './worlds.ts';

type Data = Omit<GraspData, 'replays'>;

/** One world of one candidate. */
export interface Wanted extends Pick<GraspReplay, 'sample' | 'sigmas'> {
  readonly candidate: Candidate;
  readonly halvings: number;
}

const MAX_FRAMES = 100;
/** Of all replays, before they are compressed. A frame is taken to have so many forces. */
const SIZE = { bytes: 6e6, forces: 4 };
/** A method that draws no samples has so many tried for each grasp. */
const TRIES = 4;

/**
 * How many rollouts of a run pay for one replay and for one diagnosis, so that neither takes much of its time. A replay goes
 * through the whole protocol and is read at every frame, which costs about six rollouts.
 */
const ROLLOUTS_FOR = { replay: 16, diagnosis: 4 * DIAGNOSIS_ROLLOUTS };
/** A short run still gets so many. A rollout among grains takes seconds. */
const LEAST = { rigid: { replay: 64, diagnosis: 24 }, grains: { replay: 16, diagnosis: 2 } };

const affordable = (kind: keyof typeof ROLLOUTS_FOR, { setup }: QueriedTask, rollouts: number): number =>
  Math.max(LEAST[setup.grains ? 'grains' : 'rigid'][kind], Math.floor(rollouts / ROLLOUTS_FOR[kind]));

/** As many as fit in the file, and take a small part of the run's time. */
export function replayBudgetOf(task: QueriedTask, rollouts: number): number {
  const bytes = 4 * MAX_FRAMES * (POSE_SIZE * task.setup.bodies.length + FORCE_SIZE * SIZE.forces);
  return Math.min(Math.floor(SIZE.bytes / bytes), affordable('replay', task, rollouts));
}

/** A typical sample of each ending: first of the best candidate and the worst, then of all failures, and last of the successes. */
export function* wantedOf(
  data: Data,
  verdicts: readonly GraspVerdict[],
  usualHalvings: number,
): Generator<Wanted> {
  function* wantedFrom(candidate: Candidate, areSuccesses: boolean): Generator<Wanted> {
    const { failure, step } = verdicts[candidate.grasp];
    if (failure?.likeliest && !areSuccesses)
      yield { candidate, sigmas: failure.likeliest.sigmas, halvings: failure.halvings ?? 0 };
    const endings = candidate.endings.filter(({ ending }) => data.endings[ending].isSuccess === areSuccesses);
    if (endings.length === 0) return;
    const features = featuresOf(data, candidate);
    const typical = endings.flatMap(({ ending }) => typicalSample(candidate, features, ending) ?? []);
    for (const sample of typical.length > 0 ? typical : Array(TRIES).keys())
      yield { candidate, sample, halvings: step ? halvingsAt(step.halvedFrom, sample) : usualHalvings };
  }
  const featured = new Set([data.candidates[0], ...worstByEnding(data).map((worst) => worst.candidate)]);
  for (const candidates of [[...featured], data.candidates.filter((candidate) => !featured.has(candidate))])
    for (const areSuccesses of [false, true])
      for (const candidate of candidates) yield* wantedFrom(candidate, areSuccesses);
}

/** A smaller share of a replay's greatest force is what remains of a contact that has ended. */
const FAINT = 0.01;

function forcesOf(frames: readonly GraspFrame[], object: string): number[] {
  const peak = frames
    .flatMap(({ forces }) => forces)
    .reduce((most, { force }) => Math.max(most, norm(force)), 0);
  return frames.flatMap((frame, i) =>
    frame.forces
      .filter(({ force, normal }) => dot(force, normal) > FAINT * peak)
      .flatMap((contact) => [
        ...contact.point,
        ...contact.force,
        i,
        FORCE_KINDS.indexOf(kindOf(contact, frame, object)),
      ]),
  );
}

function tablesOf({ inputs, conditions = [] }: Replayed, { worlds }: Data, task: QueriedTask): Table[] {
  const varying = inputsOfTask(task).filter(({ name }) => worlds.inputs.some((input) => input.name === name));
  return [
    [
      ['condition', 'value', 'met'],
      ...conditions.map(({ name, unit, value, isMet }) => [name, amount(value, unit), isMet ? 'yes' : 'no']),
    ],
    [
      ['input', 'in this sample'],
      ...varying.map(({ name, unit, read }) => [withUnit(name, unit), Number(read(inputs).toPrecision(3))]),
    ],
  ];
}

export interface ReplayContext extends GraspPrepareOptions {
  readonly task: QueriedTask;
  readonly surfaces: BodySurfaces;
  readonly seed: number;
  /** Those that the run took. */
  readonly rollouts: number;
  /** What to call a body in a sentence. */
  nounOf(body: number): string;
}

interface Ended extends Attempted, Wanted {
  readonly ending: number;
}

function pack(
  data: Data,
  ended: Ended,
  diagnosis: Diagnosis | undefined,
  { task, surfaces, nounOf }: ReplayContext,
): ReplayData {
  const { candidate, ending, request, replay } = ended;
  const { world } = task.model.attempt(request.values, request.grasp);
  const [{ grasp, object }, { trajectory: frames }] = [candidate, replay];
  const { bodies, firstOfHand, gripper } = task.setup;
  const posesIn = (frame: GraspFrame) => [
    ...bodies.slice(0, firstOfHand).map(({ name }) => frame.bodies[name]),
    ...mountedPoses(
      frame.hand,
      gripper.assembly.bodies.map(({ name }) => frame.hand.bodies[name]),
    ),
  ];
  return {
    ...{ grasp, ending, argument: replayArgument({ grasp, ...ended }) },
    ...explain(replay, { task, surfaces, world, object, noun: nounOf(object) }, diagnosis),
    clip: {
      times: frames.map(({ time }) => time),
      captions: frames.map(({ phase }) => phase),
      poses: packedFloats(frames.flatMap(posesIn).flatMap(poseNumbers)),
      ...shapesOf([world.bodies]),
    },
    forces: packedFloats(forcesOf(frames, bodies[object].name)),
    grip: frames.map(({ contacts }) => totalForce(contacts, 'grip')),
    unintended: frames.map(({ contacts }) => totalForce(contacts, 'unintended')),
    tables: tablesOf(replay, data, task),
  };
}

/** Replays that are held at once, before they are packed. */
const BATCH = 32;

/** Of several replays of one candidate that end alike, the first is kept. */
export async function replaysOf(
  data: Data,
  wanted: readonly Wanted[],
  context: ReplayContext,
): Promise<ReplayData[]> {
  if (wanted.length === 0) return [];
  const { task, seed, signal, rollouts } = context;
  const { setup, model, inWorld } = task;
  const steps = stepsOf(setup.protocol);
  const simulator = await openSimulatorFor(setup, context, wanted.length);
  const simulate = (requests: readonly ReplayRequest[], every: number, earlyStop: boolean) =>
    replayAll(simulator, setup, model, requests, { every, earlyStop, signal });

  const seen = new Set<string>();
  async function newEndsAmong(batch: readonly Wanted[]): Promise<Ended[]> {
    const worlds = batch.map((own) => {
      const uniforms = uniformsIn(model, seed, own);
      const request = {
        grasp: inWorld[own.candidate.grasp],
        values: model.draw(uniforms),
        halvings: own.halvings,
      };
      return { ...own, uniforms, request };
    });
    const every = Math.max(2, Math.ceil(steps / MAX_FRAMES));
    const replayed = await simulate(
      worlds.map(({ request }) => request),
      every,
      false,
    );
    return replayed.flatMap((replay, i) => {
      const outcome = OUTCOMES.find((known) => known === replay.outcome);
      if (!outcome) return [];
      const ending = endingIndex(outcome, replay.succeeded);
      const key = `${batch[i].candidate.grasp} ${ending}`;
      if (seen.has(key)) return [];
      seen.add(key);
      return { ...worlds[i], replay, ending };
    });
  }

  const replays: ReplayData[] = [];
  let diagnosesLeft = model.variates.length > 0 ? affordable('diagnosis', task, rollouts) : 0;
  try {
    for (let first = 0; first < wanted.length; first += BATCH) {
      const ends = await newEndsAmong(wanted.slice(first, first + BATCH));
      const failures = ends.filter(({ replay }) => !isSuccess(replay)).slice(0, diagnosesLeft);
      diagnosesLeft -= failures.length;
      const diagnoses = await diagnose(failures, { ...data, ...context }, (requests) =>
        simulate(requests, steps, true),
      );
      replays.push(...ends.map((ended) => pack(data, ended, diagnoses[failures.indexOf(ended)], context)));
    }
  } finally {
    await simulator.dispose();
  }
  return replays;
}

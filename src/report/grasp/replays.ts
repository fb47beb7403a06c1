/** Chooses the samples that a report replays, runs them to their end, and packs them for the view. */

import { dot, norm } from '../../../engine/math/vector.ts';
import { OUTCOMES } from '../../../engine/physics/grasp/classifier.ts';
import { halvingsAt } from '../../../sampling/refinement.ts';
import { totalForce } from '../../grasp/contacts.ts';
import { openSimulatorFor, type QueriedTask } from '../../grasp/grasp.ts';
import type { GraspPrepareOptions } from '../../grasp/options.ts';
import { stepsOf } from '../../grasp/protocol.ts';
import { type Replayed, replayAll, valuesIn } from '../../grasp/replay.ts';
import type { GraspFrame, GraspReplay, GraspVerdict } from '../../grasp/result.ts';
import { packedFloats, poseNumbers, shapesOf } from '../encode.ts';
import { replayArgument } from '../flag.ts';
import { amount, type Table, withUnit } from '../format.ts';
import { POSE_SIZE } from '../view-data.ts';
import {
  type Candidate,
  FORCE_KINDS,
  FORCE_SIZE,
  type GraspData,
  type ReplayData,
  worstByEnding,
} from './data.ts';
import { endingIndex } from './endings.ts';
import { type Explained, explain } from './explain.ts';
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
/** A replay goes through the whole protocol and is read at every frame, so it costs about six rollouts. */
const REPLAYS = { least: 16, rolloutsForEach: 16 };
/** A method that draws no samples has so many tried for each grasp. */
const TRIES = 4;

/** As many as fit in the file, and take a small part of the run's time. */
export function replayBudgetOf({ setup }: QueriedTask, rollouts: number): number {
  const bytes = 4 * MAX_FRAMES * (POSE_SIZE * setup.bodies.length + FORCE_SIZE * SIZE.forces);
  return Math.floor(
    Math.min(SIZE.bytes / bytes, Math.max(REPLAYS.least, rollouts / REPLAYS.rolloutsForEach)),
  );
}

/** A typical sample of each ending: first of the best candidate and the worst, and then of the others by rank. */
export function* wantedOf(
  data: Data,
  verdicts: readonly GraspVerdict[],
  usualHalvings: number,
): Generator<Wanted> {
  for (const candidate of new Set([
    data.candidates[0],
    ...worstByEnding(data).map((worst) => worst.candidate),
    ...data.candidates,
  ])) {
    if (candidate.endings.length === 0) continue;
    const [features, { failure, step }] = [featuresOf(data, candidate), verdicts[candidate.grasp]];
    const typical = candidate.endings.flatMap(
      ({ ending }) => typicalSample(candidate, features, ending) ?? [],
    );
    const samples = typical.length > 0 ? typical : Array(TRIES).keys();
    if (failure?.likeliest)
      yield { candidate, sigmas: failure.likeliest.sigmas, halvings: failure.halvings ?? 0 };
    for (const sample of samples)
      yield { candidate, sample, halvings: step ? halvingsAt(step.halvedFrom, sample) : usualHalvings };
  }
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
  /** What to call a body in a sentence. */
  nounOf(body: number): string;
}

function pack(
  data: Data,
  explained: Explained,
  wanted: Wanted,
  { task, surfaces, nounOf }: ReplayContext,
): ReplayData {
  const { candidate, ending, values, replay } = explained;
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
    ...{ grasp, ending, argument: replayArgument({ grasp, ...wanted }) },
    ...explain(data, explained, { task, surfaces, object, noun: nounOf(object) }),
    clip: {
      times: frames.map(({ time }) => time),
      captions: frames.map(({ phase }) => phase),
      poses: packedFloats(frames.flatMap(posesIn).flatMap(poseNumbers)),
      ...shapesOf([task.model.attempt(values, task.inWorld[grasp]).world.bodies]),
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
  const { task, seed, signal } = context;
  const { setup, model, inWorld } = task;
  const settings = {
    every: Math.max(2, Math.ceil(stepsOf(setup.protocol) / MAX_FRAMES)),
    earlyStop: false,
    signal,
  };
  const replays = new Map<string, ReplayData>();
  const simulator = await openSimulatorFor(setup, context, wanted.length);
  try {
    for (let first = 0; first < wanted.length; first += BATCH) {
      const batch = wanted.slice(first, first + BATCH);
      const requests = batch.map((own) => ({
        grasp: inWorld[own.candidate.grasp],
        values: valuesIn(model, seed, own),
        halvings: own.halvings,
      }));
      for (const [i, replay] of (await replayAll(simulator, setup, model, requests, settings)).entries()) {
        const outcome = OUTCOMES.find((known) => known === replay.outcome);
        if (!outcome) continue;
        const [{ candidate }, ending] = [batch[i], endingIndex(outcome, replay.succeeded)];
        const key = `${candidate.grasp} ${ending}`;
        if (!replays.has(key))
          replays.set(
            key,
            pack(data, { candidate, ending, values: requests[i].values, replay }, batch[i], context),
          );
      }
    }
  } finally {
    await simulator.dispose();
  }
  return [...replays.values()];
}

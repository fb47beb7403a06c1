/**
 * Why one sample failed. Its world is simulated again with one unusual input at a time put back to its median, and an input is
 * a cause if that removes the failure. Unlike a correlation over the grasp's samples, this needs only the one sample.
 */

import { standardDeviation } from 'simple-statistics';
import { groupsOf } from '../../../engine/groups.ts';
import { add, scale } from '../../../engine/math/vector.ts';
import { inputsOf } from '../../../sampling/rare/estimate.ts';
import { fieldsOf } from '../../../surrogate/variates.ts';
import type { QueriedTask } from '../../grasp/grasp.ts';
import type { Replayed, ReplayRequest } from '../../grasp/replay.ts';
import { amount } from '../format.ts';
import type { Candidate, GraspData } from './data.ts';
import { offsetsOf } from './separation.ts';
import { displacementsIn, inputsOfTask } from './worlds.ts';

/** One world of one candidate, and how it went. */
export interface Attempted {
  readonly candidate: Candidate;
  /** Of the model's variates. */
  readonly uniforms: readonly number[];
  readonly request: ReplayRequest;
  readonly replay: Replayed;
}

export interface Context extends Pick<GraspData, 'hand' | 'worlds'> {
  readonly task: QueriedTask;
  /** What to call a body in a sentence. */
  nounOf(body: number): string;
}

/** Something unusual about a world, and the same world without it. */
interface Suspect {
  /** Such as "the mug 7 mm towards the left finger". */
  readonly phrase: string;
  /** How far it is from usual, in standard deviations. */
  readonly deviations: number;
  readonly without: ReplayRequest;
}

/** Only the most unusual inputs are tried, and none that is within so many standard deviations of its median. */
const SUSPECTS = { most: 6, leastDeviations: 0.5 };

/** The most rollouts that `diagnose` takes for one failure. */
export const DIAGNOSIS_ROLLOUTS = SUSPECTS.most + 1;

/** The object's offsets along the hand's axes. Each is undone by moving the grasp after the object. */
function offsetSuspects({ candidate, request }: Attempted, context: Context): Suspect[] {
  const { task, hand, worlds, nounOf } = context;
  const { object } = candidate;
  const displacements = {
    [object]: [displacementsIn(task, request.values)[object], ...worlds.displacements[object]],
  };
  return offsetsOf({ hand, worlds: { inputs: [], displacements } }, candidate).map(
    ({ axis, directions, values: [millimetres, ...others] }) => {
      const position = add(request.grasp.position, scale(axis, millimetres / 1000));
      return {
        phrase: `the ${nounOf(object)} ${amount(Math.abs(millimetres), 'mm')} ${directions[Number(millimetres > 0)]}`,
        deviations: Math.abs(millimetres) / standardDeviation(others),
        without: { ...request, grasp: { ...request.grasp, position } },
      };
    },
  );
}

interface Change {
  readonly name: string;
  readonly unit: string;
  readonly value: number;
  readonly usual: number;
  readonly deviations: number;
}

/** `changes` are those of one input's parameters, the greatest first. Plain words are kept for the object that is grasped. */
function phraseOf(changes: readonly Change[], object: string, noun: string): string {
  const [{ name, unit, value, usual }] = changes;
  const quantity = name.startsWith(`${object}.`) ? name.slice(object.length + 1) : undefined;
  if (quantity?.startsWith('orientation about'))
    return `the ${noun} rotated ${amount(value - usual, unit)} about ${quantity.at(-1)}`;
  if (quantity?.startsWith('centerOfMass.')) {
    const shift = Math.hypot(...changes.map((change) => change.value - change.usual));
    return `the ${noun}'s centre of mass ${amount(shift, unit)} from its usual place`;
  }
  const called = quantity && /^[a-z]+$/.test(quantity) ? `the ${noun}'s ${quantity}` : name;
  return `${called} at ${amount(value, unit)} (usually ${amount(usual, unit)})`;
}

/** Inputs other than the positions of the object and the hand, for which the offsets stand, and than those of untouched bodies. */
function inputSuspects({ candidate, uniforms, request, replay }: Attempted, context: Context): Suspect[] {
  const { task, worlds, nounOf } = context;
  const { model, setup } = task;
  const object = setup.bodies[candidate.object].name;
  const touched = replay.trajectory.flatMap(({ forces }) =>
    forces.flatMap(({ body, other }) => [body, other]),
  );
  const bystanders = setup.loose
    .map((body) => setup.bodies[body].name)
    .filter((name) => name !== object && !touched.includes(name));
  const ignored = [`${object}.position`, 'hand.position', ...bystanders];
  const readers = inputsOfTask(task).flatMap((input) => {
    const drawn = worlds.inputs.find(({ name }) => name === input.name)?.values;
    const isIgnored = ignored.some((prefix) => input.name.startsWith(`${prefix}.`));
    return drawn && !isIgnored ? { ...input, sd: standardDeviation([...drawn]) } : [];
  });
  return groupsOf(model.variates.keys(), (i) => fieldsOf([model.variates[i]])[0]).flatMap((variates) => {
    const values = model.draw(uniforms.map((uniform, i) => (variates.includes(i) ? 0.5 : uniform)));
    const restored = inputsOf(model.parameters, values);
    const changes = readers
      .map(({ name, unit, read, sd }): Change => {
        const [value, usual] = [read(replay.inputs), read(restored)];
        return { name, unit, value, usual, deviations: Math.abs(value - usual) / sd };
      })
      .filter(({ deviations }) => deviations > 0)
      .sort((a, b) => b.deviations - a.deviations);
    if (changes.length === 0) return [];
    const phrase = phraseOf(changes, object, nounOf(candidate.object));
    return { phrase, deviations: changes[0].deviations, without: { ...request, values } };
  });
}

export const isSuccess = ({ outcome, succeeded = outcome === 'held' }: Replayed): boolean => succeeded;

/** In the order in which an attempt passes them. */
const FAILURES = ['collided', 'missed', 'dropped'];

/** A failure is removed if the attempt now succeeds, or at least gets as far as a later way to fail. */
const removes = (failure: Replayed, rerun: Replayed): boolean =>
  isSuccess(rerun) ||
  (FAILURES.includes(failure.outcome) && FAILURES.indexOf(rerun.outcome) > FAILURES.indexOf(failure.outcome));

export interface Diagnosis {
  /** Whether the attempt fails even with every input at its median. It then has no causes. */
  readonly isInherent: boolean;
  /** The most unusual first. Without a decisive one the attempt succeeds, and without any other it fails later. */
  readonly causes: readonly { readonly phrase: string; readonly isDecisive: boolean }[];
}

/** Of attempts that failed, in a task with uncertain inputs. `rerun` gives the end of each world that it is asked for. */
export async function diagnose(
  failures: readonly Attempted[],
  context: Context,
  rerun: (requests: readonly ReplayRequest[]) => Promise<Replayed[]>,
): Promise<Diagnosis[]> {
  const { model } = context.task;
  const medians = model.draw(model.variates.map(() => 0.5));
  const suspects = failures.map((failure) =>
    [...offsetSuspects(failure, context), ...inputSuspects(failure, context)]
      .filter(({ deviations }) => deviations >= SUSPECTS.leastDeviations)
      .sort((a, b) => b.deviations - a.deviations)
      .slice(0, SUSPECTS.most),
  );
  const ends = await rerun(
    failures.flatMap(({ request }, i) => [
      { ...request, values: medians },
      ...suspects[i].map(({ without }) => without),
    ]),
  );
  return failures.map(({ replay }, i) => {
    const [atMedians, ...without] = ends.splice(0, 1 + suspects[i].length);
    if (!removes(replay, atMedians)) return { isInherent: true, causes: [] };
    const causes = suspects[i].flatMap(({ phrase }, k) =>
      removes(replay, without[k]) ? { phrase, isDecisive: isSuccess(without[k]) } : [],
    );
    return { isInherent: false, causes };
  });
}

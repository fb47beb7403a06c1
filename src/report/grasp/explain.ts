/** The sentence on a replay: what happened, and what was unusual about its world. */

import { median, standardDeviation } from 'simple-statistics';
import type { Values } from '../../../engine/model.ts';
import type { Replayed } from '../../grasp/replay.ts';
import { amount } from '../format.ts';
import type { Candidate, GraspData } from './data.ts';
import { narrate, type Subject } from './narrate.ts';
import { type Feature, featuresOf, offsetsOf, samplesWhere, separationsOf } from './separation.ts';
import { displacementsIn, inputsOfTask } from './worlds.ts';

/**
 * A first and a second input are named if they tell this ending from the successes with these AUCs. Without samples, they are
 * named if they are so many σ from their medians.
 */
const BLAMED = { aucs: [0.8, 0.9], deviations: 1.5, count: 2 };
/** Nor is any that is nearer than this. */
const LEAST_DEVIATIONS = 0.5;

const GEOMETRIC_UNITS = ['mm', '°', 'cm³'];

type Data = Omit<GraspData, 'replays'>;

export interface Explained {
  readonly candidate: Candidate;
  readonly ending: number;
  /** Of the model's parameters. */
  readonly values: Values;
  readonly replay: Replayed;
}

/** By name, the features of one world. */
function readingsIn(
  data: Data,
  { candidate, values, replay }: Explained,
  { task, object }: Subject,
): Map<string, number> {
  const displacements = {
    [object]: [displacementsIn(task, values)[object], ...data.worlds.displacements[object]],
  };
  const offsets = offsetsOf({ hand: data.hand, worlds: { inputs: [], displacements } }, candidate);
  return new Map([
    ...inputsOfTask(task).map(({ name, read }) => [name, read(replay.inputs)] as const),
    ...offsets.map(({ name, values: [own] }) => [name, own] as const),
  ]);
}

function causesOf(data: Data, explained: Explained, subject: Subject): string[] {
  const { candidate, ending, replay } = explained;
  const readings = readingsIn(data, explained, subject);
  const readingOf = ({ name }: Feature): number => readings.get(name) ?? Number.NaN;
  const deviationsOf = (feature: Feature): number =>
    Math.abs(readingOf(feature) - median([...feature.values])) / standardDeviation([...feature.values]);
  // The offsets stand for the positions of the object and the hand, and only geometry decides what happens before the grip.
  const owners = ['hand', subject.task.setup.bodies[subject.object].name];
  const isBeforeGrip = replay.outcome === 'missed' || replay.outcome === 'collided';
  const features = featuresOf(data, candidate).filter(
    (feature) =>
      owners.every((owner) => !feature.name.startsWith(`${owner}.position.`)) &&
      (!isBeforeGrip || GEOMETRIC_UNITS.includes(feature.unit)) &&
      deviationsOf(feature) >= LEAST_DEVIATIONS,
  );
  const group = samplesWhere(candidate, (own) => own === ending);
  const successes = samplesWhere(candidate, (own) => data.endings[own].isSuccess);
  const blamed =
    group.length > 0
      ? separationsOf(features, group, successes).flatMap(({ feature, auc }, i) =>
          auc >= BLAMED.aucs[i] ? feature : [],
        )
      : features
          .filter((feature) => deviationsOf(feature) >= BLAMED.deviations)
          .sort((a, b) => deviationsOf(b) - deviationsOf(a));
  return blamed.slice(0, BLAMED.count).map((feature, i) => {
    const [{ name, unit, directions, values }, value] = [feature, readingOf(feature)];
    const owner = blamed[i - 1]?.directions ? '' : `the ${subject.noun} `;
    if (directions) return `${owner}${amount(Math.abs(value), unit)} ${directions[Number(value > 0)]}`;
    const usual = median([...values]);
    const isAboutZero = Math.abs(usual) < LEAST_DEVIATIONS * standardDeviation([...values]);
    return `${name} at ${amount(value, unit)}${isAboutZero ? '' : ` (usually ${amount(usual, unit)})`}`;
  });
}

const EFFECTS = { moved: 'moved', toppled: 'toppled', carried: 'came along' } as const;

export function explain(
  data: Data,
  explained: Explained,
  subject: Subject,
): { sentence: string; keyFrame: number } {
  const { clause, frame } = narrate(explained.replay, subject);
  const causes = data.endings[explained.ending].isSuccess ? [] : causesOf(data, explained, subject);
  const neighbours = (explained.replay.neighbours ?? [])
    .toSorted((a, b) => b.distance - a.distance)
    .slice(0, BLAMED.count)
    .map(
      ({ body, effect, distance }) =>
        ` The ${body} ${EFFECTS[effect]}${effect === 'moved' ? ` ${amount(distance, 'm')}` : ''}.`,
    );
  const circumstances = causes.length > 0 ? `, with ${causes.join(' and ')}` : '';
  return {
    sentence: `${clause[0].toUpperCase()}${clause.slice(1)}${circumstances}.${neighbours.join('')}`,
    keyFrame: frame,
  };
}

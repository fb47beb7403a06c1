/**
 * Which inputs separate some of a grasp's samples from the others, and which sample is typical of an ending. The page's
 * script runs this for whichever grasp is picked.
 */

import { median, standardDeviation } from 'simple-statistics';
import { normalCdf } from '../../../engine/math/normal.ts';
import { transformPoint } from '../../../engine/math/pose.ts';
import { rotate } from '../../../engine/math/rotation.ts';
import { cross, dot, subtract, type Vector } from '../../../engine/math/vector.ts';
import { exceedsRounding } from '../inputs.ts';
import { type Candidate, type GraspData, NO_ENDING } from './data.ts';

/** An input, or a part of the object's offset from where the hand expects it. */
export interface Feature {
  readonly name: string;
  readonly unit: string;
  /** By sample. */
  readonly values: readonly number[];
  /** Of an offset: where a negative and a positive one put the object. */
  readonly directions?: readonly [string, string];
}

export interface Offset extends Required<Feature> {
  /** A unit vector, in the world's frame. */
  readonly axis: Vector;
}

const APPROACH: Vector = [0, 0, 1];

/** In millimetres, along the hand's axes. What decides a grasp is seldom an error along one of the world's. */
export function offsetsOf(
  { hand, worlds }: Pick<GraspData, 'hand' | 'worlds'>,
  { pose, object }: Candidate,
): Offset[] {
  const { center, closingAxis, sides } = hand;
  const point = transformPoint(pose, center);
  const shifts = worlds.displacements[object].map((motion) => subtract(transformPoint(motion, point), point));
  const along = (name: string, inHand: Vector, directions: Offset['directions']): Offset => {
    const axis = rotate(pose.orientation, inHand);
    return { name, unit: 'mm', directions, axis, values: shifts.map((shift) => 1000 * dot(shift, axis)) };
  };
  const sideways = cross(APPROACH, closingAxis);
  const across = sides
    ? [
        along('offset across the fingers', closingAxis, [
          `towards the ${sides[0]}`,
          `towards the ${sides[1]}`,
        ]),
        along('offset along the pads', sideways, ['to one side of the pads', 'to one side of the pads']),
      ]
    : [
        along("offset along the hand's x", [1, 0, 0], ["along the hand's −x", "along the hand's +x"]),
        along("offset along the hand's y", [0, 1, 0], ["along the hand's −y", "along the hand's +y"]),
      ];
  return [
    ...across,
    along('offset in depth', APPROACH, ['nearer to the hand', 'farther from the hand']),
  ].filter(({ values }) => exceedsRounding(Math.min(...values), Math.max(...values)));
}

export const featuresOf = (data: Pick<GraspData, 'hand' | 'worlds'>, candidate: Candidate): Feature[] => [
  ...offsetsOf(data, candidate),
  ...data.worlds.inputs,
];

/** The indices of the samples whose ending passes a test. */
export const samplesWhere = ({ sampled }: Candidate, test: (ending: number) => boolean): number[] =>
  [...sampled].flatMap((digit, sample) => (digit !== NO_ENDING && test(Number(digit)) ? sample : []));

export interface Separation {
  readonly feature: Feature;
  /** Where the group lies: at low values, at high ones, or far from the median on either side. */
  readonly side: 'low' | 'high' | 'far';
  /** The chance that one of the group lies farther that way than one of the rest. It is 0.5 for an input that tells nothing. */
  readonly auc: number;
  /** The chance that any of the inputs would do as well by luck: Mann and Whitney's test, with Bonferroni's bound. */
  readonly chance: number;
}

/** The area under the ROC curve, from the sum of the group's ranks. Ties share theirs. */
function aucOf(group: readonly number[], rest: readonly number[]): number {
  const sorted = Float64Array.from([...group, ...rest]).sort();
  const ranks = new Map<number, number>();
  for (let from = 0, to = 0; from < sorted.length; from = to) {
    do to++;
    while (sorted[to] === sorted[from]);
    ranks.set(sorted[from], (from + to + 1) / 2);
  }
  const sum = group.reduce((total, value) => total + (ranks.get(value) ?? 0), 0);
  return (sum - (group.length * (group.length + 1)) / 2) / (group.length * rest.length);
}

const SIDES = ['low', 'high', 'far'] as const;

function readingsOf({ values }: Feature, side: Separation['side']): number[] {
  const middle = median([...values]);
  return values.map((value) => (side === 'far' ? Math.abs(value - middle) : side === 'low' ? -value : value));
}

/** The strongest first. There are none unless both lists have samples. */
export function separationsOf(
  features: readonly Feature[],
  group: readonly number[],
  rest: readonly number[],
): Separation[] {
  if (group.length === 0 || rest.length === 0) return [];
  const sdByLuck = Math.sqrt((group.length + rest.length + 1) / (12 * group.length * rest.length));
  return features
    .map((feature) => {
      const { side, auc } = SIDES.map((side) => {
        const readings = readingsOf(feature, side);
        const [own, others] = [group, rest].map((samples) => samples.map((sample) => readings[sample]));
        return { side, auc: aucOf(own, others) };
      }).reduce((best, next) => (next.auc > best.auc ? next : best));
      const chance = Math.min(1, SIDES.length * features.length * normalCdf((0.5 - auc) / sdByLuck));
      return { feature, side, auc, chance };
    })
    .sort((a, b) => b.auc - a.auc);
}

/** So that among samples which no input sets apart, the one with the most ordinary inputs is taken. */
const LEAST_WEIGHT = 0.01;

/** The sample of an ending that is nearest to the medians of all such, in the inputs that set them apart. */
export function typicalSample(
  candidate: Candidate,
  features: readonly Feature[],
  ending: number,
): number | undefined {
  const group = samplesWhere(candidate, (own) => own === ending);
  if (group.length === 0) return candidate.endings.find((own) => own.ending === ending)?.first;
  const separations = separationsOf(
    features,
    group,
    samplesWhere(candidate, (own) => own !== ending),
  );
  const distances = group.map(() => 0);
  for (const feature of features) {
    const { side = 'high', auc = 0.5 } = separations.find((own) => own.feature === feature) ?? {};
    const readings = readingsOf(feature, side);
    const middle = median(group.map((sample) => readings[sample]));
    const weight = (LEAST_WEIGHT + (2 * auc - 1) ** 2) / (standardDeviation(readings) || 1);
    for (const [i, sample] of group.entries()) distances[i] += weight * Math.abs(readings[sample] - middle);
  }
  return group[distances.indexOf(Math.min(...distances))];
}

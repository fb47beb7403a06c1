/** The plots of a picked grasp: the inputs that separate its failures from its successes, and a replay's forces. */

import * as Plot from '@observablehq/plot';
import { median } from 'simple-statistics';
import { amount, digits, withUnit } from '../../format.ts';
import type { Candidate, GraspData, ReplayData } from '../../grasp/data.ts';
import { featuresOf, type Separation, samplesWhere, separationsOf } from '../../grasp/separation.ts';
import { element } from '../controls.ts';
import { FORCE_LOOKS } from './forces.ts';

const FRAME = {
  width: 400,
  marginLeft: 58,
  marginRight: 16,
  marginTop: 4,
  marginBottom: 34,
  style: { fontSize: '11px' },
};
const AXIS = { labelAnchor: 'center', labelArrow: 'none', ticks: 5 } as const;

const MAX_SHOWN = 3;
const SIGNIFICANCE = 0.05;

/** Spreads the dots of a strip evenly over its height. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
const jitterOf = (sample: number): number => 0.64 * (((sample * GOLDEN_RATIO) % 1) - 0.5);

function strips(
  { endings }: GraspData,
  { sampled }: Candidate,
  { feature }: Separation,
  samples: readonly number[],
): Element {
  const endingOf = (sample: number) => endings[Number(sampled[sample])];
  const [negative, positive] = feature.directions ?? [];
  const sense = negative === positive ? '' : `, positive ${positive}`;
  return Plot.plot({
    ...{ ...FRAME, height: 96 },
    x: { ...AXIS, label: withUnit(feature.name, feature.unit) + sense, grid: true, inset: 6 },
    y: {
      domain: [-0.5, 1.5],
      ticks: [0, 1],
      tickSize: 0,
      tickFormat: (row) => (row ? 'success' : 'failure'),
      label: null,
    },
    color: { type: 'identity' },
    marks: [
      Plot.dot(samples, {
        x: (sample) => feature.values[sample],
        y: (sample) => Number(endingOf(sample).isSuccess) + jitterOf(sample),
        fill: (sample) => endingOf(sample).colour,
        r: samples.length > 300 ? 1.6 : 2.4,
        fillOpacity: 0.8,
      }),
    ],
  });
}

function describe(
  { feature: { name, unit, values }, side, auc }: Separation,
  failures: readonly number[],
  successes: readonly number[],
): string {
  const middle = side === 'far' ? median([...values]) : 0;
  const [bad, good] = [failures, successes].map((samples) =>
    amount(
      median(samples.map((sample) => (side === 'far' ? Math.abs(values[sample] - middle) : values[sample]))),
      unit,
    ),
  );
  const how =
    side === 'far' ? `is large either way: ${bad} against ${good}` : `is ${side}: ${bad} against ${good}`;
  return `In failures, ${name} ${how} (AUC ${auc.toFixed(2)}).`;
}

export function separationPlots(data: GraspData, candidate: Candidate): Element[] {
  const [successes, failures] = [true, false].map((is) =>
    samplesWhere(candidate, (ending) => data.endings[ending].isSuccess === is),
  );
  const count = successes.length + failures.length;
  if (count < 2) return [];
  const note = (text: string) => element('p', {}, text);
  const heading = element('h3', {}, 'What separates its failures from its successes');
  const counted = `${count < (candidate.samples ?? 0) ? 'first ' : ''}${digits(count)}`;
  if (failures.length === 0) return [heading, note(`None of its ${counted} samples failed.`)];
  if (successes.length === 0) return [heading, note(`All of its ${counted} samples failed.`)];
  const separations = separationsOf(featuresOf(data, candidate), failures, successes);
  const sure = separations.filter(({ chance }) => chance < SIGNIFICANCE);
  const shown = sure.length > 0 ? sure.slice(0, MAX_SHOWN) : separations.slice(0, MAX_SHOWN - 1);
  const doubt = `Of its ${counted} samples ${digits(failures.length)} failed, and no input stands out beyond luck. These come nearest. For more samples, raise --samples and leave out --best.`;
  return [
    heading,
    ...(sure.length > 0 ? [] : [note(doubt)]),
    ...shown.flatMap((separation) => [
      note(describe(separation, failures, successes)),
      strips(data, candidate, separation, [...successes, ...failures]),
    ]),
    note('The figures are medians. An AUC of 1 tells the two apart fully, and 0.5 not at all.'),
  ];
}

/** The dashed line is at the frame that its sentence is about. */
export function forcePlot({ clip: { times }, keyFrame, ...forces }: ReplayData): Element {
  const kinds = (['grip', 'unintended'] as const).filter((kind) => forces[kind].some((force) => force > 0));
  return Plot.plot({
    ...{ ...FRAME, height: 130, marginTop: 10 },
    x: { ...AXIS, label: 'time (s)', domain: [0, times[times.length - 1]] },
    y: { ...AXIS, label: 'sum of forces (N)', ticks: 3, grid: true, nice: true, zero: true },
    marks: [
      Plot.ruleY([0]),
      Plot.ruleX([times[keyFrame]], { strokeDasharray: '3 3' }),
      ...kinds.map((kind) =>
        Plot.line(times, {
          x: (time) => time,
          y: (_, frame) => forces[kind][frame],
          stroke: FORCE_LOOKS[kind].colour,
        }),
      ),
    ],
  });
}

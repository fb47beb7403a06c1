/** The parts of a grasp report that are about all candidates, and need no script. */

import type { RobotCalibration } from '../../calibrate/robot/file.ts';
import type { GraspResult, GraspScores } from '../../grasp/result.ts';
import { type Chart, framed } from '../charts.ts';
import { digits, tenths } from '../format.ts';
import type { Section } from '../page.ts';
import { GREY, PROBABILITY_RAMP } from '../palette.ts';
import { RELIABILITY_NOTE, reliabilityFigure } from '../reliability.ts';
import { type GraspData, valueText } from './data.ts';

/** Of more candidates than this, the plots by rank show some that are evenly spaced. */
const MAX_PLOTTED = 100;
const BINS = 20;

const RAMP = {
  type: 'linear',
  domain: PROBABILITY_RAMP.map((_, i, { length }) => i / (length - 1)),
  range: PROBABILITY_RAMP,
} as const;

function rankingCharts({ candidates: all, endings, measure }: GraspData): Chart[] {
  const candidates = all.filter(({ value }) => value !== undefined);
  const stride = Math.ceil(candidates.length / MAX_PLOTTED);
  const shown = candidates.filter((_, i) => i % stride === 0);
  const label = measure === 'score' ? measure : `probability that it ${measure}`;
  const byRank = {
    x: 'rank',
    xScale: {
      nice: false,
      domain: [1 - stride / 2, (candidates.at(-1)?.rank ?? 1) + stride / 2],
      tickFormat: (rank: number) => (Number.isInteger(rank) ? digits(rank) : ''),
    },
    yScale: { domain: [0, 1] },
    color: RAMP,
  };
  const shares = shown.flatMap(({ rank, endings: own }) =>
    own
      .map(({ ending, share }) => ({ rank, share, ...endings[ending] }))
      .sort((a, b) => Number(b.isSuccess) - Number(a.isSuccess) || a.name.localeCompare(b.name)),
  );
  const counts = Array<number>(BINS).fill(0);
  for (const { value = 0 } of candidates) counts[Math.min(BINS - 1, Math.floor(BINS * value))]++;
  const byValue: Chart = {
    caption: `${measure === 'score' ? measure : 'probability'} by rank`,
    figure: framed({ ...byRank, y: label }, (plot) => [
      plot.ruleX(shown, {
        x: 'rank',
        y1: ({ interval }) => interval?.[0],
        y2: ({ interval }) => interval?.[1],
        stroke: GREY,
      }),
      plot.dot(shown, { x: 'rank', y: 'value', fill: 'value', r: 3 }),
    ]),
  };
  const byOutcome: Chart = {
    caption: 'outcomes by rank',
    key: [...new Map(shares.map(({ name, colour }) => [name, colour]))],
    figure: framed({ ...byRank, y: 'share of samples', color: { type: 'identity' } }, (plot) => [
      plot.rectY(
        shares,
        plot.stackY({
          x: 'rank',
          y: 'share',
          x1: ({ rank }) => rank - 0.45 * stride,
          x2: ({ rank }) => rank + 0.45 * stride,
          fill: 'colour',
        }),
      ),
    ]),
  };
  const histogram: Chart = {
    caption: `candidates by ${label}`,
    figure: framed({ x: label, y: 'candidates', color: RAMP }, (plot) => [
      plot.rectY(counts, {
        x1: (_, i) => i / BINS,
        x2: (_, i) => (i + 1) / BINS,
        y: (count) => count,
        fill: (_, i) => (i + 0.5) / BINS,
        insetRight: 1,
      }),
    ]),
  };
  return [byValue, ...(shares.length > 0 ? [byOutcome] : []), histogram];
}

export const rankingSection = (data: GraspData, { caveat }: GraspResult | GraspScores): Section => ({
  heading: 'Ranking',
  notes: [
    caveat,
    ...(data.measure === 'score'
      ? []
      : [
          'Each line is a 95% interval. Among equal probabilities the gentler grasp ranks first: it moves its neighbours less often, has less unintended force, and then less slip and turn.',
        ]),
  ],
  charts: rankingCharts(data),
});

export function objectsSection(
  { candidates, measure }: GraspData,
  { grasps, objects = [] }: GraspResult | GraspScores,
): Section {
  const rows = objects.map(({ name, candidates: count, best }) => {
    if (best === null) return [name, count, 'none', '', '', ''];
    const { rank, opening } = grasps[best];
    return [name, count, `${best}`, rank, valueText({ measure }, candidates[rank - 1]), tenths(opening, 'm')];
  });
  return {
    heading: 'Objects',
    tables: [[['object', 'candidates', 'best grasp', 'its rank', measure, 'opening (mm)'], ...rows]],
  };
}

export function calibrationSection(calibration: RobotCalibration | undefined): Section {
  const heading = 'How far to trust the calibration';
  if (!calibration) return { heading };
  const { trials, reliability } = calibration;
  if (!reliability)
    return {
      heading,
      notes: [
        `It was fitted to ${trials} trials. Its file has no reliability plot: calibrate again for one.`,
      ],
    };
  return {
    heading,
    notes: [
      `Each of its ${trials} real trials is predicted by a fit that left that trial out. ${RELIABILITY_NOTE}`,
    ],
    charts: [{ caption: 'reliability', figure: reliabilityFigure(reliability) }],
    hasLargeCharts: true,
  };
}

/** The reliability plot: how often grasps held, against how likely they were said to. */

import type { ReliabilityBin } from '../calibrate/robot/scores.ts';
import { type Figure, framed } from './charts.ts';
import { BLUE, GREY } from './palette.ts';

const UNIT = { domain: [0, 1], grid: true };
const DIAGONAL = [
  [0, 0],
  [1, 1],
];

export const RELIABILITY_NOTE =
  'True probabilities lie on the diagonal. Each point has its 95% interval and its number of trials.';

/** `observed` labels the vertical axis. */
export const reliabilityFigure =
  (bins: readonly Omit<ReliabilityBin, 'from' | 'to'>[], observed = 'share that held'): Figure =>
  (library) => ({
    ...framed({ x: 'predicted probability', y: observed, xScale: UNIT, yScale: UNIT }, (plot) => [
      plot.line(DIAGONAL, { stroke: GREY, strokeDasharray: '4 3' }),
      plot.ruleX(bins, {
        x: 'predicted',
        y1: ({ interval }: ReliabilityBin) => interval[0],
        y2: ({ interval }: ReliabilityBin) => interval[1],
        stroke: BLUE,
      }),
      plot.line(bins, { x: 'predicted', y: 'observed', stroke: BLUE }),
      plot.dot(bins, { x: 'predicted', y: 'observed', r: 4, fill: BLUE }),
      plot.text(bins, { x: 'predicted', y: 'observed', text: 'trials', textAnchor: 'start', dx: 7, dy: 9 }),
    ])(library),
    width: 460,
    height: 410,
    marginRight: 36,
  });

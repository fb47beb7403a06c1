/** Plots the distribution of samples, beside the surrogates'. */

import { sampleCorrelation } from 'simple-statistics';
import type { Model } from '../../engine/model.ts';
import type { SurrogateOutcome } from '../../engine/outcome.ts';
import { AXES } from '../../engine/state.ts';
import {
  type Chart,
  histogramChart,
  lineChart,
  type Point,
  type Series,
  scatterChart,
  ticksFor,
} from './charts.ts';
import {
  type BinnedColumn,
  type Column,
  plottedBodiesOf,
  resolutionsOf,
  type SampleCollector,
  varies,
} from './collector.ts';
import { digits, withUnit } from './format.ts';
import type { Section } from './page.ts';
import { BLUE, METHOD_COLOURS, ORANGE } from './palette.ts';

const MAX_PAIRS = 6;
/** A correlation is plotted if it is so many standard errors from zero, or among few samples if it is so strong. */
const [SIGNIFICANT, STRONG] = [3, 0.8];
const CURVE_POINTS = 160;

type Coordinate = NonNullable<Column['coordinate']>;

const gaussiansOf = (outcome: SurrogateOutcome, { body, axis }: Coordinate) =>
  (outcome.components ?? [{ ...outcome, weight: 1 }]).map(({ weight, bodies }) => {
    const { mean, covariance } = bodies[body].position;
    return { weight, mean: mean[axis], sd: Math.sqrt(Math.max(0, covariance[axis][axis])) };
  });

/** No Gaussian is drawn narrower than the spacing of the curve's points, or it could fall between them. */
function densityOf(outcome: SurrogateOutcome, coordinate: Coordinate, from: number, to: number): Series {
  const step = (to - from) / CURVE_POINTS;
  const gaussians = gaussiansOf(outcome, coordinate).map((part) => ({
    ...part,
    sd: Math.max(part.sd, step),
  }));
  const densityAt = (x: number): number =>
    gaussians.reduce(
      (sum, { weight, mean, sd }) => sum + (weight * Math.exp(-(((x - mean) / sd) ** 2) / 2)) / sd,
      0,
    ) / Math.sqrt(2 * Math.PI);
  const points = Array.from(
    { length: CURVE_POINTS + 1 },
    (_, i): Point => [from + i * step, densityAt(from + i * step)],
  );
  return { name: outcome.method, colour: METHOD_COLOURS[outcome.method], points };
}

export const densityCharts = (model: Model, outcome: SurrogateOutcome): Chart[] =>
  plottedBodiesOf(model).flatMap((body) =>
    AXES.flatMap((letter, axis) => {
      if (!Object.hasOwn(outcome.bodies, body)) return [];
      const { mean, covariance } = outcome.bodies[body].position;
      const reach = 4 * Math.sqrt(covariance[axis][axis]);
      const x = `${body}.position.${letter} (m)`;
      if (!(2 * reach > resolutionsOf(model, body).position)) return [];
      return lineChart(
        x,
        { x, y: 'density (1/m)', xScale: ticksFor(mean[axis] - reach, mean[axis] + reach) },
        [densityOf(outcome, { body, axis }, mean[axis] - reach, mean[axis] + reach)],
      );
    }),
  );

const labelOf = ({ name, unit }: Column): string => withUnit(name, unit);

function histogramOf(column: BinnedColumn, surrogates: readonly SurrogateOutcome[]): Chart {
  const { coordinate, histogram, bounds } = column;
  const bins = histogram.bins();
  const [from, to] = [bins[0].from, bins[bins.length - 1].to];
  return histogramChart(
    labelOf(column),
    bins,
    coordinate ? surrogates.map((outcome) => densityOf(outcome, coordinate, from, to)) : [],
    bounds,
  );
}

/** The pairs to plot: each body's x and y, and then each outcome with its most correlated input. */
function pairsOf({ columns, rows }: SampleCollector): (readonly [BinnedColumn, BinnedColumn])[] {
  const varying = columns.filter(varies);
  const fromAbove = varying.flatMap((x) => {
    const y = varying.find(
      ({ coordinate }) =>
        x.coordinate?.axis === 0 && coordinate?.body === x.coordinate.body && coordinate.axis === 1,
    );
    return y ? [[x, y] as const] : [];
  });
  if (rows.length < 3) return fromAbove;
  const valuesOf = (column: BinnedColumn): number[] =>
    rows.map(({ values }) => values[columns.indexOf(column)]);
  const strongestFirst = (a: { strength: number }, b: { strength: number }): number =>
    b.strength - a.strength;
  const links = varying
    .filter(
      ({ kind, name }, i) => kind !== 'input' && varying.findIndex((other) => other.name === name) === i,
    )
    .flatMap((y) =>
      varying
        .filter(({ kind }) => kind === 'input')
        .map((x) => ({
          pair: [x, y] as const,
          strength: Math.abs(sampleCorrelation(valuesOf(x), valuesOf(y))) || 0,
        }))
        .filter(({ strength }) => strength > Math.min(STRONG, SIGNIFICANT / Math.sqrt(rows.length)))
        .sort(strongestFirst)
        .slice(0, 1),
    );
  return [...fromAbove, ...links.sort(strongestFirst).map(({ pair }) => pair)].slice(0, MAX_PAIRS);
}

function scatterOf(
  { columns, rows, model }: SampleCollector,
  [x, y]: readonly [BinnedColumn, BinnedColumn],
): Chart {
  const pointsWhere = (holds: boolean): Point[] =>
    rows
      .filter((row) => row.holds === holds)
      .map(({ values }) => [values[columns.indexOf(x)], values[columns.indexOf(y)]]);
  return scatterChart(
    `${y.name} against ${x.name}`,
    { x: labelOf(x), y: labelOf(y), xScale: ticksFor(x.histogram.min, x.histogram.max) },
    [
      { name: 'otherwise', colour: BLUE, points: pointsWhere(false) },
      ...model.events.slice(0, 1).map(({ name }) => ({ name, colour: ORANGE, points: pointsWhere(true) })),
    ],
  );
}

export function sampleSections(
  collector: SampleCollector,
  surrogates: readonly SurrogateOutcome[] = [],
): Record<'asked' | 'outcomes' | 'pairs' | 'inputs', Section> {
  const varying = collector.columns.filter(varies);
  const section = (heading: string, note: string, charts: Chart[]): Section => ({
    heading,
    notes: charts.length > 0 ? [note] : [],
    charts,
  });
  const histograms = (...kinds: Column['kind'][]): Chart[] =>
    varying.filter(({ kind }) => kinds.includes(kind)).map((column) => histogramOf(column, surrogates));
  const all = `All ${digits(collector.count)} valid samples`;
  return {
    asked: section(
      'What was asked',
      `${all}. Each condition is met in the shaded range.`,
      histograms('condition'),
    ),
    outcomes: section(
      `Outcomes at ${collector.model.schedule.duration} s`,
      `${all}. What does not vary is left out.`,
      histograms('state', 'measure'),
    ),
    pairs: section(
      'What goes with what',
      `${digits(collector.rows.length)} samples${collector.isWeighted ? ', without their weights' : ''}. Each outcome is set against the input with which it is most correlated.`,
      pairsOf(collector).map((pair) => scatterOf(collector, pair)),
    ),
    inputs: section('Inputs', `${all}, as drawn.`, histograms('input')),
  };
}

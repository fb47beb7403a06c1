/** The paper's figures 2 and 3, and two of our own. */

import type * as Plot from '@observablehq/plot';
import { groupsOf } from '../../engine/groups.ts';
import { SURROGATES } from '../../engine/outcome.ts';
import type { Figure } from '../../src/report/charts.ts';
import { meanOf } from '../experiment.ts';
import type { Cell, Measurement } from './measure.ts';
import {
  errorEstimatesOf,
  meansOf,
  methodsIn,
  randomDistance,
  type SceneGroup,
  SUMS,
  timesOf,
} from './tables.ts';

/** From Okabe and Ito's palette, which the colour-blind can tell apart. Sampling is grey. */
export const COLOURS: Readonly<Record<string, string>> = {
  isotropic: '#d55e00',
  linearized: '#009e73',
  mixture: '#0072b2',
  analytic: '#cc79a7',
};
const colourOf = ({ method }: { readonly method: string }): string => COLOURS[method] ?? '#666';

export const FRAME = { marginTop: 60, marginLeft: 85, marginBottom: 45 };

export const heading = (plot: typeof Plot, text: string): Plot.Markish =>
  plot.text([text], {
    frameAnchor: 'top-left',
    dx: -50,
    dy: -52,
    fontSize: 13,
    fontWeight: 'bold',
    facet: 'super',
  });

interface LinePoint {
  readonly method: string;
  readonly sigma: number;
  readonly value: number;
  /** The titles of the column and the row of its panel. */
  readonly column: string;
  readonly row?: string;
  readonly dashed: boolean;
}

/** Labels for the ends of the lines, each moved up until it is `ratio` above the one beneath on a logarithmic axis. */
function endLabels(points: readonly LinePoint[], ratio: number): LinePoint[] {
  const last = Math.max(...points.map(({ sigma }) => sigma));
  const ends = points.filter(({ sigma }) => sigma === last).toSorted((a, b) => a.value - b.value);
  return groupsOf(ends, ({ column, row }) => `${column} ${row}`).flatMap((panel) => {
    let beneath = 0;
    return panel.map((end) => {
      beneath = Math.max(end.value, beneath * ratio);
      return { ...end, value: beneath };
    });
  });
}

/** Panels of lines over σ, on a logarithmic axis. */
function linesOverSigma(title: string, label: string, given: readonly LinePoint[]): Figure {
  const points = given.filter(({ value }) => value > 0);
  const values = points.map(({ value }) => value);
  const rows = new Set(points.map(({ row }) => row)).size;
  const [panelHeight, lineHeight] = [rows > 1 ? 280 : 380, 15];
  const labels = endLabels(
    points,
    (Math.max(...values) / Math.min(...values)) ** (lineHeight / (0.85 * panelHeight)),
  );
  const channels = { x: 'sigma', y: 'value', fx: 'column', ...(rows > 1 && { fy: 'row' }) };
  const lines = (dashed: boolean) => points.filter((point) => point.dashed === dashed);
  return (plot) => ({
    ...FRAME,
    width: 980,
    height: rows * panelHeight + FRAME.marginTop + FRAME.marginBottom,
    marginRight: rows > 1 ? 90 : 20,
    // The labels take the last part of each panel.
    x: {
      label: 'σ of each initial position (m)',
      labelAnchor: 'center',
      domain: [0, 0.14],
      ticks: [0, 0.025, 0.05, 0.075, 0.1],
      tickFormat: '~r',
    },
    y: { label, labelAnchor: 'center', type: 'log', nice: true, ticks: 6, tickFormat: ',~r' },
    fx: { label: null },
    fy: { label: null, padding: 0.12 },
    marks: [
      heading(plot, title),
      plot.gridY({ x1: 0, x2: 0.1, ticks: 6 }),
      plot.line(lines(false), { ...channels, z: 'method', stroke: colourOf }),
      plot.line(lines(true), { ...channels, z: 'method', stroke: colourOf, strokeDasharray: '5 4' }),
      plot.dot(lines(false), { ...channels, fill: colourOf, r: 2.5 }),
      plot.text(labels, { ...channels, text: 'method', fill: colourOf, textAnchor: 'start', dx: 8 }),
    ],
  });
}

export function timeFigure(cells: readonly Cell[]): Figure {
  const times = timesOf(cells);
  const [{ mesh, spheres }] = times;
  return linesOverSigma(
    `Time over σ: ${mesh}, ${spheres.toLocaleString('en')} spheres, head-on. Dashed: the time of one sample in bulk, multiplied`,
    'Time on one thread (ms)',
    times.map((time) => ({
      ...time,
      value: time.ms,
      column: time.contact,
      dashed: time.source === 'extrapolated',
    })),
  );
}

export function distanceFigure(cells: readonly Cell[]): Figure {
  const points = groupsOf(cells, ({ contact, sigma }) => `${contact} ${sigma}`).flatMap((group) =>
    (['isotropic', 'full'] as const).flatMap((fit) => {
      const [{ sigma, contact }] = group;
      const point = (method: string, value: number, dashed = false): LinePoint => ({
        method,
        value,
        dashed,
        sigma,
        column: contact,
        row: `${fit} fit`,
      });
      return [
        ...SURROGATES.map((method) => point(method, meansOf(group, method).hellinger[fit])),
        ...[10, 100, 1000, 10_000].map((samples) =>
          point(`${samples.toLocaleString('en')} samples`, randomDistance(group, samples)[fit]),
        ),
        point("reference's noise", meanOf(group.map(({ reference }) => reference.noise[fit])), true),
      ];
    }),
  );
  return linesOverSigma(
    'Distance to the reference over σ: the mean over meshes, packings and approaches. Samples are random',
    'Hellinger distance',
    points,
  );
}

export function trustFigure(cells: readonly Cell[], tabletop: readonly Measurement[]): Figure {
  const points = SUMS.flatMap((method) => [
    ...groupsOf(cells, ({ approach }) => approach).flatMap((group) =>
      errorEstimatesOf(group, method).map((estimate) => ({ ...estimate, panel: group[0].approach })),
    ),
    ...errorEstimatesOf(tabletop, method).map((estimate) => ({ ...estimate, panel: 'on a table' })),
  ]);
  const top = 1.05 * Math.max(...points.flatMap(({ estimate, error }) => [estimate, error]));
  return (plot) => ({
    ...FRAME,
    width: 980,
    height: 330,
    x: { label: '1 − trust in position', labelAnchor: 'center', domain: [0, top], ticks: 4 },
    y: {
      labelAnchor: 'center',
      label: 'True Hellinger distance, full fit',
      domain: [0, top],
      grid: true,
      ticks: 4,
    },
    fx: { label: null, domain: [...new Set(points.map(({ panel }) => panel))] },
    marks: [
      heading(
        plot,
        'Trust against the true error: a dot for each cell, blue for mixture and pink for analytic. On the line they agree',
      ),
      plot.line([0, top], { x: plot.identity, y: plot.identity, stroke: '#999' }),
      plot.dot(points, { x: 'estimate', y: 'error', fx: 'panel', fill: colourOf, fillOpacity: 0.6 }),
    ],
  });
}

const PANELS_ACROSS = 3;

/** Time is in samples, so that one axis serves scenes whose samples take very different times. */
export function distanceAgainstTimeFigure(groups: readonly SceneGroup[]): Figure {
  const panels = groups.map(({ scene, group }, i) => {
    const panel = { fx: i % PANELS_ACROSS, fy: Math.floor(i / PANELS_ACROSS) };
    const ms = 1000 * meanOf(group.map(({ secondsPerSample }) => secondsPerSample));
    return {
      title: { ...panel, text: `${scene}\n${ms.toPrecision(2)} ms a sample` },
      methods: methodsIn(group).map((method) => {
        const { cost, hellinger } = meansOf(group, method);
        return { ...panel, method, cost, distance: hellinger.full };
      }),
      sobol: groupsOf(
        group.flatMap(({ curves }) => curves.sobol.points),
        ({ samples }) => samples,
      ).map((points) => ({
        ...panel,
        method: 'Sobol',
        cost: points[0].samples,
        distance: meanOf(points.map(({ hellinger }) => hellinger.full)),
      })),
    };
  });
  const methods = panels.flatMap((panel) => panel.methods);
  const ends = panels.flatMap(({ sobol }) => sobol.slice(-1));
  const facets = { fx: 'fx', fy: 'fy' };
  const at = { ...facets, x: 'cost', y: 'distance' };
  const named = { ...at, text: 'method', fill: colourOf, stroke: 'white' };
  return (plot) => ({
    ...FRAME,
    width: 980,
    height: 270 * Math.ceil(groups.length / PANELS_ACROSS) + FRAME.marginTop + FRAME.marginBottom,
    x: {
      label: 'Time on one thread, in samples',
      labelAnchor: 'center',
      type: 'log',
      ticks: 4,
      tickFormat: '~r',
      inset: 24,
    },
    y: {
      label: 'Hellinger distance of position, full fit',
      labelAnchor: 'center',
      type: 'log',
      grid: true,
      ticks: 4,
      tickFormat: '~r',
      inset: 20,
    },
    fx: { axis: null },
    fy: { axis: null },
    marks: [
      heading(
        plot,
        'Distance against time. Below the grey line, a method beats one scrambled Sobol sequence',
      ),
      plot.frame({ stroke: '#ccc' }),
      plot.line(
        panels.flatMap(({ sobol }) => sobol),
        { ...at, stroke: '#666' },
      ),
      plot.dot(methods, { ...at, fill: colourOf, stroke: 'white', r: 6 }),
      plot.text(
        methods.filter(({ method }) => method === 'mixture' || method === 'linearized'),
        { ...named, textAnchor: 'start', dx: 9, dy: -5 },
      ),
      plot.text(
        methods.filter(({ method }) => method === 'analytic' || method === 'isotropic'),
        { ...named, textAnchor: 'end', dx: -6, dy: 10 },
      ),
      plot.text(ends, { ...named, textAnchor: 'end', dy: 12 }),
      plot.text(
        panels.map(({ title }) => title),
        { ...facets, text: 'text', frameAnchor: 'bottom-left', lineWidth: 19, dx: 6, dy: -6 },
      ),
    ],
  });
}

/** Histograms, and the kinds of plot that reports have, in one style. */

import type * as Plot from '@observablehq/plot';
import { BLUE, ORANGE } from './palette.ts';

/** Options for Observable Plot, given the library, which is loaded only when something is drawn. */
export type Figure = (plot: typeof Plot) => Plot.PlotOptions;

export interface Bin {
  readonly from: number;
  readonly to: number;
  /** Of the total weight. */
  readonly share: number;
}

const MAX_BINS = 56;

/** Nanometres and less are rounding, in any unit that is plotted. */
const NARROWEST = 2 ** -30;

/** Counts any number of values in a few bins. Their width is a power of two, so they merge exactly as the range grows. */
export class Histogram {
  private width = NARROWEST;
  private weights = new Map<number, number>();
  private total = 0;
  private count = 0;
  min = Infinity;
  max = -Infinity;

  add(value: number, weight = 1): void {
    if (!Number.isFinite(value) || weight <= 0) return;
    this.min = Math.min(this.min, value);
    this.max = Math.max(this.max, value);
    this.count++;
    this.widenTo(MAX_BINS);
    const bin = Math.floor(value / this.width);
    this.weights.set(bin, (this.weights.get(bin) ?? 0) + weight);
    this.total += weight;
  }

  /** Those that are not empty, from the lowest. Few values get few bins, so call this after the last. */
  bins(): Bin[] {
    this.widenTo(Math.max(8, 2 * Math.sqrt(this.count)));
    return [...this.weights]
      .sort(([a], [b]) => a - b)
      .map(([bin, weight]) => ({
        from: bin * this.width,
        to: (bin + 1) * this.width,
        share: weight / this.total,
      }));
  }

  private widenTo(bins: number): void {
    while (Math.floor(this.max / this.width) - Math.floor(this.min / this.width) >= bins) this.widen();
  }

  private widen(): void {
    const merged = new Map<number, number>();
    for (const [bin, weight] of this.weights)
      merged.set(Math.floor(bin / 2), (merged.get(Math.floor(bin / 2)) ?? 0) + weight);
    this.weights = merged;
    this.width *= 2;
  }
}

export interface Chart {
  readonly caption: string;
  readonly figure: Figure;
  /** Pairs of a name and a colour. */
  readonly key?: readonly (readonly [string, string])[];
}

export type Point = readonly [x: number, y: number];

export interface Series {
  readonly name: string;
  readonly colour: string;
  readonly points: readonly Point[];
}

export const keyOf = (series: readonly Series[]): Chart['key'] =>
  series.map(({ name, colour }) => [name, colour]);

/** Control characters have no place in XML. */
const axis = (label: string, more?: Plot.ScaleOptions): Plot.ScaleOptions => ({
  label: label.replace(/\p{Cc}/gu, ' '),
  labelAnchor: 'center',
  labelArrow: 'none',
  ticks: 5,
  nice: true,
  ...more,
});

/** An axis has room for so many characters, and Plot may draw nearly twice the ticks that it is asked for. */
const CHARACTERS_PER_AXIS = 21;

/** As many ticks as have room for their labels. */
export function ticksFor(min: number, max: number): Plot.ScaleOptions {
  const decimals = Math.max(0, Math.min(12, Math.ceil(Math.log10(5 / (max - min)))));
  const length = Math.max(
    ...[min, max].map(
      (end) =>
        end.toLocaleString('en', { minimumFractionDigits: decimals, maximumFractionDigits: decimals }).length,
    ),
  );
  return { ticks: Math.max(2, Math.min(5, Math.floor(CHARACTERS_PER_AXIS / (length + 1)))) };
}

export interface Axes {
  readonly x: string;
  readonly y: string;
  readonly xScale?: Plot.ScaleOptions;
  readonly yScale?: Plot.ScaleOptions;
  readonly color?: Plot.ScaleOptions;
}

export function framed(
  { x, y, xScale, yScale, color }: Axes,
  marks: (plot: typeof Plot) => Plot.Markish[],
): Figure {
  return (plot) => ({
    ...{ width: 360, height: 250, marginLeft: 72, marginBottom: 42, marginTop: 12, marginRight: 20 },
    x: axis(x, xScale),
    y: axis(y, { grid: true, ...yScale }),
    color,
    marks: [...marks(plot), plot.frame({ stroke: '#555', strokeWidth: 0.7 })],
  });
}

const linesOf = (plot: typeof Plot, series: readonly Series[]): Plot.Markish[] =>
  series.map(({ points, colour }) => plot.line(points, { stroke: colour, strokeWidth: 1.8, clip: true }));

/** `densities` are per unit of x, and are scaled here to the width of a bin. The range between any `bounds` is shaded. */
export function histogramChart(
  label: string,
  bins: readonly Bin[],
  densities: readonly Series[] = [],
  bounds: readonly number[] = [],
): Chart {
  const width = bins[0].to - bins[0].from;
  const curves = densities.map((series) => ({
    ...series,
    points: series.points.map(([x, density]): Point => [x, 100 * density * width]),
  }));
  // A narrow Gaussian must not flatten the samples that it is compared with.
  const tallest = 100 * Math.max(...bins.map(({ share }) => share));
  const yScale = { domain: [0, tallest * (curves.length > 0 ? 1.3 : 1)] };
  const [from, to] = [bins[0].from, bins[bins.length - 1].to];
  // A bound that is far from every sample would squeeze them into a corner.
  const near = bounds.filter((bound) => bound > 2 * from - to && bound < 2 * to - from);
  const domain = [
    Math.min(from, ...near.map((bound) => bound - width)),
    Math.max(to, ...near.map((bound) => bound + width)),
  ];
  const [x1, x2] = bounds.map((bound) => Math.max(domain[0], Math.min(domain[1], bound)));
  const xScale = { ...ticksFor(domain[0], domain[1]), domain, nice: bounds.length === 0 };
  return {
    caption: label,
    key: keyOf(curves),
    figure: framed({ x: label, y: 'share (%)', xScale, yScale }, (plot) => [
      x1 < x2 ? plot.rect([0], { x1: () => x1, x2: () => x2, fill: ORANGE, fillOpacity: 0.18 }) : null,
      plot.rectY(bins, {
        x1: 'from',
        x2: 'to',
        y: ({ share }: Bin) => 100 * share,
        fill: BLUE,
        fillOpacity: curves.length > 0 ? 0.45 : 0.85,
        insetRight: 0.5,
      }),
      plot.ruleX(near, { stroke: ORANGE, strokeWidth: 1.5 }),
      ...linesOf(plot, curves),
    ]),
  };
}

export function scatterChart(caption: string, axes: Axes, series: readonly Series[]): Chart {
  const isDense = series.reduce((sum, { points }) => sum + points.length, 0) > 200;
  const look = isDense ? { r: 1.6, fillOpacity: 0.55 } : { r: 3.2, fillOpacity: 0.85 };
  return {
    caption,
    key: series.length > 1 ? keyOf(series) : [],
    figure: framed(axes, (plot) =>
      series.map(({ points, colour }) => plot.dot(points, { ...look, fill: colour })),
    ),
  };
}

export const lineChart = (caption: string, axes: Axes, series: readonly Series[]): Chart => ({
  caption,
  key: series.length > 1 ? keyOf(series) : [],
  figure: framed(axes, (plot) => linesOf(plot, series)),
});

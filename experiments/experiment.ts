/** What an experiment is given, and the checks, tables and figures that it returns. */

import { mean } from 'simple-statistics';
import type { PrepareOptions } from '../src/index.ts';
import type { QueueOptions } from '../src/remote/options.ts';
import type { Figure } from '../src/report/charts.ts';

export interface Check {
  readonly name: string;
  readonly measured: number;
  /** The bound, such as "≥ 2". */
  readonly expected: string;
  readonly holds: boolean;
}

/** Prefixes the name of a check on a published claim, which is reported as reproduced or not. */
export const CLAIM = 'paper: ';

export const atLeast = (name: string, measured: number, bound: number): Check => ({
  name,
  measured,
  expected: `≥ ${bound}`,
  holds: measured >= bound,
});

export const atMost = (name: string, measured: number, bound: number): Check => ({
  name,
  measured,
  expected: `≤ ${bound}`,
  holds: measured <= bound,
});

export const below = (name: string, measured: number, bound: number): Check => ({
  ...atMost(name, measured, bound),
  expected: `< ${bound}`,
  holds: measured < bound,
});

export const above = (name: string, measured: number, bound: number): Check => ({
  name,
  measured,
  expected: `> ${bound}`,
  holds: measured > bound,
});

export const within = (name: string, measured: number, low: number, high: number): Check => ({
  name,
  measured,
  expected: `${low} to ${high}`,
  holds: measured >= low && measured <= high,
});

export type Table = readonly Readonly<Record<string, string | number>>[];

export interface Findings {
  readonly checks: readonly Check[];
  /** Written as NAME.csv. The one called `summary` is also printed. */
  readonly tables: Readonly<Record<string, Table>>;
  /** Written as NAME.svg. */
  readonly figures: Readonly<Record<string, Figure>>;
  readonly warnings: readonly string[];
  /** Spent on loading, packing and compiling. */
  readonly prepareSeconds: number;
}

export interface Conditions
  extends Pick<PrepareOptions, 'backend' | 'threads' | 'samples' | 'signal'>,
    QueueOptions {
  readonly quick: boolean;
  /** The largest version, for an experiment that has one. */
  readonly full?: boolean;
  /** The parts to run, for an experiment that has parts; by default, all. */
  readonly only?: readonly string[];
  readonly seed: number;
  /** For `mixture` and `analytic`. */
  readonly resolution?: number;
  /** The folder of meshes and measurements that docs/experiments.md describes. */
  readonly data?: string;
  /** The folder for tables, figures and checkpoints. */
  readonly out: string;
  /** An HTML file for the checks, figures and summary. */
  readonly report?: string;
  /** Reports the stage that is starting. */
  announce(stage: string): void;
}

export const DEFAULT_DATA = '../shared/data';

/** NaN if there are no values, so that a check on it fails. */
export const meanOf = (values: readonly number[]): number => (values.length > 0 ? mean(values) : Number.NaN);

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { PrepareOptions } from '../index.ts';
import type { Figure } from '../report/plot.ts';
import { InputError } from '../src/errors.ts';

export interface Check {
  readonly name: string;
  readonly measured: number;
  /** The bound, such as "≥ 2". */
  readonly expected: string;
  readonly holds: boolean;
}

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

export interface Conditions extends Pick<PrepareOptions, 'backend' | 'threads' | 'samples' | 'signal'> {
  readonly quick: boolean;
  readonly seed: number;
  /** The folder of meshes and measurements that docs/experiments.md describes. */
  readonly data: string;
  /** Says what is being worked on. */
  announce(stage: string): void;
}

export function dataFile({ data }: Conditions, path: string): string {
  const file = join(data, path);
  if (existsSync(file)) return file;
  throw new InputError({
    field: 'options.data',
    problem: `there is no ${file}`,
    remedy: 'Give the folder that holds it; docs/experiments.md says where the data come from',
  });
}

export const meanOf = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

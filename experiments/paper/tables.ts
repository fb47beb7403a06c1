/** The tables of the experiment, by cell and by groups of cells. */

import { groupsOf } from '../../engine/groups.ts';
import { SURROGATES, type SurrogateMethod } from '../../engine/outcome.ts';
import { type ByFit, byFit } from '../../src/compare/fits.ts';
import type { Verdict } from '../../src/index.ts';
import { meanOf, type Table } from '../experiment.ts';
import { PAPER_SAMPLES, TARGET_SPHERES } from './grid.ts';
import type { Cell, Measurement } from './measure.ts';

/** A method's means over some cells. They are NaN if it gave no result in one, so that no check passes on the rest. */
export function meansOf(cells: readonly Measurement[], method: SurrogateMethod) {
  const mean = (figureOf: (verdict: Verdict) => number): number =>
    meanOf(cells.map(({ methods }) => (methods[method] ? figureOf(methods[method]) : Number.NaN)));
  const seconds = mean((verdict) => verdict.seconds);
  const secondsPerSample = meanOf(cells.map((cell) => cell.secondsPerSample));
  return {
    mean,
    seconds,
    hellinger: byFit((fit) => mean(({ hellinger }) => hellinger[fit])),
    sobol: byFit((fit) => mean(({ sobolInSameTime }) => sobolInSameTime.hellinger[fit])),
    /** Its time, in samples. */
    cost: seconds / secondsPerSample,
    /** Over `PAPER_SAMPLES` samples, whose time is that many times the time of one in bulk. */
    speedup: (PAPER_SAMPLES * secondsPerSample) / seconds,
  };
}

/** The mean distance of so many random samples; NaN unless every cell measured that number. */
export const randomDistance = (cells: readonly Measurement[], samples: number): ByFit =>
  byFit((fit) =>
    meanOf(
      cells.map(
        ({ curves }) =>
          curves.random.points.find((point) => point.samples === samples)?.hellinger[fit] ?? Number.NaN,
      ),
    ),
  );

function referenceSizes(cells: readonly Measurement[]): string {
  const sizes = new Set(cells.map(({ reference }) => reference.samples));
  return [...sizes].toSorted((a, b) => a - b).join(' or ');
}

function summaryRow(cells: readonly Measurement[], method: SurrogateMethod) {
  const { mean, hellinger, sobol, seconds, speedup } = meansOf(cells, method);
  return {
    ...hellinger,
    ms: 1000 * seconds,
    rollouts: mean(({ rollouts }) => rollouts),
    filters: mean(({ filters = 0 }) => filters),
    speedup: Math.round(speedup),
    sobolSamples: mean(({ sobolInSameTime }) => sobolInSameTime.samples),
    sobolIsotropic: sobol.isotropic,
    sobolFull: sobol.full,
    sobolPose: sobol.pose,
    closer: hellinger.full < sobol.full ? method : 'Sobol',
    reference: referenceSizes(cells),
    noiseFloor: meanOf(cells.map(({ reference }) => reference.noise.full)),
  };
}

export interface SceneGroup {
  readonly scene: string;
  readonly group: readonly Measurement[];
}

/** By number of spheres and contact model, and then each other scene. */
export const groupsByScene = (cells: readonly Cell[], others: readonly Measurement[]): SceneGroup[] => [
  ...groupsOf(cells, ({ spheres, contact }) => `${spheres} ${contact}`).map((group) => ({
    scene: `${group[0].spheres} spheres, ${group[0].contact}`,
    group,
  })),
  ...others.map((measurement) => ({ scene: measurement.label, group: [measurement] })),
];

export const methodsIn = (group: readonly Measurement[]): SurrogateMethod[] =>
  SURROGATES.filter((method) => group.some(({ methods }) => methods[method]));

export const summaryTable = (groups: readonly SceneGroup[]): Table =>
  groups.flatMap(({ scene, group }) =>
    methodsIn(group).map((method) => ({ scene, method, ...summaryRow(group, method) })),
  );

/** Of the cells with an event that may go either way: the mean error of a probability, and how often an interval holds the reference's. */
export const eventsTable = (groups: readonly SceneGroup[]): Table =>
  groups.flatMap(({ scene, group }) => {
    const open = group.filter(({ reference }) => Object.values(reference.events).some((p) => p > 0 && p < 1));
    return methodsIn(open).map((method) => {
      const { mean } = meansOf(open, method);
      const optional = (figureOf: (verdict: Verdict) => number | undefined): number | string => {
        const figure = mean((verdict) => figureOf(verdict) ?? Number.NaN);
        return Number.isNaN(figure) ? '' : figure;
      };
      return {
        ...{ scene, method, cells: open.length },
        error: optional(({ eventError }) => eventError),
        covered: optional(({ eventsCovered }) => eventsCovered),
        ms: optional(({ secondsWithEvents = Number.NaN }) => 1000 * secondsWithEvents),
        sobolError: optional(({ sobolInSameTime }) => sobolInSameTime.eventError),
      };
    });
  });

/** The methods that are held to targets. */
export const SUMS = ['mixture', 'analytic'] as const;
export type Sum = (typeof SUMS)[number];

export const targetCells = (cells: readonly Cell[]): Cell[] =>
  cells.filter(({ spheres }) => TARGET_SPHERES.includes(spheres));

/** A method by approach, by contact model and by mesh, and then by all three. */
export function againstSobolTable(cells: readonly Cell[], method: Sum): Table {
  const factors = ['approach', 'contact', 'mesh'] as const;
  return [...factors.map((factor) => [factor]), factors].flatMap((kept) =>
    groupsOf(targetCells(cells), (cell) => kept.map((factor) => cell[factor]).join()).map((group) => ({
      ...Object.fromEntries(
        factors.map((factor) => [factor, kept.includes(factor) ? group[0][factor] : 'all']),
      ),
      ...summaryRow(group, method),
      cells: group.length,
      cellsWonBySobol: group.filter((cell) => summaryRow([cell], method).closer === 'Sobol').length,
    })),
  );
}

export const cellColumns = ({ mesh, spheres, contact, approach, sigma, offset }: Cell) => ({
  mesh,
  spheres,
  contact,
  approach,
  sigma,
  offset,
});

/** A row for each method, with empty cells for one that gave no result. */
export const verdictRows = (measurement: Measurement): Table =>
  SURROGATES.map((method) => {
    const { reference, secondsPerSample, methods, refused } = measurement;
    const verdict = methods[method];
    const row = {
      method,
      ...summaryRow([measurement], method),
      energy: verdict?.energy,
      trust: verdict?.trust,
      components: verdict?.components,
      worthRandom: verdict?.worth.random,
      worthRandomIsLowerBound: verdict?.worthIsLowerBound.random.toString(),
      worthSobol: verdict?.worth.sobol,
      worthSobolIsLowerBound: verdict?.worthIsLowerBound.sobol.toString(),
      sobolSamplesInSameTime: verdict?.sobolInSameTime.samples,
      msPerSample: 1000 * secondsPerSample,
      failedRollouts: verdict?.failed,
      failedSamples: reference.failed,
      refused: refused[method],
      ...(verdict ? {} : { closer: undefined }),
    };
    return Object.fromEntries(
      Object.entries(row).map(([column, value]) => [
        column,
        value === undefined || Number.isNaN(value) ? '' : value,
      ]),
    );
  });

/** The distances of plain sampling. The reference's own is its estimated noise. */
export const samplingTable = (cells: readonly Cell[]): Table =>
  cells.flatMap((cell) => [
    ...Object.entries(cell.curves).flatMap(([draws, { points }]) =>
      points.map(({ samples, hellinger }) => ({ ...cellColumns(cell), draws, samples, ...hellinger })),
    ),
    { ...cellColumns(cell), draws: 'reference', samples: cell.reference.samples, ...cell.reference.noise },
  ]);

/** The rows of figure 2. */
export const timesOf = (cells: readonly Cell[]) =>
  cells
    .filter(({ runs }) => runs.length > 0)
    .flatMap((cell) => {
      const row = (method: string, seconds: number, source: 'measured' | 'extrapolated' = 'measured') => ({
        ...cellColumns(cell),
        method,
        ms: 1000 * seconds,
        source,
      });
      const sampled = (samples: number) => `${samples.toLocaleString('en')} samples`;
      return [
        ...Object.entries(cell.methods).map(([method, { seconds }]) => row(method, seconds)),
        ...cell.runs.map(({ samples, seconds }) => row(sampled(samples), seconds)),
        row(sampled(PAPER_SAMPLES), PAPER_SAMPLES * cell.secondsPerSample, 'extrapolated'),
      ];
    });

/** The half-missing cells. Only a component with no sideways spread can miss, so two modes give a share inside (0, 1). */
export const hitsOf = (cells: readonly Cell[], method: Sum) =>
  cells
    .filter(({ approach }) => approach === 'half-missing')
    .map((cell) => {
      const { events, components = 0 } = cell.methods[method] ?? {};
      const hit = events?.hit ?? Number.NaN;
      const modes = components > 1 && hit > 1e-9 && hit < 1 - 1e-9 ? 2 : 1;
      return { ...cellColumns(cell), method, sampling: cell.reference.events.hit, hit, components, modes };
    });

/** The error that a method estimates for itself on the full fit, and its true error. */
export const errorEstimatesOf = (measurements: readonly Measurement[], method: Sum) =>
  measurements.flatMap(({ methods: { [method]: verdict } }) =>
    verdict?.trustByQuantity
      ? { method, estimate: 1 - verdict.trustByQuantity.position, error: verdict.hellinger.full }
      : [],
  );

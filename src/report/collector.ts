/** Collects any number of samples in bounded memory: a histogram of each quantity, and a random few in full. */

import { keyOf, randomUniform } from '../../engine/math/random.ts';
import type { Quaternion } from '../../engine/math/rotation.ts';
import { norm } from '../../engine/math/vector.ts';
import type { Condition, Model } from '../../engine/model.ts';
import type { Sample } from '../../engine/outcome.ts';
import { AXES, flattenState } from '../../engine/state.ts';
import { Histogram } from './charts.ts';
import { DEGREES } from './format.ts';
import { exceedsRounding, shownInputsOf } from './inputs.ts';

const MAX = { rows: 1500, bodies: 3, conditions: 6, measures: 18, inputs: 18 };
const SUBSAMPLE_KEY = keyOf('report');

/**
 * A body that has stopped still creeps and trembles within the solver's tolerances. Less than these is not an outcome: in
 * degrees, and as shares of its radius and of its radius per second.
 */
const RESOLUTION = { angle: 0.05, position: 1e-3, speed: 1e-2 };

export interface Column {
  readonly name: string;
  readonly unit: string;
  readonly kind: 'condition' | 'state' | 'measure' | 'input';
  /** A smaller range than this is not worth a plot. */
  readonly resolution?: number;
  /** Of a condition of an event: the values between which it is met. */
  readonly bounds?: readonly [low: number, high: number];
  /** Of a coordinate of a position. */
  readonly coordinate?: { readonly body: string; readonly axis: number };
  read(sample: Sample, end: End): number;
}

/** A sample as conditions read it. */
type End = Parameters<Condition['read']>;

export interface BinnedColumn extends Column {
  readonly histogram: Histogram;
}

export interface Row {
  /** In the order of the columns. */
  readonly values: readonly number[];
  /** Whether the scene's first event holds. */
  readonly holds: boolean;
  readonly priority: number;
}

const tiltOf = ({ w, x, y, z }: Quaternion): number => 2 * Math.atan2(Math.hypot(x, y), Math.hypot(w, z));
const yawOf = ({ w, x, y, z }: Quaternion): number =>
  Math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z));

/** The free bodies that get plots. */
export const plottedBodiesOf = ({ bodies, unlisted }: Model): string[] =>
  bodies
    .slice(0, bodies.length - unlisted)
    .flatMap(({ name, motion }) => (motion === 'free' ? name : []))
    .slice(0, MAX.bodies);

/** Those of bodies that move come first, since the walls of a trough seldom matter. */
export function measuresOf({ bodies, measures }: Model) {
  const isOf = (name: string, isFixed: boolean): boolean =>
    bodies.some((body) => (body.motion === 'fixed') === isFixed && name.startsWith(`${body.name}.`));
  const informative = measures.filter(
    ({ name, isUnlisted }) =>
      !isUnlisted && !/^solver\.|\.(impulse|torque|center)\.[xyz]$|\.overlap$/.test(name),
  );
  const rankOf = (name: string): number => (isOf(name, false) ? 0 : isOf(name, true) ? 2 : 1);
  const ranked = informative.toSorted((a, b) => rankOf(a.name) - rankOf(b.name));
  const hasMover = bodies.some(({ motion }) => motion !== 'fixed');
  return ranked.filter(({ name }) => !hasMover || rankOf(name) < 2).slice(0, MAX.measures);
}

export function resolutionsOf({ bodies }: Model, name: string): typeof RESOLUTION {
  const radius = bodies.find((body) => body.name === name)?.collider.radius ?? 0;
  return { ...RESOLUTION, position: RESOLUTION.position * radius, speed: RESOLUTION.speed * radius };
}

function stateColumnsOf(model: Model, body: string): Column[] {
  const { position, angle, speed } = resolutionsOf(model, body);
  const column = (
    name: string,
    unit: string,
    resolution: number,
    read: (state: Sample['bodies'][string]) => number,
  ): Column => ({
    ...{ name: `${body}.${name}`, unit, kind: 'state', resolution },
    read: ({ bodies }) => read(bodies[body]),
  });
  return [
    ...AXES.map((letter, axis) => ({
      ...column(`position.${letter}`, 'm', position, (state) => state.position[axis]),
      coordinate: { body, axis },
    })),
    column('tilt', '°', angle, ({ orientation }) => DEGREES * tiltOf(orientation)),
    column('yaw', '°', angle, ({ orientation }) => DEGREES * yawOf(orientation)),
    column('speed', 'm/s', speed, ({ velocity }) => norm(velocity)),
  ];
}

/** What the scene's events ask about. A quantity that has a column of its own keeps that column's resolution. */
function conditionColumnsOf({ events }: Model, others: readonly Column[]): Column[] {
  const conditions = events.flatMap((event) => event.conditions ?? []);
  const distinct = new Map(conditions.map((own) => [`${own.name} ${own.low} ${own.high}`, own]));
  return [...distinct.values()].slice(0, MAX.conditions).map(({ name, unit, low, high, read }) => {
    const factor = unit === 'rad' ? DEGREES : 1;
    return {
      ...others.find((other) => other.name === name),
      ...{
        name,
        unit: unit === 'rad' ? '°' : unit,
        kind: 'condition',
        bounds: [factor * low, factor * high],
      },
      read: (_, end) => factor * read(...end),
    };
  });
}

function columnsOf(model: Model, { inputs }: Sample): Column[] {
  const outcomes = [
    ...plottedBodiesOf(model).flatMap((body) => stateColumnsOf(model, body)),
    ...measuresOf(model).map(
      ({ name, unit }): Column => ({
        name,
        unit,
        kind: 'measure',
        read: ({ measures }) => measures?.[name] ?? 0,
      }),
    ),
  ];
  const asked = conditionColumnsOf(model, outcomes);
  // A table of inputs may give values to parameters that the scene has as exact.
  const given = model.parameters.map(
    (own) => ({ ...own, source: Object.hasOwn(inputs, own.name) ? 'drawn' : 'exact' }) as const,
  );
  return [
    ...asked,
    ...outcomes.filter(({ name }) => asked.every((column) => column.name !== name)),
    ...shownInputsOf(given, model.nominal)
      .slice(0, MAX.inputs)
      .map(
        ({ name, unit, read }): Column => ({
          name: `input.${name}`,
          unit,
          kind: 'input',
          read: (sample) => read(sample.inputs),
        }),
      ),
  ];
}

/** A histogram with a greater share in one bin looks like a single bar. */
const ONE_BAR = 0.995;

/** Call it after the last sample. What was asked about is shown even if only a rare sample differs. */
export const varies = ({ histogram, resolution = 0, kind }: BinnedColumn): boolean =>
  histogram.max - histogram.min > resolution &&
  exceedsRounding(histogram.min, histogram.max) &&
  (kind === 'condition' || histogram.bins().every(({ share }) => share < ONE_BAR));

const endOf = ({ bodies, measures }: Model, sample: Sample): End => [
  bodies.flatMap(({ name }) => flattenState(sample.bodies[name])),
  measures.map(({ name }) => sample.measures?.[name] ?? 0),
];

export class SampleCollector {
  columns: readonly BinnedColumn[] = [];
  /** A uniform random subsample that does not depend on the order of the samples. */
  rows: Row[] = [];
  count = 0;
  isWeighted = false;
  /** A sample is kept if its random priority is below this. */
  private threshold = 1;

  constructor(readonly model: Model) {}

  /** Ignores samples that failed, and rows before the end time. */
  readonly add = (sample: Sample): void => {
    const { schedule, events } = this.model;
    if (sample.status !== 'ok' || sample.time !== schedule.duration || sample.weight === 0) return;
    if (this.count++ === 0)
      this.columns = columnsOf(this.model, sample).map((column) => ({
        ...column,
        histogram: new Histogram(),
      }));
    this.isWeighted ||= (sample.weight ?? 1) !== 1;
    const end: End = events.length > 0 ? endOf(this.model, sample) : [[]];
    const values = this.columns.map(({ read }) => read(sample, end));
    for (const [i, { histogram }] of this.columns.entries()) histogram.add(values[i], sample.weight);

    const priority = randomUniform(SUBSAMPLE_KEY, sample.index);
    if (priority >= this.threshold) return;
    this.rows.push({ values, holds: events[0]?.holds(...end) ?? false, priority });
    while (this.rows.length > MAX.rows) {
      this.threshold *= 0.9;
      this.rows = this.rows.filter((row) => row.priority < this.threshold);
    }
  };
}

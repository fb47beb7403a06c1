/** Adds the step's error to the standard errors and intervals of a run. */
import { z } from 'zod';
import { QUANTITIES } from '../engine/chart.ts';
import { normalQuantile } from '../engine/math/normal.ts';
import { norm, type Vector, vectorAt } from '../engine/math/vector.ts';
import type { BodyOutcome, EventOutcome, StepErrors } from '../engine/outcome.ts';
import { particleSetOf, stepCount } from '../engine/world.ts';
import type { Job } from './job.ts';
import {
  errorOfMean,
  errorOfProportion,
  halvingsAt,
  intervalWithStepError,
  type StepTest,
  unresolvedWarning,
} from './refinement.ts';
import type { Summary } from './statistics.ts';
import type { SceneDifference } from './step-differences.ts';

/** The spacing of single-precision numbers near 1. Rounding adds up over the steps as a random walk does. */
const ROUNDING = 2 ** -23;

/** All that a run's summary needs to know of its step. Shards store it, so its keys are fixed. */
export const stepSummarySchema = z.object({
  timestep: z.number(),
  halvedFrom: z.array(z.number()),
  pairs: z.number(),
  /** Whether the one sample is the only world. */
  isCertain: z.boolean(),
  /** Twelve errors for each body. */
  bodies: z.array(z.tuple([z.string(), z.array(z.number())])),
  measures: z.array(z.tuple([z.string(), z.number()])),
  /** `counted` is the error from discordant pairs. `shift` is that of the event's quantities, in standard deviations. */
  events: z.array(z.tuple([z.string(), z.object({ counted: z.number(), shift: z.number() })])),
  warnings: z.array(z.string()),
});

export type StepSummary = z.infer<typeof stepSummarySchema>;

type SceneStepTest = StepTest<SceneDifference>;

export interface WeightedTest {
  readonly test: SceneStepTest;
  /** The fraction of the samples that it covers. */
  readonly fraction: number;
  /** The test of the events that the caller has added, which replace any of the same name. */
  readonly added?: SceneStepTest;
}

type QuantityError = SceneDifference & { readonly error: number };

/** Each quantity, with its error averaged over the blocks of samples. */
function errorsOf(tests: readonly WeightedTest[], samples: number): QuantityError[] {
  return (tests.at(-1)?.test.differences ?? []).map((difference, i) => {
    const errorOf = difference.kind === 'event' ? errorOfProportion : errorOfMean;
    const error = tests.reduce((sum, { test, fraction }) => sum + fraction * errorOf(test, i, samples), 0);
    return { ...difference, error };
  });
}

function eventErrorOf(own: readonly QuantityError[], isCertain: boolean): { counted: number; shift: number } {
  const shifts = own.flatMap((difference) => {
    if (difference.error === 0) return [];
    if (difference.kind === 'condition')
      return [difference.error / Math.max(difference.spread, difference.gap / 3)];
    // Nothing says which coordinates a predicate reads, so it may be any whose spread is not negligible.
    if (difference.kind !== 'coordinate') return [];
    if (isCertain) return difference.error > difference.negligible ? [1] : [];
    return difference.spread > difference.negligible ? [difference.error / difference.spread] : [];
  });
  return {
    counted: own.find(({ kind }) => kind === 'event')?.error ?? 0,
    shift: Math.min(1, Math.max(0, ...shifts)),
  };
}

/** Without tests, the step was not checked. */
export function stepSummaryOf(
  { model, inputs, events, first, samples }: Job,
  halvedFrom: number[],
  tests: readonly WeightedTest[],
): StepSummary {
  const last = tests.at(-1)?.test;
  const halvings = inputs ? halvedFrom.length : halvingsAt(halvedFrom, first + samples - 1);
  const timestep = model.schedule.timestep / 2 ** halvings;
  const isCertain =
    model.variates.length === 0 && samples === 1 && !inputs && (last !== undefined || !particleSetOf(model));
  const errors = errorsOf(tests, samples);
  const added = errorsOf(
    tests.flatMap(({ added: test, fraction }) => (test ? [{ test, fraction }] : [])),
    samples,
  );

  const rounding = ROUNDING * Math.sqrt(stepCount({ ...model.schedule, timestep }));
  const bodies = new Map<string, number[]>();
  for (const quantity of errors)
    if (quantity.kind === 'coordinate')
      bodies.set(quantity.body, [
        ...(bodies.get(quantity.body) ?? []),
        Math.hypot(quantity.error, rounding * quantity.magnitude),
      ]);

  const about = (among: readonly QuantityError[], event: string): QuantityError[] =>
    among.filter(({ kind, name }) => (kind === 'event' || kind === 'condition') && name === event);
  const ofEvent = ({ name, declared }: Job['events'][number]): QuantityError[] => {
    if (!declared) return errors.filter(({ kind }) => kind === 'coordinate');
    return about(about(added, name).length > 0 ? added : errors, name);
  };

  const names = [...new Set(last?.differences.flatMap(({ name, isTooLarge }) => (isTooLarge ? [name] : [])))];
  const what = names.slice(0, 3).join(', ') + (names.length > 3 ? ` and ${names.length - 3} more` : '');
  return {
    timestep,
    halvedFrom,
    pairs: last?.pairs ?? 0,
    isCertain,
    bodies: [...bodies],
    measures: errors.flatMap(({ kind, name, error }): [string, number][] =>
      kind === 'measure' ? [[name, error]] : [],
    ),
    events: events.map((event) => [event.name, eventErrorOf(ofEvent(event), isCertain)]),
    warnings: names.length > 0 ? [unresolvedWarning(timestep, halvings, what)] : [],
  };
}

/**
 * If a normal quantity's mean moves by `shift` standard deviations, its probability p changes by about φ(Φ⁻¹(p)) ·
 * shift.
 */
const probabilityShift = (p: number, shift: number): number =>
  p > 0 && p < 1 ? (shift * Math.exp(-(normalQuantile(p) ** 2) / 2)) / Math.sqrt(2 * Math.PI) : 0;

function eventWithError(
  event: EventOutcome,
  { counted, shift }: StepSummary['events'][number][1],
  isCertain: boolean,
): [EventOutcome, error: number] {
  const { probability, standardError } = event;
  // A certain outcome is in doubt if it changed with the step, or if a bound lies within three errors of its quantity.
  const doubt = counted > 0 || shift >= 1 ? 0.5 : 0;
  const error = isCertain ? doubt : Math.max(counted, probabilityShift(probability, shift));
  const interval = intervalWithStepError(event, error, isCertain);
  return [
    { probability, interval, standardError: isCertain ? error : Math.hypot(standardError, error) },
    error,
  ];
}

/** For an event that was not compared at two steps, and that the orientation of one body decides. */
export function withErrorOfOrientation(
  event: EventOutcome,
  { bodies, step }: Pick<Summary, 'bodies' | 'step'>,
  body: string,
): EventOutcome {
  const error = step?.errors?.bodies[body]?.orientation;
  if (!error) return event;
  const variance = bodies[body].orientation.covariance.reduce((sum, row, i) => sum + row[i], 0);
  const shift = Math.min(1, norm(error) / Math.sqrt(variance)) || 0;
  return eventWithError(event, { counted: 0, shift }, false)[0];
}

const mapValues = <From, To>(record: Readonly<Record<string, From>>, to: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, to(value, key)]));

export function withStepErrors(summary: Summary, stepSummary: StepSummary): Summary {
  const { timestep, halvedFrom, pairs } = stepSummary;
  const [ofBodies, ofMeasures] = [new Map(stepSummary.bodies), new Map(stepSummary.measures)];
  const ofEvents = new Map(stepSummary.events);
  const isCertain = stepSummary.isCertain && summary.failed === 0;
  const events = mapValues(summary.events, (event, name) =>
    eventWithError(event, ofEvents.get(name) ?? { counted: 0, shift: 0 }, isCertain),
  );
  const warnings = [...summary.warnings, ...stepSummary.warnings];
  const bounded = { ...summary, events: mapValues(events, ([event]) => event), warnings };
  if (pairs === 0) return { ...bounded, step: { timestep, halvedFrom } };

  const errors: StepErrors = {
    bodies: mapValues(summary.bodies, (_, name) => {
      const [position, orientation, velocity, angularVelocity] = QUANTITIES.map((_, i) =>
        vectorAt(ofBodies.get(name) ?? [], 3 * i),
      );
      return { position, orientation, velocity, angularVelocity };
    }),
    measures: mapValues(summary.measures ?? {}, (_, name) => ofMeasures.get(name) ?? 0),
    events: mapValues(events, ([, error]) => error),
  };
  function bodyWithError(body: BodyOutcome, name: string): BodyOutcome {
    const joined = <Key extends keyof BodyOutcome>(
      key: Key,
    ): BodyOutcome[Key] & { standardError: Vector } => {
      const both = body[key].standardError.map((error, i) => Math.hypot(error, errors.bodies[name][key][i]));
      return { ...body[key], standardError: vectorAt(both, 0) };
    };
    return {
      position: joined('position'),
      orientation: joined('orientation'),
      velocity: joined('velocity'),
      angularVelocity: joined('angularVelocity'),
    };
  }
  return {
    ...bounded,
    bodies: mapValues(summary.bodies, bodyWithError),
    ...(summary.measures && {
      measures: mapValues(summary.measures, (measure, name) => ({
        ...measure,
        standardError: Math.hypot(measure.standardError, errors.measures[name]),
      })),
    }),
    step: { timestep, halvedFrom, pairs, errors },
  };
}

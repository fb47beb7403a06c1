/** A scene's rare events and inverse questions. Each starts from an ordinary run, whose samples it watches. */

import { standardDeviation } from 'simple-statistics';
import { normalQuantile } from '../engine/math/normal.ts';
import type { Model, Parameter } from '../engine/model.ts';
import type { EventOutcome, MaxSd, RareEventOutcome, RefinedInputs } from '../engine/outcome.ts';
import { show, suggest } from '../scene/field.ts';
import type { Job } from './job.ts';
import { optionField, type QuestionOptions } from './options.ts';
import { type RareSettings, rareEventOf } from './rare/estimate.ts';
import { maxSdOf, slotsOfInputs, slotsWithSd } from './rare/max-sd.ts';
import { complementOf, USUAL_LEVELS } from './rare/subset.ts';
import { EXPLORATION, findNearby, gainOf, type Neighbourhood, searchBudget } from './reweighting.ts';
import type { Trial } from './statistics.ts';
import { nameOf, type Reading, readingOf, type SceneStudy, type Target, verdictOf } from './study.ts';

/** The readings of a run's first samples: by event, and then by sample. */
export class FirstSamples {
  readonly readings: (Reading | undefined)[][];

  constructor(
    private readonly job: Job,
    private readonly capacity: number,
  ) {
    this.readings = job.events.map(() => []);
  }

  readonly add = (trial: Trial): void => {
    const { model, events } = this.job;
    if (trial.index >= this.capacity) return;
    for (const [i, event] of events.entries()) this.readings[i].push(readingOf(model, event, trial));
  };
}

/** Estimates whichever is rarer, the event or its absence. `plain` is the ordinary run's estimate of the event. */
export async function rareOutcomeOf(
  study: SceneStudy,
  {
    event,
    readings,
  }: { readonly event: Target['event']; readonly readings: readonly (Reading | undefined)[] },
  plain: EventOutcome,
  settings: RareSettings,
): Promise<{ outcome: RareEventOutcome; warnings: string[] }> {
  const { model, draws } = study.job;
  const target = { event, isNegated: plain.probability > 0.5 };
  study.extend(USUAL_LEVELS * readings.length);
  const { outcome, warnings } = await rareEventOf(
    {
      state: study.limitState(target),
      first: {
        worlds: readings.map((_, index) => draws(index).map(normalQuantile)),
        verdicts: readings.map((reading) => verdictOf(target, reading)),
      },
      plain: target.isNegated ? complementOf(plain) : plain,
      subject: nameOf(target),
      halvings: study.halvings,
      parameters: model.parameters,
      draw: model.draw,
    },
    settings,
  );
  if (!target.isNegated) return { outcome, warnings };
  const { probability, interval, standardError } = outcome;
  return {
    outcome: { ...outcome, ...complementOf(outcome), complement: { probability, interval, standardError } },
    warnings,
  };
}

/** What the inverse questions ask, once it has been checked against the scene. */
export interface Goal {
  /** What is to be improbable. */
  readonly failure: Target;
  readonly maxSd?: { readonly slots: readonly number[]; readonly limit: number };
  /** The parameters whose means may move. */
  readonly refine?: readonly number[];
}

function failureOf({ events }: Job, { seek, avoid, probability, refine }: QuestionOptions): Target {
  const names = events.map(({ name }) => name);
  const name = seek ?? avoid;
  if (name !== undefined) {
    const event = events[names.indexOf(name)];
    if (event) return { event, isNegated: seek !== undefined };
    throw optionField(seek === undefined ? 'avoid' : 'seek').error(
      `the scene has no event ${show(name)}`,
      names.length > 0 ? suggest(name, names) : 'Add it under events',
    );
  }
  if (events.length === 1 && probability !== undefined)
    return { event: events[0], isNegated: probability >= 0.5 };
  throw optionField(refine === undefined ? 'maxSd' : 'refine').error(
    events.length > 0 ? 'this needs an event to aim for' : 'the scene has no event to aim for',
    events.length > 0 ? 'Name it with seek, or with avoid' : 'Add one under events',
  );
}

const isLength = ({ quantity }: Parameter): boolean => quantity.unit === 'm';

/** The parts of a quaternion cannot move one by one, and an exact number that is no length gives no scale to search at. */
function movableSlots({ parameters, nominal }: Model, inputs: readonly string[]): number[] {
  return slotsOfInputs(parameters, inputs, {
    isEligible: (parameter) =>
      !/\.orientation\.[wxyz]$/.test(parameter.name) &&
      Number.isFinite(nominal[parameters.indexOf(parameter)]) &&
      (parameter.source === 'drawn' || isLength(parameter)),
    lack: 'is neither a length nor an uncertain number or vector',
    field: optionField('refine'),
  });
}

export function goalOf(job: Job, options: QuestionOptions): Goal | undefined {
  const { maxSd, refine, probability = 0 } = options;
  if (maxSd === undefined && refine === undefined) return undefined;
  const failure = failureOf(job, options);
  const limit = failure.isNegated ? 1 - probability : probability;
  return {
    failure,
    ...(maxSd && {
      maxSd: { slots: slotsWithSd(job.model.parameters, [maxSd].flat(), optionField('maxSd')), limit },
    }),
    ...(refine && { refine: movableSlots(job.model, [refine].flat()) }),
  };
}

export function maxSdOfScene(
  study: SceneStudy,
  failure: Target,
  question: NonNullable<Goal['maxSd']> & RareSettings & { readonly samples: number },
): Promise<{ maxSd: MaxSd; warnings: string[] }> {
  const { parameters } = study.job.model;
  study.extend(2 * USUAL_LEVELS * question.samples);
  const stateAt = (factors: readonly number[]) => study.limitState(failure, factors);
  return maxSdOf({ ...question, parameters, stateAt }, nameOf(failure));
}

/** `readings` are those of the run's first samples, and `stepError` is in its probability. */
export async function refineInputs(
  study: SceneStudy,
  { failure: { event, isNegated }, slots }: { readonly failure: Target; readonly slots: readonly number[] },
  readings: readonly (Reading | undefined)[],
  { samples, stepError }: { readonly samples: number; readonly stepError: number },
): Promise<RefinedInputs> {
  const { model, draws, seed } = study.job;
  const { parameters, nominal } = model;
  const inRange = (value: number, slot: number): number =>
    Math.max(parameters[slot].quantity.min, Math.min(parameters[slot].quantity.max, value));
  function valuesAt(offset: readonly number[], sample: number) {
    const drawn = model.draw(draws(sample));
    const values = slots.map((slot, k) => inRange(drawn[slot] + offset[k], slot));
    return model.draw(draws(sample), { parameters: slots, values });
  }
  const observationOf = (values: readonly number[], reading: Reading | undefined) => ({
    succeeded: reading && reading.holds === isNegated,
    offset: slots.map((slot) => values[slot] - nominal[slot]),
  });

  const known = readings.map((reading, sample) => observationOf(model.draw(draws(sample)), reading));
  const neighbourhood: Neighbourhood = {
    exploration: slots.map((slot, k) =>
      Math.max(
        standardDeviation(known.map(({ offset }) => offset[k])) / 2,
        isLength(parameters[slot]) ? EXPLORATION.length : 0,
      ),
    ),
    async observe(requests) {
      const worlds = requests.map(({ offset, sample }) => valuesAt(offset, sample));
      return (await study.read(event, worlds)).map((reading, i) => observationOf(worlds[i], reading));
    },
  };
  const before = study.faults.total;
  study.extend(searchBudget(samples) + 2 * samples);
  const offset = await findNearby(neighbourhood, known, { samples, seed });
  const success = await gainOf(neighbourhood, offset, { samples, stepError });
  const ofEvent = ({ probability, interval }: typeof success.before) =>
    isNegated
      ? { probability, interval }
      : { probability: 1 - probability, interval: [1 - interval[1], 1 - interval[0]] as const };
  return {
    event: event.name,
    inputs: Object.fromEntries(
      slots.map((slot, k) => [parameters[slot].name, inRange(nominal[slot] + offset[k], slot)]),
    ),
    ...success,
    ...ofEvent(success),
    before: ofEvent(success.before),
    rollouts: study.faults.total - before,
  };
}

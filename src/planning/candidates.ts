/** The candidates of an evaluation: variations of one scene, which share its uncertain worlds. */

import { InputError } from '../../engine/errors.ts';
import { LIMITS } from '../../engine/limits.ts';
import type { Model, Values } from '../../engine/model.ts';
import { type Schedule, stepCount } from '../../engine/world.ts';
import { optionField } from '../../sampling/options.ts';
import type { SceneChanges } from '../../scene/changes.ts';
import type { Field } from '../../scene/field.ts';
import { nonNegative } from '../../scene/units.ts';
import { checkTable, type Numbers, readTable } from './arrays.ts';
import { Assignments, type ReadTable } from './assignments.ts';

/** Arrays by the name of a parameter, or `duration`, with a row for each candidate. Or a list of changes. */
export type Candidates = Readonly<Record<string, Numbers>> | readonly SceneChanges[];

export interface Candidate {
  readonly model: Model;
  readonly schedule: Schedule;
  /** From a uniform for each of the `variates` of its set. */
  draw(uniforms: readonly number[]): Values;
}

export interface CandidateSet {
  readonly candidates: readonly Candidate[];
  /** Those of all candidates, sorted. A variate has the same value for every candidate that has it. */
  readonly variates: readonly string[];
  readonly warnings: readonly string[];
}

const candidatesField = (): Field => optionField('candidates');

/** Points an error about a scene at the candidate that caused it. */
export const blameCandidate = (index: number, error: unknown): unknown =>
  error instanceof InputError ? candidatesField().at(index).enclose(error) : error;

const readRows: ReadTable = (value, row, field) => readTable(value, row, 'candidate', field);

/** Candidates with the same duration share a schedule, and so a batch. */
function readSchedules({ schedule }: Model, given: Numbers, field: Field): Schedule[] {
  const table = readRows(given, [1], field);
  checkTable(table, () => nonNegative('s'), field);
  const schedules = new Map<number, Schedule>();
  return Array.from(table.numbers, (duration, i) => {
    const own = schedules.get(duration) ?? { ...schedule, duration };
    schedules.set(duration, own);
    if (stepCount(own) <= LIMITS.steps) return own;
    throw field.at(i).error(`this takes over ${LIMITS.steps} steps`, 'Shorten it, or lengthen the timestep');
  });
}

export function candidatesOfArrays(model: Model, given: Readonly<Record<string, Numbers>>): CandidateSet {
  const field = candidatesField();
  const { duration, ...parameters } = given;
  const assignments = new Assignments(model, parameters, readRows, field);
  const schedules = duration === undefined ? undefined : readSchedules(model, duration, field.at('duration'));
  const counts = [...assignments.tables].map(([name, { rows }]) => ({ name, rows }));
  if (schedules) counts.push({ name: 'duration', rows: schedules.length });
  if (counts.every(({ rows }) => rows === 0))
    throw field.error('there are no candidates', 'Give arrays by name, as in {"box.mass": [0.1, 0.2]}');
  const [first] = counts;
  const odd = counts.find(({ rows }) => rows !== first.rows);
  if (odd)
    throw field
      .at(odd.name)
      .error(
        `this has rows for ${odd.rows} candidates, and ${first.name} for ${first.rows}`,
        'Give each array a row for every candidate',
      );
  return {
    candidates: Array.from({ length: first.rows }, (_, i) => ({
      model,
      schedule: schedules?.[i] ?? model.schedule,
      draw: assignments.at(i),
    })),
    variates: model.variates,
    warnings: [...model.warnings, ...assignments.warnings],
  };
}

export async function candidatesOfChanges(
  list: readonly SceneChanges[],
  modelWith: (changes: SceneChanges) => Promise<Model>,
): Promise<CandidateSet> {
  if (list.length === 0) throw candidatesField().error('there are no candidates', 'Give at least one');
  const models: Model[] = [];
  for (const [i, changes] of list.entries())
    models.push(await modelWith(changes).catch((error) => Promise.reject(blameCandidate(i, error))));
  const variates = [...new Set(models.flatMap((model) => model.variates))].sort();
  const schedules = new Map(models.map(({ schedule }) => [JSON.stringify(schedule), schedule]));
  return {
    candidates: models.map((model) => {
      const own = model.variates.map((name) => variates.indexOf(name));
      return {
        model,
        schedule: schedules.get(JSON.stringify(model.schedule)) ?? model.schedule,
        draw: (uniforms) => model.draw(own.map((index) => uniforms[index])),
      };
    }),
    variates,
    warnings: [...new Set(models.flatMap(({ warnings }) => warnings))],
  };
}

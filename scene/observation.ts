/** What was seen of one real attempt, with the noise of each sensor, and how well a rollout agrees with that. */

import { z } from 'zod';
import { INPUT_PREFIX } from '../engine/io/csv.ts';
import { quaternionAt, rotationBetween } from '../engine/math/rotation.ts';
import type { Parameter, Values } from '../engine/model.ts';
import { AXES, QUATERNION_PARTS } from '../engine/state.ts';
import { type Conditions, overTime, QUANTIFIERS, requirement } from './condition-schema.ts';
import { openDocument } from './document.ts';
import { compileEvent } from './events.ts';
import { type Field, show, suggest } from './field.ts';
import type { Observed } from './observables.ts';
import { readQuaternion } from './orientations.ts';
import { loadUnitsFor, positive, readNumber, signed } from './units.ts';
import { mapping, validate } from './validate.ts';
import { measure, quaternion, triple } from './value-schema.ts';

const ERROR_RATE = 'Give the probability that this is wrong, from 0 to below 0.5';
const EXAMPLE = 'Give what was seen, as in {mug.position.x: {value: 0.3, sd: 2 mm}}';

const reading = mapping({
  value: z.union([measure, triple, quaternion], 'Give a number, [x, y, z] or {w, x, y, z}'),
  sd: z.union([measure, triple], "Give the standard deviation of the sensor's noise"),
});
const report = mapping({
  value: z.boolean(),
  error: z.number(ERROR_RATE).min(0, ERROR_RATE).lt(0.5, ERROR_RATE),
});

const observationSchema = z
  .object({ ever: overTime, always: overTime, never: overTime }, EXAMPLE)
  .catchall(
    z.union(
      [reading, report, requirement],
      'Give a reading with its noise, {value, sd}; bounds, {above, below}; or true or false, alone or as {value, error}',
    ),
  );

type ReadingSpec = z.infer<typeof reading>;
type ReportSpec = z.infer<typeof report>;

/** By quantity or event: a reading with Gaussian noise, a yes or no that may be wrong, or a condition that was met. */
export type Observations = Readonly<Record<string, ReadingSpec | ReportSpec | Conditions[string]>>;

/** A rollout, as far as it can be observed. */
export interface Ending {
  /** Of the model's parameters. */
  readonly values: Values;
  readonly state: ArrayLike<number>;
  readonly measures: ArrayLike<number>;
  /** Whether each of its subject's events occurred. */
  readonly events: readonly boolean[];
}

/** A scene or a task, by the names that observations use. */
export interface Subject {
  readonly scene: Observed;
  readonly parameters: readonly Parameter[];
  readonly events: readonly string[];
}

/** How one rollout differs from what was seen. */
export interface Misfit {
  /** For each of the likelihood's `readings`: the rollout's value less the one seen, in standard deviations. */
  readonly residuals: readonly number[];
  /** The names of the statements that it contradicts. */
  readonly unmet: readonly string[];
  /** The probability that all of those are wrong. */
  readonly doubt: number;
  /** Of the probability density of the observations in that rollout, in SI units. */
  readonly logLikelihood: number;
}

export interface Likelihood {
  readonly readings: readonly string[];
  misfitOf(ending: Ending): Misfit;
}

const isReading = (given: Observations[string]): given is ReadingSpec => Object(given).sd !== undefined;
const isReport = (given: Observations[string]): given is ReportSpec => Object(given).error !== undefined;

/** The suffixes of the quantities that a reading is of. */
const partsOf = ({ value }: ReadingSpec): string[] =>
  typeof value === 'object' ? ('w' in value ? QUATERNION_PARTS : AXES).map((part) => `.${part}`) : [''];

/** A condition whose value is the quantity itself: at the end or, as `NAME.max` and `NAME.min`, its extreme over time. */
function conditionOn(name: string, { measures }: Observed): Conditions {
  const [, quantity, extreme] = /^(.*)\.(max|min)$/.exec(name) ?? [];
  if (!extreme || measures.some((known) => known.name === name)) return { [name]: { above: 0 } };
  return { [extreme === 'max' ? 'ever' : 'always']: { [quantity]: { above: 0 } } };
}

const statedBy = (given: Exclude<Observations[string], ReadingSpec>): Conditions[string] =>
  isReport(given) ? given.value : given;

export class ObservationSet {
  private constructor(
    private readonly entries: readonly (readonly [string, Observations[string]])[],
    readonly field: Field,
  ) {}

  /** `source` is the observations, or the path of a file of them. */
  static async open(source: Observations | string, option: Field): Promise<ObservationSet> {
    const { data, root } = await openDocument(source, 'file of observations');
    const field = typeof source === 'string' ? root : option;
    const checked = validate(observationSchema, data, field) as Observations;
    const entries = Object.entries(checked).filter(([, given]) => given !== undefined);
    if (entries.length === 0) throw field.error('this has no observation', EXAMPLE);
    await loadUnitsFor(checked);
    return new ObservationSet(entries, field);
  }

  /** Those whose values it reads, for `withMonitorsFor`. */
  conditions({ scene, events }: Omit<Subject, 'parameters'>): [Conditions, Field][] {
    const words = [...events, ...scene.measures.map(({ name }) => name), ...QUANTIFIERS];
    return this.entries
      .flatMap(([name, given]): Conditions[] => {
        // Any other quantity starts with the name of a body.
        if (!name.includes('.') && !words.some((word) => word.split('.')[0] === name))
          throw this.field.at(name).error(`there is no event or measure ${show(name)}`, suggest(name, words));
        if (name.startsWith(INPUT_PREFIX) && !events.includes(name)) {
          if (isReading(given)) return [];
          throw this.field.at(name).error('an input takes only a reading', 'Give {value, sd}');
        }
        if (!isReading(given)) return events.includes(name) ? [] : [{ [name]: statedBy(given) }];
        return partsOf(given).map((part) => conditionOn(name + part, scene));
      })
      .map((conditions) => [conditions, this.field]);
  }

  /** The sensors' errors are independent of one another. */
  likelihood(subject: Subject): Likelihood {
    const readings = this.entries.flatMap(([name, given]) =>
      isReading(given) ? this.readingOf(name, given, subject) : [],
    );
    const statements = this.entries.flatMap(([name, given]) =>
      isReading(given) ? [] : { name, ...this.statementOf(name, given, subject) },
    );
    const deviations = readings.flatMap(({ sd }) => sd);
    const logPeak = deviations.reduce((sum, sd) => sum - Math.log(sd * Math.sqrt(2 * Math.PI)), 0);
    return {
      readings: readings.flatMap(({ names }) => names),
      misfitOf(ending) {
        const residuals = readings
          .flatMap(({ errorsOf }) => errorsOf(ending))
          .map((e, i) => e / deviations[i]);
        const unmet = statements.filter(({ isMet }) => !isMet(ending));
        const ofStatements = statements.reduce(
          (sum, statement) =>
            sum + Math.log(unmet.includes(statement) ? statement.error : 1 - statement.error),
          0,
        );
        const logLikelihood = logPeak - Math.hypot(...residuals) ** 2 / 2 + ofStatements;
        const doubt = unmet.reduce((product, { error }) => product * error, 1);
        return { residuals, unmet: unmet.map(({ name }) => name), doubt, logLikelihood };
      },
    };
  }

  private quantityOf(name: string, { scene, parameters }: Subject) {
    if (!name.startsWith(INPUT_PREFIX)) {
      const [{ unit, read }] = compileEvent(name, conditionOn(name, scene), scene, this.field).conditions;
      return { unit, read: ({ state, measures }: Ending) => read(state, measures) };
    }
    const names = parameters.map((parameter) => INPUT_PREFIX + parameter.name);
    const slot = names.indexOf(name);
    if (slot < 0) throw this.field.at(name).error(`there is no input ${show(name)}`, suggest(name, names));
    return { unit: parameters[slot].quantity.unit, read: ({ values }: Ending) => values[slot] };
  }

  /** The error of an orientation is the rotation vector, about the axes of its frame, from the one seen to the rollout's. */
  private readingOf(name: string, given: ReadingSpec, subject: Subject) {
    const [{ value, sd }, field] = [given, this.field.at(name)];
    const quantities = partsOf(given).map((part) => this.quantityOf(name + part, subject));
    const valuesOf = (ending: Ending): number[] => quantities.map(({ read }) => read(ending));
    const isRotation = typeof value === 'object' && 'w' in value;
    if (!isRotation && typeof value === 'object' && name.endsWith('.orientation'))
      throw field.at('value').error('this is no quaternion', 'Give one with named parts, {w, x, y, z}');
    const names = typeof value === 'object' ? AXES.map((axis) => `${name}.${axis}`) : [name];
    if (typeof sd === 'object' && names.length === 1)
      throw field.at('sd').error('the value is one number', 'Give one deviation');
    const unit = isRotation ? 'rad' : quantities[0].unit;
    const deviations = names.map((_, i) =>
      readNumber(typeof sd === 'object' ? sd[i] : sd, positive(unit), field.at('sd')),
    );
    const common = { names, sd: deviations };
    if (isRotation) {
      const seen = readQuaternion(value, field.at('value'));
      return {
        ...common,
        errorsOf: (ending: Ending) => rotationBetween(seen, quaternionAt(valuesOf(ending), 0)),
      };
    }
    const seen = [value].flat().map((number) => readNumber(number, signed(unit), field.at('value')));
    return { ...common, errorsOf: (ending: Ending) => valuesOf(ending).map((own, i) => own - seen[i]) };
  }

  private statementOf(name: string, given: Exclude<Observations[string], ReadingSpec>, subject: Subject) {
    const [stated, error] = [statedBy(given), isReport(given) ? given.error : 0];
    const event = subject.events.indexOf(name);
    if (event < 0) {
      const { holds } = compileEvent(name, { [name]: stated }, subject.scene, this.field);
      return { error, isMet: ({ state, measures }: Ending) => holds(state, measures) };
    }
    if (typeof stated !== 'boolean') throw this.field.at(name).error('this is an event', 'Use true or false');
    return { error, isMet: ({ events }: Ending) => events[event] === stated };
  }
}

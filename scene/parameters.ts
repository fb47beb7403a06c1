import type { Assignment, Model, Parameter, Quantity, Values } from '../engine/model.ts';
import {
  axisNames,
  type Distribution,
  exact,
  readScalar,
  readVector,
  type Subject,
} from './distributions.ts';
import type { Field } from './field.ts';
import type { ScalarSpec, VectorSpec } from './value-schema.ts';

/** Where a parameter, or the first of a group such as x y z, lies among a world's values. */
export type Slot = number;

export interface PoseSlots {
  readonly position: Slot;
  readonly orientation: Slot;
}

/** Values that take the place of some parameters' own, whether those are exact, drawn or derived. */
export interface Replacement {
  /** One for each component of the distribution. */
  readonly slots: readonly Slot[];
  readonly distribution: Distribution;
}

/** Picks out the uniforms with some indices. They hold until the next call. */
function pickerOf(indices: readonly number[]): (uniforms: ArrayLike<number>) => readonly number[] {
  const picked = Array.from(indices, () => 0.5);
  return (uniforms) => {
    for (let i = 0; i < indices.length; i++) picked[i] = uniforms[indices[i]];
    return picked;
  };
}

/** Collects a scene's parameters and their distributions, and then draws them. */
export class ParameterTable {
  readonly nominal: number[] = [];
  readonly parameters: Parameter[] = [];
  /** By name. */
  readonly cameras = new Map<string, PoseSlots>();
  private readonly uncertain: { slot: Slot; distribution: Distribution }[] = [];
  private readonly derivations: { slot: Slot; compute: (values: Values) => readonly number[] }[] = [];

  add(
    names: readonly string[],
    quantities: Quantity | readonly Quantity[],
    distribution: Distribution,
    place?: Parameter['place'],
  ): Slot {
    const slot = this.parameters.length;
    this.nominal.push(...distribution.nominal);
    names.forEach((name, i) => {
      const quantity = 'unit' in quantities ? quantities : quantities[i];
      const source = distribution.varies[i] ? 'drawn' : 'exact';
      const irregular = distribution.varies[i] ? distribution.irregular : undefined;
      this.parameters.push({
        name,
        quantity,
        source,
        sd: distribution.sd?.[i] || undefined,
        irregular,
        place,
      });
    });
    if (distribution.variates.length > 0) this.uncertain.push({ slot, distribution });
    return slot;
  }

  scalar(spec: ScalarSpec | undefined, subject: Subject, fallback = Number.NaN): Slot {
    return this.add(
      [subject.name],
      subject.quantity,
      spec === undefined ? exact([fallback]) : readScalar(spec, subject),
      subject.field.keys,
    );
  }

  vector(spec: VectorSpec | undefined, subject: Subject, fallback: readonly number[]): Slot {
    const distribution = spec === undefined ? exact(fallback) : readVector(spec, subject, fallback);
    return this.add(axisNames(subject.name), subject.quantity, distribution, subject.field.keys);
  }

  slotOf(name: string): Slot {
    return this.parameters.findIndex((parameter) => parameter.name === name);
  }

  /** Marks two parameters as alternatives, as mass and density are: giving one unsets the other. */
  makeAlternatives(a: Slot, b: Slot): void {
    this.parameters[a] = { ...this.parameters[a], displaces: b };
    this.parameters[b] = { ...this.parameters[b], displaces: a };
  }

  /** Makes the parameters from `slot` on functions of each world's other values, unless the caller gives them. */
  derive(slot: Slot, compute: (values: Values) => readonly number[]): void {
    this.derivations.push({ slot, compute });
    for (let i = slot, end = slot + compute(this.nominal).length; i < end; i++)
      if (this.parameters[i].source === 'exact')
        this.parameters[i] = { ...this.parameters[i], source: 'derived' };
  }

  /**
   * Wraps a reader of the parameters that `declare` adds, so that worlds in which they are all nominal
   * share one result, as do successive worlds in which they are equal, such as those of one candidate.
   * Allocation is most of the cost of drawing a world.
   */
  shareNominal<Result>(declare: () => (values: Values) => Result): (values: Values) => Result {
    const { nominal } = this;
    const first = nominal.length;
    const read = declare();
    const end = nominal.length;
    const shared = read(nominal);
    const lastValues = Float64Array.from(nominal.slice(first, end));
    let last = shared;
    return (values) => {
      let slot = first;
      while (slot < end && Object.is(values[slot], nominal[slot])) slot++;
      if (slot === end) return shared;
      for (slot = first; slot < end && Object.is(values[slot], lastValues[slot - first]); ) slot++;
      if (slot === end) return last;
      last = read(values);
      for (; slot < end; slot++) lastValues[slot - first] = values[slot];
      return last;
    };
  }

  /** Of `replacements` for the same parameter, the last holds. */
  finish(
    replacements: readonly Replacement[] = [],
  ): Pick<Model, 'parameters' | 'variates' | 'nominal' | 'draw'> {
    const parameters = this.parameters.slice();
    const replaced = new Set<Slot>();
    for (const { slots, distribution } of replacements)
      for (const [i, slot] of slots.entries()) {
        const { name, quantity, displaces } = parameters[slot];
        const source = distribution.varies[i] ? 'drawn' : 'exact';
        parameters[slot] = { name, quantity, source, displaces, irregular: distribution.irregular };
        replaced.add(slot);
        if (displaces === undefined) continue;
        parameters[displaces] = {
          ...parameters[displaces],
          source: 'exact',
          sd: undefined,
          irregular: undefined,
        };
        replaced.add(displaces);
      }
    const uncertain = this.uncertain.filter(({ slot, distribution }) =>
      distribution.varies.some((varies, i) => varies && !replaced.has(slot + i)),
    );
    const variates = [
      ...new Set([...uncertain, ...replacements].flatMap(({ distribution }) => distribution.variates)),
    ].sort();
    const indexOf = new Map(variates.map((name, index) => [name, index]));
    const withPicker = <Entry extends { readonly distribution: Distribution }>(entry: Entry) => ({
      ...entry,
      pick: pickerOf(entry.distribution.variates.map((name) => indexOf.get(name) ?? 0)),
    });
    const [draws, replacing] = [uncertain.map(withPicker), replacements.map(withPicker)];
    const derivations = this.derivations.slice();

    function write(values: number[], slot: Slot, group: readonly number[]): void {
      for (let i = 0; i < group.length; i++) values[slot + i] = group[i];
    }

    function assign(values: number[], assignments: readonly Assignment[]): void {
      for (const given of assignments)
        given.parameters.forEach((slot, i) => {
          const { displaces } = parameters[slot];
          values[slot] = given.values[i];
          if (displaces !== undefined) values[displaces] = Number.NaN;
        });
    }

    /** Assigned values feed the derivations, and also override their results. */
    function complete(values: number[], assignments: readonly Assignment[]): Values {
      assign(values, assignments);
      for (const { slot, compute } of derivations) {
        write(values, slot, compute(values));
        assign(values, assignments);
      }
      return values;
    }

    const draw: Model['draw'] = (uniforms, given, factors) => {
      const values = this.nominal.slice();
      for (const { slot, distribution, pick } of draws)
        write(
          values,
          slot,
          distribution.draw(pick(uniforms), factors?.slice(slot, slot + distribution.nominal.length)),
        );
      const assignments: Assignment[] = [];
      for (const { slots, distribution, pick } of replacing)
        assignments.push({ parameters: slots, values: distribution.draw(pick(uniforms)) });
      if (given) assignments.push(given);
      return complete(values, assignments);
    };
    const centres = replacements.map(({ slots, distribution }) => ({
      parameters: slots,
      values: distribution.nominal,
    }));
    return { parameters, variates, nominal: complete(this.nominal.slice(), centres), draw };
  }
}

/** For a message, as in "mug.position has a mixture". */
export const describeIrregular = ({ name, irregular }: Parameter): string =>
  `${name.replace(/\.[wxyz]$/, '')} has ${irregular?.form}`;

/** For what works from means, covariances or differences about the median. `user` names it, and `field` is what asked for it. */
export function refuseIrregular(
  parameters: readonly Parameter[],
  user: string,
  field: Field,
  remedy: string,
): void {
  const parameter = parameters.find(({ irregular }) => irregular);
  if (parameter) throw field.error(`${describeIrregular(parameter)}, which ${user} cannot take`, remedy);
}

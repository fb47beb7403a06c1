import type { Model, Parameter, Quantity, Values } from '../engine/model.ts';
import {
  axisNames,
  type Distribution,
  exact,
  readScalar,
  readVector,
  type Subject,
} from './distributions.ts';
import type { ScalarSpec, VectorSpec } from './value-schema.ts';

/** Where a parameter, or the first of a group such as x y z, lies among a world's values. */
export type Slot = number;

/** Collects a scene's parameters and their distributions, and then draws them. */
export class ParameterTable {
  readonly nominal: number[] = [];
  private readonly parameters: Parameter[] = [];
  private readonly uncertain: { slot: Slot; distribution: Distribution }[] = [];
  private readonly derivations: { slot: Slot; compute: (values: Values) => readonly number[] }[] = [];

  add(
    names: readonly string[],
    quantity: Quantity,
    distribution: Distribution,
    place?: Parameter['place'],
  ): Slot {
    const slot = this.parameters.length;
    this.nominal.push(...distribution.nominal);
    names.forEach((name, i) => {
      const source = distribution.varies[i] ? 'drawn' : 'exact';
      this.parameters.push({ name, quantity, source, sd: distribution.sd?.[i] || undefined, place });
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
    let last = { values: nominal.slice(first, end), result: shared };
    function matches(values: Values, others: Values, offset: number): boolean {
      for (let slot = first; slot < end; slot++)
        if (!Object.is(values[slot], others[slot - offset])) return false;
      return true;
    }
    return (values) => {
      if (matches(values, nominal, 0)) return shared;
      if (!matches(values, last.values, first))
        last = { values: values.slice(first, end), result: read(values) };
      return last.result;
    };
  }

  finish(): Pick<Model, 'parameters' | 'variates' | 'nominal' | 'draw'> {
    const { parameters, nominal, derivations } = this;
    const variates = [...new Set(this.uncertain.flatMap(({ distribution }) => distribution.variates))].sort();
    const indexOf = new Map(variates.map((name, index) => [name, index]));
    const draws = this.uncertain.map(({ slot, distribution }) => ({
      slot,
      distribution,
      indices: distribution.variates.map((name) => indexOf.get(name) ?? 0),
    }));

    const draw: Model['draw'] = (uniforms, given, factors) => {
      const values = nominal.slice();
      const write = (slot: Slot, group: readonly number[]) => {
        for (let i = 0; i < group.length; i++) values[slot + i] = group[i];
      };
      const assign = () =>
        given?.parameters.forEach((slot, i) => {
          const { displaces } = parameters[slot];
          values[slot] = given.values[i];
          if (displaces !== undefined) values[displaces] = Number.NaN;
        });
      for (const { slot, distribution, indices } of draws) {
        const own = indices.map((index) => uniforms[index]);
        write(slot, distribution.draw(own, factors?.slice(slot, slot + distribution.nominal.length)));
      }
      // Given values feed the derivations, and also override their results.
      assign();
      for (const { slot, compute } of derivations) write(slot, compute(values));
      if (derivations.length > 0) assign();
      return values;
    };
    return { parameters, variates, nominal, draw };
  }
}

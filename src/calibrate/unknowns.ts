/** The search space of a calibration. Its origin is the scene's present distributions. */

import { normalCdf } from '../../engine/math/normal.ts';
import type { Model, Parameter } from '../../engine/model.ts';
import { readScalar } from '../../scene/distributions.ts';
import { Field } from '../../scene/field.ts';
import { withValue } from '../../scene/inline-files.ts';
import type { Scene } from '../../scene/schema.ts';
import type { ScalarSpec } from '../../scene/value-schema.ts';

export interface FittedNormal {
  readonly parameter: number;
  readonly mean: number;
  readonly sd: number;
}

/**
 * A mean is shifted in units of its present deviation, and a deviation is scaled by the exponential of its coordinate.
 */
interface Unknown extends FittedNormal {
  /** Indices into a point. The error of a measured start has no shift. */
  readonly shift: number | undefined;
  readonly spread: number;
}

/** Identifies the field of the scene that a parameter comes from. The axes of a vector share one. */
const placeOf = ({ place = [] }: Parameter): string => JSON.stringify(place);

export class Unknowns {
  private constructor(
    private readonly model: Model,
    private readonly unknowns: readonly Unknown[],
    readonly size: number,
  ) {}

  /** `isMeasured` says whether the recordings give a parameter's value at their starts. */
  static of(model: Model, isMeasured: (name: string) => boolean): Unknowns {
    const { parameters, variates, draw } = model;
    const spreads = new Map<string, number>();
    let size = 0;
    const unknowns = parameters.flatMap((own, parameter): Unknown[] => {
      if (own.source !== 'drawn' || !own.place || !variates.includes(own.name)) return [];
      const at = (z: number): number =>
        draw(variates.map((name) => normalCdf(name === own.name ? z : 0)))[parameter];
      const spread = spreads.get(placeOf(own)) ?? size++;
      spreads.set(placeOf(own), spread);
      return [
        {
          parameter,
          mean: at(0),
          sd: Math.abs(at(1) - at(-1)) / 2,
          spread,
          shift: isMeasured(own.name) ? undefined : size++,
        },
      ];
    });
    return new Unknowns(model, unknowns, size);
  }

  /** The indices into a point that shift a mean. */
  get shifts(): number[] {
    return this.unknowns.flatMap(({ shift }) => shift ?? []);
  }

  /** The same space, with its origin moved to `point`. */
  at(point: readonly number[]): Unknowns {
    const moved = this.unknowns.map((unknown) => {
      const { parameter, mean, sd, shift, spread } = unknown;
      const { min, max } = this.model.parameters[parameter].quantity;
      const shifted = shift === undefined ? mean : mean + sd * point[shift];
      return { ...unknown, mean: Math.min(Math.max(shifted, min), max), sd: sd * Math.exp(point[spread]) };
    });
    return new Unknowns(this.model, moved, this.size);
  }

  /** Like `at`, but a guess that was far off was overconfident too, so its deviation grows to a quarter of the move. */
  restartedAt(point: readonly number[]): Unknowns {
    const widened = [...point];
    for (const { shift, spread } of this.unknowns)
      if (shift !== undefined)
        widened[spread] = Math.max(widened[spread], Math.log(Math.abs(point[shift]) / 4));
    return this.at(widened);
  }

  /** `widening` is a factor on every deviation. */
  normals(widening = 1): FittedNormal[] {
    return this.unknowns.map(({ parameter, mean, sd }) => ({ parameter, mean, sd: sd * widening }));
  }
}

/** Draws from a fitted normal with a world's uniforms. It is truncated to the parameter's range, as in a scene. */
export function samplerOf(
  { parameters, variates }: Model,
  { parameter, mean, sd }: FittedNormal,
): (uniforms: readonly number[]) => number {
  const { name, quantity } = parameters[parameter];
  const { draw } = readScalar({ mean, sd }, { name, quantity, field: Field.root() });
  const variate = variates.indexOf(name);
  return (uniforms) => draw([uniforms[variate]])[0];
}

const rounded = (value: number): number => Number(value.toPrecision(5));

/** The scene with these distributions in place of its own. */
export function sceneWith(
  scene: Scene,
  { parameters, nominal }: Model,
  normals: readonly FittedNormal[],
): Scene {
  function specOf(parameter: number): ScalarSpec {
    const normal = normals.find((own) => own.parameter === parameter);
    return normal ? { mean: rounded(normal.mean), sd: rounded(normal.sd) } : nominal[parameter];
  }
  return normals.reduce((sofar: unknown, { parameter }) => {
    const own = parameters[parameter];
    const axes = [...parameters.keys()].filter((other) => placeOf(parameters[other]) === placeOf(own));
    const { place = [] } = own;
    const kept =
      place.at(-1) === 'centerOfMass'
        ? withValue(sofar, place.with(-1, 'centerOfMassSpread'), undefined)
        : sofar;
    return withValue(kept, place, axes.length > 1 ? axes.map(specOf) : specOf(parameter));
  }, scene) as Scene;
}

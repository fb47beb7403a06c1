/** A model's uncertain inputs as people think of them: in millimetres, and with orientations as turns in degrees. */

import { normalizeQuaternion, rotationBetween } from '../../engine/math/rotation.ts';
import type { Parameter } from '../../engine/model.ts';
import { AXES } from '../../engine/state.ts';
import { benchUnitOf, DEGREES } from './format.ts';

type ByName = Readonly<Record<string, number>>;

export interface ShownInput {
  readonly name: string;
  readonly unit: string;
  /** From the inputs of a sample. */
  read(inputs: ByName): number;
}

const QUATERNION_PART = /^(.*\.orientation)\.([wxyz])$/;

/** An orientation becomes the rotation vector from that in `usual`, which has a value for each parameter. */
export function shownInputsOf(parameters: readonly Parameter[], usual: readonly number[]): ShownInput[] {
  const usually: ByName = Object.fromEntries(parameters.map(({ name }, slot) => [name, usual[slot]]));
  const owners = new Set<string>();

  function turnsOf(owner: string): ShownInput[] {
    if (owners.has(owner)) return [];
    owners.add(owner);
    function orientationIn(inputs: ByName) {
      const [w, x, y, z] = [...'wxyz'].map(
        (part) => inputs[`${owner}.${part}`] ?? usually[`${owner}.${part}`],
      );
      return normalizeQuaternion({ w, x, y, z });
    }
    const mean = orientationIn(usually);
    return AXES.map((letter, axis) => ({
      name: `${owner} about ${letter}`,
      unit: '°',
      read: (inputs) => DEGREES * rotationBetween(mean, orientationIn(inputs))[axis],
    }));
  }

  return parameters.flatMap(({ name, quantity, source }) => {
    if (source === 'exact') return [];
    const [, owner] = QUATERNION_PART.exec(name) ?? [];
    if (owner !== undefined) return turnsOf(owner);
    const [unit, factor] = benchUnitOf(quantity.unit);
    return { name, unit, read: (inputs: ByName) => factor * inputs[name] };
  });
}

/** A smaller range, against the size of the values or of the unit, is the rounding of single precision. */
const ROUNDING = 1e-6;

export const exceedsRounding = (min: number, max: number): boolean =>
  max - min > ROUNDING * Math.max(1, Math.abs(min), Math.abs(max));

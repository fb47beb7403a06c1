/** The states of many worlds as typed arrays, under the names that a `Sample` has. */

import type { Model } from '../../engine/model.ts';
import { STATE_OFFSETS } from '../../engine/state.ts';
import { STATE_SIZE } from '../../engine/world.ts';
import type { Shaped } from '../../scene/typed-arrays.ts';
import { zeros } from './arrays.ts';

/** The last dimension is x, y, z, or for the orientation w, x, y, z. */
export type BodyArrays = Readonly<Record<keyof typeof STATE_OFFSETS, Shaped>>;

export interface StateArrays<Body = BodyArrays> {
  readonly bodies: Readonly<Record<string, Body>>;
  /** Such as `hinge.travel` and `hinge.rate`. */
  readonly measures: Readonly<Record<string, Shaped>>;
}

/** The bodies and the measures that summaries list, by name. */
export const listedNames = ({ bodies, unlisted, measures }: Model) => ({
  bodies: bodies.slice(0, bodies.length - unlisted).map(({ name }) => name),
  measures: measures.flatMap(({ name, isUnlisted }) => (isUnlisted ? [] : [name])),
});

/** Where the numbers of an array come from, in a world's state or its measures. */
interface Source {
  readonly array: Float64Array;
  readonly start: number;
  readonly width: number;
}

function copyRow(sources: readonly Source[], from: ArrayLike<number>, row: number): void {
  for (const { array, start, width } of sources)
    for (let i = 0; i < width; i++) array[row * width + i] = from[start + i];
}

export class StateCollector {
  readonly arrays: StateArrays;
  private readonly ofState: Source[] = [];
  private readonly ofMeasures: Source[] = [];

  /** `shape` is that of the worlds. */
  constructor(model: Model, shape: readonly number[], names = listedNames(model)) {
    const bodyArrays = (name: string): BodyArrays => {
      const body = model.bodies.findIndex((other) => other.name === name);
      const arrayOf = (quantity: keyof BodyArrays, width: number): Shaped => {
        const array = zeros(...shape, width);
        this.ofState.push({ array, start: body * STATE_SIZE + STATE_OFFSETS[quantity], width });
        return array;
      };
      return {
        position: arrayOf('position', 3),
        orientation: arrayOf('orientation', 4),
        velocity: arrayOf('velocity', 3),
        angularVelocity: arrayOf('angularVelocity', 3),
      };
    };
    const measureArray = (name: string): Shaped => {
      const array = zeros(...shape);
      this.ofMeasures.push({
        array,
        start: model.measures.findIndex((other) => other.name === name),
        width: 1,
      });
      return array;
    };
    this.arrays = {
      bodies: Object.fromEntries(names.bodies.map((name) => [name, bodyArrays(name)])),
      measures: Object.fromEntries(names.measures.map((name) => [name, measureArray(name)])),
    };
  }

  /** `row` counts through the worlds in row-major order. */
  set(row: number, state: ArrayLike<number>, measures: ArrayLike<number> = []): void {
    copyRow(this.ofState, state, row);
    copyRow(this.ofMeasures, measures, row);
  }
}

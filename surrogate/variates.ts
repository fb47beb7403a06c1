/**
 * How each of a scene's variates moves its parameters, and the inputs linearised about their mean.
 *
 * A variate moves the parameters along a curve, which is straight except for rotations. Its moments are those of the
 * distance along that curve. Values always come from `model.draw`, so derived parameters stay consistent.
 */

import { normalCdf } from '../engine/math/normal.ts';
import { quaternionAt, rotationBetween } from '../engine/math/rotation.ts';
import { dot, normalize } from '../engine/math/vector.ts';
import { memoized } from '../engine/memo.ts';
import type { Model, Values } from '../engine/model.ts';
import type { World } from '../engine/world.ts';
import { Field } from '../scene/field.ts';
import { refuseIrregular } from '../scene/parameters.ts';

export interface Variate {
  /** By the name of each parameter that it moves: how far one standard deviation does. */
  readonly shifts: ReadonlyMap<string, number>;
  /** The standard deviation of the turn that it makes, in radians; zero if it makes none. */
  readonly rotationSd: number;
  /** Whether they move in proportion to its standard normal. */
  readonly isNormal: boolean;
  /** The standard normal at which its parameters have their mean. */
  readonly z: number;
  /** For any smooth f, (f(z + `STEP`) − f(z − `STEP`)) × `gain` is its response to one standard deviation. */
  readonly gain: number;
  /**
   * How many standard deviations some drawn values are from the mean. Absent where the standard normal says that
   * already, or where other variates move the same parameter.
   */
  readonly score?: ((values: Values) => number) | undefined;
}

/** Of central differences, in standard normal units. They are exact in whatever is linear in the parameters. */
export const STEP = 2 ** -8;

/** The trapezoidal rule, which under a Gaussian weight converges faster than any power of the spacing. */
const NODES = Array.from({ length: 57 }, (_, i) => (i - 28) / 4);
const WEIGHTS = NODES.map((z) => Math.exp(-(z * z) / 2) / (4 * Math.sqrt(2 * Math.PI)));

/** A variate that is linear to this relative error, out to so many standard deviations, is taken to be normal. */
const [LINEARITY_TOLERANCE, TESTED_SIGMAS] = [1e-6, 5];

/** How far the parameters have moved from the median, when a variate's standard normal is z. */
type Curve = (z: number) => number;

function momentsOf(curve: Curve, slope: number): { mean: number; sd: number; isNormal: boolean } {
  const isLinear = (z: number) => Math.abs(curve(z) - z * slope) <= LINEARITY_TOLERANCE * Math.abs(slope);
  if (isLinear(TESTED_SIGMAS) && isLinear(-TESTED_SIGMAS))
    return { mean: 0, sd: Math.abs(slope), isNormal: true };
  const points = NODES.map(curve);
  const mean = points.reduce((sum, x, i) => sum + WEIGHTS[i] * x, 0);
  const variance = points.reduce((sum, x, i) => sum + WEIGHTS[i] * (x - mean) ** 2, 0);
  return { mean, sd: Math.sqrt(variance), isNormal: false };
}

const differenceAt = (curve: Curve, z: number): number => curve(z + STEP) - curve(z - STEP);

/** The z at which the curve reaches `target`, by Newton's method with a step limit for long tails. */
function inverseOf(curve: Curve, target: number): number {
  let z = 0;
  for (let step = target, tries = 0; Math.abs(step) > 0 && tries < 32; tries++) {
    step = (2 * STEP * (target - curve(z))) / differenceAt(curve, z);
    if (!(Math.abs(step) > 1e-10)) break;
    z += Math.max(-0.5, Math.min(0.5, step));
  }
  return z;
}

/** The values with one variate's standard normal at z, and the others at `uniforms`. */
export const drawAlong = (model: Model, uniforms: readonly number[], variate: number, z: number): Values =>
  model.draw(uniforms.with(variate, normalCdf(z)));

/** The fields of a scene that parameters belong to, each once: `mug.position` for `mug.position.x`. */
export const fieldsOf = (parameters: readonly string[]): string[] => [
  ...new Set(parameters.map((name) => name.replace(/\.[wxyz]$/, ''))),
];

export const isOrientation = (parameter: string): boolean => /\.orientation\.[wxyz]$/.test(parameter);

/** The angle turned, about the axis that the variate starts with. `slot` holds any part of the quaternion. */
function angleAlong({ parameters }: Model, slot: number, center: Values, near: Values) {
  const start = slot - 'wxyz'.indexOf(parameters[slot].name.slice(-1));
  const rotationTo = (values: Values) =>
    rotationBetween(quaternionAt(center, start), quaternionAt(values, start));
  const axis = normalize(rotationTo(near));
  return (values: Values): number => dot(rotationTo(values), axis);
}

function analyseVariates(model: Model): Variate[] {
  refuseIrregular(
    model.parameters,
    'a surrogate',
    Field.root().at('options.method'),
    'Use galton run with the method sample',
  );
  const medians = model.variates.map(() => 0.5);
  const center = model.draw(medians);
  const nearby = medians.map((_, variate) => drawAlong(model, medians, variate, STEP));
  const moves = (near: Values, slot: number): boolean => Math.abs(near[slot] - center[slot]) > 0;

  return nearby.map((near, variate): Variate => {
    const moved: number[] = [];
    for (let slot = 0; slot < center.length; slot++) if (moves(near, slot)) moved.push(slot);
    if (moved.length === 0) return { shifts: new Map(), rotationSd: 0, isNormal: true, z: 0, gain: 0 };

    const changeOf = (slot: number) => near[slot] - center[slot];
    const dominant = moved.reduce((best, slot) =>
      Math.abs(changeOf(slot)) > Math.abs(changeOf(best)) ? slot : best,
    );
    const orientationSlot = moved.find((slot) => isOrientation(model.parameters[slot].name));
    const distanceAlong =
      orientationSlot === undefined
        ? (values: Values) => Math.sign(changeOf(dominant)) * (values[dominant] - center[dominant])
        : angleAlong(model, orientationSlot, center, near);
    const curve: Curve = (z) => distanceAlong(drawAlong(model, medians, variate, z));
    const slope = distanceAlong(near) / STEP;
    const { mean, sd, isNormal } = momentsOf(curve, slope);
    const shifts = new Map(
      moved.map((slot) => [model.parameters[slot].name, (changeOf(slot) * sd) / distanceAlong(near)]),
    );
    const rotationSd = orientationSlot === undefined ? 0 : sd;
    if (isNormal || rotationSd > 0)
      return { shifts, rotationSd, isNormal, z: 0, gain: sd / (2 * distanceAlong(near)) };

    const z = inverseOf(curve, mean);
    const isAlone = nearby.every((other) => other === near || !moves(other, dominant));
    const score = isAlone ? (values: Values) => (distanceAlong(values) - mean) / sd : undefined;
    return { shifts, rotationSd, isNormal, z, gain: sd / Math.abs(differenceAt(curve, z)), score };
  });
}

/** In the order of `model.variates`. */
export const variatesOf = memoized((model: Model): readonly Variate[] => analyseVariates(model));

export interface InputDirection {
  /** The names of the parameters that the variate moves. */
  readonly parameters: readonly string[];
  /** The standard deviation of the turn that it makes, in radians; zero if it makes none. */
  readonly rotationSd: number;
  /** For any smooth f, (f(ahead) − f(behind)) × `gain` is its response to one standard deviation. */
  readonly ahead: World;
  readonly behind: World;
  readonly gain: number;
}

export interface LinearInputs {
  /** Every parameter at its mean, and every orientation at its centre. */
  readonly mean: World;
  /** In the order of `model.variates`. */
  readonly directions: readonly InputDirection[];
}

export const linearInputs = memoized((model: Model): LinearInputs => {
  const variates = variatesOf(model);
  const means = variates.map(({ z }) => normalCdf(z));
  const directions = variates.map(({ shifts, rotationSd, z, gain }, variate) => ({
    parameters: [...shifts.keys()],
    rotationSd,
    ahead: model.world(drawAlong(model, means, variate, z + STEP)),
    behind: model.world(drawAlong(model, means, variate, z - STEP)),
    gain,
  }));
  return { mean: model.world(model.draw(means)), directions };
});

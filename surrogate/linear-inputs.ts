/**
 * A scene's inputs as a mean world and, for each variate, a direction as long as one standard deviation.
 *
 * A variate moves the parameters along a curve, which is straight but for rotations. Its moments are those of the
 * distance along that curve. Worlds are always taken from `model.draw`, so derived parameters stay consistent.
 */
import { normalCdf } from '../src/math/normal.ts';
import { quaternionAt, rotationBetween } from '../src/math/rotation.ts';
import { dot, normalize } from '../src/math/vector.ts';
import type { Model, Values } from '../src/model.ts';
import type { World } from '../src/world.ts';

export interface InputDirection {
  /** The names of the parameters that the variate moves. */
  readonly parameters: readonly string[];
  /** The standard deviation of the turn that it makes, in radians; zero if it makes none. */
  readonly turn: number;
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

/** Of central differences, in standard normal units. They are exact in whatever is linear in the parameters. */
const STEP = 2 ** -8;

/** The trapezoidal rule, which under a Gaussian weight converges faster than any power of the spacing. */
const NODES = Array.from({ length: 57 }, (_, i) => (i - 28) / 4);
const WEIGHTS = NODES.map((z) => Math.exp(-(z * z) / 2) / (4 * Math.sqrt(2 * Math.PI)));

/** A law that is straight to this share, out to so many standard deviations, is taken to be normal. */
const [STRAIGHT, FAR] = [1e-6, 5];

/** How far the parameters have moved from the median, when a variate's standard normal is z. */
type Curve = (z: number) => number;

function momentsOf(curve: Curve): { mean: number; sd: number } {
  const slope = curve(1);
  const isStraight = (z: number) => Math.abs(curve(z) - z * slope) <= STRAIGHT * Math.abs(slope);
  if (isStraight(FAR) && isStraight(-FAR)) return { mean: 0, sd: Math.abs(slope) };
  const points = NODES.map(curve);
  const mean = points.reduce((sum, x, i) => sum + WEIGHTS[i] * x, 0);
  return { mean, sd: Math.sqrt(points.reduce((sum, x, i) => sum + WEIGHTS[i] * (x - mean) ** 2, 0)) };
}

const riseAt = (curve: Curve, z: number): number => curve(z + STEP) - curve(z - STEP);

/** Newton's method, held back so that a long tail cannot throw it off. */
function whereReached(curve: Curve, target: number): number {
  let z = 0;
  for (let step = target, tries = 0; Math.abs(step) > 0 && tries < 32; tries++) {
    step = (2 * STEP * (target - curve(z))) / riseAt(curve, z);
    if (!(Math.abs(step) > 1e-10)) break;
    z += Math.max(-0.5, Math.min(0.5, step));
  }
  return z;
}

/** The values with one variate's standard normal at z, and the others at `uniforms`. */
export const drawAlong = (model: Model, uniforms: readonly number[], variate: number, z: number): Values =>
  model.draw(uniforms.with(variate, normalCdf(z)));

function studyVariate(model: Model, medians: readonly number[], center: Values, variate: number) {
  const valuesAt = (z: number): Values => drawAlong(model, medians, variate, z);
  const near = valuesAt(STEP);
  const moved: number[] = [];
  for (let slot = 0; slot < center.length; slot++)
    if (Math.abs(near[slot] - center[slot]) > 0) moved.push(slot);
  const parameters = moved.map((slot) => model.parameters[slot].name);
  if (moved.length === 0) return { parameters, turn: 0, z: 0, gain: 0 };

  const part = parameters.findIndex(isOrientation);
  let curve: Curve;
  if (part < 0) {
    const pace = (slot: number) => Math.abs(near[slot] - center[slot]);
    const lead = moved.reduce((best, slot) => (pace(slot) > pace(best) ? slot : best));
    curve = (z) => valuesAt(z)[lead] - center[lead];
  } else {
    const start = moved[part] - 'wxyz'.indexOf(parameters[part].slice(-1));
    const turnTo = (values: Values) =>
      rotationBetween(quaternionAt(center, start), quaternionAt(values, start));
    const axis = normalize(turnTo(near));
    curve = (z) => dot(turnTo(valuesAt(z)), axis);
  }
  const { mean, sd } = momentsOf(curve);
  const z = part < 0 ? whereReached(curve, mean) : 0;
  return { parameters, turn: part < 0 ? 0 : sd, z, gain: sd / Math.abs(riseAt(curve, z)) };
}

const known = new WeakMap<Model, LinearInputs>();

export function linearInputs(model: Model): LinearInputs {
  const remembered = known.get(model);
  if (remembered) return remembered;

  const medians = model.variates.map(() => 0.5);
  const center = model.draw(medians);
  const studies = medians.map((_, variate) => studyVariate(model, medians, center, variate));
  const means = studies.map(({ z }) => normalCdf(z));
  const directions = studies.map(({ parameters, turn, z, gain }, variate) => ({
    parameters,
    turn,
    ahead: model.world(drawAlong(model, means, variate, z + STEP)),
    behind: model.world(drawAlong(model, means, variate, z - STEP)),
    gain,
  }));
  const inputs = { mean: model.world(model.draw(means)), directions };
  known.set(model, inputs);
  return inputs;
}

/** The fields of a scene that parameters belong to, each once: `mug.position` for `mug.position.x`. */
export const fieldsOf = (parameters: readonly string[]): string[] => [
  ...new Set(parameters.map((name) => name.replace(/\.[wxyz]$/, ''))),
];

export const isOrientation = (parameter: string): boolean => /\.orientation\.[wxyz]$/.test(parameter);

/** The parameters of one body, and how a world's body is built from their values. */

import { add, scaleMatrix, subtract, times, type Vector, vectorAt, ZERO } from '../engine/math/vector.ts';
import type { Quantity, Values } from '../engine/model.ts';
import type { BodyTopology, WorldBody } from '../engine/world.ts';
import { drawnShape } from '../spherepack/collision/build.ts';
import { shapeWithVolume } from './clouds/volumes.ts';
import { exact, type Owner, type Subject } from './distributions.ts';
import { type Field, show, suggest } from './field.ts';
import { massDistributionOf, ratio, stretchInertia } from './mass.ts';
import { readInertia } from './matrices.ts';
import type { ParameterTable } from './parameters.ts';
import { declarePlacement, type Placed, poseAt } from './placement.ts';
import { withPriors } from './priors.ts';
import type { SceneBody } from './schema.ts';
import { declareDimensions, type LoadedShape } from './shapes.ts';
import { FRACTION, nonNegative, positive, readNumber, signed } from './units.ts';
import type { Measure } from './value-schema.ts';

export const DEFAULT_DENSITY = 1000;
const UNSTATED: Vector = [Number.NaN, Number.NaN, Number.NaN];

export const stated = (value: number): number | undefined => (Number.isNaN(value) ? undefined : value);

const subjectOf = (
  body: { name: string },
  key: keyof SceneBody,
  quantity: Quantity,
  field: Field,
): Subject => ({
  name: `${body.name}.${key}`,
  quantity,
  field: field.at(key),
});

function checkOrder(times: readonly number[], what: string, field: Field): void {
  const early = times.findIndex((time, i) => i > 0 && time <= times[i - 1]);
  if (early > 0)
    throw field
      .at(early)
      .at('time')
      .error(
        `${times[early]} s is not after ${times[early - 1]} s`,
        `List the ${what} in order of time, with no time twice`,
      );
}

/** The times of a list's entries, which must increase. `what` names the entries. */
export function readTimes(entries: readonly { time: Measure }[], what: string, field: Field): number[] {
  const times = entries.map(({ time }, i) => readNumber(time, signed('s'), field.at(i).at('time')));
  checkOrder(times, what, field);
  return times;
}

/** Makes parameters of a list's times, such as `pusher.keyframes[1].time`, so that worlds can be given other ones. */
export function declareTimes(
  table: ParameterTable,
  times: readonly number[],
  what: string,
  { name, field }: Owner,
): (values: Values) => readonly number[] {
  return table.shareNominal(() => {
    const names = times.map((_, i) => `${name}[${i}].time`);
    const first = table.add(names, signed('s'), exact(times));
    return (values) => {
      const own = values.slice(first, first + times.length);
      checkOrder(own, what, field);
      return own;
    };
  });
}

export function readMotion(
  { shape, motion }: SceneBody,
  field: Field,
): Pick<BodyTopology, 'motion' | 'keyframeTimes'> {
  if (shape.type === 'plane') {
    if (motion === undefined || motion === 'fixed') return { motion: 'fixed', keyframeTimes: [] };
    throw field.at('motion').error('a plane is always fixed', 'Remove motion, or use a box');
  }
  if (typeof motion !== 'object') return { motion: motion ?? 'free', keyframeTimes: [] };
  const keyframeTimes = readTimes(motion.keyframes, 'keyframes', field.at('motion').at('keyframes'));
  return { motion: 'keyframed', keyframeTimes };
}

type MassProperties = Pick<WorldBody, 'mass' | 'centerOfMass' | 'inertia' | 'stretch' | 'alternative'>;

/** Which of a cloud's shapes a world has: the one nearest to its parameter `volume`. Other shapes have no such choice. */
function declareAlternative(table: ParameterTable, { name }: SceneBody, { shape }: LoadedShape) {
  if (shape.type !== 'mesh' || !shape.cloud) return () => undefined;
  const { cloud } = shape;
  const volumes = cloud.solids.map(({ volume }) => volume);
  const slot = table.add([`${name}.volume`], positive('m^3'), {
    nominal: [shape.solid.volume],
    varies: [volumes.length > 1],
    variates: volumes.length > 1 ? [`${name}.volume`] : [],
    irregular: { form: "a choice among a cloud's shapes", leastWeight: 1 / volumes.length },
    draw: ([uniform]) => [volumes[Math.min(volumes.length - 1, Math.floor(uniform * volumes.length))]],
  });
  return (values: Values): number => shapeWithVolume(cloud, values[slot]);
}

/** A stated centre of mass and inertia are those of the nominal body, and follow each world's size and mass. */
function declareMass(table: ParameterTable, body: SceneBody, loaded: LoadedShape, field: Field) {
  const dimensionsAt = declareDimensions(table, body, field);
  const alternativeAt = declareAlternative(table, body, loaded);
  const massSlot = table.scalar(body.mass, subjectOf(body, 'mass', positive('kg'), field));
  const densitySlot = table.scalar(
    body.density,
    subjectOf(body, 'density', positive('kg/m^3'), field),
    loaded.material?.density ?? DEFAULT_DENSITY,
  );
  table.makeAlternatives(massSlot, densitySlot);
  const massAt = (values: Values, volume: number) => stated(values[massSlot]) ?? values[densitySlot] * volume;

  const nominalDimensions = dimensionsAt(table.nominal);
  const nominal = massDistributionOf(loaded, ratio(nominalDimensions, loaded.dimensions));
  const nominalMass = massAt(table.nominal, nominal.volume);
  const inertia = body.inertia && readInertia(body.inertia, field.at('inertia'));
  const centerSlot = table.vector(
    body.centerOfMass,
    subjectOf(body, 'centerOfMass', signed('m'), field),
    body.centerOfMass ? nominal.centerOfMass : UNSTATED,
  );
  // A centre without a stated mean scatters about that of the world's own shape.
  const { mean, sd, covariance } = Object(body.centerOfMass);
  const isAboutUniform = mean === undefined && (sd ?? covariance) !== undefined;

  return (values: Values): MassProperties => {
    const dimensions = dimensionsAt(values);
    const stretch = ratio(dimensions, loaded.dimensions);
    const sizeRatio = ratio(dimensions, nominalDimensions);
    const alternative = alternativeAt(values);
    const shape = drawnShape(loaded.shape, { alternative });
    const { volume, centerOfMass, gyration } = massDistributionOf({ ...loaded, shape }, stretch);
    const mass = massAt(values, volume);
    const shift =
      isAboutUniform && alternative !== undefined ? subtract(centerOfMass, nominal.centerOfMass) : ZERO;
    const [x, y, z] = add(times(vectorAt(values, centerSlot), sizeRatio), shift);
    return {
      mass,
      stretch,
      alternative,
      centerOfMass: [
        stated(x) ?? centerOfMass[0],
        stated(y) ?? centerOfMass[1],
        stated(z) ?? centerOfMass[2],
      ],
      inertia: inertia
        ? scaleMatrix(stretchInertia(inertia, sizeRatio), mass / nominalMass)
        : scaleMatrix(gyration, mass),
    };
  };
}

export function bodyIndex(name: string, bodies: readonly { readonly name: string }[], field: Field): number {
  const names = bodies.map((body) => body.name);
  if (!names.includes(name)) throw field.error(`the scene has no body ${show(name)}`, suggest(name, names));
  return names.indexOf(name);
}

export function refuseBoth(
  body: Partial<Record<keyof SceneBody, unknown>>,
  first: keyof SceneBody,
  second: keyof SceneBody,
  field: Field,
): void {
  if (body[first] !== undefined && body[second] !== undefined)
    throw field.at(second).error(`both ${first} and ${second} are given`, 'Remove one of them');
}

export function refuseTwoPoses(body: Placed, field: Field): void {
  refuseBoth(body, 'pose', 'position', field);
  refuseBoth(body, 'pose', 'orientation', field);
}

export function declareSurface(
  table: ParameterTable,
  body: Pick<SceneBody, 'name' | 'friction' | 'restitution'>,
  field: Field,
): (values: Values) => Pick<WorldBody, 'friction' | 'restitution'> {
  const friction = table.scalar(body.friction, subjectOf(body, 'friction', nonNegative(''), field));
  const restitution = table.scalar(body.restitution, subjectOf(body, 'restitution', FRACTION, field));
  return (values) => ({ friction: stated(values[friction]), restitution: stated(values[restitution]) });
}

export function declareBody(
  table: ParameterTable,
  spec: SceneBody,
  loaded: LoadedShape,
  field: Field,
): (values: Values) => WorldBody {
  const body = withPriors(spec, loaded, field);
  refuseBoth(body, 'mass', 'density', field);
  refuseTwoPoses(body, field);
  const { motion, keyframeTimes } = readMotion(body, field);

  const damping = (key: 'linearDamping' | 'angularDamping') =>
    table.scalar(body[key], subjectOf(body, key, nonNegative('s^-1'), field));

  /** Declares a vector that only a free body may have. It is zero for the others. */
  function freeOnlyVector(
    key: 'velocity' | 'angularVelocity' | 'force' | 'torque',
    unit: string,
  ): (values: Values) => Vector {
    const spec = body[key];
    if (motion === 'free')
      return table.shareNominal(() => {
        const slot = table.vector(spec, subjectOf(body, key, signed(unit), field), ZERO);
        return (values) => vectorAt(values, slot);
      });
    if (spec === undefined || ('length' in spec && spec.every((entry) => entry === 0))) return () => ZERO;
    throw field
      .at(key)
      .error(`a ${motion} body takes no ${key}`, 'Remove it, or make the body free, or move it by keyframes');
  }

  const massPropertiesAt = table.shareNominal(() => declareMass(table, body, loaded, field));
  const { start, keyframes } = declarePlacement(
    table,
    body,
    massPropertiesAt(table.nominal).centerOfMass,
    field,
  );
  const timesAt = declareTimes(table, keyframeTimes, 'keyframes', {
    name: `${body.name}.keyframes`,
    field: field.at('motion').at('keyframes'),
  });
  const velocityAt = freeOnlyVector('velocity', 'm/s');
  const angularVelocityAt = freeOnlyVector('angularVelocity', 'rad/s');
  const forceAt = freeOnlyVector('force', 'N');
  const torqueAt = freeOnlyVector('torque', 'N m');
  const surfaceAt = declareSurface(table, body, field);
  const rolling = table.scalar(
    body.rollingResistance,
    subjectOf(body, 'rollingResistance', nonNegative(''), field),
  );
  const patchRadius = table.scalar(body.patchRadius, subjectOf(body, 'patchRadius', nonNegative('m'), field));
  const fromFile = loaded.material?.surface;
  const linearDamping = damping('linearDamping');
  const angularDamping = damping('angularDamping');

  return (values) => {
    const { position, orientation } = poseAt(values, start);
    const { mass, centerOfMass, inertia, stretch, alternative } = massPropertiesAt(values);
    const { friction, restitution } = surfaceAt(values);
    return {
      position,
      orientation,
      velocity: velocityAt(values),
      angularVelocity: angularVelocityAt(values),
      mass,
      centerOfMass,
      inertia,
      stretch,
      alternative,
      friction: friction ?? fromFile?.friction,
      frictionPriority: friction === undefined ? fromFile?.frictionPriority : undefined,
      restitution,
      rollingResistance: stated(values[rolling]) ?? fromFile?.rollingResistance,
      patchRadius: stated(values[patchRadius]) ?? fromFile?.patchRadius,
      linearDamping: stated(values[linearDamping]) ?? 0,
      angularDamping: stated(values[angularDamping]) ?? 0,
      force: forceAt(values),
      torque: torqueAt(values),
      keyframes: keyframes.map((slots) => poseAt(values, slots)),
      keyframeTimes: timesAt(values),
    };
  };
}

/** A scene's fluids: their parameters, and their initial state in each world. */

import type { PointSpecies } from '../../engine/continuum.ts';
import { transformPoint } from '../../engine/math/pose.ts';
import { rotationBetween } from '../../engine/math/rotation.ts';
import { distance, dot, norm, normalize, scale, type Vector } from '../../engine/math/vector.ts';
import type { Values } from '../../engine/model.ts';
import {
  FLUID_MEASURES,
  type Fluid,
  fluidContinuum,
  initialFluid,
  panelCapacity,
} from '../../engine/physics/fluid/codec.ts';
import { COLLISION_RADIUS } from '../../engine/physics/fluid/discretization.ts';
import { startingPose, type World, type WorldBody } from '../../engine/world.ts';
import { bodyIndex, readMotion } from '../body.ts';
import { readScalar } from '../distributions.ts';
import type { Field } from '../field.ts';
import type { SceneFluid } from '../particles/schema.ts';
import { readBox } from '../particles/settings.ts';
import type { Scene } from '../schema.ts';
import { nonNegative, positive, readNumber } from '../units.ts';
import {
  checkCount,
  checkSameSpecies,
  type DeclarationContext,
  declareCommonProperties,
  entriesOf,
  type LoadedContinuum,
  parameterDeclarer,
} from './entries.ts';
import { createFiller, emit, overlapTest, siteCount, volumeError } from './fluid-filling.ts';
import { createPanelMesher } from './panels.ts';

// The artificial speed of sound of weakly compressible SPH. The real one would need a hundred times the substeps, so it
// is only made high enough for the flow: density varies by about the square of the Mach number (Monaghan).

/**
 * The speed of sound is at least these multiples of the shallow-water wave speed √(g h), and of the highest reachable
 * speed.
 */
const [WAVE_SPEED_FACTOR, MAX_SPEED_FACTOR] = [10, 4];

/** In m/s, for a scene in which nothing would move. */
const MIN_SOUND_SPEED = 0.1;

/** The highest speed of a point at `radius` from the body's origin, initially or between keyframes. */
function maxSpeedOf(
  { velocity, angularVelocity, keyframes }: WorldBody,
  times: readonly number[],
  radius: number,
): number {
  const speeds = times.slice(1).map((time, i) => {
    const [from, to] = [keyframes[i], keyframes[i + 1]];
    const angle = norm(rotationBetween(from.orientation, to.orientation));
    return (distance(from.position, to.position) + angle * radius) / (time - times[i]);
  });
  return speeds.reduce(
    (most, speed) => Math.max(most, speed),
    norm(velocity) + norm(angularVelocity) * radius,
  );
}

function soundSpeedOf({ scene, root }: DeclarationContext) {
  const motions = (scene.bodies ?? []).map((body, i) => readMotion(body, root.at('bodies').at(i)));

  return (world: World, flows: readonly Fluid[], spacing: number): number => {
    const up = normalize(scale(world.gravity, -1));
    const heightOf = (body: WorldBody): number => dot(startingPose(body).position, up);
    const lowerBounds = flows.flatMap(({ pointMaterial: { acceleration, wind, emitter }, points }) => {
      let [top, bottom, maxSpeed] = [-Infinity, Infinity, norm(wind)];
      for (const { position, velocity } of points) {
        const height = dot(
          emitter === undefined ? position : transformPoint(startingPose(world.bodies[emitter]), position),
          up,
        );
        [top, bottom, maxSpeed] = [
          Math.max(top, height),
          Math.min(bottom, height),
          Math.max(maxSpeed, norm(velocity)),
        ];
      }
      if (points.length === 0) return [];
      // The depth of an emitted fluid is unknown, and is taken as that of a cube of its volume.
      const depth = Math.max(
        top - bottom + spacing,
        points[0].birth === undefined ? 0 : spacing * Math.cbrt(points.length),
      );
      const free = world.bodies.filter((_, i) => motions[i]?.motion === 'free');
      const drop = Math.max(top, ...free.map(heightOf)) - Math.min(bottom, ...world.bodies.map(heightOf));
      const bodySpeeds = motions.map(({ keyframeTimes }, i) =>
        maxSpeedOf(world.bodies[i], world.bodies[i].keyframeTimes ?? keyframeTimes, depth),
      );
      const initialSpeed = Math.max(maxSpeed, ...bodySpeeds);
      return [
        WAVE_SPEED_FACTOR * Math.sqrt(norm(acceleration) * depth),
        MAX_SPEED_FACTOR * Math.sqrt(initialSpeed ** 2 + 2 * norm(acceleration) * drop),
      ];
    });
    return Math.max(MIN_SOUND_SPEED, ...lowerBounds);
  };
}

/** The dynamic viscosity of water, in Pa s. */
const DEFAULT_VISCOSITY = 0.001;

/** An emitter's capacity is the quantile of its volume that leaves out this probability. */
const TAIL = 1e-9;

const VOLUME = positive('m^3');

/** Reads a key whose value must be the same for all the fluids of a scene. */
function sharedOf(
  scene: Scene,
  key: 'spacing' | 'soundSpeed',
  unit: string,
  root: Field,
): number | undefined {
  const stated = entriesOf(scene, 'fluid', root).flatMap(({ entry: { [key]: value }, field }) =>
    value === undefined ? [] : [{ value: readNumber(value, positive(unit), field.at(key)), field }],
  );
  const conflict = stated.find(({ value }) => Math.abs(value / stated[0].value - 1) > 1e-9);
  if (conflict)
    throw conflict.field.at(key).error('this differs from that of another fluid', 'Give them all the same');
  return stated[0]?.value;
}

function capacityOf(
  { name, region, volume, emitter, inside, velocity }: SceneFluid,
  spacing: number,
  field: Field,
): number {
  if (emitter && inside !== undefined)
    throw field
      .at('inside')
      .error('an emitted fluid does not start inside anything', 'Remove it, or the emitter');
  if (emitter && velocity === undefined)
    throw field
      .at('velocity')
      .error('this is missing', 'Give the velocity with which the emitter sends the fluid out');
  if (emitter && volume === undefined)
    throw field
      .at('volume')
      .error('this is missing', 'Give the volume that the emitter sends out, as in "200 ml"');
  const count =
    emitter && volume !== undefined
      ? Math.round(
          readScalar(volume, { name, quantity: VOLUME, field: field.at('volume') }).draw([1 - TAIL])[0] /
            spacing ** 3,
        )
      : siteCount(readBox(region, field.at('region')), spacing);
  if (count > 0) return count;
  throw field.at('spacing').error('one particle would be larger than the whole fluid', 'Make it smaller');
}

function speciesOf(scene: Scene, root: Field): { spacing: number; species: PointSpecies[] } {
  const spacing = sharedOf(scene, 'spacing', 'm', root) ?? 0;
  const species = entriesOf(scene, 'fluid', root).map(({ entry, field }) => ({
    name: entry.name,
    count: capacityOf(entry, spacing, field),
    measures: FLUID_MEASURES[entry.inside === undefined ? 'free' : 'held'],
  }));
  return { spacing, species };
}

const startsOf = (flows: readonly Fluid[]): Vector[] =>
  flows.flatMap(({ points }) =>
    points.flatMap(({ position, birth }) => (birth === undefined ? [position] : [])),
  );

function declareFluid(
  context: DeclarationContext,
  entry: SceneFluid,
  spacing: number,
  capacity: number,
  field: Field,
) {
  const { scalar } = parameterDeclarer(context, entry.name, field);
  const common = declareCommonProperties(context, entry, field);
  const viscosity = scalar('viscosity', entry.viscosity, nonNegative('Pa s'), DEFAULT_VISCOSITY);
  const friction = scalar('friction', entry.friction, nonNegative(''), 0);
  const volume = scalar('volume', entry.volume, VOLUME);
  const start = scalar('emitter.start', entry.emitter?.start, nonNegative('s'), 0);
  const { region, fill, containerIn } = createFiller(context, entry, spacing, field);
  const emitterBody = entry.emitter?.body;
  const emitter =
    emitterBody === undefined
      ? undefined
      : bodyIndex(emitterBody, context.bodies, field.at('emitter').at('body'));

  return (values: Values, world: World, earlier: readonly Fluid[]): Fluid => {
    const { pointMaterial, density, velocity, lifetime } = common(values, world);
    const wanted = Math.round(volume(values) / spacing ** 3);
    if (entry.emitter && wanted > capacity)
      throw volumeError(
        [wanted, capacity],
        spacing,
        field,
        'State a volume in the scene whose range holds it',
      );
    const starts = entry.emitter
      ? emit({ region, spacing }, velocity, start(values), wanted)
      : fill(world, velocity, wanted, overlapTest(startsOf(earlier), spacing));
    const [radius, mass] = [COLLISION_RADIUS * spacing, density * spacing ** 3];
    return {
      pointMaterial: { ...pointMaterial, emitter, friction: friction(values), restitution: 0 },
      points: starts.map((own) => ({ ...own, radius, mass, death: (own.birth ?? 0) + lifetime })),
      density,
      viscosity: viscosity(values),
      container: containerIn(world),
    };
  };
}

export function loadFluids(scene: Scene, root: Field): LoadedContinuum {
  const { species } = speciesOf(scene, root);
  checkCount(species, root, 'Widen the spacing');
  const continuum = fluidContinuum(species);
  return {
    continuum,
    declare(context) {
      const { spacing, species: changed } = speciesOf(context.scene, context.root);
      checkSameSpecies(continuum, changed, context.root);
      const stated = sharedOf(context.scene, 'soundSpeed', 'm/s', context.root);
      const entries = entriesOf(context.scene, 'fluid', context.root);
      const builders = entries.map(({ entry, field }, i) =>
        declareFluid(context, entry, spacing, species[i].count, field),
      );
      const soundSpeedIn = soundSpeedOf(context);
      const free = context.bodies.map(({ motion, collides = true }) => motion === 'free' && collides);
      const sources = context.bodies.map(({ shape }, i) => ({ shape, isFree: free[i] }));
      const panelsAt = createPanelMesher(sources, spacing, panelCapacity(continuum));
      return (values, world) => {
        const flows: Fluid[] = [];
        for (const build of builders) flows.push(build(values, world, flows));
        const surfaces = {
          panels: panelsAt(world.bodies.map(({ stretch }) => stretch)),
          masses: world.bodies.map(({ mass }, i) => (free[i] ? mass : undefined)),
        };
        return initialFluid(
          continuum,
          flows,
          spacing,
          stated ?? soundSpeedIn(world, flows, spacing),
          surfaces,
        );
      };
    },
  };
}

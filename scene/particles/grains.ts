/** A scene's grains: their saved beds, their parameters, and how each world's are built. */

import { z } from 'zod';
import { type Bed, GRAIN_SIZE, type GrainTopology, grainCount, type Material } from '../../engine/grains.ts';
import { LIMITS } from '../../engine/limits.ts';
import { vectorAt, ZERO } from '../../engine/math/vector.ts';
import { GRAIN_MEASURES, type Measure } from '../../engine/measures.ts';
import type { Quantity, Values } from '../../engine/model.ts';
import {
  type BedRecipe,
  startingPose,
  type World,
  type WorldBody,
  type WorldGrains,
} from '../../engine/world.ts';
import type { Shape } from '../../spherepack/collision/build.ts';
import { DEFAULT_DENSITY, stated } from '../body.ts';
import { PREPARE_AGAIN } from '../changes.ts';
import { exact, readScalar } from '../distributions.ts';
import { checkDocument, openDocument } from '../document.ts';
import { type Field, show, suggest } from '../field.ts';
import type { ParameterTable, Slot } from '../parameters.ts';
import { FRACTION, nonNegative, positive, signed } from '../units.ts';
import { type Obstacle, obstacleOf } from './obstacles.ts';
import { type Filling, pour } from './pour.ts';
import {
  BED_VERSION,
  MAX_ARRANGEMENTS,
  type SavedBed,
  type SceneParticles,
  type SceneRegions,
} from './schema.ts';
import {
  hasMovingBox,
  measuresOf,
  type ParticleEntry,
  readBox,
  readRegions,
  readSettings,
  readSolver,
  speciesField,
} from './settings.ts';

// The file that `galton settle` writes.

const REMEDY = 'Write the bed again with galton settle';

/** Zod would take seconds over millions of numbers, so they are checked here. */
const schema = z.looseObject({
  version: z.literal(BED_VERSION, REMEDY),
  particles: z.record(z.string(), z.custom<readonly unknown[]>(Array.isArray, REMEDY), REMEDY),
});

function grainsOf(numbers: readonly unknown[], at: Field): Bed {
  const count = numbers.length / GRAIN_SIZE;
  if (!Number.isInteger(count) || count < 1 || count > LIMITS.grains)
    throw at.error(
      `${numbers.length} numbers are not x, y, z and radius of 1 to ${LIMITS.grains} grains`,
      REMEDY,
    );
  const wrong = numbers.findIndex(
    (number, i) => !Number.isFinite(number) || (i % GRAIN_SIZE === 3 && Number(number) <= 0),
  );
  if (wrong >= 0) throw at.at(wrong).error(`${show(numbers[wrong])} is no coordinate or radius`, REMEDY);
  return Float64Array.from(numbers as readonly number[]);
}

/**
 * Returns a reader of each species' grains. A file with one species serves any name, unless `byName` is set. `field` is
 * where the scene gives the bed, and relative paths start from `directory`.
 */
export async function openBed(
  source: string | SavedBed,
  directory: string,
  field: Field,
): Promise<(name: string, options?: { readonly byName: boolean }) => Bed> {
  const { data, root } =
    typeof source === 'string'
      ? await openDocument((await import('../files.node.ts')).locate(source, directory), 'bed')
      : { data: source, root: field };
  const { particles } = await checkDocument({ noun: 'bed', version: BED_VERSION, schema }, data, root);
  const names = Object.keys(particles);
  return (name, options) => {
    const key = names.length === 1 && !options?.byName ? names[0] : name;
    if (!names.includes(key))
      throw field.error(`the bed has no particles called ${show(name)}`, suggest(name, names));
    return grainsOf(particles[key], root.at('particles').at(key));
  };
}

// What is built into a prepared scene of its particles: their numbers, their solver and their saved beds.

export interface LoadedParticles {
  readonly topology: GrainTopology;
  /** For each species, for those that come from a file or are supplied in place. */
  readonly beds: readonly (Bed | undefined)[];
  readonly sources: readonly SceneParticles['bed'][];
}

function topologyOf(
  entries: readonly ParticleEntry[],
  beds: LoadedParticles['beds'],
  root: Field,
): GrainTopology {
  const species = entries.map((entry, i) => {
    const [field, bed] = [speciesField(root, entries, i), beds[i]];
    const missing = (['count', 'radius', 'region'] as const).find((key) => entry[key] === undefined);
    if (!bed && !entry.supply && missing)
      throw field.at(missing).error('this is missing', 'Give count, radius and region, or a bed');
    const count = bed ? bed.length / GRAIN_SIZE : (entry.count ?? 0);
    if (count !== (entry.count ?? count))
      throw field
        .at('bed')
        .error(
          `this holds ${count} grains, and count is ${entry.count}`,
          'Write it again with galton settle',
        );
    return { name: entry.name, count, isFixed: entry.motion === 'fixed' };
  });
  const topology = { solver: readSolver(entries, root), hasMovingBox: hasMovingBox(entries), species };
  if (grainCount(topology) <= LIMITS.grains) return topology;
  throw root
    .at('particles')
    .error(
      `there are ${grainCount(topology)} grains, and the limit is ${LIMITS.grains}`,
      'Use fewer and larger ones',
    );
}

export async function loadParticles(
  entries: readonly ParticleEntry[],
  directory: string,
  root: Field,
): Promise<LoadedParticles> {
  const beds: (Bed | undefined)[] = [];
  for (const [i, { name, bed, supply }] of entries.entries()) {
    const field = speciesField(root, entries, i).at('bed');
    beds.push(bed === undefined ? supply?.bed : (await openBed(bed, directory, field))(name));
  }
  return { topology: topologyOf(entries, beds, root), beds, sources: entries.map(({ bed }) => bed) };
}

/** Refuses a changed scene whose particles differ in what is built into the prepared one. */
export function checkSameParticles(
  entries: readonly ParticleEntry[],
  loaded: LoadedParticles,
  root: Field,
): void {
  const isSame =
    entries.every(({ bed }, i) => JSON.stringify(bed) === JSON.stringify(loaded.sources[i])) &&
    JSON.stringify(topologyOf(entries, loaded.beds, root)) === JSON.stringify(loaded.topology);
  if (!isSame)
    throw root
      .at('particles')
      .error(
        'their names, counts, motions, beds, solver and use of a moving box are built into the prepared scene',
        PREPARE_AGAIN,
      );
}

// The parameters of a scene's particles, and how a world's grains are built from their values.

/** An unbounded spread of radii is cut off at three deviations, since the smallest grain sets the substep. */
const TAIL = 0.00135;

/** A body within this many radii of a grain's centre may have affected where the grain settled. */
const TOUCHING = 1.5;

interface ParticleContext {
  readonly entries: readonly ParticleEntry[];
  readonly regions: SceneRegions | undefined;
  readonly loaded: LoadedParticles;
  /** In the order of a world's bodies. */
  readonly bodies: readonly { readonly name: string; readonly shape: Shape }[];
  /** A world without its grains. */
  rigidAt(values: Values): World;
}

function declareMaterial(
  table: ParameterTable,
  entry: SceneParticles,
  field: Field,
): (values: Values) => Material {
  const subject = (key: string, quantity: Quantity) => ({
    name: `${entry.name}.${key}`,
    quantity,
    field: field.at(key),
  });
  if (entry.motion === 'fixed' && entry.velocity)
    throw field.at('velocity').error('fixed particles take no velocity', 'Remove it, or make them free');
  const density = table.scalar(entry.density, subject('density', positive('kg/m^3')), DEFAULT_DENSITY);
  const friction = table.scalar(entry.friction, subject('friction', nonNegative('')));
  const restitution = table.scalar(entry.restitution, subject('restitution', FRACTION));
  const rolling = table.scalar(entry.rollingResistance, subject('rollingResistance', nonNegative('')), 0);
  const velocity = table.vector(entry.velocity, subject('velocity', signed('m/s')), ZERO);
  return (values) => ({
    density: values[density],
    friction: stated(values[friction]),
    restitution: stated(values[restitution]),
    rollingResistance: values[rolling],
    velocity: vectorAt(values, velocity),
  });
}

/** The parameters that decide where an entry's grains start, and what `pour` is to do with it in a world. */
interface Placement {
  readonly slots: readonly Slot[];
  at(values: Values, obstacles: readonly Obstacle[]): { filling?: Filling; laid?: Bed };
}

export function declareArrangement(
  table: ParameterTable,
  { name, arrangement = 0 }: Pick<SceneParticles, 'name' | 'arrangement'>,
): Slot {
  const [drawn, quantity] = [`${name}.arrangement`, { ...nonNegative(''), max: MAX_ARRANGEMENTS }];
  return table.add(
    [drawn],
    quantity,
    arrangement === 'random'
      ? {
          nominal: [0],
          varies: [true],
          variates: [drawn],
          draw: ([u]) => [Math.floor(u * MAX_ARRANGEMENTS)],
        }
      : exact([arrangement]),
  );
}

function declareGrainPlacement(table: ParameterTable, entry: ParticleEntry, field: Field): Placement {
  const { name, count = 0, radius = 0, region = { min: [], max: [] } } = entry;
  const arrangementSlot = declareArrangement(table, entry);
  const slots = [arrangementSlot];
  const lay = entry.supply?.lay;
  if (lay) return { slots, at: (values, obstacles) => ({ laid: lay(values[arrangementSlot], obstacles) }) };

  const subject = { name: `${name}.radius`, quantity: positive('m'), field: field.at('radius') };
  let radiusAt: (values: Values, fraction: number) => number;
  if (typeof radius === 'object' && 'spread' in radius) {
    const { draw } = readScalar(radius.spread, { ...subject, field: subject.field.at('spread') });
    const tail = typeof radius.spread === 'object' && 'min' in radius.spread ? 0 : TAIL;
    radiusAt = (_, fraction) => draw([tail + fraction * (1 - 2 * tail)])[0];
  } else {
    slots.push(table.scalar(radius, subject));
    radiusAt = (values) => values[slots[1]];
  }
  const box = readBox(region, field.at('region'));
  const fillingAt = (values: Values): Filling => ({
    name,
    count,
    region: box,
    arrangement: values[arrangementSlot],
    radiusAt: (fraction) => radiusAt(values, fraction),
    field,
  });
  return { slots, at: (values) => ({ filling: fillingAt(values) }) };
}

/** Everything about a body that a settled bed depends on: its initial pose and its size. */
function placementKey(body: WorldBody): string {
  const { position, orientation } = startingPose(body);
  return JSON.stringify([
    position,
    orientation,
    body.stretch,
    ...(body.alternative === undefined ? [] : [body.alternative]),
  ]);
}

function touchesBed(bed: Bed, shape: Shape, body: WorldBody): boolean {
  const blocks = obstacleOf(shape, body);
  for (let at = 0; at < bed.length; at += GRAIN_SIZE)
    if (blocks(bed[at], bed[at + 1], bed[at + 2], TOUCHING * bed[at + 3])) return true;
  return false;
}

/**
 * Call this after every other parameter has been declared. It returns the scene's measures, and its worlds with their
 * grains.
 */
export function declareParticles(
  table: ParameterTable,
  context: ParticleContext,
  root: Field,
): { measures: Measure[]; worldAt(values: Values): World } {
  const { entries, loaded, bodies, rigidAt } = context;
  const materials: ((values: Values) => Material)[] = [];
  for (const [i, entry] of entries.entries()) {
    const inherited = materials[entries.findIndex(({ name }) => name === entry.supply?.materialOf)];
    materials.push(
      inherited
        ? (values) => ({ ...inherited(values), velocity: ZERO })
        : declareMaterial(table, entry, speciesField(root, entries, i)),
    );
  }
  const placements = entries.map((entry, i) =>
    loaded.beds[i] ? undefined : declareGrainPlacement(table, entry, speciesField(root, entries, i)),
  );
  const { settling, ...settings } = readSettings(entries, root);
  const regions = readRegions(context.regions, bodies, root);
  const isSaved = placements.every((placement) => !placement);

  const nominal = rigidAt(table.nominal);
  const nominalBodies = nominal.bodies.map((body) => [placementKey(body), body.friction]);
  const shared = {
    key: JSON.stringify([
      entries.map(({ bed: _, supply: __, ...entry }) => entry),
      nominal.gravity,
      nominalBodies,
    ]),
    world: () => worldAt(table.nominal),
  };

  function recipeOf(values: Values, { bodies: own }: World): BedRecipe {
    const isNominal = placements.every((placement) =>
      (placement?.slots ?? []).every((slot) => values[slot] === table.nominal[slot]),
    );
    const disturbs = (bed: Bed, { shape }: ParticleContext['bodies'][number], i: number): boolean =>
      placementKey(own[i]) !== nominalBodies[i][0] &&
      [own[i], nominal.bodies[i]].some((body) => touchesBed(bed, shape, body));
    return {
      settling: isSaved ? 0 : settling,
      pour() {
        const obstacles = bodies.map(({ shape }, i) => obstacleOf(shape, own[i]));
        const species = loaded.topology.species.map(({ count }, i) => ({
          count,
          laid: loaded.beds[i],
          ...placements[i]?.at(values, obstacles),
        }));
        return pour(species, obstacles);
      },
      shared: isNominal ? shared : undefined,
      suits: (bed) => isSaved || !bodies.some((body, i) => disturbs(bed, body, i)),
    };
  }

  function worldAt(values: Values): World {
    const rigid = rigidAt(values);
    const grains: WorldGrains = {
      materials: materials.map((at) => at(values)),
      settings,
      regions,
      recipe: recipeOf(values, rigid),
    };
    return { ...rigid, grains };
  }
  const species = entries.map(({ name }, i) => ({
    name,
    field: speciesField(root, entries, i),
    measures: GRAIN_MEASURES.species,
  }));
  return { measures: measuresOf(species, context.regions, bodies, GRAIN_MEASURES), worldAt };
}

/** Variations of a prepared scene that need no new packing and no new kernels. */

import { z } from 'zod';
import { DEFORMABLE_BUILT_IN, type SceneDeformable } from './continua/deformable-schema.ts';
import type { Field } from './field.ts';
import { show, suggest } from './field.ts';
import { JOINT_BUILT_IN, type SceneJoint, type SceneTendon, type SceneVehicle } from './machines/schema.ts';
import type { AnyParticles } from './particles/schema.ts';
import { MODEL_BUILT_IN, type ModelSpec } from './robot/schema.ts';
import type { Scene, SceneBody } from './schema.ts';
import { type LooseTerrain, TERRAIN_BUILT_IN } from './terrain/schema.ts';
import { validate } from './validate.ts';
import type { ShapeSpec } from './value-schema.ts';

const DIMENSIONS = ['radius', 'length', 'size', 'scale'] as const;

type Dimensions<Shape> = Shape extends unknown
  ? Partial<Pick<Shape, keyof Shape & (typeof DIMENSIONS)[number]>>
  : never;

export type BodyChanges = Partial<Omit<SceneBody, 'name' | 'shape'>> & {
  readonly shape?: Dimensions<ShapeSpec>;
};

type Changeable<Entry> = Entry extends unknown
  ? Partial<Omit<Entry, 'name' | 'type' | 'count' | 'bed' | 'motion' | 'solver' | 'spacing' | 'oriented'>>
  : never;

type ParticleChanges = Changeable<AnyParticles>;

type DeformableChanges = Partial<Omit<SceneDeformable, (typeof DEFORMABLE_BUILT_IN)[number]>>;

type ModelChanges = Partial<Omit<ModelSpec, (typeof MODEL_BUILT_IN)[number]>>;

type TerrainChanges = Partial<Omit<LooseTerrain, (typeof TERRAIN_BUILT_IN)[number]>>;

/**
 * Each key replaces the scene's, and `undefined` removes it. Named entries are changed by name, and terrain key by key.
 */
export type SceneChanges = Partial<
  Omit<
    Scene,
    | 'version'
    | 'contact'
    | 'bodies'
    | 'robots'
    | 'model'
    | 'particles'
    | 'terrain'
    | 'joints'
    | 'tendons'
    | 'vehicles'
    | 'deformables'
  >
> & {
  readonly joints?: Readonly<Record<string, Partial<Omit<SceneJoint, (typeof JOINT_BUILT_IN)[number]>>>>;
  /** Only robots whose joints yield can be changed. */
  readonly robots?: Readonly<Record<string, ModelChanges>>;
  readonly model?: ModelChanges;
  readonly tendons?: Readonly<Record<string, Partial<Omit<SceneTendon, 'name'>>>>;
  readonly vehicles?: Readonly<Record<string, Partial<Omit<SceneVehicle, 'name'>>>>;
  readonly terrain?: TerrainChanges;
  readonly particles?: Readonly<Record<string, ParticleChanges>>;
  readonly deformables?: Readonly<Record<string, DeformableChanges>>;
  readonly bodies?: Readonly<Record<string, BodyChanges>>;
};

/** Alternative keys: changing one removes the others from the scene. */
const ALTERNATIVES = [
  ['mass', { density: undefined }],
  ['density', { mass: undefined }],
  ['centerOfMass', { centerOfMassSpread: undefined }],
  ['centerOfMassSpread', { centerOfMass: undefined }],
  ['pose', { position: undefined, orientation: undefined }],
] as const;

const removalsFor = (changes: Pick<BodyChanges, (typeof ALTERNATIVES)[number][0]>) =>
  ALTERNATIVES.filter(([key]) => changes[key] !== undefined).map(([, removal]) => removal);

export const PREPARE_AGAIN = 'Prepare a new scene for that';

const MAPPING = z.record(z.string(), z.unknown(), 'Give a mapping of what is to change');

function keysOf(changes: unknown, field: Field): string[] {
  validate(MAPPING, changes, field);
  return Object.keys(Object(changes));
}

function refuse(keys: readonly string[], isBuiltIn: (key: string) => boolean, field: Field): void {
  const key = keys.find(isBuiltIn);
  if (key !== undefined) throw field.at(key).error('this is built into the prepared scene', PREPARE_AGAIN);
}

export function changeBody(body: Omit<SceneBody, 'name'>, changes: BodyChanges, field: Field): unknown {
  const { shape = {} } = Object(changes);
  refuse(keysOf(changes, field), (key) => key === 'name', field);
  refuse(
    keysOf(shape, field.at('shape')),
    (key) => !DIMENSIONS.some((name) => name === key),
    field.at('shape'),
  );
  return Object.assign({}, body, ...removalsFor(changes), changes, { shape: { ...body.shape, ...shape } });
}

function changeByName<Entry extends { readonly name: string }, Changes>(
  entries: readonly Entry[],
  changes: Readonly<Record<string, Changes>> = {},
  { noun, field }: { readonly noun: string; readonly field: Field },
  change: (entry: Entry, changes: Changes, field: Field) => unknown,
): unknown[] {
  const names = entries.map(({ name }) => name);
  const unknown = keysOf(changes, field).find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw field.error(`the scene has no ${noun} ${show(unknown)}`, suggest(unknown, names));
  return entries.map((entry) =>
    Object.hasOwn(changes, entry.name) ? change(entry, changes[entry.name], field.at(entry.name)) : entry,
  );
}

/** The changed bodies, not yet validated. */
export const changeBodies = (
  bodies: readonly SceneBody[],
  changes: SceneChanges['bodies'],
  field: Field,
): unknown[] => changeByName(bodies, changes, { noun: 'body', field }, changeBody);

/** Applies changes to named entries key by key, refusing the `builtIn` keys. An empty list gives `undefined`. */
function changeEntries(
  entries: readonly { readonly name: string }[] = [],
  changes: Readonly<Record<string, object>> | undefined,
  location: { readonly noun: string; readonly field: Field },
  builtIn: readonly string[] = [],
): unknown {
  const changed = changeByName(entries, changes, location, (entry, own, at) => {
    refuse(keysOf(own, at), (key) => builtIn.includes(key), at);
    return { ...entry, ...own };
  });
  return changed.length > 0 ? changed : undefined;
}

export const changeParticles = (
  particles: readonly AnyParticles[] | undefined,
  changes: SceneChanges['particles'],
  field: Field,
): unknown => changeEntries(particles, changes, { noun: 'particles', field });

function changeDeformable(entry: SceneDeformable, changes: DeformableChanges, field: Field): unknown {
  refuse(keysOf(changes, field), (key) => DEFORMABLE_BUILT_IN.some((builtIn) => builtIn === key), field);
  return Object.assign({}, entry, ...removalsFor(changes), changes);
}

/** Applies changes to the scene's terrain or model key by key, refusing the `builtIn` keys. */
function changeSingle(
  scene: Scene,
  changes: SceneChanges,
  key: 'terrain' | 'model',
  builtIn: readonly string[],
  parent: Field,
): unknown {
  const field = parent.at(key);
  if (changes[key] === undefined) return scene[key];
  if (!scene[key]) throw field.error(`the scene has no ${key}`, PREPARE_AGAIN);
  refuse(keysOf(changes[key], field), (changed) => builtIn.includes(changed), field);
  return { ...scene[key], ...changes[key] };
}

/** The changed scene, not yet validated. `keyframed` names the robots that cannot be changed. */
export function applyChanges(
  scene: Scene,
  changes: SceneChanges,
  keyframed: readonly string[],
  field: Field,
): unknown {
  const keys = keysOf(changes, field);
  // Changes may repeat the scene's own list of robots.
  const keepsRobots = JSON.stringify(changes.robots) === JSON.stringify(scene.robots);
  const robots = keepsRobots ? undefined : changes.robots;
  refuse(
    keys,
    (key) => key === 'contact' || (key === 'robots' && !keepsRobots && (!robots || Array.isArray(robots))),
    field,
  );
  refuse(Object.keys(robots ?? {}), (name) => keyframed.includes(name), field.at('robots'));
  const bodies = changeBodies(scene.bodies ?? [], changes.bodies, field.at('bodies'));
  const location = { noun: 'deformable', field: field.at('deformables') };
  const deformables = changeByName(scene.deformables ?? [], changes.deformables, location, changeDeformable);
  return {
    ...scene,
    ...changes,
    bodies: scene.bodies && bodies,
    deformables: scene.deformables && deformables,
    joints: changeEntries(
      scene.joints,
      changes.joints,
      { noun: 'joint', field: field.at('joints') },
      JOINT_BUILT_IN,
    ),
    tendons: changeEntries(scene.tendons, changes.tendons, { noun: 'tendon', field: field.at('tendons') }, [
      'name',
    ]),
    vehicles: changeEntries(
      scene.vehicles,
      changes.vehicles,
      { noun: 'vehicle', field: field.at('vehicles') },
      ['name'],
    ),
    robots: changeEntries(scene.robots, robots, { noun: 'robot', field: field.at('robots') }, MODEL_BUILT_IN),
    model: changeSingle(scene, changes, 'model', MODEL_BUILT_IN, field),
    terrain: changeSingle(scene, changes, 'terrain', TERRAIN_BUILT_IN, field),
    particles: changeParticles(scene.particles, changes.particles, field.at('particles')),
  };
}

/** Lets a handle that was prepared for one scene or task answer for another that differs only in its numbers. */

import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import type { SceneChanges } from '../../scene/changes.ts';
import { DEFORMABLE_BUILT_IN, outlineOf } from '../../scene/continua/deformable-schema.ts';
import { locate } from '../../scene/files.node.ts';
import { builtInVehicle, JOINT_BUILT_IN, outlineOfLinkage } from '../../scene/machines/schema.ts';
import { areGrains, type SceneFluid } from '../../scene/particles/schema.ts';
import type { Scene, SceneBody } from '../../scene/schema.ts';
import { TERRAIN_BUILT_IN } from '../../scene/terrain/schema.ts';
import type { TaskChanges } from '../grasp/compile.ts';
import { gripperSpecOf } from '../grasp/gripper.ts';
import type { GraspTask } from '../grasp/schema.ts';

type Body = Omit<SceneBody, 'name'> & { readonly name?: string | undefined };

const builtIn = ({ name, shape, motion }: Body) => ({ name, shape, motion });

/** A cloud's shapes and surroundings depend on where it and the other bodies are. */
const placesAmong = (bodies: readonly Body[], others: unknown) =>
  bodies.some(({ shape }) => shape.type === 'cloud') && [
    bodies.map(({ position, orientation, pose, velocity }) => [position, orientation, pose, !velocity]),
    others,
  ];

const PARTICLES_BUILT_IN = [
  'name',
  'type',
  'count',
  'bed',
  'motion',
  'solver',
  'spacing',
  'oriented',
] as const;

/** These decide how many particles a fluid has. */
const extentOf = ({ region, volume, emitter }: SceneFluid) => [region, volume, !emitter];

const builtInParticles = (particles: Scene['particles']) =>
  particles?.map((entry) => [
    ...PARTICLES_BUILT_IN.map((key) => Object(entry)[key]),
    entry.type === 'fluid' && extentOf(entry),
  ]);

const filesOf = (
  shapes: readonly (Body['shape'] | undefined)[],
  particles: Scene['particles'] = [],
): unknown[] => [
  ...shapes.map((shape) => shape?.type === 'mesh' && shape.file),
  ...shapes.flatMap((shape) =>
    shape?.type === 'cloud' ? [shape.file, shape.points, shape.depth, shape.mask, shape.intrinsics] : [],
  ),
  ...particles.filter(areGrains).map(({ bed }) => bed),
];

/** A key that changes when the file does. */
export async function stampOf(path: string): Promise<string> {
  const { size, mtimeMs, ctimeMs } = (await stat(path).catch(() => undefined)) ?? {};
  return JSON.stringify([path, size, mtimeMs, ctimeMs]);
}

/** A key that changes when the outline or any of the files does. Entries of `files` that are not paths are skipped. */
async function keyOf(outline: unknown, files: readonly unknown[], directory: string): Promise<string> {
  const stamps = await Promise.all(
    files.map((file) => typeof file === 'string' && stampOf(locate(file, directory))),
  );
  return createHash('sha256')
    .update(JSON.stringify([outline, stamps, directory]))
    .digest('hex');
}

export function sceneKey(
  {
    contact,
    cameras,
    gravity,
    bodies = [],
    joints,
    tendons,
    vehicles = [],
    particles,
    terrain,
    deformables = [],
  }: Scene,
  directory: string,
  settings: unknown,
): Promise<string> {
  const { surface, bed } = Object(terrain);
  const builtInTerrain = terrain && TERRAIN_BUILT_IN.map((key) => Object(terrain)[key]);
  const machines = [
    joints?.map((joint) => JOINT_BUILT_IN.map((key) => joint[key])),
    outlineOfLinkage({ joints, tendons }),
    vehicles.map(builtInVehicle),
  ];
  const shapes = [
    ...bodies.map(({ shape }) => shape),
    ...vehicles.flatMap((vehicle) => builtInVehicle(vehicle).shapes),
  ];
  const builtInDeformables = deformables.map((entry) => [
    DEFORMABLE_BUILT_IN.map((key) => entry[key]),
    outlineOf(entry),
  ]);
  const meshes = deformables.flatMap(({ shape, display }) => [
    shape.type === 'mesh' && shape.file,
    display?.file,
  ]);
  return keyOf(
    [
      'scene',
      settings,
      contact,
      bodies.map(builtIn),
      placesAmong(bodies, [cameras, gravity]),
      builtInParticles(particles),
      builtInTerrain,
      machines,
      [terrain, ...(particles ?? [])].some((entry) => Object(entry).movingBox),
      builtInDeformables,
    ],
    [...filesOf(shapes, particles), surface?.heightmap, surface?.mesh, bed, ...meshes],
    directory,
  );
}

export function taskKey(task: GraspTask, directory: string, settings: unknown): Promise<string> {
  // Whatever `taskChanges` and the query do not carry is built in.
  const {
    object,
    objects,
    tote,
    surroundings,
    particles,
    handError,
    wrist,
    gripper: stated,
    ...others
  } = task;
  const { grasps, frame, targets, cameras, empirical, ...rest } = others;
  const { force, friction, ...gripper } = gripperSpecOf(stated);
  const bodies = [...(object ? [object] : []), ...(objects ?? []), ...(surroundings ?? [])];
  const outline = [
    'task',
    settings,
    bodies.map(builtIn),
    placesAmong(bodies, task.cameras),
    objects?.length,
    !targets,
    !frame,
    tote && [tote.size, tote.wall],
    !surroundings,
    !stated,
    gripper,
    // A force replaces the actuator of a hand from a file.
    gripper.file !== undefined && force === undefined,
    rest,
    builtInParticles(particles),
  ];
  return keyOf(
    outline,
    filesOf([...bodies.map(({ shape }) => shape), gripper.finger?.shape, gripper.palm?.shape], particles),
    directory,
  );
}

/** All the keys of `wanted` but some, and `undefined` for those that only `prepared` has. */
function replacing<Changes>(prepared: object, wanted: object, kept: readonly string[]): Changes {
  const keys = Object.keys({ ...prepared, ...wanted }).filter((key) => !kept.includes(key));
  return Object.fromEntries(keys.map((key) => [key, Object(wanted)[key]])) as Changes;
}

const BUILT_IN = ['name', 'shape', 'motion'];

const byName = <Changes>(
  prepared: readonly object[] = [],
  wanted: readonly { readonly name: string }[] = [],
  kept: readonly string[],
): Record<string, Changes> =>
  Object.fromEntries(wanted.map((entry, i) => [entry.name, replacing<Changes>(prepared[i], entry, kept)]));

const bodyChanges = (prepared: readonly SceneBody[], wanted: readonly SceneBody[]): SceneChanges['bodies'] =>
  byName(prepared, wanted, BUILT_IN);

const particleChanges = (
  prepared: Scene['particles'] = [],
  wanted: Scene['particles'] = [],
): SceneChanges['particles'] => byName(prepared, wanted, PARTICLES_BUILT_IN);

export const sceneChanges = (prepared: Scene, wanted: Scene): SceneChanges => ({
  ...replacing<SceneChanges>(prepared, wanted, ['version', 'contact', 'bodies']),
  bodies: bodyChanges(prepared.bodies ?? [], wanted.bodies ?? []),
  joints: byName(prepared.joints, wanted.joints, JOINT_BUILT_IN),
  tendons: byName(prepared.tendons, wanted.tendons, ['name']),
  deformables: byName(prepared.deformables, wanted.deformables, DEFORMABLE_BUILT_IN),
  vehicles: byName(prepared.vehicles, wanted.vehicles, ['name']),
  terrain: wanted.terrain && replacing(prepared.terrain ?? {}, wanted.terrain, TERRAIN_BUILT_IN),
  particles: particleChanges(prepared.particles, wanted.particles),
});

export function taskChanges(prepared: GraspTask, wanted: GraspTask): TaskChanges {
  const { force, friction } = gripperSpecOf(wanted.gripper);
  return {
    object: prepared.object && replacing(prepared.object, wanted.object ?? {}, BUILT_IN),
    objects: prepared.objects && bodyChanges(prepared.objects, wanted.objects ?? []),
    tote: prepared.tote && replacing(prepared.tote, wanted.tote ?? {}, []),
    surroundings: prepared.surroundings && bodyChanges(prepared.surroundings, wanted.surroundings ?? []),
    particles: particleChanges(prepared.particles, wanted.particles),
    handError: wanted.handError,
    cameras: wanted.cameras,
    empirical: wanted.empirical,
    wrist: wanted.wrist,
    ...(wanted.gripper && { gripper: { force, friction } }),
  };
}

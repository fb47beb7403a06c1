/** Lets a handle that was prepared for one scene or task answer for another that differs only in its numbers. */
import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { figuresOf } from '../grasp/gripper.ts';
import type { GraspTask, Scene, SceneBody, SceneChanges, TaskChanges } from '../index.ts';
import { locate } from '../scene/files.node.ts';

type Body = Omit<SceneBody, 'name'> & { readonly name?: string | undefined };

const builtIn = ({ name, shape, motion }: Body) => ({ name, shape, motion });

/** It changes when a mesh's file does. */
async function keyOf(
  outline: unknown,
  shapes: readonly (Body['shape'] | undefined)[],
  directory: string,
): Promise<string> {
  const stamps = await Promise.all(
    shapes.map(async (shape) => {
      if (shape?.type !== 'mesh' || shape.file === undefined) return undefined;
      const path = locate(shape.file, directory);
      const { size, mtimeMs, ctimeMs } = (await stat(path).catch(() => undefined)) ?? {};
      return [path, size, mtimeMs, ctimeMs];
    }),
  );
  return createHash('sha256')
    .update(JSON.stringify([outline, stamps, directory]))
    .digest('hex');
}

export function sceneKey({ contact, bodies }: Scene, directory: string, settings: unknown): Promise<string> {
  return keyOf(
    ['scene', settings, contact, bodies.map(builtIn)],
    bodies.map(({ shape }) => shape),
    directory,
  );
}

export function taskKey(task: GraspTask, directory: string, settings: unknown): Promise<string> {
  const { object, surroundings, protocol, gravity, timestep } = task;
  const { force, friction, ...gripper } = figuresOf(task.gripper);
  const bodies = [object, ...(surroundings ?? [])];
  const outline = [
    'task',
    settings,
    bodies.map(builtIn),
    !surroundings,
    !task.gripper,
    gripper,
    protocol,
    gravity,
    timestep,
  ];
  return keyOf(
    outline,
    [...bodies.map(({ shape }) => shape), gripper.finger?.shape, gripper.palm?.shape],
    directory,
  );
}

/** All the keys of `wanted` but some, and `undefined` for those that only `prepared` has. */
function replacing<Changes>(prepared: object, wanted: object, kept: readonly string[]): Changes {
  const keys = Object.keys({ ...prepared, ...wanted }).filter((key) => !kept.includes(key));
  return Object.fromEntries(keys.map((key) => [key, Object(wanted)[key]])) as Changes;
}

const BUILT_IN = ['name', 'shape', 'motion'];

const bodyChanges = (prepared: readonly SceneBody[], wanted: readonly SceneBody[]): SceneChanges['bodies'] =>
  Object.fromEntries(wanted.map((body, i) => [body.name, replacing(prepared[i], body, BUILT_IN)]));

export const sceneChanges = (prepared: Scene, wanted: Scene): SceneChanges => ({
  ...replacing<SceneChanges>(prepared, wanted, ['version', 'contact', 'bodies']),
  bodies: bodyChanges(prepared.bodies, wanted.bodies),
});

export function taskChanges(prepared: GraspTask, wanted: GraspTask): TaskChanges {
  const { force, friction } = figuresOf(wanted.gripper);
  return {
    object: replacing(prepared.object, wanted.object, BUILT_IN),
    surroundings: prepared.surroundings && bodyChanges(prepared.surroundings, wanted.surroundings ?? []),
    handError: wanted.handError,
    ...(wanted.gripper && { gripper: { force, friction } }),
  };
}

/** A task whose objects are clouds: what was seen around them becomes its surroundings, and their camera's frame that of its grasps. */

import { ORIGIN, type Pose } from '../../engine/math/pose.ts';
import type { VolumeEstimates } from '../../engine/outcome.ts';
import type { LoadedClouds } from '../../scene/clouds/load.ts';
import { describeVolumes, volumesOf } from '../../scene/clouds/volumes.ts';
import type { Field } from '../../scene/field.ts';
import { hasDefaultTable, OBJECT_NAME, objectsOf, sceneBodiesOf } from './bodies.ts';
import type { GraspModel, Setup } from './model.ts';
import type { Protocol } from './protocol.ts';
import type { GraspTask } from './schema.ts';

const statedBodiesOf = (task: GraspTask) => [...objectsOf(task), ...(task.surroundings ?? [])];

/** Nothing, for a task without a cloud. */
export async function loadTaskClouds(
  task: GraspTask,
  protocol: Protocol,
  {
    directory,
    root,
    signal,
  }: { readonly directory: string; readonly root: Field; readonly signal: AbortSignal | undefined },
): Promise<LoadedClouds | undefined> {
  const bodies = statedBodiesOf(task);
  if (!bodies.some(({ shape }) => shape.type === 'cloud')) return undefined;
  const { fieldOf } = sceneBodiesOf(task, protocol, root);
  const filtered = objectsOf(task).findIndex(({ shape, particles }) => shape.type === 'cloud' && particles);
  if (filtered >= 0)
    throw fieldOf(filtered)
      .at('particles')
      .error('a cloud lies where it was seen', "Give the pose of its frame, such as the camera's");
  const { loadClouds } = await import('../../scene/clouds/load.ts');
  return loadClouds({
    ...{ bodies, fieldOf, directory, root, signal },
    cameras: task.cameras,
    up: protocol.up,
    areAtRest: protocol.hasTable,
    hasDefaultTable: hasDefaultTable(task, protocol),
    // A tote stands for what is around its objects, and a protocol without a table tests a grasp in free space.
    takesSurroundings: protocol.hasTable && !task.tote,
  });
}

/** The task, with the bodies that were seen and the poses that make them upright. */
export function withSeen(task: GraspTask, clouds: LoadedClouds | undefined, root: Field): GraspTask {
  if (!clouds) return task;
  const placed: GraspTask = {
    ...task,
    ...(task.object ? { object: clouds.place(task.object) } : { objects: task.objects?.map(clouds.place) }),
    ...(task.surroundings && { surroundings: task.surroundings.map(clouds.place) }),
  };
  const seen = clouds.surroundingsOf(statedBodiesOf(placed), { cameras: task.cameras, root });
  const isInCamera = task.object && (clouds.levelling || clouds.inCamera.includes(OBJECT_NAME));
  return {
    ...placed,
    ...(seen.length > 0 && { surroundings: [...(placed.surroundings ?? []), ...seen] }),
    frame: task.frame ?? (isInCamera ? 'object' : clouds.levelling),
  };
}

/** The frame of a body that `inHand` is of. A cloud's origin may be as far away as its camera, so there it is moved to the object. */
export function heldFrameOf({ shapes }: Setup, body: number): Pose {
  const { shape } = shapes[body];
  return shape.type === 'mesh' && shape.cloud ? { ...ORIGIN, position: shape.solid.centerOfMass } : ORIGIN;
}

export const volumesIn = ({ bodies, shapes }: Setup, model: GraspModel): VolumeEstimates =>
  volumesOf(
    model,
    bodies,
    shapes.map(({ shape }) => shape),
  );

export function cloudDefaults(setup: Setup, model: GraspModel): string[] {
  const { clouds } = setup;
  return [
    ...describeVolumes(volumesIn(setup, model)),
    clouds?.levelling &&
      "The cloud is set upright on the table that it shows. The world's origin is on that, beneath the object.",
    clouds?.seen.length &&
      `The rest of the cloud gives the fixed ${clouds.seen.length > 1 ? 'bodies' : 'body'} ${clouds.seen.join(' and ')}.`,
  ].filter((sentence) => typeof sentence === 'string');
}

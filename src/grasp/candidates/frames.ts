/** The frame that grasps are given in: the one that the task states, or else the one that their messages name. */

import { composePoses, ORIGIN, type Pose } from '../../../engine/math/pose.ts';
import { norm, ZERO } from '../../../engine/math/vector.ts';
import { Field, listNames } from '../../../scene/field.ts';
import { nominalCameras } from '../../../scene/poses/cameras.ts';
import { objectsOf } from '../bodies.ts';
import type { TaskVariant } from '../compile.ts';
import { readPlainPose } from '../poses.ts';
import { type FrameSpec, frameOf } from '../schema.ts';

/** The pose of a frame in the world, for a grasp of the body with this index. */
export type Frame = (object: number) => Pose;

const IN_WORLD: Frame = () => ORIGIN;

/** What `up: y` does to a mesh. */
const UPRIGHT: Pose = { position: ZERO, orientation: { w: Math.SQRT1_2, x: Math.SQRT1_2, y: 0, z: 0 } };

/** ROS's usual names for the fixed frame, and for the base of a robot. */
const WORLD = /^(world|map|odom|odom_combined)$/;
const ROBOT_BASE = /^(base|base_link|base_footprint|(\w+_)?link_?0)$/;

/** The objects and their surroundings, as the task describes them. */
const describedIn = ({ task }: TaskVariant) => [...objectsOf(task), ...(task.surroundings ?? [])];

const cameraNamed = (name: string, { task }: TaskVariant): Pose | undefined =>
  nominalCameras(task.cameras, Field.root()).get(name);

function readFrame(frame: FrameSpec, variant: TaskVariant, field: Field): Frame {
  if (frame === 'world') return IN_WORLD;
  if (typeof frame === 'object') {
    const pose = 'camera' in frame ? cameraNamed(frame.camera, variant) : readPlainPose(frame, field);
    if (!pose) throw field.at('camera').error('the task has no such camera', 'List it under cameras');
    return () => pose;
  }
  const poses = describedIn(variant).map(({ shape }, body) => {
    const isTurned = frame === 'mesh' && shape.type === 'mesh' && shape.up === 'y';
    return composePoses(variant.model.nominal[body], isTurned ? UPRIGHT : ORIGIN);
  });
  return (object) => poses[object];
}

/** An object at the origin cannot be where a robot stands, so such a task is not in the frame of a robot's base. */
function frameNamed(name: string, variant: TaskVariant): { frame: Frame; meaning: string } | undefined {
  const { task, model } = variant;
  const shape = task.object?.shape;
  const meshName = shape?.type === 'mesh' ? /([^/\\]+)\.\w+$/.exec(shape.file ?? '')?.[1] : undefined;
  if (task.object && ['', 'object', task.object.name, meshName].includes(name))
    return { frame: () => model.nominal[0], meaning: "the object's" };
  const body = describedIn(variant).findIndex((other) => other.name === name);
  if (body >= 0) return { frame: () => model.nominal[body], meaning: 'that of the body of that name' };
  const camera = cameraNamed(name, variant);
  if (camera) return { frame: () => camera, meaning: 'that of the camera of that name' };
  const isWorld = WORLD.test(name) || (ROBOT_BASE.test(name) && norm(model.nominal[0].position) > 0);
  return isWorld ? { frame: IN_WORLD, meaning: "the world's" } : undefined;
}

/** Each frame that is named. The empty name stands for grasps that name none. */
export function resolveFrames(
  names: readonly string[],
  stated: FrameSpec | undefined,
  variant: TaskVariant,
  field: Field,
): { byName: Map<string, Frame>; defaults: string[] } {
  if (stated !== undefined && names.length === 1) {
    const [name] = names;
    const isOwn = stated === 'object' || stated === 'mesh';
    if (isOwn && norm(variant.model.nominal[0].position) > 0 && frameNamed(name, variant)?.frame === IN_WORLD)
      field.warn(
        `the grasps name the frame "${name}", but are read in the object's`,
        'Use world if that was not meant',
      );
    return { byName: new Map([[name, readFrame(stated, variant, field)]]), defaults: [] };
  }
  const defaults: string[] = [];
  function resolve(name: string): Frame {
    if (name === '') return readFrame(stated ?? frameOf(variant.task), variant, field);
    const found = frameNamed(name, variant);
    if (!found)
      throw field.error(
        `the grasps name the frame "${name}", and the task does not say where that is`,
        names.length > 1
          ? `Bring them into one frame; they name ${listNames(names.map((other) => `"${other}"`))}`
          : "Use world if the object's pose is given in it, object if it is the object's own, or give its {position, orientation} in a task",
      );
    defaults.push(`The grasps' frame "${name}" is taken to be ${found.meaning}.`);
    return found.frame;
  }
  return { byName: new Map(names.map((name) => [name, resolve(name)])), defaults };
}

/** Which body each grasp is for. */

import { invertPose, type Pose, transformPoint } from '../../../engine/math/pose.ts';
import { optionField } from '../../../sampling/options.ts';
import { type Field, show, suggest } from '../../../scene/field.ts';
import { objectsOf } from '../bodies.ts';
import type { CompiledTask, TaskVariant } from '../compile.ts';
import type { Setup } from '../model.ts';
import type { GraspTask, TargetsSpec } from '../schema.ts';
import { surfacesOf } from './surface.ts';

/** The index of the loose body of this name, if there is one. A single object also answers to its own `name`. */
export const looseBodyNamed = (name: string, task: GraspTask, { loose, bodies }: Setup): number | undefined =>
  loose.find((body) => bodies[body].name === name) ?? (name === task.object?.name ? 0 : undefined);

export function readObject(name: string, task: GraspTask, setup: Setup, field: Field): number {
  const body = looseBodyNamed(name, task, setup);
  if (body !== undefined) return body;
  const names = setup.loose.map((loose) => setup.bodies[loose].name);
  throw setup.bodies.slice(0, setup.firstOfHand).some((other) => other.name === name)
    ? field.error(`the body ${show(name)} is not free, so it cannot be grasped`, suggest('', names))
    : field.error(`there is no object ${show(name)}`, suggest(name, names));
}

/** The indices of the bodies to seek grasps for; nothing for a task that is about its one `object`. */
export function readTargets(
  given: TargetsSpec | undefined,
  { setup, root }: CompiledTask,
  { task }: TaskVariant,
): readonly number[] | undefined {
  const targets = given ?? task.targets;
  if (targets === undefined) return task.objects && objectsOf(task).map((_, i) => i);
  if (targets === 'all') return setup.loose;
  const field = given ? optionField('targets') : root.at('targets');
  return [...new Set(targets.map((name, i) => readObject(name, task, setup, field.at(i))))];
}

/** Finds which of some bodies has its surface nearest to the pads of a hand in the world. */
export function nearestOf(
  bodies: readonly number[],
  setup: Setup,
  { model }: TaskVariant,
): (hand: Pose) => number {
  const surfaces = surfacesOf(setup, model);
  const { center: [x, y] = [0, 0], padDistance } = setup.gripper;
  return (hand) => {
    const pads = transformPoint(hand, [x, y, padDistance]);
    let [nearest, least] = [bodies[0], Infinity];
    for (const body of bodies.length > 1 ? bodies : []) {
      const distance = surfaces[body]().distance(
        transformPoint(invertPose(model.nominal[body]), pads),
        least,
      );
      if (distance < least) [nearest, least] = [body, distance];
    }
    return nearest;
  };
}

/** Generates candidates on each of a task's targets, and says where it finds none. */

import { type Field, listNames } from '../../../scene/field.ts';
import type { GraspModel, Setup } from '../model.ts';
import type { Grasp } from '../poses.ts';
import { antipodalGrasps } from './antipodal.ts';
import { Clutter } from './clearance.ts';
import { HandVolumes } from './hand-volumes.ts';
import { suctionGrasps } from './suction.ts';
import { surfacesOf } from './surface.ts';

function nothingFound({ gripper: { cup, stroke }, firstOfHand }: Setup, field: Field): Error {
  const room = firstOfHand > 2 ? ', and that the hand has room among the other bodies' : '';
  return cup
    ? field.error(
        `no face was found that a cup of radius ${cup.radius} m can reach and seal on`,
        `Check the size of the object${room}, or use a smaller cup`,
      )
    : field.error(
        `no two opposite faces were found that the gripper, which opens to ${stroke} m, can reach`,
        `Check the size of the object${room}, and give it "units: mm" if its file is in millimetres`,
      );
}

/** Up to `count` for each of the bodies `targets`, in the world. Each names its object. */
export function generateGrasps(
  count: number,
  targets: readonly number[],
  setup: Setup,
  model: GraspModel,
  field: Field,
): Grasp[] {
  const { gripper, bodies } = setup;
  if (gripper.isDexterous)
    throw field.error(
      'grasps are generated only for a hand with two jaws',
      'List them, each with its joint targets',
    );
  const surfaces = surfacesOf(setup, model);
  const scene = {
    setup,
    model,
    surfaces,
    clutter: new Clutter(setup, model, surfaces),
    volumes: new HandVolumes(setup),
  };
  const found = targets.map((object) => ({
    name: bodies[object].name,
    grasps: gripper.cup
      ? suctionGrasps(count, gripper.cup, scene, object)
      : antipodalGrasps(count, scene, object),
  }));

  const unreachable = found.filter(({ grasps }) => grasps.length === 0).map(({ name }) => name);
  if (unreachable.length === found.length) throw nothingFound(setup, field);
  if (unreachable.length > 0)
    field.warn(
      `the hand can reach no grasp on ${listNames(unreachable)}`,
      'Pick what lies on or beside them first, or check that they fit the gripper',
    );
  const few = found
    .filter(({ grasps }) => grasps.length > 0 && grasps.length < count)
    .map(
      ({ name, grasps }) =>
        `${grasps.length} of ${count} grasps were found${found.length > 1 ? ` on ${name}` : ''}`,
    );
  if (few.length > 0) field.warn(`only ${few.join('; ')}`, 'Ask for fewer, or list more yourself');
  return found.flatMap(({ name, grasps }) => grasps.map((grasp) => ({ object: name, ...grasp })));
}

/**
 * Finds an object that nothing holds up, as when a task names a wall and forgets the table. It takes one rollout with the
 * hand out of the way, which also finds a support that is too low, misplaced, or loose and unsupported itself.
 */

import { groupsOf } from '../../engine/groups.ts';
import { composePoses, invertPose, transformPoint } from '../../engine/math/pose.ts';
import { IDENTITY, rotate } from '../../engine/math/rotation.ts';
import { add, distance, norm, scale } from '../../engine/math/vector.ts';
import type { Field } from '../../scene/field.ts';
import { hasDefaultTable, sceneBodiesOf } from './bodies.ts';
import { heldFrameOf } from './clouds.ts';
import type { TaskVariant } from './compile.ts';
import { extentAlong } from './extent.ts';
import { type Attempt, OUT_OF_THE_WAY, objectOf, type Setup } from './model.ts';
import type { Grasp } from './poses.ts';
import type { GraspInput, GraspRunner, GraspTrial } from './trials.ts';

/** In metres: the longest fall that counts as settling. */
export const SETTLING = 0.02;

/** How soon the fingers could reach the object is taken from the first so many grasps. */
const MAX_GRASPS_CHECKED = 16;

/** The least distance that the fingers must close before they can both touch the object. */
function gapToClose(setup: Setup, { model }: TaskVariant, grasps: readonly Grasp[]): number {
  const [{ gripper, shapes }, object] = [setup, objectOf(setup, grasps[0])];
  const gaps = grasps.slice(0, MAX_GRASPS_CHECKED).map(({ orientation, opening = gripper.stroke }) => {
    const [left, right] = [-1, 1].map((side) =>
      extentAlong(
        rotate(orientation, scale(gripper.closingAxis, side)),
        shapes[object].shape,
        model.nominal[object],
      ),
    );
    return opening - left - right;
  });
  return Math.max(0, Math.min(...gaps));
}

/** The empty fingers meet, which ends the rollout, when they would have reached the object of these grasps. */
function idleInput(setup: Setup, variant: TaskVariant, grasps: readonly Grasp[]): GraspInput {
  const { model } = variant;
  const above = scale(setup.protocol.up, OUT_OF_THE_WAY.pile);
  return {
    values: model.draw(model.variates.map(() => 0.5)),
    endsAtGrasp: true,
    grasp: {
      object: grasps[0].object,
      position: add(model.nominal[objectOf(setup, grasps[0])].position, above),
      orientation: IDENTITY,
      opening: gapToClose(setup, variant, grasps),
    },
  };
}

/** How far the object of some grasps fell in that rollout, and whether any of them can still reach it. */
function fallOf(
  setup: Setup,
  { world, hand, object }: Attempt,
  { outcome, inHand }: GraspTrial,
  grasps: readonly Grasp[],
): { object: number; fall: number; isInReach: boolean } {
  const { protocol, gripper, shapes, bodies } = setup;
  const start = world.bodies[object];
  const ofBody = composePoses(inHand, invertPose(heldFrameOf(setup, object)));
  const arrived = composePoses(hand, { position: [0, 0, protocol.approach], orientation: IDENTITY });
  const end =
    outcome === 'missed' || outcome === 'released' ? { ...start, ...composePoses(arrived, ofBody) } : start;
  const depthOf = (body: typeof start): number =>
    extentAlong(scale(protocol.up, -1), shapes[object].shape, body);
  const fall = depthOf(end) - depthOf(start);
  const { center, radius } = bodies[object].collider;
  const reach = radius * Math.max(...start.stretch) + gripper.pad.length / 2;
  const isNear = (pose: Grasp): boolean =>
    distance(transformPoint(pose, [0, 0, gripper.padDistance]), transformPoint(end, center)) <= reach;
  return { object, fall, isInReach: fall <= SETTLING || grasps.some(isNear) };
}

/**
 * Refuses a task whose objects fall out of the reach of all its grasps, which are in the world, and warns of any other
 * fall. `field` is the task's root.
 */
export async function checkSupport(
  runner: GraspRunner,
  setup: Setup,
  variant: TaskVariant,
  grasps: readonly Grasp[],
  { field, signal }: { readonly field: Field; readonly signal: AbortSignal | undefined },
): Promise<void> {
  const { protocol, bodies, grains } = setup;
  const { task, model } = variant;
  const hasTable = hasDefaultTable(task, protocol);
  if ((hasTable && task.object && !task.empirical) || grains || norm(protocol.gravity) === 0) return;

  const byObject = groupsOf(grasps, ({ object = '' }) => object);
  const inputs = byObject.map((own) => idleInput(setup, variant, own));
  const trials = await runner.simulate(inputs, signal);
  const falls = inputs.map(({ values, grasp }, i) =>
    fallOf(setup, model.attempt(values, grasp), trials[i], byObject[i]),
  );
  const { fieldOf } = sceneBodiesOf(task, protocol, field);
  const remedy =
    hasTable || task.tote
      ? 'Check its height, and that the body which it rests on is listed'
      : protocol.hasTable
        ? 'Surroundings replace the default table, so list a fixed body for it to rest on, such as {name: table, shape: {type: plane}, position: [0, 0, HEIGHT]}'
        : 'List a fixed body for it to rest on, or remove gravity';
  for (const { object, fall } of falls.filter(({ fall }) => fall > SETTLING)) {
    const name = object === 0 && task.object ? task.object.name : bodies[object].name;
    const problem = `the object${name === undefined ? '' : ` "${name}"`} is unsupported: it falls ${Number(fall.toPrecision(2))} m before the fingers reach it`;
    if (!falls.some(({ isInReach }) => isInReach)) throw fieldOf(object).error(problem, remedy);
    fieldOf(object).warn(problem, remedy);
  }
}

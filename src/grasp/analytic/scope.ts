/** What the score cannot describe. Each such thing is refused by name. */

import type { InputError } from '../../../engine/errors.ts';
import type { Field } from '../../../scene/field.ts';
import { sceneBodiesOf } from '../bodies.ts';
import type { TaskVariant } from '../compile.ts';
import { isUndriven, objectOf, type Setup } from '../model.ts';
import type { Grasp } from '../poses.ts';
import { handShapeOf } from './hand-shape.ts';

const REMEDY = 'Use the method sample';

/** `grasps` are the candidates, and `root` is the task's. */
export function refusalOf(
  setup: Setup,
  { task, model }: TaskVariant,
  grasps: readonly Grasp[],
  root: Field,
): InputError | undefined {
  const { gripper, protocol, rules, bodies } = setup;
  const refusal = (field: Field, what: string) =>
    field.error(`the method analytic cannot score ${what}`, REMEDY);
  if (gripper.isDexterous || !(gripper.cup || handShapeOf(gripper).hasTwoJaws))
    return refusal(root.at('gripper'), 'a hand that has neither two moving jaws nor a cup');
  if (setup.grains) return refusal(root.at('particles'), 'a grasp among grains');
  if (protocol.name === 'waypoints')
    return refusal(root.at('protocol'), 'a plan, but only lift, tug and shake');
  if (rules.success) return refusal(root.at('success'), 'conditions of success');

  const targets = new Set(grasps.map((grasp) => bodies[objectOf(setup, grasp)].name));
  if (rules.forbidden.some(({ link, body }) => link !== undefined || body === undefined || targets.has(body)))
    return refusal(root.at('forbid'), 'a ban on a link, or on touching the object');
  const own = grasps.findIndex(({ close }) => close !== undefined);
  if (own >= 0)
    return refusal(root.at('grasps').at(own).at('close'), 'a grasp that closes to targets of its own');

  const drawn = model.attempt(model.draw(model.variates.map(() => 0.75)), grasps[0]).world.bodies;
  const moving = model.nominal.findIndex(
    (nominal, i) => bodies[i].motion === 'keyframed' || !isUndriven(nominal) || !isUndriven(drawn[i]),
  );
  return moving < 0
    ? undefined
    : refusal(sceneBodiesOf(task, protocol, root).fieldOf(moving), 'a task in which a body moves by itself');
}

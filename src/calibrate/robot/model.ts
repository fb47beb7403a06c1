/** A task's model on an uncertain robot: each sample first draws a robot, and then that robot's errors. */

import { normalQuantile } from '../../../engine/math/normal.ts';
import { mix, toUniform } from '../../../engine/math/random.ts';
import { compose, fromRotationVector, rotate } from '../../../engine/math/rotation.ts';
import { add, scale, vectorAt } from '../../../engine/math/vector.ts';
import type { Parameter, Values } from '../../../engine/model.ts';
import { DEFAULT_FRICTION } from '../../../engine/physics/contact-law.ts';
import type { World, WorldBody } from '../../../engine/world.ts';
import { axisNames } from '../../../scene/distributions.ts';
import { signed } from '../../../scene/units.ts';
import type { Attempt, GraspModel } from '../../grasp/model.ts';
import { PHYSICAL, type PhysicalRobot, QUANTITIES, type RobotDistribution } from './robot.ts';

const PREFIX = 'robot.';
const ERRORS = {
  position: axisNames(`${PREFIX}positionError`),
  rotation: axisNames(`${PREFIX}rotationError`),
};

/** They follow the task's own, so a sample has the same object with a calibration as without. */
const VARIATES = [...PHYSICAL.map((name) => PREFIX + name), ...ERRORS.position, ...ERRORS.rotation];

const drawn = (name: string, unit: string): Parameter => ({ name, quantity: signed(unit), source: 'drawn' });

const PARAMETERS = [
  ...PHYSICAL.map((name) => drawn(PREFIX + name, QUANTITIES[name].unit)),
  ...ERRORS.position.map((name) => drawn(name, 'm')),
  ...ERRORS.rotation.map((name) => drawn(name, 'rad')),
];

/** The task's parameters that a factor scales. */
const SCALED: Readonly<Record<string, keyof PhysicalRobot>> = {
  'gripper.force': 'forceFactor',
  'wrist.stiffness': 'stiffnessFactor',
  'wrist.angularStiffness': 'stiffnessFactor',
};

/**
 * Hashes a uniform to another, and leaves the median in place. Over their first points, some pairs of Sobol's dimensions
 * move in step, which would make an input of the task look like an effect of the robot (estimate.ts).
 */
const decorrelated = (uniform: number): number => toUniform(mix((uniform - 0.5) * 2 ** 32) + 2 ** 31);

/** The standard normals that chose a sample's physical quantities, from all its uniforms. */
export const robotNormalsIn = (uniforms: readonly number[]): number[] =>
  uniforms
    .slice(-VARIATES.length, PHYSICAL.length - VARIATES.length)
    .map((uniform) => normalQuantile(decorrelated(uniform)));

/** The coefficient of a pair of bodies, by the rules that `WorldBody` states. */
function frictionBetween(a: WorldBody, b: WorldBody): number {
  const [first, second] = [a.frictionPriority ?? -1, b.frictionPriority ?? -1];
  const stated = (bodies: readonly WorldBody[]) => bodies.flatMap(({ friction }) => friction ?? []);
  const deciding = stated(first === second ? [a, b] : [first > second ? a : b]);
  const usesPriority = Math.min(first, second) >= 0 || Math.max(first, second) > 0;
  if (usesPriority && deciding.length > 0) return Math.max(...deciding);
  const [one = DEFAULT_FRICTION, other = one] = stated([a, b]);
  return Math.sqrt(one * other);
}

/**
 * Scales the friction between the object and the hand, whose bodies start at `firstOfHand`. The object slides on its
 * support as before.
 */
function withHandFriction({ world, object: grasped }: Attempt, firstOfHand: number, factor: number): World {
  const object = world.bodies[grasped];
  const frictionPriority = (object.frictionPriority ?? 0) + 1;
  const bodies = world.bodies.map((body, i) =>
    i < firstOfHand ? body : { ...body, frictionPriority, friction: factor * frictionBetween(object, body) },
  );
  return { ...world, bodies };
}

export function onRobot(model: GraspModel, robots: RobotDistribution): GraspModel {
  const first = model.parameters.length;
  const firstError = first + PHYSICAL.length;
  const quantity = (values: Values, name: keyof PhysicalRobot): number =>
    values[first + PHYSICAL.indexOf(name)];
  return {
    ...model,
    parameters: [...model.parameters, ...PARAMETERS],
    variates: [...model.variates, ...VARIATES],

    draw(uniforms, factors) {
      const robot = robots.at(robotNormalsIn(uniforms));
      const errors = uniforms.slice(PHYSICAL.length - VARIATES.length).map(normalQuantile);
      const own = model.draw(uniforms.slice(0, model.variates.length), factors).map((value, slot) => {
        const factor = SCALED[model.parameters[slot].name];
        return factor ? value * robot[factor] : value;
      });
      return [
        ...own,
        ...PHYSICAL.map((name) => robot[name]),
        ...scale(vectorAt(errors, 0), robot.handPositionSd),
        ...scale(vectorAt(errors, 3), robot.handOrientationSd),
      ];
    },

    attempt(values, grasp) {
      const offset = rotate(grasp.orientation, [0, 0, quantity(values, 'approachOffset')]);
      const attempt = model.attempt(values.slice(0, first), {
        ...grasp,
        position: add(add(grasp.position, offset), vectorAt(values, firstError)),
        orientation: compose(fromRotationVector(vectorAt(values, firstError + 3)), grasp.orientation),
      });
      const world = withHandFriction(attempt, model.nominal.length, quantity(values, 'frictionFactor'));
      return { ...attempt, world };
    },
  };
}

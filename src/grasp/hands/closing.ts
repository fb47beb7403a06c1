/** How a hand from a file closes: by its own actuators, or driven at a speed and force as a gripper's firmware does. */

import { dot, type Vector } from '../../../engine/math/vector.ts';
import { type Assembly, type AssemblyActuator, targetOf } from '../../../scene/models/assembly.ts';
import { lengthOf } from '../../../scene/models/equilibrium.ts';
import type { Jaws } from '../../../scene/models/hand/jaws.ts';
import { reachOf } from '../../../scene/models/hand/travel.ts';
import { effectiveInertias } from '../../../scene/models/tree.ts';
import { controlledOf } from './controls.ts';

/** In seconds. An estimate beyond this comes from a range or a force that the file leaves open. */
const LONGEST_CLOSING = 3;
/** After so many time constants a servo has 2% of its way left. */
const TIME_CONSTANTS = 4;

/** From end to end: the times that its inertia, its joints' damping, its own lag and its speed each take. */
function travelTimeOf(actuator: AssemblyActuator, assembly: Assembly, inertia: number): number {
  const { joints, gears, stiffness, damping, minForce, maxForce, control, maxSpeed = Infinity } = actuator;
  const [from, to] = reachOf(actuator, assembly);
  const way = Math.min(Math.abs(to - from), Math.PI * Math.hypot(...gears));
  const ends = (control?.range ?? []).map((value) => targetOf(actuator, value));
  const greatest = (part: 'velocity' | 'force') => Math.max(...ends.map((target) => Math.abs(target[part])));
  const pull =
    stiffness > 0 ? stiffness * way : damping > 0 ? damping * greatest('velocity') : greatest('force');
  const force = Math.min(pull, Math.max(-minForce, maxForce));
  // The joints share the motion in proportion to their gears.
  const drag =
    joints.reduce((sum, joint, k) => sum + assembly.joints[joint].damping * gears[k] ** 2, 0) /
    Math.hypot(...gears) ** 4;
  const lag = stiffness > 0 ? (TIME_CONSTANTS * (damping + drag)) / stiffness : 0;
  const speed = control?.sets === 'velocity' ? greatest('velocity') : maxSpeed;
  return Math.sqrt((2 * inertia * way) / force) + (drag * way) / force + lag + way / speed;
}

/** An estimate of the longest that the hand's own actuators take. Closing ends sooner once the fingers are at rest. */
export function closingTimeOf(assembly: Assembly): number {
  const inertiaOf = effectiveInertias(assembly);
  const times = controlledOf(assembly).map(
    (actuator) => travelTimeOf(actuator, assembly, inertiaOf(actuator)) || 0,
  );
  return Math.min(LONGEST_CLOSING, Math.max(...times));
}

/**
 * How far each finger closes for a unit of the actuator's length ℓ, as the coefficients of 1, ℓ and ℓ²; and the mean of its
 * size. The parabola goes through the slopes over the three thirds of the stroke.
 */
export function ratioOf(actuator: AssemblyActuator, jaws: Jaws): { ratio: Vector; meanRatio: number } {
  const ends = [1, 2 / 3, 1 / 3, 0].map((share) => {
    const { coordinates } = jaws.stopAt(share * jaws.stroke + (1 - share) * leastOpeningOf(jaws));
    return { length: lengthOf(actuator, coordinates), closed: -jaws.openingOf(coordinates) / 2 };
  });
  const [a, b, c] = ends.slice(1).map((end, i) => ({
    at: (end.length + ends[i].length) / 2,
    slope: (end.closed - ends[i].closed) / (end.length - ends[i].length),
  }));
  // Newton's divided differences.
  const first = (b.slope - a.slope) / (b.at - a.at);
  const second = ((c.slope - b.slope) / (c.at - b.at) - first) / (c.at - a.at);
  const ratio: Vector = [
    a.slope - first * a.at + second * a.at * b.at,
    first - second * (a.at + b.at),
    second,
  ];
  return { ratio, meanRatio: Math.abs(dot(ratio, [1, b.at, b.at ** 2])) };
}

/** Of each finger, on an object of a width, by the actuator's own law and without the springs. It is negative if it opens them. */
export function gripForceOf(actuator: AssemblyActuator, jaws: Jaws, control: number, width: number): number {
  const { stiffness, damping, minForce, maxForce } = actuator;
  const { position, velocity, force } = targetOf(actuator, control);
  const length = lengthOf(actuator, jaws.stopAt(width).coordinates);
  const pull = force + stiffness * (position - length) + damping * velocity;
  const { ratio, meanRatio } = ratioOf(actuator, jaws);
  const closes = Math.sign(dot(ratio, [1, length, length ** 2]));
  return (closes * Math.min(Math.max(pull, minForce), maxForce)) / (2 * meanRatio);
}

const leastOpeningOf = ({ stops, openingOf }: Jaws): number =>
  Math.max(0, openingOf(stops[stops.length - 1].coordinates));

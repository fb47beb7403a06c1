/** Gives a grasp's controller its arrays: the tables of a task, and the inputs of an attempt. */

import { type Contents, encodeRows, fill, type SizedArray } from '../../engine/kernel/binding.ts';
import { HUGE } from '../../engine/kernel/index.ts';
import { ORIGIN, transformPoint } from '../../engine/math/pose.ts';
import { type Quaternion, writeQuaternion } from '../../engine/math/rotation.ts';
import { dot, norm, normalize, scale, subtract, type Vector, ZERO } from '../../engine/math/vector.ts';
import { memoized, rememberLast } from '../../engine/memo.ts';
import { treeOf } from '../../engine/physics/articulation/tree.ts';
import { UNSPECIFIED } from '../../engine/physics/contact-law.ts';
import { wrist } from '../../engine/physics/grasp/arm.ts';
import { timers } from '../../engine/physics/grasp/classifier.ts';
import { carried } from '../../engine/physics/grasp/contact-graph.ts';
import { fastForward } from '../../engine/physics/grasp/fast-forward.ts';
import { fingerDrives, fingerGoals, gripper as gripperState } from '../../engine/physics/grasp/fingers.ts';
import { gripCoordinates, gripFriction, gripImpulses } from '../../engine/physics/grasp/grip.ts';
import { handLayout, handParts, target } from '../../engine/physics/grasp/hand.ts';
import { RESTING_PHASES, resting } from '../../engine/physics/grasp/resting.ts';
import { sensors } from '../../engine/physics/grasp/sensors.ts';
import { settling } from '../../engine/physics/grasp/settling.ts';
import { hand, segment, stage } from '../../engine/physics/grasp/stages.ts';
import { cup, cupLayout, cupPairs, lipDirections } from '../../engine/physics/grasp/suction.ts';
import { touchForces, touchSums } from '../../engine/physics/grasp/touches.ts';
import type { Extension } from '../../engine/physics/rigid/plan.ts';
import { posed } from '../../scene/models/assembly.ts';
import { type Gripper, LIP_DIRECTIONS, type Posture } from './gripper.ts';
import type { Attempt, Setup } from './model.ts';
import { FIRST_PART, FLANGE, MOUNT } from './mounting.ts';
import { planContents, planInputs, planTables } from './plan/codec.ts';
import type { Wrist } from './wrist.ts';

/** By body of the hand: the direction in which its finger opens, which is away from the z axis. */
function outwardDirections(gripper: Gripper): Vector[] {
  const { assembly, fingers, closingAxis } = gripper;
  const hasTwoFingers = Math.max(...fingers) === 2;
  return posed(assembly, gripper.postureOf({}).coordinates).bodies.map((body, i) => {
    const [x, y] = fingers[i] > 0 ? transformPoint(body, body.centerOfMass) : ZERO;
    return normalize(hasTwoFingers ? scale(closingAxis, dot(closingAxis, [x, y, 0])) : [x, y, 0]);
  });
}

function cupTables({ gripper, pairs, firstOfHand }: Setup) {
  if (!gripper.cup) return [];
  const { body, radius, travel } = gripper.cup;
  const withCup = pairs.flatMap((ends, pair) =>
    ends.includes(firstOfHand + FIRST_PART + body) ? { ends, pair } : [],
  );
  const rows = Array.from({ length: firstOfHand }, (_, object) => ({
    pair: withCup.find(({ ends }) => ends.includes(object))?.pair ?? 0,
  }));
  return [
    fill(cupLayout, [{ radius, travel }]),
    fill(cupPairs, rows),
    fill(
      lipDirections,
      [...LIP_DIRECTIONS, ZERO].map((direction) => ({ direction })),
    ),
  ];
}

export function graspExtension(setup: Setup): Extension {
  const { gripper, protocol, bodies, pairs, firstOfHand } = setup;
  const outward = outwardDirections(gripper);
  const parts = bodies.map((_, body) => {
    const own = body - firstOfHand - FIRST_PART;
    return {
      isHand: Number(body >= firstOfHand),
      finger: gripper.fingers[own] ?? 0,
      outward: outward[own] ?? ZERO,
    };
  });
  const actuators = gripper.assembly.actuators.length;
  const objects = Math.max(...setup.loose) + 1;
  const [flange, mount] = [firstOfHand + FLANGE, firstOfHand + MOUNT];
  return {
    tables: [
      fill(handLayout, [
        {
          flange,
          mount,
          actuators,
          objects,
          fingers: Math.max(0, ...gripper.fingers),
          reach: gripper.padDistance,
        },
      ]),
      fill(handParts, parts),
      ...planTables(setup),
      ...cupTables(setup),
    ],
    records: [
      [hand, 1],
      [settling, 1],
      [resting, bodies.length],
      [carried, bodies.length],
      [touchForces, pairs.length],
      [touchSums, pairs.length],
      [gripFriction, 1],
      [gripCoordinates, treeOf(setup.topology).dofs.length],
    ],
    inputs: [
      [target, 1],
      [wrist, 1],
      [cup, 1],
      [fingerDrives, actuators],
      [fingerGoals, actuators * protocol.commands.length],
      [gripperState, 1],
      ...planInputs(protocol),
    ],
    arrays: [stage, segment, sensors, timers, fastForward, gripImpulses].map(
      (array): SizedArray => [array, 1],
    ),
  };
}

/**
 * At first touch, driven fingers have this many times the force that bears the object and gives it their speed in so many
 * seconds. They have so many kilograms of their own to move.
 */
const FIRST_TOUCH = { factor: 4, seconds: 0.004, mass: 0.03 };

function drivesOf(
  { gripper: { drive, assembly }, protocol }: Setup,
  posture: Posture,
  force: number,
  objectMass: number,
) {
  const { factor, seconds, mass } = FIRST_TOUCH;
  return posture.open.map((goal, actuator) => {
    const targetSpeed = assembly.actuators[actuator].maxSpeed ?? HUGE;
    if (actuator !== drive?.actuator)
      return { goal, targetSpeed, speed: 0, force: 0, firstEffort: 0, effort: 0, ratio: ZERO };
    const acceleration = drive.speed / seconds + norm(protocol.gravity);
    const effort = Math.min(force, (factor * acceleration * (objectMass + mass)) / 2);
    return {
      goal,
      targetSpeed: HUGE,
      speed: drive.speed,
      force,
      firstEffort: effort,
      effort,
      ratio: drive.ratio,
    };
  });
}

const AT_REST = { velocity: ZERO, spin: ZERO };

/** Each is encoded again only if it differs from that of the attempt before. */
const partsOf = memoized((setup: Setup) => ({
  hand: rememberLast((force: number, isPathClear: boolean, stageCount: number) =>
    encodeRows(hand, [
      {
        position: ZERO,
        orientation: ORIGIN.orientation,
        force,
        isGripping: 0,
        grip: ORIGIN,
        slip: 0,
        turn: 0,
        isPathClear: Number(isPathClear),
        stage: 0,
        stageCount,
        stageSteps: 0,
        totalSteps: 0,
        outcome: -1,
        obstructedIn: 0,
      },
    ]),
  ),
  drives: rememberLast((posture: Posture, force: number, objectMass: number) =>
    encodeRows(fingerDrives, drivesOf(setup, posture, force, objectMass)),
  ),
  controls: rememberLast(
    (
      object: number,
      stillSteps: number,
      { force: maxForce, torque, stop }: Wrist,
      force: number,
      goals: Attempt['goals'],
      plan: Attempt['plan'],
    ) => [
      encodeRows(target, [{ body: object }]),
      encodeRows(settling, [{ steps: stillSteps, stillSteps: 0, overlap: 0 }]),
      encodeRows(wrist, [
        {
          force: maxForce,
          torque,
          stop: Math.min(stop, HUGE),
          payload: 0,
          lastTwist: AT_REST,
          lastDuration: 0,
        },
      ]),
      encodeRows(cup, [{ force, isSealed: 0 }]),
      encodeRows(fingerGoals, goals),
      ...planContents(setup.protocol, plan),
    ],
  ),
}));

function restingContents({ world: { bodies }, seenAtRest, hasHolds }: Attempt): Contents {
  const [{ offsets, info }, held] = [resting, hasHolds ? RESTING_PHASES.holding : RESTING_PHASES.landing];
  const numbers = Array<number>(bodies.length * info.stride);
  for (let body = 0, at = 0; body < bodies.length; body++, at += info.stride) {
    numbers[at + offsets.phase] = body < seenAtRest.length && seenAtRest[body] ? held : RESTING_PHASES.done;
    numbers[at + offsets.resistance] = bodies[body].rollingResistance ?? UNSPECIFIED;
    numbers[at + offsets.spin] = 0;
  }
  return [resting, numbers];
}

/** A copy of the hand's row, with a pose in it. */
function placedAt([, template]: Contents, position: Vector, orientation: Quaternion): Contents {
  const [numbers, { offsets }] = [template.slice() as number[], hand];
  for (let axis = 0; axis < 3; axis++) numbers[offsets.position + axis] = position[axis];
  writeQuaternion(numbers, offsets.orientation, orientation);
  return [hand, numbers];
}

/** With `stillSteps` the hand waits, and the world halts once its bodies have been at rest for so many steps. */
export function attemptContents(setup: Setup, attempt: Attempt, origin: Vector, stillSteps = 0): Contents[] {
  const { world, object, hand: start, force, plan } = attempt;
  const parts = partsOf(setup);
  const stageCount = attempt.endsAtGrasp ? 1 + Number(setup.protocol.grips) : plan.stages.length;
  return [
    placedAt(
      parts.hand(force, attempt.isPathClear, stageCount),
      subtract(start.position, origin),
      start.orientation,
    ),
    parts.drives(attempt.posture, force, world.bodies[object].mass),
    restingContents(attempt),
    ...parts.controls(object, stillSteps, attempt.wrist, force, attempt.goals, plan),
  ];
}

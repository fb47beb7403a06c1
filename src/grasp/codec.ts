/** Translates between a grasp and its controller's arrays: the tables of a task, the inputs of an attempt, and the outputs. */

import { type Contents, encodeRows, fill, type SizedArray } from '../../engine/kernel/binding.ts';
import { HUGE } from '../../engine/kernel/index.ts';
import { composePoses, invertPose, ORIGIN, type Pose, transformPoint } from '../../engine/math/pose.ts';
import { rotationBetween } from '../../engine/math/rotation.ts';
import {
  add,
  distance,
  dot,
  norm,
  normalize,
  scale,
  subtract,
  type Vector,
  ZERO,
} from '../../engine/math/vector.ts';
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
import type { WorldOutputs } from '../../engine/physics/rigid/codec.ts';
import type { Extension } from '../../engine/physics/rigid/plan.ts';
import { poses } from '../../engine/physics/rigid/state.ts';
import { posed } from '../../scene/models/assembly.ts';
import type { ContactForce, Handling, Touch } from './contacts.ts';
import { type Gripper, LIP_DIRECTIONS } from './gripper.ts';
import type { Attempt, Setup } from './model.ts';
import { FIRST_PART, FLANGE, MOUNT } from './mounting.ts';
import { planContents, planInputs, planTables } from './plan/codec.ts';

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

function drivesOf({ drive, assembly }: Gripper, { world, object, posture, force }: Attempt) {
  const { factor, seconds, mass } = FIRST_TOUCH;
  return posture.open.map((goal, actuator) => {
    const targetSpeed = assembly.actuators[actuator].maxSpeed ?? HUGE;
    if (actuator !== drive?.actuator)
      return { goal, targetSpeed, speed: 0, force: 0, firstEffort: 0, effort: 0, ratio: ZERO };
    const acceleration = drive.speed / seconds + norm(world.gravity);
    const effort = Math.min(force, (factor * acceleration * (world.bodies[object].mass + mass)) / 2);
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

/** With `stillSteps` the hand waits, and the world halts once its bodies have been at rest for so many steps. */
export function attemptContents(
  { gripper, protocol }: Setup,
  attempt: Attempt,
  origin: Vector,
  stillSteps = 0,
): Contents[] {
  const { world, hand: start, force, isPathClear, seenAtRest, plan, endsAtGrasp } = attempt;
  const { force: maxForce, torque, stop } = attempt.wrist;
  return [
    encodeRows(hand, [
      {
        position: subtract(start.position, origin),
        orientation: start.orientation,
        force,
        isGripping: 0,
        grip: ORIGIN,
        slip: 0,
        turn: 0,
        isPathClear: Number(isPathClear),
        stage: 0,
        stageCount: endsAtGrasp ? 1 + Number(protocol.grips) : plan.stages.length,
        stageSteps: 0,
        totalSteps: 0,
        outcome: -1,
        obstructedIn: 0,
      },
    ]),
    encodeRows(target, [{ body: attempt.object }]),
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
    encodeRows(fingerDrives, drivesOf(gripper, attempt)),
    encodeRows(fingerGoals, attempt.goals),
    ...planContents(protocol, plan),
    encodeRows(
      resting,
      world.bodies.map(({ rollingResistance }, body) => ({
        phase: RESTING_PHASES[seenAtRest[body] ? (attempt.hasHolds ? 'holding' : 'landing') : 'done'],
        resistance: rollingResistance ?? UNSPECIFIED,
        spin: 0,
      })),
    ),
  ];
}

/** A link's force on a body is the sum of those of its parts. `forceOf` tells which of a pair's forces is meant. */
function touchesOf(
  { pairs, bodies, hand: { bodies: parts }, firstOfHand }: Setup,
  forceOf: (pair: number) => number,
  isGrip: (body: number) => boolean,
): Touch[] {
  const touches = new Map<string, Touch>();
  for (const [pair, ends] of pairs.entries()) {
    const [body, part] = [Math.min(...ends), Math.max(...ends)];
    const force = body < firstOfHand && part >= firstOfHand ? forceOf(pair) : 0;
    if (!(force > 0)) continue;
    const { link } = parts[part - firstOfHand];
    const key = `${body} ${link}`;
    touches.set(key, {
      link,
      body: bodies[body].name,
      force: force + (touches.get(key)?.force ?? 0),
      isGrip: isGrip(body),
    });
  }
  return [...touches.values()];
}

/** In newtons: what is left of a filtered force long after its contact has ended. */
const NO_FORCE = 1e-3;

/** The contacts at a stop, with their present forces. `gripped` is the index of the object, once the hand closes on it. */
export const contactsAt = (
  setup: Setup,
  outputs: WorldOutputs,
  stop: number,
  gripped: number | undefined,
): Touch[] =>
  touchesOf(
    setup,
    (pair) => outputs.record(touchForces, pair, stop).force,
    (body) => body === gripped,
  ).filter(({ force }) => force > NO_FORCE);

/** The forces at a stop: of the hand on any body, and of any body on the object. `centerOf` gives a centre of mass then. */
export function forcesAt(
  { pairs, bodies, hand: { bodies: parts }, firstOfHand }: Setup,
  outputs: WorldOutputs,
  stop: number,
  { object, centerOf }: { readonly object: number; centerOf(body: number): Vector },
): ContactForce[] {
  return pairs.flatMap(([first, second], pair) => {
    const { force } = outputs.record(touchForces, pair, stop);
    if (!(force > NO_FORCE)) return [];
    const sums = outputs.record(touchSums, pair, stop);
    const isOnFirst = second >= firstOfHand || first === object;
    const [on, by, sign] = isOnFirst ? [first, second, 1] : [second, first, -1];
    // A patch keeps its torsion along the normal of its friction.
    const axis = normalize(sums.normal);
    const tangential = subtract(sums.friction, scale(axis, dot(axis, sums.friction)));
    return {
      body: bodies[on].name,
      ...(by >= firstOfHand ? { link: parts[by - firstOfHand].link } : { other: bodies[by].name }),
      point: add(centerOf(first), scale(sums.lever, 1 / sums.load)),
      normal: scale(axis, sign),
      force: scale(add(sums.normal, tangential), (sign * force) / sums.load),
    };
  });
}

/** `isGripped` is whether the attempt had a grip whose slip counts. That is the most in any one grip. */
export function handlingOf(
  setup: Setup,
  outputs: WorldOutputs,
  grasped: number,
  isGripped: boolean,
): Handling {
  const forces = setup.pairs.map((_, pair) => outputs.record(touchForces, pair));
  const [object, mount]: Pose[] = [grasped, setup.firstOfHand + MOUNT].map((body) =>
    outputs.record(poses, body),
  );
  const { isGripping, grip, slip, turn } = outputs.record(hand);
  const end = isGripping > 0 ? composePoses(invertPose(mount), object) : grip;
  return {
    touches: [
      ...touchesOf(
        setup,
        (pair) => forces[pair].unintended,
        () => false,
      ),
      ...touchesOf(
        setup,
        (pair) => forces[pair].grip,
        () => true,
      ),
    ],
    slip: isGripped ? Math.max(slip, distance(grip.position, end.position)) : 0,
    turn: isGripped ? Math.max(turn, norm(rotationBetween(grip.orientation, end.orientation))) : 0,
  };
}

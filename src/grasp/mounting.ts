/** Puts a hand on the arm, as the last bodies of a world: the arm's flange, the wrist's mount, and the hand's own. */

import { NO_TARGET, type WorldActuator } from '../../engine/joints.ts';
import { composePoses, ORIGIN, type Pose, transformPoint } from '../../engine/math/pose.ts';
import { dot, scale, type Vector, ZERO } from '../../engine/math/vector.ts';
import { memoized, rememberLast } from '../../engine/memo.ts';
import { WRIST_DOFS } from '../../engine/physics/grasp/hand.ts';
import { type Topology, UNDRIVEN, type World, type WorldBody } from '../../engine/world.ts';
import { type Assembly, type AssemblyBody, posed } from '../../scene/models/assembly.ts';
import type { Gripper, Posture } from './gripper.ts';
import { jointOf, solidBody } from './hands/parts.ts';
import { type Wrist, wristActuators, wristJoints } from './wrist.ts';

/** Their indices among a mounted hand's bodies. The hand's own follow. */
export const [FLANGE, MOUNT, FIRST_PART] = [0, 1, 2];

/** A frame needs a body, so it gets a speck that touches nothing. */
const frameBody = (name: string): AssemblyBody => ({
  ...solidBody(
    { shape: { type: 'sphere', radius: 1e-4 }, dimensions: [1e-4, 1e-4, 1e-4] },
    { name, link: name, mass: 1e-3, ...ORIGIN },
  ),
  collides: false,
});

const shifted = <Item extends { readonly joints: readonly number[] }>(item: Item, by: number): Item => ({
  ...item,
  joints: item.joints.map((joint) => joint + by),
});

/** What a file leaves free, or joins to its world, is on the mount. */
export function mounted({ bodies, joints, couplings, actuators, exclusions }: Assembly): Assembly {
  const loose = [...bodies.keys()].filter((body) => joints.every((joint) => joint.body !== body));
  const own = [...loose.map((body) => jointOf(bodies[body].name, 'fixed', [body])), ...joints].map(
    (joint) => ({
      ...joint,
      body: FIRST_PART + joint.body,
      parent: joint.parent === undefined ? MOUNT : FIRST_PART + joint.parent,
    }),
  );
  const firstJoint = WRIST_DOFS + loose.length;
  return {
    bodies: [frameBody('flange'), frameBody('hand'), ...bodies],
    joints: [...wristJoints(FLANGE, MOUNT), ...own],
    couplings: couplings.map((coupling) => shifted(coupling, firstJoint)),
    actuators: actuators.map((actuator) => shifted(actuator, firstJoint)),
    exclusions: exclusions.map(([a, b]) => [FIRST_PART + a, FIRST_PART + b]),
    keyframes: [],
  };
}

/** The index of a hand's first joint among those of its mounted assembly. */
export const firstJointOf = (hand: Assembly, { assembly }: Gripper): number =>
  hand.joints.length - assembly.joints.length;

/** The mechanism of a mounted hand, whose first body has this index in the world. */
export function mechanismOf(hand: Assembly, first: number): Omit<Topology, 'contact' | 'bodies'> {
  const wrist = hand.joints.slice(0, WRIST_DOFS).map(({ name }, joint) => ({ name, joints: [joint] }));
  return {
    joints: hand.joints.map((joint) => ({
      ...joint,
      body: first + joint.body,
      parent: first + (joint.parent ?? MOUNT),
    })),
    couplings: hand.couplings,
    actuators: [...wrist, ...hand.actuators].map(({ name, joints }) => ({ name, joints, times: [0] })),
    exclusions: hand.exclusions.map(([a, b]) => [first + a, first + b]),
  };
}

/** What varies between the worlds of a hand. */
export interface HandState {
  readonly pose: Pose;
  readonly posture: Posture;
  readonly wrist: Wrist;
  /** Of each driven finger. */
  readonly force: number;
  /** In place of those of the links. */
  readonly friction: number | undefined;
  readonly rollingResistance: number | undefined;
  readonly objectMass: number;
}

/** The mass of some bodies, and the mean of their moments of inertia about the three axes at the origin. */
function inertiaOf(bodies: readonly AssemblyBody[]): { mass: number; inertia: number } {
  const sum = (of: (body: AssemblyBody) => number): number =>
    bodies.reduce((total, body) => total + of(body), 0);
  return {
    mass: sum(({ mass }) => mass),
    inertia: sum((body) => {
      const [center, [x, y, z]] = [transformPoint(body, body.centerOfMass), body.inertia];
      return (x[0] + y[1] + z[2] + 2 * body.mass * dot(center, center)) / 3;
    }),
  };
}

/** The ratio of a drive at the length that some coordinates give its actuator. */
function ratioAt({ assembly, drive }: Gripper, coordinates: readonly number[]): number {
  if (!drive) return 0;
  const { joints, gears } = assembly.actuators[drive.actuator];
  const length = joints.reduce((sum, joint, i) => sum + gears[i] * coordinates[joint], 0);
  return dot(drive.ratio, [1, length, length ** 2]);
}

/** A body of the hand in a world. This runs for every sample, and spreading would cost several times as much as listing the keys. */
function carried(body: WorldBody, { pose, friction, rollingResistance }: HandState): WorldBody {
  const { position, orientation } = composePoses(pose, body);
  return {
    position,
    orientation,
    velocity: ZERO,
    angularVelocity: ZERO,
    mass: body.mass,
    centerOfMass: body.centerOfMass,
    inertia: body.inertia,
    stretch: body.stretch,
    alternative: undefined,
    friction: friction ?? body.friction,
    frictionPriority: friction === undefined ? body.frictionPriority : undefined,
    restitution: undefined,
    rollingResistance: body.rollingResistance ?? rollingResistance,
    patchRadius: body.patchRadius,
    linearDamping: 0,
    angularDamping: 0,
    force: body.force,
    torque: ZERO,
    keyframes: body.keyframes,
    keyframeTimes: undefined,
  };
}

function assembledBody(body: AssemblyBody, gravity: Vector): WorldBody {
  const { position, orientation, mass, centerOfMass, inertia, gravityCompensation = 0 } = body;
  const { friction, frictionPriority, rollingResistance, patchRadius } = body;
  return {
    ...{ ...UNDRIVEN, position, orientation, mass, centerOfMass, inertia, stretch: [1, 1, 1], keyframes: [] },
    ...{ friction, frictionPriority, rollingResistance, patchRadius, restitution: undefined },
    force: scale(gravity, -mass * gravityCompensation),
  };
}

/** Gives the world of some other bodies and the hand. That is assembled at the origin once for each posture, and then moved. */
export function handBuilder(gripper: Gripper, hand: Assembly, gravity: Vector) {
  const { drive } = gripper;
  const [firstJoint, inertia] = [firstJointOf(hand, gripper), inertiaOf(hand.bodies)];
  const matched = drive?.matchedJoints?.map((joint) => firstJoint + joint) ?? [];
  const inPosture = memoized((posture: Posture) => {
    const { bodies, joints, couplings } = posed(hand, [...Array(firstJoint).fill(0), ...posture.coordinates]);
    return { bodies: bodies.map((body) => assembledBody(body, gravity)), joints, couplings };
  });

  const armaturesFor = rememberLast((objectMass: number) =>
    hand.joints.map((_, joint) => (matched.includes(joint) ? objectMass / matched.length : undefined)),
  );

  const actuatorsFor = rememberLast((posture: Posture, wrist: Wrist, force: number): WorldActuator[] => {
    const limit = 2 * force * Math.abs(ratioAt(gripper, posture.coordinates));
    const driven = {
      stiffness: 0,
      damping: Infinity,
      minForce: -limit,
      maxForce: limit,
      targets: [NO_TARGET],
    };
    const own = hand.actuators.map((actuator, i) => ({
      ...actuator,
      ...(i === drive?.actuator ? driven : { targets: [posture.open[i]] }),
    }));
    return [...wristActuators(wrist, inertia), ...own];
  });

  return (others: readonly WorldBody[], state: HandState): World => {
    const { bodies: assembled, joints, couplings } = inPosture(state.posture);
    const bodies = others.slice();
    for (const body of assembled) bodies.push(carried(body, state));
    return {
      gravity,
      stiffness: undefined,
      bodies,
      assembled,
      joints,
      armatures: armaturesFor(state.objectMass),
      couplings,
      actuators: actuatorsFor(state.posture, state.wrist, drive ? state.force : 0),
    };
  };
}

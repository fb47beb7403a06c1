/** Encodes articulations for the kernels: the tables of a topology, and the inputs of a world. */

import { type JointType, NO_TARGET, type WorldActuator, type WorldJoint } from '../../joints.ts';
import {
  type Contents,
  encodeRows,
  fill,
  type SizedArray,
  type TableContents,
} from '../../kernel/binding.ts';
import { type HostOf, HUGE } from '../../kernel/index.ts';
import { composePoses, invertPose, ORIGIN, type Pose } from '../../math/pose.ts';
import { IDENTITY, rotate } from '../../math/rotation.ts';
import { add, cross, diagonal, dot, subtract, type Vector, ZERO } from '../../math/vector.ts';
import { rememberLast } from '../../memo.ts';
import { centerOfMassOf, startingPose, type Topology, type World } from '../../world.ts';
import { finite, jointFramesOf } from '../joints/codec.ts';
import type { Extent } from '../rigid/state.ts';
import { closureFrames, closures, couplingLengths, couplings } from './equalities.ts';
import { servoSettings, servoStates, servos } from './servos.ts';
import { articulationCounts, dofSettings, dofStates, dofs, mounts, termDofs, termGears } from './state.ts';
import { scheduleCount, schedules, servoCommands, targets, targetTimes } from './targets.ts';
import { type Dof, treeOf } from './tree.ts';

/** The linear and the angular rows of a joint that closes a loop. */
const LOCKED: Readonly<Record<JointType, readonly [number, number]>> = {
  revolute: [3, 2],
  prismatic: [2, 3],
  spherical: [3, 0],
  fixed: [3, 3],
};

/** After the actuators, each dof of a joint has three servos: its spring and stops, its dry friction, and its motor. */
const SERVOS_PER_DOF = 3;

const isOfJoint = ({ joint, kind }: Dof): boolean => joint !== undefined && kind !== 'weld';

/** The dof of a revolute or prismatic joint. It is negative if the joint has none. */
export const dofOfJoint = (topology: Topology, joint: number): number =>
  treeOf(topology).dofs.findIndex(
    (dof) => dof.joint === joint && (dof.kind === 'hinge' || dof.kind === 'slide'),
  );

/** The servo that is the motor of such a joint. */
export function servoOfMotor(topology: Topology, joint: number): number {
  const upToItsOwn = treeOf(topology).dofs.slice(0, dofOfJoint(topology, joint) + 1);
  return (topology.actuators?.length ?? 0) + SERVOS_PER_DOF * upToItsOwn.filter(isOfJoint).length - 1;
}

export interface ArticulationPlan {
  readonly tables: readonly TableContents[];
  readonly outputs: readonly SizedArray[];
  readonly inputs: readonly SizedArray[];
  readonly sizes: Record<Extract<Extent, 'dof' | 'dofPair' | 'servo' | 'equality' | 'equalityDof'>, number>;
}

export function planArticulations(topology: Topology): ArticulationPlan {
  const { bodies, joints = [], actuators = [], couplings: coupled = [] } = topology;
  const tree = treeOf(topology);
  const terms: { dof: number }[] = [];
  const rangeOf = (members: readonly number[]) => ({
    firstTerm: terms.push(...members.map((dof) => ({ dof }))) - members.length,
    terms: members.length,
  });
  const dofsOf = (members: readonly number[]): number[] =>
    members.map((joint) => dofOfJoint(topology, joint));
  const servoRows = [
    ...actuators.map((actuator) => ({ ...rangeOf(dofsOf(actuator.joints)), isActuator: 1 })),
    ...tree.dofs.flatMap((dof, i) =>
      Array.from({ length: isOfJoint(dof) ? SERVOS_PER_DOF : 0 }, () => ({ ...rangeOf([i]), isActuator: 0 })),
    ),
  ];
  let equalities = 0;
  const closureRows = tree.closures.map((joint) => {
    const { type, body, parent = -1 } = joints[joint];
    const [[linearRows, angularRows], firstRow] = [LOCKED[type], equalities];
    equalities += linearRows + angularRows;
    return { body, parent, firstRow, linearRows, angularRows };
  });
  const couplingRows = coupled.map((coupling) => ({
    ...rangeOf(dofsOf(coupling.joints)),
    row: equalities++,
  }));
  const times: number[] = [];
  const scheduleRows = actuators.flatMap(({ times: own }, servo) =>
    own.length > 1 ? [{ servo, first: times.length, last: times.push(...own) - 1 }] : [],
  );
  const count = tree.dofs.length;
  const dofRows = tree.dofs.map(({ kind, parent = -1, base = -1, joint, axis }) => ({
    parent,
    base,
    isSlide: Number(kind === 'slide'),
    endsBall: Number(kind === 'ball' && axis === 2),
    isCompensated: Number(joints[joint ?? -1]?.isCompensated ?? false),
  }));
  return {
    tables: [
      fill(articulationCounts, [
        {
          dofs: count,
          servos: servoRows.length,
          closures: closureRows.length,
          couplings: couplingRows.length,
        },
      ]),
      fill(dofs, dofRows),
      fill(termDofs, terms),
      fill(servos, servoRows),
      fill(closures, closureRows),
      fill(couplings, couplingRows),
      fill(schedules, scheduleRows),
      fill(scheduleCount, [{ count: scheduleRows.length }]),
    ],
    outputs: [
      [dofStates, count],
      [servoStates, servoRows.length],
    ],
    inputs: [
      [dofSettings, count],
      [mounts, count > 0 ? bodies.length : 0],
      [termGears, terms.length],
      [servoSettings, servoRows.length],
      [servoCommands, servoRows.length],
      [targetTimes, times.length],
      [targets, times.length],
      [closureFrames, closureRows.length],
      [couplingLengths, couplingRows.length],
    ],
    sizes: {
      dof: count,
      dofPair: count * count,
      servo: servoRows.length,
      equality: equalities,
      equalityDof: equalities * count,
    },
  };
}

type Servo = Omit<WorldActuator, 'gears'> & { readonly delay?: number; readonly ramp?: number };

const IDLE: Servo = {
  stiffness: 0,
  damping: 0,
  minForce: -Infinity,
  maxForce: Infinity,
  targets: [NO_TARGET],
};

const holding = (velocity: number, effort: number): Servo => ({
  stiffness: 0,
  damping: Infinity,
  minForce: -effort,
  maxForce: effort,
  targets: [{ position: 0, velocity, force: 0 }],
});

function motorServoOf({ motor }: WorldJoint): Servo {
  if (!motor) return IDLE;
  const { speed, effort, delay, ramp } = motor;
  return Number.isFinite(speed)
    ? { ...holding(speed, effort), delay, ramp }
    : { ...IDLE, targets: [{ ...NO_TARGET, force: Math.sign(speed) * effort }], delay, ramp };
}

function servosOf(joint: WorldJoint, { kind }: Dof): Servo[] {
  const { stiffness, damping, rest, lower, upper, friction } = joint;
  const targets = [{ position: rest, velocity: 0, force: 0 }];
  const spring =
    kind === 'ball'
      ? { ...IDLE, damping }
      : { stiffness, damping, minForce: -Infinity, maxForce: Infinity, lower, upper, targets };
  return [spring, friction ? holding(0, friction) : IDLE, motorServoOf(joint)];
}

const settingsOf = (servo: Servo): HostOf<typeof servoSettings.layout> => ({
  stiffness: servo.stiffness,
  damping: finite(servo.damping),
  minForce: finite(servo.minForce),
  maxForce: finite(servo.maxForce),
  lower: finite(servo.lower ?? -HUGE),
  upper: finite(servo.upper ?? HUGE),
  delay: servo.delay ?? 0,
  ramp: servo.ramp ?? 0,
});

const UNIT_VECTORS = diagonal([1, 1, 1]);

/** The geometry of a world's articulations. Their armatures are left at zero. */
export function encodeDofs(topology: Topology, world: World, origin: Vector): Contents[] {
  const [tree, { bodies, joints = [] }] = [treeOf(topology), world];
  if (tree.dofs.length === 0) return [];
  const anchors = tree.dofs.map(({ joint, body }) =>
    joint === undefined ? centerOfMassOf(bodies[body]) : joints[joint].frame.position,
  );
  const centerPoseOf = (body: number): Pose => ({
    position: centerOfMassOf(bodies[body]),
    orientation: startingPose(bodies[body]).orientation,
  });
  function twistAt(body: number | undefined, point: Vector): readonly [Vector, Vector] {
    if (body === undefined) return [ZERO, ZERO];
    const { velocity, angularVelocity: spin } = bodies[body];
    return [add(velocity, cross(spin, subtract(point, centerOfMassOf(bodies[body])))), spin];
  }

  const rows = tree.dofs.map(({ kind, parent, base, body, joint, axis: worldAxis }, i) => {
    const { frame = ORIGIN, initial = 0 } = joint === undefined ? {} : joints[joint];
    const carrier =
      base === undefined
        ? { position: parent === undefined ? origin : anchors[parent], orientation: IDENTITY }
        : centerPoseOf(base);
    const { position, orientation } = composePoses(invertPose(carrier), {
      position: anchors[i],
      orientation: IDENTITY,
    });
    const axis =
      kind === 'weld'
        ? ZERO
        : worldAxis === undefined
          ? rotate(frame.orientation, [0, 0, 1])
          : UNIT_VECTORS[worldAxis];
    // The first kick projects whatever of the bodies' velocities these rates do not account for.
    const [own, carried] = [body, topology.joints?.[joint ?? -1]?.parent].map(
      (end) => twistAt(end, anchors[i])[kind === 'slide' ? 0 : 1],
    );
    const rate = dot(subtract(own, carried), axis);
    return {
      offset: position,
      orientation,
      axis,
      initial,
      armature: 0,
      coordinate: initial,
      rate,
      presentRate: rate,
    };
  });
  const mountOf = (link: number | undefined, body: number): Pose => {
    if (link === undefined) return ORIGIN;
    const { position, orientation } = centerPoseOf(body);
    return { position: subtract(position, anchors[link]), orientation };
  };
  return [
    encodeRows(dofSettings, rows),
    encodeRows(dofStates, rows),
    encodeRows(mounts, tree.links.map(mountOf)),
    encodeRows(
      closureFrames,
      tree.closures.map((joint) =>
        jointFramesOf(topology, world, origin, joint, closureFrameOf(topology, world, joint)),
      ),
    ),
  ];
}

/** A ball that closes a loop is given the axes of its body's own joint, so that a planar loop has one row across its plane. */
function closureFrameOf(topology: Topology, { joints = [] }: World, joint: number): Pose {
  const [{ dofs, links }, { frame }] = [treeOf(topology), joints[joint]];
  const { type, body, parent = body } = (topology.joints ?? [])[joint];
  const carrier = [body, parent].map((end) => dofs[links[end] ?? -1]).find((dof) => dof?.kind === 'hinge');
  if (type !== 'spherical' || carrier?.joint === undefined) return frame;
  return { position: frame.position, orientation: joints[carrier.joint].frame.orientation };
}

function numbersOf(servos: readonly Servo[]): Record<'settings' | 'commands', number[]> {
  const [settings, commands]: number[][] = [[], []];
  for (const servo of servos) {
    servoSettings.layout.encode(settingsOf(servo), settings);
    servoCommands.layout.encode({ target: servo.targets[0], slope: NO_TARGET }, commands);
  }
  return { settings, commands };
}

/** Encodes the servos and couplings of a topology's worlds. Most servos are those of joints, which worlds often share. */
export function servoEncoder(topology: Topology): (world: World) => Contents[] {
  const dofs = treeOf(topology).dofs.filter(isOfJoint);
  const unitGears = Array<number>(SERVOS_PER_DOF * dofs.length).fill(1);
  const ofJoints = rememberLast((joints: readonly WorldJoint[]) =>
    numbersOf(dofs.flatMap((dof) => servosOf(joints[dof.joint ?? -1], dof))),
  );
  return ({ joints = [], actuators = [], couplings: coupled = [] }) => {
    const [own, shared] = [numbersOf(actuators), ofJoints(joints)];
    const gearsOf = ({ gears }: { readonly gears: readonly number[] }) => gears;
    return [
      [termGears, ([] as number[]).concat(...actuators.map(gearsOf), unitGears, ...coupled.map(gearsOf))],
      [servoSettings, own.settings.concat(shared.settings)],
      [servoCommands, own.commands.concat(shared.commands)],
      [
        targetTimes,
        (topology.actuators ?? []).flatMap(({ times }, i) =>
          times.length > 1 ? (actuators[i].times ?? times) : [],
        ),
      ],
      encodeRows(
        targets,
        actuators.flatMap((actuator) => (actuator.targets.length > 1 ? actuator.targets : [])),
      ),
      encodeRows(couplingLengths, coupled),
    ];
  };
}

/** What a caller may write to a stepped world between steps, by name: its controls, and its state. */

import { type ActuatorTarget, type ActuatorTopology, controlled, NO_TARGET } from '../joints.ts';
import { type Fields, type HostRecord, HUGE, type KernelArray } from '../kernel/index.ts';
import { normalizeQuaternion, type Quaternion, quaternionAt, rotate } from '../math/rotation.ts';
import { add, scale, subtract, type Vector, vectorAt, ZERO } from '../math/vector.ts';
import { dofOfJoint, servoOfMotor } from '../physics/articulation/codec.ts';
import { dofStates } from '../physics/articulation/state.ts';
import { servoCommands } from '../physics/articulation/targets.ts';
import { treeOf } from '../physics/articulation/tree.ts';
import { MOTOR_MODES } from '../physics/joints/motors.ts';
import { jointSettings, jointStates } from '../physics/joints/state.ts';
import { poses, properties, twists } from '../physics/rigid/state.ts';
import { DRIVES, driveControls, servoControls, worldClock } from '../physics/rigid/stepping.ts';
import type { Topology, World } from '../world.ts';
import type { WorldWords } from './world-memory.ts';

export interface WritableWorld {
  readonly world: World;
  readonly origin: Vector;
  readonly memory: WorldWords;
}

/** A number, a vector or a quaternion of a world, in SI units and the world's axes. */
export interface Channel {
  readonly width: 1 | 3 | 4;
  /** The name of a channel that sets the same thing in another way. */
  readonly excludes?: string | undefined;
  /** Of a vector, so that one of its axes can be written alone. */
  read?(target: WritableWorld): Vector;
  write(target: WritableWorld, values: ArrayLike<number>): void;
}

export type Named = readonly (readonly [name: string, channel: Channel])[];

export const scalar = (write: (target: WritableWorld, value: number) => void): Channel => ({
  width: 1,
  write: (target, values) => write(target, values[0]),
});

export const vector = (
  read: (target: WritableWorld) => Vector,
  write: (target: WritableWorld, value: Vector) => void,
): Channel => ({ width: 3, read, write: (target, values) => write(target, vectorAt(values, 0)) });

export const rotation = (write: (target: WritableWorld, value: Quaternion) => void): Channel => ({
  width: 4,
  write: (target, values) => write(target, normalizeQuaternion(quaternionAt(values, 0))),
});

/** Of the origin of a body's shape, in the world. */
export function positionOf({ world, origin, memory }: WritableWorld, body: number): Vector {
  const { position, remainder, orientation } = memory.get(poses, body);
  const arm = rotate(normalizeQuaternion(orientation), world.bodies[body].centerOfMass);
  return subtract(add(add(position, remainder), origin), arm);
}

/** Leapfrog keeps velocities half a substep behind the poses, and starts from ones that are not: those that were `observed`. */
export function copyVelocities(topology: Topology, observed: WorldWords, memory: WorldWords): void {
  const { dofs, maximal } = treeOf(topology);
  for (const body of topology.bodies.keys()) memory.set(twists, body, observed.get(twists, body));
  for (const dof of dofs.keys()) {
    const { presentRate } = observed.get(dofStates, dof);
    memory.set(dofStates, dof, { rate: presentRate, presentRate });
  }
  for (const row of maximal.keys())
    memory.set(jointStates, row, { rate: observed.get(jointStates, row).rate });
}

/** Writes a control that exerts a force. A new value restarts leapfrog, so that it acts from the next step and no sooner. */
function exert<F extends Fields>(
  { memory }: WritableWorld,
  array: KernelArray<F>,
  row: number,
  fields: Partial<HostRecord<F>>,
): void {
  if (memory.set(array, row, fields)) memory.set(worldClock, 0, { restarts: 1 });
}

function loadsOf(body: number): Named {
  const loadOf = ({ memory }: WritableWorld) => memory.get(properties, body);
  const forceOf = (target: WritableWorld): Vector =>
    scale(subtract(loadOf(target).acceleration, target.world.gravity), target.world.bodies[body].mass);
  const accelerationOf = ({ gravity, bodies }: World, force: Vector) =>
    add(gravity, scale(force, 1 / bodies[body].mass));
  return [
    [
      'force',
      vector(forceOf, (target, force) =>
        exert(target, properties, body, { acceleration: accelerationOf(target.world, force) }),
      ),
    ],
    [
      'torque',
      vector(
        (target) => loadOf(target).torque,
        (target, torque) => exert(target, properties, body, { torque }),
      ),
    ],
  ];
}

/** An axis that is left out keeps its last command, or else stays where it is. */
function drivesOf(body: number): Named {
  const drive = ({ memory }: WritableWorld) => memory.get(driveControls, body);
  const set = ({ memory }: WritableWorld, fields: Partial<ReturnType<typeof drive>>) =>
    memory.set(driveControls, body, fields);
  const goalOf = (target: WritableWorld): Vector =>
    drive(target).linear === DRIVES.goal
      ? add(drive(target).position, target.origin)
      : positionOf(target, body);
  const velocity = vector(
    (target) => drive(target).velocity,
    (target, velocity) => set(target, { linear: DRIVES.velocity, velocity }),
  );
  const angularVelocity = vector(
    (target) => drive(target).spin,
    (target, spin) => set(target, { angular: DRIVES.velocity, spin }),
  );
  const position = vector(goalOf, (target, goal) =>
    set(target, { linear: DRIVES.goal, position: subtract(goal, target.origin), velocity: ZERO }),
  );
  const orientation = rotation((target, orientation) =>
    set(target, { angular: DRIVES.goal, orientation, spin: ZERO }),
  );
  return Object.entries({
    velocity,
    angularVelocity,
    position: { ...position, excludes: 'velocity' },
    orientation: { ...orientation, excludes: 'angularVelocity' },
  });
}

/** The first control takes a servo off its schedule. The other parts of its target stay as they were. */
function targetsOf({ control }: ActuatorTopology, servo: number): Named {
  function aim(world: WritableWorld, parts: Partial<ActuatorTarget>): void {
    const held = world.memory.get(servoControls, servo);
    const { target } = held.isSet ? held : world.memory.get(servoCommands, servo);
    exert(world, servoControls, servo, { isSet: 1, target: { ...target, ...parts } });
  }
  const parts: Named = Object.keys(NO_TARGET).map((key) => [
    key,
    scalar((target, value) => aim(target, { [key]: value })),
  ]);
  if (!control) return parts;
  const geared = scalar((target, value) => aim(target, { [control.sets]: controlled(control, value) }));
  return [...parts, ['control', { ...geared, excludes: control.sets }]];
}

/** A motor that was given a speed takes another. One that was given only a force or a torque takes that. */
function motorOf(topology: Topology, { joints = [] }: World, joint: number): Named {
  const { motor } = joints[joint];
  if (!motor) return [];
  const [row, effort] = [
    treeOf(topology).maximal.indexOf(joint),
    topology.joints?.[joint].type === 'prismatic' ? 'force' : 'torque',
  ];
  const aim = (key: keyof ActuatorTarget) =>
    scalar((world, value) =>
      exert(world, servoCommands, servoOfMotor(topology, joint), { target: { ...NO_TARGET, [key]: value } }),
    );
  if (row < 0 && dofOfJoint(topology, joint) < 0) return [];
  if (Number.isFinite(motor.speed))
    return [
      [
        'motor.speed',
        row < 0 ? aim('velocity') : scalar((world, speed) => exert(world, jointSettings, row, { speed })),
      ],
    ];
  const push = scalar((world, value) => {
    const { memory } = world;
    exert(world, jointSettings, row, { speed: value < 0 ? -HUGE : HUGE, effort: Math.abs(value) });
    if (Math.abs(memory.get(jointStates, row).mode) === 1)
      memory.set(jointStates, row, { mode: value < 0 ? MOTOR_MODES.backwards : MOTOR_MODES.forwards });
  });
  return [[`motor.${effort}`, row < 0 ? aim('force') : push]];
}

export const under = (owner: string, channels: Named): Named =>
  channels.map(([name, channel]) => [
    `${owner}.${name}`,
    { ...channel, excludes: channel.excludes && `${owner}.${channel.excludes}` },
  ]);

/** `world` is any of the topology's, which tells what motors it has. */
export function controlChannels(topology: Topology, world: World): Named {
  const { bodies, joints = [], actuators = [] } = topology;
  return [
    ...bodies.flatMap(({ name, motion }, body) =>
      under(name, motion === 'free' ? loadsOf(body) : motion === 'keyframed' ? drivesOf(body) : []),
    ),
    ...actuators.flatMap((actuator, servo) => under(actuator.name, targetsOf(actuator, servo))),
    ...joints.flatMap(({ name }, joint) => under(name, motorOf(topology, world, joint))),
  ];
}

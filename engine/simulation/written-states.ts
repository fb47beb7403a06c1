/** Gives a stepped world another state. It then starts afresh, with no memory of its contacts. */

import {
  compose,
  fromRotationVector,
  invert,
  normalizeQuaternion,
  type Quaternion,
  rotate,
} from '../math/rotation.ts';
import { add, scale, subtract, type Vector } from '../math/vector.ts';
import { dofOfJoint } from '../physics/articulation/codec.ts';
import { dofSettings, dofStates, mounts } from '../physics/articulation/state.ts';
import { treeOf } from '../physics/articulation/tree.ts';
import { roundingError } from '../physics/rigid/codec.ts';
import { poses, twists } from '../physics/rigid/state.ts';
import { DRIVES, driveControls, STARTS, worldClock } from '../physics/rigid/stepping.ts';
import type { Topology } from '../world.ts';
import {
  copyVelocities,
  type Named,
  positionOf,
  rotation,
  scalar,
  under,
  vector,
  type WritableWorld,
} from './controls.ts';
import type { SavedWorld, Stepper } from './stepper.ts';
import { packInputs, WorldWords } from './world-memory.ts';

function setRate({ memory }: WritableWorld, dof: number, rate: number): void {
  memory.set(dofStates, dof, { rate, presentRate: rate });
}

/** The floating root of an articulation is three slides along the world's axes, and then a ball. */
function floatRoot(target: WritableWorld, body: number, first: number): void {
  const { memory } = target;
  const [{ position, orientation }, { velocity, spin }] = [memory.get(poses, body), memory.get(twists, body)];
  const ball = compose(orientation, invert(memory.get(mounts, body).orientation));
  const [travel, rates] = [
    subtract(position, memory.get(dofSettings, first).offset),
    rotate(invert(ball), spin),
  ];
  memory.set(dofSettings, first + 3, { orientation: ball });
  for (const axis of [0, 1, 2]) {
    memory.set(dofStates, first + axis, { coordinate: travel[axis] });
    setRate(target, first + axis, velocity[axis]);
    setRate(target, first + 3 + axis, rates[axis]);
  }
}

/** A keyframed body leaves its keyframes, which would otherwise pull it back in one step. */
function release({ memory }: WritableWorld, body: number): void {
  memory.set(driveControls, body, {
    linear: DRIVES.velocity,
    angular: DRIVES.velocity,
    ...memory.get(twists, body),
  });
}

function statesOf(topology: Topology, body: number): Named {
  const root = treeOf(topology).dofs.findIndex((dof) => dof.body === body && dof.joint === undefined);
  function follow(target: WritableWorld): void {
    if (root >= 0) floatRoot(target, body, root);
    if (topology.bodies[body].motion === 'keyframed') release(target, body);
  }
  function place(target: WritableWorld, at: Vector): void {
    const { world, origin, memory } = target;
    const orientation = normalizeQuaternion(memory.get(poses, body).orientation);
    const position = subtract(add(at, rotate(orientation, world.bodies[body].centerOfMass)), origin);
    memory.set(poses, body, { position, remainder: roundingError(position) });
    follow(target);
  }
  function turn(target: WritableWorld, orientation: Quaternion): void {
    const at = positionOf(target, body);
    target.memory.set(poses, body, { orientation });
    place(target, at);
  }
  const twistPart = (key: 'velocity' | 'spin') =>
    vector(
      ({ memory }) => memory.get(twists, body)[key],
      (target, value) => {
        target.memory.set(twists, body, { [key]: value });
        follow(target);
      },
    );
  return [
    ['position', vector((target) => positionOf(target, body), place)],
    ['orientation', rotation(turn)],
    ['velocity', twistPart('velocity')],
    ['angularVelocity', twistPart('spin')],
  ];
}

function coordinatesOf(topology: Topology, dof: number): Named {
  const travel = scalar(({ memory }, coordinate) => {
    const { orientation, axis } = memory.get(dofSettings, dof);
    const turn = fromRotationVector(scale(axis, coordinate - memory.get(dofStates, dof).coordinate));
    if (treeOf(topology).dofs[dof].kind === 'hinge')
      memory.set(dofSettings, dof, { orientation: normalizeQuaternion(compose(orientation, turn)) });
    memory.set(dofStates, dof, { coordinate });
  });
  return [
    ['travel', travel],
    ['rate', scalar((target, rate) => setRate(target, dof, rate))],
  ];
}

/** A link is placed by its joints. A body with a joint in maximal coordinates would have to be placed with all its mechanism. */
function isPlaceable(topology: Topology, body: number): boolean {
  const [{ bodies, joints = [] }, { dofs, links, maximal }] = [topology, treeOf(topology)];
  if (bodies[body].motion === 'fixed') return false;
  if (links[body] !== undefined) return dofs.some((dof) => dof.body === body && dof.joint === undefined);
  return !maximal.some((joint) => joints[joint].body === body || joints[joint].parent === body);
}

export function stateChannels(topology: Topology): Named {
  const { bodies, joints = [] } = topology;
  return [
    ...bodies.flatMap(({ name }, body) =>
      isPlaceable(topology, body) ? under(name, statesOf(topology, body)) : [],
    ),
    ...joints.flatMap(({ name }, joint) => {
      const dof = dofOfJoint(topology, joint);
      return dof < 0 ? [] : under(name, coordinatesOf(topology, dof));
    }),
  ];
}

/** `saved` has been observed. Whatever `write` leaves alone keeps the state that was read. */
export function withState(
  { topology, layout }: Stepper,
  { world, origin, packed, outputs = new Float32Array() }: SavedWorld,
  write: (target: WritableWorld) => void,
): SavedWorld {
  const memory = new WorldWords(new Float32Array(packed.words.slice(0, layout.inputSize).buffer), layout);
  copyVelocities(topology, new WorldWords(outputs, layout), memory);
  memory.set(worldClock, 0, { start: STARTS.written, effortFrom: -1 });
  write({ world, origin, memory });
  return { world, origin, packed: packInputs(memory.words), outputs: undefined };
}

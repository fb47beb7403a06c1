/** The state of a rigid world. Positions are those of centres of mass, about an origin in the middle of the scene. */

import {
  type Bool,
  currentMode,
  type Fields,
  Float,
  float,
  HUGE,
  type Int,
  int,
  type KernelArray,
  Mat3,
  Quat,
  quat,
  repeat,
  Specialization,
  symmetric,
  table,
  type Vec3,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import type { ArrayInfo } from '../../kernel/ir.ts';
import type { Placement } from '../collision/tables.ts';
import type { InverseInertia } from '../contact-law.ts';

/** What a working array has one row for. Joints have two blocks of constraints each; see joints/state.ts. */
export type Extent =
  | 'world'
  | 'body'
  | 'pair'
  | 'manifold'
  | 'contact'
  | 'joint'
  | 'jointBlock'
  | 'factorBlock'
  | 'dof'
  | 'dofPair'
  | 'manifoldDof'
  | 'servo'
  | 'equality'
  | 'equalityDof'
  | 'gauge';

/** The working arrays, from which plan.ts sizes those that a program uses. */
export const extents = new Map<ArrayInfo, Extent>();

/** Declares an array that starts at zero and that the host neither writes nor reads. */
export function workingArray<F extends Fields>(
  name: string,
  extent: Extent,
  fields: F,
  declare = worldArray,
): KernelArray<F> {
  const array = declare(name, fields);
  extents.set(array.info, extent);
  return array;
}

/** The last two are kinematic. A controller moves `guided` bodies. */
export const MOTIONS = ['free', 'fixed', 'keyframed', 'guided'] as const;
export type Motion = (typeof MOTIONS)[number];

/** Why a world stopped. After `out-of-…` the host enlarges that buffer and runs the world again; see capacity.ts. */
export const HALTS = [
  'running',
  'asleep',
  'diverged',
  'too-fast',
  'out-of-manifolds',
  'out-of-contacts',
  'out-of-pairs',
  'out-of-touches',
  'out-of-colours',
  'out-of-slots',
  'unconverged',
] as const;
export type Halt = (typeof HALTS)[number];

/** One row. */
export const counts = table('counts', {
  bodies: int,
  pairs: int,
  manifolds: int,
  contactsPerManifold: int,
  /** The node of the bodies that have joints, or negative. */
  nodeOfJoints: int,
});

/** `link` is the dof of an articulation that carries the body, or negative. `node` is the body that stands for it in
 * islands.ts. Flags are 0 or 1. */
export const bodies = table('bodies', {
  motion: int,
  link: int,
  node: int,
  isJointed: int,
  collides: int,
  shape: int,
  firstKeyframe: int,
  keyframes: int,
});

/** One row. */
export const progress = worldArray('progress', {
  /** An index into `HALTS`. */
  halt: float,
  /** 0 or 1. */
  startedOverlapping: float,
  /** The number of solves that did not converge. */
  unconverged: float,
  /** The step at which the last call was to end. It is written last, and so shows that the kernel finished. */
  reached: float,
});

/** `remainder` is the rounding error of `position`, which far from the origin can exceed a step's travel. */
export const poses = worldArray('poses', { position: vec3, orientation: quat, remainder: vec3 });
export const twists = worldArray('twists', { velocity: vec3, spin: vec3 });

/** The displacements that remove penetration, which the solver treats as velocities over unit time. */
export const pseudoVelocities = workingArray('pseudoVelocities', 'body', { velocity: vec3, spin: vec3 });

export const twistsBeforeKick = workingArray('twistsBeforeKick', 'body', { velocity: vec3, spin: vec3 });

/** These are the twists that collision detection assumed. */
export const twistsBeforeSolve = workingArray('twistsBeforeSolve', 'body', { velocity: vec3, spin: vec3 });

/** The twists' rates of change under forces, contacts and joints together, at the last kick without an impact. */
export const accelerations = workingArray('accelerations', 'body', { velocity: vec3, spin: vec3 });

/** An array with a twist for each body. */
export type Twists = typeof twists;

/** The duration of the last kick in seconds, and the number of kicks so far. */
export const kicks = workingArray('kicks', 'world', { duration: float, count: float });

/**
 * The extra work for a world that is run again because its solver did not converge. A world halts after `giveUpAt`
 * unconverged solves, or never if that is zero.
 */
export const solverEffort = workingArray('solverEffort', 'world', {
  extraSweeps: float,
  extraSubsteps: float,
  giveUpAt: float,
});

/**
 * The fraction of steps whose solve may fail to converge in a world with joints. An impact among a machine's many
 * contacts leaves a few such solves, and the next ones correct them.
 */
export const UNCONVERGED_FRACTION = 0.05;

export const kickDuration = (): Float => kicks.get().duration;

/** Each body's constants in this world. Inertias and offsets are in the body's axes. */
export const properties = worldArray('properties', {
  inverseMass: float,
  inertia: symmetric,
  inverseInertia: symmetric,
  /** From the centre of mass to the collider's centre, and to the shape's own origin. */
  toCenter: vec3,
  toOrigin: vec3,
  /** The shape's scale along each axis, relative to its collider. */
  stretch: vec3,
  /** The radius of the bounding sphere about the centre of mass. */
  boundingRadius: float,
  /**
   * Rotation at ω changes a gap no faster than ω times this. It is the bounding radius, but for a sphere only the
   * offset of its centre.
   */
  rotationRadius: float,
  /** Gravity, and the applied force over the mass. This and the torque are in the world's axes. */
  acceleration: vec3,
  torque: vec3,
  linearDamping: float,
  angularDamping: float,
  friction: float,
  frictionPriority: float,
  restitution: float,
  rollingResistance: float,
  patchRadius: float,
});

/**
 * The inverse mass, and the inverse inertia in the world's axes, both with any ballast. `kick` is the velocity that the forces
 * added in the last kick, or would have without it.
 */
export const derived = workingArray('derived', 'body', {
  inverseMass: float,
  inverseInertia: symmetric,
  kick: vec3,
});

/** See ballast.ts. `shed` is one less the inverse of its factor, so that zeroed memory means none. */
export const ballasts = workingArray('ballasts', 'body', { shed: float });

/** The inverse of a body's ballast. */
export const mobilityOf = (body: Int): Float => ballasts.get(body).shed.neg().add(1);

export const hasMotion = (body: Int, motion: Motion): Bool =>
  bodies.get(body).motion.eq(MOTIONS.indexOf(motion));

export const forAllBodies = (visit: (body: Int) => void): void => repeat(counts.get().bodies, visit);

export function forEachBody(motion: Motion, visit: (body: Int) => void): void {
  forAllBodies((body) => when(hasMotion(body, motion), () => visit(body)));
}

/** The bodies whose motion is prescribed. */
export function forEachKinematicBody(visit: (body: Int) => void): void {
  repeat(counts.get().bodies, (body) =>
    when(bodies.get(body).motion.ge(MOTIONS.indexOf('keyframed')), () => visit(body)),
  );
}

export const inverseInertiaOf = (body: Int): InverseInertia => ({
  inverseMass: derived.get(body).inverseMass,
  inverseInertia: derived.get(body).inverseInertia,
});

/** Updates a free body's inverse inertia in the world's axes: R I⁻¹ Rᵀ. */
export function updateWorldInertia(body: Int, orientation: Quat): void {
  const rotation = orientation.toMatrix();
  const [{ inverseMass, inverseInertia }, mobility] = [properties.get(body), mobilityOf(body)];
  const [x, y, z] = rotation.mul(inverseInertia).rows.map((row) => row.scale(mobility));
  derived.set(body, {
    inverseMass: inverseMass.mul(mobility),
    inverseInertia: new Mat3([x, y, z]).mul(rotation.transpose()),
  });
}

/** From the second body's centre of mass to the first's. It is as precise far from the origin as near it. */
export function separation(first: Int, second: Int): Vec3 {
  const [a, b] = [poses.get(first), poses.get(second)];
  return a.position.sub(b.position).add(a.remainder.sub(b.remainder));
}

/** Applies a rotation vector, in the world's axes. */
export const rotatedBy = (orientation: Quat, rotation: Vec3): Quat =>
  Quat.fromRotationVector(rotation).mul(orientation).normalize();

/** Moves a centre of mass, by Kahan's compensated summation. */
export function translate(body: Int, displacement: Vec3): void {
  const { position, remainder } = poses.get(body);
  const step = displacement.add(remainder);
  // The bound never applies. It keeps a shader compiler from simplifying the remainder to zero.
  const moved = position.add(step).map((x) => x.min(HUGE));
  poses.set(body, { position: moved, remainder: step.sub(moved.sub(position)) });
}

/** Whether some body's collider has alternatives. */
export const hasAlternatives = new Specialization(false);

/** By body: how far after its collider's row in `shapes` that of this world's alternative is, or 0. */
export const alternatives = worldArray('alternatives', { offset: float });

/**
 * The row of `shapes` for a body whose collider is in `row`. Code for four worlds at once cannot index a table by world, and
 * reads only a shape's kind and bounds, which the collider's own row has for all its alternatives.
 */
export const drawnRow = (body: Int, row: Int): Int =>
  hasAlternatives.get() && currentMode() === 'solo' ? row.add(alternatives.get(body).offset.toInt()) : row;

/** A body's shape, with its centre of mass at `position` in any frame that has the world's axes. */
export function placementOf(body: Int, position = poses.get(body).position): Placement {
  const { orientation } = poses.get(body);
  const { toCenter, stretch } = properties.get(body);
  return {
    shape: drawnRow(body, bodies.get(body).shape),
    center: position.add(orientation.rotate(toCenter)),
    orientation,
    stretch,
  };
}

export const isRunning = (): Bool => progress.get().halt.eq(HALTS.indexOf('running'));

/** Stops the world. If it has stopped already, the first reason is kept. */
export function halt(reason: Halt): void {
  progress.set(0, { halt: isRunning().select(Float.of(HALTS.indexOf(reason)), progress.get().halt) });
}

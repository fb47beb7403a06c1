/**
 * Writes worlds as users know them (shapes' origins, anywhere in space, double precision) as kernels hold them (centres of mass,
 * about a nearby origin, single precision).
 *
 * The samples of a scene share most of their parts, as the same objects. So each world is written over the one before, and
 * what follows from parts that the two share is left as it is. The result is that of writing on a blank.
 */

import { type Contents, encodeRows, type WorldLayout } from '../../kernel/binding.ts';
import { writeQuaternion } from '../../math/rotation.ts';
import {
  add,
  invertSymmetric,
  type Matrix3,
  norm,
  scale,
  subtract,
  type Vector,
  ZERO,
} from '../../math/vector.ts';
import {
  asAssembled,
  centerOfMassOf,
  type Schedule,
  startingPose,
  type Topology,
  type World,
  type WorldBody,
} from '../../world.ts';
import { encodeDofs, servoEncoder } from '../articulation/codec.ts';
import { encodeGauges } from '../articulation/readings.ts';
import { dofSettings } from '../articulation/state.ts';
import { treeOf } from '../articulation/tree.ts';
import { UNSPECIFIED } from '../contact-law.ts';
import { encodeJoints } from '../joints/codec.ts';
import { worldFrame } from '../monitors/motion.ts';
import { roundingError } from './codec.ts';
import { keyframes, keyframeTimes } from './keyframes.ts';
import { springs } from './sphere-contact.ts';
import { alternatives, poses, progress, properties, twists } from './state.ts';

/** A world that is ready to be loaded. */
export interface PlacedWorld {
  readonly world: World;
  /** Of the kernel's coordinates. Single precision is finest near it, so it lies amid what moves. */
  readonly origin: Vector;
  /** The first values of the arrays of its particles, controller and observer. */
  readonly contents: readonly Contents[];
}

type Words = Float32Array<ArrayBuffer> | Float64Array<ArrayBuffer>;

const NOT_STARTED = encodeRows(progress, [{ halt: 0, startedOverlapping: 0, unconverged: 0, reached: -1 }]);

/** What differs between most worlds is written field by field, which spares the records. */
const [POSE, TWIST, PROPERTY, KEYFRAME] = [
  poses.offsets,
  twists.offsets,
  properties.offsets,
  keyframes.offsets,
];

function writeVector(words: Words, at: number, vector: Vector): void {
  words[at] = vector[0];
  words[at + 1] = vector[1];
  words[at + 2] = vector[2];
}

function writeSymmetric(words: Words, at: number, matrix: Matrix3): void {
  for (let row = 0, word = at; row < 3; row++)
    for (let column = row; column < 3; column++) words[word++] = matrix[row][column];
}

const haveSameMass = (a: WorldBody, b: WorldBody): boolean =>
  a.mass === b.mass &&
  a.inertia === b.inertia &&
  a.centerOfMass === b.centerOfMass &&
  a.stretch === b.stretch;

/** Whether the two give values to the same arrays, so that one leaves nothing of the other. */
function haveSameArrays(a: PlacedWorld, b: PlacedWorld): boolean {
  for (let i = 0; i < a.contents.length; i++) if (a.contents[i][0] !== b.contents[i]?.[0]) return false;
  return a.contents.length === b.contents.length;
}

export class WorldEncoder {
  private readonly words: Words;
  /** What the words hold. */
  private last: PlacedWorld | undefined;
  /** The word at which each of these arrays starts. */
  private readonly first;
  private readonly encodeServos: ReturnType<typeof servoEncoder>;

  /** Inputs for finite differences must be `isSmooth`: in double precision, and without the rounding remainders. */
  constructor(
    private readonly topology: Topology,
    private readonly layout: WorldLayout,
    private readonly isSmooth = false,
  ) {
    this.words = new (isSmooth ? Float64Array : Float32Array)(layout.inputSize);
    this.encodeServos = servoEncoder(topology);
    this.first = {
      poses: layout.startOf(poses),
      twists: layout.startOf(twists),
      springs: layout.startOf(springs),
      properties: layout.startOf(properties),
      alternatives: layout.startOf(alternatives),
      keyframes: layout.startOf(keyframes),
      keyframeTimes: layout.startOf(keyframeTimes),
    };
  }

  /** A world's inputs, which hold until the next call. Particle arrays are skipped. */
  encode(placed: PlacedWorld, { timestep }: Schedule): Words {
    const { words, layout, first, topology } = this;
    const { world, origin, contents } = placed;
    const last = this.last && haveSameArrays(placed, this.last) ? this.last : undefined;
    // An error leaves the words as those of no world.
    this.last = undefined;
    if (!last) layout.write(NOT_STARTED, words.fill(0));

    words[first.springs + springs.offsets.stiffness] = world.stiffness ?? 0;
    words[first.springs + springs.offsets.timestep] = timestep;
    for (let i = 0, keyframe = 0; i < world.bodies.length; i++) {
      const body = world.bodies[i];
      const before = last?.world.bodies[i];
      this.writeState(i, body, origin);
      this.writeProperties(i, body, world.gravity);
      if (!before || !haveSameMass(body, before)) this.writeMass(i, body);
      if (body.keyframes.length > 0) this.writeKeyframes(i, body, origin, keyframe);
      keyframe += body.keyframes.length;
    }
    if (topology.joints?.length) this.writeMechanism(world, origin, last?.world);
    if (topology.monitors) layout.write(encodeRows(worldFrame, [{ origin }]), words);
    for (let i = 0; i < contents.length; i++)
      if (contents[i] !== last?.contents[i]) layout.write(contents[i], words);

    this.last = placed;
    return words;
  }

  private writeState(index: number, body: WorldBody, origin: Vector): void {
    const { words, first } = this;
    const pose = first.poses + index * poses.info.stride;
    const twist = first.twists + index * twists.info.stride;
    const position = subtract(centerOfMassOf(body), origin);
    writeVector(words, pose + POSE.position, position);
    writeQuaternion(words, pose + POSE.orientation, startingPose(body).orientation);
    if (!this.isSmooth) writeVector(words, pose + POSE.remainder, roundingError(position));
    writeVector(words, twist + TWIST.velocity, body.velocity);
    writeVector(words, twist + TWIST.spin, body.angularVelocity);
  }

  /** Those that do not follow from its size and mass alone. */
  private writeProperties(index: number, body: WorldBody, gravity: Vector): void {
    const { words, first } = this;
    const { motion, collider } = this.topology.bodies[index];
    const at = first.properties + index * properties.info.stride;
    if (motion === 'free')
      writeVector(words, at + PROPERTY.acceleration, add(gravity, scale(body.force, 1 / body.mass)));
    writeVector(words, at + PROPERTY.torque, body.torque);
    words[at + PROPERTY.linearDamping] = body.linearDamping;
    words[at + PROPERTY.angularDamping] = body.angularDamping;
    words[at + PROPERTY.friction] = body.friction ?? UNSPECIFIED;
    words[at + PROPERTY.frictionPriority] = body.frictionPriority ?? UNSPECIFIED;
    words[at + PROPERTY.restitution] = body.restitution ?? UNSPECIFIED;
    words[at + PROPERTY.patchRadius] = body.patchRadius ?? 0;
    words[at + PROPERTY.rollingResistance] = body.rollingResistance ?? UNSPECIFIED;
    if (collider.alternatives) words[first.alternatives + index] = (body.alternative ?? -1) + 1;
  }

  /** A body that is not free keeps zeros for its mass and inertia. */
  private writeMass(index: number, { mass, inertia, centerOfMass, stretch }: WorldBody): void {
    const { words } = this;
    const { motion, collider } = this.topology.bodies[index];
    const at = this.first.properties + index * properties.info.stride;
    const toCenter = subtract(scale(collider.center, stretch[0]), centerOfMass);
    const radius = norm(toCenter) + collider.radius * Math.max(stretch[0], stretch[1], stretch[2]);
    writeVector(words, at + PROPERTY.toCenter, toCenter);
    writeVector(words, at + PROPERTY.toOrigin, scale(centerOfMass, -1));
    writeVector(words, at + PROPERTY.stretch, stretch);
    words[at + PROPERTY.boundingRadius] = radius;
    words[at + PROPERTY.rotationRadius] = collider.type === 'sphere' ? norm(toCenter) : radius;
    if (motion !== 'free') return;
    words[at + PROPERTY.inverseMass] = 1 / mass;
    writeSymmetric(words, at + PROPERTY.inertia, inertia);
    writeSymmetric(words, at + PROPERTY.inverseInertia, invertSymmetric(inertia));
  }

  /** The bodies before this one have `earlier` keyframes. */
  private writeKeyframes(index: number, body: WorldBody, origin: Vector, earlier: number): void {
    const { words, first } = this;
    const times = body.keyframeTimes ?? this.topology.bodies[index].keyframeTimes;
    for (let i = 0; i < times.length; i++) {
      const at = first.keyframes + (earlier + i) * keyframes.info.stride;
      words[first.keyframeTimes + earlier + i] = times[i];
      writeVector(words, at + KEYFRAME.position, subtract(body.keyframes[i].position, origin));
      writeQuaternion(words, at + KEYFRAME.orientation, body.keyframes[i].orientation);
    }
  }

  /** Kernels hold joints about their bodies, so those of a mechanism that is moved as one stay as they were assembled. */
  private writeMechanism(world: World, origin: Vector, last: World | undefined): void {
    const { words, layout, topology } = this;
    const { joints = [], assembled, armatures } = world;
    const hasSameJoints = joints === last?.joints;
    if (!hasSameJoints || !assembled || assembled !== last.assembled)
      for (const encode of [encodeJoints, encodeDofs, encodeGauges])
        for (const contents of encode(topology, asAssembled(world), assembled ? ZERO : origin))
          layout.write(contents, words);
    if (!hasSameJoints || world.actuators !== last.actuators || world.couplings !== last.couplings)
      for (const contents of this.encodeServos(world)) layout.write(contents, words);

    const { dofs } = treeOf(topology);
    const first = layout.startOf(dofSettings) + dofSettings.offsets.armature;
    for (let i = 0; i < dofs.length; i++) {
      const { kind, joint } = dofs[i];
      const armature = joint === undefined ? 0 : (armatures?.[joint] ?? joints[joint].armature ?? 0);
      words[first + i * dofSettings.info.stride] = kind === 'weld' ? 1 : armature;
    }
  }
}

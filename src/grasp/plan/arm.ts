/** The arm whose joints a planner's trajectory moves. It is not simulated: its forward kinematics give the hand's poses. */

import { composePoses, ORIGIN, type Pose } from '../../../engine/math/pose.ts';
import { fromRotationVector } from '../../../engine/math/rotation.ts';
import { ZERO } from '../../../engine/math/vector.ts';
import { type Field, listNames, show, suggest } from '../../../scene/field.ts';
import { coordinatesOf, isScalar, posed } from '../../../scene/models/assembly.ts';
import { loadAssembly, openModelFiles, readRoot } from '../../../scene/models/load.ts';
import { readUrdf } from '../../../scene/models/urdf/description.ts';
import { linkPoses, treeOf } from '../../../scene/models/urdf/tree.ts';
import { type JointTrajectory, sampleJointTrajectory } from '../../../scene/robot/joint-trajectory.ts';
import type { Source } from '../hands/parts.ts';
import { isSamePose, type Waypoint } from '../path.ts';
import { readPlainPose } from '../poses.ts';
import type { ArmSpec } from '../schema.ts';

interface Kinematics {
  readonly links: readonly string[];
  /** The joints that a configuration has a value for, with their limits and their values in the file. */
  readonly joints: readonly { readonly name: string; readonly lower: number; readonly upper: number }[];
  readonly rest: readonly number[];
  /** In the frame of the arm's base. */
  poseOf(link: number, configuration: readonly number[]): Pose;
}

/** A URDF file's meshes are not read, so they need not be at hand. */
async function loadKinematics(spec: ArmSpec, { directory, field, signal }: Source): Promise<Kinematics> {
  const files = await openModelFiles(spec, directory);
  const root = await readRoot(files);
  if (root.tagName === 'robot') {
    const tree = treeOf(await readUrdf(root, files));
    const { links, independent: joints } = tree;
    return {
      links,
      joints,
      rest: joints.map(() => 0),
      poseOf: (link, at) => linkPoses(tree, ORIGIN, at)[link],
    };
  }
  const assembly = await loadAssembly(spec, directory, field.sibling().at('file'), signal);
  const { links = [], joints } = assembly;
  return {
    links: links.map(({ name }) => name),
    joints: joints.map((joint) => (isScalar(joint) ? joint : { ...joint, name: '' })),
    rest: coordinatesOf(assembly),
    poseOf: (link, at) => composePoses(posed(assembly, at).bodies[links[link].body], links[link].frame),
  };
}

/** The built-in hands close along x. A Franka Hand closes along its own y, and sits on the flange at −45°. */
const FRANKA_LINKS = [
  { name: /^(panda|fr3|fer)_(\w+_)?hand$/, turn: Math.PI / 2 },
  { name: /^(panda|fr3|fer)_(\w+_)?link8$/, turn: Math.PI / 4 },
];

/** In radians or metres. Files round their limits, and a joint that is only measured may drift. */
const ROUNDING = 1e-3;

export interface Arm {
  /** Whether it has followed a trajectory. */
  isUsed: boolean;
  /** Gives the hand's timed poses in the world. `field` is the trajectory's. */
  follow(trajectory: JointTrajectory, field: Field): Waypoint[];
}

/** `isFrankaHand` is whether the gripper is the preset `panda`. */
export async function loadArm(spec: ArmSpec, isFrankaHand: boolean, source: Source): Promise<Arm> {
  const { links, joints, rest, poseOf } = await loadKinematics(spec, source);
  const link = links.indexOf(spec.link);
  if (link < 0)
    throw source.field.at('link').error(`the arm has no link ${show(spec.link)}`, suggest(spec.link, links));
  const turn = FRANKA_LINKS.find(({ name }) => isFrankaHand && name.test(spec.link))?.turn ?? 0;
  const mount = spec.mount
    ? readPlainPose(spec.mount, source.field.at('mount'))
    : { position: ZERO, orientation: fromRotationVector([0, 0, turn]) };
  const base = readPlainPose(spec, source.field);
  const names = joints.map(({ name }) => name);
  const movesLink = rest.map(
    (value, joint) => !isSamePose(poseOf(link, rest), poseOf(link, rest.with(joint, value + 1))),
  );

  function check({ names: given, points }: JointTrajectory, field: Field): void {
    for (const [column, name] of given.entries()) {
      const [joint, values] = [names.indexOf(name), points.map(({ positions }) => positions[column])];
      const isStill = values.every((value) => Math.abs(value - values[0]) < ROUNDING);
      if (joint < 0 && !(isStill && given.some((other) => names.includes(other))))
        throw field.error(
          `the arm has no joint ${show(name)} that moves by itself`,
          suggest(name, names.filter(Boolean)),
        );
      if (joint < 0) continue;
      if (!movesLink[joint] && !isStill)
        throw field.error(
          `joint ${show(name)} moves, and does not carry ${show(spec.link)}`,
          'Check the link. Fingers take their commands from waypoints, as in {gripper: open}',
        );
      const { lower, upper } = joints[joint];
      const beyond = values.find((value) => value < lower - ROUNDING || value > upper + ROUNDING);
      if (beyond !== undefined)
        throw field.error(
          `joint ${show(name)} is at ${beyond}, beyond its limits of ${lower} to ${upper}`,
          'Check that the trajectory is for this arm, and in radians',
        );
    }
    const missing = names.filter((name, joint) => movesLink[joint] && !given.includes(name));
    if (missing.length > 0)
      throw field.error(
        `this does not say where ${listNames(missing)} is`,
        `Give every joint that carries ${show(spec.link)}`,
      );
  }

  const arm: Arm = {
    isUsed: false,
    follow(trajectory, field) {
      check(trajectory, field);
      arm.isUsed = true;
      const columns = names.map((name) => trajectory.names.indexOf(name));
      return sampleJointTrajectory(trajectory).map(({ time, positions }) => {
        const configuration = rest.map((value, joint) => positions[columns[joint]] ?? value);
        return { time, ...[base, poseOf(link, configuration), mount].reduce(composePoses) };
      });
    },
  };
  return arm;
}

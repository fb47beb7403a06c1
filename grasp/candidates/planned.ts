/** Turns a planner's poses into those of Galton's hand: its base, with +z approaching and x closing. */
import { Field } from '../../scene/field.ts';
import { LIMITS } from '../../src/limits.ts';
import { chained, ORIGIN, type Pose, rotationOfAxes } from '../../src/math/pose.ts';
import { fromRotationVector, IDENTITY, invert, rotate } from '../../src/math/rotation.ts';
import { norm, normalize, type Vector, ZERO } from '../../src/math/vector.ts';
import type { CompiledTask } from '../compile.ts';
import type { Gripper } from '../gripper.ts';
import { readPlainPose } from '../poses.ts';
import type { Convention, PlannedSpec } from '../schema.ts';
import { type Entry, readEntry, rowsIn } from './entries.ts';

/** What a planner's file holds. */
export interface Plan {
  readonly rows: readonly unknown[];
  /** Names a row as its user would count it. */
  describe(row: number): string;
  /** What it says of the object, as ACRONYM and GraspGen do. */
  readonly object?: Readonly<Partial<Record<'scale' | 'mass' | 'friction', number>>> & {
    readonly centerOfMass?: Vector | undefined;
    readonly inertia?: readonly number[] | undefined;
  };
  readonly convention?: Convention | undefined;
}

/** Contact-GraspNet's origin is this far behind the line between its two contacts. */
const CONTACT_LINE = 0.1034;

/** A repair of less than this is only rounding. */
const ROUNDING = 1e-4;

const turnedAboutZ = (angle: number): Pose => ({
  position: ZERO,
  orientation: fromRotationVector([0, 0, angle]),
});

/** The pose of Galton's hand in each convention's frame. */
const MOUNTS: Readonly<Record<Convention, (gripper: Gripper, entry: Entry) => Pose>> = {
  galton: () => ORIGIN,
  acronym: () => ORIGIN,
  graspgen: () => ORIGIN,
  'contact-graspnet': ({ padDistance }) => ({
    position: [0, 0, CONTACT_LINE - padDistance],
    orientation: IDENTITY,
  }),
  graspnet: ({ padDistance, pad }, { depth = 0 }) => ({
    position: [depth - pad.length / 2 - padDistance, 0, 0],
    orientation: rotationOfAxes([0, 1, 0], [0, 0, 1], [1, 0, 0]),
  }),
  // The Franka Hand is turned by −45° from the link that it is on, and closes along its y.
  moveit: ({ preset }) => (preset === 'panda' ? turnedAboutZ(Math.PI / 4) : ORIGIN),
  'panda-hand': () => turnedAboutZ(Math.PI / 2),
};

function conventionOf(
  { convention }: PlannedSpec,
  plan: Plan,
  entries: readonly Entry[],
  field: Field,
): Convention {
  const isGraspNet = ({ depth }: Entry): boolean => depth !== undefined;
  const [first] = entries;
  const chosen =
    convention ?? plan.convention ?? (isGraspNet(first) ? 'graspnet' : first.isMessage ? 'moveit' : 'galton');
  const odd = entries.findIndex((entry) => isGraspNet(entry) !== (chosen === 'graspnet'));
  if (odd < 0) return chosen;
  const [problem, remedy] =
    chosen === 'graspnet'
      ? ["does not have GraspNet's 17 numbers", 'Give the array of a GraspGroup, or another convention']
      : [`has GraspNet's 17 numbers, which ${chosen} does not use`, 'Give the convention graspnet'];
  throw field.at('convention').error(`${plan.describe(odd)} ${problem}`, remedy);
}

/** A message does not say reliably whether its direction is in the hand's axes or the grasp's frame, so either will do. */
function approachesOtherwise({ approach, orientation }: Entry, hand: Pose): boolean {
  if (!approach || norm(approach) === 0) return false;
  const inHand = (direction: Vector): number => rotate(invert(hand.orientation), normalize(direction))[2];
  return Math.max(inHand(approach), inHand(rotate(orientation, approach))) < 0.98;
}

async function planOf({ file, data, key }: PlannedSpec, directory: string, field: Field): Promise<Plan> {
  if ((file === undefined) === (data === undefined))
    throw field.error('grasps need exactly one source', 'Give either file or data');
  if (file === undefined) return { rows: rowsIn(data, field.at('data')), describe: (row) => `row ${row}` };
  const { readPlan } = await import('./files.node.ts');
  return readPlan(file, directory, key);
}

export async function readPlanned(
  spec: PlannedSpec,
  { setup, task, directory }: CompiledTask,
  field: Field,
): Promise<{ poses: Pose[]; defaults: string[] }> {
  const plan = await planOf(spec, directory, field);
  if (plan.rows.length > LIMITS.grasps)
    throw field.error(`there are ${plan.rows.length} grasps`, `Give at most ${LIMITS.grasps}`);
  const source = spec.file === undefined ? field.at('data') : Field.root(spec.file);
  const entries = plan.rows.map((row, i) => readEntry(row, source.at(plan.describe(i))));
  const convention = conventionOf(spec, plan, entries, field);
  const mount = spec.mount && readPlainPose(spec.mount, field.at('mount'));
  const poses = entries.map((entry) => chained(entry, mount ?? MOUNTS[convention](setup.gripper, entry)));

  const rowsWhere = (test: (entry: Entry, i: number) => boolean): string | undefined => {
    const count = entries.filter(test).length;
    return count > 0
      ? `${count} of ${entries.length}, first ${plan.describe(entries.findIndex(test))}`
      : undefined;
  };
  const repaired = rowsWhere(({ flaw }) => flaw > ROUNDING);
  if (repaired)
    field.warn(
      `rotations were not quite orthonormal (${repaired}), and were replaced by the nearest that are`,
      'Save more digits to avoid this',
    );
  const askew = rowsWhere((entry, i) => approachesOtherwise(entry, poses[i]));
  if (askew)
    field.warn(
      `pre_grasp_approach is not along the hand's +z (${askew}), which is how the hand comes in here`,
      'Give a mount if the axes of your link differ',
    );
  const { shape } = task.object;
  const { scale = 1 } = plan.object ?? {};
  if (scale !== 1 && shape.type === 'mesh' && (shape.scale ?? shape.units) === undefined)
    field.warn(
      `these are for a mesh that is scaled by ${scale}`,
      "Give the object's shape that scale, or a scale of 1 if it has been applied",
    );

  const link = setup.gripper.preset === 'panda' ? 'panda_link8' : 'a link with +z approaching and x closing';
  const defaults = [
    spec.convention === undefined && `The grasps are read in the convention ${convention}.`,
    convention === 'moveit' && !mount && `MoveIt's poses are those of ${link}.`,
  ];
  return { poses, defaults: defaults.filter((sentence) => sentence !== false) };
}

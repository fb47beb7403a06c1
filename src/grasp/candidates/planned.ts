/** Turns a planner's poses into those of the task's hand: its base, with +z approaching. */

import { LIMITS } from '../../../engine/limits.ts';
import { composePoses, ORIGIN, type Pose, rotationOfAxes } from '../../../engine/math/pose.ts';
import { fromRotationVector, IDENTITY, invert, rotate } from '../../../engine/math/rotation.ts';
import { norm, normalize, type Vector, ZERO } from '../../../engine/math/vector.ts';
import { Field, listNames } from '../../../scene/field.ts';
import { nonNegative, readNumber } from '../../../scene/units.ts';
import type { CompiledTask } from '../compile.ts';
import { type Gripper, inPlannersFrame } from '../gripper.ts';
import { type Grasp, readPlainPose, readStoredWaypoints, refuseTargets } from '../poses.ts';
import type { Convention, PlannedGripperName, PlannedSpec } from '../schema.ts';
import { planOfDocuments } from './documents.ts';
import { type Entry, type Plan, readEntry, readOpening } from './entries.ts';
import { gripperNamedIn, KNOWN_GRIPPERS, openingOf, type Posture } from './hands.ts';
import { looseBodyNamed } from './targets.ts';

/** Grasps in the frames that they name, which are empty where they name none. */
export interface Reading {
  readonly grasps: readonly Grasp[];
  readonly frames?: readonly string[];
  readonly isInCamera?: boolean | undefined;
  readonly defaults: readonly string[];
}

/** The planner's gripper. Without a `padDistance`, its pads are where those of the task's are. */
interface Source {
  readonly name: PlannedGripperName | undefined;
  readonly label: string | undefined;
  readonly padDistance: number | undefined;
}

/** Conventions that are stated in terms of the Franka Hand. */
const OF_FRANKA: readonly Convention[] = ['acronym', 'contact-graspnet', 'panda-hand'];

/** A repair of less than this is only rounding. */
const ROUNDING = 1e-4;

const turnedAboutZ = (angle: number): Pose => ({
  position: ZERO,
  orientation: fromRotationVector([0, 0, angle]),
});

function sourceOf(
  { plannedFor }: PlannedSpec,
  { gripper: filed }: Plan,
  convention: Convention,
  [{ postures }]: readonly Entry[],
  { preset }: Gripper,
  field: Field,
): Source {
  if (typeof plannedFor === 'object') {
    const padDistance = readNumber(
      plannedFor.padDistance,
      nonNegative('m'),
      field.at('plannedFor').at('padDistance'),
    );
    return { name: undefined, label: undefined, padDistance };
  }
  const joints = Object.keys({ ...postures?.open, ...postures?.closed }).join();
  const implied = filed?.label === undefined && OF_FRANKA.includes(convention) ? 'panda' : undefined;
  const name = plannedFor ?? gripperNamedIn(filed?.label) ?? gripperNamedIn(joints) ?? implied;
  const known = name && KNOWN_GRIPPERS[name].padDistance;
  // A Robotiq's pads swing forward as they close, so a file and a preset may each give another point of that arc.
  const padDistance = plannedFor ? known : name && name === preset ? known : (filed?.padDistance ?? known);
  return { name, label: filed?.label, padDistance };
}

/** The pose, in a convention's frame, of the one at the same hand's base with +z approaching and x closing. */
function axesOf(convention: Convention, { gripper }: Plan, isFranka: boolean): Pose {
  if (convention === 'panda-hand') return turnedAboutZ(Math.PI / 2);
  // The Franka Hand is turned by −45° from the link that it is on, and closes along its y.
  if (convention === 'moveit') return isFranka ? turnedAboutZ(Math.PI / 4) : ORIGIN;
  return (convention === 'graspgen' && gripper?.axes) || ORIGIN;
}

/** GraspNet gives the place of the fingertips, whatever the gripper. */
const graspNetMount = ({ padDistance, pad }: Gripper, { depth = 0 }: Entry): Pose => ({
  position: [depth - pad.length / 2 - padDistance, 0, 0],
  orientation: rotationOfAxes([0, 1, 0], [0, 0, 1], [1, 0, 0]),
});

function describePads(
  { name, label, padDistance }: Source,
  convention: Convention,
  shift: number,
): string | false {
  if (Math.abs(shift) > ROUNDING)
    return `The grasps are for ${name ?? label ?? 'a gripper'} with pads ${Number(padDistance?.toPrecision(4))} m from its base. The hand is moved ${shift > 0 ? 'forward' : 'back'} ${Number((1000 * Math.abs(shift)).toPrecision(3))} mm to put its own there.`;
  return (
    padDistance === undefined &&
    ['graspgen', 'acronym'].includes(convention) &&
    `The grasps are taken to be for this gripper, since their file ${label === undefined ? 'names none' : `gives no size for ${JSON.stringify(label.slice(0, 80))}`}. If they are for another, give plannedFor.`
  );
}

function describeSegments({ segments = [] }: Plan): string | false {
  let next = 0;
  const ranges = segments.map(({ name, count }) => {
    next += count;
    return `${name} (grasps ${next - count} to ${next - 1})`;
  });
  return (
    ranges.length > 1 && `The grasps of all segments are tried: ${listNames(ranges)}. A key can pick one.`
  );
}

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
  const mismatch = entries.findIndex((entry) => isGraspNet(entry) !== (chosen === 'graspnet'));
  if (mismatch < 0) return chosen;
  const [problem, remedy] =
    chosen === 'graspnet'
      ? ["does not have GraspNet's 17 numbers", 'Give the array of a GraspGroup, or another convention']
      : [`has GraspNet's 17 numbers, which ${chosen} does not use`, 'Give the convention graspnet'];
  throw field.at('convention').error(`${plan.describe(mismatch)} ${problem}`, remedy);
}

/** A message does not say reliably whether its direction is in the hand's axes or the grasp's frame, so either will do. */
function approachesOtherwise({ approach, orientation }: Entry, hand: Pose): boolean {
  if (!approach || norm(approach) === 0) return false;
  const inHand = (direction: Vector): number => rotate(invert(hand.orientation), normalize(direction))[2];
  return Math.max(inHand(approach), inHand(rotate(orientation, approach))) < 0.98;
}

/**
 * The postures that are in the joints of a hand from a file. Jaws take only the open one, and only for want of an opening:
 * a planner's closed posture touches the object, and so would not press on it.
 */
function targetsIn({ postures }: Entry, { assembly, isDexterous }: Gripper, hasOpening: boolean) {
  const driven = assembly.actuators.flatMap(({ joints, control }) =>
    control ? joints.map((i) => assembly.joints[i].name) : [],
  );
  function own(posture: Posture = {}): Posture | undefined {
    const entries = Object.entries(posture).filter(([name]) => driven.includes(name));
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
  return {
    open: isDexterous || !hasOpening ? own(postures?.open) : undefined,
    close: isDexterous ? own(postures?.closed) : undefined,
  };
}

async function planOf({ file, data, key }: PlannedSpec, directory: string, field: Field): Promise<Plan> {
  if ((file === undefined) === (data === undefined))
    throw field.error('grasps need exactly one source', 'Give either file or data');
  if (file === undefined) return planOfDocuments([data], field.at('data'));
  const { readPlan } = await import('./files.node.ts');
  return readPlan(file, directory, key);
}

/** Unless the task `hasTargets`, a planner's own word for the object is ignored if it is the name of no loose body. */
export async function readPlanned(
  spec: PlannedSpec,
  { setup, task, directory }: CompiledTask,
  hasTargets: boolean,
  field: Field,
): Promise<Reading> {
  const plan = await planOf(spec, directory, field);
  if (plan.rows.length > LIMITS.grasps)
    throw field.error(`there are ${plan.rows.length} grasps`, `Give at most ${LIMITS.grasps}`);
  const source = spec.file === undefined ? field.at('data') : Field.root(spec.file);
  const entries = plan.rows.map((row, i) => readEntry(row, source.at(plan.describe(i))));
  const convention = conventionOf(spec, plan, entries, field);
  const mount = spec.mount && readPlainPose(spec.mount, field.at('mount'));
  const { gripper } = setup;
  const planned = sourceOf(spec, plan, convention, entries, gripper, field);
  const isFranka = (planned.name ?? gripper.preset) === 'panda';
  const isOfBase = !mount && convention !== 'graspnet';
  const shift = isOfBase ? (planned.padDistance ?? gripper.padDistance) - gripper.padDistance : 0;
  const onBase = composePoses(axesOf(convention, plan, isFranka), {
    position: [0, 0, shift],
    orientation: IDENTITY,
  });
  // Poses that are stated for no other gripper, in a convention without axes of its own, are those of this hand.
  const isOwn = planned.padDistance === undefined && (convention === 'galton' || convention === 'moveit');
  const onJaws = isOwn ? ORIGIN : inPlannersFrame(gripper);
  // A Robotiq's joint names do not say which it is.
  const isTasks = planned.label === undefined && gripper.preset === 'robotiq-2f85';
  const ownerOfJoints = planned.name ?? (isTasks ? gripper.preset : undefined);
  const grasps = entries.map((entry, i): Grasp => {
    const { postures } = entry;
    const listed = plan.openings?.[i];
    const at = source.at(plan.describe(i));
    const opening =
      entry.opening ??
      (listed === undefined
        ? postures && openingOf(postures.open, postures.closed, ownerOfJoints)
        : readOpening(listed, at));
    const targets = targetsIn(entry, gripper, opening !== undefined);
    const { object = '' } = entry;
    const isNamed = hasTargets
      ? object !== ''
      : setup.loose.length > 1 && looseBodyNamed(object, task, setup) !== undefined;
    return {
      ...(isNamed && { object }),
      ...composePoses(
        entry,
        mount ?? composePoses(isOfBase ? onBase : graspNetMount(gripper, entry), onJaws),
      ),
      ...(opening !== undefined && !gripper.isDexterous && { opening }),
      ...(entry.targets
        ? (gripper.readTargets ?? refuseTargets)({ ...entry.targets, opening }, at)
        : gripper.readTargets?.(targets, at)),
      ...(entry.waypoints !== undefined && readStoredWaypoints(entry.waypoints, at)),
    };
  });

  const rowsWhere = (test: (entry: Entry, i: number) => boolean): string | undefined => {
    const count = entries.filter(test).length;
    return count > 0
      ? `${count} of ${entries.length}, first ${plan.describe(entries.findIndex(test))}`
      : undefined;
  };
  const repaired = rowsWhere(({ rotationError }) => rotationError > ROUNDING);
  if (repaired)
    field.warn(
      `rotations were not quite orthonormal (${repaired}), and were replaced by the nearest that are`,
      'Save more digits to avoid this',
    );
  const misaligned = rowsWhere((entry, i) => approachesOtherwise(entry, grasps[i]));
  if (misaligned)
    field.warn(
      `pre_grasp_approach is not along the hand's +z (${misaligned}), which is how the hand comes in here`,
      'Give a mount if the axes of your link differ',
    );
  const jointsOf = ({ postures }: Entry): string[] => Object.keys(postures?.open ?? {});
  const isUnread = (entry: Entry, i: number): boolean =>
    jointsOf(entry).length > 0 && (grasps[i].opening ?? grasps[i].open) === undefined;
  const unread = entries.find(isUnread);
  if (unread)
    field.warn(
      `the opening cannot be told from the joints ${listNames(jointsOf(unread))} (${rowsWhere(isUnread)}), so the hand opens fully`,
      'Name their gripper with plannedFor, or give the gripper that opening as its stroke',
    );
  const shape = task.object?.shape;
  const { scale = 1 } = plan.object ?? {};
  if (scale !== 1 && shape?.type === 'mesh' && (shape.scale ?? shape.units) === undefined)
    field.warn(
      `these are for a mesh that is scaled by ${scale}`,
      "Give the object's shape that scale, or a scale of 1 if it has been applied",
    );

  const ownLink = gripper.readTargets
    ? "the frame of the hand's file"
    : 'a link with +z approaching and x closing';
  const link = isFranka ? 'panda_link8' : ownLink;
  const defaults = [
    spec.convention === undefined && `The grasps are read in the convention ${convention}.`,
    convention === 'moveit' && !mount && `MoveIt's poses are those of ${link}.`,
    isOfBase && describePads(planned, convention, shift),
    describeSegments(plan),
  ];
  return {
    grasps,
    frames: entries.map(({ frame }) => frame || (plan.frame ?? '')),
    isInCamera: plan.isInCamera,
    defaults: defaults.filter((sentence) => sentence !== false),
  };
}

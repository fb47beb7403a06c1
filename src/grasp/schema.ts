/** The form of a grasp task. Units, ranges and rules that span fields are checked as it is compiled. */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { conditions } from '../../scene/condition-schema.ts';
import { checkDocument } from '../../scene/document.ts';
import type { Field } from '../../scene/field.ts';
import { modelSourceKeys } from '../../scene/models/schema.ts';
import { grainsOnly } from '../../scene/particles/schema.ts';
import { cameras } from '../../scene/poses/schema.ts';
import { message } from '../../scene/robot/schema.ts';
import { body } from '../../scene/schema.ts';
import { choice, integer, mapping } from '../../scene/validate.ts';
import {
  boundedList,
  empirical,
  measure,
  orientation,
  path,
  quaternion,
  scalar,
  shape,
  triple,
  vector,
  weight,
} from '../../scene/value-schema.ts';

const TASK_VERSION = 1;

export const PRESETS = ['panda', 'robotiq-2f85', 'suction'] as const;
const WRISTS = ['compliant', 'stiff'] as const;
const PLANNED_GRIPPERS = ['panda', 'robotiq-2f85', 'robotiq-2f140'] as const;
export const PROTOCOLS = ['lift', 'tug', 'shake'] as const;
const CONVENTIONS = [
  'galton',
  'acronym',
  'graspgen',
  'contact-graspnet',
  'graspnet',
  'moveit',
  'panda-hand',
] as const;

/** The hand's parts are bodies too. */
const MAX_SURROUNDINGS = LIMITS.bodies - 9;

const poseKeys = { position: triple.optional(), orientation: quaternion.optional() };
const pose = mapping(poseKeys);

const particles = z.union(
  [
    boundedList(mapping({ ...poseKeys, weight: weight.optional() }), LIMITS.particles, 'poses'),
    mapping({ file: path }),
  ],
  'Give a list of {position, orientation, weight}, or {file}',
);

const { name, motion: _, ...bodyKeys } = body.shape;
const object = mapping({
  name: name.optional(),
  ...bodyKeys,
  particles: particles.optional(),
});

const namedObject = mapping({ ...object.shape, name });

const { position, pose: placedPose, friction, restitution } = bodyKeys;
const tote = mapping({
  size: vector,
  wall: measure.optional(),
  ...{ position, orientation: orientation.optional(), pose: placedPose, friction, restitution },
});

const part = mapping({ shape, ...poseKeys });

const jointTargets = z.union(
  [z.array(measure).readonly(), z.record(z.string(), measure), z.string(), z.number()],
  "Give a list with a control for each actuator, a mapping from the names of joints or actuators, or a keyframe's name",
);

const gripperSpec = mapping({
  preset: choice(...PRESETS),
  ...modelSourceKeys,
  open: jointTargets,
  close: jointTargets,
  stroke: measure,
  force: scalar,
  speed: measure,
  friction: scalar,
  padDistance: measure,
  pad: mapping({ width: measure, length: measure, thickness: measure, patchRadius: measure }).partial(),
  finger: part,
  palm: part,
  cup: mapping({ radius: measure, pressure: measure, travel: measure }).partial(),
}).partial();

const wristSpec = mapping({
  preset: choice(...WRISTS),
  stiffness: scalar,
  angularStiffness: scalar,
  force: scalar,
  torque: scalar,
  stop: scalar,
}).partial();

const forbidden = z.union(
  [name, mapping({ link: z.string('Give the name of a link'), body: name, above: measure }).partial()],
  'Give the name of a body, or {link, body, above}',
);

const trajectory = z.union(
  [boundedList(mapping({ time: measure, ...poseKeys }), LIMITS.keyframes, 'poses'), message],
  'Give a list of {time, position, orientation}, a JointTrajectory, or {file}',
);

/** What a grasp may change of a waypoint. */
const waypointChanges = mapping({ time: measure.optional(), duration: measure.optional(), ...poseKeys });

const waypoint = mapping({
  ...waypointChanges.shape,
  stop: z.boolean('Use true or false').optional(),
  gripper: z.union(jointTargets.options, 'Use open, close, a width, or joint targets').optional(),
  until: mapping({ force: measure, torque: measure }).partial().optional(),
  trajectory: trajectory.optional(),
});

const arm = mapping({
  ...modelSourceKeys,
  link: z.string('Give the name of the link that carries the hand'),
  ...poseKeys,
  mount: pose.optional(),
});

const plan = mapping({
  waypoints: boundedList(waypoint, LIMITS.keyframes, 'waypoints'),
  trajectory,
  arm,
  axes: choice('world', 'hand'),
  approach: measure,
  grip: z.boolean('Use true or false'),
}).partial();

export const listedGrasp = mapping({
  object: name.optional(),
  ...poseKeys,
  opening: measure.optional(),
  open: jointTargets.optional(),
  close: jointTargets.optional(),
  waypoints: boundedList(waypointChanges, LIMITS.keyframes, 'waypoints').optional(),
});

const planned = mapping({
  file: path,
  data: z.unknown(),
  convention: choice(...CONVENTIONS),
  key: z.string('Give the name of an array in the file'),
  mount: pose,
  plannedFor: z.union(
    [choice(...PLANNED_GRIPPERS), mapping({ padDistance: measure })],
    `Use one of ${PLANNED_GRIPPERS.join(', ')}, or give {padDistance}`,
  ),
}).partial();

export const graspsSchema = z.union(
  [
    boundedList(listedGrasp, LIMITS.grasps, 'poses'),
    mapping({ antipodal: integer(1, LIMITS.grasps) }),
    planned,
  ],
  'Give a list of {position, orientation}, or {file, convention}, or {antipodal: 100}',
);

export const frameSchema = z.union(
  [choice('object', 'mesh', 'world'), pose, mapping({ camera: z.string('Give the name of a camera') })],
  "Use object, mesh or world, or give {camera} or a camera's {position, orientation}",
);

export const targetsSchema = z.union(
  [choice('all'), boundedList(name, LIMITS.bodies, 'names')],
  'Use all, or give a list of the names of free bodies',
);

export const taskSchema = mapping({
  version: z.literal(TASK_VERSION, `Write "version: ${TASK_VERSION}"`).optional(),
  object: object.optional(),
  objects: boundedList(namedObject, MAX_SURROUNDINGS, 'bodies').optional(),
  cameras: cameras.optional(),
  tote: tote.optional(),
  targets: targetsSchema.optional(),
  settle: z.boolean('Use true or false').optional(),
  surroundings: z
    .array(body, 'Give a list of bodies')
    .max(MAX_SURROUNDINGS, `Give at most ${MAX_SURROUNDINGS} bodies`)
    .readonly()
    .optional(),
  gripper: z
    .union(
      [choice(...PRESETS), gripperSpec],
      `Use one of ${PRESETS.join(', ')}, or give {file} or {stroke, force, speed, padDistance, pad}`,
    )
    .optional(),
  wrist: z
    .union(
      [choice(...WRISTS), wristSpec],
      `Use ${WRISTS.join(' or ')}, or give {stiffness, angularStiffness, force, torque, stop}`,
    )
    .optional(),
  forbid: z.array(forbidden, 'Give a list of contacts').readonly().optional(),
  success: conditions.optional(),
  maxSlip: measure.optional(),
  maxTurn: measure.optional(),
  handError: mapping({ position: vector, orientation }).partial().optional(),
  protocol: z
    .union(
      [choice(...PROTOCOLS), plan],
      `Use one of ${PROTOCOLS.join(', ')}, or give {waypoints} or {trajectory}`,
    )
    .optional(),
  grasps: graspsSchema.optional(),
  frame: frameSchema.optional(),
  particles: grainsOnly.optional(),
  empirical: empirical.optional(),
  gravity: triple.optional(),
  timestep: measure.optional(),
});

/** The contents of a task file. */
export type GraspTask = z.infer<typeof taskSchema>;
export type ObjectSpec = z.infer<typeof object>;
export type ToteSpec = z.infer<typeof tote>;
export type TargetsSpec = z.infer<typeof targetsSchema>;
export type GraspsSpec = z.infer<typeof graspsSchema>;
export type PlannedSpec = z.infer<typeof planned>;
export type FrameSpec = z.infer<typeof frameSchema>;
export type GripperSpec = z.infer<typeof gripperSpec>;
export type JointTargetsSpec = z.infer<typeof jointTargets>;
export type WristSpec = z.infer<typeof wristSpec>;
export type PartSpec = z.infer<typeof part>;
export type ListedGrasp = z.infer<typeof listedGrasp>;
export type PlainPose = z.infer<typeof pose>;
export type PlanSpec = z.infer<typeof plan>;
export type WaypointSpec = z.infer<typeof waypoint>;
export type TrajectorySpec = z.infer<typeof trajectory>;
export type ArmSpec = z.infer<typeof arm>;
export type PlannedGripperName = (typeof PLANNED_GRIPPERS)[number];
export type Convention = (typeof CONVENTIONS)[number];

export async function checkTask(data: unknown, root: Field): Promise<GraspTask> {
  const task = await checkDocument({ noun: 'task', version: TASK_VERSION, schema: taskSchema }, data, root);
  if (task.object && task.objects)
    throw root.at('objects').error('object is given too', 'List them all under objects, each with a name');
  if (!task.object && !task.objects)
    throw root.at('object').error('this is missing', 'Give the body to be grasped, or a list of objects');
  return task;
}

/** The frame of a task's grasps, unless they name their own. */
export const frameOf = ({ frame, objects }: GraspTask): FrameSpec => frame ?? (objects ? 'world' : 'object');

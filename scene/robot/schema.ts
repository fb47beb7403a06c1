/** The form of a scene's robots, and of its model. */
import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { gains, limits, spring } from '../machines/schema.ts';
import { modelSourceKeys } from '../models/schema.ts';
import { pose } from '../poses/schema.ts';
import { choice, mapping } from '../validate.ts';
import { boundedList, measure, orientation, scalar, shape, vector } from '../value-schema.ts';

const text = (remedy: string) => z.string(`${remedy}, in quotes if it is a number`).min(1, remedy);

const valuesOf = (noun: string) =>
  z.union(
    [z.array(scalar).readonly(), z.record(z.string(), scalar)],
    `Give a list with a value for each ${noun}, or a mapping from the names of ${noun}s to values`,
  );

const jointValues = valuesOf('joint');

const placementAndSurface = {
  position: vector.optional(),
  orientation: orientation.optional(),
  pose: pose.optional(),
  friction: scalar.optional(),
  restitution: scalar.optional(),
};

const tool = mapping({
  name: text('Give the tool a name'),
  link: text('Give the name of the link that carries the tool'),
  shape,
  mass: scalar.optional(),
  ...placementAndSurface,
});

const linkOverrides = mapping({
  mass: scalar,
  centerOfMass: vector,
  ...placementAndSurface,
  rollingResistance: scalar,
  velocity: vector,
  angularVelocity: vector,
  force: vector,
  torque: vector,
}).partial();

const jointOverrides = mapping({
  initial: scalar,
  limits,
  spring,
  armature: scalar,
  friction: scalar,
}).partial();

const byName = <Entry extends z.ZodType>(entry: Entry, nouns: string) =>
  z.record(z.string(), entry, `Give a mapping from the names of ${nouns} to their numbers`);

/** Any of these makes a robot's joints yield. */
const dynamics = mapping({
  servo: mapping({ ...gains.shape, compensateGravity: z.boolean('Use true or false').optional() }),
  controls: boundedList(
    mapping({ time: measure, actuators: valuesOf('actuator') }),
    LIMITS.keyframes,
    'controls',
  ),
  keyframe: text('Give the name of a keyframe'),
  motion: choice('fixed', 'free'),
  overrides: mapping({
    links: byName(linkOverrides, 'links'),
    joints: byName(jointOverrides, 'joints'),
    actuators: byName(mapping({ ...gains.shape, control: scalar.optional() }), 'actuators'),
  }).partial(),
}).partial();

/** A ROS message, or `{file}`. It is checked as it is read. */
export const message = z.record(z.string(), z.unknown());
export type MessageSpec = z.infer<typeof message>;

export const isListed = <Entry>(spec: readonly Entry[] | MessageSpec): spec is readonly Entry[] =>
  Array.isArray(spec);

const waypoints = boundedList(mapping({ time: measure, joints: jointValues }), LIMITS.keyframes, 'waypoints');

export const model = mapping({
  ...modelSourceKeys,
  ...placementAndSurface,
  joints: boundedList(text('Give the name of a joint'), LIMITS.links, 'names of joints').optional(),
  offsets: jointValues.optional(),
  trajectory: z
    .union([waypoints, message], 'Give a list of {time, joints}, a JointTrajectory, or {file}')
    .optional(),
  tools: z.array(tool, 'Give a list of tools').readonly().optional(),
  ...dynamics.shape,
});

export const robot = mapping({ name: text('Give the robot a name'), ...model.shape });

export const asksToYield = (spec: ModelSpec): boolean =>
  dynamics.keyof().options.some((key) => spec[key] !== undefined);

/** messages.ts has by then made a list of any other form. */
export const waypointsOf = ({ trajectory }: ModelSpec): z.infer<typeof waypoints> | undefined =>
  trajectory && isListed(trajectory) ? trajectory : undefined;

/** The keys that a prepared scene cannot change. */
export const MODEL_BUILT_IN = [
  'name',
  'file',
  'packages',
  'args',
  'contents',
  'keyframe',
  'motion',
  'tools',
] as const;

export type ModelSpec = z.infer<typeof model>;
export type SceneRobot = z.infer<typeof robot>;
export type SceneTool = z.infer<typeof tool>;
export type ChannelValuesSpec = z.infer<typeof jointValues>;
export type LinkOverrides = z.infer<typeof linkOverrides>;
export type JointOverrides = z.infer<typeof jointOverrides>;

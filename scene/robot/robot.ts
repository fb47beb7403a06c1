/** A scene's robots: their solid parts, their parameters, and their bodies in each world. */

import { LIMITS } from '../../engine/limits.ts';
import { composePoses, type Pose } from '../../engine/math/pose.ts';
import type { Values } from '../../engine/model.ts';
import { type BodyTopology, UNDRIVEN, type WorldBody } from '../../engine/world.ts';
import { declareSurface } from '../body.ts';
import { subjectOf } from '../distributions.ts';
import { type Field, show } from '../field.ts';
import { unitMassPropertiesOf } from '../mass.ts';
import type { ModelFiles } from '../models/files.ts';
import { withDimensions } from '../models/links.ts';
import { openModelFiles, readRoot } from '../models/load.ts';
import { readUrdf, type Urdf } from '../models/urdf/description.ts';
import { loadCollisions } from '../models/urdf/shapes.ts';
import { linkPoses, sumsFromBase, type Tree, treeOf } from '../models/urdf/tree.ts';
import type { ParameterTable } from '../parameters.ts';
import type { Scene } from '../schema.ts';
import { declareKeyframeTimes, declareTrajectory, readTrajectory, type Trajectory } from './kinematics.ts';
import { asksToYield, type SceneRobot } from './schema.ts';
import { declareMount, declareTool, loadTools, type Tool } from './tools.ts';
import { type LoadedModel, loadModel } from './yielding.ts';

// The solid parts of a robot: the collision elements of its links, and its tools.

/** It becomes one body of the model. */
export type Part = Tool | (Omit<Tool, 'spec'> & { readonly origin: Pose });

async function loadLinkParts(
  robot: SceneRobot,
  urdf: Urdf,
  files: ModelFiles,
  field: Field,
  signal?: AbortSignal,
): Promise<Part[]> {
  const toolLinks = robot.tools?.map(({ link }) => link);
  return (await loadCollisions(urdf, files, field.at('file'), { toolLinks, signal })).map(
    ({ link, index, origin, shape }) => {
      const name = `${robot.name}.${link}${index > 0 ? `[${index}]` : ''}`;
      return { name, link, shape: withDimensions(shape), origin, field: field.at('file').of(name) };
    },
  );
}

// The slow part of compiling a scene's robots: reading their files, and deciding which bodies they add.

type RobotBody = Part & Pick<BodyTopology, 'motion' | 'keyframeTimes'>;

export interface LoadedRobot {
  readonly spec: SceneRobot;
  readonly field: Field;
  readonly tree: Tree;
  readonly trajectory: Trajectory;
  readonly bodies: readonly RobotBody[];
}

/** Undefined for MJCF, whose joints always yield. */
async function loadKeyframed(
  spec: SceneRobot,
  directory: string,
  field: Field,
  signal?: AbortSignal,
): Promise<LoadedRobot | undefined> {
  const files = await openModelFiles(spec, directory);
  const root = await readRoot(files);
  if (root.tagName === 'mujoco') return undefined;
  const urdf = await readUrdf(root, files);
  const tree = treeOf(urdf);
  const trajectory = readTrajectory(spec, tree, field);
  const heavy = spec.tools?.findIndex(({ mass }) => mass !== undefined) ?? -1;
  if (heavy >= 0)
    field
      .at('tools')
      .at(heavy)
      .at('mass')
      .warn('a keyframed robot feels no load', 'Remove it, or give the robot a servo');
  const parts = [
    ...(await loadLinkParts(spec, urdf, files, field, signal)),
    ...(await loadTools(spec, tree.links, directory, field, signal)),
  ];
  if (parts.length === 0)
    field.warn('nothing of this robot collides', 'Give its links <collision> elements, or add a tool');

  const keyframeTimes = trajectory.keyframes.map(({ time }) => time);
  const jointsFromBase = sumsFromBase(tree, () => 1);
  const bodies = parts.map(
    (part): RobotBody =>
      jointsFromBase[tree.links.indexOf(part.link)] > 0
        ? { ...part, motion: 'keyframed', keyframeTimes }
        : { ...part, motion: 'fixed', keyframeTimes: [] },
  );
  return { spec, field, tree, trajectory, bodies };
}

export interface LoadedRobots {
  readonly keyframed: readonly LoadedRobot[];
  /** Each with its index among the scene's robots. The scene's `model` has none, and comes last. */
  readonly yielding: readonly (LoadedModel & { readonly index?: number })[];
}

/** Robots, links, tools and bodies all head columns of one table, where `input.` marks a drawn value. */
function checkNames(
  { bodies = [], robots = [] }: Scene,
  parts: readonly Pick<Part, 'name' | 'field'>[],
  root: Field,
): void {
  const taken = bodies.map(({ name }) => name);
  for (const { name, field } of [
    ...robots.map(({ name }, i) => ({ name, field: root.at('robots').at(i).at('name') })),
    ...parts.map((part) => ({ ...part, field: 'spec' in part ? part.field.at('name') : part.field })),
  ]) {
    const clash = taken.find((other) => [name, `input.${name}`].includes(other) || name === `input.${other}`);
    if (clash !== undefined)
      throw field.error(
        `this name clashes with ${show(clash)}`,
        'Give each body, robot and tool a name of its own',
      );
    taken.push(name);
  }
}

/** Relative paths start from `directory`. */
export async function loadRobots(
  scene: Scene,
  directory: string,
  root: Field,
  signal?: AbortSignal,
): Promise<LoadedRobots> {
  const keyframed: LoadedRobot[] = [];
  const yielding: LoadedRobots['yielding'][number][] = [];
  for (const [index, spec] of (scene.robots ?? []).entries()) {
    const field = root.at('robots').at(index);
    const robot = asksToYield(spec) ? undefined : await loadKeyframed(spec, directory, field, signal);
    if (robot) keyframed.push(robot);
    else yielding.push({ ...(await loadModel(spec, directory, field, signal)), index });
  }
  if (scene.model) yielding.push(await loadModel(scene.model, directory, root.at('model'), signal));

  const parts = [...keyframed, ...yielding].flatMap(
    ({ bodies }): readonly Pick<Part, 'name' | 'field'>[] => bodies,
  );
  const count = parts.length + (scene.bodies?.length ?? 0);
  if (count > LIMITS.bodies)
    throw root
      .at(scene.robots ? 'robots' : 'model')
      .error(
        `with its links and tools the scene has ${count} bodies, and the limit is ${LIMITS.bodies}`,
        'Remove the collision shapes that touch nothing',
      );
  checkNames(scene, parts, root);
  return { keyframed, yielding };
}

// The parameters of one robot, and how a world's bodies are built from their values.

/** A link's shape is the same in every world. */
function declarePart(table: ParameterTable, body: RobotBody): ReturnType<typeof declareTool> {
  if ('spec' in body) return declareTool(table, body);
  const stretch = [1, 1, 1] as const;
  const part = { mount: body.origin, stretch, ...unitMassPropertiesOf(body.shape.shape, stretch) };
  return () => ({ ...part, friction: undefined, restitution: undefined });
}

/** Link poses are not parameters: forward kinematics gives them for each world. */
export function declareRobot(
  table: ParameterTable,
  { spec, field, tree, trajectory, bodies }: LoadedRobot,
): (values: Values) => WorldBody[] {
  const baseAt = declareMount(table, { ...spec, motion: undefined }, field);
  const surfaceAt = declareSurface(table, spec, field);
  const configurationsAt = declareTrajectory(table, spec.name, tree, trajectory);
  const timesAt = declareKeyframeTimes(
    table,
    trajectory,
    subjectOf({ name: spec.name, field }, 'trajectory'),
  );
  const partBuilders = bodies.map((body) => declarePart(table, body));
  const linkIndices = bodies.map(({ link }) => tree.links.indexOf(link));

  return (values) => {
    const base = baseAt(values);
    const common = surfaceAt(values);
    const times = timesAt(values);
    const frames = configurationsAt(values).map((configuration) => linkPoses(tree, base, configuration));
    return bodies.map(({ motion }, i) => {
      const { mount, stretch, centerOfMass, gyration, friction, restitution } = partBuilders[i](values);
      const poseIn = (frame: readonly Pose[]) => composePoses(frame[linkIndices[i]], mount);
      return {
        ...UNDRIVEN,
        ...poseIn(frames[0]),
        centerOfMass,
        inertia: gyration,
        stretch,
        friction: friction ?? common.friction,
        restitution: restitution ?? common.restitution,
        keyframes: motion === 'keyframed' ? frames.map(poseIn) : [],
        keyframeTimes: motion === 'keyframed' ? times : [],
      };
    });
  };
}

/** Compiles a task into its bodies, its protocol and its model, and lists the defaults that it relied on. */

import { LIMITS } from '../../engine/limits.ts';
import { collidingPairs } from '../../engine/physics/rigid/pairs.ts';
import type { BodyTopology, WorldBody } from '../../engine/world.ts';
import { readMotion } from '../../scene/body.ts';
import {
  type BodyChanges,
  changeBodies,
  changeBody,
  changeParticles,
  PREPARE_AGAIN,
  type SceneChanges,
} from '../../scene/changes.ts';
import { checkSameMotion } from '../../scene/compile.ts';
import { openDocument } from '../../scene/document.ts';
import { Field, listNames } from '../../scene/field.ts';
import { withInlinedFiles } from '../../scene/inline-files.ts';
import { checkSameParticles, loadParticles } from '../../scene/particles/grains.ts';
import { filledFromPrior, PRIOR_IN_WORDS } from '../../scene/priors.ts';
import { buildColliders, type LoadedShape, loadShapes } from '../../scene/shapes.ts';
import type { ScalarSpec } from '../../scene/value-schema.ts';
import { hasDefaultTable, type NamedObject, objectsOf, sceneBodiesOf } from './bodies.ts';
import { cloudDefaults, loadTaskClouds, withSeen } from './clouds.ts';
import { gripperSpecOf } from './gripper.ts';
import { estimatedIn } from './grounding.ts';
import { loadGripper } from './hands/load.ts';
import { defineModel, type GraspModel, type Setup } from './model.ts';
import { FLANGE, mechanismOf, mounted } from './mounting.ts';
import { withListedPoses } from './plan/trajectories.ts';
import { type PoseParticles, readPoseParticles } from './pose-particles.ts';
import { readProtocol } from './protocol.ts';
import { readRules } from './rules.ts';
import { checkTask, type GraspTask, type ObjectSpec, type ToteSpec } from './schema.ts';
import { readSuccess } from './success.ts';
import { DEFAULT_WALL } from './tote.ts';
import { WRISTS } from './wrist.ts';

type ObjectChanges = Omit<BodyChanges, 'motion'> & Pick<ObjectSpec, 'particles'>;

/** Each key replaces the task's, and `undefined` removes it. */
export interface TaskChanges {
  readonly object?: ObjectChanges;
  readonly tote?: Partial<ToteSpec>;
  /** By name. */
  readonly objects?: Readonly<Record<string, ObjectChanges>>;
  readonly surroundings?: Readonly<Record<string, BodyChanges>>;
  readonly particles?: SceneChanges['particles'];
  readonly handError?: GraspTask['handError'];
  readonly cameras?: GraspTask['cameras'];
  readonly empirical?: GraspTask['empirical'];
  readonly wrist?: GraspTask['wrist'];
  readonly gripper?: { readonly force?: ScalarSpec; readonly friction?: ScalarSpec };
}

/** A task with one query's changes. */
export interface TaskVariant {
  readonly task: GraspTask;
  readonly model: GraspModel;
  readonly warnings: readonly string[];
}

export interface CompiledTask extends TaskVariant {
  /** The task without what its clouds add to it. */
  readonly stated: GraspTask;
  readonly setup: Setup;
  /** Of the task's own file. */
  readonly root: Field;
  readonly directory: string;
  withChanges(changes: TaskChanges): Promise<TaskVariant>;
}

const NO_POSE = { position: undefined, orientation: undefined, pose: undefined };

/** Particles and a pose replace each other. */
function displacedBy(changes: unknown = {}): object {
  const isPosed = Object.keys(NO_POSE).some((key) => Object(changes)[key] !== undefined);
  return Object(changes).particles ? NO_POSE : isPosed ? { particles: undefined } : {};
}

function applyChanges(task: GraspTask, changes: TaskChanges, field: Field): unknown {
  const { object = {}, objects, tote, surroundings, gripper } = changes;
  const absent = (['object', 'objects', 'tote', 'surroundings'] as const).find(
    (key) => changes[key] && !task[key],
  );
  if (absent) throw field.at(absent).error('the task lists none', PREPARE_AGAIN);
  const displaced = task.objects?.map((own) => ({ ...own, ...displacedBy(objects?.[own.name]) }));
  return {
    ...task,
    ...changes,
    object: task.object && changeBody({ ...task.object, ...displacedBy(object) }, object, field.at('object')),
    objects: displaced && changeBodies(displaced, objects, field.at('objects')),
    tote: task.tote && { ...task.tote, ...(tote?.pose && NO_POSE), ...tote },
    surroundings:
      task.surroundings && changeBodies(task.surroundings, surroundings, field.at('surroundings')),
    particles: changeParticles(task.particles, changes.particles, field.at('particles')),
    gripper: gripper ? { ...gripperSpecOf(task.gripper), ...gripper } : task.gripper,
  };
}

async function setUp(
  stated: GraspTask,
  directory: string,
  root: Field,
  signal?: AbortSignal,
): Promise<Setup> {
  const gripper = await loadGripper(stated.gripper, { directory, field: root.at('gripper'), signal });
  const hand = mounted(gripper.assembly);
  const protocol = readProtocol(stated, gripper, root);
  const clouds = await loadTaskClouds(stated, protocol, { directory, root, signal });
  const task = withSeen(stated, clouds, root);
  const { sceneBodies, fieldOf: sceneFieldOf } = sceneBodiesOf(task, protocol, root);
  const firstOfHand = sceneBodies.length;
  const plane = objectsOf(task).findIndex(({ shape }) => shape.type === 'plane');
  if (plane >= 0)
    throw sceneFieldOf(plane)
      .at('shape')
      .error('a plane cannot be grasped', 'Give a sphere, box, capsule, cylinder, mesh or cloud');
  if (firstOfHand + hand.bodies.length > LIMITS.bodies)
    throw root
      .at('gripper')
      .error(
        `with its ${hand.bodies.length} parts the task has over ${LIMITS.bodies} bodies`,
        'Give fewer surroundings',
      );
  const fieldOf = (i: number): Field => (i < firstOfHand ? sceneFieldOf(i) : root.at('gripper'));
  const shapes = [
    ...(await loadShapes(sceneBodies, directory, fieldOf, signal, clouds?.shapes)),
    ...hand.bodies.map(({ shape }) => shape),
  ];
  const colliders = await buildColliders(shapes, 'implicit', fieldOf, signal);
  const bodies = [
    ...sceneBodies.map((body, i) => ({
      name: body.name,
      ...readMotion(body, fieldOf(i)),
      collider: colliders[i],
    })),
    ...hand.bodies.map(
      ({ name, collides }, i): BodyTopology => ({
        ...{ name, collides, isOfHand: true },
        motion: i === FLANGE ? 'guided' : 'free',
        keyframeTimes: [],
        collider: colliders[firstOfHand + i],
      }),
    ),
  ];
  const grains = task.particles && (await loadParticles(task.particles, directory, root));
  if (grains?.topology.solver === 'jacobi')
    throw root
      .at('particles')
      .error('with the solver jacobi, grains cannot bear an object', 'Use the solver implicit');
  const topology = {
    contact: 'implicit',
    bodies,
    ...mechanismOf(hand, firstOfHand),
    grains: grains?.topology,
  } as const;
  const names = {
    link: gripper.assembly.bodies.map(({ link }) => link),
    body: sceneBodies.map(({ name }) => name),
  };
  const loose = bodies.slice(0, firstOfHand).flatMap(({ motion }, i) => (motion === 'free' ? i : []));
  const { success, monitors } = readSuccess(task, { topology, hand, protocol, loose }, root);
  return {
    ...{ gripper, hand, firstOfHand, protocol, shapes, clouds, bodies, grains },
    topology: { ...topology, monitors },
    loose,
    pairs: collidingPairs(topology),
    rules: { ...readRules(task, names, root), success },
  };
}

export async function compileTask(
  source: GraspTask | string,
  { baseDirectory, signal }: { baseDirectory?: string | undefined; signal?: AbortSignal | undefined } = {},
): Promise<CompiledTask> {
  const { data, root, directory } = await openDocument(source, 'task', baseDirectory);
  const whole = async (named: unknown, field: Field) =>
    withInlinedFiles(await checkTask(named, field), directory, field);
  const task = await withListedPoses(await whole(data, root), {
    directory,
    field: root.at('protocol'),
    signal,
  });
  // Warnings about shapes outlive changes; those about numbers are found anew.
  const setupRoot = root.sibling();
  const setup = await setUp(task, directory, setupRoot, signal);

  async function variantOf(stated: GraspTask, field: Field): Promise<TaskVariant> {
    const variant = withSeen(stated, setup.clouds, field);
    const { sceneBodies, fieldOf } = sceneBodiesOf(variant, setup.protocol, field);
    checkSameMotion(sceneBodies, setup.bodies, fieldOf);
    if (setup.grains) checkSameParticles(variant.particles ?? [], setup.grains, field);
    const particles: (PoseParticles | undefined)[] = [];
    for (const [i, object] of objectsOf(variant).entries())
      particles.push(await readPoseParticles(object, directory, fieldOf(i)));
    const model = defineModel(variant, particles, setup, field);
    return { task: variant, model, warnings: [...setupRoot.warnings, ...field.warnings] };
  }

  return {
    ...(await variantOf(task, root)),
    stated: task,
    setup,
    root,
    directory,
    async withChanges(changes) {
      const field = Field.root();
      return variantOf(await whole(applyChanges(task, changes, field.at('options.changes')), field), field);
    },
  };
}

function describeCenter(spread: number | undefined, { centerOfMass }: WorldBody): string {
  const center = centerOfMass.map((metres) => Number((1000 * metres).toFixed(1))).join(', ');
  const uniform = `The object's centre of mass is that of uniform density, (${center}) mm in its frame`;
  return spread
    ? `${uniform}, give or take ${spread} of the spread of its volume in each direction.`
    : `${uniform}. Give centerOfMass if one end is heavier.`;
}

/** `hasFriction` is whether the gripper states one. */
function objectDefaults(
  object: NamedObject,
  body: WorldBody,
  { material }: LoadedShape,
  hasFriction: boolean,
) {
  return [
    (object.mass ?? object.density) === undefined &&
      `The object weighs ${Number(body.mass.toPrecision(3))} kg, ${material ? 'as its file has it' : 'as if solid at 1000 kg/m³'}.`,
    (object.centerOfMass ?? material) === undefined && describeCenter(object.centerOfMassSpread, body),
    !hasFriction && (object.friction ?? material?.surface.friction) === undefined && 'Friction is 0.5.',
  ];
}

/** Of several objects, a sentence for each assumption. */
function pileDefaults(objects: readonly NamedObject[], shapes: readonly LoadedShape[]) {
  const assumed = (what: string, isStated: (object: NamedObject, shape: LoadedShape) => unknown) => {
    const names = objects
      .filter((object, i) => isStated(object, shapes[i]) === undefined)
      .map(({ name }) => name);
    return (
      names.length > 0 &&
      `${what} for ${names.length === objects.length ? 'every object' : listNames(names)}.`
    );
  };
  return [
    assumed(
      'The mass is that of a solid at 1000 kg/m³',
      ({ mass, density }, { material }) => mass ?? density ?? material,
    ),
    assumed(
      'The centre of mass is that of uniform density',
      ({ centerOfMass, prior }, { material }) => centerOfMass ?? material ?? prior,
    ),
    assumed(
      'Friction is that of the other body, or else 0.5,',
      ({ friction }, { material }) => friction ?? material?.surface.friction,
    ),
  ];
}

/** Says in words what was assumed where the task gave no value. */
export function defaultsOf({ task, model }: TaskVariant, setup: Setup): string[] {
  const { gripper, protocol, shapes } = setup;
  const objects = objectsOf(task).map((object, i) => filledFromPrior(object, shapes[i]));
  const given = gripperSpecOf(task.gripper);
  const { stiffness, angularStiffness, force } = WRISTS.compliant;
  return [
    task.gripper === undefined && 'The gripper is the Franka Hand (panda).',
    ...gripper.defaults,
    given.force === undefined &&
      gripper.drive !== undefined &&
      `Each finger presses with ${gripper.force} N.`,
    task.wrist === undefined &&
      `The wrist yields at ${stiffness} N/m and ${angularStiffness} N m/rad, and presses with up to ${force} N.`,
    task.protocol === undefined &&
      'The protocol is lift: come in from 0.1 m, close, and raise the object 0.1 m.',
    hasDefaultTable(task, protocol) && `The ${task.object ? '' : 'lowest '}object rests on a level table.`,
    ...cloudDefaults(setup, model),
    task.tote !== undefined &&
      task.tote.wall === undefined &&
      `The tote's walls are ${1000 * DEFAULT_WALL} mm thick.`,
    model.settles &&
      estimatedIn(task, setup).length > 0 &&
      'An estimated pose that floats or sinks is moved onto the surface that it rests on.',
    model.settles &&
      task.settle === undefined &&
      'In each sample the loose bodies are moved apart and come to rest before the hand starts.',
    ...(task.object
      ? objectDefaults(objects[0], model.nominal[0], shapes[0], given.friction !== undefined)
      : pileDefaults(objects, shapes)),
    objects.some(({ prior }) => prior) && PRIOR_IN_WORDS,
    model.variates.length === 0 && 'Nothing is uncertain, so every sample is the same.',
  ].filter((sentence) => sentence !== false);
}

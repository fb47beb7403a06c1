import { LIMITS } from '../engine/limits.ts';
import { type Vector, vectorAt } from '../engine/math/vector.ts';
import type { Model, Values } from '../engine/model.ts';
import { type BodyTopology, type Schedule, stepCount, type World, type WorldBody } from '../engine/world.ts';
import type { Shape } from '../spherepack/collision/build.ts';
import { declareBody, readMotion, stated } from './body.ts';
import { applyChanges, PREPARE_AGAIN, type SceneChanges } from './changes.ts';
import { loadSceneClouds, withSeenBodies } from './clouds/in-scene.ts';
import type { LoadedContinuum } from './continua/entries.ts';
import { declareContinuum, loadContinuum } from './continua/load.ts';
import { checkScene, openScene } from './document.ts';
import { readEmpirical } from './empirical.ts';
import { compileEvent, withMonitorsFor } from './events.ts';
import { Field } from './field.ts';
import { withInlinedFiles } from './inline-files.ts';
import {
  declareMachines,
  isOfRunningGear,
  listedFirst,
  loadVehicles,
  machineBodiesOf,
} from './machines/declare.ts';
import type { LoadedVehicle } from './machines/vehicle.ts';
import { ParameterTable } from './parameters.ts';
import {
  checkSameParticles,
  declareParticles,
  type LoadedParticles,
  loadParticles,
} from './particles/grains.ts';
import { declareCameras } from './poses/cameras.ts';
import { withListedTrajectories } from './robot/messages.ts';
import { declareRobot, type LoadedRobots, loadRobots } from './robot/robot.ts';
import { DEFAULT_TIMESTEP, IMPLICIT_ONLY, type Scene, type SceneBody } from './schema.ts';
import { type BodyFields, buildColliders, type LoadedShape, loadShapes } from './shapes.ts';
import { bodiesOf, type LoadedTerrain, loadTerrain, particlesOf } from './terrain/load.ts';
import { nonNegative, positive, readNumber, signed } from './units.ts';

export const DEFAULT_GRAVITY = [0, 0, -9.81];

export interface CompiledScene {
  readonly model: Model;
  /** What it was compiled from, and where the relative paths in that start. */
  readonly scene: Scene;
  readonly directory: string;
  /** In the order of the model's bodies. */
  readonly shapes: readonly Shape[];
  /** A model with the same topology, and other numbers and distributions. The changes are made in turn. */
  withChanges(...changes: readonly SceneChanges[]): Promise<Model>;
}

function readSchedule({ duration, timestep = DEFAULT_TIMESTEP, sleep = true }: Scene, root: Field): Schedule {
  const schedule = {
    duration: readNumber(duration, nonNegative('s'), root.at('duration')),
    timestep: readNumber(timestep, positive('s'), root.at('timestep')),
    sleep,
  };
  if (stepCount(schedule) <= LIMITS.steps) return schedule;
  throw root
    .at('duration')
    .error(
      `this takes ${stepCount(schedule)} steps, and the limit is ${LIMITS.steps}`,
      'Shorten it, or lengthen the timestep',
    );
}

/** Body names prefix the columns of tables, where `input.` marks a drawn value, so they must be unique. */
function checkNames(bodies: readonly SceneBody[], fieldOf: BodyFields): void {
  bodies.forEach(({ name }, i) => {
    const clash = bodies.findIndex(
      (other, j) => (j < i && other.name === name) || `input.${other.name}` === name,
    );
    if (clash >= 0)
      throw fieldOf(i)
        .at('name')
        .error(`this name clashes with that of bodies[${clash}]`, 'Give each body a name of its own');
  });
}

/** What a scene's files hold. */
interface Loaded {
  readonly shapes: readonly LoadedShape[];
  readonly robots: LoadedRobots['keyframed'];
  readonly models: LoadedRobots['yielding'];
  readonly vehicles: readonly LoadedVehicle[];
  readonly terrain: LoadedTerrain | undefined;
  readonly particles: LoadedParticles | undefined;
  readonly points: LoadedContinuum | undefined;
}

/** Every body without its collider, in the model's order: the scene's own, then robots', then models' and vehicles'. */
function allBodiesOf(
  scene: Scene,
  { shapes, robots, ...machines }: Loaded,
  root: Field,
): (Omit<BodyTopology, 'collider'> & {
  readonly shape: LoadedShape;
  readonly field: Field;
  readonly loadsName?: string;
})[] {
  const machineBodies = machineBodiesOf(machines);
  const { bodies, fieldOf } = bodiesOf(scene, root);
  return [
    ...bodies.map((body, i) => ({
      name: body.name,
      ...readMotion(body, fieldOf(i)),
      shape: shapes[i],
      field: fieldOf(i),
    })),
    ...robots.flatMap((robot) => robot.bodies),
    ...listedFirst(machineBodies, machineBodies),
  ];
}

/** Everything in a model except its colliders and events. It validates every number, and is fast enough to run for each change. */
function define(scene: Scene, loaded: Loaded, root: Field) {
  const { shapes, robots, models, vehicles, terrain, particles, points } = loaded;
  const fromFile = scene.model && models.at(-1)?.assembly;
  const { contact = 'implicit', empirical } = scene;
  const { bodies, fieldOf } = bodiesOf(scene, root);
  checkNames(bodies, fieldOf);
  if (scene.stiffness !== undefined && contact !== 'penalty')
    root.at('stiffness').warn(`${contact} contact has no stiffness`, 'Remove it, or use "contact: penalty"');
  bodies.forEach((body, i) => {
    const key = IMPLICIT_ONLY.find((key) => body[key]);
    if (key && contact !== 'implicit')
      throw fieldOf(i)
        .at(key)
        .error(`${contact} contact does not model this`, 'Remove it, or use "contact: implicit"');
  });

  const table = new ParameterTable();
  const subject = (name: string) => ({ name, field: root.at(name) });
  const gravity = table.vector(
    scene.gravity,
    { ...subject('gravity'), quantity: signed('m/s^2') },
    fromFile?.gravity ?? DEFAULT_GRAVITY,
  );
  const stiffness = table.scalar(scene.stiffness, { ...subject('stiffness'), quantity: positive('N/m^3') });
  declareCameras(table, scene.cameras, root.at('cameras'));
  const builders = bodies.map((body, i) =>
    table.shareNominal(() => declareBody(table, body, shapes[i], fieldOf(i))),
  );
  const robotBuilders = robots.map((robot) => table.shareNominal(() => declareRobot(table, robot)));
  const allBodies = allBodiesOf(scene, loaded, root);
  const named = allBodies.map((body) => ({ ...body, shape: body.shape.shape }));
  const machines = declareMachines(
    table,
    scene,
    { vehicles, models, allBodies, ground: terrain?.elevationAt },
    root,
  );
  function bodiesAt(values: Values): WorldBody[] {
    const built = builders.map((build) => build(values));
    for (const build of robotBuilders) built.push(...build(values));
    return built;
  }
  const rigidAt = (values: Values): World =>
    machines.complete(values, {
      gravity: vectorAt(values, gravity),
      stiffness: stated(values[stiffness]),
      bodies: bodiesAt(values),
    });
  if (scene.regions && !particles && !points)
    root.at('regions').warn('there are no particles to weigh', 'Remove them');
  const { measures: ofParticles, worldAt } = particles
    ? declareParticles(
        table,
        {
          entries: particlesOf(scene, terrain),
          regions: scene.regions,
          loaded: particles,
          bodies: named,
          rigidAt,
        },
        root,
      )
    : points
      ? declareContinuum(points, { table, scene, root, bodies: named }, rigidAt)
      : { measures: [], worldAt: rigidAt };
  const isOfFrame = (measure: string) =>
    allBodies.some(({ collides, loadsName }) => collides === false && measure.startsWith(`${loadsName}.`));
  const measures = [...ofParticles, ...machines.measures].map((measure) =>
    isOfRunningGear(measure.name, scene) || isOfFrame(measure.name)
      ? { ...measure, isUnlisted: true }
      : measure,
  );
  const schedule = readSchedule({ ...scene, timestep: scene.timestep ?? fromFile?.timestep }, root);

  return {
    ...table.finish(
      empirical ? [readEmpirical(empirical, table.parameters, root.at('empirical'), contact)] : [],
    ),
    contact,
    ...machines.topology,
    grains: particles?.topology,
    continuum: points?.continuum,
    unlisted: machineBodiesOf(loaded).filter(({ isUnlisted }) => isUnlisted).length,
    schedule: { ...schedule, sleep: schedule.sleep && !machines.isDriven },
    measures,
    world: worldAt,
  } satisfies Omit<Model, 'bodies' | 'events' | 'warnings'>;
}

export function checkSameMotion(
  bodies: readonly SceneBody[],
  built: readonly BodyTopology[],
  fieldOf: BodyFields,
): void {
  bodies.forEach((body, i) => {
    const field = fieldOf(i);
    const { motion, keyframeTimes } = readMotion(body, field);
    if (motion !== built[i].motion || keyframeTimes.length !== built[i].keyframeTimes.length)
      throw field
        .at('motion')
        .error('its kind and its number of keyframes are built into the prepared scene', PREPARE_AGAIN);
  });
}

type Mechanisms = Pick<Model, 'joints' | 'couplings' | 'actuators'>;

function checkSameMechanisms(changed: Mechanisms, prepared: Mechanisms, root: Field): void {
  const outlineOf = ({ joints, couplings, actuators }: Mechanisms) =>
    JSON.stringify([
      joints,
      couplings,
      actuators?.map(({ name, joints, times }) => [name, joints, times.length]),
    ]);
  if (outlineOf(changed) !== outlineOf(prepared))
    throw root
      .at('options.changes')
      .error(
        "which joints are articulated, coupled or driven, and the number of each servo's targets, are built into the prepared scene",
        PREPARE_AGAIN,
      );
}

function nominalGravity({ gravity }: Scene, root: Field): Vector {
  const table = new ParameterTable();
  const subject = { name: 'gravity', quantity: signed('m/s^2'), field: root.at('gravity') };
  return vectorAt(table.nominal, table.vector(gravity, subject, DEFAULT_GRAVITY));
}

interface CompileOptions {
  readonly baseDirectory?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** In place of the scene's. */
  readonly duration?: Scene['duration'] | undefined;
  /** Alters the scene once its form has been checked. */
  readonly amend?: (scene: Scene) => Scene;
}

export async function compileScene(
  source: Scene | string,
  { baseDirectory, duration, signal, amend = (scene) => scene }: CompileOptions = {},
): Promise<CompiledScene> {
  const { root, directory, ...opened } = await openScene(source, baseDirectory, duration);
  const whole = async (named: Scene, field: Field) =>
    withListedTrajectories(await withInlinedFiles(named, directory, field), directory, field);
  const stated = amend(await whole(opened.scene, root));

  // Warnings about shapes and robots are kept across changes. Those about numbers are found again each time.
  const shapeRoot = root.sibling();
  const gravity = () => nominalGravity(stated, root.sibling());
  const clouds = await loadSceneClouds(stated, gravity, { directory, root: shapeRoot, signal });
  const scene = withSeenBodies(stated, clouds, root);
  const { bodies: specs, fieldOf } = bodiesOf(scene, shapeRoot);
  const shapes = await loadShapes(specs, directory, fieldOf, signal, clouds?.shapes);
  const { keyframed: robots, yielding: models } = await loadRobots(
    { ...scene, bodies: specs },
    directory,
    shapeRoot,
    signal,
  );
  const terrain = scene.terrain && (await loadTerrain(scene.terrain, directory, shapeRoot));
  const points = await loadContinuum(scene, directory, shapeRoot, signal);
  const entries = particlesOf(scene, terrain);
  const particles = entries.length > 0 ? await loadParticles(entries, directory, shapeRoot) : undefined;
  const vehicles = await loadVehicles(scene, directory, shapeRoot, signal);
  const loaded = { shapes, robots, models, vehicles, terrain, particles, points };
  const definition = define(scene, loaded, root);
  const allBodies = allBodiesOf(scene, loaded, shapeRoot);
  const colliders = await buildColliders(
    allBodies.map(({ shape }) => shape),
    definition.contact,
    (i) => allBodies[i].field,
    signal,
  );
  const bodies = Object.freeze(
    allBodies.map((body, i) => ({
      name: body.name,
      motion: body.motion,
      keyframeTimes: body.keyframeTimes,
      collides: body.collides,
      part: body.part,
      hasOdometer: body.hasOdometer,
      collider: colliders[i],
    })),
  );
  function assemble(defined: typeof definition, { events = {} }: Scene, field: Field): Model {
    const conditions = Object.entries(events).map(
      ([name, own]) => [own, field.at('events').at(name), name] as const,
    );
    const observed = withMonitorsFor({ ...defined, bodies }, conditions);
    return Object.freeze({
      ...observed,
      events: conditions.map(([own, at, name]) => compileEvent(name, own, observed, at)),
      warnings: [...shapeRoot.warnings, ...field.warnings],
    });
  }

  return {
    model: assemble(definition, scene, root),
    scene: stated,
    directory,
    shapes: allBodies.map(({ shape }) => shape.shape),
    async withChanges(...all) {
      const [changedRoot, keyframed] = [Field.root(), robots.map(({ spec }) => spec.name)];
      let changed = stated;
      for (const changes of all)
        changed = await checkScene(
          applyChanges(changed, changes, keyframed, changedRoot.at('options.changes')),
          changedRoot,
        );
      changed = withSeenBodies(await whole(changed, changedRoot), clouds, changedRoot);
      const changedBodies = bodiesOf(changed, changedRoot);
      checkSameMotion(changedBodies.bodies, bodies, changedBodies.fieldOf);
      if (particles) checkSameParticles(particlesOf(changed, terrain), particles, changedRoot);
      const redefined = define(changed, loaded, changedRoot);
      checkSameMechanisms(redefined, definition, changedRoot);
      return assemble(redefined, changed, changedRoot);
    },
  };
}

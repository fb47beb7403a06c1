/** The task that the flags of `galton grasp` describe: with a mesh or a cloud, all of it, and with a task file, what they replace. */
import { resolve } from 'node:path';
import { isModelFile, openDocument } from '../scene/document.ts';
import { Field } from '../scene/field.ts';
import type { Measure } from '../scene/value-schema.ts';
import { frameIn, keysOf, type Plan } from '../src/grasp/candidates/entries.ts';
import { readPlan } from '../src/grasp/candidates/files.node.ts';
import { gripperNamedIn } from '../src/grasp/candidates/hands.ts';
import { IN_CAMERA } from '../src/grasp/candidates/numpy.ts';
import { gripperSpecOf } from '../src/grasp/gripper.ts';
import {
  CLOUD_DEFAULTS,
  isCloudFile,
  isMeshFile,
  type KnownObject,
  MESH_DEFAULTS,
  meshTask,
} from '../src/grasp/mesh-task.ts';
import type { Convention, GraspTask } from '../src/grasp/schema.ts';
import { flagOf } from '../src/report/flag.ts';

/** Numbers may have units, so they stay text. */
export interface TaskFlags {
  readonly grasps?: string;
  readonly convention?: Convention;
  readonly key?: string;
  readonly plannedFor?: string;
  readonly antipodal?: number;
  readonly frame?: string;
  readonly targets?: string;
  readonly settle?: boolean;
  readonly gripper?: string;
  readonly force?: string;
  readonly protocol?: string;
  readonly wrist?: string;
  readonly forbid?: string;
  readonly maxSlip?: string;
  readonly maxTurn?: string;
  readonly viewpoint?: string;
  readonly intrinsics?: string;
  readonly mask?: string;
  readonly segment?: number;
  readonly depthScale?: string;
  readonly noise?: string;
  readonly table?: string;
  readonly units?: string;
  readonly scale?: number;
  readonly up?: string;
  readonly mass?: string;
  readonly centerOfMass?: string;
  readonly centerOfMassSpread?: number;
  readonly friction?: number;
  readonly frictionSd?: number;
  readonly positionSd?: string;
  readonly yawSd?: string;
  readonly handSd?: string;
}

const DEFAULT_CANDIDATES = 50;

const CLOUD_FLAGS = ['viewpoint', 'intrinsics', 'mask', 'segment', 'depthScale', 'noise', 'table'] as const;

const MESH_FLAGS = [
  'units',
  'scale',
  'up',
  'mass',
  'centerOfMass',
  'centerOfMassSpread',
  'friction',
  'frictionSd',
  'positionSd',
  'yawSd',
  'handSd',
] as const;

export interface FlaggedTask {
  readonly task: GraspTask | string;
  readonly baseDirectory?: string;
  /** What was assumed, in words. */
  readonly defaults: readonly string[];
}

const flagField = (key: string): Field => Field.root().at(flagOf(key));

/** A bare number is one; with a unit it stays text. */
const measureOf = (text: Measure): Measure =>
  String(text).trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : text;

const namesIn = (list: string | undefined) => list?.split(',').map((name) => name.trim());

const measuresIn = (list: string | undefined) => namesIn(list)?.map(measureOf);

const defined = (keys: Readonly<Record<string, unknown>>) =>
  Object.fromEntries(Object.entries(keys).filter(([, value]) => value !== undefined));

function overridesOf(flags: TaskFlags, task: Partial<GraspTask>, locate: (path: string) => string) {
  const { grasps, convention, key, plannedFor, antipodal, frame, gripper, force } = flags;
  const { protocol, wrist, forbid, maxSlip, maxTurn, targets, settle } = flags;
  if (grasps !== undefined && antipodal !== undefined)
    throw flagField('antipodal').error('grasps are given too', 'Use one or the other');
  const reading = defined({ convention, key, plannedFor });
  const source = grasps === undefined ? task.grasps : { file: locate(grasps) };
  if (Object.keys(reading).length > 0 && !Object(source).file)
    throw flagField(Object.keys(reading)[0]).error(
      'there is no file of grasps for this to describe',
      'Name one with --grasps',
    );
  const fromFile = gripper !== undefined && isModelFile(gripper) ? { file: locate(gripper) } : undefined;
  const spec = gripper === undefined ? gripperSpecOf(task.gripper) : (fromFile ?? { preset: gripper });
  return defined({
    grasps:
      antipodal === undefined
        ? grasps !== undefined || Object.keys(reading).length > 0
          ? { ...source, ...reading }
          : undefined
        : { antipodal },
    gripper: force === undefined ? (fromFile ?? gripper) : { ...spec, force: measureOf(force) },
    frame,
    protocol,
    wrist,
    settle,
    targets: targets === 'all' ? targets : namesIn(targets),
    forbid: namesIn(forbid),
    maxSlip: maxSlip && measureOf(maxSlip),
    maxTurn: maxTurn && measureOf(maxTurn),
  });
}

/** With a mesh alone, the world is the mesh's. */
const namesOtherFrame = ({ rows: [first], frame = '' }: Plan): boolean =>
  !['', 'object', 'world'].includes(frameIn(keysOf(first).grasp_pose ?? first) || frame);

/** That of a model file's shapes, if they have one and the same. */
async function frictionIn(file: string, flags: TaskFlags): Promise<number | undefined> {
  const misplaced = (['units', 'up'] as const).find((key) => flags[key] !== undefined);
  if (misplaced) throw flagField(misplaced).error('a model file is in metres, with z up', 'Remove it');
  const { loadObject } = await import('../scene/models/object.ts');
  const options = { factor: 1, hasFriction: flags.friction !== undefined };
  return (await loadObject({ file }, options, '.', Field.root().at('object'))).material?.surface.friction;
}

async function taskForMesh(file: string, flags: TaskFlags): Promise<FlaggedTask> {
  const { units, up, grasps } = flags;
  const plan = grasps === undefined ? undefined : await readPlan(grasps, '.', flags.key);
  const { object: fromFile = {} } = plan ?? {};
  const scale = flags.scale ?? (units === undefined ? fromFile.scale : undefined);
  const mass = flags.mass === undefined ? fromFile.mass : measureOf(flags.mass);
  // A file's centre is that of the mesh as the file scales it and as it lies.
  const isAsInFile = scale === fromFile.scale && units === undefined && up !== 'y';
  const centerFromFile =
    isAsInFile && (flags.centerOfMass ?? flags.centerOfMassSpread) === undefined
      ? fromFile.centerOfMass
      : undefined;
  const centerOfMass = measuresIn(flags.centerOfMass) ?? centerFromFile;
  const named = gripperNamedIn(flags.plannedFor ?? plan?.gripper?.label);
  const gripper = flags.gripper === undefined && named === 'robotiq-2f85' ? named : undefined;
  const ofModel = isModelFile(file) ? await frictionIn(file, flags) : undefined;
  const { positionSd, yawSd, handSd, friction, frictionSd } = {
    ...MESH_DEFAULTS,
    ...defined({ friction: ofModel }),
    ...defined({ friction: fromFile.friction }),
    ...flags,
  };
  const shape = defined({ type: isModelFile(file) ? 'model' : 'mesh', file, units, scale, up });
  const object = defined({ shape, mass, centerOfMass, centerOfMassSpread: flags.centerOfMassSpread });
  const task = {
    // The library checks it.
    ...meshTask(object as KnownObject, {
      positionSd: measureOf(positionSd),
      yawSd: measureOf(yawSd),
      handSd: measureOf(handSd),
      friction,
      frictionSd,
    }),
    grasps: { antipodal: DEFAULT_CANDIDATES },
    ...(up === 'y' && plan && !namesOtherFrame(plan) && { frame: 'mesh' }),
    ...overridesOf({ ...flags, ...(gripper && { gripper }) }, {}, (path) => path),
  };
  const taken = [
    flags.scale === undefined && scale !== undefined && `scale ${scale.toPrecision(4)}`,
    flags.mass === undefined && fromFile.mass !== undefined && `mass ${fromFile.mass.toPrecision(3)} kg`,
    centerFromFile && 'centre of mass',
    flags.friction === undefined && fromFile.friction !== undefined && `friction ${fromFile.friction}`,
  ].filter(Boolean);
  const defaults = [
    `The object's place is known to σ = ${positionSd} on the table and its yaw to ${yawSd}; the hand's place to ${handSd}.`,
    `Friction is ${friction} ± ${frictionSd}${friction === ofModel ? ", about the model file's" : ''}.`,
    ...(taken.length > 0 ? [`The file of grasps gives the object's ${taken.join(', ')}.`] : []),
    ...(gripper ? [`The gripper is the one that the grasps are for, ${gripper}.`] : []),
    ...(grasps === undefined ? ['The candidates are generated from the mesh.'] : []),
  ];
  return { task: task as GraspTask, defaults };
}

/** Contact-GraspNet saves its grasps by the label of their object, and `--segment` picks those too. */
async function keyOfSegment({ grasps, key, segment }: TaskFlags): Promise<string | undefined> {
  if (grasps === undefined || key !== undefined || segment === undefined) return key;
  const { isInCamera, segments = [] } = await readPlan(grasps, '.');
  return isInCamera && segments.some(({ name }) => name === `${segment}`) ? `${IN_CAMERA}/${segment}` : key;
}

function tableIn(flag: string) {
  const numbers = measuresIn(flag) ?? [];
  if (numbers.length === 6) return { point: numbers.slice(0, 3), normal: numbers.slice(3) };
  if (flag === 'false') return false;
  throw flagField('table').error(
    'this is not six numbers',
    'Give a point of the table and its normal, as X,Y,Z,NX,NY,NZ; or false, if all the points are the object',
  );
}

async function taskForCloud(file: string, flags: TaskFlags): Promise<FlaggedTask> {
  const misplaced = (['scale', 'up'] as const).find((key) => flags[key] !== undefined);
  if (misplaced) throw flagField(misplaced).error('this goes with a mesh, not with a cloud', 'Remove it');
  const { units, mask, segment, grasps, centerOfMassSpread } = flags;
  const [mass, depthScale, noise] = [flags.mass, flags.depthScale, flags.noise].map(
    (text) => text && measureOf(text),
  );
  const listed = measuresIn(flags.intrinsics);
  const intrinsics = listed?.every((entry) => typeof entry === 'number') ? listed : flags.intrinsics;
  const viewpoint = measuresIn(flags.viewpoint);
  const shape = defined({
    type: 'cloud',
    file,
    viewpoint,
    intrinsics,
    mask,
    segment,
    units,
    depthScale,
    noise,
    table: flags.table === undefined ? undefined : tableIn(flags.table),
  });
  const object = defined({ shape, mass, centerOfMass: measuresIn(flags.centerOfMass), centerOfMassSpread });
  const { positionSd, yawSd, handSd, friction, frictionSd } = { ...CLOUD_DEFAULTS, ...flags };
  const spreads = { positionSd: measureOf(positionSd), yawSd: measureOf(yawSd), handSd: measureOf(handSd) };
  const task = {
    ...meshTask(object as KnownObject, { ...spreads, friction, frictionSd }),
    grasps: { antipodal: DEFAULT_CANDIDATES },
    ...overridesOf({ ...flags, ...defined({ key: await keyOfSegment(flags) }) }, {}, (path) => path),
  };
  const defaults = [
    `The hand's place is known to σ = ${handSd} in the cloud's frame, and friction is ${friction} ± ${frictionSd}.`,
    grasps === undefined ? 'The candidates are generated from the shape of median volume.' : undefined,
  ];
  return { task: task as GraspTask, defaults: defaults.filter((sentence) => sentence !== undefined) };
}

export async function taskOf(source: string, flags: TaskFlags): Promise<FlaggedTask> {
  const mayBeCloud = isMeshFile(source) || /\.(csv|tsv|txt)$/i.test(source);
  const isSeen = mayBeCloud && CLOUD_FLAGS.some((key) => flags[key] !== undefined);
  if (isCloudFile(source) || isSeen) return taskForCloud(source, flags);
  const ofCloud = CLOUD_FLAGS.find((key) => flags[key] !== undefined);
  if (ofCloud)
    throw flagField(ofCloud).error(
      'this goes with a cloud or a depth image',
      "Remove it, or state it in the task's shape",
    );
  if (isMeshFile(source) || isModelFile(source)) return taskForMesh(source, flags);
  const misplaced = MESH_FLAGS.find((key) => flags[key] !== undefined);
  if (misplaced)
    throw flagField(misplaced).error('this goes with a mesh, not with a task file', 'State it in the task');
  if (Object.values(flags).every((value) => value === undefined)) return { task: source, defaults: [] };
  const { data, directory } = await openDocument(source, 'task');
  return {
    task: { ...Object(data), ...overridesOf(flags, Object(data), resolve) },
    baseDirectory: directory,
    defaults: [],
  };
}

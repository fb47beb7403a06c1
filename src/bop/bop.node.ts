/** Makes a grasp task or a scene of one image's poses in the files of the BOP benchmark. */

import { dirname, relative, resolve, sep } from 'node:path';
import type { Pose } from '../../engine/math/pose.ts';
import { add, norm } from '../../engine/math/vector.ts';
import { optionField } from '../../sampling/options.ts';
import { checkScene } from '../../scene/document.ts';
import { textOfDocument } from '../../scene/document-text.ts';
import { Field, listNames } from '../../scene/field.ts';
import { withInlinedFiles } from '../../scene/inline-files.ts';
import { type ErrorModel, readErrorModel } from '../../scene/poses/error-model.ts';
import type { PoseErrorModel } from '../../scene/poses/schema.ts';
import type { SceneBody } from '../../scene/schema.ts';
import { loadMesh } from '../../spherepack/load.ts';
import type { Mesh } from '../../spherepack/mesh.ts';
import { checkTask } from '../grasp/schema.ts';
import { withOutput } from '../run/handle.ts';
import { type BopModels, openBopModels, openPoses, readCameraPose } from './files.node.ts';
import {
  cameraAmongUpright,
  type Instance,
  instancesAmong,
  type TableError,
  tableErrorOf,
  tableHeightOf,
  weightsOf,
} from './layout.ts';
import { type BopOptions, type BopResult, checkBopOptions } from './options.ts';
import type { SeenPose } from './seen-pose.ts';

const CAMERA = 'camera';
const CANDIDATES = 20;

/** In one image. */
const MAX_POSES = 10_000;

const numbersIn = (poses: readonly SeenPose[], key: 'scene' | 'image' | 'object'): number[] =>
  [...new Set(poses.flatMap((pose) => pose[key] ?? []))].sort((a, b) => a - b);

function selected(all: readonly SeenPose[], options: BopOptions): SeenPose[] {
  let poses = [...all];
  const choices = (key: 'scene' | 'image' | 'object') =>
    `Use one of ${listNames(numbersIn(poses, key).map(String))}`;
  for (const key of ['scene', 'image'] as const) {
    const [wanted, known] = [options[key], numbersIn(poses, key)];
    if (wanted === undefined && known.length > 1)
      throw optionField(key).error('this is missing', choices(key));
    if (wanted === undefined || known.length === 0) continue;
    if (!known.includes(wanted))
      throw optionField(key).error(`the poses have no ${key} ${wanted}`, choices(key));
    poses = poses.filter((pose) => pose[key] === wanted);
  }
  const { objects = numbersIn(poses, 'object'), minScore = -Infinity } = options;
  const absent = objects.find((object) => !numbersIn(poses, 'object').includes(object));
  if (absent !== undefined)
    throw optionField('objects').error(`the image has no object ${absent}`, choices('object'));
  const kept = poses.filter(({ object, score = Infinity }) => objects.includes(object) && score >= minScore);
  if (kept.length > MAX_POSES)
    throw optionField('image').error(
      `it has ${kept.length} poses`,
      `Leave at most ${MAX_POSES}, with minScore or objects`,
    );
  if (kept.length > 0) return kept;
  throw optionField('minScore').error('no estimate scores so high', 'Give a lower one');
}

/** To a micrometre or a microradian, so that the file can be read. Adding zero turns −0 into 0. */
const rounded = (value: number): number => Number(value.toFixed(6)) + 0;

const plain = ({ position, orientation: { w, x, y, z } }: Pose) => ({
  position: position.map(rounded),
  orientation: { w: rounded(w), x: rounded(x), y: rounded(y), z: rounded(z) },
});

/** The second body of object 5 is `obj5-2`. */
function nameOf({ object }: Instance, index: number, instances: readonly Instance[]): string {
  const earlier = instances.slice(0, index).filter((other) => other.object === object).length;
  return `obj${object}${earlier > 0 ? `-${earlier + 1}` : ''}`;
}

interface Layout {
  readonly instances: readonly Instance[];
  readonly models: BopModels;
  readonly camera: Pose;
  /** Whether the camera's pose was stated. */
  readonly isLocated: boolean;
  readonly tableHeight: number;
  /** Absent for exact estimates. */
  readonly tableError: TableError | undefined;
}

/** A task takes its table to tell an estimate's depth, so one that comes from the estimates must be as uncertain as they leave it. */
function uncertainPlace({ tableHeight, tableError, isLocated }: Layout) {
  if (!tableError) return {};
  const { center, height, tilt } = tableError;
  return {
    position: { mean: [...center, tableHeight + height.mean].map(rounded), sd: [0, 0, rounded(height.sd)] },
    ...(!isLocated && { orientation: { sd: [tilt, tilt, 0].map(rounded) } }),
  };
}

/** `pathOf` says how the document names a file. */
function documentOf(layout: Layout, options: BopOptions, pathOf: (file: string) => string) {
  const { instances, models, camera, tableHeight } = layout;
  const { errorModel, duration } = options;
  const objects = instances.map((instance, index): SceneBody => {
    const { object, hypotheses } = instance;
    const [symmetries = {}, weights] = [models.symmetriesOf?.(object), weightsOf(hypotheses)];
    const listed = hypotheses.map((pose) => ({
      ...plain(pose),
      ...(pose.score !== undefined && { score: pose.score }),
    }));
    return {
      name: nameOf(instance, index, instances),
      shape: { type: 'mesh', file: pathOf(models.meshOf(object)), units: 'mm' },
      prior: 'household',
      pose: {
        camera: CAMERA,
        ...(listed.length > 1
          ? { hypotheses: listed.map((own, i) => ({ ...own, weight: weights[i] })) }
          : listed[0]),
        ...(errorModel !== undefined && { errorModel: { file: pathOf(errorModel) } }),
        ...(Object.keys(symmetries).length > 0 && { symmetries }),
      },
    };
  });
  const cameras = [{ name: CAMERA, ...plain(camera) }];
  const table = { name: 'table', shape: { type: 'plane' }, position: [0, 0, rounded(tableHeight)] };
  const around = objects.length > 1 && { surroundings: [{ ...table, ...uncertainPlace(layout) }] };
  return duration === undefined
    ? { version: 1, cameras, objects, ...around, grasps: { antipodal: CANDIDATES } }
    : { version: 1, duration, cameras, bodies: [...objects, table] };
}

async function readModel(file: string): Promise<ErrorModel> {
  const field = Field.root().at('options');
  const { errorModel } = await withInlinedFiles<{ errorModel: unknown }>(
    { errorModel: { file } },
    '.',
    field,
  );
  return readErrorModel(errorModel as PoseErrorModel, field.at('errorModel'));
}

async function layoutOf(poses: readonly SeenPose[], options: BopOptions): Promise<Layout> {
  const models = await openBopModels(options.models);
  const meshes = new Map<number, Mesh>();
  for (const object of numbersIn(poses, 'object')) {
    options.signal?.throwIfAborted();
    meshes.set(object, await loadMesh({ file: models.meshOf(object), units: 'mm' }));
  }
  const instances = instancesAmong(poses, meshes, options.instances);
  const stated =
    options.camera === undefined ? undefined : await readCameraPose(options.camera, poses[0].image);
  const camera = stated ?? cameraAmongUpright(instances);
  const tableHeight = tableHeightOf(instances, meshes, camera);
  const tableError =
    options.errorModel === undefined
      ? undefined
      : tableErrorOf(instances, camera, await readModel(options.errorModel));
  const layout = { instances, models, camera, tableHeight, tableError, isLocated: stated !== undefined };
  if (stated) return layout;
  return {
    ...layout,
    camera: { ...camera, position: add(camera.position, [0, 0, -tableHeight]) },
    tableHeight: 0,
  };
}

export async function convertBop(
  source: string | readonly SeenPose[],
  options: BopOptions,
): Promise<BopResult> {
  checkBopOptions(options);
  const { out, errorModel, duration } = options;
  return withOutput(out, async (write) => {
    const field = Field.root().at('poses');
    const answers = selected(await openPoses(source, field, options.signal), options);
    // Some estimators answer with the camera's own place when they fail.
    const poses = answers.filter(({ position }) => norm(position) > 0);
    if (poses.length === 0)
      throw field.error('every pose of the image is at the camera itself', 'Choose another image');
    const layout = await layoutOf(poses, options);
    const { instances, models, camera, tableHeight, isLocated } = layout;
    const document = documentOf(layout, options, (file) => resolve(file));
    const checked =
      duration === undefined
        ? { task: await checkTask(document, Field.root()) }
        : { scene: await checkScene(document, Field.root()) };
    if (out !== undefined) {
      const fromOut = (file: string) => relative(dirname(out), file).replaceAll(sep, '/');
      await write?.(textOfDocument(documentOf(layout, options, fromOut), out));
    }

    const bodies = instances.map((own, i) => ({
      name: nameOf(own, i, instances),
      object: own.object,
      hypotheses: own.hypotheses.length,
    }));
    const areEstimates = poses.some(({ score }) => score !== undefined);
    const repeated = bodies.filter(
      ({ object }, i) => bodies.findIndex((other) => other.object === object) < i,
    );
    return {
      version: 1,
      ...checked,
      bodies,
      defaults: [
        isLocated
          ? "The camera's pose is that of its file, in a world with z up."
          : 'The camera has no stated pose, so up is the z axis that most of the objects share.',
        'The objects rest on one level table, at the median height of their lowest points. For a pile or a bin, state what they are in.',
        'Their masses, centres of mass and friction are those of the prior for household objects.',
        !models.symmetriesOf && 'The models have no models_info.json, so no object is symmetric.',
      ].filter((sentence) => sentence !== false),
      warnings: [
        poses.length < answers.length &&
          `${answers.length - poses.length} of the ${answers.length} poses are at the camera itself, and are left out as failures.`,
        camera.position[2] <= tableHeight &&
          "The camera is not above the table, so up is probably wrong. Correct the camera's pose in the result.",
        areEstimates &&
          errorModel === undefined &&
          'There is no error model, so each estimate is taken to be exact. galton calibrate --estimates fits one.',
        areEstimates &&
          repeated.length > 0 &&
          options.instances === undefined &&
          `Estimates far apart were taken for several bodies of one object: ${listNames(repeated.map(({ name }) => name))}. If those are false detections, give instances or minScore.`,
      ].filter((warning) => warning !== false),
    };
  });
}

/** The files of the BOP benchmark: an estimator's results, true poses, cameras and models. */

import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { median } from 'simple-statistics';
import { z } from 'zod';
import { type InputSource, loosely } from '../../engine/io/csv.ts';
import { LIMITS } from '../../engine/limits.ts';
import { invertPose, type Pose } from '../../engine/math/pose.ts';
import { norm } from '../../engine/math/vector.ts';
import { openDocument } from '../../scene/document.ts';
import { Field, show } from '../../scene/field.ts';
import { fileError } from '../../scene/files.node.ts';
import { readQuaternion } from '../../scene/orientations.ts';
import { bopPose, type ListedSymmetries, numberList, readModelsInfo } from '../../scene/poses/bop.ts';
import { readTable } from '../../scene/tables.node.ts';
import { validate } from '../../scene/validate.ts';
import { id, posesSchema, type SeenPose } from './seen-pose.ts';

const COLUMNS = ['scene_id', 'im_id', 'obj_id', 'score', 'R', 't', 'time'];
const NAMES = COLUMNS.map(loosely);

/** The cells of `R` and `t` hold numbers between spaces, or a list as Python prints one. */
const wordsIn = (cell = ''): string[] =>
  cell
    .replace(/[[\]()]|,\s/g, ' ')
    .split(/\s+/)
    .filter(Boolean);

class ResultRows {
  readonly poses: SeenPose[] = [];
  private readonly names: readonly string[];

  /** BOP lets a file leave out its header. */
  constructor(
    header: readonly string[],
    private readonly source: InputSource,
  ) {
    const isRow = wordsIn(header[COLUMNS.indexOf('R')]).length === 9;
    this.names = isRow ? NAMES : header.map(loosely);
    const missing = ['im_id', 'obj_id', 'R', 't'].find((column) => !this.names.includes(loosely(column)));
    if (missing)
      throw Field.root(source.file)
        .at('header')
        .error(
          `there is no column ${missing}`,
          `Give BOP's results, whose columns are ${COLUMNS.join(', ')}`,
        );
    if (isRow) this.add(header, 0);
  }

  add(cells: readonly string[], row: number): void {
    const { names, source } = this;
    const field = Field.root(source.file).at(source.describe(row));
    const at = (column: string) => Field.root(source.file).at(`${source.describe(row)}, column "${column}"`);
    function numbers(column: string, count: number): number[] {
      const cell = cells[names.indexOf(loosely(column))];
      const values = wordsIn(cell).map(source.toNumber);
      if (values.length === count && values.every((value) => Math.abs(value) < 1e12)) return values;
      throw at(column).error(
        cell?.trim() ? `${show(cell)} is not valid here` : 'there is no value',
        count === 1 ? 'Give a finite number' : `Give ${count} finite numbers, with spaces between them`,
      );
    }
    function wholeNumber(column: string): number {
      const [value] = numbers(column, 1);
      if (Number.isInteger(value) && value >= 0) return value;
      throw at(column).error(`${value} is not valid here`, 'Give a whole number');
    }
    if (this.poses.length === LIMITS.empiricalRows)
      throw field.error('there are too many rows', 'Give a part of the file');
    this.poses.push({
      ...(names.includes('scene_id') && { scene: wholeNumber('scene_id') }),
      image: wholeNumber('im_id'),
      object: wholeNumber('obj_id'),
      ...(names.includes('score') && { score: numbers('score', 1)[0] }),
      ...bopPose(numbers('R', 9), numbers('t', 3), field),
    });
  }
}

async function readResults(file: string, signal: AbortSignal | undefined): Promise<SeenPose[]> {
  const kind = {
    noun: 'file of poses',
    nameOf: (heading: string) => (NAMES.includes(loosely(heading)) ? heading : undefined),
    open: (header: readonly string[], source: InputSource) => new ResultRows(header, source),
  };
  return (await readTable(file, kind, signal)).poses;
}

const byImage = <Entry extends z.ZodType>(entry: Entry, remedy: string) =>
  z.record(z.string().regex(/^\d{1,12}$/), entry, remedy);

const TRUTH =
  "Give BOP's scene_gt.json, with a list of {obj_id, cam_R_m2c, cam_t_m2c} for each image's number";
const sceneTruth = byImage(
  z.array(z.looseObject({ obj_id: id, cam_R_m2c: numberList(9), cam_t_m2c: numberList(3) }, TRUTH), TRUTH),
  TRUTH,
);

/** The scene's number is the name of its folder. */
async function readSceneTruth(file: string): Promise<SeenPose[]> {
  const { data, root } = await openDocument(file, 'file of poses');
  const folder = basename(dirname(resolve(file)));
  return Object.entries(validate(sceneTruth, data, root)).flatMap(([image, instances]) =>
    instances.map(({ obj_id, cam_R_m2c, cam_t_m2c }, i) => ({
      ...(/^\d{6}$/.test(folder) && { scene: Number(folder) }),
      image: Number(image),
      object: obj_id,
      ...bopPose(cam_R_m2c, cam_t_m2c, root.at(image).at(i)),
    })),
  );
}

async function isFolder(path: string, noun: string): Promise<boolean> {
  const status = await stat(path).catch((error) => {
    throw fileError(error, path, noun);
  });
  return status.isDirectory();
}

const TRUTH_FILE = 'scene_gt.json';

/** Of one scene's folder, or of a folder of scenes. */
async function readFolder(folder: string): Promise<SeenPose[]> {
  const entries = (await readdir(folder)).sort();
  const scenes = entries.includes(TRUTH_FILE) ? ['.'] : entries.filter((name) => /^\d{6}$/.test(name));
  const poses: SeenPose[][] = [];
  for (const scene of scenes) poses.push(await readSceneTruth(join(folder, scene, TRUTH_FILE)));
  return poses.flat();
}

/** In metres. No camera focuses so near, but that is where metres put an object when they are read as millimetres. */
const TOO_NEAR = 0.01;

/** `path` is a CSV file of results, a scene_gt.json, or a folder with one or more of those. */
export async function readBopPoses(path: string, signal?: AbortSignal): Promise<SeenPose[]> {
  const poses = (await isFolder(path, 'file of poses'))
    ? await readFolder(path)
    : await (/\.(json|ya?ml)$/i.test(path) ? readSceneTruth(path) : readResults(path, signal));
  const field = Field.root(path).at('poses');
  if (poses.length === 0)
    throw field.error(
      'there are none',
      `Give BOP's results as CSV, its ${TRUTH_FILE}, or a folder of its scenes`,
    );
  const typical = median(poses.map(({ position }) => norm(position)));
  if (typical < TOO_NEAR)
    throw field.error(
      `they are about ${(1000 * typical).toPrecision(2)} mm from the camera`,
      'Give translations in millimetres, as BOP does, and not in metres',
    );
  return poses;
}

/** `source` is such a path, or a list of poses in metres. */
export async function openPoses(
  source: string | readonly SeenPose[],
  field: Field,
  signal?: AbortSignal,
): Promise<SeenPose[]> {
  validate<unknown>(posesSchema, source, field);
  if (typeof source === 'string') return readBopPoses(source, signal);
  return source.map((pose, i) => ({
    ...pose,
    orientation: readQuaternion(pose.orientation, field.at(i).at('orientation')),
  }));
}

const CAMERAS = "Give BOP's scene_camera.json, with a mapping for each image's number";
const sceneCameras = byImage(
  z.looseObject({ cam_R_w2c: numberList(9).optional(), cam_t_w2c: numberList(3).optional() }, CAMERAS),
  CAMERAS,
);

/** From a scene_camera.json: the camera's pose in the world, which only some data sets give. */
export async function readCameraPose(file: string, image: number): Promise<Pose | undefined> {
  const { data, root } = await openDocument(file, 'file of cameras');
  const entries = Object.entries(validate(sceneCameras, data, root));
  const [key, camera] = entries.find(([own]) => Number(own) === image) ?? [];
  if (!key || !camera)
    throw root.error(`there is no image ${image}`, "Give the file from the image's own scene");
  const { cam_R_w2c: rotation, cam_t_w2c: translation } = camera;
  if (rotation && translation) return invertPose(bopPose(rotation, translation, root.at(key)));
  if (!rotation && !translation) return undefined;
  throw root
    .at(key)
    .at(rotation ? 'cam_t_w2c' : 'cam_R_w2c')
    .error('this is missing', "Give both parts of the camera's pose");
}

const INFO_FILE = 'models_info.json';

/** `path` is a models_info.json, or its folder. */
export async function readBopSymmetries(path: string): Promise<(object: number) => ListedSymmetries> {
  const file = (await isFolder(path, 'models')) ? join(path, INFO_FILE) : path;
  const { data, root } = await openDocument(file, 'file of symmetries');
  return readModelsInfo(data, root);
}

export interface BopModels {
  /** Absent if the folder has no models_info.json. */
  readonly symmetriesOf: ((object: number) => ListedSymmetries) | undefined;
  meshOf(object: number): string;
}

/** BOP names its meshes obj_000001.ply and so on. `path` is their folder, or the models_info.json in it. */
export async function openBopModels(path: string): Promise<BopModels> {
  const isWhole = await isFolder(path, 'models');
  const folder = isWhole ? path : dirname(path);
  const entries = await readdir(folder);
  return {
    symmetriesOf: isWhole && !entries.includes(INFO_FILE) ? undefined : await readBopSymmetries(path),
    meshOf(object) {
      const named = entries.filter(
        (name) => Number(/^obj_(\d+)\.(ply|obj|stl|off|glb)$/i.exec(name)?.[1]) === object,
      );
      const name = named.find((own) => /ply$/i.test(own)) ?? named[0];
      if (name) return resolve(folder, name);
      const wanted = `obj_${`${object}`.padStart(6, '0')}.ply`;
      throw Field.root(folder)
        .at('models')
        .error(`there is no ${wanted}`, 'Add it, or leave that object out with objects');
    },
  };
}

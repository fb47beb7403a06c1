/** A scene or task with the contents of its files in place of their names, which means the same on any machine. */

import { GaltonError } from '../../engine/errors.ts';
import type { CompiledScene } from '../../scene/compile.ts';
import { openDocument } from '../../scene/document.ts';
import { Field } from '../../scene/field.ts';
import { locate, readCloudFile, readImage } from '../../scene/files.node.ts';
import { fileReferencesIn, withInlinedFiles } from '../../scene/inline-files.ts';
import type { ModelSource } from '../../scene/models/files.ts';
import { withModelContents } from '../../scene/models/load.ts';
import { readMeshFile } from '../../spherepack/formats/file.node.ts';
import { isMeshFormat } from '../../spherepack/formats/parse.ts';
import type { MeshArrays } from '../../spherepack/load.ts';

/** What a job simulates. */
export interface Subject {
  /** A scene or a task. */
  readonly document: unknown;
}

/** What to put in place of each kind of path. */
interface Readers {
  mesh(path: string): Promise<MeshArrays>;
  model(source: ModelSource): Promise<ModelSource>;
  bed(path: string): Promise<unknown>;
  image(path: string): Promise<Uint8Array>;
  /** Any of a cloud's files. */
  cloud(path: string): Promise<Uint8Array>;
  /** An object's weighted poses. */
  poses(path: string): Promise<unknown>;
}

/** The keys, as PARENT.KEY, whose path is replaced by the file's contents. */
const PATHS = new Map<string, Exclude<keyof Readers, 'model'>>([
  ['particles[].bed', 'bed'],
  ['terrain.bed', 'bed'],
  ['surface.heightmap', 'image'],
  ['surface.mesh', 'mesh'],
  ...['points', 'depth', 'mask', 'intrinsics'].map((key) => [`shape.${key}`, 'cloud'] as const),
]);

const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);

const isModel = (value: Record<string, unknown>, key: string): boolean =>
  ['model', 'robots[]', 'gripper', 'arm'].includes(key) || (key === 'shape' && value.type === 'model');

/**
 * A client inlines files with this and a worker refuses paths with it, so they agree on where paths are. `key` holds
 * `value`.
 */
async function replacePaths(value: unknown, readers: Readers, key = ''): Promise<unknown> {
  if (Array.isArray(value)) {
    if (!value.some(isMapping)) return value;
    const items: unknown[] = [];
    for (const item of value) items.push(await replacePaths(item, readers, `${key}[]`));
    return items;
  }
  if (!isMapping(value)) return value;
  const { file, ...rest } = value;
  if (typeof file === 'string' && value.contents === undefined && isModel(value, key))
    return replacePaths(await readers.model({ ...rest, file }), readers, key);
  if (typeof file === 'string' && value.contents === undefined && value.type === 'cloud')
    return replacePaths({ ...value, contents: await readers.cloud(file) }, readers, key);
  // Only its name tells a mesh file's format, and `file` keeps that.
  const { points, ...more } = value;
  if (value.type === 'cloud' && file === undefined && typeof points === 'string' && isMeshFormat(points))
    return replacePaths({ ...more, file: points }, readers, key);
  if (value.contents !== undefined) {
    const { contents, file: _, ...others } = value;
    return { ...Object(await replacePaths(others, readers, key)), file, contents };
  }
  if (typeof file === 'string' && (key === 'shape' || key === 'display'))
    return { ...rest, ...(await readers.mesh(file)) };
  if (typeof file === 'string' && key === 'particles') return readers.poses(file);
  // Compiling has put the contents of a trajectory's file in its place.
  if (file !== undefined && key === 'trajectory') return refuse();
  const entries: [string, unknown][] = [];
  for (const [name, held] of Object.entries(value)) {
    const kind = PATHS.get(`${key}.${name}`);
    const contents =
      kind && typeof held === 'string' ? readers[kind](held) : replacePaths(held, readers, name);
    entries.push([name, await contents]);
  }
  return Object.fromEntries(entries);
}

async function refuse(): Promise<never> {
  throw new GaltonError('it names a file, and a worker opens none');
}

export async function refusePaths(document: unknown): Promise<void> {
  // A string in place of a scene is a path too.
  if (!isMapping(document) || fileReferencesIn(document).length > 0) await refuse();
  await replacePaths(document, {
    mesh: refuse,
    model: refuse,
    bed: refuse,
    image: refuse,
    cloud: refuse,
    poses: refuse,
  });
}

async function readArrays(file: string): Promise<MeshArrays> {
  const { vertices, triangles } = await readMeshFile(file);
  return { vertices, faces: triangles };
}

/** Relative paths start from `directory`. Only a task has `poses`. */
export const withContents = async (
  document: unknown,
  directory: string,
  poses: Readers['poses'] = refuse,
): Promise<unknown> =>
  replacePaths(await withInlinedFiles(document, directory, Field.root()), {
    mesh: (path) => readArrays(locate(path, directory)),
    model: (source) => withModelContents(source, directory),
    bed: async (path) => (await openDocument(locate(path, directory), 'bed')).data,
    image: (path) => readImage(locate(path, directory)),
    cloud: (path) => readCloudFile(locate(path, directory)),
    poses,
  });

export const subjectOf = async ({ scene, directory }: CompiledScene): Promise<Subject> => ({
  document: await withContents(scene, directory),
});

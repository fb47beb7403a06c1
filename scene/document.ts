/** From a user's YAML or JSON file, or an object, to data of the right form. */
import type { z } from 'zod';
import { LIMITS } from '../engine/limits.ts';
import { Field } from './field.ts';
import { SCENE_VERSION, type Scene, sceneSchema } from './schema.ts';
import { asInDocument, mapTypedArrays } from './typed-arrays.ts';
import { loadUnitsFor } from './units.ts';
import { validate } from './validate.ts';

const MAX_CHARACTERS = 1 << 28;

/** Longer text holds a mesh, and is tried with the much faster `JSON.parse`, which does not report duplicate keys. */
const LONG_JSON = 1 << 18;

function parseLongJson(text: string): unknown {
  try {
    return text.length > LONG_JSON ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

export const parseText = async (text: string, file: string): Promise<unknown> =>
  parseLongJson(text) ?? (await import('./yaml.ts')).parseYaml(text, file);

/** NUL padding after a closing tag is safe to drop, because the XML parser reports a truncated document. */
function isPaddedXml(text: string): boolean {
  const end = text.indexOf('\0');
  return /<\/[^<>]+>\s*$/.test(text.slice(Math.max(0, end - 200), end)) && !/[^\0\s]/.test(text.slice(end));
}

/** `noun` says what the file is meant to hold. */
export async function readWholeText(file: string, noun: string, remedy: string): Promise<string> {
  const { readText } = await import('./files.node.ts');
  let text = '';
  for await (const piece of readText(file, noun)) {
    text += piece;
    if (text.length > MAX_CHARACTERS || (piece.includes('\0') && !isPaddedXml(text)))
      throw Field.root(file).error(
        'this file is binary, far too long, or UTF-16 without a byte-order mark',
        `${remedy}, saved as UTF-8`,
      );
  }
  return text.split('\0', 1)[0];
}

export interface Document {
  readonly data: unknown;
  readonly root: Field;
  /** Where relative paths start. */
  readonly directory: string;
}

/** `source` is the contents of a file, or the path of one. */
export async function openDocument(source: unknown, noun: string, baseDirectory = '.'): Promise<Document> {
  if (typeof source !== 'string') return { data: source, root: Field.root(), directory: baseDirectory };
  const { directoryOf } = await import('./files.node.ts');
  const text = await readWholeText(source, noun, `Give a ${noun} in YAML or JSON`);
  return { data: await parseText(text, source), root: Field.root(source), directory: directoryOf(source) };
}

interface Format<Data> {
  readonly noun: string;
  readonly version: number;
  readonly schema: z.ZodType<Data>;
}

/** A JSON file names its JSON Schema under `$schema`, which is for editors alone. */
function withoutEditorHint(data: unknown): unknown {
  const { $schema, ...contents } = typeof data === 'object' ? Object(data) : { $schema: undefined };
  return typeof $schema === 'string' ? contents : data;
}

/** Whether some contents, or those of a file, are meant as a grasp task. What cannot be read is not. */
export async function isTask(source: unknown): Promise<boolean> {
  const opened = await openDocument(source, 'task').catch(() => undefined);
  const { duration, bodies, object, objects } = Object(opened?.data);
  return (object ?? objects) !== undefined && duration === undefined && bodies === undefined;
}

/** Without this, a task given as a scene, or the reverse, would be reported as an unknown key. */
function refuseOtherKind(noun: string, data: unknown, root: Field): void {
  const { duration, bodies, object } = Object(data);
  if (noun === 'scene' && object !== undefined && duration === undefined && bodies === undefined)
    throw root.error('this is a grasp task, not a scene', 'Use galton grasp');
  if (noun === 'task' && object === undefined && duration !== undefined && bodies !== undefined)
    throw root.error('this is a scene, not a grasp task', 'Use galton run');
}

/** Many formats want their version in quotes, and so people write it that way. */
function withNumericVersion(data: unknown): unknown {
  const { version } = Object(data);
  const isQuoted = typeof version === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(version);
  return isQuoted ? { ...Object(data), version: Number(version) } : data;
}

export async function checkDocument<Data>(format: Format<Data>, given: unknown, root: Field): Promise<Data> {
  const data = withNumericVersion(root.file === undefined ? mapTypedArrays(given, asInDocument) : given);
  // A later format may have keys that are unknown here, and they would make a misleading message.
  const { version } = Object(data);
  if (typeof version === 'number' && version > format.version)
    throw root
      .at('version')
      .error(
        `this Galton reads ${format.noun}s of version ${format.version}, not ${version}`,
        'Upgrade galton-physics',
      );
  refuseOtherKind(format.noun, data, root);
  const checked = validate(format.schema, withoutEditorHint(data), root);
  await loadUnitsFor(checked);
  return checked;
}

export async function checkScene(data: unknown, root: Field): Promise<Scene> {
  const scene = await checkDocument(
    { noun: 'scene', version: SCENE_VERSION, schema: sceneSchema },
    data,
    root,
  );
  if (scene.bodies || scene.model || scene.robots || scene.terrain || scene.vehicles || scene.deformables)
    return scene;
  throw root.at('bodies').error('this is missing', `Give a list of 1 to ${LIMITS.bodies} bodies`);
}

export const isModelFile = (path: string): boolean => /\.(xml|mjcf|urdf|xacro)$/i.test(path);

/** `source` may also be the path of a model file, which then is the whole scene. `duration` replaces the scene's. */
export async function openScene(
  source: unknown,
  baseDirectory?: string,
  duration?: Scene['duration'],
): Promise<Omit<Document, 'data'> & { readonly scene: Scene }> {
  const isModel = typeof source === 'string' && isModelFile(source);
  if (isModel && duration === undefined)
    throw Field.root(source)
      .at('options.duration')
      .error(
        'a model file does not say how long to simulate it',
        'Give the time in seconds, as in --duration 2',
      );
  const { data, root, directory } = await (isModel
    ? openDocument({ model: { file: source } }, 'scene')
    : openDocument(source, 'scene', baseDirectory));
  return {
    scene: await checkScene(duration === undefined ? data : { ...Object(data), duration }, root),
    root,
    directory,
  };
}

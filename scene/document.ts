/** From a scene file, or an object, to a `Scene` of the right form. */
import { InputError } from '../src/errors.ts';
import { Field } from './field.ts';
import { SCENE_VERSION, type Scene, sceneSchema } from './schema.ts';
import { loadUnitsFor } from './units.ts';
import { validate } from './validate.ts';

const MAX_CHARACTERS = 1 << 28;

/** Longer text holds a mesh, and is worth the native parser, though that lets duplicate keys pass. */
const LONG_JSON = 1 << 18;

function parseLongJson(text: string): unknown {
  try {
    return text.length > LONG_JSON ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** JSON is a subset of YAML 1.2, so one parser reads both and gives both line numbers. */
async function parseYaml(text: string, file: string): Promise<unknown> {
  const { parseDocument } = await import('yaml');
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { merge: true, logLevel: 'error' });
  const [error] = document.errors;
  if (error) {
    const problem =
      error.code === 'MULTIPLE_DOCS' ? 'a second document starts here' : error.message.split(' at line')[0];
    const remedy = error.code === 'DUPLICATE_KEY' ? 'Keep one of the two' : 'Correct the YAML or JSON there';
    throw new InputError({ file, field: `line ${error.linePos?.[0].line ?? 1}`, problem, remedy });
  }
  try {
    return document.toJS({ maxAliasCount: 20_000 });
  } catch (cause) {
    const problem = cause instanceof Error ? cause.message : String(cause);
    throw new InputError({ file, field: 'aliases', problem, remedy: 'Write the values out in place' });
  }
}

export interface SceneDocument {
  readonly data: unknown;
  readonly root: Field;
  /** Where relative paths start. */
  readonly directory: string;
}

export async function openScene(scene: Scene | string, baseDirectory = '.'): Promise<SceneDocument> {
  if (typeof scene !== 'string') return { data: scene, root: Field.root(), directory: baseDirectory };
  const { directoryOf, readText } = await import('./files.node.ts');
  const root = Field.root(scene);
  let text = '';
  for await (const piece of readText(scene, 'scene')) {
    text += piece;
    if (text.length > MAX_CHARACTERS || piece.includes('\0'))
      throw root.error('this file is binary or far too long', 'Give a scene in YAML or JSON');
  }
  return { data: parseLongJson(text) ?? (await parseYaml(text, scene)), root, directory: directoryOf(scene) };
}

export async function checkScene(data: unknown, root: Field): Promise<Scene> {
  // A later format may have keys that are unknown here, and they would make a misleading message.
  const { version } = Object(data);
  if (typeof version === 'number' && version > SCENE_VERSION)
    throw root
      .at('version')
      .error(
        `this Galton reads scenes of version ${SCENE_VERSION}, not ${version}`,
        'Upgrade galton-physics',
      );
  const scene = validate(sceneSchema, data, root);
  await loadUnitsFor(scene);
  return scene;
}

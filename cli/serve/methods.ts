/** The library's functions as the methods of `galton serve`, with what they prepare kept warm. */

import { z } from 'zod';
import { asJob } from '../../engine/io/job-files.node.ts';
import { openDocument, openScene } from '../../scene/document.ts';
import { Field } from '../../scene/field.ts';
import { mapping, validate } from '../../scene/validate.ts';
import { calibrateAny } from '../../src/commands.ts';
import { checkGraspOptions } from '../../src/grasp/options.ts';
import { checkTask } from '../../src/grasp/schema.ts';
import {
  bop,
  compare,
  type GraspTask,
  grasp,
  type PreparedGrasp,
  type PreparedScene,
  pack,
  prepare,
  prepareGrasp,
  run,
  type Scene,
  settle,
} from '../../src/index.ts';
import { HandleCache } from '../../src/run/handle-cache.ts';
import { checkOptions } from '../../src/run/options.ts';
import { sceneChanges, sceneKey, stampOf, taskChanges, taskKey } from '../../src/run/reuse.node.ts';
import { HANDLE_METHODS, Handles, OPTIONS } from './handles.ts';

/** `params` is as it came. */
export type Method = (params: unknown, signal: AbortSignal) => Promise<unknown>;

interface Cached<Source, Handle> {
  readonly source: Source;
  readonly handle: Handle;
  isStale(): Promise<boolean>;
  dispose(): Promise<void>;
}

/** The subject and the options, which the library goes on to check. */
function argumentsOf(subject: string, params: unknown, signal: AbortSignal) {
  const given = z.union(
    [z.string(), z.record(z.string(), z.unknown())],
    `Give the ${subject}, or the path of its file`,
  );
  const checked = validate(
    mapping({ [subject]: given, options: OPTIONS }),
    params,
    Field.root().at('params'),
  );
  return [Object(checked)[subject], { ...Object(checked.options), signal }] as const;
}

/** Estimates come without a scene, among the options. So do a robot's trials, or in the scene's place. */
const calibrateMethod: Method = async (params, signal) => {
  if (Object(params).scene !== undefined) return calibrateAny(...argumentsOf('scene', params, signal));
  const schema = mapping({
    scene: z.undefined().optional(),
    trials: z.unknown().optional(),
    options: OPTIONS,
  });
  const { trials, options } = validate(schema, params, Field.root().at('params'));
  return calibrateAny(undefined, { trials, ...Object(options), signal });
};

const bopMethod: Method = async (params, signal) => {
  const { poses, options } = validate(
    mapping({ poses: z.unknown(), options: OPTIONS }),
    params,
    Field.root().at('params'),
  );
  return bop(poses as string, { ...Object(options), signal });
};

/** Every request reads these again, so they need no stamp. */
const REREAD = ['scene', 'task', 'file of poses'];

const keep = <Source, Handle extends { dispose(): Promise<void> }>(
  source: Source,
  open: () => Promise<Handle>,
) =>
  asJob(async (inputs): Promise<Cached<Source, Handle>> => {
    const handle = await open();
    // The key has only the files that the scene names, and not those that they name in turn, such as glTF's buffers.
    const files = [...inputs].flatMap(([path, noun]) => (REREAD.includes(noun) ? [] : path));
    const stamp = async () => (await Promise.all(files.map(stampOf))).join();
    const prepared = await stamp();
    return {
      source,
      handle,
      isStale: async () => (await stamp()) !== prepared,
      dispose: () => handle.dispose(),
    };
  });

/** The time that a request took before its handle was asked counts as preparation. */
function timedFrom<Result extends { seconds: { prepare: number; simulate: number } }>(
  started: number,
  result: Result,
): Result {
  const { simulate } = result.seconds;
  return {
    ...result,
    seconds: { prepare: Math.max(0, (performance.now() - started) / 1000 - simulate), simulate },
  };
}

/** `capacity` is how many scenes, and how many tasks, stay prepared. */
export function openMethods(capacity: number): {
  methods: ReadonlyMap<string, Method>;
  close(): Promise<unknown>;
} {
  const scenes = new HandleCache<Cached<Scene, PreparedScene>>(capacity);
  const tasks = new HandleCache<Cached<GraspTask, PreparedGrasp>>(capacity);

  const runMethod: Method = async (params, signal) => {
    const started = performance.now();
    const [source, options] = argumentsOf('scene', params, signal);
    await checkOptions(options, 'run');
    if (options.changes !== undefined) return run(source, options);
    const { backend, threads, baseDirectory, duration, ...query } = options;
    const { scene, directory } = await openScene(source, baseDirectory, duration);
    // Which files a robot needs is known only once it is loaded, so there is no telling that they are unchanged.
    if (scene.robots || scene.model) return run(source, options);
    const settings = { backend, threads, method: query.method };
    const outcome = await scenes.withItem(
      await sceneKey(scene, directory, settings),
      () => keep(scene, () => prepare(source, { ...settings, baseDirectory, duration })),
      (cached) => cached.handle.run({ ...query, changes: sceneChanges(cached.source, scene) }),
    );
    return timedFrom(started, outcome);
  };

  const graspMethod: Method = async (params, signal) => {
    const started = performance.now();
    const [source, options] = argumentsOf('task', params, signal);
    await checkGraspOptions(options, 'both');
    const { backend, threads, baseDirectory, ...query } = options;
    const { data, root, directory } = await openDocument(source, 'task', baseDirectory);
    const task = await checkTask(data, root);
    const { grasps = task.grasps, frame = task.frame, targets = task.targets } = query;
    if (query.changes !== undefined || grasps === undefined) return grasp(source, options);
    const result = await tasks.withItem(
      await taskKey(task, directory, { backend, threads }),
      () => keep(task, () => prepareGrasp(source, { backend, threads, baseDirectory })),
      (cached) =>
        cached.handle.run({ ...query, grasps, frame, targets, changes: taskChanges(cached.source, task) }),
    );
    return timedFrom(started, result);
  };

  const handles = new Handles();
  const methods = new Map<string, Method>([
    ['pack', async (params, signal) => pack(...argumentsOf('mesh', params, signal))],
    ['run', (params, signal) => asJob(() => runMethod(params, signal))],
    ['compare', async (params, signal) => compare(...argumentsOf('scene', params, signal))],
    ['calibrate', calibrateMethod],
    ['bop', bopMethod],
    ['grasp', (params, signal) => asJob(() => graspMethod(params, signal))],
    ['settle', async (params, signal) => settle(...argumentsOf('scene', params, signal))],
    [
      'prepare',
      async (params, signal) => handles.add(await prepare(...argumentsOf('scene', params, signal))),
    ],
    [
      'prepareGrasp',
      async (params, signal) => handles.add(await prepareGrasp(...argumentsOf('task', params, signal))),
    ],
    ['dispose', (params) => handles.dispose(params)],
  ]);
  for (const name of HANDLE_METHODS) {
    const withoutHandle = methods.get(name);
    methods.set(name, (params, signal) =>
      withoutHandle && Object(params).handle === undefined
        ? withoutHandle(params, signal)
        : handles.call(name, params, signal),
    );
  }
  return { methods, close: () => Promise.all([scenes.clear(), tasks.clear(), handles.disposeAll()]) };
}

/** The grasps of a query: listed, read from a planner's output, or generated. */

import { composePoses, invertPose, ORIGIN, transformPoint } from '../../../engine/math/pose.ts';
import { distance } from '../../../engine/math/vector.ts';
import { optionField } from '../../../sampling/options.ts';
import type { Field } from '../../../scene/field.ts';
import type { CompiledTask, TaskVariant } from '../compile.ts';
import { objectOf, type Setup } from '../model.ts';
import type { GraspQuery } from '../options.ts';
import { type Grasp, readGrasp } from '../poses.ts';
import { frameOf, type GraspsSpec } from '../schema.ts';
import type { StatedGrasps } from '../statistics.ts';
import { resolveFrames } from './frames.ts';
import { generateGrasps } from './generate.ts';
import { type Reading, readPlanned } from './planned.ts';
import { nearestOf, readObject, readTargets } from './targets.ts';

/** Poses of the hand's base. They are `stated` in the frame that the task names, or else the one that the first grasp does. */
export interface Candidates extends StatedGrasps {
  readonly inWorld: readonly Grasp[];
  readonly defaults: readonly string[];
  readonly warnings: readonly string[];
}

/** In metres. */
const OPENING_ROUNDING = 1e-4;

function warnIfOutOfReach(
  grasps: readonly Grasp[],
  { model }: TaskVariant,
  setup: Setup,
  field: Field,
): void {
  const { gripper, bodies } = setup;
  const gap = grasps.reduce((least, grasp) => {
    const object = objectOf(setup, grasp);
    const { center, radius } = bodies[object].collider;
    const middle = transformPoint(model.nominal[object], center);
    return Math.min(least, distance(transformPoint(grasp, [0, 0, gripper.padDistance]), middle) - radius);
  }, Infinity);
  if (gap > Math.max(gripper.stroke, gripper.pad.length))
    field.warn(
      `no grasp comes within ${gap.toPrecision(2)} m of the object`,
      "Check their convention and frame, and the mesh's units and scale",
    );
}

/** Generated grasps are `isInWorld`, whatever the frame that they are to be stated in. */
async function read(
  spec: GraspsSpec | undefined,
  targets: readonly number[] | undefined,
  compiled: CompiledTask,
  variant: TaskVariant,
  field: Field,
): Promise<Reading & { readonly isInWorld?: boolean }> {
  const { setup } = compiled;
  if (!spec) {
    const { start } = setup.protocol;
    if (start)
      return { grasps: [readGrasp(start, field, setup.gripper.readTargets)], defaults: [], isInWorld: true };
    throw field.error(
      'this is missing',
      'Give a list of {position, orientation}, or {file, convention}, or {antipodal: 100}',
    );
  }
  if ('length' in spec)
    return {
      grasps: spec.map((grasp, i) => readGrasp(grasp, field.at(i), setup.gripper.readTargets)),
      defaults: [],
    };
  if (!('antipodal' in spec)) return readPlanned(spec, compiled, targets !== undefined, field);
  const generated = generateGrasps(spec.antipodal, targets ?? [0], setup, variant.model, field);
  const grasps = targets ? generated : generated.map(({ object: _, ...grasp }) => grasp);
  return { grasps, defaults: [], isInWorld: true };
}

/** A planner's hand may open wider than this one. */
function withinStroke(grasps: readonly Grasp[], { gripper: { stroke } }: Setup, field: Field): Grasp[] {
  const tooWide = grasps.flatMap(({ opening = 0 }, i) => (opening > stroke + OPENING_ROUNDING ? i : []));
  if (tooWide.length > 0)
    field.warn(
      `${tooWide.length} of ${grasps.length} grasps open wider than the gripper's stroke of ${stroke} m, and are tried at that. The first is grasp ${tooWide[0]}, with ${Number(grasps[tooWide[0]].opening?.toPrecision(3))} m`,
      'Check the gripper, and that openings are in metres',
    );
  return grasps.map((grasp) => ((grasp.opening ?? 0) > stroke ? { ...grasp, opening: stroke } : grasp));
}

export async function candidatesFor(
  compiled: CompiledTask,
  variant: TaskVariant,
  options: Pick<GraspQuery, 'grasps' | 'frame' | 'targets'>,
): Promise<Candidates> {
  const fieldOf = (key: 'grasps' | 'frame'): Field =>
    options[key] === undefined ? compiled.root.sibling().at(key) : optionField(key);
  const [field, frameField] = [fieldOf('grasps'), fieldOf('frame')];
  const spec = options.grasps ?? variant.task.grasps;
  const [{ setup }, { task }] = [compiled, variant];
  const frame = options.frame ?? task.frame;
  const targets = readTargets(options.targets, compiled, variant);
  const reading = await read(spec, targets, compiled, variant, field);
  const grasps = withinStroke(reading.grasps, setup, field);
  for (const [i, grasp] of grasps.entries()) setup.protocol.planOf(grasp, field.at(i));
  const { frames: names = [''] } = reading;
  const frames = resolveFrames([...new Set(names)], frame, variant, frameField);
  if (reading.isInCamera && frame === undefined)
    frameField.warn(
      `Contact-GraspNet's grasps are in the frame of its camera, and are read here in the ${frameOf(task)}'s`,
      "Give the camera's {position, orientation}, or object if the mesh is in the camera's frame",
    );
  const frameAt = (i: number, object: number) => frames.byName.get(names[i] ?? '')?.(object) ?? ORIGIN;

  const named = grasps.map(({ object }, i) =>
    object === undefined ? undefined : readObject(object, task, setup, field.at(i).at('object')),
  );
  const nameless = named.indexOf(undefined);
  if (nameless >= 0 && task.objects && (targets?.length ?? 0) > 1 && (frame === 'object' || frame === 'mesh'))
    throw frameField.error(
      `grasp ${nameless} does not say which object's frame it is in`,
      'Give each grasp the name of its object, or use the frame world',
    );
  const nearest = nearestOf(targets ?? [0], setup, variant);
  const isNamed = targets !== undefined || named.some((object) => object !== undefined);
  const both = grasps.map((grasp, i) => {
    const given = reading.isInWorld
      ? ORIGIN
      : frameAt(i, named[i] ?? (task.objects ? (targets?.[0] ?? 0) : 0));
    const pose = composePoses(given, grasp);
    const object = named[i] ?? nearest(pose);
    const own = isNamed ? { ...grasp, object: setup.bodies[object].name } : grasp;
    const stated = frameAt(0, object);
    return {
      inWorld: { ...own, ...pose },
      stated: stated === given ? own : { ...own, ...composePoses(invertPose(stated), pose) },
    };
  });
  const inWorld = both.map((grasp) => grasp.inWorld);
  // A hand that does not close at its grasp may start anywhere.
  if (setup.protocol.grips) warnIfOutOfReach(inWorld, variant, setup, field);
  const sought = new Set([...(targets ?? []), ...inWorld.map((grasp) => objectOf(setup, grasp))]);
  const isGuessed = nameless >= 0 && (targets?.length ?? 0) > 1;
  return {
    stated: both.map((grasp) => grasp.stated),
    inWorld,
    targets: isNamed ? [...sought].map((body) => setup.bodies[body].name) : undefined,
    defaults: [
      ...reading.defaults,
      ...frames.defaults,
      ...(spec && setup.protocol.start ? ['The trajectory is moved so that it starts from each grasp.'] : []),
      ...(isGuessed ? ['A grasp that names no object is for the one nearest to its pads.'] : []),
    ],
    warnings: [...field.warnings, ...frameField.warnings],
  };
}

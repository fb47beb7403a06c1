/** The grasps of a query: listed, read from a planner's output, or generated. */
import { optionField } from '../../sampling/options.ts';
import type { Field } from '../../scene/field.ts';
import { chained, inverted, ORIGIN, type Pose, placed } from '../../src/math/pose.ts';
import { distance, ZERO } from '../../src/math/vector.ts';
import type { CompiledTask, Variant } from '../compile.ts';
import type { Setup } from '../model.ts';
import type { GraspQuery } from '../options.ts';
import { type Grasp, readGrasp, readPlainPose } from '../poses.ts';
import type { FrameSpec, GraspsSpec } from '../schema.ts';
import { antipodalGrasps } from './antipodal.ts';
import { readPlanned } from './planned.ts';

/** Poses of the hand's base. */
export interface Candidates {
  /** In the frame that the task names. */
  readonly stated: readonly Grasp[];
  readonly inWorld: readonly Grasp[];
  readonly defaults: readonly string[];
  readonly warnings: readonly string[];
}

/** What `up: y` does to a mesh. */
const UPRIGHT: Pose = { position: ZERO, orientation: { w: Math.SQRT1_2, x: Math.SQRT1_2, y: 0, z: 0 } };

/** In metres. */
const OPENING_ROUNDING = 1e-4;

function poseOfFrame(frame: FrameSpec, { task, model }: Variant, field: Field): Pose {
  if (typeof frame === 'object') return readPlainPose(frame, field);
  if (frame === 'world') return ORIGIN;
  const { shape } = task.object;
  const isTurned = frame === 'mesh' && shape.type === 'mesh' && shape.up === 'y';
  return chained(model.nominal[0], isTurned ? UPRIGHT : ORIGIN);
}

function warnIfOutOfReach(
  grasps: readonly Pose[],
  { model }: Variant,
  { gripper, bodies }: Setup,
  field: Field,
): void {
  const { center, radius } = bodies[0].collider;
  const middle = placed(model.nominal[0], center);
  const gap = grasps.reduce(
    (least, grasp) => Math.min(least, distance(placed(grasp, [0, 0, gripper.padDistance]), middle) - radius),
    Infinity,
  );
  if (gap > gripper.stroke)
    field.warn(
      `no grasp comes within ${gap.toPrecision(2)} m of the object`,
      "Check their convention and frame, and the mesh's units and scale",
    );
}

async function statedPoses(
  spec: GraspsSpec,
  frame: Pose,
  compiled: CompiledTask,
  variant: Variant,
  field: Field,
) {
  if ('length' in spec) return { poses: spec.map((pose, i) => readGrasp(pose, field.at(i))), defaults: [] };
  if (!('antipodal' in spec)) return readPlanned(spec, compiled, field);
  const grasps = antipodalGrasps(spec.antipodal, compiled.setup, variant.model, field);
  return { poses: grasps.map((grasp) => chained(inverted(frame), grasp)), defaults: [] };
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
  variant: Variant,
  options: Pick<GraspQuery, 'grasps' | 'frame'>,
): Promise<Candidates> {
  const fieldOf = (key: 'grasps' | 'frame'): Field =>
    options[key] === undefined ? compiled.root.sibling().at(key) : optionField(key);
  const [field, frameField] = [fieldOf('grasps'), fieldOf('frame')];
  const spec = options.grasps ?? variant.task.grasps;
  if (!spec)
    throw field.error(
      'this is missing',
      'Give a list of {position, orientation}, or {file, convention}, or {antipodal: 100}',
    );
  const frame = poseOfFrame(options.frame ?? variant.task.frame ?? 'object', variant, frameField);
  const { poses: read, defaults } = await statedPoses(spec, frame, compiled, variant, field);
  const poses = withinStroke(read, compiled.setup, field);
  const inWorld = poses.map((pose) => ({ ...pose, ...chained(frame, pose) }));
  warnIfOutOfReach(inWorld, variant, compiled.setup, field);
  return { stated: poses, inWorld, defaults, warnings: [...field.warnings, ...frameField.warnings] };
}

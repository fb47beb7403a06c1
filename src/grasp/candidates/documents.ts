/** Grasps as JSON or YAML holds them, from a file or from memory. */

import { type Pose, rotationOfAxes } from '../../../engine/math/pose.ts';
import { cross, scale, type Vector, ZERO } from '../../../engine/math/vector.ts';
import type { Field } from '../../../scene/field.ts';
import { frameIn, keysOf, type Plan, readEntry, readVector, rowsIn } from './entries.ts';
import type { PlannedGripper } from './hands.ts';

/** JSON or YAML shows itself by a bracket, a dash or a key on its first line that is no comment. */
export function isDocument(text: string, file: string): boolean {
  if (/\.(csv|tsv)$/i.test(file)) return false;
  const [first = ''] = /^[ \t]*[^#\s].*/m.exec(text) ?? [];
  return /\.(json|ya?ml)$/i.test(file) || /^\s*([[{%]|-(--|\s|$)|[\w"']+:(\s|$))/.test(first);
}

export function planOfDocuments(documents: readonly unknown[], field: Field): Plan {
  const { format, grasps } = keysOf(documents[0]);
  const names = format === 'isaac_grasp' ? Object.keys(keysOf(grasps)) : [];
  return {
    rows: documents.flatMap((document) => rowsIn(document, field)),
    describe: (row) => (row < names.length ? `row ${row} (${names[row]})` : `row ${row}`),
    // A `PoseArray` has one header for all.
    frame: documents.length === 1 ? frameIn(documents[0]) : '',
    ...readNvidiaHeader(documents[0], field),
  };
}

// What GraspGen's JSON and Isaac's `isaac_grasp` YAML say besides their poses.

const UNIT_VECTORS: readonly Vector[] = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];

/** Base links whose fingers close along y. */
const CLOSES_ALONG_Y = /(^|\/)((panda|fr3)_hand|robotiq_arg2f_base_link)$/;

const numberOr = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

const labelOf = (...names: unknown[]): string | undefined =>
  names.filter((name) => typeof name === 'string').join(', ') || undefined;

const axesOf = (approach: Vector, closing: Vector): Pose => ({
  position: ZERO,
  orientation: rotationOfAxes(closing, cross(approach, closing), approach),
});

/** GraspDataGen's `bite_point` is on a pad of the open hand, in the frame of its base. So it shows both axes. */
function isaacGripper(document: Readonly<Record<string, unknown>>, field: Field): PlannedGripper {
  const {
    gripper_file: file,
    gripper_frame: frame = document.gripper_frame_link,
    bite_point: point,
  } = document;
  const label = labelOf(file, frame);
  const bite = point === undefined ? ZERO : readVector(point, field.at('bite_point'));
  const along = [0, 1].find((axis) => axis === document.approach_axis) ?? 2;
  if (bite[along] === 0) {
    const closesAlongY = typeof frame === 'string' && CLOSES_ALONG_Y.test(frame);
    return { label, axes: closesAlongY ? axesOf(UNIT_VECTORS[2], UNIT_VECTORS[1]) : undefined };
  }
  const [across] = [0, 1, 2]
    .filter((axis) => axis !== along)
    .sort((a, b) => Math.abs(bite[b]) - Math.abs(bite[a]));
  return {
    label,
    padDistance: Math.abs(bite[along]),
    axes: axesOf(scale(UNIT_VECTORS[along], Math.sign(bite[along])), UNIT_VECTORS[across]),
  };
}

/** The offset is a matrix, or a position and a quaternion with w last. */
function graspGenGripper(gripper: unknown, field: Field): PlannedGripper {
  if (typeof gripper === 'string') return { label: gripper };
  const key = 'transform_offset_from_asset_to_graspgen_convention';
  const { name, file_name: file, depth, [key]: offset } = keysOf(gripper);
  const isPair = Array.isArray(offset) && offset.length === 2;
  const [x, y, z, w] = isPair && Array.isArray(offset[1]) ? offset[1] : [];
  const pose = isPair ? { position: offset[0], orientation: { w, x, y, z } } : offset;
  return {
    label: labelOf(name, file),
    padDistance: numberOr(depth),
    axes: pose === undefined ? undefined : readEntry(pose, field.at('gripper').at(key)),
  };
}

/** Nothing, for a document of another kind. */
function readNvidiaHeader(data: unknown, field: Field): Partial<Plan> {
  const document = keysOf(data);
  if (document.format === 'isaac_grasp')
    return {
      convention: 'graspgen',
      object: { scale: numberOr(document.object_scale) },
      gripper: isaacGripper(document, field),
    };
  const scale = numberOr(keysOf(document.object).scale);
  if (scale === undefined && keysOf(document.grasps).transforms === undefined) return {};
  return { convention: 'graspgen', object: { scale }, gripper: graspGenGripper(document.gripper, field) };
}

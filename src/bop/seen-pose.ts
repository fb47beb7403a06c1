import { z } from 'zod';
import type { Pose } from '../../engine/math/pose.ts';
import { integer, mapping } from '../../scene/validate.ts';
import { path, quaternion } from '../../scene/value-schema.ts';

/** An object's pose in the frame of the camera that took one image: an estimate, or the truth. */
export interface SeenPose extends Pose {
  readonly scene?: number | undefined;
  readonly image: number;
  /** The number of its model. An image may show several instances of one. */
  readonly object: number;
  /** The estimator's confidence, on any scale. */
  readonly score?: number | undefined;
}

export const id = integer(0, 1e12);

const METRES = 'Give three numbers in metres, [x, y, z]';
const seenPose = mapping({
  scene: id.optional(),
  image: id,
  object: id,
  score: z.number('Give a finite number').optional(),
  position: z.array(z.number(METRES).min(-1e9, METRES).max(1e9, METRES), METRES).length(3, METRES),
  orientation: quaternion,
});

const POSES =
  "Give the path of a file in BOP's format, or a list of {image, object, position, orientation, score}";
export const posesSchema = z.union([path, z.array(seenPose, POSES).min(1, POSES)], POSES);

/** The most confident first, and otherwise in the order given. */
export const byScore = (poses: readonly SeenPose[]): SeenPose[] =>
  poses.toSorted((a, b) => (b.score ?? 0) - (a.score ?? 0));

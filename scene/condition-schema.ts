/** The form of the conditions that make up an event, or a task's success. */

import { z } from 'zod';
import { choice, mapping } from './validate.ts';
import { measure, triple } from './value-schema.ts';

const face = z.union(
  [choice('+x', '-x', '+y', '-y', '+z', '-z', 'x', 'y', 'z'), triple],
  'Give the outward normal of the face, as in -z or [0, 0, -1]',
);

export const requirement = z.union(
  [
    mapping({ above: measure.optional(), below: measure.optional() }),
    z.boolean(),
    face,
    mapping({ normal: face, within: measure.optional() }),
  ],
  'Give {above, below}; or true or false for touches and atRest; or a normal such as -z for faceDown',
);

const EXAMPLE = 'Give conditions, as in {"mug.position.z": {below: 0}}';

const atOnce = z.record(z.string(), requirement, EXAMPLE);
export const overTime = z.union([atOnce, z.array(atOnce).readonly()], EXAMPLE).optional();

export const QUANTIFIERS = ['ever', 'always', 'never'] as const;

export type Face = z.infer<typeof face>;
export type Requirement = z.infer<typeof requirement>;
/** By quantity. */
export type Requirements = z.infer<typeof atOnce>;

/**
 * Requirements on quantities such as `mug.position.z`, all of which must hold at the end time. Those under `ever` must
 * hold together at some step, those under `always` at every step, and those under `never` at none.
 */
export type Conditions = Readonly<Record<string, Requirement | Requirements | readonly Requirements[]>>;

export const conditions = z
  .object({ ever: overTime, always: overTime, never: overTime }, EXAMPLE)
  .catchall(requirement) as z.ZodType<Conditions>;

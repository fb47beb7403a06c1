/** The form of a scene's cloth and soft bodies. */
import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { pose } from '../poses/schema.ts';
import { choice, mapping } from '../validate.ts';
import { boundedList, measure, meshKeys, orientation, scalar, triple, vector } from '../value-schema.ts';

const mesh = mapping({ type: z.literal('mesh'), ...meshKeys, scale: measure.optional() });

const SIDES = 'Give two lengths, [x, y]';
const shape = z.discriminatedUnion(
  'type',
  [
    mapping({ type: z.literal('rectangle'), size: z.array(measure, SIDES).length(2, SIDES).readonly() }),
    mapping({ type: z.literal('box'), size: triple }),
    mapping({ type: z.literal('sphere'), radius: measure }),
    mesh,
  ],
  'Give a shape whose type is rectangle, box, sphere or mesh, as in {type: rectangle, size: [0.3, 0.5]}',
);

const bodyName = z.string('Give the name of a body').optional();

const attachment = mapping({
  at: triple.optional(),
  region: mapping({ min: triple, max: triple }, 'Give two corners, {min, max}').optional(),
  body: bodyName,
  until: scalar.optional(),
});

const constraint = mapping({
  at: triple,
  to: mapping({
    deformable: z.string('Give the name of a deformable').optional(),
    body: bodyName,
    at: triple.optional(),
  }).optional(),
  along: triple.optional(),
  distance: scalar.optional(),
  atLeast: scalar.optional(),
  atMost: scalar.optional(),
  stiffness: scalar.optional(),
});

export const deformable = mapping({
  name: z
    .string('Give the deformable a name, in quotes if it is a number')
    .min(1, 'Give the deformable a name'),
  type: choice('cloth', 'soft'),
  shape,
  spacing: measure.optional(),
  display: mesh.optional(),
  position: vector.optional(),
  orientation: orientation.optional(),
  pose: pose.optional(),
  velocity: vector.optional(),
  youngsModulus: scalar,
  poissonRatio: scalar.optional(),
  density: scalar.optional(),
  mass: scalar.optional(),
  thickness: scalar.optional(),
  bendingStiffness: scalar.optional(),
  pressure: scalar.optional(),
  tearStrain: scalar.optional(),
  damping: scalar.optional(),
  drag: scalar.optional(),
  wind: vector.optional(),
  friction: scalar.optional(),
  adherence: scalar.optional(),
  dominance: choice('mutual', 'bodies').optional(),
  selfCollision: z.boolean('Use true or false').optional(),
  radius: measure.optional(),
  substep: measure.optional(),
  attachments: z.array(attachment, 'Give a list of attachments').readonly().optional(),
  constraints: z.array(constraint, 'Give a list of constraints').readonly().optional(),
});

export const deformables = boundedList(deformable, LIMITS.species, 'deformables');

export type SceneDeformable = z.infer<typeof deformable>;
export type SceneAttachment = z.infer<typeof attachment>;
export type SceneConstraint = z.infer<typeof constraint>;

export const DEFORMABLE_BUILT_IN = ['name', 'type', 'shape', 'spacing', 'display', 'selfCollision'] as const;

/** What else is built into a prepared scene: whether it has gas and can tear, and which of its points are held. */
export const outlineOf = ({ pressure, tearStrain, attachments = [], constraints = [] }: SceneDeformable) => [
  pressure !== undefined,
  tearStrain !== undefined,
  attachments.map(({ at, region }) => [at, region]),
  constraints.map(({ at, to }) => [at, to?.deformable, to?.deformable && to.at]),
];

/** The schemas of a pose as perception gives it, of cameras, and of a pose estimator's errors. */

import { z } from 'zod';
import { LIMITS } from '../../engine/limits.ts';
import { choice, integer, mapping } from '../validate.ts';
import {
  boundedList,
  dof,
  matrix,
  measure,
  orientation,
  path,
  quaternion,
  triple,
  vector,
  weight,
} from '../value-schema.ts';

export const ERROR_MODEL_VERSION = 1;

const number = z.number('Give a finite number');
const aboutRay = mapping({ across: measure, along: measure });

export const errorModel = mapping({
  version: z.literal(ERROR_MODEL_VERSION, `Write "version: ${ERROR_MODEL_VERSION}"`).optional(),
  dof,
  bias: triple.optional(),
  components: boundedList(
    mapping({
      weight: weight.optional(),
      position: aboutRay,
      orientation: z.union([aboutRay, choice('uniform')], 'Give {across, along}, or uniform'),
      flip: choice('x', 'y', 'z').optional(),
    }),
    LIMITS.components,
    'components',
  ),
  byScore: boundedList(
    mapping({ from: number, weights: boundedList(weight, LIMITS.components, 'weights') }),
    LIMITS.components,
    'ranges of scores',
  ).optional(),
});

const poseKeys = { position: triple.optional(), orientation: quaternion.optional() };

const symmetries = z.union(
  [
    mapping({
      discrete: boundedList(mapping(poseKeys), LIMITS.components, 'rigid motions').optional(),
      continuous: boundedList(mapping({ axis: triple, offset: triple.optional() }), 3, 'axes').optional(),
    }),
    mapping({ file: path, object: integer(0, Number.MAX_SAFE_INTEGER) }),
  ],
  "Give {discrete, continuous}, or BOP's models_info.json as {file, object}",
);

const estimateKeys = { ...poseKeys, covariance: matrix(6).optional(), score: number.optional() };
const hypothesis = mapping({ ...estimateKeys, weight: weight.optional() });

export const pose = mapping({
  ...estimateKeys,
  convention: choice('ros', 'gtsam').optional(),
  dof,
  camera: z.string('Give the name of a camera').optional(),
  hypotheses: z
    .union(
      [boundedList(hypothesis, LIMITS.empiricalRows, 'poses'), mapping({ file: path })],
      'Give a list of {position, orientation, weight}, or {file}',
    )
    .optional(),
  errorModel: z
    .union([mapping({ file: path }), errorModel], 'Give {file}, with a file that galton calibrate wrote')
    .optional(),
  symmetries: symmetries.optional(),
});

export const cameras = boundedList(
  mapping({
    name: z.string('Give the camera a name, in quotes if it is a number').min(1, 'Give the camera a name'),
    position: vector.optional(),
    orientation: orientation.optional(),
    pose: pose.optional(),
  }),
  LIMITS.bodies,
  'cameras',
);

export type PoseSpec = z.infer<typeof pose>;
export type HypothesisSpec = z.infer<typeof hypothesis>;
export type SymmetriesSpec = z.infer<typeof symmetries>;
export type CamerasSpec = z.infer<typeof cameras>;
/** The contents of the file that `galton calibrate --estimates` writes. */
export type PoseErrorModel = z.infer<typeof errorModel>;

/** The form of a scene. Units, ranges and rules that span fields are checked as it is compiled. */

import { z } from 'zod';
import { LIMITS } from '../engine/limits.ts';
import { conditions } from './condition-schema.ts';
import { deformables } from './continua/deformable-schema.ts';
import { joints, tendons, vehicles } from './machines/schema.ts';
import { particles, regions } from './particles/schema.ts';
import { cameras, pose } from './poses/schema.ts';
import { model, robot } from './robot/schema.ts';
import { terrain } from './terrain/schema.ts';
import { choice, mapping } from './validate.ts';
import {
  boundedList,
  empirical,
  matrix,
  measure,
  orientation,
  scalar,
  shape,
  vector,
  weight,
} from './value-schema.ts';

export const SCENE_VERSION = 1;
export const DEFAULT_TIMESTEP = 0.004;

const keyframe = mapping({ time: measure, position: vector.optional(), orientation: orientation.optional() });

const motion = z.union(
  [choice('free', 'fixed'), mapping({ keyframes: boundedList(keyframe, LIMITS.keyframes, 'keyframes') })],
  'Use free, fixed or {keyframes: [{time, position, orientation}]}',
);

export const body = mapping({
  name: z.string('Give the body a name, in quotes if it is a number').min(1, 'Give the body a name'),
  shape,
  motion: motion.optional(),
  mass: scalar.optional(),
  density: scalar.optional(),
  centerOfMass: vector.optional(),
  centerOfMassSpread: weight.optional(),
  prior: choice('household').optional(),
  inertia: matrix(3).optional(),
  position: vector.optional(),
  orientation: orientation.optional(),
  pose: pose.optional(),
  velocity: vector.optional(),
  angularVelocity: vector.optional(),
  friction: scalar.optional(),
  restitution: scalar.optional(),
  rollingResistance: scalar.optional(),
  patchRadius: scalar.optional(),
  linearDamping: scalar.optional(),
  angularDamping: scalar.optional(),
  force: vector.optional(),
  torque: vector.optional(),
});

/** The keys of a body that only `implicit` contact models. */
export const IMPLICIT_ONLY = ['rollingResistance', 'patchRadius'] as const;

export const sceneSchema = mapping({
  version: z.literal(SCENE_VERSION, `Write "version: ${SCENE_VERSION}"`).optional(),
  duration: measure,
  timestep: measure.optional(),
  gravity: vector.optional(),
  contact: choice('implicit', 'impulse', 'penalty').optional(),
  stiffness: scalar.optional(),
  sleep: z.boolean('Use true or false').optional(),
  cameras: cameras.optional(),
  bodies: boundedList(body, LIMITS.bodies, 'bodies').optional(),
  joints: joints.optional(),
  tendons: tendons.optional(),
  vehicles: vehicles.optional(),
  terrain: terrain.optional(),
  robots: z.array(robot, 'Give a list of robots').readonly().optional(),
  model: model.optional(),
  particles: particles.optional(),
  deformables: deformables.optional(),
  regions: regions.optional(),
  empirical: empirical.optional(),
  events: z.record(z.string(), conditions, 'Give a mapping from names to conditions').optional(),
});

/** The contents of a scene file. */
export type Scene = z.infer<typeof sceneSchema>;
export type SceneBody = z.infer<typeof body>;

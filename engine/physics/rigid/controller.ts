/**
 * The two ways to take part in the step: a controller moves bodies, and an observer watches them. Their hooks are
 * lockstep kernel code, and a hook that is absent adds nothing to the program. The default controller follows
 * keyframes.
 */

import {
  type Bool,
  type Float,
  type FloatLike,
  float,
  type Int,
  Specialization,
  worldArray,
} from '../../kernel/index.ts';
import type { ArrayInfo } from '../../kernel/ir.ts';
import { hasArticulations } from '../articulation/state.ts';
import { followTargets } from '../articulation/targets.ts';
import { followKeyframes } from './keyframes.ts';
import type { Pair } from './pairs.ts';

/** Its hooks may read the world, but write only to arrays of its own. */
export interface Observer {
  /** A world array of floats with a row for each body, which joins the outputs. Its name identifies the observer. */
  readonly record?: { readonly info: ArrayInfo };
  /** After the forces have been applied, and before the contacts are solved. */
  readonly afterForces?: (timestep: Float) => void;
  /** After each solve of `implicit` contact, when the constraints hold their impulses and nothing has moved yet. */
  readonly afterSolve?: () => void;
  /** For each closed contact, in any contact model. */
  readonly onContact?: (pair: Pair) => void;
  /** For each overlap of inner spheres. `radii` is the sum of their radii, and `HUGE` against a flat face. */
  readonly onOverlap?: (pair: Pair, radii: Float) => void;
  readonly afterStep?: (timestep: Float) => void;
}

export const observer = new Specialization<Observer>();

export const NO_OBSERVER: Observer = {};

/** By body: 1 once it has touched another. */
export const touches = worldArray('touches', { touched: float });

export const TOUCH_OBSERVER: Observer = {
  record: touches,
  onContact({ first, second }) {
    for (const body of [first, second]) touches.set(body, { touched: 1 });
  },
};

/** What a controller is told after a step. Times are in seconds. */
export interface StepEnd {
  readonly timestep: Float;
  /** Of the whole rollout. */
  readonly duration: Float;
  /** Whether the rollout may stop as soon as its outcome is known. */
  readonly earlyStop: Bool;
  /** The result of `beforeStep`. */
  readonly keyframesToCome: Bool;
}

/** How a controller saves steps; see pacing.ts. Its other hooks are given the length of the whole stride. */
export interface Pacing {
  /** Passes one timestep without dynamics, if it can. Returns whether it has. */
  skip(timestep: Float): Bool;
  /** How many timesteps the next step may span. */
  maxStride(timestep: Float): Float;
}

export interface Controller {
  /** Controllers with the same name share a program. */
  readonly name: string;
  /** Its sensors. */
  readonly observer: Observer;
  /**
   * Whether it reacts to the world. If so, a world at rest is not put to sleep, and leapfrog does not look into the next
   * step to synchronise the velocities that it reports.
   */
  readonly isClosedLoop: boolean;
  /** Whether it sets `adhesions`. */
  readonly usesAdhesion?: boolean;
  /** In place of the collision of a pair under `impulse` and `penalty` contact; see sphere-contact.ts. */
  readonly collide?: (args: { index: Int; timestep: Float; atStart: Bool }) => void;
  /** Before the first step. */
  start?(): void;
  /** Sets the commands for the step that starts at `time`. Returns whether any keyframes are still to come. */
  beforeStep(time: Float, timestep: Float): Bool;
  /** Sets the velocities of guided bodies, for the substep between two fractions of the step. */
  steer?(timestep: Float, begins: FloatLike, ends: FloatLike): void;
  afterStep?(end: StepEnd): void;
  /** When a world has come to the step at which the host reads it, or has halted before. */
  beforeRead?(): void;
  /** For a closed loop. Worlds with particles take every step as it is. */
  readonly pacing?: Pacing;
}

/** Sets the commands of keyframed bodies and of actuators. Returns whether any keyframes or targets are still to come. */
export function followSchedules(time: Float, timestep: Float): Bool {
  const keyframesToCome = followKeyframes(time, timestep);
  return hasArticulations.get() ? keyframesToCome.or(followTargets(time, timestep)) : keyframesToCome;
}

/** The controller of a plain scene. */
export const KEYFRAMES: Controller = {
  name: 'keyframes',
  observer: NO_OBSERVER,
  isClosedLoop: false,
  beforeStep: followSchedules,
};

/** The same, with an observer. */
export const observedBy = (observer: Observer): Controller => ({
  ...KEYFRAMES,
  name: `keyframes with ${observer.record?.info.name}`,
  observer,
});

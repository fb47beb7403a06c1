/** The length of the present step, in a world that keeps its own pace; see pacing.ts. */

import { type Bool, Float, float, Specialization } from '../../kernel/index.ts';
import { workingArray } from './state.ts';

export const isPaced = new Specialization(false);

export const pace = workingArray('pace', 'world', {
  /** In timesteps: how many the world has behind it, and how many this step and the last span. Strides are powers of two. */
  elapsed: float,
  stride: float,
  lastStride: float,
  /** In seconds: how far beyond this step collisions are detected, so that the next may be long. */
  lookAhead: float,
});

export const lookAhead = (): Float => (isPaced.get() ? pace.get().lookAhead : Float.of(0));

export const stride = (): Float => (isPaced.get() ? pace.get().stride : Float.of(1));

export const isLongStep = (): Bool => stride().gt(1);

/** The schedule's timestep, during a step of so many seconds. */
export const baseStepOf = (timestep: Float): Float => (isPaced.get() ? timestep.div(stride()) : timestep);

/** The seconds whose forces a step's impulses stand for. Under leapfrog they begin in the middle of the step before. */
export const kickedTimeOf = (timestep: Float): Float =>
  isPaced.get() ? baseStepOf(timestep).mul(stride().add(pace.get().lastStride)).mul(0.5) : timestep;

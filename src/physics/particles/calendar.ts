/** The steps of a routine's rollout. All of it is lockstep code. */
import {
  type Float,
  float,
  groupArray,
  type Int,
  int,
  once,
  type Routine,
  table,
} from '../../kernel/index.ts';
import { isRunning, progress } from '../rigid/state.ts';
import { asFlag, flags } from './control.ts';

/** One row. */
export const timetable = table('timetable', {
  steps: int,
  timestep: float,
  lastTimestep: float,
  maySleep: int,
});

/** One row: the steps that are over. A routine's group is one world. */
export const calendar = groupArray('calendar', { step: int });

export const MOST_SUBSTEPS = 4096;

/** When the step to come starts, and how long it is. */
export function nextStep(): { time: Float; timestep: Float } {
  const { step } = calendar.get();
  const { steps, timestep: usual, lastTimestep } = timetable.get();
  return { time: step.toFloat().mul(usual), timestep: step.eq(steps.sub(1)).select(lastTimestep, usual) };
}

export const headFor = (goal: Int): void =>
  flags.set(0, { stepping: asFlag(isRunning().and(calendar.get().step.lt(goal))) });

/** The first pass of a routine, which is `fresh` the first time that it is called. */
export const resume: Routine = once('resume', (goal) => {
  flags.set(0, { fresh: asFlag(progress.get().reached.lt(0)) });
  headFor(goal);
});

/**
 * The time loop of worlds that keep their own pace. Their controller skips the steps that need no dynamics, and where motion
 * is quiet it lets one step span several timesteps. Each lane goes ahead as fast as it can, so the lanes of a group meet in
 * the phases that are hard, and share their solves. A world may end up to a stride beyond the step at which it is read.
 */

import {
  type Bool,
  bool,
  type Float,
  float,
  type Int,
  loopWhile,
  variable,
  when,
} from '../../kernel/index.ts';
import type { Pacing } from './controller.ts';
import { staysApart } from './implicit-contact.ts';
import { isRunning, solverEffort } from './state.ts';
import { pace } from './stride.ts';

/** A stride of eight gains under 5% more. */
const STRIDES = [2, 4];

/** A stride at most doubles, so that a motion which is just beginning shows before the step has grown. */
function chooseStride(pacing: Pacing, timestep: Float): void {
  const lastStride = pace.get().stride.max(1);
  const isRerun = solverEffort.get().extraSubsteps.gt(0);
  const limit = isRerun.select(1, pacing.maxStride(timestep).min(lastStride.mul(2)));
  const chosen = variable(float, 1);
  for (const longer of STRIDES) chosen.update((shorter) => limit.ge(longer).select(longer, shorter));
  pace.set(0, { stride: chosen.get(), lastStride });
  when(chosen.get().gt(1), () =>
    when(staysApart(timestep.mul(chosen.get())).not(), () => pace.set(0, { stride: 1 })),
  );
}

/** Takes steps until at least `goal` timesteps have passed. `takeStep` is given the index of the first that it spans. */
export function advanceAtOwnPace(
  pacing: Pacing,
  goal: Int,
  timestep: Float,
  takeStep: (index: Int) => void,
): void {
  const isBehind = (): Bool => pace.get().elapsed.lt(goal.toFloat()).and(isRunning());
  const pass = (timesteps: Float): void => pace.set(0, { elapsed: pace.get().elapsed.add(timesteps) });
  loopWhile(isBehind, () => {
    const hasSkipped = variable(bool, true);
    loopWhile(
      () => hasSkipped.get().and(isBehind()),
      () => {
        hasSkipped.set(pacing.skip(timestep));
        pass(hasSkipped.get().select(1, 0));
      },
    );
    when(isBehind(), () => {
      chooseStride(pacing, timestep);
      takeStep(pace.get().elapsed.toInt());
      pass(pace.get().stride);
    });
  });
}

/**
 * The time loop of worlds that keep their own pace. Their controller skips the steps that need no dynamics, and where motion
 * is quiet it lets one step span several timesteps. Each lane goes ahead as fast as it can, so the lanes of a group meet in
 * the phases that are hard, and share their solves. A world may end up to a stride beyond the step at which it is read.
 */

import {
  type Bool,
  bool,
  checkpoint,
  Float,
  type Int,
  loopWhile,
  variable,
  when,
} from '../../kernel/index.ts';
import type { Pacing } from './controller.ts';
import { releaseEmptyManifolds } from './manifolds.ts';
import { isRunning, solverEffort } from './state.ts';
import { pace } from './stride.ts';

/** A stride of eight gains under 5% more. */
const STRIDES = [2, 4];

/**
 * A stride at most doubles, so that a motion which is just beginning shows before the step has grown. Detection looks one
 * timestep beyond the next stride, since the kick after a long step still has half its length.
 */
function chooseStride(pacing: Pacing, timestep: Float): void {
  const before = pace.get();
  const isRerun = solverEffort.get().extraSubsteps.gt(0);
  const allowed = isRerun.select(1, pacing.maxStride(timestep));
  const longestUpTo = (limit: Float): Float =>
    STRIDES.reduce((shorter, longer) => limit.ge(longer).select(longer, shorter), Float.of(1));
  const stride = longestUpTo(allowed.min(before.lookAhead.div(timestep)));
  const next = longestUpTo(stride.mul(2));
  pace.set(0, {
    stride,
    lastStride: before.stride.max(1),
    lookAhead: allowed.ge(2).select(next.add(1).mul(timestep), 0),
  });
}

/** Takes steps until at least `goal` timesteps have passed. `takeStep` is given the index of the first that it spans. */
export function advanceAtOwnPace(
  pacing: Pacing,
  goal: Int,
  timestep: Float,
  takeStep: (index: Int) => void,
): void {
  const isBehind = (): Bool => pace.get().elapsed.lt(goal.toFloat()).and(isRunning());
  const isAnyBehind = (): Bool => isBehind().any();
  loopWhile(isAnyBehind, () => {
    checkpoint();
    // A world that is waiting at the goal still needs its manifolds.
    when(isRunning(), releaseEmptyManifolds);
    const hasSkipped = variable(bool, true);
    loopWhile(
      () => hasSkipped.get().and(isBehind()),
      () => {
        hasSkipped.set(pacing.skip(timestep));
        when(hasSkipped.get(), () => pace.set(0, { elapsed: pace.get().elapsed.add(1), lookAhead: 0 }));
      },
    );
    when(isBehind(), () => {
      chooseStride(pacing, timestep);
      takeStep(pace.get().elapsed.toInt());
      pace.set(0, { elapsed: pace.get().elapsed.add(pace.get().stride) });
    });
  });
}

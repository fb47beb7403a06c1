/** What became of a simulated world, read from its outputs. */

import { type Rollout, STATE_SIZE, type Status } from '../world.ts';
import type { Simulated } from './batch.ts';
import { areFinite, statusOf } from './faults.ts';

/** A GPU may assume that NaN never occurs and drop the kernel's own check, so the host tells whether the numbers that it read were `allFinite`. */
export const finalStatus = ({ initial, outputs, isUnconverged }: Simulated, allFinite: boolean): Status =>
  initial.failure ?? statusOf(allFinite ? outputs.halt : 'diverged', isUnconverged);

/** `ofParticles` has, by stop, the measures that come before those of the joints. The states go `into` any array given. */
export function rolloutOf(
  simulated: Simulated,
  ofParticles?: readonly number[][],
  into?: Float64Array,
): Rollout {
  const { initial, outputs } = simulated;
  const states = outputs.states(into);
  const size = initial.world.bodies.length * STATE_SIZE;
  const measuresAt = (stop: number): number[] => [
    ...(ofParticles?.[stop] ?? []),
    ...outputs.jointMeasures(stop, states.subarray(stop * size)),
    ...outputs.monitored(stop),
  ];
  const measures =
    ofParticles || outputs.hasMeasures
      ? Float64Array.from(outputs.stops.flatMap((_, stop) => measuresAt(stop)))
      : undefined;
  const status = finalStatus(simulated, areFinite(states) && (!measures || areFinite(measures)));
  const rollout = { status, startedOverlapping: outputs.startedOverlapping, states };
  if (!measures) return rollout;
  return { ...rollout, ...(initial.bed && { startedUnsettled: initial.startedUnsettled }), measures };
}

/**
 * What grains and points have in common: their positions and velocities, the clock, and the flags that steer the step.
 * SI units. Positions are about the same origin as the bodies'.
 */

import type { SizedArray } from '../../kernel/binding.ts';
import {
  type Bool,
  controlFlow,
  type Float,
  float,
  type Int,
  int,
  particleArray,
  Specialization,
  table,
  type Vec3,
  vec3,
  when,
  worldArray,
} from '../../kernel/index.ts';
import { stepSettings } from '../rigid/codec.ts';
import { type Halt, halt } from '../rigid/state.ts';

export const Position = { position: vec3, radius: float };
export const positions = particleArray('positions', Position);

/** A fixed or pinned particle has zero inverse mass. */
export const Velocity = { velocity: vec3, inverseMass: float };
export const velocities = particleArray('velocities', Velocity);

export const isOutside = (position: Vec3, { low, high }: { low: Vec3; high: Vec3 }): Bool =>
  position.sub(high).maxComponent().max(low.sub(position).maxComponent()).gt(0);

/** One row. Capacities do not affect results: a world that needs more halts, and is run again with more. */
export const capacities = table('capacities', {
  particles: int,
  pairCapacity: int,
  bodyContactCapacity: int,
  colourCapacity: int,
});

/** Gives several arrays the same number of rows. */
export const sized = (rows: number, ...arrays: readonly SizedArray[0][]): SizedArray[] =>
  arrays.map((array) => [array, rows]);

/** Whether only some of the slots are in use, as in a moving box. `activeCount` then says how many. */
export const countVaries = new Specialization(false);
export const activeCount = worldArray('activeCount', { count: int });

export const particleCount = (): Int =>
  countVaries.get() ? activeCount.get().count : capacities.get().particles;

/** One row. Times are in seconds. */
export const clock = worldArray('clock', {
  /** Of this step: its length, when it ends, and what is left of it at the start of the substep. */
  timestep: float,
  end: float,
  remaining: float,
  substep: float,
  /** This substep over the last, which scales warm-start impulses. It is zero in the first. */
  substepRatio: float,
  /** Where bodies move before the particles: no point of any body moves more metres in this substep. */
  bodyTravel: float,
  /** 1 while the controller may still move a body, which keeps the world awake. */
  isCommanded: float,
  /** For how many steps in a row the world has been at rest. */
  stillSteps: float,
});

/** A world that would need more substeps in one step halts as `too-fast`. */
export const MAX_SUBSTEPS = 4096;

export const substep = (): Float => clock.get().substep;

export const isFirstSubstep = (): Bool => clock.get().substepRatio.eq(0);

/** The time at the start of the substep. */
export const now = (): Float => clock.get().end.sub(clock.get().remaining);

/** Whether the world is being run a second time, because a solver did not converge. */
export const isRerun = (): Bool => stepSettings.get().isRerun.gt(0);

/** One row among the outputs: totals since time 0, and the length of the last substep. */
export const solverWork = worldArray('solverWork', {
  substeps: float,
  /** Rebuilds of the neighbour lists. */
  searches: float,
  /** Of the grains' solver: its sweeps, and the substeps in which it did not converge. */
  sweeps: float,
  unconverged: float,
  lastSubstep: float,
});

/** One row: the conditions and counts of the routine's branches and loops. */
export const flags = worldArray('flags', {
  /** Set only the first time that the routine is called. */
  fresh: int,
  stepping: int,
  /** The neighbour lists are to be rebuilt. */
  stale: int,
  /** The moving box is to be moved. */
  shifting: int,
  colouring: int,
  sorting: int,
  /** How many partitions the grains have, subdomains each of those, and batches each subdomain's pairs. */
  partitions: int,
  subdomains: int,
  batches: int,
  solving: int,
  /** How many phases the elastic constraints of deformables have, and their ties. */
  phases: int,
  tiePhases: int,
});

export const { onlyIf, whileSet, rounds, eachSubdomain } = controlFlow(flags);

export const asFlag = (condition: Bool) => condition.select(1, 0).toInt();

/** Lockstep code. Halts the world, and skips the passes that are left of its substep. */
export function haltIf(condition: Bool, reason: Halt): void {
  when(condition, () => {
    halt(reason);
    flags.set(0, { stepping: 0 });
  });
}

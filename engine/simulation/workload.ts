/** What a simulator's worlds make of a benchmark: when it is due, how long it runs, and what it compares. */

import { PARTICLE_SIZE } from '../grains.ts';
import type { OpenedRunner } from '../kernel/backend.ts';
import { poses, twists } from '../physics/rigid/state.ts';
import type { Features } from '../physics/rigid/step.ts';
import { stepCount } from '../world.ts';
import type { Batch, InitialWorld, Job, ParticleSystem, Simulated } from './batch.ts';
import type { Rows, Workload } from './benchmark.ts';
import type { Prospect } from './devices.ts';
import { statusOf } from './faults.ts';
import { GPU_BATCH } from './pipeline.ts';

const CHECKED_WORLDS = 32;
/** About twice what a driver takes to compile a shader with contacts. One without takes no time to speak of. */
const SECONDS_TO_REPAY = 20;
/** One world of particles may be the whole job, so only its first steps are run. */
const PARTICLE_STEPS = 20;

/** Particles are tried at once, since their first batch may be their last. */
export const prospectOf = ({ contact }: Features, particles: ParticleSystem | undefined): Prospect => ({
  worlds: particles ? 1 : CHECKED_WORLDS,
  seconds: particles || contact === 'none' ? 0 : SECONDS_TO_REPAY,
});

/** One row: each body's position and velocity, and NaN for a world that failed. */
function rowOf({ outputs }: Simulated): number[] {
  const vectors = [
    ...outputs.byBody(poses).map(({ position }) => position),
    ...outputs.byBody(twists).flatMap(({ velocity, spin }) => [velocity, spin]),
  ];
  return vectors.flat().map((number) => (statusOf(outputs.halt, false) === 'ok' ? number : Number.NaN));
}

const rowsOf = (particles: Float64Array): Rows =>
  Array.from({ length: particles.length / PARTICLE_SIZE }, (_, i) => [
    ...particles.subarray(i * PARTICLE_SIZE, (i + 1) * PARTICLE_SIZE),
  ]);

type Run<Initial extends InitialWorld> = (
  device: OpenedRunner,
  worlds: readonly Initial[],
  job: Job<Initial, Rows>,
) => Promise<Simulated<Initial, Rows>[]>;

/** `samples` is how many worlds the job has in all. */
export function workloadOf<Initial extends InitialWorld>(
  worlds: readonly Initial[],
  samples: number,
  { schedule: whole, signal }: Pick<Job<Initial, unknown>, 'schedule' | 'signal'>,
  particles: ParticleSystem | undefined,
  run: Run<Initial>,
): Workload<Initial> {
  const duration = Math.min(whole.duration, particles ? PARTICLE_STEPS * whole.timestep : Infinity);
  const schedule = { ...whole, duration };
  const end = stepCount(schedule);
  const jobOf = (read?: ParticleSystem): Job<Initial, Rows> => ({
    ...{ schedule, signal, stops: [end] },
    async interact(batch: Batch<Initial>) {
      await batch.stepTo(end);
      return read ? (await read.frames(batch)).map((frame) => rowsOf(frame.particles())) : [];
    },
  });
  return {
    worlds,
    most: Math.min(samples, GPU_BATCH),
    run: (device, some) => run(device, some, jobOf()),
    async ends(device) {
      const simulated = await run(device, worlds, jobOf(particles));
      return particles ? simulated.flatMap(({ observed }) => observed) : simulated.map(rowOf);
    },
  };
}

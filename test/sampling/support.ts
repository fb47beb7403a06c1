import { recordedSteps } from '../../engine/world.ts';
import { planJob } from '../../sampling/job.ts';
import { sample } from '../../sampling/sample.ts';
import { modelOf } from '../scene/support.ts';

const stateOf = ({ position, orientation: { w, x, y, z }, velocity, angularVelocity }) => [
  ...position,
  w,
  x,
  y,
  z,
  ...velocity,
  ...angularVelocity,
];

/** A simulator in which nothing moves, so the distribution of outcomes is that of the inputs. */
export const stillSimulator = ({ batch = 500, concurrency = 2, inspect = (_world) => ({}) } = {}) => ({
  watch: () => ({ backend: 'cpu' }),
  nextBackend: 'cpu',
  concurrency,
  batchSize: () => batch,
  rollOut: async (worlds, schedule) =>
    worlds.map((world) => ({
      status: 'ok',
      startedOverlapping: false,
      states: Float64Array.from(recordedSteps(schedule).flatMap(() => world.bodies.flatMap(stateOf))),
      ...inspect(world),
    })),
});

export async function sampleStill(scene, options = {}, simulator = {}) {
  return sample(await planJob(await modelOf(scene), options), stillSimulator(simulator), options);
}

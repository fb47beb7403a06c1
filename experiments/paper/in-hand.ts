/** The methods on grasps: where a block lies in the hand, and whether it is held. */

import { compare, type GraspTask } from '../../src/index.ts';
import type { Conditions } from '../experiment.ts';
import type { Measurement } from './measure.ts';

/** Each closes across the block from above. The second is at its end, where it may miss or twist out. */
const TASK: GraspTask = {
  object: {
    shape: { type: 'box', size: [0.04, 0.1, 0.05] },
    mass: { min: 0.1, max: 0.3 },
    friction: { mean: 0.5, sd: 0.1 },
    position: { sd: [0.006, 0.006, 0] },
    orientation: { sd: [0, 0, 0.1] },
  },
  gripper: { preset: 'panda' },
  protocol: 'lift',
  grasps: [0, 0.05].map((y) => ({ position: [0, y, 0.1034], orientation: { w: 0, x: 1, y: 0, z: 0 } })),
};

export async function measureInHand(conditions: Conditions): Promise<Measurement> {
  const {
    quick,
    samples = quick ? 128 : 2048,
    seed,
    resolution,
    backend,
    threads,
    signal,
    announce,
  } = conditions;
  const label = 'a block in the hand';
  announce(label);
  const options = { methods: ['mixture'] as const, samples, seed, resolution, backend, threads, signal };
  const { reference, sampling, methods, refused, warnings } = await compare(TASK, options);
  return {
    ...{ label, methods, refused, warnings },
    reference: { ...reference, noise: reference.noiseFloorByFit },
    secondsPerSample: sampling.secondsPerSample,
    curves: { random: { points: sampling.random }, sobol: { points: sampling.sobol } },
  };
}

/** The jobs of the GPU experiment: one for each kind of scene and of hand. */

import type { GrainSolver } from '../engine/grains.ts';
import { stepCount } from '../engine/world.ts';
import { compileScene } from '../scene/compile.ts';
import { loadSolid } from '../spherepack/load.ts';
import { compileTask } from '../src/grasp/compile.ts';
import { stepsOf } from '../src/grasp/protocol.ts';
import { type GraspTask, prepare, prepareGrasp, type SampledOutcome, type Scene } from '../src/index.ts';
import { firedAtCorner } from './continua/debris.ts';
import { WATER } from './continua/statics.ts';
import { exampleFile } from './data.ts';
import { encounterScene, inUnitSphere } from './encounter.ts';
import { type Conditions, meanOf } from './experiment.ts';
import { FLOOR, walls } from './granular/beads.ts';
import { mirrored, PILE, pileScene, settledPile } from './speed/pile.ts';
import { driving } from './vehicle/crawler.ts';

/** A statistic that both backends should agree on, and its standard error. */
export interface Checksum {
  readonly mean: number;
  readonly error: number;
}

export interface Job {
  readonly samples: number;
  /** Of a rollout; a grasp may end sooner. */
  readonly steps: number;
  readonly hasGrains?: boolean;
  prepare(
    backend: 'cpu' | 'gpu',
  ): Promise<{ run(samples: number): Promise<Checksum>; dispose(): Promise<void> }>;
}

/** `large` saturates a hardware GPU. A software adapter would take hours over it, and gets `small`. */
export const SIZES = {
  large: { rollouts: 131_072, grasps: 32_768, machines: 1024, continua: 64, pileWidths: 4, pileSteps: 100 },
  small: { rollouts: 128, grasps: 24, machines: 4, continua: 4, pileWidths: 1, pileSteps: 40 },
};

/** The worlds of a full batch. */
export const FULL_BATCH = 65_536;

export const THROW: Scene = {
  duration: 0.1,
  timestep: 0.01,
  bodies: ['left', 'right'].map((name, i) => ({
    name,
    shape: { type: 'sphere', radius: 0.05 },
    position: [i, 0, 0],
    velocity: { mean: [0, 2, 3], sd: 0.1 },
  })),
  contact: 'impulse',
};

type ChecksumOf = (result: SampledOutcome) => Checksum;

/** Samples that are all alike have no scatter, and may differ by rounding: so many metres. */
const LEAST_ERROR = 1e-5;

const positionOf =
  (body: string, axis: number): ChecksumOf =>
  ({ bodies, samples }) => {
    const { mean, covariance } = bodies[body].position;
    return { mean: mean[axis], error: Math.max(LEAST_ERROR, Math.sqrt(covariance[axis][axis] / samples)) };
  };

const measureOf =
  (name: string, leastError = LEAST_ERROR): ChecksumOf =>
  ({ measures, samples }) => {
    const { mean = Number.NaN, sd = 0 } = measures?.[name] ?? {};
    return { mean, error: Math.max(leastError, sd / Math.sqrt(samples) || 0) };
  };

const DOWN = { w: 0, x: 1, y: 0, z: 0 };

/** A block that a hand holds in some of its samples, from so high above it. */
const blockTask = (gripper: 'robotiq-2f85' | 'suction', height: number, maxMass: number): GraspTask => ({
  object: {
    shape: { type: 'box', size: [0.04, 0.05, 0.05] },
    mass: { min: 0.1, max: maxMass },
    friction: { min: 0.2, max: 0.6 },
  },
  gripper,
  protocol: 'lift',
  grasps: [{ position: [0, 0, height], orientation: DOWN }],
});

/** By name. */
export function jobsOf(
  size: (typeof SIZES)['small'],
  conditions: Conditions,
): Record<string, () => Promise<Job>> {
  const { seed, signal } = conditions;

  async function sceneJob(scene: Scene | string, samples: number, checksumOf: ChecksumOf): Promise<Job> {
    const { model } = await compileScene(scene);
    return {
      ...{ samples, steps: stepCount(model.schedule), hasGrains: model.grains !== undefined },
      async prepare(backend) {
        const { run, dispose } = await prepare(scene, { backend, signal });
        return {
          run: async (count) => checksumOf(await run({ samples: count, seed, stepCheck: false, signal })),
          dispose,
        };
      },
    };
  }

  /** `count` is the number of the task's grasps. */
  async function graspJob(
    task: GraspTask | string,
    count: number,
    grasps?: { antipodal: number },
  ): Promise<Job> {
    return {
      samples: size.grasps,
      steps: stepsOf((await compileTask(task)).setup.protocol),
      async prepare(backend) {
        const prepared = await prepareGrasp(task, { backend, signal });
        async function run(trials: number): Promise<Checksum> {
          const samples = Math.ceil(trials / count);
          const result = await prepared.run({ grasps, samples, stepCheck: false, seed, signal });
          const mean = meanOf(result.grasps.map(({ probability }) => probability));
          return { mean, error: Math.sqrt(Math.max(mean * (1 - mean), 1 / trials) / trials) };
        }
        return { run, dispose: prepared.dispose };
      },
    };
  }

  const heightOfPile = measureOf('pile.center.z', PILE.radius / 100);

  async function pileJob(solver: GrainSolver): Promise<Job> {
    const { pileWidths, pileSteps } = size;
    const grains = mirrored(await settledPile(solver, 1, conditions), pileWidths);
    return sceneJob(
      { ...pileScene(solver, pileWidths, grains), duration: pileSteps * PILE.timestep },
      1,
      heightOfPile,
    );
  }

  async function encounterJob(contact: 'impulse' | 'penalty'): Promise<Job> {
    const mesh = inUnitSphere(await loadSolid({ file }));
    const scene = encounterScene(mesh, { spheres: 1000, contact, sigma: 0.05, offset: 0 });
    return sceneJob(scene, size.rollouts, positionOf('left', 0));
  }

  const file = exampleFile('mug.obj');
  const drop: Scene = {
    duration: 1,
    timestep: 0.004,
    bodies: [
      { name: 'table', shape: { type: 'plane' } },
      { name: 'mug', shape: { type: 'mesh', file }, position: [0, 0, 0.2], orientation: { uniform: 'all' } },
    ],
  };
  const cup: Scene = {
    ...pileScene('implicit', 1),
    duration: 0.2,
    bodies: [FLOOR, ...walls([0.08, 0.08], 0)],
    particles: [
      {
        name: 'pile',
        count: 500,
        radius: PILE.radius,
        settle: 0.5,
        region: { min: [0, 0, 0], max: [0.08, 0.08, 0.12] },
      },
    ],
  };
  const dam: Scene = {
    duration: 0.1,
    bodies: [FLOOR, ...walls([0.2, 0.04])],
    particles: [
      {
        ...WATER,
        viscosity: { min: 0.001, max: 1 },
        spacing: 0.01,
        region: { min: [0, 0, 0], max: [0.06, 0.04, 0.06] },
      },
    ],
  };
  const falling: Scene = {
    duration: 0.1,
    bodies: [FLOOR],
    deformables: [
      {
        ...{ name: 'towel', type: 'cloth', shape: { type: 'rectangle', size: [0.1, 0.1] }, spacing: 0.025 },
        ...{ position: [0, 0, 0.03], orientation: { sd: 0.1 }, youngsModulus: 1e5, thickness: 0.001 },
      },
      {
        ...{ name: 'jelly', type: 'soft', shape: { type: 'box', size: [0.04, 0.04, 0.04] }, spacing: 0.02 },
        ...{ position: [0.2, 0, 0.04], youngsModulus: { min: 2e4, max: 4e4 } },
      },
    ],
  };
  const heights: ChecksumOf = (result) => {
    const [towel, jelly] = ['towel', 'jelly'].map((name) => measureOf(`${name}.center.z`)(result));
    return { mean: towel.mean + jelly.mean, error: Math.hypot(towel.error, jelly.error) };
  };

  return {
    throw: () => sceneJob(THROW, Math.max(FULL_BATCH, size.rollouts), positionOf('left', 1)),
    drop: () => sceneJob(drop, size.rollouts, positionOf('mug', 2)),
    impulse: () => encounterJob('impulse'),
    penalty: () => encounterJob('penalty'),
    linkage: () => sceneJob(exampleFile('vehicle/four-bar.yaml'), size.machines, positionOf('load', 2)),
    vehicle: () =>
      sceneJob(
        driving(0.1, { type: 'plane', friction: { min: 0.4, max: 0.9 } }, { delay: 0, ramp: 0.1 }),
        size.machines,
        measureOf('crawler.travel'),
      ),
    panda: () => graspJob(exampleFile('mug-grasps.yaml'), 8, { antipodal: 8 }),
    robotiq: () => graspJob(blockTask('robotiq-2f85', 0.15, 15), 1),
    suction: () => graspJob(blockTask('suction', 0.125, 8), 1),
    'own-hand': () => graspJob(exampleFile('three-finger-grasps.yaml'), 4),
    cup: () => sceneJob(cup, 1, heightOfPile),
    implicit: () => pileJob('implicit'),
    jacobi: () => pileJob('jacobi'),
    debris: () => sceneJob(firedAtCorner(2000, 0.8), size.continua, measureOf('shot.center.x', 1e-4)),
    fluid: () => sceneJob(dam, size.continua, measureOf('water.center.x')),
    deformables: () => sceneJob(falling, size.continua, heights),
  };
}

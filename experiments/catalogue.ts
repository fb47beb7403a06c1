import type { Conditions, Findings } from './experiment.ts';

export interface Experiment {
  readonly description: string;
  /** The options that it accepts, of those that not every experiment does. */
  readonly takes?: readonly ('only' | 'full' | 'resolution' | 'queue' | 'queueTimeout')[];
  /** The fewest samples that it can use, if fewer than a comparison of distributions needs. */
  readonly minSamples?: number;
  load(): Promise<(conditions: Conditions) => Promise<Findings>>;
}

export const EXPERIMENTS: ReadonlyMap<string, Experiment> = new Map<string, Experiment>([
  [
    'acronym',
    {
      description: "2,000 grasps of a mug, against ACRONYM's labels from NVIDIA's FleX simulator",
      load: async () => (await import('./acronym.ts')).acronym,
    },
  ],
  [
    'continua',
    {
      description: 'debris, fluids, cloth and soft bodies, against closed forms and a measured dam break',
      takes: ['only'],
      load: async () => (await import('./continua/continua.ts')).continua,
    },
  ],
  [
    'calibration',
    {
      description:
        'fits distributions to half of the measured tosses of a cube, and scores them on the other half',
      load: async () => (await import('./tosses.ts')).calibration,
    },
  ],
  [
    'cube-toss',
    {
      description: 'predicts 275 measured tosses of a cube, given as a mesh',
      load: async () => (await import('./tosses.ts')).cubeToss,
    },
  ],
  [
    'gpu',
    {
      description: 'the WebGPU adapter at hand against the CPU, and what each job asks of any adapter',
      takes: ['only'],
      load: async () => (await import('./gpu.ts')).gpu,
    },
  ],
  [
    'granular',
    {
      description:
        'packing, hopper flow, column collapse, reactions and leaks of grains, against laws and measurements',
      takes: ['only'],
      load: async () => (await import('./granular/granular.ts')).granular,
    },
  ],
  [
    'grasp-scores',
    {
      description:
        'the analytic score of grasps against sampling and a real robot, and as a screen before a race',
      takes: ['only'],
      minSamples: 1,
      load: async () => (await import('./scores/scores.ts')).graspScores,
    },
  ],
  [
    'graspa',
    {
      description:
        'grasps by a real Franka Panda, predicted with nothing fitted, and calibrated on other objects',
      takes: ['only'],
      minSamples: 1,
      load: async () => (await import('./graspa.ts')).graspa,
    },
  ],
  [
    'growth',
    {
      description: 'time and memory of whole commands, at ten times their usual size',
      load: async () => (await import('./growth.ts')).growth,
    },
  ],
  [
    'hands',
    {
      description:
        'the Robotiq 2F-85 and the Allegro against MuJoCo: free motion, grip force, creep and exact grasps',
      takes: ['only'],
      load: async () => (await import('./hands/hands.ts')).hands,
    },
  ],
  [
    'intervals',
    {
      description:
        'whether error bars hold the truth: of closed forms, of a shorter step, and of many more samples',
      takes: ['only'],
      load: async () => (await import('./intervals.ts')).intervals,
    },
  ],
  [
    'one-view',
    {
      description:
        'grasps and volumes from one depth image of each scan, against the whole mesh and a real Panda',
      takes: ['only'],
      minSamples: 1,
      load: async () => (await import('./one-view/one-view.ts')).oneView,
    },
  ],
  [
    'paper',
    {
      description:
        'the evaluation of "Uncertain Physics": the surrogates against sampling, on colliding meshes',
      takes: ['only', 'full', 'resolution', 'queue', 'queueTimeout'],
      load: async () => (await import('./paper/paper.ts')).paper,
    },
  ],
  [
    'pose-errors',
    {
      description:
        "fits a pose estimator's errors on half of LM-O's objects, and scores them on the other half",
      load: async () => (await import('./pose-errors.ts')).poseErrors,
    },
  ],
  [
    'pushes',
    {
      description: 'predicts 1,053 measured pushes of three steel shapes, beside a model fitted to them',
      load: async () => (await import('./pushes.ts')).pushes,
    },
  ],
  [
    'rare',
    {
      description:
        'subset simulation against three rare probabilities with closed forms, one of them a grasp',
      takes: ['only'],
      load: async () => (await import('./rare.ts')).rare,
    },
  ],
  [
    'refine',
    {
      description: 'refinement of middling grasps on five scans, beside random search',
      load: async () => (await import('./refine.ts')).refine,
    },
  ],
  [
    'speed',
    {
      description: 'rollouts against MuJoCo, grains against Rapier, scaling and compile time',
      takes: ['only'],
      load: async () => (await import('./speed/speed.ts')).speed,
    },
  ],
  [
    'vehicle',
    {
      description:
        "joints against closed forms, and the three runs of Heyn's tracked vehicle on granular terrain",
      takes: ['only'],
      load: async () => (await import('./vehicle/vehicle.ts')).vehicle,
    },
  ],
]);

import type { Conditions, Findings } from './experiment.ts';

export interface Experiment {
  readonly description: string;
  /** The conditions that it heeds, of those that not all experiments do. */
  readonly takes?: readonly ('full' | 'resolution')[];
  load(): Promise<(conditions: Conditions) => Promise<Findings>>;
}

export const EXPERIMENTS: ReadonlyMap<string, Experiment> = new Map<string, Experiment>([
  [
    'cube-toss',
    {
      description: 'predicts 275 measured tosses of a cube, given as a mesh',
      load: async () => (await import('./cube-toss.ts')).cubeToss,
    },
  ],
  [
    'paper',
    {
      description:
        'the evaluation of "Uncertain Physics": the surrogates against sampling, on colliding meshes',
      takes: ['full', 'resolution'],
      load: async () => (await import('./paper/paper.ts')).paper,
    },
  ],
  [
    'speed',
    {
      description: 'rollouts per second against MuJoCo, thread scaling and compile time',
      load: async () => (await import('./speed/speed.ts')).speed,
    },
  ],
]);

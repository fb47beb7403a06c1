import type { Conditions, Findings } from './experiment.ts';

export interface Experiment {
  readonly description: string;
  load(): Promise<(conditions: Conditions) => Promise<Findings>>;
}

export const EXPERIMENTS: ReadonlyMap<string, Experiment> = new Map([
  [
    'cube-toss',
    {
      description: 'predicts 275 measured tosses of a cube, given as a mesh',
      load: async () => (await import('./cube-toss.ts')).cubeToss,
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

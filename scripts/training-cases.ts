/** The tasks to which the constants of the grasp score are fitted. */

import type { Vector } from '../engine/math/vector.ts';
import { meshTask } from '../src/grasp/mesh-task.ts';
import type { GraspTask } from '../src/index.ts';
import { trainingShapes } from './training-shapes.ts';

export interface Case {
  readonly name: string;
  readonly task: GraspTask;
  /** How many are generated on each object, and the samples of each. */
  readonly grasps: number;
  readonly samples: number;
}

const box = (...size: Vector) => ({ type: 'box' as const, size });

const seen = { position: { sd: 0.002 }, orientation: { sd: '1.5 deg' } };
const at = (...mean: Vector) => ({ ...seen, position: { ...seen.position, mean } });

/** Two things lie on a third, and the others stand near each other and the walls. */
const PILE: GraspTask = {
  tote: { size: [0.4, 0.3, 0.12], position: { sd: [0.001, 0.001, 0] } },
  objects: [
    { name: 'carton', shape: box(0.12, 0.06, 0.04), mass: 0.2, ...at(-0.08, 0.03, 0.02) },
    { name: 'eraser', shape: box(0.025, 0.05, 0.015), mass: 0.03, ...at(-0.11, 0.03, 0.0475) },
    {
      ...{ name: 'board', shape: box(0.05, 0.1, 0.012), mass: 0.05, ...at(-0.05, -0.0289, 0.0302) },
      orientation: { ...seen.orientation, mean: { w: 0.9659, x: 0.2588, y: 0, z: 0 } },
    },
    {
      name: 'can',
      shape: { type: 'cylinder', radius: 0.026, length: 0.1 },
      mass: 0.25,
      ...at(0.04, 0.06, 0.05),
    },
    { name: 'brick', shape: box(0.03, 0.06, 0.05), mass: 0.1, ...at(0.175, -0.05, 0.025) },
    { name: 'block', shape: box(0.035, 0.05, 0.04), mass: 0.1, ...at(0.125, -0.06, 0.02) },
    { name: 'ball', shape: { type: 'sphere', radius: 0.025 }, mass: 0.1, ...at(0.095, 0.07, 0.025) },
  ],
  handError: { position: { sd: 0.001 } },
};

/** Those with a face that the default cup seals on. */
const SEALED = 'ball bottle bowl box cup cylinder flask jar mug sponge stone tall tin'.split(' ');

/** The meshes are written to a folder. */
export function trainingCases(folder: string): Case[] {
  const shapes = trainingShapes(folder);
  const casesOf = (
    kind: string,
    names: string[],
    more: Partial<GraspTask>,
    grasps: number,
    samples: number,
  ) =>
    names.map((name) => ({
      name: `${kind}-${name}`,
      task: { ...meshTask(shapes[name]), ...more },
      grasps,
      samples,
    }));
  return [
    ...casesOf('panda', Object.keys(shapes), {}, 40, 24),
    ...casesOf('suction', SEALED, { gripper: 'suction' }, 20, 16),
    ...casesOf('robotiq', ['bent', 'bottle', 'box', 'cup'], { gripper: 'robotiq-2f85' }, 12, 12),
    // Friction barely bears these.
    ...casesOf('weak', ['bent', 'box', 'ball'], { gripper: { preset: 'panda', force: 2.5 } }, 16, 16),
    ...casesOf('tug', ['bar', 'mug', 'tin'], { protocol: 'tug' }, 14, 10),
    ...casesOf('shake', ['bent'], { protocol: 'shake' }, 14, 10),
    { name: 'pile', task: PILE, grasps: 6, samples: 12 },
  ];
}

/** Scenes for the tests of planning, and ways to set its arrays beside the samples of a run. */
import { afterAll } from 'vitest';
import { prepare } from '../../../src/index.ts';
import { box, floor, sphere } from '../../support/scenes.ts';

export const keyframesTo = (x, y, time = 0.3) => ({
  keyframes: [
    { time: 0, position: [-0.07, 0, 0.02] },
    { time, position: [x, y, 0.02] },
  ],
});

export const PUSH = {
  duration: 0.4,
  sleep: false,
  bodies: [
    floor,
    {
      name: 'box',
      shape: box(0.1, 0.1, 0.04),
      mass: 0.3,
      position: { mean: [0, 0, 0.02], sd: [0.002, 0.005, 0] },
      friction: { min: 0.3, max: 0.6 },
    },
    { name: 'pusher', shape: sphere(0.01), motion: keyframesTo(0, 0) },
  ],
  events: { far: { 'box.position.x': { above: 0.06 } } },
};

/** It is disposed of after the file's tests. */
export async function prepared(scene, options) {
  const handle = await prepare(scene, { backend: 'cpu', threads: 1, ...options });
  afterAll(() => handle.dispose());
  return handle;
}

export async function samplesOf(handle, options) {
  const samples = [];
  await handle.run({ ...options, onSample: (sample) => void samples.push(sample) });
  return samples;
}

const rowOf = (array, row) => {
  const width = array.shape.at(-1);
  return Array.from(array.subarray(row * width, (row + 1) * width));
};

/** One world of an evaluation or an observation, as a `Sample` has it. */
export function bodiesAt({ bodies }, row) {
  const stateOf = ({ position, orientation, velocity, angularVelocity }) => {
    const [w, x, y, z] = rowOf(orientation, row);
    return {
      position: rowOf(position, row),
      orientation: { w, x, y, z },
      velocity: rowOf(velocity, row),
      angularVelocity: rowOf(angularVelocity, row),
    };
  };
  return Object.fromEntries(Object.entries(bodies).map(([name, arrays]) => [name, stateOf(arrays)]));
}

export const measuresAt = ({ measures }, row) =>
  Object.fromEntries(Object.entries(measures).map(([name, values]) => [name, values[row]]));

export const range = (length) => Array.from({ length }, (_, i) => i);

import { FLOOR, walls } from '../../../../experiments/granular/beads.ts';
import { run } from '../../../../src/index.ts';

export const G = 9.81;
export const RADIUS = 0.005;
export const massOf = (radius, density = 2500) => (density * 4 * Math.PI * radius ** 3) / 3;

/** Grains in given places, each [x, y, z, radius]. */
export const laid = (grains, more = {}) => ({
  name: 'sand',
  density: 2500,
  bed: { version: 1, particles: { sand: grains.flat() } },
  ...more,
});

export const WIDTH = 0.06;
export const BOX = [FLOOR, ...walls([WIDTH, WIDTH])];

/** About five layers in `BOX`. */
export const poured = (more = {}) => ({
  name: 'sand',
  type: 'grains',
  count: 180,
  radius: RADIUS,
  region: { min: [0, 0, 0], max: [WIDTH, WIDTH, 0.09] },
  density: 2500,
  friction: 0.4,
  ...more,
});

/** The rows of all samples, each with its measures, and at the end its grains as [x, y, z, radius, vx, vy, vz]. */
export async function rowsOf(scene, options = {}) {
  const rows = [];
  function onSample(row) {
    const numbers = [...(row.particles?.sand ?? [])];
    rows.push({
      ...row,
      grains: Array.from({ length: numbers.length / 7 }, (_, i) => numbers.slice(7 * i, 7 * i + 7)),
    });
  }
  await run({ timestep: 0.002, ...scene }, { backend: 'cpu', threads: 1, onSample, ...options });
  return rows;
}

export const endOf = async (scene, options) => (await rowsOf(scene, options)).at(-1);

export const sumOver = (bodies, measures, what) =>
  bodies.reduce((sum, { name }) => sum + measures[`${name}.${what}`], 0);

/** Fifteen stacks of two, which gravity leaves in exact balance, and any other grains. */
export const stacks = (...others) =>
  laid([
    ...Array.from({ length: 30 }, (_, i) => [4 * RADIUS * (i >> 1), 0, (1 + 2 * (i % 2)) * RADIUS, RADIUS]),
    ...others,
  ]);

/** A scene's ends with sleeping and without, and the greatest distance between them of any grain, in radii. */
export async function withAndWithoutSleep(scene, options) {
  const [sleeping, waking] = [await endOf(scene, options), await endOf({ ...scene, sleep: false }, options)];
  const distances = sleeping.grains.map((grain, i) =>
    Math.hypot(...[0, 1, 2].map((axis) => grain[axis] - waking.grains[i][axis])),
  );
  return { sleeping, waking, distance: Math.max(...distances) / RADIUS };
}

/** Bodies and shapes for physics tests, and ways to look at single rollouts. */
import { expect } from 'vitest';
import { fromRotationVector } from '../../engine/math/rotation.ts';
import { boxMesh } from '../../spherepack/geometry/primitives.ts';
import { run } from '../../src/run/run.ts';

export const G = 9.81;
export const floor = { name: 'floor', shape: { type: 'plane' } };

export const box = (x, y = x, z = x) => ({ type: 'box', size: [x, y, z] });
export const sphere = (radius) => ({ type: 'sphere', radius });
export const capsule = (radius, length) => ({ type: 'capsule', radius, length });
export const cylinder = (radius, length) => ({ type: 'cylinder', radius, length });

export const asShape = ({ vertices, triangles }, more = {}) => ({
  type: 'mesh',
  vertices,
  faces: triangles,
  ...more,
});
export const meshBox = (x, y = x, z = x) => asShape(boxMesh([x, y, z]), { spheres: 10 });

/** A profile of [radius, z] points, turned about z. It runs from the axis at the bottom, outwards and up. */
export function lathe(profile, sides = 32, more = {}) {
  const vertices = profile.flatMap(([radius, z]) =>
    Array.from({ length: sides }, (_, i) => {
      const angle = (2 * Math.PI * i) / sides;
      return [radius * Math.cos(angle), radius * Math.sin(angle), z];
    }),
  );
  const at = (ring, i) => ring * sides + (i % sides);
  const faces = profile.slice(1).flatMap((_, ring) =>
    Array.from({ length: sides }, (_, i) => [
      [at(ring, i), at(ring, i + 1), at(ring + 1, i + 1)],
      [at(ring, i), at(ring + 1, i + 1), at(ring + 1, i)],
    ]).flat(),
  );
  return { type: 'mesh', vertices, faces, ...more };
}

/** Moves each vertex by up to `size`, alike wherever it is repeated. */
export const roughened = ({ vertices, ...shape }, size) => ({
  ...shape,
  vertices: vertices.map(([x, y, z]) =>
    [x, y, z].map((value, axis) => value + size * Math.sin(1e5 * (x + 2 * y + 3 * z + 1) * (axis + 1))),
  ),
});

/** Open at the top, standing on z = 0. */
export const cup = (radius, height, wall, more = {}) =>
  lathe(
    [
      [0, 0],
      [radius, 0],
      [radius, height],
      [radius - wall, height],
      [radius - wall, wall],
      [0, wall],
    ],
    32,
    more,
  );

export const turn = (x, y, z) => fromRotationVector([x, y, z]);

/** Every recorded row of a run that has no failures, at the step that the scene states. */
export async function rowsOf(scene, options = {}) {
  const rows = [];
  const outcome = await run(scene, {
    samples: 1,
    threads: 1,
    stepCheck: false,
    ...options,
    onSample: (row) => void rows.push(row),
  });
  expect(outcome.failures).toEqual({});
  return rows;
}

/** The bodies at the end of one rollout. */
export const endOf = async (scene, options) => (await rowsOf(scene, options))[0].bodies;

/** One body at every step of one rollout. */
export const pathOf = async (name, scene, options) =>
  (await rowsOf(scene, { every: 1, ...options })).map(({ time, bodies }) => ({ time, ...bodies[name] }));

export function expectWithin(actual, expected, tolerance) {
  const [found, wanted] = [[actual].flat(2), [expected].flat(2)];
  expect(found).toHaveLength(wanted.length);
  const error = Math.max(...found.map((value, i) => Math.abs(value - wanted[i])));
  expect(error, `${found} should be ${wanted}`).toBeLessThanOrEqual(tolerance);
}

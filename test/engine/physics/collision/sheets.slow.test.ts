import { describe, expect, test } from 'vitest';
import { compileScene } from '../../../../scene/compile.ts';
import { run } from '../../../../src/run/run.ts';
import { BACKENDS } from '../../../support/backends.ts';
import {
  box,
  cylinder,
  endOf,
  expectWithin,
  lathe,
  meshBox,
  rowsOf,
  sphere,
} from '../../../support/scenes.ts';

/** Part of a sphere of radius 0.08 about the origin, from its lowest point up to a polar angle. */
const cap = (angle, more = {}) =>
  lathe(
    Array.from({ length: 17 }, (_, i) => [
      0.08 * Math.sin((angle * i) / 16),
      -0.08 * Math.cos((angle * i) / 16),
    ]),
    48,
    more,
  );
const TRAY = lathe([
  [0, 0],
  [0.1, 0],
  [0.1, 0.05],
]);
const square = (x0, x1) => ({
  type: 'mesh',
  vertices: [
    [x0, -0.1, 0],
    [x1, -0.1, 0],
    [x1, 0.1, 0],
    [x0, 0.1, 0],
  ],
  faces: [[0, 1, 2, 3]],
});
const fixed = (shape, name = 'sheet') => ({ name, shape, motion: 'fixed' });
const ball = (z) => ({ name: 'thing', shape: sphere(0.006), position: [0, 0, z] });

describe.each(BACKENDS)('on the %s', (backend) => {
  test('a ball falls to the bottom of an open bowl', async () => {
    const end = await endOf({ duration: 0.4, bodies: [fixed(cap(Math.PI / 2)), ball(0.03)] }, { backend });
    expectWithin(end.thing.position[2], -0.074, 1e-4);
  });
});

const THINGS = {
  sphere: sphere(0.02),
  box: box(0.04),
  cylinder: cylinder(0.03, 0.04),
  mesh: { ...meshBox(0.04), spheres: 100 },
};

describe.each([
  ['implicit', 1e-4],
  ['impulse', 0.004],
  ['penalty', 0.004],
])('under %s contact', (contact, sinking) => {
  test.each(Object.keys(THINGS))('a %s rests on either side of a tray', async (name) => {
    for (const side of [1, -1]) {
      const thing = { name: 'thing', shape: THINGS[name], position: [0.01, 0, 0.025 * side] };
      const scene = {
        contact,
        duration: 0.3,
        timestep: 0.002,
        gravity: [0, 0, -9.81 * side],
        bodies: [fixed(TRAY), thing],
      };
      expectWithin((await endOf(scene)).thing.position[2], 0.02 * side, sinking);
    }
  });
});

test('a plank lies on the rim of a bowl', async () => {
  const plank = { name: 'thing', shape: box(0.3, 0.3, 0.01), position: [0.01, 0, 0.01] };
  expectWithin(
    (await endOf({ duration: 0.3, bodies: [fixed(cap(Math.PI / 2)), plank] })).thing.position,
    [0.01, 0, 0.005],
    3e-4,
  );
});

test('a box slides along the border of flat sheets, and from one to the next', async () => {
  const slider = {
    name: 'thing',
    shape: box(0.04),
    position: { min: [-0.25, 0.07, 0.02], max: [-0.2, 0.095, 0.021] },
    velocity: [1, 0, 0],
    friction: 0,
  };
  const bodies = [fixed(square(-0.3, 0)), fixed(square(0, 0.3), 'next'), slider];
  for (const row of await rowsOf({ duration: 0.4, bodies }, { samples: 8 }))
    expectWithin(row.bodies.thing.velocity, [1, 0, 0], 0.002);
});

test('a keyframed bowl lifts a ball', async () => {
  const keyframes = [0, 0.1].map((z, i) => ({ time: 0.5 * i, position: [0, 0, z] }));
  const bodies = [{ name: 'bowl', shape: cap(1), motion: { keyframes } }, ball(-0.0739)];
  expectWithin((await endOf({ duration: 0.8, bodies })).thing.position[2], 0.026, 1e-4);
});

test.each([
  ['a tray', fixed(TRAY)],
  ['the end of a cylinder', { ...fixed(cylinder(0.1, 0.02)), position: [0, 0, -0.01] }],
])('grains come to rest on %s', async (_, ground) => {
  const region = { min: [-0.04, -0.04, 0.002], max: [0.04, 0.04, 0.015] };
  const particles = [{ name: 'peas', type: 'grains', count: 8, radius: 0.004, region }];
  const { measures } = await run({ duration: 0.2, bodies: [ground], particles }, { samples: 1, threads: 1 });
  expectWithin(measures['peas.center.z'].mean, 0.004, 1e-4);
});

describe('what is a sheet', () => {
  const isSheet = async (shape, motion = 'fixed') =>
    (await compileScene({ duration: 1, bodies: [{ name: 'it', shape, motion }] })).shapes[0].solid.isSheet;

  test.each([
    ['a bowl', cap(Math.PI / 2), true],
    [
      'a long pipe',
      lathe([
        [0.01, 0],
        [0.01, 0.5],
      ]),
      true,
    ],
    ['a ball with a small hole', cap(Math.PI - 0.25), false],
    ['the same, if stated', cap(Math.PI - 0.25, { sheet: true }), true],
    ['a bowl that is stated not to be one', cap(Math.PI / 2, { sheet: false }), false],
  ])('%s', async (_, shape, expected) => expect(await isSheet(shape)).toBe(expected));

  test('a free body is never one', async () => {
    expect(await isSheet(cap(0.9 * Math.PI), 'free')).toBe(false);
    expect(await isSheet(cap(Math.PI / 2, { sheet: false }), 'free')).toBe(false);
    await expect(isSheet(cap(Math.PI / 2), 'free')).rejects.toThrow(/only one side/);
    await expect(isSheet(cap(1, { sheet: true }), 'free')).rejects.toThrow(/cannot be free/);
  });

  test('a guess is reported', async () => {
    const warningsOf = async (shape) =>
      (
        await run({ duration: 0, bodies: [fixed(shape), ball(0)] }, { samples: 1, threads: 1 })
      ).warnings.join();
    expect(await warningsOf(cap(1))).toMatch(/collides as a sheet/);
    expect(await warningsOf(cap(1, { sheet: true }))).toBe('');
  });
});

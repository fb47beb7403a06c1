/** Impacts propagate through bodies that touch. */
import { mean } from 'simple-statistics';
import { describe, expect, test } from 'vitest';
import { add } from '../../../../engine/math/vector.ts';
import { BACKENDS_IN_TURN } from '../../../support/backends.ts';
import {
  box,
  cylinder,
  endOf,
  expectWithin,
  floor,
  lathe,
  pathOf,
  rowsOf,
  sphere,
  turn,
} from '../../../support/scenes.ts';

describe.each(BACKENDS_IN_TURN)('on the %s', (backend) => {
  const options = { backend };

  const row = (count, restitution) =>
    Array.from({ length: count }, (_, i) => ({
      name: `b${i}`,
      shape: sphere(0.01),
      position: [0, 0.02 * i, 0.01],
      restitution,
      friction: 0,
    }));
  const speedsAfter = async (balls, moving) => {
    const bodies = balls.map((ball, i) =>
      i < moving ? { ...ball, position: add(ball.position, [0, -0.013, 0]), velocity: [0, 2, 0] } : ball,
    );
    const end = await endOf({ duration: 0.05, bodies: [floor, ...bodies] }, options);
    return balls.map(({ name }) => end[name].velocity[1]);
  };

  test.each([1, 3])('%i elastic balls that strike a row of 12 send as many off', async (moving) => {
    const balls = row(12 + moving, 1);
    expectWithin(
      await speedsAfter(balls, moving),
      balls.map((_, i) => (i < 12 ? 0 : 2)),
      1e-3,
    );
  });

  test('the last of a row leaves with ((1 + e)/2)ⁿ of the speed', async () =>
    expectWithin((await speedsAfter(row(4, 0.9), 1))[3], 2 * 0.95 ** 3, 1e-3));

  test('without restitution they move on as one', async () =>
    expectWithin(await speedsAfter(row(4, 0), 1), Array(4).fill(0.5), 1e-3));

  test('a ball bounces off a light tile on the floor as off the floor', async () => {
    const bodies = [
      floor,
      { name: 'tile', shape: box(0.1, 0.1, 0.01), position: [0, 0, 0.005], mass: 0.05, restitution: 0.8 },
      { name: 'ball', shape: sphere(0.02), position: [0, 0, 0.13], mass: 0.1, restitution: 0.8 },
    ];
    const path = await pathOf('ball', { duration: 0.3, bodies }, options);
    expectWithin(Math.max(...path.slice(40).map(({ position }) => position[2])) - 0.03, 0.064, 5e-4);
  });

  test('a block that lands a twentieth of a degree off flat strikes with one edge and then the other', async () => {
    const [b, h, speed] = [0.02, 0.05, 1];
    const block = {
      name: 'block',
      shape: box(2 * b, 0.2, 2 * h),
      position: [0, 0, h + 0.001],
      orientation: turn(0, 1e-3, 0),
      velocity: [0, 0, -speed],
      friction: 2,
    };
    const end = await endOf({ duration: 0.008, gravity: [0, 0, 0], bodies: [floor, block] }, options);
    // Each impact conserves the angular momentum about its edge (Housner 1963).
    const squaredRadius = b ** 2 + h ** 2;
    const afterFirst = (3 * speed * b) / (4 * squaredRadius);
    expectWithin(end.block.angularVelocity[1], -afterFirst * (1 - (1.5 * b ** 2) / squaredRadius), 0.05);
  });
});

test('a tall box that is set down askew stops rocking', async () => {
  const tall = { name: 'tall', shape: box(0.03, 0.03, 0.06), position: [0, 0, 0.0302] };
  const noise = { orientation: { sd: 0.002 }, angularVelocity: { sd: 0.2 } };
  const rows = await rowsOf({ duration: 2, bodies: [floor, { ...tall, ...noise }] }, { samples: 32 });
  expect(Math.max(...rows.map(({ bodies }) => Math.hypot(...bodies.tall.angularVelocity)))).toBeLessThan(
    1e-3,
  );
});

test('a slender peg that lands flat on its end is not set spinning', async () => {
  const peg = { name: 'peg', shape: cylinder(0.004, 0.03), position: [0, 0, 0.076] };
  const rows = await rowsOf({ duration: 0.15, bodies: [floor, peg] }, { every: 1 });
  // A hundredth of its landing speed, at its top.
  expect(Math.max(...rows.map(({ bodies }) => Math.hypot(...bodies.peg.angularVelocity)))).toBeLessThan(
    0.011 / 0.03,
  );
});

test.each([
  ['cylinder', cylinder(0.04, 0.1)],
  [
    'mesh',
    lathe(
      [
        [0, -0.05],
        [0.04, -0.05],
        [0.04, 0.05],
        [0, 0.05],
      ],
      48,
    ),
  ],
])(
  'a round %s that is tossed nearly flat lands with the spin that a far shorter step gives',
  async (_, shape) => {
    const can = {
      name: 'can',
      shape,
      position: [0, 0, 0.08],
      orientation: { sd: 0.05 },
      velocity: [0.7, 0, 0],
    };
    async function meanSpin(halvings) {
      const options = { samples: 64, halvings, stepCheck: false };
      const rows = await rowsOf({ duration: 0.12, bodies: [floor, { ...can, friction: 0.4 }] }, options);
      return mean(rows.map(({ bodies }) => Math.hypot(...bodies.can.angularVelocity)));
    }
    expectWithin((await meanSpin(0)) / (await meanSpin(5)), 1, 0.04);
  },
);

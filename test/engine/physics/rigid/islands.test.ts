/** Islands and the list of near pairs save work, and must change nothing that can be seen. */
import { describe, expect, test } from 'vitest';
import { BACKENDS_IN_TURN } from '../../../support/backends.ts';
import { box, endOf, expectWithin, floor, G, pathOf, rowsOf, sphere } from '../../../support/scenes.ts';

const cube = (name, position, more = {}) => ({ name, shape: box(0.1), position, mass: 1, ...more });

/** It never stops, and so keeps its world awake. */
const SLIDER = cube('slider', [0, 5, 0.05], { velocity: [0.1, 0, 0], friction: 0 });

/** Enough of them for the near pairs to be listed. */
const BYSTANDERS = Array.from({ length: 10 }, (_, i) => cube(`bystander${i}`, [0.3 * i, -2, 0.05]));

describe.each(BACKENDS_IN_TURN)('on the %s', (backend) => {
  const options = { backend };

  test('a stack sleeps while another body moves, unless sleep is off', async () => {
    const bodies = [floor, SLIDER, cube('low', [0, 0, 0.05]), cube('high', [0.02, 0.01, 0.151])];
    const asleep = await endOf({ duration: 1, bodies }, options);
    const awake = await endOf({ duration: 1, sleep: false, bodies }, options);
    expect([...asleep.high.velocity, ...asleep.high.angularVelocity].map(Math.abs)).toEqual([
      0, 0, 0, 0, 0, 0,
    ]);
    expect(awake.high.velocity.some((speed) => speed !== 0)).toBe(true);
    expectWithin(asleep.high.position, awake.high.position, 1e-5);
    expectWithin(asleep.slider.position[0], 0.1, 1e-5);
  });

  test('a sleeper that is struck moves as if it had been awake', async () => {
    const striker = cube('striker', [-0.6, 0, 0.05], { velocity: [1, 0, 0], friction: 0 });
    const bodies = [
      floor,
      striker,
      cube('low', [0, 0, 0.05], { friction: 0 }),
      cube('high', [0.01, 0, 0.11], { shape: box(0.02), mass: 0.01, friction: 0 }),
    ];
    const end = await endOf({ duration: 0.56, bodies }, options);
    expectWithin([end.low.velocity[0], end.low.position[0], end.high.velocity[0]], [0.5, 0.03, 0], 2e-3);
  });

  test('a sleeping stack falls when its shelf is taken away', async () => {
    const keyframes = [0, 0.4, 0.5].map((time, i) => ({ time, position: [0, 0, i < 2 ? 0.95 : 0.5] }));
    const shelf = { name: 'shelf', shape: box(0.3, 0.3, 0.1), motion: { keyframes } };
    const bodies = [floor, SLIDER, shelf, cube('low', [0, 0, 1.05]), cube('high', [0, 0, 1.15])];
    expectWithin(
      (await endOf({ duration: 0.6, bodies }, options)).high.position[2],
      1.15 - (G * 0.2 ** 2) / 2,
      0.005,
    );
  });

  test('impacts elsewhere do not disturb a slide', async () => {
    const block = cube('block', [0, 0, 0.05], { velocity: [1, 0, 0], friction: 0.2 });
    const bouncer = { name: 'bouncer', shape: sphere(0.02), position: [0, 1, 0.05], restitution: 0.9 };
    for (const { time, position } of await pathOf(
      'block',
      { duration: 0.5, bodies: [floor, block, bouncer] },
      options,
    ))
      expectWithin(position, [time - (0.2 * G * time ** 2) / 2, 0, 0.05], 2e-5);
  });

  test('parting two bodies that start deep in each other does not disturb a third', async () => {
    const bodies = [
      cube('a', [0, 0, 1]),
      cube('b', [0.05, 0, 1]),
      cube('free', [0, 3, 1], { velocity: [1, 0, 0] }),
      ...BYSTANDERS,
    ];
    const end = await endOf({ duration: 0.2, gravity: [0, 0, 0], bodies }, options);
    expectWithin(end.free.position[0], 0.2, 1e-6);
    expect(end.b.position[0] - end.a.position[0]).toBeGreaterThan(0.0999);
  });

  test('a ball that an impact has made fast finds one that was far away', async () => {
    const ball = (name, x, more = {}) => ({
      name,
      shape: sphere(0.01),
      position: [x, 0, 1],
      restitution: 1,
      mass: 1,
      ...more,
    });
    const bodies = [
      ball('a', -0.5, { velocity: [50, 0, 0] }),
      ball('b', 0),
      ball('c', 0.1),
      ball('d', 3),
      ...BYSTANDERS,
    ];
    const end = await endOf({ duration: 0.1, gravity: [0, 0, 0], bodies }, options);
    expectWithin(
      ['a', 'b', 'c', 'd'].map((name) => end[name].position[0]),
      [-0.02, 0.08, 2.98, 4.56],
      1e-3,
    );
  });
});

test('a sample of a pile is the same, bit for bit, whatever its lane-mates do', async () => {
  const falling = Array.from({ length: 10 }, (_, i) =>
    cube(`cube${i}`, { mean: [0, 0, 0.1 + 0.2 * i], sd: [0.1, 0.1, 0] }, { orientation: { uniform: 'all' } }),
  );
  const scene = { duration: 1.2, bodies: [floor, ...falling] };
  const [alone, together] = [await rowsOf(scene, { samples: 5 }), await rowsOf(scene, { samples: 8 })];
  expect(together[4].bodies).toEqual(alone[4].bodies);
  for (const { position } of Object.values(together[4].bodies).slice(1))
    expect(position[2]).toBeGreaterThan(0.0498);
});

test('under impulse contact, too, a far pair is found in time', async () => {
  const ball = (name, x, speed) => ({
    name,
    shape: sphere(0.05),
    position: [x, 0, 1],
    velocity: [speed, 0, 0],
    restitution: 1,
  });
  const scene = {
    contact: 'impulse',
    duration: 1,
    gravity: [0, 0, 0],
    bodies: [ball('a', -1, 2), ball('b', 0, 0), ...BYSTANDERS],
  };
  const end = await endOf(scene);
  expectWithin([end.a.position[0], end.b.position[0]], [-0.1, 1.1], 0.01);
});

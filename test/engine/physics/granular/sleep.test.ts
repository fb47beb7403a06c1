import { expect, test } from 'vitest';
import { FLOOR } from '../../../../experiments/granular/beads.ts';
import {
  BOX,
  endOf,
  G,
  laid,
  massOf,
  poured,
  RADIUS,
  stacks,
  sumOver,
  withAndWithoutSleep,
} from './support.ts';

test('a bed sleeps while some of its grains still roll, and its box bears its weight', async () => {
  const { sleeping, waking } = await withAndWithoutSleep({
    duration: 0.95,
    bodies: BOX,
    particles: [poured()],
  });
  const stillIn = ({ grains }) => grains.filter((grain) => grain.slice(4).every((part) => part === 0)).length;
  expect(stillIn(sleeping)).toBeGreaterThan(160);
  expect(stillIn(sleeping)).toBeLessThan(180);
  expect(stillIn(waking)).toBe(0);
  expect(-sumOver(BOX, sleeping.measures, 'force.z') / (180 * massOf(RADIUS) * G)).toBeCloseTo(1, 2);
  const [height, expected] = [sleeping, waking].map(({ measures }) => measures['sand.center.z']);
  expect(Math.abs(height - expected)).toBeLessThan(0.01 * RADIUS);
});

test('sleeping grains fall when their support drops away', async () => {
  const keyframes = [
    { time: 0.06, position: [0, 0, -0.5] },
    { time: 0.07, position: [0, 0, -0.6] },
  ];
  const shelf = { name: 'shelf', shape: { type: 'box', size: [1, 1, 1] }, motion: { keyframes } };
  const { sleeping, distance } = await withAndWithoutSleep({
    duration: 0.1,
    bodies: [shelf],
    particles: [stacks()],
  });
  expect(sleeping.measures['sand.height']).toBeLessThan(3 * RADIUS);
  expect(distance).toBeLessThan(0.01);
});

test('a grain on a gentle slope does not fall asleep as it starts to roll', async () => {
  const gravity = [0.005 * G, 0, -G];
  const particles = [laid([[0, 0, RADIUS, RADIUS]])];
  const { grains } = await endOf({ duration: 0.2, gravity, bodies: [FLOOR], particles });
  expect(grains[0][4] / ((5 / 7) * gravity[0] * 0.2)).toBeCloseTo(1, 2);
});

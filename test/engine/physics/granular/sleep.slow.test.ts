import { expect, test } from 'vitest';
import { FLOOR } from '../../../../experiments/granular/beads.ts';
import { BACKENDS } from '../../../support/backends.ts';
import { RADIUS, stacks, withAndWithoutSleep } from './support.ts';

test.each(BACKENDS)(
  'a falling grain scatters sleeping ones as if they were awake, on the %s',
  async (backend) => {
    const particles = [stacks([-0.5 * RADIUS, 0, 15 * RADIUS, RADIUS])];
    const scene = { duration: 0.13, bodies: [FLOOR], particles };
    const { sleeping, waking, distance } = await withAndWithoutSleep(scene, { backend });
    expect(sleeping.grains.filter(([x]) => x > RADIUS / 2 && x < 3 * RADIUS)).not.toEqual([]);
    expect(distance).toBeLessThan(0.05);
    expect(sleeping.measures['floor.impulse.z'] / waking.measures['floor.impulse.z']).toBeCloseTo(1, 3);
  },
);

/** Contact problems that are ill-conditioned, or have no solution. */
import { describe, expect, test } from 'vitest';
import { run } from '../../../../src/run/run.ts';
import { BACKENDS_IN_TURN } from '../../../support/backends.ts';
import { box, endOf, expectWithin, floor } from '../../../support/scenes.ts';

describe.each(BACKENDS_IN_TURN)('on the %s', (backend) => {
  const options = { backend };

  test.each([
    [500, 0.5],
    [10_000, 0.5],
    [1e6, 0.5],
    [1e6, 0],
  ])('a block stands on two that are %i times lighter, with friction %f', async (ratio, friction) => {
    const cube = (name, x, z, mass) => ({ name, shape: box(0.08), position: [x, 0, z], mass, friction });
    const bodies = [
      floor,
      cube('a', 0, 0.04, 0.02),
      cube('b', 0.004, 0.12, 0.02),
      cube('top', -0.006, 0.203, 0.02 * ratio),
    ];
    expectWithin((await endOf({ duration: 0.4, bodies }, options)).top.position, [-0.006, 0, 0.2], 1e-4);
  });

  test('a block that is crushed counts as failed', async () => {
    const keyframes = [0.15, 0.07].map((z, time) => ({ time, position: [0, 0, z] }));
    const bodies = [
      floor,
      { name: 'block', shape: box(0.1), position: [0, 0, 0.05] },
      { name: 'press', shape: box(0.3, 0.3, 0.1), motion: { keyframes } },
    ];
    expect(
      (await run({ duration: 0.2, bodies }, { ...options, threads: 1, stepCheck: false })).failures,
    ).toEqual({
      unconverged: 1,
    });
  });
});

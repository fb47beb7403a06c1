import { describe, expect, test } from 'vitest';
import { prepareGrasp } from '../../../src/index.ts';
import { box, expectWithin, floor } from '../../support/scenes.ts';
import { block, ONE_THREAD, outcomeOf, replayOf, taskOf } from './support.ts';

describe('the shortcuts of a rollout', () => {
  const table = { ...floor, position: [0, 0, -0.025] };
  // No step is skipped or lengthened while a body has keyframes to come.
  const keyframes = [0, 9].map((time) => ({ time, position: [1, time, 1] }));
  const stepByStep = { surroundings: [table, { name: 'mover', shape: box(0.01), motion: { keyframes } }] };
  const replayed = (more, options) =>
    replayOf(taskOf({ surroundings: [table], ...more }), { every: 1, earlyStop: false, ...options });

  test('a hand whose approach is fast-forwarded is where a simulated one is, at every step', async () => {
    // A condition over time rules out long steps alone.
    const success = { always: { 'object.position.z': { above: -1 } } };
    const [skipped, simulated] = await Promise.all(
      [{ success }, stepByStep].map(async (more) =>
        (await replayed(more)).trajectory.filter(({ phase }) => phase !== 'test'),
      ),
    );
    expect(skipped.map(({ time }) => time)).toEqual(simulated.map(({ time }) => time));
    for (const [i, { hand }] of skipped.entries()) {
      expect(hand.position[2]).toBeCloseTo(simulated[i].hand.position[2], 6);
      expect(hand.opening).toBeCloseTo(simulated[i].hand.opening, 5);
    }
  });

  test('a world keeps its own pace, whatever its neighbours do while it waits between calls', async () => {
    const object = block({
      mass: { min: 0.2, max: 6 },
      position: { sd: [0.012, 0.004, 0] },
      orientation: { sd: [0, 0, 0.2] },
    });
    // The worlds are stopped after 1,024 of these steps.
    const prepared = await prepareGrasp(taskOf({ object, timestep: 0.0022 }), ONE_THREAD);
    const [options, together] = [{ stepCheck: false, earlyStop: false }, []];
    await prepared.run({ ...options, samples: 8, onSample: ({ inHand }) => void together.push(inHand) });
    for (const [sample, inHand] of together.entries())
      expect((await prepared.run({ ...options, replay: { grasp: 0, sample }, every: 100 })).inHand).toEqual(
        inHand,
      );
    expect(together.length).toBe(8);
    await prepared.dispose();
  });

  test('long steps keep the frames on time, on the chords of the path, and with the same forces', async () => {
    const [long, short] = await Promise.all([{}, stepByStep].map((more) => replayed(more)));
    expect(long.trajectory.map(({ time }) => time)).toEqual(short.trajectory.map(({ time }) => time));
    const gaps = long.trajectory.map(({ bodies }, i) =>
      Math.abs(bodies.object.position[2] - short.trajectory[i].bodies.object.position[2]),
    );
    // A chord of 16 ms lies a·h²/8 from a path that accelerates at 0.9 m/s².
    expectWithin(Math.max(...gaps), (0.9 * 0.016 ** 2) / 8, 5e-6);
    for (const [i, { force }] of long.contacts.entries())
      expectWithin(force, short.contacts[i].force, 0.005 * force);
  });
});

test('a fast-forwarded hand does not pass through a foil in its way', async () => {
  const foil = { name: 'foil', motion: 'fixed', shape: box(0.01, 0.2, 0.0005), position: [0.045, 0, 0.03] };
  const table = { name: 'table', shape: { type: 'plane' }, position: [0, 0, -0.025] };

  expect(await outcomeOf(taskOf({ surroundings: [table] }))).toBe('held');
  expect(await outcomeOf(taskOf({ surroundings: [table, foil] }))).toBe('collided');
});

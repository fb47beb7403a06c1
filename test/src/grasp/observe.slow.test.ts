import { expect, test } from 'vitest';
import { grasp } from '../../../src/index.ts';
import { box, expectWithin, G } from '../../support/scenes.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from './support.ts';

const given = (task, observe, more = {}) =>
  grasp(task, { ...ONE_THREAD, stepCheck: false, samples: 256, observe, ...more });

/** The mean and deviation of a Gaussian prior after one direct reading. */
const updated = ([mean, sd], [value, noise]) => [
  mean + ((value - mean) * sd ** 2) / (sd ** 2 + noise ** 2),
  (sd * noise) / Math.hypot(sd, noise),
];
const momentsOf = ({ mean, sd }) => [mean, sd];

test('the closed width tells the size, and the squeeze leaves the object between the fingers', async () => {
  const object = block({
    shape: box({ mean: 0.04, sd: 0.004 }, 0.05, 0.05),
    position: { sd: [0.004, 0, 0] },
  });
  const protocol = { waypoints: [{ time: 0.5, gripper: 'open' }] };
  const task = taskOf({ object, protocol, handError: { position: { sd: [0, 0.001, 0] } } });
  const { posterior } = await given(task, { closedWidth: { value: '44 mm', sd: '2 mm' } });
  expectWithin(momentsOf(posterior.inputs['object.size.x']), updated([0.04, 0.004], [0.044, 0.002]), 1.5e-4);
  const { columns, samples } = posterior.next;
  expect(columns.filter((name) => name.startsWith('hand'))).toEqual([]);
  const offsets = samples.map((row) => Math.abs(row[columns.indexOf('object.position.x')]));
  expect(Math.max(...offsets)).toBeLessThan(0.001);
});

test("the wrist's load tells the mass and its centre", async () => {
  const centerOfMass = { sd: [0, 0.004, 0] };
  const weighed = await given(taskOf({ object: block({ mass: { mean: 0.2, sd: 0.04 } }) }), {
    wristForce: { value: [0, 0, 0.25 * G], sd: 0.02 * G },
  });
  expectWithin(momentsOf(weighed.posterior.inputs['object.mass']), updated([0.2, 0.04], [0.25, 0.02]), 0.002);
  // The hand's y is the world's −y, and the weight acts along its +z.
  const { posterior } = await given(taskOf({ object: block({ centerOfMass }) }), {
    'wristTorque.x': { value: -0.003 * 0.2 * G, sd: 0.002 * 0.2 * G },
  });
  expectWithin(
    momentsOf(posterior.inputs['object.centerOfMass.y']),
    updated([0, 0.004], [0.003, 0.002]),
    2e-4,
  );
  expect(posterior.inHand.position.mean[2]).toBeCloseTo(0.1034, 3);
});

test('"it held" cuts off the frictions that cannot bear the weight', async () => {
  const task = taskOf({
    object: block({ friction: { min: 0.1, max: 0.5 } }),
    surroundings: [],
    gripper: { stroke: 0.0401, force: (0.2 * G) / 2 / 0.3 },
    protocol: { approach: 0, waypoints: [{ time: 2 }] },
    gravity: [0, 0, -G],
    grasps: [fromAbove(0, 1), fromAbove()],
  });
  const { posterior, tried } = await given(task, { held: true }, { tried: 1, samples: 64 });
  expect([tried, posterior.events.held.probability]).toEqual([1, 1]);
  expectWithin([posterior.inputs['object.friction'].mean, posterior.events.held.prior], [0.4, 0.5], 0.03);
  await expect(given(task, { held: true })).rejects.toThrow(/options.tried: this is missing/);
  await expect(given(task, { held: true }, { best: 1 })).rejects.toThrow(/options.best/);
  await expect(given(task, { 'object.touches': true }, { tried: 1 })).rejects.toThrow(
    /does not measure object.gap/,
  );
});

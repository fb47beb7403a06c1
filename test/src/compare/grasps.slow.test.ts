import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { compare, grasp, hellinger } from '../../../src/index.ts';
import { expectWithin } from '../../support/scenes.ts';

const TASK = fileURLToPath(new URL('../../../examples/block-grasps.yaml', import.meta.url));
const alone = { threads: 1, backend: 'cpu' };

test("scores a task's grasps on their poses in the hand, and on success", async () => {
  const { methods, reference, refused, sampling } = await compare(TASK, { ...alone, samples: 128 });
  const truth = (await grasp(TASK, { ...alone, samples: 128, stepCheck: false })).grasps;
  const found = (await grasp(TASK, { ...alone, method: 'mixture' })).grasps;
  const { bodies, eventError } = methods.mixture;
  expect(Object.values(reference.events)).toEqual(truth.map(({ probability }) => probability));
  expectWithin(eventError, Math.abs(found[1].probability - truth[1].probability) / 2, 0.005);
  const floor = reference.floors['grasp 0'].position;
  const wanted = hellinger(found[0].inHand.position, truth[0].inHand.position, { floor });
  expectWithin(bodies['grasp 0'].hellinger.full, wanted, 0.01);
  expect(sampling.sobol.at(-1).hellinger.full).toBeLessThan(sampling.sobol[2].hellinger.full);
  expect(Object.keys(refused)).toEqual(['isotropic', 'linearized', 'analytic']);
});

test.each([
  [{ duration: 1 }, /options\.duration/],
  [{ methods: ['analytic'] }, /only mixture/],
])('refuses %j for a task', (options, message) => expect(compare(TASK, options)).rejects.toThrow(message));

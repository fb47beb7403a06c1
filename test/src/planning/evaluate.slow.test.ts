import { expect, test } from 'vitest';
import { TWO_LINKS } from '../../scene/robot/support.ts';
import { scratchFolder } from '../../scene/support.ts';
import { BACKENDS } from '../../support/backends.ts';
import { expectWithin } from '../../support/scenes.ts';
import { bodiesAt, PUSH, prepared, samplesOf } from './support.ts';

const push = await prepared(PUSH);
const FIXED_STEP = { stepCheck: false };
const { write } = scratchFolder();

test('the step is shorter where more samples would show its error, and a run at that step agrees', async () => {
  const changes = {
    timestep: 0.05,
    bodies: { box: { angularVelocity: [0, 9, 3], velocity: [0, 0, 0.5] } },
  };
  const [few, many] = await Promise.all(
    [2, 400].map((samples) => push.evaluate({ candidates: [{}], changes, samples })),
  );
  expect(many.step.halvings).toBeGreaterThan(few.step.halvings);
  const separate = await samplesOf(push, {
    changes,
    samples: 2,
    halvings: many.step.halvings,
    ...FIXED_STEP,
  });
  expect([0, 1].map((sample) => bodiesAt(many, sample))).toEqual(separate.map(({ bodies }) => bodies));
});

test.each(BACKENDS)('candidates with their own times agree between one thread and %s', async (backend) => {
  const options = {
    candidates: { 'pusher.keyframes[1].time': [0.2, 0.5, 0.3], duration: [0.4, 0.3, 0.4] },
    samples: 5,
    ...FIXED_STEP,
  };
  const other = await prepared(PUSH, { backend, threads: backend === 'cpu' ? 2 : undefined });
  const [alone, result] = [await push.evaluate(options), await other.evaluate(options)];
  expectWithin([...result.bodies.box.position], [...alone.bodies.box.position], backend === 'cpu' ? 0 : 2e-4);
});

test.each([
  ['follows keyframes', {}],
  ['has servos', { servo: { stiffness: 500 } }],
])('a robot that %s takes other waypoints and times', async (_, more) => {
  const sceneOf = (time, angle) => ({
    duration: 0.3,
    robots: [
      {
        name: 'arm',
        file: write('arm.urdf', TWO_LINKS),
        trajectory: [
          { time: 0, joints: [0, 0] },
          { time, joints: [angle, 0.2] },
        ],
        ...more,
      },
    ],
  });
  const scene = await prepared(sceneOf(0.4, 0.5));
  const joint = scene.parameters.find((name) => name.startsWith('arm.trajectory[1].'));
  const result = await scene.evaluate({
    candidates: { 'arm.trajectory[1].time': [0.4, 0.6], [joint]: [0.5, 0.4] },
    ...FIXED_STEP,
  });
  const [{ bodies }] = await samplesOf(await prepared(sceneOf(0.6, 0.4)), FIXED_STEP);
  const last = Object.keys(result.bodies).at(-1);
  expectWithin(bodiesAt(result, 1)[last].position, bodies[last].position, 1e-4);
  expect(bodiesAt(result, 0)[last].position).not.toEqual(bodiesAt(result, 1)[last].position);
});

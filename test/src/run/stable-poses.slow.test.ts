import { describe, expect, it } from 'vitest';
import { rotate } from '../../../engine/math/rotation.ts';
import { diagonal } from '../../../engine/math/vector.ts';
import { run } from '../../../src/index.ts';
import { box, cylinder, expectWithin, floor, sphere } from '../../support/scenes.ts';
import { dataPath, hasData } from '../../support/shared.ts';

const OPTIONS = { stablePoses: true, threads: 1, stepCheck: false };

const dropped = (part, duration = 2) => ({
  duration,
  bodies: [floor, { name: 'part', position: [0, 0, 0.06], orientation: { uniform: 'all' }, ...part }],
});

/** Without friction or momentum, and with the same inertia about every axis, a body descends its potential's gradient. */
const QUASI_STATIC = {
  mass: 1,
  inertia: diagonal([4e-4, 4e-4, 4e-4]),
  friction: 0,
  linearDamping: 150,
  angularDamping: 150,
};

function expectToCover({ interval }, truth) {
  expect(interval[0]).toBeLessThan(truth);
  expect(interval[1]).toBeGreaterThan(truth);
}

it('a box that settles slowly has the probabilities of the solid angles of its faces', async () => {
  const size = [0.02, 0.04, 0.06];
  const scene = dropped({ shape: box(...size), ...QUASI_STATIC }, 8);
  const { poses, moving } = (await run(scene, { ...OPTIONS, samples: 4096 })).stablePoses;
  expect([poses.length, moving]).toEqual([6, 0]);
  for (const pose of poses) {
    const axis = pose.down.findIndex((part) => Math.abs(part) > 0.999);
    const [c, a, b] = [0, 1, 2].map((k) => size[(axis + k) % 3]);
    expectWithin(pose.probability, Math.asin((a * b) / Math.hypot(a, c) / Math.hypot(b, c)) / Math.PI, 0.01);
    expectWithin([pose.height, ...rotate(pose.orientation, pose.down)], [c / 2, 0, 0, -1], 1e-4);
  }
});

it("a cylinder's side is one pose, with the share of its band of the sphere", async () => {
  const scene = dropped({ shape: cylinder(0.02, 0.03), ...QUASI_STATIC }, 8);
  const { poses } = (await run(scene, { ...OPTIONS, samples: 256 })).stablePoses;
  expect(poses).toHaveLength(3);
  expectToCover(poses[0], 0.6);
  expectToCover(poses[1], 0.2);
  expect(poses[0].spread).toBeGreaterThan(3);
  expect(poses[1].spread).toBeLessThan(0.05);
});

it('a die is fair, a ball that rolls has one pose, and a sample replays its pose', async () => {
  const scene = dropped({ shape: box(0.02), restitution: 0.3, angularVelocity: { sd: 10 } });
  const { poses } = (await run(scene, { ...OPTIONS, samples: 256 })).stablePoses;
  expect(poses).toHaveLength(6);
  expect(
    poses.filter(({ interval }) => interval[0] < 1 / 6 && interval[1] > 1 / 6).length,
  ).toBeGreaterThanOrEqual(5);
  const events = { again: { 'part.faceDown': poses[3].down } };
  expect(
    (await run(scene, { ...OPTIONS, first: poses[3].example, samples: 1, events })).events.again.probability,
  ).toBe(1);

  const ball = await run(dropped({ shape: sphere(0.02), velocity: [1, 0, 0] }), { ...OPTIONS, samples: 32 });
  expect(ball.stablePoses).toMatchObject({ moving: 0, poses: [{ probability: 1 }] });
});

it('says what is still moving, and refuses what it cannot do', async () => {
  const scene = dropped({ shape: box(0.02) }, 0.05);
  const { stablePoses, warnings } = await run(scene, { ...OPTIONS, samples: 8 });
  expect(stablePoses).toEqual({ body: 'part', poses: [], moving: 1 });
  expect(warnings.join()).toContain('100% of the samples of part were still moving');
  await expect(run(scene, { stablePoses: 'floor' })).rejects.toThrow('no free body "floor"');
  await expect(run(scene, { stablePoses: true, method: 'mixture' })).rejects.toThrow('stablePoses');
  await expect(run(scene, { stablePoses: true, shard: '1/2' })).rejects.toThrow('stablePoses');
  await expect(run({ ...scene, gravity: [0, 0, 0] }, { stablePoses: true })).rejects.toThrow('gravity');
});

describe.runIf(hasData())('a scan', () => {
  it('of a foam brick lies on its six faces, and most on the widest', async () => {
    const shape = { type: 'mesh', file: dataPath('meshes/ycb/foam_brick.obj') };
    const scene = dropped({ shape, position: [0, 0, 0.1] });
    const { poses } = (await run(scene, { ...OPTIONS, samples: 128 })).stablePoses;
    expect(poses).toHaveLength(6);
    expect(poses[0].height).toBeLessThan(0.8 * poses[5].height);
  });
});

it("the time step's error widens the intervals", async () => {
  const scene = dropped({ shape: box(0.02, 0.04, 0.06) }, 1);
  const [checked, unchecked] = await Promise.all(
    [true, false].map((stepCheck) => run(scene, { ...OPTIONS, samples: 64, halvings: 0, stepCheck })),
  );
  const [[own], [plain]] = [checked, unchecked].map(({ stablePoses }) => stablePoses.poses);
  expect(own.probability).toBe(plain.probability);
  expect(own.interval[0]).toBeLessThan(plain.interval[0]);
});

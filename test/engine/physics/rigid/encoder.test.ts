/** A world that is written over another must have the inputs that it has on a blank. */
import { expect, test } from 'vitest';
import { encodeRows } from '../../../../engine/kernel/binding.ts';
import { ORIGIN } from '../../../../engine/math/pose.ts';
import { fromRotationVector } from '../../../../engine/math/rotation.ts';
import { target } from '../../../../engine/physics/grasp/hand.ts';
import { originOf } from '../../../../engine/physics/rigid/codec.ts';
import { WorldEncoder } from '../../../../engine/physics/rigid/encoder.ts';
import { RigidPlan } from '../../../../engine/physics/rigid/plan.ts';
import { compileScene } from '../../../../scene/compile.ts';
import { attemptContents, graspExtension } from '../../../../src/grasp/codec.ts';
import { compileTask } from '../../../../src/grasp/compile.ts';
import { box } from '../../../support/scenes.ts';

const SCHEDULE = { duration: 1, timestep: 0.01, sleep: false };

/** Each variate is moved alone and moved back, so each change comes while all else stays. */
const uniformsOf = ({ variates }) =>
  variates.flatMap((_, moved) => [0.5, 0.8].map((u) => variates.map((_, i) => (i === moved ? u : 0.5))));

const encoderFor = async (topology, extensions = []) =>
  new WorldEncoder(topology, (await RigidPlan.of(topology)).layout(extensions));

const placed = (topology, world) => ({ world, origin: originOf(topology, world), contents: [] });

test('in a scene with keyframes and joints', async () => {
  const wide = { min: 0.1, max: 0.5 };
  const { model } = await compileScene({
    duration: 1,
    gravity: { mean: [0, 0, -9], sd: [0, 0, 1] },
    bodies: [
      {
        ...{ name: 'door', shape: box(0.1, 0.2, 0.3), mass: wide, friction: wide, linearDamping: wide },
        ...{ centerOfMass: { sd: [0.01, 0, 0] }, force: { sd: [1, 0, 0] }, orientation: { sd: 0.1 } },
      },
      {
        name: 'ball',
        shape: { type: 'sphere', radius: wide },
        position: { mean: [2, 0, 0], sd: [0.1, 0, 0] },
      },
      {
        name: 'pusher',
        shape: box(0.1, 0.1, 0.1),
        motion: { keyframes: [0, 1].map((time) => ({ time, position: { mean: [-2, time, 0], sd: 0.1 } })) },
      },
    ],
    joints: [
      { name: 'hinge', type: 'revolute', body: 'door', axis: [0, 0, 1], friction: wide, armature: wide },
    ],
  });
  const reused = await encoderFor(model);
  const seen = new Set();
  for (const uniforms of uniformsOf(model)) {
    const world = placed(model, model.world(model.draw(uniforms)));
    const words = [...reused.encode(world, SCHEDULE)];
    expect(words).toEqual([...(await encoderFor(model)).encode(world, SCHEDULE)]);
    seen.add(words.join());
  }
  expect(seen.size).toBe(1 + model.variates.length);
});

test.each(['panda', 'robotiq-2f85'])('in grasps by a %s', async (preset) => {
  const { setup, model } = await compileTask({
    object: { shape: box(0.04, 0.04, 0.04), mass: { min: 0.1, max: 1 } },
    gripper: { preset, force: { min: 20, max: 40 }, friction: { min: 0.5, max: 1 } },
    wrist: { force: { min: 50, max: 100 } },
    handError: { position: { sd: [0.001, 0, 0] } },
  });
  const layout = (await RigidPlan.of(setup.topology)).layout([graspExtension(setup)]);
  const reused = new WorldEncoder(setup.topology, layout);
  const grasps = [0.05, 0.07].map((opening) => ({
    ...{ position: [0, 0, 0.1], orientation: fromRotationVector([3, opening, 0]), opening },
  }));
  const seen = new Set();
  for (const grasp of grasps)
    for (const uniforms of uniformsOf(model)) {
      const attempt = model.attempt(model.draw(uniforms), grasp);
      const { world, origin } = placed(setup.topology, attempt.world);
      // A copy of the setup has remembered nothing.
      const [words, fresh] = [
        reused.encode({ world, origin, contents: attemptContents(setup, attempt, origin) }, SCHEDULE),
        new WorldEncoder(setup.topology, layout).encode(
          { world, origin, contents: attemptContents({ ...setup }, attempt, origin) },
          SCHEDULE,
        ),
      ].map((numbers) => numbers.join());
      expect(words).toBe(fresh);
      seen.add(words);
    }
  expect(seen.size).toBe(grasps.length * (1 + model.variates.length));
});

test('an array that only the world before had is cleared, and so is what an error left', async () => {
  const { model } = await compileScene({
    duration: 1,
    bodies: [{ name: 'block', shape: box(1, 1, 1), ...ORIGIN, mass: { min: 1, max: 2 } }],
  });
  const encoder = await encoderFor(model, [{ inputs: [[target, 1]] }]);
  const [light, heavy] = [0.1, 0.9].map((u) => placed(model, model.world(model.draw([u]))));
  const plain = [...encoder.encode(light, SCHEDULE)];
  const targeted = { ...light, contents: [encodeRows(target, [{ body: 7 }])] };
  expect(encoder.encode(targeted, SCHEDULE).at(-1)).toBe(7);
  expect([...encoder.encode(light, SCHEDULE)]).toEqual(plain);
  expect(() => encoder.encode({ ...heavy, contents: [[target, [1, 2]]] }, SCHEDULE)).toThrow(/not 2/);
  expect([...encoder.encode(light, SCHEDULE)]).toEqual(plain);
});

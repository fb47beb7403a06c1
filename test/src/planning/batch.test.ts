import { describe, expect, test } from 'vitest';
import { prepare } from '../../../src/index.ts';
import { BACKENDS_IN_TURN } from '../../support/backends.ts';
import { expectWithin, G, turn } from '../../support/scenes.ts';
import { bodiesAt, keyframesTo, PUSH, prepared, range, samplesOf } from './support.ts';

const WORLDS = 6;
const all = (observation) => range(WORLDS).map((world) => bodiesAt(observation, world));

describe.each(BACKENDS_IN_TURN)('a batch on the %s', async (backend) => {
  const push = await prepared(PUSH, { backend });
  const open = (options) => push.batch({ worlds: WORLDS, ...options });

  test('follows a run, however its steps are divided', async () => {
    const [whole, pieces] = [await open({ seed: 3 }), await open({ seed: 3 })];
    const rows = await samplesOf(push, { samples: WORLDS, seed: 3, every: 100, stepCheck: false });
    const bodiesAtTime = (time) => rows.filter((row) => row.time === time).map(({ bodies }) => bodies);
    expect(all(await whole.read())).toEqual(bodiesAtTime(0));
    for (const steps of [1, 2, 46, 50]) await pieces.step({ steps });
    const end = await whole.step({ steps: 100 });
    expect(all(await pieces.step())).toEqual(all(end));
    expect([...end.time]).toEqual(Array(WORLDS).fill(0.4));
    // Two shaders may round differently.
    if (backend === 'cpu') expect(all(end)).toEqual(bodiesAtTime(0.4));
    else
      expectWithin(
        [...end.bodies.box.position],
        bodiesAtTime(0.4).map(({ box }) => box.position),
        1e-4,
      );
  });

  test('gives a force its whole impulse, from the next step on', async () => {
    const batch = await open({ changes: { gravity: [0, 0, 0], bodies: { box: { position: [0, 0, 1] } } } });
    await batch.step({ steps: 5 });
    const forces = range(WORLDS).map((world) => 0.3 * world);
    const first = await batch.step({ controls: { 'box.force.y': forces } });
    expectWithin(
      all(first).map(({ box }) => box.velocity[1]),
      range(WORLDS).map((a) => a * 0.004),
      1e-7,
    );
    await batch.step({ steps: 24 });
    const end = await batch.step({ steps: 25, controls: { 'box.force': [0, 0, 0] } });
    expectWithin(
      all(end).map(({ box }) => box.velocity[1]),
      range(WORLDS).map((a) => a * 0.1),
      1e-5,
    );
    expectWithin(
      all(end).map(({ box }) => box.position[1]),
      range(WORLDS).map((a) => a * (0.1 ** 2 / 2 + 0.01)),
      1e-6,
    );
  });

  test('lifts and slides a resting box from the next step on, however often the force is written', async () => {
    const changes = {
      bodies: { box: { position: [0, 0, 0.02] }, pusher: { motion: keyframesTo(-0.07, 0) } },
    };
    const options = { worlds: 2, changes, inputs: { 'box.friction': 0.4, 'floor.friction': 0.4 } };
    const [once, often] = [await open(options), await open(options)];
    // Each leaves an acceleration of 1 m/s².
    const controls = { 'box.force.z': [0.3 * (G + 1), 0], 'box.force.x': [0, 0.3 * (0.4 * G + 1)] };
    for (const batch of [once, often]) await batch.step({ steps: 5 });
    const { bodies } = await once.step({ steps: 10, controls });
    expectWithin([...bodies.box.velocity], [0, 0, 0.04, 0.04, 0, 0], 1e-5);
    expectWithin([...bodies.box.position], [0, 0, 0.0208, 0.0008, 0, 0.02], 1e-6);
    for (const _ of range(10)) await often.step({ controls });
    expect((await often.read()).bodies.box.position).toEqual(bodies.box.position);
  });

  test('takes an array as it was at the call, and no rows for no worlds', async () => {
    const [batch, speed] = [await open({ worlds: 1 }), new Float32Array(1)];
    const calls = [1, 2].map((value) => batch.step({ controls: { 'pusher.velocity.z': speed.fill(value) } }));
    await batch.write({ worlds: [], states: { 'box.position': [] } });
    expect((await Promise.all(calls)).map(({ bodies }) => bodies.pusher.velocity[2])).toEqual([1, 2]);
  });

  test('drives a body at a velocity, into a box that has long been at rest, and feels the friction', async () => {
    const changes = { sleep: true, bodies: { box: { position: [0, 0, 0.02] }, pusher: { friction: 0 } } };
    const batch = await open({ changes, inputs: { 'box.friction': 0.4, 'floor.friction': 0.4 } });
    const rest = await batch.step({ steps: 100, controls: { 'pusher.velocity': [0, 0, 0] } });
    expectWithin([...rest.bodies.box.contactForce.subarray(0, 3)], [0, 0, 0.3 * G], 1e-3);
    await batch.step({ steps: 50, controls: { 'pusher.velocity.x': 0.1 } });
    const { bodies } = await batch.step({ steps: 25 });
    expectWithin(bodies.box.position[0], 0.02, 2e-4);
    expectWithin(bodies.pusher.contactForce[0], -0.4 * 0.3 * G, 0.01);
  });

  test('takes a body to a pose by the end of a call, and holds it there', async () => {
    const batch = await open({ changes: { bodies: { pusher: { centerOfMass: [0.005, 0, 0] } } } });
    const [position, orientation] = [[-0.1, 0.05, 0.1], turn(0, 0, 1)];
    const controls = {
      'pusher.position': position,
      'pusher.orientation': [orientation.w, 0, 0, orientation.z],
    };
    for (const { pusher } of [await batch.step({ steps: 10, controls }), await batch.step({ steps: 3 })].map(
      (end) => bodiesAt(end, 0),
    ))
      expectWithin([pusher.position, pusher.orientation.z], [position, orientation.z], 1e-6);
  });

  test('clones, restores and resets single worlds bit for bit, each with its own clock', async () => {
    const [batch, alone] = [await open(), await push.batch({ worlds: 1 })];
    const early = all(await batch.step({ steps: 30 }));
    const saved = await batch.save();
    const late = all(await batch.step({ steps: 30 }));
    expect(late[0]).not.toEqual(late[5]);

    await batch.restore({ saved });
    await batch.clone({ from: [5, 0, 0], worlds: [0, 5, 2] });
    await batch.reset({ worlds: [1, 4], samples: [1, 3] });
    const mixed = await batch.step({ steps: 30 });
    expect(all(mixed)).toEqual([late[5], early[1], late[0], late[3], early[3], late[0]]);
    expectWithin([...mixed.time], [0.24, 0.12, 0.24, 0.24, 0.12, 0.24], 1e-12);

    await alone.restore({ saved, from: 4 });
    expect(bodiesAt(await alone.read(), 0)).toEqual(early[4]);
    expect(bodiesAt(await alone.step({ steps: 30 }), 0)).toEqual(late[4]);
  });

  test('goes on from a written state, and leaves the rest as it was', async () => {
    const batch = await open();
    const before = all(await batch.step({ steps: 30 }));
    await batch.write({
      worlds: [2],
      states: { 'box.position': [1, 2, 3], 'box.velocity': [0.5, 0, 0], 'box.angularVelocity': [0, 0, 0] },
    });
    const written = all(await batch.read());
    expectWithin(written[2].box.position, [1, 2, 3], 1e-12);
    expect([written[3], written[2].pusher, written[2].box.orientation]).toEqual([
      before[3],
      before[2].pusher,
      before[2].box.orientation,
    ]);
    const { box, pusher } = bodiesAt(await batch.step({ steps: 25 }), 2);
    expectWithin(box.position, [1.05, 2, 3 - (G * 0.1 ** 2) / 2], 1e-5);
    expectWithin(pusher.position[0], -0.07 * (1 - 0.22 / 0.3), 1e-6);
  });

  test('reports a failed world until it is replaced', async () => {
    const batch = await open();
    const calm = all(await batch.step({ steps: 40 }));
    await batch.reset();
    await batch.write({ worlds: [1], controls: { 'box.torque.z': 1e9 } });
    const wild = await batch.step({ steps: 40 });
    expect([wild.failed, Array.from(wild.status, Boolean)]).toEqual([
      1,
      range(WORLDS).map((world) => world === 1),
    ]);
    expect(bodiesAt(wild, 0)).toEqual(calm[0]);
    await batch.clone({ from: 0, worlds: 1 });
    const again = await batch.step();
    expect([again.failed, bodiesAt(again, 1)]).toEqual([0, bodiesAt(again, 0)]);
  });

  test('has not moved after a call that was cancelled', async () => {
    const [batch, twin] = [await open(), await open()];
    await expect(batch.step({ steps: 1e6, signal: AbortSignal.timeout(20) })).rejects.toThrow(/abort/);
    expect(all(await batch.step({ steps: 30 }))).toEqual(all(await twin.step({ steps: 30 })));
  });

  test.each([
    ['step', { controls: { 'box.forse': [1, 0, 0] } }, /no such control. Write "box.force"/],
    ['step', { controls: { 'floor.velocity': [1, 0, 0] } }, /give it a keyframe/],
    [
      'step',
      {
        controls: {
          'box.force.x': 1,
          'box.torque': [
            [1, 0, 0],
            [0, 1, 0],
          ],
        },
      },
      /2 rows of 3 for 6 worlds/,
    ],
    ['step', { controls: { 'box.force.x': Infinity } }, /not a finite number/],
    ['step', { controls: { 'pusher.position.z': 0.1, 'pusher.velocity.x': 1 } }, /would undo the other/],
    ['step', { controls: { 'box.force.x': 1, 'box.force': [0, 0, 1] } }, /would undo the other/],
    ['step', { steps: 0.5 }, /options.steps/],
    [
      'write',
      { states: { 'box.orientation': [0, 0, 0, 0] }, controls: { 'box.force.x': 9 } },
      /quaternion is zero/,
    ],
    ['reset', { worlds: [6] }, /6 is not among the 6 worlds/],
    ['clone', { from: [0, 1] }, /2 indices for 6 worlds/],
    ['clone', { from: 0, worlds: [1, 1] }, /appears twice/],
    ['restore', { saved: { worlds: 6 } }, /not saved worlds/],
  ])('refuses to %s with %j, and is none the worse', async (method, options, message) => {
    const [batch, twin] = [await open(), await open()];
    await expect(batch[method](options)).rejects.toThrow(message);
    expect(all(await batch.step())).toEqual(all(await twin.step()));
  });

  test('takes calls in order, and ends with its scene', async () => {
    const scene = await prepare(PUSH, { backend: 'cpu', threads: 1 });
    const batch = await scene.batch({ worlds: 1 });
    const [, , { time }] = await Promise.all([
      batch.step({ steps: 9 }),
      batch.reset(),
      batch.step({ steps: 2 }),
    ]);
    expect([...time]).toEqual([0.008]);
    await expect((await open()).restore({ saved: await batch.save() })).rejects.toThrow(
      /another prepared scene/,
    );
    await scene.dispose();
    await expect(batch.step()).rejects.toThrow(/batch has been disposed of/);
  });
});

import { Worker } from 'node:worker_threads';
import { describe, expect, test, vi } from 'vitest';
import { cpuBackend } from '../../../engine/cpu/backend.ts';
import { BackendError } from '../../../engine/errors.ts';
import { steppingProgram } from '../../../engine/physics/rigid/stepping.ts';
import { SteppedWorlds, Stepper } from '../../../engine/simulation/stepper.ts';
import { compileScene } from '../../../scene/compile.ts';
import { bar, DOUBLE_PENDULUM, hinge } from '../../engine/physics/articulation/support.ts';
import { laid } from '../../engine/physics/granular/support.ts';
import { ROOT } from '../../support/programs.ts';
import { box, expectWithin, floor, sphere, turn } from '../../support/scenes.ts';
import { bodiesAt, measuresAt, PUSH, prepared, range, samplesOf } from './support.ts';

const WORLDS = 7;
const all = (observation) => range(WORLDS).map((world) => bodiesAt(observation, world));

describe('a heap, whose worlds differ in which bodies touch', async () => {
  const heap = {
    duration: 0.4,
    sleep: false,
    bodies: [
      floor,
      ...range(10).map((i) => ({
        name: `block${i}`,
        shape: box(0.04),
        position: { mean: [0.05 * (i % 2), 0, 0.04 + 0.075 * Math.floor(i / 2)], sd: [0.01, 0.01, 0] },
        orientation: { uniform: 'all' },
      })),
    ],
  };
  const scene = await prepared(heap);

  test('follows a run, and so does each clone among other lane-mates, on any number of threads', async () => {
    const separate = (await samplesOf(scene, { samples: WORLDS, stepCheck: false })).map(
      ({ bodies }) => bodies,
    );
    const batch = await (await prepared(heap, { threads: 2 })).batch({ worlds: WORLDS });
    let order = range(WORLDS);
    for (const round of range(10)) {
      await batch.step({ steps: 10 });
      const from = range(WORLDS).map((world) => (3 * world + round) % WORLDS);
      await batch.clone({ from });
      order = from.map((world) => order[world]);
    }
    expect(all(await batch.read())).toEqual(order.map((sample) => separate[sample]));
  });

  test('ends on the same bits when its buffers overflow on the way', async () => {
    const { model } = await compileScene(heap);
    const stepper = await Stepper.open(model, cpuBackend(1));
    const drawn = [0.2, 0.4, 0.5, 0.6, 0.8].map((level) =>
      stepper.start(
        model.world(model.draw(model.variates.map((_, i) => (level + 0.37 * i) % 1 || 0.5))),
        model.schedule,
      ),
    );
    const ends = [];
    for (const capacity of [
      { manifolds: 55, contactsPerManifold: 16 },
      { manifolds: 1, contactsPerManifold: 1 },
    ]) {
      const worlds = new SteppedWorlds(stepper, model.schedule, drawn, capacity);
      for (const steps of [30, 30, 40]) await worlds.step(steps);
      ends.push(drawn.map((_, world) => [worlds.outputsOf(world).halt, worlds.outputsOf(world).states()]));
      expect(worlds.save(0).packed.manifolds.size).toBeGreaterThan(4);
    }
    expect(ends[1]).toEqual(ends[0]);
  });
});

test('a worker that dies in a step leaves every world where it was', async () => {
  const scene = await prepared(PUSH, { threads: 2 });
  const [batch, twin] = [await scene.batch({ worlds: WORLDS }), await scene.batch({ worlds: WORLDS })];
  const before = await batch.step({ steps: 30 });
  const dying = vi.spyOn(Worker.prototype, 'postMessage').mockImplementationOnce(function (this: Worker) {
    void this.terminate();
  });
  await expect(batch.step({ steps: 30 })).rejects.toThrow(BackendError);
  dying.mockRestore();
  expect(await batch.read()).toEqual(before);
  expect(all(await batch.step({ steps: 30 }))).toEqual(all(await twin.step({ steps: 60 })));
});

test('every array that a group of lanes shares is one that moving a world takes care of', () => {
  const features = { contact: 'implicit', isSecondOrder: true, fields: ['box'], meshPairs: false };
  const { arrays } = steppingProgram({
    ...features,
    islands: true,
    pairList: true,
    joints: true,
    articulations: true,
  });
  expect(arrays.flatMap(({ name, space }) => (space === 'group' ? [name] : [])).sort()).toEqual([
    ...['liveServoCount', 'liveServos'],
    ...['manifoldIndices', 'manifoldPairs'],
    ...['nearCount', 'nearPairs', 'nearWorlds'],
    ...['touchingCount', 'touchingPairs'],
  ]);
});

const NO_GRAVITY = { duration: 0.4, gravity: [0, 0, 0] };
const wheel = (more) => ({
  ...NO_GRAVITY,
  bodies: [{ name: 'wheel', shape: sphere(0.1), mass: 2.5 }],
  joints: [hinge('axle', undefined, 'wheel', [0, 0, 0], more)],
});

describe('joints', () => {
  test.each([
    ['axle.servo.force', { servo: { force: 0 } }],
    ['axle.motor.torque', { motor: { torque: 0 } }],
    ['axle.motor.torque', { motor: { torque: 0 }, armature: 0 }],
  ])('take a torque as %s of %j', async (name, more) => {
    const batch = await (await prepared(wheel(more))).batch({ worlds: 2 });
    await batch.step({ steps: 5 });
    const { measures } = await batch.step({ steps: 50, controls: { [name]: [0.01, -0.02] } });
    // The wheel's inertia is 0.01 kg m².
    expectWithin([...measures['axle.rate']], [0.2, -0.4], 1e-5);
  });

  test('break their dry friction from the next step on', async () => {
    const batch = await (await prepared(wheel({ servo: { force: 0 }, friction: 0.1 }))).batch({ worlds: 2 });
    await batch.step({ steps: 5 });
    const { measures } = await batch.step({ steps: 10, controls: { 'axle.servo.force': [0.11, 0.09] } });
    expectWithin([...measures['axle.rate']], [0.04, 0], 1e-5);
    expectWithin([...measures['axle.travel']], [0.0008, 0], 1e-6);
  });

  test.each([{}, { armature: 0 }])('leave a stop from the next step on, with %j', async (more) => {
    const [resting] = wheel({ limits: { lower: 0, upper: 1 }, ...more }).joints;
    const batch = await (await prepared({ ...wheel(), joints: [resting] })).batch({ worlds: 1 });
    await batch.step({ steps: 5, controls: { 'wheel.torque.y': -1 } });
    const { measures } = await batch.step({ steps: 10, controls: { 'wheel.torque.y': 0.01 } });
    expectWithin(measures['axle.rate'][0], 0.04, 1e-4);
  });

  test.each([{}, { armature: 0 }])(
    'swing as in a run while a control changes in every step, with %j',
    async (more) => {
      const joints = DOUBLE_PENDULUM.joints.map((joint) => ({ ...joint, ...more }));
      const scene = await prepared({ ...DOUBLE_PENDULUM, duration: 0.4, joints });
      const [batch, [separate]] = [
        await scene.batch({ worlds: 1 }),
        await samplesOf(scene, { stepCheck: false }),
      ];
      for (const step of range(100)) await batch.step({ controls: { 'lower.torque.y': 1e-9 * step } });
      expectWithin(bodiesAt(await batch.read(), 0).lower.position, separate.bodies.lower.position, 2e-4);
    },
  );

  test.each([{}, { armature: 0 }])("take a motor's speed, with %j", async (more) => {
    const batch = await (await prepared(wheel({ motor: { speed: 1 }, ...more }))).batch({ worlds: 2 });
    await batch.step({ steps: 25 });
    const { measures } = await batch.step({ steps: 25, controls: { 'axle.motor.speed': [3, -2] } });
    expectWithin([...measures['axle.travel']], [0.4, -0.1], 1e-3);
  });

  test('hold a very stiff servo still while its target and its load change in every step', async () => {
    const batch = await (await prepared(wheel({ servo: { stiffness: 1e8, damping: 0 } }))).batch({
      worlds: 1,
    });
    for (const step of range(200))
      await batch.step({
        controls: { 'axle.servo.position': 1e-6 * (step % 2), 'wheel.torque.y': step % 3 },
      });
    expectWithin((await batch.read()).measures['axle.travel'][0], 0, 1e-5);
  });

  const targets = (time) => [
    { time: 0, position: 0 },
    { time, position: 1 },
  ];
  const servo = { stiffness: 100, damping: 2, targets: targets(0.2) };

  test("follow a servo's schedule until they are given a target, and their own times in an evaluation", async () => {
    const scene = await prepared(wheel({ servo }));
    const batch = await scene.batch({ worlds: 2 });
    await batch.write({ worlds: [1], controls: { 'axle.servo.position': -0.5 } });
    const end = await batch.step({ steps: 100 });
    const [separate] = await samplesOf(scene, { stepCheck: false });
    expect(measuresAt(end, 0)).toEqual(separate.measures);
    expectWithin(end.measures['axle.travel'][1], -0.5, 1e-3);

    const times = [0.1, 0.8, 0.45];
    const { measures } = await scene.evaluate({
      candidates: { 'axle.servo.targets[1].time': times },
      stepCheck: false,
    });
    // The damper makes the wheel lag by 0.02 s.
    expectWithin([...measures['axle.travel']], [1, 0.38 / 0.8, 0.38 / 0.45], 2e-3);
  });

  test("take a model file's controls", async () => {
    const batch = await (await prepared(`${ROOT}/examples/sweep.xml`, { duration: 1 })).batch({ worlds: 1 });
    const [name] = Object.keys(batch.controls).filter((key) => key.endsWith('.control'));
    const saved = await batch.save();
    const controlled = await batch.step({ steps: 50, controls: { [name]: 0.1 } });
    await batch.restore({ saved });
    expect(
      await batch.step({ steps: 50, controls: { [name.replace(/control$/, 'position')]: 0.1 } }),
    ).toEqual(controlled);
    await batch.reset();
    expect((await batch.step({ steps: 50 })).measures).not.toEqual(controlled.measures);
  });

  const { bodies, joints } = DOUBLE_PENDULUM;
  const articulated = joints.map((joint) => ({ ...joint, armature: 0 }));

  test.each([
    ['on the world', articulated, ['shoulder', 'elbow'], []],
    ['floating', articulated.slice(1), ['elbow'], ['upper']],
  ])(
    'of an articulation %s go on from a state that is written as it was read',
    async (_, joints, names, roots) => {
      const spinning = [
        { ...bodies[0], angularVelocity: [1, 3, 2], orientation: turn(0.3, 0, 0) },
        bodies[1],
      ];
      const batch = await (await prepared({ duration: 1, bodies: spinning, joints })).batch({ worlds: 2 });
      await batch.step({ steps: 50 });
      await batch.reset({ worlds: 1 });
      const read = await batch.read();
      const states = Object.fromEntries([
        ...names.flatMap((name) =>
          [`${name}.travel`, `${name}.rate`].map((key) => [key, read.measures[key][0]]),
        ),
        ...roots.flatMap((name) =>
          Object.entries(bodiesAt(read, 0)[name]).map(([key, value]) => [
            `${name}.${key}`,
            Object.values(value),
          ]),
        ),
      ]);
      await batch.write({ worlds: 1, states });
      for (const now of [await batch.read(), await batch.step({ steps: 25 })]) {
        const [original, copy] = [0, 1].map((world) => bodiesAt(now, world).lower);
        expectWithin(copy.position, original.position, 2e-4);
        expectWithin(copy.velocity, original.velocity, 3e-3);
      }
    },
  );

  test('in maximal coordinates follow a run, and say how their state could be written', async () => {
    const scene = await prepared({ duration: 0.4, ...DOUBLE_PENDULUM });
    const batch = await scene.batch({ worlds: 1 });
    const [separate] = await samplesOf(scene, { stepCheck: false });
    await batch.step({ steps: 33 });
    const end = await batch.step({ steps: 67 });
    expect([bodiesAt(end, 0), measuresAt(end, 0)]).toEqual([separate.bodies, separate.measures]);
    await expect(batch.write({ states: { 'elbow.travel': 1 } })).rejects.toThrow(/armature: 0/);
  });
});

test('a crushed body fails at the same step, however the steps are divided', async () => {
  const press = {
    name: 'press',
    shape: box(0.3, 0.3, 0.02),
    motion: { keyframes: [{ time: 0, position: [0, 0, 0.06] }] },
  };
  const scene = await prepared({
    duration: 1,
    bodies: [floor, bar('block', [0.04, 0.04, 0.04], [0, 0, 0.02]), press],
  });
  const [whole, pieces] = [await scene.batch({ worlds: 2 }), await scene.batch({ worlds: 2 })];
  const controls = { 'press.velocity.z': [-0.2, 0] };
  const end = await whole.step({ steps: 40, controls });
  for (const _ of range(40)) await pieces.step({ controls });
  const { status, time } = await pieces.read();
  expect([end.status, end.time, end.failed]).toEqual([status, time, 1]);
  expect(end.time[0]).toBeLessThan(end.time[1]);
});

describe('what only a monitor can follow', () => {
  const candidates = { 'pusher.keyframes[1].position.x': [-0.1, -0.065] };
  const still = { ...PUSH, bodies: PUSH.bodies.with(1, { ...PUSH.bodies[1], position: [0, 0, 0.02] }) };

  test('has a cost', async () => {
    const scene = await prepared(still);
    const meanOf = async (cost) => [
      ...(await scene.evaluate({ candidates, cost, samples: 2, stepCheck: false })).mean,
    ];
    expectWithin(await meanOf({ 'pusher.gap.box': { power: 1 } }), [0.04, 0.005], 1e-5);
    expectWithin(
      await meanOf({ always: { 'pusher.gap.box': { above: 0.02, power: 1 } } }),
      [0.01, 0.015],
      1e-5,
    );
    expectWithin(
      await meanOf({ ever: { 'pusher.position.x': { below: -0.09, power: 1 } } }),
      [0, 0.02],
      1e-5,
    );
  });

  test('is among the measures of a batch', async () => {
    const events = { near: { 'pusher.gap.box': { below: 0.01 }, always: { 'box.speed': { below: 1 } } } };
    const scene = await prepared({ ...PUSH, events });
    const [separate] = await samplesOf(scene, { samples: 1, stepCheck: false });
    const batch = await scene.batch({ worlds: 1 });
    await batch.step({ steps: 40 });
    expect(measuresAt(await batch.step({ steps: 60 }), 0)).toEqual(separate.measures);
    expect(separate.measures['box.speed.max']).toBeGreaterThan(0.2);
  });
});

test('a batch under impulse contact follows a run', async () => {
  const scene = await prepared({ ...PUSH, contact: 'impulse' });
  const separate = await samplesOf(scene, { samples: WORLDS });
  const end = await (await scene.batch({ worlds: WORLDS })).step({ steps: 100 });
  expect(all(end)).toEqual(separate.map(({ bodies }) => bodies));
  expect(end.bodies.box.contactForce).toBeUndefined();
});

test('grains can be evaluated, and not stepped', async () => {
  const scene = await prepared({ duration: 0.02, bodies: [floor], particles: [laid([[0, 0, 1, 0.005]])] });
  await expect(scene.batch({ worlds: 1 })).rejects.toThrow(/particles: a batch can step only rigid bodies/);
  const { measures } = await scene.evaluate({ candidates: { 'gravity.z': [-10, -20] } });
  const [heights] = Object.entries(measures).flatMap(([name, values]) =>
    name.endsWith('center.z') ? [values] : [],
  );
  expectWithin((1 - heights[1]) / (1 - heights[0]), 2, 0.01);
});

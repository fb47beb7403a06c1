import { describe, expect, it } from 'vitest';
import { normalCdf } from '../../engine/math/normal.ts';
import { compileScene } from '../../scene/compile.ts';
import { prepare, run } from '../../src/index.ts';
import {
  box,
  capsule,
  cup,
  cylinder,
  expectWithin,
  floor,
  G,
  meshBox,
  rowsOf,
  sphere,
  turn,
} from '../support/scenes.ts';

const ONE_THREAD = { backend: 'cpu', threads: 1, stepCheck: false };
const ANY = { above: -1e9 };

/** The values behind the conditions of one rollout, by name. */
async function valuesOf(scene, conditions, options = {}) {
  const described = { ...scene, events: { event: conditions } };
  const [{ model }, [row]] = [await compileScene(described), await rowsOf(described, options)];
  const state = Object.values(row.bodies).flatMap((body) => Object.values(body).flatMap(Object.values));
  const measures = Object.values(row.measures ?? {});
  return Object.fromEntries(
    model.events[0].conditions.map(({ name, read }) => [name, read(state, measures)]),
  );
}

const boundsOn = (names) => Object.fromEntries(names.map((name) => [name, ANY]));

describe('quantities', () => {
  const tray = {
    name: 'tray',
    shape: box(0.2, 0.2, 0.02),
    position: [1, 2, 0],
    orientation: turn(0, 0, Math.PI / 2),
  };
  const mug = { name: 'mug', shape: box(0.1), position: [1, 2.5, 0.3], orientation: turn(0.3, 0, 0) };
  const flying = {
    duration: 0,
    gravity: [0, 0, 0],
    bodies: [
      { ...tray, centerOfMass: [0.05, 0, 0], angularVelocity: [0, 0, 2] },
      { ...mug, centerOfMass: [0, 0, 0], velocity: [0, 1, 0] },
    ],
  };
  const expected = {
    'mug.in.tray.position.x': 0.5,
    'mug.in.tray.position.y': 0,
    'mug.in.tray.tilt': 0.3,
    'mug.angle': 0.3,
    'mug.in.tray.orientation.w': Math.cos(0.15) * Math.SQRT1_2,
    'mug.in.tray.orientation.z': -Math.cos(0.15) * Math.SQRT1_2,
    'mug.in.tray.angularVelocity.z': -2,
    'mug.in.tray.velocity.x': 1,
    'mug.in.tray.velocity.y': -2 * 0.45,
    'tray.centerOfMass.y': 2.05,
    'tray.in.mug.centerOfMass.x': 0,
    'mug.distance.tray': Math.hypot(0.5, 0.3),
    'mug.centerDistance.tray': Math.hypot(0.45, 0.3),
    'mug.position.y': 2.5,
    'mug.speed': 1,
  };

  it('have their closed forms, from the end state and from a monitor alike', async () => {
    const conditions = boundsOn(Object.keys(expected));
    const values = await valuesOf(flying, { ...conditions, always: conditions });
    for (const [name, value] of Object.entries(expected))
      expectWithin([values[name], values[`always ${name}`]], [value, value], 2e-6);
  });

  it('give the gap between the surfaces of any two shapes', async () => {
    const fixed = (name, shape, position, orientation) => ({
      name,
      shape,
      position,
      orientation,
      motion: 'fixed',
    });
    const [onEdge, lying] = [turn(Math.PI / 4, 0, 0), turn(0, Math.PI / 2, 0)];
    const bodies = [
      floor,
      fixed('ridge', box(0.4, 0.1, 0.1), [0, 0, 1], onEdge),
      fixed('across', meshBox(0.1, 0.4, 0.1), [0.031, 0.02, 1.2], turn(0, Math.PI / 4, 0)),
      fixed('can', cylinder(0.03, 0.1), [2, 0, 0.5], turn(0.3, 0.4, 0)),
      fixed('pipe', cylinder(0.03, 0.4), [3, 0, 1], lying),
      fixed('post', cylinder(0.02, 0.4), [3.013, 0.1, 1.02]),
      fixed('rod', capsule(0.01, 0.3), [3.05, -0.2, 1.03]),
      fixed('cup', cup(0.05, 0.1, 0.005), [4, 0, 0.2]),
      fixed('pea', sphere(0.01), [4, 0, 0.23]),
    ];
    const gaps = {
      'ridge.gap.across': 0.2 - 0.1 * Math.SQRT2,
      'floor.gap.can': 0.5 - 0.05 * Math.cos(0.5) - 0.03 * Math.sin(0.5),
      'pipe.gap.post': 0.05,
      'rod.gap.pipe': 0.16,
      'cup.gap.floor': 0.2,
      'pea.gap.cup': 0.015,
      'pea.gap': 0.015,
    };
    const values = await valuesOf({ duration: 0, bodies }, boundsOn(Object.keys(gaps)));
    for (const [name, gap] of Object.entries(gaps)) expect(values[name], name).toBeCloseTo(gap, 5);
  });
});

describe('conditions over time', () => {
  const ball = { name: 'ball', shape: sphere(0.02), mass: 0.1, position: [0, 0, 0.12] };

  it('see every step of a flight: its apex, its speed, and its nearest pass', async () => {
    const post = { name: 'post', shape: sphere(0.01), position: [0, 0, 0.4], motion: 'fixed' };
    const apex = 0.12 + 4 / (2 * G);
    const values = await valuesOf(
      { duration: 0.4, bodies: [{ ...ball, velocity: [0, 0, 2] }, post] },
      { always: { 'ball.position.z': { below: 1 }, 'ball.velocity.z': ANY, 'ball.gap.post': ANY } },
    );
    expectWithin(Object.values(values), [apex, 2 - 0.4 * G, 0.37 - apex], 3e-5);
  });

  it('see a bounce that is over within a step, and the weight of a body that sleeps', async () => {
    const events = {
      bounced: { ever: { 'ball.touches.floor': true }, 'ball.touches': false },
      untouched: { never: { 'ball.touches.floor': true } },
      together: { ever: { 'ball.position.z': { above: 0.1 }, 'ball.speed': { above: 1 } } },
      apart: { ever: [{ 'ball.position.z': { above: 0.1 } }, { 'ball.speed': { above: 1 } }] },
      resting: {
        'brick.atRest': true,
        'brick.faceDown': '-y',
        'brick.touches.floor': true,
        'ball.atRest': false,
      },
      upright: { 'brick.faceDown': [0, 0, -1] },
    };
    const brick = {
      name: 'brick',
      shape: box(0.1),
      mass: 2,
      position: [1, 0, 0.05],
      orientation: turn(Math.PI / 2, 0, 0),
    };
    const scene = { duration: 0.5, bodies: [floor, { ...ball, restitution: 0.9 }, brick], events };
    const outcome = await run(scene, {
      ...ONE_THREAD,
      events: { weighs: { 'brick.contactForce.floor': ANY } },
    });
    expect(Object.values(outcome.events).map(({ probability }) => probability)).toEqual([
      1, 0, 0, 1, 1, 0, 1,
    ]);
    expectWithin(outcome.measures['brick.contactForce.floor'].mean, 2 * G, 0.02);
  });

  it.each([
    ['the world', []],
    ['its island', [{ name: 'stone', shape: sphere(0.02), position: [1, 0, 9] }]],
  ])('give the weight of a body although %s sleeps before the average has risen', async (_, others) => {
    const brick = { name: 'brick', shape: box(0.1), mass: 2, position: [0, 0, 0.05] };
    const scene = { duration: 0.5, timestep: 0.001, bodies: [floor, brick, ...others] };
    const weighs = { 'brick.contactForce.floor': { above: 0 } };
    const values = await valuesOf(scene, { ...weighs, ever: weighs });
    expectWithin(Object.values(values), [2 * G, 2 * G], 0.02);
  });

  it('warn of an angle that looks like degrees', async () => {
    const warningsFor = async (below) =>
      (await compileScene({ duration: 1, bodies: [ball], events: { level: { 'ball.tilt': { below } } } }))
        .model.warnings;
    expect(await warningsFor(5)).toEqual([expect.stringContaining('Write 5 deg')]);
    expect(await warningsFor('5 deg')).toEqual([]);
  });

  it('have the probability of their closed form, by sampling and by mixture, on a prepared scene', async () => {
    const scene = { duration: 0.5, bodies: [{ ...ball, velocity: { mean: [0, 0, 2], sd: [0, 0, 0.2] } }] };
    const events = { cleared: { ever: { 'ball.position.z': { above: 0.12 + 2.1 ** 2 / (2 * G) } } } };
    await using thrown = await prepare(scene, { backend: 'cpu', threads: 1 });
    for (const method of ['sample', 'mixture']) {
      const { interval } = (await thrown.run({ method, events })).events.cleared;
      expect(interval[0]).toBeLessThan(normalCdf(-0.5));
      expect(interval[1]).toBeGreaterThan(normalCdf(-0.5));
      expect(interval[1] - interval[0]).toBeLessThan(0.15);
    }
    expect((await thrown.run({ samples: 4 })).measures).toBeUndefined();
    await expect(thrown.run({ method: 'linearized', events })).rejects.toThrow(
      'cannot tell ball.position.z.max',
    );
  });
});

it.each([
  [{ 'ball.gap.flor': ANY }, 'Write "ball.gap.floor"'],
  [{ 'ball.touches.floor': ANY }, 'Use true or false'],
  [{ 'ball.speed': true }, 'Give above, below or both'],
  [{ 'ball.gap.floor': { below: 0 } }, 'a gap is never below 0'],
  [{ 'ball.faceDown': [0, 0, 0] }, 'this has no direction'],
  [{ 'ball.faceDown': true }, 'this names no face'],
  [{ ever: {} }, 'events.bad.ever: this has no condition'],
  [{ always: [] }, 'this has no condition'],
  [{ ever: { always: ANY } }, 'cannot be within'],
  [{ ever: { 'ball.speed': { abov: 1 } } }, 'Write "above"'],
])('%j is refused', async (bad, message) => {
  const bodies = [floor, { name: 'ball', shape: sphere(0.02) }];
  await expect(compileScene({ duration: 1, bodies, events: { bad } })).rejects.toThrow(message);
});

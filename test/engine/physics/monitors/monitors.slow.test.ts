/** Monitors against the same rollouts recorded at every step. */
import { expect, it } from 'vitest';
import { openDocument } from '../../../../scene/document.ts';
import { run } from '../../../../src/index.ts';
import { BACKENDS } from '../../../support/backends.ts';
import { box, cup, expectWithin, floor, rowsOf, sphere, turn } from '../../../support/scenes.ts';
import { BOX, poured } from '../granular/support.ts';

/** The least and the greatest of some quantities, as monitors give them, must be those of all the recorded steps. */
async function expectExtremes(scene, readers, tolerance, options = {}) {
  const bounds = Object.fromEntries(Object.keys(readers).map((name) => [name, { above: -1e9, below: 1e9 }]));
  const events = { watched: { ...bounds, always: bounds } };
  const rows = await rowsOf({ ...scene, events }, { every: 1, ...options });
  const [{ measures }] = await rowsOf({ ...scene, events }, options);
  for (const [name, read = (row) => row.measures[name]] of Object.entries(readers)) {
    const values = rows.map(read);
    const extremes = [Math.min(...values), Math.max(...values)];
    expect(extremes[1] - extremes[0], name).toBeGreaterThan(10 * tolerance);
    expectWithin([measures[`${name}.min`], measures[`${name}.max`]], extremes, tolerance);
  }
  return rows;
}

it('the gap between tumbling meshes is followed, though many steps skip the search', async () => {
  const mug = {
    name: 'mug',
    shape: cup(0.04, 0.08, 0.005),
    position: [-0.3, 0.16, 0],
    velocity: [1, 0, 0],
    angularVelocity: [3, 9, 1],
  };
  const brick = { name: 'brick', shape: box(0.05, 0.1, 0.02), angularVelocity: [0, 2, 7] };
  await expectExtremes(
    { duration: 0.6, gravity: [0, 0, 0], bodies: [mug, brick] },
    { 'mug.gap.brick': undefined },
    1e-5,
  );
});

// Nothing here can collide, which spares a software adapter minutes of compiling.
it.each(BACKENDS)('on the %s, a ball passes the edge of a box', async (backend) => {
  const keyframes = [-0.2, 0.2].map((x, time) => ({ time, position: [x, 0.1, 0] }));
  const bodies = [
    { name: 'ball', shape: sphere(0.02), motion: { keyframes } },
    { name: 'post', shape: box(0.05), orientation: turn(0, 0, Math.PI / 4), motion: 'fixed' },
  ];
  const events = { clear: { always: { 'ball.gap.post': { above: 0 }, 'ball.distance.post': { above: 0 } } } };
  const [{ measures }] = await rowsOf({ duration: 1, bodies, events }, { backend });
  expectWithin(Object.values(measures), [0.08 - 0.025 * Math.SQRT2, 0.1], 1e-6);
});

const heightOf = (name) => ({ [`${name}.position.z`]: ({ bodies }) => bodies[name].position[2] });

it("joints' travel is followed, articulated or not", async () => {
  const { data: sweep } = await openDocument('examples/sweep.yaml', 'scene');
  const model = { ...sweep.model, file: 'examples/sweep.xml' };
  await expectExtremes({ ...sweep, model, duration: 0.5 }, { 'shoulder.travel': undefined }, 1e-5);
  const pendulum = {
    duration: 1,
    bodies: [{ name: 'bob', shape: sphere(0.02), position: [0.2, 0, 0] }],
    joints: [{ name: 'pivot', type: 'revolute', body: 'bob', anchor: [0, 0, 0], axis: [0, 1, 0] }],
  };
  await expectExtremes(pendulum, { 'pivot.travel': undefined, ...heightOf('bob') }, 1e-5);
  await expect(
    run({ ...pendulum, events: { bad: { ever: { 'pivot.load': { above: 1 } } } } }),
  ).rejects.toThrow('only at recorded times');
});

it('bodies among grains are followed', async () => {
  const ball = { name: 'ball', shape: sphere(0.01), position: [0, 0, 0.1], velocity: [0, 0, 0.5] };
  await expectExtremes(
    { duration: 0.2, bodies: [...BOX, ball], particles: [poured({ count: 20 })] },
    heightOf('ball'),
    1e-6,
  );
});

it.each(['implicit', 'impulse', 'penalty'])(
  'under %s contact, a bounce is a touch, and watching changes no sample',
  async (contact) => {
    const ball = { name: 'ball', shape: sphere(0.02), position: [0, 0, 0.1], restitution: 0.9 };
    const scene = { duration: 0.2, contact, bodies: [floor, ball] };
    const events = { touched: { ever: { 'ball.touches.floor': true }, 'ball.touches.floor': false } };
    const [watched, plain] = [
      await run(scene, { events, stepCheck: false }),
      await run(scene, { stepCheck: false }),
    ];
    expect([watched.events.touched.probability, watched.bodies]).toEqual([1, plain.bodies]);
  },
);

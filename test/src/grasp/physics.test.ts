import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { normalCdf } from '../../../engine/math/normal.ts';
import { composePoses } from '../../../engine/math/pose.ts';
import { compose, rotationBetween, toRotationVector } from '../../../engine/math/rotation.ts';
import { add, distance, norm } from '../../../engine/math/vector.ts';
import { grasp, prepareGrasp } from '../../../src/index.ts';
import { BACKENDS_IN_TURN } from '../../support/backends.ts';
import { box, capsule, cup, expectWithin, floor, G, meshBox, sphere, turn } from '../../support/scenes.ts';
import { dataPath, hasData } from '../../support/shared.ts';
import { block, fromAbove, holding, ONE_THREAD, outcomeOf, replayOf, taskOf } from './support.ts';

const N = 30;

/** How far the object moves and turns in the hand, from the end of closing to the end. */
function slipOf({ trajectory }, from = trajectory.findLast(({ phase }) => phase === 'close')) {
  const to = trajectory.at(-1);
  const offset = ({ hand, bodies }) => bodies.object.position.map((x, i) => x - hand.position[i]);
  return {
    metres: distance(offset(from), offset(to)),
    radians: norm(rotationBetween(from.bodies.object.orientation, to.bodies.object.orientation)),
  };
}

/** A quarter of a second in, when the jolt of closing is over. */
const spinIn = ({ trajectory }) =>
  norm(trajectory.find(({ time }) => time >= 0.25).bodies.object.angularVelocity);

/** The hand starts at the grasp with no table, and holds still under a steady load. */
const steady = (object, acceleration, seconds = 1, more = {}) =>
  taskOf({
    object,
    surroundings: [],
    gravity: [0, 0, -acceleration],
    gripper: { stroke: 0.0401, ...more },
    protocol: { approach: 0, waypoints: [{ time: seconds }] },
  });

describe.each(BACKENDS_IN_TURN)('a pinched block, on the %s', (backend) => {
  const load = G + 3;
  let prepared = {};
  beforeAll(async () => {
    prepared = await prepareGrasp(steady(block(), load, 0.6), { backend, threads: 1 });
  });
  afterAll(() => prepared.dispose());
  const limit = (2 * 0.5 * N) / load;

  test('slips when, and only when, 2μN < m(g + a), and then at the rate that is left', async () => {
    const replayed = (mass) =>
      prepared.run({ replay: { grasp: 0, sample: 0 }, earlyStop: false, changes: { object: { mass } } });
    const speedAt = ({ trajectory }, time) =>
      -trajectory.find((frame) => frame.time >= time).bodies.object.velocity[2];
    const [light, heavy] = [await replayed(0.9 * limit), await replayed(1.005 * limit)];
    expect(speedAt(light, 0.5)).toBeLessThan(1e-5);
    expectWithin((speedAt(heavy, 0.3) - speedAt(heavy, 0.1)) / 0.2, load * (1 - 1 / 1.005), 0.003);
  });

  test('has forces on its two faces that squeeze it, and bear its weight', async () => {
    const mass = limit / 2;
    const { trajectory } = await prepared.run({
      ...{ replay: { grasp: 0, sample: 0 }, earlyStop: false },
      changes: { object: { mass } },
    });
    const { forces, bodies } = trajectory.at(-1);
    expect(forces.map(({ link }) => link).sort()).toEqual(['left finger', 'right finger']);
    expectWithin(forces.map(({ force }) => force).reduce(add), [0, 0, mass * load], 0.01 * mass * load);
    for (const { point, normal, force } of forces) {
      const side = Math.sign(point[0]);
      expectWithin(point[0] - bodies.object.position[0], 0.02 * side, 1e-4);
      expectWithin(normal, [-side, 0, 0], 1e-3);
      expectWithin(force[0], -side * N, 0.01 * N);
    }
  });

  test('holds with the probability Φ of the margin in friction', async () => {
    const changes = { object: { mass: limit, friction: { mean: 0.56, sd: 0.08 } } };
    const [{ probability }] = (await prepared.run({ samples: 256, changes })).grasps;
    expectWithin(probability, normalCdf(0.06 / 0.08), 0.02);
  });

  test('gives a sample the same outcome alone, in any batch, and with other grasps', async () => {
    const changes = { handError: { position: { sd: [0, 0.02, 0] } }, object: { mass: 1 } };
    const grasps = [fromAbove(0, 0.01), fromAbove(), fromAbove(0, 0, 0.01)];
    const [alone] = (await prepared.run({ samples: 13, changes, grasps: [grasps[1]] })).grasps;
    const among = (await prepared.run({ samples: 13, changes, grasps })).grasps[1];
    expect({ ...among, rank: 1 }).toEqual(alone);
    expect(Object.keys(alone.examples).length).toBeGreaterThan(1);
    for (const [outcome, sample] of Object.entries(alone.examples))
      expect(
        (await prepared.run({ grasps, changes, replay: { grasp: 1, sample }, every: 500 })).outcome,
      ).toBe(outcome);
  });
});

describe('thresholds', () => {
  const peak = ((10 / Math.sqrt(3)) * 0.1) / 0.8 ** 2;
  const swing = 0.05 * (4 * Math.PI) ** 2;

  test.each([
    ['lift', G + peak, box(0.04, 0.05, 0.05)],
    ['lift', G + peak, meshBox(0.04, 0.05, 0.05)],
    ['tug', G, box(0.04, 0.05, 0.05)],
  ])('under %s a block slips from the mass that the largest load gives', async (protocol, load, shape) => {
    const slip = async (share) =>
      slipOf(await replayOf(taskOf({ protocol, object: block({ shape, mass: (share * N) / load }) }))).metres;
    expect(await slip(0.98)).toBeLessThan(3e-5);
    expect(await slip(1.04)).toBeGreaterThan(3e-4);
  });

  test('under shake too', async () => {
    const slip = async (share) => {
      const { trajectory } = await replayOf(
        taskOf({ protocol: 'shake', object: block({ mass: (share * N) / swing }) }),
      );
      const swinging = trajectory.filter(({ phase }) => phase === 'test').slice(0, 45);
      const heights = swinging.map(({ hand, bodies }) => bodies.object.position[2] - hand.position[2]);
      return Math.max(...heights) - Math.min(...heights);
    };
    expect(await slip(0.98)).toBeLessThan(1e-5);
    expect(await slip(1.1)).toBeGreaterThan(3e-4);
  });

  test("an off-centre grasp pivots at the pads' torsional limit under even pressure", async () => {
    // The mean distance from the middle of a square of side a is 0.3826 a.
    const [side, arm] = [0.018, 0.08];
    const [force, torque] = [2 * 0.5 * N, 2 * 0.5 * N * 0.3826 * side];
    const limit = 1 / Math.hypot(G / force, (G * arm) / torque);
    const spin = async (share) => {
      const bar = block({ shape: box(0.04, 0.3, 0.05), centerOfMass: [0, arm, 0], mass: share * limit });
      return spinIn(await replayOf(steady(bar, G, 1, { pad: { width: side, length: side } })));
    };
    expect(await spin(0.95)).toBeLessThan(1e-3);
    expect(await spin(1.05)).toBeGreaterThan(0.2);
  });

  test('a ball is kept from turning by a patch under Hertz pressure', async () => {
    const [patchRadius, arm] = [0.004, 0.012];
    const [force, torque] = [2 * 0.5 * N, (2 * 0.5 * N * 3 * Math.PI * patchRadius) / 16];
    const limit = 1 / Math.hypot(G / force, (G * arm) / torque);
    const turned = async (share) => {
      const ball = block({ shape: sphere(0.02), centerOfMass: [0, arm, 0], mass: share * limit });
      const { trajectory } = await replayOf(steady(ball, G, 1, { pad: { patchRadius } }));
      return norm(toRotationVector(trajectory.at(-1).bodies.object.orientation));
    };
    // It falls for a step before the pads touch. Past the limit it turns until its arm is short enough, and beyond.
    expect(await turned(0.95)).toBeLessThan(0.1);
    expect(await turned(1.05)).toBeGreaterThan(Math.acos(1 / 1.05));
  });
});

describe('what is held stays put', () => {
  test.each([
    ['box', box(0.02)],
    ['mesh', meshBox(0.02)],
    ['ball', sphere(0.01)],
  ])('a 3 g %s squeezed with 70 N is neither ejected nor penetrated', async (_, shape) => {
    const task = taskOf({
      object: { shape, mass: 0.003, position: { sd: [0.002, 0.001, 0] }, orientation: { sd: [0, 0, 0.05] } },
      gripper: { preset: 'panda', force: 70 },
      grasps: [fromAbove(0, 0, 0.002)],
    });
    const { grasps } = await grasp(task, { ...ONE_THREAD, samples: 64, earlyStop: false });
    expect(grasps[0].probability).toBe(1);
    expect(Math.sqrt(grasps[0].inHand.position.covariance[0][0])).toBeLessThan(2e-5);
    const { trajectory } = await replayOf(task, { every: 1 });
    expect(Math.min(...trajectory.map(({ hand }) => hand.opening))).toBeGreaterThan(0.02 - 5e-5);
    expect(Math.max(...trajectory.map(({ bodies }) => norm(bodies.object.velocity)))).toBeLessThan(0.24);
  });

  test('a 45 g capsule pinched with 12 N at friction 0.7 does not creep in 10 s', async () => {
    const object = {
      shape: capsule(0.012, 0.06),
      mass: 0.045,
      friction: 0.7,
      orientation: turn(Math.PI / 2, 0, 0),
    };
    const replay = await replayOf(
      taskOf({
        object,
        gripper: { force: 12 },
        protocol: holding(10),
        frame: 'world',
        grasps: [fromAbove(0, 0.003, 0)],
      }),
    );
    expect(replay.outcome).toBe('held');
    expect(slipOf(replay).metres).toBeLessThan(2e-5);
  });

  test('a hand that turns carries the object round exactly', async () => {
    const task = taskOf({
      protocol: 'shake',
      grasps: [fromAbove(0, 0.015, 0.015)],
      object: block({ mass: 0.05 }),
    });
    const replay = await replayOf(task);
    const angles = replay.trajectory.map(({ hand }) =>
      norm(rotationBetween(replay.trajectory[0].hand.orientation, hand.orientation)),
    );
    expectWithin(Math.max(...angles), Math.PI / 3, 0.01);
    expect(slipOf(replay).metres).toBeLessThan(5e-5);
  });
});

describe('the fingers', () => {
  test('close at their speed, together, and centre the object', async () => {
    const { trajectory, inHand } = await replayOf(
      taskOf({ grasps: [fromAbove(0.008)], gripper: { speed: 0.03 } }),
    );
    const [a, b] = trajectory.filter(({ phase }) => phase === 'close').slice(1);
    expectWithin((a.hand.opening - b.hand.opening) / (b.time - a.time), 0.06, 1e-4);
    expectWithin(inHand.position, [0, 0, 0.1034], 1e-4);
    expectWithin(trajectory.at(-1).hand.opening, 0.04, 5e-5);
  });

  test('turn a block until the line between their edges lies in the friction cone', async () => {
    const yawAt = async (friction) => {
      const task = taskOf({ object: block({ orientation: turn(0, 0, 0.3), friction }), frame: 'world' });
      return toRotationVector((await replayOf(task)).trajectory.at(-1).bodies.object.orientation)[2];
    };
    expectWithin(await yawAt(0.3), 0, 0.002);
    expectWithin(await yawAt(0.6), Math.atan(0.6) - Math.asin(0.0175 / Math.hypot(0.04, 0.6 * 0.04)), 0.015);
  });

  test('squeeze a wedge out once its half-angle passes the friction angle', async () => {
    const wedge = (slope) => {
      const shape = meshBox(0.04, 0.04, 0.06);
      const vertices = shape.vertices.map((x, i) =>
        i % 3 === 0 ? x - Math.sign(x) * slope * shape.vertices[i + 2] : x,
      );
      return taskOf({
        protocol: 'tug',
        object: { shape: { ...shape, vertices }, mass: 0.02, friction: 0.3 },
      });
    };
    expect(await outcomeOf(wedge(0.26))).toBe('held');
    expect(await outcomeOf(wedge(0.34))).toBe('missed');
  });

  test('are stopped by a fixed obstacle if the arm is stiff, and push a loose one along', async () => {
    const beside = (motion) => ({
      name: 'post',
      shape: box(0.004, 0.03, 0.05),
      position: [0.03, 0, 0],
      motion,
    });
    const task = (motion) =>
      taskOf({
        surroundings: [{ ...floor, position: [0, 0, -0.025] }, beside(motion)],
        wrist: { stiffness: 1e7, angularStiffness: 1e6 },
      });
    const { outcome, trajectory } = await replayOf(task('fixed'));
    expect(outcome).toBe('missed');
    expectWithin(trajectory.at(-1).hand.opening, 0.064, 1e-4);
    expectWithin((await replayOf(task('free'))).trajectory.at(-1).hand.opening, 0.044, 1e-4);
  });

  test('may be meshes', async () => {
    const finger = { shape: meshBox(0.01, 0.02, 0.1), position: [0.005, 0, 0.11] };
    const task = taskOf({ gripper: { preset: 'panda', finger }, grasps: [fromAbove(0, 0, 0.05)] });
    expect(await outcomeOf(task)).toBe('held');
    expect(await outcomeOf({ ...task, gripper: 'panda' })).toBe('missed');
  });
});

test.each(['world', 'hand'])(
  "waypoints in the %s's axes are each reached from the grasp pose",
  async (axes) => {
    const waypoints = [
      { time: 0.5, position: [0, 0, axes === 'hand' ? -0.2 : 0.2] },
      { time: 1, position: [0.05, 0, axes === 'hand' ? -0.2 : 0.2], orientation: turn(0.5, 0, 0) },
      { time: 2, position: [0, 0.1, axes === 'hand' ? -0.3 : 0.3], orientation: turn(0, 0.4, 1) },
    ];
    const { trajectory, outcome, inHand } = await replayOf(taskOf({ protocol: { waypoints, axes } }));
    const [start, last] = [fromAbove(), waypoints[2]];
    const wanted =
      axes === 'hand'
        ? composePoses(start, last)
        : {
            position: add(start.position, last.position),
            orientation: compose(last.orientation, start.orientation),
          };
    expect(outcome).toBe('held');
    expectWithin(trajectory.at(-1).hand.position, wanted.position, 1e-5);
    expect(norm(rotationBetween(trajectory.at(-1).hand.orientation, wanted.orientation))).toBeLessThan(1e-4);
    expectWithin(inHand.position, [0, 0, 0.1034], 1e-4);
  },
);

test('with gravity along another axis, the table and the lift follow it', async () => {
  const { trajectory, outcome } = await replayOf(
    taskOf({ gravity: [0, G, 0], object: block({ orientation: turn(Math.PI / 2, 0, 0) }) }),
  );
  expect(outcome).toBe('held');
  expectWithin(trajectory.at(-1).bodies.object.position, [0, -0.1, 0], 1e-4);
});

describe('outcomes', () => {
  const tall = block({ shape: box(0.04, 0.05, 0.12) });
  test.each([
    ['held', 'by the Robotiq', { gripper: 'robotiq-2f85', grasps: [fromAbove(0, 0, 0.0416 + 0.005)] }],
    [
      'held',
      'by the wall of a cup',
      { object: { shape: cup(0.04, 0.08, 0.002), mass: 0.1 }, grasps: [fromAbove(0.039, 0, 0.065)] },
    ],
    ['missed', 'beside the object', { grasps: [fromAbove(0, 0.04)] }],
    ['dropped', 'when it is too heavy', { object: block({ mass: 5 }) }],
    [
      'dropped',
      'while the table bears one end',
      { object: block({ shape: box(0.04, 0.6, 0.05), mass: 1 }), grasps: [fromAbove(0, 0.28)] },
    ],
    ['held', 'with fingertips on the table', { grasps: [fromAbove(0, 0, -0.025)] }],
    ['collided', 'with those of a stiff arm there', { grasps: [fromAbove(0, 0, -0.018)], wrist: 'stiff' }],
    ['collided', 'with a finger on the object', { grasps: [fromAbove(0.03)] }],
    [
      'collided',
      'with a finger on a feather-light object',
      { object: block({ mass: 0.001 }), grasps: [fromAbove(0.04)] },
    ],
    ['held', 'with the palm on the object', { object: tall }],
    ['collided', 'with the palm of a stiff arm there', { object: tall, wrist: 'stiff' }],
    ['collided', 'when it starts 1.5 mm inside', { protocol: 'tug', grasps: [fromAbove(0.0215)] }],
    ['held', 'when it starts 0.5 mm inside', { protocol: 'tug', grasps: [fromAbove(0.0205)] }],
    [
      'collided',
      'when it starts wholly inside a mesh',
      { protocol: 'tug', object: block({ shape: meshBox(1) }) },
    ],
  ])('%s %s', async (outcome, _, changes) => {
    expect(await outcomeOf(taskOf(changes))).toBe(outcome);
  });

  test('a stiff arm pushes an object with up to 20 N, and then stops', async () => {
    const fromSide = { position: [0, -0.0584 - 0.05 + 0.001, 0.01], orientation: turn(-Math.PI / 2, 0, 0) };
    const pushing = (mass) =>
      taskOf({
        object: block({ shape: box(0.04, 0.1, 0.06), mass, friction: 0.4 }),
        grasps: [fromSide],
        gripper: { force: 70 },
        wrist: 'stiff',
      });
    expect(await outcomeOf(pushing(14 / (0.4 * G)))).not.toBe('collided');
    expect(await outcomeOf(pushing(22 / (0.4 * G)))).toBe('collided');
  });
});

test.runIf(hasData()).each(['lift', 'shake'])(
  'stopping early changes no outcome of %s on a scanned can',
  async (protocol) => {
    const task = {
      object: {
        shape: { type: 'mesh', file: dataPath('meshes/ycb/tomato_soup_can.obj') },
        mass: 0.35,
        friction: { min: 0.05, max: 0.3 },
        position: { sd: [0.004, 0.004, 0] },
      },
      gripper: { preset: 'panda', force: 15 },
      grasps: { antipodal: 4 },
      protocol,
    };
    const prepared = await prepareGrasp(task, ONE_THREAD);
    const [early, whole] = [
      await prepared.run({ samples: 8, stepCheck: false }),
      await prepared.run({ samples: 8, stepCheck: false, earlyStop: false }),
    ];
    await prepared.dispose();
    const outcomesOf = ({ grasps }) => grasps.map(({ outcomes }) => outcomes);
    expect(outcomesOf(early)).toEqual(outcomesOf(whole));
    expect(outcomesOf(early).some(({ held }) => held > 0 && held < 1)).toBe(true);
  },
);

test('stopping early changes no outcome of tug on a block that pivots', async () => {
  const object = block({ mass: { min: 1, max: 4 }, position: { sd: [0, 0.004, 0.004] } });
  const [early, whole] = await Promise.all(
    [true, false].map((earlyStop) =>
      grasp(taskOf({ object, protocol: 'tug' }), { ...ONE_THREAD, samples: 32, earlyStop }),
    ),
  );
  expect(early.grasps[0].outcomes).toEqual(whole.grasps[0].outcomes);
  expect(Object.keys(early.grasps[0].examples).sort()).toEqual(['dropped', 'held']);
});

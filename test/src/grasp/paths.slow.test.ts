import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { compose, rotationBetween } from '../../../engine/math/rotation.ts';
import { monotoneRates, quinticBetween } from '../../../engine/math/splines.ts';
import { add, distance, norm, scale, subtract } from '../../../engine/math/vector.ts';
import { grasp, prepareGrasp } from '../../../src/index.ts';
import { range } from '../../scene/support.ts';
import { BACKENDS } from '../../support/backends.ts';
import { box, expectWithin, floor, turn } from '../../support/scenes.ts';
import { block, DOWN, fromAbove, ONE_THREAD, outcomeOf, replayOf, taskOf } from './support.ts';

const minimumJerk = (s) => s ** 3 * (10 - 15 * s + 6 * s * s);
const table = { ...floor, position: [0, 0, -0.025] };

/** The hand's shift from the grasp at each step after closing. */
function courseOf({ trajectory }) {
  const closed = trajectory.findLastIndex(({ phase }) => phase === 'close');
  return trajectory.slice(closed).map(({ time, hand }) => ({
    time: time - trajectory[closed].time,
    shift: subtract(hand.position, trajectory[closed].hand.position),
    orientation: hand.orientation,
  }));
}
const follow = async (waypoints, more = {}) =>
  courseOf(await replayOf(taskOf({ protocol: { waypoints }, ...more }), { every: 1 }));
const stepAt = (frames, time) => frames.findIndex((frame) => frame.time > time - 1e-6);

describe('the spline', () => {
  test('has the rates of a minimum-jerk move whose samples it is given, however they are spaced', () => {
    const times = [0, 0.11, 0.13, 0.5, 0.52, 0.9, 1];
    expectWithin(
      monotoneRates(times.map((time) => ({ time, value: minimumJerk(time), rests: false }))),
      times.map((s) => [30 * (s * (1 - s)) ** 2, 60 * s * (1 - s) * (1 - 2 * s)]),
      1e-8,
    );
  });

  test('goes one way between any two knots', () => {
    const piece = fc.tuple(
      fc.double({ min: -3, max: 1, noNaN: true }),
      fc.oneof(fc.constant(0), fc.integer({ min: -1000, max: 1000 })),
    );
    fc.assert(
      fc.property(fc.array(piece, { minLength: 1, maxLength: 12 }), (pieces) => {
        const knots = [{ time: 0, value: 0, rests: false }];
        for (const [exponent, change] of pieces)
          knots.push({
            time: knots.at(-1).time + 10 ** exponent,
            value: knots.at(-1).value + change,
            rests: false,
          });
        const rates = monotoneRates(knots);
        return pieces.every(([exponent, change], i) => {
          const quintic = quinticBetween(10 ** exponent, change, rates[i], rates[i + 1]);
          const values = range(41).map((k) => quintic.reduceRight((sum, c) => ((sum + c) * k) / 40, 0));
          const isOneWay = values
            .slice(1)
            .every((value, k) => (value - values[k]) * Math.sign(change) > -1e-7);
          return (
            isOneWay &&
            Math.abs(values[40] - change) < 1e-7 &&
            Math.abs(values[20]) <= Math.abs(change) + 1e-7
          );
        });
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe.each(BACKENDS)('on the %s', (backend) => {
  const [goal, seconds] = [[0.3, 0, 0.25], 1.2];
  const sampled = (count) =>
    range(count).map((i) => ({
      time: (seconds * (i + 1)) / count,
      position: scale(goal, minimumJerk((i + 1) / count)),
    }));
  const beside = { name: 'beside', motion: 'fixed', shape: box(0.02, 0.3, 0.1), position: [0, 1, 0] };
  // With boxes alone, it shares its shader with the other tests of grasps.
  const slab = { name: 'slab', motion: 'fixed', shape: box(0.3, 0.3, 0.02), position: [0, 0, -0.035] };
  let prepared = {};
  beforeAll(async () => {
    const protocol = { waypoints: sampled(700) };
    const task = taskOf({ object: block({ mass: 2 }), surroundings: [slab, beside], protocol });
    prepared = await prepareGrasp(task, { backend, threads: 1 });
  });
  afterAll(() => prepared.dispose());

  test('waypoints closer than a step are followed on time, and a heavy object stays in the hand', async () => {
    const replay = await prepared.run({
      replay: { grasp: 0, sample: 0 },
      every: backend === 'cpu' ? 1 : 1000,
    });
    expect(replay.outcome).toBe('held');
    expectWithin(replay.inHand.position, [0, 0, 0.1034], 1e-4);
    expectWithin(replay.trajectory.at(-1).hand.position, add(fromAbove().position, goal), 1e-5);
    if (backend === 'cpu')
      for (const { time, shift } of courseOf(replay))
        expectWithin(shift, scale(goal, minimumJerk(time / seconds)), 1e-5);
  });

  test('a hand whose path crosses a wall has collided', async () => {
    const changes = { surroundings: { beside: { position: [0.3, 0, 0.35] } } };
    const { grasps, warnings } = await prepared.run({ changes, samples: 1 });
    expect(grasps[0].outcomes.collided).toBe(1);
    expect(warnings.join()).toMatch(/ran into its surroundings after its approach/);
  });
});

describe('the hand', () => {
  const rising = (stop) => [
    { time: 0.6, position: [0, 0, 0.1], stop },
    { time: 1.2, position: [0, 0, 0.2] },
  ];

  test('passes through a waypoint at speed, and rests there if told to stop', async () => {
    const speedHalfway = async (stop) => {
      const frames = await follow(rising(stop));
      const i = stepAt(frames, 0.6);
      expectWithin(frames[i].shift, [0, 0, 0.1], 2e-5);
      return distance(frames[i + 1].shift, frames[i - 1].shift) / 0.008;
    };
    expectWithin(await speedHalfway(false), (1.875 * 0.2) / 1.2, 1e-3);
    expectWithin(await speedHalfway(true), 0, 1e-3);
  });

  test('does not dip below a waypoint that it comes down to fast and leaves slowly', async () => {
    const heights = [0.2, 0.002, 0.001, 0.1];
    const frames = await follow(
      [0.8, 1.3, 2.3, 3].map((time, i) => ({ time, position: [0.05 * i, 0, heights[i]] })),
    );
    const later = frames.slice(stepAt(frames, 0.8)).map(({ shift }) => shift[2]);
    expectWithin([Math.min(...later), Math.max(...later)], [0.001, 0.2], 1e-6);
  });

  test('keeps its angular velocity through waypoints that turn about different axes', async () => {
    const first = turn(0.9, 0.2, 0.1);
    const frames = await follow([
      { time: 0.4, position: [0, 0, 0.2] },
      { time: 1.2, position: [0, 0, 0.3], orientation: first },
      { time: 2, position: [0, 0, 0.4], orientation: compose(turn(0.3, 0.9, 0.8), first) },
    ]);
    const i = stepAt(frames, 1.2);
    const [before, after] = [i - 1, i].map((k) =>
      scale(rotationBetween(frames[k].orientation, frames[k + 1].orientation), 250),
    );
    expectWithin(rotationBetween(frames[i].orientation, compose(first, DOWN)), [0, 0, 0], 1e-5);
    expect(norm(before)).toBeGreaterThan(0.5);
    expect(distance(before, after)).toBeLessThan(0.03 * norm(before));
  });

  test('comes in at the opening of its grasp, which lets it between neighbours', async () => {
    const neighbours = [-1, 1].map((side) => ({
      name: `neighbour${side + 1}`,
      shape: box(0.02, 0.1, 0.05),
      position: [side * 0.056, 0, 0],
      motion: 'fixed',
    }));
    const grasps = [
      fromAbove(),
      { ...fromAbove(), opening: '50 mm' },
      { ...fromAbove(), opening: 0.03 },
      { ...fromAbove(), opening: 0.1 },
    ];
    const task = taskOf({ surroundings: [table, ...neighbours], grasps, wrist: 'stiff' });
    const found = await grasp(task, { ...ONE_THREAD, samples: 1 });
    expect(found.grasps.map(({ opening, outcomes }) => [opening, outcomes.held, outcomes.collided])).toEqual([
      [undefined, 0, 1],
      [0.05, 1, 0],
      [0.03, 0, 1],
      [0.08, 0, 1],
    ]);
    expect(found.warnings.join()).toMatch(/1 of 4 grasps open wider .* grasp 3, with 0\.1 m/);
  });

  test('squeezes at the same pace whatever the step', async () => {
    const closingTime = async (timestep) => {
      const { trajectory } = await replayOf(
        taskOf({ protocol: 'tug', timestep, object: block({ mass: 0.01 }) }),
        { every: 1, earlyStop: true },
      );
      return trajectory.findLast(({ phase }) => phase === 'close').time;
    };
    const fine = await closingTime(0.0005);
    expectWithin(await closingTime(0.001), fine, 0.003);
    expectWithin(await closingTime(0.004), fine, 0.012);
  });
});

describe.each([0.004, 0.001])('after closing, at a step of %s s', (timestep) => {
  const fixed = (size, position) => ({ name: 'obstacle', motion: 'fixed', shape: box(...size), position });
  const path = (...positions) => ({
    waypoints: positions.map((position, i) => ({ time: 0.6 * (i + 1), position })),
  });
  const long = block({ shape: box(0.04, 0.2, 0.05) });

  test.each([
    [
      'collided',
      'when the hand rises into a thin shelf',
      { surroundings: [table, fixed([0.3, 0.02, 0.001], [0, 0.038, 0.22])], protocol: path([0, 0.03, 0.15]) },
    ],
    [
      'collided',
      'when a finger is driven sideways into a post',
      { surroundings: [table, fixed([0.02, 0.1, 0.05], [0.09, 0, 0])], protocol: path([0.06, 0, 0.005]) },
    ],
    [
      'collided',
      'when the palm pins the object against the table',
      {
        object: block({ shape: box(0.04, 0.05, 0.12) }),
        surroundings: [{ ...floor, position: [0, 0, -0.06] }],
        grasps: [fromAbove(0, 0, 0.03)],
        protocol: path([0, 0, -0.03]),
      },
    ],
    [
      'dropped',
      'when bars strip the object from the fingers',
      {
        object: long,
        surroundings: [
          table,
          ...[-1, 1].map((side) => ({
            ...fixed([0.1, 0.02, 0.01], [0, side * 0.08, 0.05]),
            name: `bar${side + 1}`,
          })),
        ],
      },
    ],
    [
      'held',
      'when the object is pressed on the table, slips, and is lifted again',
      { protocol: path([0, 0, -0.008], [0, 0, 0.05]) },
    ],
    [
      'held',
      'when the hand pushes a loose body aside',
      {
        surroundings: [table, { ...fixed([0.04, 0.1, 0.05], [0.09, 0, 0]), motion: 'free' }],
        protocol: path([0.06, 0, 0.005]),
      },
    ],
  ])('the outcome is %s %s', async (outcome, _, changes) => {
    expect(await outcomeOf(taskOf({ timestep, ...changes }))).toBe(outcome);
  });
});

test('a lift does not stop early under a ledge that is lower than the middle of the object', async () => {
  const ledge = { name: 'ledge', motion: 'fixed', shape: box(0.3, 0.02, 0.01), position: [0, -0.09, 0.08] };
  const task = taskOf({
    object: block({ shape: box(0.04, 0.05, 0.3), position: [0, 0, 0.1], mass: 0.1 }),
    surroundings: [{ ...floor, position: [0, 0, -0.05] }, ledge],
    frame: 'world',
    grasps: [{ position: [0, -0.1034, 0], orientation: turn(-Math.PI / 2, 0, 0) }],
  });
  expect(await outcomeOf(task)).toBe('collided');
});

test('up to the point where it stops early, an attempt is bit for bit the one that does not', async () => {
  const task = taskOf({
    object: block({ orientation: turn(0, 0, 0.3), position: [0.007, 0, 0] }),
    frame: 'world',
  });
  const [early, whole] = await Promise.all(
    [true, false].map((earlyStop) => replayOf(task, { earlyStop, every: 1 })),
  );
  expect(early.trajectory.length).toBeLessThan(whole.trajectory.length - 200);
  expect(early.trajectory.slice(0, -1)).toEqual(whole.trajectory.slice(0, early.trajectory.length - 1));
});

test('a tug that the object withstands does not end the sample, since a later one may move it', async () => {
  // The first tug is along the line from the pads to the centre of mass. The second twists the object.
  const object = block({ shape: box(0.04, 0.05, 0.3), position: [0, 0, -0.13], mass: 0.5 });
  const task = taskOf({ object, protocol: 'tug', frame: 'world' });
  const [early, whole] = await Promise.all([true, false].map((earlyStop) => replayOf(task, { earlyStop })));
  expect(norm(rotationBetween(early.inHand.orientation, DOWN))).toBeGreaterThan(0.05);
  expect(early.trajectory.slice(0, -1)).toEqual(whole.trajectory.slice(0, early.trajectory.length - 1));
});

describe('a second object', () => {
  const slice = (x) => block({ shape: box(0.015, 0.05, 0.05), mass: 0.04, position: [x, 0, 0] });
  const loose = (size, position) => ({ name: 'other', shape: box(...size), position, mass: 0.03 });
  const bar = block({ shape: box(0.04, 0.24, 0.05) });

  test.each([
    ['riding on the first comes too', bar, [loose([0.03], [0, 0.06, 0.04])], 1],
    ['pinched beside it comes too', slice(-0.009), [{ ...slice(0.009), name: 'twin' }], 1],
    [
      'and a third, pinched beside it, come too',
      slice(-0.017),
      [0, 1].map((i) => ({ ...slice(0.017 * i), name: `twin${i}` })),
      1,
    ],
    ['that only stands against it does not', bar, [loose([0.04, 0.04, 0.3], [0, 0.14, 0.125])], undefined],
  ])('%s', async (_, object, others, withOthers) => {
    const task = taskOf({ object, surroundings: [table, ...others], frame: 'world' });
    const { grasps, warnings } = await grasp(task, { ...ONE_THREAD, samples: 1 });
    expect([grasps[0].probability, grasps[0].withOthers]).toEqual([1, withOthers]);
    expect(/a second object came along/.test(warnings.join())).toBe(withOthers === 1);
  });
});

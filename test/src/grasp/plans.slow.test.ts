/** Plans that open, close and feel their way. */
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { normalCdf } from '../../../engine/math/normal.ts';
import { openDocument } from '../../../scene/document.ts';
import { grasp, merge } from '../../../src/index.ts';
import { scratchFolder } from '../../scene/support.ts';
import { box, expectWithin, sphere, turn } from '../../support/scenes.ts';
import { dataPath, hasData } from '../../support/shared.ts';
import { printed } from '../remote/support.ts';
import { block, DOWN, fromAbove, ONE_THREAD, outcomeOf, replayOf, taskOf } from './support.ts';

const { path } = scratchFolder();
const UNCHECKED = { ...ONE_THREAD, stepCheck: false };

const UP = { time: 0.5, position: [0, 0, 0.05] };
const OVER = [0.1, 0, 0.0005];
const PLACE = {
  waypoints: [
    UP,
    { time: 1.2, position: OVER },
    { gripper: 'open' },
    { duration: 0.4, position: [0.1, 0, 0.1] },
  ],
};

const endOf = ({ trajectory }) => trajectory.at(-1);

/** The frame so many seconds after the first closing. */
function frameAt({ trajectory }, seconds) {
  const start = trajectory.findLast(
    ({ phase }, i) => phase !== 'test' && trajectory.slice(0, i).every((frame) => frame.phase !== 'test'),
  );
  return trajectory.find(({ time }) => time >= start.time + seconds - 1e-9);
}

async function expectToPlace(more, release = 'open') {
  const waypoints = PLACE.waypoints.with(2, { gripper: release });
  const replay = await replayOf(taskOf({ protocol: { waypoints }, ...more }));
  expect(replay).toMatchObject({ outcome: 'released', succeeded: true });
  expectWithin(endOf(replay).bodies.object.position, [0.1, 0, 0], 0.004);
  return replay;
}

describe('letting go', () => {
  it('sets the object down at the end of a leg that descends', async () => {
    const waypoints = [
      { time: 1, position: [0, 0, 0.1] },
      { time: 2, position: [0.2, 0, 0.001], gripper: 'open' },
    ];
    const success = { 'object.position.x': { above: 0.19, below: 0.21 }, 'object.tilt': { below: '5 deg' } };
    const replay = await replayOf(taskOf({ protocol: { waypoints }, success }), { every: 1 });
    expect(replay).toMatchObject({ outcome: 'released', succeeded: true });
    expectWithin([frameAt(replay, 1.85).hand.opening, endOf(replay).hand.opening], [0.04, 0.08], 1e-4);
    expect(frameAt(replay, 2).hand.opening).toBeGreaterThan(0.043);
  });

  it('starts with any other leg, and waits for what falls', async () => {
    const waypoints = [UP, { time: 0.6, position: [0, 0, 0.06], gripper: 'open' }];
    const replay = await replayOf(taskOf({ protocol: { waypoints } }), { every: 1 });
    expectWithin(frameAt(replay, 0.6).hand.opening, 0.04 + 2 * 0.05 * 0.1, 0.001);
    expectWithin(endOf(replay).bodies.object.position[2], 0, 1e-4);
    expect(replay.outcome).toBe('released');
  });

  it('goes to a width, and one that is narrower than the object keeps it', async () => {
    expectWithin(endOf(await expectToPlace({}, '55 mm')).hand.opening, 0.055, 1e-4);
    const kept = await replayOf(taskOf({ protocol: { waypoints: [UP, { ...UP, time: 1, gripper: 0.03 }] } }));
    expect(kept).toMatchObject({ outcome: 'held', succeeded: true, slip: expect.closeTo(0, 4) });
  });

  it('works for a linkage, a cup and a hand from a file', async () => {
    const robotiq = await expectToPlace({ gripper: 'robotiq-2f85', grasps: [fromAbove(0, 0, 0.045)] }, 0.06);
    expectWithin(endOf(robotiq).hand.opening, 0.06, 2e-4);
    await expectToPlace({ gripper: 'suction', grasps: [{ position: [0, 0, 0.125], orientation: DOWN }] });
    const { data } = await openDocument('examples/three-finger-grasps.yaml', 'task');
    const own = {
      object: { shape: sphere(0.045), mass: 0.2, rollingResistance: 0.05 },
      gripper: { ...data.gripper, file: 'examples/three-fingers.xml' },
      grasps: [data.grasps[1]],
    };
    const { joints } = endOf(await expectToPlace(own, { thumb: -0.5, left: -0.5, right: -0.5 })).hand;
    // The spread was not named, and keeps the grasp's target.
    expectWithin(joints.left0, (50 * Math.PI) / 180, 0.02);
  });

  it.runIf(hasData()).each([
    ['hands/franka/hand.xml', 0],
    ['hands/robotiq_2f85/2f85.xml', 0.045],
    ['hands/robotiq_2f_85_gripper_visualization/urdf/robotiq_arg2f_85_model.xacro', 0.04],
  ])('works for %s', async (file, height) => {
    const more = { gripper: { file: dataPath(file) }, object: block({ shape: box(0.04), mass: 0.05 }) };
    await expectToPlace({ ...more, grasps: [fromAbove(0, 0, height)] });
  });

  it('is no excuse for an object that was lost before', async () => {
    expect(await outcomeOf(taskOf({ object: block({ mass: 5 }), protocol: PLACE }))).toBe('dropped');
    expect(await outcomeOf(taskOf({ grasps: [fromAbove(0, 0.1)], protocol: PLACE }))).toBe('missed');
  });
});

describe('a guarded move', () => {
  const descent = (until, depth = 0.02) => [
    { time: 0.3, position: [0, 0, 0.002] },
    { time: 4.3, position: [0, 0, -depth], until },
  ];

  it.each([6, 21])(
    'stops where the spring of the wrist bears %i N, and shifts what follows',
    async (force) => {
      const waypoints = [...descent({ force }), { duration: 0.5, position: [0, 0, -0.02] }];
      const success = { 'object.contactForce.table': { above: 0 } };
      const { outcome, conditions } = await replayOf(
        taskOf({ protocol: { waypoints }, success, gripper: { force: 60 } }),
      );
      expect(outcome).toBe('held');
      // The wrist's damping, about 180 N s/m, gave up to 2 N of what was felt.
      expect(conditions[0].value).toBeGreaterThan(force - 2);
      expect(conditions[0].value).toBeLessThan(force + 0.2);
    },
  );

  it('is what keeps the same path from colliding', async () => {
    const outcomeWith = (until) =>
      outcomeOf(taskOf({ protocol: { waypoints: descent(until) }, gripper: { force: 100 } }));
    expect([await outcomeWith(undefined), await outcomeWith({ force: 5 })]).toEqual(['collided', 'held']);
  });

  it('collides if it runs out far from its waypoint, at a force that the wrist cannot reach', async () => {
    const protocol = { waypoints: descent({ force: 150 }, 0.06) };
    expect(await outcomeOf(taskOf({ protocol, gripper: { force: 200 } }))).toBe('collided');
  });

  it('stops a turn at a torque', async () => {
    const surroundings = [
      { name: 'table', shape: { type: 'plane' }, position: [0, 0, -0.025] },
      { name: 'post', shape: box(0.02), position: [-0.05, 0.08, 0], motion: 'fixed' },
    ];
    const waypoints = [
      { time: 2, position: [0, 0, 0.002], orientation: turn(0, 0, 1.2), until: { torque: 0.1 } },
    ];
    const replay = await replayOf(
      taskOf({
        object: block({ shape: box(0.04, 0.2, 0.05), friction: 0.1, mass: 0.02 }),
        surroundings,
        protocol: { waypoints },
      }),
    );
    // The bar's side, 20 mm from its axis, meets the post's corner at (−40, 90) mm.
    const touching = Math.atan2(0.04, 0.09) - Math.asin(0.02 / Math.hypot(0.04, 0.09));
    expectWithin(2 * Math.asin(endOf(replay).bodies.object.orientation.z), touching, 0.01);
  });
});

describe('success', () => {
  const task = taskOf({
    object: block({ position: { sd: [0, 0.002, 0] } }),
    protocol: PLACE,
    success: { 'object.position.y': { below: 0.001 }, ever: { 'object.gap.table': { above: 0.04 } } },
  });
  const options = { ...UNCHECKED, samples: 32 };

  it('gives the probability, by sampling, by mixture, in a race and from shards', async () => {
    const single = await grasp(task, { ...options, out: path('single.csv') });
    const [{ probability, outcomes, unmet, examples }] = single.grasps;
    expectWithin(probability, normalCdf(0.5), 0.07);
    expect([outcomes.released, outcomes.dropped, unmet]).toEqual([
      1,
      0,
      { 'object.position.y': 1 - probability },
    ]);
    const failure = await grasp(task, { ...UNCHECKED, replay: { grasp: 0, sample: examples.failure } });
    expect(failure.conditions.map(({ isMet }) => isMet)).toEqual([true, false]);

    const shards = [
      await grasp(task, { ...options, shard: '0/2' }),
      await grasp(task, { ...options, shard: '1/2' }),
    ];
    expect(printed(await merge(shards, { out: path('merged.csv') }))).toBe(printed(single));
    expect(readFileSync(path('merged.csv'), 'utf8')).toBe(readFileSync(path('single.csv'), 'utf8'));
    expectWithin(
      (await grasp(task, { ...ONE_THREAD, method: 'mixture' })).grasps[0].probability,
      normalCdf(0.5),
      0.05,
    );

    const aside = [{}, { position: [0.1, -0.01, 0.0005] }];
    const raced = await grasp(task, {
      ...options,
      best: 1,
      grasps: [fromAbove(), { ...fromAbove(), waypoints: aside }],
    });
    expect([raced.best, raced.grasps[1].probability]).toEqual([[1], 1]);
  });

  it('is judged at the end of the plan, whether or not the hand had the object; but never after a collision', async () => {
    const stays = {
      grasps: [fromAbove(0, 0.1)],
      success: { 'object.atRest': true, 'hand.position.z': { above: 0.2 } },
    };
    expect(await replayOf(taskOf(stays), { earlyStop: true })).toMatchObject({
      outcome: 'missed',
      succeeded: true,
    });
    const protocol = { waypoints: [{ time: 1, position: [0, 0, -0.1] }] };
    const crash = await replayOf(taskOf({ ...stays, protocol, success: { 'object.atRest': true } }));
    expect(crash).toMatchObject({ outcome: 'collided', succeeded: false });
  });

  it("lets a grasp have its own timing, which changes no other grasp's result, and reads back", async () => {
    const slow = { ...fromAbove(), waypoints: [{ time: 6 }, { duration: 1 }] };
    const few = { ...options, samples: 3 };
    const both = await grasp(task, { ...few, grasps: [fromAbove(), slow], out: path('both.csv') });
    expect({ ...both.grasps[0], rank: 1 }).toEqual((await grasp(task, few)).grasps[0]);
    const replay = await replayOf({ ...task, grasps: [slow] }, { every: 1 });
    expectWithin(
      [frameAt(replay, 6), frameAt(replay, 7)].map(({ hand }) => hand.position[2] - 0.1034),
      [0.05, 0.0005],
      1e-4,
    );
    const again = await grasp(task, { ...few, grasps: { file: path('both.csv'), convention: 'galton' } });
    expect(again.grasps).toEqual(both.grasps);
  });

  it('still finds an object that nothing holds up', async () => {
    const wall = { name: 'wall', shape: box(0.01), position: [1, 0, 0], motion: 'fixed' };
    await expect(
      grasp({ ...task, surroundings: [wall], success: { 'object.atRest': true } }, options),
    ).rejects.toThrow('unsupported');
  });
});

describe('the examples', () => {
  const example = async (name, options = {}) => {
    const { grasps, failed, warnings } = await grasp(`examples/plans/${name}.yaml`, {
      ...UNCHECKED,
      samples: 16,
      ...options,
    });
    expect([failed, options.changes ? [] : warnings]).toEqual([0, []]);
    return grasps;
  };

  it('stand a carton on a shelf', async () => {
    for (const { probability, outcomes } of await example('shelf')) {
      expect(probability).toBeGreaterThan(0.7);
      expect(outcomes.released).toBe(1);
    }
  });

  it('insert a peg with a compliant wrist, and seldom with a stiff one', async () => {
    const [[compliant], [stiff]] = [
      await example('peg'),
      await example('peg', { changes: { wrist: 'stiff' } }),
    ];
    expect(compliant.interval[0]).toBeGreaterThan(stiff.interval[1]);
  });

  it.each(['push', 'regrasp', 'moveit'])('%s', async (name) => {
    expect((await example(name))[0].probability).toBeGreaterThan(0.8);
  });
});

it('among several objects, `object` is the one that a grasp is for', async () => {
  const objects = [0, 0.2].map((x, i) => block({ name: `block${i}`, position: [x, 0, 0] }));
  const { grasps } = await grasp(
    {
      objects,
      frame: 'world',
      grasps: objects.map(({ name, position }) => ({ ...fromAbove(position[0]), object: name })),
      success: {
        'object.position.z': { above: 0.05 },
        'block1.position.z': { below: 0.05 },
        always: { 'object.tilt': { below: '5 deg' } },
      },
    },
    UNCHECKED,
  );
  expect(grasps.map(({ probability, unmet }) => [probability, unmet])).toEqual([
    [1, {}],
    [0, { 'block1.position.z': 1 }],
  ]);
});

import { describe, expect, test } from 'vitest';
import { rotationBetween } from '../../../engine/math/rotation.ts';
import { distance, norm } from '../../../engine/math/vector.ts';
import { BACKENDS_IN_TURN } from '../../support/backends.ts';
import { box, expectWithin, floor, G, sphere, turn } from '../../support/scenes.ts';
import { block, fromAbove, holding, outcomeOf, replayOf, taskOf } from './support.ts';

/** Where the pads' centre is when the fingertips just reach the table, 25 mm below the block's centre. */
const TIPS_ON_TABLE = -0.025 + 0.0185 / 2;
const table = { ...floor, name: 'table', position: [0, 0, -0.025] };

const lastOf = ({ trajectory }, phase) => trajectory.findLast((frame) => frame.phase === phase);
/** The fingers have been closing for a while, and have not reached the block. */
const whileClosing = ({ trajectory }) => trajectory.find(({ time }) => time >= 1.3);
const forceOn = ({ contacts }, body) =>
  contacts.reduce((sum, contact) => sum + (contact.body === body ? contact.force : 0), 0);

describe.each(BACKENDS_IN_TURN)('a hand that is sent into the table, on the %s', (backend) => {
  const pressed = (depth, wrist) =>
    replayOf(
      taskOf({
        wrist,
        gripper: { friction: 0.1, force: 70 },
        grasps: [fromAbove(0, 0, TIPS_ON_TABLE - depth)],
      }),
      { backend },
    );

  test('stops there, presses with k times the depth, and still lifts the block', async () => {
    const replay = await pressed(0.012, { stiffness: 2000 });
    const frame = whileClosing(replay);
    expectWithin(frame.hand.position[2], fromAbove(0, 0, TIPS_ON_TABLE).position[2], 3e-5);
    expectWithin(forceOn(frame, 'table'), 2000 * 0.012, 0.5);
    expect(replay.outcome).toBe('held');
  });

  test('presses with no more than its limit', async () => {
    expectWithin(forceOn(whileClosing(await pressed(0.03, { force: 40 })), 'table'), 40, 0.5);
  });
});

describe('the wrist', () => {
  test('turns by the moment of a force on one finger over its stiffness', async () => {
    const post = {
      name: 'post',
      shape: sphere(0.01),
      position: [0.0476, 0, -0.01],
      motion: 'fixed',
      friction: 0,
    };
    const task = taskOf({
      object: block({ position: [0, 0.3, 0] }),
      surroundings: [table, post],
      frame: 'world',
      wrist: { angularStiffness: 60 },
      gripper: { speed: 0.002 },
      grasps: [fromAbove(0, 0, 0.0185 / 2 - 0.008)],
    });
    const frame = (await replayOf(task, { every: 25 })).trajectory.find(({ time }) => time >= 1.4);
    const [force, angle] = [
      forceOn(frame, 'post'),
      norm(rotationBetween(fromAbove().orientation, frame.hand.orientation)),
    ];
    // Two springs in series, to first order in the angle.
    expectWithin(force, 0.008 / (1 / 3000 + 0.0476 ** 2 / 60), 0.6);
    // The force is normal to the tilted fingertip, which is 0.1127 m along the hand.
    expectWithin(angle, (force * (0.0476 - 0.1127 * angle)) / 60, 0.003);
  });

  test('bears a load that it knows of without sagging', async () => {
    const task = taskOf({ object: block({ mass: 12 }), gripper: { force: 200 }, protocol: holding(0.5) });
    const { outcome, trajectory } = await replayOf(task);
    expect(outcome).toBe('held');
    expectWithin(trajectory.at(-1).bodies.object.position[2], 0.05, 2e-5);
  });

  test('lets a finger slide down a slope and past it', async () => {
    const ramp = {
      name: 'ramp',
      shape: box(0.02, 0.1, 0.02),
      position: [0.0652, 0, 0],
      orientation: turn(0, 1.2, 0),
    };
    const task = taskOf({ surroundings: [table, { ...ramp, motion: 'fixed', friction: 0.1 }] });
    const { outcome, contacts } = await replayOf(task);
    expect(outcome).toBe('held');
    expect(contacts.some(({ body }) => body === 'ramp')).toBe(true);
    expect(await outcomeOf({ ...task, forbid: ['ramp'] })).toBe('collided');
  });

  test('moves the hand sideways when one finger is stopped, so that the other goes on', async () => {
    const post = { name: 'post', shape: box(0.004, 0.03, 0.05), position: [0.03, 0, 0], motion: 'fixed' };
    const frame = lastOf(await replayOf(taskOf({ surroundings: [table, post] })), 'close');
    expect(frame.hand.position[0]).toBeGreaterThan(0.005);
    expect(frame.hand.opening).toBeLessThan(0.05);
  });
});

describe('whatever an object weighs', () => {
  const underFinger = (mass) => taskOf({ object: block({ mass }), grasps: [fromAbove(0.042, 0, 0)] });

  test.each([0.2, 0.002, 1e-4, 1e-6])('a finger that lands on %f kg is stopped by it', async (mass) =>
    expect(await outcomeOf(underFinger(mass))).toBe('collided'),
  );

  // Without friction a pinch is neutrally stable, and rounding may shoot a tenth of a gram out before closing has ended.
  test.each([
    [1e-4, 0.5, ['held']],
    [0.002, 0, ['dropped']],
    [1e-4, 0, ['dropped', 'missed']],
  ])('%f kg with friction %f is one of %j', async (mass, friction, outcomes) => {
    const object = block({ mass, friction });
    for (const protocol of ['lift', 'tug'])
      expect(outcomes).toContain(await outcomeOf(taskOf({ object, protocol })));
  });

  test('a load that the grip cannot take slips out, and does not throw the hand', async () =>
    expect(await outcomeOf(taskOf({ object: block({ mass: 100 }) }))).toBe('dropped'));
});

describe('an object that was seen at rest', () => {
  const movementOf = async (object) => {
    const replay = await replayOf(taskOf({ object, frame: 'world', grasps: [fromAbove(0, 0, 0.3)] }));
    const [start, end] = [replay.trajectory[0], replay.trajectory.at(-1)].map(({ bodies }) => bodies.object);
    return [
      distance(start.position, end.position),
      norm(rotationBetween(start.orientation, end.orientation)),
    ];
  };
  const lopsided = { shape: sphere(0.03), mass: 0.06, centerOfMass: [0.005, 0.003, 0] };

  test('stays where it is, though its centre of mass is not quite over its support', async () => {
    const [metres, radians] = await movementOf(lopsided);
    expect(metres).toBeLessThan(5e-5);
    expect(radians).toBeLessThan(2e-3);
  });

  test('rolls if the task states its rolling resistance', async () => {
    expect((await movementOf({ ...lopsided, rollingResistance: 0 }))[1]).toBeGreaterThan(0.1);
  });

  test('falls flat from a pose that is far from balance', async () => {
    expectWithin(
      (await movementOf(block({ shape: box(0.1, 0.1, 0.02), orientation: turn(0.1, 0, 0) })))[1],
      0.1,
      1e-3,
    );
  });

  test('that needs no holding rolls freely when it is nudged', async () => {
    const grasps = [{ position: [0, -0.1127 - 0.02, 0], orientation: turn(-Math.PI / 2, 0, 0), opening: 0 }];
    const task = taskOf({ object: { shape: sphere(0.04), mass: 0.1 }, gripper: { friction: 0 }, grasps });
    const { trajectory } = await replayOf(task);
    const speeds = trajectory.map(({ bodies }) => bodies.object.velocity[1]);
    expect(speeds.at(-1)).toBeGreaterThan(0.05);
    expectWithin(speeds.at(-1), Math.max(...speeds), 0.01);
  });
});

describe('a task may', () => {
  const onTable = taskOf({ grasps: [fromAbove(0, 0, TIPS_ON_TABLE - 0.005)] });

  test.each([
    ['collided', ['table']],
    ['collided', [{ link: 'left finger', body: 'table', above: '5 N' }]],
    ['held', [{ body: 'table', above: '20 N' }]],
    ['held', [{ link: 'palm' }, 'object']],
  ])('forbid contacts: %s with %j', async (outcome, forbid) => {
    expect(await outcomeOf({ ...onTable, forbid })).toBe(outcome);
  });

  test('name only links and bodies that it has', async () => {
    await expect(outcomeOf({ ...onTable, forbid: ['tabel'] })).rejects.toThrow(/no body "tabel".*table/s);
  });

  test('limit how far the object turns in the hand', async () => {
    const arm = 0.02;
    const bar = block({ shape: box(0.04, 0.06, 0.03), centerOfMass: [0, arm, 0], mass: 0.3 / (G * arm) });
    const task = taskOf({ object: bar, grasps: [fromAbove(0, 0, 0.003)] });
    const { outcome, turn: turned, slip } = await replayOf(task);
    expect([outcome, turned > 0.2]).toEqual(['held', true]);
    expect(await outcomeOf({ ...task, maxTurn: 0.9 * turned })).toBe('dropped');
    expect(await outcomeOf({ ...task, maxSlip: 0.9 * slip })).toBe('dropped');
    expect(await outcomeOf({ ...task, maxTurn: 1.1 * turned, maxSlip: 1.1 * slip })).toBe('held');
  });
});

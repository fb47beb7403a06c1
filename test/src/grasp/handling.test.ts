import { describe, expect, test } from 'vitest';
import { describeGrasps } from '../../../cli/describe-grasps.ts';
import { ORIGIN } from '../../../engine/math/pose.ts';
import { readPoseTable } from '../../../src/grasp/candidates/pose-table.ts';
import { race } from '../../../src/grasp/race.ts';
import { textOf } from '../../../src/grasp/result-text.ts';
import { GraspStatistics, rankingOf, resultFieldsOf } from '../../../src/grasp/statistics.ts';
import { grasp } from '../../../src/index.ts';
import { TRIAL_FORMAT } from '../../../src/remote/grasps.node.ts';
import { packRows, unpackRows } from '../../../src/remote/protocol.node.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from './support.ts';

const DEGREE = Math.PI / 180;

const trial = (more = {}) => ({
  ...{ status: 'ok', startedOverlapping: false, startedUnsettled: false },
  ...{ outcome: 'held', inHand: ORIGIN, obstructed: false, others: 0, touches: [], slip: 0, turn: 0 },
  ...more,
});
const FAILED = trial({ status: 'diverged', outcome: undefined });
const bump = (force, link = 'palm', body = 'table') => ({ link, body, force, isGrip: false });
const grip = (force) => ({ link: 'finger', body: 'object', force, isGrip: true });

/** Takes the trials of each grasp. */
function resultOf(...grasps) {
  const statistics = grasps.map((trials) => {
    const own = new GraspStatistics();
    for (const [i, each] of trials.entries()) own.add(each, i);
    return own;
  });
  const faults = { total: grasps.flat().length, failed: 0, warnings: () => [] };
  const fields = resultFieldsOf({ stated: grasps.map(() => ORIGIN) }, rankingOf(statistics, []), faults);
  return { ...fields, backend: 'cpu', defaults: [], seconds: { prepare: 0, simulate: 1 } };
}

const MIXED = [
  trial({ touches: [grip(30), bump(4), bump(1, 'finger', 'object')], slip: 0.001, turn: 0.25 }),
  trial({ touches: [grip(20)], slip: 0.003, turn: 0.5 }),
  trial({ outcome: 'dropped', touches: [grip(10), bump(8)], slip: 0.1, turn: 3 }),
  trial({ outcome: 'missed' }),
  { ...FAILED, touches: [bump(1e9)] },
];

test('contacts are counted among the valid samples, and slip and turn among the held', () => {
  const { contacts, unintendedForce, slip, turn } = resultOf(MIXED).grasps[0];
  expect(contacts).toEqual([
    { link: 'palm', body: 'table', isGrip: false, share: 0.5, force: { mean: 6, max: 8 } },
    { link: 'finger', body: 'object', isGrip: false, share: 0.25, force: { mean: 1, max: 1 } },
    { link: 'finger', body: 'object', isGrip: true, share: 0.75, force: { mean: 20, max: 30 } },
  ]);
  expect({ unintendedForce, slip, turn }).toEqual({
    unintendedForce: { mean: 3, max: 8 },
    slip: { mean: 0.002, max: 0.003 },
    turn: { mean: 0.375, max: 0.5 },
  });
  expect(resultOf([MIXED[2]]).grasps[0]).toMatchObject({ slip: null, turn: null });
});

describe('the second grasp ranks first', () => {
  const DROPPED = trial({ outcome: 'dropped' });
  test.each([
    ['if it is likelier, however rough', [trial(), DROPPED], [trial({ touches: [bump(50)] })]],
    ['if it bumps less, though it slips more', [trial({ touches: [bump(2)] })], [trial({ slip: 0.01 })]],
    ['if it slips less, however hard its grip', [trial({ slip: 0.001 })], [trial({ touches: [grip(99)] })]],
    ['if it slips 2 mm and the first turns 3°', [trial({ turn: 3 * DEGREE })], [trial({ slip: 0.002 })]],
    ['if it slips less and only grazes', [trial({ slip: 0.001 })], [trial({ touches: [bump(0.01)] })]],
    ['if the first is gentler but unsure', [trial(), FAILED], [trial({ slip: 0.01 }), trial()]],
  ])('%s', (_, first, second) => expect(resultOf(first, second).best).toEqual([1, 0]));

  test('in a race, if they hold equally often and it wins the tie', async () => {
    const rules = { candidates: 3, best: 1, remaining: (spent) => 600 - spent, breakTie: (a, b) => b - a };
    const tried = [0, 0, 0];
    const { order } = await race(rules, async (candidates, count, report) => {
      for (const each of candidates) for (; tried[each] < count; tried[each]++) report(each, each < 2);
    });
    expect(order).toEqual([1, 0, 2]);
  });
});

describe('of two grasps that always hold, the one that presses on the table ranks last', () => {
  // The fingertips reach 9.25 mm past the pads' centre, and the table is 25 mm below the block's.
  const depth = 0.003;
  const task = taskOf({
    object: block({ position: { sd: [0.0005, 0, 0] } }),
    grasps: [fromAbove(0, 0, 0.00925 - 0.025 - depth), fromAbove()],
  });
  test.each([{ samples: 4 }, { samples: 4, best: 1 }, { method: 'mixture', resolution: 4 }])(
    'with %j',
    async (options) => {
      const { grasps } = await grasp(task, { ...ONE_THREAD, stepCheck: false, ...options });
      expect(grasps.map(({ rank }) => rank)).toEqual([2, 1]);
      for (const { probability } of grasps) expect(probability).toBeCloseTo(1, 9);
      expect(grasps[1].unintendedForce.max).toBe(0);
      const onTable = grasps[0].contacts.filter(({ body }) => body === 'table');
      expect(onTable.map(({ link }) => link).sort()).toEqual(['left finger', 'right finger']);
      for (const { share, force } of onTable) {
        expect(share).toBeCloseTo(1, 9);
        // Each finger bears at least half of the wrist's spring of 3000 N/m.
        expect(force.mean).toBeGreaterThan(0.95 * 1500 * depth);
      }
    },
  );
});

test('the table has columns for every contact, and still reads back as candidates', () => {
  const text = textOf(resultOf(MIXED, [trial({ touches: [bump(2, 'a,"b"', '=x')] })]), 'out.csv');
  const [header, first, second] = text.trim().split('\n');
  expect(header).toContain('turn.max,"contact.a,""b"".=x.share",');
  expect(header).toMatch(/,grip\.finger\.object\.share,[^,]*\.force\.mean,[^,]*\.force\.max$/);
  expect(first).toMatch(/,3,8,0.002,0.003,0.375,0.5,0,,,0.25,1,1,0.5,6,8,0.75,20,30$/);
  expect(second).toMatch(/,2,2,0,0,0,0,1,2,2,0,,,0,,,0,,$/);
  expect(readPoseTable(text).rows).toMatchObject([ORIGIN, ORIGIN]);
});

test('the printed table lists unintended contacts, or says that there were none', () => {
  const printed = describeGrasps(resultOf(MIXED));
  expect(printed).toMatch(/2\.0 mm 21\.5°/);
  expect(printed).toMatch(/\n0 +palm +table +50% +6\.0 N +8\.0 N\n +finger +object +25% +1\.0 N +1\.0 N$/);
  expect(describeGrasps(resultOf([MIXED[1]]))).toContain('touched nothing');
});

test('one drop in hundreds is not rounded away', () => {
  const trials = [...Array.from({ length: 255 }, () => trial()), trial({ outcome: 'dropped' })];
  expect(describeGrasps(resultOf(trials))).toMatch(/ >99% +98–100% +<1% /);
});

test('a trial crosses a queue whole, whatever its links are called', () => {
  const trials = [
    trial({ touches: [bump(0.1, 'a b:c,%\n', '=é'), grip(1e-9)], slip: 0.1, turn: 2 }),
    trial({ neighbours: [], pile: { state: 'restless', shift: 1e-7 } }),
    trial({ neighbours: [{ body: '- a:,%', effect: 'toppled', distance: 0.02 }] }),
    trial(),
  ];
  const text = packRows(TRIAL_FORMAT, trials);
  expect(unpackRows(TRIAL_FORMAT, text, 4)).toEqual(trials);
  expect(unpackRows(TRIAL_FORMAT, text.slice(0, -1), 4)).toBeUndefined();
});

import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { describeGrasps } from '../../../cli/describe-grasps.ts';
import { describeReplay } from '../../../cli/describe-replay.ts';
import { invertPose, transformPoint } from '../../../engine/math/pose.ts';
import { rotate } from '../../../engine/math/rotation.ts';
import { add, distance, scale } from '../../../engine/math/vector.ts';
import { sobolDraws } from '../../../sampling/draws.ts';
import { grasp, InputError, merge, prepareGrasp } from '../../../src/index.ts';
import { range, scratchFolder } from '../../scene/support.ts';
import { box, expectWithin, turn } from '../../support/scenes.ts';
import { block, DOWN, fromAbove, ONE_THREAD, replayOf } from './support.ts';

const { path } = scratchFolder();

const QUICK = { ...ONE_THREAD, stepCheck: false };
const TOTE = { size: [0.4, 0.4, 0.06] };
const thing = (name, size, position, more = {}) => ({
  name,
  shape: box(...size),
  mass: 0.05,
  position,
  ...more,
});
const pileOf = (objects, more = {}) => ({ tote: TOTE, objects, grasps: [fromAbove(0, 0, 0.5)], ...more });
const startOf = async (task) => (await replayOf(task)).trajectory[0].bodies;

describe('a pile settles', () => {
  const cube = (name, position, more = {}) => thing(name, [0.04], position, more);

  test('out of its neighbours and the walls, and down onto its support, by no more than that takes', async () => {
    const { a, b, c, d } = await startOf(
      pileOf([
        cube('a', [-0.017, 0, 0.02]),
        cube('b', [0.017, 0, 0.02]),
        cube('c', [0.186, 0.1, 0.016]),
        cube('d', [0, -0.1, 0.032]),
      ]),
    );
    expectWithin(
      [a, b, c, d].map(({ position }) => position),
      [
        [-0.02, 0, 0.02],
        [0.02, 0, 0.02],
        [0.18, 0.1, 0.02],
        [0, -0.1, 0.02],
      ],
      3e-4,
    );
  });

  test('by moving the body that is less well known', async () => {
    const vague = { min: [0.0339, -0.01, 0.02], max: [0.0341, 0.01, 0.02] };
    const { known, guessed } = await startOf(pileOf([cube('known', [0, 0, 0.02]), cube('guessed', vague)]));
    expect(Math.abs(known.position[0])).toBeLessThan(5e-4);
    expectWithin(guessed.position[0], 0.04, 5e-4);
  });

  test('around a single object too, unless the task says not to', async () => {
    const surroundings = [{ name: 'table', shape: { type: 'plane' } }, cube('lid', [0, 0, 0.08])];
    const task = { ...pileOf(), tote: undefined, object: block({ position: [0, 0, 0.025] }), surroundings };
    expectWithin((await startOf(task)).lid.position[2], 0.07, 2e-4);
    expect((await startOf({ ...task, settle: false })).lid.position[2]).toBe(0.08);
  });

  test('with a leaning board on its prop, and an unbalanced roller where it was seen', async () => {
    const roller = {
      ...{
        name: 'roller',
        shape: { type: 'cylinder', radius: 0.02, length: 0.05 },
        centerOfMass: [0.003, 0, 0],
      },
      ...{ position: [0, 0.1, 0.02], orientation: turn(Math.PI / 2, 0, 0) },
    };
    // It is 1.3 mm short of the cube's top edge.
    const board = thing('board', [0.004, 0.04, 0.1], [-0.02096, 0, 0.04872], {
      orientation: turn(0, 0.27, 0),
      mass: 0.01,
    });
    const { trajectory, neighbours } = await replayOf(pileOf([cube('prop', [0, 0, 0.02]), board, roller]));
    const [start, end] = [trajectory[0].bodies, trajectory.at(-1).bodies];
    const edge = transformPoint(invertPose(start.board), transformPoint(start.prop, [-0.02, 0, 0.02]));
    expectWithin(edge[0], 0.002, 5e-5);
    expect(distance(end.roller.position, roller.position)).toBeLessThan(5e-4);
    expect(neighbours).toEqual([]);
  });

  test('or else its samples are counted as failed', async () => {
    const size = { min: [0.05, 0.06, 0.3], max: [0.11, 0.06, 0.3] };
    const task = pileOf([thing('long', [0.08, 0.059, 0.08], [0, 0, 0.04])], { tote: { size, wall: 0.1 } });
    const { grasps, failed, warnings } = await grasp(task, { ...QUICK, samples: 8 });
    const tooShort = range(8)
      .map(sobolDraws(['tote.size.x'], 0))
      .filter(([uniform]) => uniform < 0.5).length;
    expect([failed, grasps[0].samples]).toEqual([tooShort, 8]);
    expect(tooShort).toBeLessThan(8);
    expect(warnings.join()).toContain(`${tooShort} of 8 rollouts failed (inconsistent)`);
    expect((await replayOf(task, { replay: { grasp: 0, sample: grasps[0].examples.failed } })).outcome).toBe(
      'inconsistent',
    );
  });
});

describe('a neighbour', () => {
  const bar = thing('bar', [0.04, 0.2, 0.04], [0, 0, 0.02], { mass: 0.2 });
  const effectsOn = async (other, more = {}) => {
    const grasps = [{ object: 'bar', ...fromAbove(0, 0, 0.025) }];
    const { outcome, neighbours } = await replayOf(pileOf([bar, other], { grasps, ...more }));
    return [outcome, ...neighbours.map(({ body, effect }) => `${body} ${effect}`)];
  };
  const sideways = { protocol: { waypoints: [{ time: 1, position: [0, 0.05, 0.005] }] } };
  const ball = { name: 'it', shape: { type: 'sphere', radius: 0.015 }, position: [0, 0.12, 0.015] };

  test('that stands clear is not reported', async () => {
    expect(await effectsOn(thing('it', [0.03], [0, 0.116, 0.015]))).toEqual(['held']);
  });

  test('that lies on the object is carried', async () => {
    expect(await effectsOn(thing('it', [0.02], [0, 0.06, 0.05], { mass: 0.01 }))).toEqual([
      'held',
      'it carried',
    ]);
  });

  test('in its path is moved, and by how much', async () => {
    const task = pileOf([bar, thing('it', [0.04, 0.04, 0.02], [0, 0.14, 0.01])], {
      grasps: [fromAbove(0, 0, 0.025)],
      ...sideways,
    });
    const { neighbours } = await replayOf(task);
    expect(neighbours).toEqual([{ body: 'it', effect: 'moved', distance: expect.closeTo(0.03, 2) }]);
  });

  test('that rolls is moved and not toppled', async () => {
    expect(await effectsOn(ball, sideways)).toEqual(['held', 'it moved']);
  });

  test('that leans on the object topples, even if it was held at rest', async () => {
    // It also leans along the bar's edge, and would fall that way. Its hold is then enough to keep it up without the bar.
    const orientation = turn(0.25, 0.15, 0);
    const axis = rotate(orientation, [0, 0, 1]);
    const lean = Math.atan2(axis[0], axis[2]);
    const foot = [-0.02 - (0.01 + 0.03 * Math.sin(lean)) / Math.cos(lean), 0.08, 0.01];
    const rod = {
      name: 'it',
      shape: { type: 'capsule', radius: 0.01, length: 0.08 },
      mass: 0.01,
      orientation,
    };
    const away = { protocol: { waypoints: [1, 1.5].map((time) => ({ time, position: [0.08, 0, 0.002] })) } };
    expect(await effectsOn({ ...rod, position: add(foot, scale(axis, 0.04)) }, away)).toEqual([
      'held',
      'it toppled',
    ]);
  });

  test('that the hand takes by mistake is carried, and the grasp has missed', async () => {
    const grasps = [{ object: 'bar', ...fromAbove(0.1, 0, 0.02) }];
    expect(await effectsOn(thing('it', [0.04], [0.1, 0, 0.02]), { grasps })).toEqual([
      'missed',
      'it carried',
    ]);
  });
});

describe('one call for a whole tote', () => {
  const noisy = (name, size, mean) => thing(name, size, { mean, sd: 0.001 });
  const TASK = {
    tote: { size: [0.3, 0.26, 0.05] },
    objects: [
      noisy('under', [0.04, 0.12, 0.03], [-0.05, 0, 0.015]),
      noisy('=top', [0.03, 0.03, 0.02], [-0.05, 0.04, 0.04]),
      noisy('too wide', [0.1, 0.1, 0.02], [0.08, 0, 0.01]),
    ],
    grasps: { antipodal: 2 },
  };
  let [tote, result] = [{}, {}];
  const query = { samples: 4, stepCheck: false };
  beforeAll(async () => {
    tote = await prepareGrasp(TASK, ONE_THREAD);
    result = await tote.run({ ...query, out: path('ranked.csv') });
  });
  afterAll(() => tote.dispose());

  test('ranks grasps on each object, the one on top first, and names the one that has none', () => {
    const { grasps, best, objects, warnings } = result;
    expect(grasps.map(({ object, probability, disturbed }) => [object, probability, disturbed])).toEqual([
      ...range(2).map(() => ['under', 1, 1]),
      ...range(2).map(() => ['=top', 1, 0]),
    ]);
    expect(objects).toEqual([
      { name: 'under', candidates: 2, best: best[2] },
      { name: '=top', candidates: 2, best: best[0] },
      { name: 'too wide', candidates: 0, best: null },
    ]);
    expect(grasps[0].neighbours).toMatchObject([{ body: '=top', moved: 1, toppled: 0, carried: 1 }]);
    expect(warnings.join()).toMatch(/can reach no grasp on too wide/);
    expect(describeGrasps(result)).toMatch(/too wide +none.*carried off.*=top +100% +· +100%/s);
  });

  test('writes a table that reads back, and finds the objects of grasps that name none', async () => {
    expect(readFileSync(path('ranked.csv'), 'utf8')).toMatch(/,object,opening,.*neighbour\.=top\.carried/);
    const nameless = result.grasps.map(({ position, orientation, opening }) => ({
      position,
      orientation,
      opening,
    }));
    const summaryOf = ({ grasps }) =>
      grasps.map(({ object, opening, outcomes }) => [object, opening, outcomes]);
    for (const grasps of [{ file: path('ranked.csv') }, nameless])
      expect(summaryOf(await tote.run({ ...query, grasps }))).toEqual(summaryOf(result));
  });

  test('starts every grasp of a sample from one pile, at its own opening', async () => {
    const [first, last] = await Promise.all(
      [0, 3].map((index) => tote.run({ replay: { grasp: index, sample: 2 }, halvings: 0 })),
    );
    expect(first.trajectory[0].bodies).toEqual(last.trajectory[0].bodies);
    expectWithin(last.trajectory[0].hand.opening, result.grasps[3].opening, 1e-6);
    expect(describeReplay(first)).toMatch(/on under: held.*It carried =top/s);
  });

  test('is the same from shards', async () => {
    const shards = await Promise.all(['0/2', '1/2'].map((shard) => tote.run({ ...query, shard })));
    const { grasps, objects } = await merge(shards);
    expect({ grasps, objects }).toEqual({ grasps: result.grasps, objects: result.objects });
  });

  test('takes some targets, new poses, and grasps in the frames of their objects', async () => {
    const changes = { objects: { '=top': { position: [0.08, 0, 0.03] } }, tote: { position: [0.001, 0, 0] } };
    const { grasps } = await tote.run({ ...query, samples: 1, targets: ['=top'], frame: 'object', changes });
    expect(grasps.map(({ object, probability }) => [object, probability])).toEqual(
      range(2).map(() => ['=top', 1]),
    );
    for (const { position } of grasps) expectWithin(distance(position, [0, 0, 0]), 0.1034, 0.02);
  });

  test.each([
    [{ object: block() }, /objects: object is given too/],
    [{ objects: undefined }, /object: this is missing.*list of objects/s],
    [{ targets: ['undre'] }, /targets\[0\]: there is no object "undre".*"under"/s],
    [{ targets: ['tote floor'] }, /is not free/],
    [{ grasps: [{ object: 'tpo' }] }, /grasps\[0\]\.object: there is no object/],
    [{ grasps: [{ orientation: DOWN }], frame: 'object' }, /grasp 0 does not say which object's frame/],
    [{ surroundings: [{ name: 'tote', shape: box(1) }] }, /surroundings\[0\]\.name: this name is taken/],
    [{ tote: { size: [0.3, 0, 0.1] } }, /tote\.size/],
    [{ tote: { size: [0.3, 0.3, 0.1], wall: '-1 mm' } }, /tote\.wall/],
    [{ settle: true, protocol: 'tug' }, /settle: nothing settles without gravity/],
    [{ targets: ['too wide'] }, /no two opposite faces/],
  ])('refuses %j', async (change, message) => {
    const error = await grasp({ ...TASK, ...change }, { ...QUICK, samples: 1 }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
  });
});

test('a cup picks each object of a pile, with worlds of both in one batch', async () => {
  const objects = [
    thing('a', [0.06, 0.06, 0.02], [-0.05, 0, 0.01]),
    thing('b', [0.06, 0.06, 0.03], [0.05, 0, 0.015]),
  ];
  const { grasps } = await grasp(
    pileOf(objects, { gripper: 'suction', grasps: { antipodal: 2 }, forbid: ['tote'] }),
    QUICK,
  );
  expect(grasps.map(({ object, probability }) => object + probability)).toEqual(['a1', 'a1', 'b1', 'b1']);
});

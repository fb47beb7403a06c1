/** A robot's calibration in use: its files, its messages, and what `grasp` makes of it. */
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { describeRobotCalibration } from '../../../cli/describe-calibration.ts';
import { openMethods } from '../../../cli/serve/methods.ts';
import { normalCdf, Z_95 } from '../../../engine/math/normal.ts';
import { JSON_SCHEMAS } from '../../../scripts/json-schemas.ts';
import { readCalibration } from '../../../src/calibrate/robot/file.ts';
import { readLog } from '../../../src/calibrate/robot/log.node.ts';
import { calibrate, grasp, merge, prepareGrasp } from '../../../src/index.ts';
import { cubeMesh, range, scratchFolder, toObj } from '../../scene/support.ts';
import { block, fromAbove, ONE_THREAD, taskOf } from '../grasp/support.ts';
import { calibrationWith, rowOf } from './known-robot.ts';

const { path, write } = scratchFolder();
const csvOf = (rows) => [Object.keys(rows[0]), ...rows.map(Object.values)].join('\n');

describe('grasp with a calibration', () => {
  /** Two fingers of 30 N with a friction of 0.5 carry 3.06 kg, and a little less while they accelerate it. */
  let prepared: Awaited<ReturnType<typeof prepareGrasp>>;
  beforeAll(async () => {
    prepared = await prepareGrasp(taskOf(), ONE_THREAD);
  });
  afterAll(() => prepared.dispose());

  const run = (parameters, more = {}) =>
    prepared.run({ calibration: calibrationWith(parameters), samples: 1, stepCheck: false, ...more });
  const heldOf = async (...query) => (await run(...query)).grasps[0].outcomes.held;

  test.each([
    ['frictionFactor', { friction: 0.5 }, {}],
    ['frictionFactor', { friction: undefined }, {}],
    ['frictionFactor', { friction: 1 }, { friction: 0.25 }],
    ['forceFactor', {}, {}],
  ])(
    'a %s of a half halves the load that is carried: object %j, gripper %j',
    async (name, object, gripper) => {
      const carries = (mass) =>
        heldOf({ [name]: { median: 0.5, logSd: 0 } }, { changes: { object: { ...object, mass }, gripper } });
      expect([await carries(1.25), await carries(1.65)]).toEqual([1, 0]);
    },
  );

  test('the offset is along the approach', async () => {
    const grasps = [fromAbove(0, 0, 0.04)];
    const heldAt = (mean) => heldOf({ approachOffset: { mean, sd: 0 } }, { grasps });
    expect([await heldAt(0), await heldAt('20 mm')]).toEqual([0, 1]);
  });

  test("a replay shows the robot that was drawn, and its wrist's stiffness", async () => {
    const { inputs } = await run(
      { stiffnessFactor: { median: 2, logSd: 0 } },
      { replay: { grasp: 0, sample: 3 }, changes: { wrist: { stiffness: { min: 1000, max: 1001 } } } },
    );
    expect(inputs['robot.stiffnessFactor']).toBeCloseTo(2);
    expect(inputs['wrist.stiffness']).toBeCloseTo(2001, -1);
  });

  test('probabilities run from the floor to the ceiling, and a race keeps its order', async () => {
    const grasps = [fromAbove(0, 0, 0.08), fromAbove()];
    const unforeseen = {
      ceiling: { median: 0.9, logitSd: 0 },
      floorRatio: { median: 1 / 3, logitSd: 0 },
    };
    const result = await run(unforeseen, { grasps, best: 1, samples: 8 });
    expect(result.grasps.map(({ probability }) => probability)).toEqual([
      expect.closeTo(0.3),
      expect.closeTo(0.9),
    ]);
    expect(result.best).toEqual([1]);
    expect(result.caveat).toMatch(/Calibrated to 100 trials/);
  });

  test("the interval spans the probabilities of the posterior's robots", async () => {
    // At the limit of friction, a robot with the factor k holds with the probability Φ(ln k / 0.4).
    const changes = { object: { mass: 2.85, friction: { median: 0.5, logSd: 0.4 } } };
    const intervalWith = async (logSd) =>
      (await run({ frictionFactor: { median: 1, logSd } }, { changes, samples: 256 })).grasps[0].interval;
    const [[low, high], exact] = [await intervalWith(0.25), await intervalWith(0)];
    expect(high - low).toBeCloseTo(2 * normalCdf((Z_95 * 0.25) / 0.4) - 1, 0.6);
    expect(exact[1] - exact[0]).toBeLessThan(0.25);
  });

  test('shards merge into the result of one run, and not with those of another calibration', async () => {
    const uncertain = { forceFactor: { median: 1, logSd: 0.3 }, ceiling: { median: 0.8, logitSd: 0.3 } };
    const query = { changes: { object: { mass: 2.8 } }, samples: 12 };
    const shards = [
      await run(uncertain, { ...query, shard: '0/2' }),
      await run(uncertain, { ...query, shard: '1/2' }),
    ];
    const { grasps, caveat } = await run(uncertain, query);
    expect(await merge(shards)).toMatchObject({ grasps, caveat });
    await expect(merge([shards[0], await run({}, { ...query, shard: '1/2' })])).rejects.toThrow(
      /another run/,
    );
  });

  test('the mixture refuses it', () =>
    expect(run({}, { method: 'mixture' })).rejects.toThrow(/options.calibration: .*use the method sample/));

  test('without one, the result says what its intervals are about', async () => {
    expect((await prepared.run({ stepCheck: false })).caveat).toMatch(/about the model.*real Panda/);
  });
});

test.each([
  [{ version: 2 }, /reads calibrations of version 1, not 2/],
  [{ correlation: undefined }, /correlation: this is missing/],
  [
    { correlation: range(8).map((i) => range(8).map((j) => (i === j ? 1 : -0.5))) },
    /not a correlation matrix/,
  ],
  [calibrationWith({ forceFactor: { median: -1, logSd: 0 } }), /parameters.forceFactor.median/],
  [calibrationWith({ ceiling: { median: 1, logitSd: 0 } }), /between 0 and 1/],
  [{ bodies: [] }, /not a robot's calibration/],
])('a faulty calibration is refused, case %#', async (fault, message) => {
  const file = write('faulty.json', JSON.stringify({ ...calibrationWith(), ...fault }));
  await expect(readCalibration(file)).rejects.toThrow(message);
  await expect(readCalibration(file)).rejects.toThrow(file);
});

describe('a log of trials', () => {
  const rowsOf = (count, held, task = 'light.json') =>
    range(count).map((i) => rowOf(task, fromAbove(0, 0, i / 1000), Number(i < held)));

  test("reads as a spreadsheet saves it, with paths from the log's own folder", async () => {
    const text =
      '\ufeffHeld;Notes;Task;X (m);Y (m);Z (m);QW;QX;QY;QZ\r\nTRUE;a, b;tasks\\a.yaml;0,1;0;0;0;1;0;0\r\n';
    expect(await readLog(write('saved.csv', text))).toMatchObject([
      {
        task: path('tasks/a.yaml'),
        held: true,
        grasp: { position: [0.1, 0, 0], orientation: { w: 0, x: 1 } },
      },
    ]);
  });

  test("gives a dexterous hand each trial's joint targets", async () => {
    const rows = [
      { ...rowOf('a.yaml', fromAbove(), 1), 'close.thumb': '30 deg', 'open.0': 0.1, 'open.1': 0 },
    ];
    const [{ grasp }] = await readLog(write('targets.csv', csvOf(rows)));
    expect(grasp).toMatchObject({ open: [0.1, 0], close: { thumb: '30 deg' } });
  });

  test.each([
    [rowsOf(19, 9), /too few trials.*there are 19.*at least 20/],
    [rowsOf(30, 28), /one-sided.*28 held and 2 did not/],
    [rowsOf(30, 0), /one-sided.*0 held/],
    [rowsOf(30, 9).with(4, rowOf('a', fromAbove(), 0.5)), /row 6, column "held": "0.5" is not valid/],
    [rowsOf(30, 9).with(4, rowOf('a', fromAbove(), '')), /row 6, column "held": there is no value/],
    [rowsOf(30, 9).map((row) => ({ ...row, qx: 2 })), /row 2: the quaternion has length 2/],
    [rowsOf(30, 9).map(({ qw: _, ...row }) => row), /column "qw": this is missing/],
    [rowsOf(30, 9, 'absent.yaml'), /row 2: .*absent.yaml.*no such file/],
  ])('is refused with its cause, case %#', (rows, message) =>
    expect(calibrate({ trials: write('bad.csv', csvOf(rows)) })).rejects.toThrow(message),
  );

  test('is not mixed up with trajectories', async () => {
    await expect(calibrate('scene.yaml', { trials: 'a.csv' })).rejects.toThrow(/a scene is given too/);
    await expect(calibrate('scene.yaml', {})).rejects.toThrow(
      /trajectories: this is missing. Give the scene's/,
    );
    await expect(calibrate({ trials: 'a.csv', holdout: 0.5 })).rejects.toThrow(
      /holdout: this goes with a scene/,
    );
  });

  test('is never overwritten, and nor is a task', async () => {
    const task = write('kept.json', JSON.stringify({ object: block() }));
    const trials = write('kept.csv', csvOf(rowsOf(20, 9, 'kept.json')));
    for (const out of [trials, task])
      await expect(calibrate({ trials, out })).rejects.toThrow(/would overwrite/);
  });

  test('of tasks and meshes gives a file that fits its schema and that grasp takes, also through serve', async () => {
    write('light.json', JSON.stringify({ object: block() }));
    write('heavy.json', JSON.stringify({ object: block({ mass: 5, position: [1, 0, 0] }), frame: 'world' }));
    write('cube.obj', toObj(cubeMesh(0.04)));
    const cube = range(6).map((i) => rowOf('cube.obj', fromAbove(0.02, 0.02, 0.02 + i / 1000), 1));
    const heavy = range(7).map(() => rowOf('heavy.json', fromAbove(1), 0));
    const trials = write('log.csv', csvOf([...rowsOf(7, 7), ...heavy, ...cube]));
    const [out, report] = [path('robot.yaml'), path('robot.html')];
    const { methods, close } = openMethods(1);
    const options = { ...ONE_THREAD, trials, out, report, samples: 8 };
    const result = await methods.get('calibrate')({ options }, new AbortController().signal).finally(close);

    expect(result).toMatchObject({ trials: 20, held: 13, rollouts: 240, folds: { by: 'grasp' } });
    expect(result.predictions.map(({ uncalibrated }) => Math.round(uncalibrated))).toEqual(
      result.predictions.map(({ held }) => Number(held)),
    );
    expect(result.scores.calibrated.brier).toBeLessThan(result.scores.constant.brier / 2);
    expect(result.warnings).toEqual([expect.stringMatching(/20 trials are few/)]);
    expect(describeRobotCalibration(result)).toMatch(/cross-validated[\s\S]*reliability[\s\S]*80–100%/);
    expect(readFileSync(report, 'utf8')).toMatch(/galton calibrate --trials .*log.csv/);

    const stored = parse(readFileSync(out, 'utf8'));
    expect(stored).toEqual(result.calibration);
    expect(stored.reliability.map(({ trials }) => trials)).toEqual(
      result.reliability.map(({ trials }) => trials),
    );
    expect(z.fromJSONSchema(JSON_SCHEMAS['calibration.json']).safeParse(stored).error).toBeUndefined();
    const query = { ...ONE_THREAD, calibration: out, samples: 8, stepCheck: false };
    expect((await grasp(taskOf(), query)).grasps[0].probability).toSatisfy((p) => p > 0.7 && p < 1);
    await expect(grasp(taskOf(), { ...query, out })).rejects.toThrow(/would overwrite the calibration/);
  });
});
